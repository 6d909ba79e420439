//! Traces as JSON, as trawl and TLC write them, and whether a value is the one that they mean.

use serde_json::Value as Json;
use trawl_value::Value;

const MAP: &str = "#map";

/// The states in the JSON of a check, in TLC's `-dumpTrace json`, or in ITF.
pub fn states_in(json: &Json) -> Option<Vec<serde_json::Map<String, Json>>> {
    if let Some(states) = json["states"].as_array().filter(|_| json["vars"].is_array()) {
        return states
            .iter()
            .map(|state| from_itf(state).as_object().cloned())
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty());
    }
    // Under an ALIAS, `state` is not the variables.
    let ours = json["trace"].as_array().map(|steps| {
        steps.iter().map(|step| step.get("variables").unwrap_or(&step["state"])).collect::<Vec<_>>()
    });
    let tlcs = json["counterexample"]["state"].as_array().map(|pairs| {
        let mut pairs: Vec<_> = pairs.iter().collect();
        pairs.sort_by_key(|pair| pair[0].as_u64());
        pairs.into_iter().map(|pair| &pair[1]).collect()
    });
    let states: Vec<_> =
        ours.or(tlcs)?.iter().map(|state| state.as_object().cloned()).collect::<Option<_>>()?;
    Some(states).filter(|states| !states.is_empty())
}

/// A value of ITF without its tags. A map becomes its pairs under [`MAP`], since its keys may be any values.
fn from_itf(json: &Json) -> Json {
    match json {
        Json::Array(items) => items.iter().map(from_itf).collect(),
        Json::Object(fields) => match fields.iter().next() {
            Some((tag, Json::String(digits))) if tag == "#bigint" => {
                digits.parse().map_or(Json::Null, Json::Number)
            }
            Some((tag, inner)) if ["#set", "#tup", "#unserializable"].contains(&tag.as_str()) => {
                from_itf(inner)
            }
            _ => fields
                .iter()
                .filter(|(name, _)| *name != "#meta")
                .map(|(name, each)| (name, from_itf(each)))
                .collect(),
        },
        _ => json.clone(),
    }
}

/// Whether `json` is a way to write `value`. The order of a set's elements depends on the spec's text.
pub fn matches(value: &Value, json: &Json) -> bool {
    if let Some(pairs) = json[MAP].as_array() {
        let has =
            |key: &Value, item| pairs.iter().any(|pair| matches(key, &pair[0]) && matches(item, &pair[1]));
        return match value {
            Value::Function(entries) => {
                entries.len() == pairs.len() && entries.iter().all(|(key, item)| has(key, item))
            }
            Value::Record(fields) => {
                fields.len() == pairs.len()
                    && fields.iter().all(|(name, item)| has(&Value::Str(name.clone()), item))
            }
            Value::Tuple(items) => {
                items.len() == pairs.len()
                    && items.iter().zip(1..).all(|(item, key)| has(&Value::Int(key), item))
            }
            _ => false,
        };
    }
    match (value, json) {
        (Value::Set(items), Json::Array(written)) => {
            let in_order = items.iter().zip(written).all(|(item, json)| matches(item, json));
            items.len() == written.len()
                && (in_order || items.iter().all(|item| written.iter().any(|json| matches(item, json))))
        }
        (Value::Tuple(items), Json::Array(written)) => {
            items.len() == written.len() && items.iter().zip(written).all(|(item, json)| matches(item, json))
        }
        (Value::Tuple(items), Json::Object(written)) => {
            entries_match(items.iter().zip(1..).map(|(item, key): (_, u64)| (key.to_string(), item)), written)
        }
        (Value::Record(fields), Json::Array(written)) => fields.is_empty() && written.is_empty(),
        (Value::Record(fields), Json::Object(written)) => {
            entries_match(fields.iter().map(|(name, item)| (name.clone(), item)), written)
        }
        (Value::Function(entries), Json::Object(written)) => {
            let key = |key: &Value| if let Value::Str(text) = key { text.clone() } else { key.to_string() };
            entries_match(entries.iter().map(|(each, item)| (key(each), item)), written)
        }
        // Either side may have an interval where the other lists its elements.
        (Value::Symbolic(text), Json::Array(written)) => {
            interval(text).is_some_and(|all| all.map(Some).eq(written.iter().map(Json::as_i64)))
        }
        (Value::Set(items), Json::String(text)) => interval(text)
            .is_some_and(|all| all.map(Some).eq(items.iter().map(|item| item.to_json().as_i64()))),
        _ => value.to_json() == *json,
    }
}

fn entries_match<'a>(
    entries: impl Iterator<Item = (String, &'a Value)>,
    written: &serde_json::Map<String, Json>,
) -> bool {
    let mut count = 0;
    let all = entries
        .inspect(|_| count += 1)
        .all(|(key, item)| written.get(&key).is_some_and(|json| matches(item, json)));
    all && count == written.len()
}

fn interval(text: &str) -> Option<std::ops::RangeInclusive<i64>> {
    let (low, high) = text.split_once("..")?;
    Some(low.parse().ok()?..=high.parse().ok()?)
}
