//! What a run says while it goes on: a live display on a terminal, lines in a log.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use serde_json::json;
use trawl_checker::{Event, Figures, Forecast, Phase};

use super::{ago, bytes, count, diagnostic, inert, json, note, result, whole_seconds};
use crate::args::ProgressStyle;

/// A quick run shows no progress.
const QUIET: Duration = Duration::from_millis(900);

pub struct Display {
    style: ProgressStyle,
    began: Instant,
    dir: OnceLock<PathBuf>,
    live: OnceLock<ProgressBar>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    printer: Option<Printer>,
    /// When the next plain line is due.
    due: Duration,
    checkpoints: u64,
    /// The invariants and properties whose first violation has been told.
    violated: std::collections::HashSet<Option<String>>,
}

/// A thread that writes progress, so that a full pipe or a frozen terminal holds up nothing else.
struct Printer {
    jobs: SyncSender<Box<dyn FnOnce() + Send>>,
    done: Receiver<()>,
}

impl Printer {
    fn start() -> Self {
        let ((jobs, queue), (working, done)) =
            (mpsc::sync_channel::<Box<dyn FnOnce() + Send>>(16), mpsc::channel());
        // Without the thread there is no progress to see, and the run is none the worse.
        let _ = std::thread::Builder::new().spawn(move || {
            queue.into_iter().for_each(|job| job());
            drop(working);
        });
        Self { jobs, done }
    }
}

impl State {
    /// Drops the job if nobody has read the earlier ones.
    fn print(&mut self, job: impl FnOnce() + Send + 'static) {
        let _ = self.printer.get_or_insert_with(Printer::start).jobs.try_send(Box::new(job));
    }
}

impl Display {
    pub fn new(style: ProgressStyle) -> Self {
        Self {
            style,
            began: Instant::now(),
            dir: OnceLock::new(),
            live: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    pub fn hear(&self, event: Event) {
        let as_json = self.style == ProgressStyle::Json;
        let above = |print: &dyn Fn()| self.live.get().map_or_else(print, |live| live.suspend(print));
        let dir = || self.dir.get().map(|dir| dir.to_string_lossy()).unwrap_or_default();
        match event {
            Event::Progress(figures) => self.progress(figures),
            Event::Started { dir } => drop(self.dir.set(dir.into())),
            Event::Searching { resuming: true, .. } if as_json => {
                note(json!({"event": "resuming", "dir": dir()}))
            }
            Event::Searching { resuming: true, .. } => {
                note(format_args!("Resuming the unfinished run in {}.", inert(dir())));
            }
            Event::Warning(message) if as_json => {
                note(json::merge([json!({"event": "warning"}), json::message(message)]));
            }
            Event::Warning(message) => above(&|| diagnostic::message(message)),
            Event::Print(line) if as_json => note(json!({"event": "print", "text": line})),
            Event::Print(line) => above(&|| note(inert(line))),
            Event::Violation(problem, _)
                if self.state.lock().is_ok_and(|mut state| state.violated.insert(problem.name.clone())) =>
            {
                let headline = result::headline(problem).unwrap_or_default();
                match self.style {
                    ProgressStyle::None => {}
                    ProgressStyle::Json => note(json!({"event": "violation", "violated": problem.name})),
                    _ => above(&|| note(format_args!("{headline} The search goes on."))),
                }
            }
            _ => {}
        }
    }

    fn progress(&self, figures: &Figures) {
        let Ok(mut state) = self.state.lock() else { return };
        let elapsed = self.began.elapsed();
        let is_terminal =
            std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        match self.style {
            ProgressStyle::None => {}
            ProgressStyle::Json => {
                let line = json::merge([json!({"event": "progress"}), json::progress(figures)]);
                state.print(move || note(line));
            }
            _ if elapsed < QUIET => {}
            ProgressStyle::Auto if is_terminal => {
                let live = self.live.get_or_init(|| {
                    let style =
                        indicatif::ProgressStyle::with_template("{msg}").expect("the template is valid");
                    ProgressBar::no_length().with_style(style)
                });
                let (live, text) = (live.clone(), lines(figures).join("\n"));
                state.print(move || live.set_message(text));
            }
            // Often at first, then once a minute, and at once for the first checkpoint.
            _ if elapsed >= state.due || (state.checkpoints == 0 && figures.checkpoints > 0) => {
                state.due = elapsed + elapsed.min(Duration::from_secs(60));
                state.checkpoints = figures.checkpoints;
                let line = lines(figures).join("; ");
                state.print(move || note(line));
            }
            _ => {}
        }
    }

    /// Takes the live display off the screen, and gives a reader a moment to catch up.
    pub fn finish(&self) {
        let printer = self.state.lock().ok().and_then(|mut state| state.printer.take());
        if let Some(Printer { jobs, done }) = printer {
            if let Some(live) = self.live.get().cloned() {
                let _ = jobs.try_send(Box::new(move || live.finish_and_clear()));
            }
            drop(jobs);
            let _ = done.recv_timeout(Duration::from_secs(2));
        }
    }
}

/// Each fits 80 columns.
pub fn lines(figures: &Figures) -> [String; 4] {
    let phase = match figures.phase {
        _ if figures.reused_states > 0 => "scanning kept states",
        Phase::Setup => "constants and assumptions",
        Phase::InitialStates => "initial states",
        Phase::Expanding => "searching",
        Phase::Settling => "comparing with the disk",
        Phase::Analysing => "analysing the state graph",
    };
    let (time, depth) = (whole_seconds(figures.search_seconds.round()), count(figures.depth));
    let [distinct, generated, queued] =
        [figures.distinct + figures.unsettled, figures.generated, figures.queued + figures.unsettled]
            .map(count);
    let about = if figures.unsettled > 0 { "about " } else { "" };
    let [memory, budget, disk] = [figures.memory, figures.budget, figures.disk].map(bytes);
    let checkpoint = match figures.last_checkpoint {
        Some(at) => format!("checkpoint {}", ago(at)),
        None if figures.resumed_at > 0 => "no checkpoint since resuming".into(),
        None => "no checkpoint yet".into(),
    };
    if figures.walks > 0 {
        return [
            format!("[{time}] simulating, {} states/s", count(figures.generated_rate as u64)),
            format!("{} walks, {generated} generated", count(figures.walks)),
            format!("memory {memory} of {budget}"),
            "forecast: none for a simulation".into(),
        ];
    }
    [
        format!("[{time}] {phase}, depth {depth}, {} states/s", count(figures.rate as u64)),
        format!("{about}{distinct} distinct, {generated} generated, {queued} in the queue"),
        format!("memory {memory} of {budget}, disk {disk}, {checkpoint}"),
        figures.forecast().map_or("forecast: none in this phase".into(), forecast),
    ]
}

fn forecast(rest: Forecast) -> String {
    let time = |seconds: f64| {
        format!("{:#}", indicatif::HumanDuration(Duration::from_secs(seconds.ceil().min(1e10) as u64)))
    };
    let (least, disk) = (time(rest.least_seconds), bytes(rest.disk));
    match rest.most_seconds {
        Some(most) => format!(
            "forecast: {least} to {} more, likely {}, and {disk} of disk",
            time(most),
            time(rest.seconds)
        ),
        None => format!("forecast: at least {least} more; the levels still widen too fast to tell"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_run_does_not_say_that_it_has_no_checkpoint() {
        let mut figures = Figures::default();
        assert!(lines(&figures)[2].ends_with("no checkpoint yet"));
        figures.resumed_at = 5;
        assert!(lines(&figures)[2].ends_with("no checkpoint since resuming"));
    }
}
