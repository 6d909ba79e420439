//! What is done when a trie misses: the plain path gives the answer, and the tracer may record how it came about.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use trawl_interp::Row;
use trawl_ir::{NodeId, Slot};
use trawl_value::{Failure, Val};

use super::expand::MOST_SUCCESSORS;
use crate::Outcome;
use crate::packed::{Packed, Phase, Position, Reading, Subject, Tag, Target, Transition, trace};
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
            && rows.clone().all(|row| self.add_transition(packed, state, row).is_some());
        let began = began.filter(|_| is_listed && packed.has_room());
        self.local.lean.untraced += u64::from(began.is_none());
        let traced = began.map_or(Ok(()), |_| self.trace_action(packed, (state, action), rows, before));
        self.local.lean.timer.tracing += began.map_or(Duration::ZERO, |began| began.elapsed());
        self.truncate(first);
        packed.check_memory();
        packed.visit(Phase::Expanding, parent);
        traced.map(|()| is_listed)
    }

    fn add_transition(&mut self, packed: &mut Packed<'c>, from: u32, to: u32) -> Option<()> {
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
        let edit = packed.edits.number(&packed.dictionary, &packed.conjuncts, &scratch.changes)?;
        let Row { action, inner, weight, .. } = machine.env.pool.rows[to as usize];
        scratch.transitions.push(packed.transitions.untraced(
            edit,
            model.action_number(action, inner),
            weight,
        ));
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
        let new = numbers.iter().filter(|&&number| number as usize >= first).count();
        if walked.is_none() || numbers.len() != real.len() || new != solutions.len() {
            return Err(disagreement(name));
        }
        packed.transitions.all.extend(
            real.first().map(|&any| vec![packed.transitions.all[any as usize]; new]).unwrap_or_default(),
        );
        for ((number, real), row) in numbers.into_iter().map(|number| number as usize).zip(real).zip(rows) {
            let Transition { edit, action: name_number, weight, .. } = packed.transitions.all[*real as usize];
            if let Some(solution) = number.checked_sub(first).map(|at| &solutions[at]) {
                let writes = packed.edits.all[edit as usize].writes;
                if solution.hash != self.machine.env.pool.rows[row as usize].hash
                    || writes & !solution.reads != 0
                {
                    return Err(disagreement(name));
                }
                packed.transitions.all[number] =
                    packed.transitions.traced(*real, Tag::new(action, solution.reads, writes));
            }
            let known = packed.transitions.all[number];
            if (known.edit, known.action, known.weight) != (edit, name_number, weight) {
                return Err(disagreement(name));
            }
            *real = number as u32;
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
