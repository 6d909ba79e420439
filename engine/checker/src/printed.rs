//! Reads back what `--json` printed.
//!
//! That JSON writes a set as it does a sequence, and holds no sources. So the run's directory is used while it
//! still holds that run. Failing that, the model's files are, if they are as they were: the trace is followed
//! through them, which gives its exact values back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use trawl_value::{During, State, Value};

use crate::copy::ModelCopy;
use crate::figures::{Coverage, Figures};
use crate::message::{Message, Place};
use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::report::{Group, Report, RunResult};
use crate::request::Replay;
use crate::session::Session;
use crate::setup::Setup;
use crate::store::RESULT;
use crate::trace::{Action, Lasso, Trace};
use crate::verdict::{Discharge, Kind, Obligation, Verdict};
use crate::why::{Part, Reason};
use crate::{describe, replay, trace_json};

/// The directory in which the printed run still lies.
pub fn own_dir(json: &Json) -> Option<&Path> {
    let dir = Path::new(json["dir"].as_str()?);
    let report = RESULT.get(dir).ok()??.report;
    let is_same = report.seed?.to_string() == json["seed"].as_str()?
        && report.figures.search_seconds == json["search_seconds"].as_f64()?;
    is_same.then_some(dir)
}

/// The result, and the model. That has no files if they are gone or have changed.
pub fn read(json: &Json) -> Option<(ModelCopy, RunResult)> {
    let spec = json["spec"].as_str().or(json["coverage"][0]["location"]["file"].as_str());
    let setup = Setup {
        spec: spec.unwrap_or("Spec.tla").into(),
        config: typed(&json["config"]),
        digest: text(&json["digest"]),
        settings: typed(&json["settings"]).unwrap_or_default(),
    };
    let mut session = load(&setup);
    let copy = session.as_ref().map(|session| session.copy.clone());
    let copy = copy.unwrap_or_else(|| ModelCopy { request: setup.request(), ..ModelCopy::default() });
    let mut read = |json: &Json| {
        let mut result = RunResult::from(Reader(&copy).report(json)?);
        if let Some(session) = &mut session {
            // What cannot be followed stays as it was printed.
            let _ = follow(session, json, &mut result);
        }
        Some(result)
    };
    let mut result = read(json)?;
    let group = |each: &Json| Some(Group { count: each["count"].as_u64()?, result: read(each)? });
    result.report.groups = items(&json["groups"]).filter_map(group).collect();
    result.report.setup = Some(setup);
    Some((copy, result))
}

fn load(setup: &Setup) -> Option<Session> {
    let mut session = Session::load(&setup.request(), &[], &Options::default()).ok()?;
    // The last state of a trace may lie outside the constraints.
    let checks = &mut Arc::make_mut(&mut session.program).checks;
    (checks.constraints, checks.action_constraints) = Default::default();
    (Setup::of(&session.copy).digest == setup.digest).then_some(session)
}

fn follow(session: &Session, json: &Json, result: &mut RunResult) -> Result<()> {
    let Some(states) = trace_json::states_in(json) else { return Ok(()) };
    let model = session.compile(session.settings(&Options::default()))?;
    if model.has_effects() {
        return Ok(());
    }
    let route = replay::follow(session, &model, &Replay { states, open_ended: false })?;
    route.followed.map_err(Problem::usage)?;
    let report = &mut result.report;
    let mut raw = route.first_matches;
    let exact = describe::trace(session, &model, &raw, true)?;
    report.trace = report.trace.map(|at, _| exact.steps[at].state());
    if report.unaliased.is_some() {
        report.unaliased = Some(describe::trace(session, &model, &raw, false)?.steps);
    }
    raw.back_to = report.trace.lasso.map(|lasso| match lasso {
        Lasso::Stutter => (raw.steps.len() - 1, None),
        Lasso::Back { step, .. } => (step, None),
    });
    result.raw_trace = raw;
    Ok(())
}

fn typed<T: DeserializeOwned>(json: &Json) -> Option<T> {
    T::deserialize(json).ok()
}

