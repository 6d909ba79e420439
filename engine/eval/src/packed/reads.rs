//! The parts of a state that an expression may read, by its footprint.

use trawl_ir::{Code, Footprint, Key, Selector, Slot};
use trawl_value::Val;

use crate::layout::Layout;

/// The leaves, sets and maps, sorted. `bound` gives the values of the names that are known.
pub fn parts_read<'h>(
    code: &'h Code,
    layout: &Layout<'h>,
    footprint: &Footprint,
    bound: impl Fn(Slot) -> Option<Val<'h>>,
) -> Vec<u32> {
    let (mut parts, is_variable) = (Vec::new(), |slot: Slot| (slot as usize) < layout.variables);
    for path in &footprint.reads {
        let child = |part: u32, selector: &Selector| match *selector {
            Selector::At(Key::Const(key)) => layout.child(part, code.module.constants.get(key)).ok_or(part),
            Selector::At(Key::Slot(slot)) => bound(slot).and_then(|key| layout.child(part, key)).ok_or(part),
            _ => Err(part),
        };
        if is_variable(path.root) {
            layout.ends(
                path.selectors.iter().try_fold(path.root, child).unwrap_or_else(|part| part),
                &mut parts,
            );
        }
        for selector in &path.selectors {
            if let Some(Key::Slot(slot)) = selector.key()
                && is_variable(slot)
            {
                layout.ends(slot, &mut parts);
            }
        }
    }
    parts.sort_unstable();
    parts.dedup();
    parts
}
