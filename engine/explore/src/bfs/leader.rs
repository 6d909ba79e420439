//! Worker 0, which takes the search from level to level and decides how it ends.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::Scope;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use trawl_storage::lock;

use super::analyse::Early;
use super::hand::Hand;
use super::threads::{Guard, evaluator};
use super::{Halt, Shared, Step};
use crate::{Ending, Error, Model, Phase, Progress};

/// Work that is worth calling the other workers to, and work that is worth starting their threads for.
const WORTH_SHARING: Duration = Duration::from_micros(60);
const WORTH_THREADS: Duration = Duration::from_millis(1);

/// The other workers.
struct Others<'scope, 'env, 'h, M: Model> {
    shared: &'env Shared<'h, M>,
    scope: &'scope Scope<'scope, 'env>,
    started: bool,
    invited: bool,
}

impl<M: Model> Others<'_, '_, '_, M> {
    fn invite(&mut self) {
        let shared = self.shared;
        if !std::mem::replace(&mut self.started, true) {
            for index in 1..shared.budget.workers {
                let spawned = evaluator(shared, index).spawn_scoped(self.scope, move || {
                    let (mut hand, mut round) = (Hand::new(shared, index), 0);
                    while let Some(_shift) = shared.crew.join(&mut round) {
                        let _guard = Guard(shared, false);
                        hand.work(&mut |_| {});
                    }
                });
                if let Err(cause) = spawned {
                    shared.halt(Halt::Failed(Error::Thread(cause)));
                }
            }
        }
        if !std::mem::replace(&mut self.invited, true) {
            shared.crew.invite();
        }
    }

    fn close(&mut self) {
        if std::mem::take(&mut self.invited) {
            self.shared.crew.close();
        }
    }
}

pub(super) struct Leader<'scope, 'env, 'h, M: Model> {
    pub shared: &'env Shared<'h, M>,
    pub hand: Hand<'env, 'h, M>,
    pub early: Early,
    others: Others<'scope, 'env, 'h, M>,
    reports: Sender<Progress>,
    /// Seconds that a worker took for a state in the last round.
    pace: f64,
}

impl<'scope, 'env, 'h, M: Model> Leader<'scope, 'env, 'h, M> {
    pub fn new(
        shared: &'env Shared<'h, M>,
        scope: &'scope Scope<'scope, 'env>,
        reports: Sender<Progress>,
    ) -> Self {
        let others = Others { shared, scope, started: false, invited: false };
        Self { shared, hand: Hand::new(shared, 0), early: Early::default(), others, reports, pace: 0.0 }
    }

    pub fn lead(mut self) -> Result<Ending<M::Fault>, Error> {
        let shared = self.shared;
        if let Some(share) = &shared.share {
            return self.lead_share(share);
        }
        let searched = self.search();
        self.others.close();
        let halt = match searched {
            Ok(ending) => return Ok(ending),
            Err(halt) => {
                shared.halt(halt);
                lock(&shared.halted).take()
            }
        };
        let ending = match halt {
            Some(Halt::Failed(error)) => return Err(error),
            Some(Halt::EndedByModel) => self.verdict(Ending::EndedByModel),
            Some(Halt::Decided) => self.verdict(Ending::Stopped),
            Some(Halt::Interrupted) | None => Err(Halt::Interrupted),
        };
        match ending.or_else(|halt| self.stop(halt)) {
            Ok(ending) => Ok(ending),
            Err(Halt::Failed(error)) => Err(error),
            Err(_) => Err(Error::Thread(io::Error::other("the checkpoint was not taken"))),
        }
    }

    fn stop(&mut self, halt: Halt) -> Step<Ending<M::Fault>> {
        if let Halt::Failed(_) = halt {
            return Err(halt);
        }
        let saved = self.shared.checkpoint().and_then(|()| self.shared.await_commit());
        saved.map_err(|halt| lock(&self.shared.halted).take().unwrap_or(halt))?;
        match self.shared.unless_stopped() {
            Err(_) => Ok(Ending::Stopped),
            Ok(()) => Err(Error::DiskNearlyFull { free: self.shared.dir.space()?.free }.into()),
        }
    }

    fn search(&mut self) -> Step<Ending<M::Fault>> {
        let shared = self.shared;
        let (stop, frontier) = (&*shared.options.stop, &shared.frontier);
        if lock(&shared.status).resumed.is_some() {
            self.report();
        }
        if shared.analysis.get().is_some() {
            return self.conclude();
        }
        let level = frontier.level();
        shared.with_seen(Phase::Settling, level + 1, |seen| seen.restore(stop))?;
        if level == 0
            && let Some(fault) = self.enumerate()?
        {
            return self.verdict(Ending::Fault { fault, trace: Default::default() });
        }
        loop {
            self.drain()?;
            if lock(&shared.finding).is_some() {
                return self.verdict(Ending::Stopped);
            }
            if frontier.is_faulty() {
                return Err(Error::Mismatch("it had met a fault that did not come back; start afresh").into());
            }
            let more = self.end_level()?;
            if frontier.level() == 1 {
                lock(&shared.status).phase = Phase::Expanding;
                self.report();
            }
            if !more {
                return self.conclude();
            }
            if let Some(ending) = self.check_early()? {
                return Ok(ending);
            }
        }
    }

