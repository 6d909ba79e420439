//! Adds the states that a worker expands to the state graph.

use trawl_storage::Key;

use super::{Admission, Origin, Site};
use crate::bfs::findings::{Check, Parent};
use crate::bfs::setup::Goal;
use crate::error::SearchResult;
use crate::memory::Meter;
use crate::model::{Model, Successor, Worker};

impl<M: Model> Admission<'_, '_, M> {
    /// Records a batch of a parent's steps, and with the last batch the parent. One that has met a fault is
    /// left out, since it is expanded again or the search ends.
    #[inline]
    pub fn record<W: Worker<Fault = M::Fault>>(
        &mut self,
        worker: &mut W,
        parent: Parent,
        batch: &[Successor],
        is_last: bool,
    ) -> SearchResult<()> {
        if self.graph.is_none() || self.has_faulted() {
            return Ok(());
        }
        match self.label(worker, parent, batch, is_last) {
            Ok(true) => self.flush_graph(),
            Ok(false) => Ok(()),
            Err((fault, last)) => {
                let site = Site {
                    check: Check::Atom,
                    origin: Origin::Local { parent, ordinal: 0 },
                    last,
                    is_new: false,
                };
                self.report_fault(worker, Some(fault), site).map(drop)
            }
        }
    }

    /// Says whether the recorder's block is full. A fault comes with the step that it was met on.
    fn label<W: Worker>(
        &mut self,
        worker: &mut W,
        parent: Parent,
        batch: &[Successor],
        is_last: bool,
    ) -> Result<bool, (W::Fault, Option<Successor>)> {
        let (setup, from) = (&self.search.setup, parent.state);
        let Some((recorder, labels)) = &mut self.graph else { return Ok(false) };
        let fingerprint = worker.fingerprint(from).map_err(|fault| (fault, None))?;
        // For liveness every state can stutter, so a step that changes nothing adds nothing.
        let stutters = matches!(setup.goal, Goal::Liveness(_)) && !setup.needs.merges_states;
        labels.label_state(worker, from).map_err(|fault| (fault, None))?;
        // Neither does a second way to the same state. This finds most of those.
        let mut recent = [u32::MAX; 64];
        for (to, at) in batch.iter().zip(0..).filter(|(to, _)| to.admitted) {
            let before = std::mem::replace(&mut recent[to.fingerprint as usize % 64], at);
            let repeats = batch.get(before as usize).is_some_and(|other| other.fingerprint == to.fingerprint);
            if !(stutters && (repeats || to.fingerprint == fingerprint)) {
                labels.label_step(worker, from, to.state).map_err(|fault| (fault, Some(*to)))?;
                recorder.edge(Key::of(to.fingerprint), &labels.step);
            }
        }
        if !is_last {
            return Ok(false);
        }
        labels.label_step(worker, from, from).map_err(|fault| (fault, None))?;
        let is_initial = self.level == 2;
        let link = (is_initial || !setup.replays_exactly()).then_some(parent.link);
        Ok(recorder.end_node(Key::of(fingerprint), is_initial, link, &labels.state, &labels.step))
    }

    /// Keeps the edges of a parent with very many within the budget, by dropping repeats whenever they have doubled.
    pub fn compact_edges(&mut self, meter: &mut Meter) -> SearchResult<()> {
        // The vector's slack, and what sorting takes.
        const OVERHEAD: usize = 6;
        if let Some((recorder, _)) = &mut self.graph
            && OVERHEAD * recorder.open_bytes() > meter.used()
        {
            meter.set(2 * OVERHEAD * recorder.deduplicate_edges())?;
        }
        Ok(())
    }

    pub(super) fn discard_edges(&mut self) {
        self.graph.iter_mut().for_each(|(recorder, _)| recorder.discard_edges());
    }

    /// Finishes the state graph's block under way. Of several hosts, the first gathers the graph.
    pub fn flush_graph(&mut self) -> SearchResult<()> {
        let (search, Some((recorder, _))) = (self.search, &mut self.graph) else { return Ok(()) };
        Ok(recorder.flush(|block, nodes| {
            let Some(shard) = search.shard.as_ref().filter(|shard| shard.id.index > 0) else {
                return search.states.store.graph.append(block, nodes).map(drop);
            };
            shard.post_graph(block, nodes);
            if shard.is_outbox_full() {
                search.control.pause();
            }
            Ok(())
        })?)
    }
}
