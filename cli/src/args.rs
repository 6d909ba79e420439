//! The command line, defined once for the parser, the help, the man page and the completions.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

/// A TLA+ model checker for state spaces larger than RAM
#[derive(Parser)]
#[command(name = "trawl", version, args_override_self = true, max_term_width = 100, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object on stdout, also on failure
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
}

const EXIT_CODES: &str = "Exit codes: 0 ok, 3 stopped, 10 assumption, 11 deadlock, 12 invariant, 13 property, \
    14 assert; errors: 2 arguments, 75 evaluation, 150 spec, 151 configuration, 153 storage.";

#[derive(Subcommand)]
pub enum Command {
    /// Check a model, or go on with its unfinished run
    Check(Box<Check>),
    /// Check the models of a trawl.toml, or every configuration under a folder
    Test(Box<Test>),
    /// Look for a violation along random walks
    Simulate(Box<Simulate>),
    /// Go on with a stopped run, or print the result of a finished one
    Resume(Box<Resume>),
    /// Count and list the kept states that satisfy an expression
    Query(Box<crate::commands::query::Query>),
    /// Deal a stopped run out to more or fewer hosts
    Deal(Deal),
    /// Check a CTL formula over a TLA+ model or a Kripke structure
    Ctl(Box<Ctl>),
    /// Write a first configuration for a spec
    Init(Init),
    /// Report a spec's syntax, name and level errors
    Parse(Parse),
    /// Write a PlusCal algorithm's translation into its file
    Translate(Translate),
    /// Evaluate constant expressions
    Eval(Eval),
    /// Show a saved counterexample, and evaluate expressions along it
    Trace(Trace),
    /// Walk through a model by hand, with commands from a terminal or a pipe
    Step(crate::commands::step::Arguments),
    /// Write a run as one HTML page, and print its path
    Report(Report),
    /// Show how far a live, stopped or finished run is
    Status(Status),
    /// List the runs under .trawl
    Runs,
    /// Remove finished runs
    Clean(Clean),
    /// Write a result, with its sources, as one file
    Export(Export),
    /// Check a spec's proofs with an installed tlapm
    Prove(Prove),
    /// Check a spec symbolically with an installed apalache-mc
    Apalache(Apalache),
    /// Serve an editor over the Language Server Protocol, on stdin and stdout
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Stand in for java: run tlc2.TLC, tla2sany.SANY or pcal.trans with their own arguments
    #[command(disable_help_flag = true)]
    Java {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a directory
    Man { dir: PathBuf },
}

/// Where modules come from.
#[derive(Args)]
pub struct Modules {
    /// Also look for modules in this directory or jar (repeatable)
    #[arg(short = 'I', long, value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// Use the TLA+ definitions of a module that has a Java override beside it
    #[arg(long, env = "TRAWL_IGNORE_JAVA_OVERRIDES", value_parser = clap::builder::FalseyValueParser::new())]
    pub ignore_java_overrides: bool,
}

/// What gives a spec's constants their values.
#[derive(Args)]
pub struct Model {
    /// The configuration [default: the spec's name with .cfg]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Set a constant, as in N=3 or 'Procs={a, b}' (repeatable)
    #[arg(long = "const", value_name = "NAME=EXPR", value_parser = |text: &str| pair(text, "="))]
    pub constants: Vec<(String, String)>,
    /// Replace a constant or definition, as in 'Int <- 1..10' (repeatable)
    #[arg(long = "override", value_name = "NAME <- EXPR", value_parser = |text: &str| pair(text, "<-"))]
    pub overrides: Vec<(String, String)>,
    /// Let the spec start programs, through IOExec and its kin
    #[arg(long)]
    pub allow_exec: bool,
    /// The most elements in a set that has to be built [default: 1000000]
    #[arg(long, value_name = "N")]
    pub max_set_size: Option<usize>,
    #[command(flatten)]
    pub modules: Modules,
}

/// What a search adds to the configuration.
#[derive(Args)]
pub struct Additions {
    /// Search this specification, in place of the configuration's behaviour
    #[arg(long = "spec", value_name = "FORMULA", allow_hyphen_values = true)]
    pub specification: Option<String>,
    /// Start from the states of this predicate, a name or an expression
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub init: Option<String>,
    /// Take the steps of this action, with no fairness
    #[arg(long, value_name = "ACTION", allow_hyphen_values = true)]
    pub next: Option<String>,
    /// Also check this temporal property (repeatable)
    #[arg(long = "property", value_name = "FORMULA", allow_hyphen_values = true)]
    pub properties: Vec<String>,
    /// Also check this invariant, a name or an expression (repeatable)
    #[arg(long = "invariant", value_name = "EXPR", allow_hyphen_values = true)]
    pub invariants: Vec<String>,
    /// Also apply this state or action constraint (repeatable)
    #[arg(long = "constraint", value_name = "EXPR", allow_hyphen_values = true)]
    pub constraints: Vec<String>,
    /// Do not report a state that has no successor
    #[arg(long)]
    pub no_deadlock: bool,
    /// Seed the random operators and walks
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Start from a state of a saved trace, counted from 1
    #[arg(long, value_name = "RUN:STEP", value_parser = step_of_run)]
    pub from: Option<(PathBuf, usize)>,
}

/// What may differ each time that a run is resumed.
#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct ResourceArgs {
    /// Threads; 0 is all cores
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=4096))]
    pub workers: u16,
    /// The most resident memory, as in 8GiB [default: what a resumed run had, or 3/4 of what is available]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<bytesize::ByteSize>,
    /// Time between checkpoints; 0 takes one only on a stop [default: 50s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub checkpoint_every: Option<Duration>,
    /// Take a checkpoint and stop after this long, as in 90s or 8h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub max_time: Option<Duration>,
    /// How to show progress on stderr
    #[arg(long, value_name = "STYLE", default_value = "auto")]
    pub progress: ProgressStyle,
    /// Count evaluations of each expression, and distinct values of each variable
    #[arg(long)]
    pub profile: bool,
    /// Which evaluator runs; all give the same answers
    #[arg(long, env = "TRAWL_ENGINE", default_value = "native")]
    pub engine: Engine,
}