    /// Moves on to the next level, and says whether it has any chunks.
    pub fn end_level(&mut self) -> Step<bool> {
        let (shared, frontier) = (self.shared, &self.shared.frontier);
        frontier.clear_slots();
        shared
            .with_seen(Phase::Settling, frontier.level() + 1, |seen| seen.end_level(&shared.options.stop))?;
        Ok(frontier.advance(shared.store.queue.chunks())?)
    }

    /// Returns once no other worker is running.
    pub fn close_round(&mut self) {
        self.others.close();
    }

    /// A violation that the search went on past is its answer, whatever the graph would say.
    fn conclude(&mut self) -> Step<Ending<M::Fault>> {
        match self.verdict(Ending::Complete)? {
            Ending::Complete => self.analyse(),
            ending => Ok(ending),
        }
    }

    /// Enumerates the initial states here, while the other workers take in the batch before.
    pub fn enumerate(&mut self) -> Step<Option<M::Fault>> {
        let shared = self.shared;
        let budget = shared.budget;
        let most = if budget.workers == 1 { 0 } else { budget.plan.buffer * budget.workers / 2 };
        let (mut batch, mut bytes, mut halt) = (Vec::<Arc<[u8]>>::new(), 0, Ok(()));
        let mut handed = Instant::now();
        let enumerated = shared.model.initial_states(budget.worker_memory, &mut |chunk| {
            batch.push(chunk.into());
            bytes += chunk.len();
            if bytes >= most || handed.elapsed() > 10 * WORTH_THREADS {
                halt = self.drain();
                shared.frontier.add_enumerated(batch.drain(..));
                (bytes, handed) = (0, Instant::now());
                if halt.is_ok() && budget.workers == 1 {
                    halt = self.drain();
                } else if halt.is_ok() {
                    self.others.invite();
                }
            }
            if halt.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        halt?;
        // An interrupted enumeration may end early, with a fault or without.
        shared.unless_stopped()?;
        shared.frontier.add_enumerated(batch.into_iter());
        self.drain()?;
        Ok(enumerated.err())
    }

    /// Works until the frontier is empty, with checkpoints on the way.
    fn drain(&mut self) -> Step<()> {
        loop {
            self.round();
            self.attend()?;
            if self.shared.frontier.is_empty() {
                return Ok(());
            }
        }
    }

    pub fn round(&mut self) {
        let (shared, others) = (self.shared, &mut self.others);
        if shared.budget.workers == 1 {
            return self.hand.work(&mut |_| {});
        }
        if shared.share.as_ref().is_some_and(|share| share.has_mail()) {
            others.invite();
        }
        let (began, mut done) = (Instant::now(), 0);
        let mut consider = |pace: Option<f64>, done: u64| {
            if !others.invited {
                let pace = pace.unwrap_or_else(|| began.elapsed().as_secs_f64() / done as f64);
                let worth = if others.started { WORTH_SHARING } else { WORTH_THREADS };
                if pace * shared.frontier.outlook(0).1.saturating_sub(1) as f64 > worth.as_secs_f64() {
                    others.invite();
                }
            }
        };
        consider(Some(self.pace), 0);
        let mut claims = 0u64;
        self.hand.work(&mut |states| {
            (done, claims) = (done + u64::from(states), claims + 1);
            if claims == 1 || claims.is_multiple_of(16) {
                consider(None, done);
            }
        });
        if done > 0 {
            self.pace = began.elapsed().as_secs_f64() / done as f64;
        }
        others.close();
    }

    /// Does what a pause was for. No other worker may be running.
    fn attend(&mut self) -> Step<()> {
        let shared = self.shared;
        if !shared.is_paused() {
            return Ok(());
        }
        shared.pause.store(false, SeqCst);
        if shared.is_halted() || shared.options.stop.load(SeqCst) || shared.store.is_nearly_full() {
            return Err(Halt::Interrupted);
        }
        if shared.share.is_none() && shared.checkpoint_due.swap(false, SeqCst) {
            shared.checkpoint()?;
        }
        Ok(())
    }

    pub fn report(&self) {
        // The caller's thread listens for as long as this one lives.
        let _ = self.reports.send(self.shared.progress());
    }

    /// The finding if there is one, else the first violation that the search went on past, else `otherwise`.
    fn verdict(&mut self, otherwise: Ending<M::Fault>) -> Step<Ending<M::Fault>> {
        let (shared, worker) = (self.shared, &mut self.hand.worker);
        if let Some(finding) = &*lock(&shared.finding) {
            let trace = shared.trace_of(worker, finding)?;
            if let Some(level) = finding.new_at {
                let action =
                    finding.last.as_ref().and_then(|last| last.action).map_or(usize::MAX, |at| at as usize);
                let mut ledger = lock(&shared.ledger);
                ledger.found(level, [(action, 1)].into_iter());
                ledger.expanded += 1;
            }
            return Ok(match finding.fault.clone() {
                Some(fault) => Ending::Fault { fault, trace },
                None => Ending::Deadlock { trace },
            });
        }
        let first = lock(&shared.ledger).first_violation.clone();
        let Some((check, trace)) = first.filter(|_| !matches!(otherwise, Ending::Fault { .. })) else {
            return Ok(otherwise);
        };
        let known = lock(&shared.passed).first.take();
        Ok(Ending::Fault { fault: known.map_or_else(|| shared.recheck(worker, check, &trace), Ok)?, trace })
    }
}
