//! The log of the keys that are not yet in the pages. Keys are numbered in the order of their logging.
//!
//! Keys that are known to be new are logged as they come, in *plain* blocks. Candidates are first distributed by
//! their top byte to *slices*, and logged in *groups* that have a block for each slice. So each is written once,
//! and a slice of any number of groups can be read and sorted by itself.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::format::{BlockHeader, Position};
use crate::log::{Block, Log, Reader};
use crate::memory::Zeroed;
use crate::{Key, Result, lock, varint};

pub(crate) const SLICES: usize = 256;
/// The bits of a key that its slice does not imply.
const REST_BITS: u32 = 8 * (Key::BYTES as u32 - 1);
/// An entry is written and read as a whole word, which may reach this far past its end.
const PADDING: usize = 16 - REST_BITS as usize / 8;

/// Where a group's blocks are, and how to read their entries.
///
/// In the log it is a block that counts for no keys and has the two widths and the slices' sizes, a block for
/// each slice that has keys, and an empty block that counts for all the keys. An entry has, from its low bits
/// up, the rest of a key, its tag, and its index in the group.
#[derive(Clone)]
pub(crate) struct Group {
    pub start: Position,
    pub end: Position,
    tag_bits: u32,
    width: usize,
    /// The offset of each slice's block from `start`, and of the last block.
    offsets: Arc<[u32]>,
}

impl Group {
    fn new(start: Position, header: &[u8]) -> Option<Self> {
        let mut rest = header;
        let mut next = || varint::take(&mut rest).and_then(|number| u32::try_from(number).ok());
        let (tag_bits, width) = (next().filter(|bits| *bits <= 32)?, next()? as usize);
        let (mut offsets, mut keys) = (vec![(BlockHeader::BYTES + header.len()) as u32], 0);
        for slice in 0..SLICES {
            let count = next()? as usize;
            let bytes = if count == 0 { 0 } else { BlockHeader::BYTES + count * width + PADDING };
            offsets.push(offsets[slice].checked_add(bytes.try_into().ok()?)?);
            keys += count as u64;
        }
        let offset = start.offset + u64::from(offsets[SLICES]) + BlockHeader::BYTES as u64;
        let (end, offsets) = (Position { offset, items: start.items + keys }, offsets.into());
        (16 - PADDING..=16).contains(&width).then_some(Self { start, end, tag_bits, width, offsets })
    }

    /// The part of the log that has these slices.
    pub fn span(&self, slices: Range<usize>) -> Range<u64> {
        let offset = |slice| self.start.offset + u64::from(self.offsets[slice]);
        offset(slices.start)..offset(slices.end)
    }

    pub fn count(&self, slice: usize) -> usize {
        let bytes = (self.offsets[slice + 1] - self.offsets[slice]) as usize;
        bytes.saturating_sub(BlockHeader::BYTES + PADDING) / self.width
    }

    /// Shows each key of a slice with its number and its tag.
    #[inline(always)]
    pub fn read(
        &self,
        log: &Log,
        slice: usize,
        reader: &mut Reader,
        mut each: impl FnMut(Key, u64, u32),
    ) -> Result<()> {
        let (span, count) = (self.span(slice..slice + 1), self.count(slice));
        if count == 0 {
            return Ok(());
        }
        reader.expect_bytes((span.end - span.start) as usize);
        let block = log.read(span.start, reader)?;
        if block.end() != span.end {
            return Err(log.damaged(span.start, "a slice has the wrong size"));
        }
        let (bytes, note_mask): (&[u8], u64) = (&block, (1 << (8 * self.width as u32 - REST_BITS)) - 1);
        for entry in bytes.array_windows().step_by(self.width).take(count) {
            let entry = u128::from_le_bytes(*entry);
            let key = Key((slice as u128) << 120 | entry << (128 - REST_BITS) >> 8);
            let note = (entry >> REST_BITS) as u64 & note_mask;
            each(key, self.start.items + (note >> self.tag_bits), (note & ((1 << self.tag_bits) - 1)) as u32);
        }
        Ok(())
    }
}

