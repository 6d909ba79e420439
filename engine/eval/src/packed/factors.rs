//! Steps that are put together from independent pieces.
//!
//! An action that resets five variables has an edit for each combination of their old values. Once the tries have
//! shown that, each part that it writes gets a small trie of its own, whose leaves are *factors*. A solution is then
//! a *product*: the factors on its path, and the edit at the end of that path, which has any other changes.

use std::ops::Range;

use rustc_hash::FxHashMap;
use trawl_ir::NodeId;

use super::dictionary::Change;

/// A solution with this bit is a product, and the rest is its index.
const PRODUCT: u32 = 1 << 31;

/// What one path of a part's trie does to that part.
#[derive(Clone)]
pub struct Factor {
    pub part: u32,
    /// Most have one change or none, so the first is held here.
    first: Change,
    changes: Range<u32>,
    /// The signatures of the cells that the path depends on, and of those that it changes.
    pub reads: u64,
    pub writes: u64,
}

struct Product {
    /// The solution that these factors go with. It may be a product too.
    rest: u32,
    taken: Range<u32>,
}

#[derive(Default)]
pub struct Factors {
    all: Vec<Factor>,
    changes: Vec<Change>,
    /// For the state in hand: the numbers of the factors that its walks have met, and its products.
    pub taken: Vec<u32>,
    products: Vec<Product>,
}

#[inline(always)]
pub fn is_product(solution: u32) -> bool {
    solution >= PRODUCT
}

impl Factors {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.all[..]) + size_of_val(&self.changes[..]) + 4 * self.taken.capacity()
    }

    pub fn add(&mut self, part: u32, changes: &[Change], reads: u64, writes: u64) -> u32 {
        let (start, first) = (self.changes.len() as u32, changes.first().copied().unwrap_or_default());
        self.changes.extend_from_slice(changes);
        self.all.push(Factor { part, first, changes: start..self.changes.len() as u32, reads, writes });
        self.all.len() as u32 - 1
    }

    /// It has no branch on whether a leaf changes, since that cannot be predicted.
    #[inline(always)]
    pub fn add_changes(&self, factor: &Factor, out: &mut Vec<Change>) {
        let (Range { start, end }, len) = (factor.changes.clone(), out.len());
        out.push(factor.first);
        out.truncate(len + usize::from(end > start));
        if end - start > 1 {
            out.extend_from_slice(&self.changes[start as usize + 1..end as usize]);
        }
    }

    /// Call it before the next state is walked.
    #[inline(always)]
    pub fn forget_products(&mut self) {
        self.taken.clear();
        self.products.clear();
    }

    #[inline(always)]
    pub fn has_products(&self) -> bool {
        !self.products.is_empty()
    }

    /// The product of a solution and some of the factors that have been taken.
    #[inline(always)]
    pub fn multiply(&mut self, rest: u32, taken: Range<u32>) -> u32 {
        self.products.push(Product { rest, taken });
        PRODUCT | (self.products.len() as u32 - 1)
    }

    /// Shows each factor of a solution, and returns the transition at the end of its path.
    #[inline(always)]
    pub fn split(&self, mut solution: u32, mut each: impl FnMut(&Factor)) -> u32 {
        while is_product(solution) {
            let Product { rest, taken } = &self.products[(solution - PRODUCT) as usize];
            let numbers = &self.taken[taken.start as usize..taken.end as usize];
            numbers.iter().for_each(|&number| each(&self.all[number as usize]));
            solution = *rest;
        }
        solution
    }
}

/// When assignments are traced as factors. A whole edit is the faster while there are few.
#[derive(Clone, Copy)]
pub struct Thresholds {
    /// The solutions that have been traced from an assignment on: in all, and for each edge at which it began.
    pub solutions: u32,
    pub per_site: u32,
}

/// Counts the solutions that follow each assignment that is the first of its branch.
#[derive(Clone, Default)]
pub struct Sites {
    /// Without them, nothing is factored.
    thresholds: Option<Thresholds>,
    counts: FxHashMap<NodeId, Count>,
}

#[derive(Clone, Copy, Default)]
struct Count {
    sites: u32,
    solutions: u32,
    is_factored: bool,
}

impl Sites {
    pub fn new(thresholds: Option<Thresholds>) -> Self {
        Self { thresholds, counts: FxHashMap::default() }
    }

    /// For tries that start again. It keeps the verdicts, so that the edits that filled memory are not learnt twice.
    pub fn restarted(mut self) -> Self {
        self.counts.retain(|_, count| count.is_factored);
        self
    }

    pub fn is_factored(&self, assignment: NodeId) -> bool {
        self.counts.get(&assignment).is_some_and(|count| count.is_factored)
    }

    /// Counts a new solution. Call it between two traces only: a trace must not cut off what it has added.
    pub fn count(&mut self, assignment: NodeId, is_new_site: bool) {
        let Some(least) = self.thresholds else { return };
        let count = self.counts.entry(assignment).or_default();
        count.sites += u32::from(is_new_site);
        count.solutions += 1;
        count.is_factored |= count.solutions >= least.solutions.max(least.per_site * count.sites);
    }
}
