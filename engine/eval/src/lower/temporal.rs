//! Temporal formulas, over numbered state and step predicates.

use trawl_model::{Builtin, ExprKind, Level};

use super::behaviour::{Fallible, tautology, unusable};
use super::expr::places;
use super::{Ctx, Lowerer, Place};
use crate::ir::Ref;
use crate::word::Val;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fair {
    pub strong: bool,
    pub enabled: u32,
    pub taken: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Temporal {
    Constant(bool),
    State(u32),
    Step(u32),
    Fair(Fair),
    Not(Box<Temporal>),
    And(Vec<Temporal>),
    Or(Vec<Temporal>),
    Always(Box<Temporal>),
    Eventually(Box<Temporal>),
}

#[derive(Clone, Default)]
pub struct Temporals {
    pub state_atoms: Vec<Ref>,
    pub step_atoms: Vec<Ref>,
    /// The conjuncts of the specification that are neither its initial predicate nor its next-state relation.
    pub assumed: Vec<Temporal>,
    pub properties: Vec<(String, Temporal)>,
}

impl Temporal {
    fn under(self, operator: fn(Box<Self>) -> Self) -> Self {
        if matches!(self, Self::Constant(_)) { self } else { operator(Box::new(self)) }
    }

    fn negated(self) -> Self {
        match self {
            Self::Constant(truth) => Self::Constant(!truth),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    fn junction(is_and: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match (part, is_and) {
                (Self::Constant(truth), _) if truth == is_and => {}
                (Self::Constant(truth), _) => return Self::Constant(truth),
                (Self::And(inner), true) | (Self::Or(inner), false) => flat.extend(inner),
                (part, _) => flat.push(part),
            }
        }
        match flat.len() {
            0 => Self::Constant(is_and),
            1 => flat.remove(0),
            _ if is_and => Self::And(flat),
            _ => Self::Or(flat),
        }
    }

    /// Whether each action stands in `[]<>A` or `<>[]A`, as TLC requires.
    fn has_tame_actions(&self) -> bool {
        match self {
            Self::Step(_) => false,
            Self::Always(inner) | Self::Eventually(inner) => match (self, &**inner) {
                (Self::Always(_), Self::Eventually(atom)) | (Self::Eventually(_), Self::Always(atom))
                    if atom.is_step() =>
                {
                    true
                }
                _ => inner.has_tame_actions(),
            },
            Self::Not(inner) => inner.has_tame_actions(),
            Self::And(all) | Self::Or(all) => all.iter().all(Self::has_tame_actions),
            _ => true,
        }
    }

    /// Whether a behaviour that makes it `truth` does so in finitely many steps, by its form.
    pub fn settles(&self, truth: bool) -> bool {
        match self {
            Self::Constant(_) | Self::State(_) => true,
            Self::Step(_) | Self::Fair(_) => false,
            Self::Not(inner) => inner.settles(!truth),
            Self::And(all) | Self::Or(all) => all.iter().all(|each| each.settles(truth)),
            Self::Always(inner) => !truth && inner.settles(truth),
            Self::Eventually(inner) => truth && inner.settles(truth),
        }
    }

    fn is_step(&self) -> bool {
        matches!(self, Self::Step(_))
    }
}

fn push(atoms: &mut Vec<Ref>, node: Ref) -> u32 {
    atoms.iter().position(|known| Ref::ptr_eq(known, &node)).unwrap_or_else(|| {
        atoms.push(node);
        atoms.len() - 1
    }) as u32
}

impl Lowerer<'_> {
    pub(super) fn temporals(
        &mut self,
        fairness: &[Place],
        properties: &[(String, Vec<Place>)],
    ) -> Fallible<Temporals> {
        let mut out = Temporals::default();
        out.assumed = match self.conjunction(fairness, &mut out)? {
            Temporal::And(all) => all,
            only => vec![only],
        };
        for (name, conjuncts) in properties {
            let formula = self.conjunction(conjuncts, &mut out)?;
            out.properties.push((name.clone(), formula));
        }
        let mut conjuncts = properties.iter().flat_map(|(_, conjuncts)| conjuncts);
        if let Some(&first) = conjuncts.clone().next()
            && conjuncts.all(|&at| self.is_plainly_true(at))
        {
            return Err(tautology(self.span_of(first)));
        }
        Ok(out)
    }

    /// Whether a constant makes it true that stands under no temporal operator. TLC refuses such a property.
    fn is_plainly_true(&mut self, at: Place) -> bool {
        if self.level(at) == Level::Constant {
            self.root(at, Ctx::STATE).constant() == Some(Val::TRUE)
        } else if let Some(inner) = self.unfold(at) {
            self.is_plainly_true(inner.place)
        } else if let Some(sides) = self.operands_of(Builtin::Implies, at) {
            self.is_plainly_true(sides[1])
        } else {
            self.operands_of(Builtin::Or, at)
                .is_some_and(|all| all.into_iter().any(|each| self.is_plainly_true(each)))
        }
    }

    fn conjunction(&mut self, conjuncts: &[Place], out: &mut Temporals) -> Fallible<Temporal> {
        let mut all = Vec::new();
        for &at in conjuncts {
            let formula = self.temporal(at, out)?;
            if !formula.has_tame_actions() {
                let message = "Temporal formulas containing actions must be of forms <>[]A or []<>A.";
                return Err(unusable(255, message, self.span_of(at)));
            }
            all.push(formula);
        }
        Ok(Temporal::junction(true, all))
    }

    fn temporal(&mut self, at: Place, out: &mut Temporals) -> Fallible<Temporal> {
        let (program, span) = (self.program, self.span_of(at));
        match self.level(at) {
            Level::Temporal => {}
            Level::Action => {
                return Ok(Temporal::Step(push(&mut out.step_atoms, self.root(at, self.step_ctx()))));
            }
            level => {
                let node = self.root(at, Ctx::STATE);
                return Ok(match node.constant().filter(|_| level == Level::Constant && node.is_boolean()) {
                    Some(truth) => Temporal::Constant(truth == Val::TRUE),
                    None => Temporal::State(push(&mut out.state_atoms, node)),
                });
            }
        }
        if let Some(inner) = self.unfold(at) {
            return self.temporal(inner.place, out);
        }
        let refusal =
            |what: &str| unusable(255, format!("{what} cannot be checked as a temporal formula."), span);
        match &program[at.expr].kind {
            ExprKind::Builtin(builtin @ (Builtin::WeakFair | Builtin::StrongFair), operands) => {
                let (action, subscript, step) = (at.with(operands[0]), at.with(operands[1]), self.step_ctx());
                let enabled = self.root_with(Ctx::STATE, |this| {
                    this.enabled(at, Ctx::STATE, |this, ctx| this.angle(action, subscript, ctx, span))
                });
                let taken = self.root_with(step, |this| this.angle(action, subscript, step, span));
                let (enabled, taken) =
                    (push(&mut out.state_atoms, enabled), push(&mut out.step_atoms, taken));
                Ok(Temporal::Fair(Fair { strong: *builtin == Builtin::StrongFair, enabled, taken }))
            }
            ExprKind::Builtin(Builtin::Equivalent, _) => Err(refusal("<=> between temporal formulas")),
            ExprKind::Builtin(Builtin::WhilePlus, _) => Err(refusal("-+->")),
            ExprKind::Builtin(builtin, operands) => {
                let parts = places(at, operands).into_iter().map(|each| self.temporal(each, out));
                let mut parts = parts.collect::<Fallible<Vec<_>>>()?;
                Ok(match builtin {
                    Builtin::And | Builtin::Or => Temporal::junction(*builtin == Builtin::And, parts),
                    Builtin::Not => parts.remove(0).negated(),
                    Builtin::Implies => {
                        Temporal::junction(false, [parts.remove(0).negated(), parts.remove(0)])
                    }
                    Builtin::Always => parts.remove(0).under(Temporal::Always),
                    Builtin::Eventually => parts.remove(0).under(Temporal::Eventually),
                    Builtin::LeadsTo => {
                        let either = [parts.remove(0).negated(), parts.remove(0).under(Temporal::Eventually)];
                        Temporal::junction(false, either).under(Temporal::Always)
                    }
                    _ => return Err(refusal("This operator")),
                })
            }
            ExprKind::If(condition, yes, no) => {
                let condition = self.temporal(at.with(*condition), out)?;
                let yes = Temporal::junction(true, [condition.clone(), self.temporal(at.with(*yes), out)?]);
                let no = Temporal::junction(true, [condition.negated(), self.temporal(at.with(*no), out)?]);
                Ok(Temporal::junction(false, [yes, no]))
            }
            kind @ (ExprKind::Forall(binders, body) | ExprKind::Exists(binders, body)) => {
                let scopes = self.instances(binders, at.env, span);
                let scopes =
                    scopes.ok_or_else(|| refusal("A quantifier over a set that is not a small constant"))?;
                let parts = scopes.into_iter().map(|env| self.temporal(Place { expr: *body, env }, out));
                Ok(Temporal::junction(
                    matches!(kind, ExprKind::Forall(..)),
                    parts.collect::<Fallible<Vec<_>>>()?,
                ))
            }
            ExprKind::Case(..) => Err(refusal("CASE")),
            ExprKind::Unsupported(what, _) => Err(refusal(what)),
            ExprKind::Call(def, _) => {
                Err(refusal(&format!("The recursive definition {}", program[*def].name)))
            }
            _ => Err(refusal("This expression")),
        }
    }
}
