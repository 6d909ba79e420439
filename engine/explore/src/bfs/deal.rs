//! Deals a stopped run out to another number of hosts. The old directories keep their checkpoints.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use trawl_storage::format::{self, Identity, ShardId, StateBatch};
use trawl_storage::{Key, Log, Opened, Plan, Reader, RunDir, Seen, StateRef, Store};

use super::batch::{self, BatchBuilder};
use super::frontier::Remaining;
use super::lineage::{Ancestor, Lineage, Pairs, add_pair, link_as_key};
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
/// The keys that are logged together.
const KEYS: usize = 2048;

struct OldHost {
    store: Store,
    seen: Seen,
    identity: Identity,
    stats: SearchStats,
    remaining: Remaining,
    inbox: Vec<StateBatch>,
    model_snapshot: Vec<u8>,
    /// If the search is complete: where the recorded part of its graph ends. Its seen set is then gone.
    analysed_from: Option<u64>,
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
        if stored_shard(dir)?.map_or(1, |shard| shard.hosts) != dirs.len() {
            return Err(Error::CannotDeal("give the directory of each host of one stopped run"));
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
        let format::Search { identity, stats, frontier, shard, model_snapshot, analysis } = stored;
        if identity.lockstep || identity.lifo || identity.query.is_some() || stats.first_violation.is_some() {
            return Err(Error::CannotDeal("this kind of search cannot run on several hosts"));
        }
        let analysed_from = analysis.map(|analysis| analysis.recorded.offset);
        let (stats, remaining, inbox) = (stats.into(), frontier.into(), shard.unwrap_or_default().inbox);
        old.push(OldHost { store, seen, identity, stats, remaining, inbox, model_snapshot, analysed_from });
    }
    old.sort_by_key(|old| old.identity.shard.map(|shard| shard.index));
    Ok(old)
}

impl<M: Model> Dealer<'_, M> {
    fn deal(mut self, mut old: Vec<OldHost>) -> SearchResult<()> {
        let level = old.iter().map(|old| old.remaining.level).max().unwrap_or_default();
        self.deal_lineage(&old)?;
        for old in old.iter_mut().filter(|old| old.analysed_from.is_none()) {
            finished(old.seen.restore(self.stop)?)?;
            old.stats.count_settled(&mut old.seen, old.remaining.level);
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
            if old.analysed_from.is_none() {
                if old.remaining.level == level {
                    self.deal_next_level(old)?;
                }
                self.deal_keys(old)?;
            }
            old.inbox.iter().try_for_each(|batch| self.deal_batch(batch, level + 1))?;
            stats.add(&old.stats);
        }
        let (from, to) = (&old[0].store, &self.new[0].store);
        copy(&from.graph, old[0].analysed_from.unwrap_or(from.graph.end().offset), &to.graph)?;
        copy(from.queue.links(), from.queue.links().end().offset, to.queue.links())?;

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

    /// Merges the old hosts' lineages by level.
    fn deal_lineage(&mut self, old: &[OldHost]) -> SearchResult<()> {
        let mut cursors: Vec<_> = old.iter().map(|old| (&old.store.lineage, 0, Reader::in_order())).collect();
        let (mut level, mut ancestor) = (0, Ancestor::Parent);
        while cursors.iter().any(|(log, offset, _)| *offset < log.end().offset) {
            level += 1;
            for (log, offset, reader) in &mut cursors {
                while *offset < log.end().offset
                    && let block = log.read(*offset, reader)?
                    && let pairs = Pairs::of(log, &block)?
                    && pairs.level <= level
                {
                    finished(!self.stop.load(Relaxed))?;
                    self.log_pairs(ancestor, level, if pairs.ancestor == ancestor { BLOCK } else { 1 })?;
                    for (key, parent) in pairs.iter() {
                        let host = owner(key, self.new.len());
                        add_pair(&mut self.new[host].pairs, key, parent);
                    }
                    (ancestor, *offset) = (pairs.ancestor, block.end());
                }
            }
            self.log_pairs(ancestor, level, 1)?;
        }
        Ok(())
    }

    fn log_pairs(&mut self, ancestor: Ancestor, level: u64, least: usize) -> SearchResult<()> {
        for new in self.new.iter_mut().filter(|new| new.pairs.len() >= least) {
            new.lineage.append_with(ancestor, &new.store.lineage, level, &mut new.pairs)?;
        }
        Ok(())
    }

    /// Only logs them. Each new host builds its table or its pages when it resumes.
    fn deal_keys(&self, old: &OldHost) -> SearchResult<()> {
        let mut waiting = vec![Vec::new(); self.new.len()];
        old.seen.each_key(|key| {
            let host = owner(key, self.new.len());
            waiting[host].push(key);
            if waiting[host].len() == KEYS {
                self.new[host].seen.log_known(&std::mem::take(&mut waiting[host]))
            } else {
                Ok(())
            }
        })?;
        self.new.iter().zip(waiting).try_for_each(|(new, keys)| new.seen.log_known(&keys))?;
        finished(!self.stop.load(Relaxed))
    }

    /// The states that an old host has found in the level that it was expanding, once they are deduplicated.
    fn deal_next_level(&mut self, old: &mut OldHost) -> SearchResult<()> {
        finished(old.seen.settle(self.stop)?)?;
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
                let key = Key::of(fingerprint);
                let host = owner(key, self.new.len());
                if old.identity.shard.is_none() {
                    add_pair(
                        &mut self.new[host].pairs,
                        key,
                        link_as_key(StateRef { chunk: chunk.links, index: state }),
                    );
                }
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
            let NewHost { lineage, store, pairs, .. } = &mut self.new[host];
            lineage.append_with(Ancestor::Link, &store.lineage, level, pairs)?;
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

/// Copies the blocks before `end` into an empty log, where they have the same offsets.
fn copy(from: &Log, end: u64, to: &Log) -> SearchResult<()> {
    let (mut offset, mut reader) = (0, Reader::in_order());
    while offset < end {
        let block = from.read(offset, &mut reader)?;
        to.append(&block, block.items)?;
        offset = block.end();
    }
    Ok(())
}
