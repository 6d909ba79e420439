//! The result of a check, in the words and at the places that an editor shows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::diagnostics::{ERROR, INFORMATION, WARNING, diagnostic, with_help};
use crate::document::Document;
use crate::model::{Mode, Model};
use crate::workspace::Workspace;

/// The files of a model as they were when its check began, and the paths at which there was none.
pub type Snapshot = BTreeMap<PathBuf, Option<Arc<Document>>>;

pub struct Outcome {
    pub model: Model,
    /// What `--json` printed.
    pub report: Value,
    pub snapshot: Snapshot,
    pub is_outdated: bool,
}

fn each(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A count with its noun, as in `1,024 states`.
pub fn counted(count: u64, noun: &str) -> String {
    let mut digits = count.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How far a run has come, from its figures.
pub fn extent(figures: &Value) -> String {
    let count = |key: &str| figures[key].as_u64().unwrap_or(0);
    match count("walks") {
        0 => format!("{}, depth {}", counted(count("distinct"), "state"), count("depth")),
        walks => counted(walks, "walk"),
    }
}

/// One line for a report, or for an entry of `trawl runs`.
fn headline(report: &Value) -> String {
    let (name, extent) = (string(&report["violated"]), extent(report));
    match string(&report["verdict"]) {
        "ok" => format!("No error found: {extent}"),
        "invariant" => format!("Invariant {name} is violated"),
        "property" => format!("Property {name} is violated"),
        "deadlock" => "Deadlock".to_owned(),
        "assert" => "An Assert failed".to_owned(),
        "assumption" if name.is_empty() => "An assumption is false".to_owned(),
        "assumption" => format!("{name} is false"),
        "error" => {
            format!("Error: {}", string(&report["error"]).lines().next().unwrap_or("the check failed"))
        }
        _ if report["state"] == "running" => format!("Unfinished: still running after {extent}"),
        _ if report["stopped_by"] == "time_limit" => format!("Unfinished: out of time after {extent}"),
        _ => format!("Unfinished: stopped after {extent}"),
    }
}

/// The parameters of `trawl/result`.
pub fn result(model: &Model, mode: Mode, report: &Value, is_outdated: bool) -> Value {
    let fields = report.as_object().into_iter().flatten().filter(|(key, _)| *key != "trace");
    model.describe(json!({
        "mode": mode,
        "dir": report["dir"].as_str().map(|dir| model.folder().join(dir).display().to_string()),
        "verdict": report["verdict"].as_str().unwrap_or("stopped"),
        "text": headline(report),
        "resumable": mode != Mode::Save && (report["resumable"] == true || report["state"] == "stopped"),
        "outdated": is_outdated || each(&report["outdated"]).next().is_some(),
        "report": fields.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>(),
    }))
}

pub fn differs(snapshot: &Snapshot, workspace: &Workspace) -> bool {
    snapshot.iter().any(|(path, then)| match (then, workspace.document(path)) {
        (Some(then), Some(now)) => !then.text.is_same(&now.text),
        (then, now) => then.is_some() != now.is_some(),
    })
}

impl Outcome {
    pub fn headline(&self) -> String {
        let headline = headline(&self.report);
        if self.is_outdated {
            format!("Outdated, as the model has changed. It was: {headline}")
        } else {
            headline
        }
    }

    /// Nothing has a place once the text has changed.
    fn place(&self, location: &Value) -> Option<(&Arc<Document>, Range<usize>)> {
        let path = self.model.folder().join(location["file"].as_str().filter(|_| !self.is_outdated)?);
        let document = self.snapshot.get(&path)?.as_ref()?;
        Some((document, document.text.located(location)))
    }

    /// Each reason on the formula that it blames, and each error of the run.
    pub fn diagnostics(&self) -> Vec<(PathBuf, Value)> {
        let is_failure = !matches!(string(&self.report["verdict"]), "ok" | "stopped");
        let mut all = Vec::new();
        for reason in each(&self.report["why"]) {
            let severity = match string(&reason["cause"]) {
                "idle" => WARNING,
                "fair" | "unfair" | "mapped" => INFORMATION,
                _ if reason["depth"] != 0 => INFORMATION,
                _ => ERROR,
            };
            let Some((document, range)) = self.place(&reason["location"]) else { continue };
            let mut shown = diagnostic(&document.text, &range, severity, &self.explanation(reason));
            let through = each(&reason["through"]).filter_map(|outer| {
                let (document, range) = self.place(&outer["location"])?;
                Some(json!({"location": document.location(&range), "message": format!("in {}", string(&outer["name"]))}))
            });
            shown["relatedInformation"] = through.collect();
            all.push((document.path.clone(), shown));
        }
        let is_explained = |all: &[(PathBuf, Value)]| all.iter().any(|(_, shown)| shown["severity"] == ERROR);
        let had_reasons = is_explained(&all);
        for found in each(&self.report["diagnostics"]) {
            let severity = if found["severity"] == "error" && is_failure { ERROR } else { WARNING };
            if let Some((document, range)) = self.place(&found["location"])
                && !(had_reasons && severity == ERROR)
            {
                let message = with_help(string(&found["message"]), found["help"].as_str());
                all.push((document.path.clone(), diagnostic(&document.text, &range, severity, &message)));
            }
        }
        if let Some(Some(spec)) = self.snapshot.get(&self.model.spec)
            && is_failure
            && !self.is_outdated
            && !is_explained(&all)
        {
            let violated = spec.index().symbols.iter().find(|symbol| self.report["violated"] == symbol.name);
            let range = violated.map_or_else(|| spec.header(), |symbol| symbol.span.clone());
            let message = self.report["error"].as_str().map_or_else(|| self.headline(), str::to_owned);
            all.push((spec.path.clone(), diagnostic(&spec.text, &range, ERROR, &message)));
        }
        all
    }

    fn explanation(&self, reason: &Value) -> String {
        let mut text = string(&reason["text"]).to_owned();
        for (name, value) in reason["bindings_tla"].as_object().into_iter().flatten() {
            text += &format!("\n{name} = {:.300}", string(value));
        }
        for part in each(&reason["parts"])
            .filter(|part| reason["bindings_tla"][string(&part["expression"])].is_null())
        {
            text += &format!("\n{} = {:.300}", string(&part["expression"]), string(&part["value_tla"]));
            if let Some(state @ 2..) = part["since"].as_u64() {
                let action = string(&self.report["trace"][state as usize - 1]["action"]);
                text += &format!("   since state {state}: {action:.60}");
            }
        }
        text
    }

    /// For each action in a file, where it starts and how often it was taken.
    pub fn counts(&self, file: &Document) -> Vec<(Value, String)> {
        let mut sums = BTreeMap::<_, [u64; 2]>::new();
        for row in each(&self.report["coverage"]) {
            let Some((document, range)) = self.place(&row["location"]).filter(|(it, _)| it.path == file.path)
            else {
                continue;
            };
            let name = string(&row["action"]);
            let bare = name.rsplit('!').next().unwrap_or(name);
            let is_own =
                |symbol: &&crate::index::Symbol| symbol.name == bare && symbol.extent.contains(&range.start);
            let start =
                document.index().symbols.iter().find(is_own).map_or(range.start, |symbol| symbol.span.start);
            let sum = sums.entry((document.text.line_of(start), name)).or_default();
            sum[0] += row["generated"].as_u64().unwrap_or(0);
            sum[1] += row["distinct"].as_u64().unwrap_or(0);
        }
        let scope = if self.report["verdict"] == "ok" { "" } else { " before the check ended" };
        let show = |((line, name), [taken, new]): ((usize, &str), [u64; 2])| {
            let title = match (taken, new) {
                (0, _) => format!("{name}: never taken{scope}"),
                (_, 0) => format!("{name}: taken {}{scope}", counted(taken, "time")),
                _ => format!(
                    "{name}: taken {}, to {}{scope}",
                    counted(taken, "time"),
                    counted(new, "new state")
                ),
            };
            (file.text.range(&file.text.line(line)), title)
        };
        sums.into_iter().map(show).collect()
    }
}
