//! Cuts the text into the tree's tokens, and notes for the parser where each stands and which brackets pair up.

use trawl_budget::Shortage;

use super::leniency::Leniency;
use crate::header::next_module;
use crate::meter::Meter;
use crate::nesting::MAX_NESTING;
use crate::operators::Operator;
use crate::scan::{Piece, Scanner};
use crate::symbols::{LONGEST_SYMBOL, Symbol, symbol};
use crate::token::{Lexer, Token, TokenKind};
use crate::{Diagnostic, FileId, Span};

/// What part of a text is parsed. The rest is prose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Every module.
    File,
    /// The module whose header starts at this offset.
    Module(usize),
    /// All from this offset on, as one definition or expression.
    Fragment(usize),
}

/// A token that is not trivia.
#[derive(Clone, Copy)]
pub(super) struct Lexeme {
    pub kind: TokenKind,
    pub symbol: Option<&'static Symbol>,
    /// Its index among the tree's tokens.
    pub index: u32,
    pub starts_line: bool,
    pub column: u32,
    pub narrow_column: u32,
    /// For a bracket, LET or IN, how many lexemes away the other one is. Zero if there is none.
    partner: i32,
}

impl Lexeme {
    /// The canonical spelling of a keyword or symbol, and otherwise nothing.
    pub fn word(&self) -> &'static str {
        self.symbol.map_or("", |symbol| symbol.name)
    }

    pub fn operator(&self) -> Option<Operator> {
        self.symbol?.operator
    }

    pub fn is_bullet(&self) -> bool {
        self.symbol.is_some_and(|symbol| symbol.is_bullet)
    }

    pub fn opens(&self) -> bool {
        matches!(self.word(), "(" | "[" | "{" | "<<" | "LET")
    }

    /// What it closes.
    pub fn opener(&self) -> Option<&'static str> {
        Some(match self.word() {
            ")" => "(",
            "]" | "]_" => "[",
            "}" => "{",
            ">>" | ">>_" => "<<",
            "IN" => "LET",
            _ => return None,
        })
    }

    /// How many lexemes further on it is closed.
    pub fn closed_after(&self) -> Option<usize> {
        (self.partner > 0).then_some(self.partner as usize)
    }

    pub fn is_stray_closer(&self) -> bool {
        self.partner == 0 && self.opener().is_some()
    }
}

/// It bounds the time and memory that any text takes, with or without a budget.
const MAX_LEXEMES: usize = 8_000_000;

/// How many brackets may be left open inside a pair that is still recognised. It keeps pairing linear.
const MAX_UNCLOSED: usize = 8;

pub(super) struct Input<'a> {
    text: &'a str,
    file: FileId,
    /// Each token's kind and the offset of its end.
    pub tokens: Vec<(TokenKind, u32)>,
    pub lexemes: Vec<Lexeme>,
    /// The lexemes of the open brackets.
    open: Vec<u32>,
    /// The limit at which reading stopped. The rest of the text is then prose.
    pub excess: Option<Diagnostic>,
    /// Set for the lenient reading.
    pub leniency: Option<Leniency<'a>>,
}

impl<'a> Input<'a> {
    pub fn read(
        text: &'a str,
        file: FileId,
        extent: Extent,
        leniency: Option<Leniency<'a>>,
        meter: &mut Meter,
    ) -> Result<Self, Shortage> {
        assert!(u32::try_from(text.len()).is_ok(), "offsets have 32 bits");
        let mut input = Self {
            text,
            file,
            tokens: Vec::new(),
            lexemes: Vec::new(),
            open: Vec::new(),
            excess: None,
            leniency,
        };
        let (is_fragment, from) =
            if let Extent::Fragment(start) = extent { (true, start) } else { (false, 0) };
        let mut lexer = Lexer::new(text, file, from);
        let mut next = match extent {
            Extent::File => next_module(text, 0).map(|(start, _)| start),
            Extent::Module(start) | Extent::Fragment(start) => Some(start),
        };
        while let Some(start) = next {
            input.push(TokenKind::Prose, start, meter)?;
            lexer.resume_at(start);
            input.read_module(&mut lexer, !is_fragment, meter)?;
            let more =
                (extent == Extent::File && input.excess.is_none()).then(|| next_module(text, input.offset()));
            next = more.flatten().map(|(start, _)| start);
        }
        input.push(TokenKind::Prose, text.len(), meter)?;
        Ok(input)
    }

    fn offset(&self) -> usize {
        self.tokens.last().map_or(0, |&(_, end)| end as usize)
    }

    /// Adds the token from the last one to `end`, unless it is empty.
    fn push(&mut self, kind: TokenKind, end: usize, meter: &mut Meter) -> Result<(), Shortage> {
        if end > self.offset() {
            meter.spend_on(&self.tokens)?;
            self.tokens.push((kind, end as u32));
        }
        Ok(())
    }

