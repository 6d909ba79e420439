//! Admission on several hosts. The host that finds a state checks and keeps it, and the owner of its key says
//! whether it is new.

use std::ops::Range;

use trawl_storage::format::{Bits, OpenKeys, PendingChunk, Selection, Ticket};
use trawl_storage::{Chunk, ChunkBuilder, Key, Offer, lock};

use super::{Admission, Origin};
use crate::bfs::batch;
use crate::bfs::mail::{Answer, Question, Subject, add_key};
use crate::bfs::shard::Shard;
use crate::error::{Halt, SearchResult};
use crate::model::{Fault, Model, Successor, Worker};

/// How many keys ahead of its probe a bucket is fetched.
const LOOKAHEAD: usize = 16;

impl<M: Model> Admission<'_, '_, M> {
    /// Adds a state whose key another host owns to the chunk under way, unless that host has lately been asked.
    #[inline]
    pub(super) fn propose<W: Worker<Fault = M::Fault>>(
        &mut self,
        shard: &Shard,
        worker: &mut W,
        to: &Successor,
        origin: Origin,
    ) -> SearchResult<()> {
        let key = Key::of(to.fingerprint);
        if shard.sent.recent().holds(key) {
            return Ok(());
        } else if let Err(fault) = worker.check_state(to.state) {
            return self.send_suspect(shard, worker, to, origin, &fault);
        } else if !shard.sent.remember(key) {
            return Ok(());
        }
        // Nothing may drop the state now that its key counts as sent.
        add_key(&mut self.proposed, self.builder.states(), key, to.action);
        self.builder.push_link(origin.link());
        self.save(worker, to)
    }

    /// A state that fails its check may be old, or of an old class. Its owner admits it, and so finds out.
    #[cold]
    fn send_suspect(
        &self,
        shard: &Shard,
        worker: &mut impl Worker,
        to: &Successor,
        origin: Origin,
        fault: &M::Fault,
    ) -> SearchResult<()> {
        let key = Key::of(to.fingerprint);
        self.search.control.unless_stopped()?;
        let parent = match origin {
            _ if fault.should_retry() => return Err(Halt::of(fault)),
            Origin::Initial => unreachable!("a host admits only the initial states that it owns"),
            Origin::Local { parent, .. } => {
                Key::of(worker.fingerprint(parent.state).map_err(|fault| Halt::of(&fault))?)
            }
            Origin::Remote { parent, .. } => parent,
        };
        if shard.sent.remember(key) {
            shard.post_suspect(key, batch::of(worker, to, (parent, origin.link()), self.search.setup.needs));
            self.pause_if_full(shard);
        }
        Ok(())
    }

    /// Logs the finished chunk's links and this host's keys in it, and sets it aside until the others have answered.
    pub(super) fn ask_owners(&mut self, shard: &Shard, keep: bool) -> SearchResult<()> {
        let seen = self.seen.as_deref().expect("a worker holds the seen set until its keys are logged");
        let (live, ticket) = (Bits::all(self.builder.states()), self.builder.log_keys(seen)?);
        let links =
            self.search.states.store.queue.push_links(&mut self.builder, keep.then_some(&self.chunk))?;
        let take = |open: &mut OpenKeys| OpenKeys {
            states: open.states.split_off(0),
            keys: open.keys.split_off(0),
            actions: open.actions.split_off(0),
        };
        let open: Vec<_> =
            self.proposed.iter_mut().filter(|open| !open.states.is_empty()).map(take).collect();
        let ticket = ticket.map(|first| {
            let mut own = live.clone();
            open.iter().flat_map(|open| &open.states).for_each(|&state| own.clear(state));
            Ticket::new(shard.id.index, first, own.indices())
        });
        let (level, selection) = (self.level, Selection { live, tickets: ticket.into_iter().collect() });
        shard.inquire(PendingChunk { level, links, states: self.chunk.clone(), selection, open }, level - 1);
        self.pause_if_full(shard);
        Ok(())
    }