/// The hosts that search together.
#[derive(Args)]
#[command(next_help_heading = "Several hosts")]
pub struct Cluster {
    /// A file with one host:port a line
    #[arg(long, value_name = "FILE", requires_all = ["host_index", "secret_file"])]
    pub hosts: Option<PathBuf>,
    /// This host's line in that file, counted from 0
    #[arg(long, value_name = "I", requires = "hosts")]
    pub host_index: Option<usize>,
    /// A file with the secret that all hosts share
    #[arg(long, value_name = "FILE", requires = "hosts")]
    pub secret_file: Option<PathBuf>,
    /// Listen at this address, with or without a port [default: this host's line]
    #[arg(long, value_name = "ADDRESS", requires = "hosts")]
    pub listen: Option<String>,
    /// How long to wait for all hosts to start
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, default_value = "60s")]
    pub join_time: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ProgressStyle {
    Auto,
    Plain,
    Json,
    #[value(alias = "off")]
    None,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Engine {
    Plain,
    Optimised,
    Native,
    NativeAtOnce,
}

impl From<Engine> for trawl_checker::Engine {
    fn from(engine: Engine) -> Self {
        match engine {
            Engine::Plain => Self::Plain,
            Engine::Optimised => Self::Optimised,
            Engine::Native => Self::Native,
            Engine::NativeAtOnce => Self::NativeAtOnce,
        }
    }
}

#[derive(Args)]
pub struct Check {
    /// The root module
    #[arg(value_hint = ValueHint::FilePath)]
    pub spec: PathBuf,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub additions: Additions,
    /// Keep to the states of a saved trace: a run, an export, or a trace as JSON
    #[arg(long, value_name = "RUN", conflicts_with = "from", alias = "load-trace")]
    pub replay: Option<PathBuf>,
    /// Go on past violations, and show the shortest for each invariant
    #[arg(long = "continue")]
    pub keep_going: bool,
    /// Search depth first, through behaviours of up to N states
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(conflicts_with_all = ["keep_going", "dump", "hosts"])]
    pub depth_first: Option<u32>,
    /// Write the state graph to a .dot, .graphml or .jsonl file
    #[arg(long, value_name = "FILE")]
    pub dump: Option<PathBuf>,
    /// Keep the reachable states, for `trawl query` and for checking new invariants without a search
    #[arg(long, conflicts_with_all = ["depth_first", "hosts"])]
    pub keep_states: bool,
    /// Discard an unfinished run, and search from the start
    #[arg(long)]
    pub fresh: bool,
    /// Check once for each value, as in N=2..6 or 'Procs={a},{a, b}' (repeatable)
    #[arg(long = "sweep", value_name = "NAME=VALUES", value_parser = |text: &str| pair(text, "="))]
    #[arg(conflicts_with_all = ["dump", "hosts"])]
    pub sweeps: Vec<(String, String)>,
    /// Write the sweep's results as an HTML page
    #[arg(long, value_name = "FILE", requires = "sweeps")]
    pub html: Option<PathBuf>,
    /// Check one model of a suite or a sweep
    #[arg(long, hide = true)]
    pub in_batch: Option<InBatch>,
    #[command(flatten)]
    pub keeping: Keeping,
    #[command(flatten)]
    pub resources: ResourceArgs,
    #[command(flatten)]
    pub cluster: Cluster,
}

/// What a check in a batch does with what its directory holds.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum InBatch {
    Fresh,
    Reuse,
}

