//! How storage shares out its memory.

use crate::log::Sizes;
use crate::table::Table;

/// What the seen set keeps however much others need.
const LEAST_TABLE: usize = 2 << 20;
const LEAST_SORT: usize = 2 << 20;
const LEAST_CACHE: usize = 256 << 10;

/// The most that each part of storage may take, in bytes. The seen set takes its parts only while the
/// budget has room for them.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The workers, and the most threads that storage uses.
    pub threads: usize,
    /// For the table, and the filter once there is one.
    pub table: usize,
    /// For sorting a batch.
    pub sort: usize,
    /// For RocksDB's block cache. Its other indexes take a quarter as much.
    pub cache: usize,
    /// For chunks that stay in memory.
    pub queue: usize,
    /// A log's unit of writing and of mapping.
    pub buffer: usize,
    /// The size at which a log starts a new file.
    pub file: u64,
    /// A power of two. It counts at the first spill only.
    pub partitions: usize,
    /// Once spilled, always (or never) take keys as candidates.
    pub defer: Option<bool>,
    /// Deduplicate once this many candidates wait.
    pub candidates: Option<u64>,
    /// Whether a level may begin while its last candidates are being settled.
    pub overlaps_levels: bool,
    /// Where a fresh run's offsets and numbers start.
    pub origin: u64,
}

impl Plan {
    /// The least memory that [`Self::within`] can do with.
    pub fn least(threads: usize) -> usize {
        (15 << 20) + threads * (512 << 10)
    }

    /// Shares out `memory` bytes.
    pub fn within(memory: usize, threads: usize) -> Self {
        let buffer = (memory / 256 / threads.max(2) * 2).clamp(64 << 10, 1 << 20);
        let sort = (memory / 5).min(threads.max(4) * (32 << 20));
        let mut plan = Self {
            threads,
            table: 0,
            sort,
            cache: (memory / 32).min(256 << 20),
            queue: (memory / 32).min(64 << 20),
            buffer,
            file: 64 * buffer as u64,
            partitions: (2 * threads).next_power_of_two().clamp(8, 64),
            defer: None,
            candidates: None,
            overlaps_levels: false,
            origin: 0,
        };
        plan.table =
            memory.saturating_sub(plan.buffers() + plan.code() + plan.sort + plan.cache + memory / 128);
        plan
    }

    /// Limits the table to about this many keys.
    pub fn limit_table(&mut self, keys: u64) {
        self.table = self.table.min(Table::bytes_for(keys));
    }

    /// The logs' buffers.
    pub(crate) fn buffers(&self) -> usize {
        self.queue + (12 + 2 * self.threads) * self.buffer
    }

    /// RocksDB's code, which becomes resident at the first spill.
    fn code(&self) -> usize {
        (6 << 20) + self.threads * (256 << 10)
    }

    /// The least that spilling needs.
    pub(crate) fn least_to_spill(&self) -> usize {
        self.code() + self.floor().sort + self.floor().database()
    }

    /// RocksDB's cache and indexes.
    pub(crate) fn database(&self) -> usize {
        self.cache + self.cache / 4
    }

    /// All parts of the seen set.
    pub(crate) fn seen(&self) -> usize {
        self.table + self.sort + self.database()
    }

    /// The plan with the seen set's parts as small as they get.
    pub(crate) fn floor(&self) -> Self {
        let (table, sort) = (self.table.min(LEAST_TABLE), self.sort.min(LEAST_SORT));
        Self { table, sort, cache: self.cache.min(LEAST_CACHE), ..*self }
    }

    /// The plan with the seen set's parts shrunk in proportion, to take `room` bytes above their floor.
    pub(crate) fn scaled(&self, room: usize) -> Self {
        let floor = self.floor();
        let wanted = self.seen() - floor.seen();
        if room >= wanted {
            return *self;
        }
        let scale = |part: fn(&Self) -> usize| {
            part(&floor) + ((part(self) - part(&floor)) as u128 * room as u128 / wanted as u128) as usize
        };
        let (table, sort) = (scale(|plan| plan.table), scale(|plan| plan.sort));
        Self { table, sort, cache: scale(|plan| plan.cache), ..*self }
    }

    pub(crate) fn sizes(&self, allowance: usize) -> Sizes {
        Sizes { buffer: self.buffer, file: self.file, allowance }
    }
}