    fn push_trivia(&mut self, end: usize, meter: &mut Meter) -> Result<(), Shortage> {
        let mut scanner = Scanner::new(&self.text[..end], self.file, self.offset());
        while let Ok(Some((piece, range))) = scanner.piece() {
            let kind = if piece == Piece::Space { TokenKind::Whitespace } else { TokenKind::Comment };
            self.push(kind, range.end, meter)?;
        }
        Ok(())
    }

    /// Reads to the end of the text or, if it `stops`, to the line that closes the first module.
    fn read_module(&mut self, lexer: &mut Lexer<'a>, stops: bool, meter: &mut Meter) -> Result<(), Shortage> {
        let (mut modules, mut line) = (0usize, None);
        while self.excess.is_none() {
            let token = match lexer.next() {
                Ok(Some(token)) => match &mut self.leniency {
                    None => split_backslash(token),
                    Some(leniency) => {
                        let in_brackets =
                            self.open.last().is_some_and(|&open| self.lexemes[open as usize].word() != "LET");
                        leniency.reread(split_backslash(token), lexer, self.text, in_brackets)
                    }
                },
                Ok(None) => return self.push_trivia(self.text.len(), meter),
                Err(error) => self.unclosed(&error),
            };
            lexer.resume_at(token.span.end as usize);
            self.push_trivia(token.span.start as usize, meter)?;
            let symbol = match token.kind {
                TokenKind::Keyword | TokenKind::Symbol => symbol(token.text),
                TokenKind::Rule => symbol(&token.text[..4]),
                _ => None,
            };
            let lexeme = Lexeme {
                kind: token.kind,
                symbol,
                index: self.tokens.len() as u32,
                starts_line: token.kind != TokenKind::Unclosed
                    && line.replace(token.line) != Some(token.line),
                column: token.column as u32,
                narrow_column: token.narrow_column as u32,
                partner: 0,
            };
            let before = self.lexemes.last().map_or("", Lexeme::word);
            self.push(token.kind, token.span.end as usize, meter)?;
            meter.spend_on(&self.lexemes)?;
            self.lexemes.push(lexeme);
            match (before, lexeme.word()) {
                ("----", "MODULE") => modules += 1,
                (_, "====") if stops && modules <= 1 => return Ok(()),
                (_, "====") => modules = modules.saturating_sub(1),
                // In a path these select an operand.
                ("!", "<<" | ">>") => {}
                _ if lexeme.opens() => {
                    meter.spend_on(&self.open)?;
                    self.open.push(self.lexemes.len() as u32 - 1);
                }
                _ => self.pair(lexeme.opener()),
            }
            if self.open.len() > MAX_NESTING {
                self.excess = Some(Diagnostic::too_deep(token.span));
            } else if self.lexemes.len() > MAX_LEXEMES {
                let message =
                    format!("the module has more than {MAX_LEXEMES} tokens, which is trawl's limit");
                self.excess = Some(Diagnostic::error(message, token.span));
            }
        }
        Ok(())
    }

    /// Pairs the last lexeme with the nearest open bracket of its kind.
    fn pair(&mut self, opener: Option<&str>) {
        let Some(opener) = opener else { return };
        let mut nearest = self.open.iter().enumerate().rev().take(MAX_UNCLOSED);
        if let Some((depth, &open)) = nearest.find(|&(_, &open)| self.lexemes[open as usize].word() == opener)
        {
            let (open, close) = (open as usize, self.lexemes.len() - 1);
            self.lexemes[open].partner = (close - open) as i32;
            self.lexemes[close].partner = -self.lexemes[open].partner;
            self.open.truncate(depth);
        }
    }

    /// The token for the string or comment that the lexer refused. No list ends at it.
    fn unclosed(&self, error: &Diagnostic) -> Token<'a> {
        let start = error.span.expect("the lexer's errors have a place").start as usize;
        let rest = &self.text[start..];
        let text = if rest.starts_with('"') { rest.split(['\n', '\r']).next().unwrap_or(rest) } else { rest };
        let (span, column) = (Span::new(self.file, start..start + text.len()), u32::MAX as usize);
        Token { kind: TokenKind::Unclosed, text, span, line: 0, column, narrow_column: column }
    }
}

/// The lexer takes all the letters after a backslash. In `S\T` and `x \inS` only some belong to the operator.
fn split_backslash(token: Token<'_>) -> Token<'_> {
    if token.kind != TokenKind::Symbol || !token.text.starts_with('\\') {
        return token;
    }
    let mut lengths = 1..=token.text.len().min(LONGEST_SYMBOL);
    let length = lengths.rfind(|&length| symbol(&token.text[..length]).is_some()).unwrap_or(1);
    let span = Span { end: token.span.start + length as u32, ..token.span };
    Token { text: &token.text[..length], span, ..token }
}
