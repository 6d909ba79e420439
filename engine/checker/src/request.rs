//! What to check, and with what means.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trawl_eval::{Engine, State};

use crate::{Dump, Event, Roster};

/// A model: its files, and what is added to them. A run directory stores it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The root module's file.
    pub spec: PathBuf,
    /// A path that ends in `.tla` names the `CONFIG` block in that file. `None` is an empty configuration.
    pub config: Option<PathBuf>,
    /// Where to look for modules after the spec's own directory.
    pub include: Vec<PathBuf>,
    /// Jars and directories in which to look after the built-in modules.
    pub class_path: Vec<PathBuf>,
    /// Use the TLA+ definitions of a module that has a Java override beside it.
    pub ignore_java_overrides: bool,
    /// Whether operators may start programs.
    pub allow_exec: bool,
    /// The most elements in a set that has to be built, if not a million.
    pub max_set_size: Option<usize>,
    pub variation: Variation,
}

impl Request {
    /// A spec with the configuration of the same name. The extension may be left out.
    pub fn new(spec: impl Into<PathBuf>) -> Self {
        let mut spec = spec.into();
        if spec.extension().is_none() {
            spec.set_extension("tla");
        }
        Self { config: Some(spec.with_extension("cfg")), spec, ..Self::default() }
    }
}

/// What changes the answer without being in the files. A checkpoint fits only an equal variation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variation {
    /// Names and expressions, in which an undefined name is a model value.
    pub constants: Vec<(String, String)>,
    /// Names of constants or definitions, and the expressions that replace them.
    pub overrides: Vec<(String, String)>,
    /// Expressions, checked after the configuration's invariants.
    pub invariants: Vec<String>,
    /// Expressions: state constraints, or action constraints if they have primes.
    pub constraints: Vec<String>,
    /// Modules, which the spec need not import, and definitions in them.
    pub postconditions: Vec<(String, String)>,
    pub no_deadlock: bool,
    /// Go on past violations, and send each as an [`Event::Violation`].
    pub keep_going: bool,
    /// Expand the newest state first.
    pub newest_first: bool,
    /// Leave out the properties that need a search for cycles.
    pub no_liveness: bool,
    /// Keep the SYMMETRY while checking liveness, as TLC does, though it can hide violations.
    pub symmetry_with_liveness: bool,
    /// Refuse `\cdot`, as TLC does by default.
    pub no_cdot: bool,
    /// Seeds the random operators. With `None` a run draws its own.
    pub seed: Option<u64>,
    /// What `TLCGet("-Dname")` reads.
    pub properties: BTreeMap<String, String>,
    /// The one state to start from, in place of the initial states.
    pub from: Option<State>,
    pub replay: Option<Replay>,
    /// A CTL formula over the spec's state predicates, checked in place of what the configuration checks.
    pub ctl: Option<String>,
    pub strategy: Strategy,
}

/// How the states are searched. Only the first way checks liveness and can be resumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Breadth-first.
    #[default]
    Exhaustive,
    /// Iterative deepening, through behaviours of up to so many states.
    DepthFirst(u32),
    Simulation(Simulation),
}

/// Random walks, which follow from the variation's seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Simulation {
    /// The most steps in a walk.
    pub depth: u64,
    /// With `None` they go on until the run is stopped.
    pub walks: Option<u64>,
    /// As in TLC: a state whose successors are all rejected by constraints is a deadlock too.
    pub rejection_is_deadlock: bool,
}

/// A trace to which the search is confined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    /// Variables and their values as JSON. Only those that the model also has are compared.
    pub states: Vec<serde_json::Map<String, serde_json::Value>>,
    /// Search on freely from the last state.
    pub open_ended: bool,
}

/// The means of one process. They may differ each time that a run is resumed.
#[derive(Clone)]
pub struct Options {
    /// Zero for all cores.
    pub workers: usize,
    /// The most resident bytes. With `None`, three quarters of what is available.
    pub memory: Option<u64>,
    /// With `None`, the only checkpoint is the one that a stop takes.
    pub checkpoint_every: Option<Duration>,
    pub max_time: Option<Duration>,
    pub engine: Engine,
    /// End at the first violation met, as TLC does, and not at the one that any number of workers would report.
    pub first_found: bool,
    /// Check liveness on the partial graph too.
    pub early_liveness: bool,
    /// After a pass, warn of each action that was never enabled.
    pub warn_of_idle_actions: bool,
    pub dump: Option<Dump>,
    /// Fill in [`Figures::profile`](crate::Figures::profile).
    pub profile: bool,
    /// In a simulation, send each walk as an [`Event::Walk`].
    pub tell_walks: bool,
    /// The hosts that search together.
    pub cluster: Option<Roster>,
    /// Set it to have the run take a checkpoint and return. The time limit sets it too.
    pub stop: Arc<AtomicBool>,
    /// Called from any thread.
    pub listener: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            workers: 0,
            memory: None,
            checkpoint_every: trawl_explore::Options::default().checkpoint_every,
            max_time: None,
            engine: Engine::default(),
            first_found: false,
            early_liveness: true,
            warn_of_idle_actions: true,
            dump: None,
            profile: false,
            tell_walks: false,
            cluster: None,
            stop: Arc::default(),
            listener: Arc::new(|_| {}),
        }
    }
}

impl Options {
    pub(crate) fn tell(&self, event: Event) {
        (self.listener)(event);
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.tell(Event::Warning(&crate::Message::warning(text)));
    }
}
