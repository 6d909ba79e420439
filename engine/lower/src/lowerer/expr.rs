//! The constructs of the language. Init, Next, ENABLED and plain formulas all come through here.

use trawl_ir::{Binary, NodeId, Op, Quantifier, Slot, Unary, Update};
use trawl_model::{Builtin, ExprId, ExprKind, TextId};
use trawl_syntax::Span;
use trawl_value::{ConstId, Val, ValueKind};

use super::scope::{Binding, Name, Term, terms};
use super::{Banks, Lowerer};
use crate::host::Query;

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, at: Term, banks: Banks) -> NodeId {
        if let Some(node) = self.numbered_action(at, banks) {
            return node;
        }
        let program = self.program;
        let span = program[at.expr].span;
        match &program[at.expr].kind {
            ExprKind::Bool(truth) => self.immediate(Val::bool(*truth), span),
            ExprKind::Int(number) => self.immediate(Val::int(*number), span),
            ExprKind::BigInt(digits, radix) => self.built(Query::Numeral(digits, *radix), span),
            ExprKind::Str(text) => self.immediate(self.string(*text), span),
            ExprKind::ModelValue(name) => self.built(Query::ModelValue(&program[*name]), span),
            ExprKind::Variable(variable) => self.node(Op::Slot(banks.now + variable.0), span),
            ExprKind::Local(local, operands) => match self.lookup(*local, at.env) {
                Some((_, binding)) if let Some(node) = binding.node(banks.now) => {
                    let values = self.exprs(&terms(at, operands), banks);
                    if values.is_empty() { node } else { self.call_closure(node, values, span) }
                }
                Some((owner, Binding::ByName(argument))) => self.named(owner, Name::Local(*local), argument, banks),
                Some((_, Binding::Operator(def, home))) => self.call(def, &terms(at, operands), home, banks, span),
                _ => self.failing(
                    "A recursive operator primes a parameter whose argument is a compound expression of variables, which trawl does not support.",
                    Some("Pass the variable itself, or pass the primed expression as a further argument."),
                    span,
                ),
            },
            ExprKind::Call(def, operands) => self.call(*def, &terms(at, operands), self.home(*def, at.env), banks, span),
            ExprKind::Operator(_) => self.failing("An operator is used as a value.", None, span),
            ExprKind::Builtin(Builtin::Enabled, action) => self.enabled(at, banks, |this, inner| this.expr(at.with(action[0]), inner)),
            ExprKind::Builtin(builtin, operands) => self.builtin(*builtin, &terms(at, operands), banks, span),
            ExprKind::Let(defs, body) => self.within(at.env, Vec::new(), defs, |this, env| this.expr(Term { expr: *body, env }, banks)),
            ExprKind::If(condition, yes, no) => self.cases(at, &[(*condition, *yes)], Some(*no), banks),
            ExprKind::Case(arms, other) => self.cases(at, arms, *other, banks),
            ExprKind::Forall(binders, body) => self.quantified(Quantifier::Forall, binders, at.with(*body), banks, span),
            ExprKind::Exists(binders, body) => self.quantified(Quantifier::Exists, binders, at.with(*body), banks, span),
            ExprKind::Map(binders, body) => self.quantified(Quantifier::Map, binders, at.with(*body), banks, span),
            ExprKind::Choose(binder, body) => self.quantified(Quantifier::Choose, std::slice::from_ref(binder), at.with(*body), banks, span),
            ExprKind::Filter(binder, body) => self.quantified(Quantifier::Filter, std::slice::from_ref(binder), at.with(*body), banks, span),
            ExprKind::Function(binders, body) => self.function(binders, at.with(*body), banks, span),
            ExprKind::Record(fields) => self.record(at, fields, banks),
            ExprKind::RecordSet(fields) => {
                let sets = self.record(at, fields, banks);
                self.make(Op::Unary(Unary::Product, sets), span)
            }
            ExprKind::Except(function, updates) => updates.iter().fold(self.expr(at.with(*function), banks), |old, update| {
                let (path, slot) = (self.exprs(&terms(at, &update.path), banks), self.code.new_slot());
                let local = (update.old, Binding::Value(self.node(Op::Slot(slot), span)));
                let value = self.within(at.env, vec![local], &[], |this, env| this.expr(Term { expr: update.value, env }, banks));
                self.make(Op::Except(old, Box::new(Update { path, old: slot, value })), span)
            }),
            ExprKind::Unsupported(what, _) => {
                let help = match *what {
                    "\\AA" | "\\EE" => Some("Give each hidden variable a value, as in `INSTANCE M WITH h <- e`."),
                    "A decimal number" => Some("There is no arithmetic on real numbers. Use integers, in a smaller unit."),
                    _ => None,
                };
                self.failing(format!("{what} cannot be evaluated."), help, span)
            }
        }
    }

    pub(super) fn exprs(&mut self, all: &[Term], banks: Banks) -> Vec<NodeId> {
        all.iter().map(|&each| self.expr(each, banks)).collect()
    }

    fn cases(&mut self, at: Term, arms: &[(ExprId, ExprId)], other: Option<ExprId>, banks: Banks) -> NodeId {
        let span = self.program[at.expr].span;
        let (mut open, mut last) = (Vec::new(), other);
        for &(condition, value) in arms {
            let condition = self.expr(at.with(condition), banks);
            match self.code.module.constant_id(condition) {
                Some(ConstId::FALSE) => {}
                Some(ConstId::TRUE) => {
                    last = Some(value);
                    break;
                }
                _ => open.push((condition, self.expr(at.with(value), banks))),
            }
        }
        let last = match last {
            Some(value) => self.expr(at.with(value), banks),
            None => self.failing("Attempted to evaluate a CASE with no conditions true.", None, span),
        };
        open.into_iter().rfold(last, |no, (condition, yes)| self.make(Op::If(condition, yes, no), span))
    }

    fn record(&mut self, at: Term, fields: &[(TextId, ExprId)], banks: Banks) -> NodeId {
        let span = self.program[at.expr].span;
        let values = fields.iter().map(|&(_, value)| self.expr(at.with(value), banks)).collect();
        self.in_order(values, span, |this, values| {
            let mut entries: Vec<_> = fields.iter().map(|&(name, _)| this.string(name)).zip(values).collect();
            entries.sort_by_key(|(name, _)| name.payload());
            let (names, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
            if names.windows(2).any(|pair| pair[0] == pair[1]) {
                return this.failing("A field name occurs twice in this record.", None, span);
            }
            let domain = this.built(Query::SortedSet(&names), span);
            this.code
                .module
                .constant_id(domain)
                .map_or(domain, |keys| this.make(Op::Table(Some(keys), values), span))
        })
    }

    fn builtin(&mut self, builtin: Builtin, operands: &[Term], banks: Banks, span: Span) -> NodeId {
        let binary = |this: &mut Self, op| {
            let (a, b) = (this.expr(operands[0], banks), this.expr(operands[1], banks));
            Op::Binary(op, a, b)
        };
        let op = match builtin {
            Builtin::And => {
                let mut all = Vec::new();
                for &each in operands {
                    all.push(self.expr(each, banks));
                    if all.last().is_some_and(|&last| self.is(last, ConstId::FALSE)) {
                        break;
                    }
                }
                Op::And(all)
            }
            Builtin::Or => Op::Or(self.exprs(operands, banks)),
            Builtin::Not => Op::Unary(Unary::Not, self.expr(operands[0], banks)),
            Builtin::Implies => {
                let (condition, then) = (self.expr(operands[0], banks), self.expr(operands[1], banks));
                Op::If(condition, self.make(Op::And(vec![then]), span), self.constant(ConstId::TRUE, span))
            }
            Builtin::Equivalent => binary(self, Binary::Equivalent),
            Builtin::Equal | Builtin::In | Builtin::SubsetEq => {
                let (left, right) = (self.expr(operands[0], banks), self.expr(operands[1], banks));
                match (builtin, self.assignable(left, banks)) {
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
            Builtin::PowerSet => Op::Unary(Unary::Subsets, self.expr(operands[0], banks)),
            Builtin::Union => Op::Unary(Unary::Union, self.expr(operands[0], banks)),
            Builtin::Domain => Op::Unary(Unary::Domain, self.expr(operands[0], banks)),
            Builtin::Set => Op::Set(self.exprs(operands, banks)),
            Builtin::Tuple => Op::Table(None, self.exprs(operands, banks)),
            Builtin::Product => {
                Op::Unary(Unary::Product, self.builtin(Builtin::Tuple, operands, banks, span))
            }
            Builtin::Apply => {
                let argument = self.expr(operands[1], banks);
                return self.apply(operands[0], argument, banks, span);
            }
            Builtin::Booleans => {
                return self.built(Query::SortedSet(&[Val::FALSE, Val::TRUE]), span);
            }
            Builtin::Strings => return self.built(Query::InfiniteSet(ValueKind::Strings), span),
            Builtin::Prime => return self.primed(operands[0], banks, span),
            Builtin::Unchanged => return self.unchanged(operands[0], banks, span),

            Builtin::Square => {
                Op::Or(vec![self.expr(operands[0], banks), self.unchanged(operands[1], banks, span)])
            }
            Builtin::Angle => return self.angle(operands[0], operands[1], banks, span),
            Builtin::Compose => return self.compose(operands[0], operands[1], banks, span),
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

    fn assignable(&self, node: NodeId, banks: Banks) -> Option<Slot> {
        let Op::Slot(slot) = self.code[node].op else { return None };
        self.bank(banks.target?).contains(&slot).then_some(slot)
    }

    fn primed(&mut self, at: Term, banks: Banks, span: Span) -> NodeId {
        self.primes += 1;
        match banks.next {
            Some(now) => self.expr(at, Banks { now, next: None, ..banks }),
            None => self.failing("This expression is primed, but there is no next state here.", None, span),
        }
    }

    fn unchanged(&mut self, at: Term, banks: Banks, span: Span) -> NodeId {
        let (program, inner) = (self.program, self.see_through(at));
        if let ExprKind::Builtin(Builtin::Tuple, parts) = &program[inner.expr].kind {
            let parts = parts.iter().map(|&part| self.unchanged(inner.with(part), banks, span)).collect();
            return self.make(Op::And(parts), span);
        }
        let (after, before) = (self.primed(at, banks, span), self.expr(at, banks));
        match self.assignable(after, banks) {
            Some(variable) => self.make(Op::Assign { variable, value: before, unchanged: true }, span),
            None => self.make(Op::Binary(Binary::Equal, after, before), span),
        }
    }

    pub(super) fn angle(&mut self, action: Term, subscript: Term, banks: Banks, span: Span) -> NodeId {
        let (action, same) = (self.expr(action, banks), self.unchanged(subscript, banks, span));
        let changed = self.make(Op::Unary(Unary::Not, same), span);
        // TLC evaluates the whole subscript, so it is an error if the action leaves any of it without a value.
        let unset = self
            .code
            .footprint(changed)
            .slots()
            .into_iter()
            .filter(|slot| banks.target.is_some_and(|bank| self.bank(bank).contains(slot)));
        let mut all = vec![action];
        for slot in unset.collect::<Vec<_>>() {
            let value = self.node(Op::Slot(slot), span);
            all.push(self.node(Op::Binary(Binary::Equal, value, value), span));
        }
        all.push(changed);
        self.make(Op::And(all), span)
    }

    /// Lowers an action whose next state is a bank of its own.
    fn with_fresh_bank(&mut self, now: Slot, lower: impl FnOnce(&mut Self, Slot, Banks) -> Op) -> Op {
        let first = self.code.module.slots;
        self.code.module.slots = self.bank(first).end;
        self.code.module.banks.push(first);
        self.generating.push(first);
        let op = lower(self, first, Banks { now, next: Some(first), target: Some(first) });
        self.generating.pop();
        op
    }

    /// `at` is the ENABLED, WF or SF.
    pub(super) fn enabled(
        &mut self,
        at: Term,
        banks: Banks,
        action: impl FnOnce(&mut Self, Banks) -> NodeId,
    ) -> NodeId {
        let (program, primes) = (self.program, self.primes);
        self.instance_banks.push((
            self.code.module.slots,
            program.instance_variables.get(&at.expr).map_or(&[], Vec::as_slice),
        ));
        let op = self.with_fresh_bank(banks.now, |this, bank, inner| {
            Op::Enabled(this.bank(bank), action(this, inner))
        });
        self.instance_banks.pop();
        self.primes = primes;
        self.make(op, program[at.expr].span)
    }

    fn compose(&mut self, first: Term, second: Term, banks: Banks, span: Span) -> NodeId {
        if !self.options.allow_cdot {
            let help = "Set the property tlc2.tool.impl.Tool.cdot to true.";
            return self.failing("Action composition (\\cdot) is switched off.", Some(help), span);
        }
        let op = self.with_fresh_bank(banks.now, |this, now, inner| {
            Op::Compose(this.bank(now), this.expr(first, inner), this.expr(second, Banks { now, ..banks }))
        });
        self.make(op, span)
    }
}
