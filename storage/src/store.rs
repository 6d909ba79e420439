//! Opens a search's storage, fresh or from its checkpoint, and takes checkpoints.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::dir::{CHECKPOINT, LOG, PREPARED, SPARE};
use crate::log::{Log, LogCut, Position, Sizes};
use crate::pages::Pages;
use crate::seen::SeenCut;
use crate::shelf::{Shelf, file_name};
use crate::table::Table;
use crate::{Error, Queue, Result, RunDir, Seen, codec};

/// How storage spends its memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub threads: usize,
    /// For the table, and the filter once there is one.
    pub table: usize,
    /// For sorting a batch.
    pub settle: usize,
    /// For RocksDB's block cache.
    pub cache: usize,
    /// For chunks that stay in memory.
    pub queue: usize,
    /// A log's unit of writing and of mapping.
    pub buffer: usize,
    pub file: u64,
    /// A power of two. It counts at the first spill only.
    pub partitions: usize,
    /// Once spilled, always (or never) take keys as candidates.
    pub defer: Option<bool>,
    /// Settle once this many candidates wait.
    pub candidates: Option<u64>,
    /// Where a fresh run's offsets and numbers start.
    pub origin: u64,
}

impl Plan {
    /// The least memory that [`Self::within`] can do with.
    pub fn least(threads: usize) -> usize {
        (15 << 20) + threads * (512 << 10)
    }

    /// Shares out `memory` bytes. RocksDB's code counts, since it becomes resident at the first spill.
    pub fn within(memory: usize, threads: usize) -> Self {
        let buffer = (memory / 256 / threads.max(2) * 2).clamp(64 << 10, 1 << 20);
        let (queue, cache) = ((memory / 32).min(64 << 20), (memory / 32).min(256 << 20));
        let settle = (memory / 5).min(threads.max(4) * (32 << 20));
        let rocksdb = (6 << 20) + threads * (256 << 10) + memory / 128;
        let table = memory.saturating_sub(queue + cache + settle + rocksdb + (12 + 2 * threads) * buffer);
        let partitions = (2 * threads).next_power_of_two().clamp(8, 64);
        let (file, defer, candidates, origin) = (64 * buffer as u64, None, None, 0);
        Self { threads, table, settle, cache, queue, buffer, file, partitions, defer, candidates, origin }
    }

    /// Limits the table to about this many keys.
    pub fn limit_table(&mut self, keys: u64) {
        self.table = self.table.min(Table::bytes_for(keys));
    }

    pub(crate) fn sizes(&self, allowance: usize) -> Sizes {
        Sizes { buffer: self.buffer, file: self.file, allowance }
    }
}

/// The logs that a checkpoint covers, in the order of [`Manifest::logs`].
const LOGS: [&str; 7] = ["keys", "verdicts", "queue", "links", "graph", "analysis", "lineage"];

#[derive(Serialize, Deserialize)]
struct Manifest<T> {
    next_id: u64,
    peak_bytes: u64,
    logs: [LogCut; 7],
    seen: SeenCut,
    search: T,
}

impl<T> Manifest<T> {
    fn run_ids(&self) -> BTreeSet<u64> {
        self.seen.partitions.iter().flatten().map(|run| run.id).collect()
    }

    fn ids(&self) -> BTreeSet<u64> {
        self.logs
            .iter()
            .flat_map(|log| &log.segments)
            .map(|segment| segment.id)
            .chain(self.run_ids())
            .collect()
    }
}

/// Everything on disk but the seen set, which is apart because it must sometimes be had exclusively.
pub struct Store {
    pub(crate) shelf: Arc<Shelf>,
    plan: Plan,
    pub queue: Queue,
    /// The state graph, the state of its analysis, and a cluster's parent links. Their blocks are the caller's.
    pub graph: Log,
    pub analysis: Log,
    pub lineage: Log,
}

/// What a run directory held.
pub enum Found<T> {
    Nothing,
    /// A search's files, but no checkpoint. They have been removed.
    Remains,
    /// What the search stored, and what was wrong with the checkpoint if its spare copy was used.
    Checkpoint(T, Option<Error>),
}

/// A checkpoint whose data is written but not yet durable.
#[derive(Clone)]
pub struct Snapshot(Vec<u8>);

