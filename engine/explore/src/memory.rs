//! The search's side of the one account of memory.
//!
//! The buffers for traffic are reserved at the start, and a worker's share when its thread starts. The seen
//! set takes what is free as it grows and gives it back under pressure, and traces are charged as they are built.

use std::sync::Arc;

use trawl_budget::{Budget, Reservation, Shortage};
use trawl_storage::{MOST_ACTIONS, Plan};

use crate::error::Error;
use crate::model::{Model, TraceStep};
use crate::options::Options;

const MIB: usize = 1 << 20;
const LEAST_WORKER: usize = 4 * MIB;
const MOST_WORKER: usize = 128 * MIB;
/// A worker's stack, chunks and lists of successors.
const WORKER_EXTRA: usize = MIB;
/// Code that has yet to be touched, and small allocations.
const GROWTH: usize = 2 * MIB;
/// What the plan leaves for the model to reserve later, as a compiler does.
const MODEL_EXTRA: usize = 4 * MIB;
/// The most kinds of step that a run ahead tells apart. A model with more actions does not run ahead.
pub(crate) const MOST_TAGS: u32 = 1 << 14;
const PURPOSE: &str = "the search";

pub(crate) struct MemoryPlan {
    pub budget: Arc<Budget>,
    pub workers: usize,
    pub worker_memory: usize,
    /// A chunk is finished when it has this many states or bytes.
    pub chunk_states: u32,
    pub chunk_bytes: usize,
    pub storage: Plan,
    /// Narrow levels may be expanded before they are settled.
    pub runs_ahead: bool,
    pub traffic: Traffic,
    _reserved: Reservation,
}

/// What one of several hosts sets aside for traffic.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    /// The bytes of pending chunks and of mail that a round may add.
    pub allowance: usize,
    /// The most for the keys that have been sent.
    pub cache: usize,
    /// All of it: those two, the rounds' bytes that wait for answers or are on their way, and each connection's buffers.
    memory: usize,
}

impl Traffic {
    fn within(memory: usize, hosts: usize) -> Self {
        if hosts == 1 {
            return Self { allowance: MIB, cache: 0, memory: 4 * MIB };
        }
        let allowance = (memory / 128).clamp(MIB / 4, 16 * MIB);
        let cache = (memory / 8).min(32 * MIB).max(memory / 32);
        Self { allowance, cache, memory: 8 * allowance + cache + 5 * MIB * (hosts - 1) }
    }
}

impl MemoryPlan {
    /// Runs fewer workers than were asked for if the budget has no room for them all. `hosts` is given on a cluster.
    pub fn new(
        model: &impl Model,
        options: &Options,
        one_worker: bool,
        hosts: Option<usize>,
    ) -> Result<Self, Error> {
        Self::observed(model, options, one_worker, false, hosts)
    }

