//! From the end of a search to its report.

use trawl_explore::ctl::Answer;
use trawl_explore::{Ending, Model, Totals};

use crate::figures::Figures;
use crate::obligations::{self, Evidence};
use crate::problem::Problem;
use crate::report::{CtlAnswer, Report, RunResult, Stop};
use crate::session::Session;
use crate::tla::{Fault, TlaModel};
use crate::verdict::{Kind, Verdict};
use crate::{describe, explain};

/// Puts the end of a search into words, checks the postconditions, and notes in `evidence` what was shown.
pub fn conclude(
    session: &Session,
    model: &TlaModel,
    (ending, totals): (Ending<Fault>, &Totals),
    figures: Figures,
    evidence: &mut Evidence,
) -> RunResult {
    let mut report = Report { figures, ..Report::default() };
    let mut trace = trawl_explore::Trace::default();
    match ending {
        Ending::Complete if !model.has_behaviour() => {
            evidence.search = Some("there being no behaviour".into())
        }
        Ending::Complete => evidence.search = Some(obligations::complete_search(session, totals.distinct)),
        Ending::Bounded => report.stop = Some(Stop::Bound),
        Ending::EndedByModel => report.stop = Some(Stop::Model),
        Ending::Stopped => report.problem = Some(Problem::new(Kind::Interrupted, "stopped")),
        Ending::Fault { fault, trace: found } => {
            let keep_going = session.copy.request.variation.keep_going;
            report.went_on = keep_going && trawl_explore::Fault::is_violation(&fault);
            // A spec with effects can end the search itself.
            if report.went_on && report.figures.queued == 0 && !model.has_effects() {
                evidence.search_past_violations =
                    Some(obligations::complete_search(session, totals.distinct));
            }
            (report.problem, trace) = (Some(session.problem(&fault)), found);
        }
        Ending::Deadlock { trace: found } => {
            let help = "if the spec is meant to end, add --no-deadlock or CHECK_DEADLOCK FALSE";
            let problem = Problem::new(Kind::Deadlock, "No action is enabled in the last state.");
            (report.problem, trace) = (Some(problem.with_help(help)), found);
        }
        Ending::Liveness { property, trace: found } => {
            let name = model.liveness().map(|liveness| liveness.properties[property].name.clone());
            let mut problem = Problem::new(Kind::Liveness, "A behaviour of the spec violates the property.");
            (problem.name, problem.is_safety) = (name, model.is_safety(property));
            (report.problem, trace) = (Some(problem), found);
        }
    }
    if report.problem.as_ref().is_none_or(|problem| problem.kind.verdict().is_violation()) {
        let failed = model.check_postconditions(totals, &trace).err().map(|fault| session.problem(&fault));
        evidence.postconditions = failed.is_none();
        match report.problem {
            None => report.problem = failed,
            Some(_) => report.afterwards = failed.filter(|failed| failed.kind != Kind::Interrupted),
        }
    }
    if report.problem.as_ref().is_some_and(|problem| problem.kind.verdict() == Verdict::Stopped) {
        trace = trawl_explore::Trace::default();
    }
    if report.problem.is_none() && report.stop.is_none() {
        report.why = explain::idle_actions(session, model, &report.figures);
    }
    with_trace(session, model, report, trace)
}

/// The same for the answer to a CTL formula.
pub fn conclude_ctl(
    session: &Session,
    model: &TlaModel,
    answer: Answer,
    figures: Figures,
    evidence: &mut Evidence,
) -> RunResult {
    let Answer { holds, holds_in_any, satisfying, path } = answer;
    evidence.search = Some(obligations::complete_search(session, figures.distinct));
    let formula = session.copy.request.variation.ctl.clone().unwrap_or_default();
    let mut problem = Problem::new(Kind::Liveness, "The formula is false in an initial state.");
    problem.name = Some(formula.clone());
    let ctl = Some(CtlAnswer { formula, holds, holds_in_any, satisfying });
    let report = Report { problem: (!holds).then_some(problem), ctl, figures, ..Report::default() };
    with_trace(session, model, report, path.unwrap_or_default())
}

/// The answer stands even if its trace cannot be shown or explained.
pub fn with_trace(
    session: &Session,
    model: &TlaModel,
    mut report: Report,
    raw_trace: trawl_explore::Trace,
) -> RunResult {
    let mut add_traces = || {
        if !raw_trace.steps.is_empty() {
            // The search has given up its reservations, but the code that it ran stays resident.
            trawl_budget::return_free_blocks();
            let counted = session.budget.count_resident("the trace", 0);
            counted.map_err(|shortage| session.problem(&Fault(Box::new(shortage.into()))))?;
        }
        report.trace = describe::trace(session, model, &raw_trace, true)?;
        if session.program.checks.alias.is_some() && !raw_trace.steps.is_empty() {
            report.unaliased = Some(describe::trace(session, model, &raw_trace, false)?.steps);
        }
        Ok::<_, Box<Problem>>(())
    };
    if let Err(problem) = add_traces() {
        report.trace = crate::trace::Trace::default();
        report.afterwards.get_or_insert(Problem::missing_trace(&problem.to_string()));
    }
    if let Some(problem) = &mut report.problem {
        report.why = explain::problem(session, model, problem, &raw_trace);
        // TLC calls a nameless part of a property by its place. The reasons know the property.
        if !session.copy.request.tlc_action_names
            && let Some(place) = problem.name.as_mut().filter(|name| name.starts_with("line "))
            && let Some(reason) = report.why.first()
        {
            problem.message.text = problem.message.text.replace(place.as_str(), &reason.subject);
            place.clone_from(&reason.subject);
        }
    }
    RunResult { report, raw_trace }
}
