//! The inner loop: expands a few states, then probes, checks and saves their successors in order.

use std::sync::atomic::Ordering::Relaxed;

use trawl_storage::{Key, lock};

use super::finding::{Check, Finding, Parent, chunk_of};
use super::hand::Hand;
use super::{Goal, Halt, Step};
use crate::{Fault, Model, Successor, TraceStep, Worker};

/// Enough probes in flight to hide the memory's latency, and few enough to stay in the nearest cache.
pub(super) const GROUP: usize = 64;

#[derive(Default)]
pub(super) struct Group {
    successors: Vec<Successor>,
    /// Where each parent's successors end.
    ends: Vec<usize>,
    /// The successors that are not plain duplicates.
    notable: Vec<u32>,
}

/// Where a check failed.
pub(super) struct Site {
    pub check: Check,
    pub parent: Option<Parent>,
    /// The key of a parent that another host has.
    pub sender: Option<Key>,
    /// The state after the parent, and the action that leads there.
    pub last: Option<(u32, Option<u32>)>,
    /// Its fingerprint, if the seen set has just taken it.
    pub taken: Option<u128>,
}

impl Site {
    pub fn of(check: Check) -> Self {
        Self { check, parent: None, sender: None, last: None, taken: None }
    }
}

impl Parent {
    #[inline]
    fn sibling(self, index: u32) -> Self {
        Self { place: trawl_storage::Place { index, ..self.place }, state: self.state + index, ..self }
    }
}

impl<M: Model> Hand<'_, '_, M> {
    /// Expands some of the states in `rest`, which are indices in the chunk that starts with `first`.
    pub(super) fn expand(&mut self, first: Parent, rest: &mut &[u32], group: &mut Group) -> Step<()> {
        let (shared, needs) = (self.shared, self.shared.needs);
        let Group { successors, ends, notable } = group;
        successors.clear();
        ends.clear();
        self.courier.parent = None;
        let mut failure = None;
        for &index in rest.iter().take(if needs.lockstep { 1 } else { GROUP }) {
            if needs.lockstep {
                self.keep_step(Some(first.sibling(index)), 0)?;
            }
            let start = successors.len();
            failure = self.worker.expand(first.state + index, successors).err();
            let seen = self.seen();
            for key in successors[start..].iter().map(|successor| Key::of(successor.fingerprint)) {
                match shared.away(key) {
                    Some(share) => share.sent.prefetch(key),
                    None => seen.prefetch(key),
                }
            }
            ends.push(successors.len());
            if failure.is_some() || successors.len() >= GROUP {
                break;
            }
        }
        if failure.is_some() {
            shared.unless_stopped()?;
        }
        let (seen, all) = (self.seen(), needs.step_checks || needs.lockstep || shared.observer.is_some());
        notable.resize(notable.len().max(successors.len() + 1), 0);
        let mut count = 0;
        for (at, successor) in successors.iter().enumerate() {
            notable[count] = at as u32;
            let key = Key::of(successor.fingerprint);
            let known = shared.away(key).map_or_else(|| seen.is_recent(key), |share| share.sent.holds(key));
            count += usize::from(all | !successor.admitted | !known);
        }
        notable[count] = u32::MAX;
        let (mut start, mut next) = (0, 0);
        for (done, &end) in ends.iter().enumerate() {
            let (parent, own) = (first.sibling(rest[0]), &successors[start..end]);
            while (notable[next] as usize) < end {
                let ordinal = notable[next] as usize - start;
                next += 1;
                if let Err(halt) = self.successor(parent, own, ordinal) {
                    if matches!(halt, Halt::Decided) {
                        self.tally.count(&own[..=ordinal]);
                        self.tally.expanded += 1;
                    }
                    return Err(halt);
                }
            }
            let fault = failure.take_if(|_| done + 1 == ends.len());
            let mut outcome = Ok(());
            if fault.is_some() || (own.is_empty() && shared.options.check_deadlock) {
                let site = Site { parent: Some(parent), ..Site::of(Check::Expand) };
                outcome = self.meet(fault, site).map(drop);
            }
            if outcome.is_ok() && self.graph.is_some() {
                outcome = self.record(parent, own);
            }
            if matches!(outcome, Ok(()) | Err(Halt::Decided)) {
                self.tally.count(own);
                self.tally.expanded += 1;
            }
            outcome?;
            (start, *rest) = (end, &rest[1..]);
        }
        Ok(())
    }

