//! The sums of one packed state, from which its own fingerprint and its successors' follow.

use trawl_value::{Hash, ValueKind, hash};

use super::dictionary::{Change, Dictionary};
use super::hashing::{Hashing, UNVIEWED};
use super::wide::{WIDTH, Wide};
use crate::layout::{Form, Layout};

pub const EMPTY_FUNCTION: Hash = hash::empty(ValueKind::Function);
pub const EMPTY_TUPLE: Hash = hash::empty(ValueKind::Tuple);

/// An empty map is the empty tuple.
#[inline(always)]
pub fn term(salt: Hash, sum: Hash) -> Hash {
    if sum.0 == EMPTY_FUNCTION.0 { rare_term(salt, sum) } else { hash::mix(salt, sum) }
}

#[cold]
#[inline(never)]
fn rare_term(salt: Hash, sum: Hash) -> Hash {
    hash::mix(salt, if sum == EMPTY_FUNCTION { EMPTY_TUPLE } else { sum })
}

/// How the lanes are worked on: in so many blocks of `N`. Loops unroll where that number is a constant.
pub trait Lanes<const N: usize>: Copy {
    fn blocks(self) -> usize;

    fn terms(self, salts: [Hash; N], sums: [Hash; N]) -> [Hash; N];

    #[inline(always)]
    fn count(self) -> usize {
        N * self.blocks()
    }
}

impl Lanes<1> for usize {
    #[inline(always)]
    fn blocks(self) -> usize {
        self
    }

    #[inline(always)]
    fn terms(self, [salt]: [Hash; 1], [sum]: [Hash; 1]) -> [Hash; 1] {
        [term(salt, sum)]
    }
}

impl Lanes<WIDTH> for (Wide, usize) {
    #[inline(always)]
    fn blocks(self) -> usize {
        self.1
    }

    #[inline(always)]
    fn terms(self, salts: [Hash; WIDTH], sums: [Hash; WIDTH]) -> [Hash; WIDTH] {
        self.0.terms(salts, sums)
    }
}

/// Runs code with the [`Lanes`] of a [`Hashing`].
macro_rules! with_blocks {
    ($hashing:expr, |$lanes:ident| $body:expr) => {
        match ($hashing.wide, $hashing.lanes) {
            (None, count) => crate::lanes::with_lanes!(count, |$lanes| {
                let $lanes: usize = $lanes;
                $body
            }),
            (Some(wide), count) => wide.run(
                #[inline(always)]
                || match count / crate::packed::wide::WIDTH {
                    1 => {
                        let $lanes = (wide, 1);
                        $body
                    }
                    blocks => {
                        let $lanes = (wide, blocks);
                        $body
                    }
                },
            ),
        }
    };
}

pub(super) use with_blocks;

/// One sum in a block of lanes, and the places of what it holds.
type Block<const N: usize> = [[Hash; N]; 4];
const SUM: usize = 0;
/// What it gives the sum above.
const TERM: usize = 1;
const SALT: usize = 2;
/// What a fingerprint under way has passed up to it. It is zero between two.
const CARRIED: usize = 3;

/// `a + b - c`, lane by lane.
#[inline(always)]
fn moved<const N: usize>(mut a: [Hash; N], b: [Hash; N], c: [Hash; N]) -> [Hash; N] {
    for lane in 0..N {
        a[lane] = a[lane] + b[lane] - c[lane];
    }
    a
}

/// A block's sums with these deltas, and with what has been carried, which it takes.
#[inline(always)]
fn changed<const N: usize>(block: &mut Block<N>, mut deltas: [Hash; N]) -> [Hash; N] {
    let carried = std::mem::replace(&mut block[CARRIED], [Hash(0, 0); N]);
    for lane in 0..N {
        deltas[lane] = deltas[lane] + block[SUM][lane] + carried[lane];
    }
    deltas
}

/// A sum that an edit changes, and the one that it goes into.
#[derive(Clone, Copy)]
pub struct Update {
    pub node: u16,
    pub above: u16,
}

