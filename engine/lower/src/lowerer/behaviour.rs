//! What the configuration names, cut up as TLC cuts it: the initial predicate, the actions and the checks.

use std::sync::Arc;

use trawl_ir::{ActionInstance, ActionLabel, InnerAction, NodeId, Op, Role, Slot};
use trawl_model::{Binder, Builtin, DefId, ExprKind, Level};
use trawl_syntax::Span;
use trawl_value::ConstId;

use super::inner_actions::Branch;
use super::scope::{Env, Term, terms};
use super::{Banks, Fallible, Lowerer, tautology, unusable};
use crate::host::Query;

/// An action is specialised to each binding of its quantifiers while it has no more than this many.
const SPECIALISED: usize = 32;
/// A quantifier is not split into more actions than this.
const SPLIT: usize = 20_000;
/// Thousands of steps to spend on an argument that a trace shows.
const LABEL_FUEL: u64 = 100;

/// The parts of a SPECIFICATION.
#[derive(Default)]
pub struct Parts {
    init: Vec<Term>,
    /// The next-state relation, with its definition if the configuration names that.
    pub next: Option<(Term, Option<DefId>)>,
    /// The `v` of `[][Next]_v`.
    pub subscript: Option<Term>,
    /// The other temporal conjuncts.
    pub fairness: Vec<Term>,
}

/// An action whose arguments are still to be evaluated.
#[derive(Clone)]
struct Leaf {
    def: Option<DefId>,
    arguments: Vec<(String, NodeId)>,
    presets: Vec<(Slot, ConstId)>,
    node: NodeId,
    inner: Arc<[InnerAction]>,
    span: Span,
}

