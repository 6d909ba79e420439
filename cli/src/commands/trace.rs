//! `trawl trace`.

use std::io::{self, Write};

use serde_json::json;
use trawl_checker::{Group, Lasso, Message, Problem, Result, Saved, Trace, Value};

use crate::args::{self, TraceFormat};
use crate::show::trace::{Detail, Layout};
use crate::show::{self, diagnostic, json, result};

pub const APPROXIMATE: &str = "the trace is shown as its JSON has it, where sets look like sequences and model values \
    like strings: it cannot be followed through the model's files as they are here";

pub fn trace(arguments: args::Trace, json: bool) -> Result<u8> {
    let mut saved = Saved::open(&super::named_or_latest(arguments.run.clone())?)?;
    arguments.violation.iter().try_for_each(|name| select(&mut saved, name))?;
    if saved.is_approximate() {
        diagnostic::message(&Message::warning(APPROXIMATE));
    }
    let report = saved.counterexample()?;
    for path in &report.outdated {
        diagnostic::message(&Message::warning(format!("{} has changed since this run", path.display())));
    }
    let mut trace = report.trace.clone();
    if let Some(states) = report.unaliased.as_ref().filter(|_| arguments.no_alias) {
        trace = trace.map(|at, _| states[at].state());
    }
    let own: Vec<String> = trace.steps[0].state().into_iter().map(|(name, _)| name).collect();
    let added = add_columns(&mut trace, &saved, &arguments.expressions)?;
    if let Some(name) =
        arguments.hide.iter().chain(&arguments.only).find(|name| !own.contains(name) && !added.contains(name))
    {
        let problem = Problem::usage(format!("the trace has no variable `{name}`"));
        return Err(problem.with_help(format!("it has {}", own.join(", "))));
    }
    let is_wanted = |name| (arguments.only.is_empty() && !arguments.actions) || arguments.only.contains(name);
    let hidden: Vec<_> = own.iter().filter(|name| !is_wanted(*name)).chain(&arguments.hide).collect();
    let trace = trace.map(|_, state| state.into_iter().filter(|(name, _)| !hidden.contains(&name)).collect());

    match if json && arguments.format != TraceFormat::Itf { TraceFormat::Json } else { arguments.format } {
        TraceFormat::Itf => show::raw_out(|out| show::itf::write(out, &trace, &saved.request().spec)),
        TraceFormat::Json => json::report_with(report, &trace, json!({})),
        TraceFormat::Tla => show::raw_out(|out| module(out, &trace)),
        TraceFormat::Text => {
            let detail = match (arguments.actions && trace.steps[0].state().is_empty(), arguments.changes) {
                (true, _) => Detail::Actions,
                (_, true) => Detail::Changes,
                _ => Detail::States,
            };
            let layout = Layout { detail, source: arguments.source };
            show::out(|out| result::outcome(out, report, &trace, layout));
        }
    }
    Ok(0)
}

/// Turns to the shortest violation of an invariant or property, or to the deadlock.
fn select(saved: &mut Saved, wanted: &str) -> Result<()> {
    let report = saved.counterexample()?;
    let mut found = Vec::from_iter(report.groups.iter().map(Group::shortest));
    found.extend(found.is_empty().then_some(report));
    let names = Vec::from_iter(found.iter().map(|each| each.violated().unwrap_or(each.verdict().name())));
    let index = names.iter().position(|name| *name == wanted).ok_or_else(|| {
        Problem::usage(format!("the run has no violation of `{wanted}`"))
            .with_help(format!("it has {}", names.join(", ")))
    })?;
    saved.select_group(index);
    Ok(())
}

/// Adds each expression to each state, and returns their names. An error at one step does not
/// hide the values at the others.
pub fn add_columns(trace: &mut Trace, saved: &Saved, expressions: &[String]) -> Result<Vec<String>> {
    if expressions.is_empty() {
        return Ok(Vec::new());
    }
    let mut names = Vec::new();
    for column in saved.evaluate(expressions, &super::without_progress())? {
        if let Some(Err(problem)) = column.values.first().filter(|_| column.values.iter().all(Result::is_err))
        {
            return Err(problem.clone());
        }
        *trace = trace.map(|at, mut state| {
            let value = column.values[at].clone();
            let value =
                value.unwrap_or_else(|problem| Value::Str(format!("error: {}", problem.message.text)));
            state.retain(|(name, _)| *name != column.name);
            state.push((column.name.clone(), value));
            state
        });
        names.push(column.name);
    }
    Ok(names)
}

/// A module that defines the trace.
fn module(out: &mut dyn Write, trace: &Trace) -> io::Result<()> {
    let labels =
        trace.steps.iter().map(|step| trace.action(step).map_or("initial".into(), |action| action.label()));
    let actions = Value::Tuple(labels.map(Value::Str).collect()).pretty(100, 0);
    let ending = match trace.lasso {
        None => String::new(),
        Some(Lasso::Stutter) => format!("\nLoopsBackTo == {}\n", trace.steps.len()),
        Some(Lasso::Back { step, .. }) => format!("\nLoopsBackTo == {}\n", step + 1),
    };
    show::module::module(out, "Trace", |out, is_defined| {
        show::module::sequence(out, trace, is_defined)?;
        write!(out, "\nActions ==\n{actions}\n{ending}")
    })
}
