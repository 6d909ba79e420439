//! Fits storage to the process's limits on open files, file size and address space.

use std::fs;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::error::{Error, Result};
use crate::memory::limit_malloc_arenas;

/// Open files that storage needs whatever it does: the logs, their readers, the manifest, and RocksDB's own.
const BASE_FILES: usize = 24;
const WORKER_FILES: usize = 2;
/// A thread that sorts reads the runs of a partition and the scratch log, and writes a run.
const SORT_FILES: usize = 12;
/// RocksDB raises `max_open_files` to 20, and keeps ten fewer table files open.
const TABLE_FILES: (usize, usize) = (10, 502);
/// As many again are open while a sync goes on.
const UNSYNCED_FILES: (usize, usize) = (2, 64);
/// Address space that is left to small allocations, which abort the process if they fail.
const ADDRESS_MARGIN: usize = 96 << 20;
/// With less than this a search stops. RocksDB starts threads when it opens, and aborts if it cannot.
const LEAST_ADDRESSES: usize = 40 << 20;
/// An arena of glibc takes 64 MiB of addresses, and a thread that cannot get one maps a page for each allocation.
const ADDRESSES_PER_ARENA: usize = 512 << 20;

/// What the limits leave for storage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// Twice the workers if there are files enough, since a thread that sorts often waits for the disk.
    pub sort_threads: usize,
    /// Table files that RocksDB may keep open.
    pub table_files: usize,
    /// Log files that may be kept open until they are synced.
    pub unsynced_files: usize,
    /// The largest file that may be written.
    pub file_size: u64,
}

impl Limits {
    /// Raises the soft limit on open files if that helps. Too low a hard one is an error now, and not hours in.
    pub fn fit(threads: usize) -> Result<Self> {
        ensure_addresses()?;
        if getrlimit(Resource::As).current.is_some() {
            limit_malloc_arenas(unused_addresses() / ADDRESSES_PER_ARENA);
        }
        let fixed = fs::read_dir("/dev/fd").map_or(16, Iterator::count) + BASE_FILES + WORKER_FILES * threads;
        let least = fixed + SORT_FILES + TABLE_FILES.0 + 2 * UNSYNCED_FILES.0;
        let wanted = (fixed + SORT_FILES * 2 * threads + TABLE_FILES.1 + 2 * UNSYNCED_FILES.1) as u64;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let raised = wanted.min(maximum.unwrap_or(wanted));
        let limit = match current {
            Some(soft) if soft >= raised => soft,
            Some(soft) => setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum })
                .map_or(soft, |()| raised),
            None => wanted,
        };
        let spare = (limit.min(wanted) as usize).checked_sub(least).ok_or_else(|| Error::Limit {
            what: format!(
                "a search on {threads} worker(s) needs {least} open files, but the limit is {limit}"
            ),
            option: 'n',
        })?;
        let sorters = (spare * 2 / 3 / SORT_FILES).min((2 * threads).saturating_sub(1));
        let spare = spare - sorters * SORT_FILES;
        let unsynced = (spare / 8).min(UNSYNCED_FILES.1 - UNSYNCED_FILES.0);
        Ok(Self {
            sort_threads: if limit >= wanted { 2 * threads } else { 1 + sorters },
            table_files: (TABLE_FILES.0 + spare - 2 * unsynced).min(TABLE_FILES.1),
            unsynced_files: UNSYNCED_FILES.0 + unsynced,
            file_size: getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX),
        })
    }
}

fn unused_addresses() -> usize {
    getrlimit(Resource::As).current.map_or(usize::MAX, |limit| {
        let used = memory_stats::memory_stats().map_or(0, |stats| stats.virtual_mem);
        usize::try_from(limit).unwrap_or(usize::MAX).saturating_sub(used)
    })
}

/// The address space that tables and buffers may still take.
pub(crate) fn spare_addresses() -> usize {
    unused_addresses().saturating_sub(ADDRESS_MARGIN)
}

/// Fails while the search can still end with an error.
pub(crate) fn ensure_addresses() -> Result<()> {
    if unused_addresses() >= LEAST_ADDRESSES {
        return Ok(());
    }
    Err(Error::Limit { what: "too little address space is left for the search".into(), option: 'v' })
}
