//! Turns a module's text into what the grammar is given.
//!
//! Comments become spaces, names become filler, strings are emptied and tabs are expanded, with every token
//! left in the column in which SANY sees it. The grammar then cannot misread a nested comment, an
//! algorithm in one, or a name. The few forms that it lacks are respelt as forms that it has.

use rustc_hash::FxHashMap;

use crate::header::header;
use crate::nesting::Nesting;
use crate::operators::operator;
use crate::token::{Kind, Lexer, Token};
use crate::{Diagnostic, FileId, Span};

const MAX_TOKENS: usize = 2_000_000;
const FOLD_WIDTH: usize = 100;
const MAX_EFFORT: usize = 100_000_000;

pub(crate) struct Prepared {
    pub text: String,
    /// The tokens other than strings, in order.
    pub words: Vec<Span>,
    pub warnings: Vec<Diagnostic>,
    /// Where the module ends in the original.
    pub end: usize,
    /// Offsets here and in the original, from each of which the two run in step.
    anchors: Vec<(u32, u32)>,
}

/// Tokens, and what to write in place of some of them, by index.
#[derive(Default)]
struct Tokens<'a> {
    list: Vec<Token<'a>>,
    respelt: FxHashMap<usize, String>,
    /// Where each is written: whether it starts a line, and its column.
    places: Vec<(bool, usize)>,
    /// How far beyond a usual line they lie, summed.
    effort: usize,
    nesting: Nesting,
}

impl<'a> Tokens<'a> {
    /// Reads up to the line that closes the first module, or else to the end.
    fn read(text: &'a str, file: FileId, start: usize) -> Result<Self, Diagnostic> {
        let (mut tokens, mut lexer) = (Self::default(), Lexer::new(text, file, start));
        let (mut modules, mut before_proof) = (0usize, false);
        while let Some(token) = lexer.next()? {
            tokens.list.push(token);
            let margin = tokens.nesting.follow(&tokens.list)?;
            tokens.place(&token, margin)?;
            tokens.respell(&token, &mut before_proof);
            match token.kind {
                Kind::Rule if token.text.starts_with('=') && modules <= 1 => break,
                Kind::Rule if token.text.starts_with('=') => modules -= 1,
                Kind::Rule => {
                    modules += usize::from(header(&text[token.span.start as usize..], "MODULE").is_some())
                }
                _ => {}
            }
        }
        Ok(tokens)
    }

    /// The grammar's scanner finds a token's column by reading its line again, so long lines are folded.
    fn place(&mut self, token: &Token, margin: Option<usize>) -> Result<(), Diagnostic> {
        let before = self.list.len().checked_sub(2).map(|index| (self.list[index], self.places[index].1));
        let along = before
            .filter(|(before, _)| before.line == token.line)
            .map(|(before, column)| column + token.column - before.column);
        let column = along.unwrap_or(token.column);
        let place = match margin {
            Some(margin) if column > margin + FOLD_WIDTH => (true, margin),
            Some(_) => (before.is_some() && along.is_none(), column),
            None => (before.is_some() && along != Some(token.column), token.column),
        };
        self.places.push(place);
        self.effort += place.1.saturating_sub(2 * FOLD_WIDTH);
        if self.list.len() > MAX_TOKENS {
            return Err(Diagnostic::error(
                format!("the module has more than {MAX_TOKENS} tokens, which is trawl's limit"),
                token.span,
            ));
        } else if self.effort > MAX_EFFORT {
            let error = Diagnostic::error(
                "too much of this module lies in lists that start far to the right",
                token.span,
            );
            return Err(error.with_help("break its long lines"));
        }
        Ok(())
    }

