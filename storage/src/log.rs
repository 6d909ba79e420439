//! An append-only sequence of checksummed blocks that any thread may add to.
//!
//! The newest blocks are in memory. They reach a file when they exceed the log's allowance or a
//! checkpoint names them, so a small run writes nothing.

use std::collections::VecDeque;
use std::ops::{Deref, Range};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use xxhash_rust::xxh3::xxh3_64;

use crate::disk::Bytes;
use crate::format::{self, BlockHeader, Position, Segment, log_file_name};
use crate::registry::{BulkFile, FileRegistry};
use crate::{Error, File, Result, lock};

const HEADER: usize = BlockHeader::BYTES;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    pub buffer: usize,
    pub file: u64,
    /// Bytes of full buffers that may stay in memory.
    pub allowance: usize,
}

#[derive(Default)]
struct Inner {
    end: Position,
    segments: VecDeque<Segment>,
    /// The last segment's file. One from an earlier process is never written again.
    open: Option<Arc<dyn File>>,
    tail: Vec<u8>,
    /// Full buffers by offset: those that a thread is writing, and those that wait.
    writing: Vec<(u64, Arc<Vec<u8>>)>,
    held: VecDeque<(u64, Arc<Vec<u8>>)>,
    held_bytes: usize,
}

impl Inner {
    fn tail_start(&self) -> u64 {
        self.end.offset - self.tail.len() as u64
    }

    fn segment_at(&self, offset: u64) -> Option<Segment> {
        let segment = self.segments.get(self.segments.partition_point(|segment| segment.end <= offset));
        segment.copied().filter(|segment| segment.start <= offset)
    }

    fn seal(&mut self) {
        if !self.tail.is_empty() {
            self.held_bytes += self.tail.len();
            self.held.push_back((self.tail_start(), Arc::new(std::mem::take(&mut self.tail))));
        }
    }
}

/// An append-only sequence of blocks, cut into files.
pub struct Log {
    files: Arc<FileRegistry>,
    name: &'static str,
    sizes: Sizes,
    durable: bool,
    inner: Mutex<Inner>,
}

/// A block's bytes, wherever they are. Cloning is cheap.
#[derive(Clone)]
pub struct Block {
    bytes: Bytes,
    range: Range<usize>,
    /// Where it starts in its log.
    pub offset: u64,
    /// How many items it counts for.
    pub items: u32,
}

impl Block {
    /// Where the next block starts.
    pub fn end(&self) -> u64 {
        self.offset + (HEADER + self.range.len()) as u64
    }
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.bytes).as_ref()[self.range.clone()]
    }
}

/// What a reader keeps between blocks. The default suits reads at scattered places.
#[derive(Default)]
pub struct Reader {
    in_order: bool,
    /// The size of the next block, if it is known.
    expected: Option<usize>,
    window: Option<(u64, Bytes)>,
    file: Option<(Segment, Arc<dyn File>)>,
}

impl Reader {
    /// A reader that maps a window of a file at a time.
    pub fn in_order() -> Self {
        Self { in_order: true, ..Self::default() }
    }

    /// Lets the next block be read in one call.
    pub(crate) fn expect_bytes(&mut self, bytes: usize) {
        self.expected = Some(bytes);
    }
}

fn block_in(start: u64, bytes: &Bytes, offset: u64) -> Option<(Block, u64)> {
    let at = usize::try_from(offset.checked_sub(start)?).ok()?;
    let all = (**bytes).as_ref();
    let header = BlockHeader::read(all.get(at..)?)?;
    let range = at + HEADER..at + header.size();
    (range.end <= all.len())
        .then(|| (Block { bytes: bytes.clone(), range, offset, items: header.items }, header.checksum))
}

impl Log {
    pub(crate) fn new(
        files: Arc<FileRegistry>,
        name: &'static str,
        sizes: Sizes,
        stored: format::Log,
        durable: bool,
    ) -> Self {
        let inner = Inner { end: stored.end, segments: stored.segments.into(), ..Inner::default() };
        Self { files, name, sizes, durable, inner: Mutex::new(inner) }
    }

