//! Interruptions of real runs. Each must end in the model's answer or in an error that says why.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use clap::Args;
use walkdir::WalkDir;

use crate::bench::{Bench, SPILLING_ROW};
use crate::case::Case;
use crate::measure::{self, Trawl};

/// A ballast larger than this means that the file system is not a small one made for the test.
const LARGEST_BALLAST: ByteSize = ByteSize::gib(2);
/// Budgets in which a run spills, for use without `--memory`.
const SMALL_BUDGETS: [ByteSize; 3] = [ByteSize::mib(64), ByteSize::mib(96), ByteSize::mib(128)];

fn spilling(bench: &Bench) -> Result<Trawl> {
    Ok(Trawl { memory: bench.memory.or(Some(SMALL_BUDGETS[0])), ..bench.trawl()? })
}

#[derive(Args)]
pub struct KillOptions {
    /// Start runs until this many have been killed
    #[arg(long, default_value_t = 100)]
    kills: u32,
    /// The longest time from a start to its kill, in seconds
    #[arg(long, default_value_t = 4.0)]
    longest: f64,
}

pub fn kill(bench: &Bench, options: &KillOptions) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(bench.seed);
    let mut kills = 0;
    for case in bench.answered_cases(SPILLING_ROW)?.iter().cycle() {
        let dir = bench.scratch()?;
        let earlier_kills = kills;
        let answer = loop {
            let memory = bench.memory.or(random.choice(SMALL_BUDGETS));
            let trawl = Trawl { workers: random.usize(1..=2 * bench.workers), memory, ..bench.trawl()? };
            let mut command = trawl.check(case, dir.path())?;
            let mut stdout = tempfile::NamedTempFile::new()?;
            command.args(["--checkpoint-every", "1s"]).stderr(Stdio::null());
            let mut child = command.stdout(stdout.as_file_mut().try_clone()?).spawn()?;
            if kills < options.kills {
                thread::sleep(Duration::from_secs_f64(options.longest * random.f64()));
                if child.try_wait()?.is_none() {
                    child.kill()?;
                    child.wait()?;
                    kills += 1;
                    continue;
                }
            }
            break measure::read_json(child.wait()?, &fs::read_to_string(stdout.path())?)?;
        };
        case.judge(&answer)?;
        let survived = kills - earlier_kills;
        println!("{}: right after {survived} kills, last resumed at {}", case.id, answer.resumed_at);
        if kills >= options.kills {
            break;
        }
    }
    Ok(())
}

#[derive(Args)]
pub struct DamageOptions {
    /// When to stop the run that is then damaged [default: half of the time of a whole run]
    #[arg(long, value_name = "TIME")]
    stop_after: Option<String>,
}

#[derive(Clone, Copy, Debug)]
enum Harm {
    FlipBit,
    CutShort,
    Delete,
}

pub fn damage(bench: &Bench, options: &DamageOptions) -> Result<()> {
    let trawl = spilling(bench)?;
    let mut random = fastrand::Rng::with_seed(bench.seed);
    for case in &bench.answered_cases(SPILLING_ROW)? {
        let stop_after = options.stop_after.clone().map_or_else(|| half_time(bench, &trawl, case), Ok)?;
        let stopped = bench.scratch()?;
        let mut command = trawl.check(case, stopped.path())?;
        command.args(["--checkpoint-every", "1s", "--max-time", &stop_after]);
        let verdict = measure::trawl(&mut command, stopped.path())?.answer.verdict;
        ensure!(verdict == "stopped", "{}: the run did not stop but ended with {verdict}", case.id);
        let files = files_under(stopped.path())?;
        for harm in [Harm::FlipBit, Harm::CutShort, Harm::Delete] {
            for file in &files {
                let copy = bench.scratch()?;
                copy_files(&files, stopped.path(), copy.path())?;
                if !inflict(harm, &copy.path().join(file), &mut random)? {
                    continue;
                }
                let what = format!("{}: {harm:?} {}", case.id, file.display());
                let mut resume = trawl.resume(copy.path());
                let answer = measure::trawl(&mut resume, copy.path()).context(what.clone())?.answer;
                if answer.verdict == "error" && !answer.error.is_empty() {
                    println!("{what}: {}", answer.error);
                } else {
                    case.judge(&answer).context(what.clone())?;
                    println!("{what}: right, resumed at {}", answer.resumed_at);
                }
            }
        }
    }
    Ok(())
}

