//! The states of a level that have yet to be expanded, and how workers share them out.
//!
//! A worker takes a whole chunk into its slot and works through it from the front. When no chunk
//! is left, it steals from the back of the fullest slot. What a pause leaves in a slot stays there.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use trawl_storage::{Block, Log, Reader, Result, lock};

#[derive(Clone)]
pub(super) enum Source {
    Queued(Block),
    /// Initial states as the model enumerated them.
    Enumerated(Arc<[u8]>),
}

/// The end of a task whose chunk has not been counted.
const UNCOUNTED: u32 = u32::MAX;

struct Task {
    source: Source,
    states: Range<u32>,
}

/// The work that is in no worker's slot, or for a checkpoint, all that is left.
#[derive(Clone, Default)]
pub(super) struct Remaining {
    /// The level that is being expanded: 0 while the initial states are enumerated.
    pub level: u64,
    /// The offsets of the level's untouched chunks, and the number of their states.
    pub chunks: Range<u64>,
    pub states: u64,
    /// The queue's count of states at the end of those chunks.
    pub queued: u64,
    /// Parts of other chunks, by offset.
    pub parts: Vec<(u64, Range<u32>)>,
    /// When the newest state goes first: the top chunk, and how many of its states are left.
    pub top: (u64, u32),
    /// An earlier process met a violation in this level and left states out, so the search must not go beyond it.
    pub faulty: bool,
}

