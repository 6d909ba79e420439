//! Packed states, and the caches that expand and check them without building a value.
//!
//! A state is a small code for each *cell*. An action is a trie over the cells that it reads, whose leaves are
//! *edits*. A successor is a parent and an edit, and has a fingerprint before it has anything else. All of it is one
//! worker's own, and may be dropped between two chunks: chunks and fingerprints do not depend on it.

mod batch;
mod builder;
mod clock;
mod compare;
mod conjuncts;
mod credit;
mod dense;
mod dependencies;
mod diamonds;
mod dictionary;
mod difference;
mod edits;
mod factors;
mod guards;
mod hashing;
mod policy;
mod projection;
mod reads;
mod shape;
mod slots;
mod state;
mod sums;
mod tracer;
mod transient;
mod transitions;
mod trie;
mod view;
mod wide;

use std::ops::Range;

use trawl_interp::Machine;
use trawl_ir::{Code, NodeId, Role};
use trawl_value::{Res, Val};

pub use self::batch::{Batch, PatchWriter};
use self::builder::Builder;
pub use self::conjuncts::{Conjuncts, MOST_CONJUNCTS};
pub use self::credit::Credit;
pub use self::diamonds::Tag;
pub use self::dictionary::{Change, Dictionary};
pub use self::edits::{Admission, Edits, STUTTER, name_of};
pub use self::factors::{Sites, Thresholds, is_product};
pub use self::guards::{Guards, PER_WORD, numbers};
use self::hashing::Hashing;
pub use self::hashing::is_arrangement;
pub use self::policy::{Policy, Timer};
pub use self::shape::Shape;
use self::state::PackedState;
use self::sums::{Lanes, Sums, stale_bit, with_blocks};
pub use self::tracer::{Subject, trace};
pub use self::transient::Checked;
pub use self::transitions::{Transition, Transitions};
pub use self::trie::{Reading, Target, Tries};
use crate::layout::Layout;
use crate::symmetry::Group;

/// What the dense arrays of one [`Packed`] may take.
pub const FIXED_BYTES: usize = 236 << 10;

/// A state of the batch, or a successor of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub parent: u32,
    pub edit: u32,
}

/// A packed state that moves through the batch.
#[derive(Default)]
pub struct Cursor {
    pub state: PackedState,
    /// How many of the batch's states it has passed through, and the edit that it has made since.
    passed: u32,
    edit: u32,
}

/// A search expands a few states before it admits their successors, so each of those has a cursor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Expanding,
    Admitting,
}

/// All that one worker has learnt under one layout.
pub struct Packed<'h> {
    pub dictionary: Dictionary<'h>,
    /// The trie of root `i` starts at edge `i`.
    pub tries: Tries<'h>,
    /// For the actions' tries.
    pub guards: Guards,
    pub edits: Edits,
    pub conjuncts: Conjuncts<'h>,
    pub transitions: Transitions,
    /// By root.
    pub credits: Vec<Credit>,
    pub batch: Batch,
    /// By phase. The sums are of the first one's parent.
    pub cursors: [Cursor; 2],
    sums: Sums,
    pub builder: Builder<'h>,
    pub writers: Vec<PatchWriter>,
    /// The changes of the product in hand.
    composed: Vec<Change>,
    /// By patch: the kinds of conjunct that have held after a transient edit that made it.
    passed: Vec<u8>,
    /// The bytes that it may take. A quarter is left for the batch, and for a list to be copied as it grows.
    memory: usize,
    /// Misses that went untraced for want of memory.
    starved: u64,
}

