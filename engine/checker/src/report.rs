//! What a run says on the way and at the end.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use trawl_eval::{State, Value};
use trawl_model::Order;

use crate::{Figures, Kind, Message, Place, Problem};

/// Something that happens during a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The front end is done, whether or not it found errors.
    Parsed(&'a Order),
    Warning(&'a Message),
    /// A line from `Print` or its kin.
    Print(&'a str),
    /// The model is loaded and the run has its directory. Constants and assumptions come next.
    Started {
        dir: &'a Path,
    },
    /// The search begins, or goes on from a checkpoint.
    Searching {
        resuming: bool,
        temporal_properties: usize,
    },
    /// After the initial states, after each checkpoint, and every second.
    Progress(&'a Figures),
    /// One that the search goes on past.
    Violation(&'a Problem, &'a Trace),
    /// A simulation's walk that found nothing wrong, and its number.
    Walk(u64, &'a Trace),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The search was complete and found nothing wrong.
    Ok,
    Assumption,
    Deadlock,
    Invariant,
    Property,
    Assert,
    Stopped,
    Error,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Assumption => "assumption",
            Self::Deadlock => "deadlock",
            Self::Invariant => "invariant",
            Self::Property => "property",
            Self::Assert => "assert",
            Self::Stopped => "stopped",
            Self::Error => "error",
        }
    }
}

/// Why a search ended early without a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The caller set the `stop` flag.
    Signal,
    TimeLimit,
    /// The spec evaluated `TLCSet("exit", TRUE)`.
    Model,
    /// A simulation or a depth-first search has gone as far as it was asked to.
    Bound,
}

/// The result of a check.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub problem: Option<Box<Problem>>,
    /// A postcondition that failed after `problem`.
    pub afterwards: Option<Box<Problem>>,
    pub stop: Option<Stop>,
    /// The behaviour that leads to `problem`, through the configuration's ALIAS.
    pub trace: Trace,
    /// The same states without the ALIAS, if there is one.
    pub unaliased: Option<Vec<State>>,
    pub figures: Figures,
    pub ctl: Option<crate::CtlAnswer>,
    /// The properties that this kind of search does not check.
    pub unchecked: Vec<String>,
    /// What repeats the random draws and walks.
    pub seed: Option<u64>,
    /// Whether the search went on past `problem`, which was sent as an [`Event::Violation`].
    pub went_on: bool,
    /// Whether the run directory holds a run that can go on.
    #[serde(skip)]
    pub resumable: bool,
    #[serde(skip)]
    pub dir: Option<PathBuf>,
    /// The model's files that now differ from the copies that were checked.
    #[serde(skip)]
    pub outdated: Vec<PathBuf>,
    /// Wall time of the process that made the report.
    pub seconds: f64,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        match (&self.problem, self.stop) {
            (Some(problem), _) => problem.kind.verdict(),
            (None, Some(_)) => Verdict::Stopped,
            (None, None) => Verdict::Ok,
        }
    }

    pub fn exit_code(&self) -> u8 {
        match (&self.problem, self.stop) {
            (Some(problem), _) => problem.kind.exit_code(),
            (None, Some(_)) => Kind::Interrupted.exit_code(),
            (None, None) => 0,
        }
    }

    /// The name of the invariant, property or postcondition that is false.
    pub fn violated(&self) -> Option<&str> {
        self.problem.as_ref().filter(|problem| problem.kind.verdict() != Verdict::Error)?.name.as_deref()
    }

    /// The values of the model's own variables at a step of the trace.
    pub fn variables_at(&self, step: usize) -> Option<State> {
        match &self.unaliased {
            Some(states) => states.get(step).cloned(),
            None => self.trace.steps.get(step).map(Step::state),
        }
    }
}

impl From<Box<Problem>> for Report {
    fn from(problem: Box<Problem>) -> Self {
        Self { problem: Some(problem), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub steps: Vec<Step>,
    /// How an infinite behaviour goes on after the last step.
    pub lasso: Option<Lasso>,
    /// The actions that the steps name, each once.
    pub actions: Vec<Action>,
}

impl Trace {
    pub fn push(&mut self, action: Option<usize>, state: State) {
        let (names, values): (Vec<_>, Vec<_>) = state.into_iter().unzip();
        let shared = self.steps.last().map(|last| last.names.clone()).filter(|shared| **shared == *names);
        // A fresh allocation, since the one that `unzip` made has room to spare.
        let values = values.as_slice().into();
        self.steps.push(Step { action, names: shared.unwrap_or_else(|| names.into()), values });
    }

    pub fn states(&self) -> impl Iterator<Item = State> {
        self.steps.iter().map(Step::state)
    }

    /// The same behaviour with other states, each made from its index and the state that it replaces.
    pub fn map(&self, mut replace: impl FnMut(usize, State) -> State) -> Self {
        let mut trace = Self { steps: Vec::new(), lasso: self.lasso, actions: self.actions.clone() };
        self.steps
            .iter()
            .enumerate()
            .for_each(|(at, step)| trace.push(step.action, replace(at, step.state())));
        trace
    }

    pub fn action(&self, step: &Step) -> Option<&Action> {
        self.actions.get(step.action?)
    }
}

/// One state. Steps share their variables' names, so that a long trace fits a small budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// An index into [`Trace::actions`], or `None` in the first state.
    pub action: Option<usize>,
    names: Arc<[String]>,
    values: Box<[Value]>,
}

impl Step {
    pub fn state(&self) -> State {
        self.names.iter().cloned().zip(self.values.iter().cloned()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lasso {
    Stutter,
    /// Indexes into [`Trace::steps`] and [`Trace::actions`].
    Back {
        step: usize,
        action: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub name: String,
    pub arguments: Vec<(String, Value)>,
    pub place: Place,
}

/// The name with its arguments, as TLC writes them.
pub(crate) fn label(name: &str, arguments: &[(String, Value)]) -> String {
    let values: Vec<_> = arguments.iter().map(|(_, value)| value.to_string()).collect();
    if values.is_empty() { name.to_owned() } else { format!("{name}({})", values.join(",")) }
}

impl Action {
    /// The name with its arguments.
    pub fn label(&self) -> String {
        label(&self.name, &self.arguments)
    }
}
