//! Why a step is not one that `[A]_v` allows: the two states as `v` sees them, and the action of `A` that comes nearest.

use trawl_model::{Builtin, DefKind, ExprKind, Level};

use super::actions::{Name, Relation};
use super::explainer::{Explainer, Formula};
use super::reason::Culprit;
use crate::why::{Cause, Reason};

/// The most false conjuncts that are listed.
const MOST_CONJUNCTS: usize = 4;
/// The most bindings of one quantifier that are tried.
const MOST_CASES: usize = 10_000;

/// How well one way through an action fits a step.
#[derive(Clone)]
struct Fit<'s> {
    name: Option<Name<'s>>,
    held: usize,
    failed: Vec<Formula<'s>>,
}

impl Fit<'_> {
    /// By the share of its conjuncts that hold, and then by how few do not.
    fn is_nearer_than(&self, other: &Self) -> bool {
        let (own, others) = (self.failed.len(), other.failed.len());
        (self.held * others, others) > (other.held * own, own)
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
        let Fit { name, held, failed } = self.fit(&relation, &relation.formula);
        let (action, mut reasons) = (name.map(|name| self.label(&name)), vec![mapped]);
        for (number, conjunct) in failed.iter().take(MOST_CONJUNCTS).enumerate() {
            let text = match (&action, number) {
                (Some(action), 0) if relation.names().len() > 1 => {
                    format!(
                        "{action} comes nearest, with {held} of {} conjuncts true. This one is false.",
                        held + failed.len()
                    )
                }
                (_, 0) => "This is false of the step.".to_owned(),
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
        let mut whole = Fit { name: None, held: 0, failed: Vec::new() };
        if let Some(inner) = self.fit_of_parts(relation, formula) {
            return inner;
        }
        // What cannot be evaluated after a false guard counts neither way.
        match self.truth(formula) {
            Some(true) => whole.held = 1,
            Some(false) => whole.failed.push(formula.clone()),
            None => {}
        }
        whole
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
                return all.iter().map(|&each| self.fit(relation, &formula.with(each))).reduce(|sum, fit| {
                    Fit {
                        name: sum.name.or(fit.name),
                        held: sum.held + fit.held,
                        failed: [sum.failed, fit.failed].concat(),
                    }
                });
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
