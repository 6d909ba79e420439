//! One worker's part in a level: it takes chunks, and writes the chunks of the next level.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{PoisonError, RwLockReadGuard};
use std::time::Instant;

use trawl_storage::{Draft, Key, Label, Offer, Place, Seen, lock};

use super::cluster::Courier;
use super::expand::Group;
use super::finding::{FOREIGN, Parent};
use super::frontier::Source;
use super::ledger::Tally;
use super::{Halt, Shared, Step};
use crate::graph::Recorder;
use crate::{Model, Phase, Worker};

pub(super) struct Hand<'a, 'h, M: Model + 'a> {
    pub shared: &'a Shared<'h, M>,
    pub index: usize,
    pub worker: M::Worker<'a>,
    /// The level of the states that it finds.
    pub level: u64,
    pub tally: Tally,
    pub draft: Draft,
    /// If the state graph is recorded: its block under way, and room for the atoms of a state and a step.
    pub graph: Option<(Recorder, Vec<u64>, Vec<u64>)>,
    pub courier: Courier,
    /// The last chunk that it wrote.
    pub chunk: Vec<u8>,
    /// Held all through a round, but for the moments when the set makes room.
    seen: Option<RwLockReadGuard<'a, Seen>>,
    room: u64,
    tick: u64,
    spare: Option<Box<Spare>>,
}

/// Buffers that are lent out while a chunk is expanded.
#[derive(Default)]
struct Spare {
    unpacked: Vec<u8>,
    live: Vec<u32>,
    group: Group,
}

impl<'a, 'h, M: Model> Hand<'a, 'h, M> {
    pub fn new(shared: &'a Shared<'h, M>, index: usize) -> Self {
        Self {
            shared,
            index,
            worker: shared.model.worker(index, shared.budget.worker_memory),
            level: 1,
            tally: Tally::new(shared.model.actions()),
            draft: Draft::default(),
            graph: shared.layout().map(|layout| (Recorder::new(layout), layout.words().0, layout.words().1)),
            courier: Courier::default(),
            chunk: Vec::new(),
            seen: None,
            room: 0,
            tick: 0,
            spare: None,
        }
    }

    #[inline(always)]
    pub fn seen(&self) -> &Seen {
        self.seen.as_deref().expect("a worker holds the seen set while it works")
    }

    /// Works until nothing is left to take or the round is paused. `claimed` hears of each few states done.
    pub fn work(&mut self, claimed: &mut dyn FnMut(u32)) {
        self.seen = Some(self.shared.seen.read().unwrap_or_else(PoisonError::into_inner));
        let mut spare = self.spare.take().unwrap_or_default();
        let share = self.shared.share.as_ref();
        let received = share.map_or(Ok(()), |share| self.receive(share));
        let worked = received.and_then(|()| self.take_chunks(&mut spare, claimed));
        self.spare = Some(spare);
        share.into_iter().for_each(|share| self.post_all(share));
        for halt in [worked, self.flush_graph(), self.flush()].into_iter().filter_map(Result::err) {
            self.shared.halt(halt);
        }
        self.let_go();
        self.worker.truncate(0);
    }

