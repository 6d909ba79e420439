//! Expressions.

use super::{Lowering, split_last, take};
use crate::ast::*;
use crate::nesting::deeper;
use crate::syntax_tree::{Children, NodeKind, SyntaxNode};
use crate::token::decode_string;

impl Lowering<'_> {
    /// An expression's span leaves out the parentheses around it, but not those around its operands.
    pub fn expr(&mut self, mut node: SyntaxNode) -> Expr {
        while matches!(node.kind(), NodeKind::Parentheses | NodeKind::Item) {
            node = take(&mut node.children());
        }
        Expr { kind: deeper(|| self.expr_kind(node)), span: node.span() }
    }

    fn boxed(&mut self, node: SyntaxNode) -> Box<Expr> {
        Box::new(self.expr(node))
    }

    fn form(&mut self, form: Form, operands: Children) -> ExprKind {
        ExprKind::Form(form, self.each(operands, Self::expr))
    }

    fn expr_kind(&mut self, node: SyntaxNode) -> ExprKind {
        let mut parts = node.children();
        match node.kind() {
            NodeKind::Reference => ExprKind::Apply(self.name(node), Vec::new()),
            NodeKind::Integer => integer(self.source(node)),
            NodeKind::Decimal => ExprKind::Decimal,
            NodeKind::String => ExprKind::Str(self.string(node)),
            NodeKind::At => ExprKind::At,
            NodeKind::Call => ExprKind::Apply(self.name(take(&mut parts)), self.each(parts, Self::expr)),
            NodeKind::Path => ExprKind::Path(self.each(parts, Self::selector)),
            NodeKind::Prefix => {
                let mut name = self.name(take(&mut parts));
                name.text.extend((name.text == "-").then_some('.'));
                ExprKind::Apply(name, self.each(parts, Self::expr))
            }
            NodeKind::Infix | NodeKind::Postfix => {
                let name = self.name(parts.clone().nth(1).expect("an operator follows its first operand"));
                let operands = self.each(parts.step_by(2), Self::expr);
                if name.text == "\\X" {
                    ExprKind::Form(Form::Product, operands)
                } else {
                    ExprKind::Apply(name, operands)
                }
            }
            NodeKind::Application => ExprKind::Form(
                Form::Application,
                vec![self.expr(take(&mut parts)), self.key(take(&mut parts))],
            ),
            NodeKind::List if self.first_word(node) == "/\\" => self.form(Form::Conjunction, parts),
            NodeKind::List => self.form(Form::Disjunction, parts),
            NodeKind::If => self.form(Form::If, parts),
            NodeKind::Set => self.form(Form::Set, parts),
            NodeKind::Tuple => self.form(Form::Tuple, parts),
            NodeKind::FunctionSet => self.form(Form::FunctionSet, parts),
            NodeKind::SquareAction => self.form(Form::Square, parts),
            NodeKind::AngleAction => self.form(Form::Angle, parts),
            NodeKind::Fairness if self.first_word(node) == "WF_" => self.form(Form::WeakFair, parts),
            NodeKind::Fairness => self.form(Form::StrongFair, parts),
            NodeKind::Quantifier | NodeKind::SetFilter | NodeKind::Function => {
                let binding = match self.first_word(node) {
                    "\\A" => Binding::Forall,
                    "\\E" => Binding::Exists,
                    "\\AA" => Binding::TemporalForall,
                    "\\EE" => Binding::TemporalExists,
                    "CHOOSE" => Binding::Choose,
                    "{" => Binding::Filter,
                    _ => Binding::Function,
                };
                let (bounds, body) = split_last(parts);
                ExprKind::Bind(binding, self.each(bounds, Self::bound), self.boxed(body))
            }
            NodeKind::SetMap => {
                // In `{e : x \in S}` the strings of `S` come before those of `e`.
                let body = take(&mut parts);
                ExprKind::Bind(Binding::Map, self.each(parts, Self::bound), self.boxed(body))
            }
            NodeKind::Record => ExprKind::Record(self.fields(parts)),
            NodeKind::RecordSet => ExprKind::RecordSet(self.fields(parts)),
            NodeKind::Except => {
                ExprKind::Except(self.boxed(take(&mut parts)), self.each(parts, Self::update))
            }
            NodeKind::Case => self.case(parts),
            NodeKind::Let => {
                let (definitions, body) = split_last(parts);
                ExprKind::Let(self.each(definitions, Self::unit), self.boxed(body))
            }
            NodeKind::Lambda => {
                let (names, body) = split_last(parts);
                ExprKind::Lambda(self.each(names, Self::name), self.boxed(body))
            }
            NodeKind::Label => {
                let label = self.name(take(&mut parts));
                let (names, body) = split_last(parts);
                ExprKind::Label(label, self.each(names, Self::name), self.boxed(body))
            }
            NodeKind::AssumeProve => {
                let (hypotheses, goal) = split_last(parts);
                ExprKind::AssumeProve(self.each(hypotheses, Self::hypothesis), self.boxed(goal))
            }
            other => unreachable!("the grammar puts no {other:?} where an expression stands"),
        }
    }

    fn string(&mut self, node: SyntaxNode) -> String {
        let mut decoded = String::with_capacity(node.span().range().len() - 2);
        decode_string(self.text, node.span(), |c| decoded.push(c)).expect("the parser has checked it");
        self.strings.push(decoded.clone());
        decoded
    }

    pub(super) fn bound(&mut self, node: SyntaxNode) -> Bound {
        let mut parts = node.children();
        let tuple = parts.next_of(NodeKind::NameTuple);
        let is_name = |part: &SyntaxNode| part.kind() == NodeKind::Name;
        let names = self.each(tuple.unwrap_or(node).children().take_while(is_name), Self::name);
        let domain = parts.find(|part| !is_name(part)).map(|domain| self.expr(domain));
        Bound { names, tuple: tuple.is_some(), domain }
    }

    fn fields(&mut self, parts: Children) -> Vec<(Name, Expr)> {
        let mut values = parts.clone().skip(1).step_by(2);
        self.each(parts.step_by(2), |this, field| {
            (this.name(field), this.expr(values.next().expect("each field has a value")))
        })
    }

    /// The key of `.a`, `[x]` or `[x, y]`.
    fn key(&mut self, node: SyntaxNode) -> Expr {
        if node.kind() == NodeKind::Field {
            let field = self.name(node);
            return Expr { kind: ExprKind::Str(field.text), span: field.span };
        }
        let mut keys = self.each(node.children(), Self::expr);
        match &keys[..] {
            [first, .., last] => {
                Expr { span: first.span.to(last.span), kind: ExprKind::Form(Form::Tuple, keys) }
            }
            _ => keys.remove(0),
        }
    }

    fn update(&mut self, node: SyntaxNode) -> Update {
        let (path, value) = split_last(node.children());
        Update { path: self.each(path, Self::key), value: self.expr(value) }
    }

    fn case(&mut self, arms: Children) -> ExprKind {
        let is_other = |arm: &SyntaxNode| arm.children().count() == 1;
        let guarded = self.each(arms.clone().filter(|arm| !is_other(arm)), |this, arm| {
            let mut sides = arm.children();
            (this.expr(take(&mut sides)), this.expr(take(&mut sides)))
        });
        ExprKind::Case(guarded, arms.last().filter(is_other).map(|arm| self.boxed(take(&mut arm.children()))))
    }

    fn selector(&mut self, node: SyntaxNode) -> Selector {
        let mut parts = node.children();
        let kind = match (node.kind(), self.first_word(node)) {
            (NodeKind::Reference, _) => SelectorKind::Name(self.name(node).text),
            (NodeKind::Call, _) => SelectorKind::Name(self.name(take(&mut parts)).text),
            (_, "<<") => SelectorKind::Operand(1),
            (_, ">>") => SelectorKind::Last,
            (_, ":") => SelectorKind::Whole,
            (_, "@") => SelectorKind::Abstract,
            (_, "(") => SelectorKind::Arguments,
            _ => SelectorKind::Operand(self.source(node).parse().unwrap_or(usize::MAX)),
        };
        Selector { kind, args: self.each(parts, Self::expr), span: node.span() }
    }
}

/// `17`, `\b101`, `\o17` or `\hFF`.
fn integer(text: &str) -> ExprKind {
    let (digits, radix) = match text.as_bytes() {
        [b'\\', b'b' | b'B', ..] => (&text[2..], 2),
        [b'\\', b'o' | b'O', ..] => (&text[2..], 8),
        [b'\\', ..] => (&text[2..], 16),
        _ => (text, 10),
    };
    i32::from_str_radix(digits, radix).map_or_else(|_| ExprKind::BigInt(digits.into(), radix), ExprKind::Int)
}