    /// Where the next block will start.
    pub fn end(&self) -> Position {
        lock(&self.inner).end
    }

    /// Has the next block start at a later offset. Nothing can be read in the gap.
    pub fn skip_to(&self, offset: u64) {
        let mut inner = lock(&self.inner);
        assert!(offset >= inner.end.offset, "a log is only appended to");
        inner.seal();
        inner.end.offset = offset;
    }

    /// The offsets that each of its files holds.
    pub fn spans(&self) -> Vec<Range<u64>> {
        lock(&self.inner).segments.iter().map(|segment| segment.start..segment.end).collect()
    }

    /// Whether it has the byte at this offset.
    pub fn holds(&self, offset: u64) -> bool {
        let inner = lock(&self.inner);
        inner.segment_at(offset).is_some()
            || inner.held.iter().any(|(at, buffer)| (*at..*at + buffer.len() as u64).contains(&offset))
            || (inner.tail_start()..inner.end.offset).contains(&offset)
    }

    /// Adds a block that counts for `items`, and says where it starts.
    pub fn append(&self, bytes: &[u8], items: u32) -> Result<Position> {
        let len = u32::try_from(bytes.len()).map_err(|_| {
            self.files.dir.failed("write", self.name)(std::io::ErrorKind::FileTooLarge.into())
        })?;
        let hash = xxh3_64(bytes);
        let mut inner = lock(&self.inner);
        if inner.tail.len() + HEADER + bytes.len() > self.sizes.buffer {
            inner.seal();
            inner.tail.reserve_exact(self.sizes.buffer.max(HEADER + bytes.len()));
        }
        let at = inner.end;
        let checksum = BlockHeader::checksum(hash, at.offset, items);
        inner.tail.extend(BlockHeader { len, items, checksum }.to_bytes());
        inner.tail.extend_from_slice(bytes);
        inner.end.offset += (HEADER + bytes.len()) as u64;
        inner.end.items += u64::from(items);
        let over = inner.held_bytes > self.sizes.allowance;
        drop(inner);
        while over && self.write_oldest(self.sizes.allowance)? {}
        Ok(at)
    }

    /// Writes one buffer, outside the lock, if more than `allowance` bytes wait.
    fn write_oldest(&self, allowance: usize) -> Result<bool> {
        let dir = &self.files.dir;
        let mut inner = lock(&self.inner);
        let over = inner.held_bytes > allowance;
        let Some((offset, buffer)) = inner.held.pop_front_if(|_| over) else { return Ok(false) };
        inner.held_bytes -= buffer.len();
        inner.writing.push((offset, buffer.clone()));
        let fits =
            |size: u64| size < self.sizes.file && size + buffer.len() as u64 <= self.files.limits.file_size;
        let last = inner.segments.back().filter(|last| last.end == offset);
        let (mut segment, file) = match (last, inner.open.clone()) {
            (Some(&last), Some(file)) if fits(last.end - last.start) => {
                inner.segments.pop_back();
                (last, file)
            }
            _ => {
                let id = self.files.new_id();
                let name = log_file_name(self.name, id);
                let file = dir.disk.create(&name).map_err(dir.failed("create", &name))?;
                inner.open = Some(file.clone());
                (Segment { id, start: offset, end: offset }, file)
            }
        };
        segment.end += buffer.len() as u64;
        inner.segments.push_back(segment);
        self.files.grow(buffer.len() as u64)?;
        drop(inner);
        file.write_at(offset - segment.start, &buffer)
            .map_err(dir.failed("write", &log_file_name(self.name, segment.id)))?;
        if self.durable {
            self.files.wrote(self.name, segment.id, file)?;
        }
        lock(&self.inner).writing.retain(|(at, _)| *at != offset);
        Ok(true)
    }

