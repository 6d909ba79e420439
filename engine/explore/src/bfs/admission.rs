//! The one way into the search, for initial states, successors and states from other hosts alike: offer the
//! key to the seen set, check the state if it is new, and queue it.
//!
//! Invariant: a key that a worker has taken is logged with its state before the worker lets go of the seen
//! set, unless the state has a finding, the search is ending, or the set is about to be rebuilt.

mod faults;
mod observation;
mod recording;
mod sharing;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLockReadGuard};

use trawl_storage::format::OpenKeys;
use trawl_storage::{Block, ChunkBuilder, ChunkLabel, Key, Offer, Recent, Seen, StateRef, lock};

use self::faults::ParentFaults;
pub(super) use self::faults::Site;
use self::observation::Observation;
use super::atoms::Labels;
use super::context::Search;
use super::findings::{Check, Parent};
use super::prediction::Prediction;
use crate::error::{Halt, SearchResult};
use crate::graph::Recorder;
use crate::kept::Keeper;
use crate::model::{Model, Successor, Worker};
use crate::stats::LocalStats;

/// Where a state comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Initial,
    /// `ordinal` is its place among the parent's successors.
    Local {
        parent: Parent,
        ordinal: u32,
    },
    /// From another host, which has the parent.
    Remote {
        parent: Key,
        link: Option<(StateRef, u32)>,
    },
}

impl Origin {
    /// The parent, and the state's place among its successors.
    #[inline(always)]
    fn link(self) -> Option<(StateRef, u32)> {
        match self {
            Self::Initial => None,
            Self::Local { parent, ordinal } => Some((parent.link, ordinal)),
            Self::Remote { link, .. } => link,
        }
    }
}

/// All that one worker holds beside the model's evaluator, which each method is lent.
pub(super) struct Admission<'a, 'h, M: Model> {
    search: &'a Search<'h, M>,
    index: usize,
    /// The level of the states that it admits.
    pub level: u64,
    pub stats: LocalStats,
    /// Present if the search keeps its states.
    pub keeper: Option<Keeper<'a>>,
    /// In lockstep: what the parent in hand has generated so far.
    pub generated_in_hand: u64,
    /// The evaluator is in the middle of an expansion, and cannot be used for another.
    pub is_streaming: bool,
    faults: ParentFaults<M::Fault>,
    /// Held all through a round, but for the moments when the set makes room.
    seen: Option<RwLockReadGuard<'a, Seen>>,
    /// Present while the search runs ahead.
    prediction: Option<Arc<Prediction>>,
    /// The keys that it may take before it asks the set for more room.
    room: u64,
    /// The keys and links of the chunk under way, and the states of the last one.
    builder: ChunkBuilder,
    chunk: Vec<u8>,
    /// By host: the keys in the chunk under way that it owns, unless it is this one.
    proposed: Vec<OpenKeys>,
    graph: Option<(Recorder, Labels)>,
    observation: Option<Observation<'a, 'h>>,
}

impl<'a, 'h, M: Model> Admission<'a, 'h, M> {
    pub fn new(search: &'a Search<'h, M>, index: usize) -> Self {
        Self {
            search,
            index,
            level: 1,
            stats: LocalStats::new(search.setup.model.actions()),
            keeper: search.keeper(),
            generated_in_hand: 0,
            is_streaming: false,
            faults: ParentFaults::default(),
            seen: None,
            prediction: None,
            room: 0,
            builder: ChunkBuilder::default(),
            chunk: Vec::new(),
            proposed: vec![OpenKeys::default(); search.shard.as_ref().map_or(0, |shard| shard.id.hosts)],
            graph: search.setup.atoms.map(|atoms| (Recorder::new(atoms.layout()), Labels::new(atoms))),
            observation: search.observer.as_ref().map(Observation::new),
        }
    }

    pub fn hold_seen(&mut self) {
        let (states, seen) = (&self.search.states, self.search.states.seen());
        self.prediction = if seen.is_ahead() { states.prediction() } else { None };
        self.seen = Some(seen);
        self.keeper.iter_mut().for_each(Keeper::forget_recent);
    }

    pub fn is_ahead(&self) -> bool {
        self.prediction.is_some()
    }

    pub fn release_seen(&mut self) {
        if let Some(seen) = self.seen.take() {
            seen.refund(std::mem::take(&mut self.room));
        }
    }

    #[inline(always)]
    pub fn seen(&self) -> &Seen {
        self.seen.as_deref().expect("a worker holds the seen set while it works")
    }

