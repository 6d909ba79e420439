//! Whole states on their way to the host that owns their keys.

use std::ops::Range;

use trawl_storage::format::StateBatch;
use trawl_storage::{Key, StateRef, varint};

use crate::error::{GARBLED, Halt, SearchResult};
use crate::model::{Needs, Successor, Worker};
use crate::pool::load;

/// The worker's chunk for a batch. Chunk 0 may be under way.
const CHUNK: usize = 1;

/// What the owner needs to know of a state.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub key: Key,
    pub parent: Key,
    /// The parent and the state's place among its successors. Format 1 has none.
    pub link: Option<(StateRef, u32)>,
    pub action: u32,
    /// See [`Worker::changes`].
    pub changes: u64,
}

/// A batch of one state. Its key is left out unless it is costly to compute.
pub(super) fn of(
    worker: &mut impl Worker,
    to: &Successor,
    (parent, link): (Key, Option<(StateRef, u32)>),
    needs: Needs,
) -> StateBatch {
    let (mut states, mut notes) = (Vec::new(), Vec::new());
    varint::put(&mut notes, u64::from(to.action) << 1 | u64::from(link.is_none()));
    varint::put(&mut notes, worker.changes(to.state));
    for number in
        link.iter().flat_map(|&(parent, ordinal)| [parent.chunk, parent.index.into(), ordinal.into()])
    {
        varint::put(&mut notes, number);
    }
    notes.extend(parent.to_bytes());
    if needs.merges_states {
        notes.extend(Key::of(to.fingerprint).to_bytes());
    }
    worker.save(CHUNK, to.state);
    worker.finish_chunk(CHUNK, &mut states);
    StateBatch { states, notes }
}

/// Empties the worker's pool and loads the states, which lie at `level`. A batch of format 1 may have many.
/// There the bit below the action says that a parent's key follows, which is left out if it is the one before. A
/// first state without that bit has a link and then the key.
pub(super) fn open(
    batch: &StateBatch,
    worker: &mut impl Worker,
    needs: Needs,
    level: u64,
) -> SearchResult<(Range<u32>, Vec<Candidate>)> {
    worker.truncate(0);
    let states = load(worker, &batch.states, level)?;
    let (mut bytes, mut parent) = (&batch.notes[..], None);
    let key = |bytes: &mut &[u8]| Some(Key::from_bytes(bytes.split_off(..Key::BYTES)?.first_chunk()?));
    let mut candidate = |state| {
        let (code, changes) = varint::take(&mut bytes).zip(varint::take(&mut bytes)).ok_or(GARBLED)?;
        let mut link = None;
        if code & 1 == 0 && parent.is_none() {
            let mut next = || varint::take(&mut bytes).ok_or(GARBLED);
            link = Some((StateRef { chunk: next()?, index: next()? as u32 }, next()? as u32));
        }
        if code & 1 == 1 || link.is_some() {
            parent = key(&mut bytes);
        }
        let key = match needs.merges_states {
            true => key(&mut bytes).ok_or(GARBLED)?,
            false => Key::of(worker.fingerprint(state).map_err(|fault| Halt::of(&fault))?),
        };
        Ok(Candidate { key, parent: parent.ok_or(GARBLED)?, link, action: (code >> 1) as u32, changes })
    };
    Ok((states.clone(), states.map(&mut candidate).collect::<SearchResult<_>>()?))
}
