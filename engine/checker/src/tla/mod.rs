//! A loaded TLA+ program as a [`Model`] that a search can run.
//!
//! Call everything here on a thread with [`trawl_eval::STACK`] bytes of stack.

use std::ops::ControlFlow;

use trawl_eval::{Action, Failure, FailureKind, Settings, State, Value};
use trawl_explore::{Model, Needs, Totals, Trace};
use trawl_model::{DefId, Program};

#[derive(Clone, Debug)]
pub struct Fault(pub Box<Failure>);

impl trawl_explore::Fault for Fault {
    fn rank(&self) -> u32 {
        0
    }

    fn is_violation(&self) -> bool {
        matches!(self.0.kind, FailureKind::Invariant)
    }
}

pub struct TlaModel;

impl TlaModel {
    /// `extra` are the definitions that [`Self::evaluate`] may be asked for. With `atoms`, those
    /// state predicates are the model's state atoms, and its temporal properties are left out.
    pub fn compile(_program: &Program, _settings: Settings, _extra: &[DefId], _atoms: Option<&[DefId]>) -> Result<Self, Fault> {
        unimplemented!()
    }

    pub fn check_assumptions(&self) -> Result<(), Fault> {
        unimplemented!()
    }

    /// False if there is nothing to search: the configuration names no behaviour.
    pub fn has_behaviour(&self) -> bool {
        unimplemented!()
    }

    pub fn action(&self, _index: u32) -> &Action {
        unimplemented!()
    }

    /// The states of a trace, through the configuration's ALIAS if `alias`. `None` if a step is not of this model.
    pub fn describe(&self, _trace: &Trace, _alias: bool) -> Option<Vec<State>> {
        unimplemented!()
    }

    /// The chunk that holds this one state, or an error if a variable is missing.
    pub fn encode(&self, _state: &State) -> Result<Vec<u8>, Fault> {
        unimplemented!()
    }

    /// `trace` is the counterexample, and is empty after a clean run.
    pub fn check_postconditions(&self, _totals: &Totals, _trace: &Trace) -> Result<(), Fault> {
        unimplemented!()
    }

    pub fn check_periodic(&self, _totals: &Totals) -> Result<(), Fault> {
        unimplemented!()
    }

    /// One of the `extra` definitions, at a step of a trace or else as a constant. Primes read the
    /// following state; the last state is its own successor, or loops back.
    pub fn evaluate(&self, _def: DefId, _at: Option<(&Trace, usize)>) -> Result<Value, Fault> {
        unimplemented!()
    }
}

pub struct TlaWorker;

impl Model for TlaModel {
    type Fault = Fault;
    type Worker<'a> = TlaWorker;
    fn needs(&self) -> Needs { unimplemented!() }
    fn actions(&self) -> u32 { unimplemented!() }
    fn initial_states(&self, _: usize, _: &mut dyn FnMut(&[u8]) -> ControlFlow<()>) -> Result<(), Fault> { unimplemented!() }
    fn worker(&self, _: usize, _: usize) -> TlaWorker { unimplemented!() }
}

impl trawl_explore::Worker for TlaWorker {
    type Fault = Fault;
    fn pooled(&self) -> u32 { unimplemented!() }
    fn truncate(&mut self, _: u32) { unimplemented!() }
    fn load(&mut self, _: &[u8], _: u64) -> Option<std::ops::Range<u32>> { unimplemented!() }
    fn save(&mut self, _: u32) -> usize { unimplemented!() }
    fn finish_chunk(&mut self, _: &mut Vec<u8>) { unimplemented!() }
    fn fingerprint(&mut self, _: u32) -> Result<u128, Fault> { unimplemented!() }
    fn admits_initial(&mut self, _: u32) -> Result<bool, Fault> { unimplemented!() }
    fn expand(&mut self, _: u32, _: &mut Vec<trawl_explore::Successor>) -> Result<(), Fault> { unimplemented!() }
    fn expand_action(&mut self, _: u32, _: u32, _: &mut Vec<trawl_explore::Successor>) -> Result<(), Fault> { unimplemented!() }
    fn check_initial(&mut self, _: u32) -> Result<(), Fault> { unimplemented!() }
    fn check_state(&mut self, _: u32) -> Result<(), Fault> { unimplemented!() }
    fn check_step(&mut self, _: u32, _: u32) -> Result<(), Fault> { unimplemented!() }
}
