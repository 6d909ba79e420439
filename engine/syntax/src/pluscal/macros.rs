//! Macros, which are replaced by their bodies with the arguments written in.

use super::algorithm::*;
use super::block::{Block, Sort};
use crate::{Diagnostic, Span};

/// Macros that call macros can double a text at each step, and so can `self`.
const MAX_WORDS: usize = 2_000_000;

/// How much text has been made so far.
#[derive(Default)]
pub(super) struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, words: usize, span: Span) -> Result<(), Diagnostic> {
        self.0 = self.0.saturating_add(words);
        if self.0 > MAX_WORDS {
            return Err(Diagnostic::error(
                format!("the translation exceeds {MAX_WORDS} tokens, which is trawl's limit"),
                span,
            ));
        }
        Ok(())
    }
}

pub(super) struct Macro {
    params: Vec<String>,
    body: Vec<Statement>,
    pub depth: usize,
}

fn depth(statements: &[Statement]) -> usize {
    statements.iter().flat_map(Statement::bodies).map(|body| 1 + depth(body)).max().unwrap_or(0)
}

impl Macro {
    pub fn new(params: Vec<String>, body: Vec<Statement>) -> Self {
        Self { params, depth: depth(&body), body }
    }

    pub fn expand(
        &self,
        arguments: &[Block],
        call: Place,
        budget: &mut Budget,
    ) -> Result<Vec<Statement>, Diagnostic> {
        if arguments.len() != self.params.len() {
            let message =
                format!("this macro has {} parameters, but is given {}", self.params.len(), arguments.len());
            return Err(Diagnostic::error(message, call.span));
        }
        let argument =
            |name: &str| self.params.iter().position(|param| param == name).map(|index| &arguments[index]);
        let size = |block: &Block| {
            block.words.iter().map(|word| argument(&word.text).map_or(1, |given| given.words.len() + 2)).sum()
        };
        let mut body = self.body.clone();
        try_each_mut(&mut body, &mut |statement| {
            statement.expanded_at = Some(call);
            budget.spend(4, call.span)?;
            for expression in statement.expressions_mut() {
                budget.spend(size(expression), call.span)?;
                *expression = substitute(expression, argument);
            }
            if let Kind::Assign(assignments) = &mut statement.kind {
                for assignment in assignments {
                    if let Some(target) = argument(&assignment.variable.text) {
                        budget.spend(target.words.len(), call.span)?;
                        retarget(assignment, target)?;
                    }
                }
            }
            Ok(())
        })?;
        Ok(body)
    }
}

fn substitute<'a>(expression: &Block, argument: impl Fn(&str) -> Option<&'a Block>) -> Block {
    let mut result = Block::default();
    result.rewrite(expression, |out, word, is_use| {
        out.origin = word.origin;
        match argument(&word.text).filter(|_| is_use) {
            Some(given) if given.words.len() == 1 || expression.words.len() == 1 => out.block(given),
            Some(given) => out.text("(").block(given).text(")"),
            None => out.add(word),
        };
    });
    result
}

/// Makes `v[j] := e` into `x[i][j] := e`, where `x[i]` is the argument for `v`.
fn retarget(assignment: &mut Assignment, target: &Block) -> Result<(), Diagnostic> {
    let mut rest = target.clone();
    let variable = rest.words.remove(0);
    if variable.sort != Sort::Name {
        return Err(Diagnostic::error(
            "the macro assigns to this argument, so it must be a variable",
            variable.origin,
        ));
    }
    (assignment.variable.text, assignment.variable.span) = (variable.text, variable.origin);
    let mut path = Block::default();
    path.block(&rest).block(&assignment.path);
    assignment.path = path;
    Ok(())
}
