//! Stored results: `result.trawl`, `error.trawl`, `summary.trawl`, the status file and the violations.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::convert::{Hex, Stores, record, variants};
use super::value::{State, Value};

record!(RunResult for crate::report::RunResult {
    "report" => report: Report,
    "trace" => raw_trace: RawTrace,
});

record!(Summary for crate::report::Summary {
    "verdict" => verdict: Verdict,
    "violated" => violated: Option<String>,
    "figures" => figures: Figures,
    #[serde(default)] "checked" => checked: Vec<Obligation>,
});

record!(Group for crate::report::Group {
    "count" => count: u64,
    "shortest" => result: RunResult,
});

record!(Report for crate::report::Report {
    "problem" => problem: Option<Box<Problem>>,
    "afterwards" => afterwards: Option<Box<Problem>>,
    "stop" => stop: Option<Stop>,
    "trace" => trace: Trace,
    "unaliased" => unaliased: Option<Vec<NamedStep>>,
    "figures" => figures: Figures,
    "ctl" => ctl: Option<CtlAnswer>,
    "unchecked" => unchecked: Vec<String>,
    "seed" => seed: Option<u64>,
    "went_on" => went_on: bool,
    "seconds" => seconds: f64,
    #[serde(default = "whole_model")] "checked" => checked: Vec<Obligation>,
    #[serde(default)] "why" => why: Vec<Reason>,
    #[serde(default)] "groups" => groups: Vec<Group>,
    #[serde(default)] "warnings" => warnings: Vec<Message>,
    .. resumable, dir, outdated, setup, unchanged
});

/// Format 1 lists no obligations. Its result is a pass if it has neither a problem nor a stop.
fn whole_model() -> Vec<Obligation> {
    let result = Discharge::Holds("an earlier release, which did not list what it checked".into());
    vec![Obligation { kind: Claim::Behaviour, name: "the model".into(), result }]
}

/// What stands for the obligations of a pass that lists none.
pub fn unlisted_obligations() -> Vec<crate::verdict::Obligation> {
    whole_model().open()
}

record!(Reason for crate::why::Reason {
    "cause" => cause: Cause,
    "subject" => subject: String,
    "text" => text: String,
    "expression" => expression: String,
    "place" => place: Location,
    "state" => state: Option<usize>,
    "bindings" => bindings: State,
    "parts" => parts: Vec<Part>,
    "through" => through: Vec<(String, Location)>,
    "depth" => depth: u32,
});

variants!(Cause for crate::why::Cause {
    "false" => False,
    "blocked" => Blocked,
    "idle" => Idle,
    "mapped" => Mapped,
    "nearest" => Nearest,
    "unfair" => Unfair,
    "fair" => Fair,
});

record!(Part for crate::why::Part {
    "expression" => expression: String,
    "value" => value: Value,
    "since" => since: Option<usize>,
});

record!(Obligation for crate::verdict::Obligation {
    "kind" => kind: Claim,
    "name" => name: String,
    "result" => result: Discharge,
});

variants!(Claim for crate::verdict::Claim {
    "assumption" => Assumption,
    "behaviour" => Behaviour,
    "invariant" => Invariant,
    "property" => Property,
    "deadlock" => Deadlock,
    "postcondition" => Postcondition,
    "replay" => Replay,
    "proof" => Proof,
});

variants!(Discharge for crate::verdict::Discharge {
    "holds" => Holds(evidence: String),
    "violated" => Violated,
    "skipped" => Skipped(reason: String),
    "unfinished" => Unfinished(reason: String),
});

variants!(Verdict for crate::verdict::Verdict {
    "ok" => Ok,
    "assumption" => Assumption,
    "deadlock" => Deadlock,
    "invariant" => Invariant,
    "property" => Property,
    "assert" => Assert,
    "stopped" => Stopped,
    "error" => Error,
});

variants!(Stop for crate::report::Stop {
    "signal" => Signal,
    "time_limit" => TimeLimit,
    "model" => Model,
    "bound" => Bound,
});

record!(CtlAnswer for crate::report::CtlAnswer {
    "formula" => formula: String,
    "holds" => holds: bool,
    "holds_in_any" => holds_in_any: bool,
    "satisfying" => satisfying: u64,
});

record!(Problem for crate::problem::Problem {
    "kind" => kind: ProblemKind,
    "name" => name: Option<String>,
    "message" => message: Message,
    "others" => others: Vec<Message>,
    "stack" => stack: Vec<Location>,
    "in_library" => in_library: bool,
    "is_safety" => is_safety: bool,
});

