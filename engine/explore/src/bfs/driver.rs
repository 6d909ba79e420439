//! Takes a search from level to level, on worker 0 of every host.
//!
//! It is bulk-synchronous. Between two rounds the hosts exchange mail and their status, from which each makes
//! the same decision, so none leads. One host alone is the same with nobody to hear from.

mod ahead;
mod balance;
mod ending;
mod initial;
mod status;
mod way;

use std::thread::Scope;
use std::time::Instant;

use crossbeam_channel::Sender;
use trawl_storage::lock;

use self::ahead::RunAhead;
use self::balance::Loads;
use self::status::HostStatus;
use super::analyse::Analyser;
use super::context::Search;
use super::setup::Goal;
use super::threads::WorkerThreads;
use super::worker::SearchWorker;
use super::writer::Job;
use crate::error::{Error, Halt, SearchResult};
use crate::model::Model;
use crate::outcome::{Answer, Ending, Phase, Progress};
use crate::transport::Hosts;

pub(super) struct Driver<'scope, 'env, 'h, M: Model> {
    search: &'env Search<'h, M>,
    hosts: Hosts<'env>,
    worker: SearchWorker<'env, 'h, M>,
    threads: WorkerThreads<'scope, 'env, 'h, M>,
    analyser: Analyser<'env, 'h, M>,
    /// Present if the search may run ahead.
    ahead: Option<RunAhead>,
    /// No state of the level has been expanded.
    is_at_level_start: bool,
    reports: Sender<Progress>,
    /// What this host will tell the others, as far as it is not read from the search each time.
    own: HostStatus,
    /// What they all last said.
    all: HostStatus,
    loads: Loads,
    /// What keeps this host from going on, such as a shortage of memory.
    obstacle: Option<Error>,
    /// When it last sent its counts.
    stats_sent: Option<Instant>,
}

impl<'scope, 'env, 'h, M: Model> Driver<'scope, 'env, 'h, M> {
    pub fn new(
        search: &'env Search<'h, M>,
        hosts: Hosts<'env>,
        scope: &'scope Scope<'scope, 'env>,
        reports: Sender<Progress>,
    ) -> Self {
        Self {
            search,
            hosts,
            worker: SearchWorker::new(search, 0),
            threads: WorkerThreads::new(search, scope),
            analyser: Analyser::new(search),
            ahead: search.setup.memory.runs_ahead.then(|| RunAhead::new(search.setup.model.actions())),
            is_at_level_start: false,
            reports,
            own: HostStatus::default(),
            all: HostStatus::default(),
            loads: Loads::new(search.setup.options.tuning.round),
            obstacle: None,
            stats_sent: None,
        }
    }

    pub fn run(mut self) -> Result<(Ending<M::Fault>, Option<Answer>), Error> {
        let ending = match self.search().and_then(|ending| self.share_stats().map(|()| ending)) {
            Ok(ending) => ending,
            Err(halt) => self.after_failure(halt)?,
        };
        self.obstacle.map_or(Ok((ending, self.analyser.answer)), Err)
    }

    fn search(&mut self) -> SearchResult<Ending<M::Fault>> {
        let Search { control, states, monitor, .. } = self.search;
        self.compare_models()?;
        self.share_stats()?;
        if lock(&monitor.status).resumed.is_some() {
            let totals = self.search.progress().totals;
            lock(&monitor.status).resumed = Some(totals);
            self.report();
        }
        if self.search.analysis.get().is_some() {
            return self.complete();
        }
        self.locally(|_| states.maintain_seen(monitor, |seen| seen.restore(&control.stop)))?;
        if states.frontier.level() == 0 {
            self.locally(Self::enumerate)?;
        }
        loop {
            self.exchange()?;
            if let Some(ending) = self.advance()? {
                return Ok(ending);
            }
        }
    }

