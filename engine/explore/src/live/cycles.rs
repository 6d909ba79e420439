//! The emptiness check of a span, by Couvreur's algorithm: one depth-first walk finds the strongly
//! connected components, gathers each one's marks on a stack of roots, and stops as soon as they are enough.
//! For Streett pairs, a component that has the first fact and not the second is searched again without the
//! steps that have the first.
//!
//! Other threads may clear pairs of the same span meanwhile. No accepting cycle has such a pair, so a walk may
//! leave it out at any moment.

mod lasso;

use std::ops::Range;

use super::acceptance::intersects;
use super::findings::{CLEARED, Findings};
use super::product::{Link, Links, Move, Product};
use crate::error::SearchResult;
use crate::graph::{Numbers, Stack, Workspace};

/// On the stack of links: the walk returns from the pair at this place among the open ones.
const RETURN: u64 = 1 << 63;

/// A component under way.
#[derive(Clone, Copy, Default)]
struct Root {
    /// The place of its first pair among the open ones, and the step into that pair.
    first: u64,
    entry: Move,
    /// Whether it has a cycle, and so marks.
    has_cycle: bool,
}

#[repr(align(128))]
pub(super) struct Cycles<'a> {
    product: Product<'a>,
    findings: &'a Findings,
    space: Workspace<'a>,
    /// Is called now and then. It fails to end the walk.
    pause: &'a (dyn Fn() -> SearchResult<()> + Sync),
    /// The pairs of the span.
    span: Range<u64>,
    /// Whether each pair's links are taken from the last to the first.
    is_reversed: bool,
    /// For each pair of the span: one more than its place in `open`, or 0.
    places: Numbers,
    open: Stack<0>,
    /// The newest component and its marks, and the others with theirs. After a find, it is the accepting one.
    root: Root,
    marks: Vec<u64>,
    roots: Stack<3>,
    earlier_marks: Stack<0>,
    links: Stack<3>,
    out: Vec<Link>,
    /// The marks that were last turned down, which most links leave as they are.
    refused: Vec<u64>,
    of_link: Vec<u64>,
    steps_to_pause: u64,
}

fn words_of(by: Move) -> [u64; 3] {
    [by.from, by.edge, by.transition as u64]
}

fn move_of([from, edge, transition]: [u64; 3]) -> Move {
    Move { from, edge, transition: transition as usize }
}

impl<'a> Cycles<'a> {
    /// About what a walk takes for each pair of its span.
    pub const BYTES_PER_PAIR: u64 = 16;

    /// For spans of up to `nodes` nodes.
    pub fn new(
        product: Product<'a>,
        findings: &'a Findings,
        space: Workspace<'a>,
        nodes: u64,
        pause: &'a (dyn Fn() -> SearchResult<()> + Sync),
    ) -> SearchResult<Self> {
        let Product { graph, automaton, shift, .. } = &product;
        let (pairs, words) = (nodes << shift, automaton.acceptance.words);
        // Each strong fairness condition may have a component walked again, above its own pairs.
        let most = pairs.saturating_mul(1 + automaton.acceptance.pair_count() as u64);
        let links = ((graph.edges + nodes) << shift).saturating_mul(automaton.widest_row() as u64);
        Ok(Self {
            places: Numbers::new(space.part(6), pairs, most)?,
            open: Stack::new(space.part(1), most)?,
            roots: Stack::new(space.part(2), pairs)?,
            earlier_marks: Stack::new(space.part(1), pairs.saturating_mul(words as u64))?,
            links: Stack::new(space.part(3), links.saturating_add(pairs + 1))?,
            root: Root::default(),
            marks: vec![0; words],
            refused: vec![0; words],
            of_link: vec![0; words],
            out: Vec::new(),
            span: 0..0,
            is_reversed: false,
            steps_to_pause: 0,
            product,
            findings,
            space,
            pause,
        })
    }

