//! The record of what a run has read from outside its model, by which a resumed run is known to be the same run.
//!
//! It holds digests and never contents, since run directories are cached and shared. Variables and
//! files can be read again at will, so they are compared before the search goes on. A command may
//! have effects, so it is compared only when the spec itself runs it again. In the meantime the
//! files that it names stand in for it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fmt, fs, io};

use blake2::Blake2b;
use blake2::digest::Digest as _;
use blake2::digest::consts::U16;
use serde::{Deserialize, Serialize};

/// The most variables, the most files and the most commands in a record.
const MOST_SOURCES: usize = 20_000;
/// The most files that are examined around a command, to see whether it wrote them.
const WATCHED_FILES: usize = 256;
/// The most differences in a message.
const NAMED_DIFFERENCES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Digest(#[serde(with = "hex")] [u8; 16]);

impl Digest {
    fn of<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hasher = Blake2b::<U16>::new();
        for part in parts {
            hasher.update(part);
            hasher.update((part.len() as u64).to_le_bytes());
        }
        Self(hasher.finalize().into())
    }

    /// The name is a salt, so that equal values do not show as such.
    fn of_variable(name: &str, value: Option<&OsString>) -> Self {
        Self::of([name.as_bytes()].into_iter().chain(value.map(|value| value.as_encoded_bytes())))
    }

    fn of_contents(contents: &io::Result<Vec<u8>>) -> Self {
        match contents {
            Ok(bytes) => Self::of([&bytes[..]]),
            Err(error) => Self::of([&[][..], &[u8::from(error.kind() == io::ErrorKind::NotFound)]]),
        }
    }

    /// As [`Self::of_contents`], without holding the file in memory. A pipe or device is left unread.
    fn of_file(path: &str) -> Self {
        let streamed = fs::metadata(path).and_then(|about| {
            if !about.is_file() {
                return Err(io::ErrorKind::InvalidInput.into());
            }
            let mut hasher = Blake2b::<U16>::new();
            let length = io::copy(&mut fs::File::open(path)?, &mut hasher)?;
            Ok(Self(hasher.chain_update(length.to_le_bytes()).finalize().into()))
        });
        streamed.unwrap_or_else(|error| Self::of_contents(&Err(error)))
    }
}

/// Something outside the model. The names of the variants are stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Variable(String),
    /// Which variables are set, for a spec that uses `IOEnv` as a whole.
    Environment,
    Clock,
    /// A program, and a digest of its arguments and variables, which may be secret.
    Command(String, Digest),
    File(String),
}

impl Source {
    /// One name for the ways to spell a path. It stays relative, so that a project can move.
    fn file(path: &str) -> Self {
        let path = Path::new(path);
        let path = env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
        let parts = path.components().filter(|part| *part != Component::CurDir);
        Self::File(parts.collect::<std::path::PathBuf>().to_string_lossy().into_owned())
    }

    /// What reading it would give now, if that can be found without effects.
    fn probe(&self) -> Option<Digest> {
        match self {
            Self::Variable(name) => Some(Digest::of_variable(name, variable(name).as_ref())),
            Self::Environment => {
                let names: BTreeSet<_> = env::vars_os().map(|(name, _)| name).collect();
                Some(Digest::of(names.iter().map(|name| name.as_encoded_bytes())))
            }
            Self::File(path) => Some(Digest::of_file(path)),
            Self::Clock | Self::Command(..) => None,
        }
    }

    /// Each class has its own limit, so that many commands leave room for files.
    fn class(&self) -> usize {
        match self {
            Self::Variable(_) | Self::Environment | Self::Clock => 0,
            Self::Command(..) => 1,
            Self::File(_) => 2,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "the environment variable {name}"),
            Self::Environment => {
                f.write_str("which environment variables are set (IOEnv is used as a whole)")
            }
            Self::Clock => f.write_str("the time that a constant takes from JavaTime"),
            Self::Command(program, _) => write!(f, "the result of the command {program}"),
            Self::File(path) => write!(f, "the file {path}"),
        }
    }
}

