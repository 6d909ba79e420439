//! The arguments of a step's inner action, which the search does not keep.

use std::panic::{AssertUnwindSafe, catch_unwind};

use trawl_eval::Valuation;
use trawl_explore::Trace;
use trawl_value::State;

use super::actions::Relation;
use super::explainer::{EFFORT, Explainer, Formula};
use crate::session::Session;
use crate::tla::TlaModel;
use crate::trace::Action;

static NO_TRACE: Trace = Trace { steps: Vec::new(), back_to: None };
/// The evaluator keeps every value that it has met, so it is made anew after this many steps.
const STEPS_PER_EVALUATOR: u32 = 500;

/// Works arguments out by finding the way through the next-state relation that allows a step.
pub struct Namer<'s> {
    session: &'s Session,
    model: &'s TlaModel,
    evaluator: Option<(Explainer<'s>, Relation<'s>)>,
    steps: u32,
}

impl<'s> Namer<'s> {
    /// It does no work until a step needs it.
    pub fn new(session: &'s Session, model: &'s TlaModel) -> Self {
        Self { session, model, evaluator: None, steps: 0 }
    }

    /// The action with this number, in a step between two chunks of which the first is at `level`.
    pub fn action(&mut self, number: u32, step: (&[u8], &[u8]), level: u64) -> Action {
        let (label, arguments) = (self.model.action(number), self.arguments(number, step, level));
        Action { name: label.name.clone(), arguments, place: self.session.place(label.span) }
    }

    /// Its arguments alone. There are none if they cannot be worked out.
    pub fn arguments(&mut self, action: u32, (from, to): (&[u8], &[u8]), level: u64) -> State {
        let label = self.model.action(action);
        if let Some(known) = self.model.compiled().known_arguments(action) {
            return known.clone();
        }
        self.steps += 1;
        if self.evaluator.is_none() || self.steps.is_multiple_of(STEPS_PER_EVALUATOR) {
            self.evaluator = None;
            let mut explainer = Explainer::new(self.session, self.model, &NO_TRACE);
            self.evaluator = explainer.next_state_relation().map(|relation| (explainer, relation));
        }
        let find = || {
            let (explainer, relation) = self.evaluator.as_mut()?;
            explainer.examiner.effort = EFFORT / 10;
            let (now, next) = (explainer.examiner.load(from).ok()?, explainer.examiner.load(to).ok()?);
            let values = Valuation { now, next, level, bound: Vec::new() };
            let formula = Formula { values, ..relation.formula.clone() };
            let mut found = explainer.solutions(&mut relation.walk(Some(label.span), false), &formula, true);
            found.retain(|each| each.name.def.map(|def| explainer.program[def].span) == label.definition);
            // Past a conjunct with an effect, a way is the right one only if it is the only one.
            let sure =
                found.iter().find(|each| each.is_sure).or(found.first().filter(|_| found.len() == 1))?;
            Some(explainer.arguments(&sure.name))
        };
        catch_unwind(AssertUnwindSafe(find)).ok().flatten().unwrap_or_default()
    }
}
