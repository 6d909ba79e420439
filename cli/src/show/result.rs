//! The result of a run, for people.

use std::io::{self, Write};

use trawl_checker::runs::has_kept_states;
use trawl_checker::{
    Claim, Coverage, Discharge, Figures, Group, Kind, Problem, Report, Stop, Trace, Verdict,
};

use super::trace::{self, Layout};
use super::{BAD, GOOD, NOTABLE, count, counted, diagnostic, duration, inert, out, shell_word, table};
use crate::args::ResourceArgs;

/// One line that says what is wrong, for a problem that is a violation.
pub fn headline(problem: &Problem) -> Option<String> {
    let name = problem.name.as_deref().unwrap_or_default();
    let place = problem.message.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
    Some(inert(match problem.kind {
        _ if matches!(problem.kind.verdict(), Verdict::Error | Verdict::Stopped) => return None,
        Kind::Invariant => format!("Invariant {name} is violated."),
        Kind::InitialProperty => format!("Property {name} is violated by an initial state."),
        Kind::ActionProperty => format!("Action property {name} is violated."),
        Kind::Liveness => format!("Temporal property {name} is violated."),
        Kind::Deadlock => "Deadlock: no action is enabled in the last state.".into(),
        Kind::Assumption => format!("The assumption{place} is false."),
        Kind::Postcondition => format!("Postcondition {name}{place} is false."),
        Kind::Assert(_) => format!("The assertion{place} failed: {}", problem.message.text),
        _ => problem.message.text.clone(),
    }))
}

/// A problem and the behaviour that leads to it.
pub fn finding(out: &mut dyn Write, problem: &Problem, trace: &Trace, layout: Layout) -> io::Result<()> {
    let Some(headline) = headline(problem) else {
        if !trace.steps.is_empty() {
            writeln!(out, "{BAD}An error occurred after this behaviour.{BAD:#}\n")?;
        }
        trace::write(out, trace, layout)?;
        out.flush()?;
        diagnostic::problem(problem);
        return Ok(());
    };
    writeln!(out, "{BAD}{headline}{BAD:#}")?;
    if let (Kind::Assumption, Some(place)) = (problem.kind, &problem.message.place) {
        writeln!(out, "{}", inert(&place.source))?;
    }
    if !trace.steps.is_empty() {
        writeln!(out)?;
    }
    trace::write(out, trace, layout)
}

pub fn ctl_headline(formula: &str, holds: bool, holds_in_any: bool) -> String {
    let (style, places) = match (holds, holds_in_any) {
        (true, _) => (GOOD, "every start state"),
        (_, true) => (BAD, "some start states, but not in all"),
        _ => (BAD, "no start state"),
    };
    format!("{style}{} holds in {places}.{style:#}", inert(formula))
}

/// What a report found, with `trace` in the place of its own.
pub fn outcome(out: &mut dyn Write, report: &Report, trace: &Trace, layout: Layout) -> io::Result<()> {
    let Some(answer) = &report.ctl else {
        match &report.problem {
            Some(problem) => finding(out, problem, trace, layout)?,
            None => trace::write(out, trace, layout)?,
        }
        let reasons = if layout.detail == trace::Detail::Actions { &[][..] } else { &report.why };
        return super::why::write(out, reasons, trace);
    };
    writeln!(out, "{}", ctl_headline(&answer.formula, answer.holds, answer.holds_in_any))?;
    writeln!(out, "It holds in {}.", counted(answer.satisfying, "reachable state"))?;
    if !trace.steps.is_empty() {
        writeln!(out, "\n{}:\n", if answer.holds { "A witness" } else { "A counterexample" })?;
    }
    trace::write(out, trace, layout)
}

/// Prints the result as text, or as JSON with any error also on stderr, and returns the exit status.
pub fn report(report: &Report, resources: &ResourceArgs, json: bool, with_coverage: bool) -> u8 {
    let problems = report.problem.iter().chain(&report.afterwards);
    if json {
        problems
            .filter(|problem| headline(problem).is_none())
            .for_each(|problem| diagnostic::problem(problem));
        super::json::report(report);
    } else {
        out(|out| write(out, report, resources, with_coverage));
    }
    report.exit_code()
}

