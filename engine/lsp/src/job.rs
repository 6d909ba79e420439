//! A check in a process of its own.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;

use crossbeam_channel::Sender;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use trawl_process::ProcessGroup;

use crate::model::Model;

/// A spec may print without end, and an editor keeps its whole log.
const MOST_PRINTED: usize = 1000;

/// What the server's other threads tell it of a model.
pub enum Event {
    Progress(Value),
    Printed(String),
    /// The process has closed its output. Here is its JSON, or else the last of its stderr.
    Ended(Result<Value, String>),
    /// Its saved runs.
    Listed(Vec<Value>),
}

pub struct Job {
    child: Child,
    is_stopping: bool,
    /// Ends the process with the server, however that ends.
    _group: ProcessGroup,
}

impl Job {
    pub fn start(mut command: Command, model: Model, events: Sender<(Model, Event)>) -> io::Result<Self> {
        let group = ProcessGroup::new()?;
        let mut child = group.admit(&mut command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let output = thread::Builder::new().spawn(|| io::read_to_string(stdout))?;
        thread::Builder::new().spawn(move || {
            let tell = |event| drop(events.send((model.clone(), event)));
            let (mut printed, mut complaint) = (0, String::new());
            for line in BufReader::new(stderr).split(b'\n').map_while(Result::ok) {
                let event: Value = serde_json::from_slice(&line).unwrap_or_default();
                match (event["event"].as_str(), event["text"].as_str()) {
                    (Some("progress"), _) => tell(Event::Progress(event)),
                    (Some("print"), Some(text)) if printed <= MOST_PRINTED => {
                        let text = if printed < MOST_PRINTED { text } else { "Further output is not shown." };
                        tell(Event::Printed(text.to_owned()));
                        printed += 1;
                    }
                    (None, _) if complaint.len() < 2000 => {
                        complaint.extend([&*String::from_utf8_lossy(&line), "\n"])
                    }
                    _ => {}
                }
            }
            let output = output.join().ok().and_then(Result::ok).unwrap_or_default();
            let report =
                serde_json::from_str(&output).ok().filter(|report: &Value| report["verdict"].is_string());
            tell(Event::Ended(report.ok_or(complaint)));
        })?;
        Ok(Self { child, is_stopping: false, _group: group })
    }

    /// Asks for a checkpoint and an end. It is harmless to ask again.
    pub fn stop(&mut self) {
        self.is_stopping = true;
        // The child is waited for only in `finish`, so its number is still its own.
        let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
    }

    /// The report, which says `ok` only if the process said so and also exited with 0.
    pub fn finish(mut self, output: Result<Value, String>) -> Value {
        let status = self.child.wait();
        let is_success = status.as_ref().is_ok_and(|status| status.success());
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        match output {
            Ok(report) if is_success || report["verdict"] != "ok" => report,
            _ if self.is_stopping => json!({"ok": false, "verdict": "stopped", "stopped_by": "signal"}),
            output => {
                let error =
                    format!("the check gave no result ({status})\n{}", output.err().unwrap_or_default());
                json!({"ok": false, "verdict": "error", "error": error.trim_end()})
            }
        }
    }
}
