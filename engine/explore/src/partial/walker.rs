//! Follows one behaviour step by step, and checks all that each step's action leads to.

use std::ops::Range;

use crate::bfs::{FOREIGN, chunk_of};
use crate::{Ending, Error, Needs, Successor, Trace, TraceStep, Worker};

/// States leave the pool only from its end, so after this many steps it starts again from the last.
const POOLED_STEPS: usize = 256;

/// A step, as the action and the place among its admitted successors.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub action: u32,
    pub ordinal: usize,
}

pub(super) enum Stepped<F> {
    Took(Choice),
    /// No action has an admitted successor. Says whether any has one that a constraint rejects.
    Stuck {
        rejected: bool,
    },
    Failed(F),
}

pub(super) struct Walker<W> {
    pub worker: W,
    pub needs: Needs,
    /// What the last step generated.
    pub successors: Vec<Successor>,
    /// The behaviour so far: the states that have left the pool, then those in it.
    earlier: Vec<TraceStep>,
    pooled: Vec<(u32, Option<u32>)>,
}

impl<W: Worker> Walker<W> {
    pub fn new(worker: W, needs: Needs) -> Self {
        Self { worker, needs, successors: Vec::new(), earlier: Vec::new(), pooled: Vec::new() }
    }

    pub fn begin(&mut self, start: &[u8]) -> Result<(), Error> {
        self.earlier.clear();
        self.restart(start, None)
    }

    fn restart(&mut self, state: &[u8], action: Option<u32>) -> Result<(), Error> {
        self.worker.truncate(0);
        let state = self.worker.load(state, self.earlier.len() as u64 + 1).ok_or(FOREIGN)?.start;
        self.pooled.clear();
        self.pooled.push((state, action));
        Ok(())
    }

    /// The number of states in the behaviour.
    pub fn length(&self) -> usize {
        self.earlier.len() + self.pooled.len()
    }

    pub fn last(&self) -> u32 {
        self.pooled[self.pooled.len() - 1].0
    }

    fn unpooled(&mut self) -> impl Iterator<Item = TraceStep> {
        self.pooled
            .iter()
            .map(|&(state, action)| TraceStep { state: chunk_of(&mut self.worker, state), action })
    }

    pub fn trace(&mut self) -> Trace {
        let mut steps = self.earlier.clone();
        steps.extend(self.unpooled());
        Trace { steps, back_to: None }
    }

    /// A fault, or with `None` a deadlock, at the end of the behaviour.
    pub fn ending(&mut self, fault: Option<W::Fault>) -> Ending<W::Fault> {
        let trace = self.trace();
        match fault {
            Some(fault) => Ending::Fault { fault, trace },
            None => Ending::Deadlock { trace },
        }
    }

    /// Takes the first of the actions that has admitted successors. `choose` picks among so many.
    pub fn step<const N: usize>(
        &mut self,
        actions: [Range<u32>; N],
        choose: impl FnOnce(usize) -> usize,
    ) -> Result<Stepped<W::Fault>, Error> {
        if self.pooled.len() > POOLED_STEPS {
            let mut steps: Vec<_> = self.unpooled().collect();
            let last = steps.pop().ok_or(FOREIGN)?;
            self.earlier.append(&mut steps);
            self.restart(&last.state, last.action)?;
        }
        if self.needs.history {
            let history = self.trace();
            self.worker.recall(&history);
        }
        let from = self.last();
        self.successors.clear();
        for mut actions in actions {
            while !actions.is_empty() {
                let first = self.successors.len();
                if let Err(fault) = self.worker.expand_first(from, actions.clone(), &mut self.successors) {
                    return Ok(Stepped::Failed(fault));
                }
                let found = &self.successors[first..];
                let Some(&Successor { action, .. }) = found.first() else { break };
                for to in found {
                    if let Err(fault) = check(&mut self.worker, self.needs, from, to.state) {
                        self.pooled.push((to.state, Some(action)));
                        return Ok(Stepped::Failed(fault));
                    }
                }
                let admitted = || found.iter().filter(|to| to.admitted);
                if let count @ 1.. = admitted().count() {
                    let ordinal = choose(count);
                    self.pooled.extend(admitted().nth(ordinal).map(|to| (to.state, Some(action))));
                    return Ok(Stepped::Took(Choice { action, ordinal }));
                }
                actions.start = action + 1;
            }
        }
        Ok(Stepped::Stuck { rejected: !self.successors.is_empty() })
    }

    /// Checks every step from the last state, and takes none unless it fails.
    pub fn look_around(&mut self) -> Stepped<W::Fault> {
        let from = self.last();
        self.successors.clear();
        if let Err(fault) = self.worker.expand(from, &mut self.successors) {
            return Stepped::Failed(fault);
        }
        for to in &self.successors {
            if let Err(fault) = check(&mut self.worker, self.needs, from, to.state) {
                self.pooled.push((to.state, Some(to.action)));
                return Stepped::Failed(fault);
            }
        }
        Stepped::Stuck { rejected: !self.successors.is_empty() }
    }
}

#[inline]
fn check<W: Worker>(worker: &mut W, needs: Needs, from: u32, to: u32) -> Result<(), W::Fault> {
    worker.check_state(to)?;
    if needs.step_checks { worker.check_step(from, to) } else { Ok(()) }
}