    /// Clears the pairs of a span whose status is `wanted`, starting from each of `nodes` in turn, or says that
    /// it has found an accepting cycle. After that, or after a halt, it cannot search again.
    pub fn search(
        &mut self,
        span: &Range<u64>,
        nodes: impl Iterator<Item = u64>,
        wanted: u64,
        is_reversed: bool,
    ) -> SearchResult<bool> {
        let shift = self.product.shift;
        (self.span, self.is_reversed) = (span.start << shift..span.end << shift, is_reversed);
        for pair in nodes.flat_map(|node| node << shift..(node + 1) << shift) {
            if self.findings.status(pair)? == wanted && self.walk(pair, &[])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Clears all that can be reached from a pair by links without `banned` marks, or finds a cycle there.
    fn walk(&mut self, from: u64, banned: &[u64]) -> SearchResult<bool> {
        let base = self.links.len;
        self.links.push(from, [0; 3])?;
        while self.links.len > base {
            let (to, by) = self.links.pop()?;
            let is_found = if to & RETURN != 0 {
                self.root.first == to & !RETURN && self.leave(banned)?
            } else if self.findings.status(to)? == CLEARED {
                false
            } else if let Some(place) = self.place(to)? {
                self.merge(place, move_of(by))?
            } else {
                self.enter(to, move_of(by), banned)?
            };
            if is_found {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The place of a pair of the span, if it is open.
    #[inline(always)]
    fn place(&mut self, pair: u64) -> SearchResult<Option<u64>> {
        Ok(self.places.get(pair - self.span.start)?.checked_sub(1))
    }

    #[inline(always)]
    fn enter(&mut self, pair: u64, entry: Move, banned: &[u64]) -> SearchResult<bool> {
        if self.steps_to_pause == 0 {
            self.steps_to_pause = self.space.env.round_size();
            (self.pause)()?;
        }
        self.steps_to_pause -= 1;
        let place = self.open.len;
        self.places.set(pair - self.span.start, place + 1)?;
        self.open.push(pair, [])?;
        self.push_root(Root { first: place, entry, has_cycle: false })?;
        self.links.push(RETURN | place, [0; 3])?;
        self.product.links(pair, Links::Cyclic, &mut self.out)?;
        for at in 0..self.out.len() {
            let Link { to, by, cyclic } = self.out[at];
            if !cyclic || to != pair || self.is_banned(by, banned)? {
                continue;
            }
            // A loop on the spot is tried before a longer one. Otherwise it comes last, when its marks have a home.
            if self.product.accepts_loop(by)? && self.merge(place, by)? {
                return Ok(true);
            }
            self.links.push(to, words_of(by))?;
        }
        for at in 0..self.out.len() {
            let Link { to, by, cyclic } =
                self.out[if self.is_reversed { at } else { self.out.len() - 1 - at }];
            let is_inside = cyclic && to != pair && self.span.contains(&to);
            if !is_inside || self.findings.status(to)? == CLEARED || self.is_banned(by, banned)? {
                continue;
            }
            match self.place(to)? {
                Some(place) if self.merge(place, by)? => return Ok(true),
                Some(_) => {}
                None => self.links.push(to, words_of(by))?,
            }
        }
        Ok(false)
    }

    #[inline(always)]
    fn is_banned(&mut self, by: Move, banned: &[u64]) -> SearchResult<bool> {
        if banned.is_empty() { Ok(false) } else { self.has_any(by, banned) }
    }

    #[inline(never)]
    fn has_any(&mut self, by: Move, marks: &[u64]) -> SearchResult<bool> {
        self.of_link.fill(0);
        self.product.mark(by, &mut self.of_link)?;
        Ok(intersects(&self.of_link, marks))
    }

    #[inline(always)]
    fn push_root(&mut self, root: Root) -> SearchResult<()> {
        let Root { first, entry, has_cycle } = std::mem::replace(&mut self.root, root);
        if has_cycle {
            self.marks.iter_mut().try_for_each(|word| self.earlier_marks.push(std::mem::take(word), []))?;
        }
        self.roots.push(first << 1 | u64::from(has_cycle), words_of(entry))
    }

    /// The marks of the newest component are added to those of the one before it.
    #[inline(always)]
    fn pop_root(&mut self) -> SearchResult<()> {
        let (word, entry) = self.roots.pop()?;
        self.root = Root { first: word >> 1, entry: move_of(entry), has_cycle: word & 1 == 1 };
        if self.root.has_cycle {
            for word in self.marks.iter_mut().rev() {
                *word |= self.earlier_marks.pop()?.0;
            }
        }
        Ok(())
    }

    /// A link to an open pair makes one component of all those from that pair's on. Says whether that is accepted.
    fn merge(&mut self, place: u64, by: Move) -> SearchResult<bool> {
        self.product.mark(by, &mut self.marks)?;
        while self.root.first > place {
            self.product.mark(self.root.entry, &mut self.marks)?;
            self.pop_root()?;
        }
        self.root.has_cycle = true;
        if self.marks.iter().zip(&self.refused).all(|(now, before)| now == before) {
            return Ok(false);
        }
        self.refused.copy_from_slice(&self.marks);
        Ok(self.product.automaton.acceptance.accepts(&self.marks))
    }

    /// Closes the newest component.
    fn leave(&mut self, banned: &[u64]) -> SearchResult<bool> {
        let (acceptance, members) = (&self.product.automaton.acceptance, self.root.first..self.open.len);
        // Only strong fairness stands in the way. A smaller cycle may avoid the states that ask for it.
        let again =
            self.root.has_cycle && acceptance.pair_count() > 0 && acceptance.has_required(&self.marks);
        let more = again.then(|| acceptance.banned(&self.marks));
        self.marks.iter_mut().for_each(|word| *word = 0);
        self.pop_root()?;
        for at in members.clone() {
            let pair = self.open.get(at)?.0;
            self.places.set(pair - self.span.start, 0)?;
            if !again {
                self.findings.raise(pair, CLEARED)?;
            }
        }
        if let Some(mut more) = more {
            more.iter_mut().zip(banned).for_each(|(word, before)| *word |= before);
            for at in members.clone() {
                let pair = self.open.get(at)?.0;
                if self.walk(pair, &more)? {
                    return Ok(true);
                }
            }
        }
        self.open.len = members.start;
        Ok(false)
    }
}