    /// Does what the status of all hosts calls for.
    fn advance(&mut self) -> SearchResult<Option<Ending<M::Fault>>> {
        let all = &self.all;
        let is_level_done = !all.is_busy && all.least_level == all.level;
        if all.ends_early() {
            return self.end_early().map(Some);
        } else if is_level_done && all.finding.is_some() {
            // The counts are then those of a search in memory.
            let Search { control, states, monitor, .. } = self.search;
            self.locally(|_| states.maintain_seen(monitor, |seen| seen.settle(&control.stop)))?;
            return self.end_early().map(Some);
        }
        if all.wants_checkpoint {
            self.search.control.clear_checkpoint_due();
            self.checkpoint()?;
        }
        let all = &self.all;
        if all.least_level < all.level {
            // A stop came while some hosts were still ending the level.
            if self.search.states.frontier.level() < all.level {
                self.locally(Self::end_level)?;
            }
            return Ok(None);
        } else if is_level_done && all.is_faulty {
            return Err(Error::Mismatch("it had met a fault that did not come back; start afresh").into());
        } else if is_level_done && all.level > 0 && all.is_exhausted {
            return self.complete().map(Some);
        } else if is_level_done {
            self.locally(Self::end_level)?;
        }
        if std::mem::take(&mut self.is_at_level_start) && !self.own.is_exhausted {
            if matches!(self.search.setup.goal, Goal::Liveness(_))
                && let Some(Some((property, trace))) =
                    self.locally(|driver| driver.analyser.check_early(&mut driver.worker.evaluator))?
            {
                return Ok(Some(Ending::Liveness { property, trace }));
            } else if self.ahead.is_some() && self.locally(Self::run_ahead)? == Some(true) {
                self.is_at_level_start = true;
                return Ok(None);
            }
        }
        self.work()?;
        Ok(None)
    }

    /// Does work that needs no other host. If it is halted, this host's status says why, and it does no more.
    /// Only a failure after which no checkpoint may be taken is an error.
    fn locally<T>(&mut self, work: impl FnOnce(&mut Self) -> SearchResult<T>) -> SearchResult<Option<T>> {
        if self.own.ends_early() {
            return Ok(None);
        }
        let done = work(self);
        self.threads.close();
        match done {
            Ok(done) => return Ok(Some(done)),
            Err(halt) => self.search.control.halt(halt),
        };
        match self.search.control.take_halt() {
            Some(Halt::Decided) => self.own.is_decided = true,
            Some(Halt::EndedByModel) => self.own.is_ended_by_model = true,
            Some(Halt::Failed(error @ (Error::Load(_) | Error::Memory(_)))) => {
                (self.own.stops, self.own.is_stuck, self.obstacle) = (true, true, Some(error));
            }
            Some(failed @ Halt::Failed(_)) => return Err(failed),
            Some(Halt::Interrupted | Halt::Retry(_)) | None => self.own.stops = true,
        }
        Ok(None)
    }

    fn round(&mut self) -> SearchResult<()> {
        let Search { control, monitor, shard, .. } = self.search;
        shard
            .iter()
            .for_each(|shard| shard.end_round_at(monitor.began.elapsed() + self.loads.round_length()));
        let expanded = || shard.as_ref().map_or(0, |_| lock(&monitor.stats).expanded);
        let (began, before) = (Instant::now(), expanded());
        self.threads.round(&mut self.worker);
        self.loads.note_round(began.elapsed(), expanded() - before);
        self.ahead.iter_mut().for_each(|ahead| ahead.note_round(began.elapsed()));
        if control.unpause() && control.is_halted() { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// Deduplicates the level's candidates, and moves on to them.
    fn end_level(&mut self) -> SearchResult<()> {
        let Search { control, states, monitor, .. } = self.search;
        states.frontier.clear_slots();
        states.maintain_seen(monitor, |seen| seen.end_level(&control.stop))?;
        let (level, has_states) = states.frontier.advance(states.store.queue.chunks())?;
        (self.own.is_exhausted, self.is_at_level_start) = (!has_states, true);
        if level == 1 {
            monitor.set_phase(Phase::Expanding);
            // Otherwise the report waits for the others' counts.
            self.stats_sent = None;
            if self.search.shard.is_none() {
                self.report();
            }
        }
        Ok(())
    }

    /// Takes a checkpoint on all hosts, right after an exchange, when no answer and no state is on its way.
    ///
    /// On several hosts it is a two-phase commit: each makes its part durable beside its last checkpoint, and
    /// replaces that one only once all have done so. So whenever hosts die, there is one that all of them hold.
    fn checkpoint(&mut self) -> SearchResult<()> {
        let (search, writer) = (self.search, &self.search.writer);
        if search.shard.is_none() || self.all.cannot_checkpoint {
            return search.checkpoint_alone();
        }
        self.compare_models()?;
        self.all.checkpoint_number += 1;
        let checkpoint = search.begin_checkpoint(self.all.checkpoint_number)?;
        writer.submit(Job::Prepare(checkpoint.clone()))?;
        writer.wait()?;
        self.hosts.gather(())?;
        writer.submit(Job::Commit(checkpoint))?;
        writer.wait()
    }

    fn report(&self) {
        // If the caller's thread has fallen far behind, it misses a report.
        let _ = self.reports.try_send(self.search.progress());
    }
}
