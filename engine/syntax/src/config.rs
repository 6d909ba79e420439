//! TLC's configuration files. Wherever TLC takes a value or a name, any expression may stand.

mod extent;

use std::ops::Range;

use crate::ast::{Body, Expr, Name};
use crate::operators::{canonical, operator};
use crate::parse::parse_fragment;
use crate::parser::Grouping;
use crate::scan::{Piece, Scanner};
use crate::{Diagnostic, FileId, MAX_NESTING, Span, deeper};

/// A keyword that is followed by names of definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `SPECIFICATION`
    Specification,
    /// `INIT`
    Init,
    /// `NEXT`
    Next,
    /// `SYMMETRY`
    Symmetry,
    /// `VIEW`
    View,
    /// `ALIAS`
    Alias,
    /// `_PERIODIC`
    Periodic,
    /// `_RL_REWARD`
    Reward,
    /// `INVARIANT`
    Invariant,
    /// `PROPERTY`
    Property,
    /// `CONSTRAINT`
    Constraint,
    /// `ACTION_CONSTRAINT`
    ActionConstraint,
    /// `POSTCONDITION`
    Postcondition,
    /// `_POSSIBLE`
    Possible,
}

/// A configuration, as written.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Each name after a keyword, in written order.
    pub names: Vec<(Role, Name)>,
    /// The entries after CONSTANT.
    pub constants: Vec<Constant>,
    /// The value after CHECK_DEADLOCK.
    pub check_deadlock: Option<bool>,
    /// What is written in no form of TLC's. In the other fields, a name or a value with its span stands for each.
    pub expressions: Vec<Expression>,
}

/// An expression in the place of a name or a value.
#[derive(Clone, Debug)]
pub struct Expression {
    /// Its text and its place.
    pub name: Name,
    /// Its tree.
    pub value: Expr,
    /// If it is a value after `=` or an argument before it, the name that is being set.
    pub sets: Option<String>,
}

/// An entry after CONSTANT, which may also set a definition.
#[derive(Clone, Debug)]
pub struct Constant {
    /// `A`, or `I!A`.
    pub name: Name,
    /// The `[M]` after `=` or `<-`.
    pub module: Option<Name>,
    /// What it is set to.
    pub meaning: Meaning,
    /// The whole entry.
    pub span: Span,
}

/// What a [`Constant`] is set to.
#[derive(Clone, Debug)]
pub enum Meaning {
    /// The arguments, if it is a row of an operator's table, and the value.
    Value(Vec<Value>, Value),
    /// The definition after `<-`.
    Replacement(Name),
    /// `???`, which is yet to be filled in.
    Hole,
}

/// A value after `=`, or a part of one.
#[derive(Clone, Debug)]
pub struct Value {
    /// What it is.
    pub kind: ValueKind,
    /// Where it is written.
    pub span: Span,
}

/// The values that a configuration can hold.
#[derive(Clone, Debug)]
pub enum ValueKind {
    /// `TRUE` or `FALSE`.
    Bool(bool),
    /// A natural number.
    Int(i32),
    /// A string, whose backslashes stay as they are.
    Str(String),
    /// Any other word.
    ModelValue(String),
    /// `{a, b}`
    Set(Vec<Value>),
    /// One of [`Config::expressions`].
    Expression,
}

#[derive(Clone, Copy)]
enum Keyword {
    One(Role),
    List(Role),
    Constants,
    CheckDeadlock,
}

fn keyword(word: &str) -> Option<Keyword> {
    Some(match word {
        "SPECIFICATION" => Keyword::One(Role::Specification),
        "INIT" => Keyword::One(Role::Init),
        "NEXT" => Keyword::One(Role::Next),
        "SYMMETRY" => Keyword::One(Role::Symmetry),
        "VIEW" => Keyword::One(Role::View),
        "ALIAS" => Keyword::One(Role::Alias),
        "_PERIODIC" => Keyword::One(Role::Periodic),
        "_RL_REWARD" => Keyword::One(Role::Reward),
        "INVARIANT" | "INVARIANTS" => Keyword::List(Role::Invariant),
        "PROPERTY" | "PROPERTIES" => Keyword::List(Role::Property),
        "CONSTRAINT" | "CONSTRAINTS" => Keyword::List(Role::Constraint),
        "ACTION_CONSTRAINT" | "ACTION_CONSTRAINTS" => Keyword::List(Role::ActionConstraint),
        "POSTCONDITION" | "POSTCONDITIONS" => Keyword::List(Role::Postcondition),
        "_POSSIBLE" => Keyword::List(Role::Possible),
        "CONSTANT" | "CONSTANTS" => Keyword::Constants,
        "CHECK_DEADLOCK" => Keyword::CheckDeadlock,
        _ => return None,
    })
}

/// Advice for a word that is a keyword but for its case.
pub fn keyword_advice(word: &str) -> Option<String> {
    let upper = word.to_uppercase();
    keyword(&upper).map(|_| format!("keywords are in capitals: write `{upper}`"))
}

