//! Turns a module's text into what the grammar is given.
//!
//! Comments become spaces, strings become filler and tabs are expanded, with every token left in the
//! column in which SANY sees it. The grammar then cannot misread a nested comment or an algorithm in one.

use std::ops::Range;

use crate::layout::header;
use crate::scan::{Piece, Scanner, advance};
use crate::{Diagnostic, FileId, MAX_NESTING, Span};

pub(crate) struct Prepared {
    pub text: String,
    /// The identifiers and keywords, in order.
    pub words: Vec<Span>,
    /// Where the module ends in the original.
    pub end: usize,
    /// Offsets here and in the original, from each of which the two run in step.
    anchors: Vec<(u32, u32)>,
    column: usize,
}

impl Prepared {
    /// The module whose header is at `start`, up to its closing line.
    pub fn module(text: &str, file: FileId, start: usize) -> Result<Self, Diagnostic> {
        let mut prepared = Self::new("", start);
        let mut scanner = Scanner::new(text, file, start);
        prepared.copy(text, &mut scanner)?;
        Ok(prepared)
    }

    /// All of the text, as if it followed `opening` in a module of its own.
    pub fn fragment(text: &str, file: FileId, opening: &str) -> Result<Self, Diagnostic> {
        let mut prepared = Self::new(&format!("---- MODULE M ----\n{opening}\n"), 0);
        prepared.copy(text, &mut Scanner::new(text, file, 0))?;
        prepared.text.push_str("\n====");
        Ok(prepared)
    }

    fn new(opening: &str, start: usize) -> Self {
        let anchors = vec![(opening.len() as u32, start as u32)];
        Self { text: opening.to_owned(), words: Vec::new(), end: start, anchors, column: 0 }
    }

    pub fn original(&self, offset: usize) -> usize {
        let after = self.anchors.partition_point(|&(here, _)| here as usize <= offset);
        let (here, there) = self.anchors[after.saturating_sub(1)];
        (there as usize + offset.saturating_sub(here as usize)).min(self.end)
    }

    fn copy(&mut self, text: &str, scanner: &mut Scanner) -> Result<(), Diagnostic> {
        let (mut modules, mut brackets) = (0usize, 0usize);
        while let Some((piece, mut range)) = scanner.piece()? {
            let rest = &text[range.start..];
            let rule = ["----", "===="].into_iter().find(|rule| rest.starts_with(rule));
            if let Some(rule) = rule {
                range.end = text.len() - rest.trim_start_matches(&rule[..1]).len();
                scanner.at = range.end;
            }
            self.end = range.end;
            match piece {
                Piece::Space | Piece::Comment => self.blank(text, range.clone(), ' '),
                Piece::String => {
                    self.keep("\"");
                    self.blank(text, range.start + 1..range.end - 1, 's');
                    self.keep("\"");
                }
                _ => self.keep(&text[range.clone()]),
            }
            match (piece, rule, rest.as_bytes()[0]) {
                (Piece::Word, ..) => self.note_word(rest, scanner.span(range)),
                (_, Some("----"), _) => modules += usize::from(header(rest, "MODULE").is_some()),
                (_, Some(_), _) if modules <= 1 => break,
                (_, Some(_), _) => modules -= 1,
                (Piece::Other, _, b'(' | b'[' | b'{') if brackets == MAX_NESTING => {
                    return Err(Diagnostic::too_deep(scanner.span(range)));
                }
                (Piece::Other, _, b'(' | b'[' | b'{') => brackets += 1,
                (Piece::Other, _, b')' | b']' | b'}') => brackets = brackets.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }

    /// The word after `WF_`, `]_` or `>>_` is the subscript alone.
    fn note_word(&mut self, rest: &str, mut span: Span) {
        let before = &self.text[..self.text.len() - (span.end - span.start) as usize];
        if rest.starts_with("WF_") || rest.starts_with("SF_") {
            span.start += 3;
        } else if rest.starts_with('_') && before.ends_with([']', '>', '⟩', '〉']) {
            span.start += 1;
        }
        self.words.push(span);
    }

    fn keep(&mut self, token: &str) {
        self.text.push_str(token);
        self.column += token.chars().count();
    }

    fn blank(&mut self, text: &str, range: Range<usize>, filler: char) {
        let start = self.text.len();
        let mut blanked = text[range.clone()].chars().peekable();
        let mut pending = self.column;
        while let Some(c) = blanked.next() {
            self.column = advance(self.column, c);
            if c == '\n' || (c == '\r' && blanked.peek() != Some(&'\n')) {
                self.text.push('\n');
            }
            pending = pending.min(self.column);
        }
        self.text.extend(std::iter::repeat_n(filler, self.column - pending));
        if self.text.len() - start != range.len() {
            self.anchors.push((self.text.len() as u32, range.end as u32));
        }
    }
}
