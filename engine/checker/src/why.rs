//! Why a result is what it is, in the spec's own words.

use serde::{Deserialize, Serialize};
use trawl_value::{State, Value};

use crate::message::Place;

/// A formula in the source that accounts for a result, with what is needed to see that it does.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// What it shows.
    pub cause: Cause,
    /// The invariant, property or action that it is about. An action has its arguments.
    pub subject: String,
    /// One sentence that says it all but the values.
    pub text: String,
    /// The formula, as TLA+. With the causes `False`, `Blocked`, `Idle` and `Nearest` it is FALSE under `bindings`.
    pub expression: String,
    /// Where the formula is written.
    pub place: Place,
    /// The index in the trace of the state in which it is evaluated. Primes read the following state.
    pub state: Option<usize>,
    /// The quantifiers' witnesses, and the parameters and local definitions that the formula mentions.
    pub bindings: State,
    /// The values of its parts.
    pub parts: Vec<Part>,
    /// The definitions that lead from the subject to it, outermost first, each with the place of its use.
    pub through: Vec<(String, Place)>,
    /// Above 0, it backs up the nearest reason before it that is less deep.
    pub depth: u32,
}

/// What a [`Reason`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A formula that should hold is false.
    False,
    /// A guard stops an action in the last state.
    Blocked,
    /// A guard stopped an action that a run never took.
    Idle,
    /// The parts are the two states of a step, as an action property or a refinement mapping sees them.
    Mapped,
    /// The action that came nearest to allowing a step does not, for this conjunct.
    Nearest,
    /// An action is enabled in a lasso's loop and never taken. The formula is the fairness condition that would
    /// rule the lasso out, and the place is the action's.
    Unfair,
    /// A lasso meets this fairness condition of the spec, or this next-state relation has no step to be fair to.
    Fair,
}

/// A part of a formula, and its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// As TLA+, on one line.
    pub expression: String,
    /// Its value.
    pub value: Value,
    /// The index in the trace of the state since which it has had that value, if it depends on the state.
    pub since: Option<usize>,
}
