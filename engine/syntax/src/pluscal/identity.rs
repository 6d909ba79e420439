//! `self` in a process that is declared with `=`. Its actions have no such parameter, so the identifier is written in.

use rustc_hash::FxHashSet;

use super::algorithm::*;
use super::block::{Block, Role};
use super::macros::Scope;
use super::options::Dialect;

pub(super) fn replace_self(algorithm: &mut Algorithm) {
    let dialect = algorithm.dialect;
    for Routine { identity, variables, body, .. } in &mut algorithm.processes {
        let (Some(Choice { is_set: false, value }), Dialect::Correct) = (identity, dialect) else { continue };
        variables.iter_mut().for_each(|variable| replace_in(&mut variable.initial.value, value));
        replace_among(body, value);
    }
}

fn replace_among(statements: &mut [Statement], identity: &Block) {
    for statement in statements {
        statement.expressions_mut().into_iter().for_each(|expression| replace_in(expression, identity));
        if !matches!(&statement.kind, StatementKind::With(name, ..) if name.text == "self") {
            statement.bodies_mut().iter_mut().for_each(|body| replace_among(body, identity));
        }
    }
}

fn replace_in(expression: &mut Block, identity: &Block) {
    if !expression.mentions("self") {
        return;
    }
    let (variables, taken) = (FxHashSet::default(), FxHashSet::default());
    let scope =
        Scope { dialect: Dialect::Correct, variables, may_be_defined: &|_| true, taken, withs: Vec::new() };
    let (mut marked, mut result) = (expression.clone(), Block::default());
    // A selector such as `[self]` is an expression only after a name.
    let is_selector = marked.is_path() && matches!(&*marked.words[0].text, "[" | ".");
    scope.assign_roles(&mut marked, if is_selector { "f" } else { "" }, &[]);
    result.rewrite(&marked, |out, word, _| {
        out.origin = word.origin;
        match word.text == "self" && word.role == Role::Free {
            true if identity.words.len() == 1 => out.block(identity),
            true => out.text("(").block(identity).text(")"),
            false => out.add(word),
        };
    });
    *expression = result;
}
