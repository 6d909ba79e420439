//! One worker's part in a round: it deals with what other hosts have sent, then takes chunks of the frontier.

mod expand;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use trawl_storage::format::StateBatch;
use trawl_storage::{Key, StateRef, lock};

use self::expand::{Group, load_to_expand};
use super::admission::{Admission, Origin};
use super::batch::{self, Candidate};
use super::context::Search;
use super::findings::Parent;
use super::frontier::Source;
use super::shard::Shard;
use crate::error::{Error, FOREIGN, Halt, SearchResult};
use crate::model::{Model, Successor, Worker};
use crate::pool::load;

/// Work is tried again this often while the search as a whole gets no further.
const MOST_RETRIES: u32 = 64;
/// A round may last this much longer for a chunk to be finished, which would otherwise be loaded twice.
const GRACE: Duration = Duration::from_millis(4);

pub(super) struct SearchWorker<'a, 'h, M: Model + 'h> {
    search: &'a Search<'h, M>,
    index: usize,
    pub evaluator: M::Worker<'h>,
    admission: Admission<'a, 'h, M>,
    /// A parent that was left to let the outbox empty, and how many of its successors had been admitted.
    paused_at: Option<(u64, u32, u64)>,
    /// The monitor's tick when it last added its counts.
    tick: u64,
    /// Retries since the search had generated this many states.
    retries: (u64, u32),
    buffers: Option<Box<Buffers>>,
}

/// They are lent out while a chunk is expanded.
#[derive(Default)]
struct Buffers {
    unpacked: Vec<u8>,
    /// The indices of the chunk's states that proved new.
    live: Vec<u32>,
    group: Group,
}

impl<'a, 'h, M: Model> SearchWorker<'a, 'h, M> {
    pub fn new(search: &'a Search<'h, M>, index: usize) -> Self {
        let (evaluator, admission) = (search.setup.worker(index), Admission::new(search, index));
        Self { search, index, evaluator, admission, paused_at: None, tick: 0, retries: (0, 0), buffers: None }
    }

    /// Works until nothing is left to take or the round is paused. `on_claim` hears of each few states done.
    pub fn work(&mut self, on_claim: &mut dyn FnMut(u32)) {
        self.admission.hold_seen();
        let mut buffers = self.buffers.take().unwrap_or_default();
        let worked = loop {
            let worked = self.receive().and_then(|()| self.take_chunks(&mut buffers, on_claim));
            // This returns what the evaluator has borrowed, which others may be waiting for.
            self.evaluator.truncate(0);
            if worked.is_err() {
                self.admission.abandon_parent();
            }
            if self.admission.is_ahead() && worked.as_ref().is_err_and(Halt::is_harmless) {
                self.search.states.fail_ahead();
                self.search.control.pause();
                break Ok(());
            }
            let Err(Halt::Retry(why)) = worked else { break worked };
            if let failed @ Err(_) = self.prepare_retry(why) {
                break failed;
            }
        };
        self.buffers = Some(buffers);
        let flushed = [self.admission.flush_graph(), self.admission.flush(&mut self.evaluator)];
        for halt in [worked].into_iter().chain(flushed).filter_map(Result::err) {
            self.search.control.halt(halt);
        }
        self.admission.release_seen();
    }

    /// Has the seen set give memory back, outside a round.
    pub fn make_way(&mut self, why: String) -> SearchResult<()> {
        self.admission.hold_seen();
        let made = self.prepare_retry(why);
        self.admission.release_seen();
        made
    }

    fn prepare_retry(&mut self, why: String) -> SearchResult<()> {
        if let Some(shard) = &self.search.shard {
            shard.retried_in.store(self.search.states.frontier.level(), Relaxed);
        }
        self.admission.rebuild_seen(&mut self.evaluator)?;
        let generated = lock(&self.search.monitor.stats).generated;
        self.retries = (generated, if self.retries.0 == generated { self.retries.1 + 1 } else { 1 });
        if self.retries.1 > MOST_RETRIES { Err(Error::Load(why).into()) } else { Ok(()) }
    }

    /// Empties the inbox whatever the time, so that what waits there never exceeds one round's worth.
    fn receive(&mut self) -> SearchResult<()> {
        let Some(shard) = &self.search.shard else { return Ok(()) };
        self.admission.level = self.search.states.frontier.level() + 1;
        // A resumed host may be enumerating the initial states, while the others have gone on to their successors.
        if self.admission.level == 1 {
            return Ok(());
        }
        self.admission.run_errands(shard, &mut self.evaluator)?;
        let next = || lock(&shard.inbox).pop();
        while let Some(batch) = next() {
            // To admit a candidate twice does no harm.
            self.admit_batch(shard, &batch).inspect_err(|_| lock(&shard.inbox).push(batch))?;
        }
        Ok(())
    }

