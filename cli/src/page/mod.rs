//! A run as one HTML file that needs nothing else.

mod findings;
mod graph;
mod plots;
mod steps;

use std::collections::BTreeMap;
use std::path::Path;

use minijinja::value::Value as Markup;
use minijinja::{Environment, context};
use serde_json::{Value, json};
use trawl_checker::runs::{RunState, Status};
use trawl_checker::{
    Figures, Graph, Kind, Options, Place, Problem, Report, Result, Saved, Setting, Verdict, state_text,
};

use crate::show::{self, bytes, count, diagnostic, profile, result};

/// A larger graph cannot be read when it is drawn.
const DRAWN_STATES: usize = 60;

struct Sources<'a>(Vec<(&'a Path, &'a [u8])>);

impl Sources<'_> {
    /// A built-in module has no `file`, and is not shown.
    fn link(&self, place: &Place) -> Value {
        let file = self.0.iter().position(|(path, _)| *path == place.path);
        json!({"text": place.to_string(), "file": file, "line": place.line, "end": place.end_line})
    }

    fn listed(&self) -> Value {
        let file = |(path, text): &(&Path, &[u8])| {
            let text = String::from_utf8_lossy(text);
            let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
            json!({"name": path.to_string_lossy(), "lines": lines})
        };
        self.0.iter().map(file).collect()
    }
}

/// `status` stands in for the result of a run that has none yet.
pub fn render(mut saved: Saved, status: Option<&Status>, expressions: &[String]) -> Result<String> {
    let traces = findings::traces(&mut saved, expressions)?;
    let saved = &saved;
    let unfinished = Report {
        figures: status.map(|status| status.figures.clone()).unwrap_or_default(),
        ..Report::default()
    };
    let report = saved.report().unwrap_or(&unfinished);
    let (figures, sources) = (&report.figures, Sources(saved.files().collect()));
    let (tone, headline) = match (status.map(|status| status.state), &report.problem) {
        (Some(RunState::Running), _) => ("open", "Running; this page shows the run so far.".into()),
        (Some(RunState::Stopped), _) => ("open", "Stopped; the search is not complete.".into()),
        (_, Some(problem)) => ("bad", result::headline(problem).unwrap_or_else(|| diagnostic::text(problem))),
        _ => (if report.verdict() == Verdict::Ok { "good" } else { "open" }, result::clean_ending(report)),
    };
    let is_small = saved.report().is_ok() && (1..=DRAWN_STATES as u64).contains(&figures.distinct);
    // The model loaded when it was checked. If it no longer does, the rest of the page still holds.
    let graph: Option<Graph> =
        is_small.then(|| saved.graph(DRAWN_STATES, &Options::default()).ok()?).flatten();
    let coverage = figures.coverage.iter().map(|row| {
        let (generated, distinct) = (count(row.generated), count(row.distinct));
        json!({"name": row.name, "generated": generated, "distinct": distinct, "idle": row.generated == 0 && tone == "good", "place": sources.link(&row.place)})
    });
    let profile = figures.profile.as_ref().map(|profile| {
        let variables = profile.variables.iter().map(|each| json!({"name": each.name, "values": profile::values(each)}));
        let expressions = profile::costliest(profile).map(|(each, share)| {
            json!({"share": share, "evaluations": count(each.evaluations), "text": profile::excerpt(&each.place), "place": sources.link(&each.place)})
        });
        json!({"variables": variables.collect::<Value>(), "expressions": expressions.collect::<Value>()})
    });
    let setup = saved.setup();
    let settings = setup.settings.iter().map(|each| {
        let text = if each.name.is_some() { each.to_string() } else { each.value.clone() };
        json!({"kind": each.kind.replace('_', " "), "text": text, "flag": each.flag})
    });
    let checked = report.checked.iter().map(|each| {
        let (result, ground) = show::setup::result(each);
        json!({"claim": show::setup::claim(each), "result": result, "ground": ground})
    });
    let warnings = report.warnings.iter().map(|each| {
        json!({"text": each.text, "help": each.help, "place": each.place.as_ref().map(|place| sources.link(place))})
    });
    let link = |place: &Place| sources.link(place);
    let found = findings::of(report);
    let outdated = status.map_or(&report.outdated, |status| &status.outdated);
    let run = json!({
        "spec": saved.request().spec.to_string_lossy(),
        "tone": tone,
        "headline": headline,
        "place": report.problem.as_ref().and_then(|problem| problem.message.place.as_ref()).map(|place| sources.link(place)),
        "outdated": show::json::paths(outdated),
        "skipped": result::skipped(report),
        "scope": result::scope(report).filter(|_| tone == "good"),
        "facts": facts(figures),
        "coverage": coverage.collect::<Value>(),
        "profile": profile,
        "caveat": saved.is_approximate().then_some(crate::commands::trace::APPROXIMATE),
        "config": setup.config.as_ref().map(|path| path.to_string_lossy()),
        "settings": settings.collect::<Value>(),
        "checked": checked.collect::<Value>(),
        "warnings": warnings.collect::<Value>(),
        "findings": found.iter().map(|&(each, count)| findings::data(each, count, link)).collect::<Value>(),
        "has_trace": traces.iter().any(|trace| !trace.steps.is_empty()),
        "sources": sources.listed(),
    });
    let traces = traces.iter().zip(&found).map(|(trace, (each, _))| steps::data(trace, &each.why, link));
    let nodes = graph.iter().flat_map(|graph| &graph.states).map(|state| state_text(state, steps::WIDTH));
    let data = Value::from_iter([("traces", traces.collect::<Value>()), ("nodes", nodes.collect())]);
    let page = context! {
        run => markup(&run),
        // Without `<`, no text can end the script that holds it.
        data => Markup::from_safe_string(data.to_string().replace('<', "\\u003c")),
        plots => plots::all(figures).into_iter().map(Markup::from_safe_string).collect::<Vec<_>>(),
        graph => graph.as_ref().and_then(|graph| graph::draw(graph, report)).map(Markup::from_safe_string),
        style => Markup::from_safe_string(include_str!("page.css").into()),
        script => Markup::from_safe_string(include_str!("page.js").into()),
    };
    fill(include_str!("page.html"), page)
}

