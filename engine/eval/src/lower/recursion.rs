//! Recursive definitions, which become routines.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use trawl_model::{Binder, Builtin, DefId, DefKind, ExprId, ExprKind, Level, Program};
use trawl_syntax::Span;

use super::scope::{Binding, Env};
use super::{Ctx, Lowerer, Place};
use crate::ir::{Binary, Deferral, Loop, Node, Op, Quantifier, ROUTINE_READS, Ref, Routine, Shape};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Passing {
    Constant,
    /// By value, from an expression of variables.
    Stateful,
    /// The routine is specialised to the argument, which it may prime or assign.
    ByName(Place),
}

/// What a routine is specialised to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    def: DefId,
    home: Env,
    ctx: Ctx,
    passing: Vec<Passing>,
}

impl Lowerer<'_> {
    /// Whether a definition reaches itself through those that are defined beside it.
    pub(super) fn is_recursive(&mut self, def: DefId, home: Env) -> bool {
        if let Some(&known) = self.recursive.get(&def) {
            return known;
        }
        let program = self.program;
        let siblings = self.scope(home).defs.clone();
        let beside = |other: DefId| match program[def].kind {
            DefKind::Lambda => false,
            DefKind::Let => siblings.contains(&other),
            DefKind::Module | DefKind::Configured => {
                matches!(program[other].kind, DefKind::Module | DefKind::Configured)
            }
        };
        let (mut pending, mut reached) = (vec![def], FxHashSet::default());
        while let Some(next) = pending.pop() {
            if !self.is_native(next) {
                let mentioned = self.mentions.entry(next).or_insert_with(|| mentions(program, next));
                pending.extend(mentioned.iter().filter(|&&other| beside(other) && reached.insert(other)));
            }
        }
        self.recursive.insert(def, reached.contains(&def));
        reached.contains(&def)
    }

    pub(super) fn call_routine(
        &mut self,
        def: DefId,
        operands: &[Place],
        home: Env,
        ctx: Ctx,
        span: Span,
    ) -> Ref {
        let (mut passing, mut values) = (Vec::new(), Vec::new());
        for &operand in operands {
            let (at, value) = (self.see_through(operand), self.expr(operand, ctx));
            let named = match &self.program[at.expr].kind {
                ExprKind::Builtin(Builtin::Prime, inner) => inner[0],
                _ => at.expr,
            };
            if matches!(self.program[named].kind, ExprKind::Variable(_)) {
                passing.push(Passing::ByName(Place::top(at.expr)));
            } else if value.shape == Shape::Generates
                && !matches!(value.op, Op::Call(..))
                && self.level(at) == Level::Action
            {
                passing.push(Passing::ByName(at));
            } else {
                passing.push(self.by_value(&value));
                values.push(value);
            }
        }
        self.routine(Signature { def, home, ctx, passing }, values, span)
    }

    fn by_value(&self, value: &Ref) -> Passing {
        if self.is_stateful(value) { Passing::Stateful } else { Passing::Constant }
    }

    pub(super) fn call_routine_with_values(
        &mut self,
        def: DefId,
        values: Vec<Ref>,
        home: Env,
        ctx: Ctx,
        span: Span,
    ) -> Ref {
        self.routine(
            Signature { def, home, ctx, passing: vec![Passing::Constant; values.len()] },
            values,
            span,
        )
    }

    /// `f[key]`, where `f` is defined in terms of itself.
    pub(super) fn apply_recursive(&mut self, def: DefId, home: Env, key: Ref, ctx: Ctx, span: Span) -> Ref {
        let is_point = |node: &Ref| matches!(node.op, Op::Slot(slot) if self.points.contains(&(def, slot)));
        let is_part = |node: &Ref| matches!(&node.op, Op::Binary(Binary::Apply, whole, _) if is_point(whole));
        self.circular += u64::from(
            is_point(&key) || matches!(&key.op, Op::Table(None, parts) if parts.iter().all(is_part)),
        );
        self.call_routine_with_values(def, vec![key], home, ctx, span)
    }

    /// Such an `f` as a whole.
    pub(super) fn recursive_function(
        &mut self,
        def: DefId,
        binders: &[Binder],
        home: Env,
        ctx: Ctx,
        span: Span,
    ) -> Ref {
        let domain = self.deeper(span, |this| this.function_domain(binders, home, ctx, span));
        let (slot, closure) = (self.slot(), self.code.closures.len() as u32);
        let key = self.node(Op::Slot(slot), span);
        self.code.closures.push((slot, key.clone()));
        let body = self.apply_recursive(def, home, key, ctx, span);
        self.code.closures[closure as usize].1 = body.clone();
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

    fn routine(&mut self, signature: Signature, values: Vec<Ref>, span: Span) -> Ref {
        let is_global = signature.home == Env::TOP
            && signature
                .passing
                .iter()
                .all(|passing| !matches!(passing, Passing::ByName(at) if at.env != Env::TOP));
        let lowered = if is_global { &mut self.everywhere } else { &mut self.in_root };
        let id = match lowered.routines.get(&signature) {
            Some(&id) => id,
            None => {
                let id = self.code.routines.len() as u32;
                lowered.routines.insert(signature.clone(), id);
                self.code.routines.push(None);
                self.code.routines[id as usize] = Some(self.routine_body(&signature, values.len(), span));
                id
            }
        };
        // What the routine does is not known while it is being lowered, so go by its level.
        let level = self.routine_level(&signature);
        let Ctx { now, next, target } = signature.ctx;
        let assigns =
            target.is_some() && level >= if target == Some(now) { Level::State } else { Level::Action };
        self.primes += u64::from(level >= Level::Action);
        let mut reads = self.code.resolve(&[ROUTINE_READS + id]);
        let shape = match &self.code.routines[id as usize] {
            Some(routine) => routine.body.shape,
            None => {
                let banks = [(Level::State, Some(now)), (Level::Action, next)].into_iter();
                let banks = banks.filter_map(|(least, bank)| {
                    bank.filter(|bank| level >= least && self.generating.contains(bank))
                });
                reads.extend(banks.flat_map(|bank| self.bank(bank)));
                if assigns { Shape::Generates } else { Shape::Branches }
            }
        };
        self.nodes += 1;
        self.folded(Node { shape, ..Node::new(Op::Call(id, values), span) }.reading(&reads))
    }

    fn routine_level(&self, signature: &Signature) -> Level {
        let named = signature.passing.iter().filter_map(|passing| match passing {
            Passing::ByName(at) => Some(self.level(*at)),
            _ => None,
        });
        named.fold(
            self.level(Place { expr: self.program[signature.def].body, env: signature.home }),
            Level::max,
        )
    }

    fn routine_body(&mut self, signature: &Signature, values: usize, span: Span) -> Routine {
        let (program, ctx, first) = (self.program, signature.ctx, self.code.slots);
        let def = &program[signature.def];
        self.code.slots += values as u32;
        let (mut slots, mut locals) = (first.., Vec::new());
        for (&param, passing) in def.params.iter().zip(&signature.passing) {
            locals.push((
                param,
                match passing {
                    Passing::ByName(at) => Binding::ByName(*at),
                    _ => {
                        let slot = slots.next().unwrap_or(first);
                        let node = self.node(Op::Slot(slot), span);
                        if *passing == Passing::Constant {
                            Binding::Value(node)
                        } else {
                            self.stateful.insert(slot);
                            Binding::Evaluated(node, ctx.now)
                        }
                    }
                },
            ));
        }
        self.loops += 1;
        let body = self.deeper(span, |this| {
            this.within(signature.home, locals, &[], |this, env| match &program[def.body].kind {
                ExprKind::Function(binders, body) if def.params.is_empty() => {
                    let key = this.node(Op::Slot(first), span);
                    this.points.push((signature.def, first));
                    this.at_point(binders, Place { expr: *body, env }, key, ctx, span)
                }
                _ => this.expr(Place { expr: def.body, env }, ctx),
            })
        });
        self.loops -= 1;
        Routine { frame: first..self.code.slots, body }
    }

    pub(super) fn level(&self, at: Place) -> Level {
        self.program.level(at.expr, &mut |local| match self.lookup(local, at.env) {
            Some((_, Binding::ByName(argument))) => self.level(argument),
            Some((_, Binding::Operator(def, env))) => self.level(Place { expr: self.program[def].body, env }),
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
