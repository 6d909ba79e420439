//! What both searches have in common: their threads, their progress reports and their initial states.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::{panic, thread};

use crossbeam_channel::{RecvTimeoutError, unbounded};
use trawl_storage::lock;

use crate::error::{Error, SearchResult};
use crate::live::Checks;
use crate::memory::MemoryPlan;
use crate::model::{Fault, Model, Trace, TraceStep, Worker};
use crate::options::Options;
use crate::outcome::{Ending, Notice, Outcome, Phase, Progress};
use crate::pool::{chunk_of, load};
use crate::stats::SearchStats;

/// What the threads of such a search share with the caller's, which reports the progress.
pub(super) struct Run<'a, M> {
    pub model: &'a M,
    pub options: &'a Options,
    pub memory: MemoryPlan,
    pub checks: Option<Checks<'a>>,
    pub stats: Mutex<SearchStats>,
    pub status: Mutex<(Phase, Vec<Notice>)>,
    began: Instant,
}

impl<'a, M: Model> Run<'a, M> {
    pub fn new(model: &'a M, options: &'a Options, memory: MemoryPlan) -> Self {
        let stats = Mutex::new(SearchStats::new(model.actions(), 0));
        let checks = model.liveness().map(Checks::new);
        Self { model, options, memory, checks, began: Instant::now(), stats, status: Mutex::default() }
    }

    pub fn is_stopped(&self) -> bool {
        self.options.stop.load(Relaxed)
    }

    pub fn thread(&self) -> thread::Builder {
        thread::Builder::new().stack_size(self.model.needs().stack.max(2 << 20))
    }

    /// Whether a fault must wait for the end of its level, in which a violation would take its place.
    pub fn must_wait(&self, fault: &M::Fault) -> bool {
        fault.is_error() && !self.options.first_found && !self.is_stopped()
    }

    fn progress(&self) -> Progress {
        let (phase, notices) = lock(&self.status).clone();
        let (elapsed, workers, memory) =
            (self.began.elapsed(), self.memory.workers, trawl_budget::resident());
        Progress { phase, notices, elapsed, workers, memory, ..lock(&self.stats).progress() }
    }

    /// Runs `search` on a thread that can evaluate. It is given a way to have the progress reported at once.
    pub fn report_on(
        &self,
        mut hook: Option<&mut dyn FnMut(&Progress)>,
        search: impl FnOnce(&dyn Fn()) -> SearchResult<Ending<M::Fault>> + Send,
    ) -> Result<Outcome<M::Fault>, Error> {
        let ending = thread::scope(|scope| {
            let (ask, asked) = unbounded();
            let search = move || search(&|| ask.send(()).unwrap_or(()));
            let searcher = self.thread().spawn_scoped(scope, search).map_err(Error::Thread)?;
            while asked.recv_timeout(self.options.progress_every) != Err(RecvTimeoutError::Disconnected) {
                hook.iter_mut().for_each(|hook| hook(&self.progress()));
            }
            searcher.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        });
        // Once the flag is set, a failure may be no more than the model's way to stop.
        let ending = match ending {
            Ok(Ending::Fault { fault, .. }) if self.is_stopped() && fault.is_error() => Ending::Stopped,
            Ok(ending) => ending,
            Err(halt) => match halt.into_error().filter(|_| !self.is_stopped()) {
                Some(Error::Mismatch(_)) => return Err(Error::own_states_refused()),
                error => error.map_or(Ok(Ending::Stopped), Err)?,
            },
        };
        Ok(Outcome { ending, progress: self.progress() })
    }

    /// Checks every initial state, and hands `keep` each admitted one as a chunk, with its fingerprint.
    /// `keep` says whether it is new.
    pub fn check_initial_states(
        &self,
        worker: &mut M::Worker<'_>,
        mut keep: impl FnMut(u128, Vec<u8>) -> SearchResult<bool>,
    ) -> SearchResult<Option<Ending<M::Fault>>> {
        let mut error = None;
        let mut take = |chunk: &[u8]| {
            worker.truncate(0);
            for state in load(worker, chunk, 1)? {
                lock(&self.stats).generated += 1;
                let checked = worker.admits_initial(state).and_then(|admitted| {
                    worker.check_initial(state)?;
                    admitted.then(|| worker.fingerprint(state)).transpose()
                });
                let state = chunk_of(worker, state);
                match checked {
                    Ok(None) => {}
                    Ok(Some(fingerprint)) => {
                        let is_new = keep(fingerprint, state)?;
                        lock(&self.stats).found(1, [(usize::MAX, u64::from(is_new))].into_iter());
                    }
                    Err(fault) => {
                        let trace = Trace { steps: vec![TraceStep { state, action: None }], back_to: None };
                        if !self.must_wait(&fault) {
                            return Ok(Some(Ending::Fault { fault, trace }));
                        }
                        error.get_or_insert(Ending::Fault { fault, trace });
                    }
                }
            }
            Ok(self.is_stopped().then_some(Ending::Stopped))
        };
        let mut ending: SearchResult<_> = Ok(None);
        let enumerated = self.model.initial_states(self.memory.worker_memory, &mut |chunk| {
            ending = take(chunk);
            if matches!(ending, Ok(None)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let ending =
            ending?.or(error).or(enumerated.err().map(|fault| Ending::of(Some(fault), Trace::default())));
        if ending.is_none() {
            lock(&self.status).0 = Phase::Expanding;
        }
        Ok(ending)
    }
}
