//! Json.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;
use trawl_ir::{Binary, Effects};
use trawl_value::{Res, Val, Vals};

use super::{Builtin, IO, disk, on_values};
use crate::machine::Machine;

/// The result tells `{}` from `[]`, which are equal values, so it must not be cached by its operand.
const UNCACHED: Effects = Effects::REPRESENTATION;

pub const JSON: &[Builtin] = &[
    on_values("ToJson", 1, UNCACHED, |m, args| {
        encode(m, args[0]).and_then(|json| m.string(&json.to_string()))
    }),
    on_values("ToJsonArray", 1, UNCACHED, |m, args| match encode(m, args[0])? {
        json @ (Json::Array(_) | Json::Object(_)) => m.string(&json.to_string()),
        _ => Err(m.expected("ToJsonArray", "a set or a function", args[0])),
    }),
    on_values("ToJsonObject", 1, UNCACHED, |m, args| {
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
        let (path, text) = read(m, "JsonDeserialize", args[0])?;
        let json = parse(m, &text)?.map_err(|why| m.cannot("read", &path, why))?;
        decode(m, &json, &|| path.clone())
    }),
    on_values("ndJsonDeserialize", 1, IO, read_lines),
];

fn encode<'h>(m: &mut Machine<'h>, value: Val<'h>) -> Res<Json> {
    let value = m.explicit(value)?;
    Ok(m.export_whole(value)?.to_json())
}

/// A line of JSON for each item of a sequence.
pub fn lines<'h>(m: &mut Machine<'h>, operator: &str, sequence: Val<'h>) -> Res<String> {
    m.sequence(operator, sequence)?
        .items()
        .iter()
        .map(|&item| Ok(format!("{}\n", encode(m, item)?)))
        .collect()
}

fn write<'h>(m: &mut Machine<'h>, operator: &str, path: Val<'h>, text: &str) -> Res<Val<'h>> {
    let path = m.text(operator, path)?;
    let written = Path::new(&path).parent().map_or(Ok(()), fs::create_dir_all);
    written
        .and_then(|()| disk::replace(m, &path, text.as_bytes()))
        .map_err(|error| m.cannot("write", &path, error))?;
    Ok(Val::TRUE)
}

/// A file's name and text.
fn read<'h>(m: &mut Machine<'h>, operator: &str, path: Val<'h>) -> Res<(String, String)> {
    let path = m.text(operator, path)?;
    let text = disk::read_text(m, &path, "UTF-8")?.map_err(|error| m.cannot("read", &path, error))?;
    Ok((path, text))
}

fn read_lines<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let (path, text) = read(m, "ndJsonDeserialize", args[0])?;
    let mut entries = Vec::new();
    for (line, number) in text.lines().zip(1u64..) {
        m.tick()?;
        let place = || format!("line {number} of {path}");
        // Files that were joined may have a byte-order mark on any line.
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            let json = parse(m, line)?.map_err(|why| {
                m.cannot("read", &place(), why.replace(" at line 1 column ", " at column "))
            })?;
            entries.push(decode(m, &json, &place)?);
        }
    }
    m.tuple(&entries)
}

/// JSON whose numbers are all integers.
fn parse(m: &mut Machine<'_>, text: &str) -> Res<Result<Json, String>> {
    // The tree has a node for each separator, in lists that double as they grow.
    let nodes = text.bytes().filter(|byte| b",:[{".contains(byte)).count();
    m.allow_bytes(2 * text.len() + 2 * size_of::<Json>() * nodes).map(|()| parse_checked(text))
}

fn parse_checked(text: &str) -> Result<Json, String> {
    let json = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(&first) = bytes.get(at) {
        let start = at;
        at += 1;
        if first == b'"' {
            while bytes[at] != b'"' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            at += 1;
        } else if first == b'-' || first.is_ascii_digit() {
            at += bytes[at..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte))
                .count();
            if scaled(&text[start..at]).1 < 0 {
                let (line, before) = text[..start].split('\n').enumerate().last().unwrap_or_default();
                let (number, line, column) = (&text[start..at], line + 1, before.chars().count() + 1);
                return Err(format!(
                    "the number {number:.40} at line {line} column {column} has a fraction, and only integers can be evaluated; scale it, or write it as a string"
                ));
            }
        }
    }
    Ok(json)
}

/// A JSON number as digits that do not end in 0, and a power of ten. So `2.0` and `1e3` are integers.
fn scaled(number: &str) -> (String, i64) {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = format!("{whole}{fraction}");
    digits.truncate(digits.trim_end_matches('0').len());
    if digits.trim_start_matches('-').is_empty() {
        return ("0".to_owned(), 0);
    }
    // The cast saturates.
    let power = exponent.parse().unwrap_or(0.0) + whole.len() as f64 - digits.len() as f64;
    (digits, power as i64)
}

fn integer<'h>(m: &mut Machine<'h>, number: &str) -> Res<Val<'h>> {
    if let Ok(small) = number.parse() {
        return Ok(Val::int(small));
    }
    let (digits, power) = scaled(number);
    let (digits, scale) =
        (m.numeral(&digits, 10)?.expect("they are digits"), m.power(&10.into(), &power.into())?);
    m.big_int(&scale).and_then(|scale| m.binary(Binary::Multiply, digits, scale))
}

fn decode<'h>(m: &mut Machine<'h>, json: &Json, place: &dyn Fn() -> String) -> Res<Val<'h>> {
    match json {
        Json::Null => Err(m.cannot("read", &place(), "TLA+ has no value for null")),
        Json::Bool(truth) => Ok(Val::bool(*truth)),
        // `parse` has let only integers through.
        Json::Number(number) => integer(m, number.as_str()),
        Json::String(text) => m.string(text),
        Json::Array(items) => {
            let items = items.iter().map(|item| decode(m, item, place)).collect::<Res<Vals>>()?;
            m.tuple(&items)
        }
        Json::Object(fields) if fields.is_empty() => m.empty_record(),
        Json::Object(fields) => {
            let entries = fields.iter().map(|(name, item)| Ok((m.string(name)?, decode(m, item, place)?)));
            let mut entries = entries.collect::<Res<Vec<_>>>()?;
            m.function(&mut entries)
        }
    }
}