fn write(
    out: &mut dyn Write,
    report: &Report,
    resources: &ResourceArgs,
    with_coverage: bool,
) -> io::Result<()> {
    let figures = &report.figures;
    for shortest in report.groups.iter().map(Group::shortest) {
        outcome(out, shortest, &shortest.trace, Layout::default())?;
    }
    if report.groups.is_empty() {
        outcome(out, report, &report.trace, Layout::default())?;
    }
    let is_shown =
        |problem| report.groups.iter().any(|group| group.shortest().problem.as_ref() == Some(problem));
    if let Some(problem) = report.afterwards.as_ref().filter(|&problem| !is_shown(problem)) {
        finding(out, problem, &Trace::default(), Layout::default())?;
    }
    if with_coverage && !figures.coverage.is_empty() {
        writeln!(out, "{}\n", coverage(&figures.coverage))?;
    }
    if let Some(profile) = &figures.profile {
        writeln!(out, "{}\n", super::profile::tables(profile))?;
    }
    if !report.groups.is_empty() {
        writeln!(out, "{}\n", groups(&report.groups))?;
    }
    match (&report.problem, report.stop) {
        _ if report.ctl.is_some() => {}
        (Some(_), _) if report.went_on => {
            writeln!(out, "{BAD}{} found.{BAD:#}", counted(figures.violations, "violation"))?
        }
        // After a long trace, the first line is out of sight.
        (Some(problem), _) if report.trace.steps.len() > 5 => {
            headline(problem).map_or(Ok(()), |headline| writeln!(out, "{BAD}{headline}{BAD:#}"))?;
        }
        (Some(_), _) => {}
        (None, _) => {
            let style =
                if report.verdict() == Verdict::Ok && report.outdated.is_empty() { GOOD } else { NOTABLE };
            writeln!(out, "{style}{}{style:#}", clean_ending(report))?;
        }
    }
    for line in skipped(report) {
        writeln!(out, "{NOTABLE}{}{NOTABLE:#}", inert(line))?;
    }
    if let Some(setup) = report.setup.as_ref().filter(|setup| setup.config.is_none()) {
        let settings = Vec::from_iter(setup.settings.iter().map(ToString::to_string)).join("; ");
        writeln!(out, "With no configuration: {}.", inert(settings))?;
    }
    if figures.generated > 0 {
        writeln!(out, "{} in {}.", totals(figures), duration(report.seconds.max(figures.search_seconds)))?;
    }
    if figures.reused_states > 0 {
        let scanned = counted(figures.reused_states, "kept state");
        writeln!(out, "Scanned {scanned} in place of a search; --fresh searches again.")?;
    } else if let Some(dir) =
        report.dir.as_ref().filter(|dir| report.verdict() == Verdict::Ok && has_kept_states(dir))
    {
        writeln!(out, "To ask about the kept states: trawl query {} 'EXPR'", shell_word(dir))?;
    }
    if let Some(seed) = report.seed.filter(|_| figures.walks > 0) {
        writeln!(out, "To repeat it: --seed {seed}")?;
    }
    if report.verdict() == Verdict::Ok && figures.distinct > 0 {
        scope(report).map_or(Ok(()), |scope| writeln!(out, "{scope}"))?;
        writeln!(
            out,
            "The chance that a fingerprint collision hid a state is below {:.1e}.",
            figures.collision_probability
        )?;
    }
    if let Some(help) = report.problem.as_ref().filter(|problem| problem.kind == Kind::Deadlock) {
        help.message.help.iter().try_for_each(|help| writeln!(out, "Hint: {help}."))?;
    }
    match &report.dir {
        Some(dir) if report.resumable => {
            let workers = (resources.workers > 0).then(|| format!(" --workers {}", resources.workers));
            let is_stopped = report.stop.is_some();
            let when = if is_stopped {
                "To go on"
            } else {
                "The run keeps its checkpoint. To go on once the cause is gone"
            };
            writeln!(out, "{when}: trawl resume {}{}", shell_word(dir), workers.unwrap_or_default())
        }
        Some(dir) if !report.trace.steps.is_empty() => {
            let which = if report.groups.len() > 1 { " --violation NAME" } else { "" };
            writeln!(out, "To explore: trawl trace {}{which}", shell_word(dir))
        }
        _ => Ok(()),
    }
}

