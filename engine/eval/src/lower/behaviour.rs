//! What the configuration names, cut up as TLC cuts it: the initial predicate, the actions and the checks.

use trawl_model::{Binder, Builtin, DefId, ExprKind, Level};
use trawl_syntax::Span;

use super::expr::places;
use super::scope::Env;
use super::{Ctx, Lowerer, Place, Temporals};
use crate::failure::{Failure, FailureKind};
use crate::ir::{Op, Ref, Slot};
use crate::settings::Output;
use crate::value::Action;
use crate::word::Val;

/// An action is specialised to each binding of its quantifiers while it has no more than this many.
const SPECIALISED: usize = 32;
/// A quantifier is not split into more actions than this.
const SPLIT: usize = 20_000;

#[derive(Clone)]
pub struct Check {
    pub name: String,
    pub node: Ref,
}

#[derive(Clone)]
pub struct Move {
    pub action: Action,
    /// The bindings that the node is not specialised to.
    pub presets: Vec<(Slot, Val)>,
    pub node: Ref,
}

#[derive(Clone, Default)]
pub struct Behaviour {
    pub init: Option<Ref>,
    /// `None` if the configuration names no next-state relation.
    pub moves: Option<Vec<Move>>,
    pub invariants: Vec<Check>,
    pub initial_properties: Vec<Check>,
    pub action_properties: Vec<Check>,
    pub constraints: Vec<Check>,
    pub action_constraints: Vec<Check>,
    pub possible: Vec<Check>,
    pub view: Option<Ref>,
    pub temporals: Temporals,
}

pub(super) type Fallible<T> = Result<T, Box<Failure>>;

pub(super) fn unusable(exit: u8, message: impl Into<String>, span: impl Into<Option<Span>>) -> Box<Failure> {
    Box::new(Failure::new(FailureKind::Config(exit), message, span))
}

pub(super) fn tautology(span: Span) -> Box<Failure> {
    unusable(77, "Temporal formula is a tautology (its negation is unsatisfiable).", span)
}

/// The parts of a SPECIFICATION.
#[derive(Default)]
struct Parts {
    init: Vec<Place>,
    next: Option<(Place, Option<DefId>)>,
    fairness: Vec<Place>,
}

/// An action whose arguments are still to be evaluated.
#[derive(Clone)]
struct Leaf {
    def: Option<DefId>,
    arguments: Vec<(String, Ref)>,
    presets: Vec<(Slot, Val)>,
    node: Ref,
    span: Span,
}

