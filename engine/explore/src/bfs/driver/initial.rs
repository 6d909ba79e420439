//! Level 0: worker 0 enumerates the initial states, while the others admit the batch before.
//!
//! Every host enumerates them all, so none has to travel. A resumed search starts the enumeration again, and the
//! seen set knows those that it has had.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use trawl_storage::lock;

use super::Driver;
use crate::bfs::findings::{Check, Evidence, Finding, Precedence};
use crate::error::{Halt, SearchResult};
use crate::model::{Fault, Model};

/// A slow enumeration hands its states over this often.
const HAND_OVER_EVERY: Duration = Duration::from_millis(10);

impl<M: Model> Driver<'_, '_, '_, M> {
    pub(super) fn enumerate(&mut self) -> SearchResult<()> {
        let search = self.search;
        loop {
            let mut stats = lock(&search.monitor.stats);
            search.findings.initial_reported.fetch_max(stats.generated - stats.expanded, Relaxed);
            stats.generated = stats.expanded;
            drop(stats);
            let Some(fault) = self.enumerate_once()? else { return Ok(()) };
            if fault.should_retry() && !search.setup.needs.lockstep {
                self.worker.make_way(fault.message())?;
                continue;
            }
            // It has no trace, and any fault of a state that came before it takes precedence.
            let precedence = Precedence {
                is_error: true,
                level: u64::MAX,
                length: u64::MAX,
                rank: fault.rank(),
                last: 0,
                parent: 0,
            };
            let (message, check) = (Some(fault.message()), Check::Initial);
            let evidence = Evidence { precedence, check, message, link: None, parent: None, last: None };
            let finding =
                Finding { evidence, fault: Some(fault), parent: None, received: None, is_new: false };
            search.findings.offer(finding, search.setup.options.first_found);
            return Ok(());
        }
    }

    fn enumerate_once(&mut self) -> SearchResult<Option<M::Fault>> {
        let (search, setup, frontier) = (self.search, &self.search.setup, &self.search.states.frontier);
        // In order, a count says which states have had their violations reported.
        let in_order = setup.memory.workers == 1 || setup.options.keep_going;
        let most = if in_order { 0 } else { setup.memory.storage.buffer * setup.memory.workers / 2 };
        let (mut batch, mut bytes, mut admitted) = (Vec::<Arc<[u8]>>::new(), 0, Ok(()));
        let mut handed = Instant::now();
        let enumerated = setup.model.initial_states(setup.memory.worker_memory, &mut |chunk| {
            batch.push(chunk.into());
            bytes += chunk.len();
            if bytes >= most || handed.elapsed() > HAND_OVER_EVERY {
                admitted = self.admit_enumerated(in_order);
                frontier.add_enumerated(batch.drain(..));
                (bytes, handed) = (0, Instant::now());
                if admitted.is_ok() && in_order {
                    admitted = self.admit_enumerated(in_order);
                } else if admitted.is_ok() {
                    self.threads.invite();
                }
            }
            if admitted.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        admitted?;
        // An interrupted enumeration may end early, with a fault or without.
        search.control.unless_stopped()?;
        frontier.add_enumerated(batch.into_iter());
        self.admit_enumerated(in_order)?;
        Ok(enumerated.err())
    }

    /// Works until the frontier is empty, with checkpoints on the way.
    fn admit_enumerated(&mut self, in_order: bool) -> SearchResult<()> {
        let (search, control) = (self.search, &self.search.control);
        loop {
            if in_order {
                self.worker.work(&mut |_| {})
            } else {
                self.threads.round(&mut self.worker)
            }
            control.unpause();
            if control.is_halted() || control.is_stopped() || search.states.store.is_nearly_full() {
                return Err(Halt::Interrupted);
            } else if search.shard.is_none() && control.clear_checkpoint_due() {
                search.checkpoint_alone()?;
            }
            if search.states.frontier.is_empty() {
                return Ok(());
            }
        }
    }
}
