//! Quantifiers, function constructors, and the application of a function that need not be built.

use trawl_model::{Binder, Builtin, ExprKind, LocalId, Pattern};
use trawl_syntax::Span;

use super::expr::places;
use super::scope::{Binding, Env};
use super::{Ctx, Lowerer, Place};
use crate::ir::{Binary, Deferral, Loop, Op, Quantifier, Ref, Unary};
use crate::word::Val;

type Locals = Vec<(LocalId, Binding)>;

impl Lowerer<'_> {
    fn domain(&mut self, binder: &Binder, env: Env, ctx: Ctx, span: Span) -> Ref {
        match binder.domain {
            Some(expr) => self.expr(Place { expr, env }, ctx),
            None => self.failing(
                "A quantifier or CHOOSE with no bound cannot be evaluated.",
                Some("Give it a set, as in `x \\in S`. If the definition only names some distinct value, make it a model value in the configuration: `Name = Name`."),
                span,
            ),
        }
    }

    /// Binds the names of a pattern to the parts of a cheap node.
    pub(super) fn destructure(&mut self, pattern: &Pattern, whole: Ref, locals: &mut Locals) {
        let span = whole.span;
        match pattern {
            Pattern::Name(name) => locals.push((*name, Binding::Value(whole))),
            Pattern::Tuple(names) => {
                let length = self.constant(Val::int(names.len() as i32), span);
                let tuple = self.make(Op::Binary(Binary::Destructure, whole, length), span);
                for (&name, index) in names.iter().zip(1..) {
                    locals.push((name, Binding::Value(self.component(&tuple, index))));
                }
            }
        }
    }

    fn component(&mut self, tuple: &Ref, index: i32) -> Ref {
        let index = self.constant(Val::int(index), tuple.span);
        self.make(Op::Binary(Binary::Apply, tuple.clone(), index), tuple.span)
    }

    fn looping(
        &mut self,
        quantifier: Quantifier,
        domain: Ref,
        mut deferral: Deferral,
        span: Span,
        body: impl FnOnce(&mut Self, Ref) -> Ref,
    ) -> Ref {
        let slot = self.slot();
        let element = self.node(Op::Slot(slot), span);
        let circular = self.circular;
        self.loops += 1;
        let body = body(self, element);
        self.loops -= 1;
        if quantifier == Quantifier::Function && self.circular > circular {
            deferral = Deferral::Always;
        }
        let closure = self.code.closures.len() as u32;
        if matches!(quantifier, Quantifier::Filter | Quantifier::Function) {
            self.code.closures.push((slot, body.clone()));
        }
        let frame = slot..self.code.slots;
        self.make(Op::Loop(Box::new(Loop { quantifier, slot, domain, body, frame, closure, deferral })), span)
    }

    pub(super) fn quantified(
        &mut self,
        quantifier: Quantifier,
        binders: &[Binder],
        body: Place,
        ctx: Ctx,
        span: Span,
    ) -> Ref {
        self.within(body.env, Vec::new(), &[], |this, env| {
            let mut domains = Vec::new();
            for (at, binder) in binders.iter().enumerate() {
                let domain = this.domain(binder, env, ctx, span);
                let is_inner = at + 1 < binders.len();
                domains
                    .push((&binder.pattern, if is_inner { this.lazily(env, domain, true) } else { domain }));
            }
            let body = Place { env, ..body };
            let source = binders[0].domain.map(|expr| this.see_through(body.with(expr)));
            if quantifier == Quantifier::Filter
                && source.is_some_and(|at| this.operands_of(Builtin::Union, at).is_some())
            {
                return this.looping(
                    quantifier,
                    domains[0].1.clone(),
                    Deferral::OnError,
                    span,
                    |this, element| this.function_body(binders, element, body, ctx),
                );
            }
            this.nest(quantifier, &domains, Vec::new(), body, ctx, span)
        })
    }

    /// The first name varies fastest, so the last is the outermost loop.
    fn nest(
        &mut self,
        quantifier: Quantifier,
        domains: &[(&Pattern, Ref)],
        mut locals: Locals,
        body: Place,
        ctx: Ctx,
        span: Span,
    ) -> Ref {
        let [inner @ .., (pattern, domain)] = domains else {
            return self.within(body.env, locals, &[], |this, env| this.expr(Place { env, ..body }, ctx));
        };
        let outer =
            if quantifier == Quantifier::Map && !inner.is_empty() { Quantifier::FlatMap } else { quantifier };
        self.looping(outer, domain.clone(), Deferral::Never, span, |this, element| {
            this.destructure(pattern, element, &mut locals);
            this.nest(quantifier, inner, locals, body, ctx, span)
        })
    }

    pub(super) fn function_domain(&mut self, binders: &[Binder], env: Env, ctx: Ctx, span: Span) -> Ref {
        let mut domains: Vec<_> = binders.iter().map(|binder| self.domain(binder, env, ctx, span)).collect();
        if domains.len() == 1 {
            return domains.remove(0);
        }
        let axes = self.make(Op::Table(None, domains), span);
        self.make(Op::Unary(Unary::Product, axes), span)
    }

    fn function_body(&mut self, binders: &[Binder], key: Ref, body: Place, ctx: Ctx) -> Ref {
        let mut locals = Vec::new();
        for (binder, index) in binders.iter().zip(1..) {
            let part = if binders.len() == 1 { key.clone() } else { self.component(&key, index) };
            self.destructure(&binder.pattern, part, &mut locals);
        }
        self.within(body.env, locals, &[], |this, env| this.expr(Place { env, ..body }, ctx))
    }

    pub(super) fn function(&mut self, binders: &[Binder], body: Place, ctx: Ctx, span: Span) -> Ref {
        let domain = self.function_domain(binders, body.env, ctx, span);
        self.looping(Quantifier::Function, domain, Deferral::Never, span, |this, key| {
            this.function_body(binders, key, body, ctx)
        })
    }

    /// A function constructor's value at one key, which is a cheap node.
    pub(super) fn at_point(
        &mut self,
        binders: &[Binder],
        body: Place,
        key: Ref,
        ctx: Ctx,
        span: Span,
    ) -> Ref {
        let domain = self.function_domain(binders, body.env, ctx, span);
        let inside = self.make(Op::Binary(Binary::In, key.clone(), domain), span);
        let value = self.function_body(binders, key, body, ctx);
        let outside = self.failing(
            "Attempted to apply a function to an argument that is not in its domain.",
            None,
            span,
        );
        self.make(Op::If(inside, value, outside), span)
    }

    /// Whether the expression comes down to a function constructor.
    fn is_constructor(&mut self, mut at: Place) -> bool {
        while let Some(inner) = self.unfold(at) {
            at = inner.place;
        }
        let body = self
            .callee(at)
            .filter(|&(def, _)| self.program[def].params.is_empty() && !self.is_instance_variable(def))
            .map(|(def, _)| self.program[def].body);
        matches!(self.program[body.unwrap_or(at.expr)].kind, ExprKind::Function(..))
    }

    /// As in TLC, a function that is applied where it is written is evaluated at that point alone.
    pub(super) fn apply(&mut self, function: Place, key: Ref, ctx: Ctx, span: Span) -> Ref {
        let program = self.program;
        let at = self.see_through(function);
        let constructor = self.is_constructor(at);
        let plain = matches!(program[at.expr].kind, ExprKind::Function(..)) && at != function;
        if !constructor || plain {
            let whole = self.expr(function, ctx);
            if !constructor || !whole.is_pure() || whole.constant().is_some_and(Val::is_table) {
                return self.make(Op::Binary(Binary::Apply, whole, key), span);
            }
        }
        match (&program[at.expr].kind, self.callee(at)) {
            (ExprKind::Function(binders, body), _) if key.cost == 0 => {
                self.at_point(binders, at.with(*body), key, ctx, span)
            }
            (ExprKind::Function(binders, body), _) => {
                let slot = self.slot();
                let held = self.node(Op::Slot(slot), span);
                let value = self.at_point(binders, at.with(*body), held, ctx, span);
                self.make(Op::Bind(slot, key, value), span)
            }
            (ExprKind::Let(defs, body), _) => self.within(at.env, Vec::new(), defs, |this, env| {
                this.apply(Place { expr: *body, env }, key, ctx, span)
            }),
            (ExprKind::Call(_, operands) | ExprKind::Local(_, operands), Some((def, home)))
                if !operands.is_empty() =>
            {
                self.inline(def, &places(at, operands), home, span, |this, body| {
                    this.apply(body, key, ctx, span)
                })
            }
            (_, Some((def, home))) => self.apply_recursive(def, home, key, ctx, span),
            _ => self.failing("This function cannot be applied.", None, span),
        }
    }
}