    /// Writes out all blocks. No other thread may be appending.
    pub(crate) fn flush(&self) -> Result<format::Log> {
        lock(&self.inner).seal();
        while self.write_oldest(0)? {}
        let inner = lock(&self.inner);
        Ok(format::Log { end: inner.end, segments: inner.segments.iter().copied().collect() })
    }

    /// Gives up the blocks before `offset`.
    pub fn release(&self, offset: u64) -> Result<()> {
        let mut inner = lock(&self.inner);
        while let Some((_, buffer)) =
            inner.held.pop_front_if(|(at, buffer)| *at + buffer.len() as u64 <= offset)
        {
            inner.held_bytes -= buffer.len();
        }
        if offset >= inner.end.offset {
            inner.tail.clear();
        }
        let count = inner.segments.partition_point(|segment| segment.end <= offset);
        let done: Vec<_> = inner.segments.drain(..count).collect();
        if inner.segments.is_empty() {
            inner.open = None;
        }
        drop(inner);
        done.iter().try_for_each(|segment| {
            self.files.retire(BulkFile {
                id: segment.id,
                bytes: segment.end - segment.start,
                log: Some(self.name),
            })
        })
    }

    /// Drops the blocks from `end` on. No checkpoint may name them, no other thread may be using the log, and
    /// no [`Reader`] that has seen them may be used again.
    pub(crate) fn truncate(&self, end: Position) -> Result<()> {
        let inner = &mut *lock(&self.inner);
        assert!(end.offset <= inner.end.offset && inner.writing.is_empty());
        inner.tail.truncate(end.offset.saturating_sub(inner.tail_start()) as usize);
        inner.end = end;
        inner.held.retain(|(at, _)| *at < end.offset);
        if let Some((at, buffer)) = inner.held.back_mut() {
            Arc::make_mut(buffer).truncate((end.offset - *at) as usize);
        }
        inner.held_bytes = inner.held.iter().map(|(_, buffer)| buffer.len()).sum();
        while let Some(last) = inner.segments.pop_back_if(|last| last.end > end.offset) {
            // Bytes that have been written never change, so the log goes on in a new file.
            inner.open = None;
            if last.start < end.offset {
                self.files.bytes.fetch_sub(last.end - end.offset, Relaxed);
                inner.segments.push_back(Segment { end: end.offset, ..last });
            } else {
                self.files.retire(BulkFile {
                    id: last.id,
                    bytes: last.end - last.start,
                    log: Some(self.name),
                })?;
            }
        }
        Ok(())
    }

    /// Advises the system that these ascending parts will soon be read.
    pub(crate) fn prefetch(&self, parts: impl Iterator<Item = Range<u64>>) {
        let mut open: Option<(u64, Arc<dyn File>)> = None;
        for mut part in parts {
            while !part.is_empty()
                && let Some(segment) = self.segment_at(part.start)
            {
                if open.as_ref().is_none_or(|(id, _)| *id != segment.id) {
                    let file = self.files.dir.disk.open(&log_file_name(self.name, segment.id));
                    open = file.ok().map(|file| (segment.id, file));
                }
                let end = part.end.min(segment.end);
                open.iter()
                    .for_each(|(_, file)| file.prefetch(part.start - segment.start..end - segment.start));
                part.start = end;
            }
        }
    }

    fn segment_at(&self, offset: u64) -> Option<Segment> {
        lock(&self.inner).segment_at(offset)
    }

    /// The block that starts at `offset`, checked against its checksum.
    pub fn read(&self, offset: u64, reader: &mut Reader) -> Result<Block> {
        let (block, sum) = self.locate(offset, reader)?;
        if BlockHeader::checksum(xxh3_64(&block), offset, block.items) == sum {
            Ok(block)
        } else {
            Err(self.damaged(offset, "a block fails its checksum"))
        }
    }

