//! What a run says at its end.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use trawl_value::State;

use crate::figures::Figures;
use crate::message::Message;
use crate::problem::Problem;
use crate::setup::Setup;
use crate::trace::{Step, Trace};
use crate::verdict::{Discharge, Kind, Obligation, Verdict, judge};
use crate::why::Reason;

/// Why a search ended early without a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The caller set the `stop` flag.
    Signal,
    /// [`Options::max_time`](crate::Options::max_time) was up.
    TimeLimit,
    /// The spec evaluated `TLCSet("exit", TRUE)`.
    Model,
    /// A simulation or a depth-first search has gone as far as it was asked to.
    Bound,
}

/// The result of a check.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Each obligation, and what became of it. Empty if the model did not load.
    pub checked: Vec<Obligation>,
    /// The violation, or what kept the model from being checked.
    pub problem: Option<Box<Problem>>,
    /// What failed after `problem`: a postcondition, the building of its trace, or a dump.
    pub afterwards: Option<Box<Problem>>,
    /// Why the search ended early, if no problem ended it.
    pub stop: Option<Stop>,
    /// The behaviour that leads to `problem`, through the configuration's ALIAS.
    pub trace: Trace,
    /// The same states without the ALIAS, if there is one.
    pub unaliased: Option<Vec<Step>>,
    /// Why `problem` is one or, after a pass, why actions were never taken. Empty if that could not be worked out.
    pub why: Vec<Reason>,
    /// The counts at the end.
    pub figures: Figures,
    /// The answer to [`Variation::ctl`](crate::Variation::ctl).
    pub ctl: Option<CtlAnswer>,
    /// The names of the obligations that were skipped.
    pub unchecked: Vec<String>,
    /// What repeats the random draws and walks.
    pub seed: Option<u64>,
    /// Whether the search went on past `problem`, which was sent as an [`Event::Violation`](crate::Event).
    pub went_on: bool,
    /// The violations that it went on past, by what they violate.
    pub groups: Vec<Group>,
    /// The first hundred warnings of the run's last process.
    pub warnings: Vec<Message>,
    /// What was checked, if the model loaded.
    pub setup: Option<Setup>,
    /// Whether it is an earlier run's, under [`Options::skip_unchanged`](crate::Options::skip_unchanged).
    pub unchanged: bool,
    /// Whether the run directory holds a run that can go on.
    pub resumable: bool,
    /// The run directory.
    pub dir: Option<PathBuf>,
    /// The model's files that now differ from the copies that were checked.
    pub outdated: Vec<PathBuf>,
    /// Wall time of the process that made the report.
    pub seconds: f64,
}

impl Report {
    /// The answer. See [`judge`].
    pub fn verdict(&self) -> Verdict {
        self.judgement().0
    }

    /// The status with which `trawl check` exits.
    pub fn exit_code(&self) -> u8 {
        self.judgement().1
    }

    fn judgement(&self) -> (Verdict, u8) {
        let problem = self.problem.as_ref().map(|problem| problem.kind);
        judge(&self.checked, problem.or(self.stop.map(|_| Kind::Interrupted)))
    }

    /// Whether it says something of the spec, and not of the machine or the command.
    pub(crate) fn is_of_spec(&self) -> bool {
        self.problem
            .as_ref()
            .is_none_or(|problem| !matches!(problem.kind, Kind::Storage | Kind::Usage | Kind::Changed))
    }

    pub(crate) fn set_checked(&mut self, checked: Vec<Obligation>) {
        let skipped = checked.iter().filter(|each| matches!(each.result, Discharge::Skipped(_)));
        self.unchecked = skipped.map(|each| each.name.clone()).collect();
        self.checked = checked;
    }

    /// The name of the invariant, property or postcondition that is false.
    pub fn violated(&self) -> Option<&str> {
        self.problem.as_ref().filter(|problem| problem.kind.verdict() != Verdict::Error)?.name.as_deref()
    }

    /// The values of the model's own variables at a step of the trace.
    pub fn variables_at(&self, step: usize) -> Option<State> {
        self.unaliased.as_ref().unwrap_or(&self.trace.steps).get(step).map(Step::state)
    }
}

impl From<Box<Problem>> for Report {
    fn from(problem: Box<Problem>) -> Self {
        Self { problem: Some(problem), ..Self::default() }
    }
}

/// The violations of one invariant or property.
#[derive(Clone, Debug)]
pub struct Group {
    /// How many there are.
    pub count: u64,
    pub(crate) result: RunResult,
}

impl Group {
    /// The one with the shortest trace. Only the problem, its trace and its reasons are filled in.
    pub fn shortest(&self) -> &Report {
        &self.result.report
    }
}

/// What a complete search says of [`Variation::ctl`](crate::Variation::ctl). The report's trace is
/// a witness if the formula holds, and else a counterexample, where one path can be either.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CtlAnswer {
    /// As it was given.
    pub formula: String,
    /// Whether it holds in every initial state.
    pub holds: bool,
    /// Whether it holds in one at least.
    pub holds_in_any: bool,
    /// How many reachable states it holds in.
    pub satisfying: u64,
}

/// All that a run directory keeps of a run's end.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunResult {
    pub report: Report,
    /// The trace as the evaluator reads it.
    pub raw_trace: trawl_explore::Trace,
}

impl RunResult {
    /// Makes a group's violation the one that the report is about.
    pub fn adopt(&mut self, group: &Group) {
        let RunResult { report: Report { problem, trace, unaliased, why, .. }, raw_trace } =
            group.result.clone();
        self.report = Report { problem, trace, unaliased, why, ..std::mem::take(&mut self.report) };
        self.raw_trace = raw_trace;
    }
}

impl From<Report> for RunResult {
    fn from(report: Report) -> Self {
        Self { report, raw_trace: trawl_explore::Trace::default() }
    }
}

/// A result without its trace.
#[derive(Clone, Debug)]
pub(crate) struct Summary {
    pub verdict: Verdict,
    pub violated: Option<String>,
    pub figures: Figures,
    pub checked: Vec<Obligation>,
}

impl Summary {
    pub fn of(report: &Report) -> Self {
        let violated = report.violated().map(str::to_owned);
        Self {
            verdict: report.verdict(),
            violated,
            figures: report.figures.clone(),
            checked: report.checked.clone(),
        }
    }
}
