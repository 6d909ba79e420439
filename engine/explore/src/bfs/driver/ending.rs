//! How a search ends, which is the same on every host.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trawl_storage::{Key, lock};

use super::Driver;
use super::way::in_words;
use crate::bfs::analyse::Violation;
use crate::bfs::findings::Evidence;
use crate::bfs::setup::Goal;
use crate::bfs::trace::Tracer;
use crate::error::{Error, GARBLED, Halt, SearchResult};
use crate::model::{Model, Trace};
use crate::outcome::{Ending, Notice, Phase};

/// A run that has no checkpoint takes one for an error only if it has this much work to lose.
const WORTH_KEEPING: Duration = Duration::from_secs(60);

/// How host 0's analysis of the graph ended.
#[derive(Clone, Serialize, Deserialize)]
enum Analysed {
    Done(Option<Violation>),
    UnsoundView(String),
    Stopped,
}

impl<M: Model> Driver<'_, '_, '_, M> {
    /// Ends a search that has states left.
    pub(super) fn end_early(&mut self) -> SearchResult<Ending<M::Fault>> {
        let all = &self.all;
        // A stop puts a finding off until the level is done, unless the search may never get that far.
        let is_due = |finding: &Evidence| {
            !all.stops
                || all.is_decided
                || all.cannot_checkpoint
                || (all.is_stuck && !finding.precedence.is_error)
        };
        match all.finding.clone() {
            Some(finding) if is_due(&finding) => self.report_finding(&finding),
            None if all.is_ended_by_model => Ok(self.first_violation()?.unwrap_or(Ending::EndedByModel)),
            _ => self.stop(),
        }
    }

    fn stop(&mut self) -> SearchResult<Ending<M::Fault>> {
        self.checkpoint()?;
        self.search.writer.wait()?;
        if self.all.finding.as_ref().is_some_and(|finding| !finding.precedence.is_error) {
            let text = "the search has found a violation, and will report it when it is resumed";
            self.search.monitor.notify(Notice::Warning(text.into()));
        }
        self.stopped()
    }

    fn stopped(&mut self) -> SearchResult<Ending<M::Fault>> {
        let search = self.search;
        if self.obstacle.is_none() && search.states.store.is_nearly_full() && !search.control.is_stopped() {
            self.obstacle = Some(Error::DiskNearlyFull { free: search.setup.dir.space()?.free });
        }
        Ok(Ending::Stopped)
    }

    fn report_finding(&mut self, finding: &Evidence) -> SearchResult<Ending<M::Fault>> {
        let search = self.search;
        let trace = self.trace_of(finding)?;
        let fault = self.fault_of(finding);
        let is_interrupted = search.control.is_stopped() && (trace.is_err() || fault.is_err());
        let is_long = search.monitor.has_checkpoint() || search.monitor.began.elapsed() >= WORTH_KEEPING;
        let is_fixable = finding.precedence.is_error || trace.is_err();
        let all = self.hosts.gather((is_interrupted, is_long && is_fixable))?;
        if all.iter().any(|(is_interrupted, _)| *is_interrupted) && !self.all.cannot_checkpoint {
            return self.stop();
        } else if all.iter().any(|(_, keeps)| *keeps) {
            self.checkpoint()?;
            search.writer.wait()?;
        }
        Ok(self.ending_of(finding, fault?, trace))
    }

    fn ending_of(
        &mut self,
        finding: &Evidence,
        fault: Option<M::Fault>,
        trace: Result<Trace, String>,
    ) -> Ending<M::Fault> {
        let Self { search, obstacle, .. } = self;
        if let Some(why) = obstacle.take() {
            search.monitor.notify(Notice::Warning(format!("the search could not finish the level: {why}")));
        }
        let best = lock(&search.findings.best);
        if best.as_ref().is_some_and(|own| own.is_new && own.evidence.precedence == finding.precedence) {
            let action =
                finding.last.as_ref().and_then(|last| last.action).map_or(usize::MAX, |at| at as usize);
            let mut stats = lock(&search.monitor.stats);
            stats.found(finding.precedence.length, [(action, 1)].into_iter());
            stats.expanded += 1;
        }
        let trace = trace.map_err(|why| search.monitor.notify(Notice::TraceMissing { why }));
        Ending::of(fault, trace.unwrap_or_default())
    }

    /// All hosts call this together. The inner error says why there is no trace.
    fn trace_of(&mut self, finding: &Evidence) -> Result<Result<Trace, String>, Error> {
        let search = self.search;
        self.threads.dismiss();
        search.states.seen_mut().release_memory()?;
        trawl_budget::return_free_blocks();
        let key = Some(finding.precedence.parent).filter(|key| *key != 0).map(Key::of);
        let parent = lock(&search.findings.best).as_ref().and_then(|own| own.parent);
        let way = match search.shard.as_ref().zip(key).filter(|_| self.all.level > 0) {
            Some((shard, key)) => self.way_to(shard, finding.link, key)?.map(Some),
            None => Ok(None),
        };
        let mut tracer = Tracer::new(search, &mut self.worker.evaluator);
        let to_parent = match (way, parent.filter(|_| search.shard.is_none())) {
            _ if self.all.level == 0 => Ok(Trace::default()),
            (Ok(Some(way)), _) => tracer.replay(way, 1, key),
            (Ok(None), Some(parent)) => tracer.by_links(parent.link, key),
            (Ok(None), None) => Err(Error::Diverged(self.all.level).into()),
            (Err(why), _) => return Ok(Err(why)),
        };
        Ok(to_parent.and_then(|trace| tracer.complete(trace, finding)).map_err(in_words))
    }

    /// A fault cannot travel, so a host that has not met it does so now. `None` for a deadlock.
    fn fault_of(&mut self, finding: &Evidence) -> SearchResult<Option<M::Fault>> {
        let Some(message) = &finding.message else { return Ok(None) };
        if let Some(own) = lock(&self.search.findings.best).as_ref()
            && own.evidence.precedence == finding.precedence
        {
            return Ok(own.fault.clone());
        }
        let mut tracer = Tracer::new(self.search, &mut self.worker.evaluator);
        let fault = tracer.recheck(finding.check, &finding.tail(), finding.precedence.length);
        Ok(Some(fault.map_err(|_| Error::HostLost { host: "another host".into(), why: message.clone() })?))
    }

    /// The first violation that the search went on past, if there is one.
    fn first_violation(&mut self) -> SearchResult<Option<Ending<M::Fault>>> {
        let continued = lock(&self.search.findings.continued);
        let Some((check, mut trace)) = continued.first.clone() else { return Ok(None) };
        let is_whole = trace.steps.first().is_some_and(|first| first.action.is_none());
        let fault = match continued.first_fault.clone() {
            Some(fault) => fault,
            None => {
                let tail =
                    trace.steps[trace.steps.len().saturating_sub(2)..].iter().map(|step| &step.state[..]);
                let mut tracer = Tracer::new(self.search, &mut self.worker.evaluator);
                if !is_whole {
                    let why = "it could not be built when the violation was found".into();
                    self.search.monitor.notify(Notice::TraceMissing { why });
                }
                tracer.recheck(check, &tail.collect::<Vec<_>>(), trace.steps.len() as u64)?
            }
        };
        trace.steps.retain(|_| is_whole);
        Ok(Some(Ending::Fault { fault, trace }))
    }

    /// Ends a search that has expanded every state.
    pub(super) fn complete(&mut self) -> SearchResult<Ending<M::Fault>> {
        let search = self.search;
        self.compare_models()?;
        if search.setup.options.keep_states {
            search.stage_kept()?;
        }
        // A violation that the search went on past is its answer, whatever the graph would say.
        match self.locally(Self::first_violation)? {
            Some(Some(ending)) => return Ok(ending),
            Some(None) if matches!(search.setup.goal, Goal::Safety) => return Ok(Ending::Complete),
            Some(None) => {}
            None => return self.stop(),
        }
        self.analyser.begin();
        // Host 0 has the whole graph, and goes on alone from a checkpoint of all.
        if search.shard.is_some() {
            self.exchange()?;
            self.checkpoint()?;
            search.last_of_all.get_or_init(|| self.all.checkpoint_number);
        }
        self.share_stats()?;
        search.monitor.set_phase(Phase::Analysing);
        let (mut own, known) = (None, lock(&search.monitor.status).notices.len());
        if self.hosts.index() == 0 {
            let analysed =
                match self.locally(|driver| driver.analyser.check_whole(&mut driver.worker.evaluator)) {
                    Err(Halt::Failed(Error::UnsoundView(why))) => Analysed::UnsoundView(why),
                    done => done?.map_or(Analysed::Stopped, Analysed::Done),
                };
            let notices =
                lock(&search.monitor.status).notices[known..].iter().map(Notice::to_string).collect();
            own = Some((analysed, notices));
        }
        let (analysed, notices): (_, Vec<_>) = self.hosts.gather(own)?.swap_remove(0).ok_or(GARBLED)?;
        if self.hosts.index() > 0 {
            notices.into_iter().for_each(|text| search.monitor.notify(Notice::Warning(text)));
        }
        match analysed {
            Analysed::Done(None) => Ok(Ending::Complete),
            Analysed::Done(Some((property, trace))) => Ok(Ending::Liveness { property, trace }),
            Analysed::UnsoundView(why) => Err(Error::UnsoundView(why).into()),
            Analysed::Stopped if self.hosts.index() > 0 => self.stopped(),
            Analysed::Stopped if search.shard.is_some() => {
                search.checkpoint_alone()?;
                search.writer.wait()?;
                self.stopped()
            }
            Analysed::Stopped => self.stop(),
        }
    }

    /// After a failure of the disk or the network, only a violation that has been found can still be reported.
    pub(super) fn after_failure(&mut self, halt: Halt) -> Result<Ending<M::Fault>, Error> {
        let search = self.search;
        // If the checkpoint writer has failed, it has left the reason there.
        let error = halt.into_error().or_else(|| search.control.take_halt()?.into_error());
        let error = error.unwrap_or_else(|| Error::Thread(io::Error::other("the checkpoint was not taken")));
        let findings = search.findings.evidence().into_iter().chain(self.all.finding.as_deref().cloned());
        let finding =
            findings.min_by_key(|finding| finding.precedence).filter(|finding| !finding.precedence.is_error);
        let Some((finding, Ok(fault))) = finding.map(|finding| (finding.clone(), self.fault_of(&finding)))
        else {
            return Err(error);
        };
        self.all.level = search.states.frontier.level();
        let trace = if search.shard.is_none() { self.trace_of(&finding)? } else { Err(error.to_string()) };
        self.obstacle = Some(error);
        Ok(self.ending_of(&finding, fault, trace))
    }
}
