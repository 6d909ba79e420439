//! A loaded TLA+ program as a [`Model`] that a search can run.
//!
//! Call everything here on a thread with [`trawl_interp::STACK`] bytes of stack.

mod fault;
mod kept;
mod liveness;
mod worker;

use std::ops::ControlFlow;
use std::sync::Arc;

use trawl_eval::{Accelerator, Compiled, Profile, Worker};
use trawl_explore::{Liveness, Model, Needs, Totals, Trace};
use trawl_interp::{Counts, Settings};
use trawl_ir::{ActionLabel, Probe, Role};
use trawl_model::{DefId, Program};
use trawl_value::{Failure, State, Value};

pub use fault::Fault;
pub use worker::{Path, TlaWorker};

/// Bytes for the caches of a worker that evaluates outside a search.
const SMALL: usize = 4 << 20;

pub struct TlaModel {
    compiled: Arc<Compiled>,
    accelerator: Accelerator,
    liveness: Option<Liveness>,
}

fn counts(totals: &Totals) -> Counts {
    let Totals { generated, distinct, initial, queued, depth, walks } = *totals;
    Counts { generated, distinct, initial, queued, depth, walks }
}

impl TlaModel {
    /// `extra` are the definitions that [`Self::evaluate`] may be asked for. With `atoms`, those
    /// state predicates are the model's state atoms, and its temporal properties are left out.
    pub fn compile(
        program: &Program,
        settings: Settings,
        extra: &[DefId],
        atoms: Option<&[DefId]>,
    ) -> Result<Self, Fault> {
        let compiled = Arc::new(Compiled::new(program, settings, extra, atoms).map_err(Fault)?);
        Ok(Self {
            liveness: liveness::of(&compiled.code().module),
            accelerator: Accelerator::new(compiled.clone()).map_err(Fault)?,
            compiled,
        })
    }

