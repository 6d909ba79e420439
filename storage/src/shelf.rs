//! The bulk files of a run: their numbers, their room, and when they may be deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use crate::dir::LOG;
use crate::pages::Pages;
use crate::{File, Result, RunDir, lock};

/// A log's file or a run of pages. Their numbers come from one counter and are never reused.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub id: u64,
    pub bytes: u64,
    /// The log that it is part of, or `None` for a run.
    pub log: Option<&'static str>,
}

pub(crate) fn file_name(log: &str, id: u64) -> String {
    format!("{log}-{id:08}{LOG}")
}

#[derive(Default)]
struct Pins {
    /// What the durable checkpoint names, and what the one on its way does.
    durable: BTreeSet<u64>,
    coming: BTreeSet<u64>,
    /// What the search is done with, but a checkpoint names.
    retired: Vec<Item>,
}

type Unsynced = BTreeMap<u64, (&'static str, Arc<dyn File>)>;

pub(crate) struct Shelf {
    pub dir: RunDir,
    pub pages: OnceLock<Pages>,
    pub next_id: AtomicU64,
    pub bytes: AtomicU64,
    pub peak_bytes: AtomicU64,
    pub nearly_full: AtomicBool,
    /// The room that a last checkpoint needs.
    pub reserve: u64,
    unmeasured: AtomicU64,
    pins: Mutex<Pins>,
    unsynced: Mutex<Unsynced>,
}

impl Shelf {
    pub fn new(dir: RunDir, reserve: u64) -> Self {
        Self {
            dir,
            reserve,
            pages: OnceLock::new(),
            next_id: AtomicU64::new(1),
            bytes: AtomicU64::new(0),
            peak_bytes: AtomicU64::new(0),
            nearly_full: AtomicBool::new(false),
            unmeasured: AtomicU64::new(reserve),
            pins: Mutex::default(),
            unsynced: Mutex::default(),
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
        let enough = self.dir.space()?.free >= self.reserve + bytes;
        self.nearly_full.fetch_or(!enough, Relaxed);
        Ok(enough)
    }

    pub fn wrote(&self, log: &'static str, id: u64, file: Arc<dyn File>) {
        lock(&self.unsynced).insert(id, (log, file));
    }

    /// Makes durable all that was written before the call. One thread calls it at a time.
    pub fn sync(&self) -> Result<()> {
        let files = std::mem::take(&mut *lock(&self.unsynced));
        files.into_iter().try_for_each(|(id, (log, file))| {
            file.sync().map_err(self.dir.failed("sync", &file_name(log, id)))
        })
    }

    /// Deletes an item as soon as no checkpoint names it.
    pub fn retire(&self, item: Item) -> Result<()> {
        let mut pins = lock(&self.pins);
        if pins.durable.contains(&item.id) || pins.coming.contains(&item.id) {
            pins.retired.push(item);
            return Ok(());
        }
        drop(pins);
        lock(&self.unsynced).remove(&item.id);
        self.bytes.fetch_sub(item.bytes, Relaxed);
        match (item.log, self.pages.get()) {
            (Some(log), _) => self.dir.remove(&file_name(log, item.id)),
            (None, pages) => pages.map_or(Ok(()), |pages| pages.remove(item.id)),
        }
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
        retired.into_iter().try_for_each(|item| self.retire(item))
    }
}
