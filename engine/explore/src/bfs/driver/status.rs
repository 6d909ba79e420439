//! What hosts tell each other between two rounds.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{panic, thread};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use trawl_storage::format;
use trawl_storage::lock;

use super::Driver;
use crate::bfs::findings::Evidence;
use crate::bfs::mail::Mail;
use crate::bfs::shard::Shard;
use crate::error::{Error, SearchResult};
use crate::model::{Fault, Model};
use crate::transport::Hosts;

const STATS_EVERY: Duration = Duration::from_millis(250);

/// The status of one host, or of all. A flag of all is set if that of any host is, unless it says otherwise.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct HostStatus {
    /// The levels that the foremost and the hindmost host are expanding.
    pub level: u64,
    pub least_level: u64,
    /// It has states to expand or to queue, or mail to send or to answer.
    pub is_busy: bool,
    /// It sends chunks for others to expand.
    pub gives: bool,
    /// It goes on expanding during the exchange, so its outbox will not be empty afterwards.
    pub overlaps: bool,
    /// It had no states in this level. Of all hosts: none had.
    pub is_exhausted: bool,
    /// It resumed a level in which a violation had been met.
    pub is_faulty: bool,
    pub stops: bool,
    /// It stops for want of memory or disk, and not because it was told to.
    pub is_stuck: bool,
    /// No other finding can take the place of its own.
    pub is_decided: bool,
    pub is_ended_by_model: bool,
    pub wants_checkpoint: bool,
    pub cannot_checkpoint: bool,
    /// A random number, of which host 0's counts.
    pub checkpoint_number: u64,
    /// Of all hosts: the one that takes precedence.
    pub finding: Option<Box<Evidence>>,
}

impl HostStatus {
    pub fn ends_early(&self) -> bool {
        self.stops || self.is_decided || self.is_ended_by_model
    }

    /// Whether the search is about to end or to take a checkpoint, for which no answer or state may be on its way.
    fn needs_rest(&self) -> bool {
        self.ends_early() || self.wants_checkpoint
    }