impl Lowerer<'_> {
    fn body_of(&self, def: DefId) -> Term {
        Term::top(self.program[def].body)
    }

    pub(super) fn span_of(&self, at: Term) -> Span {
        self.program[at.expr].span
    }

    pub(super) fn parts(&mut self) -> Fallible<Parts> {
        let (checks, mut parts) = (&self.program.checks, Parts::default());
        if let Some(def) = checks.specification {
            self.specification(self.body_of(def), &mut parts)?;
        }
        // A request may replace a part of the specification. Fairness to other steps could rule out every behaviour.
        if let Some(def) = checks.init {
            parts.init = vec![self.body_of(def)];
        }
        if let Some(def) = checks.next {
            (parts.next, parts.fairness) = (Some((self.body_of(def), Some(def))), Vec::new());
        }
        Ok(parts)
    }

    /// With `liveness` off, the temporal parts of properties are left out.
    pub fn behaviour(&mut self, liveness: bool) -> Fallible<()> {
        let (program, checks, parts) = (self.program, &self.program.checks, self.parts()?);
        if parts.init.is_empty() && !program.variables.is_empty() {
            let span = checks.specification.map(|def| program[def].span);
            return Err(unusable(
                151,
                "The configuration file did not specify the initial state predicate.",
                span,
            ));
        }
        if let Some(&first) = parts.init.first() {
            let init = self.root_with(Banks::INIT, |this| {
                let all = this.exprs(&parts.init, Banks::INIT);
                this.make(Op::And(all), this.span_of(first))
            });
            self.add_root(Role::Init, "", init);
        }
        if let Some((next, def)) = parts.next {
            let branches = if self.options.inner_actions { self.branches(next, def) } else { Vec::new() };
            let leaves = self.split(next, def, &[], 1, &branches);
            self.code.module.actions = Some(leaves.into_iter().map(|leaf| self.add_action(leaf)).collect());
        }
        for &def in &checks.invariants {
            if self.level(self.body_of(def)) > Level::State {
                if self.boxed_invariant(self.body_of(def), &program[def].name) {
                    continue;
                }
                let message = format!(
                    "The invariant {} is not a state predicate: it has primes or temporal operators. List it \
                     under PROPERTY.",
                    program[def].name
                );
                return Err(unusable(76, message, program[def].span));
            }
            self.add_check(Role::Invariant, def, "invariant", Banks::STATE)?;
        }
        for &def in &checks.constraints {
            self.add_check(Role::Constraint, def, "constraint", Banks::STATE)?;
        }
        for &def in &checks.action_constraints {
            self.add_check(Role::ActionConstraint, def, "action constraint", self.step_banks())?;
        }
        for &def in &checks.possible {
            self.add_definition(Role::Possible, def, self.step_banks());
        }
        checks.view.into_iter().for_each(|def| self.add_definition(Role::View, def, Banks::STATE));
        let mut temporal = Vec::new();
        for &def in &checks.properties {
            let (body, name) = (self.body_of(def), &program[def].name);
            if self.level(body) == Level::State {
                let message = format!(
                    "The property {name} is a state predicate, so it is checked in the initial states alone."
                );
                self.host.warn(2255, message, program[def].span);
            }
            if self.level(body) > Level::Constant || self.check(def, "property", Banks::STATE)?.is_some() {
                let mut rest = Vec::new();
                self.property(body, Some(def), &mut rest)?;
                temporal.extend((!rest.is_empty()).then(|| (name.clone(), rest)));
            }
        }
        if liveness && !temporal.is_empty() {
            self.temporals(&parts.fairness, &temporal)?;
        }
        Ok(())
    }

    fn add_check(&mut self, role: Role, def: DefId, what: &str, banks: Banks) -> Fallible<()> {
        let name = &self.program[def].name;
        self.check(def, what, banks)?.into_iter().for_each(|node| self.add_root(role, name, node));
        Ok(())
    }

    /// `None` for a constant that is true.
    fn check(&mut self, def: DefId, what: &str, banks: Banks) -> Fallible<Option<NodeId>> {
        let (node, level) = (self.definition(def, banks), self.level(self.body_of(def)));
        let def = &self.program[def];
        match self.code.module.constant_id(node).filter(|_| level == Level::Constant) {
            None => Ok(Some(node)),
            Some(ConstId::TRUE) => {
                if what == "invariant" {
                    let message = format!(
                        "The invariant {} is a constant-level formula that is TRUE, so it checks no state.",
                        def.name
                    );
                    self.host.warn(2149, message, def.span);
                }
                Ok(None)
            }
            Some(ConstId::FALSE) => {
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
    pub(super) fn operands_of(&self, builtin: Builtin, at: Term) -> Option<Vec<Term>> {
        match &self.program[at.expr].kind {
            ExprKind::Builtin(found, operands) if *found == builtin => Some(terms(at, operands)),
            _ => None,
        }
    }

    /// The operand of `[]`.
    fn boxed(&mut self, at: Term) -> Option<Term> {
        let inner = self.operands_of(Builtin::Always, at)?[0];
        Some(if self.level(inner) == Level::Action { self.see_through(inner) } else { inner })
    }

    fn specification(&mut self, at: Term, parts: &mut Parts) -> Fallible<()> {
        let (level, span) = (self.level(at), self.span_of(at));
        if level <= Level::State {
            if level == Level::Constant
                && self.callee(at).is_some()
                && self.constant_root(at) == Some(ConstId::FALSE)
            {
                return Err(unusable(
                    151,
                    "The specification is trivially false, because this conjunct is FALSE.",
                    span,
                ));
            }
            parts.init.push(at);
        } else if let Some(inner) = self.unfold(at) {
            self.specification(inner.term, parts)?;
        } else if let Some(all) = self.operands_of(Builtin::And, at) {
            all.into_iter().try_for_each(|each| self.specification(each, parts))?;
        } else if let Some(square) = self.boxed(at).and_then(|inner| self.operands_of(Builtin::Square, inner))
        {
            parts.subscript = Some(square[1]);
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

    /// A constant set, written out.
    fn constant_set(&mut self, at: Term) -> Option<ConstId> {
        if self.level(at) > Level::Constant {
            return None;
        }
        let set = self.root(at, Banks::STATE);
        match self
            .code
            .resolved_footprint(set)
            .is_constant()
            .then(|| self.fold(Query::Elements(set), u64::MAX))?
        {
            Ok(set) => return Some(set),
            // How Next is split must not depend on the budget.
            Err(failure) if failure.is_shortage() => self.fatal = Some(failure),
            Err(_) => {}
        }
        None
    }

    /// Every choice of one element from each constant domain, the first varying fastest. `None` if there are too many.
    fn bindings(&mut self, binders: &[Binder], env: Env) -> Option<Vec<Vec<ConstId>>> {
        let domains = binders.iter().map(|binder| self.constant_set(Term { expr: binder.domain?, env }));
        let domains = domains.collect::<Option<Vec<_>>>()?;
        let constants = &mut self.code.module.constants;
        let sizes: Vec<_> = domains.iter().map(|&domain| constants.get(domain).items().len()).collect();
        let count = sizes
            .iter()
            .try_fold(1usize, |count, &size| count.checked_mul(size))
            .filter(|&count| count <= SPLIT)?;
        let row = |mut number: usize| {
            let pick = |(&domain, &size): (&ConstId, &usize)| {
                let element = constants.add_item(domain, number % size);
                number /= size;
                element
            };
            domains.iter().zip(&sizes).map(pick).collect()
        };
        Some((0..count).map(row).collect())
    }

    /// A scope for each binding of the names to constants, the first varying fastest.
    pub(super) fn instances(&mut self, binders: &[Binder], env: Env, span: Span) -> Option<Vec<Env>> {
        let rows = self.bindings(binders, env)?;
        let scopes = rows.into_iter().map(|row| {
            let nodes = row.into_iter().map(|value| self.constant(value, span)).collect();
            self.bound_to(binders, nodes, env)
        });
        Some(scopes.collect())
    }

    pub(super) fn bound_to(&mut self, binders: &[Binder], nodes: Vec<NodeId>, env: Env) -> Env {
        let mut locals = Vec::new();
        binders
            .iter()
            .zip(nodes)
            .for_each(|(binder, node)| self.destructure(&binder.pattern, node, &mut locals));
        self.open(env, locals, &[])
    }

    fn property(&mut self, at: Term, def: Option<DefId>, rest: &mut Vec<Term>) -> Fallible<()> {
        let (program, level, span) = (self.program, self.level(at), self.span_of(at));
        let name =
            def.map_or_else(|| program.sources.locate(span).to_string(), |def| program[def].name.clone());
        if let Some(inner) = self.unfold(at) {
            return self.property(inner.term, inner.through.map(|(def, _)| def).or(def), rest);
        }
        if level <= Level::State {
            let node = self.root(at, Banks::STATE);
            self.add_root(Role::InitialProperty, &name, node);
            return Ok(());
        }
        if let Some(all) = self.operands_of(Builtin::And, at) {
            return all.into_iter().try_for_each(|each| self.property(each, None, rest));
        }
        if let ExprKind::Forall(binders, body) = &program[at.expr].kind
            && let Some(scopes) = self.instances(binders, at.env, span)
        {
            if scopes.is_empty() && self.options.tlc_refusals {
                return Err(tautology(span));
            }
            return scopes
                .into_iter()
                .try_for_each(|env| self.property(Term { expr: *body, env }, def, rest));
        }
        match self.boxed(at) {
            Some(inner) if self.operands_of(Builtin::Square, inner).is_some() => {
                let node = self.root(inner, self.step_banks());
                self.add_root(Role::ActionProperty, &name, node);
            }
            Some(inner) if self.level(inner) <= Level::State => {
                let node = self.root(inner, Banks::STATE);
                self.add_root(Role::Invariant, &name, node);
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
    fn split(
        &mut self,
        at: Term,
        def: Option<DefId>,
        arguments: &[Term],
        copies: usize,
        branches: &[Branch],
    ) -> Vec<Leaf> {
        let (program, span) = (self.program, self.span_of(at));
        let (mut def, mut arguments) = (def, arguments);
        if let Some(all) = self.operands_of(Builtin::Or, at) {
            return all
                .into_iter()
                .flat_map(|each| self.split(each, def, arguments, copies, branches))
                .collect();
        }
        if let ExprKind::Exists(binders, body) = &program[at.expr].kind
            && let Some(rows) = self.bindings(binders, at.env)
            && rows.len() * copies <= SPLIT
        {
            let (copies, mut leaves) = (copies * rows.len(), Vec::new());
            if copies <= SPECIALISED {
                for row in rows {
                    let nodes = row.into_iter().map(|value| self.constant(value, span)).collect();
                    let env = self.bound_to(binders, nodes, at.env);
                    leaves.extend(self.split(Term { expr: *body, env }, def, arguments, copies, branches));
                }
                return leaves;
            }
            let slots: Vec<_> = binders.iter().map(|_| self.code.new_slot()).collect();
            let nodes = slots.iter().map(|&slot| self.node(Op::Slot(slot), span)).collect();
            let env = self.bound_to(binders, nodes, at.env);
            let general = self.split(Term { expr: *body, env }, def, arguments, copies, branches);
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
                None => return self.split(inner.term, def, arguments, copies, branches),
                Some((def, given)) if given.iter().all(|&each| self.level(each) == Level::Constant) => {
                    return self.split(inner.term, Some(def), &given, copies, branches);
                }
                Some((callee, _)) => (def, arguments) = (Some(callee), &[]),
            }
        }
        let names = def.iter().flat_map(|&def| &program[def].params).map(|&id| program[id].name.clone());
        let arguments =
            names.zip(arguments).map(|(name, &each)| (name, self.root(each, Banks::STATE))).collect();
        let (node, inner) = self.action(at, branches);
        vec![Leaf { def, arguments, presets: Vec::new(), node, inner, span }]
    }

    fn add_action(&mut self, Leaf { def, arguments, presets, node, inner, span }: Leaf) -> ActionInstance {
        let arguments = arguments.into_iter().filter_map(|(name, node)| {
            let attempt = self.code.is_pure(node).then(|| self.attempt(LABEL_FUEL))?;
            Some((name, self.host.export(&self.code, node, &presets, attempt)?))
        });
        let (arguments, def) = (arguments.collect(), def.map(|def| &self.program[def]));
        let name = def.map_or("Action", |def| &def.name);
        self.add_root(Role::Action, name, node);
        let label =
            ActionLabel { name: name.to_owned(), arguments, span, definition: def.map(|def| def.span) };
        ActionInstance { label, presets, inner }
    }
}
