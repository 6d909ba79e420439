//! Expressions.

use tree_sitter::Node;

use super::chain::is_chain;
use super::{Converter, Parts, Result, keyword, malformed};
use crate::ast::*;
use crate::{Diagnostic, Span};

impl Converter<'_> {
    pub(super) fn expr(&self, node: Node) -> Result<Expr> {
        self.nested(node, 1, || match node.kind() {
            "parentheses" => self.expr(Parts::of(node).next()?),
            _ if is_chain(node) => self.chain(node),
            _ => Ok(Expr { kind: self.kind(node)?, span: self.span(node) }),
        })
    }

    pub(super) fn exprs(&self, parts: Parts) -> Result<Vec<Expr>> {
        parts.each(|part| self.expr(part))
    }

    fn last(&self, parts: &mut Parts) -> Result<Box<Expr>> {
        Ok(Box::new(self.expr(parts.last()?)?))
    }

    fn kind(&self, node: Node) -> Result<ExprKind> {
        if node.kind() == "identifier_ref" {
            return Ok(ExprKind::Apply(self.name(node), Vec::new()));
        }
        let mut parts = Parts::of(node);
        let form = |form, parts| Ok(ExprKind::Form(form, self.exprs(parts)?));
        let list = |form, items: Parts| Ok(ExprKind::Form(form, items.each(|item| self.item(item))?));
        let number =
            |from: usize, radix| ExprKind::Int(i32::from_str_radix(&self.source(node)[from..], radix).ok());
        Ok(match node.kind() {
            "nat_number" => number(0, 10),
            "binary_number" => number(2, 2),
            "octal_number" => number(2, 8),
            "hex_number" => number(2, 16),
            "real_number" => ExprKind::Decimal,
            "string" => ExprKind::Str(self.string(self.span(node))?),
            "bound_op" | "bound_nonfix_op" => ExprKind::Apply(self.name(parts.next()?), self.exprs(parts)?),
            "prefixed_op" | "subexpression" => {
                let mut selectors = Parts::of(parts.next()?).each(|part| self.selector(part))?;
                selectors.push(self.selector(parts.next()?)?);
                ExprKind::Path(selectors)
            }
            "conj_list" => return list(Form::Conjunction, parts),
            "disj_list" => return list(Form::Disjunction, parts),
            "if_then_else" => return form(Form::If, parts),
            "finite_set_literal" => return form(Form::Set, parts),
            "tuple_literal" => return form(Form::Tuple, parts),
            "set_of_functions" => return form(Form::FunctionSet, parts),
            "step_expr_or_stutter" => return form(Form::Square, parts),
            "step_expr_no_stutter" => return form(Form::Angle, parts),
            "fairness" if self.source(node).starts_with('W') => return form(Form::WeakFair, parts),
            "fairness" => return form(Form::StrongFair, parts),
            "bounded_quantification" | "unbounded_quantification" => {
                let binding = match parts.next()?.kind() {
                    "forall" => Binding::Forall,
                    "exists" => Binding::Exists,
                    "temporal_forall" => Binding::TemporalForall,
                    _ => Binding::TemporalExists,
                };
                self.binding(binding, parts.last()?, parts)?
            }
            "set_filter" => self.binding(Binding::Filter, parts.last()?, parts)?,
            "set_map" => self.set_map(parts.next()?, parts)?,
            "function_literal" => self.binding(Binding::Function, parts.last()?, parts)?,
            "choose" => {
                let body = self.last(&mut parts)?;
                let bound = self.bound(parts.next()?)?;
                let domain = parts.0.next().map(|domain| self.expr(domain)).transpose()?;
                ExprKind::Bind(Binding::Choose, vec![Bound { domain, ..bound }], body)
            }
            "record_literal" => ExprKind::Record(self.fields(parts)?),
            "set_of_records" => ExprKind::RecordSet(self.fields(parts)?),
            "except" => {
                ExprKind::Except(Box::new(self.expr(parts.next()?)?), parts.each(|part| self.update(part))?)
            }
            "prev_func_val" => ExprKind::At,
            "case" => self.case(parts)?,
            "let_in" => {
                let body = self.last(&mut parts)?;
                ExprKind::Let(parts.each(|part| self.unit(part, false))?, body)
            }
            "lambda" => {
                let body = self.last(&mut parts)?;
                ExprKind::Lambda(self.names(parts), body)
            }
            "label" => {
                let body = self.last(&mut parts)?;
                ExprKind::Label(self.name(parts.next()?), self.names(parts), body)
            }
            "assume_prove" => {
                let goal = self.last(&mut parts)?;
                ExprKind::AssumeProve(parts.each(|part| self.hypothesis(part))?, goal)
            }
            "inner_assume_prove" => {
                let body = self.last(&mut parts)?;
                match parts.0.next() {
                    Some(label) => ExprKind::Label(self.name(label), Vec::new(), body),
                    None => body.kind,
                }
            }
            _ => ExprKind::Apply(self.name(node), Vec::new()),
        })
    }

    /// An item of a bulleted list, all of which must lie to the right of its bullet.
    fn item(&self, node: Node) -> Result<Expr> {
        let bullet = node.named_child(0).ok_or_else(malformed)?;
        let (prepared, start) = (&self.prepared.text, bullet.start_byte());
        let column = prepared[start - bullet.start_position().column..start].chars().count();
        let text = prepared[start..node.end_byte()].trim_end();
        for (at, _) in text.match_indices('\n') {
            if let Some(indent) = text[at + 1..].bytes().take(column + 1).position(|byte| byte != b' ') {
                let at = self.prepared.start(start + at + 1 + indent);
                let span = Span::new(
                    self.file,
                    self.text.floor_char_boundary(at)..self.text.ceil_char_boundary(at + 1),
                );
                let error = Diagnostic::error(
                    "this line is part of a bulleted item, but starts at or before its bullet",
                    span,
                );
                return Err(error.with_help("indent it further"));
            }
        }
        self.expr(Parts::of(node).next()?)
    }

    fn string(&self, span: Span) -> Result<String> {
        let start = span.start as usize + 1;
        let mut characters = self.text[start..span.end as usize - 1].char_indices();
        let mut decoded = String::new();
        while let Some((at, c)) = characters.next() {
            let place = |length| Span::new(self.file, start + at..start + at + length);
            decoded.push(match c {
                char::REPLACEMENT_CHARACTER => {
                    return Err(Diagnostic::error("these bytes are not UTF-8", place(c.len_utf8())));
                }
                '\\' => match characters.next().map(|(_, escaped)| escaped) {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    Some('r') => '\r',
                    Some('f') => '\x0c',
                    Some(escaped @ ('\\' | '"')) => escaped,
                    _ => {
                        let error = Diagnostic::error("unknown escape in a string", place(1));
                        return Err(error.with_help("write `\\\\` for a backslash"));
                    }
                },
                _ => c,
            });
        }
        self.strings.borrow_mut().push((span.start, decoded.clone()));
        Ok(decoded)
    }

    fn binding(&self, binding: Binding, body: Node, bounds: Parts) -> Result<ExprKind> {
        Ok(ExprKind::Bind(binding, bounds.each(|bound| self.bound(bound))?, Box::new(self.expr(body)?)))
    }

    /// In `{e : x \in S}` the strings of `S` come before those of `e`.
    fn set_map(&self, body: Node, bounds: Parts) -> Result<ExprKind> {
        let (earlier, span) = (self.strings.borrow().len(), self.span(body));
        let kind = self.binding(Binding::Map, body, bounds)?;
        let own = &mut self.strings.borrow_mut()[earlier..];
        own.sort_by_key(|&(at, _)| (at < span.end, at));
        own.iter_mut().for_each(|(at, _)| *at = span.start);
        Ok(kind)
    }

    pub(super) fn bound(&self, node: Node) -> Result<Bound> {
        let mut parts = Parts::of(node);
        Ok(match node.kind() {
            "identifier" => Bound { names: vec![self.name(node)], tuple: false, domain: None },
            "tuple_of_identifiers" => Bound { names: self.names(parts), tuple: true, domain: None },
            _ => {
                let domain = Some(self.expr(parts.last()?)?);
                match parts.next_if("tuple_of_identifiers") {
                    Some(tuple) => Bound { domain, ..self.bound(tuple)? },
                    None => Bound { names: self.names(parts), tuple: false, domain },
                }
            }
        })
    }

    fn fields(&self, mut parts: Parts) -> Result<Vec<(Name, Expr)>> {
        let mut fields = Vec::new();
        while let Some(name) = parts.0.next() {
            fields.push((self.name(name), self.expr(parts.next()?)?));
        }
        Ok(fields)
    }

    /// The key of `.a`, `[x]` or `[x, y]`.
    pub(super) fn subscript(&self, node: Node, mut parts: Parts) -> Result<Expr> {
        if matches!(node.kind(), "record_value" | "except_update_record_field") {
            let field = self.name(parts.next()?);
            return Ok(Expr { kind: ExprKind::Str(field.text), span: field.span });
        }
        let mut keys = self.exprs(parts)?;
        let span = keys
            .first()
            .zip(keys.last())
            .map(|(first, last)| first.span.to(last.span))
            .ok_or_else(malformed)?;
        Ok(if keys.len() == 1 {
            keys.remove(0)
        } else {
            Expr { kind: ExprKind::Form(Form::Tuple, keys), span }
        })
    }

    fn update(&self, node: Node) -> Result<Update> {
        let mut parts = Parts::of(node);
        let path = Parts::of(parts.next()?).each(|step| self.subscript(step, Parts::of(step)))?;
        Ok(Update { path, value: self.expr(parts.next()?)? })
    }

    fn case(&self, parts: Parts) -> Result<ExprKind> {
        let (mut arms, mut other) = (Vec::new(), None);
        for arm in parts.0 {
            let mut sides = Parts::of(arm);
            match arm.kind() {
                "other_arm" => other = Some(self.last(&mut sides)?),
                _ => arms.push((self.expr(sides.next()?)?, self.expr(sides.next()?)?)),
            }
        }
        Ok(ExprKind::Case(arms, other))
    }

    fn selector(&self, node: Node) -> Result<Selector> {
        let mut parts = Parts::of(node);
        let mut args = Vec::new();
        let kind = match node.kind() {
            "subexpr_component" => return self.selector(parts.next()?),
            "subexpr_tree_nav" => match keyword(node) {
                "langle_bracket" => SelectorKind::Operand(1),
                "rangle_bracket" => SelectorKind::Last,
                "child_id" => SelectorKind::Operand(self.source(node).parse().unwrap_or(usize::MAX)),
                "colon" => SelectorKind::Whole,
                "address" => SelectorKind::Abstract,
                _ => {
                    args = self.exprs(Parts::of(parts.next()?))?;
                    SelectorKind::Arguments
                }
            },
            "bound_op" | "bound_nonfix_op" => {
                let name = self.name(parts.next()?);
                args = self.exprs(parts)?;
                SelectorKind::Name(name.text)
            }
            _ => SelectorKind::Name(self.name(node).text),
        };
        Ok(Selector { kind, args, span: self.span(node) })
    }
}
