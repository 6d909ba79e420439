//! What a caller chooses about evaluation.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use trawl_budget::Budget;
use trawl_syntax::Span;
use trawl_value::Value;

/// Bytes of stack for the thread that loads and compiles a model. Only the part in use is resident.
pub const STACK: usize = 256 << 20;
/// The rest of that stack is for lowering, which evaluates constants.
pub(crate) const DEEPEST_EVALUATION: usize = STACK - (32 << 20);

/// Which path evaluates. All give the same answers and fingerprints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Engine {
    /// The oracle: the interpreter, with no result kept between states and no check skipped.
    Plain,
    /// The interpreter with every cache.
    Optimised,
    /// Starts in the interpreter and moves to native code once the model proves hot.
    #[default]
    Native,
    /// Native code from the first state, checked by Cranelift's verifier. It is an error if that cannot be had.
    NativeAtOnce,
}

/// Something that evaluation has to say on the way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// A line from `Print` or its kin.
    Print(String),
    /// Each is sent once.
    Warning {
        /// TLC's number for it.
        code: u32,
        /// One or more sentences.
        message: String,
        /// What it is about.
        span: Option<Span>,
    },
}

/// How to evaluate a model.
#[derive(Clone)]
pub struct Settings {
    /// Seeds the random operators. A resumed run needs the seed that it began with.
    pub seed: u64,
    /// When the run began, in seconds since 1970: what `JavaTime` is in a constant. A resumed run needs the same.
    pub start_time: u64,
    /// Which shortcuts to take.
    pub engine: Engine,
    /// The most elements in a set that has to be built.
    pub max_set_size: usize,
    /// The run's budget in bytes.
    pub memory: u64,
    /// The account of those bytes that the rest of the run draws on. With `None`, the model has its own.
    pub budget: Option<Arc<Budget>>,
    /// The `Program::texts` of the run that is being resumed or read, whose numbering its states use.
    pub text_order: Option<Vec<String>>,
    /// Whether operators may start programs.
    pub allow_exec: bool,
    /// Whether `\cdot` may be used.
    pub allow_cdot: bool,
    /// Whether to refuse the few formulas that TLC's own tests expect it to refuse, though they have a meaning.
    pub tlc_refusals: bool,
    /// What `TLCGet("-Dname")` reads.
    pub properties: BTreeMap<String, String>,
    /// The depth of a simulation, or `None` in any other search.
    pub simulation_depth: Option<u64>,
    /// How many threads may evaluate at once.
    pub workers: usize,
    /// For `TLCGet("config")`.
    pub check_deadlock: bool,
    /// Whether the configuration's SYMMETRY applies.
    pub use_symmetry: bool,
    /// Whether to try every permutation however large the group, as the fingerprints of format 1 do.
    pub list_symmetry: bool,
    /// Whether steps are named by their innermost action. If not, they have TLC's names, and the numbers of format 1.
    pub inner_actions: bool,
    /// Whether every predicate of a temporal formula is an atom of its own, as in the graphs of format 1.
    pub format_1_atoms: bool,
    /// The elements of each set that a temporal formula quantifies over and that depends on the state, by its place.
    pub ranges: BTreeMap<String, Vec<Value>>,
    /// Whether to count evaluations and values.
    pub profile: bool,
    /// Takes what evaluation prints, and its warnings.
    pub output: Arc<dyn Fn(Output) + Send + Sync>,
    /// Once set, long evaluations fail with `FailureKind::Interrupted`.
    pub interrupt: Arc<AtomicBool>,
}

impl Settings {
    /// The bytes of stack that an evaluation may use. All workers' stacks span no more than the budget, or
    /// little more, so that they fit a limit on address space.
    pub(crate) fn evaluation_stack(&self) -> usize {
        (self.memory / self.workers.max(8) as u64).clamp(4 << 20, DEEPEST_EVALUATION as u64) as usize
    }

    /// The bytes of stack for a thread that evaluates, with a margin for its callers and for reporting a failure.
    pub fn thread_stack(&self) -> usize {
        self.evaluation_stack() + (8 << 20)
    }
}

/// Seconds since 1970.
pub(crate) fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            start_time: now(),
            engine: Engine::default(),
            max_set_size: 1_000_000,
            memory: 4 << 30,
            budget: None,
            text_order: None,
            allow_exec: false,
            allow_cdot: true,
            tlc_refusals: false,
            properties: BTreeMap::new(),
            simulation_depth: None,
            workers: 1,
            check_deadlock: true,
            use_symmetry: true,
            list_symmetry: false,
            inner_actions: true,
            format_1_atoms: false,
            ranges: BTreeMap::new(),
            profile: false,
            output: Arc::new(|_| {}),
            interrupt: Arc::default(),
        }
    }
}
