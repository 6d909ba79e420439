//! The breadth-first search: what its threads share.
//!
//! The *leader* is worker 0. It goes from level to level, and calls the other workers in when a
//! level is worth sharing. The *keeper* makes checkpoints durable. The caller's thread keeps the time.

mod analyse;
mod checkpoint;
mod cluster;
mod crew;
mod expand;
mod finding;
mod frontier;
mod hand;
mod leader;
mod ledger;
mod open;
mod threads;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};
use trawl_storage::{Apart, Key, RunDir, Seen, Store, lock};

use self::checkpoint::Line;
pub use self::cluster::deal;
pub(crate) use self::cluster::is_sole_share;
use self::cluster::{SavedShare, Seat, Share};
use self::crew::Crew;
use self::finding::{Check, Finding};
pub(crate) use self::finding::{FOREIGN, chunk_of};
use self::frontier::{Frontier, Remaining};
pub(crate) use self::ledger::{Ledger, Tally};
pub(crate) use self::threads::run;
use crate::budget::{Budget, resident};
use crate::ctl::{Answer, Query};
use crate::graph::Analysis;
use crate::live::Checks;
use crate::{Error, Model, Needs, Notice, Observer, OnViolation, Options, Phase, Progress, Totals, Trace};

/// Why work cannot go on.
#[derive(Debug)]
pub(crate) enum Halt {
    /// By the stop flag, a disk that is nearly full, or another worker's halt.
    Interrupted,
    /// A fault has been met, and no other can take its place.
    Decided,
    EndedByModel,
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub(crate) type Step<T> = Result<T, Halt>;

/// What is to be decided beside safety.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Safety,
    Liveness(&'a Checks<'a>),
    Ctl(&'a Query),
}

/// What must be the same for a checkpoint to be of use.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Kind {
    actions: u32,
    lockstep: bool,
    lifo: bool,
    /// The counts of state and step atoms, if the state graph is recorded.
    atoms: Option<(u32, u32)>,
    query: Option<String>,
    seat: Option<Seat>,
}

/// The search's part of a checkpoint.
#[derive(Serialize, Deserialize)]
struct Saved {
    kind: Kind,
    ledger: Ledger,
    remaining: Remaining,
    /// Present once the search is complete and its graph is being analysed.
    analysis: Option<Analysis>,
    share: Option<SavedShare>,
}

/// What progress reports say beside the counts.
#[derive(Default)]
struct Status {
    phase: Phase,
    resumed: Option<Totals>,
    spilled: u64,
    checkpoints: u64,
    last_checkpoint: Option<SystemTime>,
    notices: Vec<Notice>,
}

/// The violations that the search goes on past.
struct Passed<'h, F> {
    hook: Option<&'h mut OnViolation<'h, F>>,
    first: Option<F>,
}

struct Shared<'h, M: Model> {
    model: &'h M,
    goal: Goal<'h>,
    needs: Needs,
    kind: Kind,
    options: &'h Options,
    budget: Budget,
    began: Instant,
    dir: &'h RunDir,
    observer: Option<Mutex<&'h mut (dyn Observer + Send)>>,
    /// Present if the search is spread over hosts.
    share: Option<Share<'h>>,
    /// Workers leave the round soon after this is set.
    pause: AtomicBool,
    /// The seen set has no room left.
    crowded: AtomicBool,
    /// Counts up now and then, to have workers add to the ledger.
    tick: AtomicU64,
    /// The least offset of a chunk in which a fault was met.
    redo: AtomicU64,
    store: Apart<Store>,
    seen: Apart<RwLock<Seen>>,
    /// Held by the worker that makes room, or that takes a checkpoint in an analysis.
    turn: Mutex<()>,
    frontier: Apart<Frontier>,
    crew: Apart<Crew>,
    ledger: Apart<Mutex<Ledger>>,
    /// The count of expanded states at which a checkpoint is due, under `Tuning::checkpoint_states`.
    checkpoint_at: AtomicU64,
    checkpoint_due: AtomicBool,
    /// How many checkpoints have fallen due.
    epoch: AtomicU64,
    keeper: Mutex<Option<Line>>,
    analysis: OnceLock<Mutex<Analysis>>,
    answer: Mutex<Option<Answer>>,
    halted: Mutex<Option<Halt>>,
    finding: Mutex<Option<Finding<M::Fault>>>,
    passed: Mutex<Passed<'h, M::Fault>>,
    status: Mutex<Status>,
}

