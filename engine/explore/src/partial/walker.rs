//! Follows one behaviour step by step, and checks all that each step's action leads to.

use std::ops::{ControlFlow, Range};

use crate::error::{Halt, SearchResult};
use crate::memory::Meter;
use crate::model::{Fault, Needs, Successor, Trace, TraceStep, Worker};
use crate::pool::{chunk_of, find_successor, load_one, step_to};

/// States leave the pool only from its end, so after this many steps it starts again from the last.
const POOLED_STEPS: usize = 256;

/// A step, as the group of actions and the place among its admitted successors.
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
    successors: Vec<Successor>,
    /// The behaviour so far: the states that have left the pool, those in it, and a last one that failed.
    earlier: Vec<TraceStep>,
    pooled: Vec<(u32, Option<u32>)>,
    failed: Option<TraceStep>,
    /// Holds the memory of `earlier`, and of the copy that a trace is.
    meter: Meter,
}

/// What the successors of one action have shown so far.
struct Checked<F> {
    action: Option<u32>,
    admitted: usize,
    /// The chosen successor and its ordinal, and a copy of it if its batch has left the pool.
    chosen: Option<(Successor, usize)>,
    copy: Option<TraceStep>,
    /// The first violation, else the first error, with the step that has it.
    fault: Option<(F, TraceStep)>,
}

impl<F: Fault> Checked<F> {
    /// `choose` picks among all admitted successors so far, and a pick from an earlier batch leaves the choice
    /// as it was. With uniform picks, that is reservoir sampling.
    #[inline]
    fn add<W: Worker<Fault = F>>(
        &mut self,
        (worker, needs): (&mut W, Needs),
        from: u32,
        batch: &[Successor],
        choose: &mut impl FnMut(usize) -> usize,
    ) -> ControlFlow<()> {
        self.action = self.action.or(batch.first().map(|to| worker.group_of(to.action)));
        for to in batch {
            let Some(fault) = check(worker, needs, from, to.state) else { continue };
            let is_final = !fault.is_error();
            if is_final || self.fault.is_none() {
                self.fault = Some((fault, step_to(worker, to)));
            }
            if is_final {
                return ControlFlow::Break(());
            }
        }
        let (before, admitted) = (self.admitted, || batch.iter().filter(|to| to.admitted));
        self.admitted += admitted().count();
        if self.admitted > before
            && let ordinal = choose(self.admitted)
            && let Some(to) = ordinal.checked_sub(before).and_then(|at| admitted().nth(at))
        {
            (self.chosen, self.copy) = (Some((*to, ordinal)), None);
        }
        ControlFlow::Continue(())
    }
}

impl<W: Worker> Walker<W> {
    pub fn new(worker: W, needs: Needs, meter: Meter) -> Self {
        let (successors, earlier, pooled) = Default::default();
        Self { worker, needs, successors, earlier, pooled, failed: None, meter }
    }

    pub fn begin(&mut self, start: &[u8]) -> SearchResult<()> {
        self.earlier.clear();
        self.meter.set(0)?;
        self.restart(start, None)
    }

    fn restart(&mut self, state: &[u8], action: Option<u32>) -> SearchResult<()> {
        self.worker.truncate(0);
        self.pooled.clear();
        self.failed = None;
        let state = load_one(&mut self.worker, state, self.earlier.len() as u64 + 1)?;
        self.pooled.push((state, action));
        Ok(())
    }

    /// Empties the pool, and goes on from `next`, or else from the last state.
    #[cold]
    fn unpool(&mut self, next: Option<TraceStep>) -> SearchResult<()> {
        let mut steps: Vec<_> = self.pooled_steps().chain(next).collect();
        let last = steps.pop().expect("a behaviour has a state");
        steps.iter().chain(&steps).try_for_each(|step| self.meter.add_step(step))?;
        self.earlier.append(&mut steps);
        self.restart(&last.state, last.action)
    }

    /// The number of states in the behaviour.
    pub fn length(&self) -> usize {
        self.earlier.len() + self.pooled.len() + usize::from(self.failed.is_some())
    }

    pub fn last(&self) -> u32 {
        self.pooled[self.pooled.len() - 1].0
    }

    fn pooled_steps(&mut self) -> impl Iterator<Item = TraceStep> {
        self.pooled
            .iter()
            .map(|&(state, action)| TraceStep { state: chunk_of(&mut self.worker, state), action })
    }

    pub fn trace(&mut self) -> Trace {
        let mut steps = self.earlier.clone();
        steps.extend(self.pooled_steps());
        steps.extend(self.failed.clone());
        Trace { steps, back_to: None }
    }

