//! The seen set: a table in memory, a log of the keys that are not yet in the pages, and the pages.
//!
//! While levels are narrow, or until the first spill, the table holds every logged key and an answer is
//! final. While they are wide the table is only a cache, and a key that it lacks is a *candidate*: it is
//! logged and queued, and [`Seen::end_level`] at the latest finds out whether it was new.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use serde::{Deserialize, Serialize};

use crate::log::{HEADER, Log, LogCut, Position, Reader};
use crate::pages::Pages;
use crate::run::{Keys, Run};
use crate::settle::{Batch, KeyBlocks, Settle, add_counts, batch_limit};
use crate::shelf::Shelf;
use crate::table::{Filter, Table};
use crate::{Apart, Key, Plan, Result, in_parallel, varint};

const FIRST_TABLE: usize = 16 << 10;
/// Keys in one block of verdicts.
const VERDICTS: u64 = 1 << 15;

/// What became of a key that was offered to the set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Known,
    /// Known from the pages. It has used up one unit of room.
    Old,
    /// New, or a candidate. It has used up one unit of room, and must be logged.
    Taken,
}

/// The verdicts on the keys numbered `first..end` start at `offset`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Judged {
    first: u64,
    end: u64,
    offset: u64,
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
        if !self.cut.judged.is_empty() {
            self.cut.judged.retain(|judged| judged.end > self.cut.level_first);
            self.verdicts.release(self.cut.judged.first().map_or(u64::MAX, |judged| judged.offset))?;
        }
        (self.cut.level_first, self.cut.last_width) = (self.cut.level_first + width, width);
        (self.reads, self.level_new) = (0.into(), 0);
        self.reopen()?;
        Ok(true)
    }

    /// The candidates that proved new since the last call, by action.
    pub fn take_proved(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.proved)
    }

    /// Lists each index below `count` for which the candidate numbered `first + index` proved new.
    pub(crate) fn survivors(&self, first: u64, count: u32, indices: &mut Vec<u32>) -> Result<()> {
        let missing = || self.verdicts.damaged(u64::MAX, "a candidate has no verdict");
        let judged = self.cut.judged.iter().find(|judged| (judged.first..judged.end).contains(&first));
        let (judged, mut reader, mut index) = (judged.ok_or_else(missing)?, Reader::default(), 0);
        while index < count {
            let bit = first - judged.first + u64::from(index);
            let offset = judged.offset + bit / VERDICTS * (VERDICTS / 8 + HEADER as u64);
            let block = self.verdicts.read(offset, &mut reader)?;
            let bits: &[u8] = &block;
            for bit in (bit % VERDICTS..VERDICTS).take((count - index) as usize) {
                if bits.get(bit as usize / 8).ok_or_else(missing)? >> (bit % 8) & 1 == 1 {
                    indices.push(index);
                }
                index += 1;
            }
        }
        Ok(())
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

    /// What settling a level costs, in reads of single pages: its files, and one pass over all pages.
    fn settling_cost(&self) -> u64 {
        8000 + self.cut.unsettled.items.saturating_sub(self.plan.origin) / 800
    }

    fn reads_cost_too_much(&self, times: u64) -> bool {
        !self.cut.deferring
            && self.plan.defer.is_none()
            && self.reads.load(Relaxed) > times * self.settling_cost()
    }

    /// Guesses whether a level of `width` keys, of which `old` are in the pages, is better settled at once.
    fn should_defer(&self, width: u64, old: u64) -> bool {
        let runs = self.cut.partitions.first().map_or(0, Vec::len) as f64;
        let errors = Filter::error_rate(self.filter_bytes(), self.spilled());
        let reads = old + (width as f64 * errors * runs) as u64;
        self.plan
            .defer
            .unwrap_or(2 * reads > self.settling_cost() || 2 * width > Table::capacity(self.plan.table / 4))
    }

    /// Once spilled, the filter has most of the room: it spares more reads than a cache of that size.
    fn table_limit(&self) -> usize {
        Table::round(if self.is_spilled() && !self.cut.deferring {
            self.plan.table / 4
        } else {
            self.plan.table
        })
    }

    fn filter_bytes(&self) -> usize {
        (self.plan.table - self.plan.table / 4).min(8 * self.spilled() as usize)
    }

    fn batch_limit(&self) -> u64 {
        self.plan.candidates.unwrap_or(batch_limit(self.plan.settle, self.settle_threads())).max(1)
    }

    fn settle_threads(&self) -> usize {
        self.plan.threads.min(self.plan.settle >> 21).max(1)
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

    fn defer(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.cut.deferring, true) {
            // A guess that keeps proving wrong is tried less and less often.
            (self.wait, self.next_wait) = (self.next_wait, self.next_wait.saturating_mul(2).max(2));
        }
        self.filter = None;
        // A run that is resumed with far more memory should not take it all for a few keys.
        let bytes = Table::bytes_for(4 * (self.keys.end().items.saturating_sub(self.plan.origin)))
            .min(self.plan.table);
        if self.table.bytes() <= bytes / 2 {
            self.table.grow(bytes, self.plan.threads)?;
        }
        self.used = (self.keys.end().items - self.cut.unsettled.items).into();
        Ok(())
    }

    /// Starts the table again with the newest keys, which are the likeliest to come back. All must be in the pages.
    fn empty_table(&mut self) -> Result<()> {
        self.cut.deferring = false;
        let (end, most) = (self.keys.end().items, Table::capacity(self.table_limit()));
        let keep = (4 * self.width().max(self.cut.last_width)).min(most / 2).min(end - self.kept.items);
        self.table = Table::new(Table::bytes_for(4 * keep).max(FIRST_TABLE).min(self.table_limit()))?;
        let (blocks, mut used) = (KeyBlocks::new(&self.keys, self.kept, u64::MAX), 0);
        while let Some((first, block)) = blocks.next()? {
            let newest = KeyBlocks::split(&block).0.skip((end - keep).saturating_sub(first) as usize);
            used += newest.filter(|key| self.table.insert(*key)).count() as u64;
        }
        self.used = used.into();
        Ok(())
    }

    /// Builds a filter for single reads, unless there is one of about the right size or it would be useless.
    fn fit_filter(&mut self, stop: &AtomicBool) -> Result<()> {
        let (bytes, spilled) = (self.filter_bytes(), self.spilled());
        // Below two bytes a key its errors begin to cost more than building a larger one does.
        let is_cramped = |filter: &Filter| filter.bytes() < bytes.min(2 * spilled as usize);
        self.filter.take_if(|filter| is_cramped(filter) || spilled > bytes as u64 * 8);
        let wanted =
            !self.cut.deferring && self.filter.is_none() && (1..=bytes as u64 * 8).contains(&spilled);
        let Some(pages) = self.shelf.pages.get().filter(|_| wanted) else { return Ok(()) };
        let (filter, next) = (Filter::new(bytes)?, AtomicUsize::new(0));
        in_parallel(self.settle_threads(), || {
            while let Some(runs) = self.cut.partitions.get(next.fetch_add(1, Relaxed)) {
                for mut keys in runs.iter().map(|run| Keys::new(pages, *run)) {
                    while let page @ [_, ..] = keys.peek()?
                        && !stop.load(Relaxed)
                    {
                        page.iter().for_each(|key| filter.add(*key));
                        let count = page.len();
                        keys.skip(count);
                    }
                }
            }
            Ok::<_, crate::Error>(())
        })?;
        self.filter = (!stop.load(Relaxed)).then_some(filter);
        Ok(())
    }

    /// Moves all logged keys into the pages.
    fn settle(&mut self, stop: &AtomicBool) -> Result<bool> {
        let shelf = self.shelf.clone();
        while self.cut.unsettled != self.keys.end() {
            let pages = match shelf.pages.get() {
                Some(pages) => pages,
                None if !shelf.has_room(1 << 20)? => return Ok(false),
                None => {
                    let pages = Pages::open(&shelf.dir, self.plan.cache, true)?;
                    shelf.pages.get_or_init(|| pages)
                }
            };
            let none = vec![Vec::new(); self.plan.partitions];
            let settle = Settle {
                shelf: &shelf,
                pages,
                filter: self.filter.as_ref(),
                partitions: if self.is_spilled() { &self.cut.partitions } else { &none },
                scratch: Log::new(shelf.clone(), "scratch", self.plan.sizes(0), LogCut::default(), false),
                threads: self.settle_threads(),
                memory: self.plan.settle,
                single_reads: !self.cut.deferring,
                stop,
            };
            let limit = batch_limit(self.plan.settle, self.settle_threads());
            let Some(batch) = settle.run(&self.keys, self.cut.unsettled, limit)? else { return Ok(false) };
            drop(settle);
            if !self.is_spilled() {
                self.cut.partitions = none;
            }
            self.adopt(batch)?;
        }
        Ok(true)
    }

    fn adopt(&mut self, batch: Batch) -> Result<()> {
        if let Some(new) = batch.new {
            let offset = self.verdicts.end().offset;
            self.cut.judged.push(Judged { first: self.cut.unsettled.items, end: batch.end.items, offset });
            for words in new.chunks(VERDICTS as usize / 64) {
                let bytes: Vec<u8> = words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).collect();
                self.verdicts.append(&bytes, 0)?;
            }
        }
        for (partition, stay, run) in batch.runs {
            let merged = self.cut.partitions[partition].splice(stay.., [run]);
            merged.into_iter().try_for_each(|run| self.shelf.retire(run.item()))?;
        }
        self.level_new += batch.by_action.iter().sum::<u64>();
        add_counts(&mut self.proved, &batch.by_action);
        self.cut.unsettled = batch.end;
        Ok(())
    }
}
