//! Recursive definitions, which become routines.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use trawl_ir::{Binary, Deferral, Effects, Loop, NodeId, Op, Quantifier, Routine, Shape, passes};
use trawl_model::{Binder, Builtin, DefId, DefKind, ExprId, ExprKind, Level, Program};
use trawl_syntax::Span;

use super::scope::{Binding, Env, Term};
use super::{Banks, Lowerer};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Passing {
    /// In a slot. With `effects` it is not evaluated yet. A stateful one is an expression of variables.
    InSlot { is_stateful: bool, effects: Effects },
    /// The routine is specialised to the argument, which it may prime or assign.
    ByName(Term),
    /// Likewise for an argument that is an operator.
    Operator(DefId, Env),
}

/// What a routine is specialised to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    def: DefId,
    home: Env,
    banks: Banks,
    passing: Vec<Passing>,
}

impl Lowerer<'_> {
    /// Whether a definition reaches itself through those that are defined beside it.
    pub(super) fn is_recursive(&mut self, def: DefId, home: Env) -> bool {
        if let Some(&known) = self.recursive.get(&def) {
            return known;
        }
        let is_recursive = self.reached_from(def, home).contains(&def);
        self.recursive.insert(def, is_recursive);
        is_recursive
    }

    fn reached_from(&mut self, def: DefId, home: Env) -> FxHashSet<DefId> {
        let program = self.program;
        let siblings: FxHashSet<_> = self.scope(home).defs.iter().copied().collect();
        let beside = |other: DefId| match program[def].kind {
            DefKind::Lambda => false,
            DefKind::Let => siblings.contains(&other),
            DefKind::Module | DefKind::Configured => {
                matches!(program[other].kind, DefKind::Module | DefKind::Configured)
            }
        };
        let (mut pending, mut reached) = (vec![def], FxHashSet::default());
        while let Some(next) = pending.pop() {
            if !self.is_builtin(next) {
                let mentioned = self.mentions.entry(next).or_insert_with(|| mentions(program, next));
                pending.extend(mentioned.iter().filter(|&&other| beside(other) && reached.insert(other)));
            }
        }
        reached
    }

    /// Whether each round of a recursion makes the scope anew, so that specialising to what it holds would not end.
    fn is_renewed_by(&mut self, env: Env, def: DefId, home: Env) -> bool {
        let around = self.routines_around(env);
        !around.is_empty() && self.reached_from(def, home).iter().any(|reached| around.contains(reached))
    }

    pub(super) fn call_routine(
        &mut self,
        def: DefId,
        operands: &[Term],
        home: Env,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let (mut passing, mut values) = (Vec::new(), Vec::new());
        let program = self.program;
        for (&operand, &param) in operands.iter().zip(&program[def].params) {
            if program[param].arity > 0 {
                let assigns_from = if banks.target == Some(banks.now) { Level::State } else { Level::Action };
                match self.argument(operand) {
                    // A closure gives values, and cannot assign variables.
                    Binding::Operator(given, env)
                        if !self.is_renewed_by(env, def, home)
                            || self.level(Term { expr: program[given].body, env }) >= assigns_from =>
                    {
                        passing.push(Passing::Operator(given, env));
                    }
                    _ => {
                        let closure = self.closure_of(operand, program[param].arity, banks);
                        passing.push(Passing::InSlot {
                            is_stateful: self.is_stateful(closure),
                            effects: Effects::NONE,
                        });
                        values.push(closure);
                    }
                }
                continue;
            }
            let (at, value) = (self.see_through(operand), self.expr(operand, banks));
            let named = match &self.program[at.expr].kind {
                ExprKind::Builtin(Builtin::Prime, inner) => inner[0],
                _ => at.expr,
            };
            if matches!(self.program[named].kind, ExprKind::Variable(_)) {
                passing.push(Passing::ByName(Term::top(at.expr)));
            } else if self.code[value].shape == Shape::Generates
                && !matches!(self.code[value].op, Op::Call { .. })
                && !(self.has_ordered_effects(value) && self.code.footprint(value).writes.is_empty())
                && self.level(at) == Level::Action
            {
                passing.push(Passing::ByName(at));
            } else {
                let effects =
                    Some(self.code.footprint(value).effects).filter(|effects| effects.are_ordered());
                passing.push(Passing::InSlot {
                    is_stateful: self.is_stateful(value),
                    effects: effects.unwrap_or_default(),
                });
                values.push(if effects.is_some() { self.delayed(value) } else { value });
            }
        }
        self.routine(Signature { def, home, banks, passing }, values, span)
    }

    /// Whether a node's value depends on a state.
    fn is_stateful(&self, node: NodeId) -> bool {
        let is_state = |slot: &u32| *slot < self.code.module.next_state().end || self.stateful.contains(slot);
        self.code.footprint(node).reads_any(is_state) || self.is_volatile(node)
    }

    pub(super) fn call_routine_with_values(
        &mut self,
        def: DefId,
        values: Vec<NodeId>,
        home: Env,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let passing = vec![Passing::InSlot { is_stateful: false, effects: Effects::NONE }; values.len()];
        self.routine(Signature { def, home, banks, passing }, values, span)
    }

    /// `f[key]`, where `f` is defined in terms of itself.
    pub(super) fn apply_recursive(
        &mut self,
        def: DefId,
        home: Env,
        key: NodeId,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let is_point = |node: &NodeId| matches!(self.code[*node].op, Op::Slot(slot) if self.points.contains(&(def, slot)));
        let is_part = |node: &NodeId| matches!(&self.code[*node].op, Op::Binary(Binary::Apply, whole, _) if is_point(whole));
        let is_circular = is_point(&key)
            || matches!(&self.code[key].op, Op::Table(None, parts) if parts.iter().all(is_part));
        self.circular += u64::from(is_circular);
        self.call_routine_with_values(def, vec![key], home, banks, span)
    }

    /// Such an `f` as a whole.
    pub(super) fn recursive_function(
        &mut self,
        def: DefId,
        binders: &[Binder],
        home: Env,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let domain = self.deeper(span, |this| this.function_domain(binders, home, banks, span));
        let (slot, closure) = (self.code.new_slot(), self.code.module.closures.len() as u32);
        let key = self.node(Op::Slot(slot), span);
        self.code.module.closures.push((slot, key));
        let body = self.apply_recursive(def, home, key, banks, span);
        self.code.module.closures[closure as usize].1 = body;
        let each = Loop {
            quantifier: Quantifier::Function,
            slot,
            domain,
            body,
            frame: slot..slot + 1,
            closure,
            deferral: Deferral::OnError,
        };
        self.make(Op::Loop(Box::new(each)), span)
    }

    fn routine(&mut self, signature: Signature, values: Vec<NodeId>, span: Span) -> NodeId {
        let is_global = signature.home == Env::TOP
            && signature.passing.iter().all(|passing| match *passing {
                Passing::ByName(Term { env, .. }) | Passing::Operator(_, env) => env == Env::TOP,
                Passing::InSlot { .. } => true,
            });
        let lowered = if is_global { &mut self.everywhere } else { &mut self.in_root };
        let id = match lowered.routines.get(&signature) {
            Some(&id) => id,
            None => {
                let id = self.code.module.routines.len() as u32;
                lowered.routines.insert(signature.clone(), id);
                self.code.module.routines.push(None);
                self.open_routines += 1;
                self.code.module.routines[id as usize] =
                    Some(self.routine_body(&signature, values.len(), is_global, span));
                self.open_routines -= 1;
                if self.open_routines == 0 {
                    passes::mark_tail_calls(&mut self.code, id as usize);
                }
                id
            }
        };
        // What the routine does is not known while it is being lowered, so go by its level.
        let level = self.routine_level(&signature);
        let Banks { now, next, target } = signature.banks;
        let assigns =
            target.is_some() && level >= if target == Some(now) { Level::State } else { Level::Action };
        self.primes += u64::from(level >= Level::Action);
        let mut reads = Vec::new();
        let shape = match &self.code.module.routines[id as usize] {
            Some(routine) => self.code[routine.body].shape,
            None => {
                let banks = [(Level::State, Some(now)), (Level::Action, next)].into_iter();
                let banks = banks.filter_map(|(least, bank)| {
                    bank.filter(|bank| level >= least && self.generating.contains(bank))
                });
                reads.extend(banks.flat_map(|bank| self.bank(bank)));
                if assigns { Shape::Generates } else { Shape::Branches }
            }
        };
        let call = Op::Call { routine: id, arguments: values, is_tail: false };
        let node = self.code.add_assuming(call, span, shape, &reads);
        self.folded(node)
    }

    fn routine_level(&self, signature: &Signature) -> Level {
        let named = signature.passing.iter().filter_map(|passing| match passing {
            Passing::ByName(at) => Some(self.level(*at)),
            &Passing::Operator(def, env) => Some(self.level(Term { expr: self.program[def].body, env })),
            Passing::InSlot { .. } => None,
        });
        named.fold(
            self.level(Term { expr: self.program[signature.def].body, env: signature.home }),
            Level::max,
        )
    }

    fn routine_body(&mut self, signature: &Signature, values: usize, is_global: bool, span: Span) -> Routine {
        let (program, banks, first) = (self.program, signature.banks, self.code.module.slots);
        let def = &program[signature.def];
        self.code.module.slots += values as u32;
        let (mut slots, mut locals) = (first.., Vec::new());
        for (&param, passing) in def.params.iter().zip(&signature.passing) {
            let binding = match *passing {
                Passing::ByName(at) => Binding::ByName(at),
                Passing::Operator(def, env) => Binding::Operator(def, env),
                Passing::InSlot { is_stateful, effects } => {
                    let slot = slots.next().unwrap_or(first);
                    self.code.assume_latent(slot, effects);
                    self.stateful.extend(is_stateful.then_some(slot));
                    let node =
                        self.node(if effects.is_empty() { Op::Slot(slot) } else { Op::Force(slot) }, span);
                    if is_stateful { Binding::Evaluated(node, banks.now) } else { Binding::Value(node) }
                }
            };
            locals.push((param, binding));
        }
        self.loops += 1;
        let body = self.deeper(span, |this| {
            this.within(signature.home, locals, &[], |this, env| {
                this.scope(env).routine = Some(signature.def);
                match &program[def.body].kind {
                    ExprKind::Function(binders, body) if def.params.is_empty() => {
                        let key = this.node(Op::Slot(first), span);
                        this.points.push((signature.def, first));
                        this.at_point(binders, Term { expr: *body, env }, key, banks, span)
                    }
                    _ => this.expr(Term { expr: def.body, env }, banks),
                }
            })
        });
        self.loops -= 1;
        Routine {
            name: def.name.clone(),
            frame: first..self.code.module.slots,
            parameters: first..first + values as u32,
            is_global,
            body,
        }
    }

    pub(super) fn level(&self, at: Term) -> Level {
        self.program.level(at.expr, &mut |local| match self.lookup(local, at.env) {
            Some((_, Binding::ByName(argument))) => self.level(argument),
            Some((_, Binding::Operator(def, env))) => self.level(Term { expr: self.program[def].body, env }),
            _ => Level::Constant,
        })
    }
}

