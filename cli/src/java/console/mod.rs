//! TLC's messages, in TLC's order.

mod ending;
mod progress;

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use trawl_checker::{Event, Message, Order, Problem, Trace};

use super::flags::Voice;
use super::frame::{Class, frame};
use super::sany::{self, location};
use super::wording::GENERAL;
use super::{say, trace_files};

pub struct Console {
    voice: Voice,
    spec: PathBuf,
    user_file: Option<File>,
    stop: Arc<AtomicBool>,
    began: Instant,
    stage: Stage,
    /// What is held back until the model has loaded, since a real Java may yet take over.
    opening: Opening,
    dir: PathBuf,
    temporal: bool,
    next_progress: Duration,
    last_coverage: Duration,
    checkpoints: u64,
    /// A warning that `-messagesAsErrors` names, or a file that cannot be written, has ended the run.
    promoted: bool,
    /// The exit status of the first violation that the search went on past.
    first_violation: Option<u8>,
    /// Violations that wait for the line on the initial states.
    early: Vec<(Problem, Trace)>,
}

#[derive(Default)]
struct Opening {
    lines: Vec<String>,
    order: Option<Order>,
    warnings: Vec<Message>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Loading,
    Started,
    InitialStates,
    Recovering,
    Searching,
}

fn now() -> impl Display {
    chrono::Local::now().format("%Y-%m-%d %H:%M:%S")
}

impl Console {
    pub fn new(
        voice: Voice,
        lines: Vec<String>,
        spec: PathBuf,
        user_file: Option<File>,
        stop: Arc<AtomicBool>,
    ) -> Self {
        Self {
            next_progress: voice.progress_every.min(Duration::from_secs(3)),
            voice,
            spec,
            user_file,
            stop,
            began: Instant::now(),
            stage: Stage::Loading,
            opening: Opening { lines, ..Opening::default() },
            dir: PathBuf::new(),
            temporal: false,
            last_coverage: Duration::ZERO,
            checkpoints: 0,
            promoted: false,
            first_violation: None,
            early: Vec::new(),
        }
    }

    pub fn send(&self, code: u32, class: Class, body: impl Display) {
        say(frame(self.voice.tool, code, class, body));
    }

    pub fn inform(&self, code: u32, body: impl Display) {
        self.send(code, Class::Information, body);
    }

    pub fn hear(&mut self, event: Event) {
        if let Event::Violation(problem, _) = event {
            self.first_violation.get_or_insert(problem.kind.exit_code());
        }
        match event {
            Event::Parsed(order) => _ = self.opening.order.get_or_insert_with(|| order.clone()),
            Event::Warning(message) => self.warn(message),
            Event::Print(line) => match &self.user_file {
                Some(file) if writeln!(&*file, "{line}").is_ok() => {}
                _ => say(line),
            },
            Event::Started { dir } => {
                self.dir = dir.into();
                self.start(None);
            }
            Event::Searching { resuming, temporal_properties } => {
                self.temporal = temporal_properties > 0;
                if self.temporal {
                    let text = "Implied-temporal checking--satisfiability problem has";
                    self.inform(2212, format_args!("{text} {temporal_properties} branches."));
                }
                self.stage = if resuming { Stage::Recovering } else { Stage::InitialStates };
                match resuming {
                    true => self.inform(
                        2197,
                        format_args!("Starting recovery from checkpoint {}", self.dir.display()),
                    ),
                    false => self.inform(2189, "Computing initial states..."),
                }
            }
            Event::Progress(figures) => self.progress(figures),
            // The workers can be ahead of the news that the initial states are done.
            Event::Violation(problem, trace)
                if self.stage == Stage::InitialStates && trace.steps.len() > 1 =>
            {
                self.early.push((problem.clone(), trace.clone()));
            }
            Event::Violation(problem, trace) => drop(self.problem(problem, trace)),
            _ => {}
        }
    }

    /// Writes a simulated walk as a module.
    pub fn write_walk(&mut self, name: &str, trace: &Trace) {
        if let Err(cause) = trace_files::write_walk(name, trace, self.voice.width) {
            self.send(GENERAL, Class::Error, format_args!("cannot write {name}: {cause}"));
            self.promoted = true;
            self.stop.store(true, Ordering::SeqCst);
        }
    }

    /// Prints the opening, with the front end's problem if it had one.
    fn start(&mut self, problem: Option<&Problem>) {
        if self.stage == Stage::Loading {
            self.stage = Stage::Started;
            let Opening { lines, order, warnings } = std::mem::take(&mut self.opening);
            lines.iter().for_each(say);
            if self.voice.tool && order.is_some() {
                self.inform(2220, "Starting SANY...");
            }
            sany::report(&order.unwrap_or_default(), problem, &warnings, &self.spec);
            if self.voice.tool {
                self.inform(2219, "SANY finished.");
            }
            self.inform(2185, format_args!("Starting... ({})", now()));
        }
    }

    fn warn(&mut self, message: &Message) {
        let code = message.code.unwrap_or(GENERAL);
        let place = message.place.as_ref().map(|place| format!("\n{}", location(place))).unwrap_or_default();
        if self.voice.as_errors.contains(&code) {
            self.start(None);
            self.send(code, Class::Error, format_args!("{}{place}", sany::text(message)));
            self.promoted = true;
            self.stop.store(true, Ordering::SeqCst);
        } else if self.voice.no_warnings || self.voice.suppressed.contains(&code) {
        } else if self.stage == Stage::Loading {
            self.opening.warnings.push(message.clone());
        } else {
            self.send(code, Class::Warning, format_args!("{}{place}", sany::text(message)));
        }
    }
}
