//! The leader of one host: it works a round, exchanges, and does what all hosts' standings call for.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use trawl_storage::{codec, lock};

use super::parcel::Parcel;
use super::verdict::Lead;
use super::{GARBLED, SLICE, Share};
use crate::bfs::leader::Leader;
use crate::bfs::ledger::Ledger;
use crate::bfs::{Goal, Halt, Step};
use crate::{Ending, Error, Model, Notice, Phase, Trace};

const COUNTS_EVERY: Duration = Duration::from_millis(250);

/// What a host tells all hosts after a round.
#[derive(Clone, Serialize, Deserialize)]
struct Standing {
    level: u64,
    /// It has nothing to expand or take in, and sends nothing.
    idle: bool,
    /// It had no states in this level.
    exhausted: bool,
    stops: bool,
    wants_checkpoint: bool,
    /// Host 0's names the cut, if one is taken.
    cut: u64,
    lead: Option<Lead>,
    ledger: Option<Ledger>,
}

#[derive(Serialize, Deserialize)]
struct Letter {
    standing: Standing,
    parcels: Vec<Parcel>,
    graph: Vec<(ByteBuf, u32)>,
}

/// How host 0's search for cycles ended.
#[derive(Serialize, Deserialize)]
enum Analysed {
    Holds,
    Stopped,
    Violated(usize, Trace),
}

pub(in crate::bfs) struct Rounds<'a, 'scope, 'env, 'h, M: Model> {
    leader: &'a mut Leader<'scope, 'env, 'h, M>,
    share: &'env Share<'h>,
    exhausted: bool,
    interrupted: bool,
    counts_sent: Option<Instant>,
}

impl<'scope, 'env, 'h, M: Model> Leader<'scope, 'env, 'h, M> {
    pub(in crate::bfs) fn lead_share(&mut self, share: &'env Share<'h>) -> Result<Ending<M::Fault>, Error> {
        let shared = self.shared;
        let mut rounds =
            Rounds { leader: self, share, exhausted: false, interrupted: false, counts_sent: None };
        let searched = rounds.search().and_then(|ending| rounds.share_counts().map(|()| ending));
        match searched.map_err(|halt| (shared.halt(halt), lock(&shared.halted).take()).1) {
            Err(Some(Halt::Failed(error))) => Err(error),
            Ok(Ending::Stopped) | Err(_) if shared.store.is_nearly_full() => {
                Err(Error::DiskNearlyFull { free: shared.dir.space()?.free })
            }
            ending => Ok(ending.unwrap_or(Ending::Stopped)),
        }
    }
}

impl<M: Model> Rounds<'_, '_, '_, '_, M> {
    fn search(&mut self) -> Step<Ending<M::Fault>> {
        let (shared, share) = (self.leader.shared, self.share);
        let (stop, frontier) = (&*shared.options.stop, &shared.frontier);
        self.share_counts()?;
        if lock(&shared.status).resumed.is_some() {
            let totals = shared.progress().totals;
            lock(&shared.status).resumed = Some(totals);
            self.leader.report();
        }
        self.alone(|_| shared.with_seen(Phase::Settling, frontier.level() + 1, |seen| seen.restore(stop)))?;
        let mut failure = None;
        if frontier.level() == 0 {
            failure = self.alone(|leader| leader.enumerate())?.flatten();
        }
        loop {
            let all = self.exchange()?;
            let (stops, lead) =
                (all.iter().any(|host| host.stops), all.iter().flat_map(|host| &host.lead).min());
            // A cut must not leave out the state in which a fault was met.
            if lead.is_none() && failure.is_none() && (stops || all.iter().any(|host| host.wants_checkpoint))
            {
                shared.checkpoint_due.store(false, SeqCst);
                shared.cut_across(share, all[0].cut)?;
            }
            let level = all.iter().map(|host| host.level).max().unwrap_or_default();
            if stops {
                return Ok(Ending::Stopped);
            } else if all.iter().any(|host| host.level < level) {
                // A stop came while some hosts were still ending the level.
                if frontier.level() < level {
                    self.end_level()?;
                }
            } else if !all.iter().all(|host| host.idle) {
                share.deadline.store((shared.began.elapsed() + SLICE).as_micros() as u64, Relaxed);
                shared.pause.store(false, SeqCst);
                self.alone(|leader| {
                    leader.round();
                    if shared.is_halted() { Err(Halt::Interrupted) } else { Ok(()) }
                })?;
            } else if let Some(lead) = lead {
                return shared.pursue(share, &mut self.leader.hand.worker, lead, level);
            } else if let Some(fault) = failure {
                return Ok(Ending::Fault { fault, trace: Trace::default() });
            } else if all.iter().all(|host| host.exhausted) {
                return self.analyse(all[0].cut.wrapping_add(1));
            } else {
                self.end_level()?;
            }
        }
    }

