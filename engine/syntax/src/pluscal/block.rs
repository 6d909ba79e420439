//! Tokens at lines and columns: an expression of the algorithm, or the translation itself.
//!
//! PlusCal leaves expressions to TLA+, where alignment has meaning. So they are never parsed here,
//! only moved about with their alignment kept.

use crate::Span;
use crate::token::{Kind, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    Name,
    /// The `pc` or `stack` of a step that the translator wrote, which belongs to the process that takes it.
    Control,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    pub text: String,
    pub sort: Sort,
    /// What it was made from.
    pub origin: Span,
    pub line: usize,
    pub column: usize,
}

impl Word {
    fn end(&self) -> usize {
        self.column + self.text.chars().count()
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub words: Vec<Word>,
    line: usize,
    pub column: usize,
    /// The origin of the text that is written next.
    pub origin: Span,
}

impl Block {
    pub fn at(origin: Span) -> Self {
        Self { origin, ..Self::default() }
    }

    pub fn word(text: &str, sort: Sort, origin: Span) -> Self {
        let mut block = Self::at(origin);
        block.put(text, sort);
        block
    }

    pub fn of(tokens: &[Token]) -> Self {
        let word = |token: &Token| {
            let sort = if token.kind == Kind::Identifier { Sort::Name } else { Sort::Other };
            Word {
                text: token.text.to_owned(),
                sort,
                origin: token.span,
                line: token.line,
                column: token.column,
            }
        };
        Self { words: tokens.iter().map(word).collect(), ..Self::default() }
    }

    pub fn is(&self, texts: &[&str]) -> bool {
        self.words.iter().map(|word| &word.text).eq(texts)
    }

    pub fn is_one_line(&self) -> bool {
        self.words.first().map(|first| first.line) == self.words.last().map(|last| last.line)
    }

    pub fn put(&mut self, text: &str, sort: Sort) -> &mut Self {
        self.add(&Word { text: text.to_owned(), sort, origin: self.origin, line: 0, column: 0 })
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.put(text, Sort::Other)
    }

    pub fn add(&mut self, word: &Word) -> &mut Self {
        let word = Word { line: self.line, column: self.column, ..word.clone() };
        self.column = word.end();
        self.words.push(word);
        self
    }

    pub fn newline(&mut self, indent: usize) -> &mut Self {
        (self.line, self.column) = (self.line + 1, indent);
        self
    }

    /// Ends the line, and leaves an empty one.
    pub fn paragraph(&mut self) {
        self.newline(0).newline(0);
    }

    pub fn block(&mut self, block: &Block) -> &mut Self {
        self.rewrite(block, |out, word, _| {
            out.add(word);
        })
    }

    /// Adds a block, each word as `write` writes it. That is also told whether the word is a use of
    /// a name, which a record's field is not. A line moves as far as the word above its start did.
    pub fn rewrite(&mut self, block: &Block, mut write: impl FnMut(&mut Self, &Word, bool)) -> &mut Self {
        let words = &block.words;
        let margin = words.iter().map(|word| word.column).min().unwrap_or(0);
        // The old and new columns of the words that a later line can start under, from left to right.
        let mut anchors = vec![(margin, self.column)];
        for (index, word) in words.iter().enumerate() {
            let before = index.checked_sub(1).map(|index| &words[index]);
            match before {
                Some(before) if before.line == word.line => {
                    self.column += word.column.saturating_sub(before.end())
                }
                _ => {
                    anchors.truncate(anchors.partition_point(|&(old, _)| old <= word.column));
                    self.line += before.map_or(0, |before| word.line - before.line);
                    self.column = anchors.last().map_or(0, |(old, new)| new + (word.column - old));
                }
            }
            anchors.push((word.column, self.column));
            let (before, after) =
                (before.map(|word| &*word.text), words.get(index + 1).map(|word| &*word.text));
            let is_field =
                before == Some(".") || matches!((before, after), (Some("[" | ","), Some(":" | "|->" | "↦")));
            write(self, word, word.sort != Sort::Other && !is_field);
        }
        self
    }

    /// Whether `x' = ` could take less than the whole of it. Like pcal.trans, it looks at the first line.
    pub fn needs_parentheses(&self) -> bool {
        let mut depth = 0;
        let mut first_line = self.words.iter().take_while(|word| word.line == self.words[0].line);
        first_line.any(|word| {
            let text = word.text.trim();
            match text {
                "(" | "[" | "{" | "<<" => depth += 1,
                ")" | "]" | "]_" | "}" | ">>" | ">>_" => depth -= 1,
                _ if depth > 0
                    || text == "\\"
                    || text.starts_with(['"'])
                    || text.starts_with("\\o")
                    || text == "\\X" => {}
                _ => {
                    return text.contains(['=', '#', '<', '>', '\\'])
                        || text.contains("|-")
                        || !text.is_ascii();
                }
            }
            false
        })
    }

    /// About how long its text is.
    pub fn size(&self) -> usize {
        self.words
            .chunk_by(|left, right| left.line == right.line)
            .filter_map(<[Word]>::last)
            .map(Word::end)
            .sum::<usize>()
            + self.line
    }

    /// The text, and the offset in it of each word.
    pub fn render(&self, line_end: &str) -> (String, Vec<usize>) {
        let (mut text, mut offsets, mut line, mut column) = (String::new(), Vec::new(), 0, 0);
        for word in &self.words {
            if word.line > line {
                text.extend(std::iter::repeat_n(line_end, word.line - line));
                (line, column) = (word.line, 0);
            }
            text.extend(std::iter::repeat_n(' ', word.column.saturating_sub(column)));
            offsets.push(text.len());
            text.push_str(&word.text);
            column = word.end();
        }
        text.extend(std::iter::repeat_n(line_end, self.line - line));
        (text, offsets)
    }
}
