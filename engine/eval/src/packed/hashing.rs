//! Fingerprints of packed states: the same numbers that their values give, with no value built.
//!
//! A table's hash is a sum of terms, and goes into its holder's sum through one mix. So the state is a tree of sums,
//! and a change costs a mix for each sum above it. Under SYMMETRY each sum has a *lane* for each permutation.

use trawl_ir::{Code, NodeId, Op};
use trawl_value::{Hash, MODEL_VALUES, Val, ValueKind, hash};

use crate::layout::{Form, Layout};
use crate::symmetry::Group;

/// The sum of the whole state.
const ROOT: u16 = 0;
/// Takes the terms of the variables that the VIEW leaves out.
pub const UNVIEWED: u16 = 1;

const EMPTY_FUNCTION: Hash = hash::empty(ValueKind::Function);
const EMPTY_TUPLE: Hash = hash::empty(ValueKind::Tuple);

/// One sum. It comes after the sum that it goes into.
#[derive(Clone, Copy)]
struct Node {
    above: u16,
    empty: Hash,
}

/// The tree of sums for one layout.
pub struct Hashing<'h> {
    group: Option<&'h Group>,
    pub lanes: usize,
    nodes: Vec<Node>,
    /// By node and lane.
    salts: Vec<Hash>,
    /// By part: the sum that takes its cells' terms, and a leaf's salt in each lane.
    targets: Vec<(u16, Vec<Hash>)>,
}

/// Whether a VIEW only arranges variables, each at most once, in tuples and records.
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
        _ => false,
    }
}

/// An empty map is the empty tuple.
#[inline(always)]
fn term(salt: Hash, sum: Hash) -> Hash {
    if sum.0 == EMPTY_FUNCTION.0 { rare_term(salt, sum) } else { hash::mix(salt, sum) }
}

#[cold]
#[inline(never)]
fn rare_term(salt: Hash, sum: Hash) -> Hash {
    hash::mix(salt, if sum == EMPTY_FUNCTION { EMPTY_TUPLE } else { sum })
}

impl<'h> Hashing<'h> {
    /// A `view` must be an arrangement, and a `group` must be listed.
    pub fn new(layout: &Layout<'h>, code: &'h Code, view: Option<NodeId>, group: Option<&'h Group>) -> Self {
        let lanes = group.map_or(1, Group::len);
        let (nodes, salts) =
            (vec![Node { above: UNVIEWED, empty: Hash(0, 0) }; 2], vec![Hash(0, 0); 2 * lanes]);
        let mut this = Self { group, lanes, nodes, salts, targets: Vec::new() };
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
            _ => unreachable!("the view is an arrangement"),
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
            ValueKind::Immediate => group.image(value, lane).hash(),
            ValueKind::Name => value.hash(),
            kind => trawl_syntax::deeper(|| {
                value.items().iter().enumerate().map(term).fold(hash::empty(kind), |sum, term| sum + term)
            }),
        }
    }

    fn key_salt(&self, key: Val<'h>, lane: usize) -> Hash {
        match self.group {
            _ if key.is_object() => hash::object_key_salt(self.image(key, lane)),
            Some(group) => hash::key_salt(group.image(key, lane)),
            None => hash::key_salt(key),
        }
    }

    fn leaf_term(&self, part: u32, value: Val<'h>, lane: usize) -> Hash {
        hash::mix(self.targets[part as usize].1[lane], self.image(value, lane))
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
            None => self.leaf_term(part, value, lane) - self.leaf_term(part, Val::FALSE, lane),
            Some(key) if form == Form::Set => hash::mix(hash::ELEMENT, self.image(key, lane)),
            Some(key) => hash::mix(self.key_salt(key, lane), self.image(value, lane)),
        }));
    }
}

/// One sum in one lane.
#[derive(Clone, Copy)]
struct Lane {
    sum: Hash,
    /// What it gives the sum above.
    term: Hash,
    salt: Hash,
    /// What a fingerprint under way has passed up to it. It is zero between two.
    carried: Hash,
}

/// A sum that an edit changes, and the one that it goes into.
#[derive(Clone, Copy)]
pub struct Update {
    pub node: u16,
    pub above: u16,
}

