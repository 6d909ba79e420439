//! One worker's part in keeping a search's states.
//!
//! Invariant: the log has each distinct state once, from when its chunk is first taken up for expansion. It also
//! has each state that a constraint rejects, at its least level at least, since invariants must hold there too.

use trawl_storage::{Chunk, Log, StateRef};

use super::block;
use crate::error::{Halt, SearchResult};
use crate::model::Worker;

/// The worker's chunk for rejected states. A search on one host has no other use for it.
const REJECTED: usize = 1;
const MOST_REJECTED: usize = 2048;
/// Entries in the direct-mapped cache that drops most repeats of a rejected state.
const RECENT: usize = 1 << 14;

pub(crate) struct Keeper<'a> {
    log: &'a Log,
    chunk_bytes: usize,
    /// Under a view or a symmetry, states with one fingerprint may differ, so none counts as a repeat.
    drops_repeats: bool,
    /// The level of the rejected states under way, and the step to each.
    level: u64,
    steps: Vec<Option<(StateRef, u32)>>,
    /// Fingerprints, each with the `round` in which it was met added.
    recent: Vec<u128>,
    round: u128,
}

impl<'a> Keeper<'a> {
    pub fn new(log: &'a Log, chunk_bytes: usize, merges_states: bool) -> Self {
        let drops_repeats = !merges_states;
        Self { log, chunk_bytes, drops_repeats, level: 0, steps: Vec::new(), recent: Vec::new(), round: 1 }
    }

    /// Call it once for each chunk of the queue. `live` lists its states that proved new.
    pub fn keep_chunk(&self, chunk: &Chunk<'_>, live: &[u32]) -> SearchResult<()> {
        if !live.is_empty() {
            block::append_queued(self.log, chunk.label.level, chunk.links, live, chunk.states)?;
        }
        Ok(())
    }

    /// `step` is the parent and the action, unless the state is initial.
    #[inline(never)]
    pub fn keep_rejected(
        &mut self,
        worker: &mut impl Worker,
        state: u32,
        level: u64,
        step: Option<(StateRef, u32)>,
    ) -> SearchResult<()> {
        if level != self.level {
            self.flush(worker)?;
            self.forget_recent();
            self.level = level;
        }
        if self.drops_repeats {
            let fingerprint = worker.fingerprint(state).map_err(|fault| Halt::of(&fault))?;
            self.recent.resize(RECENT, 0);
            let (slot, entry) = ((fingerprint >> 64) as usize % RECENT, fingerprint.wrapping_add(self.round));
            if std::mem::replace(&mut self.recent[slot], entry) == entry {
                return Ok(());
            }
        }
        self.steps.push(step);
        if worker.save(REJECTED, state) >= self.chunk_bytes || self.steps.len() >= MOST_REJECTED {
            self.flush(worker)?;
        }
        Ok(())
    }

    /// Call it before a round, since what an earlier one has logged may have been taken back.
    pub fn forget_recent(&mut self) {
        self.round += 1;
    }

    /// Logs the rejected states under way.
    pub fn flush(&mut self, worker: &mut impl Worker) -> SearchResult<()> {
        if !self.steps.is_empty() {
            let mut chunk = Vec::new();
            worker.finish_chunk(REJECTED, &mut chunk);
            block::append_rejected(self.log, self.level, &std::mem::take(&mut self.steps), &chunk)?;
        }
        Ok(())
    }
}
