//! The steps that have been seen, each as the few cells that it changes, with what follows from those alone.

use std::ops::Range;

use rustc_hash::FxHashMap;
use trawl_value::{Hash, hash};

use super::conjuncts::Conjuncts;
use super::dictionary::{Change, Dictionary};
use super::hashing::UNVIEWED;
use super::slots::{Slots, Stretch};
use super::sums::{Lanes, Sums, Update};

/// The edit that changes nothing.
pub const STUTTER: u32 = 0;

/// What the constraints make of an edit's results, from any state that passes them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Always,
    Never,
    Depends,
    Untried,
}

/// A set of changes, each to a cell of its own.
#[derive(Clone)]
pub struct Edit {
    changes: Range<u32>,
    /// The sums that it changes, and where its deltas start.
    updates: Range<u32>,
    deltas: u32,
    /// The signature of its cells.
    pub writes: u64,
    pub admission: Admission,
    /// Whether it may make an invariant false.
    pub has_invariants: bool,
    /// Whether those that its own cells decide have been seen to hold, and taken out.
    pub is_pruned: bool,
    /// The first of its tries, one for each predicate on steps.
    pub step_tries: Option<u32>,
    /// It is [transient](super::transient), and has neither deltas nor conjuncts.
    pub is_transient: bool,
}

#[derive(Default)]
pub struct Edits {
    pub all: Vec<Edit>,
    /// By edit and word: a bit for each conjunct that it may make false.
    pub conjuncts: Vec<u64>,
    changes: Vec<Change>,
    updates: Vec<Update>,
    deltas: Vec<Hash>,
    by_changes: FxHashMap<Hash, u32>,
    /// The places of transient edits, and of their changes.
    slots: Slots,
    stretch: Stretch,
}

/// Tells sets of changes apart.
pub fn name_of(changes: &[Change]) -> Hash {
    let term = |change: &Change| hash::mix(hash::ELEMENT, Hash(change.old.into(), change.new.into()));
    changes.iter().fold(Hash(0, 0), |sum, change| sum + term(change))
}

#[inline(always)]
fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

fn append<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Range<u32> {
    let first = list.len() as u32;
    list.extend(items);
    first..list.len() as u32
}

