//! Puts a trace of the search into the spec's own words, within the budget.

use std::collections::HashMap;

use trawl_value::Value;

use crate::explain::Namer;
use crate::problem::Result;
use crate::session::Session;
use crate::tla::{Fault, TlaModel};
use crate::trace::{Action, Lasso, Trace};

/// The trace, through the configuration's ALIAS if `alias`.
pub fn trace(session: &Session, model: &TlaModel, raw: &trawl_explore::Trace, alias: bool) -> Result<Trace> {
    trace_with(session, model, raw, alias, Some(Namer::new(session, model)))
}

/// The same while a search waits, so without the arguments that would have to be worked out.
pub fn trace_during_search(session: &Session, model: &TlaModel, raw: &trawl_explore::Trace) -> Result<Trace> {
    trace_with(session, model, raw, true, None)
}

fn trace_with(
    session: &Session,
    model: &TlaModel,
    raw: &trawl_explore::Trace,
    alias: bool,
    mut namer: Option<Namer>,
) -> Result<Trace> {
    let (mut words, mut room) = (Trace::default(), session.budget.reserve_up_to("the trace", 0));
    let (mut packed, mut largest) = (0, 0);
    words.steps.reserve_exact(raw.steps.len());
    let described = model.describe_each(raw, alias, &mut |state| {
        // Whoever reads the trace unpacks two states at a time, and writes one out.
        largest = largest.max(3 * state.iter().map(|(_, value)| size(value)).sum::<usize>());
        room.resize(packed + largest).map_err(|shortage| Fault(Box::new(shortage.into())))?;
        words.push(None, state);
        let at = words.steps.len() - 1;
        packed += words.steps[at].size(raw.steps[at].state.len());
        Ok(())
    });
    described.map_err(|fault| session.problem(&fault))?;
    // The states come first, so that working out arguments cannot take their memory.
    let mut known = HashMap::new();
    let mut index = |number: u32, from: usize, to: usize| {
        let arguments = match &mut namer {
            Some(namer) => {
                namer.arguments(number, (&raw.steps[from].state, &raw.steps[to].state), from as u64 + 1)
            }
            None => model.compiled().known_arguments(number).cloned().unwrap_or_default(),
        };
        *known.entry((number, arguments.clone())).or_insert_with(|| {
            let label = model.action(number);
            words.actions.push(Action {
                name: label.name.clone(),
                arguments,
                place: session.place(label.span),
            });
            words.actions.len() - 1
        })
    };
    for (at, (step, raw)) in words.steps.iter_mut().zip(&raw.steps).enumerate() {
        step.action = raw.action.map(|number| index(number, at.saturating_sub(1), at));
    }
    words.lasso = raw.back_to.map(|(step, action)| match action {
        Some(number) => Lasso::Back { step, action: index(number, raw.steps.len() - 1, step) },
        None => Lasso::Stutter,
    });
    Ok(words)
}

/// About how many bytes a value takes.
pub fn size(value: &Value) -> usize {
    let parts = match value {
        Value::Bool(_) | Value::Int(_) => 0,
        Value::Str(text) | Value::ModelValue(text) | Value::Symbolic(text) | Value::BigInt(text) => {
            text.len()
        }
        Value::Set(items) | Value::Tuple(items) => items.iter().map(size).sum(),
        Value::Record(fields) => {
            fields.iter().map(|(name, item)| size_of::<String>() + name.len() + size(item)).sum()
        }
        Value::Function(entries) => entries.iter().map(|(key, item)| size(key) + size(item)).sum(),
    };
    size_of::<Value>() + parts
}
