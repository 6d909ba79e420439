//! TLC's configuration files.

use std::ops::Range;

use crate::ast::Name;
use crate::operators::{canonical, operator};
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
    let mut config = Config::default();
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
            Keyword::One(role) => config.names.push((role, parser.name()?)),
            Keyword::List(role) => {
                while parser.in_list() {
                    config.names.push((role, parser.name()?));
                }
            }
            Keyword::Constants => {
                while parser.in_list() {
                    config.constants.push(parser.constant()?);
                }
            }
            Keyword::CheckDeadlock if config.check_deadlock.is_some() => return Err(repeated),
            Keyword::CheckDeadlock if parser.accept("TRUE")? => config.check_deadlock = Some(true),
            Keyword::CheckDeadlock if parser.accept("FALSE")? => config.check_deadlock = Some(false),
            Keyword::CheckDeadlock => return Err(parser.expected("`TRUE` or `FALSE`")),
        }
    }
    Ok(config)
}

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
                let is_symbol = |symbol: &str| symbol == "<-" || symbol == HOLE || operator(symbol).is_some();
                let longer = (range.end..range.end + 4)
                    .rfind(|&end| self.text.get(range.start..end).is_some_and(is_symbol));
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

    fn constant(&mut self) -> Result<Constant, Diagnostic> {
        let mut name = self.name()?;
        while self.accept("!")? {
            let part = self.name()?;
            name.text.extend(["!", &part.text]);
            name.span = name.span.to(part.span);
        }
        if self.accept("<-")? {
            let module = self.module()?;
            let meaning = if self.accept(HOLE)? { Meaning::Hole } else { Meaning::Replacement(self.name()?) };
            return Ok(Constant { span: name.span.to(self.last), name, module, meaning });
        }
        let arguments = if self.accept("(")? { self.values(")", 0)? } else { Vec::new() };
        if !self.accept("=")? {
            let help = keyword_advice(&name.text).unwrap_or_else(|| VALUES.to_owned());
            return Err(self.expected(&format!("`=` or `<-` after `{}`", name.text)).with_help(help));
        }
        let module = self.module()?;
        let meaning =
            if self.accept(HOLE)? { Meaning::Hole } else { Meaning::Value(arguments, self.value(0)?) };
        Ok(Constant { span: name.span.to(self.last), name, module, meaning })
    }

    fn module(&mut self) -> Result<Option<Name>, Diagnostic> {
        if !self.accept("[")? {
            return Ok(None);
        }
        let module = self.name()?;
        self.expect("]").map_err(|error| error.with_help(VALUES))?;
        Ok(Some(module))
    }

    fn values(&mut self, close: &str, depth: usize) -> Result<Vec<Value>, Diagnostic> {
        let mut values = vec![self.value(depth)?];
        while self.accept(",")? {
            values.push(self.value(depth)?);
        }
        self.expect(close)?;
        Ok(values)
    }

    fn value(&mut self, depth: usize) -> Result<Value, Diagnostic> {
        let is_value = |(piece, _): &(Piece, Span)| {
            matches!(piece, Piece::Word | Piece::String) || self.peek() == Some("{")
        };
        let Some((piece, start)) = self.next.filter(is_value) else {
            return Err(self.expected("a value").with_help(VALUES));
        };
        let kind = match self.take()? {
            "TRUE" => ValueKind::Bool(true),
            "FALSE" => ValueKind::Bool(false),
            "{" if depth == MAX_NESTING => return Err(Diagnostic::too_deep(start)),
            "{" if self.accept("}")? => ValueKind::Set(Vec::new()),
            "{" => ValueKind::Set(deeper(|| self.values("}", depth + 1))?),
            quoted if piece == Piece::String => ValueKind::Str(quoted[1..quoted.len() - 1].to_owned()),
            digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => ValueKind::Int(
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

const VALUES: &str = "a value here is a natural number, a string, TRUE, FALSE, a model value or a set of these; \
    for any other, define it in the module and write `Constant <- Definition`";
