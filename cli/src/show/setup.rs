//! What a run checked, in a few lines.

use trawl_checker::{Claim, Discharge, Obligation, Setting};

use super::inert;

/// The most characters of a setting that a line shows.
const LONGEST: usize = 120;

/// The result as a word, and its ground.
pub fn result(obligation: &Obligation) -> (&'static str, &str) {
    match &obligation.result {
        Discharge::Holds(evidence) => ("holds", evidence),
        Discharge::Violated => ("violated", ""),
        Discharge::Skipped(reason) => ("skipped", reason),
        Discharge::Unfinished(reason) => ("unfinished", reason),
    }
}

pub fn claim(obligation: &Obligation) -> String {
    let what = match obligation.kind {
        Claim::Assumption => "assumption at",
        Claim::Behaviour => "evaluation of",
        Claim::Invariant => "invariant",
        Claim::Property => "property",
        Claim::Deadlock => return "no deadlock".into(),
        Claim::Postcondition => "postcondition",
        Claim::Replay => "replay of",
        Claim::Proof => "proof of",
    };
    format!("{what} {}", obligation.name)
}

/// A line of settings, and one for each result that an obligation has.
pub fn summary(settings: &[Setting], checked: &[Obligation]) -> Vec<String> {
    let line = |title: &str, items: Vec<String>| {
        let short = |item: &String| {
            if item.chars().count() > LONGEST { format!("{item:.LONGEST$}...") } else { item.clone() }
        };
        let items = Vec::from_iter(items.iter().map(short)).join("; ").replace('\n', " ");
        (!items.is_empty()).then(|| inert(format_args!("{title}: {items}")))
    };
    let is_obligation = |setting: &&Setting| {
        !checked.is_empty() && ["invariant", "property"].contains(&setting.kind.as_str())
    };
    let settings = settings.iter().filter(|each| !is_obligation(each)).map(Setting::to_string);
    let results = ["violated", "holds", "skipped", "unfinished"]
        .map(|word| line(word, checked.iter().filter(|each| result(each).0 == word).map(claim).collect()));
    line("settings", settings.collect()).into_iter().chain(results.into_iter().flatten()).collect()
}
