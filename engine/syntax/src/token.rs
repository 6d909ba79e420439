//! The tokens of TLA+, with the columns on which bulleted lists depend.

use std::ops::Range;

use crate::scan::{Piece, Scanner, is_word};
use crate::symbols::symbol;
use crate::{Diagnostic, FileId, Span};

/// Where SANY's tabs stop.
pub(crate) const TAB: usize = 8;
/// Another common width, under which a layout should mean the same.
const NARROW_TAB: usize = 4;

/// What a token is. The lexer skips the first three kinds, which only a [`SyntaxTree`](crate::SyntaxTree) holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Spaces, tabs and line ends.
    Whitespace,
    /// A comment of either form, with any comments inside it.
    Comment,
    /// Text above a module's header or below its end.
    Prose,
    /// A name. After a dot, a keyword is one too.
    Identifier,
    /// A reserved word.
    Keyword,
    /// Digits in any base. A decimal is two of these around a dot.
    Number,
    /// A string with its quotes.
    String,
    /// A proof step's level and name, such as `<1>a`.
    StepName,
    /// Four or more of `-` or `=`.
    Rule,
    /// An operator, punctuation, or a character that TLA+ does not have.
    Symbol,
    /// A string to the end of its line, or a comment to the end of the text, that is never closed.
    Unclosed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub span: Span,
    /// From 0.
    pub line: usize,
    pub column: usize,
    /// The column if tabs were narrower.
    pub narrow_column: usize,
}

impl Token<'_> {
    pub fn opens(&self) -> bool {
        matches!(self.text, "(" | "[" | "{" | "<<" | "⟨" | "〈")
    }

    pub fn closes(&self) -> bool {
        matches!(self.text, ")" | "]" | "]_" | "}" | ">>" | ">>_" | "⟩" | "⟩_" | "〉" | "〉_")
    }

    /// Whether an operator after it is infix.
    pub fn ends_operand(&self) -> bool {
        matches!(self.kind, TokenKind::Identifier | TokenKind::Number | TokenKind::String)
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
            Piece::String => (TokenKind::String, range.len()),
            Piece::Word => self.word(&rest[..range.len()]),
            Piece::Command => based_number(rest)
                .map_or((TokenKind::Symbol, range.len()), |length| (TokenKind::Number, length)),
            _ => punctuation(rest, range.len()),
        };
        self.count(self.counted..start);
        self.scanner.at = start + length;
        let (text, span, [column, narrow_column]) =
            (&rest[..length], self.scanner.span(start..start + length), self.columns);
        (self.after_dot, self.after_step) = (text == "." && !self.after_step, kind == TokenKind::StepName);
        Ok(Some(Token { kind, text, span, line: self.line, column, narrow_column }))
    }

    /// Goes on from an offset that is not before the start of the last token.
    pub fn resume_at(&mut self, offset: usize) {
        self.scanner.at = offset;
    }

    fn word(&self, word: &str) -> (TokenKind, usize) {
        match word.get(..3) {
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => (TokenKind::Number, word.len()),
            _ if word == "_" => (TokenKind::Symbol, 1),
            Some("WF_" | "SF_") if !self.after_dot => (TokenKind::Keyword, 3),
            _ if !self.after_dot && symbol(word).is_some() => (TokenKind::Keyword, word.len()),
            _ => (TokenKind::Identifier, word.len()),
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

/// The tokens in a part of a text, without trivia, up to any string or comment that is not closed.
pub fn tokens(text: &str, range: Range<usize>) -> Vec<(TokenKind, Range<usize>)> {
    let mut lexer = Lexer::new(&text[..range.end], FileId::default(), range.start);
    std::iter::from_fn(|| lexer.next().ok()?.map(|token| (token.kind, token.span.range()))).collect()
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

fn punctuation(text: &str, shortest: usize) -> (TokenKind, usize) {
    if text.starts_with("----") || text.starts_with("====") {
        return (TokenKind::Rule, text.len() - text.trim_start_matches(&text[..1]).len());
    }
    if text.starts_with(['ℕ', 'ℤ', 'ℝ']) {
        return (TokenKind::Identifier, shortest);
    }
    if let Some(length) = step(text) {
        return (TokenKind::StepName, length);
    }
    let is_symbol = |text: &str| symbol(text).is_some();
    let longest = (shortest + 1..=4).rfind(|&length| text.get(..length).is_some_and(is_symbol));
    (TokenKind::Symbol, longest.unwrap_or(shortest))
}

/// Passes on each character of the string token at `span`, with its escapes undone.
pub(crate) fn decode_string(text: &str, span: Span, mut push: impl FnMut(char)) -> Result<(), Diagnostic> {
    let start = span.start as usize + 1;
    let mut characters = text[start..span.end as usize - 1].char_indices();
    while let Some((at, c)) = characters.next() {
        let error =
            |message| Diagnostic::error(message, Span::new(span.file, start + at..start + at + c.len_utf8()));
        push(match c {
            '\\' => match characters.next().map(|(_, escaped)| escaped) {
                Some('n') => '\n',
                Some('t') => '\t',
                Some('r') => '\r',
                Some('f') => '\x0c',
                Some(escaped @ ('\\' | '"')) => escaped,
                _ => {
                    return Err(error("unknown escape in a string").with_help("write `\\\\` for a backslash"));
                }
            },
            _ => c,
        });
    }
    Ok(())
}
