//! The states of this host: those that it has seen, and those that it has yet to expand.
//!
//! Workers hold the seen set's read lock all through a round. Whoever needs it exclusively sets `crowded`,
//! upon which each worker logs the keys that it has taken and lets go.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use trawl_storage::{CachePadded, LogEnds, Seen, Store, lock};

use super::frontier::{Frontier, Remaining};
use super::monitor::Monitor;
use super::prediction::Prediction;
use crate::error::{SearchResult, finished};
use crate::outcome::Phase;

pub(super) struct States {
    pub store: CachePadded<Store>,
    pub frontier: CachePadded<Frontier>,
    seen: CachePadded<RwLock<Seen>>,
    pub crowded: AtomicBool,
    /// A worker has dropped an expansion for want of memory, and with it perhaps a key that it had taken.
    pub must_rebuild: AtomicBool,
    /// Held by the worker that makes room, or that takes a checkpoint in an analysis.
    pub exclusive: Mutex<()>,
    /// Present while the search runs ahead.
    prediction: Mutex<Option<Arc<Prediction>>>,
    /// A worker that ran ahead has met something that only an ordinary level can deal with.
    has_failed_ahead: AtomicBool,
}

impl States {
    pub fn new(store: Store, seen: Seen, frontier: Frontier) -> Self {
        Self {
            store: CachePadded(store),
            frontier: CachePadded(frontier),
            seen: CachePadded(RwLock::new(seen)),
            crowded: false.into(),
            must_rebuild: false.into(),
            exclusive: Mutex::new(()),
            prediction: Mutex::new(None),
            has_failed_ahead: false.into(),
        }
    }

    pub fn begin_ahead(&self, prediction: Arc<Prediction>) {
        self.frontier.retain();
        *lock(&self.prediction) = Some(prediction);
    }

    pub fn prediction(&self) -> Option<Arc<Prediction>> {
        lock(&self.prediction).clone()
    }

    pub fn fail_ahead(&self) {
        self.has_failed_ahead.store(true, Relaxed);
    }

    pub fn has_failed_ahead(&self) -> bool {
        self.has_failed_ahead.load(Relaxed)
    }

    /// The search goes on from the start of this level, where the logs had these ends.
    pub fn end_ahead(&self, level: Remaining, logs: LogEnds) -> SearchResult<()> {
        self.store.truncate(logs)?;
        self.frontier.rewind(level, self.store.queue.chunks())?;
        *lock(&self.prediction) = None;
        self.has_failed_ahead.store(false, Relaxed);
        self.crowded.store(false, Relaxed);
        Ok(())
    }

    pub fn seen(&self) -> RwLockReadGuard<'_, Seen> {
        self.seen.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn seen_mut(&self) -> RwLockWriteGuard<'_, Seen> {
        self.seen.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a job that may spill the seen set and says whether it finished, and counts the candidates that it
    /// finds to be new.
    pub fn maintain_seen(
        &self,
        monitor: &Monitor,
        job: impl FnOnce(&mut Seen) -> trawl_storage::Result<bool>,
    ) -> SearchResult<()> {
        let mut seen = self.seen_mut();
        let before = monitor.set_phase(Phase::Settling);
        let is_finished = job(&mut seen);
        if seen.is_spilled() {
            let level = self.frontier.level();
            lock(&monitor.stats).count_settled(&mut seen, level);
        }
        let mut status = lock(&monitor.status);
        (status.phase, status.spilled) = (before, seen.spilled());
        finished(is_finished?)
    }
}
