//! The evaluator's worker, in the search's terms.

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};

use trawl_eval::{Expansion, Worker};
use trawl_explore::{Model, Skipping, Successor, Totals, Trace};
use trawl_value::Value;

use super::{Fault, TlaModel, counts};

/// A worker asks whether native code is due each time it has expanded this many states.
const EXPANSIONS_PER_LOOK: u32 = 64;

const _: () = assert!(trawl_eval::SKIPPED == Successor::SKIPPED);

/// The fingerprints of the states that match a saved trace.
#[derive(Default)]
pub struct Path {
    pub on: HashSet<u128>,
    /// The states from which a step must stay on the path.
    pub bound: HashSet<u128>,
}

type Drain<'a, 'm> = &'a mut dyn FnMut(&mut TlaWorker<'m>, &[Successor]) -> ControlFlow<()>;

pub struct TlaWorker<'m> {
    inner: Worker<'m>,
    model: &'m TlaModel,
    path: Option<&'m Path>,
    expansions: u32,
    /// From a call that cannot return one: loading a chunk, or recalling the behaviour so far.
    fault: Option<Fault>,
}

#[inline]
fn converted(successor: trawl_eval::Successor) -> Successor {
    let trawl_eval::Successor { fingerprint, state, action, weight, admitted } = successor;
    Successor { fingerprint, state, action, weight, admitted }
}

impl Path {
    /// Rejects the steps that leave it, as a constraint would.
    fn confine(&self, successors: &mut [Successor]) {
        successors.iter_mut().for_each(|next| next.admitted &= self.on.contains(&next.fingerprint));
    }
}

impl<'m> TlaWorker<'m> {
    pub(super) fn new(model: &'m TlaModel, memory: usize) -> Self {
        Self { inner: Worker::new(&model.compiled, memory), model, path: None, expansions: 0, fault: None }
    }

    /// Keeps its steps to the path, if there is one.
    pub fn confined_to(self, path: Option<&'m Path>) -> Self {
        Self { path, ..self }
    }

    #[inline]
    fn successors(
        &mut self,
        state: u32,
        first_of: Option<Range<u32>>,
        out: &mut Vec<Successor>,
        drain: Option<Drain<'_, 'm>>,
    ) -> Result<(), Fault> {
        let model = self.model;
        if self.expansions.is_multiple_of(EXPANSIONS_PER_LOOK) {
            model.accelerator.start_if_hot();
        }
        self.expansions = self.expansions.wrapping_add(1);
        self.fault.take().map_or(Ok(()), Err)?;
        let path = match self.path {
            Some(path) if path.bound.contains(&self.inner.fingerprint(state).map_err(Fault)?) => Some(path),
            _ => None,
        };
        let (first_only, actions) = (first_of.is_some(), first_of.unwrap_or(0..model.action_groups()));
        let wanted = Expansion { state, actions: actions.start as usize..actions.end as usize, first_only };
        // This worker is borrowed while it expands, so the search is handed another around the same evaluator.
        let mut stand_in = None;
        let mut drain = drain.map(|drain| {
            let stand_in = &mut stand_in;
            move |inner: &mut Worker<'m>, batch: &[trawl_eval::Successor]| {
                let worker: &mut Box<Self> = stand_in.get_or_insert_with(|| Box::new(Self::new(model, 0)));
                std::mem::swap(inner, &mut worker.inner);
                let mut batch: Vec<_> = batch.iter().copied().map(converted).collect();
                path.inspect(|path| path.confine(&mut batch));
                let flow = drain(worker, &batch);
                std::mem::swap(inner, &mut worker.inner);
                flow
            }
        });
        let drain = drain.as_mut().map(|drain| drain as trawl_eval::Drain<'_, 'm>);
        let (before, expanded) =
            (out.len(), self.inner.expand(wanted, |next| out.push(converted(next)), drain));
        path.inspect(|path| path.confine(&mut out[before..]));
        expanded.map_err(Fault)
    }
}

impl<'m> trawl_explore::Worker for TlaWorker<'m> {
    type Fault = Fault;

    #[inline]
    fn pooled(&self) -> u32 {
        self.inner.pooled()
    }

    #[inline]
    fn truncate(&mut self, states: u32) {
        self.inner.truncate(states);
    }

    fn load(&mut self, chunk: &[u8], level: u64) -> Option<Range<u32>> {
        self.inner.load(chunk, level).map_err(|lack| self.fault = lack.map(Fault)).ok()
    }

