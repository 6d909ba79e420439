//! What a run found, with the reasons for it.

use serde_json::{Value, json};
use trawl_checker::{Cause, Place, Reason, Report, Result, Saved, Trace};

use super::steps::WIDTH;
use crate::commands::trace::add_columns;
use crate::show::{diagnostic, result};

/// The report itself or, if the search went on past violations, the shortest of each group with the group's size.
pub fn of(report: &Report) -> Vec<(&Report, Option<u64>)> {
    match &report.groups[..] {
        [] => vec![(report, None)],
        groups => groups.iter().map(|group| (group.shortest(), Some(group.count))).collect(),
    }
}

/// The trace of each of those, with the expressions added to its states.
pub fn traces(saved: &mut Saved, expressions: &[String]) -> Result<Vec<Trace>> {
    if expressions.is_empty() {
        return Ok(saved.report().into_iter().flat_map(of).map(|(each, _)| each.trace.clone()).collect());
    }
    let groups = saved.report()?.groups.len();
    let mut traces = Vec::new();
    // Backwards, so that the report is in the end about the first again.
    for at in (0..groups.max(1)).rev() {
        saved.select_group(at);
        let mut trace = saved.counterexample()?.trace.clone();
        add_columns(&mut trace, saved, expressions)?;
        traces.insert(0, trace);
    }
    Ok(traces)
}

pub fn data(report: &Report, count: Option<u64>, link: impl Fn(&Place) -> Value) -> Value {
    let reason = |reason: &Reason| {
        let bindings = reason
            .bindings
            .iter()
            .map(|(name, value)| json!({"name": name, "value": value.pretty(WIDTH, 0)}));
        let parts = reason.parts.iter().map(|part| json!({"name": part.expression, "value": part.value.pretty(WIDTH, 0), "since": part.since}));
        let through = reason.through.iter().map(|(name, place)| json!({"name": name, "place": link(place)}));
        let (source, range) = (&reason.place.source, diagnostic::range(&reason.place));
        let is_written = !source.is_empty() && !matches!(reason.cause, Cause::Unfair | Cause::Mapped);
        let source =
            is_written.then(|| [&source[..range.start], &source[range.clone()], &source[range.end..]]);
        json!({
            "text": reason.text,
            "depth": reason.depth.min(6),
            "place": link(&reason.place),
            "source": source,
            "expression": reason.expression,
            "through": through.collect::<Value>(),
            "rows": bindings.chain(parts).collect::<Value>(),
        })
    };
    json!({
        "headline": report.problem.as_deref().and_then(result::headline),
        "count": count,
        "states": report.trace.steps.len(),
        "reasons": report.why.iter().map(reason).collect::<Value>(),
    })
}
