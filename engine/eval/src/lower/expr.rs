//! The constructs of the language. Init, Next, ENABLED and plain formulas all come through here.

use trawl_model::{Builtin, ExprId, ExprKind, TextId};
use trawl_syntax::Span;

use super::scope::{Binding, Key};
use super::{Ctx, Lowerer, Place};
use crate::ir::{Binary, Op, Quantifier, Ref, Slot, Unary, Update};
use crate::word::{Kind, Val};

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, at: Place, ctx: Ctx) -> Ref {
        let program = self.program;
        let span = program[at.expr].span;
        match &program[at.expr].kind {
            ExprKind::Bool(truth) => self.constant(Val::bool(*truth), span),
            ExprKind::Int(number) => self.constant(Val::int(*number), span),
            ExprKind::Str(text) => self.constant(self.string(*text), span),
            ExprKind::ModelValue(name) => self.built(span, |machine| machine.model_value(&program[*name])),
            ExprKind::Variable(variable) => self.node(Op::Slot(ctx.now + variable.0), span),
            ExprKind::Local(local, operands) => match self.lookup(*local, at.env) {
                Some((_, Binding::Value(node))) => node,
                Some((_, Binding::Evaluated(node, bank))) if bank == ctx.now => node,
                Some((owner, Binding::ByName(argument))) => self.named(owner, Key::Local(*local), argument, ctx),
                Some((_, Binding::Operator(def, home))) => self.call(def, &places(at, operands), home, ctx, span),
                _ => self.failing(
                    "A recursive operator primes a parameter whose argument is a compound expression of variables, which trawl does not support.",
                    Some("Pass the variable itself, or pass the primed expression as a further argument."),
                    span,
                ),
            },
            ExprKind::Call(def, operands) => self.call(*def, &places(at, operands), self.home(*def, at.env), ctx, span),
            ExprKind::Operator(_) => self.failing("An operator is used as a value.", None, span),
            ExprKind::Builtin(Builtin::Enabled, action) => self.enabled(at, ctx, |this, inner| this.expr(at.with(action[0]), inner)),
ExprKind::Builtin(builtin, operands) => self.builtin(*builtin, &places(at, operands), ctx, span),
            ExprKind::Let(defs, body) => self.within(at.env, Vec::new(), defs, |this, env| this.expr(Place { expr: *body, env }, ctx)),
            ExprKind::If(condition, yes, no) => self.cases(at, &[(*condition, *yes)], Some(*no), ctx),
            ExprKind::Case(arms, other) => self.cases(at, arms, *other, ctx),
            ExprKind::Forall(binders, body) => self.quantified(Quantifier::Forall, binders, at.with(*body), ctx, span),
            ExprKind::Exists(binders, body) => self.quantified(Quantifier::Exists, binders, at.with(*body), ctx, span),
            ExprKind::Map(binders, body) => self.quantified(Quantifier::Map, binders, at.with(*body), ctx, span),
            ExprKind::Choose(binder, body) => self.quantified(Quantifier::Choose, std::slice::from_ref(binder), at.with(*body), ctx, span),
            ExprKind::Filter(binder, body) => self.quantified(Quantifier::Filter, std::slice::from_ref(binder), at.with(*body), ctx, span),
            ExprKind::Function(binders, body) => self.function(binders, at.with(*body), ctx, span),
            ExprKind::Record(fields) => self.record(at, fields, ctx),
            ExprKind::RecordSet(fields) => {
                let sets = self.record(at, fields, ctx);
                self.make(Op::Unary(Unary::Product, sets), span)
            }
            ExprKind::Except(function, updates) => updates.iter().fold(self.expr(at.with(*function), ctx), |old, update| {
                let (path, slot) = (self.exprs(&places(at, &update.path), ctx), self.slot());
                let local = (update.old, Binding::Value(self.node(Op::Slot(slot), span)));
                let value = self.within(at.env, vec![local], &[], |this, env| this.expr(Place { expr: update.value, env }, ctx));
                self.make(Op::Except(old, Box::new(Update { path, old: slot, value })), span)
            }),
            ExprKind::Unsupported(what, _) => self.failing(format!("{what} cannot be evaluated."), None, span),
        }
    }

    pub(super) fn exprs(&mut self, all: &[Place], ctx: Ctx) -> Vec<Ref> {
        all.iter().map(|&each| self.expr(each, ctx)).collect()
    }

    fn cases(&mut self, at: Place, arms: &[(ExprId, ExprId)], other: Option<ExprId>, ctx: Ctx) -> Ref {
        let span = self.program[at.expr].span;
        let (mut open, mut last) = (Vec::new(), other);
        for &(condition, value) in arms {
            let condition = self.expr(at.with(condition), ctx);
            match condition.constant() {
                Some(Val::FALSE) => {}
                Some(Val::TRUE) => {
                    last = Some(value);
                    break;
                }
                _ => open.push((condition, self.expr(at.with(value), ctx))),
            }
        }
        let last = match last {
            Some(value) => self.expr(at.with(value), ctx),
            None => self.failing("Attempted to evaluate a CASE with no conditions true.", None, span),
        };
        open.into_iter().rfold(last, |no, (condition, yes)| self.make(Op::If(condition, yes, no), span))
    }

    fn record(&mut self, at: Place, fields: &[(TextId, ExprId)], ctx: Ctx) -> Ref {
        let span = self.program[at.expr].span;
        let mut entries: Vec<_> =
            fields.iter().map(|&(name, value)| (self.string(name), self.expr(at.with(value), ctx))).collect();
        entries.sort_by_key(|(name, _)| name.payload());
        let (names, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        if names.windows(2).any(|pair| pair[0] == pair[1]) {
            return self.failing("A field name occurs twice in this record.", None, span);
        }
        let domain = self.built(span, |machine| machine.sorted_set(&names));
        if domain.constant().is_none() {
            domain
        } else {
            self.make(Op::Table(domain.constant(), values), span)
        }
    }

    fn builtin(&mut self, builtin: Builtin, operands: &[Place], ctx: Ctx, span: Span) -> Ref {
        let binary = |this: &mut Self, op| {
            let (a, b) = (this.expr(operands[0], ctx), this.expr(operands[1], ctx));
            Op::Binary(op, a, b)
        };
        let op = match builtin {
            Builtin::And => {
                let mut all = Vec::new();
                for &each in operands {
                    all.push(self.expr(each, ctx));
                    if all.last().and_then(|last| last.constant()) == Some(Val::FALSE) {
                        break;
                    }
                }
                Op::And(all)
            }
            Builtin::Or => Op::Or(self.exprs(operands, ctx)),
            Builtin::Not => Op::Unary(Unary::Not, self.expr(operands[0], ctx)),
            Builtin::Implies => {
                let (condition, then) = (self.expr(operands[0], ctx), self.expr(operands[1], ctx));
                Op::If(condition, self.make(Op::And(vec![then]), span), self.constant(Val::TRUE, span))
            }
            Builtin::Equivalent => binary(self, Binary::Equivalent),
            Builtin::Equal | Builtin::In | Builtin::SubsetEq => {
                let (left, right) = (self.expr(operands[0], ctx), self.expr(operands[1], ctx));
                match (builtin, self.assignable(&left, ctx)) {
                    (Builtin::Equal, Some(variable)) => {
                        Op::Assign { variable, value: right, unchanged: false }
                    }
                    (Builtin::In, Some(variable)) => Op::Pick(variable, right),
                    (_, Some(variable)) => {
                        Op::Pick(variable, self.make(Op::Unary(Unary::Subsets, right), span))
                    }
                    (Builtin::Equal, None) => Op::Binary(Binary::Equal, left, right),
                    (Builtin::In, None) => Op::Binary(Binary::In, left, right),
                    (_, None) => Op::Binary(Binary::SubsetEq, left, right),
                }
            }
            Builtin::NotEqual | Builtin::NotIn => {
                let positive =
                    binary(self, if builtin == Builtin::NotIn { Binary::In } else { Binary::Equal });
                Op::Unary(Unary::Not, self.make(positive, span))
            }
            Builtin::Cup => binary(self, Binary::Cup),
            Builtin::Cap => binary(self, Binary::Cap),
            Builtin::SetMinus => binary(self, Binary::Minus),
            Builtin::FunctionSet => binary(self, Binary::Functions),
            Builtin::PowerSet => Op::Unary(Unary::Subsets, self.expr(operands[0], ctx)),
            Builtin::Union => Op::Unary(Unary::Union, self.expr(operands[0], ctx)),
            Builtin::Domain => Op::Unary(Unary::Domain, self.expr(operands[0], ctx)),
            Builtin::Set => Op::Set(self.exprs(operands, ctx)),
            Builtin::Tuple => Op::Table(None, self.exprs(operands, ctx)),
            Builtin::Product => Op::Unary(Unary::Product, self.builtin(Builtin::Tuple, operands, ctx, span)),
            Builtin::Apply => {
                let argument = self.expr(operands[1], ctx);
                return self.apply(operands[0], argument, ctx, span);
            }
            Builtin::Booleans => {
                return self.built(span, |machine| machine.sorted_set(&[Val::FALSE, Val::TRUE]));
            }
            Builtin::Strings => return self.built(span, |machine| machine.symbolic(Kind::Strings, &[])),
            Builtin::Prime => return self.primed(operands[0], ctx, span),
            Builtin::Unchanged => return self.unchanged(operands[0], ctx, span),

            Builtin::Square => {
                Op::Or(vec![self.expr(operands[0], ctx), self.unchanged(operands[1], ctx, span)])
            }
            Builtin::Angle => return self.angle(operands[0], operands[1], ctx, span),
            Builtin::Compose => return self.compose(operands[0], operands[1], ctx, span),
            Builtin::Enabled
            | Builtin::WeakFair
            | Builtin::StrongFair
            | Builtin::Always
            | Builtin::Eventually
            | Builtin::LeadsTo
            | Builtin::WhilePlus => {
                return self.failing("A temporal formula is used where a value is needed.", None, span);
            }
        };
        self.make(op, span)
    }

    fn assignable(&self, node: &Ref, ctx: Ctx) -> Option<Slot> {
        let Op::Slot(slot) = node.op else { return None };
        self.bank(ctx.target?).contains(&slot).then_some(slot)
    }

    fn primed(&mut self, at: Place, ctx: Ctx, span: Span) -> Ref {
        self.primes += 1;
        match ctx.next {
            Some(now) => self.expr(at, Ctx { now, next: None, ..ctx }),
            None => self.failing("This expression is primed, but there is no next state here.", None, span),
        }
    }

    fn unchanged(&mut self, at: Place, ctx: Ctx, span: Span) -> Ref {
        let (program, inner) = (self.program, self.see_through(at));
        if let ExprKind::Builtin(Builtin::Tuple, parts) = &program[inner.expr].kind {
            let parts = parts.iter().map(|&part| self.unchanged(inner.with(part), ctx, span)).collect();
            return self.make(Op::And(parts), span);
        }
        let (after, before) = (self.primed(at, ctx, span), self.expr(at, ctx));
        match self.assignable(&after, ctx) {
            Some(variable) => self.make(Op::Assign { variable, value: before, unchanged: true }, span),
            None => self.make(Op::Binary(Binary::Equal, after, before), span),
        }
    }

    pub(super) fn angle(&mut self, action: Place, subscript: Place, ctx: Ctx, span: Span) -> Ref {
        let (action, same) = (self.expr(action, ctx), self.unchanged(subscript, ctx, span));
        let changed = self.make(Op::Unary(Unary::Not, same), span);
        // TLC evaluates the whole subscript, so it is an error if the action leaves any of it without a value.
        let unset =
            changed.reads.iter().filter(|slot| ctx.target.is_some_and(|bank| self.bank(bank).contains(slot)));
        let mut all = vec![action];
        for slot in unset.copied().collect::<Vec<_>>() {
            let value = self.node(Op::Slot(slot), span);
            all.push(self.node(Op::Binary(Binary::Equal, value.clone(), value), span));
        }
        all.push(changed);
        self.make(Op::And(all), span)
    }

    /// Lowers an action whose next state is a bank of its own.
    fn with_fresh_bank(&mut self, now: Slot, lower: impl FnOnce(&mut Self, Slot, Ctx) -> Op) -> Op {
        let first = self.code.slots;
        self.code.slots = self.bank(first).end;
        self.code.banks.push(first);
        self.generating.push(first);
        let op = lower(self, first, Ctx { now, next: Some(first), target: Some(first) });
        self.generating.pop();
        op
    }

    /// `at` is the ENABLED, WF or SF.
    pub(super) fn enabled(&mut self, at: Place, ctx: Ctx, action: impl FnOnce(&mut Self, Ctx) -> Ref) -> Ref {
        let (program, primes) = (self.program, self.primes);
        self.instance_banks
            .push((self.code.slots, program.instance_variables.get(&at.expr).map_or(&[], Vec::as_slice)));
        let op = self
            .with_fresh_bank(ctx.now, |this, bank, inner| Op::Enabled(this.bank(bank), action(this, inner)));
        self.instance_banks.pop();
        self.primes = primes;
        self.make(op, program[at.expr].span)
    }

    fn compose(&mut self, first: Place, second: Place, ctx: Ctx, span: Span) -> Ref {
        if !self.shared.settings.allow_cdot {
            let help = "Set the property tlc2.tool.impl.Tool.cdot to true.";
            return self.failing("Action composition (\\cdot) is switched off.", Some(help), span);
        }
        let op = self.with_fresh_bank(ctx.now, |this, now, inner| {
            Op::Compose(this.bank(now), this.expr(first, inner), this.expr(second, Ctx { now, ..ctx }))
        });
        self.make(op, span)
    }
}

pub(super) fn places(at: Place, operands: &[ExprId]) -> Vec<Place> {
    operands.iter().map(|&each| at.with(each)).collect()
}
