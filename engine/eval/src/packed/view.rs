//! What a quantifier sees of a set or map, as one code.
//!
//! A set of messages has about as many values as there are states, but most quantifiers dismiss most messages at a
//! glance: `\E m \in msgs : m.type = "1b" /\ ...`. A *view* is the rest, which repeats.

use rustc_hash::FxHashMap;
use trawl_interp::Machine;
use trawl_ir::{NodeId, Op, Shape, Slot, Unary};
use trawl_value::{Hash, Val, hash};

/// The start of a quantifier's body, as far as it reads nothing of the state but a few leaves.
pub struct Filter<'h> {
    pub slot: Slot,
    pub body: NodeId,
    /// An element for which the body has this value makes no difference.
    pub neutral: bool,
    /// The bound names that the body may read.
    pub bindings: Vec<(Slot, Val<'h>)>,
    /// The leaves that it compares with, as in `m.term = term[self]`, by the nodes that read them.
    pub operands: Vec<(NodeId, Val<'h>)>,
}

pub struct View<'h> {
    pub part: u32,
    pub signature: u64,
    /// With none, every entry is included.
    filter: Option<Filter<'h>>,
    /// It tells only how many entries are present.
    pub counts: bool,
    /// By the sum of the tokens of the cells that it includes. They count from 1.
    pub codes: FxHashMap<Hash, u16>,
}

impl<'h> Filter<'h> {
    /// Equal filters have equal names.
    pub fn name(&self) -> Hash {
        let start = Hash(self.body.index() as u64 + 1, u64::from(self.slot) << 1 | u64::from(self.neutral));
        let start = hash::mix(hash::ELEMENT, start);
        let add =
            |name, (slot, value): (Slot, Val)| hash::mix(name + Hash(slot.into(), 0), hash::element(value));
        let operands = self.operands.iter().map(|&(node, value)| (node.index() as Slot, value));
        self.bindings.iter().copied().chain(operands).fold(start, add)
    }

    pub fn values(&mut self) -> impl Iterator<Item = &mut Val<'h>> {
        self.bindings
            .iter_mut()
            .map(|(_, value)| value)
            .chain(self.operands.iter_mut().map(|(_, value)| value))
    }

    /// A node's truth, if that follows from the slots that have values.
    fn settles(&self, machine: &mut Machine<'h>, node: NodeId) -> Option<bool> {
        let code = machine.env.code;
        let is_closed = |machine: &Machine<'h>, node| {
            code[node].shape != Shape::Generates
                && !code.footprint(node).reads_any(|&slot| machine.env.slots[slot as usize].is_none())
        };
        match code[node].op {
            _ if is_closed(machine, node) => machine.ways(node).ok().map(|ways| ways > 0),
            // An action goes on to the other disjuncts after a true one.
            Op::Or(_) if !self.neutral => None,
            Op::And(ref all) | Op::Or(ref all) => {
                let decisive = matches!(code[node].op, Op::Or(_));
                let mut truths = all.iter().map(|&each| self.settles(machine, each));
                truths.find(|&truth| truth != Some(!decisive)).unwrap_or(Some(!decisive))
            }
            Op::If(condition, yes, no) => {
                let arm = if self.settles(machine, condition)? { yes } else { no };
                self.settles(machine, arm)
            }
            Op::Binary(op, a, b) => {
                let mut value = |node| match self.operands.iter().find(|(known, _)| *known == node) {
                    Some(&(_, value)) => Some(value),
                    None => is_closed(machine, node).then(|| machine.eval(node).ok())?,
                };
                let (a, b) = (value(a)?, value(b)?);
                machine.binary(op, a, b).and_then(|value| machine.truth(value)).ok()
            }
            Op::Unary(Unary::Not, operand) => self.settles(machine, operand).map(|truth| !truth),
            Op::Bind(slot, value, body) if is_closed(machine, value) => {
                machine.env.slots[slot as usize] = Some(machine.eval(value).ok()?);
                self.settles(machine, body)
            }
            Op::Let(_, body) => self.settles(machine, body),
            Op::Memo(ref memo) => self.settles(machine, memo.body),
            _ => None,
        }
    }
}

impl<'h> View<'h> {
    pub fn new(part: u32, signature: u64, filter: Option<Filter<'h>>, counts: bool) -> Self {
        Self { part, signature, filter, counts, codes: FxHashMap::default() }
    }

    /// Whether an element may make a difference.
    pub fn includes(&self, machine: &mut Machine<'h>, key: Val<'h>) -> bool {
        let Some(filter) = &self.filter else { return true };
        let (slots, islands) = (machine.env.slots.to_vec(), std::mem::take(&mut machine.env.islands));
        machine.env.slots.fill(None);
        for &(slot, value) in filter.bindings.iter().chain([&(filter.slot, key)]) {
            machine.env.slots[slot as usize] = Some(value);
        }
        // The key may have been only tested for, and never be in the set.
        let truth = machine.speculate(|machine| filter.settles(machine, filter.body));
        machine.env.slots.copy_from_slice(&slots);
        machine.env.islands = islands;
        truth != Some(filter.neutral)
    }
}
