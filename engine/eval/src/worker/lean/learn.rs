//! What is done when a trie misses: the plain path gives the answer, and the tracer may record how it came about.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use trawl_interp::Row;
use trawl_ir::{NodeId, Slot};
use trawl_value::{Failure, Val};

use super::expand::MOST_SUCCESSORS;
use crate::Outcome;
use crate::packed::{
    Packed, Phase, Position, Reading, Subject, Tag, Target, Transition, is_product, name_of, trace,
};
use crate::worker::{Expansion, Worker};

/// A cache may have given wrong answers before, so the search cannot go on.
#[cold]
fn disagreement(name: &str) -> Box<Failure> {
    let help = Some("Please report it, with the spec. `--engine plain` uses no cache.".to_owned());
    Box::new(Failure {
        help,
        ..Failure::error(format!(
            "This is a bug in trawl: the cache of {name} disagrees with the interpreter."
        ))
    })
}

/// Makes the transition at the end of a new solution's path, from the real one and what the path has read.
/// `None` if there is no room for its edit.
fn fill(packed: &mut Packed<'_>, solution: u32, real: u32, (action, reads): (usize, u64)) -> Option<()> {
    let Packed { dictionary, tries, edits, conjuncts, transitions, .. } = packed;
    let mut changes = edits.changes(transitions.all[real as usize].edit).to_vec();
    let mut factored = FxHashSet::default();
    let end = tries.factors.split(solution, |factor| _ = factored.insert(factor.part));
    changes.retain(|change| {
        !dictionary
            .layout
            .outwards(dictionary.cells[change.cell as usize].part)
            .any(|part| factored.contains(&part))
    });
    let edit = edits.number(dictionary, conjuncts, &changes)?;
    transitions.all[end as usize] = match is_product(solution) {
        // Each product gets a tag of its own.
        true => Transition { edit, tag: Tag { reads, ..Tag::UNKNOWN }, ..transitions.all[real as usize] },
        false => transitions.traced(real, edit, Tag::new(action, reads, edits.all[edit as usize].writes)),
    };
    Some(())
}

/// Whether a trie's transition is the real one, and has read what it writes.
fn is_same_step(packed: &Packed<'_>, known: u32, real: u32) -> bool {
    let [known, real] = [known, real].map(|number| packed.transitions.all[number as usize]);
    let step =
        |Transition { edit, action, weight, .. }| (name_of(packed.edits.changes(edit)), action, weight);
    step(known) == step(real) && packed.edits.all[known.edit as usize].writes & !known.tag.reads == 0
}

impl<'c> Worker<'c> {
    /// Adds an action's transitions to the list. Returns whether it could.
    #[inline(never)]
    pub(super) fn learn_action(
        &mut self,
        packed: &mut Packed<'c>,
        parent: Position,
        action: usize,
    ) -> Outcome<bool> {
        let credit = &mut packed.credits[self.model.roles.actions.start + action];
        let began = (self.local.lean.timer.may_trace() && credit.spend()).then(Instant::now);
        let has_products = credit.has_products;
        let state = self.row_at(packed, Phase::Expanding, parent)?;
        let (first, mut is_whole) = (self.pooled(), true);
        let wanted = Expansion { state, actions: action..action + 1, first_only: false };
        let generated = self.generate_rows(wanted, &mut |_, _| {
            is_whole = false;
            ControlFlow::Break(())
        });
        let (rows, before) = (first..self.pooled(), self.local.lean.scratch.transitions.len());
        let is_listed = generated.is_ok()
            && is_whole
            && before + rows.len() <= MOST_SUCCESSORS
            && rows.clone().all(|row| self.add_transition(packed, (state, row), has_products).is_some());
        let began = began.filter(|_| is_listed && packed.has_room());
        self.local.lean.untraced += u64::from(began.is_none());
        let traced = began.map_or(Ok(()), |_| self.trace_action(packed, (state, action), rows, before));
        self.local.lean.timer.tracing += began.map_or(Duration::ZERO, |began| began.elapsed());
        self.truncate(first);
        packed.check_memory();
        packed.visit(Phase::Expanding, parent);
        traced.map(|()| is_listed)
    }

