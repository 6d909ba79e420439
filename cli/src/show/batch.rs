//! The results of a suite or a sweep, from the object that `--json` prints for it.

use serde_json::Value;

use super::{count, duration};

pub const HEADER: [&str; 6] = ["Model", "Result", "States", "Depth", "Time", ""];

pub fn runs(batch: &Value) -> impl Iterator<Item = &Value> {
    batch["runs"].as_array().into_iter().flatten()
}

pub fn name(run: &Value) -> &str {
    run["name"].as_str().unwrap_or_default()
}

/// The verdict, and what was violated.
pub fn outcome(run: &Value) -> String {
    Vec::from_iter(["verdict", "violated"].into_iter().filter_map(|key| run[key].as_str())).join(" ")
}

pub fn row(run: &Value) -> Vec<String> {
    let number = |key: &str| count(run[key].as_u64().unwrap_or_default());
    let (expected, is_stopped) = (run["expected"].as_str().unwrap_or_default(), run["verdict"] == "stopped");
    let notes = [
        (run["as_expected"] == false && !is_stopped, format!("FAILED: expected {expected}")),
        (run["as_expected"] == true && run["verdict"] != "ok", "as expected".into()),
        (run["stopped_by"] == "time_limit", "out of time".into()),
        (run["stopped_by"] == "signal", "interrupted".into()),
        (run["resumable"] == true && is_stopped, "the same command goes on".into()),
        (run["unchanged"] == true, "unchanged".into()),
    ];
    let notes =
        Vec::from_iter(notes.into_iter().filter_map(|(applies, note)| applies.then_some(note))).join("; ");
    // A run that was resumed, or not searched again, took longer than this process did.
    let seconds =
        ["seconds", "search_seconds"].iter().filter_map(|key| run[key].as_f64()).fold(0.0, f64::max);
    vec![name(run).into(), outcome(run), number("distinct"), number("depth"), duration(seconds), notes]
}

pub fn table(batch: &Value) -> String {
    super::table(&HEADER, &[2, 3, 4], runs(batch).map(row))
}

/// A run's warnings, each on a line.
pub fn warnings(run: &Value) -> Vec<String> {
    let line = |each: &Value| {
        let place =
            each["location"]["file"].as_str().map(|file| format!("{file}:{}: ", each["location"]["line"]));
        place.unwrap_or_default() + each["message"].as_str().unwrap_or_default()
    };
    run["diagnostics"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|each| each["severity"] == "warning")
        .map(line)
        .collect()
}