    #[inline]
    fn successor(&mut self, parent: Parent, own: &[Successor], ordinal: usize) -> Step<()> {
        let (shared, Successor { fingerprint, state, action, admitted, .. }) = (self.shared, own[ordinal]);
        let key = Key::of(fingerprint);
        let new = match shared.away(key) {
            _ if !admitted => false,
            Some(share) => self.send(share, parent.state, own[ordinal]).map(|()| false)?,
            None => self.take(key)?,
        };
        let site = |check| {
            let taken = (new && check == Check::State).then_some(fingerprint);
            Site { parent: Some(parent), last: Some((state, Some(action))), taken, ..Site::of(check) }
        };
        if shared.needs.lockstep {
            let generated = own[..=ordinal].iter().map(|successor| u64::from(successor.weight)).sum();
            self.keep_step_at(generated, u64::from(new))?;
        }
        let mut sound = true;
        if (new || !admitted)
            && let Err(fault) = self.worker.check_state(state)
        {
            sound = self.meet(Some(fault), site(Check::State))?;
        }
        if new && sound && shared.share.is_some() {
            self.note_lineage(key, Some(parent.state))?;
            self.save(state, fingerprint, action, None)?;
        } else if new && sound {
            self.save(state, fingerprint, action, Some((parent.place, ordinal as u32)))?;
        }
        if let Some(observer) = shared.observer.as_ref().filter(|_| admitted && sound) {
            match self.worker.fingerprint(parent.state) {
                Ok(from) => lock(observer).edge(from, fingerprint, action, new),
                Err(_) => shared.unless_stopped()?,
            }
        }
        if shared.needs.step_checks
            && let Err(fault) = self.worker.check_step(parent.state, state)
        {
            self.meet(Some(fault), site(Check::Step))?;
        }
        Ok(())
    }

    /// Adds a state that has been expanded to the state graph.
    fn record(&mut self, parent: Parent, own: &[Successor]) -> Step<()> {
        match self.label(parent, own) {
            Ok(true) => self.flush_graph(),
            Ok(false) => Ok(()),
            Err((fault, last)) => {
                let last = last.map(|last| (last.state, Some(last.action)));
                self.meet(Some(fault), Site { parent: Some(parent), last, ..Site::of(Check::Atom) }).map(drop)
            }
        }
    }

    /// Says whether the recorder's block is full. A fault comes with the step that it was met on.
    fn label(&mut self, parent: Parent, own: &[Successor]) -> Result<bool, (M::Fault, Option<Successor>)> {
        let (shared, worker, from) = (self.shared, &mut self.worker, parent.state);
        let (Some((recorder, state, step)), Some((state_atoms, step_atoms))) =
            (&mut self.graph, shared.kind.atoms)
        else {
            return Ok(false);
        };
        let fingerprint = worker.fingerprint(from).map_err(|fault| (fault, None))?;
        // For liveness every state can stutter, so a step that changes nothing adds nothing.
        let stutters = matches!(shared.goal, Goal::Liveness(_)) && !shared.needs.merges_states;
        recorder.begin_node();
        for to in own.iter().filter(|to| to.admitted && !(stutters && to.fingerprint == fingerprint)) {
            step.iter_mut().for_each(|word| *word = 0);
            if step_atoms > 0 {
                worker.step_atoms(from, to.state, step).map_err(|fault| (fault, Some(*to)))?;
            }
            recorder.edge(Key::of(to.fingerprint), step);
        }
        state.iter_mut().chain(&mut *step).for_each(|word| *word = 0);
        if state_atoms > 0 {
            worker.state_atoms(from, state).map_err(|fault| (fault, None))?;
        }
        if step_atoms > 0 {
            worker.step_atoms(from, from, step).map_err(|fault| (fault, None))?;
        }
        let initial = self.level == 2;
        let place = (initial || !shared.replays_exactly()).then_some(parent.place);
        Ok(recorder.end_node(Key::of(fingerprint), initial, place, state, step))
    }

    /// Like [`Self::expand`], for states that the model has enumerated as initial.
    pub(super) fn admit(&mut self, first: Parent, rest: &mut &[u32], group: &mut Group) -> Step<()> {
        let (shared, action) = (self.shared, self.shared.model.actions());
        let site = |state, taken| Site { last: Some((state, None)), taken, ..Site::of(Check::Initial) };
        let mut failure = None;
        group.successors.clear();
        for state in
            rest.iter().take(if shared.needs.lockstep { 1 } else { GROUP }).map(|index| first.state + index)
        {
            if shared.needs.lockstep {
                self.keep_step(None, 1)?;
            }
            let admitted = self.worker.admits_initial(state);
            match admitted.and_then(|admitted| admitted.then(|| self.worker.fingerprint(state)).transpose()) {
                Ok(fingerprint) => {
                    let (admitted, fingerprint) = (fingerprint.is_some(), fingerprint.unwrap_or(0));
                    self.seen().prefetch(Key::of(fingerprint));
                    group.successors.push(Successor { fingerprint, state, action, weight: 1, admitted });
                }
                Err(fault) => {
                    failure = Some((fault, state));
                    break;
                }
            }
        }
        for &Successor { fingerprint, state, admitted, .. } in &group.successors {
            // Every host enumerates all initial states.
            if shared.away(Key::of(fingerprint)).is_some() {
                *rest = &rest[1..];
                continue;
            }
            let new = admitted && self.take(Key::of(fingerprint))?;
            self.tally.initial += 1;
            if shared.needs.lockstep {
                self.keep_step_at(0, u64::from(new))?;
            }
            let mut sound = true;
            if (new || !admitted)
                && let Err(fault) = self.worker.check_initial(state)
            {
                sound = self.meet(Some(fault), site(state, new.then_some(fingerprint)))?;
            }
            if new && sound {
                if shared.share.is_some() {
                    self.note_lineage(Key::of(fingerprint), None)?;
                }
                self.save(state, fingerprint, action, None)?;
            }
            *rest = &rest[1..];
        }
        if let Some((fault, state)) = failure {
            self.tally.initial += 1;
            self.meet(Some(fault), site(state, None))?;
            *rest = &rest[1..];
        }
        Ok(())
    }

