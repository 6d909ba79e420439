//! Why a search fails, and why a part of one cannot go on.

use trawl_budget::Shortage;

use crate::model::Fault;

/// Why a search has no outcome.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Storage(#[from] trawl_storage::Error),
    #[error("the disk is nearly full ({} MiB left); the run has a checkpoint, so free some space and resume it", free >> 20)]
    DiskNearlyFull { free: u64 },
    #[error("{} MiB of memory is too little for this model on {workers} worker(s); {} MiB would do", given >> 20, needed.div_ceil(1 << 20))]
    BudgetTooSmall { given: u64, needed: u64, workers: usize },
    #[error(transparent)]
    Memory(#[from] Shortage),
    /// The model failed on a state that it had made itself, as for want of memory.
    #[error("{0}")]
    Load(String),
    /// The checkpoint is of another model, or of another kind of search.
    #[error("the checkpoint does not fit this run: {0}")]
    Mismatch(&'static str),
    /// A model has refused a [snapshot](crate::Model::snapshot): another host's, or in [`deal`](crate::deal).
    #[error("{0}")]
    Restore(String),
    #[error("state {0} of the behaviour had other successors when it was expanded again")]
    Diverged(u64),
    #[error(
        "the automaton for {0} does not fit in memory; split it into smaller formulas, or allow more memory"
    )]
    FormulaTooLarge(String),
    /// States that share a fingerprint on purpose differ in a way that matters to liveness.
    #[error("the VIEW cannot be used to check liveness: {0}; keep more of the state in the VIEW, or drop it")]
    UnsoundView(String),
    #[error("{host} is lost: {why}")]
    HostLost { host: String, why: String },
    #[error(
        "host {other} does not hold the checkpoint of host {holder}; bring its directory back, or start all afresh"
    )]
    Disagreement { holder: usize, other: usize },
    #[error("the checkpoint is that of host {index} of {hosts}; resume it there, or deal the run out again")]
    OtherHost { index: usize, hosts: usize },
    #[error("the run cannot be dealt out: {0}")]
    CannotDeal(&'static str),
    #[error("{0} needs a single worker, so it cannot run on several hosts")]
    NeedsOneHost(&'static str),
    #[error(
        "cannot start a thread: {0}; raise the limit on address space (ulimit -v) or on processes (ulimit -u)"
    )]
    Thread(std::io::Error),
}

impl Error {
    /// In place of [`FOREIGN`], where there is no checkpoint that could be to blame.
    pub(crate) fn own_states_refused() -> Self {
        Self::Load(
            "the model could not load its own states, perhaps for want of memory or address space".into(),
        )
    }
}

pub(crate) const FOREIGN_STATES: &str = "its states are not states of this model";
pub(crate) const FOREIGN: Error = Error::Mismatch(FOREIGN_STATES);
pub(crate) const GARBLED: Error = Error::Mismatch("another host sent a message that cannot be read");

/// Why work cannot go on.
#[derive(Debug)]
pub(crate) enum Halt {
    /// By the stop flag, a disk that is nearly full, or another worker's halt.
    Interrupted,
    /// A fault has been met, and no other can take its place.
    Decided,
    EndedByModel,
    /// The work can be done again once memory has been given back. The text is for where it cannot.
    Retry(String),
    Failed(Error),
}

pub(crate) type SearchResult<T> = Result<T, Halt>;

impl Halt {
    /// For a fault in a call that has succeeded on the same state before, so that the model is not to blame.
    pub fn of(fault: &impl Fault) -> Self {
        if fault.should_retry() { Self::Retry(fault.message()) } else { Error::Load(fault.message()).into() }
    }

    /// Whether all that is stored is sound, so that the work can be dropped and tried in another way.
    pub fn is_harmless(&self) -> bool {
        matches!(self, Self::Interrupted | Self::Retry(_) | Self::Failed(Error::Load(_) | Error::Memory(_)))
    }

    /// `None` unless it is a failure.
    pub fn into_error(self) -> Option<Error> {
        match self {
            Self::Failed(error) => Some(error),
            Self::Retry(why) => Some(Error::Load(why)),
            Self::Interrupted | Self::Decided | Self::EndedByModel => None,
        }
    }
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// For storage's long jobs, which say whether they ran to their end.
pub(crate) fn finished(is_finished: bool) -> SearchResult<()> {
    if is_finished { Ok(()) } else { Err(Halt::Interrupted) }
}