fn text(json: &Json) -> String {
    json.as_str().unwrap_or_default().into()
}

fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

/// A state's index, from its number.
fn index(json: &Json) -> Option<usize> {
    typed::<usize>(json)?.checked_sub(1)
}

fn state(json: &Json) -> State {
    json.as_object().into_iter().flatten().map(|(name, each)| (name.clone(), value(each))).collect()
}

fn value(json: &Json) -> Value {
    match json {
        Json::Bool(truth) => Value::Bool(*truth),
        Json::String(text) => Value::Str(text.clone()),
        Json::Array(items) => Value::Tuple(items.iter().map(value).collect()),
        Json::Object(fields) if fields.keys().all(|name| Value::is_name(name)) => Value::Record(state(json)),
        Json::Object(_) => {
            Value::Function(state(json).into_iter().map(|(key, each)| (Value::Symbolic(key), each)).collect())
        }
        _ => typed(json).map_or_else(|| Value::BigInt(json.to_string()), Value::Int),
    }
}

/// It has the files from which places take their source lines.
struct Reader<'a>(&'a ModelCopy);

impl Reader<'_> {
    fn report(&self, json: &Json) -> Option<Report> {
        let (verdict, trace) = (typed(&json["verdict"])?, self.trace(json, "state")?);
        let messages = items(&json["diagnostics"]).map(|each| self.message(each));
        let (warnings, errors): (Vec<_>, Vec<_>) = messages.partition(|message| message.is_warning);
        let name: Option<String> = typed(&json["violated"]);
        let kind = match verdict {
            Verdict::Ok | Verdict::Stopped => None,
            Verdict::Assumption => Some(if name.is_some() { Kind::Postcondition } else { Kind::Assumption }),
            Verdict::Deadlock => Some(Kind::Deadlock),
            Verdict::Invariant => Some(Kind::Invariant),
            Verdict::Property if trace.lasso.is_some() || trace.steps.is_empty() => Some(Kind::Liveness),
            Verdict::Property if trace.steps.len() == 1 => Some(Kind::InitialProperty),
            Verdict::Property => Some(Kind::ActionProperty),
            Verdict::Assert => Some(Kind::Assert(During::Next)),
            Verdict::Error => Some(Kind::Evaluation(During::Next)),
        };
        let message = errors.into_iter().next().unwrap_or_default();
        let is_aliased = json["trace"][0].get("variables").is_some();
        let mut report = Report {
            problem: kind.map(|kind| Box::new(Problem { name, message, ..*Problem::new(kind, "") })),
            stop: typed(&json["stopped_by"]),
            unaliased: is_aliased.then(|| self.trace(json, "variables")).flatten().map(|trace| trace.steps),
            trace,
            why: items(&json["why"]).filter_map(|each| self.reason(each)).collect(),
            figures: self.figures(json),
            ctl: typed(json),
            seed: json["seed"].as_str().and_then(|seed| seed.parse().ok()),
            seconds: json["seconds"].as_f64().unwrap_or_default(),
            warnings,
            ..Report::default()
        };
        report.went_on = report.figures.violations > 0 && verdict.is_violation();
        report.set_checked(match json.get("checked") {
            Some(checked) => items(checked).map(obligation).collect::<Option<_>>()?,
            None if verdict == Verdict::Ok => crate::format::result::unlisted_obligations(),
            None => Vec::new(),
        });
        Some(report)
    }

    fn trace(&self, json: &Json, key: &str) -> Option<Trace> {
        let (mut trace, mut known) = (Trace::default(), std::collections::HashMap::new());
        for step in json["trace"].as_array()? {
            let action = step["action"].as_str().zip(self.place(&step["location"])).map(|(name, place)| {
                *known.entry(name).or_insert_with(|| {
                    trace.actions.push(Action { name: name.into(), arguments: Vec::new(), place });
                    trace.actions.len() - 1
                })
            });
            trace.push(action, state(&step[key]));
        }
        let closing = &json["loop"];
        trace.lasso = match (
            index(&closing["to"]).filter(|&step| step < trace.steps.len()),
            closing["action"].as_str(),
        ) {
            (None, _) => None,
            (Some(_), None) => Some(Lasso::Stutter),
            (Some(step), Some(name)) => {
                let row =
                    items(&json["coverage"]).find(|row| row["action"].as_str() == name.split('(').next());
                let place = self.place(&closing["location"]).or_else(|| self.place(&row?["location"]));
                let place = place.or_else(|| Some(trace.actions.last()?.place.clone()))?;
                trace.actions.push(Action { name: name.into(), arguments: Vec::new(), place });
                Some(Lasso::Back { step, action: trace.actions.len() - 1 })
            }
        };
        Some(trace)
    }

    fn place(&self, json: &Json) -> Option<Place> {
        let number = |key: &str| typed::<u32>(&json[key]).filter(|&number| number > 0);
        let (path, line, end_line): (PathBuf, _, _) =
            (typed(&json["file"])?, number("line")?, number("end_line")?);
        let file = self.0.files.iter().find(|file| file.path == path);
        let source = String::from_utf8_lossy(file.map_or(&[], |file| &file.bytes));
        let lines = source.lines().take(end_line as usize).skip(line as usize - 1).take(Place::LINES);
        Some(Place {
            source: Vec::from_iter(lines).join("\n"),
            path,
            module: text(&json["module"]),
            line,
            column: number("column")?,
            end_line,
            end_column: typed(&json["end_column"])?,
        })
    }

    fn message(&self, json: &Json) -> Message {
        Message {
            is_warning: json["severity"] == "warning",
            text: text(&json["message"]),
            help: typed(&json["help"]),
            place: self.place(&json["location"]),
            code: None,
        }
    }

    fn reason(&self, json: &Json) -> Option<Reason> {
        let part = |part: &Json| Part {
            expression: text(&part["expression"]),
            value: value(&part["value"]),
            since: index(&part["since"]),
        };
        let call = |call: &Json| Some((text(&call["name"]), self.place(&call["location"])?));
        Some(Reason {
            cause: typed(&json["cause"])?,
            subject: text(&json["subject"]),
            text: text(&json["text"]),
            expression: text(&json["expression"]),
            place: self.place(&json["location"])?,
            state: index(&json["step"]),
            bindings: state(&json["bindings"]),
            parts: items(&json["parts"]).map(part).collect(),
            through: items(&json["through"]).filter_map(call).collect(),
            depth: typed(&json["depth"])?,
        })
    }

    fn figures(&self, json: &Json) -> Figures {
        let count = |key: &str| json[key].as_u64().unwrap_or_default();
        let row = |row: &Json| {
            let (generated, distinct) = (typed(&row["generated"])?, typed(&row["distinct"])?);
            Some(Coverage {
                name: text(&row["action"]),
                place: self.place(&row["location"])?,
                definition: None,
                generated,
                distinct,
            })
        };
        Figures {
            distinct: count("distinct"),
            generated: count("generated"),
            initial: count("initial"),
            queued: count("queue"),
            depth: count("depth"),
            walks: count("walks"),
            violations: count("violations"),
            workers: count("workers") as usize,
            budget: count("memory_budget"),
            memory: count("memory"),
            peak_disk: count("peak_disk"),
            search_seconds: json["search_seconds"].as_f64().unwrap_or_default(),
            collision_probability: json["collision_probability"].as_f64().unwrap_or_default(),
            coverage: items(&json["coverage"]).filter_map(row).collect(),
            ..Figures::default()
        }
    }
}

fn obligation(json: &Json) -> Option<Obligation> {
    let result = match json["result"].as_str()? {
        "holds" => Discharge::Holds(text(&json["by"])),
        "violated" => Discharge::Violated,
        "skipped" => Discharge::Skipped(text(&json["reason"])),
        _ => Discharge::Unfinished(text(&json["reason"])),
    };
    Some(Obligation { kind: typed(&json["kind"])?, name: text(&json["name"]), result })
}
