//! TLC's messages, in TLC's order, plain or in the frames of `-tool`.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use trawl_checker::{
    During, Event, Figures, Kind, Lasso, Message, Phase, Problem, Report, Stop, Strategy, Trace, Verdict,
    state_text,
};

use super::flags::Voice;
use super::sany::{self, location};
use super::say;
use super::wording::{self, GENERAL};
use crate::show::count;

#[derive(Clone, Copy)]
pub enum Class {
    Information = 0,
    Error = 1,
    Warning = 3,
    State = 4,
}

/// What a JVM exits with after SIGTERM.
const TERMINATED: u8 = 143;

pub struct Console {
    voice: Voice,
    spec: PathBuf,
    user_file: Option<File>,
    stop: Arc<AtomicBool>,
    began: Instant,
    stage: Stage,
    dir: PathBuf,
    temporal: bool,
    next_progress: Duration,
    last_coverage: Duration,
    checkpoints: u64,
    /// A warning that `-messagesAsErrors` names, or a file that cannot be written, has ended the run.
    promoted: bool,
    /// Violations that wait for the line on the initial states.
    early: Vec<(Problem, Trace)>,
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

pub fn plural(number: u64) -> &'static str {
    if number == 1 { "" } else { "s" }
}

pub fn frame(tool: bool, code: u32, class: Class, body: impl Display) -> String {
    if tool {
        // A spec's own text must not end the frame.
        let body = body.to_string().replace("@!@!@", "@!@! @");
        return format!("@!@!@STARTMSG {code}:{} @!@!@\n{body}\n@!@!@ENDMSG {code} @!@!@", class as u8);
    }
    let prefix = match class {
        Class::Information => "",
        Class::Error => "Error: ",
        Class::Warning => "Warning: ",
        Class::State => "State ",
    };
    format!("{prefix}{body}")
}

