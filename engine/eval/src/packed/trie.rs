//! Decision trees over the cells that an evaluation reads, in the order in which it reads them.
//!
//! Each read follows from the ones before it, so all states that take one path have one result.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use trawl_interp::Machine;
use trawl_ir::NodeId;
use trawl_value::Hash;

use super::dense::Dense;
use super::dependencies::{Branch, Dependencies};
use super::dictionary::{Dictionary, NUMBERS, fact_of, view_at};
use super::factors::{Factors, Sites};
use super::projection::{Projections, UNKNOWN};
use super::state::{Dismissed, LAST_CLASS, PackedState, class};

/// The tag of an edge that nothing has taken.
const VACANT: u16 = UNKNOWN - 1;
/// The part of a factor that only marks where factors begin.
pub const NO_PART: u16 = u16::MAX;

/// What an edge leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Target {
    /// A table of edges by the code of a cell's projection.
    Read,
    /// A table of edges by the value of the nested trie that starts at edge `projection`.
    Call,
    /// The end of a nested trie. `last` is the code of its value, and `projection` the number of any factor.
    Value,
    /// Two edges: the nested trie of the factors of part `cell`, and the rest of the path.
    Factor,
    /// No solution. For a predicate: it holds.
    Nothing,
    /// Solutions. For a predicate: it is false.
    Found,
    /// Branches, each of which is followed.
    Fork,
    /// A table of edges by entry of the set or map `cell`. Those of the present entries are followed.
    Members,
    /// No evaluation has come this way.
    Missing,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Edge {
    /// The first of the target's edges or solutions.
    pub first: u32,
    /// Of a read. For members it is the number of their table, and for a fork that of its first [`Branch`].
    pub projection: u32,
    pub cell: u16,
    /// Their number less one. For a table, that is a power of two.
    pub last: u16,
    /// In a table: the code that leads here.
    tag: u16,
    pub target: Target,
    /// What tracing the branches that start here as one has cost.
    pub spent: u8,
}

impl Edge {
    const MISSING: Self =
        Self { first: 0, projection: 0, cell: 0, last: 0, tag: VACANT, target: Target::Missing, spent: 0 };

    /// The target's edges or solutions.
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.first as usize..self.first as usize + self.last as usize + 1
    }
}

/// All the trees of one worker.
#[derive(Default)]
pub struct Tries<'h> {
    pub edges: Vec<Edge>,
    pub projections: Projections<'h>,
    pub dependencies: Dependencies,
    pub factors: Factors,
    pub sites: Sites,
    dismissed: Vec<Vec<Dismissed>>,
    dismissed_words: usize,
    /// The first edges of nested tries by name, and the nodes that have one.
    nested: FxHashMap<Hash, u32>,
    nested_nodes: FxHashSet<NodeId>,
    /// By nested trie and value: its code. With no value, how many codes the trie has.
    codes: FxHashMap<(u32, Option<Hash>), u16>,
    /// A stack of the lists of members that are being followed.
    members: Vec<u16>,
    /// Likewise for those that have had solutions: the rank of each, and where its solutions lie.
    yields: Vec<(u16, Range<usize>)>,
    reordered: Vec<u32>,
}

/// What a walk reads.
pub struct Reading<'a, 'h> {
    pub machine: &'a mut Machine<'h>,
    pub dictionary: &'a mut Dictionary<'h>,
    pub state: &'a mut PackedState,
}

impl Reading<'_, '_> {
    /// The code of a view. With `learn`, a new value gets one.
    fn look_up(&mut self, view: usize, cell: u16, learn: bool) -> Option<u16> {
        let (codes, sum) = (&mut self.dictionary.views[view].codes, self.state.view_sums[view]);
        if learn && codes.len() < NUMBERS {
            let next = codes.len() as u16 + 1;
            self.dictionary.view_bytes += if *codes.entry(sum).or_insert(next) == next { 48 } else { 0 };
        }
        codes.get(&sum).copied().inspect(|&code| self.state.words[cell] = code.into())
    }
}

