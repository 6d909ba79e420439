//! The queue of states to expand, and the links from each state to its parent.
//!
//! Both are logs with one block for each chunk of states. A state is named by its [`StateRef`] in the links.

use std::ops::Range;

use crate::format::{self, Bits, PendingChunk, Selection, Ticket};
use crate::log::{Block, Log, Reader};
use crate::{Key, Result, Seen, varint};

/// Names a state by where its link is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StateRef {
    /// The offset in the log of links.
    pub chunk: u64,
    /// The index in the chunk.
    pub index: u32,
}

impl StateRef {
    /// Each host of a cluster writes its links in a range of offsets of this size, so a name means the same on all.
    /// A search without other hosts has the first.
    pub const REGION: u64 = 1 << 46;
}

/// How a state was reached.
pub struct Link {
    /// `None` for an initial state.
    pub parent: Option<StateRef>,
    /// The caller's name for the step.
    pub step: u32,
    /// The state's whole chunk, if it was kept.
    pub states: Option<Vec<u8>>,
}

/// The keys and links of a chunk that is being filled. Its states are all initial, or none is.
#[derive(Default)]
pub struct ChunkBuilder {
    count: u32,
    keys: Vec<u8>,
    actions: Vec<u32>,
    links: Vec<u8>,
    /// The keys and tags of candidates whose states are held back.
    held: (Vec<u8>, Vec<u32>),
    parent: Option<StateRef>,
    block: Vec<u8>,
    /// Chunks to leave as they are, since the last one hardly shrank.
    incompressible: u32,
}

/// In a link's two low bits, in place of the parent's distance from the one before: it is spelled out.
const FAR: u64 = 3;

/// In a block of the queue, in place of its first candidate's number: a [`Selection`] follows, after its length.
const SELECTED: u64 = u64::MAX;

impl ChunkBuilder {
    /// How many states it has.
    #[inline]
    pub fn states(&self) -> u32 {
        self.count
    }

    /// Whether its states have parents.
    pub fn has_links(&self) -> bool {
        !self.links.is_empty()
    }

    /// The action that found each state whose key it has.
    pub fn actions(&self) -> &[u32] {
        &self.actions
    }

    /// Notes a candidate whose state is not queued, and says how many such keys wait for [`Self::log_held`].
    #[inline]
    pub fn hold_back(&mut self, key: Key, tag: u32) -> u32 {
        self.held.0.extend_from_slice(&key.to_bytes());
        self.held.1.push(tag);
        self.held.1.len() as u32
    }

    /// Logs the keys that were held back.
    pub fn log_held(&mut self, seen: &Seen) -> Result<()> {
        let (keys, tags) = &mut self.held;
        if !tags.is_empty() {
            seen.log(keys, tags)?;
            keys.clear();
            tags.clear();
        }
        Ok(())
    }

    /// Logs the keys and forgets them. If they are candidates, it returns the number of the first.
    pub fn log_keys(&mut self, seen: &Seen) -> Result<Option<u64>> {
        if self.actions.is_empty() {
            return Ok(None);
        }
        let candidates = seen.log(&self.keys, &self.actions)?;
        candidates.inspect(|_| seen.expect_new(self.actions.len() as u32));
        self.keys.clear();
        self.actions.clear();
        Ok(candidates)
    }

    /// Adds a state. `from` is its parent and the name of the step, unless it is initial.
    #[inline]
    pub fn push(&mut self, key: Key, action: u32, from: Option<(StateRef, u32)>) {
        self.push_key(key, action);
        self.push_link(from);
    }

    /// Adds a key whose state another host has.
    #[inline]
    pub fn push_key(&mut self, key: Key, action: u32) {
        self.keys.extend_from_slice(&key.to_bytes());
        self.actions.push(action);
    }

    /// Adds a state whose key another host is to log.
    #[inline]
    pub fn push_link(&mut self, from: Option<(StateRef, u32)>) {
        self.count += 1;
        let Some((parent, step)) = from else { return };
        let before = self.parent.replace(parent).filter(|before| before.chunk == parent.chunk);
        let distance =
            before.map_or(FAR, |before| u64::from(parent.index.wrapping_sub(before.index)).min(FAR));
        varint::put(&mut self.links, u64::from(step) << 2 | distance);
        if distance == FAR {
            varint::put(&mut self.links, u64::from(parent.index) << 1 | u64::from(before.is_none()));
            if before.is_none() {
                varint::put(&mut self.links, parent.chunk);
            }
        }
    }
}

/// What a caller says of a chunk, and gets back with it.
#[derive(Clone, Copy, Debug)]
pub struct ChunkLabel {
    /// The level of its states.
    pub level: u64,
    /// For a queue that is used as a stack: a chunk's offset, and how many of its states are left.
    pub below: (u64, u32),
}

/// A chunk that has been read back.
pub struct Chunk<'a> {
    /// What it was queued with.
    pub label: ChunkLabel,
    /// The `chunk` of its states' [`StateRef`]s.
    pub links: u64,
    /// The model's bytes.
    pub states: &'a [u8],
    /// How many states those are.
    pub count: u32,
    /// Other hosts have yet to say whether these states are new.
    pub tickets: Vec<Ticket>,
}

