//! What a search needs of a model.
//!
//! A state is either a row in one worker's pool, named by its index, or part of a *chunk*:
//! self-contained bytes that any worker, process or later release of the same model can load.

use std::ops::{ControlFlow, Range};

use serde::{Deserialize, Serialize};

use crate::temporal::Liveness;

/// A state space. [`StateMachine`](crate::simple::StateMachine) is an easier way to give one.
pub trait Model: Sync {
    /// Why a check or an evaluation fails.
    type Fault: Fault;
    /// One thread's evaluator.
    type Worker<'a>: Worker<Fault = Self::Fault>
    where
        Self: 'a;

    /// What it asks of the search.
    fn needs(&self) -> Needs;

    /// How many actions there are. [`Successor::action`] is below this.
    fn actions(&self) -> u32;

    /// Consecutive actions that can only be evaluated together form a group: see [`Worker::group_of`].
    fn action_groups(&self) -> u32 {
        self.actions()
    }

    /// The temporal properties to check, if there are any.
    fn liveness(&self) -> Option<&Liveness> {
        None
    }

    /// Enumerates the initial states, repeats included and always in the same order, as chunks
    /// of bounded size. Holds about `memory` bytes at most, however many states there are.
    fn initial_states(
        &self,
        memory: usize,
        sink: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), Self::Fault>;

    /// Makes the worker numbered `index`, which keeps its own memory to about `memory` bytes.
    /// Call it, and [`Self::initial_states`], on a thread with [`Needs::stack`] bytes of stack.
    fn worker(&self, index: usize, memory: usize) -> Self::Worker<'_>;

    /// What a checkpoint must keep of the model itself, such as registers. It is called while all workers
    /// are paused, and each host stores its own.
    fn snapshot(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Takes back a [`Self::snapshot`] before a resumed search makes a worker. It is empty if the checkpoint
    /// is of format 1. A fault ends the search, with an empty trace, and leaves the checkpoint as it was.
    ///
    /// [`deal`](crate::deal) restores each old host's snapshot in turn, and gives the new hosts the result.
    fn restore(&self, _snapshot: &[u8]) -> Result<(), Self::Fault> {
        Ok(())
    }

    /// On a cluster, is shown each other host's [`Self::snapshot`]: at the start, before each checkpoint, and
    /// once every state has been expanded. A fault, such as that they read different inputs, ends all hosts.
    fn compare_with_host(&self, _host: usize, _snapshot: &[u8]) -> Result<(), Self::Fault> {
        Ok(())
    }
}

/// Why a check or an evaluation failed.
pub trait Fault: Clone + Send + 'static {
    /// Of the faults met in one level, one of the least rank is reported.
    fn rank(&self) -> u32;

    /// Whether a search may go on past it: a violation, as against an error.
    fn is_violation(&self) -> bool;

    /// Whether it says only that the model could not be evaluated. Any other fault of the level, and a
    /// deadlock, is reported in its place.
    fn is_error(&self) -> bool {
        !self.is_violation()
    }

    /// Whether the call will succeed once the search has given memory back. It is then made again.
    fn should_retry(&self) -> bool {
        false
    }

    /// What went wrong, for where the search has to put a fault into words.
    fn message(&self) -> String {
        "the model could not evaluate a state".into()
    }
}

/// What a model asks of a search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// Call [`Worker::check_step`] on every step, those to known or rejected states too.
    pub step_checks: bool,
    /// Different states may share a fingerprint on purpose, as under VIEW or SYMMETRY.
    pub merges_states: bool,
    /// The model has effects or reads running totals: search on one worker, finish each state
    /// before the next, and call [`Worker::observe`] before each expansion and check.
    pub lockstep: bool,
    /// With `lockstep`: call [`Worker::recall`] before each expansion.
    pub history: bool,
    /// Bytes of stack for any thread that evaluates.
    pub stack: usize,
}

/// One thread's evaluator, with its pool of states. States leave the pool only from its end.
pub trait Worker {
    /// The model's fault.
    type Fault: Fault;

    /// How many states the pool holds.
    fn pooled(&self) -> u32;

    /// Drops all but the first `states` of them.
    fn truncate(&mut self, states: u32);

    /// Appends a chunk's states, which lie at `level` (1 for initial states), to the pool.
    /// `None` if the bytes are not a chunk of this model, or for the reason that [`Self::load_fault`] gives.
    fn load(&mut self, chunk: &[u8], level: u64) -> Option<Range<u32>>;

    /// [`Self::load`] for a breadth-first search, with an empty pool. The states, and the successors that
    /// [`Self::expand_in_batches`] gives them, may have any indices, and need not count as pooled. The states last
    /// until the next call, and the successors until [`Self::end_group`].
    fn load_lean(&mut self, chunk: &[u8], level: u64, _skipping: Skipping) -> Option<Range<u32>> {
        self.load(chunk, level)
    }

    /// [`Self::truncate`], once the successors so far are done with.
    fn end_group(&mut self, states: u32) {
        self.truncate(states);
    }

    /// Why [`Self::load`] has just failed, such as for want of memory. `None` if the bytes were to blame.
    fn load_fault(&mut self) -> Option<Self::Fault> {
        None
    }

    /// Adds a state to the numbered chunk under way, and returns the bytes in it so far. The state may
    /// leave the pool before the chunk is finished. On one host, only chunk 0 is used.
    fn save(&mut self, chunk: usize, state: u32) -> usize;

    /// Appends that chunk to `out` and starts it anew. States keep the order of their saving.
    fn finish_chunk(&mut self, chunk: usize, out: &mut Vec<u8>);

