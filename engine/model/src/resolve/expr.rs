//! Expressions.

use rustc_hash::FxHashSet;
use trawl_syntax::ast::{Binding, Bound, ExprKind as Written, Form, Name};
use trawl_syntax::deeper;

use super::*;
use crate::code;

impl Resolver {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> ExprId {
        if !self.meter.has_room(1) {
            return self.nothing(expr.span);
        }
        deeper(|| self.resolve(expr))
    }

    pub(super) fn exprs(&mut self, exprs: &[ast::Expr]) -> Vec<ExprId> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn resolve(&mut self, expr: &ast::Expr) -> ExprId {
        let span = expr.span;
        let kind = match &expr.kind {
            Written::Int(value) => ExprKind::Int(*value),
            Written::BigInt(digits, radix) => ExprKind::BigInt(digits.clone(), *radix),
            Written::Decimal => ExprKind::Unsupported("A decimal number", Level::Constant),
            Written::Str(text) => ExprKind::Str(self.spec.text(text)),
            Written::Apply(..) | Written::Path(_) => return self.reference(expr),
            Written::Form(form, operands) => self.form(*form, operands),
            Written::Bind(binding @ (Binding::TemporalForall | Binding::TemporalExists), bounds, body) => {
                let kind = self.binding(*binding, bounds, body);
                let quantifier = self.add(kind, span);
                self.spec.temporal_quantifiers.insert(quantifier);
                return quantifier;
            }
            Written::Bind(binding, bounds, body) => self.binding(*binding, bounds, body),
            Written::Case(arms, other) => ExprKind::Case(
                arms.iter().map(|(guard, value)| (self.expr(guard), self.expr(value))).collect(),
                other.as_ref().map(|value| self.expr(value)),
            ),
            Written::Let(units, body) => self.scoped(|this| {
                this.around.lets += 1;
                let defs = this.units(units);
                let body = this.expr(body);
                this.around.lets -= 1;
                ExprKind::Let(defs, body)
            }),
            Written::Record(fields) => ExprKind::Record(self.fields(fields)),
            Written::RecordSet(fields) => ExprKind::RecordSet(self.fields(fields)),
            Written::Except(function, updates) => ExprKind::Except(
                self.expr(function),
                updates.iter().map(|update| self.update(update)).collect(),
            ),
            Written::At => match self.around.old_value {
                Some(old) => ExprKind::Local(old, Vec::new()),
                None if self.around.in_proof => return self.nothing(span),
                None => {
                    return self.faulty(code::AT_OUTSIDE_EXCEPT, span, "`@` has a meaning only in an EXCEPT");
                }
            },
            Written::Lambda(..) => {
                return self.faulty(code::LAMBDA_MISPLACED, span, "expected an expression, found a LAMBDA");
            }
            Written::Label(name, params, body) => return self.label(name, params, body),
            Written::AssumeProve(hypotheses, goal) => {
                let outer = self.around.under_inner_new;
                let sequent = self.scoped(|this| this.sequent(hypotheses, goal, span, true));
                self.around.under_inner_new = outer;
                return sequent;
            }
        };
        self.add(kind, span)
    }

    pub(super) fn faulty(&mut self, code: u32, span: Span, message: impl Into<String>) -> ExprId {
        self.error(code, span, message);
        self.nothing(span)
    }

    fn form(&mut self, form: Form, written: &[ast::Expr]) -> ExprKind {
        let mut operands = self.exprs(written);
        let builtin = match form {
            Form::If => return ExprKind::If(operands[0], operands[1], operands[2]),
            Form::Conjunction => Builtin::And,
            Form::Disjunction => Builtin::Or,
            Form::Set => Builtin::Set,
            Form::Tuple => Builtin::Tuple,
            Form::Product => Builtin::Product,
            Form::FunctionSet => Builtin::FunctionSet,
            Form::Application => Builtin::Apply,
            Form::Square => Builtin::Square,
            Form::Angle => Builtin::Angle,
            Form::WeakFair => Builtin::WeakFair,
            Form::StrongFair => Builtin::StrongFair,
        };
        match form {
            Form::WeakFair | Form::StrongFair => operands.reverse(),
            Form::Application => self.check_application(operands[0], &written[1]),
            _ => {}
        }
        ExprKind::Builtin(builtin, operands)
    }

    /// `f[a, b]` must fit the definition of `f`. A single argument may be a tuple, so it always fits.
    fn check_application(&mut self, function: ExprId, key: &ast::Expr) {
        if let ExprKind::Call(def, _) = self.spec.program[function].kind
            && let Some(&arity) = self.functions.get(&def)
            && let Written::Form(Form::Tuple, keys) = &key.kind
            && keys.first().is_some_and(|first| first.span.start == key.span.start)
            && keys.len() != arity
        {
            let name = &self.spec.program[def].name;
            let message = format!("function `{name}` takes {}, not {}", apply::arguments(arity), keys.len());
            self.error(code::FUNCTION_ARITY, key.span, message);
        }
    }

