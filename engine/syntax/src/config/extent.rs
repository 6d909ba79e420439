//! Where an expression in a configuration ends. Nothing separates entries, so it ends at the first token outside
//! brackets that cannot go on with it.

use super::{Parser, keyword};
use crate::operators::{Fixity, operator};
use crate::scan::Piece;
use crate::symbols::symbol;
use crate::{Diagnostic, Span};

/// The one spelling of a token that has several.
fn plain(token: &str) -> &str {
    symbol(token).map_or(token, |symbol| symbol.name)
}

/// Whether a token that stands where an operand is due leaves one due.
fn is_prefix(token: &str) -> bool {
    operator(token).is_some() || opens_clauses(token) || token == "OTHER"
}

fn opens_clauses(token: &str) -> bool {
    matches!(token, "IF" | "CASE" | "CHOOSE" | "LAMBDA" | "\\A" | "\\E" | "\\AA" | "\\EE")
}

impl Parser<'_> {
    /// Passes over the expression that starts at the next token.
    pub(super) fn skip_expression(&mut self) -> Result<(), Diagnostic> {
        let (mut brackets, mut lets, mut has_clauses, mut is_operand_due) = (0usize, 0usize, false, true);
        let mut is_first = true;
        while let Some(token) = self.peek().map(plain) {
            let goes_on = match () {
                _ if is_first || brackets > 0 => true,
                _ if keyword(token).is_some() => false,
                _ => lets > 0 || is_operand_due || self.continues(has_clauses)?,
            };
            if !goes_on {
                break;
            }
            self.take()?;
            let is_outside = brackets == 0;
            match token {
                "(" | "[" | "{" | "<<" => brackets += 1,
                ")" | "]" | "}" | ">>" => brackets = brackets.saturating_sub(1),
                // To TLC such a word is a model value, and a bare symbol is an operator's name.
                _ if is_first && self.is_entry_ahead()? => break,
                "LET" if is_outside => lets += 1,
                "IN" if is_outside && lets > 0 => {
                    (lets, is_operand_due) = (lets - 1, true);
                    continue;
                }
                _ => has_clauses |= is_outside && opens_clauses(token),
            }
            is_operand_due = match operator(token) {
                Some(operator) => operator.fixity != Fixity::Postfix,
                None => is_prefix(token) || matches!(token, "." | "!") || (has_clauses && is_clause(token)),
            };
            is_first = false;
        }
        Ok(())
    }

    /// Whether the next token goes on with an expression that could end before it.
    fn continues(&self, has_clauses: bool) -> Result<bool, Diagnostic> {
        let (Some((piece, span)), Some(token)) = (self.next, self.peek().map(plain)) else {
            return Ok(false);
        };
        let (last, is_joined) = (&self.text[self.last.range()], self.last.end == span.start);
        Ok(match token {
            "(" | "[" => !self.starts_line(span),
            "." | "!" => true,
            _ if has_clauses && is_clause(token) => true,
            // The subscripts of `[A]_v` and `WF_<<x, y>>(A)`, and the digits of `\h1F`.
            "<<" => is_joined && last.ends_with('_'),
            _ if piece == Piece::Word => is_joined && (token.starts_with('_') || last.starts_with('\\')),
            _ => {
                operator(token).is_some_and(|operator| operator.fixity != Fixity::Prefix)
                    && !self.is_set_ahead()?
            }
        })
    }

    fn starts_line(&self, next: Span) -> bool {
        self.text[self.last.end as usize..next.start as usize].contains(['\n', '\r'])
    }

    /// Whether the next token is given a value.
    pub(super) fn is_set_ahead(&self) -> Result<bool, Diagnostic> {
        let mut ahead = self.clone();
        ahead.take()?;
        Ok(matches!(ahead.peek(), Some("=" | "<-")))
    }

    /// Whether the next token starts an entry on a new line, or a replacement on this one.
    fn is_entry_ahead(&self) -> Result<bool, Diagnostic> {
        let Some((piece, span)) = self.next else { return Ok(false) };
        let mut ahead = self.clone();
        ahead.take()?;
        Ok(ahead.peek() == Some("<-")
            || (piece == Piece::Word && self.starts_line(span) && ahead.peek() == Some("=")))
    }
}

fn is_clause(token: &str) -> bool {
    matches!(token, "THEN" | "ELSE" | "[]" | "->" | ":" | ",")
}
