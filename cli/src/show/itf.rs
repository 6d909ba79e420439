//! A trace in the Informal Trace Format (Apalache's ADR-015), which Apalache's and Quint's tools read.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value as Json, json};
use trawl_checker::{Lasso, Trace, Value};

use self::types::Type;
use super::module::list;

mod types;

/// The most integers of an interval that are written out.
const LONGEST_INTERVAL: i64 = 1_000_000;

pub fn write(out: &mut dyn Write, trace: &Trace, spec: &Path) -> io::Result<()> {
    // Readers take the values under `#meta` for strings, bar a state's index and the types.
    let mut meta =
        json!({"format": "ITF", "source": spec.to_string_lossy(), "description": "Created by trawl"});
    let types = types::of_variables(trace);
    meta["varTypes"] =
        Json::Object(types.iter().map(|(name, each)| (name.clone(), each.to_string().into())).collect());
    let variables = Vec::from_iter(trace.states().take(1).flatten().map(|(name, _)| name));
    write!(out, r##"{{"#meta":{meta},"vars":{}"##, json!(variables))?;
    let states = trace.steps.iter().enumerate().map(|(index, step)| {
        let mut state = json!({"#meta": {"index": index}});
        if let Some(action) = trace.action(step) {
            state["#meta"]["action"] = action.label().into();
        }
        for (name, each) in &step.state() {
            state[name] = value(each, types.get(name).unwrap_or(&Type::Unknown));
        }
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

fn value(given: &Value, of: &Type) -> Json {
    let all = |items: &[Value]| {
        items.iter().enumerate().map(|(at, each)| value(each, of.part(at))).collect::<Json>()
    };
    // The macro would copy what it is given, at each level of a nested value.
    let tagged = |tag: &str, json: Json| Json::from_iter([(tag, json)]);
    match given {
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number) => integer(number),
        Value::BigInt(digits) => integer(digits),
        Value::Str(text) | Value::ModelValue(text) => text.as_str().into(),
        Value::Tuple(items) => match of {
            Type::Tuple(_) => tagged("#tup", all(items)),
            Type::Function(_) => {
                let entries = (1..)
                    .zip(items)
                    .map(|(key, each)| Json::Array(vec![integer(key), value(each, of.part(1))]));
                tagged("#map", entries.collect())
            }
            _ => all(items),
        },
        Value::Set(items) => tagged("#set", all(items)),
        Value::Record(fields) => {
            fields.iter().enumerate().map(|(at, (name, each))| (name, value(each, of.part(at)))).collect()
        }
        Value::Function(entries) => tagged(
            "#map",
            entries
                .iter()
                .map(|(key, each)| Json::Array(vec![value(key, of.part(0)), value(each, of.part(1))]))
                .collect(),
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
