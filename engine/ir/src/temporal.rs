//! Temporal formulas, over numbered state and step predicates.

use std::fmt;

/// `WF_v(A)` or `SF_v(A)`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fair {
    /// Whether it is `SF`.
    pub strong: bool,
    /// The state atom `ENABLED <<A>>_v`.
    pub enabled: u32,
    /// The step atom `<<A>>_v`.
    pub taken: u32,
}

/// A formula of linear temporal logic.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of the logic")]
pub enum Temporal {
    Constant(bool),
    /// By its number among the roots that are state atoms.
    State(u32),
    /// By its number among the roots that are step atoms.
    Step(u32),
    Fair(Fair),
    Not(Box<Temporal>),
    And(Vec<Temporal>),
    Or(Vec<Temporal>),
    Always(Box<Temporal>),
    Eventually(Box<Temporal>),
}

impl Temporal {
    /// `[]` or `<>` of it, which leave a constant alone.
    pub fn under(self, operator: fn(Box<Self>) -> Self) -> Self {
        if matches!(self, Self::Constant(_)) { self } else { operator(Box::new(self)) }
    }

    /// Its negation.
    pub fn negated(self) -> Self {
        match self {
            Self::Constant(truth) => Self::Constant(!truth),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    /// A conjunction or a disjunction, flattened and without constants.
    pub fn junction(is_and: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match (part, is_and) {
                (Self::Constant(truth), _) if truth == is_and => {}
                (Self::Constant(truth), _) => return Self::Constant(truth),
                (Self::And(inner), true) | (Self::Or(inner), false) => flat.extend(inner),
                (part, _) => flat.push(part),
            }
        }
        match flat.len() {
            0 => Self::Constant(is_and),
            1 => flat.remove(0),
            _ if is_and => Self::And(flat),
            _ => Self::Or(flat),
        }
    }

    /// How many operators and atoms it has.
    pub fn size(&self) -> usize {
        match self {
            Self::Not(inner) | Self::Always(inner) | Self::Eventually(inner) => 1 + inner.size(),
            Self::And(all) | Self::Or(all) => 1 + all.iter().map(Self::size).sum::<usize>(),
            _ => 1,
        }
    }

    /// Whether a behaviour that makes it `truth` does so in finitely many steps, by its form.
    pub fn settles(&self, truth: bool) -> bool {
        match self {
            Self::Constant(_) | Self::State(_) => true,
            Self::Step(_) | Self::Fair(_) => false,
            Self::Not(inner) => inner.settles(!truth),
            Self::And(all) | Self::Or(all) => all.iter().all(|each| each.settles(truth)),
            Self::Always(inner) => !truth && inner.settles(truth),
            Self::Eventually(inner) => truth && inner.settles(truth),
        }
    }
}

impl fmt::Display for Temporal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |all: &[Self], with| all.iter().map(Self::to_string).collect::<Vec<_>>().join(with);
        match self {
            Self::Constant(truth) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Self::State(atom) => write!(f, "state{atom}"),
            Self::Step(atom) => write!(f, "step{atom}"),
            Self::Fair(Fair { strong, enabled, taken }) => {
                write!(f, "{}(state{enabled}, step{taken})", if *strong { "SF" } else { "WF" })
            }
            Self::Not(inner) => write!(f, "~{inner}"),
            Self::And(all) => write!(f, "({})", joined(all, " /\\ ")),
            Self::Or(all) => write!(f, "({})", joined(all, " \\/ ")),
            Self::Always(inner) => write!(f, "[]{inner}"),
            Self::Eventually(inner) => write!(f, "<>{inner}"),
        }
    }
}
