//! Fingerprints of packed states: the same numbers that their values give, with no value built.
//!
//! A table's hash is a sum of terms, and goes into its holder's sum through one mix. So the state is a tree of sums,
//! and a change costs a mix for each sum above it. Under SYMMETRY each sum has a *lane* for each permutation.

use trawl_ir::{Code, NodeId, Op};
use trawl_value::{Hash, MODEL_VALUES, Val, ValueKind, hash};

use super::wide::{WIDTH, Wide};
use crate::layout::{Form, Layout};
use crate::symmetry::Group;

/// The sum of the whole state.
const ROOT: u16 = 0;
/// Takes the terms of the variables that the VIEW leaves out.
pub const UNVIEWED: u16 = 1;

/// Fewer lanes are faster one by one.
const LEAST_WIDE: usize = 6;

/// One sum. It comes after the sum that it goes into.
#[derive(Clone, Copy)]
pub struct Node {
    pub above: u16,
    /// Before any cell has added to it.
    pub empty: Hash,
}

/// The tree of sums for one layout.
pub struct Hashing<'h> {
    group: Option<&'h Group>,
    /// With `wide` they fill whole blocks, and the spare ones repeat the first permutations.
    pub lanes: usize,
    pub wide: Option<Wide>,
    pub nodes: Vec<Node>,
    /// By node and lane.
    pub salts: Vec<Hash>,
    /// By part: the sum that takes its cells' terms, and a leaf's salt in each lane.
    targets: Vec<(u16, Vec<Hash>)>,
}

/// Whether a VIEW only arranges constants and variables, each at most once, in tuples and records.
pub fn is_arrangement(code: &Code, view: NodeId, seen: &mut Vec<u32>) -> bool {
    match &code[view].op {
        Op::Slot(slot) if !seen.contains(slot) => {
            seen.push(*slot);
            true
        }
        Op::Table(domain, items) => {
            let is_fixed = |domain| code.module.constants.get(domain).flags() & MODEL_VALUES == 0;
            domain.is_none_or(is_fixed) && items.iter().all(|&item| is_arrangement(code, item, seen))
        }
        Op::Memo(memo) => is_arrangement(code, memo.body, seen),
        _ => code
            .module
            .constant(view)
            .is_some_and(|value| value.flags() & MODEL_VALUES == 0 && !value.is_symbolic()),
    }
}

impl<'h> Hashing<'h> {
    /// A `view` must be an arrangement, and a `group` must be listed.
    pub fn new(layout: &Layout<'h>, code: &'h Code, view: Option<NodeId>, group: Option<&'h Group>) -> Self {
        let permutations = group.map_or(1, Group::len);
        let wide = Wide::detect().filter(|_| permutations >= LEAST_WIDE);
        let lanes = permutations.next_multiple_of(wide.map_or(1, |_| WIDTH));
        let (nodes, salts) =
            (vec![Node { above: UNVIEWED, empty: Hash(0, 0) }; 2], vec![Hash(0, 0); 2 * lanes]);
        let mut this = Self { group, lanes, wide, nodes, salts, targets: Vec::new() };
        let own = |at| (if view.is_some() { UNVIEWED } else { ROOT }, hash::variable_salt(at));
        let mut variables: Vec<_> = (0..layout.variables).map(own).collect();
        if let Some(view) = view {
            let salt = if group.is_some() { hash::variable_salt(0) } else { hash::ELEMENT };
            this.add_view(code, view, (ROOT, salt), &mut variables);
        }
        for (at, part) in layout.parts.iter().enumerate() {
            let (above, salts) = match part.holder {
                Some((holder, key)) => {
                    (this.target(holder), (0..lanes).map(|lane| this.key_salt(key, lane)).collect())
                }
                None => (variables[at].0, vec![variables[at].1; lanes]),
            };
            let kind = if part.form == Form::Map { ValueKind::Function } else { part.blank.kind() };
            let is_sum = part.form != Form::Leaf && above != UNVIEWED;
            let target = if is_sum { this.add_node(above, kind, &salts) } else { above };
            this.targets.push((target, salts));
        }
        this
    }

