//! From the end of a search to its report.

use trawl_explore::ctl::Answer;
use trawl_explore::{Ending, Model, Totals};

use crate::session::Session;
use crate::store::StoredResult;
use crate::tla::{Fault, TlaModel};
use crate::{CtlAnswer, Event, Figures, Kind, Message, Options, Problem, Report, Result, Stop};

/// Puts the end of a search into words, and checks the postconditions.
pub fn conclude(
    session: &Session,
    model: &TlaModel,
    ending: Ending<Fault>,
    totals: &Totals,
    figures: Figures,
) -> Result<StoredResult> {
    let mut report = Report { figures, ..Report::default() };
    let mut trace = trawl_explore::Trace::default();
    match ending {
        Ending::Complete => {}
        Ending::Bounded => report.stop = Some(Stop::Bound),
        Ending::EndedByModel => report.stop = Some(Stop::Model),
        Ending::Stopped => report.problem = Some(Problem::new(Kind::Interrupted, "stopped")),
        Ending::Fault { fault, trace: found } => {
            let keep_going = session.stored.request.variation.keep_going;
            report.went_on = keep_going && trawl_explore::Fault::is_violation(&fault);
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
    let verdict = report.verdict();
    if report.problem.is_none() || !matches!(verdict, crate::Verdict::Stopped | crate::Verdict::Error) {
        let failed = model.check_postconditions(totals, &trace).err().map(|fault| session.problem(&fault));
        match report.problem {
            None => report.problem = failed,
            Some(_) => report.afterwards = failed.filter(|failed| failed.kind != Kind::Interrupted),
        }
    }
    if report.problem.as_ref().is_some_and(|problem| problem.kind == Kind::Interrupted) {
        report.resumable = true;
        trace.steps.clear();
    }
    with_trace(session, model, report, trace)
}

pub fn conclude_ctl(
    session: &Session,
    model: &TlaModel,
    answer: Answer,
    figures: Figures,
) -> Result<StoredResult> {
    let Answer { holds, holds_in_any, satisfying, path } = answer;
    let formula = session.stored.request.variation.ctl.clone().unwrap_or_default();
    let mut problem = Problem::new(Kind::Liveness, "The formula is false in an initial state.");
    problem.name = Some(formula.clone());
    let ctl = Some(CtlAnswer { formula, holds, holds_in_any, satisfying });
    let report = Report { problem: (!holds).then_some(problem), ctl, figures, ..Report::default() };
    with_trace(session, model, report, path.unwrap_or_default())
}

fn with_trace(
    session: &Session,
    model: &TlaModel,
    mut report: Report,
    trace: trawl_explore::Trace,
) -> Result<StoredResult> {
    if !trace.steps.is_empty() {
        report.trace = session.trace(model, &trace)?;
        if session.program.checks.alias.is_some() {
            report.unaliased = Some(Session::states(model, &trace, false)?);
        }
    }
    Ok(StoredResult { report, trace: trace.into() })
}

/// A pass means little if there was nothing to check, or if a part of the spec never ran.
pub fn warn_of_idle_parts(figures: &Figures, options: &Options) {
    if figures.distinct == 0 {
        return options.warn("the model has no initial state, so nothing was checked");
    }
    for row in figures.coverage.iter().filter(|row| row.generated == 0) {
        let text = match &row.definition {
            Some(_) if figures.coverage.iter().filter(|other| other.name == row.name).count() == 1 => {
                format!("the action {} is never enabled", row.name)
            }
            _ => format!("this part of {} is never enabled", row.name),
        };
        options.tell(Event::Warning(&Message { place: Some(row.place.clone()), ..Message::warning(text) }));
    }
}
