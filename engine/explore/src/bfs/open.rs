//! Sets a search up from its directory: afresh, or from a checkpoint of the same search.

use std::sync::{Mutex, OnceLock};

use trawl_storage::format::{self, Identity, ShardId};
use trawl_storage::{CachePadded, Opened, RunDir, StateRef, Store};

use super::atoms::Atoms;
use super::context::Search;
use super::control::Control;
use super::findings::{Continued, Findings};
use super::frontier::Frontier;
use super::monitor::{Monitor, Status};
use super::recovery::{HeldCheckpoints, stored_shard};
use super::setup::{Goal, Setup};
use super::shard::Shard;
use super::states::States;
use super::stored::read_violation;
use super::writer::WriterHandle;
use crate::error::Error;
use crate::memory::MemoryPlan;
use crate::model::Model;
use crate::options::{Hooks, Options};
use crate::outcome::{Notice, Phase};
use crate::stats::SearchStats;
use crate::transport::Hosts;

/// Returns the model's snapshot too, if there is a checkpoint.
pub(super) fn open<'h, M: Model>(
    (model, goal): (&'h M, Goal<'h>),
    hosts: &mut Hosts<'_>,
    dir: &'h RunDir,
    options: &'h Options,
    hooks: Hooks<'h, M::Fault>,
    writer: WriterHandle,
) -> Result<(Search<'h, M>, Option<Vec<u8>>), Error> {
    let (needs, origin, is_observed) = (model.needs(), options.tuning.origin, hooks.observer.is_some());
    let id = ShardId { index: hosts.index(), hosts: hosts.count() };
    // A run that has been dealt to one host is still a shard, since it may have pending chunks.
    let id = (hosts.0.is_some() || stored_shard(dir)? == Some(id)).then_some(id);
    let one_worker = hooks.observer.as_ref().is_some_and(|observer| observer.fork().is_none());
    let memory = MemoryPlan::observed(model, options, one_worker, is_observed, id.map(|id| id.hosts))?;
    if id.is_some() {
        let solitary = [
            (needs.lockstep, "a model that uses registers or running totals"),
            (options.lifo, "a search of the newest state first"),
            (options.keep_going, "a search that goes on past violations"),
            (is_observed, "a dump of the state graph"),
            (options.keep_states, "a search that keeps its states"),
        ];
        solitary.iter().find(|(is, _)| *is).map_or(Ok(()), |(_, what)| Err(Error::NeedsOneHost(what)))?;
        let held = HeldCheckpoints::in_dir(dir)?;
        held.resolve(dir, &hosts.gather(held)?)?;
    }
    let atoms = match goal {
        Goal::Ctl(query) => Some(Atoms { state: query.atoms().len() as u32, step: 0, has_digest: false }),
        _ => model.liveness().map(|liveness| Atoms {
            state: liveness.state_atoms,
            step: liveness.step_atoms,
            has_digest: needs.merges_states && liveness.state_atoms > 0,
        }),
    };
    let (store, seen, opened) = Store::open_within(dir, memory.storage, &memory.budget)?;
    let mut status = Status { workers: memory.workers, spilled: seen.spilled(), ..Status::default() };
    let mut setup = Setup { model, needs, goal, atoms, options, memory, dir };
    let is_resumed = matches!(opened, Opened::Checkpoint(..));
    let mut stored = match opened {
        Opened::Checkpoint(stored, damage) => {
            // A graph that was begun in format 1 has no digests.
            if let Some(atoms) = &mut setup.atoms {
                atoms.has_digest &= stored.identity.atoms != Some((atoms.state, atoms.step));
            }
            ensure_same(&stored.identity, &setup.identity(id))?;
            status.notices.extend(damage.map(|damage| Notice::FellBack { why: damage.to_string() }));
            *stored
        }
        Opened::Nothing | Opened::Remains => {
            status.notices.extend(matches!(opened, Opened::Remains).then_some(Notice::StartedOver));
            let frontier = format::Frontier { chunks: origin..origin, queued: origin, ..Default::default() };
            format::Search {
                stats: SearchStats::new(model.actions(), origin).into(),
                frontier,
                ..Default::default()
            }
        }
    };
    let first = stored.stats.first_violation.take().map(read_violation);
    let stats = SearchStats::from(stored.stats);
    status.resumed = is_resumed.then(|| stats.totals());
    if stored.frontier.level > 0 {
        status.phase = if stored.analysis.is_some() { Phase::Analysing } else { Phase::Expanding };
    }
    let traffic = setup.memory.traffic;
    let allowance = hosts.gather(traffic.allowance)?.into_iter().fold(traffic.allowance, usize::min);
    let shard = id.map(|id| Shard::new(id, stored.shard.unwrap_or_default(), allowance, traffic.cache));
    let shard = shard.transpose()?;
    if let Some(shard) = &shard {
        if store.queue.links().end().offset < StateRef::REGION {
            store.queue.links().skip_to((shard.id.index as u64 + 1) * StateRef::REGION);
        }
        stored.pending.into_iter().for_each(|chunk| shard.inquire(chunk, stored.frontier.level));
    }
    let search = Search {
        control: Control::new(options.stop.clone()),
        gate: CachePadded(Default::default()),
        monitor: Monitor::new(stats, status),
        states: States::new(
            store,
            seen,
            Frontier::new(stored.frontier.into(), setup.memory.workers, options.lifo),
        ),
        findings: Findings::new(
            model.actions(),
            Continued { hook: hooks.violation, first, first_fault: None },
        ),
        writer,
        shard,
        analysis: stored
            .analysis
            .map_or_else(OnceLock::new, |analysis| OnceLock::from(Mutex::new(analysis.into()))),
        last_of_all: OnceLock::new(),
        observer: hooks.observer.map(Mutex::new),
        last_snapshot: Mutex::new(is_resumed.then(|| stored.model_snapshot.clone())),
        setup,
    };
    Ok((search, is_resumed.then_some(stored.model_snapshot)))
}

fn ensure_same(stored: &Identity, wanted: &Identity) -> Result<(), Error> {
    Err(if stored == wanted {
        return Ok(());
    } else if stored.lifo != wanted.lifo {
        Error::Mismatch("it expands states in another order")
    } else if stored.query != wanted.query {
        Error::Mismatch("it was taken for another formula")
    } else if stored.shard == wanted.shard {
        Error::Mismatch("it is of another model")
    } else if let Some(ShardId { index, hosts }) = stored.shard {
        Error::OtherHost { index, hosts }
    } else {
        Error::Mismatch("it was taken by a search without other hosts")
    })
}