pub struct Sums {
    /// The blocks of each node in turn.
    hashes: Vec<Hash>,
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
        with_blocks!(hashing, |lanes| Self::in_blocks(hashing, layout, lanes))
    }

    #[inline(never)]
    fn in_blocks<'h, const N: usize>(
        hashing: &Hashing<'h>,
        layout: &Layout<'h>,
        lanes: impl Lanes<N>,
    ) -> Self {
        let (zero, mut hashes) = ([Hash(0, 0); N], Vec::new());
        for (at, &salts) in hashing.salts.as_chunks::<N>().0.iter().enumerate() {
            hashes.extend([[hashing.nodes[at / lanes.blocks()].empty; N], zero, salts, zero].as_flattened());
        }
        let mut this = Self { hashes, above: hashing.nodes.iter().map(|node| node.above).collect() };
        for (part, _) in (0..).zip(&layout.parts).filter(|(_, own)| own.form == Form::Leaf) {
            let terms: Vec<_> = (0..lanes.count()).map(|lane| hashing.blank_term(part, lane)).collect();
            this.exchange(hashing.target(part), &vec![Hash(0, 0); terms.len()], &terms, lanes);
        }
        this.settle((0..hashing.nodes.len() as u16).fold(0, |all, node| all | stale_bit(node)), lanes);
        this
    }

    #[inline(always)]
    fn blocks<const N: usize>(&mut self) -> &mut [Block<N>] {
        self.hashes.as_chunks_mut::<N>().0.as_chunks_mut().0
    }

    /// Replaces one cell's terms.
    #[inline(always)]
    pub fn exchange<const N: usize>(&mut self, node: u16, old: &[Hash], new: &[Hash], lanes: impl Lanes<N>) {
        let (old, new) =
            (&old.as_chunks::<N>().0[..lanes.blocks()], &new.as_chunks::<N>().0[..lanes.blocks()]);
        let own = &mut self.blocks::<N>()[node as usize * lanes.blocks()..][..lanes.blocks()];
        for at in 0..lanes.blocks() {
            own[at][SUM] = moved(own[at][SUM], new[at], old[at]);
        }
    }

    /// The blocks of the sum that a node goes into, and its own.
    #[inline(always)]
    fn pair<const N: usize>(
        &mut self,
        Update { node, above }: Update,
        blocks: usize,
    ) -> [&mut [Block<N>]; 2] {
        let (earlier, own) = self.blocks().split_at_mut(node as usize * blocks);
        [&mut earlier[above as usize * blocks..][..blocks], &mut own[..blocks]]
    }

    /// Returns the bit of the node above.
    #[inline(always)]
    fn pass_up<const N: usize>(&mut self, node: u16, lanes: impl Lanes<N>) -> u64 {
        let above = self.above[node as usize];
        let [outer, own] = self.pair(Update { node, above }, lanes.blocks());
        for at in 0..lanes.blocks() {
            let new = lanes.terms(own[at][SALT], own[at][SUM]);
            outer[at][SUM] = moved(outer[at][SUM], new, std::mem::replace(&mut own[at][TERM], new));
        }
        stale_bit(above)
    }

    /// Passes the exchanges in these nodes up to the root.
    #[inline(always)]
    pub fn settle<const N: usize>(&mut self, mut stale: u64, lanes: impl Lanes<N>) {
        if stale >> 63 != 0 {
            for node in (63..self.above.len() as u16).rev() {
                stale |= self.pass_up(node, lanes);
            }
            stale &= u64::MAX >> 1;
        }
        while stale >> UNVIEWED > 1 {
            let node = stale.ilog2() as u16;
            stale = stale ^ 1 << node | self.pass_up(node, lanes);
        }
    }

    /// The fingerprint that the state would have if `deltas` were added: the lanes of each update, and then the root's.
    /// The updates descend, and include every sum that lies above one of them.
    #[inline(always)]
    pub fn fingerprint<const N: usize>(
        &mut self,
        updates: &[Update],
        deltas: &[Hash],
        lanes: impl Lanes<N>,
    ) -> u128 {
        let blocks = lanes.blocks();
        let (deltas, last) = deltas.as_chunks::<N>().0.split_at(updates.len() * blocks);
        for (&update, deltas) in updates.iter().zip(deltas.chunks_exact(blocks)) {
            let [outer, own] = self.pair(update, blocks);
            for at in 0..blocks {
                let new = lanes.terms(own[at][SALT], changed(&mut own[at], deltas[at]));
                outer[at][CARRIED] = moved(outer[at][CARRIED], new, own[at][TERM]);
            }
        }
        self.least_root(&last[..blocks], lanes)
    }

    /// The fingerprint that the state would have after these changes.
    #[inline(always)]
    pub fn fingerprint_after<const N: usize>(
        &mut self,
        dictionary: &Dictionary<'_>,
        changes: &[Change],
        lanes: impl Lanes<N>,
    ) -> u128 {
        let (blocks, mut stale) = (lanes.blocks(), 0);
        let terms = |word| &dictionary.terms_of(word, lanes.count()).as_chunks::<N>().0[..blocks];
        for &Change { node, old, new, .. } in changes {
            let (own, old, new) =
                (&mut self.blocks()[node as usize * blocks..][..blocks], terms(old), terms(new));
            for at in 0..blocks {
                own[at][CARRIED] = moved(own[at][CARRIED], new[at], old[at]);
            }
            stale |= stale_bit(node);
        }
        if stale >> 63 != 0 {
            for node in (63..self.above.len() as u16).rev() {
                stale |= self.carry_up(node, lanes);
            }
            stale &= u64::MAX >> 1;
        }
        while stale >> UNVIEWED > 1 {
            let node = stale.ilog2() as u16;
            stale = stale ^ 1 << node | self.carry_up(node, lanes);
        }
        // The skeleton's terms are zero.
        self.least_root(terms(0), lanes)
    }

    /// Returns the bit of the node above.
    #[inline(always)]
    fn carry_up<const N: usize>(&mut self, node: u16, lanes: impl Lanes<N>) -> u64 {
        let above = self.above[node as usize];
        let [outer, own] = self.pair(Update { node, above }, lanes.blocks());
        for at in 0..lanes.blocks() {
            let new = lanes.terms(own[at][SALT], changed(&mut own[at], [Hash(0, 0); N]));
            outer[at][CARRIED] = moved(outer[at][CARRIED], new, own[at][TERM]);
        }
        stale_bit(above)
    }

    /// The fingerprint, with these deltas and with what has been carried to the root.
    #[inline(always)]
    fn least_root<const N: usize>(&mut self, last: &[[Hash; N]], lanes: impl Lanes<N>) -> u128 {
        let blocks = lanes.blocks();
        let (root, mut least) = (&mut self.blocks()[..blocks], u128::MAX);
        for at in 0..blocks {
            for sum in changed(&mut root[at], last[at]) {
                least = least.min(sum.wide());
            }
        }
        if lanes.count() == 1 {
            least
        } else {
            hash::mix(hash::ELEMENT, Hash((least >> 64) as u64, least as u64)).wide()
        }
    }
}
