//! Runs a round on worker 0, and calls the other workers in when it is worth sharing.

use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};
use std::{io, panic};

use trawl_storage::lock;

use super::context::Search;
use super::worker::SearchWorker;
use crate::error::Error;
use crate::model::Model;
use crate::outcome::Notice;

/// Work that is worth calling the other workers to, and work that is worth starting their threads for.
const WORTH_SHARING: Duration = Duration::from_micros(60);
const WORTH_THREADS: Duration = Duration::from_millis(1);

pub(super) fn evaluator_thread<M: Model>(search: &Search<'_, M>, index: usize) -> thread::Builder {
    thread::Builder::new().name(format!("worker {index}")).stack_size(search.setup.needs.stack.max(2 << 20))
}

/// Sees to it that a worker's panic ends the search without a checkpoint.
pub(super) struct PanicGuard<'a, 'h, M: Model>(pub &'a Search<'h, M>);

impl<M: Model> Drop for PanicGuard<'_, '_, M> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.control.halt(Error::Thread(io::Error::other("a worker has panicked")).into());
        }
    }
}

/// The workers beside worker 0. Their threads start when they are first needed.
pub(super) struct WorkerThreads<'scope, 'env, 'h, M: Model> {
    search: &'env Search<'h, M>,
    scope: &'scope Scope<'scope, 'env>,
    threads: Vec<ScopedJoinHandle<'scope, ()>>,
    /// The most workers that may run, worker 0 included.
    most: usize,
    are_invited: bool,
    /// Seconds that a worker took for a state in the last round.
    pace: f64,
}

impl<'scope, 'env, 'h, M: Model> WorkerThreads<'scope, 'env, 'h, M> {
    pub fn new(search: &'env Search<'h, M>, scope: &'scope Scope<'scope, 'env>) -> Self {
        Self {
            search,
            scope,
            threads: Vec::new(),
            most: search.setup.memory.workers,
            are_invited: false,
            pace: 0.0,
        }
    }

    /// Works until the frontier is empty or the search is paused. Returns once no worker is running.
    pub fn round(&mut self, first: &mut SearchWorker<'_, '_, M>) {
        let search = self.search;
        if search.setup.memory.workers == 1 {
            return first.work(&mut |_| {});
        }
        if search.shard.as_ref().is_some_and(|shard| shard.errands() > 1) {
            self.invite();
        }
        let (began, mut done, mut claims) = (Instant::now(), 0, 0u64);
        self.invite_if_worthwhile(self.pace);
        first.work(&mut |states| {
            (done, claims) = (done + u64::from(states), claims + 1);
            if !self.are_invited && (claims == 1 || claims.is_multiple_of(16)) {
                self.invite_if_worthwhile(began.elapsed().as_secs_f64() / done as f64);
            }
        });
        if done > 0 {
            self.pace = began.elapsed().as_secs_f64() / done as f64;
        }
        self.close();
    }

    fn invite_if_worthwhile(&mut self, pace: f64) {
        let worth = if self.threads.is_empty() { WORTH_THREADS } else { WORTH_SHARING };
        if pace * self.search.states.frontier.outlook(0).1.saturating_sub(1) as f64 > worth.as_secs_f64() {
            self.invite();
        }
    }

    /// Lets the others work until [`Self::close`].
    pub fn invite(&mut self) {
        if !std::mem::replace(&mut self.are_invited, true) {
            self.start();
            self.search.gate.invite();
        }
    }

    /// Goes on with as many threads as the budget has room for now, and as the system gives.
    fn start(&mut self) {
        let search = self.search;
        while let index = self.threads.len() + 1
            && index < self.most
            && let Ok(share) = search.setup.memory.reserve_worker()
        {
            let spawned = evaluator_thread(search, index).spawn_scoped(self.scope, move || {
                let (_share, mut worker, mut round) = (share, SearchWorker::new(search, index), 0);
                while let Some(_participation) = search.gate.join(&mut round) {
                    let _guard = PanicGuard(search);
                    worker.work(&mut |_| {});
                }
            });
            match spawned {
                Ok(thread) => self.threads.push(thread),
                Err(cause) => {
                    (lock(&search.monitor.status).workers, self.most) = (index, index);
                    let why = Error::Thread(cause);
                    return search
                        .monitor
                        .notify(Notice::Warning(format!("only {index} worker(s) run: {why}")));
                }
            }
        }
    }

    /// Ends the other workers for good, which frees their shares of memory.
    pub fn dismiss(&mut self) {
        self.close();
        self.search.gate.dismiss();
        self.most = 1;
        for thread in self.threads.drain(..) {
            thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        }
    }

    /// Returns once no other worker is running.
    pub fn close(&mut self) {
        if std::mem::take(&mut self.are_invited) {
            // The enumeration of the initial states may hold memory that one of them is waiting for.
            let _blocked = self.search.setup.memory.budget.blocked();
            self.search.gate.close();
        }
    }
}
