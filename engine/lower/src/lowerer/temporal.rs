//! Temporal formulas, cut into numbered state and step predicates.

mod atoms;
mod ranges;

use rustc_hash::FxHashMap;
use trawl_ir::{Fair, NodeId, Op, Role, Temporal};
use trawl_model::{Builtin, DefId, ExprId, ExprKind, Level};
use trawl_value::{ConstId, Failure};

use self::atoms::Atoms;
use super::scope::{Binding, Env, Term, terms};
use super::{Banks, Fallible, Lowerer, tautology, unusable};

/// How deep a recursive definition is unfolded, and how many parts all formulas may have.
const DEEPEST_RECURSION: u32 = 500;
const MOST_PARTS: usize = 1 << 20;

/// What is known while a model's temporal formulas are translated.
#[derive(Default)]
struct Translation {
    atoms: Atoms,
    /// Whether the formula at hand is under a temporal operator, and so is read in any state.
    is_later: bool,
    /// What must hold in the state where it is read for it to matter, as state atoms and their truth.
    guards: Vec<(u32, bool)>,
    /// For each quantifier around it whose set depends on the state: the atom that says its value is in the set.
    members: Vec<u32>,
    /// What behaviours are assumed to satisfy, beside the specification.
    assumed: Vec<Temporal>,
    /// Each fairness condition so far. A copy with atoms of its own would count as another in a tableau.
    fairness: FxHashMap<Term, Fair>,
    recursion: u32,
    parts: usize,
}

