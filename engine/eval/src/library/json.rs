//! Json.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::Value as Json;

use super::files::{self, BOM};
use super::{IO, Native, PURE, on_values};
use crate::failure::Res;
use crate::machine::Machine;
use crate::ops::Vals;
use crate::word::Val;

pub const JSON: &[Native] = &[
    on_values("ToJson", 1, PURE, |m, args| encode(m, args[0]).and_then(|json| m.string(&json.to_string()))),
    on_values("ToJsonArray", 1, PURE, |m, args| match encode(m, args[0])? {
        json @ (Json::Array(_) | Json::Object(_)) => m.string(&json.to_string()),
        _ => Err(m.expected("ToJsonArray", "a set or a function", args[0])),
    }),
    on_values("ToJsonObject", 1, PURE, |m, args| {
        let json = match m.tabulated("ToJsonObject", args[0]).and_then(|table| encode(m, table))? {
            Json::Array(items) => {
                items.into_iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect()
            }
            object => object,
        };
        m.string(&json.to_string())
    }),
    on_values("JsonSerialize", 2, IO, |m, args| {
        let json = m.tabulated("JsonSerialize", args[1]).and_then(|table| encode(m, table))?;
        write(m, "JsonSerialize", args[0], &json.to_string())
    }),
    on_values("ndJsonSerialize", 2, IO, |m, args| {
        lines(m, "ndJsonSerialize", args[1]).and_then(|text| write(m, "ndJsonSerialize", args[0], &text))
    }),
    on_values("JsonDeserialize", 1, IO, |m, args| {
        let path = m.text("JsonDeserialize", args[0])?;
        let text = fs::read_to_string(&path).map_err(|error| m.cannot("read", &path, error))?;
        let json = serde_json::from_str(text.trim_start_matches(BOM));
        json.map_err(|error| m.cannot("read", &path, error))
            .and_then(|json| decode(m, &json, &|| path.clone()))
    }),
    on_values("ndJsonDeserialize", 1, IO, read_lines),
];

fn encode(m: &mut Machine<'_>, value: Val) -> Res<Json> {
    let value = m.explicit(value)?;
    Ok(m.export(value).to_json())
}

/// A line of JSON for each item of a sequence.
pub fn lines(m: &mut Machine<'_>, operator: &str, sequence: Val) -> Res<String> {
    m.sequence(operator, sequence)?
        .items()
        .iter()
        .map(|&item| Ok(format!("{}\n", encode(m, item)?)))
        .collect()
}

fn write(m: &mut Machine<'_>, operator: &str, path: Val, text: &str) -> Res<Val> {
    let path = m.text(operator, path)?;
    let written = Path::new(&path).parent().map_or(Ok(()), fs::create_dir_all);
    written
        .and_then(|()| files::replace(&path, text.as_bytes()))
        .map_err(|error| m.cannot("write", &path, error))?;
    Ok(Val::TRUE)
}

fn read_lines(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    let path = m.text("ndJsonDeserialize", args[0])?;
    let file = File::open(&path).map_err(|error| m.cannot("read", &path, error))?;
    let mut entries = Vec::new();
    for (line, number) in BufReader::new(file).lines().zip(1u64..) {
        m.tick()?;
        let place = || format!("line {number} of {path}");
        let line = line.map_err(|error| m.cannot("read", &place(), error))?;
        let line = line.trim_start_matches(BOM).trim();
        if !line.is_empty() {
            let json = serde_json::from_str(line).map_err(|error| {
                m.cannot("read", &place(), error.to_string().replace(" at line 1 column ", " at column "))
            })?;
            entries.push(decode(m, &json, &place)?);
        }
    }
    m.tuple(&entries)
}

fn decode(m: &mut Machine<'_>, json: &Json, place: &dyn Fn() -> String) -> Res<Val> {
    match json {
        Json::Null => Err(m.cannot("read", &place(), "TLA+ has no value for null")),
        Json::Bool(truth) => Ok(Val::bool(*truth)),
        // As in TLC, a number loses its fraction and all but its low 32 bits. Logs are full of timestamps.
        Json::Number(number) => {
            let whole = number.as_i128().or_else(|| number.as_f64().map(|real| real as i128));
            Ok(Val::int(whole.unwrap_or_default() as i32))
        }
        Json::String(text) => m.string(text),
        Json::Array(items) => {
            let items = items.iter().map(|item| decode(m, item, place)).collect::<Res<Vals>>()?;
            m.tuple(&items)
        }
        Json::Object(fields) => {
            let entries = fields.iter().map(|(name, item)| Ok((m.string(name)?, decode(m, item, place)?)));
            let mut entries = entries.collect::<Res<Vec<_>>>()?;
            m.function(&mut entries)
        }
    }
}
