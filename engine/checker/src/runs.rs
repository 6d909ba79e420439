//! The folder of run directories: their names, their list, and their removal.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use trawl_explore::RunDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::figures::Figures;
use crate::format::{Stores, model};
use crate::problem::Result;
use crate::report::Summary;
pub use crate::request::RUNS;
use crate::request::{Request, Variation};
use crate::setup::{Setting, Setup};
use crate::status_file::StatusFile;
use crate::store::{self, MODEL, RESULT, SUMMARY};
use crate::verdict::{Obligation, Verdict};
use crate::violations::ViolationLog;

/// `.trawl/Spec`, or `.trawl/Spec-Config` if the names differ. A hash follows if the files lie
/// elsewhere or the model is varied, so that such runs do not meet.
pub fn default_dir(request: &Request) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let paths: Vec<PathBuf> = (Some(&request.spec).into_iter().chain(&request.config))
        .map(|path| fs::canonicalize(path).unwrap_or_else(|_| path.clone()))
        .map(|path| path.strip_prefix(&here).unwrap_or(&path).into())
        .collect();
    let mut words: Vec<_> =
        paths.iter().filter_map(|path| Some(path.file_stem()?.display().to_string())).collect();
    words.dedup();
    if paths.iter().any(|path| path.components().count() > 1) || request.variation != Variation::default() {
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let identity =
            serde_json::to_vec(&(names, model::Variation::store(&request.variation))).unwrap_or_default();
        words.push(format!("{:08x}", xxh3_64(&identity) as u32));
    }
    Path::new(RUNS).join(words.join("-"))
}

pub(crate) fn keep_out_of_git(dir: &Path) {
    let ignore = Path::new(RUNS).join(".gitignore");
    if dir.starts_with(RUNS) && !ignore.exists() {
        let _ = fs::write(ignore, "*\n");
    }
}

/// Where a run is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// A process is at work on it.
    Running,
    /// Stopped or killed. It can be resumed.
    Stopped,
    /// It has its result.
    Finished,
}

/// A run directory, as seen from outside.
#[derive(Clone, Debug)]
pub struct Status {
    /// The directory.
    pub dir: PathBuf,
    /// What it checks.
    pub request: Request,
    /// The settings that are in force.
    pub settings: Vec<Setting>,
    /// The obligations of a finished run, and what became of them.
    pub checked: Vec<Obligation>,
    /// Whether it is running.
    pub state: RunState,
    /// Of a finished run.
    pub verdict: Option<Verdict>,
    /// The name of what a finished run found false.
    pub violated: Option<String>,
    /// The last that are known.
    pub figures: Figures,
    /// The model's files that have changed since.
    pub outdated: Vec<PathBuf>,
    /// When it last changed.
    pub modified: SystemTime,
}

/// Looks at a run without disturbing it.
pub fn status(dir: &Path) -> Result<Status> {
    let model = store::model_in(dir)?;
    let (running, shown) = (StatusFile::is_running(dir), StatusFile::read(dir));
    let summary = match SUMMARY.get(dir) {
        Ok(Some(summary)) => Some(summary),
        _ => RESULT.get(dir)?.map(|result| Summary::of(&result.report)),
    };
    Ok(Status {
        dir: dir.into(),
        state: match summary {
            Some(_) => RunState::Finished,
            None if running => RunState::Running,
            None => RunState::Stopped,
        },
        verdict: summary.as_ref().map(|summary| summary.verdict),
        violated: summary.as_ref().and_then(|summary| summary.violated.clone()),
        settings: Setup::of(&model).settings,
        checked: summary.as_ref().map(|summary| summary.checked.clone()).unwrap_or_default(),
        figures: summary.map(|summary| summary.figures).or(shown).unwrap_or_default(),
        outdated: model.outdated(dir),
        request: model.request,
        modified: modified(dir),
    })
}

fn modified(dir: &Path) -> SystemTime {
    fs::metadata(dir).and_then(|about| about.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// The run directories in `folder`, the latest first.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut dirs: Vec<_> = entries.map(|entry| entry.path()).filter(|dir| MODEL.is_in(dir)).collect();
    dirs.sort_by_cached_key(|dir| (std::cmp::Reverse(modified(dir)), dir.clone()));
    dirs
}

/// Whether the run in `dir` has its result.
pub fn is_finished(dir: &Path) -> bool {
    RESULT.is_in(dir)
}

/// Removes a run, finished or not, unless it is running. Files that are not trawl's stay.
pub fn remove(dir: &Path) -> Result<()> {
    if !store::holds_files(dir) {
        return Err(store::no_run(dir));
    }
    remove_locked(RunDir::open(dir)?)
}

fn remove_locked(dir: RunDir) -> Result<()> {
    let path = dir.path().to_owned();
    dir.remove_kept()?;
    clear(&dir)?;
    StatusFile::remove_lock(&path);
    drop(dir);
    let _ = fs::remove_dir(path);
    Ok(())
}

/// Empties a directory of its run. Kept states stay, and so does any file that is not trawl's.
pub(crate) fn clear(dir: &RunDir) -> Result<()> {
    dir.clear()?;
    dir.remove_staged_kept()?;
    StatusFile::remove_figures(dir.path());
    ViolationLog::remove(dir.path());
    Ok(())
}

/// Removes all but the latest `keep` of the finished runs in `folder`, and returns those that went.
pub fn prune(folder: &Path, keep: usize) -> Result<Vec<PathBuf>> {
    remove_finished(list(folder), keep)
}

/// As [`prune`], but runs with kept states stay, and do not count.
pub fn prune_results(folder: &Path, keep: usize) -> Result<Vec<PathBuf>> {
    remove_finished(list(folder).into_iter().filter(|dir| !has_kept_states(dir)).collect(), keep)
}

/// Whether `dir` holds the states of a complete search.
pub fn has_kept_states(dir: &Path) -> bool {
    trawl_storage::Kept::place_in(dir).is_some()
}

fn remove_finished(dirs: Vec<PathBuf>, keep: usize) -> Result<Vec<PathBuf>> {
    let mut removed = Vec::new();
    for path in dirs.into_iter().filter(|dir| is_finished(dir)).skip(keep) {
        // Another process may have begun a new run there since the list was made.
        if let Ok(dir) = RunDir::open(&path)
            && is_finished(&path)
        {
            remove_locked(dir)?;
            removed.push(path);
        }
    }
    Ok(removed)
}