impl Chunk<'_> {
    /// A copy, in which only those of the `live` states count that are in `part`.
    pub fn part(&self, live: &[u32], part: Range<u32>) -> PendingChunk {
        let live = Bits::new(self.count, live.iter().copied().filter(|state| part.contains(state)));
        let selection = Selection { live, tickets: self.tickets.clone() };
        PendingChunk {
            level: self.label.level,
            links: self.links,
            states: self.states.to_vec(),
            selection,
            open: Vec::new(),
        }
    }
}

/// What a block of the queue says before its states.
pub struct ChunkSummary {
    /// What it was queued with.
    pub label: ChunkLabel,
    /// The `chunk` of its states' [`StateRef`]s.
    pub links: u64,
    /// The numbers of its keys, if they were candidates.
    pub candidates: Option<Range<u64>>,
}

/// The chunks to expand, and their links.
pub struct Queue {
    pub(crate) chunks: Log,
    pub(crate) links: Log,
    /// Compress once this many bytes of chunks wait.
    pub(crate) compress_from: u64,
}

impl Queue {
    /// The log of chunks. A block counts as many items as it has states, but see [`Self::push_selected`].
    pub fn chunks(&self) -> &Log {
        &self.chunks
    }

    /// The log of links, whose blocks mean the same at the same offsets of another.
    pub fn links(&self) -> &Log {
        &self.links
    }

    /// Logs a chunk's keys, links and states, empties the builder, and returns the chunk's offset.
    /// With `keep`, the states stay with the links for ever. `head` is the offset of the oldest waiting chunk.
    pub fn push(
        &self,
        seen: &Seen,
        builder: &mut ChunkBuilder,
        states: &[u8],
        label: ChunkLabel,
        keep: bool,
        head: u64,
    ) -> Result<u64> {
        let count = builder.states();
        let candidates = builder.log_keys(seen)?;
        let links = self.push_links(builder, keep.then_some(states))?;
        let block = &mut builder.block;
        block.clear();
        for number in
            [label.level, label.below.0, label.below.1.into(), links, candidates.map_or(0, |at| at + 1)]
        {
            varint::put(block, number);
        }
        let compress = builder.incompressible == 0 && self.chunks.end().offset - head >= self.compress_from;
        pack(block, states, compress);
        let in_vain = compress && block.len() > states.len() - states.len() / 8;
        builder.incompressible = if in_vain { 15 } else { builder.incompressible.saturating_sub(1) };
        Ok(self.chunks.append(block, count)?.offset)
    }

    /// Logs a chunk's links, with any states that are to stay with them, and returns their offset. It leaves only
    /// the keys in the builder.
    pub fn push_links(&self, builder: &mut ChunkBuilder, kept: Option<&[u8]>) -> Result<u64> {
        let block = &mut builder.block;
        block.clear();
        varint::put(block, builder.links.len() as u64);
        block.append(&mut builder.links);
        kept.inspect(|states| pack(block, states, true));
        builder.parent = None;
        Ok(self.links.append(block, std::mem::take(&mut builder.count))?.offset)
    }

    /// Gives a chunk's states links that have no parents, and keeps the states with them.
    pub fn anchor(&self, chunk: &mut Chunk<'_>) -> Result<()> {
        let mut builder = ChunkBuilder { count: chunk.count, ..ChunkBuilder::default() };
        chunk.links = self.push_links(&mut builder, Some(chunk.states))?;
        Ok(())
    }

    /// Queues a chunk whose keys their owners have logged, and returns its offset. If it `is_due`, it is of the
    /// level that is being expanded and lies among the chunks of the next, so its block counts no items.
    pub fn push_selected(&self, chunk: &PendingChunk, is_due: bool, head: u64) -> Result<u64> {
        let (mut block, selection) = (Vec::new(), format::encode(&chunk.selection));
        for number in [chunk.level, 0, 0, chunk.links, SELECTED, selection.len() as u64] {
            varint::put(&mut block, number);
        }
        block.extend(selection);
        pack(&mut block, &chunk.states, self.chunks.end().offset - head >= self.compress_from);
        Ok(self.chunks.append(&block, if is_due { 0 } else { chunk.selection.live.count() })?.offset)
    }

    /// Reads the start of a block of [`Self::chunks`].
    pub fn summary(&self, block: &Block) -> Result<ChunkSummary> {
        self.split(block).map(|(summary, ..)| summary)
    }

