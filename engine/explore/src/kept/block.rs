//! A block of the log of kept states: a chunk, and where its states come from.
//!
//! It is the level, a number that says which [`Origins`] it has, the length of their bytes, and then in LZ4
//! those bytes and the chunk. A block counts as many items as it has distinct states.

use trawl_storage::{Block, Log, Result, StateRef, varint};

/// Where the states of a block come from.
pub(super) enum Origins {
    /// A chunk of the queue, with the offset of its links. The states that are not `live` proved old.
    Queued { links: u64, live: Vec<u32> },
    /// States that a constraint rejected, each with its parent and action unless it is initial.
    Rejected(Vec<Option<(StateRef, u32)>>),
}

/// What can be read of a block without unpacking it.
pub(super) struct Head {
    pub level: u64,
    pub is_rejected: bool,
}

/// A block, unpacked.
pub(super) struct Unpacked {
    pub origins: Origins,
    pub chunk: Vec<u8>,
}

pub(super) fn append_queued(log: &Log, level: u64, links: u64, live: &[u32], chunk: &[u8]) -> Result<()> {
    let (mut gaps, mut next) = (Vec::new(), 0);
    // With no gaps stored, the first states are the live ones.
    if live.last().is_some_and(|last| *last as usize >= live.len()) {
        live.iter().for_each(|index| {
            varint::put(&mut gaps, (index - std::mem::replace(&mut next, index + 1)).into())
        });
    }
    append(log, [level, links + 1], gaps, chunk, live.len() as u32)
}

pub(super) fn append_rejected(
    log: &Log,
    level: u64,
    steps: &[Option<(StateRef, u32)>],
    chunk: &[u8],
) -> Result<()> {
    let mut bytes = Vec::new();
    for step in steps {
        let numbers = step
            .map_or([0; 3], |(parent, action)| [u64::from(action) + 1, parent.chunk, parent.index.into()]);
        numbers.into_iter().for_each(|number| varint::put(&mut bytes, number));
    }
    append(log, [level, 0], bytes, chunk, 0)
}

fn append(log: &Log, [level, kind]: [u64; 2], mut body: Vec<u8>, chunk: &[u8], items: u32) -> Result<()> {
    let mut block = Vec::new();
    [level, kind, body.len() as u64].into_iter().for_each(|number| varint::put(&mut block, number));
    body.extend_from_slice(chunk);
    block.append(&mut lz4_flex::compress_prepend_size(&body));
    log.append(&block, items).map(drop)
}

fn numbers(bytes: &mut &[u8]) -> Option<[u64; 3]> {
    Some([varint::take(bytes)?, varint::take(bytes)?, varint::take(bytes)?])
}

pub(super) fn head(log: &Log, block: &Block) -> Result<Head> {
    let [level, kind, _] =
        numbers(&mut &block[..]).ok_or_else(|| log.damaged(block.offset, "a block is too short"))?;
    Ok(Head { level, is_rejected: kind == 0 })
}

pub(super) fn unpack(log: &Log, block: &Block) -> Result<Unpacked> {
    let read = || {
        let mut bytes: &[u8] = block;
        let [_, kind, length] = numbers(&mut bytes)?;
        let mut chunk = lz4_flex::decompress_size_prepended(bytes).ok()?;
        let mut notes = chunk.get(..length as usize)?;
        let origins = match kind.checked_sub(1) {
            Some(links) => {
                let mut next = 0;
                let live = (0..block.items).map(|_| {
                    next += varint::take(&mut notes).unwrap_or(0) as u32 + 1;
                    next - 1
                });
                Origins::Queued { links, live: live.collect() }
            }
            None => {
                let step = |[action, chunk, index]: [u64; 3]| {
                    Some((StateRef { chunk, index: index as u32 }, action.checked_sub(1)? as u32))
                };
                Origins::Rejected(std::iter::from_fn(|| numbers(&mut notes)).map(step).collect())
            }
        };
        chunk.drain(..length as usize);
        Some(Unpacked { origins, chunk })
    };
    read().ok_or_else(|| log.damaged(block.offset, "a chunk cannot be read"))
}