/// The group under way.
struct Slicer {
    buffers: Zeroed<u8>,
    stride: usize,
    filled: [usize; SLICES],
    keys: u64,
    tag_bits: u32,
    width: usize,
    /// Changes places with what waits.
    spare: Waiting,
}

#[derive(Default)]
struct Waiting {
    keys: Vec<[u8; Key::BYTES]>,
    tags: Vec<u32>,
}

/// Logs keys in groups, for any thread. Nothing else may append to the log meanwhile.
pub(crate) struct GroupWriter {
    log: Arc<Log>,
    /// The next number, and the keys that have theirs and wait while another thread has the slicer.
    waiting: Mutex<(u64, Waiting)>,
    most_waiting: usize,
    slicer: Mutex<Slicer>,
    written: Mutex<Vec<Group>>,
    pub memory: usize,
}

impl GroupWriter {
    pub fn new(log: Arc<Log>, memory: usize) -> Result<Self> {
        // An odd count of cache lines keeps the buffers' ends out of each other's cache sets.
        let stride = (((memory / 4 * 3 / SLICES / 64).max(2) - 1) | 1) * 64;
        let slicer = Slicer {
            buffers: Zeroed::new(SLICES * stride)?,
            stride,
            filled: [0; SLICES],
            keys: 0,
            tag_bits: 0,
            width: 0,
            spare: Waiting::default(),
        };
        Ok(Self {
            waiting: Mutex::new((log.end().items, Waiting::default())),
            log,
            most_waiting: memory / 4 / (4 * (Key::BYTES + 4)),
            slicer: Mutex::new(slicer),
            written: Mutex::default(),
            memory,
        })
    }

    /// The number that the next key will have.
    pub fn end(&self) -> u64 {
        lock(&self.waiting).0
    }

    /// Returns the number of the first key.
    pub fn append(&self, keys: &[[u8; Key::BYTES]], tags: &[u32]) -> Result<u64> {
        assert_eq!(keys.len(), tags.len());
        let mut guard = lock(&self.waiting);
        let (next, waiting) = &mut *guard;
        let first = std::mem::replace(next, *next + keys.len() as u64);
        waiting.keys.extend_from_slice(keys);
        waiting.tags.extend_from_slice(tags);
        let count = waiting.keys.len();
        drop(guard);
        if count >= self.most_waiting {
            self.distribute(&mut lock(&self.slicer))?;
        } else if count >= 4096
            && let Ok(mut slicer) = self.slicer.try_lock()
        {
            self.distribute(&mut slicer)?;
        }
        Ok(first)
    }

    /// Logs all keys so far, and hands over the groups that have been written since the last call.
    pub fn flush(&self) -> Result<Vec<Group>> {
        let mut slicer = lock(&self.slicer);
        self.distribute(&mut slicer)?;
        self.write(&mut slicer)?;
        Ok(std::mem::take(&mut lock(&self.written)))
    }

    fn distribute(&self, slicer: &mut Slicer) -> Result<()> {
        let mut taken = std::mem::replace(&mut lock(&self.waiting).1, std::mem::take(&mut slicer.spare));
        let tag_bits = u32::BITS - taken.tags.iter().fold(0, |all, tag| all | tag).leading_zeros();
        let mut written = Ok(());
        if tag_bits > slicer.tag_bits || slicer.width == 0 {
            written = self.write(slicer);
            let index_bits = (SLICES * slicer.stride / Key::BYTES).ilog2() + 1;
            slicer.width = (REST_BITS + tag_bits + index_bits).div_ceil(8) as usize;
            slicer.tag_bits = (8 * slicer.width as u32 - REST_BITS - index_bits).min(u32::BITS);
            assert!(slicer.width <= 16, "a tag and an index fit beside a key");
        }
        let mut rest = taken.keys.iter().zip(&taken.tags);
        while slicer.fill(&mut rest) {
            written = written.and(self.write(slicer));
        }
        taken.keys.clear();
        taken.tags.clear();
        slicer.spare = taken;
        written
    }

