//! Kept states, open for reading, and the behaviour that leads to one of them.

use std::path::Path;

use trawl_storage::{Kept, Reader, StateRef};

use super::block::{self, Origins, Unpacked};
use crate::error::{Error, FOREIGN, Halt, SearchResult};
use crate::memory::{MemoryPlan, Meter};
use crate::model::{Model, Trace, TraceStep, Worker};
use crate::options::Options;
use crate::outcome::Progress;
use crate::pool::{chunk_of, find_successor, load, load_one, step_to};
use crate::stats::SearchStats;

/// All states of a complete search.
pub struct KeptStates {
    pub(super) stored: Kept,
}

/// Names one of them. The least has a shortest trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeptState {
    /// The number of states in a shortest behaviour that ends in it.
    pub level: u64,
    pub(super) offset: u64,
    pub(super) index: u32,
}

impl KeptStates {
    /// Opens the states at `place`, which [`Kept::place_in`] gives. It takes no lock.
    pub fn open(place: &Path) -> Result<Self, Error> {
        Ok(Self { stored: Kept::open(place)? })
    }

    /// The figures of the search that found them.
    pub fn progress(&self) -> Progress {
        SearchStats::from(self.stored.stats.clone()).progress()
    }

    /// The model's [snapshot](Model::snapshot) at the end of that search.
    pub fn snapshot(&self) -> &[u8] {
        &self.stored.model_snapshot
    }

    /// A state as a chunk that holds it alone. `worker` must be of the model that was searched.
    pub fn state(&self, worker: &mut impl Worker, state: KeptState) -> Result<Vec<u8>, Error> {
        self.read(worker, state).map(|(chunk, _)| chunk).map_err(failure)
    }

    /// A shortest behaviour that ends in a state. `model` must be the one that was searched, and the thread one
    /// that can evaluate.
    pub fn trace<M: Model>(&self, model: &M, options: &Options, end: KeptState) -> Result<Trace, Error> {
        let plan = MemoryPlan::new(model, options, true, None)?;
        let (worker, meter) =
            (&mut model.worker(0, plan.worker_memory), &mut plan.meter("building the trace"));
        let mut build = || {
            let (state, origins) = self.read(worker, end)?;
            let mut steps = Vec::new();
            match origins {
                Origins::Queued { links, .. } => {
                    steps = self.replay(worker, meter, StateRef { chunk: links, index: end.index })?;
                    let reached = steps.last().ok_or(FOREIGN)?;
                    if fingerprint(worker, &reached.state, end.level)?
                        != fingerprint(worker, &state, end.level)?
                    {
                        return Err(Error::Diverged(end.level - 1).into());
                    }
                }
                Origins::Rejected(origins) => {
                    let step = *origins.get(end.index as usize).ok_or(FOREIGN)?;
                    if let Some((parent, _)) = step {
                        steps = self.replay(worker, meter, parent)?;
                    }
                    steps.push(TraceStep { state, action: step.map(|(_, action)| action) });
                }
            }
            Ok(Trace { steps, back_to: None })
        };
        build().map_err(failure)
    }

    fn read(&self, worker: &mut impl Worker, state: KeptState) -> SearchResult<(Vec<u8>, Origins)> {
        let log = self.stored.states();
        let Unpacked { origins, chunk } =
            block::unpack(log, &log.read(state.offset, &mut Reader::default())?)?;
        Ok((alone(worker, &chunk, state.level, state.index)?, origins))
    }

    /// Follows the links back from `end`, and has the model take their steps again.
    fn replay<W: Worker>(
        &self,
        worker: &mut W,
        meter: &mut Meter,
        end: StateRef,
    ) -> SearchResult<Vec<TraceStep>> {
        let (mut way, mut next, mut reader) = (Vec::new(), Some(end), Reader::default());
        while let Some(state) = next {
            let link = self.stored.link(state, &mut reader)?;
            let stored = link.states.map(|chunk| alone(worker, &chunk, 1, state.index)).transpose()?;
            meter.add(2 * size_of::<TraceStep>() + stored.as_ref().map_or(0, Vec::len))?;
            way.push((stored, link.step));
            next = link.parent;
        }
        let mut steps = Vec::<TraceStep>::new();
        for (stored, name) in way.into_iter().rev() {
            let (level, before) = (steps.len() as u64, steps.last());
            // A link that keeps its state names the action, and any other the place among the successors.
            let step = match stored {
                Some(state) => TraceStep { state, action: before.map(|_| name) },
                None => {
                    worker.truncate(0);
                    let (from, mut ordinals) = (load_one(worker, &before.ok_or(FOREIGN)?.state, level)?, 0..);
                    let visit =
                        |worker: &mut W, to: &_| (ordinals.next() == Some(name)).then(|| step_to(worker, to));
                    let found = find_successor(worker, from, visit).map_err(|fault| Halt::of(&fault))?;
                    found.ok_or(Error::Diverged(level))?
                }
            };
            meter.add_step(&step)?;
            steps.push(step);
        }
        Ok(steps)
    }
}

/// One state of a chunk, as a chunk of its own.
fn alone(worker: &mut impl Worker, chunk: &[u8], level: u64, index: u32) -> SearchResult<Vec<u8>> {
    worker.truncate(0);
    let state = load(worker, chunk, level)?.nth(index as usize).ok_or(FOREIGN)?;
    Ok(chunk_of(worker, state))
}

fn fingerprint(worker: &mut impl Worker, chunk: &[u8], level: u64) -> SearchResult<u128> {
    let state = load_one(worker, chunk, level)?;
    worker.fingerprint(state).map_err(|fault| Halt::of(&fault))
}

pub(super) fn failure(halt: Halt) -> Error {
    halt.into_error().unwrap_or_else(|| Error::Load("the scan was stopped".into()))
}
