//! The seen set: a table in memory, a log of the keys that are not yet in the pages, and the pages.
//!
//! While levels are narrow, or until the first spill, the table holds every logged key and an answer is
//! final. While they are wide the table is only a cache, and a key that it lacks is a *candidate*: it is
//! logged and queued, and [`Seen::end_level`] at the latest finds out whether it was new.

mod policy;
mod spill;
mod verdicts;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use serde::{Deserialize, Serialize};

use self::verdicts::Judged;
use crate::log::{Log, LogCut, Position};
use crate::run::Run;
use crate::settle::KeyBlocks;
use crate::shelf::Shelf;
use crate::table::{Filter, Table};
use crate::{Apart, Key, Plan, Result, in_parallel, varint};

const FIRST_TABLE: usize = 16 << 10;
/// What became of a key that was offered to the set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Known,
    /// Known from the pages. It has used up one unit of room.
    Old,
    /// New, or a candidate. It has used up one unit of room, and must be logged.
    Taken,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SeenCut {
    /// Runs by partition, from large to small. Empty until the first spill.
    pub partitions: Vec<Vec<Run>>,
    /// Where the keys start that are not in the pages.
    pub unsettled: Position,
    /// The number of the first key of the level that is being found, and the keys in the one before.
    pub level_first: u64,
    last_width: u64,
    deferring: bool,
    judged: Vec<Judged>,
}

pub struct Seen {
    shelf: Arc<Shelf>,
    plan: Plan,
    cut: SeenCut,
    keys: Log,
    /// Where the log of keys starts. Settled keys stay in it until the table has been refilled.
    kept: Position,
    verdicts: Log,
    table: Table,
    filter: Option<Filter>,
    /// Room handed out: keys in the table, or while deferring, keys in the log. Never above `limit`.
    used: Apart<AtomicU64>,
    limit: u64,
    /// Single pages read since the level began.
    reads: Apart<AtomicU64>,
    /// Levels to defer before single reads are tried again, and how many it will be next time.
    wait: u32,
    next_wait: u32,
    /// Candidates of this level that have proved new.
    level_new: u64,
    proved: Vec<u64>,
}

impl Seen {
    pub(crate) fn new(shelf: Arc<Shelf>, plan: Plan, cut: SeenCut, keys: Log, verdicts: Log) -> Result<Self> {
        let table = Table::new(FIRST_TABLE.min(plan.table))?;
        Ok(Self {
            shelf,
            plan,
            kept: cut.unsettled,
            cut,
            keys,
            verdicts,
            table,
            filter: None,
            used: 0.into(),
            limit: 0,
            reads: 0.into(),
            wait: 0,
            next_wait: 0,
            level_new: 0,
            proved: Vec::new(),
        })
    }

    /// Rebuilds the table of a resumed run. False if it was stopped; the set can then only be checkpointed.
    pub fn restore(&mut self, stop: &AtomicBool) -> Result<bool> {
        let logged = self.keys.end().items - self.cut.unsettled.items;
        if self.cut.deferring && self.plan.defer != Some(false) {
            self.defer()?;
        } else if self.cut.deferring || logged >= Table::capacity(self.table_limit()) {
            if !self.settle(stop)? {
                return Ok(false);
            }
            self.empty_table()?;
        } else if logged > 0 {
            self.table = Table::new(Table::bytes_for(logged + logged / 4).min(self.table_limit()))?;
            let blocks = KeyBlocks::new(&self.keys, self.cut.unsettled, logged);
            in_parallel(self.plan.threads, || {
                while let Some((_, block)) = blocks.next()?.filter(|_| !stop.load(Relaxed)) {
                    let mut ahead = KeyBlocks::split(&block).0.skip(16);
                    for key in KeyBlocks::split(&block).0 {
                        ahead.next().inspect(|key| self.table.prefetch(*key));
                        self.table.insert(key);
                    }
                }
                Ok::<_, crate::Error>(())
            })?;
            self.used = logged.into();
        }
        self.fit_filter(stop)?;
        self.reopen()?;
        Ok(!stop.load(Relaxed))
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        self.table.prefetch(key);
    }

    /// A quick test that catches most duplicates. If it fails, [`Self::offer`] decides.
    #[inline(always)]
    pub fn is_recent(&self, key: Key) -> bool {
        self.table.is_at_home(key)
    }

    /// The caller must hold a unit of room from [`Self::reserve`].
    #[inline]
    pub fn offer(&self, key: Key) -> Result<Offer> {
        Ok(if self.cut.deferring {
            if self.table.remember(key) { Offer::Taken } else { Offer::Known }
        } else if !self.table.insert(key) {
            Offer::Known
        } else if !self.cut.partitions.is_empty() && self.in_pages(key)? {
            Offer::Old
        } else {
            Offer::Taken
        })
    }

