//! The objects that `--json` and `--progress json` print. Keys are only ever added.

use std::time::SystemTime;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use trawl_checker::{
    Coverage, Discharge, Figures, Group, Lasso, Message, Obligation, Place, Profile, Report, Step, Trace,
    Verdict, state_json,
};

use super::{diagnostic, raw_out};

pub fn print(value: &impl Serialize) {
    raw_out(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    });
}

pub fn report(report: &Report) {
    report_with(report, &report.trace, json!({}));
}

/// The common object, with this trace, and with the keys of `more` added or replaced.
pub fn report_with(report: &Report, trace: &Trace, more: Value) {
    print(&whole(report, trace, more));
}

/// The common object, to be put into another.
pub fn value(report: &Report) -> Value {
    json!(whole(report, &report.trace, json!({})))
}

fn group(group: &Group) -> Value {
    let mut shortest = value(group.shortest());
    let keys = ["verdict", "violated", "diagnostics", "why", "loop", "trace"];
    merge([json!({"count": group.count}), keys.map(|key| (key, shortest[key].take())).into_iter().collect()])
}

fn whole<'a>(report: &'a Report, trace: &'a Trace, more: Value) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Whole<'a> {
        #[serde(flatten)]
        head: Value,
        trace: Steps<'a>,
    }
    let (verdict, problem) = (report.verdict(), report.problem.as_deref());
    let error = problem
        .filter(|_| matches!(verdict, Verdict::Error | Verdict::Assert | Verdict::Stopped))
        .map(|problem| Message { text: diagnostic::text(problem), ..problem.message.clone() }.to_string());
    let messages = problem.into_iter().chain(report.afterwards.as_deref());
    let messages = messages.flat_map(|problem| Some(&problem.message).into_iter().chain(&problem.others));
    let head = json!({"ok": verdict == Verdict::Ok, "verdict": verdict, "violated": report.violated(), "error": error});
    let setup = report.setup.as_ref();
    let tail = json!({
        "dir": report.dir.as_ref().map(|dir| dir.to_string_lossy()),
        "seconds": report.seconds,
        "stopped_by": report.stop,
        "resumable": report.resumable,
        "outdated": paths(&report.outdated),
        "diagnostics": messages.chain(&report.warnings).map(message).collect::<Value>(),
        "spec": setup.map(|setup| setup.spec.to_string_lossy()),
        "config": setup.and_then(|setup| Some(setup.config.as_ref()?.to_string_lossy())),
        "digest": setup.map(|setup| &setup.digest),
        "settings": setup.map_or(&[][..], |setup| &setup.settings),
        "unchanged": report.unchanged,
        "groups": report.groups.iter().map(group).collect::<Value>(),
        "checked": checked(&report.checked),
        "why": super::why::json(&report.why),
        "unchecked": report.unchecked,
        "seed": report.seed.map(|seed| seed.to_string()),
        "profile": report.figures.profile.as_ref().map(profile),
        "coverage": coverage(&report.figures.coverage),
        "loop": trace.lasso.map(|lasso| match lasso {
            Lasso::Stutter => json!({"to": trace.steps.len(), "action": null, "stuttering": true}),
            Lasso::Back { step, action } => {
                json!({"to": step + 1, "action": trace.actions[action].label(), "location": place(&trace.actions[action].place), "stuttering": false})
            }
        }),
    });
    Whole {
        head: merge([head, figures(&report.figures), tail, json!(report.ctl), more]),
        trace: Steps(trace, report.unaliased.as_deref()),
    }
}

/// A trace, and its states without the ALIAS. Written step by step, since it can be long.
struct Steps<'a>(&'a Trace, Option<&'a [Step]>);

impl Serialize for Steps<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.steps.iter().zip(1..).map(|(step, number): (_, usize)| {
            let action = self.0.action(step);
            let mut entry = json!({
                "step": number,
                "action": action.map(|action| action.label()),
                "location": action.map(|action| place(&action.place)),
            });
            entry["state"] = state_json(&step.state()).into();
            if let Some(unaliased) = self.1 {
                entry["variables"] = state_json(&unaliased[number - 1].state()).into();
            }
            entry
        }))
    }
}

pub fn checked(obligations: &[Obligation]) -> Value {
    let each = |each: &Obligation| {
        let (result, by, reason) = match &each.result {
            Discharge::Holds(evidence) => ("holds", Some(evidence), None),
            Discharge::Violated => ("violated", None, None),
            Discharge::Skipped(reason) => ("skipped", None, Some(reason)),
            Discharge::Unfinished(reason) => ("unfinished", None, Some(reason)),
        };
        json!({"kind": each.kind, "name": each.name, "result": result, "by": by, "reason": reason})
    };
    obligations.iter().map(each).collect()
}

pub fn merge(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = |object| if let Value::Object(fields) = object { fields } else { serde_json::Map::new() };
    Value::Object(objects.into_iter().flat_map(fields).collect())
}

pub fn paths(paths: &[std::path::PathBuf]) -> Value {
    paths.iter().map(|path| path.to_string_lossy()).collect()
}

pub fn time(time: SystemTime) -> Value {
    humantime::format_rfc3339_seconds(time).to_string().into()
}

pub fn figures(figures: &Figures) -> Value {
    json!({
        "distinct": figures.distinct,
        "generated": figures.generated,
        "depth": figures.depth,
        "queue": figures.queued,
        "initial": figures.initial,
        "walks": figures.walks,
        "sent": figures.sent,
        "resumed_at": figures.resumed_at,
        "reused_states": figures.reused_states,
        "violations": figures.violations,
        "search_seconds": figures.search_seconds,
        "numbering_seconds": figures.numbering_seconds,
        "cycle_search_seconds": figures.cycle_search_seconds,
        "rate": figures.rate.round() as u64,
        "workers": figures.workers,
        "memory_budget": figures.budget,
        "memory": figures.memory,
        "disk": figures.disk,
        "peak_disk": figures.peak_disk,
        "spilled": figures.spilled,
        "checkpoints": figures.checkpoints,
        "last_checkpoint": figures.last_checkpoint.map(time),
        "collision_probability": figures.collision_probability,
    })
}

pub fn progress(now: &Figures) -> Value {
    merge([
        json!({"phase": now.phase}),
        figures(now),
        json!({"unsettled": now.unsettled, "forecast": now.forecast()}),
    ])
}

pub fn coverage(rows: &[Coverage]) -> Value {
    let row = |row: &Coverage| json!({"action": row.name, "location": place(&row.place), "generated": row.generated, "distinct": row.distinct});
    rows.iter().map(row).collect()
}

fn profile(profile: &Profile) -> Value {
    let variables = profile
        .variables
        .iter()
        .map(|each| json!({"name": each.name, "distinct": each.distinct, "exact": each.is_exact}));
    let expressions = profile.expressions.iter().map(|each| {
        json!({
            "location": place(&each.place),
            "depth": each.depth,
            "evaluations": each.evaluations,
            "cost": each.cost,
            "own_cost": each.own_cost,
        })
    });
    json!({"variables": variables.collect::<Value>(), "expressions": expressions.collect::<Value>()})
}

pub fn message(message: &Message) -> Value {
    json!({
        "severity": if message.is_warning { "warning" } else { "error" },
        "message": message.text,
        "help": message.help,
        "location": message.place.as_ref().map(place),
    })
}

pub fn place(place: &Place) -> Value {
    json!({
        "file": place.path.to_string_lossy(),
        "module": place.module,
        "line": place.line,
        "column": place.column,
        "end_line": place.end_line,
        "end_column": place.end_column,
    })
}
