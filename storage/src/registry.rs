//! The bulk files of a run: their numbers, their room, and when they may be deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use crate::format::log_file_name;
use crate::limits::Limits;
use crate::pages::Pages;
use crate::{File, Result, RunDir, lock};

/// Removing a file of this size takes milliseconds, for which no worker should wait.
const LARGE_FILE: u64 = 4 << 20;

/// A log's file or a run of pages. Their numbers come from one counter and are never reused.
#[derive(Clone, Copy)]
pub(crate) struct BulkFile {
    pub id: u64,
    pub bytes: u64,
    /// The log that it is part of, or `None` for a run.
    pub log: Option<&'static str>,
}

#[derive(Default)]
struct Pins {
    /// What the durable checkpoint names, and what the one on its way does.
    durable: BTreeSet<u64>,
    coming: BTreeSet<u64>,
    /// What the search is done with, but a checkpoint names.
    retired: Vec<BulkFile>,
    /// Large files that nothing names, and that the next sync removes.
    unused: Vec<BulkFile>,
}

type Unsynced = BTreeMap<u64, (&'static str, Arc<dyn File>)>;

pub(crate) struct FileRegistry {
    pub pages: OnceLock<Pages>,
    pub dir: RunDir,
    pub limits: Limits,
    pub next_id: AtomicU64,
    pub bytes: AtomicU64,
    pub peak_bytes: AtomicU64,
    pub nearly_full: AtomicBool,
    /// Of the candidates that are not yet counted: how many have proved new, and a guess at how many will in all.
    pub proved_new: AtomicU64,
    pub expected_new: AtomicU64,
    /// The room that a last checkpoint needs.
    pub reserve: u64,
    unmeasured: AtomicU64,
    pins: Mutex<Pins>,
    unsynced: Mutex<Unsynced>,
    /// Held during a sync. Once one has failed, a later one may succeed though the data is lost.
    sync_failed: Mutex<bool>,
}

impl FileRegistry {
    pub fn new(dir: RunDir, reserve: u64, limits: Limits) -> Self {
        Self {
            dir,
            limits,
            reserve,
            pages: OnceLock::new(),
            next_id: AtomicU64::new(1),
            bytes: AtomicU64::new(0),
            peak_bytes: AtomicU64::new(0),
            nearly_full: AtomicBool::new(false),
            proved_new: AtomicU64::new(0),
            expected_new: AtomicU64::new(0),
            unmeasured: AtomicU64::new(reserve),
            pins: Mutex::default(),
            unsynced: Mutex::default(),
            sync_failed: Mutex::default(),
        }
    }

    pub fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    /// Counts bytes that go to the disk, and now and then looks at the room that is left.
    pub fn grow(&self, bytes: u64) -> Result<()> {
        self.peak_bytes.fetch_max(self.bytes.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        if self.unmeasured.fetch_add(bytes, Relaxed) + bytes >= self.reserve / 16 {
            self.unmeasured.store(0, Relaxed);
            self.has_room(0)?;
        }
        Ok(())
    }

    /// Whether `bytes` more can be written and leave the reserve. If not, the disk counts as nearly full.
    pub fn has_room(&self, bytes: u64) -> Result<bool> {
        let is_enough = || self.dir.space().map(|space| space.free >= self.reserve + bytes);
        let enough = is_enough()? || self.remove_unused().and_then(|()| is_enough())?;
        self.nearly_full.fetch_or(!enough, Relaxed);
        Ok(enough)
    }

    /// Keeps a file open until it is synced, which is now if too many are.
    pub fn wrote(&self, log: &'static str, id: u64, file: Arc<dyn File>) -> Result<()> {
        let mut unsynced = lock(&self.unsynced);
        unsynced.insert(id, (log, file));
        // Each log's last file is open anyway.
        let too_many = unsynced.len() > self.limits.unsynced_files + crate::format::LOGS.len();
        drop(unsynced);
        if too_many { self.sync() } else { Ok(()) }
    }

    /// Makes durable all that was written before the call.
    pub fn sync(&self) -> Result<()> {
        self.remove_unused()?;
        let mut failed = lock(&self.sync_failed);
        if *failed {
            return Err(self.dir.failed("sync", "")(std::io::Error::other("an earlier sync has failed")));
        }
        let files = std::mem::take(&mut *lock(&self.unsynced));
        let synced = files.into_iter().try_for_each(|(id, (log, file))| {
            file.sync().map_err(self.dir.failed("sync", &log_file_name(log, id)))
        });
        synced.inspect_err(|_| *failed = true)
    }

    /// Deletes a file once no checkpoint names it.
    pub fn retire(&self, item: BulkFile) -> Result<()> {
        let mut pins = lock(&self.pins);
        if pins.durable.contains(&item.id) || pins.coming.contains(&item.id) {
            pins.retired.push(item);
            return Ok(());
        }
        pins.unused.extend(Some(item).filter(|item| item.bytes >= LARGE_FILE));
        drop(pins);
        lock(&self.unsynced).remove(&item.id);
        if item.bytes < LARGE_FILE { self.remove(item) } else { Ok(()) }
    }

    fn remove_unused(&self) -> Result<()> {
        let unused = std::mem::take(&mut lock(&self.pins).unused);
        unused.into_iter().try_for_each(|item| self.remove(item))
    }

    fn remove(&self, item: BulkFile) -> Result<()> {
        self.bytes.fetch_sub(item.bytes, Relaxed);
        match (item.log, self.pages.get()) {
            (Some(log), _) => self.dir.remove(&log_file_name(log, item.id)),
            (None, pages) => pages.map_or(Ok(()), |pages| pages.remove(item.id)),
        }
    }

    /// The bytes that only wait for the next checkpoint to be deleted.
    pub fn retired_bytes(&self) -> u64 {
        lock(&self.pins).retired.iter().map(|item| item.bytes).sum()
    }

    /// Keeps what a checkpoint that is on its way names.
    pub fn pin(&self, ids: BTreeSet<u64>) {
        lock(&self.pins).coming = ids;
    }

    /// That checkpoint is now the only one.
    pub fn committed(&self) -> Result<()> {
        let mut pins = lock(&self.pins);
        pins.durable = std::mem::take(&mut pins.coming);
        let retired = std::mem::take(&mut pins.retired);
        drop(pins);
        retired.into_iter().try_for_each(|item| self.retire(item))?;
        self.remove_unused()
    }
}
