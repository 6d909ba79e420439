//! Sorts the violations that a search went on past by what they violate.

use trawl_model::DefId;
use trawl_value::Value;

use crate::conclude::with_trace;
use crate::options::Options;
use crate::problem::Problem;
use crate::report::{Group, Report, RunResult};
use crate::session::Session;
use crate::tla::TlaModel;
use crate::verdict::Kind;
use crate::violations::ViolationLog;

/// One group for each invariant or property, in the order in which they were first violated. A violation
/// that ended the search after all, such as a deadlock, comes last.
pub fn of(
    session: &Session,
    model: &TlaModel,
    log: &ViolationLog,
    ending: &RunResult,
    options: &Options,
) -> Vec<Group> {
    let mut groups: Vec<(Problem, trawl_explore::Trace, u64)> = Vec::new();
    let mut add = |problem: Problem, trace: &trawl_explore::Trace| {
        match groups.iter_mut().find(|(first, ..)| (first.kind, &first.name) == (problem.kind, &problem.name))
        {
            // An empty trace is one that could not be built.
            Some((_, shortest, count)) => {
                *count += 1;
                if shortest.steps.is_empty() || (1..shortest.steps.len()).contains(&trace.steps.len()) {
                    shortest.clone_from(trace);
                }
            }
            None => groups.push((problem, trace.clone(), 1)),
        }
    };
    // The search stops at a state's first false invariant, which would hide the later ones.
    let (program, mut with_invariants) = (&session.program, None);
    let invariants = &program.checks.invariants;
    log.for_each(|(problem, (_, trace))| {
        let is_named = |def: &&DefId| Some(&program[**def].name) == problem.name.as_ref();
        let later = invariants.iter().skip_while(|def| !is_named(def)).filter(|def| !is_named(def));
        add(problem.clone(), &trace);
        for &def in later.filter(|_| problem.kind == Kind::Invariant && !model.has_effects()) {
            let compile =
                || TlaModel::compile(program, session.settings(&options.silenced()), invariants, None).ok();
            if let Some(last) = trace.steps.len().checked_sub(1)
                && let Some(model) = with_invariants.get_or_insert_with(compile)
                && let Ok(Value::Bool(false)) = model.evaluate(def, Some((&trace, last)))
            {
                let name = program[def].name.clone();
                let mut hidden = Problem::new(Kind::Invariant, format!("Invariant {name} is violated."));
                (hidden.name, hidden.message.place) = (Some(name), Some(session.place(program[def].span)));
                add(*hidden, &trace);
            }
        }
    });
    drop(with_invariants);
    let group = |(problem, trace, count)| Group {
        count,
        result: with_trace(session, model, Report::from(Box::new(problem)), trace),
    };
    let is_last = !groups.is_empty() && !ending.report.went_on && ending.report.verdict().is_violation();
    groups.into_iter().map(group).chain(is_last.then(|| Group { count: 1, result: ending.clone() })).collect()
}
