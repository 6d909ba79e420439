//! Cuts text into comments, strings, words and single characters: all that modules, configurations
//! and algorithms have in common.

use std::ops::Range;

use crate::{Diagnostic, FileId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Space,
    Comment,
    String,
    /// Letters, digits and underscores.
    Word,
    /// A backslash and letters, such as `\in`.
    Command,
    Other,
}

#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    text: &'a str,
    file: FileId,
    pub at: usize,
}

pub(crate) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, file: FileId, at: usize) -> Self {
        Self { text, file, at }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.file, range)
    }

    /// The next piece, or `None` at the end.
    pub fn piece(&mut self) -> Result<Option<(Piece, Range<usize>)>, Diagnostic> {
        let rest = self.rest();
        let run = |from: usize, belongs: fn(char) -> bool| {
            rest[from..].find(|c| !belongs(c)).map_or(rest.len(), |length| from + length)
        };
        let (piece, length) = match rest.as_bytes() {
            [] => return Ok(None),
            [b'(', b'*', ..] => (Piece::Comment, self.block_comment()?),
            [b'\\', b'*', ..] => (Piece::Comment, run(2, |c| c != '\n' && c != '\r')),
            [b'/', b'\\', ..] | [b'\\', b'/', ..] => (Piece::Other, 2),
            [b'\\', letter, ..] if letter.is_ascii_alphabetic() => {
                (Piece::Command, run(1, |c| c.is_ascii_alphabetic()))
            }
            [b'"', ..] => (Piece::String, self.string()?),
            [first, ..] if is_word(char::from(*first)) => (Piece::Word, run(0, is_word)),
            [first, ..] if first.is_ascii_whitespace() => (Piece::Space, run(0, |c| c.is_ascii_whitespace())),
            _ => (Piece::Other, rest.chars().next().map_or(1, char::len_utf8)),
        };
        self.at += length;
        Ok(Some((piece, self.at - length..self.at)))
    }

    /// The next piece that is neither white space nor a comment.
    pub fn token(&mut self) -> Result<Option<(Piece, Range<usize>)>, Diagnostic> {
        loop {
            match self.piece()? {
                Some((Piece::Space | Piece::Comment, _)) => {}
                token => return Ok(token),
            }
        }
    }

    fn block_comment(&self) -> Result<usize, Diagnostic> {
        comment_end(self.text, self.at + 2).map(|end| end - self.at).ok_or_else(|| {
            Diagnostic::error("this comment is never closed", self.span(self.at..self.at + 2))
                .with_help("comments nest: each `(*` needs its own `*)`")
        })
    }

    fn string(&self) -> Result<usize, Diagnostic> {
        let mut escaped = false;
        for (offset, byte) in self.rest().bytes().enumerate().skip(1) {
            match byte {
                b'\n' | b'\r' => break,
                b'"' if !escaped => return Ok(offset + 1),
                _ => escaped = !escaped && byte == b'\\',
            }
        }
        Err(Diagnostic::error("this string is not closed on its line", self.span(self.at..self.at + 1)))
    }
}

/// The offset just after the `*)` that closes the comment in which `at` lies.
pub(crate) fn comment_end(text: &str, mut at: usize) -> Option<usize> {
    let mut depth = 1;
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"(*" => (depth, at) = (depth + 1, at + 2),
            b"*)" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}
