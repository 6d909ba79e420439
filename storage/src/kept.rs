//! The states that a complete search leaves behind, for later scans.
//!
//! While the search runs they are one more log that its checkpoints cover. At its end, the files of that log and
//! of the links get second names in a directory of their own, with an index. Renaming that directory commits it,
//! and nothing in it changes afterwards, so readers take no lock.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk::RealDisk;
use crate::format::{self, KEPT, KEPT_INDEX, KEPT_LOG, STAGED, log_file_name};
use crate::limits::Limits;
use crate::log::{Log, Reader, Sizes};
use crate::registry::FileRegistry;
use crate::{Link, Queue, Result, RunDir, StateRef, Store};

const LINKS_LOG: &str = "links";
/// The bytes that a reader maps at a time.
const WINDOW: usize = 256 << 10;

/// The kept states of a run directory, open for reading.
pub struct Kept {
    queue: Queue,
    /// The search's counts at its end.
    pub stats: format::Stats,
    /// The model's snapshot at that time.
    pub model_snapshot: Vec<u8>,
}

impl Kept {
    /// Where the run in `dir` has its kept states, if it has any. Blobs are read from there too.
    pub fn place_in(dir: &Path) -> Option<PathBuf> {
        Some(dir.join(KEPT)).filter(|place| place.is_dir())
    }

    /// Opens the directory that [`Self::place_in`] gives, and checks that its files are all there.
    pub fn open(place: &Path) -> Result<Self> {
        let dir = unlocked(place)?;
        let index = dir.get(KEPT_INDEX)?.ok_or_else(|| dir.damaged("", "it has no index"))?;
        let format::KeptIndex { states, links, stats, model_snapshot } =
            format::decode(&index).map_err(|why| dir.damaged("", why))?;
        let files = Arc::new(FileRegistry::new(dir.clone(), 0, Limits::fit(1)?));
        let open = |log, stored: format::Log| {
            // Reading past the end of a mapped file would be a signal.
            for segment in &stored.segments {
                let name = log_file_name(log, segment.id);
                let size =
                    dir.disk.open(&name).and_then(|file| file.size()).map_err(dir.failed("open", &name))?;
                if size < segment.end - segment.start {
                    return Err(dir.damaged(&name, "it has been cut short"));
                }
            }
            Ok(Log::new(files.clone(), log, Sizes { buffer: WINDOW, file: 0, allowance: 0 }, stored, true))
        };
        let queue =
            Queue { chunks: open(KEPT_LOG, states)?, links: open(LINKS_LOG, links)?, compress_from: 0 };
        Ok(Self { queue, stats, model_snapshot })
    }

    /// What [`Store::kept`] held.
    pub fn states(&self) -> &Log {
        &self.queue.chunks
    }

    /// How a state was reached.
    pub fn link(&self, state: StateRef, reader: &mut Reader) -> Result<Link> {
        self.queue.link(state, reader)
    }
}

impl Store {
    /// Makes the kept states durable apart from the checkpoint, for [`RunDir::commit_kept`]. No other thread
    /// may be writing.
    pub fn stage_kept(&self, stats: format::Stats, model_snapshot: Vec<u8>) -> Result<()> {
        let (dir, states, links) = (&self.files.dir, self.kept.flush()?, self.queue.links.flush()?);
        self.files.sync()?;
        dir.remove_tree(STAGED)?;
        let staged = dir.path().join(STAGED);
        fs::create_dir(&staged).map_err(dir.failed("create", STAGED))?;
        for (log, stored) in [(KEPT_LOG, &states), (LINKS_LOG, &links)] {
            for name in stored.segments.iter().map(|segment| log_file_name(log, segment.id)) {
                fs::hard_link(dir.path().join(&name), staged.join(&name))
                    .map_err(dir.failed("link", &name))?;
            }
        }
        let index = format::KeptIndex { states, links, stats, model_snapshot };
        unlocked(&staged)?.put(KEPT_INDEX, &format::encode(&index))
    }
}

impl RunDir {
    /// The directory of the states that a complete search has just kept, for the caller's blobs.
    pub fn staged_kept(&self) -> Result<Option<Self>> {
        let staged = self.path().join(STAGED);
        Self::holds(&staged, KEPT_INDEX).then(|| unlocked(&staged)).transpose()
    }

    /// Puts those states in the place of any that were kept before.
    pub fn commit_kept(&self, staged: &Self) -> Result<()> {
        staged.sync_blobs()?;
        staged.sync_names()?;
        self.remove_kept()?;
        self.disk.rename(STAGED, KEPT).map_err(self.failed("rename", STAGED))?;
        self.sync_names()
    }

    /// Removes states that were staged and never committed.
    pub fn remove_staged_kept(&self) -> Result<()> {
        self.remove_tree(STAGED)
    }

    /// Removes the kept states, which [`Self::clear`] leaves.
    pub fn remove_kept(&self) -> Result<()> {
        self.remove_tree(KEPT)
    }
}

fn unlocked(path: &Path) -> Result<RunDir> {
    let failed = |cause| crate::Error::Io { action: "open", path: path.into(), cause };
    Ok(RunDir::on(Arc::new(RealDisk::new(path, fs::File::open(path).map_err(failed)?, None))))
}