    /// Declares the bound names in the current scope. No domain sees any of them.
    pub(super) fn bind(&mut self, bounds: &[Bound]) -> Vec<Binder> {
        let domains: Vec<_> =
            bounds.iter().map(|bound| bound.domain.as_ref().map(|set| self.expr(set))).collect();
        let mut binders = Vec::new();
        for (bound, domain) in bounds.iter().zip(domains) {
            let locals: Vec<_> = bound.names.iter().map(|name| self.declare_local(name, 0)).collect();
            self.around.bound.extend(&locals);
            if bound.tuple {
                binders.push(Binder { pattern: Pattern::Tuple(locals), domain });
            } else {
                binders
                    .extend(locals.into_iter().map(|local| Binder { pattern: Pattern::Name(local), domain }));
            }
        }
        binders
    }

    fn binding(&mut self, binding: Binding, bounds: &[Bound], body: &ast::Expr) -> ExprKind {
        let (mut binders, body) = self.scoped(|this| (this.bind(bounds), this.expr(body)));
        match binding {
            Binding::Forall | Binding::TemporalForall => ExprKind::Forall(binders, body),
            Binding::Exists | Binding::TemporalExists => ExprKind::Exists(binders, body),
            Binding::Choose => ExprKind::Choose(binders.remove(0), body),
            Binding::Filter => ExprKind::Filter(binders.remove(0), body),
            Binding::Map => ExprKind::Map(binders, body),
            Binding::Function => ExprKind::Function(binders, body),
        }
    }

    fn fields(&mut self, fields: &[(Name, ast::Expr)]) -> Vec<(TextId, ExprId)> {
        let mut seen = FxHashSet::default();
        let mut field = |(name, value): &(Name, ast::Expr)| {
            let text = self.spec.text(&name.text);
            if !seen.insert(text) {
                self.error(code::FIELD_REPEATED, name.span, format!("field `{}` appears twice", name.text));
            }
            (text, self.expr(value))
        };
        fields.iter().map(&mut field).collect()
    }

    fn update(&mut self, update: &ast::Update) -> Update {
        let path = self.exprs(&update.path);
        let old = self.spec.program.add_local("@", 0);
        let outer = self.around.old_value.replace(old);
        let value = self.expr(&update.value);
        self.around.old_value = outer;
        Update { path, old, value }
    }

    fn label(&mut self, name: &Name, written: &[Name], body: &ast::Expr) -> ExprId {
        let params = self.label_params(name, written);
        let (index, unfinished) = (self.labels.len(), self.nothing(name.span));
        self.labels.push(Label { params, body: unfinished });
        let fault = match self.around.holder {
            None => {
                Some((code::LABEL_OUTSIDE_DEFINITION, "must be inside a definition or a named statement"))
            }
            // No reference may reach it, since the expression may use `@`.
            _ if self.around.old_value.is_some() => {
                let message = format!("label `{}` is inside an EXCEPT clause, which SANY refuses", name.text);
                self.diagnostics
                    .push(Diagnostic::warning(message, name.span).with_code(code::LABEL_IN_EXCEPT));
                None
            }
            _ if self.around.under_inner_new => {
                Some((code::LABEL_UNDER_NEW, "cannot follow NEW in an inner ASSUME"))
            }
            Some(holder) => {
                let earlier = self.label_names.insert((holder, name.text.clone()), index);
                earlier.map(|_| (code::LABEL_REDEFINED, "appears twice"))
            }
        };
        if let Some((code, fault)) = fault {
            self.error(code, name.span, format!("label `{}` {fault}", name.text));
        }
        self.labels[index].body = self.held(Some(Holder::Label(index)), |this| this.expr(body));
        self.labels[index].body
    }

    fn label_params(&mut self, label: &Name, written: &[Name]) -> Vec<LocalId> {
        let mut params = Vec::new();
        for name in written {
            match self.lookup(&name.text) {
                Some(Referent::Local(local)) if params.contains(&local) => {
                    self.error(
                        code::LABEL_PARAMETER_REPEATED,
                        name.span,
                        format!("`{}` is listed twice", name.text),
                    );
                }
                Some(Referent::Local(local)) if self.around.bound.contains(&local) => params.push(local),
                _ => {
                    let message = format!("`{}` is not bound around label `{}`", name.text, label.text);
                    self.error(code::LABEL_PARAMETER_EXTRA, name.span, message);
                }
            }
        }
        if let Some(&missing) = self.around.bound.iter().find(|local| !params.contains(local)) {
            let message = format!("label `{}` must list `{}`", label.text, self.spec.program[missing].name);
            self.error(code::LABEL_PARAMETER_MISSING, label.span, message);
        }
        params
    }
}