/// The sums of one state. The methods take the number of lanes, so that their loops unroll where it is a constant.
pub struct Sums {
    /// By node and lane.
    lanes: Vec<Lane>,
    above: Vec<u16>,
}

/// A node's bit in a set of stale ones. The last stands for all further nodes.
#[inline(always)]
pub fn stale_bit(node: u16) -> u64 {
    1 << node.min(63)
}

impl Sums {
    /// Of the skeleton.
    pub fn new<'h>(hashing: &Hashing<'h>, layout: &Layout<'h>) -> Self {
        let (count, zero) = (hashing.lanes, Hash(0, 0));
        let lane = |(at, &salt): (usize, _)| Lane {
            sum: hashing.nodes[at / count].empty,
            term: zero,
            salt,
            carried: zero,
        };
        let above = hashing.nodes.iter().map(|node| node.above).collect();
        let mut this = Self { lanes: hashing.salts.iter().enumerate().map(lane).collect(), above };
        for (part, _) in (0..).zip(&layout.parts).filter(|(_, own)| own.form == Form::Leaf) {
            let terms: Vec<_> = (0..count).map(|lane| hashing.leaf_term(part, Val::FALSE, lane)).collect();
            this.exchange(hashing.target(part), &vec![zero; count], &terms);
        }
        this.settle((0..hashing.nodes.len() as u16).fold(0, |all, node| all | stale_bit(node)), count);
        this
    }

    /// Replaces one cell's terms.
    #[inline(always)]
    pub fn exchange(&mut self, node: u16, old: &[Hash], new: &[Hash]) {
        let own = &mut self.lanes[node as usize * old.len()..][..old.len()];
        for lane in 0..old.len() {
            own[lane].sum = own[lane].sum + new[lane] - old[lane];
        }
    }

    /// The lanes of the sum that a node goes into, and its own.
    #[inline(always)]
    fn pair(&mut self, Update { node, above }: Update, lanes: usize) -> (&mut [Lane], &mut [Lane]) {
        let (earlier, own) = self.lanes.split_at_mut(node as usize * lanes);
        (&mut earlier[above as usize * lanes..][..lanes], &mut own[..lanes])
    }

    /// Returns the bit of the node above.
    #[inline(always)]
    fn pass_up(&mut self, node: u16, lanes: usize) -> u64 {
        let above = self.above[node as usize];
        let (outer, own) = self.pair(Update { node, above }, lanes);
        for lane in 0..lanes {
            let new = term(own[lane].salt, own[lane].sum);
            outer[lane].sum = outer[lane].sum + new - std::mem::replace(&mut own[lane].term, new);
        }
        stale_bit(above)
    }

    /// Passes the exchanges in these nodes up to the root.
    #[inline(always)]
    pub fn settle(&mut self, mut stale: u64, lanes: usize) {
        if stale >> 63 != 0 {
            stale = (63..self.above.len() as u16).rfold(stale, |all, node| all | self.pass_up(node, lanes))
                << 1
                >> 1;
        }
        while stale >> UNVIEWED > 1 {
            let node = stale.ilog2() as u16;
            stale = stale ^ 1 << node | self.pass_up(node, lanes);
        }
    }

    /// The fingerprint that the state would have if `deltas` were added: the lanes of each update, and then the root's.
    /// The updates descend, and include every sum that lies above one of them.
    #[inline(always)]
    pub fn fingerprint(&mut self, updates: &[Update], deltas: &[Hash], lanes: usize) -> u128 {
        let (deltas, last) = deltas.split_at(updates.len() * lanes);
        for (&update, deltas) in updates.iter().zip(deltas.chunks_exact(lanes)) {
            let (outer, own) = self.pair(update, lanes);
            for lane in 0..lanes {
                let sum = own[lane].sum + deltas[lane] + std::mem::take(&mut own[lane].carried);
                outer[lane].carried = outer[lane].carried + term(own[lane].salt, sum) - own[lane].term;
            }
        }
        let (root, last, mut least) = (&mut self.lanes[..lanes], &last[..lanes], u128::MAX);
        for lane in 0..lanes {
            least = least.min((root[lane].sum + last[lane] + std::mem::take(&mut root[lane].carried)).wide());
        }
        if lanes == 1 {
            least
        } else {
            hash::mix(hash::ELEMENT, Hash((least >> 64) as u64, least as u64)).wide()
        }
    }
}
