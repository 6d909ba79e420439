//! Invariants, properties, constraints and atoms on pooled states.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::{Outcome, Worker};
use crate::failure::{During, Failed, Failure, FailureKind};
use crate::ir::VARIABLES;
use crate::word::Val;

impl Worker<'_> {
    /// Whether a test holds of the states that the machine has.
    #[inline]
    fn holds(&mut self, index: usize, during: During) -> Outcome<bool> {
        let native = self.model.accelerated.get().and_then(|code| code.tests[index]);
        match native.map(|run| run(self)) {
            Some(bits) if bits == Val::TRUE.bits() => Ok(true),
            Some(bits) if bits == Val::FALSE.bits() => Ok(false),
            _ => self.interpret_test(index, during),
        }
    }

    fn interpret_test(&mut self, index: usize, during: During) -> Outcome<bool> {
        let test = &self.model.tests[index];
        self.machine.test(&test.node).map_err(|Failed| {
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
            if changed != u64::MAX
                && self.model.tests[index].variables.is_some_and(|read| read & changed == 0)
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
        self.machine.arena.release(self.machine.floor);
        Ok(None)
    }

    #[cold]
    fn violation(&self, kind: FailureKind, index: usize) -> Box<Failure> {
        self.model.violated.store(true, Ordering::Relaxed);
        let test = &self.model.tests[index];
        let what = match kind {
            FailureKind::Invariant => "Invariant",
            FailureKind::ActionProperty => "Action property",
            _ => "Property",
        };
        Box::new(
            Failure::new(kind, format!("{what} {} is violated.", test.name), test.node.span)
                .named(&test.name),
        )
    }

    pub fn admits_initial(&mut self, state: u32) -> Outcome<bool> {
        if self.first_false(&self.model.constraints, state, u64::MAX, During::Init)?.is_some() {
            return Ok(false);
        }
        self.count_possible(state, false, 1).map(|()| true)
    }

    /// The parent passed the constraints, or it would not be expanded.
    #[inline]
    pub(super) fn admits(&mut self, from: u32, to: u32) -> Outcome<bool> {
        let (model, changed) = (self.model, self.pool.rows[to as usize].changed);
        if self.first_false(&model.constraints, to, changed, During::Constraint)?.is_some() {
            return Ok(false);
        }
        if model.action_constraints.is_empty() && model.possible.is_empty() {
            return Ok(true);
        }
        let weight = self.pool.rows[to as usize].weight;
        self.count_possible(to, false, weight)?;
        self.set_next(Some(to));
        if self.first_false(&model.action_constraints, from, u64::MAX, During::Constraint)?.is_some() {
            return Ok(false);
        }
        self.count_possible(from, true, weight).map(|()| true)
    }

    pub fn check_initial(&mut self, state: u32) -> Outcome<()> {
        let model = self.model;
        for (tests, kind) in [
            (&model.invariants, FailureKind::Invariant),
            (&model.initial_properties, FailureKind::InitialProperty),
        ] {
            if let Some(index) = self.first_false(tests, state, u64::MAX, During::Init)? {
                return Err(self.violation(kind, index));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn check_state(&mut self, state: u32) -> Outcome<()> {
        let model = self.model;
        let changed = if model.violated.load(Ordering::Relaxed) {
            u64::MAX
        } else {
            self.pool.rows[state as usize].changed
        };
        match self.first_false(&model.invariants, state, changed, During::Invariant)? {
            Some(index) => Err(self.violation(FailureKind::Invariant, index)),
            None => Ok(()),
        }
    }

    pub fn check_step(&mut self, from: u32, to: u32) -> Outcome<()> {
        self.set_next(Some(to));
        match self.first_false(&self.model.action_properties, from, u64::MAX, During::ActionProperty)? {
            Some(index) => Err(self.violation(FailureKind::ActionProperty, index)),
            None => Ok(()),
        }
    }

    /// As in TLC, these are counted where constraints are: once for each state generated.
    fn count_possible(&mut self, state: u32, is_step: bool, weight: u32) -> Outcome<()> {
        let (model, width) = (self.model, self.model.variables() as u32);
        for (check, hits) in &model.possible {
            if check.node.reads_any(&(VARIABLES + width..VARIABLES + 2 * width)) == is_step {
                self.set_current(state);
                let holds = self
                    .machine
                    .test(&check.node)
                    .map_err(|Failed| self.machine.take_failure(During::Constraint))?;
                hits.fetch_add(u64::from(holds) * u64::from(weight), Ordering::Relaxed);
            }
        }
        Ok(())
    }

    fn atoms(&mut self, tests: &Range<usize>, state: u32, bits: &mut [u64]) -> Outcome<()> {
        self.set_current(state);
        for (bit, index) in tests.clone().enumerate() {
            bits[bit / 64] |= u64::from(self.holds(index, During::Temporal)?) << (bit % 64);
        }
        self.machine.arena.release(self.machine.floor);
        Ok(())
    }

    pub fn state_atoms(&mut self, state: u32, bits: &mut [u64]) -> Outcome<()> {
        self.atoms(&self.model.state_atoms, state, bits)
    }

    pub fn step_atoms(&mut self, from: u32, to: u32, bits: &mut [u64]) -> Outcome<()> {
        self.set_next(Some(to));
        self.atoms(&self.model.step_atoms, from, bits)
    }
}