    fn add_node(&mut self, above: u16, kind: ValueKind, salts: &[Hash]) -> u16 {
        self.nodes.push(Node { above, empty: hash::empty(kind) });
        self.salts.extend_from_slice(salts);
        self.nodes.len() as u16 - 1
    }

    fn add_view(&mut self, code: &Code, view: NodeId, place: (u16, Hash), variables: &mut [(u16, Hash)]) {
        match &code[view].op {
            Op::Slot(slot) => variables[*slot as usize] = place,
            Op::Memo(memo) => self.add_view(code, memo.body, place, variables),
            Op::Table(domain, items) => {
                let keys = domain.map_or(&[][..], |domain| code.module.constants.get(domain).items());
                let key = |at: usize| keys.get(at).copied().unwrap_or(Val::int(at as i32 + 1));
                let is_tuple = (0..items.len()).all(|at| key(at) == Val::int(at as i32 + 1));
                let kind = if is_tuple { ValueKind::Tuple } else { ValueKind::Function };
                let node = self.add_node(place.0, kind, &vec![place.1; self.lanes]);
                for (at, &item) in items.iter().enumerate() {
                    self.add_view(code, item, (node, hash::key_salt(key(at))), variables);
                }
            }
            _ => {
                let (constant, holder) = (code.module.constant(view), &mut self.nodes[place.0 as usize]);
                holder.empty =
                    holder.empty + hash::mix(place.1, constant.expect("the view is an arrangement").hash());
            }
        }
    }

    /// The sum that takes the terms of a part's cells.
    pub fn target(&self, part: u32) -> u16 {
        self.targets[part as usize].0
    }

    /// The sum that another goes into, unless that is the root.
    pub fn above(&self, node: u16) -> Option<u16> {
        (node > UNVIEWED).then(|| self.nodes[node as usize].above)
    }

    /// The hash of a value's image.
    fn image(&self, value: Val<'h>, lane: usize) -> Hash {
        let Some(group) = self.group.filter(|_| lane > 0 && value.flags() & MODEL_VALUES != 0) else {
            return value.hash();
        };
        let term = |(at, &item): (usize, &Val<'h>)| {
            let salt = if value.is_table() { self.key_salt(value.key(at), lane) } else { hash::ELEMENT };
            hash::mix(salt, self.image(item, lane))
        };
        match value.kind() {
            ValueKind::Immediate => group.image(value, lane % group.len()).hash(),
            ValueKind::Name => value.hash(),
            kind => trawl_syntax::deeper(|| {
                value.items().iter().enumerate().map(term).fold(hash::empty(kind), |sum, term| sum + term)
            }),
        }
    }

    fn key_salt(&self, key: Val<'h>, lane: usize) -> Hash {
        match self.group {
            _ if key.is_object() => hash::object_key_salt(self.image(key, lane)),
            Some(group) => hash::key_salt(group.image(key, lane % group.len())),
            None => hash::key_salt(key),
        }
    }

    fn leaf_term(&self, part: u32, value: Val<'h>, lane: usize) -> Hash {
        hash::mix(self.targets[part as usize].1[lane], self.image(value, lane))
    }

    /// A leaf's term in the skeleton.
    pub fn blank_term(&self, part: u32, lane: usize) -> Hash {
        self.leaf_term(part, Val::FALSE, lane)
    }

    /// Adds a cell's term in each lane, less the one that it has in the skeleton. A leaf has no key.
    pub fn add_terms(
        &self,
        (part, form): (u32, Form),
        key: Option<Val<'h>>,
        value: Val<'h>,
        out: &mut Vec<Hash>,
    ) {
        out.extend((0..self.lanes).map(|lane| match key {
            None => self.leaf_term(part, value, lane) - self.blank_term(part, lane),
            Some(key) if form == Form::Set => hash::mix(hash::ELEMENT, self.image(key, lane)),
            Some(key) => hash::mix(self.key_salt(key, lane), self.image(value, lane)),
        }));
    }
}
