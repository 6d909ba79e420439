//! A trace for people.

use std::io::{self, Write};

use trawl_checker::{Action, How, Lasso, State, Trace, Value, changes};

use super::{BOLD, DIM, NOTABLE, inert};

const WIDTH: usize = 100;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Detail {
    /// Every variable, and the parts that changed.
    #[default]
    States,
    Changes,
    Actions,
}

#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub detail: Detail,
    /// Show each action's source lines.
    pub source: bool,
}

pub fn write(out: &mut dyn Write, trace: &Trace, layout: Layout) -> io::Result<()> {
    let mut before = None;
    for (step, number) in trace.steps.iter().zip(1..) {
        heading(out, &format!("State {number}"), trace.action(step), layout)?;
        if layout.detail != Detail::Actions {
            let now = step.state();
            state(out, before.as_ref(), &now, layout.detail)?;
            before = Some(now);
            writeln!(out)?;
        }
    }
    match trace.lasso {
        Some(Lasso::Stutter) => {
            writeln!(out, "{BOLD}Stuttering{BOLD:#}: state {} lasts for ever", trace.steps.len())?
        }
        Some(Lasso::Back { step, action }) => {
            heading(out, &format!("Back to state {}", step + 1), trace.actions.get(action), layout)?;
        }
        None => return Ok(()),
    }
    writeln!(out)
}

/// The last state of a trace, if it has one.
pub fn last_step(out: &mut dyn Write, trace: &Trace, layout: Layout) -> io::Result<()> {
    let Some((last, earlier)) = trace.steps.split_last() else { return Ok(()) };
    heading(out, &format!("State {}", trace.steps.len()), trace.action(last), layout)?;
    state(out, earlier.last().map(|before| before.state()).as_ref(), &last.state(), layout.detail)?;
    writeln!(out)
}

fn heading(out: &mut dyn Write, title: &str, action: Option<&Action>, layout: Layout) -> io::Result<()> {
    let Some(action) = action else { return writeln!(out, "{BOLD}{title}: initial{BOLD:#}") };
    let place = &action.place;
    writeln!(out, "{BOLD}{title}: {}{BOLD:#}  {DIM}{}{DIM:#}", inert(action.label()), inert(place))?;
    if layout.source {
        for (line, number) in place.source.lines().zip(place.line..) {
            writeln!(out, "{DIM}{number:6} | {}{DIM:#}", inert(line))?;
        }
    }
    Ok(())
}

fn state(out: &mut dyn Write, before: Option<&State>, now: &State, detail: Detail) -> io::Result<()> {
    for (name, value) in now {
        let earlier = before.and_then(|state| state.iter().find(|(other, _)| other == name));
        let Some((_, earlier)) = earlier else {
            writeln!(out, "  {}", equation(name, value, 2))?;
            continue;
        };
        let changes = changes(name, earlier, value);
        let is_whole =
            matches!(&changes[..], [only] if only.path == *name && matches!(only.how, How::Became(_)));
        if changes.is_empty() && detail == Detail::States {
            writeln!(out, "  {DIM}{}{DIM:#}", equation(name, value, 2))?;
        } else if is_whole || detail == Detail::Changes {
            for change in &changes {
                writeln!(out, "{NOTABLE}* {}{NOTABLE:#}", change_text(change, 2))?;
            }
        } else {
            writeln!(out, "{NOTABLE}*{NOTABLE:#} {}", equation(name, value, 2))?;
            for change in &changes {
                writeln!(out, "    {NOTABLE}{}{NOTABLE:#}", change_text(change, 4))?;
            }
        }
    }
    Ok(())
}

fn equation(name: &str, value: &Value, indent: usize) -> String {
    inert(format_args!("{name} = {}", value.pretty(WIDTH, (indent + name.chars().count() + 3).min(32))))
}

pub fn change_text(change: &trawl_checker::Change, indent: usize) -> String {
    match &change.how {
        How::Became(value) => equation(&change.path, value, indent),
        How::Elements { added, removed } => {
            let parts = [("gains", added), ("loses", removed)].into_iter().filter(|(_, set)| !set.is_empty());
            let parts = parts.map(|(verb, set)| {
                format!(
                    "{verb} {}",
                    Value::Set(set.iter().copied().cloned().collect()).pretty(WIDTH, indent + 4)
                )
            });
            inert(format_args!("{} {}", change.path, parts.collect::<Vec<_>>().join(" and ")))
        }
    }
}
