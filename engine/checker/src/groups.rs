//! Sorts the violations that a search went on past by what they violate.

use trawl_value::Value;

use crate::conclude::with_trace;
use crate::obligations::Evidence;
use crate::options::Options;
use crate::problem::Problem;
use crate::report::{Group, Report, RunResult};
use crate::session::Session;
use crate::tla::TlaModel;
use crate::verdict::Kind;
use crate::violations::ViolationLog;

/// One group for each invariant or property, in the order in which they were first violated. A violation
/// that ended the search after all, such as a deadlock, comes last. `evidence` gets the invariants that are true
/// at every violation.
pub fn of(
    session: &Session,
    model: &TlaModel,
    log: &ViolationLog,
    ending: &RunResult,
    options: &Options,
    evidence: &mut Evidence,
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
    let (mut always_true, mut logged) = (invariants.clone(), 0);
    log.for_each(|(problem, (_, trace))| {
        logged += 1;
        add(problem.clone(), &trace);
        let named = invariants.iter().position(|&def| Some(&program[def].name) == problem.name.as_ref());
        for (at, &def) in invariants.iter().enumerate() {
            let is_hidden = problem.kind == Kind::Invariant && named.is_some_and(|named| named < at);
            if !is_hidden && !always_true.contains(&def) {
                continue;
            }
            let compile =
                || TlaModel::compile(program, session.settings(&options.silenced()), invariants, None).ok();
            let last = trace.steps.len().checked_sub(1).filter(|_| !model.has_effects());
            let value = last.and_then(|last| {
                with_invariants.get_or_insert_with(compile).as_ref()?.evaluate(def, Some((&trace, last))).ok()
            });
            always_true.retain(|&each| each != def || value == Some(Value::Bool(true)));
            let name = &program[def].name;
            if is_hidden && value == Some(Value::Bool(false)) && Some(name) != problem.name.as_ref() {
                let mut hidden = Problem::new(Kind::Invariant, format!("Invariant {name} is violated."));
                hidden.name = Some(name.clone());
                hidden.message.place = Some(session.place(program[def].span));
                add(*hidden, &trace);
            }
        }
    });
    if logged > 0 && logged >= ending.report.figures.violations {
        evidence.true_at_violations = always_true.iter().map(|&def| program[def].name.clone()).collect();
    }
    drop(with_invariants);
    let group = |(problem, trace, count)| Group {
        count,
        result: with_trace(session, model, Report::from(Box::new(problem)), trace),
    };
    let is_last = !groups.is_empty() && !ending.report.went_on && ending.report.verdict().is_violation();
    groups.into_iter().map(group).chain(is_last.then(|| Group { count: 1, result: ending.clone() })).collect()
}