variants!(ProblemKind for crate::verdict::Kind {
    "assumption" => Assumption,
    "postcondition" => Postcondition,
    "deadlock" => Deadlock,
    "invariant" => Invariant,
    "initial_property" => InitialProperty,
    "action_property" => ActionProperty,
    "liveness" => Liveness,
    "assert" => Assert(during: During),
    "evaluation" => Evaluation(during: During),
    "incomplete" => Incomplete,
    "syntax" => Syntax,
    "missing_module" => MissingModule,
    "semantic" => Semantic,
    "config_syntax" => ConfigSyntax,
    "config" => Config(status: u8),
    "changed" => Changed,
    "storage" => Storage,
    "usage" => Usage,
    "interrupted" => Interrupted,
    "host_lost" => HostLost,
    "tool_failed" => ToolFailed,
    "tool_missing" => ToolMissing,
});

variants!(During for trawl_value::During {
    "setup" => Setup,
    "assumption" => Assumption,
    "init" => Init,
    "next" => Next,
    "invariant" => Invariant,
    "action_property" => ActionProperty,
    "constraint" => Constraint,
    "temporal" => Temporal,
    "postcondition" => Postcondition,
});

record!(Message for crate::message::Message {
    "is_warning" => is_warning: bool,
    "text" => text: String,
    "help" => help: Option<String>,
    "place" => place: Option<Location>,
    "code" => code: Option<u32>,
});

record!(Location for crate::message::Place {
    "path" => path: PathBuf,
    "module" => module: String,
    "line" => line: u32,
    "column" => column: u32,
    "end_line" => end_line: u32,
    "end_column" => end_column: u32,
    "source" => source: String,
});

record!(Figures for crate::figures::Figures {
    "phase" => phase: Phase,
    "generated" => generated: u64,
    "distinct" => distinct: u64,
    #[serde(default)] "unsettled" => unsettled: u64,
    "initial" => initial: u64,
    "queued" => queued: u64,
    "depth" => depth: u64,
    "walks" => walks: u64,
    "sent" => sent: u64,
    "resumed_at" => resumed_at: u64,
    #[serde(default)] "reused_states" => reused_states: u64,
    "search_seconds" => search_seconds: f64,
    #[serde(default)]
    "numbering_seconds" => numbering_seconds: f64,
    #[serde(default)]
    "cycle_search_seconds" => cycle_search_seconds: f64,
    "rate" => rate: f64,
    "generated_rate" => generated_rate: f64,
    "workers" => workers: usize,
    "budget" => budget: u64,
    "memory" => memory: u64,
    "disk" => disk: u64,
    "peak_disk" => peak_disk: u64,
    "spilled" => spilled: u64,
    "checkpoints" => checkpoints: u64,
    "last_checkpoint" => last_checkpoint: Option<SystemTime>,
    "violations" => violations: u64,
    "collision_probability" => collision_probability: f64,
    "widths" => widths: Vec<u64>,
    "levels_per_width" => levels_per_width: u64,
    "coverage" => coverage: Vec<Coverage>,
    "init_coverage" => init_coverage: Option<Coverage>,
    "history" => history: Vec<Sample>,
    "profile" => profile: Option<Profile>,
});

variants!(Phase for crate::figures::Phase {
    "setup" => Setup,
    "initial_states" => InitialStates,
    "expanding" => Expanding,
    "settling" => Settling,
    "analysing" => Analysing,
});

record!(Coverage for crate::figures::Coverage {
    "name" => name: String,
    "place" => place: Location,
    "definition" => definition: Option<Location>,
    "generated" => generated: u64,
    "distinct" => distinct: u64,
});

record!(Sample for crate::figures::Sample {
    "seconds" => seconds: f64,
    "depth" => depth: u64,
    "generated" => generated: u64,
    "distinct" => distinct: u64,
    "queued" => queued: u64,
    "disk" => disk: u64,
});

record!(Profile for crate::profile::Profile {
    "variables" => variables: Vec<VariableValues>,
    "expressions" => expressions: Vec<ExpressionCost>,
});

record!(VariableValues for crate::profile::VariableValues {
    "name" => name: String,
    "place" => place: Location,
    "distinct" => distinct: u64,
    "is_exact" => is_exact: bool,
});

record!(ExpressionCost for crate::profile::ExpressionCost {
    "part_of" => part_of: PartOf,
    "place" => place: Location,
    "depth" => depth: u32,
    "evaluations" => evaluations: u64,
    "cost" => cost: u64,
    "own_cost" => own_cost: u64,
});

