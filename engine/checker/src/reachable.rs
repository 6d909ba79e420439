//! The expressions of a program that others lead to.

use std::collections::HashSet;

use trawl_model::{ExprId, ExprKind, Program};

/// The roots, their parts, and the bodies of all definitions that those use.
pub fn from(program: &Program, roots: impl IntoIterator<Item = ExprId>) -> impl Iterator<Item = &ExprKind> {
    let (mut pending, mut seen) = (Vec::from_iter(roots), HashSet::new());
    std::iter::from_fn(move || {
        let kind = &program[std::iter::from_fn(|| pending.pop()).find(|&expr| seen.insert(expr))?].kind;
        pending.extend(kind.children());
        if let ExprKind::Call(def, _) | ExprKind::Operator(def) = kind {
            pending.push(program[*def].body);
        }
        Some(kind)
    })
}