    /// Likewise for a search that may show each new state to an observer.
    pub fn observed(
        model: &impl Model,
        options: &Options,
        one_worker: bool,
        is_observed: bool,
        hosts: Option<usize>,
    ) -> Result<Self, Error> {
        let (needs, tuning) = (model.needs(), options.tuning);
        let budget = options.budget.clone().unwrap_or_else(|| Budget::new(options.memory));
        let memory = budget.limit() as usize;
        let mut traffic = hosts.map(|hosts| Traffic::within(memory, hosts)).unwrap_or_default();
        let counted = budget.count_resident(PURPOSE, 0);
        let used = counted.map_or_else(|shortage| shortage.needed as usize, |()| memory - budget.free());
        let taken = used + GROWTH + MODEL_EXTRA + traffic.memory;
        let least = |workers| taken + workers * (LEAST_WORKER + WORKER_EXTRA) + Plan::least(workers);
        let one_worker = one_worker || needs.lockstep || options.lifo;
        let wanted = if one_worker { 1 } else { options.workers.clamp(1, 1 << 12) };
        let Some(workers) = (1..=wanted).rev().find(|workers| least(*workers) <= memory) else {
            // Traffic's part grows with the budget.
            let needed = (least(1) + MIB) * if hosts.is_some() { 5 } else { 4 } / 4;
            return Err(Error::BudgetTooSmall { given: memory as u64, needed: needed as u64, workers: 1 });
        };
        let spare = memory - least(workers);
        let worker_memory = (LEAST_WORKER + spare / 8 / workers).min(MOST_WORKER);
        let shares = workers * (worker_memory + WORKER_EXTRA);
        let _reserved = budget.reserve(PURPOSE, GROWTH + traffic.memory + worker_memory + WORKER_EXTRA)?;
        // The slack is what a loan can have without making the seen set shrink.
        let slack = (spare / 16).min(64 * MIB) + spare / 256;
        // A worker's caches grow by doubling, which leaves holes that stay resident.
        let holes = (workers * worker_memory.min(16 * MIB) / 6).min(spare / 2);
        let mut storage = Plan::within(memory - taken - slack - shares - holes, workers);
        if needs.lockstep {
            // Effects must not run twice, so an evaluation cannot start again once the seen set has shrunk.
            budget.keep_free(spare / 2);
        }
        // These callers act on a new state at once, so they cannot wait to hear whether it is.
        let cannot_defer = one_worker || is_observed || options.keep_going || model.actions() >= MOST_ACTIONS;
        let may_run_ahead = !cannot_defer && hosts.is_none() && model.actions() <= MOST_TAGS;
        let runs_ahead = may_run_ahead && tuning.run_ahead.unwrap_or(tuning.defer.is_none());
        storage.defer = if cannot_defer { Some(false) } else { runs_ahead.then_some(true).or(tuning.defer) };
        // Between two levels, a check of liveness needs the memory that settling takes. Other hosts ask for a
        // level's verdicts in any order.
        storage.overlaps_levels = model.liveness().is_none() && hosts.is_none();
        (storage.candidates, storage.origin) = (tuning.candidates, tuning.origin);
        if let Some(states) = tuning.table_states {
            storage.limit_table(states);
        }
        if let Some(bytes) = tuning.buffer_bytes {
            (storage.buffer, storage.queue, storage.file) = (bytes, 2 * bytes, 4 * bytes as u64);
            traffic.allowance = 16 * bytes;
        }
        let chunk_states = tuning.chunk_states.unwrap_or(if needs.history { 16 } else { 2048 }).max(1);
        let chunk_bytes = worker_memory / 128;
        Ok(Self {
            budget,
            workers,
            worker_memory,
            chunk_states,
            chunk_bytes,
            storage,
            runs_ahead,
            traffic,
            _reserved,
        })
    }

    /// The share of a worker beside the first. There may be none while evaluations have borrowed much.
    pub fn reserve_worker(&self) -> Result<Reservation, Shortage> {
        self.budget.reserve(PURPOSE, self.worker_memory + WORKER_EXTRA)
    }

    /// `purpose` begins the message of a shortage.
    pub fn meter(&self, purpose: &'static str) -> Meter {
        Meter { reservation: self.budget.reserve_up_to(purpose, 0), used: 0 }
    }
}

/// Charges a collection to the budget as it grows, until this is dropped.
pub(crate) struct Meter {
    reservation: Reservation,
    used: usize,
}

impl Meter {
    /// The budget is asked for this much at a time. As much is covered by a worker's own share.
    const STEP: usize = 64 << 10;

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn add(&mut self, bytes: usize) -> Result<(), Shortage> {
        self.set(self.used + bytes)
    }

    /// A vector of steps may be twice as long as it need be.
    pub fn add_step(&mut self, step: &TraceStep) -> Result<(), Shortage> {
        self.add(step.state.capacity() + 2 * size_of::<TraceStep>())
    }

    pub fn set(&mut self, bytes: usize) -> Result<(), Shortage> {
        if bytes / Self::STEP != self.used / Self::STEP {
            self.reservation.resize(bytes / Self::STEP * Self::STEP)?;
        }
        self.used = bytes;
        Ok(())
    }
}