/// Writes the results of a suite or a sweep, from the object that `--json` prints for it.
pub fn write_batch(path: &Path, batch: &Value) -> Result<()> {
    let runs = show::batch::runs(batch).map(|run| {
        let tone = match run["as_expected"].as_bool().unwrap_or(run["ok"] == true) {
            true => "good",
            false if run["verdict"] == "stopped" => "open",
            false => "bad",
        };
        let settings: Vec<Setting> = serde_json::from_value(run["settings"].clone()).unwrap_or_default();
        let settings = Vec::from_iter(settings.iter().map(Setting::to_string));
        json!({"cells": show::batch::row(run), "tone": tone, "finding": run["finding"], "settings": settings, "checked": run["checked"], "warnings": show::batch::warnings(run)})
    });
    let (title, tone) =
        (batch.get("spec").unwrap_or(&batch["root"]), if batch["ok"] == true { "good" } else { "bad" });
    let batch = json!({"title": title, "tone": tone, "summary": batch["summary"], "header": show::batch::HEADER, "runs": runs.collect::<Value>()});
    let page = context! { batch => markup(&batch), style => Markup::from_safe_string(include_str!("page.css").into()) };
    std::fs::write(path, fill(include_str!("batch.html"), page)?)
        .map_err(|cause| Problem::io("write", path, cause))
}

/// Serde would hand the template each number as a map, since JSON numbers here have any size.
fn markup(json: &Value) -> Markup {
    match json {
        Value::Null => ().into(),
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => number.as_u64().map_or_else(|| number.to_string().into(), Markup::from),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(markup)).into(),
        Value::Object(fields) => {
            BTreeMap::from_iter(fields.iter().map(|(name, each)| (name.clone(), markup(each)))).into()
        }
    }
}

fn fill(template: &str, context: Markup) -> Result<String> {
    // The name's ending turns the escaping on.
    let page = Environment::new().render_named_str("page.html", template, context);
    page.map_err(|cause| Problem::new(Kind::Storage, format!("cannot make the page: {cause}")))
}

fn facts(figures: &Figures) -> Vec<(&'static str, String)> {
    let mut facts = match figures.walks {
        0 => vec![("Distinct states", count(figures.distinct)), ("In the queue", count(figures.queued))],
        walks => vec![("Walks", count(walks))],
    };
    facts.extend([
        ("Generated", count(figures.generated)),
        ("Depth", count(figures.depth)),
        ("Time", show::duration(figures.search_seconds)),
        ("Workers", figures.workers.to_string()),
        ("Memory", bytes(figures.memory)),
        ("Peak disk", bytes(figures.peak_disk)),
    ]);
    facts
}
