//! Deals a stopped run out to another number of hosts. The old directories keep their checkpoints.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use trawl_storage::{Found, Key, Plan, Reader, RunDir, Seen, Store};

use super::cut::Held;
use super::lineage::{Lineage, Pairs, add_pair};
use super::parcel::{Packer, Parcel};
use super::{SavedShare, Seat};
use crate::bfs::frontier::Remaining;
use crate::bfs::ledger::Ledger;
use crate::bfs::{FOREIGN, Halt, Kind, Saved, Step};
use crate::budget::Budget;
use crate::{Error, Model, Options, Worker};

/// The bytes of lineage at which a block is written.
const BLOCK: usize = 32 << 10;

struct Old {
    store: Store,
    seen: Seen,
    saved: Saved,
}

struct New {
    store: Store,
    seen: Seen,
    lineage: Lineage,
    pairs: Vec<u8>,
    /// The states in its chunk under way.
    states: u32,
    inbox: Vec<Parcel>,
}

struct Dealer<'a, M: Model + 'a> {
    model: &'a M,
    worker: M::Worker<'a>,
    budget: Budget,
    stop: &'a AtomicBool,
    /// Tells the new owners.
    seat: Seat,
    new: Vec<New>,
}

/// Writes into the empty directories `to`, one for each new host, the run that `from` hold between them.
/// Call it on a thread that can evaluate.
pub fn deal<M: Model>(model: &M, from: &[RunDir], to: &[RunDir], options: &Options) -> Result<(), Error> {
    let budget = Budget::new(model, &Options { workers: 1, ..options.clone() }, false)?;
    let (stores, least) = (from.len() + to.len(), Plan::least(1));
    let memory = budget.plan.table.max(budget.plan.settle);
    if memory / stores < least {
        let needed = options.memory + 2 * (stores * least) as u64;
        return Err(Error::BudgetTooSmall { given: options.memory, needed, workers: 1 });
    }
    let plan = Plan::within(memory / stores, 1);
    let old = open_old(from, plan)?;
    let open_new = |dir| {
        let (store, seen, _) = Store::open::<Saved>(dir, plan)?;
        Ok(New { store, seen, lineage: Lineage::new(None), pairs: Vec::new(), states: 0, inbox: Vec::new() })
    };
    let new = to.iter().map(open_new).collect::<Result<_, Error>>()?;
    let (worker, seat) = (model.worker(0, budget.worker_memory), Seat { index: 0, hosts: to.len() });
    match (Dealer { model, worker, budget, stop: &options.stop, seat, new }).deal(old) {
        Ok(()) => Ok(()),
        Err(Halt::Failed(error)) => Err(error),
        Err(_) => Err(Error::Undealt("it was stopped, or the disk is nearly full")),
    }
}

/// In the order of their hosts, each at the latest cut that all hold.
fn open_old(dirs: &[RunDir], plan: Plan) -> Result<Vec<Old>, Error> {
    let held = dirs.iter().map(Held::in_dir).collect::<Result<Vec<_>, _>>()?;
    let mut old = Vec::new();
    for (dir, own) in dirs.iter().zip(&held) {
        let seat =
            Store::committed::<Saved>(dir)?.or(Store::prepared(dir)?).and_then(|saved| saved.kind.seat);
        if seat.is_none_or(|seat| seat.hosts != dirs.len()) {
            return Err(Error::Undealt("give the directory of each host of one stopped run on a cluster"));
        }
        own.settle(dir, &held)?;
        match Store::open::<Saved>(dir, plan)? {
            (store, seen, Found::Checkpoint(saved, _)) if saved.remaining.level > 0 => {
                old.push(Old { store, seen, saved });
            }
            _ => {
                return Err(Error::Undealt(
                    "it has no checkpoint past its initial states, so start it afresh",
                ));
            }
        }
    }
    old.sort_by_key(|old| old.saved.kind.seat.map(|seat| seat.index));
    Ok(old)
}

fn finished(is_finished: bool) -> Step<()> {
    if is_finished { Ok(()) } else { Err(Halt::Interrupted) }
}

