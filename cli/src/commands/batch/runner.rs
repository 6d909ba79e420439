//! Runs many checks within one budget of cores and memory.
//!
//! Each is a process, so that its memory is its own and its crash is too. Most models are small, so at first
//! they run side by side, each on a share, for a few seconds. Those that need more then go on from their
//! checkpoints one at a time, with everything.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::{Value, json};
use trawl_checker::{Kind, Problem, Report, Result, Stop, Verdict, runs};
use trawl_process::ProcessGroup;

use crate::args::{ProgressStyle, ResourceArgs};
use crate::show::{batch, inert, json, note, progress};

const FIRST_TURN: Duration = Duration::from_secs(3);
const LEAST_SHARE: u64 = 128 << 20;
const POLL: Duration = Duration::from_millis(2);

pub struct Job {
    pub name: String,
    /// Those of a `trawl check`.
    pub arguments: Vec<OsString>,
    pub dir: PathBuf,
    pub max_time: Option<Duration>,
}

pub struct Ending {
    /// `None` if the check gave no result.
    pub status: Option<u8>,
    /// What `--json` printed.
    pub result: Value,
    pub stderr: String,
    pub elapsed: Duration,
}

impl Ending {
    pub fn verdict(&self) -> Verdict {
        Verdict::deserialize(&self.result["verdict"]).unwrap_or(Verdict::Error)
    }

    fn interrupted() -> Self {
        let report = Report { stop: Some(Stop::Signal), ..Report::default() };
        Self {
            status: Some(report.exit_code()),
            result: json::value(&report),
            stderr: String::new(),
            elapsed: Duration::ZERO,
        }
    }
}

pub struct Runner<'a> {
    /// The checks' working directory. It is empty if it is this process's.
    pub root: &'a Path,
    pub resources: &'a ResourceArgs,
    /// Whether results and unfinished runs are discarded.
    pub fresh: bool,
    /// Whether an unfinished run is discarded if its model has changed.
    pub discards_changed: bool,
}

/// One process's worth of a job.
#[derive(Clone, Copy)]
struct Turn {
    job: usize,
    max_time: Option<Duration>,
    fresh: bool,
}

/// The flags go before a `--`, and after the others, since the last of a kind counts.
pub fn with_flags(
    arguments: &[OsString],
    flags: impl IntoIterator<Item = impl Into<OsString>>,
) -> Vec<OsString> {
    let (mut all, end) = (arguments.to_vec(), arguments.iter().position(|word| word == "--"));
    let end = end.unwrap_or(all.len());
    all.splice(end..end, flags.into_iter().map(Into::into));
    all
}

impl Runner<'_> {
    /// An ending for each job. After a signal, those that are left count as stopped.
    pub fn run(&self, jobs: &[Job]) -> Result<Vec<Ending>> {
        let run = || {
            let is_live = self.resources.progress == ProgressStyle::Auto && io::stderr().is_terminal();
            let style =
                indicatif::ProgressStyle::with_template("[{pos}/{len}] {wide_msg}").expect("it is valid");
            let mut pool = Pool {
                runner: self,
                jobs,
                workers: if self.resources.workers == 0 {
                    trawl_checker::cores()
                } else {
                    self.resources.workers.into()
                },
                memory: trawl_checker::fitting_memory(
                    self.resources.memory.map(|size| size.as_u64()),
                    |text| crate::show::diagnostic::message(&trawl_checker::Message::warning(text)),
                ),
                endings: jobs.iter().map(|_| Ending::interrupted()).collect(),
                group: ProcessGroup::new()?,
                stop: crate::signals::stop_flag(),
                bar: if is_live {
                    ProgressBar::new(jobs.len() as u64).with_style(style)
                } else {
                    ProgressBar::hidden()
                },
            };
            let turn = |job: usize| Turn { job, max_time: jobs[job].max_time, fresh: self.fresh };
            let mut turns: Vec<_> = (0..jobs.len()).map(turn).collect();
            let mut lanes = pool.workers.min(jobs.len()).min((pool.memory / LEAST_SHARE) as usize).max(1);
            while !turns.is_empty() {
                turns = pool.round(turns, std::mem::replace(&mut lanes, 1))?;
            }
            pool.bar.finish_and_clear();
            io::Result::Ok(pool.endings)
        };
        run().map_err(|cause| Problem::new(Kind::Storage, format!("cannot start a check: {cause}")))
    }
}

struct Pool<'a> {
    runner: &'a Runner<'a>,
    jobs: &'a [Job],
    workers: usize,
    memory: u64,
    endings: Vec<Ending>,
    group: ProcessGroup,
    stop: Arc<AtomicBool>,
    bar: ProgressBar,
}

struct Running {
    turn: Turn,
    child: Child,
    stdout: File,
    stderr: File,
    began: Instant,
}

