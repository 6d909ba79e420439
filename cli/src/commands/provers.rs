//! `trawl prove` and `trawl apalache`: other people's tools, under a time limit and with trawl's JSON.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use trawl_checker::{Kind, Message, Problem, Request, Result};

use crate::args::{Apalache, Prove, Prover};
use crate::show::{self, diagnostic, inert, json};

/// The shell's status for a command that is not found.
const NOT_INSTALLED: u8 = 127;
const TOOL_FAILED: u8 = 75;

struct Tool {
    program: &'static str,
    variable: &'static str,
    reason: &'static str,
    /// From the exit code and all of the output: the kind of violation that it reports, if any.
    violation: fn(Option<i32>, &str) -> Option<Kind>,
}

const TLAPM: Tool = Tool {
    program: "tlapm",
    variable: "TLAPM_BIN",
    reason: "tlaps_not_installed",
    // Without --strict, which older releases lack, tlapm exits with 0 after failed obligations.
    violation: |code, output| {
        let failed = ["obligation failed", "obligations failed", "[ERROR]: Could not prove"];
        (failed.iter().any(|words| output.contains(words)) || matches!(code, Some(10 | 11)))
            .then_some(Kind::Liveness)
    },
};

const APALACHE: Tool = Tool {
    program: "apalache-mc",
    variable: "APALACHE_BIN",
    reason: "apalache_not_installed",
    violation: |code, output| {
        let kind = if output.contains("The outcome is: Deadlock") { Kind::Deadlock } else { Kind::Invariant };
        (code == Some(12)).then_some(kind)
    },
};

pub fn prove(prove: Prove, json: bool) -> Result<u8> {
    let include = prove.include.into_iter().flat_map(|dir| ["-I".into(), dir.into()]);
    run(&TLAPM, include.collect(), &prove.prover, json)
}

pub fn apalache(apalache: Apalache, json: bool) -> Result<u8> {
    let mut arguments = vec![OsString::from("check")];
    let beside = Request::new(&apalache.prover.spec).config.filter(|config| config.exists());
    arguments.extend(
        apalache
            .config
            .or(beside)
            .map(|path| ["--config=".into(), path.into_os_string()].into_iter().collect()),
    );
    if !apalache.invariants.is_empty() {
        arguments.push(format!("--inv={}", apalache.invariants.join(",")).into());
    }
    arguments.extend(apalache.length.map(|length| format!("--length={length}").into()));
    run(&APALACHE, arguments, &apalache.prover, json)
}

fn run(tool: &Tool, arguments: Vec<OsString>, prover: &Prover, json: bool) -> Result<u8> {
    let spec = Request::new(&prover.spec).spec;
    if !spec.is_file() {
        return Err(Problem::new(Kind::MissingModule, format!("there is no file {}", spec.display())));
    }
    let program =
        std::env::var_os(tool.variable).filter(|path| !path.is_empty()).unwrap_or(tool.program.into());
    let (mut command, began) = (Command::new(&program), Instant::now());
    command.args(arguments).args(&prover.arguments).arg(&spec);
    let (name, finished) = (program.display(), finish(command, prover.max_time));
    let skipped = finished.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound);
    let (verdict, status, error) = match &finished {
        Err(_) if skipped => {
            let text =
                format!("{name} is not installed; put {} on the PATH or set {}", tool.program, tool.variable);
            ("error", NOT_INSTALLED, Some(text))
        }
        Err(cause) => ("error", TOOL_FAILED, Some(format!("cannot run {name}: {cause}"))),
        Ok(Finished { status: None, .. }) => (
            "stopped",
            Kind::Interrupted.exit_code(),
            Some(format!("{name} was stopped by the time limit or a signal")),
        ),
        Ok(Finished { status: Some(status), stdout, stderr }) => {
            match (tool.violation)(status.code(), &format!("{stdout}{stderr}")) {
                Some(kind) => {
                    (kind.verdict().name(), kind.exit_code(), Some(format!("{name} rejects the spec")))
                }
                None if status.success() => ("ok", 0, None),
                None => ("error", TOOL_FAILED, Some(format!("{name} failed ({status})"))),
            }
        }
    };
    let Finished { stdout, stderr, status: tool_status } = finished.unwrap_or_default();
    if json {
        json::print(&json!({
            "ok": status == 0,
            "verdict": verdict,
            "error": error,
            "skipped": skipped,
            "reason": skipped.then_some(tool.reason),
            "tool_exit": tool_status.and_then(|status| status.code()),
            "stdout": stdout,
            "stderr": stderr,
            "seconds": began.elapsed().as_secs_f64(),
        }));
    } else {
        show::out(|out| write!(out, "{}", inert(stdout)));
        stderr.lines().for_each(|line| show::note(inert(line)));
        error.into_iter().for_each(|error| diagnostic::message(&Message::error(error)));
    }
    Ok(status)
}

#[derive(Default)]
struct Finished {
    /// `None` if it was stopped.
    status: Option<ExitStatus>,
    stdout: String,
    stderr: String,
}

/// Both tools start solvers, so a stop ends the whole process group. Files take the output,
/// because a pipe would stay open for as long as any solver lives.
fn finish(mut command: Command, limit: Duration) -> io::Result<Finished> {
    let scratch = || tempfile::tempfile().map_err(io::Error::other);
    let (stdout, stderr, stop, began) = (scratch()?, scratch()?, crate::signals::stop_flag(), Instant::now());
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.process_group(0).spawn()?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break Some(status);
        }
        if stop.load(Ordering::Relaxed) || began.elapsed() >= limit {
            kill_process_group(Pid::from_child(&child), Signal::KILL)?;
            child.wait()?;
            break None;
        }
        std::thread::sleep(Duration::from_millis(10));
    };
    let read = |mut file: File| {
        let mut bytes = Vec::new();
        file.rewind()
            .and_then(|()| file.read_to_end(&mut bytes))
            .map(|_| String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(Finished { status, stdout: read(stdout)?, stderr: read(stderr)? })
}
