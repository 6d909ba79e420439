//! What a worker does about a fault or a deadlock, and about the parent in which it was met.

use std::sync::atomic::Ordering::Relaxed;

use trawl_storage::{Key, lock};

use super::{Admission, Origin};
use crate::bfs::batch;
use crate::bfs::findings::{Check, Evidence, Finding, Parent, Precedence};
use crate::bfs::trace::Tracer;
use crate::error::{Halt, SearchResult};
use crate::model::{Fault, Model, Successor, Trace, TraceStep, Worker};
use crate::outcome::Notice;
use crate::pool::chunk_of;
use crate::stats::LocalStats;

/// Violations of one parent that may wait for its end.
const MOST_WAITING: usize = 1024;

/// Where a check failed.
#[derive(Clone, Copy)]
pub(in crate::bfs) struct Site {
    pub check: Check,
    pub origin: Origin,
    /// The state after the parent, if the check was of one.
    pub last: Option<Successor>,
    /// The seen set has just taken that state's key.
    pub is_new: bool,
}

/// A violation that the search goes on past.
struct Violation<F> {
    fault: F,
    evidence: Evidence,
    /// Its state is queued, so a second expansion of the parent would not meet it.
    is_new: bool,
}

/// What has been met in the parent in hand.
pub(super) struct ParentFaults<F> {
    /// There is anything to do at the parent's end.
    any: bool,
    has_finding: bool,
    /// It has a violation that a second expansion would report again.
    has_repeatable: bool,
    /// They are reported at the parent's end, since one that is interrupted meets them again.
    waiting: Vec<Violation<F>>,
    /// The trace to the parent, or why there is none.
    trace: Option<Result<Vec<TraceStep>, String>>,
}

impl<F> Default for ParentFaults<F> {
    fn default() -> Self {
        Self { any: false, has_finding: false, has_repeatable: false, waiting: Vec::new(), trace: None }
    }
}

impl<M: Model> Admission<'_, '_, M> {
    pub fn has_faulted(&self) -> bool {
        self.faults.has_finding
    }

    /// Deals with a fault, or with `None` a deadlock, and says whether a new state there is to be queued.
    #[cold]
    #[inline(never)]
    pub fn report_fault<W: Worker<Fault = M::Fault>>(
        &mut self,
        worker: &mut W,
        fault: Option<M::Fault>,
        site: Site,
    ) -> SearchResult<bool> {
        let (search, options, needs) = (self.search, self.search.setup.options, self.search.setup.needs);
        if self.is_ahead() {
            // The state may be one that the search never reaches at this depth.
            return Err(Halt::Interrupted);
        } else if let Some(fault) = fault.as_ref().filter(|fault| !fault.is_violation()) {
            search.control.unless_stopped()?;
            if fault.should_retry() && !needs.lockstep {
                return Err(Halt::of(fault));
            }
        }
        // A candidate may be another member of a class that was checked long ago.
        if let Some(last) =
            site.last.filter(|_| site.is_new && needs.merges_states && self.seen().is_deferring())
        {
            self.flush(worker)?;
            if self.seen().has_recorded(Key::of(last.fingerprint))? {
                return Ok(false);
            }
        }
        let precedence = self.precedence(worker, fault.as_ref(), site);
        // A stop may have spoilt those keys. A model in lockstep finishes the state, so that no effect runs twice.
        if !needs.lockstep {
            search.control.unless_stopped()?;
        }
        let may_go_on = options.keep_going && site.check != Check::Atom;
        if let Some(fault) = fault.as_ref().filter(|fault| may_go_on && fault.is_violation()) {
            let evidence = self.evidence(worker, Some(fault), site, precedence)?;
            self.go_past(
                worker,
                Violation { fault: fault.clone(), evidence, is_new: site.is_new },
                site.origin,
            )?;
            return Ok(true);
        }
        let parent = if let Origin::Local { parent, .. } = site.origin { Some(parent) } else { None };
        if let Some(parent) = parent {
            (self.faults.any, self.faults.has_finding) = (true, true);
            search.findings.oldest_chunk.fetch_min(parent.offset, Relaxed);
        }
        // A checkpoint can put a state from another host back in the inbox.
        let received = match (site.origin, site.last) {
            (Origin::Remote { parent, link }, Some(to)) => {
                Some(batch::of(worker, &to, (parent, link), needs))
            }
            _ => None,
        };
        if let Some(batch) = received.as_ref().filter(|_| precedence.is_error) {
            search.findings.redo_received(batch.clone());
        }
        if search.findings.would_take(precedence, options.first_found) {
            let evidence = self.evidence(worker, fault.as_ref(), site, precedence)?;
            let finding = Finding { evidence, fault, parent, received, is_new: site.is_new };
            search.findings.offer(finding, options.first_found);
        }
        // While others are at work, an error may have overtaken a violation that comes before it.
        let is_alone = self.index == 0 && !search.gate.is_open() && search.shard.is_none();
        let is_final = options.first_found && (is_alone || !precedence.is_error);
        if is_final || options.lifo { Err(Halt::Decided) } else { Ok(false) }
    }

    fn precedence(&self, worker: &mut impl Worker, fault: Option<&M::Fault>, site: Site) -> Precedence {
        let mut key = |state| worker.fingerprint(state).map_or(0, |fingerprint| Key::of(fingerprint).word());
        Precedence {
            is_error: fault.is_some_and(Fault::is_error),
            level: self.level - u64::from(site.last.is_none() && fault.is_none_or(Fault::is_violation)),
            length: self.level - u64::from(site.last.is_none()),
            rank: fault.map_or(u32::MAX, Fault::rank),
            last: site
                .last
                .map_or(0, |to| if to.admitted { Key::of(to.fingerprint).word() } else { key(to.state) }),
            parent: match site.origin {
                Origin::Initial => 0,
                Origin::Local { parent, .. } => key(parent.state),
                Origin::Remote { parent, .. } => parent.word(),
            },
        }
    }

