//! Uses of names: with arguments, or as an operator that is itself an argument.

use trawl_syntax::ast::{ExprKind as Written, Name};

use super::*;
use crate::code;

/// What a name or a path refers to, with the arguments that it was given.
pub(super) struct Target {
    pub head: Head,
    pub args: Vec<ExprId>,
}

pub(super) enum Head {
    Def(DefId),
    /// A definition made for this one use, which a LET around the use must list.
    Fresh(DefId),
    Local(LocalId),
    /// Its arity, and the expression without operands.
    BuiltIn(usize, ExprKind),
}

pub(super) fn arguments(count: usize) -> String {
    match count {
        0 => "no arguments".to_owned(),
        1 => "1 argument".to_owned(),
        _ => format!("{count} arguments"),
    }
}

impl Resolver {
    /// The arity of each parameter.
    fn signature(&self, head: &Head) -> Vec<usize> {
        match head {
            Head::Def(def) | Head::Fresh(def) => self.arities(&self.spec.program[*def].params),
            Head::Local(local) => vec![0; self.spec.program[*local].arity as usize],
            Head::BuiltIn(arity, _) => vec![0; *arity],
        }
    }

    pub(super) fn arities(&self, params: &[LocalId]) -> Vec<usize> {
        params.iter().map(|&param| self.spec.program[param].arity as usize).collect()
    }

    /// Checks written arguments against parameters. If `partial`, they may all be left out.
    pub(super) fn supply(
        &mut self,
        (name, span): (&str, Span),
        signature: &[usize],
        written: &[ast::Expr],
        partial: bool,
    ) -> Option<Vec<ExprId>> {
        if written.len() != signature.len() && !(partial && written.is_empty()) {
            let message = format!("`{name}` takes {}, not {}", arguments(signature.len()), written.len());
            self.error(code::ARITY, span, message);
            return None;
        }
        Some(written.iter().zip(signature).map(|(argument, &arity)| self.argument(argument, arity)).collect())
    }

    /// `None` after an error.
    pub(super) fn target(&mut self, expr: &ast::Expr, partial: bool) -> Option<Target> {
        let (name, written) = match &expr.kind {
            Written::Apply(name, written) => (name, written),
            Written::Path(selectors) => return self.path(selectors, partial),
            _ => return None,
        };
        let head = match (self.lookup(&name.text), scope::built_in(&name.text)) {
            (Some(Referent::Def(def)), _) => Head::Def(def),
            (Some(Referent::Local(local)), _) => Head::Local(local),
            (Some(_), _) => {
                self.incomplete(&name.text, expr.span);
                return None;
            }
            (None, Some((arity, kind))) => Head::BuiltIn(arity, kind),
            (None, None)
                if written.is_empty()
                    && (self.model_values || self.named_model_values.contains(&name.text)) =>
            {
                self.named_model_values.insert(name.text.clone());
                Head::BuiltIn(0, ExprKind::ModelValue(self.spec.text(&name.text)))
            }
            (None, None) => {
                self.unknown(&name.text, name.span, None);
                // An operand is surely an expression, whereas an argument in parentheses may be an operator.
                if !name.text.starts_with(|first: char| first.is_ascii_alphanumeric()) {
                    self.exprs(written);
                }
                return None;
            }
        };
        let args = self.supply((&name.text, expr.span), &self.signature(&head), written, partial)?;
        Some(Target { head, args })
    }

    pub(super) fn incomplete(&mut self, name: &str, span: Span) {
        self.error(
            code::NAME_INCOMPLETE,
            span,
            format!("`{name}` is an instance: name one of its definitions, as `{name}!Op`"),
        );
    }

    pub(super) fn reference(&mut self, expr: &ast::Expr) -> ExprId {
        let Some(target) = self.target(expr, false) else { return self.nothing(expr.span) };
        if let Head::Def(def) | Head::Fresh(def) = target.head {
            let (_, def) = self.spec.unwrap(def);
            if self.spec.origin(def) == Origin::Step {
                return self.faulty(code::STEP_NOT_EXPRESSION, expr.span, "this step states no expression");
            }
            if self.spec.sequents.contains(&self.spec.program[def].body) {
                return self.faulty(
                    code::SEQUENT_NOT_EXPRESSION,
                    expr.span,
                    "an ASSUME ... PROVE is not an expression",
                );
            }
        }
        self.call(target, expr.span)
    }

    fn call(&mut self, Target { head, args }: Target, span: Span) -> ExprId {
        let kind = match head {
            Head::Def(def) => ExprKind::Call(def, args),
            Head::Fresh(def) => ExprKind::Let(vec![def], self.add(ExprKind::Call(def, args), span)),
            Head::Local(local) => ExprKind::Local(local, args),
            Head::BuiltIn(_, ExprKind::Builtin(builtin, _)) => ExprKind::Builtin(builtin, args),
            Head::BuiltIn(_, literal) => literal,
        };
        self.add(kind, span)
    }

    /// An argument for a parameter of this arity.
    pub(super) fn argument(&mut self, expr: &ast::Expr, arity: usize) -> ExprId {
        let span = expr.span;
        let wanted = || format!("expected an operator that takes {}", arguments(arity));
        match &expr.kind {
            _ if arity == 0 => self.expr(expr),
            Written::Lambda(names, _) if names.len() != arity => {
                self.faulty(code::LAMBDA_ARITY, span, wanted())
            }
            Written::Lambda(names, body) => self.scoped(|this| {
                let params: Vec<_> = names.iter().map(|name| this.declare_local(name, 0)).collect();
                this.around.bound.extend(&params);
                let body = this.expr(body);
                this.lambda(params, body, span)
            }),
            Written::Apply(..) | Written::Path(_) => {
                let Some(mut target) = self.target(expr, true) else { return self.nothing(span) };
                if self.signature(&target.head)[target.args.len()..] != vec![0; arity] {
                    return self.faulty(code::OPERATOR_ARITY, span, wanted());
                }
                match target.head {
                    Head::Def(def) if target.args.is_empty() => self.add(ExprKind::Operator(def), span),
                    Head::Local(local) => self.add(ExprKind::Local(local, Vec::new()), span),
                    _ => {
                        let params = self.spec.program.add_params(arity);
                        target.args.extend(self.spec.program.add_uses(&params, span));
                        let body = self.call(target, span);
                        self.lambda(params, body, span)
                    }
                }
            }
            _ => self.faulty(code::OPERATOR_EXPECTED, span, wanted()),
        }
    }

    fn lambda(&mut self, params: Vec<LocalId>, body: ExprId, span: Span) -> ExprId {
        let def =
            self.new_def(&Name { text: "LAMBDA".to_owned(), span }, DefKind::Lambda, Origin::Written, params);
        self.spec.program.def_mut(def).body = body;
        self.add(ExprKind::Operator(def), span)
    }
}
