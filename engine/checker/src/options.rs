//! The resources of one process, and how its caller listens in.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use trawl_interp::Engine;
use trawl_model::Order;

use crate::dump::Dump;
use crate::figures::Figures;
use crate::message::Message;
use crate::problem::Problem;
use crate::trace::Trace;
use crate::transport::Roster;

/// The resources of one process. They may differ each time that a run is resumed.
#[derive(Clone)]
pub struct Options {
    /// Zero for all cores.
    pub workers: usize,
    /// The most resident bytes. With `None`, what a resumed run was last given, or else three
    /// quarters of what is available.
    pub memory: Option<u64>,
    /// With `None`, the only checkpoint is the one that a stop takes.
    pub checkpoint_every: Option<Duration>,
    /// Take a checkpoint and return after this long.
    pub max_time: Option<Duration>,
    /// Raises or lowers the [`Request::max_set_size`](crate::Request::max_set_size) of a resumed run.
    pub max_set_size: Option<usize>,
    /// Which evaluator runs.
    pub engine: Engine,
    /// End at the first violation met, as TLC does, and not at the one that any number of workers would report.
    pub first_found: bool,
    /// Check liveness on the partial graph too.
    pub early_liveness: bool,
    /// After a pass, warn of each action that was never enabled.
    pub warn_of_idle_actions: bool,
    /// Return the directory's result if this very program gave it under this option, and neither the request,
    /// the files nor anything that the spec read has changed since.
    pub skip_unchanged: bool,
    /// Write the state graph to a file.
    pub dump: Option<Dump>,
    /// Fill in [`Figures::profile`].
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
            max_set_size: None,
            engine: Engine::default(),
            first_found: false,
            early_liveness: true,
            warn_of_idle_actions: true,
            skip_unchanged: false,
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

    /// The same with nobody listening, for work that is done a second time.
    pub(crate) fn silenced(&self) -> Self {
        Self { listener: Self::default().listener, ..self.clone() }
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.tell(Event::Warning(&Message::warning(text)));
    }
}

/// Something that happens during a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The front end is done, whether or not it found errors.
    Parsed(&'a Order),
    /// Something that the user should know, though the run goes on.
    Warning(&'a Message),
    /// A line from `Print` or its kin.
    Print(&'a str),
    /// The model is loaded and the run has its directory. Constants and assumptions come next.
    Started {
        /// The run directory.
        dir: &'a Path,
    },
    /// The search begins, or goes on from a checkpoint.
    Searching {
        /// Whether it goes on from a checkpoint.
        resuming: bool,
        /// How many properties need a search for cycles.
        temporal_properties: usize,
    },
    /// After the initial states, after each checkpoint, and every second.
    Progress(&'a Figures),
    /// One that the search goes on past. A resumed run first repeats those that it had found.
    Violation(&'a Problem, &'a Trace),
    /// A simulation's walk that found nothing wrong, and its number.
    Walk(u64, &'a Trace),
}