#[derive(Args)]
#[command(
    after_help = "The cores and the memory are shared among the models, and each has --max-time to itself.\n\
    Exit codes: 0 all as expected, 1 some not, 3 some undecided, 2 bad arguments or a bad suite."
)]
pub struct Test {
    /// A folder, a trawl.toml or a configuration
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// Check only the models that have this in their name (repeatable)
    #[arg(long, value_name = "TEXT")]
    pub only: Vec<String>,
    /// Check the unchanged models too, and discard unfinished runs
    #[arg(long)]
    pub fresh: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write the results as an HTML page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Let the specs start programs, through IOExec and its kin
    #[arg(long)]
    pub allow_exec: bool,
    #[command(flatten)]
    pub modules: Modules,
    #[command(flatten)]
    pub resources: ResourceArgs,
}

/// What becomes of a new run's result.
#[derive(Args)]
pub struct Keeping {
    /// Show what each action generated
    #[arg(long)]
    pub coverage: bool,
    /// The run directory [default: one for this model under .trawl]
    #[arg(long, value_hint = ValueHint::DirPath)]
    pub dir: Option<PathBuf>,
    /// How many finished runs stay under .trawl
    #[arg(long, value_name = "N", env = "TRAWL_KEEP", default_value = "50")]
    pub keep: std::num::NonZeroUsize,
}

#[derive(Args)]
pub struct Simulate {
    /// The root module
    #[arg(value_hint = ValueHint::FilePath)]
    pub spec: PathBuf,
    /// The most steps in a walk
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub depth: u32,
    /// Stop after this many walks [default: go on until a violation, --max-time or Ctrl-C]
    #[arg(long, value_name = "N")]
    pub walks: Option<u64>,
    /// Write each walk into this directory, as an ITF trace
    #[arg(long, value_name = "DIR", requires = "walks")]
    pub itf: Option<PathBuf>,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub additions: Additions,
    #[command(flatten)]
    pub keeping: Keeping,
    #[command(flatten)]
    pub resources: ResourceArgs,
}

#[derive(Args)]
pub struct Resume {
    /// The run directory [default: the latest unfinished run under .trawl]
    pub dir: Option<PathBuf>,
    /// The same, as `check` takes it
    #[arg(long = "dir", value_name = "DIR", conflicts_with = "dir")]
    pub named_dir: Option<PathBuf>,
    /// The most elements in a set that has to be built [default: what the run had]
    #[arg(long, value_name = "N")]
    pub max_set_size: Option<usize>,
    /// Show what each action generated
    #[arg(long)]
    pub coverage: bool,
    #[command(flatten)]
    pub resources: ResourceArgs,
    #[command(flatten)]
    pub cluster: Cluster,
}

#[derive(Args)]
pub struct Deal {
    /// The run directory of each host that the run has now
    #[arg(required = true, value_name = "DIR")]
    pub from: Vec<PathBuf>,
    /// A new directory for each host that it is to have, in the order of the new hosts file
    #[arg(long, required = true, num_args = 1.., value_name = "DIR")]
    pub to: Vec<PathBuf>,
    /// The most resident memory [default: 3/4 of what is available]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<bytesize::ByteSize>,
}

#[derive(Args)]
pub struct Report {
    /// A run directory, an exported file, or what --json printed [default: the latest run under .trawl]
    pub run: Option<PathBuf>,
    /// Show an expression at each step, as in 'prod == x * y' (repeatable)
    #[arg(long = "eval", value_name = "EXPR", allow_hyphen_values = true)]
    pub expressions: Vec<String>,
    /// The file to write [default: the spec's name with .report.html]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Ctl {
    /// A spec, whose state predicates are the atoms, or a Kripke structure in JSON
    pub file: PathBuf,
    /// As in 'AG EF Idle' or 'E a U b'
    pub formula: String,
    #[command(flatten)]
    pub model: Model,
    /// Also apply this state or action constraint (repeatable)
    #[arg(long = "constraint", value_name = "EXPR", allow_hyphen_values = true)]
    pub constraints: Vec<String>,
    /// The run directory [default: one for this model and formula under .trawl]
    #[arg(long, value_hint = ValueHint::DirPath)]
    pub dir: Option<PathBuf>,
    /// Discard an unfinished run and start over
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub resources: ResourceArgs,
}

#[derive(Args)]
pub struct Init {
    /// The root module
    pub spec: PathBuf,
    /// The file to write [default: the spec's name with .cfg]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub modules: Modules,
}

#[derive(Args)]
pub struct Parse {
    /// Root modules
    #[arg(required = true)]
    pub specs: Vec<PathBuf>,
    /// Print the model in this form
    #[arg(long, value_name = "FORM")]
    pub emit: Option<Emit>,
    /// The configuration of the model to print [default: the spec's name with .cfg]
    #[arg(long, value_name = "FILE", requires = "emit")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub modules: Modules,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    /// What the engines run, after the passes
    Ir,
}

