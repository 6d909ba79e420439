//! Depth-first search with iterative deepening, on one worker. It keeps a path and a table, and no queue.
//!
//! Pass `n` goes `n` states deep, and enters each state once, at its least depth. So a violation is
//! found by a shortest path, and a pass that finds no new state proves the search complete.

use std::collections::hash_map::Entry;
use std::ops::ControlFlow;

use rustc_hash::FxHashMap;
use trawl_budget::Shortage;
use trawl_storage::lock;

use super::run::Run;
use super::subgraph::Subgraph;
use crate::error::{Error, SearchResult};
use crate::memory::{MemoryPlan, Meter};
use crate::model::{Model, Successor, Trace, TraceStep, Worker};
use crate::options::Options;
use crate::outcome::{Ending, Notice, Outcome, Progress};
use crate::pool::{chunk_of, load_one, step_to};
use crate::stats::LocalStats;

/// A table entry's bytes, with the table's slack and its copy while it grows.
const ENTRY_BYTES: usize = 128;

/// Liveness is checked before the end only once there are this many states.
const FIRST_EARLY_CHECK: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Visit {
    depth: u32,
    /// The last pass that entered the state.
    pass: u32,
}

/// A state that is to be entered.
enum Child {
    Pooled(u32, Option<u32>),
    /// A successor whose batch has left the pool.
    Saved(TraceStep),
}

/// A state on the path.
struct Frame {
    state: u32,
    action: Option<u32>,
    /// The children that were listed, and the states that were pooled, before it.
    listed: usize,
    pooled: u32,
}

struct Deepening<'a, M: Model> {
    run: &'a Run<'a, M>,
    pass: u32,
    visits: FxHashMap<u128, Visit>,
    path: Vec<Frame>,
    /// Those of the path's states that are left, with the next one last.
    children: Vec<Child>,
    meter: Meter,
    local: LocalStats,
    /// The steps so far, if there is liveness to check.
    subgraph: Option<Subgraph<'a, M>>,
    /// The first error of the pass, which a violation later in it would replace.
    error: Option<Ending<M::Fault>>,
}

type Ended<M> = SearchResult<Option<Ending<<M as Model>::Fault>>>;

/// Checks every behaviour of up to `depth` states. It ends with [`Ending::Bounded`] if there are more states.
pub fn deepen<M: Model>(
    model: &M,
    depth: u32,
    options: &Options,
    progress: Option<&mut dyn FnMut(&Progress)>,
) -> Result<Outcome<M::Fault>, Error> {
    let run = &Run::new(model, options, MemoryPlan::new(model, options, true, None)?);
    run.report_on(progress, |report_now| {
        let (mut worker, mut meter) =
            (model.worker(0, run.memory.worker_memory), run.memory.meter("a depth-first search"));
        let (mut visits, mut starts) = (FxHashMap::default(), Vec::new());
        let keep = |fingerprint, state: Vec<u8>| {
            let is_new = visits.insert(fingerprint, Visit { depth: 1, pass: 0 }).is_none();
            if is_new {
                meter.add(ENTRY_BYTES + state.capacity())?;
                starts.push(state);
            }
            Ok(is_new)
        };
        if let Some(ending) = run.check_initial_states(&mut worker, keep)? {
            return Ok(ending);
        }
        report_now();
        let (path, children, local) = (Vec::new(), Vec::new(), LocalStats::new(model.actions()));
        let subgraph = Subgraph::new(run);
        let mut search =
            Deepening { run, pass: 1, visits, path, children, meter, local, subgraph, error: None };
        let ending = search.passes(&mut worker, &starts, depth).and_then(|ending| search.conclude(ending));
        lock(&run.stats).absorb(&mut search.local);
        match (ending, search.error) {
            (Ok(found @ (Ending::Fault { .. } | Ending::Deadlock { .. })), _) | (_, Some(found)) => Ok(found),
            (ending, None) => ending,
        }
    })
}

