//! Keeps a filter of a large set as a closure where it is only asked for members: on the right of `\in` or
//! `\subseteq`, or within a set there that is not enumerated either.

use rustc_hash::FxHashMap;
use trawl_value::{MODEST, Val, ValueKind};

use crate::code::Code;
use crate::node::{Binary, Deferral, Loop, NodeId, Op, Quantifier, Unary};

/// A constant that lowering has listed is filtered at once, up to this many elements.
const FEW: usize = 256;

pub(super) fn run(code: &mut Code) {
    if !code
        .module
        .nodes()
        .iter()
        .any(|node| matches!(&node.op, Op::Loop(each) if is_large_filter(code, each)))
    {
        return;
    }
    let mut done = FxHashMap::default();
    code.map_nodes(|code, node| match code[node].op {
        Op::Binary(op @ (Binary::In | Binary::SubsetEq), left, set) => match deferred(code, set, &mut done) {
            same if same == set => node,
            set => code.add_like(node, Op::Binary(op, left, set)),
        },
        _ => node,
    });
}

fn is_large_filter(code: &Code, each: &Loop) -> bool {
    each.quantifier == Quantifier::Filter
        && code.is_pure(each.body)
        && is_large(code, each.domain, each.deferral)
}

/// Whether a set may be large, and is either one that TLC does not list or too large for that.
fn is_large(code: &Code, set: NodeId, deferral: Deferral) -> bool {
    let length = |ends: &[Val]| i64::from(ends[1].payload() as i32) - i64::from(ends[0].payload() as i32);
    match (&code[set].op, code.module.constant(set)) {
        (_, Some(set)) if set.kind() == ValueKind::Interval => length(set.items()) > MODEST as i64,
        (_, Some(set)) => set.is_symbolic() || (deferral == Deferral::OnError && set.items().len() > FEW),
        (Op::Lazy(_, body), _) => is_large(code, *body, deferral),
        (Op::Loop(each), _) => is_large_filter(code, each),
        (Op::Builtin(builtin, _), _) => matches!(builtin.name, "kSubset" | "Permutations" | "SetToSeqs"),
        (op, _) => {
            matches!(op, Op::Unary(Unary::Subsets | Unary::Product, _) | Op::Binary(Binary::Functions, ..))
        }
    }
}

fn deferred(code: &mut Code, set: NodeId, done: &mut FxHashMap<NodeId, NodeId>) -> NodeId {
    if let Some(&known) = done.get(&set) {
        return known;
    }
    let asked = match code[set].op.clone() {
        Op::Loop(each) if is_large_filter(code, &each) => {
            let domain = deferred(code, each.domain, done);
            let new =
                code.add_like(set, Op::Loop(Box::new(Loop { domain, deferral: Deferral::Always, ..*each })));
            return *done.entry(set).or_insert(new);
        }
        // Its other uses may enumerate it, so they keep its slot.
        Op::Lazy(_, body) => {
            let new = deferred(code, body, done);
            return *done.entry(set).or_insert(if new == body { set } else { new });
        }
        Op::Binary(Binary::Cup | Binary::Cap | Binary::Minus, a, b) | Op::If(_, a, b) => vec![a, b],
        Op::Binary(Binary::Insert | Binary::Remove, a, _) | Op::Binary(Binary::Functions, _, a) => vec![a],
        Op::Unary(Unary::Subsets | Unary::Sequences | Unary::Product, a)
        | Op::Let(_, a)
        | Op::Bind(_, _, a) => vec![a],
        // The axes of a product.
        Op::Table(_, axes) => axes,
        _ => Vec::new(),
    };
    let new = code.map_operands(
        set,
        |code, part| if asked.contains(&part) { deferred(code, part, done) } else { part },
    );
    *done.entry(set).or_insert(new)
}
