//! A resilient recursive-descent parser: any text gives a lossless tree and a list of errors.
//!
//! This file moves through the tokens and builds nodes. The grammar is in the files beside it, and is written
//! with each symbol's canonical spelling. There is no backtracking: where the next token does not decide, the
//! parser looks ahead, over brackets in one step, so the time is linear.
//!
//! Bulleted lists follow the offside rule. Inside an item, a token that is not to the right of the bullet is
//! hidden, as if the text ended there.

mod blocks;
mod brackets;
mod errors;
mod expressions;
mod input;
mod leniency;
mod lookahead;
mod precedence;
mod proofs;
mod units;

use trawl_budget::Shortage;

pub(crate) use self::input::Extent;
use self::input::{Input, Lexeme};
use self::leniency::Leniency;
use crate::meter::Meter;
use crate::nesting::{MAX_NESTING, deeper};
use crate::syntax_tree::{NodeKind, SyntaxTree};
use crate::token::TokenKind;
use crate::{Diagnostic, FileId, Span};

/// A bound on the stack that one level of nesting takes.
const STACK_PER_LEVEL: usize = 4 << 10;

/// What a prefix operator before a parenthesis applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// What its precedence says: `~(a) = b` is `~(a = b)`.
    ByPrecedence,
    /// The parenthesis alone, as in the runs stored in format 1.
    Format1,
}

pub(crate) fn parse(
    text: &str,
    file: FileId,
    extent: Extent,
    grouping: Grouping,
    meter: &mut Meter,
) -> Result<SyntaxTree, Shortage> {
    let input = Input::read(text, file, extent, None, meter)?;
    let is_within_limits = input.excess.is_none();
    let strict = parse_input(text, file, input, extent, grouping, meter)?;
    if strict.errors.is_empty() || !is_within_limits {
        return Ok(strict);
    }
    let mut input = Input::read(text, file, extent, Some(Leniency::default()), meter)?;
    let warnings = input.leniency.take().unwrap_or_default().warnings;
    if warnings.is_empty() {
        return Ok(strict);
    }
    let mut lenient = parse_input(text, file, input, extent, grouping, meter)?;
    lenient.warnings.extend(warnings);
    Ok(if lenient.errors.is_empty() { lenient } else { strict })
}

fn parse_input(
    text: &str,
    file: FileId,
    Input { tokens, lexemes, excess, .. }: Input,
    extent: Extent,
    grouping: Grouping,
    meter: &mut Meter,
) -> Result<SyntaxTree, Shortage> {
    let mut parser = Parser {
        text,
        grouping,
        lexemes: &lexemes,
        next: 0,
        tree: SyntaxTree { file, tokens, nodes: Vec::new(), errors: Vec::new(), warnings: Vec::new() },
        orphans: Vec::new(),
        bullets: Vec::new(),
        margin: 0,
        unit_column: u32::MAX,
        recovering: false,
        halted: false,
        depth: 0,
        deepest: 0,
        meter,
        shortage: None,
    };
    deeper(|| if matches!(extent, Extent::Fragment(_)) { parser.fragment() } else { parser.modules() });
    let rest = parser.mark();
    parser.next = lexemes.len();
    parser.finish(rest, NodeKind::Error);

    let Parser { mut tree, orphans, shortage, halted, .. } = parser;
    if let Some(excess) = excess.filter(|_| !halted) {
        // That the text seems to end there is no error of its own.
        tree.errors.retain(|error| error.span < excess.span);
        tree.errors.push(excess);
    }
    tree.add_node(NodeKind::File, 0..tree.tokens.len() as u32, &orphans);
    tree.errors.sort_by_key(|error| error.span);
    shortage.map_or(Ok(tree), Err)
}

struct Parser<'a, 'b> {
    text: &'a str,
    grouping: Grouping,
    lexemes: &'a [Lexeme],
    /// The index of the next lexeme.
    next: usize,
    tree: SyntaxTree,
    /// The finished nodes that have no parent yet.
    orphans: Vec<u32>,
    /// The first bullet of each open list.
    bullets: Vec<&'a Lexeme>,
    /// The least column that is not hidden.
    margin: u32,
    /// Where the module's current unit starts. A definition that starts no further right is taken to end it.
    unit_column: u32,
    /// Set from an error to the next place where the parser is sure of itself. Errors between are not reported.
    recovering: bool,
    /// Set when a limit is met. It hides all tokens, so every rule returns at once.
    halted: bool,
    depth: usize,
    deepest: usize,
    meter: &'a mut Meter<'b>,
    shortage: Option<Shortage>,
}

