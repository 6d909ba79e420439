//! What a cluster of format 1 logged in place of links: each queued state's key with its parent's.
//!
//! A resumed run gives the chunks that were waiting then links without parents. A trace follows the links back to
//! one of those, and the lineage from there on. Any host may have a state's pair.
//!
//! A block holds its level, the offset of the block before it plus one, and the pairs.

use std::sync::Mutex;

use trawl_storage::{Block, Chunk, Key, Log, Queue, Reader, Result, StateRef, lock, varint};

pub(super) struct Lineage {
    last: Mutex<Option<u64>>,
}

pub(super) struct Pairs<'a> {
    pub level: u64,
    before: Option<u64>,
    pub bytes: &'a [u8],
}

impl<'a> Pairs<'a> {
    pub fn of(log: &Log, block: &'a Block) -> Result<Self> {
        let mut bytes: &[u8] = block;
        let head = varint::take(&mut bytes).zip(varint::take(&mut bytes));
        let (level, before) = head.ok_or_else(|| log.damaged(block.offset, "a block is too short"))?;
        Ok(Self { level, before: before.checked_sub(1), bytes })
    }

    fn parent_of(&self, key: Key) -> Option<Key> {
        let pairs = self.bytes.as_chunks().0.as_chunks().0;
        pairs.iter().find(|[child, _]| *child == key.to_bytes()).map(|[_, parent]| Key::from_bytes(parent))
    }
}

impl Lineage {
    pub fn new(last: Option<u64>) -> Self {
        Self { last: Mutex::new(last) }
    }

    pub fn last(&self) -> Option<u64> {
        *lock(&self.last)
    }

    /// Levels must never go down.
    pub fn append(&self, log: &Log, level: u64, pairs: &[u8]) -> Result<()> {
        let (mut last, mut block) = (lock(&self.last), Vec::new());
        varint::put(&mut block, level);
        varint::put(&mut block, last.map_or(0, |offset| offset + 1));
        block.extend_from_slice(pairs);
        *last = Some(log.append(&block, 1)?.offset);
        Ok(())
    }

    /// Gives a chunk links in this queue, if it has lineage instead.
    pub fn anchor(&self, queue: &Queue, chunk: &mut Chunk<'_>) -> Result<()> {
        if chunk.links < StateRef::REGION && self.last().is_some() { queue.anchor(chunk) } else { Ok(()) }
    }
}

/// Reads the log backwards, once for a whole trace.
pub(super) struct Ancestry<'a> {
    log: &'a Log,
    at: Option<u64>,
    reader: Reader,
}

impl<'a> Ancestry<'a> {
    pub fn new(log: &'a Log, lineage: &Lineage) -> Self {
        Self { log, at: lineage.last(), reader: Reader::default() }
    }

    /// The parent of a state of this level. Each call must be for a lower level than the last.
    pub fn parent(&mut self, key: Key, level: u64) -> Result<Option<Key>> {
        while let Some(offset) = self.at {
            let block = self.log.read(offset, &mut self.reader)?;
            let pairs = Pairs::of(self.log, &block)?;
            if pairs.level < level {
                break;
            }
            self.at = pairs.before;
            if pairs.level == level
                && let Some(parent) = pairs.parent_of(key)
            {
                return Ok(Some(parent));
            }
        }
        Ok(None)
    }
}
