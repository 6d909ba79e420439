//! Deals a stopped run out to another number of hosts. The old directories keep their checkpoints.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use trawl_storage::format::{self, Bits, Identity, OpenKeys, PendingChunk, Selection, ShardId, StateBatch};
use trawl_storage::{Key, Log, Opened, Plan, Reader, RunDir, Seen, StateRef, Store};

use super::frontier::Remaining;
use super::lineage::{Lineage, Pairs};
use super::mail::{add_key, owner};
use super::recovery::{HeldCheckpoints, stored_shard};
use crate::error::{Error, SearchResult, finished};
use crate::memory::MemoryPlan;
use crate::model::{Fault, Model};
use crate::options::Options;
use crate::stats::SearchStats;

/// The keys that are logged together.
const KEYS: usize = 2048;

struct OldHost {
    store: Store,
    seen: Seen,
    identity: Identity,
    stats: SearchStats,
    remaining: Remaining,
    lineage: Lineage,
    inbox: Vec<StateBatch>,
    pending: Vec<PendingChunk>,
    model_snapshot: Vec<u8>,
    /// If the search is complete: where the recorded part of its graph ends. Its seen set is then gone.
    analysed_from: Option<u64>,
}

struct NewHost {
    store: Store,
    seen: Seen,
    lineage: Lineage,
    inbox: Vec<StateBatch>,
    pending: Vec<PendingChunk>,
}

struct Dealer<'a, M> {
    model: &'a M,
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
        Ok(NewHost { store, seen, lineage: Lineage::new(None), inbox: Vec::new(), pending: Vec::new() })
    };
    let new = to.iter().map(open_new).collect::<Result<_, Error>>()?;
    let dealer = Dealer { model, stop: &options.stop, new };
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
        let format::Search { identity, stats, frontier, shard, model_snapshot, analysis, pending } = stored;
        if identity.lockstep || identity.lifo || identity.query.is_some() || stats.first_violation.is_some() {
            return Err(Error::CannotDeal("this kind of search cannot run on several hosts"));
        }
        let analysed_from = analysis.map(|analysis| analysis.recorded.offset);
        let format::Shard { inbox, last_lineage, .. } = shard.unwrap_or_default();
        let (stats, remaining, lineage) = (stats.into(), frontier.into(), Lineage::new(last_lineage));
        old.push(OldHost {
            store,
            seen,
            identity,
            stats,
            remaining,
            lineage,
            inbox,
            pending,
            model_snapshot,
            analysed_from,
        });
    }
    old.sort_by_key(|old| old.identity.shard.map(|shard| shard.index));
    if old.iter().zip(0..).any(|(old, index)| old.identity.shard.is_some_and(|shard| shard.index != index)) {
        return Err(Error::CannotDeal("two of the directories are of the same host"));
    }
    Ok(old)
}

