//! Depth-first search with iterative deepening, on one worker. It keeps a path and a table, and no queue.
//!
//! Pass `n` goes `n` states deep, and enters each state once, at its least depth. So a violation is
//! found by a shortest path, and a pass that finds no new state proves the search complete.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;
use trawl_storage::lock;

use super::Watch;
use crate::bfs::{FOREIGN, Tally, chunk_of};
use crate::budget::Budget;
use crate::{Ending, Error, Model, Notice, Options, Outcome, Progress, Successor, Trace, TraceStep, Worker};

/// A table entry's bytes, with the table's slack and its copy while it grows.
const ENTRY_BYTES: usize = 128;

#[derive(Clone, Copy)]
struct Visit {
    depth: u32,
    /// The last pass that entered the state.
    pass: u32,
}

/// A state on the path, and those of its successors that are left, as a range of `Deepening::successors`.
struct Frame {
    state: u32,
    action: Option<u32>,
    rest: Range<usize>,
    /// What there was before it was expanded.
    listed: usize,
    pooled: u32,
}

struct Deepening<'a, M: Model> {
    watch: &'a Watch<'a, M>,
    worker: M::Worker<'a>,
    visits: FxHashMap<u128, Visit>,
    room: usize,
    path: Vec<Frame>,
    successors: Vec<Successor>,
    tally: Tally,
}

type Ended<M> = Result<Option<Ending<<M as Model>::Fault>>, Error>;

/// Checks every behaviour of up to `depth` states. It ends with [`Ending::Bounded`] if there are more states.
pub fn deepen<M: Model>(
    model: &M,
    depth: u32,
    options: &Options,
    progress: Option<&mut dyn FnMut(&Progress)>,
) -> Result<Outcome<M::Fault>, Error> {
    let budget = Budget::new(model, &Options { workers: 1, ..options.clone() }, false)?;
    let watch = &Watch::new(model, options, 1);
    watch.run(progress, |nudge| {
        let mut worker = model.worker(0, budget.worker_memory);
        let (mut visits, mut starts, mut room) = (FxHashMap::default(), Vec::new(), budget.plan.table);
        let keep = |fingerprint, state: Vec<u8>| {
            let new = visits.insert(fingerprint, Visit { depth: 1, pass: 0 }).is_none();
            if new {
                let needed = 2 * options.memory;
                let too_small = Error::BudgetTooSmall { given: options.memory, needed, workers: 1 };
                room = room.checked_sub(ENTRY_BYTES + state.capacity()).ok_or(too_small)?;
                starts.push(state);
            }
            Ok(new)
        };
        if let Some(ending) = watch.start(&mut worker, budget.worker_memory, keep)? {
            return Ok(ending);
        }
        let _ = nudge.send(());
        let (path, successors, tally) = (Vec::new(), Vec::new(), Tally::new(model.actions()));
        let mut search = Deepening { watch, worker, visits, room, path, successors, tally };
        let ending = search.passes(&starts, depth);
        lock(&watch.ledger).absorb(&mut search.tally);
        ending
    })
}

impl<M: Model> Deepening<'_, M> {
    fn passes(&mut self, starts: &[Vec<u8>], depth: u32) -> Result<Ending<M::Fault>, Error> {
        for pass in 2..=depth {
            let known = self.visits.len();
            for start in starts {
                if let Some(ending) = self.descend(start, pass)? {
                    return Ok(ending);
                }
            }
            if self.visits.len() == known {
                return Ok(Ending::Complete);
            }
        }
        Ok(Ending::Bounded)
    }

    fn descend(&mut self, start: &[u8], pass: u32) -> Ended<M> {
        self.worker.truncate(0);
        let state = self.worker.load(start, 1).ok_or(FOREIGN)?.start;
        let mut ending = self.enter(state, None, pass);
        while let Some(frame) = self.path.last_mut().filter(|_| ending.is_none()) {
            let Some(at) = frame.rest.next() else {
                self.successors.truncate(frame.listed);
                self.worker.truncate(frame.pooled);
                self.path.pop();
                continue;
            };
            let (Successor { fingerprint, state, action, admitted, .. }, depth) =
                (self.successors[at], self.path.len() as u32 + 1);
            if let Some(visit) = self.visits.get_mut(&fingerprint).filter(|_| admitted)
                && visit.depth == depth
                && std::mem::replace(&mut visit.pass, pass) != pass
            {
                ending = self.enter(state, Some(action), pass);
            }
        }
        Ok(ending)
    }

    /// Expands a state. Those one short of the pass's depth are expanded for the first time, and checked.
    fn enter(&mut self, state: u32, action: Option<u32>, pass: u32) -> Option<Ending<M::Fault>> {
        let (listed, pooled, needs) = (self.successors.len(), self.worker.pooled(), self.watch.model.needs());
        self.path.push(Frame { state, action, rest: 0..0, listed, pooled });
        if needs.history {
            let history = self.trace(None);
            self.worker.recall(&history);
        }
        if needs.lockstep && self.worker.observe(&lock(&self.watch.ledger).totals()).is_break() {
            return Some(Ending::EndedByModel);
        } else if self.watch.is_stopped() {
            return Some(Ending::Stopped);
        } else if let Err(fault) = self.worker.expand(state, &mut self.successors) {
            return Some(Ending::Fault { fault, trace: self.trace(None) });
        }
        let depth = self.path.len();
        if depth + 1 < pass as usize {
            self.path[depth - 1].rest = listed..self.successors.len();
            return None;
        }
        self.tally.count(&self.successors[listed..]);
        self.tally.expanded += 1;
        lock(&self.watch.ledger).absorb(&mut self.tally);
        if listed == self.successors.len() && self.watch.options.check_deadlock {
            return Some(Ending::Deadlock { trace: self.trace(None) });
        }
        (listed..self.successors.len()).find_map(|at| self.check(state, self.successors[at], pass))
    }

    fn check(&mut self, from: u32, to: Successor, pass: u32) -> Option<Ending<M::Fault>> {
        let mut checked = Ok(());
        match self.visits.entry(to.fingerprint) {
            _ if !to.admitted => checked = self.worker.check_state(to.state),
            Entry::Occupied(_) => {}
            Entry::Vacant(_) if self.room < ENTRY_BYTES => {
                let text = format!(
                    "the table of a depth-first search is full, so only behaviours of up to {} states were \
                     all checked; a breadth-first search goes on on disk",
                    pass - 1
                );
                lock(&self.watch.status).1.push(Notice::Warning(text));
                return Some(Ending::Bounded);
            }
            Entry::Vacant(entry) => {
                entry.insert(Visit { depth: pass, pass });
                self.room -= ENTRY_BYTES;
                lock(&self.watch.ledger).found(pass.into(), [(to.action as usize, 1)].into_iter());
                checked = self.worker.check_state(to.state);
            }
        }
        if self.watch.model.needs().step_checks {
            checked = checked.and_then(|()| self.worker.check_step(from, to.state));
        }
        checked.err().map(|fault| Ending::Fault { fault, trace: self.trace(Some(to)) })
    }

    fn trace(&mut self, last: Option<Successor>) -> Trace {
        let path = self.path.iter().map(|frame| (frame.state, frame.action));
        let steps = path.chain(last.map(|last| (last.state, Some(last.action))));
        let step = |(state, action)| TraceStep { state: chunk_of(&mut self.worker, state), action };
        Trace { steps: steps.map(step).collect(), back_to: None }
    }
}
