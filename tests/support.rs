//! A scratch folder in which to write specs and run the binary.

use std::fmt;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// `TRAWL_BINARY` names another binary to test, such as a package's.
pub const TRAWL: &str = match option_env!("TRAWL_BINARY") {
    Some(binary) => binary,
    None => env!("CARGO_BIN_EXE_trawl"),
};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A project with `Count.tla`, and with `config` as `Count.cfg`.
    pub fn counting(config: &str) -> Self {
        let project = Self::new();
        project.write("Count.tla", COUNT);
        project.write("Count.cfg", config);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        // The tests must not depend on whether this machine has a Java.
        command.env("TRAWL_JAVA", "");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.command(TRAWL, arguments).output().unwrap().into()
    }

    /// Runs a command line, which is split as a shell would, and checks its exit status.
    #[track_caller]
    pub fn trawl(&self, line: &str, status: i32) -> Finished {
        let words = shlex::split(line).unwrap();
        let run = self.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(run.status, Some(status), "trawl {line}\n{run}");
        run
    }

    /// Starts a command, and returns once a line of its stderr holds `awaited`.
    pub fn start(&self, line: &str, awaited: &str) -> Running {
        let mut child = self.command(TRAWL, &line.split(' ').collect::<Vec<_>>()).spawn().unwrap();
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        let seen = stderr.by_ref().lines().any(|line| line.unwrap().contains(awaited));
        let running = Running { child, stderr };
        assert!(seen, "trawl {line} ended before it printed {awaited}");
        running
    }
}

/// A process that is held up as soon as it has filled the pipe of its stderr.
pub struct Running {
    child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Running {
    pub fn signal(mut self, signal: Signal) -> Finished {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.stderr.read_to_string(&mut stderr).unwrap();
        self.child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        Finished { status: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Two counters up to 3: 16 states, at depths up to 7.
const COUNT: &str = r#"---- MODULE Count ----
EXTENDS Naturals, TLC
VARIABLES x, y
Limit == 3
Init == x = 0 /\ y = 0
IncX(d) == x < Limit /\ x' = x + d /\ y' = y
IncY == y < Limit /\ y' = y + 1 /\ x' = x
Next == IncY \/ \E d \in {1} : IncX(d)
Spec == Init /\ [][Next]_<<x, y>>
Broken == x' = x + 1 /\ y' = IF x = 1 THEN y[1] ELSE y
Small == x < 2
Ends == <>(x = Limit)
====
"#;
pub const PASSES: &str = "SPECIFICATION Spec CHECK_DEADLOCK FALSE";
/// With a trace of three states.
pub const FAILS: &str = "SPECIFICATION Spec CHECK_DEADLOCK FALSE INVARIANT Small";

pub struct Finished {
    /// `None` after death by a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON\n{self}"))
    }

    /// Checks that stdout holds these texts, in this order.
    #[track_caller]
    pub fn prints(&self, texts: &[&str]) -> &Self {
        texts.iter().fold(self.stdout.as_str(), |rest, text| match rest.split_once(text) {
            Some((_, rest)) => rest,
            None => panic!("stdout lacks {text:?}\n{self}"),
        });
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}\n{self}");
        self
    }
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exit {:?}\n-- stdout\n{:.4000}\n-- stderr\n{:.4000}",
            self.status, self.stdout, self.stderr
        )
    }
}
