//! One function for each command. Each returns its exit status, or a problem for `main` to show.

pub mod batch;
pub mod check;
pub mod ctl;
pub mod lsp;
pub mod manual;
pub mod provers;
pub mod query;
pub mod runs;
pub mod spec;
pub mod step;
pub mod trace;
mod walks;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use trawl_checker::{Options, Problem, Request, Result, Saved, Variation};

use crate::args::{Additions, Model, Modules, ProgressStyle, ResourceArgs};
use crate::show::progress::Display;
use crate::show::shell_word;

impl Modules {
    pub fn request(&self, spec: &Path) -> Request {
        let is_jar = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "jar");
        let (class_path, include) = self.include.iter().cloned().partition(is_jar);
        Request {
            include,
            class_path,
            ignore_java_overrides: self.ignore_java_overrides,
            ..Request::new(spec)
        }
    }
}

impl Model {
    pub fn request(&self, spec: &Path) -> Request {
        let request = self.modules.request(spec);
        let (constants, overrides) = (self.constants.clone(), self.overrides.clone());
        Request {
            config: self.config.clone().or(request.config),
            allow_exec: self.allow_exec,
            max_set_size: self.max_set_size,
            variation: Variation { constants, overrides, ..Variation::default() },
            ..request
        }
    }
}

impl Additions {
    /// The request for a search. Without a configuration, the flags alone may say what to check.
    pub fn request(&self, model: &Model, spec: &Path) -> Result<Request> {
        if spec.extension().is_some_and(|extension| extension == "cfg") {
            let help = format!("name its spec, and add --config {}", shell_word(spec));
            return Err(Problem::usage(format!("{} is a configuration", spec.display())).with_help(help));
        }
        let mut request = model.request(spec);
        self.add_to(&mut request.variation)?;
        let names_behaviour = self.specification.is_some() || self.init.is_some() || self.next.is_some();
        let names_check = !self.invariants.is_empty() || !self.properties.is_empty();
        let is_absent = |config: &mut PathBuf| model.config.is_none() && config.symlink_metadata().is_err();
        if (names_behaviour || names_check) && request.config.take_if(is_absent).is_some() {
            trawl_checker::complete_behaviour(&mut request)?;
        }
        Ok(request)
    }

    fn add_to(&self, variation: &mut Variation) -> Result<()> {
        (variation.specification, variation.temporal_properties) =
            (self.specification.clone(), self.properties.clone());
        (variation.init, variation.next) = (self.init.clone(), self.next.clone());
        (variation.invariants, variation.constraints) = (self.invariants.clone(), self.constraints.clone());
        (variation.no_deadlock, variation.seed) = (self.no_deadlock, self.seed);
        if let Some((run, step)) = &self.from {
            let saved = Saved::open(run)?;
            let report = saved.counterexample()?;
            let Some(state) = step.checked_sub(1).and_then(|index| report.variables_at(index)) else {
                let (run, last) = (run.display(), report.trace.steps.len());
                return Err(Problem::usage(format!(
                    "the trace in {run} has states 1 to {last}, so no state {step}"
                )));
            };
            variation.from = Some(state);
        }
        Ok(())
    }
}

impl ResourceArgs {
    /// Runs `work` with these resources, with signals caught and progress shown.
    pub fn apply<T>(&self, work: impl FnOnce(Options) -> T) -> T {
        let display = Arc::new(Display::new(self.progress));
        let (defaults, listener) = (Options::default(), display.clone());
        let outcome = work(Options {
            workers: self.workers.into(),
            memory: self.memory.map(|size| size.as_u64()),
            checkpoint_every: self
                .checkpoint_every
                .or(defaults.checkpoint_every)
                .filter(|every| !every.is_zero()),
            max_time: self.max_time,
            profile: self.profile,
            engine: self.engine.into(),
            stop: crate::signals::stop_flag(),
            listener: Arc::new(move |event| listener.hear(event)),
            ..defaults
        });
        display.finish();
        outcome
    }
}

/// For work without a search: warnings and `Print` go to stderr.
fn without_progress() -> Options {
    let display = Display::new(ProgressStyle::None);
    Options { listener: Arc::new(move |event| display.hear(event)), ..Options::default() }
}

/// The run that was named, or else the latest. A folder of runs, such as a `-metadir`, stands for its latest.
pub fn named_or_latest(named: Option<PathBuf>) -> Result<PathBuf> {
    use trawl_checker::runs::{RUNS, list};
    let is_run = named.as_ref().is_some_and(|path| trawl_checker::runs::status(path).is_ok());
    let latest = list(named.as_deref().unwrap_or(RUNS.as_ref())).into_iter().next();
    let run = latest.filter(|_| !is_run).or(named);
    run.ok_or_else(|| {
        Problem::usage(format!("there is no run under {RUNS}"))
            .with_help("name a run directory, or use `trawl check`")
    })
}
