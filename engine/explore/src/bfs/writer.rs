//! The thread that says when a checkpoint is due and makes it durable, while the workers go on.
//!
//! It never waits for the caller's thread, which a progress hook may block for ever.

use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use trawl_storage::{PendingCheckpoint, Store, lock};

use super::control::Control;
use super::monitor::Monitor;
use crate::error::{Halt, SearchResult};
use crate::outcome::Progress;

/// Data is synced this often between checkpoints, so that a stop finds little left to sync.
const SYNC_EVERY: Duration = Duration::from_secs(2);

pub(super) enum Job {
    Commit(PendingCheckpoint),
    /// The first phase of a commit on several hosts.
    Prepare(PendingCheckpoint),
}

struct Channel {
    jobs: Sender<Job>,
    done: Receiver<()>,
    is_busy: bool,
}

/// The workers' end.
pub(super) struct WriterHandle(Mutex<Option<Channel>>);

pub(super) struct CheckpointWriter {
    jobs: Receiver<Job>,
    done: Sender<()>,
}

pub(super) fn connect() -> (WriterHandle, CheckpointWriter) {
    let ((send_job, jobs), (done, await_done)) = (unbounded(), unbounded());
    let channel = Channel { jobs: send_job, done: await_done, is_busy: false };
    (WriterHandle(Mutex::new(Some(channel))), CheckpointWriter { jobs, done })
}

impl WriterHandle {
    pub fn submit(&self, job: Job) -> SearchResult<()> {
        let mut channel = lock(&self.0);
        let channel = channel.as_mut().ok_or(Halt::Interrupted)?;
        assert!(!std::mem::replace(&mut channel.is_busy, true), "checkpoints are written one at a time");
        channel.jobs.send(job).map_err(|_| Halt::Interrupted)
    }

    /// Waits for the last job. If the writer has gone, it has left its error as the reason to halt.
    pub fn wait(&self) -> SearchResult<()> {
        if let Some(channel) = lock(&self.0).as_mut().filter(|channel| channel.is_busy) {
            channel.done.recv().map_err(|_| Halt::Interrupted)?;
            channel.is_busy = false;
        }
        Ok(())
    }

    /// Ends the writer's thread.
    pub fn close(&self) {
        *lock(&self.0) = None;
    }
}

impl CheckpointWriter {
    /// After one failed sync nothing is to be trusted, so it ends there.
    pub fn run(
        self,
        store: &Store,
        control: &Control,
        monitor: &Monitor,
        every: Option<Duration>,
        reports: &Sender<Progress>,
    ) {
        let (mut synced, mut asked, mut is_awaited) = (Instant::now(), Instant::now(), false);
        loop {
            let due_in = every.filter(|_| !is_awaited).map(|every| every.saturating_sub(asked.elapsed()));
            let timeout = SYNC_EVERY.saturating_sub(synced.elapsed()).min(due_in.unwrap_or(SYNC_EVERY));
            let written = match self.jobs.recv_timeout(timeout.max(Duration::from_millis(1))) {
                Ok(Job::Prepare(checkpoint)) => store.prepare(&checkpoint),
                Ok(Job::Commit(checkpoint)) => store.commit(&checkpoint).map(|()| {
                    let mut status = lock(&monitor.status);
                    status.checkpoints += 1;
                    (status.last_checkpoint, is_awaited) = (Some(SystemTime::now()), false);
                    drop(status);
                    let _ = reports.try_send(monitor.progress(store));
                }),
                Err(RecvTimeoutError::Timeout) if due_in.is_some_and(|due_in| due_in <= timeout) => {
                    (asked, is_awaited) = (Instant::now(), true);
                    control.ask_for_checkpoint();
                    continue;
                }
                Err(RecvTimeoutError::Timeout) => match store.sync() {
                    Ok(()) => {
                        synced = Instant::now();
                        if due_in.is_some() && store.holds_retired_files() {
                            (asked, is_awaited) = (synced, true);
                            control.ask_for_checkpoint();
                        }
                        continue;
                    }
                    failed => failed,
                },
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if let Err(error) = written {
                control.halt(error.into());
                return;
            }
            synced = Instant::now();
            // Nobody listens once the search is over.
            let _ = self.done.send(());
        }
    }
}