impl Remaining {
    /// Takes the next untouched chunk. One that counts no states was a part of the level before.
    fn next_chunk(&mut self, log: &Log, reader: &mut Reader) -> Result<Option<Block>> {
        while !self.chunks.is_empty() {
            let block = log.read(self.chunks.start, reader)?;
            self.chunks.start = block.end();
            self.states -= u64::from(block.items);
            if block.items > 0 {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }
}

#[derive(Default)]
struct Common {
    remaining: Remaining,
    enumerated: VecDeque<Arc<[u8]>>,
    reader: Reader,
    /// The search may come back to the chunks that it has done.
    is_retaining: bool,
}

#[derive(Default)]
#[repr(align(128))]
struct Slot(Mutex<Option<Task>>);

pub(super) struct Frontier {
    common: Mutex<Common>,
    slots: Vec<Slot>,
    lifo: bool,
}

impl Frontier {
    pub fn new(remaining: Remaining, workers: usize, lifo: bool) -> Self {
        let reader = if lifo { Reader::default() } else { Reader::in_order() };
        let common = Mutex::new(Common { remaining, reader, ..Common::default() });
        Self { common, slots: (0..workers).map(|_| Slot::default()).collect(), lifo }
    }

    pub fn level(&self) -> u64 {
        lock(&self.common).remaining.level
    }

    /// The level, and whether it is [`Remaining::faulty`].
    pub fn level_and_fault(&self) -> (u64, bool) {
        let remaining = &lock(&self.common).remaining;
        (remaining.level, remaining.faulty)
    }

    /// Moves on to the chunks that the level has added to the queue. Returns the new level, and whether it has any.
    pub fn advance(&self, log: &Log) -> Result<(u64, bool)> {
        let (Common { remaining, is_retaining, .. }, end) = (&mut *lock(&self.common), log.end());
        remaining.level += 1;
        if self.lifo {
            return Ok((remaining.level, remaining.top.1 > 0));
        }
        if !*is_retaining {
            log.release(remaining.chunks.end)?;
        }
        remaining.chunks = remaining.chunks.end..end.offset;
        remaining.states = end.items - std::mem::replace(&mut remaining.queued, end.items);
        Ok((remaining.level, !remaining.chunks.is_empty()))
    }

    /// Keeps every chunk from now until [`Self::rewind`].
    pub fn retain(&self) {
        lock(&self.common).is_retaining = true;
    }

    /// Goes back to the start of a level, at whose end the queue has been cut. No worker may be running.
    pub fn rewind(&self, remaining: Remaining, log: &Log) -> Result<()> {
        self.clear_slots();
        log.release(remaining.chunks.start)?;
        *lock(&self.common) = Common { remaining, reader: Reader::in_order(), ..Common::default() };
        Ok(())
    }

    pub fn add_enumerated(&self, chunks: impl Iterator<Item = Arc<[u8]>>) {
        lock(&self.common).enumerated.extend(chunks);
    }

    /// The offset of the next untouched chunk, and about how many states are left for `worker` to do.
    pub fn outlook(&self, worker: usize) -> (u64, u64) {
        let own = lock(&self.slots[worker].0).as_ref().map_or(0, |task| task.states.len());
        let remaining = &lock(&self.common).remaining;
        (remaining.chunks.start, remaining.states + own as u64)
    }

    pub fn top(&self) -> (u64, u32) {
        lock(&self.common).remaining.top
    }

    pub fn set_top(&self, top: (u64, u32)) {
        lock(&self.common).remaining.top = top;
    }

    /// The chunk that a worker is to load next. Its states come from [`Self::claim`].
    /// `keep` is the offset of a chunk that a checkpoint may have to name, though it is done.
    /// `load_cost` is the time to load a state, as a share of the time to expand one.
    /// With the chunk comes whether no worker of any process has had it before.
    pub fn next(
        &self,
        worker: usize,
        log: &Log,
        keep: u64,
        load_cost: f64,
    ) -> Result<Option<(Source, bool)>> {
        if let Some(task) = lock(&self.slots[worker].0).as_ref().filter(|task| !task.states.is_empty()) {
            return Ok(Some((task.source.clone(), false)));
        }
        // Tasks move only under this lock, so none is ever out of sight.
        let common = &mut *lock(&self.common);
        let remaining = &mut common.remaining;
        let untouched = remaining.chunks.start;
        let task = if let Some(chunk) = common.enumerated.pop_front() {
            Some(Task { source: Source::Enumerated(chunk), states: 0..UNCOUNTED })
        } else if let Some((offset, states)) = remaining.parts.pop() {
            Some(Task { source: Source::Queued(log.read(offset, &mut common.reader)?), states })
        } else if remaining.level > 0 && remaining.top.1 > 0 {
            remaining.top.1 -= 1;
            let (offset, last) = remaining.top;
            Some(Task {
                source: Source::Queued(log.read(offset, &mut common.reader)?),
                states: last..last + 1,
            })
        } else if let Some(block) = remaining.next_chunk(log, &mut common.reader)? {
            if block.offset >> 18 != block.end() >> 18 && !common.is_retaining {
                let in_use = self.slots.iter().filter_map(|slot| match lock(&slot.0).as_ref()?.source {
                    Source::Queued(ref block) => Some(block.offset),
                    Source::Enumerated(_) => None,
                });
                log.release(in_use.fold(block.offset.min(keep), u64::min))?;
            }
            Some(Task { states: 0..block.items, source: Source::Queued(block) })
        } else {
            self.steal(load_cost)
        };
        let source = task.as_ref().map(|task| (task.source.clone(), remaining.chunks.start != untouched));
        *lock(&self.slots[worker].0) = task;
        Ok(source)
    }

    /// A thief has to load the whole chunk, so it takes half of what will be left by then.
    fn steal(&self, load_cost: f64) -> Option<Task> {
        let size = |task: &Task| match &task.source {
            Source::Queued(block) => {
                task.states.len().saturating_sub((f64::from(block.items) * load_cost) as usize)
            }
            Source::Enumerated(_) if task.states.end == UNCOUNTED => 0,
            Source::Enumerated(_) => task.states.len(),
        };
        let fullest = self.slots.iter().max_by_key(|slot| lock(&slot.0).as_ref().map_or(0, size))?;
        let mut slot = lock(&fullest.0);
        let task = slot.as_mut().filter(|task| size(task) > 0)?;
        let middle = task.states.end - size(task).div_ceil(2) as u32;
        let end = std::mem::replace(&mut task.states.end, middle);
        Some(Task { source: task.source.clone(), states: middle..end })
    }

    /// A few states from the front of a worker's slot, whose chunk has `count` states.
    #[inline]
    pub fn claim(&self, worker: usize, count: u32) -> Range<u32> {
        let mut slot = lock(&self.slots[worker].0);
        let Some(Task { states, .. }) = slot.as_mut() else { return 0..0 };
        states.end = states.end.min(count);
        let (start, left) = (states.start, states.len() as u32);
        let share = if self.slots.len() == 1 { left } else { left.div_ceil(2 * self.slots.len() as u32) };
        states.start += share.min(128);
        start..states.start
    }

    /// All that is left in a worker's slot, whose chunk is queued.
    pub fn claim_all(&self, worker: usize) -> Range<u32> {
        lock(&self.slots[worker].0).take().map_or(0..0, |task| task.states)
    }

    /// Adds states of a chunk that has been queued during their own level.
    pub fn add_part(&self, offset: u64, states: Range<u32>) {
        lock(&self.common).remaining.parts.push((offset, states));
    }

    /// How many queued states are left in the level, with those that have proved old. No worker may be running.
    pub fn left(&self) -> u64 {
        let Remaining { states, parts, .. } = self.remaining();
        states + parts.iter().map(|(_, states)| states.len() as u64).sum::<u64>()
    }

    /// Takes at most so many states of one chunk out of the level, for another host. No worker may be running.
    pub fn take(&self, log: &Log, most: u64) -> Result<Option<(Block, Range<u32>)>> {
        let Common { remaining, reader, .. } = &mut *lock(&self.common);
        let split_off = |states: &mut Range<u32>| {
            let end = states.end;
            states.end -= most.min(states.len() as u64) as u32;
            states.end..end
        };
        let (block, mut states) = if let Some((offset, states)) = remaining.parts.pop() {
            (log.read(offset, reader)?, states)
        } else if let Some(block) = remaining.next_chunk(log, reader)? {
            let count = block.items;
            (block, 0..count)
        } else {
            return Ok(self.slots.iter().find_map(|slot| match lock(&slot.0).as_mut()? {
                Task { source: Source::Queued(block), states } if states.start < states.end => {
                    Some((block.clone(), split_off(states)))
                }
                _ => None,
            }));
        };
        let taken = split_off(&mut states);
        remaining.parts.extend((!states.is_empty()).then_some((block.offset, states)));
        Ok(Some((block, taken)))
    }

    /// Returns the end of the last claim, from `state` on.
    pub fn give_back(&self, worker: usize, state: u32) {
        if let Some(task) = lock(&self.slots[worker].0).as_mut() {
            task.states.start = state;
        }
    }

    /// Whether the level is done. No worker may be running.
    pub fn is_empty(&self) -> bool {
        let common = lock(&self.common);
        let Remaining { level, chunks, parts, top, .. } = &common.remaining;
        let idle = |slot: &Slot| lock(&slot.0).as_ref().is_none_or(|task| task.states.is_empty());
        let stacked = *level > 0 && top.1 > 0;
        chunks.is_empty()
            && parts.is_empty()
            && !stacked
            && common.enumerated.is_empty()
            && self.slots.iter().all(idle)
    }

    /// Leaves out initial states, which a resumed run enumerates again. No worker may be running.
    pub fn remaining(&self) -> Remaining {
        let mut remaining = lock(&self.common).remaining.clone();
        for slot in &self.slots {
            if let Some(Task { source: Source::Queued(block), states }) = &*lock(&slot.0)
                && !states.is_empty()
            {
                remaining.parts.push((block.offset, states.clone()));
            }
        }
        remaining
    }

    /// Lets go of the chunks of a level that is done.
    pub fn clear_slots(&self) {
        self.slots.iter().for_each(|slot| *lock(&slot.0) = None);
    }
}
