//! The inner loop: expands a few states, then admits their successors in order.

use std::ops::{ControlFlow, Range};

use trawl_storage::Key;

use super::SearchWorker;
use crate::bfs::admission::{Admission, Origin, Site};
use crate::bfs::context::Search;
use crate::bfs::findings::{Check, Parent};
use crate::bfs::shard::Shard;
use crate::bfs::trace::Tracer;
use crate::error::{Halt, SearchResult};
use crate::memory::Meter;
use crate::model::{Model, Skipping, Successor, Worker};
use crate::pool::{load, load_lean};
use crate::stats::LocalStats;

/// Enough probes in flight to hide the memory's latency, and few enough to stay in the nearest cache.
const GROUP: usize = 64;

#[derive(Default)]
pub(super) struct Group {
    successors: Vec<Successor>,
    /// Where each parent's successors end.
    ends: Vec<usize>,
    /// The successors that are not plain duplicates.
    notable: Vec<u32>,
}

/// Loads a queued chunk, in the leanest way that the search allows.
pub(super) fn load_to_expand<M: Model>(
    search: &Search<'_, M>,
    evaluator: &mut impl Worker,
    chunk: &[u8],
    level: u64,
) -> SearchResult<Range<u32>> {
    let setup = &search.setup;
    if setup.needs.lockstep || setup.options.lifo || search.observer.is_some() {
        return load(evaluator, chunk, level);
    }
    let skipping = match setup.memory.workers {
        _ if setup.needs.step_checks || setup.atoms.is_some() => Skipping::Never,
        // Hosts need not agree on any further order of steps, and each would leave a step to the other.
        2.. if search.shard.is_none() => Skipping::Freely,
        _ => Skipping::InOrder,
    };
    load_lean(evaluator, chunk, level, skipping)
}

