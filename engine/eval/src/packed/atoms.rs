//! The cells that a step may change if a formula is to hold of it. Most step atoms are about another action, and
//! are false at a glance.

use trawl_ir::{Binary, Code, NodeId, Op, Quantifier};

use super::dictionary::Dictionary;

/// The signature of those cells.
pub fn may_change<'h>(code: &'h Code, dictionary: &Dictionary<'h>, node: NodeId) -> u64 {
    let mut parts = Vec::new();
    let frames = frames(code, dictionary, node, &mut { MOST_NODES });
    frames.into_iter().enumerate().for_each(|(variable, frame)| match frame {
        Some(own) => own.into_iter().for_each(|part| dictionary.layout.ends(part, &mut parts)),
        None => dictionary.layout.ends(variable as u32, &mut parts),
    });
    parts.into_iter().fold(0, |all, part| all | dictionary.cells[part as usize].signature)
}

/// A formula with more nodes than this may change anything that the rest of it does not rule out.
const MOST_NODES: u32 = 4096;

/// By variable: the parts of it that may change, or `None` for all.
fn frames<'h>(
    code: &'h Code,
    dictionary: &Dictionary<'h>,
    node: NodeId,
    fuel: &mut u32,
) -> Vec<Option<Vec<u32>>> {
    let width = dictionary.layout.variables;
    let mut found = vec![None; width];
    let Some(less) = fuel.checked_sub(1) else { return found };
    *fuel = less;
    let mut of = |node: &NodeId| trawl_syntax::deeper(|| frames(code, dictionary, *node, fuel));
    let either = |a: Vec<Option<Vec<u32>>>, b: Vec<_>| {
        a.into_iter().zip(b).map(|(a, b)| Some([a?, b?].concat())).collect()
    };
    match &code[node].op {
        Op::And(all) => {
            for frames in all.iter().map(of) {
                found.iter_mut().zip(frames).for_each(|(known, frame)| *known = known.take().or(frame));
            }
        }
        Op::Or(all) => found = all.iter().map(of).reduce(either).unwrap_or(found),
        Op::If(_, yes, no) => found = either(of(yes), of(no)),
        Op::Let(_, body) | Op::Bind(_, _, body) | Op::Lazy(_, body) => found = of(body),
        Op::Memo(memo) => found = of(&memo.body),
        Op::Loop(each) if each.quantifier == Quantifier::Exists => found = of(&each.body),
        Op::Binary(Binary::Equal, next, value) => {
            if let Op::Slot(slot) = code[*next].op
                && let Some(variable) =
                    (slot as usize).checked_sub(width).filter(|&variable| variable < width)
            {
                found[variable] = replaced(code, dictionary, variable as u32, *value);
            }
        }
        _ => {}
    }
    found
}

/// The parts in which a value may differ from a variable's.
fn replaced<'h>(
    code: &'h Code,
    dictionary: &Dictionary<'h>,
    variable: u32,
    value: NodeId,
) -> Option<Vec<u32>> {
    match &code[value].op {
        Op::Slot(slot) => (*slot == variable).then(Vec::new),
        Op::Memo(memo) => replaced(code, dictionary, variable, memo.body),
        Op::Except(function, update) => {
            let mut part = variable;
            for &key in &update.path {
                let Some(child) =
                    code.module.constant(key).and_then(|key| dictionary.layout.child(part, key))
                else {
                    break;
                };
                part = child;
            }
            replaced(code, dictionary, variable, *function).map(|parts| [parts, vec![part]].concat())
        }
        _ => None,
    }
}
