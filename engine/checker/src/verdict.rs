//! The one home of verdicts and exit codes.
//!
//! A check is a list of [`Obligation`]s, and [`judge`] makes the verdict from it. Nothing passes by
//! default: the list must have an entry, and each entry must say what showed it to hold.

use serde::{Deserialize, Serialize};
use trawl_value::During;

/// One thing that must be shown, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obligation {
    /// What sort of thing it is.
    pub kind: Claim,
    /// Its name in the spec, or its place if it has none.
    pub name: String,
    /// What became of it.
    pub result: Discharge,
}

/// What an [`Obligation`] claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    /// An `ASSUME` is true.
    Assumption,
    /// Every step can be evaluated, and no assertion fails in one.
    Behaviour,
    /// A state predicate holds in every state.
    Invariant,
    /// A temporal formula holds.
    Property,
    /// Every state has a successor.
    Deadlock,
    /// A predicate holds once the search is over.
    Postcondition,
    /// The spec can follow the trace that is replayed.
    Replay,
    /// A theorem or a proof step is proved.
    Proof,
}

/// What became of an [`Obligation`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Discharge {
    /// It holds, as this showed.
    Holds(String),
    /// It is false.
    Violated,
    /// It was left out or not understood, for this reason.
    Skipped(String),
    /// Its check ended before it was decided, for this reason.
    Unfinished(String),
}

/// The answer of a check, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every obligation holds.
    Ok,
    /// An assumption or a postcondition is false.
    Assumption,
    /// A reachable state has no successor.
    Deadlock,
    /// An invariant is false.
    Invariant,
    /// A property is false.
    Property,
    /// An assertion failed in a step.
    Assert,
    /// Nothing wrong was found, but some obligation is undecided.
    Stopped,
    /// The model could not be checked.
    Error,
}

/// What sort of [`Problem`](crate::Problem) kept a check from passing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An `ASSUME` is false.
    Assumption,
    /// A postcondition is false.
    Postcondition,
    /// A reachable state has no successor.
    Deadlock,
    /// An invariant, or a property `[]P`, is false.
    Invariant,
    /// A property is false in an initial state.
    InitialProperty,
    /// A property is false of a step.
    ActionProperty,
    /// A property is false of an infinite behaviour.
    Liveness,
    /// An `Assert` failed.
    Assert(During),
    /// An expression cannot be evaluated.
    Evaluation(During),
    /// A step leaves variables without a value.
    Incomplete,
    /// A module is not TLA+.
    Syntax,
    /// A module cannot be found or read.
    MissingModule,
    /// A name, arity or level error.
    Semantic,
    /// The configuration cannot be found, read or parsed.
    ConfigSyntax,
    /// The configuration does not fit the spec. The number is TLC's exit code for it.
    Config(u8),
    /// The run directory holds an unfinished run of another model, or of other inputs.
    Changed,
    /// Storage is full, damaged or in use.
    Storage,
    /// The caller asked for something that cannot be done.
    Usage,
    /// A caller's `stop` flag ended an evaluation.
    Interrupted,
    /// Another host of the cluster has died, is cut off, or has not come.
    HostLost,
    /// A prover or another outside checker failed.
    ToolFailed,
    /// Such a tool is not installed.
    ToolMissing,
}

/// The verdict and the exit code of a check that met `problem`, if any, and left its obligations so.
pub fn judge(checked: &[Obligation], problem: Option<Kind>) -> (Verdict, u8) {
    let violated = checked.iter().find(|each| each.result == Discharge::Violated);
    let all_hold = checked.iter().all(|each| matches!(each.result, Discharge::Holds(_)));
    match problem.or(violated.map(|each| each.kind.violation())) {
        Some(kind) => (kind.verdict(), kind.exit_code()),
        None if all_hold && !checked.is_empty() => (Verdict::Ok, 0),
        None => (Verdict::Stopped, Kind::Interrupted.exit_code()),
    }
}

impl Claim {
    fn violation(self) -> Kind {
        match self {
            Self::Assumption => Kind::Assumption,
            Self::Behaviour => Kind::Assert(During::Next),
            Self::Invariant => Kind::Invariant,
            Self::Property | Self::Replay | Self::Proof => Kind::Liveness,
            Self::Deadlock => Kind::Deadlock,
            Self::Postcondition => Kind::Postcondition,
        }
    }
}

impl Verdict {
    /// The word that the command line prints.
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

    /// Whether something was shown to be false.
    pub fn is_violation(self) -> bool {
        !matches!(self, Self::Ok | Self::Stopped | Self::Error)
    }
}

impl Kind {
    /// The verdict of a check that meets such a problem. It is never [`Verdict::Ok`].
    pub fn verdict(self) -> Verdict {
        self.ending().0
    }

    /// The exit code of a check that meets such a problem. It is never 0.
    pub fn exit_code(self) -> u8 {
        self.ending().1
    }

    fn ending(self) -> (Verdict, u8) {
        match self {
            Self::Usage => (Verdict::Error, 2),
            Self::Interrupted | Self::HostLost => (Verdict::Stopped, 3),
            Self::Assumption | Self::Postcondition => (Verdict::Assumption, 10),
            Self::Deadlock => (Verdict::Deadlock, 11),
            Self::Invariant => (Verdict::Invariant, 12),
            Self::InitialProperty | Self::ActionProperty | Self::Liveness => (Verdict::Property, 13),
            Self::Assert(During::Next) => (Verdict::Assert, 14),
            Self::Assert(_) | Self::Evaluation(_) | Self::Incomplete | Self::ToolFailed => {
                (Verdict::Error, 75)
            }
            Self::ToolMissing => (Verdict::Error, 127),
            Self::Syntax | Self::MissingModule | Self::Semantic => (Verdict::Error, 150),
            Self::ConfigSyntax | Self::Config(_) | Self::Changed => (Verdict::Error, 151),
            Self::Storage => (Verdict::Error, 153),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict_of(results: &[Discharge]) -> (Verdict, u8) {
        let obligation = |result: &Discharge| Obligation {
            kind: Claim::Invariant,
            name: String::new(),
            result: result.clone(),
        };
        judge(&results.iter().map(obligation).collect::<Vec<_>>(), None)
    }

    #[test]
    fn only_obligations_that_all_hold_are_a_pass() {
        let holds = || Discharge::Holds("a search".into());
        assert_eq!(verdict_of(&[holds(), holds()]), (Verdict::Ok, 0));
        assert_eq!(verdict_of(&[]), (Verdict::Stopped, 3));
        assert_eq!(verdict_of(&[holds(), Discharge::Skipped(String::new())]), (Verdict::Stopped, 3));
        assert_eq!(verdict_of(&[Discharge::Unfinished(String::new()), holds()]), (Verdict::Stopped, 3));
        assert_eq!(
            verdict_of(&[Discharge::Skipped(String::new()), Discharge::Violated]),
            (Verdict::Invariant, 12)
        );
    }
}