impl Pool<'_> {
    /// Takes the turns, so many at a time, and returns those that must follow.
    fn round(&mut self, turns: Vec<Turn>, lanes: usize) -> io::Result<Vec<Turn>> {
        let (mut waiting, mut running, mut later) = (turns.into_iter(), Vec::<Running>::new(), Vec::new());
        let (mut is_stopping, mut shown) = (false, Instant::now());
        loop {
            if !is_stopping && self.stop.load(Ordering::SeqCst) {
                is_stopping = true;
                running
                    .iter()
                    .try_for_each(|each| kill_process(Pid::from_child(&each.child), Signal::TERM))?;
            }
            while !is_stopping
                && running.len() < lanes
                && let Some(turn) = waiting.next()
            {
                running.push(self.start(turn, lanes)?);
            }
            if running.is_empty() {
                later.sort_by_key(|turn: &Turn| turn.job);
                return Ok(if is_stopping { Vec::new() } else { later });
            }
            std::thread::sleep(POLL);
            for at in (0..running.len()).rev() {
                if let Some(status) = running[at].child.try_wait()? {
                    later.extend(self.finish(running.remove(at), status, lanes)?);
                }
            }
            if !self.bar.is_hidden() && shown.elapsed() > Duration::from_millis(250) {
                shown = Instant::now();
                self.show(&running);
            }
        }
    }

    fn start(&self, turn: Turn, lanes: usize) -> io::Result<Running> {
        let job = &self.jobs[turn.job];
        let limit = turn.max_time.into_iter().chain((lanes > 1).then_some(FIRST_TURN)).min();
        let mut flags = vec![
            format!("--workers={}", self.workers / lanes),
            format!("--memory={}", self.memory / lanes as u64),
        ];
        flags.extend(limit.map(|limit| format!("--max-time={}", humantime::format_duration(limit))));
        flags.extend(["--json", "--progress=none"].map(Into::into));
        flags.push(format!("--in-batch={}", if turn.fresh { "fresh" } else { "reuse" }));
        let arguments =
            with_flags(&with_flags(&job.arguments, flags), ["--dir".as_ref(), job.dir.as_os_str()]);
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(arguments)
            .current_dir(Path::new(".").join(self.runner.root))
            .env_remove("CLICOLOR_FORCE");
        let child =
            self.group.admit(&mut command).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        Ok(Running { turn, child, stdout, stderr, began: Instant::now() })
    }

    /// Notes how a turn ended, and returns the job's next if it needs one.
    fn finish(&mut self, mut running: Running, status: ExitStatus, lanes: usize) -> io::Result<Option<Turn>> {
        let (turn, elapsed) =
            (running.turn, self.endings[running.turn.job].elapsed + running.began.elapsed());
        let (stdout, stderr) = (contents(&mut running.stdout)?, contents(&mut running.stderr)?);
        let mut reader = serde_json::Deserializer::from_str(&stdout);
        reader.disable_recursion_limit();
        let mut ending = match (Value::deserialize(&mut reader), status.code()) {
            (Ok(result), Some(code)) => Ending { status: Some(code as u8), result, stderr, elapsed },
            // The signal came before the check could catch it.
            _ if self.stop.load(Ordering::SeqCst) => Ending::interrupted(),
            _ => {
                let problem = Problem::new(Kind::ToolFailed, format!("the check gave no result ({status})"));
                Ending { status: None, result: json::value(&problem.into()), stderr, elapsed }
            }
        };
        let (job, has_dir) = (&self.jobs[turn.job], ending.result["dir"].is_string());
        if has_dir {
            ending.result["dir"] = self.runner.root.join(&job.dir).to_string_lossy().into();
        }
        let is_changed = has_dir && ending.status == Some(Kind::Changed.exit_code());
        let next = match ending.status {
            _ if is_changed && self.runner.discards_changed && !turn.fresh => {
                Some(Turn { fresh: true, ..turn })
            }
            _ if lanes == 1 => None,
            _ if ending.result["stopped_by"] == "time_limit"
                && turn.max_time.is_none_or(|limit| limit > FIRST_TURN) =>
            {
                let max_time = turn.max_time.map(|limit| limit - FIRST_TURN);
                Some(Turn { max_time, fresh: turn.fresh && !has_dir, ..turn })
            }
            // Its share of the memory may be the cause.
            _ if ending.verdict() == Verdict::Error && !matches!(ending.status, Some(150 | 151)) => {
                Some(turn)
            }
            _ => None,
        };
        match next {
            None => self.tell(job, &ending),
            // What it said is not its last word, even if a signal now ends the batch.
            Some(_) if ending.verdict() == Verdict::Error => ending = Ending::interrupted(),
            Some(_) => ending.result["stopped_by"] = json!(Stop::Signal),
        }
        self.endings[turn.job] = ending;
        Ok(next)
    }

    fn tell(&self, job: &Job, ending: &Ending) {
        self.bar.inc(1);
        match self.runner.resources.progress {
            ProgressStyle::Json => {
                note(json!({"event": "result", "name": job.name, "verdict": ending.verdict()}))
            }
            ProgressStyle::Auto | ProgressStyle::Plain if self.bar.is_hidden() => {
                let (done, all) = (self.bar.position(), self.jobs.len());
                note(inert(format_args!("[{done}/{all}] {}: {}", job.name, batch::outcome(&ending.result))));
            }
            _ => {}
        }
    }

    fn show(&self, running: &[Running]) {
        let names: Vec<_> = running.iter().map(|each| inert(&self.jobs[each.turn.job].name)).collect();
        let status = match running {
            [only] => runs::status(&self.runner.root.join(&self.jobs[only.turn.job].dir)).ok(),
            _ => None,
        };
        let figures = status.map(|status| format!(": {}", progress::lines(&status.figures)[1]));
        self.bar.set_message(names.join(", ") + &figures.unwrap_or_default());
    }
}

fn contents(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
