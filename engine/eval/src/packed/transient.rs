//! Edits that are not kept: products, and the steps of actions that have them. Each lasts for one group of parents.
//!
//! A kept edit has its fingerprint's deltas and its open conjuncts worked out once. A transient one gets both from
//! its changes, and what a check has shown is remembered by the value that a change writes.

use super::diamonds::Tag;
use super::dictionary::{Change, patch_of};
use super::edits::Admission;
use super::sums::with_blocks;
use super::transitions::Transition;
use super::{Packed, Phase, STUTTER};

/// The kinds of conjunct, as bits.
#[derive(Clone, Copy)]
pub enum Checked {
    Constraints = 1,
    Invariants = 2,
}

impl Packed<'_> {
    /// The transition that a product of an action instance stands for. `None` if there is no room for it.
    pub fn compose(&mut self, product: u32, instance: usize) -> Option<u32> {
        let (factors, mut changes) = (&self.tries.factors, std::mem::take(&mut self.composed));
        let (mut reads, mut writes) = (0, 0);
        changes.clear();
        let rest = factors.split(product, |factor| {
            factors.add_changes(factor, &mut changes);
            (reads, writes) = (reads | factor.reads, writes | factor.writes);
        });
        let Transition { edit, action, weight, tag, .. } = self.transitions.all[rest as usize];
        self.edits.changes(edit).iter().for_each(|&change| changes.push(change));
        writes |= self.edits.all[edit as usize].writes;
        let edit = self.transient_edit(&changes, writes);
        self.composed = changes;
        Some(self.transitions.transient(
            edit?,
            action,
            weight,
            Some(Tag::new(instance, reads | tag.reads, writes)),
        ))
    }

    /// `writes` is the signature of the changes. `None` if there is no room for it.
    #[inline(always)]
    pub fn transient_edit(&mut self, changes: &[Change], writes: u64) -> Option<u32> {
        if changes.is_empty() {
            return Some(STUTTER);
        } else if !self.edits.has_transient_room(changes.len()) {
            // The stretch of changes doubles, and the old ones stay.
            let needed = self.edits.transient_bytes() + size_of_val(changes);
            if needed > self.memory / 32 || self.bytes() + 2 * needed > self.memory / 4 * 3 {
                return None;
            }
            self.edits.add_transient_room(changes.len(), self.conjuncts.words());
        }
        let is_open = |word| self.open_conjuncts(changes, word) != 0;
        let admission = if self.conjuncts.constraint_words().any(is_open) {
            Admission::Depends
        } else {
            Admission::Always
        };
        Some(self.edits.transient(changes, writes, admission))
    }

    /// Frees the transient edits. No successor may be used afterwards.
    #[inline]
    pub fn end_group(&mut self) {
        self.transitions.forget_pending_tags();
        if self.edits.free_transients() {
            self.visit_edit(Phase::Expanding, STUTTER);
            self.visit_edit(Phase::Admitting, STUTTER);
        }
    }

    /// The conjuncts in a word that these changes may make false.
    #[inline]
    pub fn open_conjuncts(&self, changes: &[Change], word: usize) -> u64 {
        let kind = if self.conjuncts.constraint_words().contains(&word) {
            Checked::Constraints
        } else {
            Checked::Invariants
        };
        changes.iter().fold(0, |all, change| {
            let has_passed = self.passed.get(patch_of(change.cell, change.new) as usize);
            let has_passed = has_passed.is_some_and(|kinds| kinds & kind as u8 != 0);
            all | self.conjuncts.readers(self.dictionary.cells[change.cell as usize].part, has_passed)[word]
        })
    }

    /// Call it once the conjuncts of a kind have held where a transient edit leads.
    #[inline]
    pub fn note_passed(&mut self, edit: u32, kind: Checked) {
        for change in self.edits.changes(edit) {
            let patch = patch_of(change.cell, change.new) as usize;
            if patch >= self.passed.len() {
                self.passed.resize(patch + 1, 0);
            }
            self.passed[patch] |= kind as u8;
        }
    }

    #[inline(never)]
    pub(super) fn transient_fingerprint(&mut self, edit: u32) -> u128 {
        let (dictionary, changes) = (&self.dictionary, self.edits.changes(edit));
        with_blocks!(dictionary.hashing, |lanes| self.sums.fingerprint_after(dictionary, changes, lanes))
    }
}
