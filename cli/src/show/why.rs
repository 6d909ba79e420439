//! The reasons for a result, for people and as JSON.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::{Value as Json, json};
use trawl_checker::{Cause, Part, Place, Reason, Trace, Value, changes, state_json};

use super::trace::change_text;
use super::{BOLD, DIM, NOTABLE, diagnostic, inert};

const WIDTH: usize = 100;
/// A value is cut off after this many lines. The JSON has all of it.
const MOST_LINES: usize = 8;
/// So many guards get their source lines, and the others one line each.
const GUARDS_IN_FULL: usize = 6;

/// `trace` names the steps that changed the values.
pub fn write(out: &mut dyn Write, reasons: &[Reason], trace: &Trace) -> io::Result<()> {
    let is_same_guard =
        |a: &Reason, b: &Reason| a.cause == Cause::Blocked && b.cause == a.cause && a.place == b.place;
    let (mut brief, mut guards, mut is_open) = (Vec::new(), 0, false);
    let has_other_guards = reasons.iter().any(|reason| !is_control(reason));
    for group in reasons.chunk_by(is_same_guard) {
        let first = &group[0];
        if matches!(first.cause, Cause::Unfair | Cause::Fair) {
            let advice = first.text.rfind(&first.expression).filter(|_| first.cause == Cause::Unfair);
            let (fact, advice) = first.text.split_at(advice.unwrap_or(first.text.len()));
            writeln!(out, "{}  {DIM}{}{DIM:#}", inert(fact.trim_end()), inert(&first.place))?;
            if !advice.is_empty() {
                writeln!(out, "    {BOLD}{}{BOLD:#}", inert(advice))?;
            }
            is_open = true;
        } else if first.cause == Cause::Blocked
            && (guards >= GUARDS_IN_FULL || has_other_guards && is_control(first))
        {
            brief.push(group);
        } else {
            guards += 1;
            let indent = " ".repeat(4 * first.depth as usize);
            block(group, trace).lines().try_for_each(|line| writeln!(out, "{indent}{line}"))?;
            writeln!(out)?;
        }
    }
    if !brief.is_empty() {
        let row = |group: &[Reason]| {
            let subjects: Vec<_> = group.iter().map(|reason| reason.subject.as_str()).collect();
            let guard = group[0].expression.split_whitespace().collect::<Vec<_>>().join(" ");
            vec![cut(&subjects.join(", "), 40), cut(&guard, 50), group[0].place.to_string()]
        };
        writeln!(
            out,
            "{}",
            super::table(&["Also blocked", "By", "Place"], &[], brief.iter().copied().map(row))
        )?;
    }
    if is_open || !brief.is_empty() { writeln!(out) } else { Ok(()) }
}

/// A process that is at another label says little of why all are stuck.
fn is_control(reason: &Reason) -> bool {
    reason.cause == Cause::Blocked && ["pc[", "pc ="].iter().any(|start| reason.expression.starts_with(start))
}

/// The text in at most so many characters.
pub fn cut(text: &str, most: usize) -> String {
    if text.chars().count() <= most { text.to_owned() } else { format!("{text:.0$} ...", most - 4) }
}

/// Reasons at one place. The source and each value are shown once.
fn block(group: &[Reason], trace: &Trace) -> String {
    let (mut text, mut shown, mut alike) = (String::new(), Vec::new(), Vec::new());
    for (at, reason) in group.iter().enumerate() {
        let (bindings, mut parts) = rows(reason, trace);
        parts.retain(|row| !shown.contains(row));
        shown.extend(parts.iter().cloned());
        if at > 0 && parts.is_empty() && reason.text == format!("{} is blocked.", reason.subject) {
            alike.push(reason.subject.as_str());
            continue;
        }
        let source = if at == 0 { source(reason) } else { String::new() };
        text += &format!(
            "{BOLD}{}{BOLD:#}\n{source}{}",
            inert(&reason.text),
            values(&[bindings, parts].concat())
        );
    }
    if !alike.is_empty() {
        text += &format!("{BOLD}It also blocks {}.{BOLD:#}\n", inert(alike.join(", ")));
    }
    text
}

