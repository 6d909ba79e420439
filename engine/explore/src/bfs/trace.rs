//! Builds the trace to a state by having the model take its steps again, and meets a fault again at its end.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use trawl_storage::{Key, Reader, StateRef};

use super::atoms::Labels;
use super::context::Search;
use super::findings::{Check, Evidence};
use crate::error::{Error, FOREIGN, Halt, SearchResult};
use crate::memory::Meter;
use crate::model::{Fault, Model, Successor, Trace, TraceStep, Worker};
use crate::pool::{chunk_of, find_successor, load, load_one, step_to};

/// How to find one state of a trace, given the one before.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Waypoint {
    /// The links have kept it.
    Stored(TraceStep),
    /// A state whose link has no parent, as a chunk and an index in it.
    Initial(Vec<u8>, u32),
    /// Its place among the successors.
    Ordinal(u32),
    #[serde(skip)]
    Key(Key),
}

/// Builds traces with one worker, and leaves its pool as it was.
pub(super) struct Tracer<'a, 'h, M: Model, W> {
    pub search: &'a Search<'h, M>,
    pub worker: &'a mut W,
    /// Holds the traces' memory.
    pub meter: Meter,
    base: u32,
}

impl<'a, 'h, M: Model, W: Worker<Fault = M::Fault>> Tracer<'a, 'h, M, W> {
    pub fn new(search: &'a Search<'h, M>, worker: &'a mut W) -> Self {
        Self { search, base: worker.pooled(), worker, meter: search.setup.memory.meter("building the trace") }
    }

