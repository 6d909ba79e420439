//! The parts that a search's threads share, and the checkpoint that is taken of them all.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use trawl_storage::{CachePadded, Key, PendingCheckpoint, Store, format, lock};

use super::control::Control;
use super::findings::Findings;
use super::gate::WorkerGate;
use super::monitor::Monitor;
use super::setup::Setup;
use super::shard::Shard;
use super::states::States;
use super::stored::store_violation;
use super::writer::{Job, WriterHandle};
use crate::error::{Error, Halt, SearchResult};
use crate::graph::{Analysis, Environment};
use crate::kept::Keeper;
use crate::model::Model;
use crate::options::Observer;
use crate::outcome::Progress;
use crate::stats::LocalStats;

pub(super) struct Search<'h, M: Model> {
    pub setup: Setup<'h, M>,
    pub control: Control,
    pub gate: CachePadded<WorkerGate>,
    pub monitor: Monitor,
    pub states: States,
    pub findings: Findings<'h, M::Fault>,
    pub writer: WriterHandle,
    /// Present if the search is spread over hosts.
    pub shard: Option<Shard>,
    /// Present once the search is complete and its graph is being analysed.
    pub analysis: OnceLock<Mutex<Analysis>>,
    /// The number of the checkpoint that all hosts took then. Only host 0 has anything to add to it, so its
    /// later ones keep that number, and any of them goes with the others' parts.
    pub last_of_all: OnceLock<u64>,
    pub observer: Option<Mutex<&'h mut (dyn Observer + Send)>>,
    /// The model's snapshot in the last checkpoint, if there is one.
    pub last_snapshot: Mutex<Option<Vec<u8>>>,
}

impl<M: Model> Search<'_, M> {
    #[inline]
    pub fn is_paused(&self) -> bool {
        self.control.is_paused() || self.states.store.is_nearly_full()
    }

    /// This host's shard, if another host owns the key.
    #[inline(always)]
    pub fn owned_elsewhere(&self, key: Key) -> Option<&Shard> {
        self.shard.as_ref().filter(|shard| !shard.owns(key))
    }

    /// A worker's part in keeping the states, if the search keeps them.
    pub fn keeper(&self) -> Option<Keeper<'_>> {
        let Setup { options, memory, needs, .. } = &self.setup;
        options
            .keep_states
            .then(|| Keeper::new(&self.states.store.kept, memory.chunk_bytes, needs.merges_states))
    }

    /// Stages the kept states of a search that has expanded them all.
    pub fn stage_kept(&self) -> SearchResult<()> {
        let (stats, store) = (lock(&self.monitor.stats).clone(), &self.states.store);
        if store.kept.end().items + self.setup.options.tuning.origin != stats.distinct {
            return Err(Error::Mismatch("it has not kept all its states").into());
        }
        self.writer.wait()?;
        Ok(store.stage_kept(stats.into(), self.setup.model.snapshot())?)
    }

    pub fn progress(&self) -> Progress {
        self.monitor.progress(&self.states.store)
    }

    /// Adds a worker's counts to the search's.
    pub fn absorb(&self, local: &mut LocalStats) {
        let mut stats = lock(&self.monitor.stats);
        let before = stats.expanded;
        stats.absorb(local);
        if let Some(every) = self.setup.options.tuning.checkpoint_states.map(|states| states.max(1))
            && stats.expanded / every > before / every
        {
            self.control.ask_for_checkpoint();
        }
    }

    /// A snapshot that has changed may record the cause of an error, such as a missing file. Mending that
    /// would then make the checkpoint foreign, so the last one stays.
    pub fn can_checkpoint(&self) -> bool {
        let has_error = self.findings.evidence().is_some_and(|finding| finding.precedence.is_error);
        let has_changed =
            || lock(&self.last_snapshot).as_ref().is_some_and(|last| *last != self.setup.model.snapshot());
        self.findings.can_checkpoint(self.setup.needs.lockstep) && !(has_error && has_changed())
    }

    /// Takes a checkpoint that needs no other host. One of several hosts can do so only while it analyses the graph.
    pub fn checkpoint_alone(&self) -> SearchResult<()> {
        let number = if self.shard.is_some() { self.last_of_all.get() } else { Some(&0) };
        let Some(&number) = number.filter(|_| self.can_checkpoint()) else { return Ok(()) };
        self.writer.submit(Job::Commit(self.begin_checkpoint(number)?))?;
        if self.setup.options.tuning.checkpoint_states.is_some() { self.writer.wait() } else { Ok(()) }
    }

    /// Notes the state of all parts. No other thread may be writing to a log that checkpoints cover. On several
    /// hosts, all give the same `number`, which no earlier checkpoint of all has.
    pub fn begin_checkpoint(&self, number: u64) -> SearchResult<PendingCheckpoint> {
        self.writer.wait()?;
        let (mut stats, mut remaining) =
            (lock(&self.monitor.stats).clone(), self.states.frontier.remaining());
        let mut inbox = self.shard.as_ref().map(|shard| lock(&shard.inbox).clone()).unwrap_or_default();
        self.findings.amend(&mut remaining, &mut stats, &mut inbox);
        stats.elapsed += self.monitor.began.elapsed();
        if remaining.level == 0 {
            stats.generated =
                stats.generated.max(stats.expanded + self.findings.initial_reported.load(Relaxed));
        }
        let first_violation = lock(&self.findings.continued).first.clone().map(store_violation);
        let shard = self.shard.as_ref().map(|shard| format::Shard {
            checkpoint: number,
            inbox,
            last_lineage: shard.lineage.last(),
        });
        let stored = format::Search {
            identity: self.setup.identity(self.shard.as_ref().map(|shard| shard.id)),
            stats: format::Stats { first_violation, ..stats.into() },
            frontier: remaining.into(),
            analysis: self.analysis.get().map(|analysis| lock(analysis).clone().into()),
            shard,
            model_snapshot: self.setup.model.snapshot(),
            pending: self.shard.as_ref().map(Shard::stored_chunks).unwrap_or_default(),
        };
        *lock(&self.last_snapshot) = Some(stored.model_snapshot.clone());
        Ok(self.states.store.checkpoint(&self.states.seen(), stored)?)
    }
}

impl<M: Model> Environment for Search<'_, M> {
    fn store(&self) -> Option<&Store> {
        Some(&self.states.store)
    }

    fn analysis(&self) -> Option<&Mutex<Analysis>> {
        self.analysis.get()
    }

    fn check_stop(&self) -> SearchResult<()> {
        if self.control.is_halted() || self.states.store.is_nearly_full() {
            Err(Halt::Interrupted)
        } else {
            self.control.unless_stopped()
        }
    }

    fn epoch(&self) -> u64 {
        if self.setup.options.tuning.checkpoint_states.is_some() {
            self.control.ask_for_checkpoint();
        }
        self.control.epoch()
    }

    fn checkpoint_after(&self, write: &mut dyn FnMut() -> SearchResult<()>) -> SearchResult<()> {
        let _exclusive = lock(&self.states.exclusive);
        write().map_err(|halt| self.control.halt(halt))?;
        let due =
            self.control.clear_checkpoint_due() || self.setup.options.tuning.checkpoint_states.is_some();
        if due && self.check_stop().is_ok() {
            self.checkpoint_alone().map_err(|halt| self.control.halt(halt))?;
        }
        Ok(())
    }

    fn round_size(&self) -> u64 {
        self.setup.options.tuning.checkpoint_states.unwrap_or(1 << 16).max(1)
    }
}