    /// Does work that needs no other host. If it is interrupted, this host calls for a stop.
    fn alone<T>(&mut self, work: impl FnOnce(&mut Leader<'_, '_, '_, M>) -> Step<T>) -> Step<Option<T>> {
        let shared = self.leader.shared;
        let done = if self.interrupted { Err(Halt::Interrupted) } else { work(self.leader) };
        self.leader.close_round();
        match done {
            Err(Halt::Interrupted) if !matches!(*lock(&shared.halted), Some(Halt::Failed(_))) => {
                self.interrupted = true;
                Ok(None)
            }
            done => done.map(Some),
        }
    }

    fn end_level(&mut self) -> Step<()> {
        if self.leader.shared.frontier.level() == 0 {
            self.counts_sent = None;
        }
        self.exhausted = self.alone(|leader| leader.end_level())? == Some(false);
        Ok(())
    }

    /// Sends the outbox, fills the inbox, and returns every host's standing.
    fn exchange(&mut self) -> Step<Vec<Standing>> {
        let (shared, share) = (self.leader.shared, self.share);
        let outbox = std::mem::take(&mut *lock(&share.outbox));
        let tells_counts = self.counts_sent.is_none_or(|sent| sent.elapsed() >= COUNTS_EVERY);
        if tells_counts {
            self.counts_sent = Some(Instant::now());
        }
        let standing = Standing {
            level: shared.frontier.level(),
            idle: shared.frontier.is_empty() && outbox.parcels.is_empty() && lock(&share.inbox).is_empty(),
            exhausted: self.exhausted,
            stops: self.interrupted || shared.options.stop.load(SeqCst) || shared.store.is_nearly_full(),
            wants_checkpoint: shared.checkpoint_due.load(SeqCst),
            cut: fastrand::u64(1..u64::MAX),
            lead: lock(&shared.finding).as_ref().map(Lead::of),
            ledger: tells_counts.then(|| lock(&shared.ledger).clone()),
        };
        let letter = |_| Letter { standing: standing.clone(), parcels: Vec::new(), graph: Vec::new() };
        let mut letters: Vec<_> = (0..share.seat.hosts).map(letter).collect();
        outbox.parcels.into_iter().for_each(|(host, parcel)| letters[host].parcels.push(parcel));
        letters[0].graph = outbox.graph;
        let letters: Vec<_> = letters.into_iter().map(|letter| codec::encode(&letter)).collect();
        let to_others = letters.iter().enumerate().filter(|(host, _)| *host != share.seat.index);
        lock(&shared.ledger).sent += to_others.map(|(_, letter)| letter.len() as u64).sum::<u64>();

        let (received, mut all) = (lock(&share.peers).exchange(letters)?, Vec::new());
        for (host, letter) in received.into_iter().enumerate() {
            let Letter { mut standing, parcels, graph } = codec::decode(&letter).map_err(|_| GARBLED)?;
            lock(&share.inbox).extend(parcels);
            for (block, nodes) in graph {
                shared.store.graph.append(&block, nodes)?;
            }
            if let Some(ledger) = standing.ledger.take().filter(|_| host != share.seat.index) {
                lock(&share.ledgers)[host] = Some(ledger);
            }
            all.push(standing);
        }
        if standing.level > 0 && lock(&shared.status).phase == Phase::InitialStates {
            lock(&shared.status).phase = Phase::Expanding;
            self.leader.report();
        }
        Ok(all)
    }

    fn share_counts(&mut self) -> Step<()> {
        let own = lock(&self.leader.shared.ledger).clone();
        let others = self.share.gather(&own)?.into_iter().enumerate();
        *lock(&self.share.ledgers) =
            others.map(|(host, ledger)| (host != self.share.seat.index).then_some(ledger)).collect();
        Ok(())
    }

    /// Host 0 has the whole graph, and searches it for cycles while the others wait.
    fn analyse(&mut self, cut: u64) -> Step<Ending<M::Fault>> {
        let (shared, share) = (self.leader.shared, self.share);
        if let Goal::Safety = shared.goal {
            return Ok(Ending::Complete);
        }
        // A short run has nothing to lose.
        if share.cut.load(Relaxed) != 0 {
            shared.cut_across(share, cut)?;
        }
        self.share_counts()?;
        lock(&shared.status).phase = Phase::Analysing;
        let mut own = None;
        if share.seat.index == 0 {
            let analysed = match self.alone(|leader| leader.analyse())? {
                Some(Ending::Complete) => Analysed::Holds,
                Some(Ending::Liveness { property, trace }) => Analysed::Violated(property, trace),
                _ => Analysed::Stopped,
            };
            let warnings = lock(&shared.status).notices.iter().map(Notice::to_string).collect::<Vec<_>>();
            own = Some((analysed, warnings));
        }
        let (analysed, warnings) = share.gather(&own)?.swap_remove(0).ok_or(GARBLED)?;
        if own.is_none() {
            lock(&shared.status).notices.extend(warnings.into_iter().map(Notice::Warning));
        }
        Ok(match analysed {
            Analysed::Holds => Ending::Complete,
            Analysed::Stopped => Ending::Stopped,
            Analysed::Violated(property, trace) => Ending::Liveness { property, trace },
        })
    }
}