    /// The log takes a block even when its disk fails. So the group is finished first, for the threads that have yet to
    /// hear of the failure.
    fn write(&self, slicer: &mut Slicer) -> Result<()> {
        if slicer.keys == 0 {
            return Ok(());
        }
        let mut header = Vec::new();
        let counts = slicer.filled.iter().map(|bytes| bytes / slicer.width);
        for number in [slicer.tag_bits as usize, slicer.width].into_iter().chain(counts) {
            varint::put(&mut header, number as u64);
        }
        let group = Group::new(self.log.end(), &header).expect("it has just been made");
        let mut appended = self.log.append(&header, 0);
        for (buffer, filled) in slicer.buffers.chunks(slicer.stride).zip(&mut slicer.filled) {
            if *filled > 0 {
                appended = appended.and(self.log.append(&buffer[..std::mem::take(filled) + PADDING], 0));
            }
        }
        appended = appended.and(self.log.append(&[], std::mem::take(&mut slicer.keys) as u32));
        assert_eq!(self.log.end(), group.end, "a group's blocks are adjacent");
        lock(&self.written).push(group);
        appended.map(drop)
    }
}

impl Slicer {
    /// Takes keys until there are no more, or with `true` until a slice is full.
    fn fill<'a>(&mut self, keys: &mut impl Iterator<Item = (&'a [u8; Key::BYTES], &'a u32)>) -> bool {
        let (buffers, stride, width): (&mut [u8], _, _) = (&mut self.buffers, self.stride, self.width);
        let (mut index, tag_bits) = (self.keys, self.tag_bits);
        let is_full = keys.any(|([rest @ .., slice], tag)| {
            let filled = &mut self.filled[usize::from(*slice)];
            let entry = &mut buffers[usize::from(*slice) * stride + *filled..][..17];
            entry[..9].copy_from_slice(rest);
            entry[9..].copy_from_slice(&(index << tag_bits | u64::from(*tag)).to_le_bytes());
            (index, *filled) = (index + 1, *filled + width);
            *filled + width + PADDING + 1 > stride
        });
        self.keys = index;
        is_full
    }
}

/// The groups from a place in a log on. There are none if it goes on with plain blocks.
pub(crate) fn find_groups(log: &Log, mut at: Position) -> Result<Vec<Group>> {
    let (mut groups, mut reader) = (Vec::new(), Reader::default());
    while at.offset < log.end().offset {
        let header = log.read(at.offset, &mut reader)?;
        if header.items > 0 && groups.is_empty() {
            break;
        }
        let group =
            Group::new(at, &header).ok_or_else(|| log.damaged(at.offset, "a group cannot be read"))?;
        at = group.end;
        groups.push(group);
    }
    Ok(groups)
}

/// Hands out the plain blocks of the key log to any thread.
pub(crate) struct KeyBlocks<'a> {
    log: &'a Log,
    end: u64,
    next: Mutex<(Position, Reader)>,
}

impl<'a> KeyBlocks<'a> {
    /// The blocks from `from` on that start within `keys` keys of it.
    pub fn new(log: &'a Log, from: Position, keys: u64) -> Self {
        let end = log.end().items.min(from.items.saturating_add(keys));
        Self { log, end, next: Mutex::new((from, Reader::in_order())) }
    }

    /// A block and the number of its first key.
    pub fn next(&self) -> Result<Option<(u64, Block)>> {
        let (at, reader) = &mut *lock(&self.next);
        if at.items >= self.end {
            return Ok(None);
        }
        let (first, block) = (at.items, self.log.read(at.offset, reader)?);
        if block.len() < block.items as usize * Key::BYTES {
            return Err(self.log.damaged(at.offset, "a block is too short"));
        }
        *at = Position { offset: block.end(), items: first + u64::from(block.items) };
        Ok(Some((first, block)))
    }

    /// Where the blocks that have been handed out end.
    pub fn position(&self) -> Position {
        lock(&self.next).0
    }

    /// A block's keys as they are stored. In format 1, candidates are followed by their actions.
    pub fn split(block: &Block) -> (&[[u8; Key::BYTES]], &[u8]) {
        let (keys, actions) = block.split_at(block.items as usize * Key::BYTES);
        (keys.as_chunks().0, actions)
    }

    pub fn keys(block: &Block) -> impl Iterator<Item = Key> {
        Self::split(block).0.iter().map(Key::from_bytes)
    }
}
