//! The violations that a search has gone on past, kept so that a resumed run can show them all.
//!
//! The file has one line of JSON for each. A checkpoint records its length, and what follows that is cut
//! off on resuming, since the search finds it again.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::format::{Stores, result};
use crate::options::{Event, Options};
use crate::problem::{Problem, Result};
use crate::store;
use crate::trace::Trace;

const FILE: &str = "violations.trawl-jsonl";

/// A violation with its trace, in words and as the evaluator reads it.
pub type Violation = (Problem, (Trace, trawl_explore::Trace));
type Line = (result::Problem, (result::Trace, result::RawTrace));

pub struct ViolationLog<'a> {
    path: PathBuf,
    options: &'a Options,
    state: Mutex<LogState>,
}

#[derive(Default)]
struct LogState {
    /// Opened at the first violation.
    file: Option<BufWriter<File>>,
    /// The bytes that are durable.
    length: u64,
    /// After a failure nothing more is written, so the file stays a prefix of what was found.
    failed: bool,
    names: BTreeSet<String>,
    first: Option<Violation>,
}

impl<'a> ViolationLog<'a> {
    pub fn new(dir: &Path, options: &'a Options) -> Self {
        Self { path: dir.join(FILE), options, state: Mutex::default() }
    }

    pub fn remove(dir: &Path) {
        let _ = fs::remove_file(dir.join(FILE));
    }

    fn state(&self) -> MutexGuard<'_, LogState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps a violation, and tells the listener.
    pub fn add(&self, violation: Violation) {
        self.write(|state| {
            let file = match &mut state.file {
                Some(file) => file,
                None => {
                    let file = File::options().create(true).append(true).open(&self.path)?;
                    file.set_len(state.length)?;
                    state.file.insert(BufWriter::new(file))
                }
            };
            serde_json::to_writer(&mut *file, &Line::store(&violation))?;
            writeln!(file)
        });
        self.tell(violation);
    }

    fn tell(&self, violation: Violation) {
        let (problem, (trace, _)) = &violation;
        self.options.tell(Event::Violation(problem, trace));
        let mut state = self.state();
        state.names.extend(problem.name.clone());
        state.first.get_or_insert(violation);
    }

    /// Makes all so far durable, and returns its length.
    pub fn sync(&self) -> u64 {
        self.write(|state| {
            let Some(file) = &mut state.file else { return Ok(()) };
            let length = file.seek(io::SeekFrom::End(0))?;
            if length > state.length {
                trawl_storage::sync_file(file.get_ref())?;
            }
            state.length = length;
            Ok(())
        });
        self.state().length
    }

    /// The verdict and the count are the checkpoint's, so the search goes on without this file.
    fn write(&self, write: impl FnOnce(&mut LogState) -> io::Result<()>) {
        let mut state = self.state();
        if !state.failed
            && let Err(cause) = write(&mut state)
        {
            state.failed = true;
            drop(state);
            self.options.warn(Problem::io("keep further violations in", &self.path, cause).to_string());
        }
    }

    /// Tells the listener of the violations in the first `length` bytes, and goes on after them.
    pub fn repeat(&self, length: u64) {
        if let Err(problem) = self.read(length) {
            self.options.warn(format!("some of the violations found earlier cannot be shown: {problem}"));
        }
    }

    /// Tells the listener of all the violations of a finished run.
    pub fn repeat_all(&self) {
        self.repeat(fs::metadata(&self.path).map_or(0, |about| about.len()));
    }

    fn read(&self, length: u64) -> Result<()> {
        self.read_each(length, |violation, bytes| {
            self.tell(violation);
            self.state().length += bytes;
        })
    }

    /// Gives `each` all that have been kept.
    pub fn for_each(&self, mut each: impl FnMut(Violation)) {
        if let Err(problem) = self.read_each(self.sync(), |violation, _| each(violation)) {
            self.options.warn(format!("some of the violations cannot be shown: {problem}"));
        }
    }

    fn read_each(&self, length: u64, mut each: impl FnMut(Violation, u64)) -> Result<()> {
        let failed = |cause| Problem::io("read", &self.path, cause);
        if length == 0 {
            return Ok(());
        }
        let file = io::Read::take(File::open(&self.path).map_err(failed)?, length);
        for line in BufReader::new(file).split(b'\n') {
            let line = line.map_err(failed)?;
            each(store::decode::<Line>(&line[..], &self.path)?.open(), line.len() as u64 + 1);
        }
        Ok(())
    }

    pub fn first(&self) -> Option<Violation> {
        self.state().first.clone()
    }

    /// The invariants and properties that are violated.
    pub fn names(&self) -> BTreeSet<String> {
        self.state().names.clone()
    }
}