impl<M: Model> SearchWorker<'_, '_, M> {
    /// Expands some of the states in `rest`, which are indices in the chunk that starts with `first`.
    pub(super) fn expand(&mut self, first: Parent, rest: &mut &[u32], group: &mut Group) -> SearchResult<()> {
        let Self { evaluator, admission, paused_at, .. } = self;
        let (search, needs) = (self.search, self.search.setup.needs);
        let Group { successors, ends, notable } = group;
        successors.clear();
        ends.clear();
        if needs.lockstep {
            before_effects(search, admission, evaluator, first.sibling(rest[0]))?;
        }
        let (mut failure, mut stream, mut is_postponed, mut taken) = (None, None, false, 0);
        for &index in rest.iter().take(if needs.lockstep { 1 } else { GROUP }) {
            let (start, leads) = (successors.len(), ends.is_empty());
            let mut drain = |evaluator: &mut M::Worker<'_>, batch: &[Successor]| {
                // The parents before it go first, so it waits to lead a group of its own.
                is_postponed = !leads;
                if is_postponed {
                    return ControlFlow::Break(());
                }
                let new = || Box::new(Stream::new(search, first.sibling(index), *paused_at));
                stream.get_or_insert_with(new).drain(search, admission, evaluator, batch)
            };
            failure = evaluator.expand_in_batches(first.state + index, successors, &mut drain).err();
            if let Some(stream) = stream {
                return stream.finish(self, successors, failure, rest);
            } else if is_postponed {
                successors.truncate(start);
                failure = None;
                break;
            }
            let earlier = taken;
            notable.resize(notable.len().max(successors.len() + 1), 0);
            // Without branches, since which successors are skipped, or are duplicates, cannot be predicted.
            for (at, successor) in (start as u32..).zip(&successors[start..]) {
                notable[taken] = at;
                taken += usize::from(successor.state != Successor::SKIPPED);
            }
            prefetch(admission, notable[earlier..taken].iter().map(|&at| &successors[at as usize]));
            ends.push(successors.len());
            if failure.is_some() || taken >= GROUP {
                break;
            }
        }
        if failure.is_some() {
            search.control.unless_stopped()?;
        }
        let all = needs.step_checks || needs.lockstep || search.observer.is_some();
        let mut count = 0;
        for at in 0..taken {
            notable[count] = notable[at];
            let successor = &successors[notable[at] as usize];
            let key = Key::of(successor.fingerprint);
            let known = admission.recent(key).holds(key);
            count += usize::from(all | !successor.admitted | !known);
        }
        notable[count] = u32::MAX;
        let (mut start, mut next) = (0, 0);
        for (done, &end) in ends.iter().enumerate() {
            let (parent, own) = (first.sibling(rest[0]), &successors[start..end]);
            while (notable[next] as usize) < end {
                let ordinal = notable[next] - start as u32;
                next += 1;
                if let Err(halt) =
                    admission.admit(evaluator, &own[ordinal as usize], Origin::Local { parent, ordinal })
                {
                    return close(admission, Err(halt), parent, &own[..=ordinal as usize], None, rest);
                }
                // The parent is expanded again, and the cache of sent keys then drops the successors so far.
                let is_overfull = |shard: &Shard| search.control.is_paused() && shard.is_outbox_overfull();
                if search.shard.as_ref().is_some_and(is_overfull) && !admission.has_faulted() {
                    admission.abandon_parent();
                    return Ok(());
                }
            }
            let fault = failure.take_if(|_| done + 1 == ends.len());
            let outcome = end_parent(search, admission, evaluator, parent, own, fault, own.is_empty());
            close(admission, outcome, parent, own, None, rest)?;
            start = end;
        }
        Ok(())
    }

    /// Like [`Self::expand`], for states that the model has enumerated as initial.
    pub(super) fn admit_initial(
        &mut self,
        first: Parent,
        rest: &mut &[u32],
        group: &mut Group,
    ) -> SearchResult<()> {
        let Self { evaluator, admission, search, .. } = self;
        let (action, lockstep) = (search.setup.model.actions(), search.setup.needs.lockstep);
        let mut failure = None;
        group.successors.clear();
        if lockstep {
            admission.generated_in_hand = 1;
            admission.observe(evaluator, false)?;
        }
        for state in rest.iter().take(if lockstep { 1 } else { GROUP }).map(|index| first.state + index) {
            let rejected = Successor { fingerprint: 0, state, action, weight: 0, admitted: false };
            let admitted = evaluator.admits_initial(state);
            match admitted.and_then(|admitted| admitted.then(|| evaluator.fingerprint(state)).transpose()) {
                Ok(Some(fingerprint)) => {
                    group.successors.push(Successor { fingerprint, admitted: true, ..rejected })
                }
                Ok(None) => group.successors.push(rejected),
                Err(fault) => {
                    failure = Some((fault, rejected));
                    break;
                }
            }
        }
        prefetch(admission, &group.successors);
        for (fault, to) in
            group.successors.iter().map(|to| (None, *to)).chain(failure.map(|(fault, to)| (Some(fault), to)))
        {
            // Every host enumerates all initial states, and keeps those that it owns.
            if fault.is_some() || search.owned_elsewhere(Key::of(to.fingerprint)).is_none() {
                let site =
                    Site { check: Check::Initial, origin: Origin::Initial, last: Some(to), is_new: false };
                let outcome = match fault {
                    None => admission.admit(evaluator, &to, Origin::Initial),
                    fault => admission.report_fault(evaluator, fault, site).map(drop),
                };
                admission.stats.initial +=
                    u64::from(matches!(outcome, Ok(()) | Err(Halt::Decided | Halt::EndedByModel)));
                outcome?;
            }
            *rest = &rest[1..];
        }
        Ok(())
    }
}

#[inline(always)]
fn prefetch<'a, M: Model>(
    admission: &Admission<'_, '_, M>,
    successors: impl IntoIterator<Item = &'a Successor>,
) {
    for key in successors.into_iter().map(|successor| Key::of(successor.fingerprint)) {
        admission.recent(key).prefetch(key);
    }
}

/// Tells a model in lockstep where the search is, before it expands `parent`.
#[cold]
fn before_effects<M: Model, W: Worker<Fault = M::Fault>>(
    search: &Search<'_, M>,
    admission: &mut Admission<'_, '_, M>,
    evaluator: &mut W,
    parent: Parent,
) -> SearchResult<()> {
    if search.setup.needs.history {
        admission.flush(evaluator)?;
        let history = Tracer::new(search, evaluator).by_links(parent.link, None)?;
        evaluator.recall(&history);
    }
    admission.generated_in_hand = 0;
    admission.observe(evaluator, false)
}

/// What follows the admission of a parent's `last` batch of successors. The fault of an expansion comes after
/// the successors before it, so it cannot hide a violation among them.
#[inline(always)]
fn end_parent<M: Model, W: Worker<Fault = M::Fault>>(
    search: &Search<'_, M>,
    admission: &mut Admission<'_, '_, M>,
    evaluator: &mut W,
    parent: Parent,
    last: &[Successor],
    fault: Option<M::Fault>,
    has_no_successor: bool,
) -> SearchResult<()> {
    if fault.is_some() || (has_no_successor && search.setup.options.check_deadlock) {
        let origin = Origin::Local { parent, ordinal: 0 };
        admission.report_fault(
            evaluator,
            fault,
            Site { check: Check::Expand, origin, last: None, is_new: false },
        )?;
    }
    admission.record(evaluator, parent, last, true)
}

