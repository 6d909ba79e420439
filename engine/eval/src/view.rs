//! A VIEW under SYMMETRY: one fingerprint for each orbit of views.
//!
//! The fingerprint is the least hash among the views of a state's images. Most views commute with the
//! permutations, so the images of one view serve, and those need not be built. A view that singles out a
//! model value does not commute, and permuting its result would merge states that differ.

use rustc_hash::FxHashSet;
use trawl_interp::Machine;
use trawl_ir::{Code, NodeId, Op, Quantifier};
use trawl_value::{Hash, MODEL_VALUES, Res, Val, Vals, ValueKind, hash};

use crate::symmetry::{Group, Orbits};

/// This sets the keys of images apart from others in the cache.
const IMAGES: Hash = Hash(0x7b54_a41d_c25a_59b5, 0x9c30_d539_2af2_6013);

fn is_fixed(value: Val) -> bool {
    value.flags() & MODEL_VALUES == 0 || value.kind() == ValueKind::Name
}

/// Whether the node is sure to commute with the group: it has no asymmetric constant, and nothing
/// in it depends on the order of model values.
pub fn commutes(code: &Code, node: NodeId, orbits: &mut Orbits<'_>, visited: &mut FxHashSet<NodeId>) -> bool {
    if !visited.insert(node) {
        return true;
    }
    let itself = match &code[node].op {
        Op::Const(value) => is_symmetric(code.module.constants.get(*value), orbits),
        Op::Table(domain, _) => domain.is_none_or(|domain| is_fixed(code.module.constants.get(domain))),
        Op::Loop(each) => each.quantifier != Quantifier::Choose,
        Op::Call { .. } | Op::Builtin(..) | Op::Enabled(..) | Op::Compose(..) => false,
        _ => true,
    };
    itself && code[node].op.operands().into_iter().all(|operand| commutes(code, operand, orbits, visited))
}

fn is_symmetric(value: Val, orbits: &mut Orbits<'_>) -> bool {
    match value.kind() {
        _ if !value.is_symbolic() => orbits.is_symmetric(value),
        ValueKind::Filter | ValueKind::Lambda => false,
        _ => value.keys().iter().chain(value.items()).all(|&part| is_symmetric(part, orbits)),
    }
}

impl Group {
    /// Evaluates the view in each image of the current state. Where the view commutes, the result is
    /// that of [`Orbits::fingerprint_of_value`].
    pub fn least_view<'h>(&self, machine: &mut Machine<'h>, view: NodeId) -> Res<Hash> {
        if let Some(mut refiner) = self.refiner() {
            // A group is listed unless its view commutes.
            return machine
                .eval(view)
                .and_then(|value| machine.explicit(value))
                .map(|value| refiner.fingerprint(&[value]));
        }
        let (mark, mut least) = (machine.arena.mark(), Hash(u64::MAX, u64::MAX));
        let read = machine.env.code.footprint(view).slots().into_iter();
        let state: Vec<_> = read.filter_map(|slot| Some((slot, machine.env.slots[slot as usize]?))).collect();
        for permutation in 0..self.len() as u32 {
            machine.tick()?;
            for &(slot, value) in &state {
                machine.env.slots[slot as usize] = Some(self.permuted(machine, value, permutation)?);
            }
            let value = machine.eval(view).and_then(|value| machine.explicit(value))?;
            least = least.min(hash::mix(hash::variable_salt(0), value.hash()));
            #[allow(unsafe_code)]
            // SAFETY: the state is older than the mark.
            unsafe {
                machine.collect(mark, &mut [])
            };
        }
        Ok(hash::mix(hash::ELEMENT, least))
    }

    #[inline]
    fn permuted<'h>(&self, machine: &mut Machine<'h>, value: Val<'h>, permutation: u32) -> Res<Val<'h>> {
        if !value.is_object() {
            return Ok(self.image(value, permutation as usize));
        } else if permutation == 0 || is_fixed(value) {
            return Ok(value);
        }
        let step = u64::from(permutation);
        let key = value.hash() + IMAGES + Hash(step, step.wrapping_mul(hash::KEY_MULTIPLIER));
        match machine.cache.get(key) {
            Some(image) => Ok(image),
            None => self.build(machine, value, permutation).map(|image| machine.store(key, image)),
        }
    }

    fn build<'h>(&self, machine: &mut Machine<'h>, value: Val<'h>, permutation: u32) -> Res<Val<'h>> {
        machine.check_stack()?;
        let mut items = Vals::new();
        for &item in value.items() {
            items.push(self.permuted(machine, item, permutation)?);
        }
        match value.header().domain {
            None if value.kind() == ValueKind::Set => machine.explicit_set(&mut items),
            Some(domain) if !is_fixed(domain) => {
                let (keys, mut values) = (self.permuted(machine, domain, permutation)?, items.clone());
                for (&key, &item) in domain.items().iter().zip(&items) {
                    let key = self.permuted(machine, key, permutation)?;
                    if let Some(at) = machine.find(keys.items(), key)? {
                        values[at] = item;
                    }
                }
                machine.table(Some(keys), &values)
            }
            domain => machine.table(domain, &items),
        }
    }
}
