//! Invariants and constraints, cut into conjuncts that each read few parts.
//!
//! A parent has passed them all, so a step need only be held to those that read a part that it changes.

use std::ops::Range;

use trawl_ir::{Binary, Code, Key, NodeId, Op, Path, Quantifier, Role, Selector, Slot, Unary};
use trawl_value::{Val, ValueKind};

use super::credit::Credit;
use super::guards::{Guards, PER_WORD};
use super::reads::parts_read;
use super::trie::Tries;
use crate::layout::{Form, Layout};

/// One root is cut into no more conjuncts than this.
const MOST_PER_ROOT: usize = 128;
/// Roots are left whole once there are this many conjuncts. A model with more roots is not packed.
pub const MOST_CONJUNCTS: usize = 1 << 10;

pub struct Conjunct<'h> {
    pub root: usize,
    pub node: NodeId,
    /// The values of the quantifiers that were written out.
    pub bindings: Vec<(Slot, Val<'h>)>,
    /// The leaves, sets and maps that it may read, sorted.
    parts: Vec<u32>,
    /// It holds if each cell on its own has a good value, as a type invariant does.
    pub is_pointwise: bool,
    pub credit: Credit,
}

impl Conjunct<'_> {
    /// Whether an edit of these parts gives it one value from every state where it holds.
    pub fn is_decided_by(&self, layout: &Layout<'_>, changed: &[u32]) -> bool {
        self.is_pointwise
            || self.parts.iter().all(|&part| layout[part].form == Form::Leaf && changed.contains(&part))
    }
}

/// Each kind is in the order of evaluation, and has words of its own in a set of conjuncts.
pub struct Conjuncts<'h> {
    /// By number. The numbers that pad the constraints' last word have none.
    pub all: Vec<Option<Conjunct<'h>>>,
    /// For their tries, which have the same numbers.
    pub guards: Guards,
    /// By word: all that there are.
    pub every: Vec<u64>,
    first_invariant_word: usize,
    /// By part and word: the conjuncts that may read it. Each part then has them again, without those that it decides.
    readers: Vec<u64>,
}

/// What a conjunct is being cut from.
struct Cutter<'a, 'h> {
    code: &'h Code,
    layout: &'a Layout<'h>,
    bindings: Vec<(Slot, Val<'h>)>,
}

impl<'h> Conjuncts<'h> {
    pub fn new(code: &'h Code, layout: &Layout<'h>, tries: &mut Tries<'h>) -> Self {
        let (mut all, mut first_invariant_word) = (Vec::new(), 0);
        for role in [Role::Constraint, Role::Invariant] {
            first_invariant_word = all.len().div_ceil(PER_WORD);
            all.resize_with(first_invariant_word * PER_WORD, || None);
            for root in code.module.with_role(role) {
                let mut cutter = Cutter { code, layout, bindings: Vec::new() };
                let room = if all.len() < MOST_CONJUNCTS { MOST_PER_ROOT } else { 1 };
                cutter.cut(code.module.roots[root].node, room, &mut |cutter, node| {
                    let (parts, is_pointwise) = (cutter.parts(node), cutter.is_pointwise(node));
                    let (bindings, credit) = (cutter.bindings.clone(), Credit::default());
                    all.push(Some(Conjunct { root, node, bindings, parts, is_pointwise, credit }));
                });
            }
        }
        let first = tries.allocate(all.len()) as usize;
        let guards = Guards::new(first..first + all.len());
        let mut readers = vec![0; 2 * layout.parts.len() * guards.words()];
        for (number, conjunct) in all.iter().enumerate() {
            let Some(conjunct) = conjunct else { continue };
            for &part in &conjunct.parts {
                let (at, bit) =
                    (2 * part as usize * guards.words() + number / PER_WORD, 1 << (number % PER_WORD));
                readers[at] |= bit;
                readers[at + guards.words()] |= if conjunct.is_decided_by(layout, &[part]) { 0 } else { bit };
            }
        }
        let bits = |word: &[Option<_>]| {
            word.iter().rfold(0, |bits, conjunct| bits << 1 | u64::from(conjunct.is_some()))
        };
        Self { every: all.chunks(PER_WORD).map(bits).collect(), all, guards, first_invariant_word, readers }
    }

    #[inline(always)]
    pub fn get(&mut self, number: usize) -> &mut Conjunct<'h> {
        self.all[number].as_mut().expect("no part is read by a number that pads a word")
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        self.guards.words()
    }

    #[inline(always)]
    pub fn constraint_words(&self) -> Range<usize> {
        0..self.first_invariant_word
    }

    #[inline(always)]
    pub fn invariant_words(&self) -> Range<usize> {
        self.first_invariant_word..self.words()
    }