fn half_time(bench: &Bench, trawl: &Trawl, case: &Case) -> Result<String> {
    let dir = bench.scratch()?;
    let run = measure::trawl(&mut trawl.check(case, dir.path())?, dir.path())?;
    case.judge(&run.answer)?;
    Ok(format!("{:.0}ms", 500.0 * run.seconds))
}

fn files_under(root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(root)?.to_owned());
        }
    }
    Ok(files)
}

fn copy_files(files: &[PathBuf], from: &Path, to: &Path) -> Result<()> {
    for file in files {
        fs::create_dir_all(to.join(file.parent().unwrap_or(Path::new(""))))?;
        fs::copy(from.join(file), to.join(file))?;
    }
    Ok(())
}

/// False if the file is empty and so cannot be harmed in this way.
fn inflict(harm: Harm, path: &Path, random: &mut fastrand::Rng) -> Result<bool> {
    let mut bytes = fs::read(path)?;
    let length = bytes.len();
    match harm {
        Harm::Delete => return Ok(fs::remove_file(path).map(|()| true)?),
        _ if length == 0 => return Ok(false),
        Harm::FlipBit => bytes[random.usize(..length)] ^= 1 << random.u8(..8),
        Harm::CutShort => bytes.truncate(random.usize(..length)),
    }
    fs::write(path, bytes)?;
    Ok(true)
}

#[derive(Args)]
pub struct FullDiskOptions {
    /// How much of the file system is free for the first attempt; one trial for each
    #[arg(long, value_delimiter = ',', default_value = "0,1MiB,16MiB,48MiB")]
    room: Vec<ByteSize>,
}

pub fn full_disk(bench: &Bench, options: &FullDiskOptions) -> Result<()> {
    let trawl = spilling(bench)?;
    for case in &bench.answered_cases(SPILLING_ROW)? {
        for room in &options.room {
            let scratch = bench.scratch()?;
            let (dir, ballast) = (scratch.path().join("run"), scratch.path().join("ballast"));
            fill(&ballast, *room)?;
            let attempt = || {
                let mut command = trawl.check(case, &dir)?;
                measure::trawl(command.args(["--checkpoint-every", "1s"]), &dir).map(|run| run.answer)
            };
            let first = attempt()?;
            let stopped = ["error", "stopped"].contains(&first.verdict.as_str());
            ensure!(stopped, "{}: ended with {} in {room}; give it less room", case.id, first.verdict);
            fs::remove_file(&ballast)?;
            let second = attempt()?;
            case.judge(&second)?;
            let resumed_at = second.resumed_at;
            println!(
                "{} in {room}: {} {}; then right, from {resumed_at}",
                case.id, first.verdict, first.error
            );
        }
    }
    Ok(())
}

/// Fills the file system with one file, but for `room`.
fn fill(ballast: &Path, room: ByteSize) -> Result<()> {
    let mut file = File::create(ballast)?;
    let block = vec![0x5a; 1 << 20];
    for _ in 0..LARGEST_BALLAST.as_u64() >> 20 {
        match file.write_all(&block) {
            Err(error) if error.kind() == std::io::ErrorKind::StorageFull => {
                return Ok(file.set_len(file.metadata()?.len().saturating_sub(room.as_u64()))?);
            }
            written => written?,
        }
    }
    bail!("--scratch has more than {LARGEST_BALLAST} free; see scripts/small-disk")
}
