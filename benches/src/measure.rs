//! Starts a checker, reads its answer, and measures its time, memory and disk.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use crossbeam_channel::RecvTimeoutError;
use serde_json::Value;
use wait4::Wait4;
use walkdir::WalkDir;

use crate::case::{Answer, Case};

const DISK_SAMPLE_INTERVAL: Duration = Duration::from_millis(200);

pub struct Measurement {
    pub answer: Answer,
    pub seconds: f64,
    pub peak_memory: u64,
    pub peak_disk: u64,
    /// Bytes that came from the device and went to it, where the system counts them.
    pub traffic: Option<(u64, u64)>,
}

#[derive(Clone)]
pub struct Trawl {
    pub program: PathBuf,
    pub workers: usize,
    pub memory: Option<ByteSize>,
}

impl Trawl {
    pub fn check(&self, case: &Case, dir: &Path) -> Result<Command> {
        let mut command = self.command("check");
        command.arg(&case.module).arg("--config").arg(&case.config).arg("--dir").arg(dir);
        for flag in case.flags.split_whitespace() {
            match flag {
                "-deadlock" => command.arg("--no-deadlock"),
                "--keep-states" => command.arg(flag),
                _ => bail!("{}: the benchmark does not know the flag {flag}", case.id),
            };
        }
        Ok(command)
    }

    pub fn resume(&self, dir: &Path) -> Command {
        let mut command = self.command("resume");
        command.arg(dir);
        command
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args([verb, "--json", "--workers", &self.workers.to_string()]);
        if let Some(memory) = self.memory {
            command.args(["--memory", &memory.as_u64().to_string()]);
        }
        command
    }
}

/// Runs a command of [`Trawl`] to its end, watching the size of `dir`.
pub fn trawl(command: &mut Command, dir: &Path) -> Result<Measurement> {
    measure(command, dir, read_json, |_| Ok(()))
}

/// As [`trawl`], but five times a second it drops the files in `dir` from the system's file cache.
pub fn trawl_uncached(command: &mut Command, dir: &Path) -> Result<Measurement> {
    measure(command, dir, read_json, evict)
}

/// Linux drops a file's clean pages and starts to write the others, which the next call then drops.
#[cfg(target_os = "linux")]
fn evict(path: &Path) -> Result<()> {
    // The run may have deleted it.
    let Ok(file) = File::open(path) else { return Ok(()) };
    Ok(rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?)
}

#[cfg(not(target_os = "linux"))]
fn evict(_: &Path) -> Result<()> {
    bail!("--uncached needs Linux")
}

/// The bytes read and written so far by this process and the children that it has waited for.
fn device_traffic() -> Option<(u64, u64)> {
    let counters = std::fs::read_to_string("/proc/self/io").ok()?;
    let counter = |name| counters.lines().find_map(|line| line.strip_prefix(name)?.parse::<u64>().ok());
    let written = counter("write_bytes: ")?.saturating_sub(counter("cancelled_write_bytes: ")?);
    Some((counter("read_bytes: ")?, written))
}

pub fn read_json(status: ExitStatus, output: &str) -> Result<Answer> {
    let json: Value = serde_json::from_str(output).with_context(|| format!("no answer ({status})"))?;
    let text = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
    let number = |key: &str| json[key].as_u64().unwrap_or_default();
    Ok(Answer {
        verdict: text("verdict"),
        distinct: number("distinct"),
        depth: Some(number("depth")),
        trace: Some(json["trace"].as_array().map_or(0, Vec::len)),
        resumed_at: number("resumed_at"),
        sent: number("sent"),
        reused_states: number("reused_states"),
        error: text("error"),
    })
}

/// `java` is the command line up to, but without, the class `tlc2.TLC`.
pub fn tlc(java: &str, case: &Case, dir: &Path, workers: usize) -> Result<Measurement> {
    let words = shlex::split(java).unwrap_or_default();
    let (program, options) = words.split_first().context("--tlc is not a command line")?;
    let mut command = Command::new(program);
    command.args(options).args(["tlc2.TLC", "-noGenerateSpecTE", "-lncheck", "final"]);
    command.args(["-workers", &workers.to_string(), "-metadir"]).arg(dir);
    command.args(case.flags.split_whitespace()).arg("-config").arg(&case.config).arg(&case.module);
    measure(&mut command, dir, read_tlc, |_| Ok(()))
}

fn read_tlc(status: ExitStatus, output: &str) -> Result<Answer> {
    let verdict = match status.code() {
        Some(0) => "ok",
        Some(10) => "assumption",
        Some(11) => "deadlock",
        Some(12) => "invariant",
        Some(13) => "property",
        Some(14) => "assert",
        _ => "error",
    };
    let distinct = |line: &str| {
        let (_, rest) = line.split_once(" states generated, ")?;
        rest.split_once(" distinct states found")?.0.parse().ok()
    };
    let error = output.lines().find(|line| line.starts_with("Error"));
    Ok(Answer {
        verdict: verdict.to_owned(),
        distinct: output.lines().rev().find_map(distinct).unwrap_or_default(),
        error: error.map_or_else(|| status.to_string(), str::to_owned),
        ..Answer::default()
    })
}

fn measure(
    command: &mut Command,
    dir: &Path,
    read: fn(ExitStatus, &str) -> Result<Answer>,
    each_file: fn(&Path) -> Result<()>,
) -> Result<Measurement> {
    let mut stdout = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(File::try_clone(&stdout)?).stderr(Stdio::null());
    let (traffic_before, started) = (device_traffic(), Instant::now());
    let mut child = command.spawn().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let (ended, waiting) = crossbeam_channel::bounded(1);
    let mut peak_disk = 0;
    let (usage, elapsed) = thread::scope(|scope| {
        scope.spawn(move || ended.send((child.wait4(), started.elapsed())));
        loop {
            match waiting.recv_timeout(DISK_SAMPLE_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => peak_disk = peak_disk.max(disk_use(dir, each_file)?),
                ending => return anyhow::Ok(ending?),
            }
        }
    })?;
    let usage = usage?;
    let mut output = Vec::new();
    stdout.rewind()?;
    stdout.read_to_end(&mut output)?;
    Ok(Measurement {
        answer: read(usage.status, &String::from_utf8_lossy(&output))?,
        seconds: elapsed.as_secs_f64(),
        peak_memory: usage.rusage.maxrss,
        peak_disk,
        traffic: traffic_before
            .zip(device_traffic())
            .map(|(before, after)| (after.0 - before.0, after.1.saturating_sub(before.1))),
    })
}

/// Allocated bytes. Files come and go during the walk, so errors are expected.
fn disk_use(dir: &Path, each_file: fn(&Path) -> Result<()>) -> Result<u64> {
    let files: Vec<_> =
        WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_file()).collect();
    let bytes = files.iter().filter_map(|file| file.metadata().ok()).map(|data| data.blocks() * 512).sum();
    files.iter().try_for_each(|file| each_file(file.path()))?;
    Ok(bytes)
}
