//! Each queued state's key with its parent's. Unlike a link it names no place on any host, so it survives
//! being dealt out again.
//!
//! A run that began on one host has only links up to where it was dealt out. Host 0 takes those over, and each
//! state that was waiting then has the place of its link instead of a parent.
//!
//! A block holds its level, the offset of the block before it plus one, and the pairs. Its count of items says
//! which [`Ancestor`]s it has.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use trawl_storage::{Block, Key, Log, Reader, Result, StateRef, lock, varint};

/// What the second of each pair in a block is.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Ancestor {
    /// The state's own link, as [`link_as_key`] gives it.
    Link = 0,
    Parent = 1,
}

/// The offset has 48 bits.
pub(super) fn link_as_key(StateRef { chunk, index }: StateRef) -> Key {
    assert!(chunk >> 48 == 0, "the links take less than 256 TiB");
    Key::of(u128::from(chunk) << 80 | u128::from(index) << 48)
}

pub(super) fn key_as_link(key: Key) -> StateRef {
    StateRef { chunk: (key.word() >> 80) as u64, index: (key.word() >> 48) as u32 }
}

pub(super) struct Lineage {
    last: Mutex<Option<u64>>,
}

pub(super) struct Pairs<'a> {
    pub level: u64,
    pub ancestor: Ancestor,
    before: Option<u64>,
    bytes: &'a [u8],
}

impl<'a> Pairs<'a> {
    pub fn of(log: &Log, block: &'a Block) -> Result<Self> {
        let mut bytes: &[u8] = block;
        let head = varint::take(&mut bytes).zip(varint::take(&mut bytes));
        let (level, before) = head.ok_or_else(|| log.damaged(block.offset, "a block is too short"))?;
        let ancestor = if block.items == Ancestor::Link as u32 { Ancestor::Link } else { Ancestor::Parent };
        Ok(Self { level, ancestor, before: before.checked_sub(1), bytes })
    }

    /// Each key with its parent's. An initial state is its own parent.
    pub fn iter(&self) -> impl Iterator<Item = (Key, Key)> {
        let keys = self.bytes.as_chunks().0;
        keys.as_chunks().0.iter().map(|[key, parent]| (Key::from_bytes(key), Key::from_bytes(parent)))
    }
}

#[inline]
pub(super) fn add_pair(pairs: &mut Vec<u8>, key: Key, parent: Key) {
    pairs.extend_from_slice([key.to_bytes(), parent.to_bytes()].as_flattened());
}

impl Lineage {
    pub fn new(last: Option<u64>) -> Self {
        Self { last: Mutex::new(last) }
    }

    pub fn last(&self) -> Option<u64> {
        *lock(&self.last)
    }

    /// Logs the pairs and empties them. Levels must never go down.
    pub fn append(&self, log: &Log, level: u64, pairs: &mut Vec<u8>) -> Result<()> {
        self.append_with(Ancestor::Parent, log, level, pairs)
    }

    pub fn append_with(&self, ancestor: Ancestor, log: &Log, level: u64, pairs: &mut Vec<u8>) -> Result<()> {
        if pairs.is_empty() {
            return Ok(());
        }
        let (mut last, mut block) = (lock(&self.last), Vec::new());
        varint::put(&mut block, level);
        varint::put(&mut block, last.map_or(0, |offset| offset + 1));
        block.append(pairs);
        *last = Some(log.append(&block, ancestor as u32)?.offset);
        Ok(())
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

    /// The parent or the link of a state of this level. Each call must be for a lower level than the last.
    pub fn parent(&mut self, key: Key, level: u64) -> Result<Option<(Ancestor, Key)>> {
        while let Some(offset) = self.at {
            let block = self.log.read(offset, &mut self.reader)?;
            let pairs = Pairs::of(self.log, &block)?;
            if pairs.level < level {
                break;
            }
            self.at = pairs.before;
            if pairs.level == level
                && let Some((_, parent)) = pairs.iter().find(|(child, _)| *child == key)
            {
                return Ok(Some((pairs.ancestor, parent)));
            }
        }
        Ok(None)
    }
}