    fn merge(self, other: Self) -> Self {
        Self {
            level: self.level.max(other.level),
            least_level: self.least_level.min(other.least_level),
            is_busy: self.is_busy || other.is_busy,
            gives: self.gives || other.gives,
            overlaps: self.overlaps || other.overlaps,
            is_exhausted: self.is_exhausted && other.is_exhausted,
            is_faulty: self.is_faulty || other.is_faulty,
            stops: self.stops || other.stops,
            is_stuck: self.is_stuck || other.is_stuck,
            is_decided: self.is_decided || other.is_decided,
            is_ended_by_model: self.is_ended_by_model || other.is_ended_by_model,
            wants_checkpoint: self.wants_checkpoint || other.wants_checkpoint,
            cannot_checkpoint: self.cannot_checkpoint || other.cannot_checkpoint,
            checkpoint_number: self.checkpoint_number,
            finding: self.finding.into_iter().chain(other.finding).min_by_key(|finding| finding.precedence),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Message {
    status: HostStatus,
    stats: Option<format::Stats>,
    /// The states that the host has left in the level.
    left: u64,
    mail: Mail,
    graph: Vec<(ByteBuf, u32)>,
}

impl<M: Model> Driver<'_, '_, '_, M> {
    /// Sends the outbox, fills the inbox, and learns the status of all hosts. No worker may be running.
    pub(super) fn exchange(&mut self) -> SearchResult<()> {
        self.exchange_once()?;
        // All hosts know this, so none overlaps the second exchange.
        if self.all.overlaps && self.all.needs_rest() {
            self.exchange_once()?;
        }
        Ok(())
    }

    /// Does a round now, or during the next exchange if there are both mail to send and states to expand.
    pub(super) fn work(&mut self) -> SearchResult<()> {
        let (shard, frontier) = (self.search.shard.as_ref(), &self.search.states.frontier);
        if let Some(shard) = shard {
            self.locally(|driver| driver.give_away(shard))?;
        }
        if shard.is_none_or(|shard| !shard.has_mail() || frontier.is_empty()) {
            self.locally(Self::round)?;
        }
        self.own.overlaps = shard.is_some() && !frontier.is_empty();
        Ok(())
    }

    fn exchange_once(&mut self) -> SearchResult<()> {
        let (search, frontier) = (self.search, &self.search.states.frontier);
        let ((level, is_faulty), finding) =
            (frontier.level_and_fault(), search.findings.evidence().map(Box::new));
        let (is_stopped, is_full) = (search.control.is_stopped(), search.states.store.is_nearly_full());
        let status = HostStatus {
            level,
            least_level: level,
            is_busy: !frontier.is_empty() || search.shard.as_ref().is_some_and(|shard| !shard.is_idle()),
            is_faulty,
            stops: self.own.stops || is_stopped || is_full,
            is_stuck: self.own.is_stuck || (is_full && !is_stopped),
            wants_checkpoint: search.control.is_checkpoint_due(),
            cannot_checkpoint: finding.is_some() && !search.can_checkpoint(),
            finding,
            ..self.own
        };
        let status =
            HostStatus { overlaps: std::mem::take(&mut self.own.overlaps) && !status.needs_rest(), ..status };
        self.own.gives = false;
        self.all = match &search.shard {
            Some(shard) => self.exchange_among_hosts(shard, status)?,
            None => status,
        };
        Ok(())
    }

    fn exchange_among_hosts(&mut self, shard: &Shard, status: HostStatus) -> SearchResult<HostStatus> {
        let monitor = &self.search.monitor;
        let is_first_report = self.stats_sent.is_none() && status.level == 1;
        let mut stats = None;
        if self.stats_sent.is_none_or(|sent| sent.elapsed() >= STATS_EVERY) {
            (self.stats_sent, stats) = (Some(Instant::now()), Some(lock(&monitor.stats).clone().into()));
        }
        let status = HostStatus { checkpoint_number: fastrand::u64(1..u64::MAX / 2), ..status };
        let (overlaps, level, outbox) = (status.overlaps, status.level, shard.take_outbox());
        let left = self.search.states.frontier.left() + shard.due_states(level);
        let message =
            |mail| Message { status: status.clone(), stats: stats.clone(), left, mail, graph: Vec::new() };
        let mut messages: Vec<_> = outbox.mail.into_iter().map(message).collect();
        messages[0].graph = outbox.graph;

        let counted_at = self.loads.expanded;
        let exchanged = if overlaps {
            self.exchange_during_round(shard, messages)?
        } else {
            self.hosts.exchange(messages)?
        };
        let ((received, sent), mut statuses) = (exchanged, Vec::new());
        lock(&monitor.stats).sent += sent;
        self.loads.note_counts(received.iter().map(|message| message.left).collect(), counted_at);
        for (host, Message { status, stats, mail, graph, .. }) in received.into_iter().enumerate() {
            shard.deliver(host, mail, level)?;
            for (block, nodes) in graph {
                self.search.states.store.graph.append(&block, nodes)?;
            }
            if let Some(stats) = stats.filter(|_| host != shard.id.index) {
                lock(&monitor.status).other_hosts[host] = Some(stats.into());
            }
            statuses.push(status);
        }
        if is_first_report {
            self.report();
        }
        Ok(statuses.into_iter().reduce(HostStatus::merge).expect("a host hears itself"))
    }

    fn exchange_during_round(
        &mut self,
        shard: &Shard,
        messages: Vec<Message>,
    ) -> SearchResult<(Vec<Message>, u64)> {
        let mut hosts = std::mem::replace(&mut self.hosts, Hosts(None));
        let exchanged = thread::scope(|scope| {
            shard.is_exchanging.store(true, Relaxed);
            let exchange = || {
                let exchanged = hosts.exchange(messages);
                shard.is_exchanging.store(false, Relaxed);
                exchanged
            };
            let exchange = thread::Builder::new().spawn_scoped(scope, exchange).map_err(Error::Thread)?;
            self.locally(Self::round)?;
            Ok(exchange.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?)
        });
        self.hosts = hosts;
        exchanged
    }

    /// Has each host's model look at the others' snapshots, since all must be checking the same thing.
    pub(super) fn compare_models(&mut self) -> SearchResult<()> {
        let (model, index) = (self.search.setup.model, self.hosts.index());
        if self.hosts.count() == 1 {
            return Ok(());
        }
        let snapshots = self.hosts.gather(ByteBuf::from(model.snapshot()))?;
        let mut others = snapshots.iter().enumerate().filter(|(host, _)| *host != index);
        let refusal = others.find_map(|(host, snapshot)| {
            let why = model.compare_with_host(host, snapshot).err()?.message();
            Some(format!("hosts {index} and {host} differ: {why}"))
        });
        self.hosts
            .gather(refusal)?
            .into_iter()
            .flatten()
            .next()
            .map_or(Ok(()), |why| Err(Error::Restore(why).into()))
    }

    /// Brings every host's totals up to date.
    pub(super) fn share_stats(&mut self) -> SearchResult<()> {
        let (monitor, index) = (&self.search.monitor, self.hosts.index());
        let own = format::Stats::from(lock(&monitor.stats).clone());
        let all = self.hosts.gather(own)?.into_iter().enumerate();
        lock(&monitor.status).other_hosts =
            all.map(|(host, stats)| (host != index).then(|| stats.into())).collect();
        Ok(())
    }
}
