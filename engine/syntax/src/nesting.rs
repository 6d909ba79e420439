//! Follows brackets, bulleted lists and proof levels token by token, before anything is parsed.
//!
//! The grammar's scanner keeps its open lists and proofs in a buffer of 1,024 bytes, which it does not
//! check, and its columns in 16 bits. This picture is rough, but it never shows fewer than are open.

use crate::token::{Kind, Token};
use crate::{Diagnostic, MAX_NESTING};

/// Three bytes each.
const MAX_LISTS: usize = 200;
/// Four bytes each.
const MAX_PROOF_LEVELS: usize = 80;
const MAX_BULLET_COLUMN: usize = 30_000;

struct List {
    column: usize,
    narrow_column: usize,
    /// How many brackets were open at its first bullet, and that token's index.
    brackets: usize,
    first: usize,
}

#[derive(Default)]
pub(crate) struct Nesting {
    /// For each open bracket, LET or IF, the index of the last `->` before it.
    brackets: Vec<Option<usize>>,
    arrow: Option<usize>,
    lists: Vec<List>,
    proof_levels: Vec<u64>,
    pub warnings: Vec<Diagnostic>,
}

impl Nesting {
    /// Takes in the last of the tokens. Unless it must keep its column, gives the least that would mean the same.
    pub fn follow(&mut self, tokens: &[Token]) -> Result<Option<usize>, Diagnostic> {
        let (index, token) = (tokens.len() - 1, &tokens[tokens.len() - 1]);
        let before = index.checked_sub(1).map(|index| &tokens[index]);
        let is_bullet = token.is_junction() && !before.is_some_and(Token::ends_operand);
        if before.is_some_and(|before| before.line < token.line) {
            self.check_tabs(token);
        }
        // Only after an operand is it certain that the grammar closes a list.
        if before.is_some_and(Token::ends_operand) {
            let ends = |list: &mut List| {
                token.column < list.column || token.column == list.column && !token.is_junction()
            };
            while self.lists.pop_if(|list| list.brackets == self.brackets.len() && ends(list)).is_some() {}
        }
        let margin = self.lists.iter().map(|list| list.column + 1).max().unwrap_or(1);
        let is = |keywords: &[&str]| token.kind == Kind::Keyword && keywords.contains(&token.text);
        let selects = before.is_some_and(|before| before.text == "!") && token.text.contains(['<', '>']);
        if (token.closes() && !selects) || is(&["THEN", "ELSE", "IN"]) {
            self.arrow = self.brackets.pop().flatten();
            while self.lists.pop_if(|list| list.brackets > self.brackets.len()).is_some() {}
        }
        if (token.opens() && !selects) || is(&["IF", "THEN", "LET"]) {
            self.brackets.push(self.arrow.take());
        } else if is_bullet {
            let Token { column, narrow_column, .. } = *token;
            self.lists.push(List { column, narrow_column, brackets: self.brackets.len(), first: index });
        } else if matches!(token.text, "->" | "→" | "⟶") {
            self.arrow = Some(index);
        } else if is(&["THEOREM", "LEMMA", "PROPOSITION", "COROLLARY"]) {
            self.proof_levels.clear();
        } else if token.kind == Kind::Step || is(&["PROOF"]) {
            self.follow_proof(token, before);
        }
        self.check_limits(token, is_bullet)?;
        Ok(Some(margin).filter(|&margin| !is_bullet && margin <= token.column))
    }

    fn follow_proof(&mut self, token: &Token, before: Option<&Token>) {
        let deepest = self.proof_levels.last().copied().unwrap_or(0);
        let is_cited = before.is_some_and(|before| {
            !before.ends_operand()
                && before.kind != Kind::Step
                && !["OBVIOUS", "OMITTED", "PROOF", "QED"].contains(&before.text)
        });
        match token.text.split(['<', '>']).nth(1) {
            None => {}
            Some("*") if before.is_none_or(|before| before.text != "PROOF") => {}
            Some("+" | "*") => self.proof_levels.push(deepest.saturating_add(1)),
            Some(digits) => {
                let level = digits.parse().unwrap_or(u64::MAX);
                while !is_cited && self.proof_levels.pop_if(|open| *open > level).is_some() {}
                if self.proof_levels.last().is_none_or(|&open| open < level) {
                    self.proof_levels.push(level);
                }
            }
        }
    }

    fn check_limits(&self, token: &Token, is_bullet: bool) -> Result<(), Diagnostic> {
        let fault = if self.brackets.len() > MAX_NESTING {
            return Err(Diagnostic::too_deep(token.span));
        } else if self.lists.len() > MAX_LISTS {
            format!("bulleted lists are nested more than {MAX_LISTS} deep")
        } else if self.proof_levels.len() > MAX_PROOF_LEVELS || self.proof_levels.last() > Some(&1_000_000) {
            format!("this proof has more than {MAX_PROOF_LEVELS} levels")
        } else if is_bullet && token.column > MAX_BULLET_COLUMN {
            format!("this bullet stands beyond column {MAX_BULLET_COLUMN}")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(format!("{fault}, which is trawl's limit"), token.span))
    }

    fn check_tabs(&mut self, token: &Token) {
        let differs =
            |list: &List| token.column.cmp(&list.column) != token.narrow_column.cmp(&list.narrow_column);
        if self.warnings.is_empty() && self.lists.iter().any(differs) {
            let warning = Diagnostic::warning(
                "which list this line belongs to depends on the width of a tab",
                token.span,
            );
            self.warnings
                .push(warning.with_help("tabs are read as stopping every 8 columns; indent with spaces"));
        }
    }

    /// At the `[]` between two arms of a CASE: the first arm's arrow, if its value ends in a list that is still open.
    pub fn arm_in_list(&self) -> Option<usize> {
        self.arrow.filter(|&arrow| self.lists.last().is_some_and(|list| list.first > arrow))
    }
}
