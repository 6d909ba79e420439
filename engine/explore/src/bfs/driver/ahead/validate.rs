//! Holds the chunks that a run ahead has queued against their verdicts.

use std::ops::Range;

use trawl_storage::{Block, ChunkSummary, Reader, Verdicts};

use crate::bfs::context::Search;
use crate::error::{Halt, SearchResult};
use crate::model::{Model, Worker};
use crate::pool::{find_successor, load};
use crate::stats::{LocalStats, SearchStats};

/// The chunks at these offsets of the queue, which are whole levels.
pub(super) struct Chunks<'a, 'h, M: Model> {
    pub search: &'a Search<'h, M>,
    pub verdicts: &'a Verdicts,
    pub offsets: Range<u64>,
}

/// A chunk with the numbers of its candidates, and how many of them are new.
struct Settled {
    block: Block,
    level: u64,
    links: u64,
    numbers: Range<u64>,
    new: u64,
}

impl<M: Model> Chunks<'_, '_, M> {
    fn iter(&self) -> impl Iterator<Item = SearchResult<Settled>> {
        let (queue, mut reader) = (&self.search.states.store.queue, Reader::in_order());
        let mut offsets = self.offsets.clone();
        let mut next = move || {
            self.search.control.unless_stopped()?;
            if offsets.is_empty() {
                return Ok(None);
            }
            let block = queue.chunks().read(offsets.start, &mut reader)?;
            let ChunkSummary { label, links, candidates } = queue.summary(&block)?;
            let numbers = candidates.expect("a run ahead queues only candidates");
            let new = self.verdicts.count_new(numbers.clone());
            offsets.start = block.end();
            Ok(Some(Settled { block, level: label.level, links, numbers, new }))
        };
        std::iter::from_fn(move || next().transpose())
    }

    /// The first level in which the expansion of an old state has done harm, if there is one. It does if it is
    /// recorded in the graph or kept, or if it finds a new state, as it may under a view or when the model reads the level.
    pub fn last_exact_level(&self) -> SearchResult<Option<u64>> {
        let (queue, mut reader) = (&self.search.states.store.queue, Reader::in_order());
        // For this level and the one before: the links and first number of each chunk that has an old state.
        let (mut level, mut with_old, mut parents_with_old) = (0, Vec::new(), Vec::new());
        for chunk in self.iter() {
            let chunk = chunk?;
            if std::mem::replace(&mut level, chunk.level) != chunk.level {
                parents_with_old = std::mem::take(&mut with_old);
                parents_with_old.sort_unstable();
            }
            if chunk.new < chunk.block.items.into() {
                if self.search.setup.atoms.is_some() || self.search.setup.options.keep_states {
                    return Ok(Some(level));
                }
                with_old.push((chunk.links, chunk.numbers.start));
            }
            if chunk.new == 0 || parents_with_old.is_empty() {
                continue;
            }
            for (number, parent) in chunk.numbers.zip(queue.parents(chunk.links, &mut reader)?) {
                if self.verdicts.is_new(number)
                    && let Ok(at) = parents_with_old.binary_search_by_key(&parent.chunk, |(links, _)| *links)
                    && !self.verdicts.is_new(parents_with_old[at].1 + u64::from(parent.index))
                {
                    return Ok(Some(level - 1));
                }
            }
        }
        Ok(None)
    }

    /// Counts the new states by level. The old ones before `last_level` were expanded, so it expands them again
    /// to take their successors out of the counts.
    pub fn count(
        &self,
        worker: &mut impl Worker,
        stats: &mut SearchStats,
        last_level: u64,
    ) -> SearchResult<()> {
        let (states, mut wasted) = (&self.search.states, LocalStats::new(self.search.setup.model.actions()));
        let (mut unpacked, mut live) = (Vec::new(), Vec::new());
        for chunk in self.iter() {
            let Settled { block, level, numbers, new, .. } = chunk?;
            stats.found(level, [(usize::MAX, new)].into_iter());
            if new == u64::from(block.items) || level == last_level {
                continue;
            }
            worker.truncate(0);
            let chunk = states.store.queue.open(&states.seen(), &block, &mut unpacked, &mut live)?;
            let loaded = load(worker, chunk.states, level)?;
            for (state, _) in loaded.clone().zip(numbers).filter(|(_, number)| !self.verdicts.is_new(*number))
            {
                let count = |_: &mut _, to: &_| {
                    wasted.count(std::slice::from_ref(to));
                    None::<()>
                };
                find_successor(worker, state, count).map_err(|fault| Halt::of(&fault))?;
                wasted.expanded += 1;
                worker.truncate(loaded.end);
            }
        }
        stats.take_back(&wasted);
        Ok(())
    }
}