#[derive(Args)]
pub struct Translate {
    /// The module that holds the algorithm
    pub spec: PathBuf,
    /// Print the new file, and write nothing
    #[arg(long)]
    pub stdout: bool,
    /// Write nothing, and exit with 1 if the file would change
    #[arg(long, conflicts_with = "stdout")]
    pub check: bool,
    /// Options of pcal.trans, such as -wf, -termination, -label or -noold
    #[arg(last = true)]
    pub options: Vec<String>,
}

#[derive(Args)]
pub struct Eval {
    /// A spec, if the first ends in .tla; then expressions, or definitions for the later ones
    #[arg(required = true, value_name = "[SPEC] EXPR", allow_negative_numbers = true)]
    pub words: Vec<String>,
    #[command(flatten)]
    pub model: Model,
}

#[derive(Args)]
pub struct Trace {
    /// A run directory, an exported file, or what --json printed [default: the latest run under .trawl]
    pub run: Option<PathBuf>,
    /// Show an expression at each step, as in 'prod == x * y' (repeatable)
    #[arg(long = "eval", value_name = "EXPR", allow_hyphen_values = true)]
    pub expressions: Vec<String>,
    /// After --continue, show the shortest violation of this invariant or property
    #[arg(long, value_name = "NAME")]
    pub violation: Option<String>,
    /// Leave these variables out
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub hide: Vec<String>,
    /// Show only these variables
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "hide")]
    pub only: Vec<String>,
    /// Show only what each step changed
    #[arg(long)]
    pub changes: bool,
    /// Show only the actions
    #[arg(long, conflicts_with = "changes")]
    pub actions: bool,
    /// Show each action's source
    #[arg(long)]
    pub source: bool,
    /// Show the variables themselves, not the configuration's ALIAS
    #[arg(long)]
    pub no_alias: bool,
    /// Write for people, as a TLA+ module, as JSON, or in the Informal Trace Format
    #[arg(long, default_value = "text")]
    pub format: TraceFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TraceFormat {
    Text,
    Tla,
    Json,
    Itf,
}

#[derive(Args)]
pub struct Status {
    /// The run directory [default: the latest run under .trawl]
    pub dir: Option<PathBuf>,
    /// Show what each action generated
    #[arg(long)]
    pub coverage: bool,
}

#[derive(Args)]
pub struct Clean {
    /// Remove these runs, finished or not [default: the finished runs under .trawl]
    pub dirs: Vec<PathBuf>,
    /// Remove the unfinished runs under .trawl too
    #[arg(long, conflicts_with_all = ["dirs", "keep"])]
    pub all: bool,
    /// Leave this many of the latest results
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "dirs")]
    pub keep: usize,
}

#[derive(Args)]
pub struct Export {
    /// The run directory [default: the latest run under .trawl]
    pub dir: Option<PathBuf>,
    /// The file to write [default: the spec's name with .trawl-export]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

/// What both provers take.
#[derive(Args)]
pub struct Prover {
    /// The root module
    pub spec: PathBuf,
    /// End the tool after this long
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, default_value = "10m")]
    pub max_time: Duration,
    /// More arguments for the tool itself
    #[arg(last = true)]
    pub arguments: Vec<String>,
}

#[derive(Args)]
pub struct Prove {
    #[command(flatten)]
    pub prover: Prover,
    /// Also look for modules in this directory (repeatable)
    #[arg(short = 'I', long, value_name = "DIR")]
    pub include: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Apalache {
    #[command(flatten)]
    pub prover: Prover,
    /// The configuration [default: the spec's name with .cfg, if that exists]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The name of an invariant (repeatable)
    #[arg(long = "invariant", value_name = "NAME")]
    pub invariants: Vec<String>,
    /// The most steps in a behaviour
    #[arg(long, value_name = "N")]
    pub length: Option<u32>,
}

/// What is wrong with a command line, without the advice.
pub fn reason(error: &clap::Error) -> String {
    error.to_string().split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").into()
}

fn pair(text: &str, sign: &str) -> Result<(String, String), String> {
    match text.split_once(sign).map(|(name, expression)| (name.trim(), expression.trim())) {
        Some((name, expression)) if !name.is_empty() && !expression.is_empty() => {
            Ok((name.into(), expression.into()))
        }
        _ => Err(format!("expected a name, `{sign}` and an expression")),
    }
}

pub fn step_of_run(text: &str) -> Result<(PathBuf, usize), String> {
    let parts = text.rsplit_once(':').and_then(|(run, step)| Some((run.into(), step.parse().ok()?)));
    parts.ok_or_else(|| "expected a run directory, a colon and a state's number".into())
}

#[test]
fn the_definition_is_consistent() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
