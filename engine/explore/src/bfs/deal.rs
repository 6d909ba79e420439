//! Deals a stopped run out to another number of hosts. The old directories keep their checkpoints.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use trawl_storage::format::{self, Identity, ShardId, StateBatch};
use trawl_storage::{Key, Opened, Plan, Reader, RunDir, Seen, Store};

use super::batch::{self, BatchBuilder};
use super::frontier::Remaining;
use super::lineage::{Lineage, Pairs, add_pair};
use super::recovery::{HeldCheckpoints, stored_shard};
use super::shard::owner;
use crate::error::{Error, Halt, SearchResult, finished};
use crate::memory::MemoryPlan;
use crate::model::{Fault, Model, Worker};
use crate::options::Options;
use crate::pool::load;
use crate::stats::SearchStats;

/// The bytes of lineage at which a block is written.
const BLOCK: usize = 32 << 10;

struct OldHost {
    store: Store,
    seen: Seen,
    identity: Identity,
    stats: SearchStats,
    remaining: Remaining,
    inbox: Vec<StateBatch>,
    model_snapshot: Vec<u8>,
}

struct NewHost {
    store: Store,
    seen: Seen,
    lineage: Lineage,
    pairs: Vec<u8>,
    /// The states in its chunk under way.
    states: u32,
    inbox: Vec<StateBatch>,
}

struct Dealer<'a, M: Model + 'a> {
    model: &'a M,
    worker: M::Worker<'a>,
    memory: &'a MemoryPlan,
    stop: &'a AtomicBool,
    new: Vec<NewHost>,
}

/// Writes into the empty directories `to`, one for each new host, the run that `from` hold between them.
/// Call it on a thread that can evaluate.
pub fn deal<M: Model>(model: &M, from: &[RunDir], to: &[RunDir], options: &Options) -> Result<(), Error> {
    let memory = &MemoryPlan::new(model, options, true, None)?;
    let (stores, least) = (from.len() + to.len(), Plan::least(1));
    let each = memory.storage.table.max(memory.storage.sort) / stores;
    if each < least {
        let given = memory.budget.limit();
        return Err(Error::BudgetTooSmall { given, needed: given + 2 * (stores * least) as u64, workers: 1 });
    }
    let open = |dir: &RunDir| Store::open_within(dir, Plan::within(each, 1), &memory.budget);
    let old = open_old(from, open)?;
    for old in &old {
        model.restore(&old.model_snapshot).map_err(|fault| Error::Restore(fault.message()))?;
    }
    let open_new = |dir| {
        let (store, seen, _) = open(dir)?;
        Ok(NewHost {
            store,
            seen,
            lineage: Lineage::new(None),
            pairs: Vec::new(),
            states: 0,
            inbox: Vec::new(),
        })
    };
    let new = to.iter().map(open_new).collect::<Result<_, Error>>()?;
    let dealer =
        Dealer { model, worker: model.worker(0, memory.worker_memory), memory, stop: &options.stop, new };
    dealer.deal(old).map_err(|halt| {
        let error = halt.into_error().filter(|_| !options.stop.load(Relaxed));
        error.unwrap_or(Error::CannotDeal("it was stopped, or the disk is nearly full"))
    })
}