    fn inspector(&self) -> Worker<'_> {
        Worker::new(&self.compiled, SMALL)
    }

    pub fn check_assumptions(&self) -> Result<(), Fault> {
        self.compiled.check_assumptions().map_err(Fault)
    }

    /// False if there is nothing to search: the configuration names no behaviour.
    pub fn has_behaviour(&self) -> bool {
        !self.compiled.roots(Role::Init).is_empty()
    }

    pub fn has_effects(&self) -> bool {
        self.compiled.has_effects()
    }

    /// What this model needs that a checkpoint of format 1 does not have. With `None`, one can be trusted.
    pub fn missing_from_format_1(&self) -> Option<&'static str> {
        self.compiled.missing_from_format_1()
    }

    /// The IR that a search runs, with each root's footprint.
    pub fn ir_text(&self) -> String {
        self.compiled.code().to_string()
    }

    /// What the profile's counters count.
    pub fn probes(&self) -> &[Probe] {
        &self.compiled.code().module.probes
    }

    /// It has the counts of the workers that are gone.
    pub fn profile(&self) -> Option<&Profile> {
        self.compiled.profile()
    }

    /// Whether there is no fairness, and a finite prefix shows any violation of this temporal property.
    /// TLC reports such a violation as it does an invariant's.
    pub fn is_safety(&self, property: usize) -> bool {
        let is_unfair =
            self.liveness.as_ref().is_some_and(|all| all.fairness.is_empty() && all.assumed.is_empty());
        is_unfair && self.compiled.code().module.properties[property].1.settles(false)
    }

    pub fn action(&self, number: u32) -> &ActionLabel {
        self.compiled.action_label(number)
    }

    pub fn compiled(&self) -> &Compiled {
        &self.compiled
    }

    /// Pools one state of a trace and, if `with_next`, the one after it. The last is its own successor, or loops back.
    fn load_step(
        worker: &mut Worker<'_>,
        trace: &Trace,
        at: usize,
        with_next: bool,
    ) -> Result<(u32, u32), Fault> {
        let next = if at + 1 < trace.steps.len() { at + 1 } else { trace.back_to.map_or(at, |(to, _)| to) };
        worker.truncate(0);
        let mut load = |at: usize| {
            let loaded = worker.load(&trace.steps.get(at).ok_or_else(foreign_trace)?.state, at as u64 + 1);
            loaded.map_err(|lack| lack.map_or_else(foreign_trace, Fault))?.next().ok_or_else(foreign_trace)
        };
        let from = load(at)?;
        Ok((from, if with_next { load(next)? } else { from }))
    }

    /// Gives `each` the states of a trace one at a time, through the configuration's ALIAS if `alias`.
    pub fn describe_each(
        &self,
        trace: &Trace,
        alias: bool,
        each: &mut dyn FnMut(State) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (mut worker, alias) = (self.inspector(), alias && !self.compiled.roots(Role::Alias).is_empty());
        let keeps_history = alias && self.compiled.needs_history(|role| role == Role::Alias);
        for at in 0..trace.steps.len() {
            let (from, to) = Self::load_step(&mut worker, trace, at, alias)?;
            if keeps_history {
                let state = worker.describe(from).map_err(Fault)?;
                worker.context().history.push(Value::Record(state));
            }
            each(if alias { worker.aliased(from, to) } else { worker.describe(from) }.map_err(Fault)?)?;
        }
        Ok(())
    }

    /// All of those at once.
    pub fn describe(&self, trace: &Trace, alias: bool) -> Result<Vec<State>, Fault> {
        let mut states = Vec::new();
        let mut keep = |state| {
            states.push(state);
            Ok(())
        };
        self.describe_each(trace, alias, &mut keep).map(|()| states)
    }

    /// The chunk that holds this one state, or an error if a variable is missing.
    pub fn encode(&self, state: &State) -> Result<Vec<u8>, Fault> {
        let (mut worker, mut chunk) = (self.inspector(), Vec::new());
        let state = worker.adopt(state).map_err(Fault)?;
        worker.save(0, state);
        worker.finish_chunk(0, &mut chunk);
        Ok(chunk)
    }

    /// `trace` is the counterexample, and is empty after a clean run.
    pub fn check_postconditions(&self, totals: &Totals, trace: &Trace) -> Result<(), Fault> {
        let mut worker = self.inspector();
        if !worker.has_postconditions() {
            return Ok(());
        }
        let states = self.describe(trace, false)?.into_iter().map(Value::Record);
        let steps: Vec<_> = states.zip(trace.steps.iter().map(|step| step.action)).collect();
        worker.context().counts = counts(totals);
        worker.check_postconditions(&steps, trace.back_to).map_err(Fault)
    }

    pub fn check_periodic(&self, totals: &Totals) -> Result<(), Fault> {
        let mut worker = self.inspector();
        worker.context().counts = counts(totals);
        worker.check_periodic().map_err(Fault)
    }

    /// One of the `extra` definitions, at a step of a trace or else as a constant. Primes read the
    /// following state; the last state is its own successor, or loops back.
    pub fn evaluate(&self, def: DefId, at: Option<(&Trace, usize)>) -> Result<Value, Fault> {
        let mut worker = self.inspector();
        let step = at.map(|(trace, at)| Self::load_step(&mut worker, trace, at, true)).transpose()?;
        worker.evaluate(def, step).map_err(Fault)
    }
}

fn foreign_trace() -> Fault {
    Fault(Box::new(Failure::error("The trace is not of this model.")))
}

impl Model for TlaModel {
    type Fault = Fault;
    type Worker<'a> = TlaWorker<'a>;

    fn needs(&self) -> Needs {
        let model = &self.compiled;
        Needs {
            step_checks: !model.roots(Role::ActionProperty).is_empty(),
            merges_states: model.merges_states(),
            lockstep: model.needs_lockstep(),
            history: model.needs_history(Role::is_hot),
            stack: model.settings().thread_stack(),
        }
    }

    fn actions(&self) -> u32 {
        self.compiled.action_names()
    }

    fn action_groups(&self) -> u32 {
        self.compiled.actions().len() as u32
    }

    fn liveness(&self) -> Option<&Liveness> {
        self.liveness.as_ref()
    }

    fn initial_states(
        &self,
        memory: usize,
        sink: &mut dyn FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        self.compiled.initial_states(memory, sink).map_err(Fault)
    }

    fn snapshot(&self) -> Vec<u8> {
        self.compiled.snapshot()
    }

    fn restore(&self, snapshot: &[u8]) -> Result<(), Fault> {
        self.compiled.restore(snapshot).map_err(Fault)
    }

    fn compare_with_host(&self, _host: usize, snapshot: &[u8]) -> Result<(), Fault> {
        self.compiled.compare_with_host(snapshot).map_err(Fault)
    }

    fn worker(&self, _index: usize, memory: usize) -> TlaWorker<'_> {
        TlaWorker::new(self, memory)
    }
}
