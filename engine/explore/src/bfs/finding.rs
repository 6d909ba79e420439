//! A fault or deadlock that a worker has met, and the rebuilding of the trace that leads to it.

use serde::{Deserialize, Serialize};
use trawl_storage::{Place, Reader};

use super::{Halt, Shared, Step};
use crate::{Error, Model, Trace, TraceStep, Worker};

/// The call that failed, on the last state or step of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Check {
    Initial,
    Expand,
    State,
    Step,
    /// An atom of the state graph, which no search can go on without.
    Atom,
}

/// A state that is being expanded.
#[derive(Clone, Copy, Default)]
pub(super) struct Parent {
    pub place: Place,
    /// Its chunk's offset in the queue, and its index in the pool.
    pub offset: u64,
    pub state: u32,
}

/// The least wins: the trace's length, the fault's rank, and the fingerprints of its last state and the parent.
pub(super) type Order = (u64, u32, u128, u128);

pub(super) struct Finding<F> {
    pub order: Order,
    /// `None` for a deadlock.
    pub fault: Option<F>,
    /// With its fingerprint, if it has one.
    pub parent: Option<(Parent, Option<u128>)>,
    /// The state after the parent, if the trace goes on to one.
    pub last: Option<TraceStep>,
    /// The level of that state, if it is new and so counts as distinct.
    pub new_at: Option<u64>,
}

/// A chunk that holds one pooled state. The worker must have no chunk under way.
pub(crate) fn chunk_of(worker: &mut impl Worker, state: u32) -> Vec<u8> {
    let mut chunk = Vec::new();
    worker.save(0, state);
    worker.finish_chunk(0, &mut chunk);
    chunk
}

pub(crate) const FOREIGN: Error = Error::Mismatch("its states are not states of this model");

impl<M: Model> Shared<'_, M> {
    /// The behaviour that ends in a queued state. Leaves the pool as it was.
    pub(super) fn trace_to(
        &self,
        worker: &mut M::Worker<'_>,
        end: Place,
        fingerprint: Option<u128>,
    ) -> Step<Trace> {
        let (base, mut reader) = (worker.pooled(), Reader::default());
        // Backwards: each state's step, and the state itself where its chunk was kept.
        let (mut path, mut next) = (Vec::new(), Some(end));
        while let Some(place) = next {
            let link = self.store.queue.link(place, &mut reader)?;
            let mut kept = None;
            if let Some(chunk) = link.states {
                let state = worker.load(&chunk, 1).and_then(|mut states| states.nth(place.index as usize));
                kept = Some(chunk_of(worker, state.ok_or(FOREIGN)?));
                worker.truncate(base);
            }
            path.push((link.step, kept));
            next = link.parent;
        }
        let (mut steps, mut successors) = (Vec::<TraceStep>::with_capacity(path.len() + 1), Vec::new());
        while let Some((step, kept)) = path.pop() {
            let level = steps.len() as u64;
            steps.push(match (kept, steps.last()) {
                (Some(state), before) => TraceStep { state, action: before.map(|_| step) },
                (None, before) => {
                    let parent =
                        before.and_then(|before| worker.load(&before.state, level)).ok_or(FOREIGN)?;
                    successors.clear();
                    // A search that goes on past a failed assertion keeps the successors before it.
                    let _ = worker.expand(parent.start, &mut successors);
                    self.unless_stopped()?;
                    let successor = successors.get(step as usize).ok_or(Error::Diverged(level))?;
                    let last = path.is_empty();
                    if last && fingerprint.is_some_and(|expected| expected != successor.fingerprint) {
                        return Err(Halt::Failed(Error::Diverged(level)));
                    }
                    TraceStep { state: chunk_of(worker, successor.state), action: Some(successor.action) }
                }
            });
            worker.truncate(base);
        }
        Ok(Trace { steps, back_to: None })
    }

    pub(super) fn trace_of(&self, worker: &mut M::Worker<'_>, finding: &Finding<M::Fault>) -> Step<Trace> {
        let mut trace = match finding.parent {
            Some((parent, fingerprint)) => self.trace_to(worker, parent.place, fingerprint)?,
            None => Trace::default(),
        };
        trace.steps.extend(finding.last.clone());
        Ok(trace)
    }

    /// Meets again a violation that an earlier process went on past.
    pub(super) fn recheck(&self, worker: &mut M::Worker<'_>, check: Check, trace: &Trace) -> Step<M::Fault> {
        let length = trace.steps.len();
        let mut load = |at: usize| Some(worker.load(&trace.steps.get(at)?.state, at as u64 + 1)?.start);
        let (before, last) =
            (load(length.saturating_sub(2)).ok_or(FOREIGN)?, load(length - 1).ok_or(FOREIGN)?);
        let result = match check {
            Check::Initial => worker.check_initial(last),
            Check::Expand | Check::Atom => worker.expand(last, &mut Vec::new()),
            Check::State => worker.check_state(last),
            Check::Step => worker.check_step(before, last),
        };
        self.unless_stopped()?;
        Ok(result.err().ok_or(Error::Diverged(length as u64))?)
    }
}