    /// By word: those that a change to a part may make false. `has_passed` says that its new value has passed before.
    #[inline(always)]
    pub fn readers(&self, part: u32, has_passed: bool) -> &[u64] {
        &self.readers[(2 * part as usize + usize::from(has_passed)) * self.words()..][..self.words()]
    }
}

impl<'h> Cutter<'_, 'h> {
    /// The node inside any caches and scopes of lazy slots.
    fn bare(&self, node: NodeId) -> NodeId {
        match self.code[node].op {
            Op::Memo(ref memo) => self.bare(memo.body),
            Op::Let(_, body) | Op::Lazy(_, body) => self.bare(body),
            _ => node,
        }
    }

    fn cut(&mut self, node: NodeId, room: usize, found: &mut dyn FnMut(&Self, NodeId)) {
        let code = self.code;
        match &code[self.bare(node)].op {
            Op::And(all) if all.len() <= room => {
                all.iter().for_each(|&each| self.cut(each, room / all.len(), found))
            }
            Op::Loop(each)
                if each.quantifier == Quantifier::Forall
                    && let Some(set) = code.module.constant(each.domain)
                    && set.kind() == ValueKind::Set
                    && set.items().len() <= room =>
            {
                for &element in set.items() {
                    self.bindings.push((each.slot, element));
                    self.cut(each.body, room / set.items().len(), found);
                    self.bindings.pop();
                }
            }
            _ => found(self, node),
        }
    }

    fn bound(&self, slot: Slot) -> Option<Val<'h>> {
        self.bindings.iter().rfind(|(bound, _)| *bound == slot).map(|&(_, value)| value)
    }

    fn parts(&self, node: NodeId) -> Vec<u32> {
        parts_read(self.code, self.layout, self.code.footprint(node), |slot| self.bound(slot))
    }

    /// The part that a node's value is.
    fn part(&self, node: NodeId) -> Option<u32> {
        match self.code[self.bare(node)].op {
            Op::Slot(slot) => ((slot as usize) < self.layout.variables).then_some(slot),
            Op::Binary(Binary::Apply, table, key) => {
                let key = if let Op::Slot(slot) = self.code[key].op {
                    self.bound(slot)
                } else {
                    self.code.module.constant(key)
                };
                self.layout.child(self.part(table)?, key?)
            }
            _ => None,
        }
    }

    /// The set or map whose entries are a node's elements.
    fn entries(&self, node: NodeId) -> Option<u32> {
        let (node, form) = match self.code[self.bare(node)].op {
            Op::Unary(Unary::Domain, map) => (map, Form::Map),
            _ => (node, Form::Set),
        };
        self.part(node).filter(|&part| self.layout[part].form == form)
    }

    fn is_pointwise(&self, node: NodeId) -> bool {
        let constant = |node| self.code.module.constant(self.bare(node));
        match self.code[self.bare(node)].op {
            Op::Binary(Binary::In, value, set) => {
                self.part(value).zip(constant(set)).is_some_and(|(part, set)| self.is_product(part, set))
            }
            Op::Binary(Binary::SubsetEq, value, set) => {
                self.entries(value).is_some() && constant(set).is_some()
            }
            Op::Loop(ref each) if each.quantifier == Quantifier::Forall => {
                let Some(part) = self.entries(each.domain) else { return false };
                let is_own = |path: &Path| match path.selectors.first() {
                    _ if path.root as usize >= self.layout.variables => true,
                    first => path.root == part && first == Some(&Selector::At(Key::Slot(each.slot))),
                };
                let keys_are_bound = |path: &Path| {
                    let keys = path.selectors.iter().filter_map(|selector| selector.key());
                    !keys
                        .into_iter()
                        .any(|key| matches!(key, Key::Slot(slot) if (slot as usize) < self.layout.variables))
                };
                self.code.footprint(each.body).reads.iter().all(|path| is_own(path) && keys_are_bound(path))
            }
            _ => false,
        }
    }

    /// Whether a part is in a set just when each of its cells passes a test of its own.
    fn is_product(&self, part: u32, set: Val<'h>) -> bool {
        let mut children = self.layout[part].children.clone();
        match (self.layout[part].form, set.kind(), set.items()) {
            (Form::Leaf, ..) | (Form::Set, ValueKind::Subsets, _) => true,
            (Form::Table, ValueKind::Functions, &[_, range]) => {
                children.all(|child| self.is_product(child, range))
            }
            (Form::Table, ValueKind::Product, &[ranges])
                if ranges.is_table() && ranges.items().len() == children.len() =>
            {
                children.zip(ranges.items()).all(|(child, &range)| self.is_product(child, range))
            }
            _ => false,
        }
    }
}
