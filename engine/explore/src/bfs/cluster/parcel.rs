//! Candidates on their way to the host that owns them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use trawl_storage::{Key, varint};

use super::GARBLED;
use crate::bfs::{FOREIGN, Halt, Step};
use crate::{Needs, Worker};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Parcel {
    /// A chunk.
    #[serde(with = "serde_bytes")]
    pub states: Vec<u8>,
    /// One for each state.
    #[serde(with = "serde_bytes")]
    pub notes: Vec<u8>,
}

/// What the owner needs to know of a candidate.
#[derive(Clone, Copy)]
pub(super) struct Note {
    pub key: Key,
    pub parent: Key,
    pub action: u32,
    /// See [`Worker::changes`].
    pub changes: u64,
}

/// A parcel under way. Its states are in one of the worker's chunks.
#[derive(Clone, Default)]
pub(super) struct Packer {
    notes: Vec<u8>,
    parent: Option<Key>,
    pub count: u32,
}

impl Packer {
    /// A parent is left out if it is the one before, and a key unless it is costly to compute.
    #[inline]
    pub fn add(&mut self, note: Note, needs: Needs) {
        let new_parent = self.parent.replace(note.parent) != Some(note.parent);
        varint::put(&mut self.notes, u64::from(note.action) << 1 | u64::from(new_parent));
        varint::put(&mut self.notes, note.changes);
        if new_parent {
            self.notes.extend_from_slice(&note.parent.to_bytes());
        }
        if needs.merges_states {
            self.notes.extend_from_slice(&note.key.to_bytes());
        }
        self.count += 1;
    }

    pub fn finish(&mut self, worker: &mut impl Worker, chunk: usize) -> Option<Parcel> {
        let Self { notes, count: 1.., .. } = std::mem::take(self) else { return None };
        let mut states = Vec::new();
        worker.finish_chunk(chunk, &mut states);
        Some(Parcel { states, notes })
    }
}

impl Parcel {
    /// Empties the worker's pool and loads the states, which lie at `level`.
    pub fn open(&self, worker: &mut impl Worker, needs: Needs, level: u64) -> Step<(Range<u32>, Vec<Note>)> {
        worker.truncate(0);
        let states = worker.load(&self.states, level).ok_or(FOREIGN)?;
        let (mut bytes, mut parent) = (&self.notes[..], None);
        let key = |bytes: &mut &[u8]| Some(Key::from_bytes(bytes.split_off(..Key::BYTES)?.first_chunk()?));
        let mut note = |state| {
            let (code, changes) = varint::take(&mut bytes).zip(varint::take(&mut bytes)).ok_or(GARBLED)?;
            if code & 1 == 1 {
                parent = key(&mut bytes);
            }
            let key = match needs.merges_states {
                true => key(&mut bytes).ok_or(GARBLED)?,
                // The sender had a fingerprint for it, so only a stop can keep it from having one here.
                false => Key::of(worker.fingerprint(state).map_err(|_| Halt::Interrupted)?),
            };
            Ok(Note { key, parent: parent.ok_or(GARBLED)?, action: (code >> 1) as u32, changes })
        };
        Ok((states.clone(), states.map(&mut note).collect::<Step<_>>()?))
    }
}
