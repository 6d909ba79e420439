//! Opens a search's storage, fresh or from its checkpoint, and takes checkpoints.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use trawl_budget::{Budget, Reservation};

use crate::format::{
    self, CHECKPOINT, KEPT_LOG, LOG_SUFFIX, LOGS, Manifest, PAGES, PREPARED, Position, SPARE, log_file_name,
};
use crate::limits::Limits;
use crate::log::Log;
use crate::pages::Pages;
use crate::registry::FileRegistry;
use crate::{Error, Plan, Queue, Result, RunDir, Seen};

/// Everything on disk but the seen set, which is apart because it must sometimes be had exclusively.
pub struct Store {
    pub(crate) files: Arc<FileRegistry>,
    plan: Plan,
    _memory: Reservation,
    /// The states to expand, and their links.
    pub queue: Queue,
    /// The state graph. The blocks of this log and the next two are the caller's.
    pub graph: Log,
    /// The state of the graph's analysis.
    pub analysis: Log,
    /// A cluster's parent links.
    pub lineage: Log,
    /// The states that outlast the search, if it keeps them.
    pub kept: Log,
}

/// What a run directory held.
pub enum Opened {
    /// No search had begun.
    Nothing,
    /// A search's files, but no checkpoint. They have been removed.
    Remains,
    /// What the search stored, and what was wrong with the checkpoint if its spare copy was used.
    Checkpoint(Box<format::Search>, Option<Error>),
}

/// A checkpoint whose data is written but not yet durable.
#[derive(Clone)]
pub struct PendingCheckpoint(Vec<u8>);

/// Where the logs end that expanding a state adds to.
#[derive(Clone, Copy)]
pub struct LogEnds([Position; 4]);

impl Store {
    /// Reserves the buffers and the least table. Call [`Seen::restore`] before using it.
    pub fn open_within(dir: &RunDir, mut plan: Plan, budget: &Arc<Budget>) -> Result<(Self, Seen, Opened)> {
        let limits = Limits::fit(plan.threads)?;
        plan.buffer = plan.buffer.min(usize::try_from(limits.file_size / 2).unwrap_or(usize::MAX)).max(64);
        let space = dir.space()?;
        plan.queue = plan.queue.min((space.free / 64) as usize);
        let memory = budget.reserve("storing states", plan.buffers() + plan.floor().table)?;
        let reserve =
            (space.total / 32).min(512 << 20) + (plan.queue + (8 + plan.threads) * plan.buffer) as u64;
        let files = Arc::new(FileRegistry::new(dir.clone(), reserve, limits));
        let mut kept = format::Log::default();
        let (logs, seen, found) = match read_manifest(dir)? {
            Some((manifest, fault)) => {
                recover(&files, &manifest, plan.floor().cache)?;
                kept = manifest.kept;
                (
                    manifest.logs,
                    (manifest.seen, manifest.first_coded_run),
                    Opened::Checkpoint(Box::new(manifest.search), fault),
                )
            }
            None => {
                let remains = dir.list()?.iter().any(|name| name.ends_with(LOG_SUFFIX));
                dir.remove_bulk()?;
                let start = Position { offset: plan.origin, items: plan.origin };
                let seen = format::Seen { unspilled: start, level_first: start.items, ..Default::default() };
                let logs = std::array::from_fn(|_| format::Log { end: start, segments: Vec::new() });
                (logs, (seen, 0), if remains { Opened::Remains } else { Opened::Nothing })
            }
        };
        let allowances = [plan.queue / 8, 0, plan.queue / 2, plan.queue / 8, plan.queue / 4, 0, 0];
        let [keys, is_new, chunks, links, graph, analysis, lineage] = std::array::from_fn(|at| {
            Log::new(files.clone(), LOGS[at], plan.sizes(allowances[at]), logs[at].clone(), true)
        });
        let kept = Log::new(files.clone(), KEPT_LOG, plan.sizes(0), kept, true);
        let queue = Queue { chunks, links, compress_from: plan.queue as u64 / 4 };
        let seen = Seen::new(files.clone(), plan, budget, seen, keys, is_new)?;
        Ok((Self { files, plan, _memory: memory, queue, graph, analysis, lineage, kept }, seen, found))
    }

    /// The plan, as fitted to the disk and the limits.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// A log that no checkpoint covers, and that goes when it is dropped.
    pub fn scratch(&self, allowance: usize) -> Log {
        Log::new(self.files.clone(), "scratch", self.plan.sizes(allowance), format::Log::default(), false)
    }

    /// Bytes of bulk data, now and at most.
    pub fn disk_bytes(&self) -> (u64, u64) {
        (self.files.bytes.load(Relaxed), self.files.peak_bytes.load(Relaxed))
    }

    /// Whether a checkpoint would let go of enough files to be worth taking early.
    pub fn holds_retired_files(&self) -> bool {
        self.files.retired_bytes() > (self.disk_bytes().0 / 32).max(64 << 20)
    }

    /// Of the candidates that [`Seen::take_new_counts`] has not counted: how many have proved new so far, and a
    /// guess at how many more will.
    pub fn unsettled(&self) -> (u64, u64) {
        let proved = self.files.proved_new.load(Relaxed);
        (proved, self.files.expected_new.load(Relaxed).saturating_sub(proved))
    }