/// What a source gave. The names of the variants are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reading {
    /// A constant was computed from it, so it must stay so even if the spec itself changes it.
    Constant(Digest),
    Same(Digest),
    /// A file that the spec wrote, or a command whose result varies within one unbroken run.
    Volatile,
}

impl Reading {
    fn digest(self) -> Option<Digest> {
        match self {
            Self::Constant(digest) | Self::Same(digest) => Some(digest),
            Self::Volatile => None,
        }
    }
}

/// The record as a checkpoint holds it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SavedInputs {
    readings: Vec<(Source, Reading)>,
    /// Commands that ran before there was a state: at set-up or in Init.
    early_commands: BTreeSet<Source>,
    /// Whether a variable or a file was read after the record was full.
    overflowed: bool,
}

impl SavedInputs {
    /// Whether everything that was read would read the same now. That cannot be known of a command or the
    /// clock, and a run that wrote a file did more than give an answer.
    pub fn are_unchanged(&self) -> bool {
        let is_same = |(source, reading): &(Source, Reading)| {
            reading.digest().is_some_and(|then| source.probe() == Some(then))
        };
        !self.overflowed && self.readings.iter().all(is_same)
    }
}

/// Why a run cannot go on, as a sentence.
pub type Changed = String;

#[derive(Debug, Default)]
struct Record {
    readings: BTreeMap<Source, Reading>,
    counts: [usize; 3],
    early_commands: BTreeSet<Source>,
    overflowed: bool,
    /// Commands that were restored, and that this process has not run yet.
    unconfirmed: BTreeSet<Source>,
    constants_are_fixed: bool,
}

impl Record {
    /// Returns whether there was room.
    fn add(&mut self, source: Source, reading: Reading) -> bool {
        let count = &mut self.counts[source.class()];
        let has_room = *count < MOST_SOURCES;
        if has_room {
            *count += 1;
            self.readings.insert(source, reading);
        } else {
            self.overflowed |= match reading {
                Reading::Constant(_) => true,
                Reading::Same(_) => !matches!(source, Source::Command(..)),
                Reading::Volatile => false,
            };
        }
        has_room
    }

    fn note(&mut self, source: Source, digest: impl FnOnce() -> Digest) {
        match (self.readings.get_mut(&source), self.constants_are_fixed) {
            (None, true) => _ = self.add(source, Reading::Same(digest())),
            (None, false) => _ = self.add(source, Reading::Constant(digest())),
            (Some(reading @ Reading::Volatile), false) => *reading = Reading::Constant(digest()),
            (Some(Reading::Constant(first)), false) => {
                // Constants may read a source twice, with a write in between. Both count.
                let now = digest();
                if now != *first {
                    *first = Digest::of([&first.0[..], &now.0]);
                }
            }
            (Some(_), _) => {}
        }
    }

    fn note_write(&mut self, source: Source) {
        match self.readings.get_mut(&source) {
            Some(Reading::Constant(_)) => {}
            Some(reading) => *reading = Reading::Volatile,
            // Half of the room is kept for files that are read.
            None if self.counts[source.class()] < MOST_SOURCES / 2 => _ = self.add(source, Reading::Volatile),
            None => {}
        }
    }
}

/// What all workers of one model have read from outside it.
#[derive(Debug, Default)]
pub struct Inputs(Mutex<Record>);

/// `env::var_os` may panic on a name that no variable can have.
fn variable(name: &str) -> Option<OsString> {
    (!name.is_empty() && !name.contains(['=', '\0'])).then(|| env::var_os(name))?
}

/// A file's inode, length and time of last change.
type Stamp = (u64, u64, i64, i64);

/// Changes whenever the file is written, replaced or removed.
fn stamp(path: &str) -> Option<Stamp> {
    fs::metadata(path).ok().map(|about| (about.ino(), about.len(), about.ctime(), about.ctime_nsec()))
}

