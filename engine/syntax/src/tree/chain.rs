//! Groups a run of operators and operands.
//!
//! The grammar gives each operator one precedence and lets all of them associate. TLA+ gives each a
//! range, and makes an overlap an error, so the run is laid out flat and grouped again.

use tree_sitter::Node;

use super::{Converter, Parts, Result, malformed};
use crate::ast::{Expr, ExprKind, Form, Name};
use crate::operators::{Operator, operator};
use crate::{Diagnostic, Span};

enum Item<'t> {
    Operand(Node<'t>),
    Prefix(Node<'t>),
    Infix(Node<'t>),
    Postfix(Node<'t>),
    /// `[x]` or `.a`, which binds tighter than any operator: the whole node, and what is in the brackets.
    Subscript(Node<'t>, Parts<'t>),
}

struct Pending {
    operator: Operator,
    span: Span,
    /// The operands before the last: none for a prefix operator, and all factors so far for `\X`.
    operands: Vec<Grouped>,
}

/// An expression, and its extent with any parentheses around it.
struct Grouped {
    expr: Expr,
    extent: Span,
}

impl Grouped {
    fn new(kind: ExprKind, span: Span) -> Self {
        Self { expr: Expr { kind, span }, extent: span }
    }
}

impl Pending {
    fn close(mut self, last: Grouped) -> Grouped {
        let span = self.operands.first().map_or(self.span, |first| first.extent).to(last.extent);
        self.operands.push(last);
        let operands = self.operands.into_iter().map(|operand| operand.expr).collect();
        let kind = match self.operator.name {
            "\\X" => ExprKind::Form(Form::Product, operands),
            name => ExprKind::Apply(Name { text: name.to_owned(), span: self.span }, operands),
        };
        Grouped::new(kind, span)
    }
}

fn flatten(node: Node) -> Result<Vec<Item>> {
    let (mut items, mut left) = (Vec::new(), vec![Item::Operand(node)]);
    while let Some(item) = left.pop() {
        let Item::Operand(node) = item else {
            items.push(item);
            continue;
        };
        if !is_chain(node) {
            items.push(item);
            continue;
        }
        let mut parts = Parts::of(node);
        let first = parts.next()?;
        match node.kind() {
            "bound_prefix_op" => left.extend([Item::Operand(parts.next()?), Item::Prefix(first)]),
            "bound_postfix_op" => left.extend([Item::Postfix(parts.next()?), Item::Operand(first)]),
            "bound_infix_op" => {
                left.extend([Item::Operand(parts.last()?), Item::Infix(parts.next()?), Item::Operand(first)]);
            }
            _ => left.extend([Item::Subscript(node, parts), Item::Operand(first)]),
        }
    }
    Ok(items)
}

pub(super) fn is_chain(node: Node) -> bool {
    matches!(
        node.kind(),
        "bound_prefix_op" | "bound_infix_op" | "bound_postfix_op" | "function_evaluation" | "record_value"
    )
}

impl Converter<'_> {
    pub(super) fn chain(&self, node: Node) -> Result<Expr> {
        let items = flatten(node)?;
        let operators = items.iter().filter(|item| !matches!(item, Item::Operand(_))).count();
        self.nested(node, operators - 1, || self.group(items))
    }

    fn group(&self, items: Vec<Item>) -> Result<Expr> {
        let mut pending: Vec<Pending> = Vec::new();
        let mut current: Option<Grouped> = None;
        for item in items {
            match item {
                Item::Operand(node) => {
                    let expr = self.expr(node)?;
                    pending.last().map_or(Ok(()), |last| check_label(node, &expr, last))?;
                    current = Some(Grouped { expr, extent: self.span(node) });
                }
                Item::Prefix(symbol) => pending.push(self.pending(symbol, true)?),
                Item::Subscript(node, parts) => {
                    let function = current.ok_or_else(malformed)?;
                    let operands = vec![function.expr, self.subscript(node, parts)?];
                    let span = function.extent.to(self.span(node));
                    current = Some(Grouped::new(ExprKind::Form(Form::Application, operands), span));
                }
                Item::Postfix(symbol) => {
                    let next = self.pending(symbol, false)?;
                    let operand = reduce(&mut pending, current.ok_or_else(malformed)?, &next)?;
                    let name = Name { text: next.operator.name.to_owned(), span: next.span };
                    let span = operand.extent.to(next.span);
                    current = Some(Grouped::new(ExprKind::Apply(name, vec![operand.expr]), span));
                }
                Item::Infix(symbol) => {
                    let mut next = self.pending(symbol, false)?;
                    let operand = reduce(&mut pending, current.take().ok_or_else(malformed)?, &next)?;
                    next = pending.pop_if(|last| continues_product(last, &next)).unwrap_or(next);
                    next.operands.push(operand);
                    pending.push(next);
                }
            }
        }
        let last = current.ok_or_else(malformed)?;
        Ok(pending.into_iter().rev().fold(last, |operand, operator| operator.close(operand)).expr)
    }

    fn pending(&self, symbol: Node, prefix: bool) -> Result<Pending> {
        let spelling = match self.source(symbol) {
            "-" if prefix => "-.",
            spelling => spelling,
        };
        let operator = operator(spelling).ok_or_else(malformed)?;
        Ok(Pending { operator, span: self.span(symbol), operands: Vec::new() })
    }
}

/// A label takes in all that follows it, which must not change how the operator before it groups.
fn check_label(node: Node, expr: &Expr, before: &Pending) -> Result<()> {
    if let ExprKind::Label(label, _, body) = &expr.kind
        && node.child_by_field_name("expression").is_some_and(|body| body.kind() == "bound_infix_op")
        && let ExprKind::Apply(name, operands) = &body.kind
        && operands.len() == 2
        && operator(&name.text).is_some_and(|inner| inner.low <= before.operator.high)
    {
        let error =
            Diagnostic::error("without this label the expression would group differently", label.span);
        return Err(error.with_help("add parentheses"));
    }
    Ok(())
}

fn continues_product(last: &Pending, next: &Pending) -> bool {
    last.operator.name == "\\X" && next.operator.name == "\\X"
}

/// Closes the pending operators that bind tighter than the next one, and gives its left operand.
fn reduce(pending: &mut Vec<Pending>, mut operand: Grouped, next: &Pending) -> Result<Grouped> {
    let right = next.operator;
    while let Some(last) =
        pending.pop_if(|last| last.operator.high >= right.low && !continues_product(last, next))
    {
        let left = last.operator;
        if left.low <= right.high && !(left == right && left.associates) {
            let shown = |name: &'static str| if name == "-." { "-" } else { name };
            let message =
                format!("precedence conflict between `{}` and `{}`", shown(left.name), shown(right.name));
            return Err(
                Diagnostic::error(message, next.span).with_help("add parentheses to say which applies first")
            );
        }
        operand = last.close(operand);
    }
    Ok(operand)
}