impl<'h> Tries<'h> {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.edges[..])
            + 40 * (self.nested.capacity() + self.codes.capacity())
            + self.projections.bytes()
            + self.dependencies.bytes()
            + self.factors.bytes()
            + 24 * self.dismissed.capacity()
            + 2 * size_of::<Dismissed>() * self.dismissed_words
    }

    /// Adds edges that lead nowhere yet, and returns the first.
    pub fn allocate(&mut self, count: usize) -> u32 {
        self.edges.resize(self.edges.len() + count, Edge::MISSING);
        (self.edges.len() - count) as u32
    }

    /// Makes an edge lead somewhere else.
    pub fn point(&mut self, edge: u32, target: Target, range: Range<usize>) -> &mut Edge {
        let edge = &mut self.edges[edge as usize];
        (edge.target, edge.first, edge.last) =
            (target, range.start as u32, range.len().saturating_sub(1) as u16);
        edge
    }

    /// Makes an edge lead to an empty table, by a projection of a cell or by the members of a part.
    pub fn add_table(&mut self, edge: u32, target: Target, (cell, mut projection): (u16, u32)) {
        if target == Target::Members {
            projection = self.dismissed.len() as u32;
            self.dismissed.push(Vec::new());
        }
        let first = self.allocate(2) as usize;
        let edge = self.point(edge, target, first..first + 2);
        (edge.cell, edge.projection, edge.spent) =
            (cell, projection, if target == Target::Call { 0 } else { edge.spent });
    }

    /// Whether a node has a nested trie, with any bindings.
    pub fn is_nested(&self, node: NodeId) -> bool {
        self.nested_nodes.contains(&node)
    }

    pub fn find_nested(&self, name: Hash) -> Option<u32> {
        self.nested.get(&name).copied()
    }

    /// The first edge of the nested trie with this name, which is made if need be.
    pub fn nested(&mut self, node: NodeId, name: Hash) -> u32 {
        self.nested_nodes.insert(node);
        self.find_nested(name).unwrap_or_else(|| {
            self.nested.insert(name, self.edges.len() as u32);
            self.allocate(1)
        })
    }

    /// Ends a path of a nested trie, and returns the code of its value.
    pub fn add_value(&mut self, trie: u32, edge: u32, value: Hash) -> Option<u16> {
        let next = *self.codes.entry((trie, None)).or_default();
        let code = *self.codes.entry((trie, Some(value))).or_insert(next);
        self.codes.insert((trie, None), next + u16::from(code == next));
        match self.edges[edge as usize] {
            Edge { target: Target::Missing, .. } if usize::from(code) < NUMBERS => {
                Some(self.point(edge, Target::Value, 0..usize::from(code) + 1).last)
            }
            // Only a trie inside it was incomplete.
            Edge { target: Target::Value, last, .. } => Some(last),
            _ => None,
        }
    }

    /// The code of a nested trie's value. `None` on reaching an edge that is missing.
    #[inline(always)]
    pub fn value(&mut self, reading: &mut Reading<'_, 'h>, trie: u32) -> Option<u16> {
        let known = reading.state.called(trie);
        known.or_else(|| self.find_value(reading, trie).inspect(|&code| reading.state.note_call(trie, code)))
    }

    fn find_value(&mut self, reading: &mut Reading<'_, 'h>, trie: u32) -> Option<u16> {
        self.end_of(reading, trie).map(|end| end.last)
    }

    /// The end of a nested trie.
    #[inline(always)]
    fn end_of(&mut self, reading: &mut Reading<'_, 'h>, mut edge: u32) -> Option<Edge> {
        loop {
            let end = *self.descend(&reading.state.words, &self.edges[edge as usize]);
            let code = match end.target {
                Target::Value => return Some(end),
                Target::Call => self.value(reading, end.projection)?,
                Target::Read => self.code(reading, (end.cell, end.projection), false)?,
                _ => return None,
            };
            edge = self.child(end, code)? as u32;
        }
    }

    /// The place of a code in a table, or else of the first vacancy. It probes linearly.
    fn place(&self, table: Edge, code: u16) -> Option<usize> {
        let mut places =
            (0..=table.last).map(|step| table.first + u32::from(code.wrapping_add(step) & table.last));
        places.find(|&at| [code, VACANT].contains(&self.edges[at as usize].tag)).map(|at| at as usize)
    }

    #[inline(always)]
    fn child(&self, table: Edge, code: u16) -> Option<usize> {
        let home = table.first as usize + usize::from(code & table.last);
        if self.edges[home].tag == code { Some(home) } else { self.place(table, code) }
    }

    /// The edge for a code in the table that an edge leads to. Small codes get their own places, and large ones
    /// keep the table a quarter full at most.
    pub fn insert(&mut self, edge: u32, code: u16) -> u32 {
        loop {
            let table = self.edges[edge as usize];
            let (home, len) = (table.first as usize + usize::from(code & table.last), table.range().len());
            let is_sparse =
                || 4 * self.edges[table.range()].iter().filter(|old| old.tag != VACANT).count() < len;
            let fits = |&at: &usize| at == home || self.edges[at].tag == code || len > NUMBERS || is_sparse();
            if let Some(at) = self.place(table, code).filter(fits) {
                self.edges[at].tag = code;
                return at as u32;
            }
            let first = self.allocate(2 * len) as usize;
            let wider = *self.point(edge, table.target, first..first + 2 * len);
            for old in table.range() {
                let old = self.edges[old];
                if let Some(at) = self.place(wider, old.tag).filter(|_| old.tag != VACANT) {
                    self.edges[at] = old;
                }
            }
        }
    }

    /// The code that a read gives. With `learn`, a view's new value gets one.
    #[inline]
    pub fn code(&mut self, reading: &mut Reading<'_, 'h>, read: (u16, u32), learn: bool) -> Option<u16> {
        match self.projections.code(read.1, reading.state.words[read.0] as u16) {
            0 if let Some(view) = view_at(read.0) => reading.look_up(view, read.0, learn),
            UNKNOWN => {
                let word = reading.state.words[read.0];
                self.projections.learn(
                    reading.machine,
                    read.1,
                    word as u16,
                    reading.dictionary.values[fact_of(word)],
                )
            }
            code => Some(code),
        }
    }

    /// Follows reads from an edge, as far as each is usual: its code is known, and its edge is in its own place.
    #[inline(always)]
    pub fn descend<'a>(&'a self, words: &Dense<u32>, mut edge: &'a Edge) -> &'a Edge {
        while edge.target == Target::Read {
            let code = self.projections.code(edge.projection, words[edge.cell] as u16);
            let next = &self.edges[edge.first as usize + usize::from(code & edge.last)];
            if next.tag != code {
                break;
            }
            edge = next;
        }
        edge
    }

    /// Whether the reads of one cell are enough to show that there is no solution under an edge.
    pub fn is_refuted(&mut self, reading: &mut Reading<'_, 'h>, mut edge: Edge, cell: u16) -> bool {
        while edge.target == Target::Read && edge.cell == cell {
            let child =
                self.code(reading, (cell, edge.projection), false).and_then(|code| self.child(edge, code));
            edge = child.map_or(Edge::MISSING, |child| self.edges[child]);
        }
        edge.target == Target::Nothing
    }

    /// Adds the solutions under an edge to `found`, in order. With no list, it returns true at the first.
    /// `None` on reaching an edge that is missing.
    #[inline(always)]
    pub fn walk(
        &mut self,
        reading: &mut Reading<'_, 'h>,
        edge: usize,
        found: Option<&mut Vec<u32>>,
    ) -> Option<bool> {
        let end = *self.descend(&reading.state.words, &self.edges[edge]);
        self.walk_from(reading, end, found)
    }

    #[inline(always)]
    fn walk_from(
        &mut self,
        reading: &mut Reading<'_, 'h>,
        end: Edge,
        found: Option<&mut Vec<u32>>,
    ) -> Option<bool> {
        match (end.target, found) {
            (Target::Nothing, _) => Some(false),
            (Target::Found, None) => Some(true),
            (Target::Found, Some(found)) => {
                found.push(end.first);
                (1..u32::from(end.last) + 1).for_each(|at| found.push(end.first + at));
                Some(false)
            }
            (_, found) => self.walk_on(reading, end, found),
        }
    }

    /// Goes on from a fork, or from a read that is not usual.
    fn walk_on(
        &mut self,
        reading: &mut Reading<'_, 'h>,
        edge: Edge,
        mut found: Option<&mut Vec<u32>>,
    ) -> Option<bool> {
        match edge.target {
            Target::Read => {
                let code = self.code(reading, (edge.cell, edge.projection), false)?;
                self.walk(reading, self.child(edge, code)?, found)
            }
            Target::Call => {
                let code = self.value(reading, edge.projection)?;
                self.walk(reading, self.child(edge, code)?, found)
            }
            Target::Fork => {
                for (branch, number) in edge.range().zip(edge.projection..) {
                    if !self.dependencies.is_untouched(Branch::OfFork(number))
                        && self.walk(reading, branch, found.as_deref_mut())?
                    {
                        return Some(true);
                    }
                }
                Some(false)
            }
            Target::Members => {
                let (first, yields) = (self.members.len(), self.yields.len());
                let dismissed = &self.dismissed[edge.projection as usize];
                reading.state.members(reading.dictionary, edge.cell.into(), dismissed, &mut self.members);
                let mut end = self.walk_members(reading, edge, first, found.as_deref_mut());
                match found {
                    Some(found) if self.yields.len() > yields + 1 => self.put_in_order(yields, found),
                    // Whether a false branch or a missing one counts depends on which is first.
                    None if end != Some(false) => {
                        self.members[first..]
                            .sort_unstable_by_key(|&cell| reading.dictionary.cells[cell as usize].rank);
                        end = self.walk_members(reading, edge, first, None);
                    }
                    _ => {}
                }
                self.members.truncate(first);
                self.yields.truncate(yields);
                end
            }
            Target::Factor => self.walk_factors(reading, edge, found?),
            Target::Value | Target::Nothing | Target::Found | Target::Missing => None,
        }
    }

    #[inline(never)]
    fn walk_factors(
        &mut self,
        reading: &mut Reading<'_, 'h>,
        mut edge: Edge,
        found: &mut Vec<u32>,
    ) -> Option<bool> {
        let (first, before) = (self.factors.taken.len() as u32, found.len());
        while edge.target == Target::Factor {
            if edge.cell != NO_PART {
                let factor = self.end_of(reading, edge.first)?.projection;
                self.factors.taken.push(factor);
            }
            edge = *self.descend(&reading.state.words, &self.edges[edge.first as usize + 1]);
        }
        let taken = first..self.factors.taken.len() as u32;
        self.walk_from(reading, edge, Some(found))?;
        found[before..]
            .iter_mut()
            .for_each(|solution| *solution = self.factors.multiply(*solution, taken.clone()));
        Some(false)
    }

    #[inline(always)]
    fn walk_members(
        &mut self,
        reading: &mut Reading<'_, 'h>,
        edge: Edge,
        first: usize,
        mut found: Option<&mut Vec<u32>>,
    ) -> Option<bool> {
        for at in first..self.members.len() {
            let cell = usize::from(self.members[at]);
            let index = reading.dictionary.cells[cell].index;
            if self.dependencies.is_untouched(Branch::OfMembers(edge.projection, index)) {
                continue;
            }
            let mut branch = self.child(edge, index)?;
            let (start, mut classes) = (self.edges[branch], 0..LAST_CLASS);
            if let own @ ..LAST_CLASS = class(reading.state.words[cell as u16])
                && (start.target, usize::from(start.cell)) == (Target::Read, cell)
            {
                let code = self.code(reading, (start.cell, start.projection), false)?;
                (branch, classes) = (self.child(start, code)?, own - 1..own);
            }
            if self.edges[branch].target == Target::Nothing {
                self.dismiss(edge, cell, classes);
                continue;
            }
            let before = found.as_deref().map_or(0, Vec::len);
            if self.walk(reading, branch, found.as_deref_mut())? {
                return Some(true);
            } else if let Some(found) = found.as_deref().filter(|found| found.len() > before) {
                self.yields.push((reading.dictionary.cells[cell].rank, before..found.len()));
            }
        }
        Some(false)
    }

    /// Notes that an entry leads to nothing in a table of members, while it is of these classes.
    #[cold]
    fn dismiss(&mut self, table: Edge, cell: usize, classes: Range<usize>) {
        let dismissed = &mut self.dismissed[table.projection as usize];
        self.dismissed_words += (cell / 64 + 1).saturating_sub(dismissed.len());
        dismissed.resize(dismissed.len().max(cell / 64 + 1), [0; _]);
        dismissed[cell / 64][classes].iter_mut().for_each(|word| *word |= 1 << (cell % 64));
    }

    /// Members are walked in the order in which they were first seen. Few have solutions, so only those are sorted.
    fn put_in_order(&mut self, first: usize, found: &mut [u32]) {
        let yields = &mut self.yields[first..];
        if !yields.is_sorted_by_key(|(rank, _)| *rank) {
            let start = yields[0].1.start;
            yields.sort_unstable_by_key(|(rank, _)| *rank);
            self.reordered.clear();
            yields
                .iter()
                .flat_map(|(_, own)| &found[own.clone()])
                .for_each(|&number| self.reordered.push(number));
            found[start..][..self.reordered.len()].copy_from_slice(&self.reordered);
        }
    }
}