impl<'h, M: Model> Shared<'h, M> {
    #[inline]
    fn is_paused(&self) -> bool {
        self.pause.load(Relaxed) || self.options.stop.load(Relaxed) || self.store.is_nearly_full()
    }

    /// This host's share, if another host owns the key.
    #[inline(always)]
    fn away(&self, key: Key) -> Option<&Share<'h>> {
        self.share.as_ref().filter(|share| !share.seat.owns(key))
    }

    fn is_halted(&self) -> bool {
        lock(&self.halted).is_some()
    }

    /// Once the stop flag is set, a fault may be no more than the model's way to stop.
    fn unless_stopped(&self) -> Step<()> {
        if self.options.stop.load(SeqCst) { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// Ends the search. A failure counts for more than any other reason, and an interruption for less.
    fn halt(&self, halt: Halt) -> Halt {
        let mut halted = lock(&self.halted);
        match (&*halted, &halt) {
            (Some(Halt::Failed(_)), _) | (Some(_), Halt::Interrupted) => {}
            _ => *halted = Some(halt),
        }
        self.pause.store(true, SeqCst);
        Halt::Interrupted
    }

    fn ask_for_checkpoint(&self) {
        self.checkpoint_due.store(true, SeqCst);
        self.epoch.fetch_add(1, Relaxed);
        self.pause.store(true, SeqCst);
    }

    fn absorb(&self, tally: &mut Tally) {
        let mut ledger = lock(&self.ledger);
        ledger.absorb(tally);
        if let Some(states) = self.options.tuning.checkpoint_states
            && ledger.expanded >= self.checkpoint_at.load(Relaxed)
        {
            self.checkpoint_at.store(ledger.expanded + states.max(1), Relaxed);
            self.ask_for_checkpoint();
        }
    }

    /// Has the seen set alone for a job that says whether it finished, while states of `level` are being found.
    fn with_seen(
        &self,
        phase: Phase,
        level: u64,
        job: impl FnOnce(&mut Seen) -> trawl_storage::Result<bool>,
    ) -> Step<()> {
        let mut seen = self.seen.write().unwrap_or_else(PoisonError::into_inner);
        let before = std::mem::replace(&mut lock(&self.status).phase, phase);
        let finished = job(&mut seen);
        lock(&self.ledger).found(level, seen.take_proved().into_iter().enumerate());
        let mut status = lock(&self.status);
        (status.phase, status.spilled) = (before, seen.spilled());
        if finished? { Ok(()) } else { Err(Halt::Interrupted) }
    }

    fn go_past(&self, fault: &M::Fault, check: Check, trace: Trace) {
        let mut passed = lock(&self.passed);
        if let Some(hook) = &mut passed.hook {
            hook(fault, &trace);
        }
        let mut ledger = lock(&self.ledger);
        ledger.violations += 1;
        if ledger.first_violation.is_none() {
            (ledger.first_violation, passed.first) = (Some((check, trace)), Some(fault.clone()));
        }
    }

    fn progress(&self) -> Progress {
        let (memory, (disk, peak_disk)) = (resident(), self.store.disk_bytes());
        let own = lock(&self.ledger).clone();
        let (ledger, status) =
            (if let Some(share) = &self.share { share.total(own) } else { own }, lock(&self.status));
        Progress {
            phase: status.phase,
            resumed: status.resumed,
            elapsed: self.began.elapsed(),
            workers: self.budget.workers,
            memory,
            disk,
            peak_disk,
            spilled: status.spilled,
            checkpoints: status.checkpoints,
            last_checkpoint: status.last_checkpoint,
            notices: status.notices.clone(),
            ..ledger.progress()
        }
    }
}