impl<M: Model> Dealer<'_, M> {
    fn deal(mut self, mut old: Vec<OldHost>) -> SearchResult<()> {
        let level = old.iter().map(|old| old.remaining.level).max().unwrap_or_default();
        self.deal_links(&old)?;
        self.deal_lineage(&old)?;
        // One host's chunks have tickets for the verdicts of all.
        for old in old.iter_mut().filter(|old| old.analysed_from.is_none()) {
            finished(old.seen.restore(self.stop)? && old.seen.settle(self.stop)?)?;
            old.stats.count_settled(&mut old.seen, old.remaining.level);
        }
        let searching = || old.iter().filter(|old| old.analysed_from.is_none());
        let next_level = |own: &OldHost| own.remaining.chunks.end..own.store.queue.chunks().end().offset;
        for own in searching() {
            for (offset, states) in own.remaining.parts.clone() {
                self.deal_chunks((own, &old), offset..offset + 1, Some(states))?;
            }
            self.deal_chunks((own, &old), own.remaining.chunks.clone(), None)?;
            if own.remaining.level < level {
                self.deal_chunks((own, &old), next_level(own), None)?;
            }
        }
        let ends: Vec<_> = self.new.iter().map(|new| new.store.queue.chunks().end()).collect();
        for own in searching() {
            if own.remaining.level == level {
                self.deal_chunks((own, &old), next_level(own), None)?;
            }
            self.deal_keys(own)?;
        }
        // Any host can take these, since it asks the keys' owners.
        let hosts = (0..self.new.len()).cycle();
        for (batch, host) in old.iter().flat_map(|old| &old.inbox).zip(hosts.clone()) {
            self.new[host].inbox.push(batch.clone());
        }
        for (mut chunk, host) in old.iter().flat_map(|old| &old.pending).cloned().zip(hosts) {
            redeem(&mut chunk.selection, &old)?;
            let mut by_owner = vec![OpenKeys::default(); self.new.len()];
            let mut open: Vec<_> = (chunk.open.iter())
                .flat_map(|open| open.states.iter().zip(open.keys.as_chunks().0).zip(&open.actions))
                .collect();
            open.sort_unstable();
            for ((&state, key), &action) in open {
                add_key(&mut by_owner, state, Key::from_bytes(key), action);
            }
            by_owner.retain(|open| !open.states.is_empty());
            self.new[host].pending.push(PendingChunk { open: by_owner, ..chunk });
        }
        let mut stats = SearchStats::new(self.model.actions(), 0);
        old.iter().for_each(|old| stats.add(&old.stats));
        let (from, to) = (&old[0].store, &self.new[0].store);
        self.copy(&from.graph, 0..old[0].analysed_from.unwrap_or(from.graph.end().offset), &to.graph)?;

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
                pending: new.pending,
            };
            new.store.commit(&new.store.checkpoint(&new.seen, stored)?)?;
        }
        Ok(())
    }

    /// Links keep their offsets, which name the states. Each new host then has a region beyond them all.
    fn deal_links(&self, old: &[OldHost]) -> SearchResult<()> {
        let logs = old.iter().map(|old| old.store.queue.links());
        let mut spans: Vec<_> =
            logs.clone().flat_map(|log| log.spans().into_iter().map(move |span| (span, log))).collect();
        // All hosts of format 1 wrote to the first region, and nothing refers to that.
        let has_lineage = old.iter().any(|old| old.lineage.last().is_some());
        spans.retain(|(span, _)| span.start >= StateRef::REGION || !has_lineage);
        spans.sort_by_key(|(span, _)| span.start);
        for (span, log) in spans {
            let to = self.new[(span.start / StateRef::REGION) as usize % self.new.len()].store.queue.links();
            to.skip_to(span.start);
            self.copy(log, span, to)?;
        }
        let last = logs.map(|log| log.end().offset / StateRef::REGION).max().unwrap_or_default();
        for (new, region) in self.new.iter().zip(last + 1..) {
            let start = region.checked_mul(StateRef::REGION);
            new.store
                .queue
                .links()
                .skip_to(start.ok_or(Error::CannotDeal("it has been dealt out too often"))?);
        }
        Ok(())
    }

    /// Merges the old hosts' lineages by level.
    fn deal_lineage(&self, old: &[OldHost]) -> SearchResult<()> {
        let mut cursors: Vec<_> = old.iter().map(|old| (&old.store.lineage, 0, Reader::in_order())).collect();
        let (mut level, mut hosts) = (0, self.new.iter().cycle());
        while cursors.iter().any(|(log, offset, _)| *offset < log.end().offset) {
            level += 1;
            for (log, offset, reader) in &mut cursors {
                while *offset < log.end().offset
                    && let block = log.read(*offset, reader)?
                    && let pairs = Pairs::of(log, &block)?
                    && pairs.level <= level
                    && let Some(new) = hosts.next()
                {
                    finished(!self.stop.load(Relaxed))?;
                    new.lineage.append(&new.store.lineage, level, pairs.bytes)?;
                    *offset = block.end();
                }
            }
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

    /// An old host's chunks that start at these offsets, or a `part` of one. Each goes to the shortest queue.
    fn deal_chunks(
        &self,
        (old, all): (&OldHost, &[OldHost]),
        mut offsets: Range<u64>,
        part: Option<Range<u32>>,
    ) -> SearchResult<()> {
        let (queue, mut reader) = (&old.store.queue, Reader::in_order());
        let (mut unpacked, mut live) = (Vec::new(), Vec::new());
        while !offsets.is_empty() {
            let block = queue.chunks().read(offsets.start, &mut reader)?;
            offsets.start = block.end();
            let part = part.clone().unwrap_or(0..block.items);
            if part.is_empty() {
                continue;
            }
            finished(!self.stop.load(Relaxed))?;
            let queues = self.new.iter().map(|new| &new.store.queue);
            let to = queues.min_by_key(|queue| queue.chunks().end().items).expect("there is a new host");
            let mut chunk = queue.open(&old.seen, &block, &mut unpacked, &mut live)?;
            old.lineage.anchor(to, &mut chunk)?;
            let mut chunk = chunk.part(&live, part);
            redeem(&mut chunk.selection, all)?;
            to.push_selected(&chunk, false, 0)?;
        }
        Ok(())
    }

    /// Copies the blocks at these offsets to a log that ends at the first, so that they have the same there.
    fn copy(&self, from: &Log, mut offsets: Range<u64>, to: &Log) -> SearchResult<()> {
        let mut reader = Reader::in_order();
        while !offsets.is_empty() {
            finished(!self.stop.load(Relaxed))?;
            let block = from.read(offsets.start, &mut reader)?;
            to.append(&block, block.items)?;
            offsets.start = block.end();
        }
        Ok(())
    }
}

/// Leaves out the states whose tickets have proved old.
fn redeem(selection: &mut Selection, old: &[OldHost]) -> SearchResult<()> {
    for ticket in selection.tickets.drain(..) {
        let (states, mut new) = (ticket.states(), Vec::new());
        old[ticket.host].seen.survivors(ticket.first, states.len() as u32, &mut new)?;
        selection.live.retain(&states, &Bits::new(states.len() as u32, new));
    }
    Ok(())
}
