//! Starts a search's threads, and keeps the time for them.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};
use std::{io, panic, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, unbounded};
use trawl_storage::{RunDir, lock};

use super::checkpoint::Line;
use super::leader::Leader;
use super::open::open;
use super::{Goal, Halt, Shared};
use crate::ctl::Answer;
use crate::{Error, Hooks, Model, Options, Outcome, Peers, Progress};

const TICK: Duration = Duration::from_millis(100);

pub(crate) fn run<'h, M: Model>(
    model: &M,
    goal: Goal<'_>,
    peers: Option<&mut dyn Peers>,
    dir: &RunDir,
    options: &Options,
    hooks: Hooks<'h, M::Fault>,
) -> Result<(Outcome<M::Fault>, Option<Answer>), Error> {
    let Hooks { progress, mut violation, observer } = hooks;
    let mut violation = violation.as_mut().map(|hook| move |fault: &M::Fault, trace: &_| hook(fault, trace));
    let hooks = Hooks {
        progress: None,
        violation: violation.as_mut().map(|hook| hook as _),
        observer: observer.map(|observer| observer as _),
    };
    let shared = &open(model, goal, peers.map(|peers| peers as _), dir, options, hooks)?;
    let ending = thread::scope(|scope| {
        let ((reports, reported), (jobs, to_commit), (commits, committed)) =
            (unbounded(), unbounded(), unbounded());
        let keeper_reports = reports.clone();
        let keeper = thread::Builder::new().name("keeper".into());
        keeper
            .spawn_scoped(scope, move || shared.keep(&to_commit, &commits, &keeper_reports))
            .map_err(Error::Thread)?;
        let leader = evaluator(shared, 0).spawn_scoped(scope, move || {
            let _guard = Guard(shared, true);
            *lock(&shared.keeper) = Some(Line { jobs, committed, committing: false });
            Leader::new(shared, scope, reports).lead()
        });
        let leader = leader.map_err(Error::Thread)?;
        keep_time(shared, &reported, progress);
        leader.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })?;
    Ok((Outcome { ending, progress: shared.progress() }, lock(&shared.answer).take()))
}

pub(super) fn evaluator<M: Model>(shared: &Shared<'_, M>, index: usize) -> thread::Builder {
    thread::Builder::new().name(format!("worker {index}")).stack_size(shared.needs.stack.max(2 << 20))
}

/// Sees to it that a worker's panic ends the search without a checkpoint, and that the leader's end is the crew's.
pub(super) struct Guard<'a, 'h, M: Model>(pub &'a Shared<'h, M>, pub bool);

impl<M: Model> Drop for Guard<'_, '_, M> {
    fn drop(&mut self) {
        let Self(shared, leads) = *self;
        if thread::panicking() {
            shared.halt(Halt::Failed(Error::Thread(io::Error::other("a worker has panicked"))));
        }
        if leads {
            shared.crew.dismiss();
            *lock(&shared.keeper) = None;
        }
    }
}

fn keep_time<M: Model>(
    shared: &Shared<'_, M>,
    reported: &Receiver<Progress>,
    mut hook: Option<&mut dyn FnMut(&Progress)>,
) {
    let Options { progress_every, checkpoint_every, .. } = *shared.options;
    let tick = TICK.min(progress_every).min(checkpoint_every.unwrap_or(TICK)).max(Duration::from_millis(1));
    let (mut shown, mut asked, mut checkpoints) = (Instant::now(), Instant::now(), 0);
    loop {
        let report = match reported.recv_timeout(tick) {
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) if shown.elapsed() >= progress_every => Some(shared.progress()),
            report => report.ok(),
        };
        if let Some((report, hook)) = report.zip(hook.as_mut()) {
            hook(&report);
            shown = Instant::now();
        }
        shared.tick.fetch_add(1, Relaxed);
        let idle = lock(&shared.status).checkpoints >= checkpoints && !shared.checkpoint_due.load(SeqCst);
        if idle && checkpoint_every.is_some_and(|every| asked.elapsed() >= every) {
            (asked, checkpoints) = (Instant::now(), checkpoints + 1);
            shared.ask_for_checkpoint();
        }
    }
}
