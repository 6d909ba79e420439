//! What TLC prints once it has an answer: the verdict, its trace and the totals.

use trawl_checker::{
    During, Figures, Kind, Lasso, Phase, Problem, Report, Stop, Strategy, Trace, Verdict, state_text,
};

use super::{Console, Stage, now};
use crate::java::frame::{Class, frame};
use crate::java::say;
use crate::java::wording::{self, GENERAL};

/// What a JVM exits with after SIGTERM.
const TERMINATED: u8 = 143;

impl Console {
    /// Prints the verdict, and returns the exit status.
    pub fn verdict(&mut self, report: &Report) -> u8 {
        let (figures, problem) = (&report.figures, report.problem.as_deref().filter(|_| !report.went_on));
        let kind = problem.map(|problem| problem.kind);
        self.start(problem.filter(|problem| problem.kind.exit_code() == Kind::Syntax.exit_code()));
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
        if let Some(first) = report.problem.as_ref().filter(|_| report.went_on) {
            status = self.wording(first, &report.trace).status;
        }
        if self.promoted {
            return 255;
        }
        for line in crate::show::result::skipped(report) {
            self.send(GENERAL, Class::Warning, line);
        }
        let recover = if report.resumable {
            format!(" To go on: -recover {}", self.dir.display())
        } else {
            String::new()
        };
        let warn = |text: &dyn std::fmt::Display| {
            self.send(GENERAL, Class::Warning, format_args!("{text}{recover}"))
        };
        match (report.stop, self.voice.strategy) {
            (None, _) if report.verdict() == Verdict::Ok => self.success(figures),
            (None, _) if report.resumable => warn(&"The run keeps its checkpoint."),
            // Something was skipped, which is neither a pass nor a stop that the user asked for.
            (None, _) if status == 0 => return report.exit_code(),
            (None, _) => {}
            (Some(Stop::Bound), Strategy::DepthFirst(depth)) => {
                warn(&format_args!("The search to depth {depth} is not a complete check."));
            }
            (Some(_), Strategy::Simulation(_)) => {
                warn(&"A simulation is not a complete check: states were left unexplored.")
            }
            (Some(_), _) => warn(&"The search was stopped and is not complete: states were left unexplored."),
        }
        let is_violated = figures.violations > 0;
        match report.stop {
            Some(Stop::Signal) => TERMINATED,
            _ if status == 0 && is_violated => self.first_violation.unwrap_or(Kind::Invariant.exit_code()),
            _ => status,
        }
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

    fn success(&self, figures: &Figures) {
        let text = "Model checking completed. No error has been found.\n  \
            Estimates of the probability that TLC did not check all reachable states\n  \
            because two distinct states had the same fingerprint:\n  calculated (optimistic):  val =";
        self.inform(2193, format_args!("{text} {:.1E}", figures.collision_probability));
    }

    /// Prints a problem with its trace, and returns its exit status.
    pub(super) fn problem(&self, problem: &Problem, trace: &Trace) -> u8 {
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

    fn wording(&self, problem: &Problem, trace: &Trace) -> wording::Wording {
        let initial = if let [only] = &trace.steps[..] {
            Some(state_text(&only.state(), self.voice.width))
        } else {
            None
        };
        wording::of(problem, initial.as_deref())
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
}