/// The definitions that are named anywhere in the text of this one.
fn mentions(program: &Program, def: DefId) -> Arc<[DefId]> {
    let (mut pending, mut named): (Vec<ExprId>, _) = (vec![program[def].body], Vec::new());
    let mut seen = FxHashSet::default();
    while let Some(expr) = pending.pop() {
        if !seen.insert(expr) {
            continue;
        }
        match &program[expr].kind {
            ExprKind::Call(def, operands) => {
                named.push(*def);
                pending.extend(operands);
                pending.extend((program[*def].kind == DefKind::Lambda).then_some(program[*def].body));
            }
            ExprKind::Operator(def) if program[*def].kind == DefKind::Lambda => {
                pending.push(program[*def].body)
            }
            ExprKind::Operator(def) => named.push(*def),
            ExprKind::Local(_, operands) | ExprKind::Builtin(_, operands) => pending.extend(operands),
            ExprKind::Let(defs, body) => {
                pending.extend(defs.iter().map(|&def| program[def].body).chain([*body]))
            }
            ExprKind::If(a, b, c) => pending.extend([a, b, c]),
            ExprKind::Case(arms, other) => {
                pending.extend(arms.iter().flat_map(|&(a, b)| [a, b]).chain(*other))
            }
            ExprKind::Forall(binders, body)
            | ExprKind::Exists(binders, body)
            | ExprKind::Map(binders, body)
            | ExprKind::Function(binders, body) => {
                pending.extend(binders.iter().filter_map(|binder| binder.domain).chain([*body]));
            }
            ExprKind::Choose(binder, body) | ExprKind::Filter(binder, body) => {
                pending.extend(binder.domain.into_iter().chain([*body]))
            }
            ExprKind::Record(fields) | ExprKind::RecordSet(fields) => {
                pending.extend(fields.iter().map(|field| field.1))
            }
            ExprKind::Except(function, updates) => {
                pending.push(*function);
                pending.extend(updates.iter().flat_map(|update| update.path.iter().chain([&update.value])));
            }
            _ => {}
        }
    }
    named.sort_unstable();
    named.dedup();
    named.into()
}