    /// Where a key is looked for first. It has no branch on the owner, since that cannot be predicted.
    #[inline(always)]
    pub fn recent(&self, key: Key) -> Recent<'_> {
        let own = self.seen().recent();
        let shard = self.search.shard.as_ref();
        shard.map_or(own, |shard| std::hint::select_unpredictable(shard.owns(key), own, shard.sent.recent()))
    }

    #[inline(always)]
    pub fn admit<W: Worker<Fault = M::Fault>>(
        &mut self,
        worker: &mut W,
        to: &Successor,
        origin: Origin,
    ) -> SearchResult<()> {
        let (search, needs, key) = (self.search, self.search.setup.needs, Key::of(to.fingerprint));
        let is_new = match search.owned_elsewhere(key) {
            _ if !to.admitted => self.keep_rejected(worker, to, origin).map(|()| false)?,
            Some(shard) => self.propose(shard, worker, to, origin).map(|()| false)?,
            None => self.take(worker, key)? && !self.holds_back(key, to.action, origin)?,
        };
        if needs.lockstep {
            self.generated_in_hand += u64::from(to.weight);
            self.observe(worker, is_new)?;
        }
        let mut is_sound = true;
        // As in TLC, a state that a constraint rejects is checked all the same.
        if is_new || !to.admitted {
            let (check, checked) = match origin {
                Origin::Initial => (Check::Initial, worker.check_initial(to.state)),
                _ => (Check::State, worker.check_state(to.state)),
            };
            if let Err(fault) = checked {
                is_sound =
                    self.report_fault(worker, Some(fault), Site { check, origin, last: Some(*to), is_new })?;
            }
        }
        if is_new && is_sound {
            self.enqueue(worker, to, origin)?;
        }
        let Origin::Local { parent, .. } = origin else { return Ok(()) };
        if let Some(observation) = self.observation.as_mut().filter(|_| is_sound) {
            observation.step(worker, (parent, to), self.level, is_new)?;
        }
        if needs.step_checks
            && let Err(fault) = worker.check_step(parent.state, to.state)
        {
            let site = Site { check: Check::Step, origin, last: Some(*to), is_new: false };
            self.report_fault(worker, Some(fault), site)?;
        }
        Ok(())
    }

    #[inline]
    fn keep_rejected(
        &mut self,
        worker: &mut impl Worker,
        to: &Successor,
        origin: Origin,
    ) -> SearchResult<()> {
        let Some(keeper) = &mut self.keeper else { return Ok(()) };
        let step =
            if let Origin::Local { parent, .. } = origin { Some((parent.link, to.action)) } else { None };
        keeper.keep_rejected(worker, to.state, self.level, step)
    }

    /// Whether a key is new, or a candidate.
    #[inline]
    fn take(&mut self, worker: &mut impl Worker, key: Key) -> SearchResult<bool> {
        if self.room == 0 {
            self.reserve(worker)?;
        }
        let offer = self.seen().offer(key)?;
        self.room -= u64::from(offer != Offer::Known);
        Ok(offer == Offer::Taken)
    }

    /// What the seen set is told of the step that found a key.
    #[inline(always)]
    fn tag(&self, action: u32, origin: Origin) -> u32 {
        match (&self.prediction, origin) {
            (Some(prediction), Origin::Local { ordinal, .. }) => prediction.tag(action, ordinal),
            _ => action,
        }
    }

    /// Logs a key that has just been taken, and no more, if the search runs ahead and expects it to be old.
    #[inline(always)]
    fn holds_back(&mut self, key: Key, action: u32, origin: Origin) -> SearchResult<bool> {
        let tag = self.tag(action, origin);
        let is_held = self.prediction.as_ref().is_some_and(|prediction| prediction.holds_back(tag));
        if is_held && self.builder.hold_back(key, tag) >= self.search.setup.memory.chunk_states {
            self.log_held()?;
        }
        Ok(is_held)
    }

    fn log_held(&mut self) -> SearchResult<()> {
        Ok(self.seen.as_deref().map_or(Ok(()), |seen| self.builder.log_held(seen))?)
    }

    #[inline(always)]
    fn enqueue(&mut self, worker: &mut impl Worker, to: &Successor, origin: Origin) -> SearchResult<()> {
        // A model with effects is not run again for a trace: its states are kept, and links name the action.
        let step = |ordinal| if self.search.setup.needs.lockstep { to.action } else { ordinal };
        let link = origin.link().map(|(parent, ordinal)| (parent, step(ordinal)));
        self.builder.push(Key::of(to.fingerprint), self.tag(to.action, origin), link);
        self.save(worker, to)
    }

    #[inline(always)]
    fn save(&mut self, worker: &mut impl Worker, to: &Successor) -> SearchResult<()> {
        let (bytes, memory) = (worker.save(0, to.state), &self.search.setup.memory);
        if let Some(observation) = &mut self.observation {
            observation.state(worker, to, self.level);
        }
        if bytes >= memory.chunk_bytes || self.builder.states() >= memory.chunk_states {
            self.flush(worker)?;
        }
        Ok(())
    }

    /// Counts keys that have been taken, unless they are only candidates.
    fn count_found(&self, taken: &ChunkBuilder) {
        if !self.seen().is_deferring() {
            let by_action = taken.actions().iter().map(|action| (*action as usize, 1));
            lock(&self.search.monitor.stats).found(self.level, by_action);
        }
    }

    /// Finishes the chunk under way, and adds to the search's counts.
    #[inline(never)]
    pub fn flush(&mut self, worker: &mut impl Worker) -> SearchResult<()> {
        let (search, setup, states) = (self.search, &self.search.setup, &self.search.states);
        search.absorb(&mut self.stats);
        self.log_held()?;
        self.keeper.iter_mut().try_for_each(|keeper| keeper.flush(worker))?;
        self.observation.iter_mut().for_each(Observation::flush);
        let count = self.builder.states();
        if count == 0 {
            return Ok(());
        }
        self.count_found(&self.builder);
        self.chunk.clear();
        worker.finish_chunk(0, &mut self.chunk);
        let keep = !self.builder.has_links() || setup.needs.lockstep;
        if let Some(shard) = search.shard.as_ref().filter(|_| count as usize > self.builder.actions().len()) {
            self.ask_owners(shard, keep)?;
        } else {
            let seen = self.seen.as_deref().expect("a worker holds the seen set until its keys are logged");
            let lifo = setup.options.lifo;
            let label =
                ChunkLabel { level: self.level, below: if lifo { states.frontier.top() } else { (0, 0) } };
            let head = states.frontier.outlook(self.index).0;
            let offset = states.store.queue.push(seen, &mut self.builder, &self.chunk, label, keep, head)?;
            if lifo {
                states.frontier.set_top((offset, count));
            }
        }
        // A chunk of one huge state must not leave buffers of that size beyond the worker's share.
        if self.chunk.len() > setup.memory.worker_memory / 16 {
            (self.chunk, self.builder) = Default::default();
        }
        Ok(())
    }

    /// Tells a model in lockstep the totals, with the parent in hand and perhaps a new state.
    #[cold]
    pub fn observe(&mut self, worker: &mut impl Worker, is_new: bool) -> SearchResult<()> {
        self.search.absorb(&mut self.stats);
        let mut totals = lock(&self.search.monitor.stats).totals();
        let (unsaved, is_initial) = (u64::from(self.builder.states()), self.level == 1);
        let uncounted = unsaved + u64::from(is_new);
        totals.generated += self.generated_in_hand;
        totals.distinct += uncounted;
        totals.queued = (totals.queued + unsaved).saturating_sub(u64::from(!is_initial));
        totals.initial += if is_initial { uncounted } else { 0 };
        totals.depth = totals.depth.max(if uncounted > 0 { self.level } else { 0 });
        if worker.observe(&totals).is_break() { Err(Halt::EndedByModel) } else { Ok(()) }
    }

    #[inline(never)]
    fn reserve(&mut self, worker: &mut impl Worker) -> SearchResult<()> {
        loop {
            self.room = self.seen().reserve();
            if self.room > 0 {
                return Ok(());
            }
            self.search.states.crowded.store(true, Relaxed);
            self.make_room(worker)?;
        }
    }

    /// Call it now and then between two states, so that no worker waits long for the seen set.
    #[inline]
    pub fn yield_if_crowded(&mut self, worker: &mut impl Worker) -> SearchResult<()> {
        if self.search.states.crowded.load(Relaxed) { self.make_room(worker) } else { Ok(()) }
    }

    /// Returns once the candidates in a block of the queue have their verdicts.
    pub fn await_verdicts(&mut self, worker: &mut impl Worker, block: &Block) -> SearchResult<()> {
        while self.search.states.store.queue.must_wait(self.seen(), block)? {
            self.search.states.crowded.store(true, Relaxed);
            self.make_room(worker)?;
        }
        Ok(())
    }

    /// After work was dropped for want of memory: has the seen set shrink, and forget any key that the work took.
    pub fn rebuild_seen(&mut self, worker: &mut impl Worker) -> SearchResult<()> {
        self.search.states.must_rebuild.store(true, Relaxed);
        self.search.states.crowded.store(true, Relaxed);
        self.make_room(worker)
    }

    /// All workers come here when the set is crowded. The first one makes room, once the others have let go.
    #[cold]
    fn make_room(&mut self, worker: &mut impl Worker) -> SearchResult<()> {
        let Search { setup, control, states, monitor, .. } = self.search;
        if self.is_ahead() {
            return Err(Halt::Interrupted);
        }
        self.flush(worker)?;
        self.release_seen();
        let _blocked = setup.memory.budget.blocked();
        let exclusive = lock(&states.exclusive);
        let mut made = Ok(());
        if control.is_halted() {
            made = Err(Halt::Interrupted);
        } else if states.crowded.load(Relaxed) || states.must_rebuild.load(Relaxed) {
            states.crowded.store(true, Relaxed);
            made = states.maintain_seen(monitor, |seen| match states.must_rebuild.swap(false, Relaxed) {
                true => seen.forget_unlogged(&control.stop),
                false => seen.make_room(&control.stop),
            });
            // The next in turn must see the halt: after a failure the set cannot be used.
            made = made.map_err(|halt| control.halt(halt));
            states.crowded.store(made.is_err(), Relaxed);
        }
        drop(exclusive);
        self.hold_seen();
        made
    }
}