    fn locate(&self, offset: u64, reader: &mut Reader) -> Result<(Block, u64)> {
        if let Some(found) = reader.window.as_ref().and_then(|(at, bytes)| block_in(*at, bytes, offset)) {
            return Ok(found);
        }
        reader.window = None;
        let inner = lock(&self.inner);
        let covers = |(at, buffer): &&(u64, Arc<Vec<u8>>)| (*at..*at + buffer.len() as u64).contains(&offset);
        let held = inner.held.partition_point(|(at, buffer)| *at + buffer.len() as u64 <= offset);
        let window = if let Some(at) = offset.checked_sub(inner.tail_start()) {
            let rest = inner.tail.get(at as usize..).unwrap_or_default();
            let block =
                BlockHeader::read(rest).and_then(|header| rest.get(..header.size())).unwrap_or_default();
            let window = (offset, Arc::new(block.to_vec()) as Bytes);
            drop(inner);
            Some(window)
        } else if let Some((at, buffer)) = inner.held.get(held).into_iter().chain(&inner.writing).find(covers)
        {
            let window = (*at, buffer.clone() as Bytes);
            drop(inner);
            Some(window)
        } else {
            let mut segment = inner.segment_at(offset);
            if let Some(segment) = &mut segment {
                let unwritten = inner.writing.iter().map(|(at, _)| *at).filter(|at| *at > offset);
                segment.end = unwritten.fold(segment.end, u64::min);
            }
            drop(inner);
            segment.map(|segment| self.load(segment, offset, reader)).transpose()?.flatten()
        };
        let found = window.as_ref().and_then(|(at, bytes)| block_in(*at, bytes, offset));
        reader.window = window;
        found.ok_or_else(|| self.damaged(offset, "a block has an impossible place or length"))
    }

    fn load(&self, segment: Segment, offset: u64, reader: &mut Reader) -> Result<Option<(u64, Bytes)>> {
        let (dir, name) = (&self.files.dir, log_file_name(self.name, segment.id));
        let file = match reader.file.take().filter(|(open, _)| open.id == segment.id) {
            Some((_, file)) => file,
            None => dir.disk.open(&name).map_err(dir.failed("open", &name))?,
        };
        reader.file = Some((segment, file.clone()));
        let (at, rest) = (offset - segment.start, (segment.end - offset) as usize);
        let guess = if reader.in_order { HEADER } else { 4096 + HEADER };
        let mut bytes = vec![0; rest.min(reader.expected.take().unwrap_or(guess))];
        file.read_at(at, &mut bytes).map_err(dir.failed("read", &name))?;
        let Some(size) = BlockHeader::read(&bytes).map(BlockHeader::size).filter(|size| *size <= rest) else {
            return Ok(None);
        };
        if reader.in_order {
            let len = size.max(self.sizes.buffer).min(rest);
            // The next window is on its way from the disk while this one is used.
            self.prefetch(std::iter::once(offset..offset + (len + 2 * self.sizes.buffer) as u64));
            let window = file.map(at, len);
            return Ok(Some((offset, window.map_err(dir.failed("map", &name))?)));
        }
        let read = bytes.len();
        if size > read {
            bytes.resize(size, 0);
            file.read_at(at + read as u64, &mut bytes[read..]).map_err(dir.failed("read", &name))?;
        }
        Ok(Some((offset, Arc::new(bytes))))
    }

    /// The error for a block that makes no sense, naming its file.
    pub fn damaged(&self, offset: u64, why: &str) -> Error {
        match self.segment_at(offset) {
            Some(segment) => self.files.dir.damaged(
                &log_file_name(self.name, segment.id),
                format!("{why}, at byte {}", offset - segment.start),
            ),
            None => self.files.dir.damaged("", format!("{why}, at {offset} in the {} log", self.name)),
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if !self.durable {
            // What stays behind is removed with the rest of the bulk data.
            let _ = self.release(u64::MAX);
        }
    }
}
