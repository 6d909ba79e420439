//! The tokens of TLA+, with the columns on which bulleted lists depend.

use std::ops::Range;

use crate::operators::operator;
use crate::scan::{Piece, Scanner, is_word};
use crate::{Diagnostic, FileId, Span};

/// Where SANY's tabs stop.
pub(crate) const TAB: usize = 8;
/// Another common width, under which a layout should mean the same.
const NARROW_TAB: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Identifier,
    Keyword,
    Number,
    String,
    /// A proof step's level and name, such as `<1>a`.
    Step,
    /// Four or more of `-` or `=`.
    Rule,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    /// From 0.
    pub line: usize,
    pub column: usize,
    pub narrow_column: usize,
}

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "ACTION", "ASSUME", "ASSUMPTION", "AXIOM", "BY", "CASE", "CHOOSE", "CONSTANT", "CONSTANTS", "COROLLARY", "DEF",
    "DEFINE", "DEFS", "DOMAIN", "ELSE", "ENABLED", "EXCEPT", "EXTENDS", "HAVE", "HIDE", "IF", "IN", "INSTANCE",
    "LAMBDA", "LEMMA", "LET", "LOCAL", "MODULE", "NEW", "OBVIOUS", "OMITTED", "ONLY", "OTHER", "PICK", "PROOF",
    "PROPOSITION", "PROVE", "QED", "RECURSIVE", "SF_", "STATE", "SUBSET", "SUFFICES", "TAKE", "TEMPORAL", "THEN",
    "THEOREM", "UNCHANGED", "UNION", "USE", "VARIABLE", "VARIABLES", "WF_", "WITH", "WITNESS",
];

const PUNCTUATION: &[&str] = &["==", "<-", "->", "|->", "<<", ">>", ">>_", "]_", "⟩_", "〉_", "::"];

impl Token<'_> {
    pub fn opens(&self) -> bool {
        matches!(self.text, "(" | "[" | "{" | "<<" | "⟨" | "〈")
    }

    pub fn closes(&self) -> bool {
        matches!(self.text, ")" | "]" | "]_" | "}" | ">>" | ">>_" | "⟩" | "⟩_" | "〉" | "〉_")
    }

    pub fn is_junction(&self) -> bool {
        matches!(self.text, "/\\" | "\\/" | "∧" | "∨")
    }

    /// Whether an operator after it is infix.
    pub fn ends_operand(&self) -> bool {
        matches!(self.kind, Kind::Identifier | Kind::Number | Kind::String)
            || self.closes() && !self.text.ends_with('_')
            || matches!(self.text, "'" | "@" | "^+" | "⁺" | "^*" | "^#")
    }
}

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    scanner: Scanner<'a>,
    /// The offset that `line` and `columns` describe.
    counted: usize,
    line: usize,
    columns: [usize; 2],
    /// Whether the next word is the name of a field, and so no keyword.
    after_dot: bool,
    after_step: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, file: FileId, at: usize) -> Self {
        let counted = text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        Self {
            text,
            scanner: Scanner::new(text, file, at),
            counted,
            line: 0,
            columns: [0; 2],
            after_dot: false,
            after_step: false,
        }
    }

    pub fn next(&mut self) -> Result<Option<Token<'a>>, Diagnostic> {
        let Some((piece, range)) = self.scanner.token()? else { return Ok(None) };
        let (start, rest) = (range.start, &self.text[range.start..]);
        let (kind, length) = match piece {
            Piece::String => (Kind::String, range.len()),
            Piece::Word => self.word(&rest[..range.len()]),
            Piece::Command => {
                based_number(rest).map_or((Kind::Symbol, range.len()), |length| (Kind::Number, length))
            }
            _ => symbol(rest, range.len()),
        };
        self.count(self.counted..start);
        self.scanner.at = start + length;
        let (text, span, [column, narrow_column]) =
            (&rest[..length], self.scanner.span(start..start + length), self.columns);
        (self.after_dot, self.after_step) = (text == "." && !self.after_step, kind == Kind::Step);
        Ok(Some(Token { kind, text, span, line: self.line, column, narrow_column }))
    }

    fn word(&self, word: &str) -> (Kind, usize) {
        match word.get(..3) {
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => (Kind::Number, word.len()),
            _ if word == "_" => (Kind::Symbol, 1),
            Some("WF_" | "SF_") if !self.after_dot => (Kind::Keyword, 3),
            _ if !self.after_dot && KEYWORDS.binary_search(&word).is_ok() => (Kind::Keyword, word.len()),
            _ => (Kind::Identifier, word.len()),
        }
    }

    fn count(&mut self, range: Range<usize>) {
        self.counted = range.end;
        for (offset, c) in self.text[range.clone()].char_indices() {
            let [wide, narrow] = self.columns;
            self.columns = match c {
                '\n' | '\r' => [0, 0],
                '\t' => [(wide + 1).next_multiple_of(TAB), (narrow + 1).next_multiple_of(NARROW_TAB)],
                _ => [wide + 1, narrow + 1],
            };
            self.line +=
                usize::from(c == '\n' || c == '\r' && !self.text[range.start + offset..].starts_with("\r\n"));
        }
    }
}

/// The length of `\b101`, `\o17` or `\hFF`.
fn based_number(text: &str) -> Option<usize> {
    let radix = match text.as_bytes()[1].to_ascii_lowercase() {
        b'b' => 2,
        b'o' => 8,
        b'h' => 16,
        _ => return None,
    };
    let digits = text[2..].chars().take_while(|c| c.is_digit(radix)).count();
    (digits > 0).then_some(2 + digits)
}

/// The length of `<1>a`, `<2>` or `<*>`.
fn step(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('<')?;
    let after = inside
        .strip_prefix(['*', '+'])
        .unwrap_or_else(|| inside.trim_start_matches(|c: char| c.is_ascii_digit()));
    let name = after.strip_prefix('>').filter(|name| after.len() < inside.len() && !name.starts_with('>'))?;
    Some(text.len() - name.trim_start_matches(is_word).len())
}

fn symbol(text: &str, shortest: usize) -> (Kind, usize) {
    if text.starts_with("----") || text.starts_with("====") {
        return (Kind::Rule, text.len() - text.trim_start_matches(&text[..1]).len());
    }
    if text.starts_with(['ℕ', 'ℤ', 'ℝ']) {
        return (Kind::Identifier, shortest);
    }
    if let Some(length) = step(text) {
        return (Kind::Step, length);
    }
    let is_symbol = |text: &str| PUNCTUATION.contains(&text) || operator(text).is_some();
    let longest = (shortest + 1..=4).rfind(|&length| text.get(..length).is_some_and(is_symbol));
    (Kind::Symbol, longest.unwrap_or(shortest))
}
