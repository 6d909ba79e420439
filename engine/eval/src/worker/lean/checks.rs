//! Constraints, invariants, action properties and atoms on packed states.
//!
//! `None` stands for an error, which the plain path then meets and reports.

use std::ops::Range;

use trawl_value::During;

use crate::Outcome;
use crate::packed::{Admission, Checked, PER_WORD, Packed, Phase, Position, Reading, STUTTER, numbers};
use crate::worker::Worker;

impl<'c> Worker<'c> {
    /// Whether all of an edit's conjuncts in these words hold where it leads. A loaded state is held to every one.
    #[inline(always)]
    fn all_hold(
        &mut self,
        packed: &mut Packed<'c>,
        phase: Phase,
        position: Position,
        words: Range<usize>,
    ) -> Outcome<Option<bool>> {
        packed.visit(phase, position);
        let mut true_root = None;
        for word in words {
            let mut open = match position.edit {
                STUTTER if phase == Phase::Admitting => packed.conjuncts.every[word],
                edit if packed.edits.all[edit as usize].is_transient => {
                    packed.open_conjuncts(packed.edits.changes(edit), word)
                }
                edit => packed.edits.conjuncts[edit as usize * packed.conjuncts.words() + word],
            };
            while let Some((number, is_false)) =
                self.walk_conjuncts(packed, (phase, position.edit), word, &mut open)
            {
                let holds = if is_false {
                    Some(false)
                } else {
                    self.learn_conjunct(packed, (phase, position), number, &mut true_root)?
                };
                if holds != Some(true) {
                    return Ok(holds);
                }
            }
        }
        Ok(Some(true))
    }

    /// Takes conjuncts off `open` until one is false, or its trie misses. Returns that one, and whether it is false.
    #[inline(never)]
    fn walk_conjuncts(
        &mut self,
        packed: &mut Packed<'c>,
        (phase, edit): (Phase, u32),
        word: usize,
        open: &mut u64,
    ) -> Option<(usize, bool)> {
        let Packed { dictionary, tries, conjuncts, cursors, edits, .. } = packed;
        let changed = (edit != STUTTER).then(|| edits.all[edit as usize].writes);
        let reading = &mut Reading {
            machine: &mut self.machine,
            dictionary,
            state: &mut cursors[phase as usize].state,
        };
        // A few are walked sooner than their guards are applied.
        let rest = *open & open.wrapping_sub(1);
        let all = if rest & rest.wrapping_sub(1) == 0 {
            *open
        } else {
            *open & conjuncts.guards.open(tries, reading, word)
        };
        for number in numbers(word, all) {
            tries.dependencies.changed = changed;
            let is_false = tries.walk(reading, conjuncts.guards.roots.start + number, None);
            tries.dependencies.changed = None;
            conjuncts.get(number).credit.hits += u64::from(is_false.is_some());
            if is_false != Some(false) {
                *open = all & u64::MAX << (number - word * PER_WORD) << 1;
                return Some((number, is_false.is_some()));
            }
        }
        None
    }

    /// Unless it is traced, its whole root is evaluated, and is not evaluated again for the next conjunct.
    #[inline(never)]
    fn learn_conjunct(
        &mut self,
        packed: &mut Packed<'c>,
        (phase, position): (Phase, Position),
        number: usize,
        true_root: &mut Option<usize>,
    ) -> Outcome<Option<bool>> {
        let (trie, conjunct) = (packed.conjuncts.guards.roots.start + number, packed.conjuncts.get(number));
        let (root, node) = (conjunct.root, conjunct.node);
        // One evaluation of a pointwise conjunct decides it for an edit.
        let may_trace = (!conjunct.is_pointwise || position.edit == STUTTER)
            && self.local.lean.timer.may_trace()
            && conjunct.credit.spend()
            && packed.has_room();
        if !may_trace && *true_root == Some(root) {
            return Ok(Some(true));
        }
        let row = self.row_at(packed, phase, position)?;
        self.set_current(row);
        if may_trace {
            let bindings = packed.conjuncts.get(number).bindings.clone();
            let holds = self.trace_predicate(packed, phase, (root, trie, node), &bindings, &[])?;
            if holds.is_some() {
                let (dictionary, state) = (&mut packed.dictionary, &mut packed.cursors[phase as usize].state);
                let reading = Reading { machine: &mut self.machine, dictionary, state };
                packed.conjuncts.guards.note_trace(&packed.tries, &reading, number);
                return Ok(holds);
            }
            packed.conjuncts.get(number).credit.is_refused = true;
            self.set_current(row);
        }
        self.local.lean.untraced += 1;
        let holds = self.holds(root, During::Invariant).ok();
        self.free_unpooled();
        *true_root = Some(root);
        Ok(holds)
    }

    /// Whether a step passes the constraints.
    pub(super) fn admits_lean(
        &mut self,
        packed: &mut Packed<'c>,
        position: Position,
    ) -> Outcome<Option<bool>> {
        let (admission, words) =
            (packed.edits.all[position.edit as usize].admission, packed.conjuncts.constraint_words());
        let holds = match admission {
            Admission::Always => Some(true),
            Admission::Never => Some(false),
            Admission::Depends | Admission::Untried => {
                self.all_hold(packed, Phase::Expanding, position, words.clone())?
            }
        };
        if holds == Some(true) && packed.edits.all[position.edit as usize].is_transient {
            packed.note_passed(position.edit, Checked::Constraints);
        } else if let (Admission::Untried, Some(holds)) = (admission, holds) {
            let is_decided = packed.undecided(position.edit, words).iter().all(|&word| word == 0);
            packed.edits.all[position.edit as usize].admission = match (is_decided, holds) {
                (true, true) => Admission::Always,
                (true, false) => Admission::Never,
                (false, _) => Admission::Depends,
            };
        }
        if holds != Some(true) {
            return Ok(holds);
        }
        self.all_hold_of_step(packed, Phase::Expanding, position, self.model.roles.action_constraints.clone())
    }

