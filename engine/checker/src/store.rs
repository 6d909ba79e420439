//! What the checker keeps in a run directory beside the search's own files: the model, the
//! latest figures and the result. Each is JSON, so a later release can add fields; all but the
//! figures are in an LZ4 frame, in a blob.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};

use lz4_flex::frame::{FrameDecoder, FrameEncoder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trawl_explore::{RunDir, TraceStep};
use trawl_model::{Disk, Files, Input, Snapshot};

use crate::{Figures, Kind, Problem, Report, Request, Result, Variation};

pub const MODEL: &str = "model";
pub const RESULT: &str = "result";
/// The result's verdict and counts alone, since a trace can be long.
pub const SUMMARY: &str = "summary";
const STATUS: &str = "status.trawl-json";
const NEXT_STATUS: &str = "next-status.trawl-json";
const RUNNING: &str = "running.trawl-lock";

/// All that is needed to load a model again, anywhere, and to read the states that it stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredModel {
    pub request: Request,
    /// The working directory, from which the request's paths start.
    pub base: PathBuf,
    pub files: Vec<StoredFile>,
    pub seed: u64,
    pub texts: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFile {
    pub path: PathBuf,
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
}

impl StoredModel {
    pub fn snapshot(&self) -> Snapshot {
        self.files.iter().map(|file| Input { path: file.path.clone(), bytes: file.bytes.clone() }).collect()
    }

    /// What differs from `other`, by name. Where the files lie does not matter.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let same =
            |a: &StoredFile, b: &StoredFile| a.path.file_name() == b.path.file_name() && a.bytes == b.bytes;
        let only_in = |these: &Self, those: &Self| -> Vec<String> {
            let missing =
                these.files.iter().filter(|file| !those.files.iter().any(|other| same(file, other)));
            missing.filter_map(|file| Some(file.path.file_name()?.display().to_string())).collect()
        };
        let mut names = [only_in(self, other), only_in(other, self)].concat();
        names.sort();
        names.dedup();
        let roles = |model: &Self| {
            let Request { spec, config, .. } = &model.request;
            [Some(spec), config.as_ref()].map(|path| Some(path?.file_name()?.to_owned()))
        };
        if names.is_empty() && roles(self) != roles(other) {
            names.push("the choice of spec or configuration".into());
        }
        // A request that names no seed is content with any.
        let (ours, theirs) = (&self.request.variation, &other.request.variation);
        if *ours != (Variation { seed: theirs.seed.or(ours.seed), ..theirs.clone() }) {
            names.push("the options that vary the model".into());
        }
        names
    }

    /// The files that are still there but have other contents now. A project that was moved as a
    /// whole is looked for beside `dir`.
    pub fn outdated(&self, dir: &Path) -> Vec<PathBuf> {
        let project = dir.parent().filter(|runs| runs.ends_with(crate::runs::RUNS)).and_then(Path::parent);
        let base = project.filter(|project| project.join(&self.request.spec).exists()).unwrap_or(&self.base);
        let changed =
            |file: &&StoredFile| Disk.read(&base.join(&file.path)).is_ok_and(|now| now != file.bytes);
        self.files.iter().filter(changed).map(|file| file.path.clone()).collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredResult {
    pub report: Report,
    /// The trace as the evaluator reads it.
    pub trace: StoredTrace,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredTrace {
    steps: Vec<StoredStep>,
    back_to: Option<(usize, Option<u32>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredStep(#[serde(with = "hex")] Vec<u8>, Option<u32>);

impl From<trawl_explore::Trace> for StoredTrace {
    fn from(trace: trawl_explore::Trace) -> Self {
        let steps = trace.steps.into_iter().map(|step| StoredStep(step.state, step.action)).collect();
        Self { steps, back_to: trace.back_to }
    }
}

impl From<&StoredTrace> for trawl_explore::Trace {
    fn from(trace: &StoredTrace) -> Self {
        let steps = trace.steps.iter().map(|step| TraceStep { state: step.0.clone(), action: step.1 });
        Self { steps: steps.collect(), back_to: trace.back_to }
    }
}

/// Compresses as it goes, so that a long trace is not in memory twice.
pub fn put(dir: &RunDir, name: &str, value: &impl Serialize) -> Result<()> {
    let encode = || -> io::Result<_> {
        let mut out = BufWriter::new(FrameEncoder::new(Vec::new()));
        serde_json::to_writer(&mut out, value)?;
        Ok(out.into_inner()?.finish()?)
    };
    Ok(dir.put(name, &encode().map_err(|cause| Problem::io("store the run in", dir.path(), cause))?)?)
}

/// Takes no lock, so it also reads a run that is going on.
pub fn get<T: DeserializeOwned>(dir: &Path, name: &str) -> Result<Option<T>> {
    let read = |bytes: Vec<u8>| decode(BufReader::new(FrameDecoder::new(&bytes[..])), dir);
    RunDir::peek(dir, name)?.map(read).transpose()
}

/// Values may nest as deeply as the evaluator lets them, and `json` has passed a checksum.
pub fn decode<T: DeserializeOwned>(json: impl io::Read, origin: &Path) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_reader(json);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).map_err(|cause| Problem::io("read the run in", origin, cause))
}

pub fn no_run(dir: &Path) -> Box<Problem> {
    if holds_files(dir) {
        let text = format!("the copy of the model in {} is missing", dir.display());
        return Problem::new(Kind::Storage, text).with_help("start over with `trawl check --fresh`");
    }
    Problem::usage(format!("{} holds no run", dir.display())).with_help("`trawl runs` lists the runs here")
}

/// Whether any of a run's files is in `dir`.
pub fn holds_files(dir: &Path) -> bool {
    let mut paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.any(|path| path.extension().is_some_and(|end| end.as_encoded_bytes().starts_with(b"trawl")))
}

/// Removes the run, and no file that is not trawl's.
pub fn clear(dir: &RunDir) -> Result<()> {
    dir.clear()?;
    forget_status(dir.path());
    Ok(())
}

fn forget_status(dir: &Path) {
    for name in [STATUS, NEXT_STATUS] {
        let _ = fs::remove_file(dir.join(name));
    }
}

/// Tells other processes that a run is going on, and how far it is. Nothing depends on it, so
/// it is never synced and a failure to write it is not an error. It has a lock of its own
/// because a reader that tried the directory's could turn a starting run away.
pub struct Beacon {
    dir: PathBuf,
    _lock: Option<File>,
}

impl Beacon {
    pub fn light(dir: &RunDir) -> Self {
        let lock = File::create(dir.path().join(RUNNING)).ok().filter(|file| file.lock().is_ok());
        Self { dir: dir.path().into(), _lock: lock }
    }

    pub fn show(&self, figures: &Figures) {
        let next = self.dir.join(NEXT_STATUS);
        if serde_json::to_vec(figures).is_ok_and(|bytes| fs::write(&next, bytes).is_ok()) {
            let _ = fs::rename(next, self.dir.join(STATUS));
        }
    }

    /// The result has the figures from here on.
    pub fn finish(&self) {
        forget_status(&self.dir);
    }

    pub fn is_lit(dir: &Path) -> bool {
        File::open(dir.join(RUNNING)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn last_shown(dir: &Path) -> Option<Figures> {
        serde_json::from_slice(&fs::read(dir.join(STATUS)).ok()?).ok()
    }

    /// Removes what a killed process left.
    pub fn remove(dir: &Path) {
        let _ = fs::remove_file(dir.join(RUNNING));
    }
}

impl Drop for Beacon {
    fn drop(&mut self) {
        Self::remove(&self.dir);
    }
}