impl<M: Model> Deepening<'_, M> {
    fn passes(
        &mut self,
        worker: &mut M::Worker<'_>,
        starts: &[Vec<u8>],
        depth: u32,
    ) -> SearchResult<Ending<M::Fault>> {
        let (mut successors, mut checked) = (Vec::new(), 0);
        for start in starts {
            let Some(subgraph) = &mut self.subgraph else { break };
            worker.truncate(0);
            let state = load_one(worker, start, 1)?;
            if let Err(fault) = subgraph.add_state(worker, state, true)? {
                let steps = vec![TraceStep { state: start.clone(), action: None }];
                return Ok(Ending::Fault { fault, trace: Trace { steps, back_to: None } });
            }
        }
        while self.pass < depth && self.error.is_none() {
            // As in a breadth-first search, a small model reports a violation of safety first.
            if let Some(subgraph) = &mut self.subgraph
                && self.run.options.early_liveness
                && subgraph.nodes() > FIRST_EARLY_CHECK.max(2 * checked)
            {
                checked = subgraph.nodes();
                if let Some(ending) = subgraph.check(false)? {
                    return Ok(ending);
                }
            }
            self.pass += 1;
            let known = self.visits.len();
            for start in starts {
                worker.truncate(0);
                self.children.push(Child::Pooled(load_one(worker, start, 1)?, None));
                if let Some(ending) = self.descend(worker, &mut successors)? {
                    return Ok(ending);
                }
            }
            if self.visits.len() == known {
                return Ok(Ending::Complete);
            }
        }
        Ok(Ending::Bounded)
    }

    /// Checks liveness, if the search has found nothing else.
    fn conclude(&mut self, ending: Ending<M::Fault>) -> SearchResult<Ending<M::Fault>> {
        let (Some(subgraph), Ending::Complete | Ending::Bounded) = (&mut self.subgraph, &ending) else {
            return Ok(ending);
        };
        let (is_complete, merges) =
            (matches!(ending, Ending::Complete), self.run.model.needs().merges_states);
        Ok(match subgraph.check(is_complete && !merges)? {
            None if is_complete && merges => {
                let text = "under a VIEW, a depth-first search can find a violation of liveness but cannot rule one \
                            out; a breadth-first search can";
                lock(&self.run.status).1.push(Notice::Warning(text.into()));
                Ending::Bounded
            }
            found => found.unwrap_or(ending),
        })
    }

    fn descend(&mut self, worker: &mut M::Worker<'_>, successors: &mut Vec<Successor>) -> Ended<M> {
        loop {
            while let Some(frame) = self.path.pop_if(|frame| frame.listed == self.children.len()) {
                worker.truncate(frame.pooled);
            }
            let pooled = worker.pooled();
            let (state, action) = match self.children.pop() {
                None => return Ok(None),
                Some(Child::Pooled(state, action)) => (state, action),
                Some(Child::Saved(TraceStep { state, action })) => {
                    self.meter.set(self.meter.used() - state.capacity())?;
                    (load_one(worker, &state, self.path.len() as u64 + 1)?, action)
                }
            };
            self.path.push(Frame { state, action, listed: self.children.len(), pooled });
            if let ending @ Some(_) = self.enter(worker, state, successors)? {
                return Ok(ending);
            }
        }
    }

    /// Expands the path's last state.
    fn enter(&mut self, worker: &mut M::Worker<'_>, state: u32, successors: &mut Vec<Successor>) -> Ended<M> {
        let (needs, listed) = (self.run.model.needs(), self.children.len());
        if needs.history {
            let history = self.path_to(worker, None)?;
            worker.recall(&history);
        }
        if needs.lockstep && worker.observe(&lock(&self.run.stats).totals()).is_break() {
            return Ok(Some(Ending::EndedByModel));
        } else if self.run.is_stopped() {
            return Ok(Some(Ending::Stopped));
        }
        // Those one short of the pass's depth are expanded for the first time.
        let is_first_time = self.path.len() + 1 == self.pass as usize;
        self.local.expanded += u64::from(is_first_time);
        let (mut ended, mut has_successor) = (Ok(None), false);
        let mut take = |worker: &mut M::Worker<'_>, batch: &[Successor], stays: bool| {
            has_successor |= !batch.is_empty();
            if matches!(ended, Ok(None)) {
                ended = if is_first_time {
                    Ok(self.check(worker, state, batch))
                } else {
                    self.list(worker, batch, stays)
                };
            }
            if matches!(ended, Ok(None)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        successors.clear();
        let expanded =
            worker.expand_in_batches(state, successors, &mut |worker, batch| take(worker, batch, false));
        let _ = take(worker, successors, true);
        self.children[listed..].reverse();
        Ok(match (ended?, expanded) {
            (None, Err(fault)) => self.report_fault(worker, fault, None),
            (None, Ok(())) if is_first_time && !has_successor && self.run.options.check_deadlock => {
                Some(Ending::Deadlock { trace: self.trace(worker, None) })
            }
            (ending, _) => ending,
        })
    }

    /// Lists the successors that this pass has yet to enter, and whose least depth is the next.
    fn list(&mut self, worker: &mut M::Worker<'_>, batch: &[Successor], stays_pooled: bool) -> Ended<M> {
        for to in batch.iter().filter(|to| to.admitted) {
            let visit = self
                .visits
                .get_mut(&to.fingerprint)
                .filter(|visit| visit.depth as usize == self.path.len() + 1);
            if visit.is_none_or(|visit| std::mem::replace(&mut visit.pass, self.pass) == self.pass) {
                continue;
            }
            self.children.push(if stays_pooled {
                Child::Pooled(to.state, Some(to.action))
            } else {
                let step = step_to(worker, to);
                self.meter.add(step.state.capacity())?;
                Child::Saved(step)
            });
        }
        Ok(None)
    }

    fn check(
        &mut self,
        worker: &mut M::Worker<'_>,
        from: u32,
        batch: &[Successor],
    ) -> Option<Ending<M::Fault>> {
        let (run, pass) = (self.run, self.pass);
        self.local.count(batch);
        lock(&run.stats).absorb(&mut self.local);
        for to in batch {
            let mut must_check = !to.admitted;
            if let (true, Entry::Vacant(entry)) = (to.admitted, self.visits.entry(to.fingerprint)) {
                if self.meter.used() >= run.memory.storage.table || self.meter.add(ENTRY_BYTES).is_err() {
                    return Some(self.out_of_room());
                }
                entry.insert(Visit { depth: pass, pass });
                lock(&run.stats).found(pass.into(), [(to.action as usize, 1)].into_iter());
                must_check = true;
            }
            if must_check
                && let Err(fault) = worker.check_state(to.state)
                && let ending @ Some(_) = self.report_fault(worker, fault, Some(to))
            {
                return ending;
            }
            if run.model.needs().step_checks
                && let Err(fault) = worker.check_step(from, to.state)
                && let ending @ Some(_) = self.report_fault(worker, fault, Some(to))
            {
                return ending;
            }
            let subgraph = self.subgraph.as_mut().filter(|_| to.admitted);
            match subgraph.map(|subgraph| subgraph.add_step(worker, [from, to.state], Some(to.action))) {
                Some(Err(_)) => return Some(self.out_of_room()),
                Some(Ok(Err(fault))) => {
                    if let ending @ Some(_) = self.report_fault(worker, fault, Some(to)) {
                        return ending;
                    }
                }
                _ => {}
            }
        }
        None
    }

    fn out_of_room(&self) -> Ending<M::Fault> {
        let text = format!(
            "the table of a depth-first search is full, so only behaviours of up to {} states were all checked; a \
             breadth-first search goes on on disk",
            self.pass - 1
        );
        lock(&self.run.status).1.push(Notice::Warning(text));
        Ending::Bounded
    }

    /// The ending for a fault, unless it has to wait for the end of the pass.
    fn report_fault(
        &mut self,
        worker: &mut M::Worker<'_>,
        fault: M::Fault,
        last: Option<&Successor>,
    ) -> Option<Ending<M::Fault>> {
        if !self.run.must_wait(&fault) {
            return Some(Ending::Fault { fault, trace: self.trace(worker, last) });
        } else if self.error.is_none() {
            self.error = Some(Ending::Fault { fault, trace: self.trace(worker, last) });
        }
        None
    }

    /// The trace of a fault. If there is no memory for it, it is empty and a notice says so.
    fn trace(&self, worker: &mut M::Worker<'_>, last: Option<&Successor>) -> Trace {
        self.path_to(worker, last).unwrap_or_else(|shortage| {
            lock(&self.run.status).1.push(Notice::TraceMissing { why: shortage.to_string() });
            Trace::default()
        })
    }

    fn path_to(&self, worker: &mut M::Worker<'_>, last: Option<&Successor>) -> Result<Trace, Shortage> {
        let (path, mut meter) = (self.path.iter(), self.run.memory.meter("building the trace"));
        let states =
            path.map(|frame| (frame.state, frame.action)).chain(last.map(|to| (to.state, Some(to.action))));
        let steps = states.map(|(state, action)| {
            let step = TraceStep { state: chunk_of(worker, state), action };
            meter.add_step(&step).map(|()| step)
        });
        Ok(Trace { steps: steps.collect::<Result<_, _>>()?, back_to: None })
    }
}
