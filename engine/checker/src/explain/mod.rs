//! Explains a result, after the search, by evaluating parts of the source on its trace.
//!
//! Nothing here can change a verdict or repeat an effect. Work is bounded by a count of evaluations and memory by
//! the budget. Whatever cannot be worked out is left unexplained.

mod actions;
mod blocked;
mod explainer;
mod falsity;
mod lasso;
mod membership;
mod names;
mod reason;
mod refinement;
mod source;

use std::panic::{AssertUnwindSafe, catch_unwind};

use trawl_eval::Term;
use trawl_explore::{Model, Trace};
use trawl_model::{Builtin, DefId, ExprKind, Level};

pub use self::names::Namer;

use self::explainer::{EFFORT, Explainer, Formula};
use crate::figures::Figures;
use crate::problem::Problem;
use crate::session::Session;
use crate::tla::TlaModel;
use crate::verdict::Kind;
use crate::why::{Cause, Reason};

/// The most actions that were never taken to explain.
const MOST_IDLE: usize = 20;

/// Even a bug here must not cost the result of a long search.
fn attempt(explain: impl FnOnce() -> Option<Vec<Reason>>) -> Vec<Reason> {
    catch_unwind(AssertUnwindSafe(explain)).ok().flatten().unwrap_or_default()
}

/// Why a violation is one.
pub fn problem(session: &Session, model: &TlaModel, problem: &Problem, trace: &Trace) -> Vec<Reason> {
    if !problem.kind.verdict().is_violation() || session.ctl.is_some() {
        return Vec::new();
    }
    attempt(|| Explainer::new(session, model, trace).problem(problem))
}

/// Why a search that passed never took some actions. It costs about a hundredth of what the search did.
pub fn idle_actions(session: &Session, model: &TlaModel, figures: &Figures) -> Vec<Reason> {
    let (request, mut idle) = (&session.copy.request, Vec::new());
    let is_whole = request.variation.from.is_none() && request.variation.replay.is_none();
    if !is_whole || request.tlc_action_names || figures.distinct == 0 || model.has_effects() {
        return Vec::new();
    }
    let (_, rows) = crate::coverage::rows(session, model);
    for (number, row) in (0..model.actions()).zip(rows) {
        let action = (model.action(number).name.as_str(), model.action(number).span);
        if figures.coverage[row].generated == 0 && idle.len() < MOST_IDLE && !idle.contains(&action) {
            idle.push(action);
        }
    }
    // Where states are few and costly, finding even the first of them again could take as long as the search did.
    let is_costly =
        figures.search_seconds > 1.0 && (figures.generated as f64) < 5000.0 * figures.search_seconds;
    if idle.is_empty() || is_costly {
        return Vec::new();
    }
    attempt(|| {
        let trace = Trace::default();
        let mut explainer = Explainer::new(session, model, &trace);
        explainer.examiner.effort = (figures.generated / 10_000).clamp(2000, EFFORT);
        explainer.idle(model, &idle, figures)
    })
}

/// Why the actions with this name, or all actions, are not enabled in the last state of a trace.
pub fn disabled(session: &Session, model: &TlaModel, trace: &Trace, name: Option<&str>) -> Vec<Reason> {
    let named =
        (0..model.actions()).map(|number| model.action(number)).filter(|action| Some(&*action.name) == name);
    let mut targets: Vec<_> =
        named.map(|action| Some(action.span)).chain(name.is_none().then_some(None)).collect();
    targets.sort();
    targets.dedup();
    attempt(|| {
        let (mut explainer, last) =
            (Explainer::new(session, model, trace), trace.steps.len().checked_sub(1)?);
        let relation = explainer.next_state_relation()?;
        Some(
            targets
                .into_iter()
                .filter_map(|target| explainer.blocked(&relation, last, target))
                .flatten()
                .collect(),
        )
    })
}

/// Why a definition is false in the last state of a trace or, if it is an action, not enabled there.
pub fn expression(session: &Session, model: &TlaModel, trace: &Trace, def: DefId) -> Vec<Reason> {
    attempt(|| {
        let (mut explainer, last) =
            (Explainer::new(session, model, trace), trace.steps.len().checked_sub(1)?);
        let (formula, name) = (explainer.definition(def), &session.program[def].name);
        if explainer.level(&formula) == Level::Action {
            let relation = explainer.relation(formula, Some(def));
            return explainer.blocked(&relation, last, None);
        }
        let culprit =
            explainer.in_state(&formula, last).and_then(|formula| explainer.culprit(&formula, false))?;
        Some(explainer.reasons(
            &culprit,
            Cause::False,
            name,
            format!("{name} is false in state {}.", last + 1),
        ))
    })
}