    /// Whether a state's handle is sure to pass the invariants. If it is a successor, they must have held in its parent.
    #[inline]
    pub(in crate::worker) fn passes_invariants(&mut self, state: u32) -> Outcome<bool> {
        if !super::is_handle(state) {
            return Ok(false);
        }
        let (lean, (position, _)) = (&self.local.lean, self.local.lean.position(state));
        if state >= super::SUCCESSOR
            && lean
                .packed
                .as_ref()
                .is_some_and(|packed| !packed.edits.all[position.edit as usize].has_invariants)
        {
            return Ok(true);
        }
        self.invariants_hold(position)
    }

    fn invariants_hold(&mut self, position: Position) -> Outcome<bool> {
        self.with_packed(|this, packed| {
            let holds =
                this.all_hold(packed, Phase::Admitting, position, packed.conjuncts.invariant_words())?
                    == Some(true);
            let edit = &packed.edits.all[position.edit as usize];
            if holds && edit.is_transient {
                packed.note_passed(position.edit, Checked::Invariants);
            } else if holds && !edit.is_pruned {
                packed.prune(position.edit);
            }
            Ok(holds)
        })
    }

    fn all_hold_of_step(
        &mut self,
        packed: &mut Packed<'c>,
        phase: Phase,
        position: Position,
        roots: Range<usize>,
    ) -> Outcome<Option<bool>> {
        for root in roots {
            let holds = self.holds_of_step(packed, phase, position, root)?;
            if holds != Some(true) {
                return Ok(holds);
            }
        }
        Ok(Some(true))
    }

    /// Each edit has tries of its own, over the parent's other cells. A state predicate is one on the stuttering step.
    #[inline(always)]
    fn holds_of_step(
        &mut self,
        packed: &mut Packed<'c>,
        phase: Phase,
        position: Position,
        root: usize,
    ) -> Outcome<Option<bool>> {
        let first_root = self.model.roles.action_properties.start;
        let tries = packed.edits.all[position.edit as usize].step_tries;
        packed.visit(phase, Position { edit: STUTTER, ..position });
        match tries
            .and_then(|first| packed.decide(&mut self.machine, phase, first as usize + root - first_root))
        {
            None => self.learn_step(packed, phase, position, root),
            holds => {
                packed.credits[root].hits += 1;
                Ok(holds)
            }
        }
    }

    #[inline(never)]
    fn learn_step(
        &mut self,
        packed: &mut Packed<'c>,
        phase: Phase,
        position: Position,
        root: usize,
    ) -> Outcome<Option<bool>> {
        let (model, parent) = (self.model, Position { edit: STUTTER, ..position });
        let (from, to) = (self.row_at(packed, phase, parent)?, self.row_at(packed, phase, position)?);
        self.set_current(from);
        self.set_next(Some(to));
        if self.local.lean.timer.may_trace() && packed.credits[root].spend() && packed.has_room() {
            packed.visit(phase, parent);
            let (roots, edit) = (
                model.roles.action_properties.start..model.roles.step_atoms.end,
                &mut packed.edits.all[position.edit as usize],
            );
            let trie = *edit.step_tries.get_or_insert_with(|| packed.tries.allocate(roots.len())) as usize
                + root
                - roots.start;
            let changes = packed.edits.changes(position.edit).iter();
            let changed: Vec<_> = changes.map(|change| change.cell).collect();
            match self.trace_predicate(
                packed,
                phase,
                (root, trie, model.code.module.roots[root].node),
                &[],
                &changed,
            )? {
                None => packed.credits[root].is_refused = true,
                holds => return Ok(holds),
            }
            self.set_current(from);
        }
        self.local.lean.untraced += 1;
        let holds = self.holds(root, During::Temporal).ok();
        self.free_unpooled();
        Ok(holds)
    }

    /// The step between two states, if the first is a loaded handle and the second is itself or its successor.
    #[inline(always)]
    fn step_between(&self, from: u32, to: u32) -> Option<Position> {
        let lean = &self.local.lean;
        let step = (super::is_handle(from) && super::is_handle(to)).then(|| lean.position(to).0)?;
        (lean.position(from).0 == Position { edit: STUTTER, ..step }).then_some(step)
    }

    /// Whether a step is sure to pass the action properties.
    pub(in crate::worker) fn passes_action_properties(&mut self, from: u32, to: u32) -> Outcome<bool> {
        let (Some(step), roots) = (self.step_between(from, to), self.model.roles.action_properties.clone())
        else {
            return Ok(false);
        };
        Ok(self.with_packed(|this, packed| this.all_hold_of_step(packed, Phase::Admitting, step, roots))?
            == Some(true))
    }

    /// Sets the bit of each of these atoms that holds of a step. Returns whether it could.
    pub(in crate::worker) fn atoms_lean(
        &mut self,
        atoms: &[u32],
        first: usize,
        (from, to): (u32, u32),
        bits: &mut [u64],
    ) -> Outcome<bool> {
        let Some(step) = self.step_between(from, to) else { return Ok(false) };
        self.with_packed(|this, packed| {
            for &atom in atoms {
                let Some(holds) =
                    this.holds_of_step(packed, Phase::Admitting, step, first + atom as usize)?
                else {
                    return Ok(false);
                };
                bits[atom as usize / 64] |= u64::from(holds) << (atom % 64);
            }
            Ok(true)
        })
    }
}