    /// Runs `work`, and drops what it has added to the pool. A failure after a stop is only the stop.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> SearchResult<T>) -> SearchResult<T> {
        let done = work(self);
        self.worker.truncate(self.base);
        done.or_else(|halt| self.search.control.unless_stopped().and(Err(halt)))
    }

    /// The behaviour that ends in a state that this host has queued. `expected` is that state's key.
    pub fn by_links(&mut self, end: StateRef, expected: Option<Key>) -> SearchResult<Trace> {
        let (mut way, mut next, mut reader) = (Vec::new(), Some(end), Reader::default());
        while let Some(state) = next {
            let link = self.search.states.store.queue.link(state, &mut reader)?;
            // A long list grows by being mapped anew, so its spare half is never resident.
            self.meter.add(size_of::<Waypoint>())?;
            way.push(match link.states {
                None => Waypoint::Ordinal(link.step),
                Some(chunk) => Waypoint::Stored(self.scoped(|tracer| {
                    let state = load(tracer.worker, &chunk, 1)?.nth(state.index as usize).ok_or(FOREIGN)?;
                    let step = TraceStep {
                        state: chunk_of(tracer.worker, state),
                        action: link.parent.map(|_| link.step),
                    };
                    tracer.meter.add_step(&step)?;
                    Ok(step)
                })?),
            });
            next = link.parent;
        }
        self.replay(way, 1, expected)
    }

    /// Follows waypoints that are listed from the end backwards, and begin in the `first` level.
    pub fn replay(
        &mut self,
        mut way: Vec<Waypoint>,
        first: u64,
        expected: Option<Key>,
    ) -> SearchResult<Trace> {
        let mut steps = Vec::<TraceStep>::with_capacity(way.len() + 1);
        while let Some(waypoint) = way.pop() {
            let (level, expected) = (first - 1 + steps.len() as u64, expected.filter(|_| way.is_empty()));
            let step = match (waypoint, steps.last()) {
                (Waypoint::Stored(step), _) => {
                    steps.push(step);
                    continue;
                }
                (Waypoint::Initial(chunk, index), _) => self.scoped(|Self { worker, .. }| {
                    let state = load(*worker, &chunk, 1)?.nth(index as usize);
                    Ok(state.map(|state| TraceStep { state: chunk_of(*worker, state), action: None }))
                })?,
                (Waypoint::Key(key), None) => self.initial_state(key)?,
                (Waypoint::Key(key), Some(before)) => {
                    self.step_from(before, level, |_, to| to.admitted && Key::of(to.fingerprint) == key)?
                }
                (Waypoint::Ordinal(ordinal), before) => {
                    let mut ordinals = 0..;
                    self.step_from(before.ok_or(FOREIGN)?, level, |_, to| {
                        ordinals.next() == Some(u64::from(ordinal))
                            && expected.is_none_or(|key| key == Key::of(to.fingerprint))
                    })?
                }
            };
            let step = step.ok_or(Error::Diverged(level.max(1)))?;
            self.meter.add_step(&step)?;
            steps.push(step);
        }
        Ok(Trace { steps, back_to: None })
    }

    /// The first step from a state at `level` that `is_wanted`, which is also given the state.
    pub fn step_from(
        &mut self,
        before: &TraceStep,
        level: u64,
        mut is_wanted: impl FnMut((&mut W, u32), &Successor) -> bool,
    ) -> SearchResult<Option<TraceStep>> {
        self.search.control.unless_stopped()?;
        self.scoped(|Self { worker, .. }| {
            let from = load_one(*worker, &before.state, level)?;
            let visit = |worker: &mut W, to: &_| is_wanted((worker, from), to).then(|| step_to(worker, to));
            find_successor(*worker, from, visit).map_err(|fault| Halt::of(&fault))
        })
    }

    fn initial_state(&mut self, key: Key) -> SearchResult<Option<TraceStep>> {
        let (setup, mut found) = (&self.search.setup, Ok(None));
        let enumerated = setup.model.initial_states(setup.memory.worker_memory, &mut |chunk| {
            found = self.scoped(|Self { worker, .. }| {
                let state = load(*worker, chunk, 1)?.find(|state| {
                    worker.admits_initial(*state).is_ok_and(|admitted| admitted)
                        && worker.fingerprint(*state).is_ok_and(|found| Key::of(found) == key)
                });
                Ok(state.map(|state| TraceStep { state: chunk_of(*worker, state), action: None }))
            });
            if matches!(found, Ok(None)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        self.scoped(|_| match found? {
            None => enumerated.map(|()| None).map_err(|fault| Halt::of(&fault)),
            found => Ok(found),
        })
    }

    /// Takes a trace that ends in a finding's parent on to the finding.
    ///
    /// Keys lead to some state of the parent's class, which under a symmetry or a view need not be the parent.
    /// The fault is then looked for again from there.
    pub fn complete(&mut self, mut trace: Trace, evidence: &Evidence) -> SearchResult<Trace> {
        let (search, level) = (self.search, trace.steps.len() as u64);
        let by_class = search.setup.needs.merges_states && search.shard.is_some();
        let Some(parent) = trace.steps.last().filter(|_| by_class) else {
            trace.steps.extend(evidence.last.clone());
            return Ok(trace);
        };
        let (check, rank) = (evidence.check, evidence.precedence.rank);
        if evidence.last.is_some() {
            let fails = |(worker, from): (&mut W, u32), to: &Successor| {
                run_check(search, worker, check, from, to.state).is_err_and(|fault| fault.rank() == rank)
            };
            let last = self.step_from(parent, level, fails)?;
            trace.steps.push(last.ok_or(Error::Diverged(level))?);
        } else if evidence.message.is_some() {
            self.recheck(check, &[&parent.state], level)?;
        } else if self.step_from(parent, level, |_, _| true)?.is_some() {
            return Err(Error::Diverged(level).into());
        }
        Ok(trace)
    }

    /// Meets a fault again, given the last one or two of its trace's `length` states.
    pub fn recheck(&mut self, check: Check, tail: &[&[u8]], length: u64) -> SearchResult<M::Fault> {
        let fault = self.scoped(|Self { search, worker, .. }| {
            let (first, last) = tail.first().zip(tail.last()).ok_or(Error::Diverged(length))?;
            let from = load_one(*worker, first, (length + 1).saturating_sub(tail.len() as u64))?;
            let to = load_one(*worker, last, length)?;
            Ok(run_check(search, *worker, check, from, to).err().ok_or(Error::Diverged(length))?)
        })?;
        if fault.is_error() {
            self.search.control.unless_stopped()?;
        }
        Ok(fault)
    }
}

fn run_check<M: Model, W: Worker>(
    search: &Search<'_, M>,
    worker: &mut W,
    check: Check,
    from: u32,
    to: u32,
) -> Result<(), W::Fault> {
    match check {
        Check::Initial => {
            let admitted = worker.admits_initial(to)?;
            worker.check_initial(to)?;
            admitted.then(|| worker.fingerprint(to)).transpose().map(drop)
        }
        Check::Expand => find_successor(worker, to, |_, _| None::<()>).map(drop),
        Check::State => worker.check_state(to),
        Check::Step => worker.check_step(from, to),
        Check::Atom => search.setup.atoms.map(Labels::new).map_or(Ok(()), |mut labels| {
            labels.label_step(worker, from, to).and_then(|()| labels.label_state(worker, to))
        }),
    }
}