/// An invariant or property of the configuration, in which the cause of a problem is looked for.
struct Check<'a> {
    name: &'a str,
    problem: &'a Problem,
}

impl<'s> Explainer<'s> {
    fn problem(&mut self, problem: &Problem) -> Option<Vec<Reason>> {
        let (checks, name) = (&self.program.checks, problem.name.as_deref().unwrap_or_default());
        if problem.kind == Kind::Assumption {
            let mut all = self.program.assumptions.iter();
            let culprit = all.find_map(|&each| self.culprit(&self.formula(Term::top(each)), false))?;
            return Some(self.reasons(
                &culprit,
                Cause::False,
                "ASSUME",
                "The assumption is false.".to_owned(),
            ));
        }
        let last = self.trace.steps.len().checked_sub(1)?;
        let mut defs = [&checks.invariants[..], &checks.properties].concat();
        defs.sort_by_key(|&def| self.program[def].name != name);
        match problem.kind {
            Kind::Deadlock => {
                self.next_state_relation().and_then(|relation| self.blocked(&relation, last, None))
            }
            Kind::Assert(_) if problem.name.is_none() => {
                self.assertion_in_step(last, problem.message.place.as_ref())
            }
            Kind::Assert(_) => {
                let check = self.in_state(&self.definition(*defs.first()?), last)?;
                let culprit = self.failed_assertion(&check).and_then(|test| self.culprit(&test, false))?;
                Some(self.reasons(
                    &culprit,
                    Cause::False,
                    name,
                    format!("The assertion is false in state {}.", last + 1),
                ))
            }
            Kind::Liveness => {
                let property = self.definition(*defs.first().filter(|_| self.trace.back_to.is_some())?);
                let is_false = self.is_false_from(&property, 0);
                let mut reasons = is_false
                    .then(|| self.false_on_lasso(&property, 0, name, None))
                    .flatten()
                    .unwrap_or_default();
                self.examiner.effort = EFFORT;
                reasons.extend((!problem.is_safety).then(|| self.fairness()).flatten().into_iter().flatten());
                Some(reasons)
            }
            Kind::Invariant | Kind::InitialProperty | Kind::ActionProperty => {
                defs.into_iter().find_map(|def| {
                    let at = if problem.kind == Kind::ActionProperty { last.checked_sub(1)? } else { last };
                    let formula = self.on_step(&self.definition(def), at)?;
                    let is_invariant = checks.invariants.contains(&def);
                    let check = Check { problem, name: &self.program[def].name };
                    self.false_conjunct(&formula, &check, is_invariant, check.name == name)
                })
            }
            _ => None,
        }
    }

    /// Looks through a check for the conjunct that the search found false, and explains that. `is_always` says that
    /// the formula should hold in every state, and `is_named` that it goes by the problem's name.
    fn false_conjunct(
        &mut self,
        formula: &Formula<'s>,
        check: &Check,
        is_always: bool,
        is_named: bool,
    ) -> Option<Vec<Reason>> {
        let (problem, level) = (check.problem, self.level(formula));
        let name = problem.name.as_deref()?;
        let is_named = is_named
            || formula.through.last().is_some_and(|&(def, _)| self.program[def].name == name)
            || self.program.sources.locate(self.span(formula)).to_string() == name;
        let is_square = self.operands(formula, Builtin::Square).is_some();
        let kind = match level {
            _ if is_square => Some(Kind::ActionProperty),
            Level::Action | Level::Temporal => None,
            _ if is_always => Some(Kind::Invariant),
            _ => Some(Kind::InitialProperty),
        };
        if is_named && kind == Some(problem.kind) {
            // A conjunct that has no name is known by its place, which makes a poor subject.
            let name = if name.starts_with("line ") { check.name } else { name };
            if is_square {
                return (self.truth(formula) == Some(false)).then(|| self.forbidden_step(formula, name))?;
            }
            let (culprit, state) = (self.culprit(formula, false)?, formula.state? + 1);
            return Some(self.reasons(
                &culprit,
                Cause::False,
                name,
                format!("{name} is false in state {state}."),
            ));
        } else if let Some(inner) = self.unfold(formula) {
            return self.false_conjunct(&inner, check, is_always, is_named);
        }
        match self.kind(formula) {
            _ if kind.is_some() => None,
            ExprKind::Builtin(Builtin::Always, inner) => {
                self.false_conjunct(&formula.with(inner[0]), check, true, is_named)
            }
            ExprKind::Builtin(Builtin::And, all) => all
                .iter()
                .find_map(|&each| self.false_conjunct(&formula.with(each), check, is_always, is_named)),
            ExprKind::Forall(..) => self
                .instances(formula)?
                .iter()
                .find_map(|body| self.false_conjunct(&body, check, is_always, is_named)),
            _ => None,
        }
    }
}
