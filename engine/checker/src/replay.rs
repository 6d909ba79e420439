//! Finds the states of a model that match a saved trace.

use std::collections::HashSet;
use std::ops::ControlFlow;

use trawl_explore::{Model, Successor, Trace, TraceStep, Worker};

use crate::problem::Result;
use crate::request::Replay;
use crate::session::Session;
use crate::tla::{Fault, Path, TlaModel, TlaWorker};
use crate::trace_json::matches;

/// Bytes for the worker that follows the trace. It borrows more as it needs it.
const MEMORY: usize = 4 << 20;

type Wanted = serde_json::Map<String, serde_json::Value>;

/// Where a search must keep to.
pub struct Route {
    /// The initial states that match, each as a chunk.
    pub starts: Vec<Vec<u8>>,
    pub path: Path,
    /// For each step that the model follows, a state that matches it.
    pub first_matches: Trace,
    /// `Err`, with the reason, if the model does not follow the trace to its end.
    pub followed: std::result::Result<(), String>,
}

pub fn follow(session: &Session, model: &TlaModel, replay: &Replay) -> Result<Route> {
    let (starts, path, first_matches) = walk(model, replay).map_err(|fault| session.problem(&fault))?;
    let steps = first_matches.steps.len();
    let (variables, all) = (&session.program.variables, replay.states.len());
    let is_unrelated = |state: &Wanted| !variables.iter().any(|each| state.contains_key(&each.name));
    let followed = match replay.states.iter().position(is_unrelated) {
        Some(at) => Err(format!("state {} of the trace has none of the spec's variables", at + 1)),
        None if steps < all.max(1) => {
            Err(format!("the spec cannot follow the trace to state {} of {all}", steps + 1))
        }
        None => Ok(()),
    };
    Ok(Route { starts, path, first_matches, followed })
}

/// The matching initial states, all matching states, and one of them for each step that has a match.
fn walk(model: &TlaModel, replay: &Replay) -> std::result::Result<(Vec<Vec<u8>>, Path, Trace), Fault> {
    let (mut worker, mut path, mut firsts) = (model.worker(0, MEMORY), Path::default(), Trace::default());
    let mut next = Matches::of(model, replay.states.first());
    model.initial_states(MEMORY, &mut |chunk| {
        worker.load(chunk, 1).into_iter().flatten().for_each(|state| next.offer(&mut worker, state));
        next.failure = next.failure.take().or_else(|| worker.load_fault());
        worker.truncate(0);
        ControlFlow::Continue(())
    })?;
    let starts = next.finish()?;
    let mut level = starts.clone();
    while !level.is_empty() {
        firsts.steps.push(TraceStep { state: level[0].clone(), action: None });
        let steps = firsts.steps.len();
        let mut next = Matches::of(model, replay.states.get(steps));
        for chunk in level {
            worker.truncate(0);
            let Some(state) = worker.load(&chunk, steps as u64).map(|states| states.start) else {
                return Err(worker
                    .load_fault()
                    .expect("the chunk is this worker's own, so only a shortage fails it"));
            };
            let fingerprint = worker.fingerprint(state)?;
            path.on.insert(fingerprint);
            if next.wanted.is_some() || !replay.open_ended {
                path.bound.insert(fingerprint);
            }
            if next.wanted.is_some() {
                let mut last = Vec::new();
                let mut offer = |worker: &mut TlaWorker, batch: &[Successor]| {
                    batch.iter().filter(|each| each.admitted).for_each(|each| next.offer(worker, each.state));
                    ControlFlow::Continue(())
                };
                // The search meets the same fault here, and reports it with its trace.
                let _ = worker.expand_in_batches(state, &mut last, &mut offer);
                let _ = offer(&mut worker, &last);
            }
        }
        level = next.finish()?;
    }
    Ok((starts, path, firsts))
}

/// The states that agree with one step of the trace on the variables that both have.
struct Matches<'a> {
    model: &'a TlaModel,
    wanted: Option<&'a Wanted>,
    /// Not fingerprints, since states that a symmetry or a view merges need not all match.
    seen: HashSet<Vec<u8>>,
    chunks: Vec<Vec<u8>>,
    failure: Option<Fault>,
}

impl<'a> Matches<'a> {
    fn of(model: &'a TlaModel, wanted: Option<&'a Wanted>) -> Self {
        Self { model, wanted, seen: HashSet::new(), chunks: Vec::new(), failure: None }
    }

    fn offer(&mut self, worker: &mut TlaWorker, state: u32) {
        let Some(wanted) = self.wanted else { return };
        let mut chunk = Vec::new();
        worker.save(0, state);
        worker.finish_chunk(0, &mut chunk);
        let trace = Trace { steps: vec![TraceStep { state: chunk.clone(), action: None }], back_to: None };
        let compared = self.model.describe_each(&trace, false, &mut |values| {
            let agrees =
                values.iter().all(|(name, value)| wanted.get(name).is_none_or(|json| matches(value, json)));
            if agrees && self.seen.insert(chunk.clone()) {
                self.chunks.push(chunk.clone());
            }
            Ok(())
        });
        self.failure = self.failure.take().or(compared.err());
    }

    fn finish(self) -> std::result::Result<Vec<Vec<u8>>, Fault> {
        self.failure.map_or(Ok(self.chunks), Err)
    }
}