impl Lowerer<'_> {
    pub(super) fn temporals(
        &mut self,
        fairness: &[Term],
        properties: &[(String, Vec<Term>)],
    ) -> Fallible<()> {
        let known = &mut Translation::default();
        let assumed = self.conjunction(fairness, false, known)?;
        for (name, conjuncts) in properties {
            let formula = self.conjunction(conjuncts, true, known)?;
            self.code.module.properties.push((name.clone(), formula));
        }
        self.code.module.assumed = match assumed {
            Temporal::And(all) => all,
            only => vec![only],
        };
        self.code.module.assumed.append(&mut known.assumed);
        let mut conjuncts = properties.iter().flat_map(|(_, conjuncts)| conjuncts);
        if let Some(&first) = conjuncts.clone().next()
            && conjuncts.all(|&at| self.is_plainly_true(at))
            && self.options.tlc_refusals
        {
            return Err(tautology(self.span_of(first)));
        }
        Ok(())
    }

    /// Adds the state predicates of `[]P`, or of a conjunction of such formulas, as an invariant. Says whether it
    /// has that form.
    pub(super) fn boxed_invariant(&mut self, at: Term, name: &str) -> bool {
        let parts = if self.level(at) <= Level::State {
            let node = self.root(at, Banks::STATE);
            self.add_root(Role::Invariant, name, node);
            return true;
        } else if let Some(inner) = self.unfold(at) {
            Some(vec![inner.term])
        } else if let ExprKind::Forall(binders, body) = &self.program[at.expr].kind {
            let scopes = self.instances(binders, at.env, self.span_of(at));
            scopes.map(|scopes| scopes.into_iter().map(|env| Term { expr: *body, env }).collect())
        } else {
            self.operands_of(Builtin::And, at).or_else(|| self.operands_of(Builtin::Always, at))
        };
        parts.is_some_and(|parts| parts.into_iter().all(|part| self.boxed_invariant(part, name)))
    }

    /// Whether a constant makes it true that stands under no temporal operator. TLC refuses such a property.
    fn is_plainly_true(&mut self, at: Term) -> bool {
        if self.level(at) == Level::Constant {
            self.constant_root(at) == Some(ConstId::TRUE)
        } else if let Some(inner) = self.unfold(at) {
            self.is_plainly_true(inner.term)
        } else if let Some(sides) = self.operands_of(Builtin::Implies, at) {
            self.is_plainly_true(sides[1])
        } else {
            self.operands_of(Builtin::Or, at)
                .is_some_and(|all| all.into_iter().any(|each| self.is_plainly_true(each)))
        }
    }

    /// It `is_claimed` if it is to be shown, and not assumed.
    fn conjunction(&mut self, all: &[Term], is_claimed: bool, known: &mut Translation) -> Fallible<Temporal> {
        let all = all.iter().map(|&at| self.temporal(at, known)).collect::<Fallible<Vec<_>>>()?;
        let mut formula = Temporal::junction(true, all);
        self.doubt_undefined(&mut formula, is_claimed, known);
        Ok(formula)
    }

    fn refusal(&self, at: Term, what: &str, help: &str) -> Box<Failure> {
        let message = format!("{what} cannot be checked as a temporal formula.");
        Box::new(Failure { help: Some(help.to_owned()), ..*unusable(255, message, self.span_of(at)) })
    }

    fn temporal(&mut self, at: Term, known: &mut Translation) -> Fallible<Temporal> {
        let (program, level) = (self.program, self.level(at));
        known.parts += 1;
        if known.parts > MOST_PARTS {
            let what = format!("An expression of more than {MOST_PARTS} parts");
            return Err(self.refusal(at, &what, "Quantify over smaller sets."));
        } else if level < Level::Temporal {
            return Ok(self.predicate(at, level, known));
        } else if let Some(inner) = self.unfold(at) {
            return self.temporal(inner.term, known);
        } else if let Some((def, home)) = self.callee(at).filter(|(def, _)| !self.is_builtin(*def)) {
            return self.recursive(at, def, home, known);
        }
        match &program[at.expr].kind {
            ExprKind::Builtin(builtin, operands) => self.operation(at, *builtin, &terms(at, operands), known),
            ExprKind::If(condition, yes, no) => self.choice(at, &[(*condition, *yes)], Some(*no), known),
            ExprKind::Case(arms, other) => self.choice(at, arms, *other, known),
            kind @ (ExprKind::Forall(binders, body) | ExprKind::Exists(binders, body)) => {
                self.quantifier(matches!(kind, ExprKind::Forall(..)), binders, at.with(*body), known)
            }
            ExprKind::Unsupported(what, _) => {
                let help = "Give each hidden variable a value, as in `INSTANCE M WITH h <- expression`.";
                Err(self.refusal(at, what, help))
            }
            _ => Err(self.refusal(at, "This expression", ONLY_LOGIC)),
        }
    }

    fn operation(
        &mut self,
        at: Term,
        builtin: Builtin,
        operands: &[Term],
        known: &mut Translation,
    ) -> Fallible<Temporal> {
        Ok(match builtin {
            Builtin::WeakFair | Builtin::StrongFair => {
                if let Some(fair) = known.fairness.get(&at).filter(|_| !self.host.has_format_1_atoms()) {
                    return Ok(Temporal::Fair(*fair));
                }
                let (action, subscript, step, span) =
                    (operands[0], operands[1], self.step_banks(), self.span_of(at));
                let enabled = self.root_with(Banks::STATE, |this| {
                    this.enabled(at, Banks::STATE, |this, banks| this.angle(action, subscript, banks, span))
                });
                let taken = self.root_with(step, |this| this.angle(action, subscript, step, span));
                let (enabled, taken) =
                    (self.atom(Role::StateAtom, enabled, known), self.atom(Role::StepAtom, taken, known));
                let fair = Fair { strong: builtin == Builtin::StrongFair, enabled, taken };
                known.fairness.insert(at, fair);
                Temporal::Fair(fair)
            }
            Builtin::And | Builtin::Or | Builtin::Implies => {
                let (is_and, guards, mut parts) = (builtin == Builtin::And, known.guards.len(), Vec::new());
                for &operand in operands {
                    let part = self.temporal(operand, known)?;
                    let is_premise = builtin == Builtin::Implies && parts.is_empty();
                    parts.push(if is_premise { part.negated() } else { part });
                    if !self.goes_on(&parts[parts.len() - 1], is_and, known) {
                        break;
                    }
                }
                known.guards.truncate(guards);
                Temporal::junction(is_and, parts)
            }
            Builtin::Not => self.temporal(operands[0], known)?.negated(),
            Builtin::Equivalent => {
                let (left, right) = (self.temporal(operands[0], known)?, self.temporal(operands[1], known)?);
                known.parts += left.size() + right.size();
                either(left, right.clone(), right.negated())
            }
            Builtin::Always => self.later(operands[0], known)?.under(Temporal::Always),
            Builtin::Eventually => self.later(operands[0], known)?.under(Temporal::Eventually),
            Builtin::LeadsTo => {
                let (cause, effect) = (self.later(operands[0], known)?, self.later(operands[1], known)?);
                Temporal::junction(false, [cause.negated(), effect.under(Temporal::Eventually)])
                    .under(Temporal::Always)
            }
            Builtin::WhilePlus => {
                let help = "Check `F => G`, and check with an invariant that G does not fail before F does.";
                return Err(self.refusal(at, "-+->", help));
            }
            _ => return Err(self.refusal(at, "This operator", ONLY_LOGIC)),
        })
    }

    /// Notes that what follows matters only if `condition` is `truth`, and says whether that can be.
    fn goes_on(&self, condition: &Temporal, truth: bool, known: &mut Translation) -> bool {
        match condition {
            Temporal::Constant(value) => return *value == truth || self.host.has_format_1_atoms(),
            Temporal::State(atom) => known.guards.push((*atom, truth)),
            Temporal::Not(inner) => return self.goes_on(inner, !truth, known),
            _ => {}
        }
        true
    }

    /// The operand of a temporal operator.
    fn later(&mut self, at: Term, known: &mut Translation) -> Fallible<Temporal> {
        let around = (std::mem::replace(&mut known.is_later, true), std::mem::take(&mut known.guards));
        let formula = self.temporal(at, known);
        (known.is_later, known.guards) = around;
        formula
    }

    /// IF or CASE: the first arm whose condition holds.
    fn choice(
        &mut self,
        at: Term,
        arms: &[(ExprId, ExprId)],
        other: Option<ExprId>,
        known: &mut Translation,
    ) -> Fallible<Temporal> {
        let [(condition, yes), rest @ ..] = arms else {
            return match other {
                Some(other) => self.temporal(at.with(other), known),
                None => Ok(self.no_arm(at, known)),
            };
        };
        let (condition, guards) = (self.temporal(at.with(*condition), known)?, known.guards.len());
        let mut arm = |truth| {
            let formula = match (self.goes_on(&condition, truth, known), truth) {
                (false, _) => Ok(Temporal::Constant(false)),
                (_, true) => self.temporal(at.with(*yes), known),
                (_, false) => self.choice(at, rest, other, known),
            };
            known.guards.truncate(guards);
            formula
        };
        let (yes, no) = (arm(true)?, arm(false)?);
        known.parts += condition.size();
        Ok(either(condition, yes, no))
    }

    /// Makes it an error to reach the end of a CASE.
    fn no_arm(&mut self, at: Term, known: &mut Translation) -> Temporal {
        let span = self.span_of(at);
        let (fails, holds) = (
            self.failing("Attempted to evaluate a CASE with no conditions true.", None, span),
            self.constant(ConstId::TRUE, span),
        );
        let check = self.where_it_matters(fails, holds, known);
        if known.is_later {
            self.atom(Role::StateAtom, check, known);
        } else {
            self.add_root(Role::InitialProperty, "", check);
        }
        Temporal::Constant(false)
    }

    /// `node` in a state where the formula at hand matters and has a value, and else `otherwise`.
    fn where_it_matters(&mut self, node: NodeId, otherwise: NodeId, known: &Translation) -> NodeId {
        let (span, node) = (self.code[node].span, self.excused(node, otherwise, known));
        known.guards.iter().rfold(node, |node, &(atom, truth)| {
            let (yes, no) = if truth { (node, otherwise) } else { (otherwise, node) };
            self.make(Op::If(known.atoms.node(Role::StateAtom, atom), yes, no), span)
        })
    }

    /// Unfolds a call of a recursive definition. Constant conditions must end the recursion.
    fn recursive(&mut self, at: Term, def: DefId, home: Env, known: &mut Translation) -> Fallible<Temporal> {
        let (program, mut locals) = (self.program, Vec::new());
        if known.recursion == DEEPEST_RECURSION {
            let what = format!("The recursive definition {}", program[def].name);
            let help =
                format!("A condition on constants must end its recursion within {DEEPEST_RECURSION} calls.");
            return Err(self.refusal(at, &what, &help));
        }
        if let ExprKind::Call(_, operands) | ExprKind::Local(_, operands) = &program[at.expr].kind {
            for (&parameter, operand) in program[def].params.iter().zip(terms(at, operands)) {
                // By name, the arguments of the deepest call would be as long as the recursion is deep.
                let is_value = program[parameter].arity == 0 && self.level(operand) == Level::Constant;
                let binding = match is_value.then(|| self.constant_root(operand)).flatten() {
                    Some(value) => Binding::Value(self.constant(value, self.span_of(operand))),
                    None => self.argument(operand),
                };
                locals.push((parameter, binding));
            }
        }
        let body = Term { expr: program[def].body, env: self.open(home, locals, &[]) };
        known.recursion += 1;
        let formula = self.temporal(body, known);
        known.recursion -= 1;
        formula
    }
}

const ONLY_LOGIC: &str = "Join temporal formulas with the operators of logic, IF, CASE and quantifiers.";

fn either(condition: Temporal, yes: Temporal, no: Temporal) -> Temporal {
    let yes = Temporal::junction(true, [condition.clone(), yes]);
    Temporal::junction(false, [yes, Temporal::junction(true, [condition.negated(), no])])
}
