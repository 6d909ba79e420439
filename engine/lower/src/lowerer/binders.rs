//! Quantifiers, function constructors, and the application of a function that need not be built.

use trawl_ir::{Binary, Deferral, Loop, NodeId, Op, Quantifier, Unary};
use trawl_model::{Binder, Builtin, ExprKind, LocalId, Pattern};
use trawl_syntax::Span;
use trawl_value::Val;

use super::scope::{Binding, Env, Term, terms};
use super::{Banks, Lowerer};

type Locals = Vec<(LocalId, Binding)>;

impl Lowerer<'_> {
    fn domain(&mut self, binder: &Binder, env: Env, banks: Banks, span: Span) -> NodeId {
        match binder.domain {
            Some(expr) => self.expr(Term { expr, env }, banks),
            None => self.failing(
                "A quantifier or CHOOSE with no bound cannot be evaluated.",
                Some("Give it a set, as in `x \\in S`. If the definition only names some distinct value, make it a model value in the configuration: `Name = Name`."),
                span,
            ),
        }
    }

    /// Binds the names of a pattern to the parts of a cheap node.
    pub(super) fn destructure(&mut self, pattern: &Pattern, whole: NodeId, locals: &mut Locals) {
        let span = self.code[whole].span;
        match pattern {
            Pattern::Name(name) => locals.push((*name, Binding::Value(whole))),
            Pattern::Tuple(names) => {
                let length = self.immediate(Val::int(names.len() as i32), span);
                let tuple = self.make(Op::Binary(Binary::Destructure, whole, length), span);
                for (&name, index) in names.iter().zip(1..) {
                    locals.push((name, Binding::Value(self.component(tuple, index))));
                }
            }
        }
    }

    pub(super) fn component(&mut self, tuple: NodeId, index: i32) -> NodeId {
        let span = self.code[tuple].span;
        let index = self.immediate(Val::int(index), span);
        self.make(Op::Binary(Binary::Apply, tuple, index), span)
    }

    pub(super) fn looping(
        &mut self,
        quantifier: Quantifier,
        domain: NodeId,
        mut deferral: Deferral,
        span: Span,
        body: impl FnOnce(&mut Self, NodeId) -> NodeId,
    ) -> NodeId {
        let slot = self.code.new_slot();
        let element = self.node(Op::Slot(slot), span);
        let circular = self.circular;
        self.loops += 1;
        let body = body(self, element);
        self.loops -= 1;
        if quantifier == Quantifier::Function && self.circular > circular {
            deferral = Deferral::Always;
        }
        let closure = self.code.module.closures.len() as u32;
        if matches!(quantifier, Quantifier::Filter | Quantifier::Function) {
            self.code.module.closures.push((slot, body));
        }
        let frame = slot..self.code.module.slots;
        self.make(Op::Loop(Box::new(Loop { quantifier, slot, domain, body, frame, closure, deferral })), span)
    }

    pub(super) fn quantified(
        &mut self,
        quantifier: Quantifier,
        binders: &[Binder],
        body: Term,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        self.within(body.env, Vec::new(), &[], |this, env| {
            let mut domains = Vec::new();
            for (at, binder) in binders.iter().enumerate() {
                let domain = this.domain(binder, env, banks, span);
                let is_lazy = at + 1 < binders.len() && !this.has_ordered_effects(domain);
                domains.push(if is_lazy { this.lazily(env, domain, true) } else { domain });
            }
            let body = Term { env, ..body };
            let source = binders[0].domain.map(|expr| this.see_through(body.with(expr)));
            if quantifier == Quantifier::Filter
                && source.is_some_and(|at| this.operands_of(Builtin::Union, at).is_some())
            {
                return this.looping(quantifier, domains[0], Deferral::OnError, span, |this, element| {
                    this.function_body(binders, element, body, banks)
                });
            }
            // TLC evaluates each domain once, from left to right.
            this.binding_effects(domains, binders.len() > 1, span, |this, domains| {
                let domains: Vec<_> = binders.iter().map(|binder| &binder.pattern).zip(domains).collect();
                this.nest(quantifier, &domains, Vec::new(), body, banks, span)
            })
        })
    }

    /// The first name varies fastest, so the last is the outermost loop.
    fn nest(
        &mut self,
        quantifier: Quantifier,
        domains: &[(&Pattern, NodeId)],
        mut locals: Locals,
        body: Term,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let [inner @ .., (pattern, domain)] = domains else {
            return self.within(body.env, locals, &[], |this, env| this.expr(Term { env, ..body }, banks));
        };
        let outer =
            if quantifier == Quantifier::Map && !inner.is_empty() { Quantifier::FlatMap } else { quantifier };
        self.looping(outer, *domain, Deferral::Never, span, |this, element| {
            this.destructure(pattern, element, &mut locals);
            this.nest(quantifier, inner, locals, body, banks, span)
        })
    }

    pub(super) fn function_domain(
        &mut self,
        binders: &[Binder],
        env: Env,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let mut domains: Vec<_> =
            binders.iter().map(|binder| self.domain(binder, env, banks, span)).collect();
        if domains.len() == 1 {
            return domains.remove(0);
        }
        let axes = self.make(Op::Table(None, domains), span);
        self.make(Op::Unary(Unary::Product, axes), span)
    }

    fn function_body(&mut self, binders: &[Binder], key: NodeId, body: Term, banks: Banks) -> NodeId {
        let mut locals = Vec::new();
        for (binder, index) in binders.iter().zip(1..) {
            let part = if binders.len() == 1 { key } else { self.component(key, index) };
            self.destructure(&binder.pattern, part, &mut locals);
        }
        self.within(body.env, locals, &[], |this, env| this.expr(Term { env, ..body }, banks))
    }

    pub(super) fn function(&mut self, binders: &[Binder], body: Term, banks: Banks, span: Span) -> NodeId {
        let domain = self.function_domain(binders, body.env, banks, span);
        self.looping(Quantifier::Function, domain, Deferral::Never, span, |this, key| {
            this.function_body(binders, key, body, banks)
        })
    }

    /// A function constructor's value at one key, which is a cheap node.
    pub(super) fn at_point(
        &mut self,
        binders: &[Binder],
        body: Term,
        key: NodeId,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let domain = self.function_domain(binders, body.env, banks, span);
        let inside = self.make(Op::Binary(Binary::In, key, domain), span);
        let value = self.function_body(binders, key, body, banks);
        let outside = self.failing(
            "Attempted to apply a function to an argument that is not in its domain.",
            None,
            span,
        );
        self.make(Op::If(inside, value, outside), span)
    }

    /// Whether the expression comes down to a function constructor.
    fn is_constructor(&mut self, mut at: Term) -> bool {
        while let Some(inner) = self.unfold(at) {
            at = inner.term;
        }
        let body = self
            .callee(at)
            .filter(|&(def, _)| self.program[def].params.is_empty() && !self.is_instance_variable(def))
            .map(|(def, _)| self.program[def].body);
        matches!(self.program[body.unwrap_or(at.expr)].kind, ExprKind::Function(..))
    }

    /// As in TLC, a function that is applied where it is written is evaluated at that point alone.
    pub(super) fn apply(&mut self, function: Term, key: NodeId, banks: Banks, span: Span) -> NodeId {
        let program = self.program;
        let at = self.see_through(function);
        let constructor = self.is_constructor(at);
        let plain = matches!(program[at.expr].kind, ExprKind::Function(..)) && at != function;
        if !constructor || plain {
            // Random draws are made once, for the whole function. Other effects run at each point that is applied.
            let whole = self.expr(function, banks);
            if !constructor
                || !(self.code.is_pure(whole) || self.has_ordered_effects(whole))
                || self.code.module.constant(whole).is_some_and(Val::is_table)
            {
                return self.make(Op::Binary(Binary::Apply, whole, key), span);
            }
        }
        match (&program[at.expr].kind, self.callee(at)) {
            (ExprKind::Function(binders, body), _) if self.code[key].cost == 0 => {
                self.at_point(binders, at.with(*body), key, banks, span)
            }
            (ExprKind::Function(binders, body), _) => {
                let slot = self.code.new_slot();
                let held = self.node(Op::Slot(slot), span);
                let value = self.at_point(binders, at.with(*body), held, banks, span);
                self.make(Op::Bind(slot, key, value), span)
            }
            (ExprKind::Let(defs, body), _) => self.within(at.env, Vec::new(), defs, |this, env| {
                this.apply(Term { expr: *body, env }, key, banks, span)
            }),
            (ExprKind::Call(_, operands) | ExprKind::Local(_, operands), Some((def, home)))
                if !operands.is_empty() =>
            {
                self.inline(def, &terms(at, operands), home, span, |this, body| {
                    this.apply(body, key, banks, span)
                })
            }
            (_, Some((def, home))) => self.apply_recursive(def, home, key, banks, span),
            _ => self.failing("This function cannot be applied.", None, span),
        }
    }
}