    fn take_chunks(&mut self, spare: &mut Spare, claimed: &mut dyn FnMut(u32)) -> Step<()> {
        let shared = self.shared;
        let (queue, frontier) = (&shared.store.queue, &shared.frontier);
        // It starts at nothing, so every round takes up some of what a pause has left in idle slots.
        let mut load_cost = 0.0;
        while !shared.is_paused()
            && let Some(source) =
                frontier.next(self.index, queue.chunks(), shared.redo.load(Relaxed), load_cost)?
        {
            let began = Instant::now();
            self.worker.truncate(0);
            let (states, queued) = match &source {
                Source::Enumerated(chunk) => {
                    let states = self.worker.load(chunk, 1).ok_or(FOREIGN)?;
                    spare.live.clear();
                    spare.live.extend(0..states.len() as u32);
                    (states, None)
                }
                Source::Queued(block) => {
                    let chunk = queue.open(self.seen(), block, &mut spare.unpacked, &mut spare.live)?;
                    if shared.options.lifo && frontier.top() == (block.offset, 0) {
                        frontier.set_top(chunk.label.below);
                    }
                    self.level = chunk.label.level + 1;
                    let states = self.worker.load(chunk.states, chunk.label.level);
                    let states =
                        states.filter(|states| states.len() == block.items as usize).ok_or(FOREIGN)?;
                    (states, Some((block.offset, chunk.links)))
                }
            };
            let (loading, mut done) = (began.elapsed(), 0);
            let (offset, chunk) = queued.unwrap_or_default();
            let first = Parent { place: Place { chunk, index: 0 }, offset, state: states.start };
            while let claim = frontier.claim(self.index, states.len() as u32)
                && !claim.is_empty()
            {
                let at = |index| spare.live.partition_point(|live| *live < index);
                let mut rest = &spare.live[at(claim.start)..at(claim.end)];
                let outcome = self.do_claim(first, &mut rest, queued.is_none(), &mut spare.group);
                if let Some(index) = rest.first() {
                    frontier.give_back(self.index, *index);
                    return outcome;
                }
                outcome?;
                claimed(claim.len() as u32);
                done += claim.len();
                if shared.share.as_ref().is_some_and(|share| share.round_is_over(shared.began.elapsed())) {
                    shared.pause.store(true, SeqCst);
                }
            }
            if done > 0 {
                let expanding = began.elapsed() - loading;
                load_cost = loading.div_duration_f64(expanding) * done as f64 / states.len() as f64;
            }
            if shared.options.lifo {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Takes each index off `rest` once its state is done with.
    fn do_claim(&mut self, first: Parent, rest: &mut &[u32], initial: bool, group: &mut Group) -> Step<()> {
        let (shared, pooled) = (self.shared, self.worker.pooled());
        while !rest.is_empty() && !shared.is_paused() {
            if shared.crowded.load(Relaxed) {
                self.make_room()?;
            }
            if initial {
                self.admit(first, rest, group)?
            } else {
                self.expand(first, rest, group)?
            }
            self.worker.truncate(pooled);
            let tick = shared.tick.load(Relaxed);
            if std::mem::replace(&mut self.tick, tick) != tick
                || shared.options.tuning.checkpoint_states.is_some()
            {
                shared.absorb(&mut self.tally);
            }
        }
        Ok(())
    }

    /// Whether a key is new, or a candidate. If so it must be saved, or the search must end.
    #[inline]
    pub fn take(&mut self, key: Key) -> Step<bool> {
        if self.room == 0 {
            self.reserve()?;
        }
        let offer = self.seen().offer(key)?;
        self.room -= u64::from(offer != Offer::Known);
        Ok(offer == Offer::Taken)
    }

    /// Queues a state whose key was taken. `from` is its parent, and its place among that one's successors.
    #[inline]
    pub fn save(
        &mut self,
        state: u32,
        fingerprint: u128,
        action: u32,
        from: Option<(Place, u32)>,
    ) -> Step<()> {
        let shared = self.shared;
        // A model with effects is not run again for a trace: its states are kept, and links name the action.
        let from = from.map(|(place, ordinal)| (place, if shared.needs.lockstep { action } else { ordinal }));
        self.draft.push(Key::of(fingerprint), action, from);
        let bytes = self.worker.save(0, state);
        if let Some(observer) = &shared.observer {
            self.flush()?;
            lock(observer).state(fingerprint, &self.chunk, self.level);
        } else if bytes >= shared.budget.chunk_bytes || self.draft.states() >= shared.budget.chunk_states {
            self.flush()?;
        }
        Ok(())
    }

    /// Finishes the chunk under way, and adds to the search's counts.
    #[inline(never)]
    pub fn flush(&mut self) -> Step<()> {
        let shared = self.shared;
        let Some(seen) = self.seen.as_deref() else { return Ok(()) };
        shared.absorb(&mut self.tally);
        let states = self.draft.states();
        if states == 0 {
            return Ok(());
        }
        if !seen.is_deferring() {
            lock(&shared.ledger)
                .found(self.level, self.draft.actions().iter().map(|action| (*action as usize, 1)));
        }
        self.chunk.clear();
        self.worker.finish_chunk(0, &mut self.chunk);
        if let Some(share) = &shared.share {
            self.flush_lineage(share)?;
        }
        let seen = self.seen.as_deref().ok_or(Halt::Interrupted)?;
        let lifo = shared.options.lifo;
        let label = Label { level: self.level, below: if lifo { shared.frontier.top() } else { (0, 0) } };
        let (keep, head) = (self.level == 1 || shared.needs.lockstep, shared.frontier.outlook(self.index).0);
        let offset = shared.store.queue.push(seen, &mut self.draft, &self.chunk, label, keep, head)?;
        if lifo {
            shared.frontier.set_top((offset, states));
        }
        Ok(())
    }

    /// Finishes the state graph's block under way. Of several hosts, the first gathers the graph.
    pub fn flush_graph(&mut self) -> Step<()> {
        let (shared, Some((recorder, ..))) = (self.shared, &mut self.graph) else { return Ok(()) };
        Ok(recorder.flush(|block, nodes| {
            match shared.share.as_ref().filter(|share| share.seat.index > 0) {
                Some(share) => drop(shared.pause.fetch_or(share.post_graph(block, nodes), SeqCst)),
                None => drop(shared.store.graph.append(block, nodes)?),
            }
            Ok(())
        })?)
    }

    #[inline(never)]
    fn reserve(&mut self) -> Step<()> {
        loop {
            self.room = self.seen().reserve();
            if self.room > 0 {
                return Ok(());
            }
            self.shared.crowded.store(true, Relaxed);
            self.make_room()?;
        }
    }

    fn let_go(&mut self) {
        if let Some(seen) = self.seen.take() {
            seen.refund(std::mem::take(&mut self.room));
        }
    }

    /// All workers come here when the set is crowded. The first one makes room, once the others have let go.
    #[cold]
    pub fn make_room(&mut self) -> Step<()> {
        let shared = self.shared;
        self.flush()?;
        self.let_go();
        let turn = lock(&shared.turn);
        let mut made = Ok(());
        if shared.is_halted() {
            made = Err(Halt::Interrupted);
        } else if shared.crowded.load(Relaxed) {
            made = shared.with_seen(Phase::Settling, self.level, |seen| seen.make_room(&shared.options.stop));
            // The next in turn must see the halt: after a failure the set cannot be used.
            made = made.map_err(|halt| shared.halt(halt));
            shared.crowded.store(made.is_err(), Relaxed);
        }
        drop(turn);
        self.seen = Some(shared.seen.read().unwrap_or_else(PoisonError::into_inner));
        made
    }
}