    fn add_transition(
        &mut self,
        packed: &mut Packed<'c>,
        (from, to): (u32, u32),
        is_transient: bool,
    ) -> Option<()> {
        let (model, machine, scratch) = (self.model, &mut self.machine, &mut self.local.lean.scratch);
        scratch.changes.clear();
        for part in 0..machine.env.pool.width {
            let values = (machine.env.pool.state(from)[part], machine.env.pool.state(to)[part]);
            if values.0 != values.1
                && packed.dictionary.difference(machine, part as u32, values, &mut scratch.changes).is_none()
            {
                model.packing.as_ref()?.widen(machine.env.pool.state(to));
                return None;
            }
        }
        let Row { action, inner, weight, .. } = machine.env.pool.rows[to as usize];
        let action = model.action_number(action, inner);
        scratch.transitions.push(if is_transient {
            let edit =
                packed.transient_edit(&scratch.changes, packed.dictionary.signature_of(&scratch.changes))?;
            packed.transitions.transient(edit, action, weight, None)
        } else {
            let edit = packed.edits.number(&packed.dictionary, &packed.conjuncts, &scratch.changes)?;
            packed.transitions.untraced(edit, action, weight)
        });
        Some(())
    }

    /// Completes the trie with the transitions from `listed` on, which are those of `rows`.
    fn trace_action(
        &mut self,
        packed: &mut Packed<'c>,
        (state, action): (u32, usize),
        rows: Range<u32>,
        listed: usize,
    ) -> Outcome<()> {
        let (model, root, first) =
            (self.model, self.model.roles.actions.start + action, packed.transitions.all.len());
        self.set_current(state);
        self.machine.preset(&model.actions()[action].presets);
        let (dictionary, state) =
            (&mut packed.dictionary, &mut packed.cursors[Phase::Expanding as usize].state);
        let mut reading = Reading { machine: &mut self.machine, dictionary, state };
        let (node, name) = (model.code.module.roots[root].node, &model.code.module.roots[root].name);
        let Some(solutions) =
            trace(&mut reading, &mut packed.tries, (root as u32, node), &Subject::Action { first })
        else {
            packed.tries.point(root as u32, Target::Missing, 0..0);
            packed.credits[root].is_refused = true;
            return Ok(());
        };
        let mut numbers = Vec::new();
        reading.state.fit(reading.dictionary);
        let walked = packed.tries.walk(&mut reading, root, Some(&mut numbers));
        packed.guards.note_trace(&packed.tries, &reading, action);
        let real = &mut self.local.lean.scratch.transitions[listed..];
        let is_new = |&&number: &&u32| packed.tries.factors.split(number, |_| {}) as usize >= first;
        if walked.is_none()
            || numbers.len() != real.len()
            || numbers.iter().filter(is_new).count() != solutions.len()
        {
            return Err(disagreement(name));
        }
        let blank = real.first().map(|&any| packed.transitions.all[any as usize]);
        packed.transitions.all.extend(blank.map(|blank| vec![blank; solutions.len()]).unwrap_or_default());
        packed.credits[root].has_products |= numbers.iter().any(|&number| is_product(number));
        for ((number, real), row) in numbers.into_iter().zip(real).zip(rows) {
            let solution = (packed.tries.factors.split(number, |_| {}) as usize).checked_sub(first);
            let solution = solution.map(|at| &solutions[at]);
            if solution.is_some_and(|solution| solution.hash != self.machine.env.pool.rows[row as usize].hash)
            {
                return Err(disagreement(name));
            }
            let is_filled = solution
                .is_none_or(|solution| fill(packed, number, *real, (action, solution.reads)).is_some());
            let known = if is_product(number) { packed.compose(number, action) } else { Some(number) };
            // The leaves that it has added cannot be filled in, for want of memory.
            let Some(known) = known.filter(|_| is_filled) else {
                packed.tries.point(root as u32, Target::Missing, 0..0);
                return Ok(());
            };
            if !is_same_step(packed, known, *real) {
                return Err(disagreement(name));
            }
            *real = known;
        }
        Ok(())
    }

    /// Completes a predicate's trie, for the states that the machine has and where the cursor is. Returns its
    /// truth, or `None` if it cannot be traced.
    pub(super) fn trace_predicate(
        &mut self,
        packed: &mut Packed<'c>,
        phase: Phase,
        (root, trie, node): (usize, usize, NodeId),
        bindings: &[(Slot, Val<'c>)],
        changed: &[u16],
    ) -> Outcome<Option<bool>> {
        let began = Instant::now();
        let (tries, mut reading) = packed.reading(&mut self.machine, phase);
        let traced =
            trace(&mut reading, tries, (trie as u32, node), &Subject::Predicate { bindings, changed });
        reading.state.fit(reading.dictionary);
        self.machine.bind_afresh(bindings);
        let real = traced.and_then(|_| self.machine.test(node).ok());
        self.free_unpooled();
        packed.check_memory();
        self.local.lean.timer.tracing += began.elapsed();
        if real.is_none() {
            packed.tries.point(trie as u32, Target::Missing, 0..0);
        } else if packed.decide(&mut self.machine, phase, trie) != real {
            return Err(disagreement(&self.model.code.module.roots[root].name));
        }
        Ok(real)
    }
}