/// In the order of their hosts, each at the latest checkpoint that all hold.
fn open_old(
    dirs: &[RunDir],
    open: impl Fn(&RunDir) -> trawl_storage::Result<(Store, Seen, Opened)>,
) -> Result<Vec<OldHost>, Error> {
    let held = dirs.iter().map(HeldCheckpoints::in_dir).collect::<Result<Vec<_>, _>>()?;
    let mut old = Vec::new();
    for (dir, own) in dirs.iter().zip(&held) {
        if stored_shard(dir)?.is_none_or(|shard| shard.hosts != dirs.len()) {
            return Err(Error::CannotDeal("give the directory of each host of one stopped run on a cluster"));
        }
        own.resolve(dir, &held)?;
        let (store, seen, stored) = match open(dir)? {
            (store, seen, Opened::Checkpoint(stored, _)) if stored.frontier.level > 0 => {
                (store, seen, *stored)
            }
            _ => {
                return Err(Error::CannotDeal(
                    "it has no checkpoint past its initial states, so start it afresh",
                ));
            }
        };
        let format::Search { identity, stats, frontier, shard, model_snapshot, .. } = stored;
        let (stats, remaining, inbox) = (stats.into(), frontier.into(), shard.unwrap_or_default().inbox);
        old.push(OldHost { store, seen, identity, stats, remaining, inbox, model_snapshot });
    }
    old.sort_by_key(|old| old.identity.shard.map(|shard| shard.index));
    Ok(old)
}