    /// The fingerprint of a pooled state. All 128 bits are well mixed.
    fn fingerprint(&mut self, state: u32) -> Result<u128, Self::Fault>;

    /// Whether an initial state passes the state constraints.
    fn admits_initial(&mut self, state: u32) -> Result<bool, Self::Fault>;

    /// Appends the successors of a state to the pool and describes them in `out`, in an order
    /// that depends only on the state. After a fault, `out` holds those that came before it.
    fn expand(&mut self, state: u32, out: &mut Vec<Successor>) -> Result<(), Self::Fault>;

    /// [`Self::expand`] in bounded memory. When the state's successors outgrow the worker's share, it calls
    /// `drain` with those so far, in order, drops them from the pool and from `out`, and goes on unless
    /// `drain` breaks. The last batch is left in `out`, so most states never call `drain`.
    ///
    /// What the pool and `out` held before the call stays in them, and is in no batch. `drain` may call any
    /// method but `expand*`, `load` and `truncate`.
    fn expand_in_batches(
        &mut self,
        state: u32,
        out: &mut Vec<Successor>,
        _drain: &mut dyn FnMut(&mut Self, &[Successor]) -> ControlFlow<()>,
    ) -> Result<(), Self::Fault> {
        self.expand(state, out)
    }

    /// The group that an action is in, which is below [`Model::action_groups`].
    fn group_of(&self, action: u32) -> u32 {
        action
    }

    /// [`Self::expand`] for the first of these groups of actions that has a successor.
    fn expand_first(
        &mut self,
        state: u32,
        actions: Range<u32>,
        out: &mut Vec<Successor>,
    ) -> Result<(), Self::Fault> {
        let mut all = Vec::new();
        let expanded = self.expand(state, &mut all);
        let first =
            all.iter().map(|to| self.group_of(to.action)).filter(|action| actions.contains(action)).min();
        out.extend(all.into_iter().filter(|to| Some(self.group_of(to.action)) == first));
        expanded
    }

    /// [`Self::expand_first`] in bounded memory, as [`Self::expand_in_batches`] describes.
    fn expand_first_in_batches(
        &mut self,
        state: u32,
        actions: Range<u32>,
        out: &mut Vec<Successor>,
        _drain: &mut dyn FnMut(&mut Self, &[Successor]) -> ControlFlow<()>,
    ) -> Result<(), Self::Fault> {
        self.expand_first(state, actions, out)
    }

    /// What a successor's check may leave out, in the model's own terms. It travels with the state to
    /// another host, which passes it to [`Self::set_changes`].
    fn changes(&self, _state: u32) -> u64 {
        0
    }

    /// Takes what [`Self::changes`] said on the host that generated the state.
    fn set_changes(&mut self, _state: u32, _changes: u64) {}

    /// Checks an initial state: the invariants, and whatever must hold at the start.
    fn check_initial(&mut self, state: u32) -> Result<(), Self::Fault>;

    /// Checks the invariants in a successor.
    fn check_state(&mut self, state: u32) -> Result<(), Self::Fault>;

    /// Checks a step, if [`Needs::step_checks`].
    fn check_step(&mut self, from: u32, to: u32) -> Result<(), Self::Fault>;

    /// Sets bit `i` of `bits`, which arrive zeroed, if state atom `i` holds. See [`Liveness`].
    fn state_atoms(&mut self, _state: u32, _bits: &mut [u64]) -> Result<(), Self::Fault> {
        Ok(())
    }

    /// Likewise for step atoms. `from` and `to` are equal for the stuttering step.
    fn step_atoms(&mut self, _from: u32, _to: u32, _bits: &mut [u64]) -> Result<(), Self::Fault> {
        Ok(())
    }

    /// Tells the model how far the search is. It breaks to end the search early, without error.
    fn observe(&mut self, _totals: &Totals) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Tells the model the behaviour that ends in the state about to be expanded.
    fn recall(&mut self, _history: &Trace) {}

    /// Varies the model's random draws, which otherwise depend only on the state.
    fn reseed(&mut self, _seed: u64) {}
}

/// A state that an action leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    /// Meaningless unless `admitted`.
    pub fingerprint: u128,
    /// Its index in the pool.
    pub state: u32,
    /// The action's number.
    pub action: u32,
    /// How many generated states it counts for: one step may be derived in several ways.
    pub weight: u32,
    /// Whether the constraints let it into the state graph.
    pub admitted: bool,
}

/// Which successors a breadth-first search lets a model give as [`Successor::SKIPPED`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skipping {
    /// It needs every step.
    Never,
    /// Those that its one worker has seen.
    InOrder,
    /// Also those that another state of the level is sure to reach.
    Freely,
}

impl Successor {
    /// The `state` of a successor that only counts as generated. It is admitted, and has no fingerprint.
    pub const SKIPPED: u32 = u32::MAX;
}

/// A search's counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// States generated, duplicates included.
    pub generated: u64,
    /// Distinct states that pass the constraints.
    pub distinct: u64,
    /// Those of them that are initial.
    pub initial: u64,
    /// Those that have yet to be expanded.
    pub queued: u64,
    /// The last level that has a state.
    pub depth: u64,
    /// Behaviours begun, in a simulation.
    pub walks: u64,
}

/// A behaviour.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// Its states in order.
    pub steps: Vec<TraceStep>,
    /// For a lasso: the index that follows the last state, and the action that leads there.
    /// The action is `None` if the behaviour stutters for ever in its last state.
    pub back_to: Option<(usize, Option<u32>)>,
}

/// A state of a behaviour, and the action that led to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceStep {
    /// A chunk that holds this one state.
    pub state: Vec<u8>,
    /// `None` for the first state.
    pub action: Option<u32>,
}