    fn split<'a>(&self, block: &'a Block) -> Result<(ChunkSummary, Option<Selection>, &'a [u8])> {
        let mut bytes: &[u8] = block;
        let mut next = || varint::take(&mut bytes).ok_or_else(|| self.unreadable(block));
        let (label, links) = (ChunkLabel { level: next()?, below: (next()?, next()? as u32) }, next()?);
        let first = next()?;
        if first == SELECTED {
            let len = next()? as usize;
            let selection = bytes.split_off(..len).and_then(|stored| format::decode(stored).ok());
            let selection = selection.ok_or_else(|| self.unreadable(block))?;
            return Ok((ChunkSummary { label, links, candidates: None }, Some(selection), bytes));
        }
        let candidates = first.checked_sub(1).map(|first| first..first + u64::from(block.items));
        Ok((ChunkSummary { label, links, candidates }, None, bytes))
    }

    fn unreadable(&self, block: &Block) -> crate::Error {
        self.chunks.damaged(block.offset, "a chunk cannot be read")
    }

    /// Whether a block cannot be opened until [`Seen::make_room`] has waited for the batch in the background.
    pub fn must_wait(&self, seen: &Seen, block: &Block) -> Result<bool> {
        let candidates = self.summary(block)?.candidates;
        Ok(seen.is_settling() && candidates.is_some_and(|numbers| !seen.is_settled(numbers.end)))
    }

    /// Opens a block of [`Self::chunks`], and puts the indices of the states to expand in `live`.
    pub fn open<'a>(
        &self,
        seen: &Seen,
        block: &'a Block,
        buffer: &'a mut Vec<u8>,
        live: &mut Vec<u32>,
    ) -> Result<Chunk<'a>> {
        let (ChunkSummary { label, links, candidates }, selection, bytes) = self.split(block)?;
        let states = unpack(bytes, buffer).ok_or_else(|| self.unreadable(block))?;
        live.clear();
        if let Some(selection) = selection {
            selection.live.indices().for_each(|state| live.push(state));
            return Ok(Chunk {
                label,
                links,
                states,
                count: selection.live.count(),
                tickets: selection.tickets,
            });
        }
        match candidates.filter(|numbers| !seen.is_ahead() || seen.is_settled(numbers.end)) {
            Some(numbers) => seen.survivors(numbers.start, block.items, live)?,
            None => live.extend(0..block.items),
        }
        Ok(Chunk { label, links, states, count: block.items, tickets: Vec::new() })
    }

    /// The parent of each state of a chunk that is not initial.
    pub fn parents(&self, chunk: u64, reader: &mut Reader) -> Result<Vec<StateRef>> {
        let block = self.links.read(chunk, reader)?;
        let parents =
            split_links(&block).map(|(links, _)| decode_links(links).map(|(parent, _)| parent).collect());
        parents
            .filter(|parents: &Vec<_>| parents.len() == block.items as usize)
            .ok_or_else(|| self.links.damaged(chunk, "a link cannot be read"))
    }

    /// How a state was reached.
    pub fn link(&self, state: StateRef, reader: &mut Reader) -> Result<Link> {
        let block = self.links.read(state.chunk, reader)?;
        decode_link(&block, state).ok_or_else(|| self.links.damaged(state.chunk, "a link cannot be read"))
    }
}

/// A block's links, and its states if they were kept.
fn split_links(mut block: &[u8]) -> Option<(&[u8], &[u8])> {
    let len = varint::take(&mut block)? as usize;
    block.split_at_checked(len)
}

/// Each state's parent and step.
fn decode_links(mut links: &[u8]) -> impl Iterator<Item = (StateRef, u32)> {
    let mut parent = StateRef::default();
    std::iter::from_fn(move || {
        let code = varint::take(&mut links)?;
        if code & FAR == FAR {
            let index = varint::take(&mut links)?;
            let chunk = if index & 1 == 1 { varint::take(&mut links)? } else { parent.chunk };
            parent = StateRef { chunk, index: (index >> 1) as u32 };
        } else {
            parent.index += (code & FAR) as u32;
        }
        Some((parent, (code >> 2) as u32))
    })
}

fn decode_link(block: &[u8], state: StateRef) -> Option<Link> {
    let (links, kept) = split_links(block)?;
    let states = if kept.is_empty() { None } else { Some(unpack(kept, &mut Vec::new())?.to_vec()) };
    if links.is_empty() {
        return Some(Link { parent: None, step: 0, states });
    }
    let (parent, step) = decode_links(links).nth(state.index as usize)?;
    let is_elsewhere = parent.chunk / StateRef::REGION != state.chunk / StateRef::REGION;
    (parent.chunk < state.chunk || is_elsewhere).then_some(Link { parent: Some(parent), step, states })
}

/// Appends 0 and the bytes, or their length and their LZ4 block.
fn pack(out: &mut Vec<u8>, bytes: &[u8], compress: bool) {
    let start = out.len();
    if compress && bytes.len() >= 128 {
        varint::put(out, bytes.len() as u64);
        let at = out.len();
        out.resize(at + lz4_flex::block::get_maximum_output_size(bytes.len()), 0);
        match lz4_flex::block::compress_into(bytes, &mut out[at..]) {
            Ok(len) if len < bytes.len() => return out.truncate(at + len),
            _ => out.truncate(start),
        }
    }
    out.push(0);
    out.extend_from_slice(bytes);
}

fn unpack<'a>(mut bytes: &'a [u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let len = varint::take(&mut bytes)? as usize;
    if len == 0 {
        return Some(bytes);
    }
    buffer.resize(len, 0);
    (lz4_flex::block::decompress_into(bytes, buffer).ok()? == len).then_some(buffer)
}
