//! A model that starts elsewhere, keeps to a saved trace, or leaves its liveness out.

use std::ops::ControlFlow;

use trawl_explore::{Liveness, Model, Needs};

use crate::options::Options;
use crate::problem::Result;
use crate::replay::{self, Route};
use crate::session::Session;
use crate::tla::{Fault, Path, TlaModel, TlaWorker};
use crate::violations::ViolationLog;

pub struct Guided<'m> {
    model: &'m TlaModel,
    /// Chunks that take the place of the initial states.
    starts: Option<Vec<Vec<u8>>>,
    path: Option<Path>,
    no_liveness: bool,
    /// How far the replayed trace was followed: `Err` with the reason if not to its end.
    pub replay: Option<std::result::Result<(), String>>,
    /// Checkpoints record its length.
    pub violations: Option<&'m ViolationLog<'m>>,
}

impl<'m> Guided<'m> {
    pub fn new(session: &Session, model: &'m TlaModel, options: &Options) -> Result<Self> {
        let variation = &session.copy.request.variation;
        let start = variation.from.as_ref().map(|state| model.encode(state)).transpose();
        let starts = start.map_err(|fault| session.problem(&fault))?.map(|chunk| vec![chunk]);
        let no_liveness = variation.no_liveness;
        let mut guided = Self { model, starts, path: None, no_liveness, replay: None, violations: None };
        if let Some(replay) = &variation.replay {
            // Following the trace must not set the search's registers, or print.
            let Route { starts, path, followed, .. } = match model.has_effects() {
                true => replay::follow(session, &session.compile_for_search(&options.silenced())?, replay),
                false => replay::follow(session, model, replay),
            }?;
            (guided.starts, guided.path, guided.replay) = (Some(starts), Some(path), Some(followed));
        }
        Ok(guided)
    }

    /// Whether it is the model itself.
    pub fn is_plain(&self) -> bool {
        self.starts.is_none() && self.path.is_none() && !self.no_liveness
    }
}

impl Model for Guided<'_> {
    type Fault = Fault;
    type Worker<'a>
        = TlaWorker<'a>
    where
        Self: 'a;

    fn needs(&self) -> Needs {
        self.model.needs()
    }

    fn actions(&self) -> u32 {
        self.model.actions()
    }

    fn action_groups(&self) -> u32 {
        self.model.action_groups()
    }

    fn liveness(&self) -> Option<&Liveness> {
        self.model.liveness().filter(|_| !self.no_liveness)
    }

    /// The length of the log of violations in eight bytes, and then the model's own snapshot.
    fn snapshot(&self) -> Vec<u8> {
        let length = self.violations.map_or(0, ViolationLog::sync);
        [&length.to_le_bytes()[..], &self.model.snapshot()].concat()
    }

    fn restore(&self, snapshot: &[u8]) -> std::result::Result<(), Fault> {
        let (length, rest) = snapshot.split_first_chunk().unwrap_or((&[0; 8], &[]));
        self.model.restore(rest)?;
        self.violations.iter().for_each(|log| log.repeat(u64::from_le_bytes(*length)));
        Ok(())
    }

    fn compare_with_host(&self, host: usize, snapshot: &[u8]) -> std::result::Result<(), Fault> {
        self.model.compare_with_host(host, snapshot.get(size_of::<u64>()..).unwrap_or_default())
    }

    fn initial_states(
        &self,
        memory: usize,
        sink: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
    ) -> std::result::Result<(), Fault> {
        let Some(starts) = &self.starts else { return self.model.initial_states(memory, sink) };
        let _ = starts.iter().try_for_each(|chunk| sink(chunk));
        Ok(())
    }

    fn worker(&self, index: usize, memory: usize) -> Self::Worker<'_> {
        self.model.worker(index, memory).confined_to(self.path.as_ref())
    }
}