    fn logs_of_expansion(&self) -> [&Log; 4] {
        [&self.queue.chunks, &self.queue.links, &self.graph, &self.kept]
    }

    /// The point that [`Self::truncate`] can go back to.
    pub fn ends(&self) -> LogEnds {
        LogEnds(self.logs_of_expansion().map(Log::end))
    }

    /// Drops the chunks, links, graph and kept states since `ends`. No checkpoint may have been taken since, no other thread
    /// may be using them, and no [`Reader`](crate::Reader) of theirs may be used again.
    pub fn truncate(&self, ends: LogEnds) -> Result<()> {
        self.logs_of_expansion().into_iter().zip(ends.0).try_for_each(|(log, end)| log.truncate(end))
    }

    /// Whether the search should take a checkpoint and end while there is still room for one.
    #[inline]
    pub fn is_nearly_full(&self) -> bool {
        self.files.nearly_full.load(Relaxed)
    }

    /// Flushes all logs and notes their ends. No other thread may be writing, and the last checkpoint must
    /// have been committed.
    pub fn checkpoint(&self, seen: &Seen, search: format::Search) -> Result<PendingCheckpoint> {
        let (first_coded_run, (seen, keys, is_new)) = (seen.first_coded_run(), seen.flush()?);
        let (chunks, links) = (self.queue.chunks.flush()?, self.queue.links.flush()?);
        let logs =
            [keys, is_new, chunks, links, self.graph.flush()?, self.analysis.flush()?, self.lineage.flush()?];
        let kept = self.kept.flush()?;
        let (next_id, peak_bytes) = (self.files.next_id.load(Relaxed), self.disk_bytes().1);
        let manifest = Manifest { next_id, peak_bytes, logs, seen, search, first_coded_run, kept };
        self.files.pin(manifest.ids());
        Ok(PendingCheckpoint(format::encode(&manifest)))
    }

    /// Syncs what has been written, so that a commit has little to wait for.
    pub fn sync(&self) -> Result<()> {
        self.files.sync()
    }

    /// Makes it the checkpoint. The search may go on meanwhile.
    pub fn commit(&self, pending: &PendingCheckpoint) -> Result<()> {
        self.sync_for_checkpoint()?;
        install(&self.files.dir, &pending.0, &[CHECKPOINT, SPARE])?;
        self.files.dir.remove(PREPARED)?;
        self.files.committed()
    }

    /// Makes it durable beside the checkpoint, for [`Self::commit`] or [`Self::resolve`] to choose.
    pub fn prepare(&self, pending: &PendingCheckpoint) -> Result<()> {
        self.sync_for_checkpoint()?;
        install(&self.files.dir, &pending.0, &[PREPARED])
    }

    fn sync_for_checkpoint(&self) -> Result<()> {
        let dir = &self.files.dir;
        self.files.sync()?;
        if !dir.has_checkpoint()? {
            dir.sync_blobs()?;
        }
        dir.sync_names()
    }

    /// What the search stored in the directory's checkpoint.
    pub fn read_committed(dir: &RunDir) -> Result<Option<format::Search>> {
        Ok(read_manifest(dir)?.map(|(manifest, _)| manifest.search))
    }

    /// What it stored in a checkpoint that was prepared.
    pub fn read_prepared(dir: &RunDir) -> Result<Option<format::Search>> {
        Ok(read_named(dir, PREPARED)?.map(|manifest| manifest.search))
    }

    /// Before the store is opened: commits a prepared checkpoint, or drops it.
    pub fn resolve(dir: &RunDir, adopt: bool) -> Result<()> {
        if adopt && let Some(manifest) = read_named(dir, PREPARED)? {
            install(dir, &format::encode(&manifest), &[CHECKPOINT, SPARE])?;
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

fn read_named(dir: &RunDir, name: &str) -> Result<Option<Manifest>> {
    let read = |(version, body)| Manifest::read(version, body).map_err(|why| dir.damaged(name, why));
    dir.unseal(name)?.map(read).transpose()
}

fn read_manifest(dir: &RunDir) -> Result<Option<(Manifest, Option<Error>)>> {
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
fn recover(files: &FileRegistry, manifest: &Manifest, cache: usize) -> Result<()> {
    let dir = &files.dir;
    // A process that was killed may have renamed the manifest into place and not synced the name.
    dir.sync_names()?;
    let mut names = BTreeSet::new();
    let mut bytes: u64 = manifest.seen.partitions.iter().flatten().map(|run| run.bytes).sum();
    for (log, stored) in LOGS.iter().zip(&manifest.logs).chain([(&KEPT_LOG, &manifest.kept)]) {
        for segment in &stored.segments {
            let name = log_file_name(log, segment.id);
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
        dir.remove_tree(PAGES)?;
    } else {
        let pages = Pages::open(dir, cache, files.limits, false)?;
        next_id = next_id.max(pages.keep_only(&manifest.run_ids())? + 1);
        files.pages.get_or_init(|| pages);
    }
    for name in dir.list()?.iter().filter(|name| name.ends_with(LOG_SUFFIX) && !names.contains(*name)) {
        dir.remove(name)?;
    }
    files.next_id.store(next_id, Relaxed);
    files.bytes.store(bytes, Relaxed);
    files.peak_bytes.store(manifest.peak_bytes.max(bytes), Relaxed);
    files.pin(manifest.ids());
    files.committed()
}
