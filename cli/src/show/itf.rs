//! A trace in the Informal Trace Format (Apalache's ADR-015), which Apalache's and Quint's tools read.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value as Json, json};
use trawl_checker::{Lasso, Trace, Value};

use super::module::list;

/// The most integers of an interval that are written out.
const LONGEST_INTERVAL: i64 = 1_000_000;

pub fn write(out: &mut dyn Write, trace: &Trace, spec: &Path) -> io::Result<()> {
    // Readers take the values under `#meta` for strings, bar a state's index.
    let meta = json!({"format": "ITF", "source": spec.to_string_lossy(), "description": "Created by trawl"});
    let variables = Vec::from_iter(trace.states().take(1).flatten().map(|(name, _)| name));
    write!(out, r##"{{"#meta":{meta},"vars":{}"##, json!(variables))?;
    let states = trace.steps.iter().enumerate().map(|(index, step)| {
        let mut state = json!({"#meta": {"index": index}});
        if let Some(action) = trace.action(step) {
            state["#meta"]["action"] = action.label().into();
        }
        step.state().iter().for_each(|(name, each)| state[name] = value(each));
        state
    });
    list(out, [",\"states\":[\n", ",\n", "\n]"], states)?;
    match trace.lasso {
        Some(Lasso::Back { step, .. }) => write!(out, r#","loop":{step}"#)?,
        Some(Lasso::Stutter) => write!(out, r#","loop":{}"#, trace.steps.len() - 1)?,
        None => {}
    }
    writeln!(out, "}}")
}

fn integer(number: impl ToString) -> Json {
    json!({"#bigint": number.to_string()})
}

fn value(given: &Value) -> Json {
    let all = |items: &[Value]| items.iter().map(value).collect::<Json>();
    // The macro would copy what it is given, at each level of a nested value.
    let tagged = |tag: &str, json: Json| Json::from_iter([(tag, json)]);
    match given {
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number) => integer(number),
        Value::BigInt(digits) => integer(digits),
        Value::Str(text) | Value::ModelValue(text) => text.as_str().into(),
        Value::Tuple(items) => all(items),
        Value::Set(items) => tagged("#set", all(items)),
        Value::Record(fields) => fields.iter().map(|(name, each)| (name, value(each))).collect(),
        Value::Function(entries) => tagged(
            "#map",
            entries.iter().map(|(key, each)| Json::Array(vec![value(key), value(each)])).collect(),
        ),
        Value::Symbolic(text) => {
            let bounds =
                text.split_once("..").and_then(|(low, high)| low.parse().ok().zip(high.parse().ok()));
            match bounds.filter(|&(low, high): &(i64, i64)| high.saturating_sub(low) < LONGEST_INTERVAL) {
                Some((low, high)) => tagged("#set", (low..=high).map(integer).collect()),
                None => tagged("#unserializable", text.as_str().into()),
            }
        }
    }
}