/// As [`Command::output`], but it fails with `OutOfMemory` if either stream has more than `most` bytes.
fn bounded_output(command: &mut Command, most: usize) -> io::Result<Output> {
    // The pipe closes when this returns, which ends a program that goes on writing.
    fn drain(pipe: Option<impl Read>, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        pipe.map(|pipe| pipe.take(most as u64 + 1).read_to_end(&mut bytes)).transpose()?;
        if bytes.len() > most { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(bytes) }
    }
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (stdout, stderr) = std::thread::scope(|scope| {
        let stderr = scope.spawn(|| drain(stderr, most));
        (drain(stdout, most), stderr.join().expect("reading does not panic"))
    });
    Ok(Output { status: child.wait()?, stdout: stdout?, stderr: stderr? })
}

fn listed<'a>(sources: impl Iterator<Item = &'a Source>) -> Option<String> {
    let mut names: Vec<_> = sources.map(Source::to_string).collect();
    names.dedup();
    if names.len() > NAMED_DIFFERENCES {
        let more = names.drain(NAMED_DIFFERENCES..).count();
        names.push(format!("and {more} more"));
    }
    (!names.is_empty()).then(|| names.join(", "))
}

fn changed(names: String) -> Changed {
    format!("What the spec reads from outside has changed since this run began: {names}.")
}

impl Inputs {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Marks the end of compiling: what is read from now on goes into no constant.
    pub fn fix_constants(&self) {
        self.record().constants_are_fixed = true;
    }