impl<M: Model> Dealer<'_, M> {
    fn deal(mut self, mut old: Vec<Old>) -> Step<()> {
        let level = old.iter().map(|old| old.saved.remaining.level).max().unwrap_or_default();
        self.deal_keys(&old)?;
        for old in &mut old {
            finished(old.seen.restore(self.stop)?)?;
            let Remaining { parts, chunks, .. } = old.saved.remaining.clone();
            for (offset, states) in parts {
                self.deal_chunks(old, offset..offset + 1, states)?;
            }
            self.deal_chunks(old, chunks, 0..u32::MAX)?;
            if old.saved.remaining.level < level {
                self.deal_next_level(old)?;
            }
        }
        let ends: Vec<_> = self.new.iter().map(|new| new.store.queue.chunks().end()).collect();
        let mut ledger = Ledger::new(self.model.actions(), 0);
        for old in &mut old {
            if old.saved.remaining.level == level {
                self.deal_next_level(old)?;
            }
            let inbox = old.saved.share.iter().flat_map(|share| &share.inbox);
            inbox.into_iter().try_for_each(|parcel| self.deal_parcel(parcel, level + 1))?;
            ledger.add(&old.saved.ledger);
        }
        let (graph, mut offset, mut reader) = (&old[0].store.graph, 0, Reader::in_order());
        while offset < graph.end().offset {
            let block = graph.read(offset, &mut reader)?;
            self.new[0].store.graph.append(&block, block.items)?;
            offset = block.end();
        }

        let (cut, elapsed) = (fastrand::u64(1..), old[0].saved.ledger.elapsed);
        for ((new, end), index) in self.new.into_iter().zip(ends).zip(0..) {
            let (chunks, states, queued) = (0..end.offset, end.items, end.items);
            let ledger = std::mem::replace(&mut ledger, Ledger::new(self.model.actions(), 0));
            let saved = Saved {
                kind: Kind { seat: Some(Seat { index, ..self.seat }), ..old[0].saved.kind.clone() },
                ledger: Ledger { elapsed, ..ledger },
                remaining: Remaining { level, chunks, states, queued, ..Remaining::default() },
                analysis: None,
                share: Some(SavedShare { cut, inbox: new.inbox, last_lineage: new.lineage.last() }),
            };
            new.store.commit(&new.store.snapshot(&new.seen, &saved)?)?;
        }
        Ok(())
    }

    /// Merges the old hosts' lineages by level, and makes the new seen sets from them.
    fn deal_keys(&mut self, old: &[Old]) -> Step<()> {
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
                        add_pair(&mut self.new[self.seat.owner(key)].pairs, key, parent);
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

    fn log_pairs(&mut self, level: u64, least: usize) -> Step<()> {
        for new in self.new.iter_mut().filter(|new| new.pairs.len() >= least) {
            let keys = new.pairs.as_chunks().0.iter().step_by(2).map(Key::from_bytes);
            finished(new.seen.add_all(keys, self.stop)?)?;
            new.lineage.append(&new.store.lineage, level, &mut new.pairs)?;
        }
        Ok(())
    }

    /// The states that an old host has found in the level that it was expanding, once they are settled.
    fn deal_next_level(&mut self, old: &mut Old) -> Step<()> {
        finished(old.seen.end_level(self.stop)?)?;
        let Saved { ledger, remaining, .. } = &mut old.saved;
        ledger.found(remaining.level + 1, old.seen.take_proved().into_iter().enumerate());
        let offsets = remaining.chunks.end..old.store.queue.chunks().end().offset;
        self.deal_chunks(old, offsets, 0..u32::MAX)
    }

    /// The chunks that start at these offsets, which are of one level. Of each, only the states in `part`.
    fn deal_chunks(&mut self, old: &Old, mut offsets: Range<u64>, part: Range<u32>) -> Step<()> {
        let (queue, mut reader) = (&old.store.queue, Reader::in_order());
        let (mut unpacked, mut live, mut level) = (Vec::new(), Vec::new(), 0);
        while !offsets.is_empty() {
            let block = queue.chunks().read(offsets.start, &mut reader)?;
            let chunk = queue.open(&old.seen, &block, &mut unpacked, &mut live)?;
            (offsets.start, level) = (block.end(), chunk.label.level);
            self.worker.truncate(0);
            self.worker.load(chunk.states, level).ok_or(FOREIGN)?;
            for &state in live.iter().filter(|state| part.contains(state)) {
                let fingerprint = self.worker.fingerprint(state).map_err(|_| Halt::Interrupted)?;
                let host = self.seat.owner(Key::of(fingerprint));
                self.new[host].states += 1;
                if self.worker.save(host, state) >= self.budget.chunk_bytes / self.seat.hosts
                    || self.new[host].states >= self.budget.chunk_states
                {
                    self.queue(host, level)?;
                }
            }
        }
        (0..self.seat.hosts).try_for_each(|host| self.queue(host, level))
    }

    fn queue(&mut self, host: usize, level: u64) -> Step<()> {
        if let count @ 1.. = std::mem::take(&mut self.new[host].states) {
            let mut states = Vec::new();
            self.worker.finish_chunk(host, &mut states);
            self.new[host].store.queue.push_settled(&states, count, level)?;
        }
        Ok(())
    }

    fn deal_parcel(&mut self, parcel: &Parcel, level: u64) -> Step<()> {
        let (needs, mut packers) = (self.model.needs(), vec![Packer::default(); self.seat.hosts]);
        let (states, notes) = parcel.open(&mut self.worker, needs, level)?;
        for (state, note) in states.zip(notes) {
            let host = self.seat.owner(note.key);
            packers[host].add(note, needs);
            self.worker.save(host, state);
        }
        for (host, mut packer) in packers.into_iter().enumerate() {
            self.new[host].inbox.extend(packer.finish(&mut self.worker, host));
        }
        Ok(())
    }
}
