//! What a caller asks of a search, and how it listens in.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::model::Trace;
use crate::outcome::Progress;

/// How to search.
#[derive(Clone, Debug)]
pub struct Options {
    /// At least one. Fewer run if the model or another option needs one worker.
    pub workers: usize,
    /// The most bytes that the whole process may have resident.
    pub memory: u64,
    /// The account that the search shares with the model. With `None` it makes one of `memory` bytes.
    pub budget: Option<Arc<trawl_budget::Budget>>,
    /// With `None`, the only checkpoint is the one that a stop takes.
    pub checkpoint_every: Option<Duration>,
    /// How often [`Hooks::progress`] is called.
    pub progress_every: Duration,
    /// Whether a state without a successor ends the search.
    pub check_deadlock: bool,
    /// Go on past violations, and hand each to [`Hooks::violation`]. Errors and deadlocks still end the search.
    pub keep_going: bool,
    /// End at the first fault met, which on one worker is the one that TLC reports. Otherwise the level is
    /// finished. Errors then come last, and the shortest trace, the least rank and the least fingerprint decide.
    pub first_found: bool,
    /// Expand the newest state first, on one worker. Traces are then not shortest.
    pub lifo: bool,
    /// Check liveness on the partial graph too, and not only at the end.
    pub early_liveness: bool,
    /// Keep every state, so that a complete search leaves them staged for [`RunDir::commit_kept`]. It must be the
    /// same in each process of a run, which must be breadth-first and on one host.
    ///
    /// [`RunDir::commit_kept`]: crate::RunDir::commit_kept
    pub keep_states: bool,
    /// Set it to have the search take a checkpoint and return. It must then stay set.
    pub stop: Arc<AtomicBool>,
    /// For tests.
    pub tuning: Tuning,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            workers: 1,
            memory: 1 << 30,
            budget: None,
            checkpoint_every: Some(Duration::from_secs(50)),
            progress_every: Duration::from_secs(1),
            check_deadlock: true,
            keep_going: false,
            first_found: false,
            lifo: false,
            early_liveness: true,
            keep_states: false,
            stop: Arc::default(),
            tuning: Tuning::default(),
        }
    }
}

/// Overrides of what the budget decides, with which a small model takes the paths of a huge one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tuning {
    /// Spill once the table holds this many fingerprints.
    pub table_states: Option<u64>,
    /// Once spilled, always (or never) put off duplicate detection, whatever the level's width.
    pub defer: Option<bool>,
    /// Once spilled, always (or never) expand candidates before they are deduplicated, where that is possible.
    pub run_ahead: Option<bool>,
    /// Deduplicate a batch once this many candidates wait.
    pub candidates: Option<u64>,
    /// The most states in a chunk.
    pub chunk_states: Option<u32>,
    /// The size of log buffers. Log files are four times as large, and what a host sends in a round sixteen.
    pub buffer_bytes: Option<usize>,
    /// Take a checkpoint whenever this many more states have been expanded.
    pub checkpoint_states: Option<u64>,
    /// Where a fresh run's counts, levels apart, and its offsets and candidate numbers start.
    pub origin: u64,
    /// The memory for an analysis of the state graph.
    pub analysis_bytes: Option<usize>,
    /// How long a search runs before its first check of liveness.
    pub early_after: Option<Duration>,
    /// The shortest round of a cluster. Hosts even out any work that takes a quarter as long.
    pub round: Option<Duration>,
}

/// A search's callbacks. None is ever called by two threads at once.
pub struct Hooks<'a, F> {
    /// Called on the caller's thread: on resuming, after the initial states, after each checkpoint,
    /// and every [`Options::progress_every`]. Checkpoints go on while it blocks.
    pub progress: Option<&'a mut dyn FnMut(&Progress)>,
    /// Called, on a thread that can evaluate, for each violation under [`Options::keep_going`].
    pub violation: Option<&'a mut OnViolation<'a, F>>,
    /// Makes the search run on one worker, unless it can [fork](Observer::fork).
    pub observer: Option<&'a mut (dyn Observer + Send)>,
}

/// Is given a violation and its trace, which is empty if it cannot be built.
pub type OnViolation<'a, F> = dyn FnMut(&F, &Trace) + Send + 'a;

impl<F> Default for Hooks<'_, F> {
    fn default() -> Self {
        Self { progress: None, violation: None, observer: None }
    }
}

/// Sees the state graph in the order in which it is found. A resumed run shows only the rest of it.
pub trait Observer {
    /// A new state, as a chunk that holds it alone. Level 1 is initial.
    fn state(&mut self, fingerprint: u128, state: &[u8], level: u64);

    /// An admitted step. If `new`, [`Self::state`] has just shown its target.
    fn edge(&mut self, from: u128, to: u128, action: u32, new: bool);

    /// An observer for one worker. If there are such, all workers run, and each shows its part of the graph to its
    /// own. An edge may then be shown before another worker has shown its target.
    fn fork<'a>(&self) -> Option<Box<dyn Observer + 'a>>
    where
        Self: 'a,
    {
        None
    }

    /// Whether [`Self::step`] is to be shown the steps that a constraint rejects.
    fn wants_rejected(&self) -> bool {
        false
    }

    /// [`Self::edge`], for an observer that needs more. `ends` gives both states, each as a chunk.
    fn step(&mut self, edge: Edge, _ends: &mut dyn FnMut() -> [Vec<u8>; 2]) {
        self.edge(edge.from, edge.to, edge.action, edge.new);
    }

    /// Called now and then, and before a worker leaves a level.
    fn flush(&mut self) {}
}

/// A step of the state graph.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The fingerprint of its first state.
    pub from: u128,
    /// That of its second.
    pub to: u128,
    /// Its action.
    pub action: u32,
    /// One more than the level of its first state.
    pub level: u64,
    /// Whether it is the first to reach its second state.
    pub new: bool,
    /// Whether it passes the constraints.
    pub admitted: bool,
}
