//! Puts each lazy value that is read once at most in the place of its read, which spares its slot.

use crate::code::Code;
use crate::node::Op;

pub(super) fn run(code: &mut Code) {
    code.map_nodes(|code, node| {
        let is_shared = |slot: &u32| code.module.lazies[slot];
        match &code[node].op {
            Op::Lazy(slot, body) if !is_shared(slot) => *body,
            Op::Let(slots, body) if !slots.iter().any(is_shared) => *body,
            Op::Let(slots, body) if !slots.iter().all(is_shared) => {
                code.add_like(node, Op::Let(slots.iter().copied().filter(is_shared).collect(), *body))
            }
            _ => node,
        }
    });
}