    fn respell(&mut self, token: &Token, before_proof: &mut bool) {
        let index = self.list.len() - 1;
        let Some(before) = index.checked_sub(1).map(|index| self.list[index]) else { return };
        match token.text {
            "THEOREM" | "LEMMA" | "PROPOSITION" | "COROLLARY" => *before_proof = true,
            // The grammar counts unnumbered levels from 1, and TLA+ from 0.
            text if token.kind == Kind::Step
                && std::mem::take(before_proof)
                && text[1..].starts_with(['*', '+']) =>
            {
                self.respelt.insert(index, format!("<0{}", &text[2..]));
            }
            // To the grammar a `[]` does not end a list, but a parenthesis does.
            "[]" | "□"
                if before.ends_operand()
                    && let Some(arrow) = self.nesting.arm_in_list() =>
            {
                self.respelt.extend([(arrow, "→(".to_owned()), (index, ")□".to_owned())]);
            }
            // It wants a name at the end of `I!+`.
            text if before.text == "!" && text != "=" && operator(text).is_some() => {
                self.respelt.insert(index, filler(text));
            }
            _ => {}
        }
    }
}

fn filler(text: &str) -> String {
    "x".repeat(text.chars().count())
}

impl Prepared {
    /// The module whose header is at `start`.
    pub fn module(text: &str, file: FileId, start: usize) -> Result<Self, Diagnostic> {
        Ok(Self::write(String::new(), Tokens::read(text, file, start)?))
    }

    /// All of the text, as if it followed `opening` in a module of its own.
    pub fn fragment(text: &str, file: FileId, opening: &str) -> Result<Self, Diagnostic> {
        let mut prepared =
            Self::write(format!("---- MODULE M ----\n{opening}\n"), Tokens::read(text, file, 0)?);
        prepared.text.push_str("\n====");
        Ok(prepared)
    }

    fn write(text: String, Tokens { list, respelt, places, nesting, .. }: Tokens) -> Self {
        let anchors = vec![(text.len() as u32, list.first().map_or(0, |first| first.span.start))];
        let end = list.last().map_or(0, |last| last.span.end as usize);
        let mut prepared = Self { text, words: Vec::new(), warnings: nesting.warnings, end, anchors };
        let mut column = 0;
        for (index, (token, (starts_line, start))) in list.iter().zip(places).enumerate() {
            if starts_line {
                prepared.text.push('\n');
                column = 0;
            }
            prepared.text.extend(std::iter::repeat_n(' ', start - column));
            prepared.anchor(token.span.start);
            let width = token.text.chars().count();
            match (respelt.get(&index), token.kind) {
                (Some(spelling), _) => prepared.text.push_str(spelling),
                (None, Kind::Identifier) => prepared.text.extend(std::iter::repeat_n('x', width)),
                (None, Kind::String) => prepared.text.push_str("\"\""),
                (None, _) => prepared.text.push_str(token.text),
            }
            prepared.anchor(token.span.end);
            column = start + if token.kind == Kind::String { 2 } else { width };
            if token.kind != Kind::String {
                prepared.words.push(token.span);
            }
        }
        prepared
    }

    fn anchor(&mut self, original: u32) {
        let (here, &(last_here, last_there)) =
            (self.text.len() as u32, &self.anchors[self.anchors.len() - 1]);
        if here - last_here != original.wrapping_sub(last_there) {
            self.anchors.push((here, original));
        }
    }

    /// The original offset of a token's start.
    pub fn start(&self, offset: usize) -> usize {
        self.original(offset, self.anchors.partition_point(|&(here, _)| here as usize <= offset))
    }

    /// The original offset of a token's end.
    pub fn end(&self, offset: usize) -> usize {
        let after = self.anchors.partition_point(|&(here, _)| (here as usize) < offset);
        self.original(
            offset,
            after + usize::from(self.anchors.get(after).is_some_and(|&(here, _)| here as usize == offset)),
        )
    }

    fn original(&self, offset: usize, anchors: usize) -> usize {
        let (here, there) = self.anchors[anchors.saturating_sub(1)];
        (there as usize + offset.saturating_sub(here as usize)).min(self.end)
    }
}