fn groups(groups: &[Group]) -> String {
    let row = |group: &Group| {
        let shortest = group.shortest();
        let name = shortest.violated().unwrap_or(shortest.verdict().name());
        vec![name.into(), count(group.count), counted(shortest.trace.steps.len() as u64, "state")]
    };
    table(&["Violated", "Times", "Shortest trace"], &[1, 2], groups.iter().map(row))
}

/// A line for each reason why obligations were skipped, with their names.
pub fn skipped(report: &Report) -> Vec<String> {
    let skipped: Vec<_> = (report.checked.iter())
        .filter_map(
            |each| if let Discharge::Skipped(why) = &each.result { Some((why, &*each.name)) } else { None },
        )
        .collect();
    let line = |group: &[(&String, &str)]| {
        let names: Vec<_> = group.iter().map(|(_, name)| *name).collect();
        format!("Not checked: {} ({}).", names.join(", "), group[0].0)
    };
    skipped.chunk_by(|a, b| a.0 == b.0).map(line).collect()
}

/// What a pass speaks of, and on what ground.
pub fn scope(report: &Report) -> Option<String> {
    let behaviour = report.checked.iter().find(|each| each.kind == Claim::Behaviour)?;
    let Discharge::Holds(evidence) = &behaviour.result else { return None };
    let kinds = [
        (Claim::Assumption, "assumption", "assumptions"),
        (Claim::Invariant, "invariant", "invariants"),
        (Claim::Property, "property", "properties"),
        (Claim::Postcondition, "postcondition", "postconditions"),
    ];
    let parts = kinds.into_iter().filter_map(|(kind, one, many)| {
        let number = report.checked.iter().filter(|each| each.kind == kind).count();
        (number > 0).then(|| format!("{number} {}", if number == 1 { one } else { many }))
    });
    let deadlock = report.checked.iter().find(|each| each.kind == Claim::Deadlock);
    let parts: Vec<_> = parts.chain(deadlock.map(|_| "the absence of deadlock".into())).collect();
    let claims = match &parts[..] {
        [] => "only that each step can be evaluated,".into(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    };
    Some(format!("Checked {claims} by {evidence}."))
}

/// How a run ended that found nothing wrong.
pub fn clean_ending(report: &Report) -> String {
    let why = match report.stop {
        None if report.verdict() != Verdict::Ok => {
            return "Nothing was found wrong, but not all was checked.".into();
        }
        None if report.outdated.is_empty() => return "No error found.".into(),
        None => return "No error found in the model as it was when the run began.".into(),
        Some(Stop::Signal) => "by a signal",
        Some(Stop::TimeLimit) => "at the time limit",
        Some(Stop::Model) => "by the spec",
        Some(Stop::Bound) => "at its bound with nothing found",
    };
    format!("Stopped {why}; the search is not complete.")
}

pub fn totals(figures: &Figures) -> String {
    if figures.walks > 0 {
        return format!(
            "{}, {} generated",
            counted(figures.walks, "walk"),
            counted(figures.generated, "state")
        );
    }
    let (distinct, generated) = (counted(figures.distinct, "distinct state"), count(figures.generated));
    format!("{distinct}, {generated} generated, depth {}", count(figures.depth))
}

pub fn coverage(rows: &[Coverage]) -> String {
    let row = |row: &Coverage| {
        vec![row.name.clone(), count(row.generated), count(row.distinct), row.place.to_string()]
    };
    table(&["Action", "Generated", "New", "Place"], &[1, 2], rows.iter().map(row))
}
