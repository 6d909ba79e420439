//! Puts a trace of the search into the spec's own words, within the budget.

use std::collections::HashMap;

use trawl_value::Value;

use crate::problem::Result;
use crate::session::Session;
use crate::tla::{Fault, TlaModel};
use crate::trace::{Action, Lasso, Trace};

/// The trace, through the configuration's ALIAS if `alias`.
pub fn trace(session: &Session, model: &TlaModel, raw: &trawl_explore::Trace, alias: bool) -> Result<Trace> {
    let (mut actions, mut known) = (Vec::new(), HashMap::new());
    let mut index = |number: u32| {
        *known.entry(number).or_insert_with(|| {
            let action = model.action(number);
            let (name, arguments) = (action.name.clone(), action.arguments.clone());
            actions.push(Action { name, arguments, place: session.place(action.span) });
            actions.len() - 1
        })
    };
    let (mut words, mut room) = (Trace::default(), session.budget.reserve_up_to("the trace", 0));
    let (mut steps, mut packed, mut largest) = (raw.steps.iter(), 0, 0);
    let described = model.describe_each(raw, alias, &mut |state| {
        // Whoever reads the trace unpacks two states at a time, and writes one out.
        largest = largest.max(3 * state.iter().map(|(_, value)| size(value)).sum::<usize>());
        room.resize(packed + largest).map_err(|shortage| Fault(Box::new(shortage.into())))?;
        words.push(steps.next().and_then(|step| step.action).map(&mut index), state);
        // The list of steps doubles as it grows, and storing the trace copies it.
        packed += words.steps.last().map_or(0, |step| 3 * step.size());
        Ok(())
    });
    described.map_err(|fault| session.problem(&fault))?;
    let lasso = raw.back_to.map(|(step, action)| match action {
        Some(action) => Lasso::Back { step, action: index(action) },
        None => Lasso::Stutter,
    });
    Ok(Trace { lasso, actions, ..words })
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
