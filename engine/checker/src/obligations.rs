//! Lists what a model asks to have shown, and what a run has shown of it.

use std::collections::BTreeSet;

use trawl_model::DefId;

use crate::problem::Problem;
use crate::report::{Group, Report, Stop};
use crate::session::Session;
use crate::verdict::{Claim, Discharge, Kind, Obligation, Verdict};

/// What a run got done. Each stage fills in its own part, so what none of them reached stays undecided.
#[derive(Default)]
pub struct Evidence {
    /// Every assumption was evaluated and is true.
    pub assumptions: bool,
    /// What the search covered, if it met every state and ended without a fault.
    pub search: Option<String>,
    /// Every postcondition was evaluated and is true.
    pub postconditions: bool,
    /// The properties whose liveness part was left out, and why.
    pub skipped: Vec<(String, String)>,
    /// How far the replayed trace was followed: `Err` with the reason if not to its end.
    pub replay: Option<Result<(), String>>,
    /// The invariants and properties whose violations the search went on past.
    pub violated: BTreeSet<String>,
    /// What the search covered, if it went on past violations and met every state.
    pub search_past_violations: Option<String>,
    /// The invariants that are true in every state of those violations, where the search did not check them all.
    pub true_at_violations: BTreeSet<String>,
}

/// Words for a complete search of `distinct` states, with whatever narrowed it.
pub fn complete_search(session: &Session, distinct: u64) -> String {
    let (checks, variation) = (&session.program.checks, &session.copy.request.variation);
    let is_constrained = !(checks.constraints.is_empty() && checks.action_constraints.is_empty());
    let limits = [
        (variation.from.is_some(), " from the given state"),
        (variation.replay.is_some(), " along the trace"),
        (is_constrained, " within the constraints"),
        (checks.view.is_some(), " that the view tells apart"),
    ];
    let limits: String = limits.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words).collect();
    match distinct {
        0 => format!("there being no initial state{limits}"),
        _ => format!("a search of all {distinct} states{limits}"),
    }
}

/// Every obligation of the model. `report` says why the run ended.
pub fn list(session: &Session, evidence: &Evidence, report: &Report) -> Vec<Obligation> {
    let (program, variation) = (&session.program, &session.copy.request.variation);
    let checks = &program.checks;
    let names = |defs: &[DefId]| defs.iter().map(|&def| program[def].name.clone()).collect::<Vec<_>>();
    let behaviour = checks.next.or(checks.specification).or(checks.init).map(|def| program[def].name.clone());
    let problems: Vec<&Problem> =
        report.problem.iter().chain(&report.afterwards).map(|each| &**each).collect();
    let unfinished = Discharge::Unfinished(why_unfinished(report).into());
    let evaluated =
        |is_done| if is_done { Discharge::Holds("evaluation".into()) } else { unfinished.clone() };
    let searched = evidence.search.clone().map_or(unfinished.clone(), Discharge::Holds);

    let mut all = Vec::new();
    let mut add = |kind, names: Vec<String>, result: &Discharge| {
        all.extend(names.into_iter().map(|name| Obligation { kind, name, result: result.clone() }));
    };
    let places = program.assumptions.iter().map(|&each| session.place(program[each].span).to_string());
    add(Claim::Assumption, places.collect(), &evaluated(evidence.assumptions));
    match &evidence.replay {
        _ if variation.replay.is_none() => {}
        Some(Ok(())) => {
            add(Claim::Replay, vec!["the trace".into()], &Discharge::Holds("following it".into()))
        }
        Some(Err(why)) => add(Claim::Replay, vec!["the trace".into()], &Discharge::Skipped(why.clone())),
        None => add(Claim::Replay, vec!["the trace".into()], &unfinished),
    }
    let explored = evidence.search_past_violations.clone().map_or(searched.clone(), Discharge::Holds);
    add(Claim::Behaviour, vec![behaviour.clone().unwrap_or_else(|| program.root_module.clone())], &explored);
    for name in names(&checks.invariants) {
        let result = if evidence.true_at_violations.contains(&name) { &explored } else { &searched };
        add(Claim::Invariant, vec![name], result);
    }
    add(
        Claim::Property,
        [names(&checks.properties), variation.ctl.iter().cloned().collect()].concat(),
        &searched,
    );
    add(Claim::Deadlock, behaviour.into_iter().filter(|_| session.checks_deadlock()).collect(), &explored);
    let postconditions = [names(&checks.postconditions), names(&checks.possible)].concat();
    add(Claim::Postcondition, postconditions, &evaluated(evidence.postconditions));

    // A problem can have the name of the part that failed, as in TLC. Its reasons know the property that has that part.
    let found = [report].into_iter().chain(report.groups.iter().map(Group::shortest));
    let found = found.filter(|each| matches!(each.verdict(), Verdict::Invariant | Verdict::Property));
    let explained: Vec<_> = found.filter_map(|each| Some(&each.why.first()?.subject)).collect();
    for each in &mut all {
        let is_formula = matches!(each.kind, Claim::Invariant | Claim::Property);
        let skipped =
            evidence.skipped.iter().find(|(name, _)| each.kind == Claim::Property && *name == each.name);
        if problems.iter().any(|problem| violates(problem, each))
            || is_formula && (evidence.violated.contains(&each.name) || explained.contains(&&each.name))
        {
            each.result = Discharge::Violated;
        } else if let Some((_, why)) = skipped {
            each.result = Discharge::Skipped(why.clone());
        }
    }
    // A skipped property must keep the run from passing, whatever its name.
    for (name, why) in &evidence.skipped {
        if !all.iter().any(|each| each.kind == Claim::Property && each.name == *name) {
            all.push(Obligation {
                kind: Claim::Property,
                name: name.clone(),
                result: Discharge::Skipped(why.clone()),
            });
        }
    }
    all
}

fn violates(problem: &Problem, obligation: &Obligation) -> bool {
    let is_named = problem.name.as_ref() == Some(&obligation.name);
    match (problem.kind.verdict(), obligation.kind) {
        (Verdict::Assumption, Claim::Assumption) => {
            let place = problem.message.place.as_ref();
            problem.kind == Kind::Assumption
                && place.is_some_and(|place| place.to_string() == obligation.name)
        }
        (Verdict::Assumption, Claim::Postcondition)
        | (Verdict::Invariant | Verdict::Property, Claim::Invariant | Claim::Property) => is_named,
        (Verdict::Assert, Claim::Behaviour) | (Verdict::Deadlock, Claim::Deadlock) => true,
        _ => false,
    }
}

fn why_unfinished(report: &Report) -> &'static str {
    match (report.problem.as_ref().map(|problem| problem.kind.verdict()), report.stop) {
        (Some(Verdict::Error), _) => "an error ended the check",
        (Some(verdict), _) if verdict.is_violation() => "a violation was found first",
        (_, Some(Stop::Bound)) => "the search reached its bound",
        (_, Some(Stop::Model)) => "the spec ended the search",
        _ => "the check was stopped",
    }
}