impl Edits {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.all.len() * size_of::<Edit>()
            + self.by_changes.capacity() * 28
            + (2 * self.conjuncts.len() + 3 * self.changes.len() + self.updates.len()) * 4
            + self.deltas.len() * 16
    }

    #[inline(always)]
    pub fn changes(&self, edit: u32) -> &[Change] {
        &self.changes[indices(&self.all[edit as usize].changes)]
    }

    /// The leaves, sets and maps that an edit changes.
    pub fn parts(&self, dictionary: &Dictionary<'_>, edit: u32) -> Vec<u32> {
        self.changes(edit).iter().map(|change| dictionary.cells[change.cell as usize].part).collect()
    }

    /// The fingerprint of the state that an edit leads to from the one with these sums.
    #[inline(always)]
    pub fn fingerprint<const N: usize>(&self, sums: &mut Sums, lanes: impl Lanes<N>, edit: u32) -> u128 {
        let edit = &self.all[edit as usize];
        sums.fingerprint(&self.updates[indices(&edit.updates)], &self.deltas[edit.deltas as usize..], lanes)
    }

    /// The number of the edit with these changes. `None` if it is new and the dictionary is full.
    pub fn number(
        &mut self,
        dictionary: &Dictionary<'_>,
        conjuncts: &Conjuncts<'_>,
        changes: &[Change],
    ) -> Option<u32> {
        let name = name_of(changes);
        if let Some(&known) = self.by_changes.get(&name) {
            return Some(known);
        } else if dictionary.is_full {
            return None;
        }
        let (number, first) = (self.all.len() as u32, self.conjuncts.len());
        self.by_changes.insert(name, number);
        let (updates, deltas) = self.add_deltas(dictionary, changes);
        let cells = changes.iter().map(|change| &dictionary.cells[change.cell as usize]);
        let readers =
            |word| cells.clone().fold(0, |all, cell| all | conjuncts.readers(cell.part, false)[word]);
        self.conjuncts.extend((0..conjuncts.words()).map(readers));
        let has_any = |words: Range<usize>| self.conjuncts[first..][words].iter().any(|&word| word != 0);
        self.all.push(Edit {
            changes: append(&mut self.changes, changes.iter().copied()),
            updates,
            deltas,
            writes: dictionary.signature_of(changes),
            admission: if has_any(conjuncts.constraint_words()) {
                Admission::Untried
            } else {
                Admission::Always
            },
            has_invariants: has_any(conjuncts.invariant_words()),
            is_pruned: false,
            step_tries: None,
            is_transient: false,
        });
        Some(number)
    }

    #[inline(always)]
    pub(super) fn has_transient_room(&self, changes: usize) -> bool {
        self.slots.used < self.slots.numbers.len()
            && changes <= (self.stretch.all.end - self.stretch.next) as usize
    }

    pub(super) fn transient_bytes(&self) -> usize {
        self.slots.numbers.len() * size_of::<Edit>() + self.stretch.all.len() * size_of::<Change>()
    }

    /// `words` are those of a set of conjuncts.
    #[cold]
    pub(super) fn add_transient_room(&mut self, changes: usize, words: usize) {
        if self.slots.used == self.slots.numbers.len() {
            self.slots.numbers.push(self.all.len() as u32);
            let blank = self.all[STUTTER as usize].clone();
            self.all.push(Edit { is_transient: true, has_invariants: true, step_tries: None, ..blank });
            self.conjuncts.resize(self.conjuncts.len() + words, 0);
        }
        if !self.has_transient_room(changes) {
            let len = 2 * self.stretch.all.len().max(changes);
            let all = append(&mut self.changes, std::iter::repeat_n(Change::default(), len));
            self.stretch = Stretch { next: all.start, all };
        }
    }

    #[inline(always)]
    pub(super) fn transient(&mut self, changes: &[Change], writes: u64, admission: Admission) -> u32 {
        let number = self.slots.take().expect("room has been made");
        let edit = &mut self.all[number as usize];
        edit.changes = self.stretch.next..self.stretch.next + changes.len() as u32;
        (edit.writes, edit.admission, self.stretch.next) = (writes, admission, edit.changes.end);
        self.changes[indices(&edit.changes)].copy_from_slice(changes);
        number
    }

    /// Says whether there were any.
    #[inline(always)]
    pub(super) fn free_transients(&mut self) -> bool {
        self.stretch.next = self.stretch.all.start;
        std::mem::take(&mut self.slots.used) > 0
    }

    /// Lays out what [`Sums::fingerprint`] takes.
    fn add_deltas(&mut self, dictionary: &Dictionary<'_>, changes: &[Change]) -> (Range<u32>, u32) {
        let (hashing, lanes) = (&dictionary.hashing, dictionary.hashing.lanes);
        let chain = |change: &Change| std::iter::successors(Some(change.node), |&node| hashing.above(node));
        let mut nodes: Vec<_> = changes.iter().flat_map(chain).filter(|&node| node > UNVIEWED).collect();
        nodes.sort_unstable_by(|a, b| b.cmp(a));
        nodes.dedup();
        let first = self.deltas.len();
        self.deltas.resize(first + lanes * (nodes.len() + 1), Hash(0, 0));
        for change in changes.iter().filter(|change| change.node != UNVIEWED) {
            let at = nodes.iter().position(|&node| node == change.node).unwrap_or(nodes.len());
            let terms =
                dictionary.terms_of(change.old, lanes).iter().zip(dictionary.terms_of(change.new, lanes));
            for (delta, (&old, &new)) in self.deltas[first + at * lanes..].iter_mut().zip(terms) {
                *delta = *delta + new - old;
            }
        }
        let updates = nodes.into_iter().filter_map(|node| Some(Update { node, above: hashing.above(node)? }));
        (append(&mut self.updates, updates), first as u32)
    }
}