    fn load_lean(&mut self, chunk: &[u8], level: u64, skipping: Skipping) -> Option<Range<u32>> {
        if self.path.is_some() {
            return self.load(chunk, level);
        }
        let skipping = match skipping {
            Skipping::Never => trawl_eval::Skipping::Never,
            Skipping::InOrder => trawl_eval::Skipping::InOrder,
            Skipping::Freely => trawl_eval::Skipping::Freely,
        };
        self.inner.load_lean(chunk, level, skipping).map_err(|lack| self.fault = lack.map(Fault)).ok()
    }

    #[inline]
    fn end_group(&mut self, states: u32) {
        self.inner.end_group(states);
    }

    fn load_fault(&mut self) -> Option<Fault> {
        self.fault.take()
    }

    #[inline]
    fn save(&mut self, chunk: usize, state: u32) -> usize {
        self.inner.save(chunk, state)
    }

    fn finish_chunk(&mut self, chunk: usize, out: &mut Vec<u8>) {
        self.inner.finish_chunk(chunk, out);
    }

    fn fingerprint(&mut self, state: u32) -> Result<u128, Fault> {
        self.inner.fingerprint(state).map_err(Fault)
    }

    fn admits_initial(&mut self, state: u32) -> Result<bool, Fault> {
        self.inner.admits_initial(state).map_err(Fault)
    }

    #[inline]
    fn expand(&mut self, state: u32, out: &mut Vec<Successor>) -> Result<(), Fault> {
        self.successors(state, None, out, None)
    }

    #[inline]
    fn expand_in_batches(
        &mut self,
        state: u32,
        out: &mut Vec<Successor>,
        drain: Drain<'_, 'm>,
    ) -> Result<(), Fault> {
        if self.expansions.is_multiple_of(EXPANSIONS_PER_LOOK) && self.inner.wants_native_code() {
            self.model.accelerator.start_if_hot();
        }
        if !self.inner.expand_lean(state, out, converted).map_err(Fault)? {
            return self.successors(state, None, out, Some(drain));
        }
        self.expansions = self.expansions.wrapping_add(1);
        Ok(())
    }

    fn group_of(&self, action: u32) -> u32 {
        self.model.compiled.instance_of(action)
    }

    fn expand_first(
        &mut self,
        state: u32,
        actions: Range<u32>,
        out: &mut Vec<Successor>,
    ) -> Result<(), Fault> {
        self.successors(state, Some(actions), out, None)
    }

    fn expand_first_in_batches(
        &mut self,
        state: u32,
        actions: Range<u32>,
        out: &mut Vec<Successor>,
        drain: Drain<'_, 'm>,
    ) -> Result<(), Fault> {
        self.successors(state, Some(actions), out, Some(drain))
    }

    fn changes(&self, state: u32) -> u64 {
        self.inner.changes(state)
    }

    fn set_changes(&mut self, state: u32, changes: u64) {
        self.inner.set_changes(state, changes);
    }

    fn check_initial(&mut self, state: u32) -> Result<(), Fault> {
        self.inner.check_initial(state).map_err(Fault)
    }

    #[inline]
    fn check_state(&mut self, state: u32) -> Result<(), Fault> {
        self.inner.check_state(state).map_err(Fault)
    }

    fn check_step(&mut self, from: u32, to: u32) -> Result<(), Fault> {
        self.inner.check_step(from, to).map_err(Fault)
    }

    fn state_atoms(&mut self, state: u32, bits: &mut [u64]) -> Result<(), Fault> {
        self.inner.state_atoms(state, bits).map_err(Fault)
    }

    fn step_atoms(&mut self, from: u32, to: u32, bits: &mut [u64]) -> Result<(), Fault> {
        self.inner.step_atoms(from, to, bits).map_err(Fault)
    }

    fn observe(&mut self, totals: &Totals) -> ControlFlow<()> {
        self.inner.context().counts = counts(totals);
        if self.inner.between_states() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn recall(&mut self, history: &Trace) {
        match self.model.describe(history, false) {
            Ok(states) => self.inner.context().history = states.into_iter().map(Value::Record).collect(),
            Err(fault) => self.fault = Some(fault),
        }
    }

    fn reseed(&mut self, seed: u64) {
        self.inner.reseed(seed);
    }
}