    /// Takes the first of the actions that has admitted successors. `choose` picks among so many, and
    /// `count` sees all that were generated.
    pub fn step<const N: usize>(
        &mut self,
        actions: [Range<u32>; N],
        mut choose: impl FnMut(usize) -> usize,
        mut count: impl FnMut(&[Successor]),
    ) -> SearchResult<Stepped<W::Fault>> {
        if self.pooled.len() > POOLED_STEPS {
            self.unpool(None)?;
        }
        if self.needs.history {
            let history = self.trace();
            self.worker.recall(&history);
        }
        let mut rejected = false;
        for mut actions in actions {
            while !actions.is_empty() {
                let checked = match self.check_first(actions.clone(), &mut choose, &mut count) {
                    Ok(checked) => checked,
                    Err((fault, last)) => return self.fail(fault, last),
                };
                let Some(action) = checked.action else { break };
                if let Some((to, ordinal)) = checked.chosen {
                    match checked.copy {
                        None => self.pooled.push((to.state, Some(to.action))),
                        copy => self.unpool(copy)?,
                    }
                    return Ok(Stepped::Took(Choice { action, ordinal }));
                }
                (actions.start, rejected) = (action + 1, true);
            }
        }
        Ok(Stepped::Stuck { rejected })
    }

    /// Checks the successors by the first of the actions that has any. A fault comes with its step, if it has one.
    #[inline]
    fn check_first(
        &mut self,
        actions: Range<u32>,
        choose: &mut impl FnMut(usize) -> usize,
        count: &mut impl FnMut(&[Successor]),
    ) -> Result<Checked<W::Fault>, Failure<W::Fault>> {
        let (from, needs, mut flow) = (self.last(), self.needs, ControlFlow::Continue(()));
        let mut checked = Checked { action: None, admitted: 0, chosen: None, copy: None, fault: None };
        self.successors.clear();
        let expanded =
            self.worker.expand_first_in_batches(from, actions, &mut self.successors, &mut |worker, batch| {
                count(batch);
                flow = checked.add((worker, needs), from, batch, choose);
                if checked.copy.is_none() {
                    checked.copy = checked.chosen.map(|(to, _)| step_to(worker, &to));
                }
                flow
            });
        if flow.is_continue() {
            count(&self.successors);
            let _ = checked.add((&mut self.worker, needs), from, &self.successors, choose);
        }
        match checked.fault.take() {
            Some((fault, step)) => Err((fault, Some(step))),
            None => expanded.map(|()| checked).map_err(|fault| (fault, None)),
        }
    }

    fn fail(&mut self, fault: W::Fault, last: Option<TraceStep>) -> SearchResult<Stepped<W::Fault>> {
        if fault.should_retry() && !self.needs.lockstep {
            return Err(Halt::of(&fault));
        }
        self.failed = last;
        Ok(Stepped::Failed(fault))
    }

    /// After a step has failed: if that is an error, a violation by any action of the same state takes its place.
    pub fn prefer_violation(&mut self, fault: W::Fault, actions: u32) -> W::Fault {
        // A model with effects is not run again.
        if !fault.is_error() || self.needs.lockstep {
            return fault;
        }
        for action in 0..actions {
            let pooled = self.worker.pooled();
            let checked = self.check_first(action..action + 1, &mut |_| 0, &mut |_| {});
            self.worker.truncate(pooled);
            if let Some((violation, last)) = checked.err().filter(|(found, _)| !found.is_error()) {
                self.failed = last;
                return violation;
            }
        }
        fault
    }

    /// Checks every step from the last state, and takes none unless it fails.
    pub fn look_around(&mut self) -> SearchResult<Stepped<W::Fault>> {
        let (from, needs, mut rejected) = (self.last(), self.needs, false);
        let found = find_successor(&mut self.worker, from, |worker, to| {
            rejected = true;
            check(worker, needs, from, to.state).map(|fault| (fault, Some(step_to(worker, to))))
        });
        match found.unwrap_or_else(|fault| Some((fault, None))) {
            Some((fault, last)) => self.fail(fault, last),
            None => Ok(Stepped::Stuck { rejected }),
        }
    }
}

type Failure<F> = (F, Option<TraceStep>);

/// The fault of a step or of its target. An error in one check does not hide a violation of the other.
#[inline]
fn check<W: Worker>(worker: &mut W, needs: Needs, from: u32, to: u32) -> Option<W::Fault> {
    let in_state = worker.check_state(to).err();
    if !needs.step_checks || in_state.as_ref().is_some_and(|fault| !fault.is_error()) {
        return in_state;
    }
    in_state.into_iter().chain(worker.check_step(from, to).err()).min_by_key(Fault::is_error)
}
