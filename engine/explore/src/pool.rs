//! Operations on a worker's pool of states that every kind of search needs.

use std::ops::{ControlFlow, Range};

use crate::error::{FOREIGN, Halt, SearchResult};
use crate::model::{Skipping, Successor, TraceStep, Worker};

/// [`Worker::load`], with a shortage of memory told apart from foreign bytes.
pub(crate) fn load(worker: &mut impl Worker, chunk: &[u8], level: u64) -> SearchResult<Range<u32>> {
    worker.load(chunk, level).ok_or_else(|| why_not_loaded(worker))
}

/// Likewise for [`Worker::load_lean`].
pub(crate) fn load_lean(
    worker: &mut impl Worker,
    chunk: &[u8],
    level: u64,
    skipping: Skipping,
) -> SearchResult<Range<u32>> {
    worker.load_lean(chunk, level, skipping).ok_or_else(|| why_not_loaded(worker))
}

fn why_not_loaded(worker: &mut impl Worker) -> Halt {
    worker.load_fault().map_or(FOREIGN.into(), |fault| Halt::of(&fault))
}

/// Loads a chunk that holds one state.
pub(crate) fn load_one(worker: &mut impl Worker, chunk: &[u8], level: u64) -> SearchResult<u32> {
    Ok(load(worker, chunk, level)?.next().ok_or(FOREIGN)?)
}

/// A chunk that holds one pooled state. The worker must have no chunk under way.
pub(crate) fn chunk_of(worker: &mut impl Worker, state: u32) -> Vec<u8> {
    let mut chunk = Vec::new();
    worker.save(0, state);
    worker.finish_chunk(0, &mut chunk);
    chunk
}

pub(crate) fn step_to(worker: &mut impl Worker, to: &Successor) -> TraceStep {
    TraceStep { state: chunk_of(worker, to.state), action: Some(to.action) }
}

/// Shows `visit` a state's successors in order, in bounded memory, until it returns something. A fault of
/// the expansion counts only if nothing was returned before it. The caller truncates the pool.
pub(crate) fn find_successor<W: Worker, T>(
    worker: &mut W,
    state: u32,
    mut visit: impl FnMut(&mut W, &Successor) -> Option<T>,
) -> Result<Option<T>, W::Fault> {
    let (mut last_batch, mut found) = (Vec::new(), None);
    let expanded = worker.expand_in_batches(state, &mut last_batch, &mut |worker, batch| {
        found = batch.iter().find_map(|to| visit(worker, to));
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    match found.or_else(|| last_batch.iter().find_map(|to| visit(worker, to))) {
        None => expanded.map(|()| None),
        found => Ok(found),
    }
}
