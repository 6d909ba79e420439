//! Sets a search up from its directory, starts its threads, and keeps the time for them.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Mutex, OnceLock, RwLock};
use std::time::{Duration, Instant};
use std::{io, panic, thread};

use crossbeam_channel::{Receiver, RecvTimeoutError, unbounded};
use trawl_storage::{Apart, Found, RunDir, Store, lock};

use super::checkpoint::Line;
use super::cluster::{Seat, Share, agree_on_checkpoint};
use super::frontier::{Frontier, Remaining};
use super::leader::Leader;
use super::ledger::Ledger;
use super::{Goal, Halt, Kind, Passed, Saved, Shared, Status};
use crate::budget::{Budget, Traffic};
use crate::ctl::Answer;
use crate::{Error, Hooks, Model, Notice, Options, Outcome, Peers, Phase, Progress};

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

fn open<'h, M: Model>(
    model: &'h M,
    goal: Goal<'h>,
    mut peers: Option<&'h mut dyn Peers>,
    dir: &'h RunDir,
    options: &'h Options,
    hooks: Hooks<'h, M::Fault>,
) -> Result<Shared<'h, M>, Error> {
    let (began, needs, origin) = (Instant::now(), model.needs(), options.tuning.origin);
    let seat = peers.as_ref().map(|peers| Seat { index: peers.index(), hosts: peers.hosts() });
    let traffic = seat.map(|seat| Traffic::within(options.memory, seat.hosts)).unwrap_or_default();
    let rest = Options { memory: options.memory.saturating_sub(traffic.memory), ..options.clone() };
    let budget = Budget::new(model, &rest, hooks.observer.is_some()).map_err(|error| match error {
        Error::BudgetTooSmall { needed, workers, .. } if seat.is_some() => Error::BudgetTooSmall {
            given: options.memory,
            needed: (needed + traffic.memory) * 5 / 4,
            workers,
        },
        error => error,
    })?;
    if let Some(peers) = &mut peers {
        let solitary = [
            (needs.lockstep, "a model that uses registers or running totals"),
            (options.lifo, "a search of the newest state first"),
            (options.keep_going, "a search that goes on past violations"),
            (hooks.observer.is_some(), "a dump of the state graph"),
        ];
        solitary.iter().find(|(is, _)| *is).map_or(Ok(()), |(_, what)| Err(Error::NeedsOneHost(what)))?;
        agree_on_checkpoint(*peers, dir)?;
    }
    let (atoms, query) = match goal {
        Goal::Ctl(query) => (Some((query.atoms().len() as u32, 0)), Some(query.text.clone())),
        _ => (model.liveness().map(|liveness| (liveness.state_atoms, liveness.step_atoms)), None),
    };
    let kind =
        Kind { actions: model.actions(), lockstep: needs.lockstep, lifo: options.lifo, atoms, query, seat };
    let (store, seen, found) = Store::open::<Saved>(dir, budget.plan)?;
    let mut status = Status::default();
    let Saved { mut ledger, remaining, analysis, share, .. } = match found {
        Found::Checkpoint(saved, _) if saved.kind.lifo != kind.lifo => {
            return Err(Error::Mismatch("it expands states in another order"));
        }
        Found::Checkpoint(saved, _) if saved.kind.query != kind.query => {
            return Err(Error::Mismatch("it was taken for another formula"));
        }
        Found::Checkpoint(saved, _) if saved.kind.seat != seat => {
            let alone = Error::Mismatch("it was taken by a search without other hosts");
            return Err(saved
                .kind
                .seat
                .map_or(alone, |Seat { index, hosts }| Error::OtherSeat { index, hosts }));
        }
        Found::Checkpoint(saved, _) if saved.kind != kind => {
            return Err(Error::Mismatch("it is of another model"));
        }
        Found::Checkpoint(saved, fault) => {
            status.resumed = Some(saved.ledger.totals());
            status.notices.extend(fault.map(|fault| Notice::FellBack { why: fault.to_string() }));
            saved
        }
        Found::Nothing | Found::Remains => {
            status.notices.extend(matches!(found, Found::Remains).then_some(Notice::StartedOver));
            let remaining = Remaining { chunks: origin..origin, queued: origin, ..Remaining::default() };
            let ledger = Ledger::new(kind.actions, origin);
            Saved { kind: kind.clone(), ledger, remaining, analysis: None, share: None }
        }
    };
    if remaining.level == 0 {
        // The enumeration starts again, and the seen set knows those that it has had.
        ledger.generated = ledger.expanded;
    } else {
        status.phase = if analysis.is_some() { Phase::Analysing } else { Phase::Expanding };
    }
    status.spilled = seen.spilled();
    let join = |peers| Share::new(peers, share.unwrap_or_default(), traffic.allowance, traffic.cache);
    Ok(Shared {
        model,
        goal,
        needs,
        kind,
        options,
        budget,
        began,
        dir,
        observer: hooks.observer.map(Mutex::new),
        share: peers.map(join).transpose()?,
        pause: false.into(),
        crowded: false.into(),
        tick: 0.into(),
        redo: u64::MAX.into(),
        store: Apart(store),
        seen: Apart(RwLock::new(seen)),
        turn: Mutex::new(()),
        frontier: Apart(Frontier::new(remaining, budget.workers, options.lifo)),
        crew: Apart(Default::default()),
        checkpoint_at: (ledger.expanded + options.tuning.checkpoint_states.unwrap_or(0).max(1)).into(),
        ledger: Apart(Mutex::new(ledger)),
        checkpoint_due: false.into(),
        epoch: 0.into(),
        keeper: Mutex::new(None),
        analysis: analysis.map_or_else(OnceLock::new, |analysis| Mutex::new(analysis).into()),
        answer: Mutex::new(None),
        halted: Mutex::new(None),
        finding: Mutex::new(None),
        passed: Mutex::new(Passed { hook: hooks.violation, first: None }),
        status: Mutex::new(status),
    })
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
