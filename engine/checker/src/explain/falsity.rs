//! From a false formula down to the smallest part of it that is to blame.

use trawl_model::{Builtin, ExprKind};
use trawl_value::FailureKind;

use super::explainer::{Explainer, Formula};
use super::reason::Culprit;
use crate::why::{Cause, Reason};

/// Of a false disjunction or `\E`, at most so many cases get reasons of their own, to at most this depth.
const MOST_CASES: usize = 4;
const DEEPEST_CASE: u32 = 2;

impl<'s> Explainer<'s> {
    /// A part that gives the formula this value. `None` if it has the other value, or if that cannot be told.
    ///
    /// Where the formula itself cannot be evaluated, as when one conjunct has an effect, a part may still decide it.
    pub fn culprit(&mut self, formula: &Formula<'s>, value: bool) -> Option<Culprit<'s>> {
        let truth = self.truth(formula);
        if truth == Some(!value) || self.is_spent() {
            return None;
        }
        let own = if value { Culprit::True } else { Culprit::False };
        self.inner_culprit(formula, value).or_else(|| truth.map(|_| own(formula.clone())))
    }

    fn inner_culprit(&mut self, formula: &Formula<'s>, value: bool) -> Option<Culprit<'s>> {
        if let Some(inner) = self.unfold(formula).or_else(|| self.arm(formula)) {
            // `ELSE FALSE` says nothing without its condition.
            let is_literal = matches!(self.kind(&inner), ExprKind::Bool(_));
            return if is_literal { None } else { self.culprit(&inner, value) };
        }
        match (self.kind(formula), value) {
            (ExprKind::Builtin(Builtin::Not, inner), _) => {
                let inner = formula.with(inner[0]);
                match self.culprit(&inner, !value)? {
                    found if found.formula().term == inner.term => None,
                    found => Some(found),
                }
            }
            (ExprKind::Builtin(Builtin::Prime, inner), _) => {
                self.culprit(&formula.with(inner[0]).primed(), value)
            }
            (ExprKind::Builtin(Builtin::And, all), false) | (ExprKind::Builtin(Builtin::Or, all), true) => {
                all.iter().find_map(|&each| self.culprit(&formula.with(each), value))
            }
            (ExprKind::Builtin(Builtin::And | Builtin::Or, only), _) if only.len() == 1 => {
                self.culprit(&formula.with(only[0]), value)
            }
            (ExprKind::Builtin(Builtin::Implies, sides), false) => {
                let then = formula.given(sides[0], sides[1]);
                let applies =
                    self.truth(&formula.with(sides[0]))? && !matches!(self.kind(&then), ExprKind::Bool(_));
                applies.then(|| self.culprit(&then, false))?
            }
            (ExprKind::Forall(..), false) | (ExprKind::Exists(..), true) => {
                for body in self.instances(formula)?.iter() {
                    match self.culprit(&body, value) {
                        None if !self.is_spent() => {}
                        found => return found,
                    }
                }
                None
            }
            (ExprKind::Exists(binders, _), false) => {
                let empty = self.instances(formula)?.empty_binder()?;
                Some(Culprit::Empty(formula.with(binders[empty].domain?)))
            }
            _ => None,
        }
    }

    /// The reason that a culprit is, and under it those for its cases.
    pub fn reasons(
        &mut self,
        culprit: &Culprit<'s>,
        cause: Cause,
        subject: &str,
        text: String,
    ) -> Vec<Reason> {
        let mut all = vec![self.reason(culprit, cause, subject, text)];
        self.add_cases(culprit, 1, &mut all);
        all
    }

    /// All cases of a disjunction or `\E` are false. Each gets a reason, if that says more than its parts do.
    fn add_cases(&mut self, culprit: &Culprit<'s>, depth: u32, all: &mut Vec<Reason>) {
        let (Culprit::False(formula), ..=DEEPEST_CASE) = (culprit, depth) else { return };
        let cases: Vec<_> = match self.kind(formula) {
            ExprKind::Builtin(Builtin::Or, cases) => cases.iter().map(|&each| formula.with(each)).collect(),
            ExprKind::Exists(..) => {
                let instances = self.instances(formula).filter(|instances| instances.count <= MOST_CASES);
                instances.map(|instances| instances.iter().collect()).unwrap_or_default()
            }
            _ => return,
        };
        let is_exists = self.operands(formula, Builtin::Or).is_none();
        for case in cases.iter().take(2 * MOST_CASES) {
            let case = Formula { conditions: Vec::new(), ..case.clone() };
            let Some(found) = self.culprit(&case, false) else { continue };
            if is_exists || found.formula().term != case.term {
                let text = if is_exists { "This element will not do." } else { "This disjunct is false." };
                let reason = self.reason(&found, all[0].cause, &all[0].subject.clone(), text.to_owned());
                all.push(Reason { depth, ..reason });
                self.add_cases(&found, depth + 1, all);
            }
        }
    }

    /// The condition of the `Assert` that fails when the formula is evaluated.
    pub fn failed_assertion(&mut self, formula: &Formula<'s>) -> Option<Formula<'s>> {
        self.evaluate(formula).err().filter(|failure| matches!(failure.kind, FailureKind::Assert(_)))?;
        self.assertion_within(formula)
    }

    /// The same, for a formula that is known to meet one.
    pub fn assertion_within(&mut self, formula: &Formula<'s>) -> Option<Formula<'s>> {
        if let Some(inner) = self.unfold(formula).or_else(|| self.arm(formula)) {
            return self.failed_assertion(&inner);
        }
        if let Some(instances) = self.instances(formula) {
            return instances
                .iter()
                .take(self.examiner.effort as usize)
                .find_map(|body| self.failed_assertion(&body));
        }
        let outer =
            if self.operands(formula, Builtin::Prime).is_some() { formula.primed() } else { formula.clone() };
        let operands = self.kind(formula).children();
        let inner = operands.into_iter().find_map(|each| self.failed_assertion(&outer.with(each)));
        inner.or_else(|| Some(formula.with(self.library_call(formula, "Assert")?[0])))
    }
}