/// Where a node starts. It can be used again, for a node around that one.
#[derive(Clone, Copy)]
struct Marker {
    lexeme: usize,
    orphans: usize,
}

impl<'a> Parser<'a, '_> {
    /// A later lexeme, hidden by a list or not.
    fn raw(&self, distance: usize) -> Option<&'a Lexeme> {
        self.lexemes.get(self.next + distance).filter(|_| !self.halted)
    }

    /// A later lexeme, unless it is hidden.
    fn ahead(&self, distance: usize) -> Option<&'a Lexeme> {
        self.raw(distance).filter(|lexeme| lexeme.column >= self.margin)
    }

    fn word_ahead(&self, distance: usize) -> &'static str {
        self.ahead(distance).map_or("", Lexeme::word)
    }

    fn is_ahead(&self, distance: usize, kind: TokenKind) -> bool {
        self.ahead(distance).is_some_and(|lexeme| lexeme.kind == kind)
    }

    /// Whether nothing lies between a later lexeme and the one before it.
    fn is_joined(&self, distance: usize) -> bool {
        self.ahead(distance)
            .is_some_and(|lexeme| lexeme.index == self.lexemes[self.next + distance - 1].index + 1)
    }

    fn word(&self) -> &'static str {
        self.word_ahead(0)
    }

    fn at(&self, word: &str) -> bool {
        self.word() == word
    }

    fn span_of(&self, lexeme: &Lexeme) -> Span {
        self.tree.span(lexeme.index..lexeme.index + 1)
    }

    fn text_of(&self, lexeme: &Lexeme) -> &'a str {
        &self.text[self.span_of(lexeme).range()]
    }

    /// Takes the next lexeme, which the caller has seen.
    fn bump(&mut self) {
        if self.raw(0).is_some() {
            self.next += 1;
            self.check_tabs();
        }
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.at(word);
        if found {
            self.bump();
        }
        found
    }

    fn mark(&self) -> Marker {
        Marker { lexeme: self.next, orphans: self.orphans.len() }
    }

    /// Makes a node of all that was taken since `start`, if anything was.
    fn finish(&mut self, start: Marker, kind: NodeKind) {
        if start.lexeme == self.next {
            return;
        }
        let room = self.meter.spend_on(&self.tree.nodes).and_then(|()| self.meter.spend_on(&self.orphans));
        if !self.has(room) {
            return;
        }
        let (first, last) = (&self.lexemes[start.lexeme], &self.lexemes[self.next - 1]);
        let height = self.tree.add_node(kind, first.index..last.index + 1, &self.orphans[start.orphans..]);
        self.orphans.truncate(start.orphans);
        self.orphans.push(self.tree.nodes.len() as u32 - 1);
        if height > MAX_NESTING {
            self.too_deep(first);
        }
    }

    /// Makes a node of what `rule` takes.
    fn node(&mut self, kind: NodeKind, rule: impl FnOnce(&mut Self)) {
        let start = self.mark();
        rule(self);
        self.finish(start, kind);
    }

    /// Makes a node of the next lexeme.
    fn leaf(&mut self, kind: NodeKind) {
        self.node(kind, Self::bump);
    }

    /// Makes a node of the next lexeme, which must be a name.
    fn identifier(&mut self, kind: NodeKind) {
        if self.is_ahead(0, TokenKind::Identifier) && !self.at_next_definition() {
            self.leaf(kind);
        } else {
            self.expected("a name");
        }
    }

    /// One or more, separated by commas.
    fn comma_list(&mut self, mut rule: impl FnMut(&mut Self)) {
        rule(self);
        while self.eat(",") {
            rule(self);
        }
    }

    /// Runs a rule one level further down. Every cycle of the grammar passes through here.
    fn nested<T: Default>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == self.deepest {
            self.deepest += 1;
            let room = self.meter.spend(STACK_PER_LEVEL);
            self.has(room);
        }
        if self.depth == MAX_NESTING {
            self.too_deep(&self.lexemes[self.next - 1]);
        }
        if self.halted {
            return T::default();
        }
        self.depth += 1;
        let result = deeper(|| rule(self));
        self.depth -= 1;
        result
    }

    fn too_deep(&mut self, lexeme: &Lexeme) {
        if !std::mem::replace(&mut self.halted, true) {
            self.tree.errors.push(Diagnostic::too_deep(self.span_of(lexeme)));
        }
    }

    /// Whether there has always been room so far. Halts if not.
    fn has(&mut self, room: Result<(), Shortage>) -> bool {
        if let Err(shortage) = room {
            self.shortage.get_or_insert(shortage);
            self.halted = true;
        }
        self.shortage.is_none()
    }
}
