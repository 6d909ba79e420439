//! Turns a conjunct that leaves a variable one value into an assignment: `e = x'`, `<<x', y'>> = e`, `x'` and `~x'`.
//!
//! It does so only where the variable is sure to have no value yet, which TLC reports as an error.

use std::collections::BTreeSet;

use trawl_syntax::Span;
use trawl_value::{ConstId, Val, ValueKind};

use crate::code::Code;
use crate::module::Role;
use crate::node::{Binary, Loop, NodeId, Op, Quantifier, Shape, Slot, Unary};

/// The variables that are sure to have no value.
type Open = BTreeSet<Slot>;

pub(super) fn run(code: &mut Code) {
    if !code.module.banks.is_empty() {
        code.map_nodes(|code, node| match code[node].op.clone() {
            Op::Enabled(bank, action) => match oriented(code, action, &mut bank.clone().collect()) {
                same if same == action => node,
                action => code.add_like(node, Op::Enabled(bank, action)),
            },
            _ => node,
        });
    }
    let (next, mut done) = (code.module.next_state(), rustc_hash::FxHashMap::default());
    code.map_entries(|code, node, root| {
        let bank = match root.map(|root| code.module.roots[root].role) {
            Some(Role::Init) => 0..next.start,
            Some(Role::Action) => next.clone(),
            _ => return node,
        };
        *done.entry((node, bank.start)).or_insert_with(|| oriented(code, node, &mut bank.collect()))
    });
}

fn oriented(code: &mut Code, node: NodeId, open: &mut Open) -> NodeId {
    if !code.footprint(node).reads_any(|slot| open.contains(slot)) {
        return node;
    }
    let span = code[node].span;
    let op = match code[node].op.clone() {
        Op::And(all) => Op::And(all.iter().map(|&each| oriented(code, each, open)).collect()),
        Op::Or(all) => Op::Or(alternatives(code, &all, open)),
        Op::If(condition, yes, no) => {
            let arms = alternatives(code, &[yes, no], open);
            Op::If(condition, arms[0], arms[1])
        }
        Op::Let(lazies, body) => Op::Let(lazies, oriented(code, body, open)),
        Op::Bind(slot, value, body) => Op::Bind(slot, value, oriented(code, body, open)),
        Op::Loop(each) if matches!(each.quantifier, Quantifier::Exists | Quantifier::Forall) => {
            Op::Loop(Box::new(Loop { body: oriented(code, each.body, open), ..*each }))
        }
        op => {
            let mut all = Vec::new();
            match op {
                _ if !code.is_pure(node) => {}
                Op::Binary(Binary::Equal, a, b) => equate(code, [a, b], span, open, &mut all),
                Op::Assign { variable, value, .. } if !open.contains(&variable) => {
                    let held = code.add(Op::Slot(variable), span);
                    equate(code, [held, value], span, open, &mut all);
                }
                Op::Slot(_) => {
                    let truth = code.add(Op::Const(ConstId::TRUE), span);
                    equate(code, [node, truth], span, open, &mut all);
                }
                Op::Unary(Unary::Not, variable) if matches!(code[variable].op, Op::Slot(_)) => {
                    let truth = code.add(Op::Const(ConstId::FALSE), span);
                    equate(code, [variable, truth], span, open, &mut all);
                }
                _ => {}
            }
            match op {
                Op::Pick(_, set) if is_infinite(code, set) => {}
                Op::Assign { variable, .. } | Op::Pick(variable, _) => drop(open.remove(&variable)),
                // What a routine assigns is not known yet.
                _ if code[node].shape == Shape::Generates => open.clear(),
                _ => {}
            }
            Op::And([all, vec![node]].concat())
        }
    };
    match &op {
        Op::And(all) if all[..] == [node] => node,
        _ if op.operands() == code[node].op.operands() => node,
        _ => code.add(op, span),
    }
}

/// Such a set gives its variable no value.
fn is_infinite(code: &Code, set: NodeId) -> bool {
    use ValueKind::{Integers, Naturals, Sequences, Strings};
    code.module
        .constant(set)
        .is_some_and(|set| matches!(set.kind(), Naturals | Integers | Strings | Sequences))
}

fn alternatives(code: &mut Code, arms: &[NodeId], open: &mut Open) -> Vec<NodeId> {
    let before = open.clone();
    let arm = |&arm: &NodeId| {
        let mut own = before.clone();
        let arm = oriented(code, arm, &mut own);
        open.retain(|slot| own.contains(slot));
        arm
    };
    arms.iter().map(arm).collect()
}

/// Adds the assignments that follow if two expressions are equal.
fn equate(code: &mut Code, sides: [NodeId; 2], span: Span, open: &mut Open, all: &mut Vec<NodeId>) {
    for [pattern, value] in [sides, [sides[1], sides[0]]] {
        match code[pattern].op.clone() {
            Op::Slot(variable)
                if open.contains(&variable)
                    && !code.footprint(value).reads_any(|slot| open.contains(slot)) =>
            {
                open.remove(&variable);
                all.push(code.add(Op::Assign { variable, value, unchanged: false }, span));
            }
            Op::Table(domain, parts) if code.footprint(pattern).reads_any(|slot| open.contains(slot)) => {
                for (at, &part) in parts.iter().enumerate() {
                    let value = match (&code[value].op, domain) {
                        (Op::Table(keys, values), _) if *keys == domain && values.len() == parts.len() => {
                            values[at]
                        }
                        (_, domain) => {
                            let constants = &mut code.module.constants;
                            let key = match domain {
                                Some(domain) => constants.add_item(domain, at),
                                None => constants.add_immediate(Val::int(at as i32 + 1)),
                            };
                            let key = code.add(Op::Const(key), span);
                            code.add(Op::Binary(Binary::Apply, value, key), span)
                        }
                    };
                    equate(code, [part, value], span, open, all);
                }
            }
            _ => {}
        }
    }
}