    /// Tells a model in lockstep where the search is, before it expands `parent` or meets an initial state.
    #[cold]
    fn keep_step(&mut self, parent: Option<Parent>, generated: u64) -> Step<()> {
        if let Some(parent) = parent.filter(|_| self.shared.needs.history) {
            self.flush()?;
            let history = self.shared.trace_to(&mut self.worker, parent.place, None)?;
            self.worker.recall(&history);
        }
        self.keep_step_at(generated, 0)
    }

    /// `generated` and `distinct` are what the state in hand adds to the counts.
    #[cold]
    fn keep_step_at(&mut self, generated: u64, distinct: u64) -> Step<()> {
        self.shared.absorb(&mut self.tally);
        let mut totals = lock(&self.shared.ledger).totals();
        let (unsaved, initial) = (u64::from(self.draft.states()), self.level == 1);
        totals.generated += generated;
        totals.distinct += unsaved + distinct;
        totals.queued = (totals.queued + unsaved).saturating_sub(u64::from(!initial));
        totals.initial += if initial { unsaved + distinct } else { 0 };
        totals.depth = totals.depth.max(if unsaved + distinct > 0 { self.level } else { 0 });
        if self.worker.observe(&totals).is_break() { Err(Halt::EndedByModel) } else { Ok(()) }
    }

    /// Deals with a fault, or with `None` a deadlock, and says whether a new state there is to be queued.
    ///
    /// A state that ends the search is not logged, and a checkpoint names its parent as not yet
    /// expanded, so a resumed run meets it again.
    #[cold]
    pub(super) fn meet(&mut self, fault: Option<M::Fault>, site: Site) -> Step<bool> {
        let shared = self.shared;
        shared.unless_stopped()?;
        // A candidate may be another member of a class that was checked long ago.
        if let Some(fingerprint) =
            site.taken.filter(|_| shared.needs.merges_states && self.seen().is_deferring())
        {
            self.flush()?;
            if self.seen().has_recorded(Key::of(fingerprint))? {
                return Ok(false);
            }
        }
        let parent = site.parent.map(|parent| (parent, self.worker.fingerprint(parent.state).ok()));
        let last = site.taken.or_else(|| self.worker.fingerprint(site.last?.0).ok());
        let length = self.level - u64::from(site.last.is_none());
        let rank = fault.as_ref().map_or(u32::MAX, Fault::rank);
        let before = parent.and_then(|parent| parent.1).map(Key::of).or(site.sender);
        let order = (length, rank, Key::of(last.unwrap_or(0)).word(), before.map_or(0, Key::word));
        let goes_on = shared.options.keep_going
            && site.check != Check::Atom
            && fault.as_ref().is_some_and(Fault::is_violation);
        let wins = |best: &Option<Finding<_>>| {
            best.as_ref().is_none_or(|best| order < best.order && !shared.options.first_found)
        };
        if !goes_on && !wins(&lock(&shared.finding)) {
            return Ok(false);
        }
        self.flush()?;
        let last =
            site.last.map(|(state, action)| TraceStep { state: chunk_of(&mut self.worker, state), action });
        let finding = Finding { order, fault, parent, last, new_at: site.taken.map(|_| self.level) };
        if let Some(fault) = finding.fault.as_ref().filter(|_| goes_on) {
            let trace = shared.trace_of(&mut self.worker, &finding)?;
            shared.go_past(fault, site.check, trace);
            return Ok(true);
        }
        let mut best = lock(&shared.finding);
        if wins(&best) {
            shared.redo.fetch_min(site.parent.map_or(u64::MAX, |parent| parent.offset), Relaxed);
            *best = Some(finding);
        }
        if shared.options.first_found || shared.options.lifo { Err(Halt::Decided) } else { Ok(false) }
    }
}
