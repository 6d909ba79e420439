//! Why a step is not one that `[A]_v` allows: the two states as `v` sees them, and the action of `A` that comes nearest.

use trawl_model::{Builtin, DefKind, ExprKind, Level};

use super::actions::{Name, Relation};
use super::explainer::{Explainer, Formula};
use super::reason::Culprit;
use crate::state::{Change, How, changes};
use crate::why::{Cause, Reason};

/// The most false conjuncts that are listed.
const MOST_CONJUNCTS: usize = 4;
/// The most bindings of one quantifier that are tried.
const MOST_CASES: usize = 10_000;

/// How well one way through an action fits a step. An update is a conjunct with primes, and a guard one without.
#[derive(Clone, Default)]
struct Fit<'s> {
    name: Option<Name<'s>>,
    /// The conjuncts that are false.
    failed: Vec<Formula<'s>>,
    updates: usize,
    true_updates: usize,
    false_guards: usize,
    /// The places in which the two sides of its false equations differ.
    distance: usize,
}

impl Fit<'_> {
    /// The updates say best which action was meant, so first by the share of those that are true.
    fn is_nearer_than(&self, other: &Self) -> bool {
        (other.true_updates * self.updates, self.false_guards, self.distance)
            < (self.true_updates * other.updates, other.false_guards, other.distance)
    }

    fn and(self, other: Self) -> Self {
        Self {
            name: self.name.or(other.name),
            failed: [self.failed, other.failed].concat(),
            updates: self.updates + other.updates,
            true_updates: self.true_updates + other.true_updates,
            false_guards: self.false_guards + other.false_guards,
            distance: self.distance + other.distance,
        }
    }
}

impl<'s> Explainer<'s> {
    /// `square` is `[A]_v` on the step that it is false of.
    pub fn forbidden_step(&mut self, square: &Formula<'s>, subject: &str) -> Option<Vec<Reason>> {
        let (operands, at) = (self.operands(square, Builtin::Square)?, square.state?);
        let step = format!("the step from state {} to state {}", at + 1, self.after(at) + 1);
        let mut mapped =
            self.bare_reason(square, Cause::Mapped, subject, format!("{subject} does not allow {step}."));
        for component in self.components(&square.with(operands[1])) {
            mapped.parts.extend(self.before_and_after(&component).into_iter().flatten());
        }
        let relation = self.relation(square.with(operands[0]), None);
        let Fit { name, failed, .. } = self.fit(&relation, &relation.formula);
        let (action, mut reasons) = (name.map(|name| self.label(&name)), vec![mapped]);
        for (number, conjunct) in failed.iter().take(MOST_CONJUNCTS).enumerate() {
            let text = match (&action, number) {
                (Some(action), 0) => format!("{action} comes nearest, but this is false."),
                (None, 0) => "This is false of the step.".to_owned(),
                _ => "So is this.".to_owned(),
            };
            let culprit = self.culprit(conjunct, false).unwrap_or_else(|| Culprit::False(conjunct.clone()));
            reasons.extend(self.reasons(
                &culprit,
                Cause::Nearest,
                action.as_deref().unwrap_or(subject),
                text,
            ));
        }
        Some(reasons)
    }

    fn fit(&mut self, relation: &Relation<'s>, formula: &Formula<'s>) -> Fit<'s> {
        if let Some(inner) = self.fit_of_parts(relation, formula) {
            return inner;
        }
        // What cannot be evaluated, as after a false guard, is neither true nor to blame.
        let (truth, is_update) = (self.truth(formula), self.level(formula) == Level::Action);
        let is_false = truth == Some(false);
        Fit {
            name: None,
            failed: is_false.then(|| formula.clone()).into_iter().collect(),
            updates: usize::from(is_update),
            true_updates: usize::from(is_update && truth == Some(true)),
            false_guards: usize::from(!is_update && is_false),
            distance: if is_update && is_false { self.distance(formula).unwrap_or(1) } else { 0 },
        }
    }

    fn distance(&mut self, equation: &Formula<'s>) -> Option<usize> {
        let sides = self.operands(equation, Builtin::Equal)?;
        let mut side = |expr| self.value(&equation.with(expr)).and_then(|value| self.examiner.export(value));
        let (left, right) = (side(sides[0])?, side(sides[1])?);
        let size = |change: &Change| match &change.how {
            How::Became(_) => 1,
            How::Elements { added, removed } => added.len() + removed.len(),
        };
        Some(changes("", &left, &right).iter().map(size).sum())
    }

    fn fit_of_parts(&mut self, relation: &Relation<'s>, formula: &Formula<'s>) -> Option<Fit<'s>> {
        if self.level(formula) != Level::Action || self.is_spent() {
            return None;
        }
        if let Some(inner) = self.unfold(formula).or_else(|| self.arm(formula)) {
            let def = self.examiner.terms.callee(formula.term);
            let is_named = relation.leads_to_name(formula)
                && def.is_some_and(|def| self.program[def].kind != DefKind::Lambda);
            let fit = self.fit(relation, &inner);
            return Some(Fit {
                name: fit.name.or(is_named.then(|| Name { def, call: formula.clone() })),
                ..fit
            });
        }
        let cases: Vec<_> = match self.kind(formula) {
            ExprKind::Builtin(Builtin::And, all) => {
                return all.iter().map(|&each| self.fit(relation, &formula.with(each))).reduce(Fit::and);
            }
            ExprKind::Builtin(Builtin::Or, all)
                if relation.leads_to_name(formula) || self.has_conjunction(formula, all) =>
            {
                all.iter().map(|&each| formula.with(each)).collect()
            }
            ExprKind::Exists(..) => self.instances(formula)?.iter().take(MOST_CASES).collect(),
            _ => return None,
        };
        let holds = self.truth(formula);
        let fits = cases.iter().map(|case| self.fit(relation, case));
        // Cases that were left out, or could not be evaluated, must not turn the answer.
        let fits = fits.filter(|fit| holds.is_none_or(|holds| holds == fit.failed.is_empty()));
        fits.reduce(|best, fit| if fit.is_nearer_than(&best) { fit } else { best })
    }

    /// A disjunction of single comparisons reads better whole.
    fn has_conjunction(&self, formula: &Formula<'s>, cases: &[trawl_model::ExprId]) -> bool {
        let is_compound =
            |kind: &ExprKind| matches!(kind, ExprKind::Builtin(Builtin::And, _) | ExprKind::Exists(..));
        cases.iter().any(|&each| is_compound(self.kind(&formula.with(each))))
    }
}