    fn evidence(
        &mut self,
        worker: &mut impl Worker,
        fault: Option<&M::Fault>,
        site: Site,
        precedence: Precedence,
    ) -> SearchResult<Evidence> {
        self.flush(worker)?;
        let action = |to: Successor| (!matches!(site.origin, Origin::Initial)).then_some(to.action);
        Ok(Evidence {
            precedence,
            check: site.check,
            link: site.origin.link().map(|(parent, _)| (parent.chunk, parent.index)),
            message: fault.map(Fault::message),
            last: site.last.map(|to| TraceStep { state: chunk_of(worker, to.state), action: action(to) }),
            parent: match site.origin {
                Origin::Local { parent, .. } => Some(chunk_of(worker, parent.state)),
                _ => None,
            },
        })
    }

    fn go_past<W: Worker<Fault = M::Fault>>(
        &mut self,
        worker: &mut W,
        violation: Violation<M::Fault>,
        origin: Origin,
    ) -> SearchResult<()> {
        let Origin::Local { parent, .. } = origin else {
            // Finding its evidence has counted the initial states before it.
            let stats = lock(&self.search.monitor.stats);
            let number = stats.generated - stats.expanded;
            drop(stats);
            if violation.is_new || number >= self.search.findings.initial_reported.load(Relaxed) {
                self.announce(violation);
            }
            return Ok(());
        };
        self.faults.any = true;
        if self.faults.trace.is_none() {
            let key = Some(violation.evidence.precedence.parent).filter(|key| *key != 0).map(Key::of);
            self.faults.trace = Some(match self.trace_to(worker, parent, key) {
                Ok(trace) => Ok(trace.steps),
                Err(Halt::Failed(error)) => Err(error.to_string()),
                Err(Halt::Retry(why)) if self.search.setup.needs.lockstep => Err(why),
                Err(halt) => return Err(halt),
            });
        }
        self.faults.has_repeatable |= !violation.is_new;
        self.faults.waiting.push(violation);
        if self.faults.waiting.len() >= MOST_WAITING || self.faults.waiting[0].is_new {
            self.announce_waiting();
        }
        Ok(())
    }

    fn trace_to<W>(&self, worker: &mut W, parent: Parent, key: Option<Key>) -> SearchResult<Trace>
    where
        W: Worker<Fault = M::Fault>,
    {
        let setup = &self.search.setup;
        if !self.is_streaming {
            return Tracer::new(self.search, worker).by_links(parent.link, key);
        }
        let _share = setup.memory.reserve_worker()?;
        Tracer::new(self.search, &mut setup.worker(self.index)).by_links(parent.link, key)
    }

    fn announce_waiting(&mut self) {
        std::mem::take(&mut self.faults.waiting).into_iter().for_each(|violation| self.announce(violation));
    }

    /// Counts a violation and hands it to the hook.
    fn announce(&self, Violation { fault, evidence, .. }: Violation<M::Fault>) {
        let (monitor, mut trace) = (&self.search.monitor, Trace::default());
        let why_missing = self.faults.trace.as_ref().and_then(|steps| steps.as_ref().err());
        if why_missing.is_none() {
            let to_parent = self.faults.trace.iter().flatten().flatten();
            trace.steps.extend(to_parent.chain(&evidence.last).cloned());
        }
        let mut continued = lock(&self.search.findings.continued);
        continued.hook.iter_mut().for_each(|hook| hook(&fault, &trace));
        lock(&monitor.stats).violations += 1;
        if continued.first.is_none() {
            if let Some(why) = why_missing {
                monitor.notify(Notice::TraceMissing { why: why.clone() });
                let step = |state: &[u8]| TraceStep { state: state.to_vec(), action: Some(0) };
                trace.steps.extend(evidence.tail().into_iter().map(step));
            }
            (continued.first, continued.first_fault) = (Some((evidence.check, trace)), Some(fault));
        }
    }

    /// Counts a parent as expanded, with its `last` batch of successors and any `earlier` ones.
    #[inline(always)]
    pub fn close_parent(&mut self, parent: Parent, last: &[Successor], earlier: Option<&LocalStats>) {
        let count = |stats: &mut LocalStats| {
            earlier.into_iter().for_each(|earlier| stats.add_generated(earlier));
            stats.count(last);
            stats.expanded += 1;
        };
        count(&mut self.stats);
        if self.faults.any {
            self.close_faulty_parent(parent, &count);
        }
    }

    #[cold]
    fn close_faulty_parent(&mut self, parent: Parent, count: &dyn Fn(&mut LocalStats)) {
        if self.faults.has_finding {
            self.search.findings.redo_parent(parent, count);
            if self.faults.has_repeatable {
                self.search.findings.forbid_redo();
            }
            self.discard_edges();
        }
        self.announce_waiting();
        self.faults = ParentFaults::default();
    }

    /// Forgets the parent in hand, if there is one, which will be expanded again.
    pub fn abandon_parent(&mut self) {
        self.discard_edges();
        self.faults.waiting.retain(|violation| violation.is_new);
        self.announce_waiting();
        self.faults = ParentFaults::default();
    }
}