    fn pause_if_full(&self, shard: &Shard) {
        if shard.is_outbox_full() {
            self.search.control.pause();
        }
    }

    /// Sets these states of a queued chunk aside, until the owners have said what became of its tickets.
    pub fn redeem(&self, shard: &Shard, chunk: &Chunk<'_>, live: &[u32], part: Range<u32>) {
        shard.inquire(chunk.part(live, part), chunk.label.level);
        self.pause_if_full(shard);
    }

    /// Answers the other hosts, and queues the chunks that they have answered for.
    pub fn run_errands(&mut self, shard: &Shard, worker: &mut impl Worker) -> SearchResult<()> {
        let (next_question, next_chunk) =
            (|| lock(&shard.questions).pop_front(), || lock(&shard.pending).ready.pop_front());
        let mut taken = ChunkBuilder::default();
        while let Some((host, mut question)) = next_question() {
            let answered = self.answer(shard, worker, &mut taken, host, &mut question);
            answered.inspect_err(|_| lock(&shard.questions).push_front((host, question)))?;
        }
        while let Some(chunk) = next_chunk() {
            self.queue_answered(&chunk).inspect_err(|_| lock(&shard.pending).ready.push_front(chunk))?;
        }
        Ok(())
    }

    /// Takes the keys that it has answered for off the question. Keys are logged and answered for in one go, between
    /// two turns of the seen set to make room.
    fn answer(
        &mut self,
        shard: &Shard,
        worker: &mut impl Worker,
        taken: &mut ChunkBuilder,
        host: usize,
        Question { reference, level, subject }: &mut Question,
    ) -> SearchResult<()> {
        let (keys, actions) = match subject {
            Subject::Keys(keys, actions) => (keys, actions),
            &mut Subject::Ticket { first, count } => {
                assert_eq!(*level + 1, self.level, "a ticket is redeemed while its level is expanded");
                let (reference, mut new) = (*reference, Vec::new());
                self.seen().survivors(first, count, &mut new)?;
                shard.post_answer(host, Answer { reference, new: Bits::new(count, new), ticket: None });
                return Ok(());
            }
        };
        assert_eq!(*level, self.level, "a key is offered while its level is found");
        while !actions.is_empty() {
            self.yield_if_crowded(worker)?;
            if self.room == 0 {
                self.reserve(worker)?;
            }
            let (count, seen) = (actions.len().min(self.room as usize), self.seen());
            let (mut new, mut used) = (Bits::all(count as u32), 0);
            let asked = keys.as_chunks().0[..count].iter().map(Key::from_bytes);
            let mut ahead = asked.clone();
            ahead.by_ref().take(LOOKAHEAD).for_each(|key| seen.recent().prefetch(key));
            for ((at, key), &action) in (0..).zip(asked).zip(&*actions) {
                ahead.next().inspect(|key| seen.recent().prefetch(*key));
                let offer = seen.offer(key)?;
                used += u64::from(offer != Offer::Known);
                if offer == Offer::Taken { taken.push_key(key, action) } else { new.clear(at) }
            }
            self.count_found(taken);
            let ticket = taken.log_keys(seen)?;
            shard.post_answer(host, Answer { reference: *reference, new, ticket });
            self.room -= used;
            keys.drain(..count * Key::BYTES);
            actions.drain(..count);
        }
        Ok(())
    }

    fn queue_answered(&self, chunk: &PendingChunk) -> SearchResult<()> {
        let (states, mut live) = (&self.search.states, chunk.selection.live.indices());
        let Some(first) = live.next() else { return Ok(()) };
        let (is_due, head) = (chunk.level < self.level, states.frontier.outlook(self.index).0);
        let offset = states.store.queue.push_selected(chunk, is_due, head)?;
        if is_due {
            states.frontier.add_part(offset, first..live.last().unwrap_or(first) + 1);
        }
        Ok(())
    }
}