impl Lowerer<'_> {
    fn body_of(&self, def: DefId) -> Place {
        Place::top(self.program[def].body)
    }

    pub(super) fn span_of(&self, at: Place) -> Span {
        self.program[at.expr].span
    }

    /// With `liveness` off, the temporal parts of properties are left out.
    pub fn behaviour(&mut self, liveness: bool) -> Fallible<Behaviour> {
        let (program, checks) = (self.program, &self.program.checks);
        let mut parts = Parts::default();
        parts.init.extend(checks.init.map(|def| self.body_of(def)));
        parts.next = checks.next.map(|def| (self.body_of(def), Some(def)));
        if let Some(def) = checks.specification {
            self.specification(self.body_of(def), &mut parts)?;
        }
        if parts.init.is_empty() && !program.variables.is_empty() {
            let span = checks.specification.map(|def| program[def].span);
            return Err(unusable(
                151,
                "The configuration file did not specify the initial state predicate.",
                span,
            ));
        }
        let mut behaviour = Behaviour::default();
        if let Some(&first) = parts.init.first() {
            behaviour.init = Some(self.root_with(Ctx::INIT, |this| {
                let all = this.exprs(&parts.init, Ctx::INIT);
                this.make(Op::And(all), this.span_of(first))
            }));
        }
        if let Some((next, def)) = parts.next {
            let leaves = self.split(next, def, &[], 1);
            behaviour.moves = Some(leaves.into_iter().map(|leaf| self.finish_move(leaf)).collect());
        }
        for &def in &checks.invariants {
            if self.level(self.body_of(def)) > Level::State {
                let message = format!(
                    "The invariant {} is not a state predicate: it has primes or temporal operators.",
                    program[def].name
                );
                return Err(unusable(76, message, program[def].span));
            }
            behaviour.invariants.extend(self.check(def, "invariant", Ctx::STATE)?);
        }
        for &def in &checks.constraints {
            behaviour.constraints.extend(self.check(def, "constraint", Ctx::STATE)?);
        }
        for &def in &checks.action_constraints {
            behaviour.action_constraints.extend(self.check(def, "action constraint", self.step_ctx())?);
        }
        for &def in &checks.possible {
            behaviour
                .possible
                .push(Check { name: program[def].name.clone(), node: self.definition(def, self.step_ctx()) });
        }
        behaviour.view = checks.view.map(|def| self.definition(def, Ctx::STATE));
        let mut temporal = Vec::new();
        for &def in &checks.properties {
            let (body, name) = (self.body_of(def), &program[def].name);
            if self.level(body) == Level::State {
                let message = format!(
                    "The property {name} is a state predicate, so it is checked in the initial states alone."
                );
                (self.shared.settings.output)(Output::Warning {
                    code: 2255,
                    message,
                    span: Some(program[def].span),
                });
            }
            if self.level(body) > Level::Constant || self.check(def, "property", Ctx::STATE)?.is_some() {
                let mut rest = Vec::new();
                self.property(body, Some(def), &mut behaviour, &mut rest)?;
                temporal.extend((!rest.is_empty()).then(|| (name.clone(), rest)));
            }
        }
        if liveness && !temporal.is_empty() {
            behaviour.temporals = self.temporals(&parts.fairness, &temporal)?;
        }
        Ok(behaviour)
    }

    /// `None` for a constant that is true.
    fn check(&mut self, def: DefId, what: &str, ctx: Ctx) -> Fallible<Option<Check>> {
        let (node, level) = (self.definition(def, ctx), self.level(self.body_of(def)));
        let def = &self.program[def];
        match node.constant().filter(|_| level == Level::Constant) {
            None => Ok(Some(Check { name: def.name.clone(), node })),
            Some(Val::TRUE) => {
                if what == "invariant" {
                    let message = format!(
                        "The invariant {} is a constant-level formula that is TRUE, so it checks no state.",
                        def.name
                    );
                    (self.shared.settings.output)(Output::Warning {
                        code: 2149,
                        message,
                        span: Some(def.span),
                    });
                }
                Ok(None)
            }
            Some(Val::FALSE) => {
                Err(unusable(151, format!("The {what} of {} is equal to FALSE", def.name), def.span))
            }
            Some(_) => Err(unusable(
                151,
                format!("The {what} {} is a constant that is not a Boolean.", def.name),
                def.span,
            )),
        }
    }

    /// The operands, if the expression is this operator.
    pub(super) fn operands_of(&self, builtin: Builtin, at: Place) -> Option<Vec<Place>> {
        match &self.program[at.expr].kind {
            ExprKind::Builtin(found, operands) if *found == builtin => Some(places(at, operands)),
            _ => None,
        }
    }

    /// The operand of `[]`.
    fn boxed(&mut self, at: Place) -> Option<Place> {
        let inner = self.operands_of(Builtin::Always, at)?[0];
        Some(if self.level(inner) == Level::Action { self.see_through(inner) } else { inner })
    }

    fn specification(&mut self, at: Place, parts: &mut Parts) -> Fallible<()> {
        let (level, span) = (self.level(at), self.span_of(at));
        if level <= Level::State {
            if level == Level::Constant
                && self.callee(at).is_some()
                && self.root(at, Ctx::STATE).constant() == Some(Val::FALSE)
            {
                return Err(unusable(
                    151,
                    "The specification is trivially false, because this conjunct is FALSE.",
                    span,
                ));
            }
            parts.init.push(at);
        } else if let Some(inner) = self.unfold(at) {
            self.specification(inner.place, parts)?;
        } else if let Some(all) = self.operands_of(Builtin::And, at) {
            all.into_iter().try_for_each(|each| self.specification(each, parts))?;
        } else if let Some(square) = self.boxed(at).and_then(|inner| self.operands_of(Builtin::Square, inner))
        {
            if parts.next.replace((square[0], None)).is_some() {
                return Err(unusable(
                    151,
                    "The specification has more than one conjunct of the form [][Next]_v.",
                    span,
                ));
            }
        } else if level == Level::Action
            || matches!(self.program[at.expr].kind, ExprKind::Unsupported(..))
            || self.boxed(at).is_some_and(|inner| self.level(inner) <= Level::State)
        {
            let message = "This conjunct of the specification is neither an initial predicate, [][Next]_v, nor a fairness condition.";
            return Err(unusable(151, message, span));
        } else {
            parts.fairness.push(at);
        }
        Ok(())
    }

    /// The elements of a constant set.
    fn constant_elements(&mut self, at: Place) -> Option<&'static [Val]> {
        if self.level(at) > Level::Constant {
            return None;
        }
        let set = self.root(at, Ctx::STATE);
        let is_closed = self.code.resolve(&set.reads).is_empty();
        let listed = is_closed.then(|| {
            self.permanent(u64::MAX, |machine| {
                let set = machine.eval(&set)?;
                machine.elements(set).and_then(|elements| machine.sorted_set(elements))
            })
        });
        Some(listed?.ok()?.items())
    }

    fn domains(&mut self, binders: &[Binder], env: Env) -> Option<Vec<&'static [Val]>> {
        binders.iter().map(|binder| self.constant_elements(Place { expr: binder.domain?, env })).collect()
    }

    /// A scope for each binding of the names to constants, the first varying fastest.
    pub(super) fn instances(&mut self, binders: &[Binder], env: Env, span: Span) -> Option<Vec<Env>> {
        let rows = bindings(&self.domains(binders, env)?)?;
        let scopes = rows.into_iter().map(|row| {
            let nodes = row.into_iter().map(|value| self.constant(value, span)).collect();
            self.bound_to(binders, nodes, env)
        });
        Some(scopes.collect())
    }

    fn bound_to(&mut self, binders: &[Binder], nodes: Vec<Ref>, env: Env) -> Env {
        let mut locals = Vec::new();
        binders
            .iter()
            .zip(nodes)
            .for_each(|(binder, node)| self.destructure(&binder.pattern, node, &mut locals));
        self.open(env, locals, &[])
    }

    fn property(
        &mut self,
        at: Place,
        def: Option<DefId>,
        behaviour: &mut Behaviour,
        rest: &mut Vec<Place>,
    ) -> Fallible<()> {
        let (program, level, span) = (self.program, self.level(at), self.span_of(at));
        let name =
            def.map_or_else(|| program.sources.locate(span).to_string(), |def| program[def].name.clone());
        if let Some(inner) = self.unfold(at) {
            return self.property(inner.place, inner.through.map(|(def, _)| def).or(def), behaviour, rest);
        }
        if level <= Level::State {
            behaviour.initial_properties.push(Check { name, node: self.root(at, Ctx::STATE) });
            return Ok(());
        }
        if let Some(all) = self.operands_of(Builtin::And, at) {
            return all.into_iter().try_for_each(|each| self.property(each, None, behaviour, rest));
        }
        if let ExprKind::Forall(binders, body) = &program[at.expr].kind
            && let Some(scopes) = self.instances(binders, at.env, span)
        {
            if scopes.is_empty() {
                return Err(tautology(span));
            }
            return scopes
                .into_iter()
                .try_for_each(|env| self.property(Place { expr: *body, env }, def, behaviour, rest));
        }
        match self.boxed(at) {
            Some(inner) if self.operands_of(Builtin::Square, inner).is_some() => {
                behaviour.action_properties.push(Check { name, node: self.root(inner, self.step_ctx()) });
            }
            Some(inner) if self.level(inner) <= Level::State => {
                behaviour.invariants.push(Check { name, node: self.root(inner, Ctx::STATE) });
            }
            _ if level == Level::Action => {
                return Err(unusable(
                    151,
                    format!("The property {name} is an action; write [][A]_v to check every step."),
                    span,
                ));
            }
            _ => rest.push(at),
        }
        Ok(())
    }

    /// `copies` is the number of times that this expression is being lowered.
    fn split(&mut self, at: Place, def: Option<DefId>, arguments: &[Place], copies: usize) -> Vec<Leaf> {
        let (program, span) = (self.program, self.span_of(at));
        let (mut def, mut arguments) = (def, arguments);
        if let Some(all) = self.operands_of(Builtin::Or, at) {
            return all.into_iter().flat_map(|each| self.split(each, def, arguments, copies)).collect();
        }
        if let ExprKind::Exists(binders, body) = &program[at.expr].kind
            && let Some(rows) = self.domains(binders, at.env).and_then(|domains| bindings(&domains))
            && rows.len() * copies <= SPLIT
        {
            let (copies, mut leaves) = (copies * rows.len(), Vec::new());
            if copies <= SPECIALISED {
                for row in rows {
                    let nodes = row.into_iter().map(|value| self.constant(value, span)).collect();
                    let env = self.bound_to(binders, nodes, at.env);
                    leaves.extend(self.split(Place { expr: *body, env }, def, arguments, copies));
                }
                return leaves;
            }
            let slots: Vec<_> = binders.iter().map(|_| self.slot()).collect();
            let nodes = slots.iter().map(|&slot| self.node(Op::Slot(slot), span)).collect();
            let env = self.bound_to(binders, nodes, at.env);
            let general = self.split(Place { expr: *body, env }, def, arguments, copies);
            for row in rows {
                leaves.extend(general.iter().cloned().map(|mut leaf| {
                    leaf.presets.extend(slots.iter().copied().zip(row.iter().copied()));
                    leaf
                }));
            }
            return leaves;
        }
        if let Some(inner) = self.unfold(at) {
            match inner.through {
                None => return self.split(inner.place, def, arguments, copies),
                Some((def, given)) if given.iter().all(|&each| self.level(each) == Level::Constant) => {
                    return self.split(inner.place, Some(def), &given, copies);
                }
                Some((callee, _)) => (def, arguments) = (Some(callee), &[]),
            }
        }
        let names = def.iter().flat_map(|&def| &program[def].params).map(|&id| program[id].name.clone());
        let arguments =
            names.zip(arguments).map(|(name, &each)| (name, self.root(each, Ctx::STATE))).collect();
        vec![Leaf { def, arguments, presets: Vec::new(), node: self.root(at, self.action_ctx()), span }]
    }

    fn finish_move(&mut self, Leaf { def, arguments, presets, node, span }: Leaf) -> Move {
        let arguments =
            arguments.into_iter().filter(|(_, node)| node.is_pure()).filter_map(|(name, node)| {
                let value = self.compute(100, |machine| {
                    presets.iter().for_each(|&(slot, value)| machine.slots[slot as usize] = Some(value));
                    machine.eval(&node).map(|value| machine.export(value))
                });
                Some((name, value.ok()?))
            });
        let (arguments, def) = (arguments.collect(), def.map(|def| &self.program[def]));
        let name = def.map_or_else(|| "Action".to_owned(), |def| def.name.clone());
        Move { action: Action { name, arguments, span, definition: def.map(|def| def.span) }, presets, node }
    }
}

/// Every choice of one element from each domain, the first varying fastest. `None` if there are too many.
fn bindings(domains: &[&[Val]]) -> Option<Vec<Vec<Val>>> {
    let count = domains
        .iter()
        .try_fold(1usize, |count, domain| count.checked_mul(domain.len()))
        .filter(|&count| count <= SPLIT)?;
    let row = |mut number: usize| {
        let pick = |domain: &&[Val]| {
            let element = domain[number % domain.len()];
            number /= domain.len();
            element
        };
        domains.iter().map(pick).collect()
    };
    Some((0..count).map(row).collect())
}
