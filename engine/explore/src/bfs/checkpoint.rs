//! Takes checkpoints. The thread that cuts the logs goes on at once, and the keeper makes the cut durable.

use std::sync::PoisonError;
use std::time::{Duration, SystemTime};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use trawl_storage::{Snapshot, lock};

use super::{Halt, Saved, Shared, Step};
use crate::{Model, Progress};

/// Data is synced this often between checkpoints, so that a stop finds little left to sync.
const SYNC_EVERY: Duration = Duration::from_secs(2);

pub(super) enum Job {
    Commit(Snapshot),
    /// The first half of a cut across hosts.
    Prepare(Snapshot),
}

/// The way to the keeper. Dropping it ends the keeper.
pub(super) struct Line {
    pub jobs: Sender<Job>,
    pub committed: Receiver<()>,
    pub committing: bool,
}

impl<M: Model> Shared<'_, M> {
    /// No other thread may be writing to a log that checkpoints cover. One of several hosts takes none alone.
    pub(super) fn checkpoint(&self) -> Step<()> {
        if self.share.is_some() {
            return Ok(());
        }
        self.hand_to_keeper(Job::Commit(self.snapshot()?))?;
        if self.options.tuning.checkpoint_states.is_some() { self.await_commit() } else { Ok(()) }
    }

    pub(super) fn snapshot(&self) -> Step<Snapshot> {
        self.await_commit()?;
        let (mut ledger, mut remaining) = (lock(&self.ledger).clone(), self.frontier.remaining());
        ledger.elapsed += self.began.elapsed();
        if let Some((parent, _)) = lock(&self.finding).as_ref().and_then(|finding| finding.parent) {
            remaining.parts.push((parent.offset, parent.place.index..parent.place.index + 1));
            remaining.faulty = true;
        }
        let analysis = self.analysis.get().map(|analysis| lock(analysis).clone());
        let share = self.share.as_ref().map(|share| share.saved());
        let saved = Saved { kind: self.kind.clone(), ledger, remaining, analysis, share };
        Ok(self.store.snapshot(&self.seen.read().unwrap_or_else(PoisonError::into_inner), &saved)?)
    }

    pub(super) fn hand_to_keeper(&self, job: Job) -> Step<()> {
        if let Some(line) = &mut *lock(&self.keeper) {
            line.committing = true;
            line.jobs.send(job).map_err(|_| Halt::Interrupted)?;
        }
        Ok(())
    }

    /// If the keeper has gone, it has left its error as the reason to halt.
    pub(super) fn await_commit(&self) -> Step<()> {
        if let Some(line) = &mut *lock(&self.keeper)
            && line.committing
        {
            line.committed.recv().map_err(|_| Halt::Interrupted)?;
            line.committing = false;
        }
        Ok(())
    }

    /// The keeper's work. After one failed sync nothing is to be trusted, so it ends there.
    pub(super) fn keep(&self, jobs: &Receiver<Job>, commits: &Sender<()>, reports: &Sender<Progress>) {
        loop {
            let done = match jobs.recv_timeout(SYNC_EVERY) {
                Ok(Job::Prepare(snapshot)) => {
                    self.store.prepare(&snapshot).map(|()| commits.send(()).unwrap_or(()))
                }
                Ok(Job::Commit(snapshot)) => self.store.commit(&snapshot).map(|()| {
                    let mut status = lock(&self.status);
                    (status.checkpoints, status.last_checkpoint) =
                        (status.checkpoints + 1, Some(SystemTime::now()));
                    drop(status);
                    // Nobody listens once the search is over.
                    let _ = (reports.send(self.progress()), commits.send(()));
                }),
                Err(RecvTimeoutError::Timeout) => self.store.sync(),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if let Err(error) = done {
                self.halt(error.into());
                return;
            }
        }
    }
}