    fn admit_batch(&mut self, shard: &Shard, batch: &StateBatch) -> SearchResult<()> {
        let Self { evaluator, admission, search, .. } = self;
        let (states, candidates) = batch::open(batch, evaluator, search.setup.needs, admission.level)?;
        // States without links cannot share a chunk with others.
        admission.flush(evaluator)?;
        if candidates.iter().any(|candidate| candidate.link.is_none()) {
            let pairs: Vec<_> =
                candidates.iter().flat_map(|to| [to.key, to.parent].map(Key::to_bytes)).collect();
            shard.lineage.append(&search.states.store.lineage, admission.level, pairs.as_flattened())?;
        }
        for (Candidate { key, parent, link, action, changes }, state) in candidates.into_iter().zip(states) {
            admission.yield_if_crowded(evaluator)?;
            evaluator.set_changes(state, changes);
            let to = Successor { fingerprint: key.word(), state, action, weight: 0, admitted: true };
            admission.admit(evaluator, &to, Origin::Remote { parent, link })?;
        }
        admission.flush(evaluator)
    }

    /// On a cluster, ends the round if it has been over for this long.
    fn pause_if_overdue(&self, grace: Duration) {
        let Search { shard, monitor, control, .. } = self.search;
        if shard
            .as_ref()
            .is_some_and(|shard| shard.round_is_over(monitor.began.elapsed().saturating_sub(grace)))
        {
            control.pause();
        }
    }

    fn take_chunks(&mut self, buffers: &mut Buffers, on_claim: &mut dyn FnMut(u32)) -> SearchResult<()> {
        let (search, lifo) = (self.search, self.search.setup.options.lifo);
        let (queue, frontier) = (&search.states.store.queue, &search.states.frontier);
        let (Buffers { unpacked, live, group }, oldest_chunk) = (buffers, &search.findings.oldest_chunk);
        // It starts at nothing, so every round takes up some of what a pause has left in idle slots.
        let mut load_cost = 0.0;
        while !search.is_paused()
            && let Some((source, is_untouched)) =
                frontier.next(self.index, queue.chunks(), oldest_chunk.load(Relaxed), load_cost)?
        {
            let began = Instant::now();
            self.evaluator.truncate(0);
            let (states, queued) = match &source {
                Source::Enumerated(chunk) => {
                    let states = load(&mut self.evaluator, chunk, 1)?;
                    live.clear();
                    live.extend(0..states.len() as u32);
                    (states, None)
                }
                Source::Queued(block) => {
                    self.admission.await_verdicts(&mut self.evaluator, block)?;
                    let mut chunk = queue.open(self.admission.seen(), block, unpacked, live)?;
                    if let Some(shard) = &search.shard {
                        shard.lineage.anchor(queue, &mut chunk)?;
                        if !chunk.tickets.is_empty() {
                            self.admission.redeem(shard, &chunk, live, frontier.claim_all(self.index));
                            continue;
                        }
                    }
                    if let Some(keeper) = self.admission.keeper.as_ref().filter(|_| is_untouched) {
                        keeper.keep_chunk(&chunk, live)?;
                    }
                    if lifo && frontier.top() == (block.offset, 0) {
                        frontier.set_top(chunk.label.below);
                    }
                    self.admission.level = chunk.label.level + 1;
                    let states =
                        load_to_expand(search, &mut self.evaluator, chunk.states, chunk.label.level)?;
                    if states.len() != chunk.count as usize {
                        return Err(FOREIGN.into());
                    }
                    (states, Some((block.offset, chunk.links)))
                }
            };
            if unpacked.len() > search.setup.memory.worker_memory / 16 {
                *unpacked = Vec::new();
            }
            let (loading, mut done) = (began.elapsed(), 0);
            let (offset, chunk) = queued.unwrap_or_default();
            let first = Parent { link: StateRef { chunk, index: 0 }, offset, state: states.start };
            while let claim = frontier.claim(self.index, states.len() as u32)
                && !claim.is_empty()
            {
                let at = |index| live.partition_point(|live| *live < index);
                let mut rest = &live[at(claim.start)..at(claim.end)];
                let outcome = self.do_claim(first, &mut rest, queued.is_none(), group);
                if let Some(index) = rest.first() {
                    frontier.give_back(self.index, *index);
                    return outcome;
                }
                outcome?;
                on_claim(claim.len() as u32);
                done += claim.len();
                self.pause_if_overdue(GRACE);
            }
            self.pause_if_overdue(Duration::ZERO);
            if done > 0 {
                let expanding = began.elapsed() - loading;
                load_cost = loading.div_duration_f64(expanding) * done as f64 / states.len() as f64;
            }
            if lifo {
                self.admission.flush(&mut self.evaluator)?;
            }
        }
        Ok(())
    }

    /// Takes each index off `rest` once its state is done with.
    fn do_claim(
        &mut self,
        first: Parent,
        rest: &mut &[u32],
        are_initial: bool,
        group: &mut Group,
    ) -> SearchResult<()> {
        let (search, pooled) = (self.search, self.evaluator.pooled());
        while !rest.is_empty() && !search.is_paused() {
            self.admission.yield_if_crowded(&mut self.evaluator)?;
            if are_initial {
                self.admit_initial(first, rest, group)?
            } else {
                self.expand(first, rest, group)?
            }
            self.evaluator.end_group(pooled);
            let tick = search.monitor.tick.load(Relaxed);
            if std::mem::replace(&mut self.tick, tick) != tick
                || search.setup.options.tuning.checkpoint_states.is_some()
            {
                search.absorb(&mut self.admission.stats);
                self.pause_if_overdue(GRACE);
            }
        }
        Ok(())
    }
}