/// Counts a parent and takes it off `rest`, unless the `outcome` leaves it to be expanded again.
#[inline(always)]
fn close<M: Model>(
    admission: &mut Admission<'_, '_, M>,
    outcome: SearchResult<()>,
    parent: Parent,
    last: &[Successor],
    earlier: Option<&LocalStats>,
    rest: &mut &[u32],
) -> SearchResult<()> {
    if matches!(outcome, Ok(()) | Err(Halt::Decided)) {
        admission.close_parent(parent, last, earlier);
        *rest = &rest[1..];
    }
    outcome
}

/// A parent whose successors come in several batches.
struct Stream {
    parent: Parent,
    /// Its successors so far, and how many of them an earlier round has admitted.
    count: u64,
    admitted: u64,
    /// They join the worker's counts once the parent is done.
    stats: LocalStats,
    edges: Meter,
    outcome: SearchResult<()>,
    /// It was left to let the outbox empty.
    is_paused: bool,
}

impl Stream {
    fn new<M: Model>(search: &Search<'_, M>, parent: Parent, paused_at: Option<(u64, u32, u64)>) -> Self {
        let paused_at =
            paused_at.filter(|(offset, index, _)| (*offset, *index) == (parent.offset, parent.link.index));
        Self {
            parent,
            count: 0,
            admitted: paused_at.map_or(0, |(.., admitted)| admitted),
            stats: LocalStats::new(search.setup.model.actions()),
            edges: search.setup.memory.meter("recording the steps of one state"),
            outcome: Ok(()),
            is_paused: false,
        }
    }

    #[cold]
    fn drain<M: Model, W: Worker<Fault = M::Fault>>(
        &mut self,
        search: &Search<'_, M>,
        admission: &mut Admission<'_, '_, M>,
        evaluator: &mut W,
        batch: &[Successor],
    ) -> ControlFlow<()> {
        admission.is_streaming = true;
        self.outcome = self.admit(admission, evaluator, batch).and_then(|()| {
            admission.record(evaluator, self.parent, batch, false)?;
            admission.compact_edges(&mut self.edges)?;
            if search.states.store.is_nearly_full() { Err(Halt::Interrupted) } else { Ok(()) }
        });
        admission.is_streaming = false;
        // A second expansion would not meet a fault again, since the seen set has that state's key.
        self.is_paused = self.count > self.admitted
            && !admission.has_faulted()
            && search.shard.as_ref().is_some_and(Shard::is_outbox_full);
        if self.outcome.is_err() || self.is_paused {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn admit<M: Model, W: Worker<Fault = M::Fault>>(
        &mut self,
        admission: &mut Admission<'_, '_, M>,
        evaluator: &mut W,
        batch: &[Successor],
    ) -> SearchResult<()> {
        for group in batch.chunks(GROUP) {
            admission.yield_if_crowded(evaluator)?;
            prefetch(admission, group);
            for to in group {
                let ordinal = self.count;
                self.count += 1;
                self.stats.count(std::slice::from_ref(to));
                if ordinal >= self.admitted {
                    // A link holds 32 bits. Beyond them a replay diverges, which costs only the trace.
                    admission.admit(
                        evaluator,
                        to,
                        Origin::Local { parent: self.parent, ordinal: ordinal as u32 },
                    )?;
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn finish<M: Model>(
        mut self,
        worker: &mut SearchWorker<'_, '_, M>,
        last: &[Successor],
        fault: Option<M::Fault>,
        rest: &mut &[u32],
    ) -> SearchResult<()> {
        let SearchWorker { search, admission, evaluator, paused_at, .. } = worker;
        let (parent, drained) = (self.parent, std::mem::replace(&mut self.outcome, Ok(())));
        if self.is_paused && drained.is_ok() {
            *paused_at = Some((parent.offset, parent.link.index, self.count));
            admission.abandon_parent();
            search.control.pause();
            return Ok(());
        }
        let outcome = drained
            .and_then(|()| self.admit(admission, evaluator, last))
            .and_then(|()| end_parent(search, admission, evaluator, parent, last, fault, self.count == 0));
        close(admission, outcome, parent, &[], Some(&self.stats), rest)
    }
}