// TLC's numbers for its messages.
const MISSING_NAME: u32 = 5003;
const REPEATED_KEYWORD: u32 = 5004;
const EXPECTED_SYMBOL: u32 = 5006;

/// Parses the part of the text in `range`.
pub fn parse(text: &str, file: FileId, range: Range<usize>) -> Result<Config, Diagnostic> {
    let scanner = Scanner::new(&text[..range.end], file, range.start);
    let mut parser = Parser { text, scanner, next: None, last: Span::new(file, range.start..range.start) };
    parser.take()?;
    let (mut config, mut expressions) = (Config::default(), Vec::new());
    while let Some(word) = parser.peek() {
        let Some(keyword) = keyword(word) else {
            return Err(Diagnostic { help: keyword_advice(word), ..parser.expected("a keyword") });
        };
        parser.take()?;
        let repeated =
            Diagnostic::error(format!("`{word}` appears twice"), parser.last).with_code(REPEATED_KEYWORD);
        match keyword {
            Keyword::One(role) if config.names.iter().any(|(earlier, _)| *earlier == role) => {
                return Err(repeated);
            }
            Keyword::One(role) => config.names.push((role, parser.formula(&mut expressions)?)),
            Keyword::List(role) => {
                while parser.in_list() {
                    config.names.push((role, parser.formula(&mut expressions)?));
                }
            }
            Keyword::Constants => {
                while parser.in_list() {
                    config.constants.push(parser.constant(&mut expressions)?);
                }
            }
            Keyword::CheckDeadlock if config.check_deadlock.is_some() => return Err(repeated),
            Keyword::CheckDeadlock if parser.accept("TRUE")? => config.check_deadlock = Some(true),
            Keyword::CheckDeadlock if parser.accept("FALSE")? => config.check_deadlock = Some(false),
            Keyword::CheckDeadlock => return Err(parser.expected("`TRUE` or `FALSE`")),
        }
    }
    Ok(Config { expressions, ..config })
}

