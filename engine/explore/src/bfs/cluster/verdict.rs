//! Turns a fault that one host has met into the same ending on every host.
//!
//! The owners of the states on the way give their keys. Each host then follows those keys through the
//! model, and meets the fault itself.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use trawl_storage::Key;

use super::Share;
use super::lineage::Ancestry;
use crate::bfs::finding::{Finding, Order};
use crate::bfs::{FOREIGN, Shared, Step, chunk_of};
use crate::{Ending, Error, Fault, Model, Successor, Trace, TraceStep, Worker};

/// What other hosts need to know of a finding.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Lead {
    order: Order,
    /// The last state, as a chunk.
    last: Option<Vec<u8>>,
}

impl Lead {
    pub fn of<F>(finding: &Finding<F>) -> Self {
        Self { order: finding.order, last: finding.last.as_ref().map(|last| last.state.clone()) }
    }
}

impl<M: Model> Shared<'_, M> {
    /// `level` is the one that was being expanded.
    pub(super) fn pursue(
        &self,
        share: &Share<'_>,
        worker: &mut M::Worker<'_>,
        lead: &Lead,
        level: u64,
    ) -> Step<Ending<M::Fault>> {
        let ending = if level == 0 {
            let state = lead.last.clone().ok_or(FOREIGN)?;
            let initial = worker.load(&state, 1).ok_or(FOREIGN)?.start;
            let checked = worker.admits_initial(initial).and_then(|_| worker.check_initial(initial));
            let trace = Trace { steps: vec![TraceStep { state, action: None }], back_to: None };
            checked
                .and_then(|()| worker.fingerprint(initial))
                .err()
                .map(|fault| Ending::Fault { fault, trace })
        } else {
            let mut keys = vec![Key::of(lead.order.3)];
            let mut ancestry = Ancestry::new(&self.store.lineage, &share.lineage);
            for level in (2..=level).rev() {
                let key = keys[keys.len() - 1];
                let parent = if share.seat.owns(key) { ancestry.parent(key, level)? } else { None };
                let told = share.gather(&parent.map(Key::word))?;
                keys.push(Key::of(told[share.seat.owner(key)].ok_or(Error::Diverged(level))?));
            }
            keys.reverse();
            let trace = self.follow(worker, &keys)?;
            self.meet_after(worker, trace)?
        };
        self.unless_stopped()?;
        Ok(ending.ok_or(Error::Diverged(level))?)
    }

    /// The behaviour whose states have these keys.
    pub(in crate::bfs) fn follow(&self, worker: &mut M::Worker<'_>, keys: &[Key]) -> Step<Trace> {
        let (mut steps, mut successors) = (Vec::new(), Vec::new());
        // A fault after the wanted state does not matter, and one before it leaves no steps.
        let _ = self.model.initial_states(self.budget.worker_memory, &mut |chunk| {
            worker.truncate(0);
            let mut states = worker.load(chunk, 1).into_iter().flatten();
            let Some(state) = states.find(|state| {
                worker.admits_initial(*state).is_ok_and(|admitted| admitted)
                    && worker.fingerprint(*state).is_ok_and(|found| Key::of(found) == keys[0])
            }) else {
                return ControlFlow::Continue(());
            };
            steps.push(TraceStep { state: chunk_of(worker, state), action: None });
            ControlFlow::Break(())
        });
        for (&key, level) in keys.iter().zip(0..).skip(1) {
            self.unless_stopped()?;
            worker.truncate(0);
            successors.clear();
            let last = steps.last().ok_or(Error::Diverged(level))?;
            let parent = worker.load(&last.state, level).ok_or(FOREIGN)?.start;
            let _ = worker.expand(parent, &mut successors);
            let next = successors.iter().find(|next| next.admitted && Key::of(next.fingerprint) == key);
            let next = next.ok_or(Error::Diverged(level))?;
            steps.push(TraceStep { state: chunk_of(worker, next.state), action: Some(next.action) });
        }
        self.unless_stopped()?;
        if steps.is_empty() { Err(Error::Diverged(1).into()) } else { Ok(Trace { steps, back_to: None }) }
    }

    /// What is wrong with the last state of a trace, or else with a step from it.
    fn meet_after(&self, worker: &mut M::Worker<'_>, mut trace: Trace) -> Step<Option<Ending<M::Fault>>> {
        let (level, mut successors) = (trace.steps.len(), Vec::new());
        worker.truncate(0);
        let from = worker.load(&trace.steps[level - 1].state, level as u64).ok_or(FOREIGN)?.start;
        let (mut state, mut step) = self.layout().map(|layout| layout.words()).unwrap_or_default();
        let has_atoms = self.layout().is_some();
        let mut checked = worker.expand(from, &mut successors);
        if checked.is_ok() && successors.is_empty() && self.options.check_deadlock {
            return Ok(Some(Ending::Deadlock { trace }));
        }
        if has_atoms {
            checked = checked.and_then(|()| worker.state_atoms(from, &mut state));
            checked = checked.and_then(|()| worker.step_atoms(from, from, &mut step));
        }
        if let Err(fault) = checked {
            return Ok(Some(Ending::Fault { fault, trace }));
        }
        let mut check = |to: &Successor| {
            worker.check_state(to.state)?;
            if self.needs.step_checks {
                worker.check_step(from, to.state)?;
            }
            if has_atoms && to.admitted { worker.step_atoms(from, to.state, &mut step) } else { Ok(()) }
        };
        let faults = successors.iter().filter_map(|to| Some((check(to).err()?, to)));
        let worst = faults.min_by_key(|(fault, to)| (fault.rank(), to.fingerprint));
        Ok(worst.map(|(fault, to)| {
            trace.steps.push(TraceStep { state: chunk_of(worker, to.state), action: Some(to.action) });
            Ending::Fault { fault, trace }
        }))
    }
}
