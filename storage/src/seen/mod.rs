//! The seen set: a table in memory, a log of the keys that are not yet in the pages, and the pages.
//!
//! Until the first spill, or with single reads, the table holds every logged key and an answer is final.
//! Otherwise the table is only a cache, and a key that it lacks is a *candidate*: it is logged and queued, and a
//! batch later *settles* whether it was new.
//!
//! Invariant: the keys that are not in the pages are all in plain blocks, or all in groups.

mod ahead;
mod is_new;
mod memory;
mod modes;
mod policy;
mod spill;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use trawl_budget::{Budget, Reclaimable, Reservation};

pub use self::ahead::Verdicts;
use self::spill::Background;
use crate::format::{self, Bitmap, Position};
use crate::key_log::{Group, GroupWriter, KeyBlocks, SLICES, find_groups};
use crate::limits::ensure_addresses;
use crate::log::{Log, Reader};
use crate::registry::FileRegistry;
use crate::run::{Keys, Run};
use crate::table::{Filter, Recent, Table};
use crate::{CachePadded, Key, Plan, Result, in_parallel, lock};

const FIRST_TABLE: usize = 16 << 10;

/// What became of a key that was offered to the set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// Known from the table.
    Known,
    /// Known from the pages. It has used up one unit of room.
    Old,
    /// New, or a candidate. It has used up one unit of room, and must be logged.
    Taken,
}

/// The single reads of pages so far, and their time.
#[derive(Default)]
struct Reads {
    count: AtomicU64,
    nanos: AtomicU64,
}

/// The keys of all states reached so far.
///
/// Invariant: when threads race to offer one key, one at most has it proved new.
pub struct Seen {
    /// First, so that it has ended before its memory is given back.
    background: Option<Background>,
    files: Arc<FileRegistry>,
    /// The most that it may take, and what the budget left of that at the last change.
    ceiling: Plan,
    plan: Plan,
    /// What it holds above the plan's floor.
    memory: Reclaimable,
    /// Empty until the table outgrows its floor, so that a few huge states can have this too.
    spill_memory: Reservation,
    /// Runs by partition, from large to small. Empty until the first spill.
    partitions: Vec<Vec<Run>>,
    /// Runs with lower numbers have the pages of format 1.
    first_coded_run: u64,
    /// Where the keys start that are not in the pages.
    unspilled: Position,
    /// The number of the first key of the level that is being found, and the keys in the one before.
    level_first: u64,
    last_width: u64,
    deferring: bool,
    is_ahead: bool,
    keys: Arc<Log>,
    /// The groups in the log, but for those that the writer has yet to hand over. It is there while deferring.
    groups: Mutex<Vec<Group>>,
    writer: Option<GroupWriter>,
    /// Where the log of keys starts. Spilled keys stay in it until the table has been refilled.
    kept: Position,
    is_new: Log,
    bitmaps: Vec<Bitmap>,
    table: Table,
    /// False until the table has been built from the log, and once it has been given up.
    is_restored: bool,
    filter: Option<Filter>,
    /// Room handed out: keys in the table, or while deferring, keys that no batch has yet. Never above `limit`.
    used: CachePadded<AtomicU64>,
    limit: u64,
    reads: CachePadded<Reads>,
    /// Their time when the level began.
    earlier_read_nanos: u64,
    /// Levels to defer before single reads are tried again, and how many it will be next time.
    wait: u32,
    next_wait: u32,
    /// Candidates of this level that have proved new.
    level_new: u64,
    /// The share of the last batch that proved new.
    new_share: f64,
    new_counts: [Vec<u64>; 2],
}