impl<M: Model> Dealer<'_, M> {
    fn deal(mut self, mut old: Vec<OldHost>) -> SearchResult<()> {
        let level = old.iter().map(|old| old.remaining.level).max().unwrap_or_default();
        self.deal_keys(&old)?;
        for old in &mut old {
            finished(old.seen.restore(self.stop)?)?;
            let Remaining { parts, chunks, .. } = old.remaining.clone();
            for (offset, states) in parts {
                self.deal_chunks(old, offset..offset + 1, states)?;
            }
            self.deal_chunks(old, chunks, 0..u32::MAX)?;
            if old.remaining.level < level {
                self.deal_next_level(old)?;
            }
        }
        let ends: Vec<_> = self.new.iter().map(|new| new.store.queue.chunks().end()).collect();
        let mut stats = SearchStats::new(self.model.actions(), 0);
        for old in &mut old {
            if old.remaining.level == level {
                self.deal_next_level(old)?;
            }
            old.inbox.iter().try_for_each(|batch| self.deal_batch(batch, level + 1))?;
            stats.add(&old.stats);
        }
        let (graph, mut offset, mut reader) = (&old[0].store.graph, 0, Reader::in_order());
        while offset < graph.end().offset {
            let block = graph.read(offset, &mut reader)?;
            self.new[0].store.graph.append(&block, block.items)?;
            offset = block.end();
        }

        let (checkpoint, hosts) = (fastrand::u64(1..), self.new.len());
        let faulty = old.iter().any(|old| old.remaining.faulty);
        for ((new, end), index) in self.new.into_iter().zip(ends).zip(0..) {
            let (chunks, states, queued) = (0..end.offset, end.items, end.items);
            // The first host has all the counts.
            let stats = std::mem::replace(&mut stats, SearchStats::new(self.model.actions(), 0));
            let stored = format::Search {
                identity: Identity { shard: Some(ShardId { index, hosts }), ..old[0].identity.clone() },
                stats: SearchStats { elapsed: old[0].stats.elapsed, ..stats }.into(),
                frontier: Remaining { level, chunks, states, queued, faulty, ..Remaining::default() }.into(),
                analysis: None,
                shard: Some(format::Shard { checkpoint, inbox: new.inbox, last_lineage: new.lineage.last() }),
                model_snapshot: self.model.snapshot(),
            };
            new.store.commit(&new.store.checkpoint(&new.seen, stored)?)?;
        }
        Ok(())
    }

    /// Merges the old hosts' lineages by level, and makes the new seen sets from them.
    fn deal_keys(&mut self, old: &[OldHost]) -> SearchResult<()> {
        for new in &mut self.new {
            finished(new.seen.restore(self.stop)?)?;
        }
        let mut cursors: Vec<_> = old.iter().map(|old| (&old.store.lineage, 0, Reader::in_order())).collect();
        let mut level = 0;
        while cursors.iter().any(|(log, offset, _)| *offset < log.end().offset) {
            level += 1;
            for (log, offset, reader) in &mut cursors {
                while *offset < log.end().offset
                    && let block = log.read(*offset, reader)?
                    && let pairs = Pairs::of(log, &block)?
                    && pairs.level <= level
                {
                    for (key, parent) in pairs.iter() {
                        let host = owner(key, self.new.len());
                        add_pair(&mut self.new[host].pairs, key, parent);
                    }
                    self.log_pairs(level, BLOCK)?;
                    *offset = block.end();
                }
            }
            self.log_pairs(level, 1)?;
        }
        self.new.iter_mut().try_for_each(|new| {
            finished(new.seen.end_level(self.stop)?)?;
            finished(new.seen.end_level(self.stop)?)
        })
    }

    fn log_pairs(&mut self, level: u64, least: usize) -> SearchResult<()> {
        for new in self.new.iter_mut().filter(|new| new.pairs.len() >= least) {
            let keys = new.pairs.as_chunks().0.iter().step_by(2).map(Key::from_bytes);
            finished(new.seen.add_all(keys, self.stop)?)?;
            new.lineage.append(&new.store.lineage, level, &mut new.pairs)?;
        }
        Ok(())
    }

    /// The states that an old host has found in the level that it was expanding, once they are deduplicated.
    fn deal_next_level(&mut self, old: &mut OldHost) -> SearchResult<()> {
        finished(old.seen.end_level(self.stop)?)?;
        let OldHost { stats, remaining, seen, .. } = old;
        stats.count_settled(seen, remaining.level);
        let offsets = remaining.chunks.end..old.store.queue.chunks().end().offset;
        self.deal_chunks(old, offsets, 0..u32::MAX)
    }

    /// The chunks that start at these offsets, which are of one level. Of each, only the states in `part`.
    fn deal_chunks(&mut self, old: &OldHost, mut offsets: Range<u64>, part: Range<u32>) -> SearchResult<()> {
        let (queue, mut reader) = (&old.store.queue, Reader::in_order());
        let (mut unpacked, mut live, mut level) = (Vec::new(), Vec::new(), 0);
        while !offsets.is_empty() {
            let block = queue.chunks().read(offsets.start, &mut reader)?;
            let chunk = queue.open(&old.seen, &block, &mut unpacked, &mut live)?;
            (offsets.start, level) = (block.end(), chunk.label.level);
            self.worker.truncate(0);
            load(&mut self.worker, chunk.states, level)?;
            for &state in live.iter().filter(|state| part.contains(state)) {
                let fingerprint = self.worker.fingerprint(state).map_err(|fault| Halt::of(&fault))?;
                let host = owner(Key::of(fingerprint), self.new.len());
                self.new[host].states += 1;
                if self.worker.save(host, state) >= self.memory.chunk_bytes / self.new.len()
                    || self.new[host].states >= self.memory.chunk_states
                {
                    self.queue(host, level)?;
                }
            }
        }
        (0..self.new.len()).try_for_each(|host| self.queue(host, level))
    }

    fn queue(&mut self, host: usize, level: u64) -> SearchResult<()> {
        if let count @ 1.. = std::mem::take(&mut self.new[host].states) {
            let mut states = Vec::new();
            self.worker.finish_chunk(host, &mut states);
            self.new[host].store.queue.push_known(&states, count, level)?;
        }
        Ok(())
    }

    fn deal_batch(&mut self, batch: &StateBatch, level: u64) -> SearchResult<()> {
        let (needs, mut builders) = (self.model.needs(), vec![BatchBuilder::default(); self.new.len()]);
        let (states, candidates) = batch::open(batch, &mut self.worker, needs, level)?;
        for (state, candidate) in states.zip(candidates) {
            let host = owner(candidate.key, self.new.len());
            builders[host].add(candidate, needs);
            self.worker.save(host, state);
        }
        for (host, mut builder) in builders.into_iter().enumerate() {
            self.new[host].inbox.extend(builder.finish(&mut self.worker, host));
        }
        Ok(())
    }
}
