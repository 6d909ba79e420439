//! Candidates on their way to the host that owns them.

use std::ops::Range;

use trawl_storage::format::StateBatch;
use trawl_storage::{Key, varint};

use crate::error::{GARBLED, Halt, SearchResult};
use crate::model::{Needs, Skipping, Worker};
use crate::pool::load_lean;

/// What the owner needs to know of a candidate.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub key: Key,
    pub parent: Key,
    pub action: u32,
    /// See [`Worker::changes`].
    pub changes: u64,
}

/// A batch under way. Its states are in one of the worker's chunks.
#[derive(Clone, Default)]
pub(super) struct BatchBuilder {
    notes: Vec<u8>,
    parent: Option<Key>,
    pub count: u32,
}

impl BatchBuilder {
    /// A parent is left out if it is the one before, and a key unless it is costly to compute.
    #[inline]
    pub fn add(&mut self, candidate: Candidate, needs: Needs) {
        let new_parent = self.parent.replace(candidate.parent) != Some(candidate.parent);
        varint::put(&mut self.notes, u64::from(candidate.action) << 1 | u64::from(new_parent));
        varint::put(&mut self.notes, candidate.changes);
        if new_parent {
            self.notes.extend_from_slice(&candidate.parent.to_bytes());
        }
        if needs.merges_states {
            self.notes.extend_from_slice(&candidate.key.to_bytes());
        }
        self.count += 1;
    }

    pub fn finish(&mut self, worker: &mut impl Worker, chunk: usize) -> Option<StateBatch> {
        let Self { notes, count: 1.., .. } = std::mem::take(self) else { return None };
        let mut states = Vec::new();
        worker.finish_chunk(chunk, &mut states);
        Some(StateBatch { states, notes })
    }
}

/// Empties the worker's pool and loads the states, which lie at `level`.
pub(super) fn open(
    batch: &StateBatch,
    worker: &mut impl Worker,
    needs: Needs,
    level: u64,
) -> SearchResult<(Range<u32>, Vec<Candidate>)> {
    worker.truncate(0);
    let states = load_lean(worker, &batch.states, level, Skipping::Never)?;
    let (mut bytes, mut parent) = (&batch.notes[..], None);
    let key = |bytes: &mut &[u8]| Some(Key::from_bytes(bytes.split_off(..Key::BYTES)?.first_chunk()?));
    let mut candidate = |state| {
        let (code, changes) = varint::take(&mut bytes).zip(varint::take(&mut bytes)).ok_or(GARBLED)?;
        if code & 1 == 1 {
            parent = key(&mut bytes);
        }
        let key = match needs.merges_states {
            true => key(&mut bytes).ok_or(GARBLED)?,
            false => Key::of(worker.fingerprint(state).map_err(|fault| Halt::of(&fault))?),
        };
        Ok(Candidate { key, parent: parent.ok_or(GARBLED)?, action: (code >> 1) as u32, changes })
    };
    Ok((states.clone(), states.map(&mut candidate).collect::<SearchResult<_>>()?))
}