impl Seen {
    pub(crate) fn new(
        files: Arc<FileRegistry>,
        plan: Plan,
        budget: &Arc<Budget>,
        (stored, first_coded_run): (format::Seen, u64),
        keys: Log,
        is_new: Log,
    ) -> Result<Self> {
        let format::Seen { partitions, unspilled, level_first, last_width, deferring, bitmaps } = stored;
        Ok(Self {
            background: None,
            files,
            ceiling: plan,
            plan,
            memory: budget.reclaimable(),
            spill_memory: budget.reserve_up_to("keeping fingerprints on disk", 0),
            partitions: convert(&partitions, |run| Run::new(run, first_coded_run)),
            first_coded_run,
            unspilled,
            level_first,
            last_width,
            deferring,
            is_ahead: false,
            groups: Mutex::new(find_groups(&keys, unspilled)?),
            keys: Arc::new(keys),
            writer: None,
            kept: unspilled,
            is_new,
            bitmaps,
            table: Table::new(FIRST_TABLE.min(plan.table))?,
            is_restored: false,
            filter: None,
            used: 0.into(),
            limit: 0,
            reads: CachePadded(Reads::default()),
            earlier_read_nanos: 0,
            wait: 0,
            next_wait: 0,
            level_new: 0,
            new_share: 1.0,
            new_counts: Default::default(),
        })
    }

    /// Rebuilds the table of a resumed run. False if it was stopped; the set can then only be checkpointed.
    pub fn restore(&mut self, stop: &AtomicBool) -> Result<bool> {
        ensure_addresses()?;
        let logged = self.keys.end().items - self.unspilled.items;
        self.plan = self.ceiling.floor();
        if self.is_spilled() || self.deferring || logged >= Table::capacity(self.plan.table) {
            self.claim_memory()?;
        }
        if self.plan.defer.map_or(self.deferring, |defer| defer && (self.deferring || self.is_spilled())) {
            // The level that is being expanded may have unsettled candidates too.
            let is_plain = self.unspilled_groups().is_empty();
            if !self.spill_up_to(if is_plain { u64::MAX } else { self.level_first }, stop)? {
                return Ok(false);
            }
            self.defer()?;
        } else if self.deferring || logged >= Table::capacity(self.table_limit()) {
            if !self.spill(stop)? {
                return Ok(false);
            }
            self.empty_table()?;
        } else if logged > 0 {
            self.replace_table(Table::bytes_for(logged + logged / 4).min(self.table_limit()))?;
            let blocks = KeyBlocks::new(&self.keys, self.unspilled, logged);
            in_parallel(self.plan.threads, || {
                while let Some((_, block)) = blocks.next()?.filter(|_| !stop.load(Relaxed)) {
                    let mut ahead = KeyBlocks::keys(&block).skip(16);
                    for key in KeyBlocks::keys(&block) {
                        ahead.next().inspect(|key| self.table.recent().prefetch(*key));
                        self.table.insert(key);
                    }
                }
                Ok::<_, crate::Error>(())
            })?;
            self.used = logged.into();
        }
        self.fit_filter(stop)?;
        self.end_change()?;
        self.is_restored = !stop.load(Relaxed);
        Ok(self.is_restored)
    }

    /// Forgets the keys that were taken and not logged, so that their states can be met again, and shrinks to
    /// what the budget now allows. It reads all keys that are not in the pages. False as for [`Self::restore`].
    pub fn forget_unlogged(&mut self, stop: &AtomicBool) -> Result<bool> {
        self.release_table()?;
        if !self.finish_background(stop)? {
            return Ok(false);
        }
        self.close_writer()?;
        self.restore(stop)
    }

