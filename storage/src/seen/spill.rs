//! Moves logged keys into the pages, at once or while the workers go on.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::Seen;
use crate::deduplicate::{Batch, CERTAIN, Deduplicator, Test};
use crate::format::Position;
use crate::key_log::{Group, GroupWriter, KeyBlocks};
use crate::log::Log;
use crate::pages::Pages;
use crate::{Result, lock, varint};

/// A batch on threads of its own. Dropping it cancels it.
pub(super) struct Background {
    thread: Option<JoinHandle<Result<Option<Batch>>>>,
    cancel: Arc<AtomicBool>,
    pub end: Position,
}

impl Background {
    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    fn wait(mut self, stop: &AtomicBool) -> Result<Option<Batch>> {
        while !self.is_finished() {
            self.cancel.fetch_or(stop.load(Relaxed), Relaxed);
            thread::sleep(Duration::from_micros(500));
        }
        let joined = self.thread.take().map_or(Ok(Ok(None)), JoinHandle::join);
        joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.cancel.store(true, Relaxed);
        // No checkpoint names what it has written, so its outcome does not matter.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Seen {
    /// Gives up the batch that is being settled in the background, once the search has ended.
    pub fn cancel(&mut self) {
        self.background = None;
        self.files.proved_new.store(0, Relaxed);
        self.files.expected_new.store(0, Relaxed);
    }

    /// Waits for the batch in the background, if there is one. False as for [`Self::make_room`].
    pub(super) fn finish_background(&mut self, stop: &AtomicBool) -> Result<bool> {
        let Some(background) = self.background.take() else { return Ok(true) };
        let end = background.end;
        let Some(batch) = background.wait(stop)? else { return Ok(false) };
        self.adopt(batch, end).map(|()| true)
    }

    /// Starts to settle the logged candidates, and returns at once if the system gives a thread.
    pub(super) fn spill_in_background(&mut self, stop: &AtomicBool) -> Result<bool> {
        self.flush_groups()?;
        let (groups, end) = (self.next_groups(), self.keys.end());
        if groups.last().is_none_or(|last| last.end != end) || !self.is_spilled() {
            return self.spill(stop);
        }
        let batch = self.deduplicator(self.keys.clone(), groups, Test::Pages { is_final: true });
        let cancel = Arc::new(AtomicBool::new(false));
        let cancelled = cancel.clone();
        match thread::Builder::new().name("settling".into()).spawn(move || batch.run(None, &cancelled)) {
            Ok(thread) => self.background = Some(Background { thread: Some(thread), cancel, end }),
            Err(_) => return self.spill(stop),
        }
        Ok(true)
    }

    /// Moves all logged keys into the pages.
    pub(super) fn spill(&mut self, stop: &AtomicBool) -> Result<bool> {
        self.spill_up_to(u64::MAX, stop)
    }

    /// Moves the keys that are numbered below `number` into the pages.
    pub(super) fn spill_up_to(&mut self, number: u64, stop: &AtomicBool) -> Result<bool> {
        if !self.finish_background(stop)? {
            return Ok(false);
        }
        self.flush_groups()?;
        while self.unspilled.items < number.min(self.keys.end().items) {
            if self.files.pages.get().is_none() {
                if !self.files.has_room(1 << 20)? {
                    return Ok(false);
                }
                let pages = Pages::open(&self.files.dir, self.plan.cache, self.files.limits, true)?;
                self.files.pages.get_or_init(|| pages);
            }
            let groups = self.next_groups();
            let next = match groups.last().map(|last| last.end) {
                Some(end) => {
                    Some((self.deduplicator(self.keys.clone(), groups, Test::Pages { is_final: true }), end))
                }
                None => self.group_plain_keys(stop)?,
            };
            let Some((batch, end)) = next else { return Ok(false) };
            let Some(batch) = batch.run(self.filter.as_ref(), stop)? else { return Ok(false) };
            self.adopt(batch, end)?;
        }
        Ok(true)
    }

    /// Logs the candidates that the writer holds.
    pub(super) fn flush_groups(&self) -> Result<()> {
        let mut groups = lock(&self.groups);
        self.writer.iter().try_for_each(|writer| writer.flush().map(|written| groups.extend(written)))
    }

    pub(super) fn unspilled_groups(&self) -> Vec<Group> {
        lock(&self.groups).iter().filter(|group| group.start.items >= self.unspilled.items).cloned().collect()
    }

    /// The groups of the next batch. They are of one level, and few enough to sort.
    fn next_groups(&self) -> Vec<Group> {
        let (first, mut groups) = (self.unspilled.items, self.unspilled_groups());
        let level_end = if first < self.level_first { self.level_first } else { u64::MAX };
        let end = level_end.min(first + self.most_in_batch());
        groups.truncate(groups.partition_point(|group| group.end.items <= end).max(1));
        groups
    }

    /// Copies the next plain blocks to groups in a scratch log. Returns their batch, and where they end.
    fn group_plain_keys(&self, stop: &AtomicBool) -> Result<Option<(Deduplicator, Position)>> {
        let keys = (self.keys.end().items - self.unspilled.items).min(self.most_in_batch());
        if !self.files.has_room(keys * 26)? {
            return Ok(None);
        }
        let start =
            crate::format::Log { end: Position { offset: 0, ..self.unspilled }, segments: Vec::new() };
        let scratch = Arc::new(Log::new(self.files.clone(), "scratch", self.plan.sizes(0), start, false));
        let writer = GroupWriter::new(scratch.clone(), self.writer_bytes().min(32 * keys as usize))?;
        let (blocks, mut tags, mut test) =
            (KeyBlocks::new(&self.keys, self.unspilled, keys), vec![], Test::None);
        while let Some((_, block)) = blocks.next()? {
            if stop.load(Relaxed) {
                return Ok(None);
            }
            let (keys, mut actions) = KeyBlocks::split(&block);
            if !actions.is_empty() {
                test = Test::Pages { is_final: true };
            }
            tags.clear();
            tags.extend(keys.iter().map(|_| varint::take(&mut actions).map_or(CERTAIN, |tag| tag as u32)));
            writer.append(keys, &tags)?;
        }
        Ok(Some((self.deduplicator(scratch, writer.flush()?, test), blocks.position())))
    }

    pub(super) fn deduplicator(&self, log: Arc<Log>, groups: Vec<Group>, test: Test) -> Deduplicator {
        let first = self.unspilled.items;
        let none = || vec![Vec::new(); self.plan.partitions];
        Deduplicator {
            files: self.files.clone(),
            log,
            numbers: first..groups.last().map_or(first, |last| last.end.items),
            groups,
            test,
            partitions: if self.is_spilled() { self.partitions.clone() } else { none() },
            memory: self.plan.sort - self.writer_bytes(),
            threads: self.files.limits.sort_threads,
            single_reads: !self.deferring && self.plan.defer != Some(true),
        }
    }

    /// Takes in a batch of one level's keys, which end at `end`.
    fn adopt(&mut self, batch: Batch, end: Position) -> Result<()> {
        let is_of_next_level = end.items > self.level_first;
        let counts = &mut self.new_counts[usize::from(is_of_next_level)];
        counts.resize(counts.len().max(batch.by_tag.len()), 0);
        counts.iter_mut().zip(&batch.by_tag).for_each(|(sum, counts)| *sum += counts.new);
        let new: u64 = batch.by_tag.iter().map(|counts| counts.new).sum();
        self.level_new += if is_of_next_level { new } else { 0 };
        if batch.new.is_some() {
            self.new_share = new as f64 / (end.items - self.unspilled.items) as f64;
        }
        self.adopt_runs(batch, end.items)?;
        self.unspilled = end;
        Ok(())
    }

    /// `end` is the number after the batch's last key.
    pub(super) fn adopt_runs(&mut self, batch: Batch, end: u64) -> Result<()> {
        if let Some(new) = batch.new {
            self.record_is_new(&new, end)?;
        }
        if !self.is_spilled() {
            self.partitions = vec![Vec::new(); self.plan.partitions];
        }
        for (partition, stay, run) in batch.runs {
            let merged = self.partitions[partition].splice(stay.., [run]);
            merged.into_iter().try_for_each(|run| self.files.retire(run.file()))?;
        }
        Ok(())
    }
}
