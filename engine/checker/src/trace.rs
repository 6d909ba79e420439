//! A behaviour in the spec's own words.

use std::sync::Arc;

use serde::Deserialize;
use trawl_value::{State, Value};

use crate::format::{Stores, value};
use crate::message::Place;

/// A finite behaviour, or an infinite one as a lasso.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// Its states, the initial one first.
    pub steps: Vec<Step>,
    /// How an infinite behaviour goes on after the last step.
    pub lasso: Option<Lasso>,
    /// The actions that the steps name, each once.
    pub actions: Vec<Action>,
}

impl Trace {
    /// Adds a state, and the index of the action that led to it.
    pub fn push(&mut self, action: Option<usize>, state: State) {
        let (names, values): (Vec<_>, Vec<_>) =
            state.into_iter().map(|(name, each)| (name, value::Value::store(&each))).unzip();
        let shared = self.steps.last().map(|last| last.names.clone()).filter(|shared| **shared == *names);
        self.steps.push(Step::pack(action, shared.unwrap_or_else(|| names.into()), &values));
    }

    /// The index of an action in [`Self::actions`], to which it is added if it is new.
    pub(crate) fn index_of(&mut self, action: Action) -> usize {
        self.actions.iter().position(|known| *known == action).unwrap_or_else(|| {
            self.actions.push(action);
            self.actions.len() - 1
        })
    }

    /// Each step's state.
    pub fn states(&self) -> impl Iterator<Item = State> {
        self.steps.iter().map(Step::state)
    }

    /// The same behaviour with other states, each made from its index and the state that it replaces.
    pub fn map(&self, mut replace: impl FnMut(usize, State) -> State) -> Self {
        let mut trace = Self { steps: Vec::new(), lasso: self.lasso, actions: self.actions.clone() };
        for (at, step) in self.steps.iter().enumerate() {
            trace.push(step.action, replace(at, step.state()));
        }
        trace
    }

    /// The action that led to a step.
    pub fn action(&self, step: &Step) -> Option<&Action> {
        self.actions.get(step.action?)
    }
}

/// One state. It is kept compressed, so that a long trace of large states fits a small budget.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// An index into [`Trace::actions`], or `None` in the first state.
    pub action: Option<usize>,
    /// Behind one word, since a trace may have very many steps.
    names: Arc<Vec<String>>,
    /// The values as JSON, in LZ4.
    packed: Arc<[u8]>,
}

impl Step {
    pub(crate) fn pack(action: Option<usize>, names: Arc<Vec<String>>, values: &[value::Value]) -> Self {
        let json = serde_json::to_vec(values).expect("values have no keys but strings");
        Self { action, names, packed: lz4_flex::compress_prepend_size(&json).into() }
    }

    /// The most bytes that it takes while the trace is stored, beside a state that has so many as a chunk.
    pub(crate) fn size(&self, chunk: usize) -> usize {
        const HEADERS: usize = 3 * size_of::<usize>();
        // Storing copies the step and the chunk, and compresses them. Sealing then copies what was compressed.
        let copy = (size_of::<Self>() + 2 * size_of::<usize>() + chunk).max(self.packed.len());
        size_of::<Self>() + HEADERS + 2 * self.packed.len() + copy
    }

    pub(crate) fn stored_state(&self) -> value::State {
        let json = lz4_flex::decompress_size_prepended(&self.packed).expect("`pack` compressed it");
        let mut reader = serde_json::Deserializer::from_slice(&json);
        reader.disable_recursion_limit();
        let values = Vec::deserialize(&mut reader).expect("`pack` wrote it");
        self.names.iter().cloned().zip(values).collect()
    }

    /// The variables and their values.
    pub fn state(&self) -> State {
        self.stored_state().open()
    }
}

/// How an infinite behaviour goes on after its last listed state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lasso {
    /// It stays there for ever.
    Stutter,
    /// It goes round a loop for ever.
    Back {
        /// The index in [`Trace::steps`] at which the loop starts.
        step: usize,
        /// The index in [`Trace::actions`] of the action that leads there.
        action: usize,
    },
}

/// One of the actions into which the next-state relation is split.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// The name of its definition.
    pub name: String,
    /// Its parameters and their values.
    pub arguments: Vec<(String, Value)>,
    /// Where it is written.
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
