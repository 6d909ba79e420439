//! What a search tells its caller, on the way and at the end.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{Totals, Trace};

#[derive(Clone, Debug)]
pub struct Outcome<F> {
    pub ending: Ending<F>,
    /// The figures at the end.
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending<F> {
    /// Every reachable state was expanded and nothing is wrong.
    Complete,
    /// The stop flag was set. An exhaustive search has left a checkpoint.
    Stopped,
    /// A search that may leave states out has reached its bound, and found nothing wrong.
    Bounded,
    /// The model asked to end the search.
    EndedByModel,
    /// The trace is empty if the initial states could not be enumerated. A search that went on past
    /// violations ends with the first of them, which its callback has seen already.
    Fault {
        fault: F,
        trace: Trace,
    },
    Deadlock {
        trace: Trace,
    },
    /// `property` indexes [`crate::Liveness::properties`].
    Liveness {
        property: usize,
        trace: Trace,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub phase: Phase,
    pub totals: Totals,
    /// The totals in the checkpoint that this process began from, if it did. Rates start here.
    pub resumed: Option<Totals>,
    /// Time in this process.
    pub elapsed: Duration,
    /// Time in earlier processes, up to the checkpoint that this one began from.
    pub elapsed_before: Duration,
    pub workers: usize,
    /// Resident bytes of the process.
    pub memory: u64,
    /// Bytes of bulk data in the run directory, now and at most.
    pub disk: u64,
    pub peak_disk: u64,
    /// Fingerprints in RocksDB.
    pub spilled: u64,
    /// Bytes that hosts have sent each other.
    pub sent: u64,
    /// Checkpoints that this process has made durable.
    pub checkpoints: u64,
    pub last_checkpoint: Option<SystemTime>,
    pub widths: Widths,
    /// By action number.
    pub actions: Vec<ActionCounts>,
    /// Violations that the search went on past, in earlier processes too.
    pub violations: u64,
    /// All so far, oldest first.
    pub notices: Vec<Notice>,
}

impl Progress {
    /// Distinct states in the checkpoint that this process began from, else 0.
    pub fn resumed_at(&self) -> u64 {
        self.resumed.map_or(0, |totals| totals.distinct)
    }

    /// A bound on the chance that two of the distinct states share a fingerprint.
    pub fn collision_probability(&self) -> f64 {
        ((self.totals.distinct as f64).powi(2) / 2f64.powi(81)).min(1.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    InitialStates,
    Expanding,
    /// Comparing candidates with the fingerprints on disk, or moving fingerprints there.
    Settling,
    /// Searching the state graph, as for liveness.
    Analysing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActionCounts {
    pub generated: u64,
    /// Distinct states that this action found first.
    pub distinct: u64,
}

/// Distinct states by level, in bounded room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Widths {
    /// Entry `i` is the sum over the [`Self::levels_per_entry`] levels from `i * levels_per_entry + 1` on.
    pub states: Vec<u64>,
    halvings: u32,
}

impl Widths {
    const ENTRIES: u64 = 1024;

    /// 1 up to a depth of 1,024.
    pub fn levels_per_entry(&self) -> u64 {
        1 << self.halvings
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        while self.halvings < other.halvings {
            self.halve();
        }
        (0..)
            .zip(&other.states)
            .for_each(|(entry, states): (u64, _)| self.add((entry << other.halvings) + 1, *states));
    }

    fn halve(&mut self) {
        self.states = self.states.chunks(2).map(|pair| pair.iter().sum()).collect();
        self.halvings += 1;
    }

    pub(crate) fn add(&mut self, level: u64, states: u64) {
        while (level - 1) >> self.halvings >= Self::ENTRIES {
            self.halve();
        }
        let entry = ((level - 1) >> self.halvings) as usize;
        self.states.resize(self.states.len().max(entry + 1), 0);
        self.states[entry] += states;
    }
}

/// Something that the user should be told, though the search goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The checkpoint could not be read, so the run resumed from its spare copy.
    FellBack {
        why: String,
    },
    /// The directory held a search's files but no checkpoint.
    StartedOver,
    Warning(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FellBack { why } => write!(f, "{why}; resuming from the spare copy of the checkpoint"),
            Self::StartedOver => {
                write!(f, "the interrupted run left no checkpoint; starting from the beginning")
            }
            Self::Warning(text) => f.write_str(text),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Storage(#[from] trawl_storage::Error),
    #[error("the disk is nearly full ({} MiB left); the run has a checkpoint, so free some space and resume it", free >> 20)]
    DiskNearlyFull { free: u64 },
    #[error("{} MiB of memory is too little for this model on {workers} worker(s); {} MiB would do", given >> 20, needed.div_ceil(1 << 20))]
    BudgetTooSmall { given: u64, needed: u64, workers: usize },
    /// The checkpoint is of another model, or of another kind of search.
    #[error("the checkpoint does not fit this run: {0}")]
    Mismatch(&'static str),
    #[error("the trace cannot be rebuilt: state {0} had other successors when it was expanded again")]
    Diverged(u64),
    #[error("{0} nests too many temporal operators to be checked; split it into smaller formulas")]
    FormulaTooLarge(String),
    #[error("{host} is lost: {why}")]
    HostLost { host: String, why: String },
    #[error(
        "host {other} does not hold the checkpoint of host {holder}; bring its directory back, or start all afresh"
    )]
    Disagreement { holder: usize, other: usize },
    #[error("the checkpoint is that of host {index} of {hosts}; resume it there, or deal the run out again")]
    OtherSeat { index: usize, hosts: usize },
    #[error("the run cannot be dealt out: {0}")]
    Undealt(&'static str),
    #[error("{0} needs a single worker, so it cannot run on several hosts")]
    NeedsOneHost(&'static str),
    #[error("cannot start a worker thread: {0}")]
    Thread(std::io::Error),
}