impl Store {
    /// Call [`Seen::restore`] before using the set.
    pub fn open<T: DeserializeOwned>(dir: &RunDir, mut plan: Plan) -> Result<(Self, Seen, Found<T>)> {
        let space = dir.space()?;
        plan.queue = plan.queue.min((space.free / 64) as usize);
        let reserve =
            (space.total / 32).min(512 << 20) + (plan.queue + (8 + plan.threads) * plan.buffer) as u64;
        let shelf = Arc::new(Shelf::new(dir.clone(), reserve));
        let (logs, seen, found) = match read_manifest::<T>(dir)? {
            Some((manifest, fault)) => {
                recover(&shelf, &manifest, plan.cache)?;
                (manifest.logs, manifest.seen, Found::Checkpoint(manifest.search, fault))
            }
            None => {
                let remains = dir.list()?.iter().any(|name| name.ends_with(LOG));
                dir.remove_bulk()?;
                let start = Position { offset: plan.origin, items: plan.origin };
                let mut seen = SeenCut::default();
                (seen.unsettled, seen.level_first) = (start, start.items);
                let logs = std::array::from_fn(|_| LogCut { end: start, ..LogCut::default() });
                (logs, seen, if remains { Found::Remains } else { Found::Nothing })
            }
        };
        let allowances = [plan.queue / 8, 0, plan.queue / 2, plan.queue / 8, plan.queue / 4, 0, 0];
        let [keys, verdicts, chunks, links, graph, analysis, lineage] = std::array::from_fn(|at| {
            Log::new(shelf.clone(), LOGS[at], plan.sizes(allowances[at]), logs[at].clone(), true)
        });
        let queue = Queue { chunks, links, compress_from: plan.queue as u64 / 4 };
        let seen = Seen::new(shelf.clone(), plan, seen, keys, verdicts)?;
        Ok((Self { shelf, plan, queue, graph, analysis, lineage }, seen, found))
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// A log that no checkpoint covers, and that goes when it is dropped.
    pub fn scratch(&self, allowance: usize) -> Log {
        Log::new(self.shelf.clone(), "scratch", self.plan.sizes(allowance), LogCut::default(), false)
    }

    /// Bytes of bulk data, now and at most.
    pub fn disk_bytes(&self) -> (u64, u64) {
        (self.shelf.bytes.load(Relaxed), self.shelf.peak_bytes.load(Relaxed))
    }

    /// Whether the search should take a checkpoint and end while there is still room for one.
    #[inline]
    pub fn is_nearly_full(&self) -> bool {
        self.shelf.nearly_full.load(Relaxed)
    }

    /// Cuts all logs. No other thread may be writing, and the last snapshot must have been committed.
    pub fn snapshot<T: Serialize>(&self, seen: &Seen, search: &T) -> Result<Snapshot> {
        let (seen, keys, verdicts) = seen.cut()?;
        let (chunks, links) = (self.queue.chunks.cut()?, self.queue.links.cut()?);
        let logs =
            [keys, verdicts, chunks, links, self.graph.cut()?, self.analysis.cut()?, self.lineage.cut()?];
        let (next_id, peak_bytes) = (self.shelf.next_id.load(Relaxed), self.disk_bytes().1);
        let manifest = Manifest { next_id, peak_bytes, logs, seen, search };
        self.shelf.pin(manifest.ids());
        Ok(Snapshot(codec::encode(&manifest)))
    }

    /// Syncs what has been written, so that a commit has little to wait for. Not while one is going on.
    pub fn sync(&self) -> Result<()> {
        self.shelf.sync()
    }

    /// Makes a snapshot the checkpoint. The search may go on meanwhile.
    pub fn commit(&self, snapshot: &Snapshot) -> Result<()> {
        self.sync_for_checkpoint()?;
        install(&self.shelf.dir, &snapshot.0, &[CHECKPOINT, SPARE])?;
        self.shelf.dir.remove(PREPARED)?;
        self.shelf.committed()
    }

    /// Makes a snapshot durable beside the checkpoint, for [`Self::commit`] or [`Self::resolve`] to choose.
    pub fn prepare(&self, snapshot: &Snapshot) -> Result<()> {
        self.sync_for_checkpoint()?;
        install(&self.shelf.dir, &snapshot.0, &[PREPARED])
    }

    fn sync_for_checkpoint(&self) -> Result<()> {
        let dir = &self.shelf.dir;
        self.shelf.sync()?;
        if !dir.has_checkpoint()? {
            dir.sync_blobs()?;
        }
        dir.sync_names()
    }

    /// What the search stored in the directory's checkpoint.
    pub fn committed<T: DeserializeOwned>(dir: &RunDir) -> Result<Option<T>> {
        Ok(read_manifest(dir)?.map(|(manifest, _)| manifest.search))
    }

    /// What it stored in a snapshot that was prepared.
    pub fn prepared<T: DeserializeOwned>(dir: &RunDir) -> Result<Option<T>> {
        Ok(read_named(dir, PREPARED)?.map(|manifest| manifest.search))
    }

    /// Before the store is opened: makes a prepared snapshot the checkpoint, or drops it.
    pub fn resolve(dir: &RunDir, adopt: bool) -> Result<()> {
        if adopt && let Some(bytes) = dir.unseal(PREPARED)? {
            install(dir, &bytes, &[CHECKPOINT, SPARE])?;
        }
        dir.remove(PREPARED)
    }
}

fn install(dir: &RunDir, manifest: &[u8], names: &[&str]) -> Result<()> {
    names.iter().try_for_each(|name| {
        dir.stage(manifest, true)?;
        dir.install(name)?;
        dir.sync_names()
    })
}

fn read_named<T: DeserializeOwned>(dir: &RunDir, name: &str) -> Result<Option<Manifest<T>>> {
    dir.unseal(name)?.map(|bytes| codec::decode(&bytes).map_err(|why| dir.damaged(name, why))).transpose()
}

fn read_manifest<T: DeserializeOwned>(dir: &RunDir) -> Result<Option<(Manifest<T>, Option<Error>)>> {
    let read = |name| read_named(dir, name)?.ok_or_else(|| Error::Missing { path: dir.path().join(name) });
    match read(CHECKPOINT) {
        Ok(manifest) => Ok(Some((manifest, None))),
        Err(first @ (Error::Missing { .. } | Error::Damaged { .. })) => match (first, read(SPARE)) {
            (first, Ok(manifest)) => Ok(Some((manifest, Some(first)))),
            (Error::Missing { .. }, Err(Error::Missing { .. })) => Ok(None),
            (Error::Missing { .. }, Err(error)) | (error, Err(_)) => Err(error),
        },
        Err(error) => Err(error),
    }
}

/// Checks that all that the manifest names is there, and removes all else.
fn recover<T>(shelf: &Shelf, manifest: &Manifest<T>, cache: usize) -> Result<()> {
    let dir = &shelf.dir;
    // A process that was killed may have renamed the manifest into place and not synced the name.
    dir.sync_names()?;
    let mut names = BTreeSet::new();
    let mut bytes: u64 = manifest.seen.partitions.iter().flatten().map(|run| run.bytes).sum();
    for (log, cut) in LOGS.iter().zip(&manifest.logs) {
        for segment in &cut.segments {
            let name = file_name(log, segment.id);
            let size =
                dir.disk.open(&name).and_then(|file| file.size()).map_err(dir.failed("open", &name))?;
            if size < segment.end - segment.start {
                return Err(dir.damaged(&name, "it has been cut short"));
            }
            bytes += segment.end - segment.start;
            names.insert(name);
        }
    }
    let mut next_id = manifest.next_id;
    if manifest.seen.partitions.is_empty() {
        dir.remove_tree(crate::dir::PAGES)?;
    } else {
        let pages = Pages::open(dir, cache, false)?;
        next_id = next_id.max(pages.keep_only(dir, &manifest.run_ids())? + 1);
        shelf.pages.get_or_init(|| pages);
    }
    for name in dir.list()?.iter().filter(|name| name.ends_with(LOG) && !names.contains(*name)) {
        dir.remove(name)?;
    }
    shelf.next_id.store(next_id, Relaxed);
    shelf.bytes.store(bytes, Relaxed);
    shelf.peak_bytes.store(manifest.peak_bytes.max(bytes), Relaxed);
    shelf.pin(manifest.ids());
    shelf.committed()
}
