//! Which way of finding duplicates is cheaper, and how memory is shared out. These guesses decide speed, never an answer.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Seen;
use crate::deduplicate::{THREAD_BYTES, batch_limit};
use crate::table::{Filter, Table};

/// What a batch costs whatever its size: its files, and for each key in the pages, in nanoseconds.
const BATCH_NANOS: u64 = 30_000_000;
const PASS_NANOS: u64 = 6;
/// A single read from the system's cache.
const LEAST_READ_NANOS: u64 = 3000;
/// A smaller batch is not worth its files.
const LEAST_BATCH: u64 = 1 << 22;

impl Seen {
    /// About what a batch costs beside its own keys, which is mostly one pass over the pages.
    pub fn batch_cost(&self) -> Duration {
        Duration::from_nanos(BATCH_NANOS + PASS_NANOS * self.spilled())
    }

    pub(super) fn reads_cost_too_much(&self, times: u64) -> bool {
        let nanos = self.reads.nanos.load(Relaxed) - self.earlier_read_nanos;
        !self.deferring
            && self.plan.defer != Some(false)
            && nanos > times * BATCH_NANOS
            && Duration::from_nanos(nanos / times) > self.batch_cost()
    }

    /// Guesses whether a level of `width` keys, of which `old` are in the pages, is better done in a batch.
    pub(super) fn should_defer(&self, width: u64, old: u64) -> bool {
        let runs = self.partitions.first().map_or(0, Vec::len) as f64;
        let errors = Filter::error_rate(self.filter_bytes(), self.spilled());
        let reads = old + (width as f64 * errors * runs) as u64;
        let each = self.reads.nanos.load(Relaxed) / self.reads.count.load(Relaxed).max(1);
        let cost = Duration::from_nanos(reads.saturating_mul(each.max(LEAST_READ_NANOS)));
        self.plan
            .defer
            .unwrap_or(cost > self.batch_cost() / 2 || 2 * width > Table::capacity(self.plan.table / 4))
    }

    /// Once spilled, the filter has most of the room: it spares more reads than a cache of that size.
    pub(super) fn table_limit(&self) -> usize {
        Table::round(if self.is_spilled() && !self.deferring { self.plan.table / 4 } else { self.plan.table })
    }

    pub(super) fn filter_bytes(&self) -> usize {
        (self.plan.table - self.plan.table / 4).min(8 * self.spilled() as usize)
    }

    /// The part of the memory for sorting in which keys are distributed to slices.
    pub(super) fn writer_bytes(&self) -> usize {
        (self.plan.sort / 4).min(32 * self.plan.buffer)
    }

    /// The most keys that memory can sort, and whose run fits in a file with room for uneven partitions.
    pub(super) fn most_in_batch(&self) -> u64 {
        let partitions = if self.is_spilled() { self.partitions.len() } else { self.plan.partitions };
        let by_file_size = (self.files.limits.file_size / 32).saturating_mul(partitions as u64);
        batch_limit(self.plan.sort - self.writer_bytes(), self.sort_threads()).min(by_file_size).max(1)
    }

    pub(super) fn largest_batch(&self) -> u64 {
        self.most_in_batch().min(self.plan.candidates.unwrap_or(u64::MAX)).max(1)
    }

    /// The candidates that may wait. A level is cut early, so that settling overlaps with expanding, only where
    /// that many are worth a pass of their own.
    pub(super) fn batch_limit(&self) -> u64 {
        let worth_a_pass = if self.is_ahead { u64::MAX } else { LEAST_BATCH.max(self.spilled() / 3) };
        self.largest_batch().min(worth_a_pass)
    }

    pub(super) fn sort_threads(&self) -> usize {
        self.plan.threads.min(self.plan.sort / (2 * THREAD_BYTES)).min(self.files.limits.sort_threads).max(1)
    }
}