#[derive(Clone)]
struct Parser<'a> {
    text: &'a str,
    scanner: Scanner<'a>,
    next: Option<(Piece, Span)>,
    last: Span,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a str> {
        self.next.map(|(_, span)| &self.text[span.range()])
    }

    fn in_list(&self) -> bool {
        self.peek().is_some_and(|word| keyword(word).is_none())
    }

    fn take(&mut self) -> Result<&'a str, Diagnostic> {
        self.last = self.next.map_or(self.last, |(_, span)| span);
        self.next = self.scanner.token()?.map(|(piece, mut range)| {
            if piece == Piece::Other {
                let is_symbol = |symbol: &str| {
                    matches!(symbol, "<-" | "->" | "<<" | ">>" | HOLE) || operator(symbol).is_some()
                };
                let is_glued = self.text[range.start..].starts_with("=<<");
                let longer = (range.end..range.end + 4)
                    .rfind(|&end| !is_glued && self.text.get(range.start..end).is_some_and(is_symbol));
                range.end = longer.unwrap_or(range.end).min(range.end + self.scanner.rest().len());
                self.scanner.at = range.end;
            }
            (piece, self.scanner.span(range))
        });
        Ok(&self.text[self.last.range()])
    }

    fn accept(&mut self, token: &str) -> Result<bool, Diagnostic> {
        let found = self.peek() == Some(token);
        if found {
            self.take()?;
        }
        Ok(found)
    }

    fn expect(&mut self, token: &str) -> Result<(), Diagnostic> {
        if self.accept(token)? { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.peek() {
            Some("\u{fffd}") => "bytes that are not UTF-8".to_owned(),
            Some(token) => format!("`{token:.40}`"),
            None => "the end of the configuration".to_owned(),
        };
        let span = self.next.map_or(self.last, |(_, span)| span);
        Diagnostic::error(format!("expected {what}, found {found}"), span).with_code(EXPECTED_SYMBOL)
    }

    fn name(&mut self) -> Result<Name, Diagnostic> {
        match self.next {
            Some((piece, span)) if piece == Piece::Word || self.peek().and_then(operator).is_some() => {
                Ok(Name { text: canonical(self.take()?).to_owned(), span })
            }
            Some(_) if self.peek() == Some(",") => {
                Err(self.expected("a name").with_help("entries are separated by white space, not by commas"))
            }
            Some(_) => Err(self.expected("a name")),
            None => Err(self.expected("a name").with_code(MISSING_NAME)),
        }
    }

    /// What `in_tlc_form` reads, if that is the whole of the next expression. If not, the expression joins the list.
    fn or_expression<T>(
        &mut self,
        (expressions, sets): (&mut Vec<Expression>, Option<&Name>),
        in_tlc_form: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
        standing_for: impl FnOnce(Name) -> T,
    ) -> Result<T, Diagnostic> {
        let (mut whole, is_missing) =
            (self.clone(), !self.in_list() || matches!(self.peek(), Some("," | ")")));
        let (Some((_, start)), simple) = (self.next, in_tlc_form(self)) else {
            return Err(whole.expected("a name or an expression").with_code(MISSING_NAME));
        };
        whole.skip_expression()?;
        if is_missing || (simple.is_ok() && whole.last == self.last) {
            return simple;
        }
        let span = start.to(whole.last);
        match parse_fragment(
            &self.text[..span.end as usize],
            span.file,
            span.start as usize,
            Grouping::ByPrecedence,
        ) {
            Ok(crate::ast::Definition { body: Body::Operator(value), .. }) => {
                let name = Name {
                    text: self.text[span.range()].split_whitespace().collect::<Vec<_>>().join(" "),
                    span,
                };
                expressions.push(Expression {
                    name: name.clone(),
                    value,
                    sets: sets.map(|name| name.text.clone()),
                });
                *self = whole;
                Ok(standing_for(name))
            }
            // A word such as `IF` is a model value to TLC, and the next entry may follow on its line.
            _ if simple.is_ok()
                && self.next.is_some_and(|(piece, _)| piece == Piece::Word)
                && self.is_set_ahead()? =>
            {
                simple
            }
            Ok(_) => Err(Diagnostic::error("expected an expression, found a definition", span)
                .with_code(EXPECTED_SYMBOL)),
            Err(mut errors) => Err(errors.swap_remove(0).with_code(EXPECTED_SYMBOL)),
        }
    }

    /// The name of a definition, or an expression.
    fn formula(&mut self, expressions: &mut Vec<Expression>) -> Result<Name, Diagnostic> {
        let name = |this: &mut Self| match this.peek().is_some_and(is_numeral) {
            true => Err(this.expected("a name")),
            false => this.name(),
        };
        self.or_expression((expressions, None), name, |name| name)
    }

    fn value_for(&mut self, name: &Name, expressions: &mut Vec<Expression>) -> Result<Value, Diagnostic> {
        let standing_for = |name: Name| Value { kind: ValueKind::Expression, span: name.span };
        self.or_expression((expressions, Some(name)), |this| this.value(0), standing_for)
    }

    fn constant(&mut self, expressions: &mut Vec<Expression>) -> Result<Constant, Diagnostic> {
        let mut name = self.name()?;
        while self.accept("!")? {
            let part = self.name()?;
            name.text.extend(["!", &part.text]);
            name.span = name.span.to(part.span);
        }
        if self.accept("<-")? {
            let module = self.module()?;
            let meaning = if self.accept(HOLE)? {
                Meaning::Hole
            } else {
                Meaning::Replacement(self.formula(expressions)?)
            };
            return Ok(Constant { span: name.span.to(self.last), name, module, meaning });
        }
        let mut arguments = Vec::new();
        while self.accept(if arguments.is_empty() { "(" } else { "," })? {
            arguments.push(self.value_for(&name, expressions)?);
        }
        if !arguments.is_empty() {
            self.expect(")")?;
        }
        if !self.accept("=")? {
            let error = self.expected(&format!("`=` or `<-` after `{}`", name.text));
            return Err(Diagnostic { help: keyword_advice(&name.text), ..error });
        }
        let module = self.module()?;
        let meaning = if self.accept(HOLE)? {
            Meaning::Hole
        } else {
            Meaning::Value(arguments, self.value_for(&name, expressions)?)
        };
        Ok(Constant { span: name.span.to(self.last), name, module, meaning })
    }

    fn module(&mut self) -> Result<Option<Name>, Diagnostic> {
        let mut ahead = self.clone();
        if ahead.accept("[")?
            && let Ok(module) = ahead.name()
            && ahead.accept("]")?
        {
            *self = ahead;
            return Ok(Some(module));
        }
        Ok(None)
    }

    fn elements(&mut self, depth: usize) -> Result<Vec<Value>, Diagnostic> {
        let mut values = vec![self.value(depth)?];
        while self.accept(",")? {
            values.push(self.value(depth)?);
        }
        self.expect("}")?;
        Ok(values)
    }

    fn value(&mut self, depth: usize) -> Result<Value, Diagnostic> {
        let is_value = |(piece, _): &(Piece, Span)| {
            matches!(piece, Piece::Word | Piece::String) || self.peek() == Some("{")
        };
        let Some((piece, start)) = self.next.filter(is_value) else {
            return Err(self.expected("a value"));
        };
        let kind = match self.take()? {
            "TRUE" => ValueKind::Bool(true),
            "FALSE" => ValueKind::Bool(false),
            "{" if depth == MAX_NESTING => return Err(Diagnostic::too_deep(start)),
            "{" if self.accept("}")? => ValueKind::Set(Vec::new()),
            "{" => ValueKind::Set(deeper(|| self.elements(depth + 1))?),
            quoted if piece == Piece::String => ValueKind::Str(quoted[1..quoted.len() - 1].to_owned()),
            digits if is_numeral(digits) => ValueKind::Int(
                digits
                    .parse()
                    .map_err(|_| Diagnostic::error("this number does not fit in 32 bits", start))?,
            ),
            name => ValueKind::ModelValue(name.to_owned()),
        };
        Ok(Value { kind, span: start.to(self.last) })
    }
}

const HOLE: &str = "???";

fn is_numeral(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}
