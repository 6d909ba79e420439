//! The folder of run directories: their names, their list, and their removal.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use trawl_explore::RunDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::store::{self, Beacon, MODEL, RESULT, SUMMARY, StoredModel, StoredResult};
use crate::{Figures, Report, Request, Result, Variation, Verdict};

/// Where run directories go by default, relative to the working directory.
pub const RUNS: &str = ".trawl";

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
        let identity = serde_json::to_vec(&(names, &request.variation)).unwrap_or_default();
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

/// A result without its trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub verdict: Verdict,
    pub violated: Option<String>,
    pub figures: Figures,
}

impl Summary {
    pub(crate) fn of(report: &Report) -> Self {
        let violated = report.violated().map(str::to_owned);
        Self { verdict: report.verdict(), violated, figures: report.figures.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    /// Stopped or killed. It can be resumed.
    Stopped,
    Finished,
}

/// A run directory, as seen from outside.
#[derive(Clone, Debug)]
pub struct Status {
    pub dir: PathBuf,
    pub request: Request,
    pub state: RunState,
    /// Of a finished run.
    pub verdict: Option<Verdict>,
    pub violated: Option<String>,
    /// The last that are known.
    pub figures: Figures,
    /// The model's files that have changed since.
    pub outdated: Vec<PathBuf>,
    pub modified: SystemTime,
}

/// Looks at a run without disturbing it.
pub fn status(dir: &Path) -> Result<Status> {
    let model: StoredModel = store::get(dir, MODEL)?.ok_or_else(|| store::no_run(dir))?;
    let (running, shown) = (Beacon::is_lit(dir), Beacon::last_shown(dir));
    let summary = match store::get::<Summary>(dir, SUMMARY) {
        Ok(Some(summary)) => Some(summary),
        _ => store::get::<StoredResult>(dir, RESULT)?.map(|result| Summary::of(&result.report)),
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
    let mut dirs: Vec<_> =
        entries.map(|entry| entry.path()).filter(|dir| RunDir::holds(dir, MODEL)).collect();
    dirs.sort_by_cached_key(|dir| (std::cmp::Reverse(modified(dir)), dir.clone()));
    dirs
}

pub fn is_finished(dir: &Path) -> bool {
    RunDir::holds(dir, RESULT)
}

/// Removes a run, finished or not, unless it is running. Files that are not trawl's stay.
pub fn remove(dir: &Path) -> Result<()> {
    if !store::holds_files(dir) {
        return Err(store::no_run(dir));
    }
    remove_locked(&RunDir::open(dir)?)
}

fn remove_locked(dir: &RunDir) -> Result<()> {
    store::clear(dir)?;
    Beacon::remove(dir.path());
    let _ = fs::remove_dir(dir.path());
    Ok(())
}

/// Removes all but the latest `keep` of the finished runs in `folder`, and returns those that went.
pub fn prune(folder: &Path, keep: usize) -> Result<Vec<PathBuf>> {
    let mut removed = Vec::new();
    for path in list(folder).into_iter().filter(|dir| is_finished(dir)).skip(keep) {
        // Another process may have begun a new run there since the list was made.
        if let Ok(dir) = RunDir::open(&path)
            && is_finished(&path)
        {
            remove_locked(&dir)?;
            removed.push(path);
        }
    }
    Ok(removed)
}
