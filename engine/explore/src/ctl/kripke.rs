//! Kripke structures, given state by state in JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::atomic::AtomicBool;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::query::Query;
use super::sets::Sets;
use crate::error::{Error, Halt, SearchResult};
use crate::graph::{Graph, InMemory, Workspace};

/// Why a Kripke structure cannot be read or checked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum KripkeError {
    #[error("not a Kripke structure: {0}")]
    Json(#[from] serde_json::Error),
    #[error("{place} has the atom {atom:?}, which is not in Atoms")]
    UnknownAtom { atom: String, place: String },
    #[error("{place} has the state {state:?}, which is not in States")]
    UnknownState { state: String, place: String },
    #[error("{place} has the state {state:?} twice")]
    Repeated { state: String, place: &'static str },
    #[error("Starts is empty, so every formula would hold")]
    NoStart,
    #[error(transparent)]
    Search(#[from] Error),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Text {
    atoms: BTreeSet<String>,
    states: Entries,
    starts: Vec<String>,
    trans: Entries,
}

/// An object's entries in their order, with any that are repeated.
struct Entries(Vec<(String, Vec<String>)>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object that gives each state a list of names")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// States, the atoms that hold in each, and the steps between them.
#[derive(Debug)]
pub struct Kripke {
    atoms: BTreeSet<String>,
    /// Each state's name and atoms.
    states: Vec<(String, Vec<String>)>,
    starts: BTreeSet<u64>,
    steps: BTreeMap<u64, Vec<u64>>,
}

/// What a formula comes to on a Kripke structure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KripkeAnswer {
    /// In every start state.
    pub holds: bool,
    /// In at least one start state.
    pub holds_in_any: bool,
    /// All states where it holds, reachable or not, in the order of the file.
    pub satisfying: Vec<String>,
    /// A witness if the formula holds, else a counterexample, where one path can be either.
    pub path: Option<NamedPath>,
}

/// A path in a Kripke structure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedPath {
    /// The names of its states.
    pub states: Vec<String>,
    /// If the path goes on for ever: the index of the state that follows the last.
    pub back_to: Option<usize>,
}

impl Kripke {
    /// Reads an object with the keys `Atoms`, `States`, `Starts` and `Trans`.
    pub fn from_json(text: &str) -> Result<Self, KripkeError> {
        let Text { atoms, states: Entries(states), starts, trans } =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        let mut numbers = BTreeMap::new();
        for ((state, true_atoms), number) in states.iter().zip(0..) {
            if numbers.insert(state, number).is_some() {
                return Err(KripkeError::Repeated { state: state.clone(), place: "States" });
            }
            if let Some(atom) = true_atoms.iter().find(|atom| !atoms.contains(*atom)) {
                return Err(KripkeError::UnknownAtom {
                    atom: atom.clone(),
                    place: format!("the state {state:?}"),
                });
            }
        }
        let number = |state: &String, place: &str| {
            numbers
                .get(state)
                .copied()
                .ok_or_else(|| KripkeError::UnknownState { state: state.clone(), place: place.into() })
        };
        let starts: BTreeSet<u64> =
            starts.iter().map(|state| number(state, "Starts")).collect::<Result<_, _>>()?;
        let mut steps = BTreeMap::new();
        for (state, targets) in trans.0 {
            let place = format!("the entry of Trans for {state:?}");
            let targets = targets.iter().map(|target| number(target, &place)).collect::<Result<_, _>>()?;
            if steps.insert(number(&state, "Trans")?, targets).is_some() {
                return Err(KripkeError::Repeated { state, place: "Trans" });
            }
        }
        if starts.is_empty() { Err(KripkeError::NoStart) } else { Ok(Self { atoms, states, starts, steps }) }
    }

    /// A state without a successor steps to itself.
    pub fn check(&self, query: &Query) -> Result<KripkeAnswer, KripkeError> {
        if let Some(atom) = query.atoms().iter().find(|atom| !self.atoms.contains(*atom)) {
            return Err(KripkeError::UnknownAtom { atom: atom.clone(), place: "the formula".into() });
        }
        self.answer(query).map_err(|halt| match halt {
            Halt::Failed(error) => error.into(),
            other => unreachable!("nothing interrupts a check in memory: {other:?}"),
        })
    }

    fn answer(&self, query: &Query) -> SearchResult<KripkeAnswer> {
        let node = |((_, atoms), number): (&(String, Vec<String>), u64)| {
            let used = query.atoms().iter().zip(0..).filter(|(atom, _)| atoms.contains(atom));
            (used.map(|(_, index)| index).collect(), self.steps.get(&number).cloned().unwrap_or_default())
        };
        let nodes: Vec<_> = self.states.iter().zip(0..).map(node).collect();
        let mut graph = Graph::of(query.atoms().len() as u32, &nodes, &self.starts)?;
        let never = AtomicBool::new(false);
        let env = &InMemory(&never);
        let mut sets = Sets::new(&mut graph, query, Workspace { env, memory: 0 })?;
        let (decision, name) = (sets.decide()?, |node: u64| self.states[node as usize].0.clone());
        let mut satisfying = Vec::new();
        for node in 0..nodes.len() as u64 {
            satisfying.extend(sets.holds(query.root, node)?.then(|| name(node)));
        }
        let path = decision.path.map(|path| {
            let mut states: Vec<_> =
                [path.start].into_iter().chain(path.steps.iter().map(|step| step.1)).map(name).collect();
            states.truncate(states.len() - usize::from(path.loop_from.is_some()));
            NamedPath { states, back_to: path.loop_from }
        });
        Ok(KripkeAnswer { holds: decision.holds, holds_in_any: decision.holds_in_any, satisfying, path })
    }
}