impl<'h> Packed<'h> {
    /// The skeleton must have been kept by the machine.
    pub fn new(
        code: &'h Code,
        skeleton: &[Val<'h>],
        (view, group): (Option<NodeId>, Option<&'h Group>),
        sites: Sites,
        memory: usize,
    ) -> Option<Self> {
        let (layout, mut tries, mut edits) = (
            Layout::of(skeleton).filter(|layout| layout.parts.len() < dictionary::MOST_CELLS / 2)?,
            Tries::default(),
            Edits::default(),
        );
        let roots = &code.module.roots[..code.module.with_role(Role::View).start];
        tries.allocate(roots.len());
        tries.sites = sites;
        let (conjuncts, hashing) =
            (Conjuncts::new(code, &layout, &mut tries), Hashing::new(&layout, code, view, group));
        let (sums, dictionary) = (Sums::new(&hashing, &layout), Dictionary::new(layout, hashing));
        assert_eq!(edits.number(&dictionary, &conjuncts, &[]), Some(STUTTER));
        let mut batch = Batch::default();
        batch.most_changes = memory / 8 / size_of::<Change>();
        Some(Self {
            credits: vec![Credit::default(); roots.len()],
            guards: Guards::new(code.module.with_role(Role::Action)),
            transitions: Transitions::new(&code.module, view.is_some() || group.is_some()),
            cursors: Default::default(),
            builder: Builder::default(),
            writers: Vec::new(),
            composed: Vec::new(),
            passed: Vec::new(),
            starved: 0,
            dictionary,
            tries,
            edits,
            conjuncts,
            batch,
            sums,
            memory,
        })
    }

    fn bytes(&self) -> usize {
        let writers: usize = self.writers.iter().map(PatchWriter::bytes).sum();
        let guards = self.guards.bytes() + self.conjuncts.guards.bytes();
        self.dictionary.bytes()
            + self.tries.bytes()
            + self.edits.bytes()
            + self.transitions.bytes()
            + self.passed.capacity()
            + guards
            + writers
    }

    /// Whether the tries may grow. They stop first, so that what they know stays in use.
    pub fn has_room(&mut self) -> bool {
        let has_room = self.bytes() < self.memory / 8 * 5 && !self.dictionary.is_full;
        self.starved += u64::from(!has_room);
        has_room
    }

    /// Stops the dictionary and the edits from growing, if they have used up their memory.
    pub fn check_memory(&mut self) {
        self.dictionary.is_full |= self.bytes() > self.memory / 4 * 3;
    }

    /// Whether it is better to start again: there is no room, or the search has moved on from what the tries know.
    pub fn is_spent(&self) -> bool {
        self.dictionary.is_full || self.starved > 8 * self.tries.edges.len() as u64
    }

    /// Takes both cursors back to the skeleton. Call it before the batch is replaced.
    pub fn rewind(&mut self) {
        self.end_group();
        self.visit_edit(Phase::Expanding, STUTTER);
        self.visit_edit(Phase::Admitting, STUTTER);
        let dictionary = &self.dictionary;
        let [expanding, admitting] = self.cursors.each_mut().map(|cursor| {
            let cells = (0..dictionary.cells.len() as u16).filter(|&cell| cursor.state.words[cell] != 0);
            cursor.passed = 0;
            cells.map(|cell| dictionary.change(cell, cursor.state.words[cell], 0)).collect::<Vec<_>>()
        });
        self.cursors[Phase::Admitting as usize].state.apply(dictionary, &admitting);
        let state = &mut self.cursors[Phase::Expanding as usize].state;
        follow_seldom(dictionary, state, &mut self.sums, &mut expanding.into_iter());
    }

    #[inline(always)]
    fn visit_edit(&mut self, phase: Phase, edit: u32) {
        let cursor = &mut self.cursors[phase as usize];
        cursor.state.fit(&self.dictionary);
        if cursor.edit != edit {
            exchange_edit(&self.dictionary, &self.edits, cursor, edit);
        }
    }

    /// Moves a cursor.
    #[inline(always)]
    pub fn visit(&mut self, phase: Phase, Position { parent, edit }: Position) {
        if self.cursors[phase as usize].passed != parent + 1 {
            self.visit_edit(phase, STUTTER);
            let sums = (phase == Phase::Expanding).then_some(&mut self.sums);
            pass(&self.dictionary, &self.batch, &mut self.cursors[phase as usize], sums, parent + 1);
        }
        self.visit_edit(phase, edit);
    }

    /// The fingerprint of the state that an edit leads to from the parent that is being expanded.
    #[inline(never)]
    pub fn fingerprint(&mut self, edit: u32) -> u128 {
        if self.edits.all[edit as usize].is_transient {
            return self.transient_fingerprint(edit);
        }
        with_blocks!(self.dictionary.hashing, |lanes| self.edits.fingerprint(&mut self.sums, lanes, edit))
    }

    /// The tries, and what a walk of them reads where a cursor is.
    #[inline(always)]
    pub fn reading<'a>(
        &'a mut self,
        machine: &'a mut Machine<'h>,
        phase: Phase,
    ) -> (&'a mut Tries<'h>, Reading<'a, 'h>) {
        let (dictionary, state) = (&mut self.dictionary, &mut self.cursors[phase as usize].state);
        (&mut self.tries, Reading { machine, dictionary, state })
    }

    /// Whether a predicate's trie says that it holds where a cursor is. `None` if it does not know.
    #[inline(always)]
    pub fn decide(&mut self, machine: &mut Machine<'h>, phase: Phase, trie: usize) -> Option<bool> {
        let (tries, mut reading) = self.reading(machine, phase);
        tries.walk(&mut reading, trie, None).map(|is_false| !is_false)
    }

    /// Of an edit's conjuncts in these words, those whose truth depends on its parent.
    #[cold]
    pub fn undecided(&mut self, edit: u32, words: Range<usize>) -> Vec<u64> {
        let (changed, first) =
            (self.edits.parts(&self.dictionary, edit), edit as usize * self.conjuncts.words());
        let mut is_open =
            |&number: &usize| !self.conjuncts.get(number).is_decided_by(&self.dictionary.layout, &changed);
        let open = |word| {
            numbers(word, self.edits.conjuncts[first + word])
                .filter(&mut is_open)
                .fold(0, |all, number| all | 1 << (number % PER_WORD))
        };
        words.map(open).collect()
    }

    /// Call it once the invariants have held where an edit leads. It drops those that the edit decides.
    #[cold]
    pub fn prune(&mut self, edit: u32) {
        let (words, first) = (self.conjuncts.invariant_words(), edit as usize * self.conjuncts.words());
        let (left, edit) = (self.undecided(edit, words.clone()), &mut self.edits.all[edit as usize]);
        (edit.is_pruned, edit.has_invariants) = (true, left.iter().any(|&word| word != 0));
        self.edits.conjuncts[first..][words].copy_from_slice(&left);
    }

    /// The values of the state where a cursor is.
    pub fn build(&mut self, machine: &mut Machine<'h>, phase: Phase) -> Res<&[Val<'h>]> {
        self.builder.build(machine, &self.dictionary, &self.cursors[phase as usize].state)
    }
}

fn exchange_edit(dictionary: &Dictionary<'_>, edits: &Edits, cursor: &mut Cursor, edit: u32) {
    if cursor.edit != STUTTER {
        cursor.state.undo(dictionary, edits.changes(cursor.edit));
    }
    if edit != STUTTER {
        cursor.state.apply(dictionary, edits.changes(edit));
    }
    cursor.edit = edit;
}

/// Takes a cursor forwards or back, until it has passed so many states.
#[inline(never)]
fn pass(dictionary: &Dictionary<'_>, batch: &Batch, cursor: &mut Cursor, sums: Option<&mut Sums>, to: u32) {
    let (from, state) = (std::mem::replace(&mut cursor.passed, to), &mut cursor.state);
    let changes = batch.changes(from.min(to)..from.max(to));
    match sums {
        None if from < to => state.apply(dictionary, changes),
        None => state.undo(dictionary, changes),
        Some(sums) if from < to => {
            with_blocks!(dictionary.hashing, |lanes| follow(
                dictionary,
                state,
                sums,
                changes.iter().copied(),
                lanes
            ))
        }
        Some(sums) => {
            let reversed =
                changes.iter().rev().map(|change| Change { old: change.new, new: change.old, ..*change });
            follow_seldom(dictionary, state, sums, &mut { reversed });
        }
    }
}

#[inline(never)]
fn follow_seldom(
    dictionary: &Dictionary<'_>,
    state: &mut PackedState,
    sums: &mut Sums,
    changes: &mut dyn Iterator<Item = Change>,
) {
    with_blocks!(dictionary.hashing, |lanes| follow(dictionary, state, sums, changes, lanes));
}

/// Makes changes to a state and to its sums.
#[inline(always)]
fn follow<const N: usize>(
    dictionary: &Dictionary<'_>,
    state: &mut PackedState,
    sums: &mut Sums,
    changes: impl Iterator<Item = Change>,
    lanes: impl Lanes<N>,
) {
    let (mut stale, count) = (0, lanes.count());
    for Change { cell, node, old, new } in changes {
        state.set(dictionary, cell, old, new);
        sums.exchange(node, dictionary.terms_of(old, count), dictionary.terms_of(new, count), lanes);
        stale |= stale_bit(node);
    }
    sums.settle(stale, lanes);
}
