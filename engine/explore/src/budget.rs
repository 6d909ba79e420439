//! Shares the memory budget out between the workers and storage.

use trawl_storage::{MOST_ACTIONS, Plan};

use crate::{Error, Model, Options};

const MIB: usize = 1 << 20;
const LEAST_WORKER: usize = 4 * MIB;
const MOST_WORKER: usize = 48 * MIB;
/// A worker's stack, chunks and lists of successors.
const WORKER_EXTRA: usize = MIB;
/// What the process comes to need beyond what it has at the start: code, stacks, compiled actions.
const GROWTH: usize = 6 * MIB;

/// The resident bytes of this process.
pub(crate) fn resident() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub workers: usize,
    pub worker_memory: usize,
    pub chunk_states: u32,
    pub chunk_bytes: usize,
    pub plan: Plan,
}

/// What one of several hosts sets aside for traffic.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    /// The bytes to send in a round.
    pub allowance: usize,
    /// For the keys that have been sent.
    pub cache: usize,
    /// All of it: those two, the copies of a round's bytes on their way, and each connection's buffers.
    pub memory: u64,
}

impl Traffic {
    pub fn within(memory: u64, hosts: usize) -> Self {
        if hosts == 1 {
            return Self { allowance: MIB, cache: 0, memory: 4 * MIB as u64 };
        }
        let memory = usize::try_from(memory).unwrap_or(usize::MAX);
        let allowance = (memory / 128).clamp(MIB / 4, 16 * MIB);
        // Most duplicates are young, and a larger cache costs more in misses of the processor than it saves.
        let cache = (memory / 8).min(32 * MIB).max(memory / 512);
        Self { allowance, cache, memory: (8 * allowance + cache + 5 * MIB * (hosts - 1)) as u64 }
    }
}

impl Budget {
    /// Runs fewer workers than were asked for if the budget has no room for them all.
    pub fn new(model: &impl Model, options: &Options, observed: bool) -> Result<Self, Error> {
        let (needs, tuning) = (model.needs(), options.tuning);
        let alone = needs.lockstep || options.lifo || observed;
        let taken = resident() as usize + GROWTH;
        let least = |workers| taken + workers * (LEAST_WORKER + WORKER_EXTRA) + Plan::least(workers);
        let memory = usize::try_from(options.memory).unwrap_or(usize::MAX);
        let wanted = if alone { 1 } else { options.workers.clamp(1, 1 << 12) };
        let too_small =
            Error::BudgetTooSmall { given: options.memory, needed: (least(1) + MIB) as u64, workers: 1 };
        let workers = (1..=wanted).rev().find(|workers| least(*workers) <= memory).ok_or(too_small)?;
        let spare = memory - least(workers);
        let worker_memory = (LEAST_WORKER + spare / 8 / workers).min(MOST_WORKER);
        let slack = (spare / 16).min(64 * MIB) + spare / 256;
        let mut plan =
            Plan::within(memory - taken - slack - workers * (worker_memory + WORKER_EXTRA), workers);
        // These callers act on a new state at once, so they cannot wait to hear whether it is.
        let impatient = alone || options.keep_going || model.actions() >= MOST_ACTIONS;
        plan.defer = if impatient { Some(false) } else { tuning.defer };
        (plan.candidates, plan.origin) = (tuning.candidates, tuning.origin);
        if let Some(states) = tuning.table_states {
            plan.limit_table(states);
        }
        if let Some(bytes) = tuning.buffer_bytes {
            (plan.buffer, plan.queue, plan.file) = (bytes, 2 * bytes, 4 * bytes as u64);
        }
        let chunk_states = tuning.chunk_states.unwrap_or(if needs.history { 16 } else { 2048 }).max(1);
        Ok(Self { workers, worker_memory, chunk_states, chunk_bytes: worker_memory / 128, plan })
    }
}
