//! Sets a search up from its directory: afresh, or from a checkpoint of the same search.

use std::sync::{Mutex, OnceLock, RwLock};
use std::time::Instant;

use trawl_storage::{Apart, Found, RunDir, Store};

use super::cluster::{Seat, Share, agree_on_checkpoint};
use super::frontier::{Frontier, Remaining};
use super::ledger::Ledger;
use super::{Goal, Kind, Passed, Saved, Shared, Status};
use crate::budget::{Budget, Traffic};
use crate::{Error, Hooks, Model, Notice, Options, Peers, Phase};

pub(super) fn open<'h, M: Model>(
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
        Found::Checkpoint(saved, fault) => {
            ensure_same(&saved.kind, &kind)?;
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

fn ensure_same(saved: &Kind, wanted: &Kind) -> Result<(), Error> {
    Err(if saved == wanted {
        return Ok(());
    } else if saved.lifo != wanted.lifo {
        Error::Mismatch("it expands states in another order")
    } else if saved.query != wanted.query {
        Error::Mismatch("it was taken for another formula")
    } else if saved.seat == wanted.seat {
        Error::Mismatch("it is of another model")
    } else if let Some(Seat { index, hosts }) = saved.seat {
        Error::OtherSeat { index, hosts }
    } else {
        Error::Mismatch("it was taken by a search without other hosts")
    })
}
