//! Temporal properties over numbered atoms, whose truth a [`crate::Worker`] supplies.

/// Every behaviour that satisfies all of `fairness` and `assumed` must satisfy each property.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Liveness {
    pub state_atoms: u32,
    pub step_atoms: u32,
    pub fairness: Vec<Fairness>,
    /// The specification's other temporal conjuncts.
    pub assumed: Vec<Formula>,
    pub properties: Vec<Property>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    pub name: String,
    pub formula: Formula,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fairness {
    pub strong: bool,
    /// The state atom `ENABLED <<A>>_v`.
    pub enabled: u32,
    /// The step atom `<<A>>_v`.
    pub taken: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Formula {
    Constant(bool),
    /// The state atom holds in the first state.
    State(u32),
    /// The step atom holds of the first step.
    Step(u32),
    Fair(Fairness),
    Not(Box<Formula>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Always(Box<Formula>),
    Eventually(Box<Formula>),
}