fn source(reason: &Reason) -> String {
    let place = &reason.place;
    let mut names: Vec<_> = reason.through.iter().map(|(name, _)| name.as_str()).collect();
    // The way down to an action says nothing that its name does not.
    let own = names.iter().rposition(|name| reason.subject.split('(').next() == Some(name));
    names.drain(..own.map_or(0, |own| own + 1));
    let is_of_action = matches!(reason.cause, Cause::Blocked | Cause::Idle) && own.is_none();
    let within =
        if names.is_empty() || is_of_action { String::new() } else { format!("in {}", names.join(" > ")) };
    let label = if reason.expression.starts_with('~') && !starts_with_negation(place) {
        format!("should be false {within}")
    } else {
        within
    };
    if place.source.is_empty() {
        return format!("  --> {}\n", inert(place));
    }
    let snippet =
        Snippet::source(&place.source).line_start(place.line as usize).path(place.path.display().to_string());
    let mark = AnnotationKind::Primary
        .span(diagnostic::range(place))
        .label(Some(inert(label.trim_end())).filter(|label| !label.is_empty()));
    let rendered =
        Renderer::styled().render(&[Group::with_level(Level::INFO).element(snippet.annotation(mark))]);
    format!("{rendered}\n")
}

fn starts_with_negation(place: &Place) -> bool {
    place.source.chars().nth(place.column as usize - 1).is_some_and(|first| "~¬".contains(first))
}

/// An equation, and a note on it.
type Row = (String, String);

/// Those of the bindings, and those of the parts.
fn rows(reason: &Reason, trace: &Trace) -> (Vec<Row>, Vec<Row>) {
    let is_part = |name: &str| reason.parts.iter().any(|part| part.expression == name);
    let bindings = reason.bindings.iter().filter(|(name, _)| !is_part(name));
    let bindings = bindings.map(|(name, value)| (equation(name, value), String::new())).collect();
    if reason.cause != Cause::Mapped {
        let part = |part: &Part| (equation(&part.expression, &part.value), age(part, trace));
        return (bindings, reason.parts.iter().map(part).collect());
    }
    let component = |[before, after]: &[Part; 2]| {
        let note = if before.value == after.value { "unchanged" } else { "" };
        let changes = changes(&after.expression, &before.value, &after.value).into_iter();
        let changes =
            changes.take(MOST_LINES).map(|change| (cut(&change_text(&change, 4), 5 * WIDTH), String::new()));
        [(equation(&before.expression, &before.value), note.to_owned())]
            .into_iter()
            .chain(changes)
            .collect::<Vec<_>>()
    };
    (bindings, reason.parts.as_chunks().0.iter().flat_map(component).collect())
}

fn values(rows: &[Row]) -> String {
    let length = |equation: &str| equation.lines().last().map_or(0, |line| line.chars().count());
    let column =
        rows.iter().map(|(equation, _)| length(equation)).filter(|&length| length < 50).max().unwrap_or(0);
    let row = |(equation, note): &Row| match column.saturating_sub(length(equation)) {
        _ if note.is_empty() => format!("    {equation}\n"),
        gap => format!("    {equation}{:gap$}   {NOTABLE}{note}{NOTABLE:#}\n", ""),
    };
    rows.iter().map(row).collect()
}

fn equation(name: &str, value: &Value) -> String {
    let text = inert(format_args!("{name} = {}", value.pretty(WIDTH, (name.chars().count() + 7).min(32))));
    let mut lines: Vec<_> = text.lines().take(MOST_LINES + 1).map(|line| cut(line, 3 * WIDTH)).collect();
    if lines.len() > MOST_LINES {
        lines[MOST_LINES] = "        ...".to_owned();
    }
    lines.join("\n")
}

fn age(part: &Part, trace: &Trace) -> String {
    match part.since.map(|at| (at, trace.steps.get(at).and_then(|step| trace.action(step)))) {
        None => String::new(),
        Some((0, _)) => "from the start".to_owned(),
        Some((at, None)) => format!("since state {}", at + 1),
        Some((at, Some(action))) => format!("since state {}: {}", at + 1, cut(&inert(action.label()), 60)),
    }
}

pub fn json(reasons: &[Reason]) -> Json {
    let part = |part: &Part| json!({"expression": part.expression, "value": part.value.to_json(), "value_tla": part.value.to_string(), "since": part.since.map(|at| at + 1)});
    let reason = |reason: &Reason| {
        let through =
            reason.through.iter().map(|(name, at)| json!({"name": name, "location": super::json::place(at)}));
        let as_tla = reason.bindings.iter().map(|(name, value)| (name.clone(), value.to_string().into()));
        json!({
            "cause": reason.cause,
            "subject": reason.subject,
            "text": reason.text,
            "expression": reason.expression,
            "module": reason.place.module,
            "line": reason.place.line,
            "location": super::json::place(&reason.place),
            "step": reason.state.map(|at| at + 1),
            "bindings": state_json(&reason.bindings),
            "bindings_tla": Json::Object(as_tla.collect()),
            "parts": reason.parts.iter().map(part).collect::<Json>(),
            "through": through.collect::<Json>(),
            "depth": reason.depth,
        })
    };
    reasons.iter().map(reason).collect()
}