impl Console {
    pub fn new(voice: Voice, spec: PathBuf, user_file: Option<File>, stop: Arc<AtomicBool>) -> Self {
        Self {
            next_progress: voice.progress_every.min(Duration::from_secs(3)),
            voice,
            spec,
            user_file,
            stop,
            began: Instant::now(),
            stage: Stage::Loading,
            dir: PathBuf::new(),
            temporal: false,
            last_coverage: Duration::ZERO,
            checkpoints: 0,
            promoted: false,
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
        match event {
            Event::Parsed(order) => {
                if self.voice.tool {
                    self.inform(2220, "Starting SANY...");
                }
                sany::announce(order);
            }
            Event::Warning(message) => self.warn(message),
            Event::Print(line) => match &self.user_file {
                Some(file) if writeln!(&*file, "{line}").is_ok() => {}
                _ => say(line),
            },
            Event::Started { dir } => {
                self.dir = dir.into();
                self.start();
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
        let states = trace.steps.iter().zip(1..).map(|(step, number): (_, u64)| {
            let (label, state) =
                (wording::label(trace.action(step)), state_text(&step.state(), self.voice.width));
            format!("\\* {label}\nSTATE_{number} == \n{state}\n\n\n")
        });
        let text = format!(
            "---------------- MODULE {name} -----------------\n{}{}\n",
            states.collect::<String>(),
            "=".repeat(49)
        );
        if let Err(cause) = std::fs::write(name, text) {
            self.send(GENERAL, Class::Error, format_args!("cannot write {name}: {cause}"));
            self.promoted = true;
            self.stop.store(true, Ordering::SeqCst);
        }
    }

    fn start(&mut self) {
        if self.stage == Stage::Loading {
            self.stage = Stage::Started;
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
            self.send(code, Class::Error, format_args!("{}{place}", sany::text(message)));
            self.promoted = true;
            self.stop.store(true, Ordering::SeqCst);
        } else if self.voice.no_warnings || self.voice.suppressed.contains(&code) {
        } else if self.stage == Stage::Loading {
            sany::list(Some(message).into_iter());
        } else {
            self.send(code, Class::Warning, format_args!("{}{place}", sany::text(message)));
        }
    }

    /// Says that the initial states are done, or the recovery is, if that is news.
    fn reach_search(&mut self, figures: &Figures) {
        let Figures { initial, distinct, queued, .. } = *figures;
        let generated = figures.init_coverage.as_ref().map_or(initial, |init| init.generated);
        match self.stage {
            Stage::InitialStates if generated > initial => {
                let states = format!(
                    "{generated} state{} generated, with {initial} of them distinct",
                    plural(generated)
                );
                self.inform(2191, format_args!("Finished computing initial states: {states} at {}.", now()));
            }
            Stage::InitialStates => {
                let states = format!("{initial} distinct state{}", plural(initial));
                self.inform(
                    2190,
                    format_args!("Finished computing initial states: {states} generated at {}.", now()),
                );
            }
            Stage::Recovering => {
                self.inform(
                    2198,
                    format_args!("Recovery completed. {distinct} states examined. {queued} states on queue."),
                );
            }
            _ => return,
        }
        self.stage = Stage::Searching;
        for (problem, trace) in std::mem::take(&mut self.early) {
            self.problem(&problem, &trace);
        }
    }

    fn progress(&mut self, figures: &Figures) {
        let elapsed = self.began.elapsed();
        if figures.phase > Phase::InitialStates {
            self.reach_search(figures);
        }
        if elapsed >= self.next_progress {
            self.next_progress = elapsed + self.voice.progress_every;
            match self.stage {
                Stage::Searching => self.progress_line(figures, true),
                _ => self.inform(2269, format_args!("Computed {} initial states...", figures.generated)),
            }
        }
        if self
            .voice
            .coverage_every
            .is_some_and(|every| elapsed >= self.last_coverage + every.max(Duration::from_secs(60)))
        {
            self.last_coverage = elapsed;
            self.coverage(figures);
        }
        if figures.checkpoints > std::mem::replace(&mut self.checkpoints, figures.checkpoints) {
            self.checkpointed();
        }
    }

    fn checkpointed(&self) {
        self.inform(2195, format_args!("Checkpointing of run {}", self.dir.display()));
        self.inform(2196, format_args!("Checkpointing completed at ({})", now()));
    }

    fn progress_line(&self, figures: &Figures, with_rates: bool) {
        if let Strategy::Simulation(_) = self.voice.strategy {
            let (generated, walks) = (figures.generated, figures.walks);
            let unknown = "-1 distinct states found, -1 states left on queue.";
            return match self.voice.tool {
                true => self.inform(
                    2209,
                    format_args!("Progress({walks}) at {}: {generated} states generated, {unknown}", now()),
                ),
                false => self.inform(
                    2209,
                    format_args!("Progress: {generated} states checked, {walks} traces generated."),
                ),
            };
        }
        let rate = |each_second: f64, unit| match with_rates {
            true => format!(" ({} {unit}/min)", count((each_second * 60.0) as u64)),
            false => String::new(),
        };
        let generated =
            format!("{} states generated{}", count(figures.generated), rate(figures.generated_rate, "s"));
        let distinct =
            format!("{} distinct states found{}", count(figures.distinct), rate(figures.rate, "ds"));
        let (depth, queued) = (figures.depth, count(figures.queued));
        self.inform(
            2200,
            format_args!(
                "Progress({depth}) at {}: {generated}, {distinct}, {queued} states left on queue.",
                now()
            ),
        );
    }

    fn coverage(&self, figures: &Figures) {
        self.inform(2201, format_args!("The coverage statistics at {}", now()));
        super::coverage::lines(figures).into_iter().for_each(|(code, line)| self.inform(code, line));
        self.inform(2202, "End of statistics.");
    }

    fn wording(&self, problem: &Problem, trace: &Trace) -> wording::Wording {
        let initial = if let [only] = &trace.steps[..] {
            Some(state_text(&only.state(), self.voice.width))
        } else {
            None
        };
        wording::of(problem, initial.as_deref())
    }

    /// Prints a problem with its trace, and returns its exit status.
    fn problem(&self, problem: &Problem, trace: &Trace) -> u8 {
        let wording = self.wording(problem, trace);
        self.send(wording.code, Class::Error, &wording.text);
        if !trace.steps.is_empty() && !wording::is_initial(wording.code) {
            self.trace(trace);
        }
        if !problem.stack.is_empty() && matches!(problem.kind, Kind::Assert(_) | Kind::Evaluation(_)) {
            self.send(2103, Class::Error, wording::stack(problem));
        }
        wording.status
    }

    fn trace(&self, trace: &Trace) {
        match trace.lasso {
            Some(_) => {
                self.send(2264, Class::Error, "The following behavior constitutes a counter-example:\n")
            }
            None => self.send(2121, Class::Error, "The behavior up to this point is:"),
        }
        crate::show::raw_out(|out| {
            trace.steps.iter().zip(1..).try_for_each(|(step, number): (_, u64)| {
                let (label, state) =
                    (wording::label(trace.action(step)), state_text(&step.state(), self.voice.width));
                writeln!(
                    out,
                    "{}",
                    frame(self.voice.tool, 2217, Class::State, format_args!("{number}: {label}\n{state}\n"))
                )
            })
        });
        match trace.lasso {
            None => {}
            Some(Lasso::Stutter) => {
                self.send(2218, Class::State, format_args!("{}: Stuttering", trace.steps.len() + 1))
            }
            Some(Lasso::Back { step, action }) => {
                let (number, label) = (step + 1, wording::label(trace.actions.get(action)));
                match self.voice.tool {
                    true => self.send(2122, Class::State, format_args!("{number}: Back to state: {label}\n")),
                    false => say(format_args!("Back to state {number}: {label}\n")),
                }
            }
        }
    }

    /// Prints the verdict, and returns the exit status.
    pub fn verdict(&mut self, report: &Report) -> u8 {
        let (figures, problem) = (&report.figures, report.problem.as_deref().filter(|_| !report.went_on));
        let kind = problem.map(|problem| problem.kind);
        if let Some(problem) = problem.filter(|problem| problem.kind.exit_code() == Kind::Syntax.exit_code())
        {
            sany::errors(problem, &self.spec);
        }
        self.start();
        let in_init = problem.is_some_and(|problem| {
            report.trace.steps.is_empty() && problem.kind != Kind::Postcondition
                || wording::is_initial(self.wording(problem, &report.trace).code)
        });
        if !in_init && (figures.phase > Phase::InitialStates || !report.resumable) {
            self.reach_search(figures);
        } else if matches!(kind, Some(Kind::Evaluation(During::Init) | Kind::Assert(During::Init))) {
            self.stage = Stage::Searching;
        } else if figures.phase <= Phase::InitialStates || !report.trace.steps.is_empty() {
            self.stage = Stage::Started;
        }
        let cycles = self.temporal && (report.verdict() == Verdict::Ok || kind == Some(Kind::Liveness));
        if cycles {
            self.progress_line(figures, false);
            let space =
                format!("the {} state space", if figures.queued == 0 { "complete" } else { "current" });
            let states = format!("{} total distinct states", figures.distinct);
            self.inform(
                2192,
                format_args!("Checking temporal properties for {space} with {states} at ({})", now()),
            );
        }
        let mut status = problem.map_or(0, |problem| self.problem(problem, &report.trace));
        if cycles {
            self.inform(2267, format_args!("Finished checking temporal properties in 00s at {}", now()));
        }
        if let Some(afterwards) = &report.afterwards {
            let failed = self.problem(afterwards, &Trace::default());
            status = if status == 0 { failed } else { status };
        }
        match report.stop {
            _ if self.promoted => return 255,
            Some(stop) if self.voice.strategy != Strategy::Exhaustive => {
                if stop == Stop::Signal {
                    return TERMINATED;
                } else if let Strategy::DepthFirst(depth) = self.voice.strategy {
                    self.send(
                        GENERAL,
                        Class::Warning,
                        format_args!("The search to depth {depth} is not a complete check."),
                    );
                }
            }
            Some(stop @ (Stop::Signal | Stop::TimeLimit)) => {
                let text = format!(
                    "The search was stopped and is not complete. To go on: -recover {}",
                    self.dir.display()
                );
                self.send(GENERAL, Class::Warning, text);
                return if stop == Stop::Signal { TERMINATED } else { 0 };
            }
            _ if status == 0 => self.success(figures),
            _ => {}
        }
        status
    }

    fn success(&self, figures: &Figures) {
        let text = "Model checking completed. No error has been found.\n  \
            Estimates of the probability that TLC did not check all reachable states\n  \
            because two distinct states had the same fingerprint:\n  calculated (optimistic):  val =";
        self.inform(2193, format_args!("{text} {:.1E}", figures.collision_probability));
    }

    pub fn finish(&self, figures: &Figures) {
        if self.stage == Stage::Searching {
            if self.voice.coverage_every.is_some() {
                self.coverage(figures);
            }
            if self.voice.tool || matches!(self.voice.strategy, Strategy::Simulation(_)) {
                self.progress_line(figures, true);
            }
            let Figures { generated, distinct, queued, depth, .. } = figures;
            let counts = format!("{generated} states generated, {distinct} distinct states found");
            let (seed, aril) = self.voice.seed;
            match self.voice.strategy {
                Strategy::Exhaustive => {
                    self.inform(2199, format_args!("{counts}, {queued} states left on queue."));
                    self.inform(2194, format_args!("The depth of the complete state graph search is {depth}."));
                }
                Strategy::DepthFirst(_) => self.inform(2204, format_args!("{counts}.")),
                Strategy::Simulation(_) => self.inform(
                    2210,
                    format_args!("The number of states generated: {generated}\nSimulation using seed {seed} and aril {aril}"),
                ),
            }
        }
        let elapsed = self.began.elapsed();
        let time =
            if self.voice.tool { format!("{}ms", elapsed.as_millis()) } else { wording::duration(elapsed) };
        self.inform(2186, format_args!("Finished in {time} at ({})", now()));
    }
}
