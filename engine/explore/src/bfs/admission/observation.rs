//! Shows one worker's part of the state graph to the search's observer.

use std::sync::Mutex;

use trawl_storage::{StateRef, lock};

use crate::bfs::findings::Parent;
use crate::error::{Halt, SearchResult};
use crate::model::{Successor, Worker};
use crate::options::{Edge, Observer};

/// The chunk that a single state is saved in. The queue and the keeper have those below it.
const CHUNK: usize = 2;

pub struct Observation<'a, 'h> {
    shared: &'a Mutex<&'h mut (dyn Observer + Send)>,
    own: Option<Box<dyn Observer + 'h>>,
    wants_rejected: bool,
    /// The last state that had a step, and its fingerprint.
    parent: Option<((u64, StateRef), u128)>,
}

fn saved(worker: &mut impl Worker, state: u32) -> Vec<u8> {
    let mut chunk = Vec::new();
    worker.save(CHUNK, state);
    worker.finish_chunk(CHUNK, &mut chunk);
    chunk
}

impl<'a, 'h> Observation<'a, 'h> {
    pub fn new(shared: &'a Mutex<&'h mut (dyn Observer + Send)>) -> Self {
        let own = lock(shared).fork();
        let wants_rejected =
            own.as_ref().map_or_else(|| lock(shared).wants_rejected(), |own| own.wants_rejected());
        Self { shared, own, wants_rejected, parent: None }
    }

    fn show(&mut self, show: impl FnOnce(&mut dyn Observer)) {
        match &mut self.own {
            Some(own) => show(&mut **own),
            None => show(&mut **lock(self.shared)),
        }
    }

    #[inline(never)]
    pub fn state(&mut self, worker: &mut impl Worker, state: &Successor, level: u64) {
        self.show(|observer| observer.state(state.fingerprint, &saved(worker, state.state), level));
    }

    /// `level` is that of the successor, and `new` whether this step found it.
    #[inline(never)]
    pub fn step(
        &mut self,
        worker: &mut impl Worker,
        (parent, next): (Parent, &Successor),
        level: u64,
        new: bool,
    ) -> SearchResult<()> {
        if !next.admitted && !self.wants_rejected {
            return Ok(());
        }
        let mut fingerprint = |state| worker.fingerprint(state).map_err(|fault| Halt::of(&fault));
        let from = match self.parent {
            Some((name, from)) if name == (parent.offset, parent.link) => from,
            _ => self.parent.insert(((parent.offset, parent.link), fingerprint(parent.state)?)).1,
        };
        let to = if next.admitted { next.fingerprint } else { fingerprint(next.state)? };
        let edge = Edge { from, to, action: next.action, level, new, admitted: next.admitted };
        self.show(|observer| {
            observer.step(edge, &mut || [parent.state, next.state].map(|state| saved(worker, state)))
        });
        Ok(())
    }

    pub fn flush(&mut self) {
        self.show(|observer| observer.flush());
    }
}
