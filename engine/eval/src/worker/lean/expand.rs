//! The successors of a packed state, from the tries.

use super::{LOADED, SKIPPED, SUCCESSOR, Skipping};
use crate::Outcome;
use crate::packed::{
    Admission, Change, PER_WORD, Packed, Phase, Position, Reading, STUTTER, Tag, Transition, is_product,
    numbers,
};
use crate::worker::{Successor, Worker};

/// A state with more successors than this is expanded by the plain path, which can stream them.
pub(super) const MOST_SUCCESSORS: usize = 2048;

/// Lists that are filled anew for each state.
#[derive(Default)]
pub(super) struct Scratch {
    /// The numbers of its transitions, and the places among those of the ones that a constraint rejects.
    pub transitions: Vec<u32>,
    rejected: Vec<usize>,
    pub changes: Vec<Change>,
}

/// Replaces the products among an action's solutions by transitions. `None` if there is no room for them.
#[inline(never)]
fn compose(packed: &mut Packed<'_>, solutions: &mut [u32], action: usize) -> Option<()> {
    for solution in solutions.iter_mut().filter(|solution| is_product(**solution)) {
        *solution = packed.compose(*solution, action)?;
    }
    packed.tries.factors.forget_products();
    Some(())
}

impl<'c> Worker<'c> {
    /// Adds the successors of a loaded state to `out`, in the order of [`Self::expand`]. Returns whether it has;
    /// if not, that must do the work.
    #[inline]
    pub fn expand_lean<S>(
        &mut self,
        state: u32,
        out: &mut Vec<S>,
        convert: impl Fn(Successor) -> S,
    ) -> Outcome<bool> {
        if !(LOADED..SUCCESSOR).contains(&state) || !self.list_transitions(state - LOADED)? {
            return Ok(false);
        }
        let (lean, parent, first) = (&mut self.local.lean, state - LOADED, out.len());
        let packed = lean.packed.as_deref_mut().expect("a handle is of the present batch");
        let tag = match lean.skipping {
            Skipping::Never => Tag::SKIPS_NONE,
            Skipping::InOrder => packed.batch.tag(parent).in_order(),
            Skipping::Freely => packed.batch.tag(parent),
        };
        let (numbers, transitions) = (&lean.scratch.transitions[..], &packed.transitions.all[..]);
        out.extend(numbers.iter().map(|&number| {
            let Transition { action, weight, .. } = transitions[number as usize];
            convert(Successor { fingerprint: 0, state: SKIPPED, action, weight, admitted: true })
        }));
        // A word of steps at a time, with no branch on whether one is skipped, since that cannot be predicted.
        for (block, numbers) in numbers.chunks(64).enumerate() {
            let is_taken =
                |&number: &u32| u64::from(!tag.skips(&packed.transitions.all[number as usize].tag));
            let mut taken = numbers.iter().map(is_taken).rfold(0, |all, bit| all << 1 | bit);
            while taken != 0 {
                let (at, state) = (taken.trailing_zeros() as usize, SUCCESSOR + lean.successors.len() as u32);
                taken &= taken - 1;
                let Transition { edit, action, weight, tag_number, .. } =
                    packed.transitions.all[numbers[at] as usize];
                let (ordinal, fingerprint) = (64 * block + at, packed.fingerprint(edit));
                let admitted = lean.scratch.rejected.is_empty() || !lean.scratch.rejected.contains(&ordinal);
                lean.successors.push((Position { parent, edit }, tag_number));
                out[first + ordinal] = convert(Successor { fingerprint, state, action, weight, admitted });
            }
        }
        Ok(true)
    }

    /// Fills the scratch lists. Returns whether it could.
    fn list_transitions(&mut self, parent: u32) -> Outcome<bool> {
        let parent = Position { parent, edit: STUTTER };
        self.with_packed(|this, packed| {
            packed.visit(Phase::Expanding, parent);
            let is_done = this.gather(packed, parent)? && this.apply_constraints(packed, parent)?;
            let lean = &mut this.local.lean;
            if let Some(fingerprint) = lean.fingerprints.get_mut(parent.parent as usize) {
                *fingerprint = Some(packed.fingerprint(STUTTER));
            }
            lean.timer.steps += if is_done { lean.scratch.transitions.len() as u64 + 1 } else { 0 };
            Ok(is_done)
        })
    }

    /// Lists the transitions of every action. Returns whether it could.
    #[inline(always)]
    fn gather(&mut self, packed: &mut Packed<'c>, parent: Position) -> Outcome<bool> {
        self.local.lean.scratch.transitions.clear();
        packed.tries.factors.forget_products();
        packed.transitions.free_transients();
        for word in 0..packed.guards.words() {
            let mut open = None;
            while let Some(missed) = self.walk_actions(packed, word, &mut open) {
                if !self.learn_action(packed, parent, missed)? {
                    return Ok(false);
                }
            }
        }
        Ok(self.local.lean.scratch.transitions.len() <= MOST_SUCCESSORS)
    }

    /// Lists the transitions of a word's actions that are still `open`, and returns the first whose trie misses.
    #[inline(never)]
    fn walk_actions(
        &mut self,
        packed: &mut Packed<'c>,
        word: usize,
        open: &mut Option<u64>,
    ) -> Option<usize> {
        let (found, first) = (&mut self.local.lean.scratch.transitions, packed.guards.roots.start);
        let all = open.unwrap_or_else(|| {
            let Packed { dictionary, tries, guards, cursors, .. } = packed;
            let state = &mut cursors[Phase::Expanding as usize].state;
            guards.open(tries, &mut Reading { machine: &mut self.machine, dictionary, state }, word)
        });
        for action in numbers(word, all) {
            let (before, (tries, mut reading)) =
                (found.len(), packed.reading(&mut self.machine, Phase::Expanding));
            if tries.walk(&mut reading, first + action, Some(found)).is_none()
                || (tries.factors.has_products() && compose(packed, &mut found[before..], action).is_none())
            {
                found.truncate(before);
                *open = Some(all & u64::MAX << (action - word * PER_WORD) << 1);
                return Some(action);
            }
            packed.credits[first + action].hits += (found.len() - before) as u64;
        }
        None
    }

    /// Lists the transitions that a constraint rejects. Returns whether it could.
    #[inline(always)]
    fn apply_constraints(&mut self, packed: &mut Packed<'c>, parent: Position) -> Outcome<bool> {
        if !packed.transitions.has_constraints {
            return Ok(true);
        }
        self.local.lean.scratch.rejected.clear();
        let mut next = 0;
        loop {
            let numbers = &self.local.lean.scratch.transitions;
            let is_unsure =
                |&number: &u32| packed.transitions.all[number as usize].tag.writes == Tag::UNKNOWN.writes;
            let Some(at) = numbers[next..].iter().position(is_unsure).map(|at| next + at) else {
                return Ok(true);
            };
            let transition = &mut packed.transitions.all[numbers[at] as usize];
            let (position, edit) =
                (Position { edit: transition.edit, ..parent }, &packed.edits.all[transition.edit as usize]);
            next = at + 1;
            if edit.admission == Admission::Always && self.model.roles.action_constraints.is_empty() {
                transition.tag.writes = edit.writes;
                continue;
            }
            let Some(admitted) = self.admits_lean(packed, position)? else { return Ok(false) };
            self.local.lean.scratch.rejected.extend((!admitted).then_some(at));
        }
    }
}