    /// The keys that are known at a glance. For any other, [`Self::offer`] decides.
    #[inline(always)]
    pub fn recent(&self) -> Recent<'_> {
        self.table.recent()
    }

    /// The caller must hold a unit of room from [`Self::reserve`].
    #[inline]
    pub fn offer(&self, key: Key) -> Result<Offer> {
        Ok(if self.deferring {
            if self.table.remember(key) { Offer::Taken } else { Offer::Known }
        } else if !self.table.insert(key) {
            Offer::Known
        } else if !self.partitions.is_empty() && self.in_pages(key)? {
            Offer::Old
        } else {
            Offer::Taken
        })
    }

    fn in_pages(&self, key: Key) -> Result<bool> {
        let Some(pages) = self.files.pages.get() else { return Ok(false) };
        if self.filter.as_ref().is_none_or(|filter| filter.may_hold(key)) {
            for run in self.partitions.get(key.place(self.partitions.len())).into_iter().flatten() {
                let (began, holds) = (Instant::now(), run.holds(pages, key)?);
                self.reads.count.fetch_add(1, Relaxed);
                self.reads.nanos.fetch_add(began.elapsed().as_nanos() as u64, Relaxed);
                if holds {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether the key is in the pages or the log. Slow: it is for a candidate that cannot wait.
    pub fn has_recorded(&self, key: Key) -> Result<bool> {
        self.flush_groups()?;
        let (groups, mut found) = (self.unspilled_groups(), self.in_pages(key)?);
        if groups.is_empty() {
            self.each_logged(self.unspilled, 0, |logged| found |= logged == key)?;
        }
        for group in groups {
            let slice = key.place(SLICES);
            group.read(&self.keys, slice, &mut Reader::default(), |logged, _, _| found |= logged == key)?;
        }
        Ok(found)
    }

    /// Shows the keys in the log from `from` on that are numbered `least` or more, in no particular order.
    fn each_logged(&self, from: Position, least: u64, mut each: impl FnMut(Key)) -> Result<()> {
        let groups = lock(&self.groups);
        // Plain blocks may come before groups only where they are spilled and not yet let go of.
        let plain = groups.first().map_or(u64::MAX, |group| group.start.items.saturating_sub(from.items));
        let (blocks, mut reader) = (KeyBlocks::new(&self.keys, from, plain), Reader::in_order());
        while let Some((first, block)) = blocks.next()? {
            KeyBlocks::keys(&block).skip(least.saturating_sub(first) as usize).for_each(&mut each);
        }
        let least = least.max(from.items);
        for group in groups.iter().filter(|group| group.end.items > least) {
            for slice in 0..SLICES {
                group.read(&self.keys, slice, &mut reader, |key, number, _| {
                    if number >= least {
                        each(key);
                    }
                })?;
            }
        }
        Ok(())
    }

    /// Shows each key once, in no particular order. No candidate may be unsettled.
    pub fn each_key(&self, mut each: impl FnMut(Key) -> Result<()>) -> Result<()> {
        assert!(!self.deferring || self.unspilled.items == self.logged(), "all candidates are settled");
        for (run, pages) in self.partitions.iter().flatten().zip(self.files.pages.get().iter().cycle()) {
            let mut keys = Keys::new(pages, *run);
            while let page @ [_, ..] = keys.peek()? {
                page.iter().try_for_each(|key| each(*key))?;
                let count = page.len();
                keys.skip(count);
            }
        }
        let blocks = KeyBlocks::new(&self.keys, self.unspilled, u64::MAX);
        while let Some((_, block)) = blocks.next()? {
            KeyBlocks::keys(&block).try_for_each(&mut each)?;
        }
        Ok(())
    }

    /// Adds distinct keys to the log of a set that has not been restored, which then loads or spills them.
    pub fn log_known(&self, keys: &[Key]) -> Result<()> {
        assert!(!self.is_restored && !self.deferring, "the table would lack them");
        keys.chunks(4096).try_for_each(|keys| {
            let bytes: Vec<_> = keys.iter().flat_map(|key| key.to_bytes()).collect();
            self.keys.append(&bytes, keys.len() as u32).map(drop)
        })
    }

    /// The number that the next key will have in the log.
    pub fn logged(&self) -> u64 {
        self.writer.as_ref().map_or_else(|| self.keys.end().items, GroupWriter::end)
    }

    /// Whether a batch is being settled in the background, or waits to be taken in.
    pub fn is_settling(&self) -> bool {
        self.background.is_some()
    }

    /// Whether the candidates that are numbered below `end` have their verdicts.
    pub(crate) fn is_settled(&self, end: u64) -> bool {
        end <= self.unspilled.items
    }

    /// Whether keys are taken as candidates.
    #[inline]
    pub fn is_deferring(&self) -> bool {
        self.deferring
    }

    /// Hands out some room. At 0, every thread must log its keys, and one must call [`Self::make_room`].
    pub fn reserve(&self) -> u64 {
        if self.reads_cost_too_much(2) || self.background.as_ref().is_some_and(Background::is_finished) {
            return 0;
        }
        let share =
            |used: u64| self.limit.saturating_sub(used).div_ceil(4 * self.plan.threads as u64).min(4096);
        share(self.used.update(Relaxed, Relaxed, |used| used + share(used)))
    }

    /// Takes back room that was not used.
    pub fn refund(&self, room: u64) {
        self.used.fetch_sub(room, Relaxed);
    }

    /// Logs keys that were taken, and returns the number of the first if they are candidates. A candidate's tag
    /// is its action, unless the search is running ahead.
    pub(crate) fn log(&self, keys: &[u8], tags: &[u32]) -> Result<Option<u64>> {
        if !self.deferring {
            return self.keys.append(keys, tags.len() as u32).map(|_| None);
        }
        let writer = self.writer.as_ref().expect("a set that takes candidates has been restored");
        writer.append(keys.as_chunks().0, tags).map(Some)
    }

    /// Adds queued candidates to the guess at how many will prove new.
    pub(crate) fn expect_new(&self, candidates: u32) {
        self.files.expected_new.fetch_add((f64::from(candidates) * self.new_share) as u64, Relaxed);
    }

    /// Grows the table or spills it, or waits for the batch in the background and starts the next if it is due.
    /// False if it was stopped or the disk is nearly full.
    pub fn make_room(&mut self, stop: &AtomicBool) -> Result<bool> {
        assert!(self.is_restored, "a table without the logged keys would take old states for new");
        assert!(!self.is_ahead, "a batch would count the candidates of several levels as one");
        ensure_addresses()?;
        if !self.deferring && !self.reads_cost_too_much(2) && self.grow_table()? {
            return self.end_change().map(|()| true);
        } else if !self.finish_background(stop)? {
            return Ok(false);
        }
        self.claim_memory()?;
        if self.deferring {
            let is_due = self.logged() - self.unspilled.items >= self.batch_limit();
            if is_due && !self.spill_in_background(stop)? {
                return Ok(false);
            }
            self.defer()?;
        } else if !self.spill(stop)? {
            return Ok(false);
        } else if self.reads_cost_too_much(2) || self.should_defer(self.width().max(self.last_width), 0) {
            self.defer()?;
        } else {
            self.empty_table()?;
            self.fit_filter(stop)?;
        }
        self.end_change()?;
        Ok(true)
    }

    /// Settles all candidates, and stays in the level. False as for [`Self::make_room`].
    pub fn settle(&mut self, stop: &AtomicBool) -> Result<bool> {
        if !self.deferring {
            return Ok(true);
        } else if !self.finish_background(stop)? {
            return Ok(false);
        }
        self.claim_memory()?;
        let is_finished = self.spill(stop)?;
        self.defer()?;
        self.end_change().map(|()| is_finished)
    }

    /// Settles the level's candidates, and chooses how to treat the next. If the first of them are settled
    /// already, the rest may be while those are expanded. False as for [`Self::make_room`].
    pub fn end_level(&mut self, stop: &AtomicBool) -> Result<bool> {
        let width = self.width();
        if self.deferring {
            if !self.finish_background(stop)? {
                return Ok(false);
            }
            self.claim_memory()?;
            let overlaps = self.plan.overlaps_levels && self.level_new > 0;
            if !(if overlaps { self.spill_in_background(stop)? } else { self.spill(stop)? }) {
                return Ok(false);
            }
            self.wait = self.wait.saturating_sub(1);
            if overlaps || self.wait > 0 || self.should_defer(width, width.saturating_sub(self.level_new)) {
                self.defer()?;
            } else {
                self.empty_table()?;
                self.fit_filter(stop)?;
            }
        } else if self.reads_cost_too_much(1) || (self.is_spilled() && self.plan.defer == Some(true)) {
            self.claim_memory()?;
            if !self.spill(stop)? {
                return Ok(false);
            }
            self.defer()?;
        }
        self.release_is_new()?;
        (self.level_first, self.last_width) = (self.level_first + width, width);
        (self.earlier_read_nanos, self.level_new) = (self.reads.nanos.load(Relaxed), 0);
        self.end_change()?;
        Ok(true)
    }

    /// The candidates that proved new since the last call, by action: those of the level that is being expanded,
    /// and those of the next. After [`Self::end_level`], call it before moving on a level.
    pub fn take_new_counts(&mut self) -> [Vec<u64>; 2] {
        self.files.proved_new.fetch_sub(self.new_counts.iter().flatten().sum(), Relaxed);
        std::mem::take(&mut self.new_counts)
    }

    /// The keys in the pages.
    pub fn spilled(&self) -> u64 {
        self.partitions.iter().flatten().map(|run| run.keys).sum()
    }

    /// Gives up the set's memory and files, once the search is complete.
    pub fn discard(&mut self) -> Result<()> {
        self.release_memory()?;
        (self.unspilled, self.bitmaps) = (self.keys.end(), Vec::new());
        lock(&self.groups).clear();
        self.keys.release(u64::MAX)?;
        self.is_new.release(u64::MAX)?;
        self.partitions.drain(..).flatten().try_for_each(|run| self.files.retire(run.file()))
    }

    /// What a checkpoint says of the set and of its two logs.
    pub(crate) fn flush(&self) -> Result<(format::Seen, format::Log, format::Log)> {
        assert!(!self.is_ahead, "a checkpoint names only what is exact");
        self.flush_groups()?;
        let Self { unspilled, level_first, last_width, deferring, .. } = *self;
        let (partitions, bitmaps) = (convert(&self.partitions, Into::into), self.bitmaps.clone());
        let stored = format::Seen { partitions, unspilled, level_first, last_width, deferring, bitmaps };
        Ok((stored, self.keys.flush()?, self.is_new.flush()?))
    }

    pub(crate) fn first_coded_run(&self) -> u64 {
        self.first_coded_run
    }

    /// Whether any keys have gone to the pages.
    pub fn is_spilled(&self) -> bool {
        !self.partitions.is_empty()
    }

    /// The keys logged in this level so far.
    fn width(&self) -> u64 {
        self.logged() - self.level_first
    }

    /// Ends a change to the set: lets go of spilled keys and of spare memory, and sets the room.
    fn end_change(&mut self) -> Result<()> {
        self.return_spare_memory();
        self.limit = if self.deferring { self.batch_limit() } else { Table::capacity(self.table.bytes()) };
        if self.deferring {
            let waiting = (self.logged() - self.unspilled.items) as f64;
            self.files.expected_new.store((waiting * self.new_share) as u64, Relaxed);
        } else if self.is_spilled() {
            self.files.expected_new.store(0, Relaxed);
        }
        if self.kept != self.unspilled {
            lock(&self.groups).retain(|group| group.start.items >= self.unspilled.items);
            self.kept = self.unspilled;
            self.keys.release(self.kept.offset)?;
        }
        Ok(())
    }
}

fn convert<A: Copy, B>(partitions: &[Vec<A>], convert: impl Fn(A) -> B) -> Vec<Vec<B>> {
    partitions.iter().map(|runs| runs.iter().map(|run| convert(*run)).collect()).collect()
}
