//! Invariants, properties, constraints and atoms on pooled states.

use std::ops::Range;
use std::sync::atomic::Ordering;

use trawl_ir::Role;
use trawl_value::{During, Failed, Failure, FailureKind, Hash, Val};

use super::{Worker, is_handle};
use crate::Outcome;

/// The step atoms that may hold of a step from the state whose state atoms were last evaluated.
#[derive(Default)]
pub(super) struct OpenAtoms {
    state: Option<Hash>,
    of_steps: Vec<u32>,
    /// Those that are evaluated by the call at hand.
    wanted: Vec<u32>,
}

impl Worker<'_> {
    /// Whether a test holds of the states that the machine has.
    #[inline]
    pub(super) fn holds(&mut self, index: usize, during: During) -> Outcome<bool> {
        let native = self.model.native.get().and_then(|code| code.predicates[index]);
        match native.and_then(|run| run(&mut self.machine)) {
            Some(Val::TRUE) => Ok(true),
            Some(Val::FALSE) => Ok(false),
            _ => self.interpret_test(index, during),
        }
    }

    fn interpret_test(&mut self, index: usize, during: During) -> Outcome<bool> {
        let test = &self.model.code.module.roots[index];
        self.local.interpreted += 1;
        self.free_unpooled();
        self.machine.test(test.node).map_err(|Failed| {
            let failure = self.machine.take_failure(during);
            if test.name.is_empty() { failure } else { Box::new(failure.named(&test.name)) }
        })
    }

    /// The first of the tests that is false in the state. Those that read none of `changed` are known to hold.
    #[inline]
    fn first_false(
        &mut self,
        tests: &Range<usize>,
        state: u32,
        changed: u64,
        during: During,
    ) -> Outcome<Option<usize>> {
        let mut is_current = false;
        for index in tests.clone() {
            if changed != u64::MAX && self.model.variables_read[index].is_some_and(|read| read & changed == 0)
            {
                continue;
            }
            if !std::mem::replace(&mut is_current, true) {
                self.set_current(state);
            }
            if !self.holds(index, during)? {
                return Ok(Some(index));
            }
        }
        self.free_unpooled();
        Ok(None)
    }

    #[cold]
    fn violation(&self, kind: FailureKind, index: usize) -> Box<Failure> {
        self.model.violated.store(true, Ordering::Relaxed);
        let test = &self.model.code.module.roots[index];
        let what = match kind {
            FailureKind::Invariant => "Invariant",
            FailureKind::ActionProperty => "Action property",
            _ => "Property",
        };
        Box::new(
            Failure::new(kind, format!("{what} {} is violated.", test.name), self.model.code[test.node].span)
                .named(&test.name),
        )
    }

    /// Whether an initial state passes the constraints.
    pub fn admits_initial(&mut self, state: u32) -> Outcome<bool> {
        if self.first_false(&self.model.roles.constraints, state, u64::MAX, During::Init)?.is_some() {
            return Ok(false);
        }
        self.count_possible(state, false, 1).map(|()| true)
    }

    /// The parent passed the constraints, or it would not be expanded.
    #[inline]
    pub(super) fn admits(&mut self, from: u32, to: u32) -> Outcome<bool> {
        let (model, changed) = (self.model, self.machine.env.pool.rows[to as usize].changed);
        if self.first_false(&model.roles.constraints, to, changed, During::Constraint)?.is_some() {
            return Ok(false);
        }
        if model.roles.action_constraints.is_empty() && model.possible_counts.is_empty() {
            return Ok(true);
        }
        let weight = self.machine.env.pool.rows[to as usize].weight;
        self.count_possible(to, false, weight)?;
        self.set_next(Some(to));
        if self.first_false(&model.roles.action_constraints, from, u64::MAX, During::Constraint)?.is_some() {
            return Ok(false);
        }
        self.count_possible(from, true, weight).map(|()| true)
    }

    /// Checks the invariants, and what must hold at the start.
    pub fn check_initial(&mut self, state: u32) -> Outcome<()> {
        let model = self.model;
        for (tests, kind) in [
            (&model.roles.invariants, FailureKind::Invariant),
            (&model.code.module.with_role(Role::InitialProperty), FailureKind::InitialProperty),
        ] {
            if let Some(index) = self.first_false(tests, state, u64::MAX, During::Init)? {
                return Err(self.violation(kind, index));
            }
        }
        Ok(())
    }

    /// Checks the invariants in a successor.
    #[inline]
    pub fn check_state(&mut self, state: u32) -> Outcome<()> {
        let model = self.model;
        self.local.lean.timer.steps += 1;
        let has_always_held = !model.violated.load(Ordering::Relaxed);
        if has_always_held && self.passes_invariants(state)? {
            return Ok(());
        }
        let state = self.row(state)?;
        let changed =
            if has_always_held { self.machine.env.pool.rows[state as usize].changed } else { u64::MAX };
        match self.first_false(&model.roles.invariants, state, changed, During::Invariant)? {
            Some(index) => Err(self.violation(FailureKind::Invariant, index)),
            None => Ok(()),
        }
    }

    /// Checks the action properties.
    pub fn check_step(&mut self, from: u32, to: u32) -> Outcome<()> {
        if self.passes_action_properties(from, to)? {
            return Ok(());
        }
        let (from, to) = (self.row(from)?, self.row(to)?);
        self.set_next(Some(to));
        match self.first_false(&self.model.roles.action_properties, from, u64::MAX, During::ActionProperty)? {
            Some(index) => Err(self.violation(FailureKind::ActionProperty, index)),
            None => Ok(()),
        }
    }

    /// As in TLC, these are counted where constraints are: once for each state generated.
    fn count_possible(&mut self, state: u32, is_step: bool, weight: u32) -> Outcome<()> {
        if self.model.possible_counts.is_empty() {
            return Ok(());
        }
        let (model, next) = (self.model, self.model.code.module.next_state());
        for (check, hits) in model.roots(Role::Possible).iter().zip(&model.possible_counts) {
            if model.code.footprint(check.node).reads_any(|slot| next.contains(slot)) == is_step {
                self.set_current(state);
                let holds = self
                    .machine
                    .test(check.node)
                    .map_err(|Failed| self.machine.take_failure(During::Constraint))?;
                hits.fetch_add(u64::from(holds) * u64::from(weight), Ordering::Relaxed);
            }
        }
        Ok(())
    }

    /// Sets the bit of each wanted atom that holds. The first atom is root `first`.
    fn atoms(&mut self, first: usize, (from, to): (u32, u32), bits: &mut [u64]) -> Outcome<()> {
        let wanted = std::mem::take(&mut self.local.atoms.wanted);
        if !wanted.is_empty() && !self.atoms_lean(&wanted, first, (from, to), bits)? {
            let (from, to) = (self.row(from)?, self.row(to)?);
            self.set_current(from);
            self.set_next(Some(to));
            for &atom in &wanted {
                let holds = self.holds(first + atom as usize, During::Temporal)?;
                bits[atom as usize / 64] |= u64::from(holds) << (atom % 64);
            }
            self.free_unpooled();
        }
        self.local.atoms.wanted = wanted;
        Ok(())
    }

    /// Tells states apart, whatever the VIEW or SYMMETRY.
    fn identity(&self, state: u32) -> Hash {
        if is_handle(state) {
            self.identity_lean(state)
        } else {
            self.machine.env.pool.rows[state as usize].hash
        }
    }

    /// Sets the bit of each state atom that holds.
    pub fn state_atoms(&mut self, state: u32, bits: &mut [u64]) -> Outcome<()> {
        self.local.lean.timer.steps += 1;
        let (model, atoms) = (self.model, &mut self.local.atoms);
        atoms.wanted.clear();
        atoms.wanted.extend(0..model.roles.state_atoms.len() as u32);
        self.atoms(model.roles.state_atoms.start, (state, state), bits)?;
        let holds = |atom: u32| bits[atom as usize / 64] >> (atom % 64) & 1 == 1;
        let open = (0..).zip(&model.enabling_atoms).filter(|(_, enabling)| enabling.is_none_or(holds));
        self.local.atoms.state = Some(self.identity(state));
        self.local.atoms.of_steps.clear();
        self.local.atoms.of_steps.extend(open.map(|(atom, _)| atom));
        Ok(())
    }

    /// Sets the bit of each step atom that holds. It is faster just after the first state's [`Self::state_atoms`].
    pub fn step_atoms(&mut self, from: u32, to: u32, bits: &mut [u64]) -> Outcome<()> {
        let (model, identity) = (self.model, self.identity(from));
        let OpenAtoms { state, of_steps, wanted } = &mut self.local.atoms;
        wanted.clear();
        if *state == Some(identity) {
            wanted.extend_from_slice(of_steps);
        } else {
            wanted.extend(0..model.enabling_atoms.len() as u32);
        }
        if from == to {
            wanted.retain(|&atom| model.enabling_atoms[atom as usize].is_none());
        }
        self.atoms(model.roles.step_atoms.start, (from, to), bits)
    }
}