variants!(PartOf for crate::profile::PartOf {
    "init" => Init,
    "action" => Action(row: usize),
    "check" => Check(name: String),
    "temporal_formula" => TemporalFormula,
    "recursive_definition" => RecursiveDefinition,
});

record!(Trace for crate::trace::Trace {
    "steps" => steps: Vec<PackedStep>,
    "lasso" => lasso: Option<Lasso>,
    "actions" => actions: Vec<Action>,
});

record!(Action for crate::trace::Action {
    "name" => name: String,
    "arguments" => arguments: State,
    "place" => place: Location,
});

#[derive(Serialize, Deserialize)]
pub enum Lasso {
    #[serde(rename = "stutter")]
    Stutter,
    #[serde(rename = "back")]
    Back { step: usize, action: usize },
}

impl Stores<crate::trace::Lasso> for Lasso {
    fn store(working: &crate::trace::Lasso) -> Self {
        match *working {
            crate::trace::Lasso::Stutter => Self::Stutter,
            crate::trace::Lasso::Back { step, action } => Self::Back { step, action },
        }
    }

    fn open(self) -> crate::trace::Lasso {
        match self {
            Self::Stutter => crate::trace::Lasso::Stutter,
            Self::Back { step, action } => crate::trace::Lasso::Back { step, action },
        }
    }
}

/// A step as it is written.
#[derive(Serialize, Deserialize)]
struct WrittenStep {
    action: Option<usize>,
    names: Vec<String>,
    values: Vec<Value>,
}

/// A step that is unpacked only while it is written or read, so that a long trace fits a small budget.
/// With `STATE_ONLY` it is written as a [`State`].
pub struct PackedStep<const STATE_ONLY: bool = false>(crate::trace::Step);
type NamedStep = PackedStep<true>;

impl<const STATE_ONLY: bool> Stores<crate::trace::Step> for PackedStep<STATE_ONLY> {
    fn store(working: &crate::trace::Step) -> Self {
        Self(working.clone())
    }

    fn open(self) -> crate::trace::Step {
        self.0
    }
}

impl<const STATE_ONLY: bool> Serialize for PackedStep<STATE_ONLY> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let state = self.0.stored_state();
        if STATE_ONLY {
            return state.serialize(serializer);
        }
        let (names, values) = state.into_iter().unzip();
        WrittenStep { action: self.0.action, names, values }.serialize(serializer)
    }
}

impl<'de, const STATE_ONLY: bool> Deserialize<'de> for PackedStep<STATE_ONLY> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let WrittenStep { action, names, values } = if STATE_ONLY {
            let (names, values) = State::deserialize(deserializer)?.into_iter().unzip();
            WrittenStep { action: None, names, values }
        } else {
            WrittenStep::deserialize(deserializer)?
        };
        Ok(Self(crate::trace::Step::pack(action, Arc::from(names), &values)))
    }
}

record!(RawTrace for trawl_explore::Trace {
    "steps" => steps: RawSteps,
    "back_to" => back_to: Option<(usize, Option<u32>)>,
});

/// A chunk that holds one state, and the action that led to it.
#[derive(Serialize, Deserialize)]
pub struct RawStep(Hex, Option<u32>);

/// A list of those. It holds their states in one buffer, since a long trace may have little memory to spare.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<RawStep>")]
pub struct RawSteps {
    states: Vec<u8>,
    /// Each state's length, and its action.
    steps: Vec<(usize, Option<u32>)>,
}

impl RawSteps {
    fn push(&mut self, state: &[u8], action: Option<u32>) {
        self.states.extend_from_slice(state);
        self.steps.push((state.len(), action));
    }

    fn iter(&self) -> impl Iterator<Item = trawl_explore::TraceStep> {
        let mut end = 0;
        self.steps.iter().map(move |&(len, action)| {
            end += len;
            trawl_explore::TraceStep { state: self.states[end - len..end].to_vec(), action }
        })
    }
}

impl From<Vec<RawStep>> for RawSteps {
    fn from(steps: Vec<RawStep>) -> Self {
        let mut all = Self::default();
        steps.into_iter().for_each(|RawStep(state, action)| all.push(&state.open(), action));
        all
    }
}

impl Serialize for RawSteps {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(|step| RawStep(Hex::store(&step.state), step.action)))
    }
}

impl Stores<Vec<trawl_explore::TraceStep>> for RawSteps {
    fn store(working: &Vec<trawl_explore::TraceStep>) -> Self {
        let mut all = Self::default();
        working.iter().for_each(|step| all.push(&step.state, step.action));
        all
    }

    fn open(self) -> Vec<trawl_explore::TraceStep> {
        self.iter().collect()
    }
}
