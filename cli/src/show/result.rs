//! The result of a run, for people.

use std::io::{self, Write};

use bytesize::{GIB, MIB};
use trawl_checker::{Coverage, Figures, Kind, Problem, Report, Stop, Trace, Verdict};

use super::trace::{self, Layout};
use super::{BAD, GOOD, NOTABLE, count, counted, diagnostic, duration, inert, out, shell_word, table};
use crate::args::Means;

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
        return report.problem.iter().try_for_each(|problem| finding(out, problem, trace, layout));
    };
    writeln!(out, "{}", ctl_headline(&answer.formula, answer.holds, answer.holds_in_any))?;
    writeln!(out, "It holds in {}.", counted(answer.satisfying, "reachable state"))?;
    if !trace.steps.is_empty() {
        writeln!(out, "\n{}:\n", if answer.holds { "A witness" } else { "A counterexample" })?;
    }
    trace::write(out, trace, layout)
}

/// Prints the result as text, or as JSON with any error also on stderr, and returns the exit status.
pub fn report(report: &Report, means: &Means, json: bool, with_coverage: bool) -> u8 {
    let problems = report.problem.iter().chain(&report.afterwards);
    if json {
        problems
            .filter(|problem| headline(problem).is_none())
            .for_each(|problem| diagnostic::problem(problem));
        super::json::report(report);
    } else {
        out(|out| write(out, report, means, with_coverage));
    }
    report.exit_code()
}

fn write(out: &mut dyn Write, report: &Report, means: &Means, with_coverage: bool) -> io::Result<()> {
    let figures = &report.figures;
    if !report.went_on {
        outcome(out, report, &report.trace, Layout::default())?;
    }
    if let Some(problem) = &report.afterwards {
        finding(out, problem, &Trace::default(), Layout::default())?;
    }
    if with_coverage && !figures.coverage.is_empty() {
        writeln!(out, "{}\n", coverage(&figures.coverage))?;
    }
    if let Some(profile) = &figures.profile {
        writeln!(out, "{}\n", super::profile::tables(profile))?;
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
        (None, stop) => {
            let style = if stop.is_none() && report.outdated.is_empty() { GOOD } else { NOTABLE };
            writeln!(out, "{style}{}{style:#}", clean_ending(report))?;
        }
    }
    if !report.unchecked.is_empty() {
        writeln!(out, "{NOTABLE}Not checked: {}.{NOTABLE:#}", inert(report.unchecked.join(", ")))?;
    }
    if figures.generated > 0 {
        writeln!(out, "{} in {}.", totals(figures), duration(report.seconds.max(figures.search_seconds)))?;
    }
    if let Some(seed) = report.seed.filter(|_| figures.walks > 0) {
        writeln!(out, "To repeat it: --seed {seed}")?;
    }
    if report.verdict() == Verdict::Ok && figures.distinct > 0 {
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
            writeln!(out, "To go on: trawl resume {}{}", shell_word(dir), limit_flags(means))
        }
        Some(dir) if !report.trace.steps.is_empty() => {
            writeln!(out, "To explore: trawl trace {}", shell_word(dir))
        }
        _ => Ok(()),
    }
}

/// A run does not store its limits, so a command that left them out would take most of the machine.
fn limit_flags(means: &Means) -> String {
    let workers = (means.workers > 0).then(|| format!(" --workers {}", means.workers));
    let memory = means.memory.map(|size| match size.as_u64() {
        bytes if bytes % GIB == 0 => format!(" --memory {}GiB", bytes / GIB),
        bytes => format!(" --memory {}MiB", bytes / MIB),
    });
    workers.into_iter().chain(memory).collect()
}

/// How a run ended that found nothing wrong.
pub fn clean_ending(report: &Report) -> String {
    let why = match report.stop {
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