    /// The value of an environment variable.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let value = variable(name);
        self.record().note(Source::Variable(name.to_owned()), || Digest::of_variable(name, value.as_ref()));
        value
    }

    /// Every environment variable.
    pub fn environment(&self) -> Vec<(String, OsString)> {
        self.record().note(Source::Environment, || Source::Environment.probe().expect("it has no effects"));
        let names = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        names.filter_map(|name| self.variable(&name).map(|value| (name, value))).collect()
    }

    /// The time in seconds. A constant gets the time at which the run began, so that it can resume.
    pub fn time(&self, start_time: u64) -> u64 {
        let mut record = self.record();
        if record.constants_are_fixed {
            return crate::settings::now();
        }
        record.note(Source::Clock, || Digest::of([&start_time.to_le_bytes()[..]]));
        start_time
    }

    /// Notes what reading a whole file gave.
    pub fn note_file(&self, path: &str, contents: &io::Result<Vec<u8>>) {
        self.record().note(Source::file(path), || Digest::of_contents(contents));
    }

    /// Notes that the spec writes a file, which is then no input.
    pub fn note_write(&self, path: &str) {
        self.record().note_write(Source::file(path));
    }

    /// Runs a command, and fails if its result is not the one that it always had before the run was stopped.
    /// `is_early` says that there is no current state. Output of more than `most` bytes is an error.
    pub fn run(
        &self,
        command: &mut Command,
        is_early: bool,
        most: usize,
    ) -> Result<io::Result<Output>, Changed> {
        let watched = self.watch_files(command);
        let output = bounded_output(command, most);
        let written: Vec<_> = watched.into_iter().filter(|(path, before)| stamp(path) != *before).collect();
        let result = match &output {
            Ok(output) => {
                let status = std::os::unix::process::ExitStatusExt::into_raw(output.status).to_le_bytes();
                Digest::of([&status[..], &output.stdout, &output.stderr])
            }
            Err(_) => Digest::of([]),
        };
        let variables = command.get_envs().flat_map(|(name, value)| [name, value.unwrap_or_default()]);
        let words = [command.get_program()].into_iter().chain(command.get_args()).chain(variables);
        let line = Digest::of(words.map(|word| word.as_encoded_bytes()));
        let source = Source::Command(command.get_program().to_string_lossy().into_owned(), line);

        let mut record = self.record();
        written.into_iter().for_each(|(path, _)| record.note_write(Source::File(path)));
        if matches!(record.readings.get(&source), Some(&Reading::Same(before)) if before != result) {
            if record.unconfirmed.contains(&source) {
                return Err(changed(source.to_string()));
            }
            record.readings.insert(source.clone(), Reading::Volatile);
        }
        record.unconfirmed.remove(&source);
        record.note(source.clone(), || result);
        if is_early && record.readings.contains_key(&source) {
            record.early_commands.insert(source);
        }
        Ok(output)
    }

    /// Records the files that a command names, and returns the stamps of those that it might write.
    fn watch_files(&self, command: &Command) -> Vec<(String, Option<Stamp>)> {
        let words =
            [command.get_program()].into_iter().chain(command.get_args()).filter_map(|word| word.to_str());
        // An argument may be a line for a shell.
        let separates = |letter: char| letter.is_whitespace() || "\"'<>|;&()=".contains(letter);
        let words = words.flat_map(|word| word.split(separates).chain([word]));
        let named: BTreeSet<_> = words.filter(|word| Path::new(word).is_file()).map(Source::file).collect();
        let mut record = self.record();
        // Where the result itself is compared at each start, nothing need stand in for it.
        if record.constants_are_fixed {
            for source in &named {
                record.note(source.clone(), || source.probe().expect("reading a file has no effects"));
            }
        }
        let files = record.readings.range(Source::File(String::new())..);
        let read = files.filter(|(_, reading)| matches!(reading, Reading::Same(_))).map(|(source, _)| source);
        let paths = named.iter().chain(read.take(WATCHED_FILES)).filter_map(|source| match source {
            Source::File(path) => Some((path.clone(), stamp(path))),
            _ => None,
        });
        paths.collect()
    }

    /// The record, for a checkpoint.
    pub fn save(&self) -> SavedInputs {
        let record = self.record();
        SavedInputs {
            readings: record.readings.iter().map(|(source, reading)| (source.clone(), *reading)).collect(),
            early_commands: record.early_commands.clone(),
            overflowed: record.overflowed,
        }
    }

    /// The sources that gave something else there than they do here.
    fn differences(&self, saved: &SavedInputs) -> Option<String> {
        let record = self.record();
        let differs = |(source, reading): &&(Source, Reading)| {
            let Some(there) = reading.digest() else { return false };
            let here = match (reading, record.readings.get(source)) {
                (Reading::Constant(_), Some(&Reading::Constant(here))) => Some(here),
                (_, Some(&Reading::Same(here))) => Some(here),
                _ => source.probe(),
            };
            here.is_some_and(|here| here != there)
        };
        listed(saved.readings.iter().filter(differs).map(|(source, _)| source))
    }

    /// Takes over the record of a stopped run, unless something has changed. Call it after set-up.
    /// Returns whether Init ran commands, which are compared only if it is evaluated again.
    pub fn restore(&self, saved: SavedInputs) -> Result<bool, Changed> {
        if saved.overflowed {
            return Err(format!(
                "The spec has read more than {MOST_SOURCES} files, variables or commands, too many to tell whether they have changed."
            ));
        }
        self.differences(&saved).map(changed).map_or(Ok(()), Err)?;
        let mut record = self.record();
        for (source, reading) in saved.readings {
            match record.readings.get_mut(&source) {
                Some(here @ Reading::Same(_)) if reading == Reading::Volatile => *here = reading,
                Some(_) => {}
                None => {
                    let awaits = matches!((&source, reading), (Source::Command(..), Reading::Same(_)));
                    if record.add(source.clone(), reading) && awaits {
                        record.unconfirmed.insert(source);
                    }
                }
            }
        }
        let init_ran_commands = !saved.early_commands.is_disjoint(&record.unconfirmed);
        record.early_commands.extend(saved.early_commands);
        Ok(init_ran_commands)
    }

    /// Fails if another host of the cluster has read something that is different here.
    pub fn compare_with_host(&self, saved: &SavedInputs) -> Result<(), Changed> {
        let sentence =
            |names| format!("What the spec reads from outside differs between the hosts: {names}.");
        self.differences(saved).map(sentence).map_or(Ok(()), Err)
    }
}