    fn in_pages(&self, key: Key) -> Result<bool> {
        let Some(pages) = self.shelf.pages.get() else { return Ok(false) };
        if self.filter.as_ref().is_none_or(|filter| filter.may_hold(key)) {
            for run in self.cut.partitions.get(key.place(self.cut.partitions.len())).into_iter().flatten() {
                self.reads.fetch_add(1, Relaxed);
                if run.holds(pages, key)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether the key is in the pages or the log. Slow: it is for a candidate that cannot wait.
    pub fn has_recorded(&self, key: Key) -> Result<bool> {
        let (blocks, mut found) =
            (KeyBlocks::new(&self.keys, self.cut.unsettled, u64::MAX), self.in_pages(key)?);
        while !found && let Some((_, block)) = blocks.next()? {
            found = KeyBlocks::split(&block).0.any(|logged| logged == key);
        }
        Ok(found)
    }

    /// Whether keys are taken as candidates.
    #[inline]
    pub fn is_deferring(&self) -> bool {
        self.cut.deferring
    }

    /// Hands out some room. At 0, every thread must log its keys, and one must call [`Self::make_room`].
    pub fn reserve(&self) -> u64 {
        if self.reads_cost_too_much(2) {
            return 0;
        }
        let share =
            |used: u64| self.limit.saturating_sub(used).div_ceil(4 * self.plan.threads as u64).min(4096);
        share(self.used.update(Relaxed, Relaxed, |used| used + share(used)))
    }

    pub fn refund(&self, room: u64) {
        self.used.fetch_sub(room, Relaxed);
    }

    /// Logs keys that were taken, and returns the number of the first if they are candidates.
    pub(crate) fn log(&self, keys: &mut Vec<u8>, actions: &[u32]) -> Result<Option<u64>> {
        if self.cut.deferring {
            actions.iter().for_each(|action| varint::put(keys, u64::from(*action)));
        }
        let at = self.keys.append(keys, actions.len() as u32)?;
        Ok(self.cut.deferring.then_some(at.items))
    }

    /// Takes keys that have no states to queue. False as for [`Self::make_room`].
    pub fn add_all(&mut self, keys: impl Iterator<Item = Key>, stop: &AtomicBool) -> Result<bool> {
        let mut keys = keys.peekable();
        while keys.peek().is_some() {
            let (mut room, mut taken, mut actions) = (self.reserve(), Vec::new(), Vec::new());
            if room == 0 && !self.make_room(stop)? {
                return Ok(false);
            }
            while let Some(key) = keys.next_if(|_| room > 0) {
                let offer = self.offer(key)?;
                room -= u64::from(offer != Offer::Known);
                if offer == Offer::Taken {
                    taken.extend(key.to_bytes());
                    actions.push(0);
                }
            }
            if !actions.is_empty() {
                self.log(&mut taken, &actions)?;
            }
            self.refund(room);
        }
        Ok(true)
    }

    /// Grows the table, or spills it. False if it was stopped or the disk is nearly full.
    pub fn make_room(&mut self, stop: &AtomicBool) -> Result<bool> {
        if self.reads_cost_too_much(2) {
            self.defer()?;
        } else if !self.cut.deferring && self.table.bytes() < self.table_limit() {
            let next = self.table.bytes() * if self.table.bytes() < 4 << 20 { 4 } else { 2 };
            let next = if next + next / 4 > self.table_limit() { self.table_limit() } else { next };
            self.table.grow(next, self.plan.threads)?;
        } else if !self.settle(stop)? {
            return Ok(false);
        } else if self.cut.deferring || self.should_defer(self.width().max(self.cut.last_width), 0) {
            self.defer()?;
        } else {
            self.empty_table()?;
            self.fit_filter(stop)?;
        }
        self.reopen()?;
        Ok(true)
    }

    /// Settles the level's candidates, and chooses how to treat the next. False as for [`Self::make_room`].
    pub fn end_level(&mut self, stop: &AtomicBool) -> Result<bool> {
        let width = self.width();
        if self.cut.deferring {
            if !self.settle(stop)? {
                return Ok(false);
            }
            self.wait = self.wait.saturating_sub(1);
            if self.wait > 0 || self.should_defer(width, width.saturating_sub(self.level_new)) {
                self.defer()?;
            } else {
                self.empty_table()?;
                self.fit_filter(stop)?;
            }
        } else if self.reads_cost_too_much(1) || (self.is_spilled() && self.plan.defer == Some(true)) {
            self.defer()?;
        }
        self.release_verdicts()?;
        (self.cut.level_first, self.cut.last_width) = (self.cut.level_first + width, width);
        (self.reads, self.level_new) = (0.into(), 0);
        self.reopen()?;
        Ok(true)
    }

    /// The candidates that proved new since the last call, by action.
    pub fn take_proved(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.proved)
    }

    /// The keys in the pages.
    pub fn spilled(&self) -> u64 {
        self.cut.partitions.iter().flatten().map(|run| run.keys).sum()
    }

    /// Memory that the set does not need between two levels.
    pub fn idle_memory(&self) -> usize {
        let filter = self.filter.as_ref().map_or(0, Filter::bytes);
        self.plan.settle + self.plan.table.saturating_sub(self.table.bytes() + filter)
    }

    /// Gives up the set's memory and files, once the search is complete.
    pub fn discard(&mut self) -> Result<()> {
        (self.table, self.filter) = (Table::new(FIRST_TABLE.min(self.plan.table))?, None);
        (self.used, self.limit) = (0.into(), 0);
        (self.cut.unsettled, self.cut.judged) = (self.keys.end(), Vec::new());
        self.keys.release(u64::MAX)?;
        self.verdicts.release(u64::MAX)?;
        self.cut.partitions.drain(..).flatten().try_for_each(|run| self.shelf.retire(run.item()))
    }

    pub(crate) fn cut(&self) -> Result<(SeenCut, LogCut, LogCut)> {
        Ok((self.cut.clone(), self.keys.cut()?, self.verdicts.cut()?))
    }

    fn is_spilled(&self) -> bool {
        !self.cut.partitions.is_empty()
    }

    /// The keys logged in this level so far.
    fn width(&self) -> u64 {
        self.keys.end().items - self.cut.level_first
    }

    /// Ends a change to the set: lets go of the keys that have been settled, and sets the room.
    fn reopen(&mut self) -> Result<()> {
        self.limit =
            if self.cut.deferring { self.batch_limit() } else { Table::capacity(self.table.bytes()) };
        if self.kept != self.cut.unsettled {
            self.kept = self.cut.unsettled;
            self.keys.release(self.kept.offset)?;
        }
        Ok(())
    }
}
