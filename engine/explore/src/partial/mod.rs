//! Searches that need no disk and may leave states out: random walks, and depth-first search to a bound.
//!
//! Neither checks liveness, and neither can be resumed.

mod deepening;
mod shorten;
mod simulate;
mod walker;

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::{panic, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use trawl_storage::lock;

pub use self::deepening::deepen;
pub use self::simulate::{OnWalk, Walks, simulate};
use crate::bfs::{FOREIGN, Ledger, chunk_of};
use crate::budget::resident;
use crate::{Ending, Error, Model, Notice, Options, Outcome, Phase, Progress, Trace, TraceStep, Worker};

/// What the threads of such a search share with the caller's, which reports the progress.
struct Watch<'a, M: Model> {
    model: &'a M,
    options: &'a Options,
    workers: usize,
    began: Instant,
    ledger: Mutex<Ledger>,
    status: Mutex<(Phase, Vec<Notice>)>,
}

impl<'a, M: Model> Watch<'a, M> {
    fn new(model: &'a M, options: &'a Options, workers: usize) -> Self {
        let ledger = Mutex::new(Ledger::new(model.actions(), 0));
        Self { model, options, workers, began: Instant::now(), ledger, status: Mutex::default() }
    }

    fn is_stopped(&self) -> bool {
        self.options.stop.load(Relaxed)
    }

    fn thread(&self) -> thread::Builder {
        thread::Builder::new().stack_size(self.model.needs().stack.max(2 << 20))
    }

    fn progress(&self) -> Progress {
        let (phase, notices) = lock(&self.status).clone();
        let (elapsed, workers) = (self.began.elapsed(), self.workers);
        Progress { phase, notices, elapsed, workers, memory: resident(), ..lock(&self.ledger).progress() }
    }

    /// Runs `search` on a thread that can evaluate. It sends a word to have the progress reported at once.
    fn run(
        &self,
        mut hook: Option<&mut dyn FnMut(&Progress)>,
        search: impl FnOnce(&Sender<()>) -> Result<Ending<M::Fault>, Error> + Send,
    ) -> Result<Outcome<M::Fault>, Error> {
        let ending = thread::scope(|scope| {
            let (nudge, nudged): (_, Receiver<()>) = unbounded();
            let searcher =
                self.thread().spawn_scoped(scope, move || search(&nudge)).map_err(Error::Thread)?;
            while nudged.recv_timeout(self.options.progress_every) != Err(RecvTimeoutError::Disconnected) {
                hook.iter_mut().for_each(|hook| hook(&self.progress()));
            }
            searcher.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        })?;
        // Once the flag is set, a fault may be no more than the model's way to stop.
        let ending = match ending {
            Ending::Fault { ref fault, .. } if self.is_stopped() && !crate::Fault::is_violation(fault) => {
                Ending::Stopped
            }
            ending => ending,
        };
        Ok(Outcome { ending, progress: self.progress() })
    }

    /// Checks every initial state, and hands `keep` each admitted one as a chunk, with its fingerprint.
    /// `keep` says whether it is new.
    fn start(
        &self,
        worker: &mut M::Worker<'_>,
        memory: usize,
        mut keep: impl FnMut(u128, Vec<u8>) -> Result<bool, Error>,
    ) -> Result<Option<Ending<M::Fault>>, Error> {
        let mut take = |chunk: &[u8]| {
            worker.truncate(0);
            for state in worker.load(chunk, 1).ok_or(FOREIGN)? {
                lock(&self.ledger).generated += 1;
                let checked = worker.admits_initial(state).and_then(|admitted| {
                    worker.check_initial(state)?;
                    admitted.then(|| worker.fingerprint(state)).transpose()
                });
                let state = chunk_of(worker, state);
                match checked {
                    Ok(None) => {}
                    Ok(Some(fingerprint)) => {
                        let new = keep(fingerprint, state)?;
                        lock(&self.ledger).found(1, [(usize::MAX, u64::from(new))].into_iter());
                    }
                    Err(fault) => {
                        let trace = Trace { steps: vec![TraceStep { state, action: None }], back_to: None };
                        return Ok(Some(Ending::Fault { fault, trace }));
                    }
                }
            }
            Ok(self.is_stopped().then_some(Ending::Stopped))
        };
        let mut ending: Result<_, Error> = Ok(None);
        let enumerated = self.model.initial_states(memory, &mut |chunk| {
            ending = take(chunk);
            if matches!(ending, Ok(None)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let ending =
            ending?.or(enumerated.err().map(|fault| Ending::Fault { fault, trace: Trace::default() }));
        if ending.is_none() {
            lock(&self.status).0 = Phase::Expanding;
        }
        Ok(ending)
    }
}
