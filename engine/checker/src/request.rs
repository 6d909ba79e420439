//! What to check.

use std::collections::BTreeMap;
use std::path::PathBuf;

use trawl_value::State;

/// Where run directories go by default, relative to the working directory.
pub const RUNS: &str = ".trawl";

/// A model: its files, and what is added to them. A run directory stores it.
#[derive(Clone, Debug, Default, PartialEq)]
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
    /// Name each step as TLC does, and not by its innermost action.
    pub tlc_action_names: bool,
    /// Refuse the few formulas that TLC's own tests expect it to refuse, though they have a meaning.
    pub tlc_refusals: bool,
    /// Further values for `TLCGet("-Dname")`, which tune the tools. One counts as part of the variation only if the
    /// spec names it.
    pub tool_properties: BTreeMap<String, String>,
    /// Keep the reachable states, for [`query`](crate::query) and for later checks of other invariants.
    pub keep_states: bool,
    /// What is added to the files.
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
#[derive(Clone, Debug, Default, PartialEq)]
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
    /// A state with no successor is not an error.
    pub no_deadlock: bool,
    /// Go on past violations, and send each as an [`Event::Violation`](crate::Event).
    pub keep_going: bool,
    /// Expand the newest state first.
    pub newest_first: bool,
    /// Leave out the properties that need a search for cycles. The check then cannot pass if there are any.
    pub no_liveness: bool,
    /// Marks a run of format 1 that kept its SYMMETRY while checking liveness. It changes no search.
    #[doc(hidden)]
    pub kept_symmetry_with_liveness: bool,
    /// Refuse `\cdot`, as TLC does by default.
    pub no_cdot: bool,
    /// Seeds the random operators. With `None` a run draws its own.
    pub seed: Option<u64>,
    /// What `TLCGet("-Dname")` reads.
    pub properties: BTreeMap<String, String>,
    /// The one state to start from, in place of the initial states.
    pub from: Option<State>,
    /// A trace to keep to.
    pub replay: Option<Replay>,
    /// A CTL formula over the spec's state predicates, checked in place of what the configuration checks.
    pub ctl: Option<String>,
    /// How to search.
    pub strategy: Strategy,
    /// A formula that replaces the configuration's behaviour.
    pub specification: Option<String>,
    /// An expression that replaces the behaviour's initial predicate.
    pub init: Option<String>,
    /// An action that replaces the behaviour's next-state relation and its fairness.
    pub next: Option<String>,
    /// Formulas, checked after the configuration's properties.
    pub temporal_properties: Vec<String>,
}

/// How the states are searched. Only the first way can be resumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Breadth-first.
    #[default]
    Exhaustive,
    /// Iterative deepening, through behaviours of up to so many states.
    DepthFirst(u32),
    /// Random walks.
    Simulation(Simulation),
}

/// Random walks, which follow from the variation's seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simulation {
    /// The most steps in a walk.
    pub depth: u64,
    /// With `None` they go on until the run is stopped.
    pub walks: Option<u64>,
    /// As in TLC: a state whose successors are all rejected by constraints is a deadlock too.
    pub rejection_is_deadlock: bool,
}

/// A trace to which the search is confined.
#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    /// Variables and their values as JSON. Only those that the model also has are compared.
    pub states: Vec<serde_json::Map<String, serde_json::Value>>,
    /// Search on freely from the last state.
    pub open_ended: bool,
}
