//! What the threads of one search share, which is also its checkpoint: a status for each pair, and the spans.
//!
//! A *span* is a range of nodes. Once the sweep is done, each accepting cycle lies within one span.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use trawl_storage::{Array, Reader, format, lock};

use crate::error::SearchResult;
use crate::graph::{Environment, Workspace, save_task, saved_task, word};

/// A status only rises, and each is a fact about the product, so threads need agree on nothing else.
pub(super) const UNREACHED: u64 = 0;
pub(super) const REACHED: u64 = 1;
/// What it leads to is reached, and its links that lead back lie in spans.
pub(super) const EXPANDED: u64 = 2;
/// It lies on no accepting cycle.
pub(super) const CLEARED: u64 = 3;

const PAIRS_PER_WORD: u64 = 32;
const WORDS_PER_BLOCK: u64 = 1 << 13;
/// Past this many spans, neighbours are joined.
const MOST_SPANS: usize = 1 << 13;

enum Words {
    InMemory(Vec<AtomicU64>),
    Paged(Mutex<Array<'static>>),
}

pub(super) struct Findings {
    words: Words,
    word_count: u64,
    nodes: u64,
    spans: Mutex<Vec<Range<u64>>>,
    /// The bytes of memory that it takes.
    pub bytes: usize,
}

impl Findings {
    pub fn new(space: Workspace<'_>, nodes: u64, pairs: u64) -> SearchResult<Self> {
        let word_count = pairs.div_ceil(PAIRS_PER_WORD);
        let bytes = (8 * word_count).min(space.memory as u64) as usize;
        let words = match space.env.store().filter(|_| 8 * word_count > bytes as u64) {
            None => Words::InMemory((0..word_count).map(|_| AtomicU64::new(0)).collect()),
            store => Words::Paged(Mutex::new(Array::new(store, word_count, 8, bytes)?)),
        };
        Ok(Self { words, word_count, nodes, spans: Mutex::default(), bytes })
    }

    /// Whether threads can use it without waiting for each other.
    pub fn is_in_memory(&self) -> bool {
        matches!(self.words, Words::InMemory(_))
    }

    /// Replaces a word if `change` gives another, and returns what it was.
    #[inline(always)]
    fn update(&self, at: u64, change: impl Fn(u64) -> Option<u64>) -> SearchResult<u64> {
        match &self.words {
            Words::InMemory(words) => {
                let (Ok(old) | Err(old)) = words[at as usize].try_update(SeqCst, SeqCst, change);
                Ok(old)
            }
            Words::Paged(array) => update_paged(array, at, change),
        }
    }

    #[inline(always)]
    pub fn status(&self, pair: u64) -> SearchResult<u64> {
        Ok(self.update(pair / PAIRS_PER_WORD, |_| None)? >> (pair % PAIRS_PER_WORD * 2) & 3)
    }

    /// Says whether the pair's status was lower.
    #[inline(always)]
    pub fn raise(&self, pair: u64, status: u64) -> SearchResult<bool> {
        let shift = pair % PAIRS_PER_WORD * 2;
        let is_lower = |word: u64| word >> shift & 3 < status;
        let raised = |word| is_lower(word).then_some(word & !(3 << shift) | status << shift);
        Ok(is_lower(self.update(pair / PAIRS_PER_WORD, raised)?))
    }

    /// Takes ranges of nodes, each of which must lie within one span.
    pub fn cover(&self, ranges: &mut Vec<Range<u64>>) {
        let mut spans = lock(&self.spans);
        spans.append(ranges);
        if spans.len() > MOST_SPANS {
            join(&mut spans, 0);
            if spans.len() > MOST_SPANS / 2 {
                join(&mut spans, self.nodes.div_ceil(MOST_SPANS as u64 / 4));
            }
        }
    }

    /// In order, and disjoint.
    pub fn spans(&self) -> Vec<Range<u64>> {
        let mut spans = lock(&self.spans);
        join(&mut spans, 0);
        spans.clone()
    }

    /// Stores it for the next checkpoint. No thread may be sweeping, but any may be clearing pairs.
    pub fn save(&self, env: &dyn Environment, task: u32) -> SearchResult<()> {
        save_task(env, task, |log| {
            log.append(&format::encode(&(self.word_count, self.spans())), 0)?;
            for words in self.blocks() {
                let mut block = Vec::new();
                for at in words {
                    block.extend(self.update(at, |_| None)?.to_le_bytes());
                }
                log.append(if block.iter().any(|byte| *byte != 0) { &block } else { &[] }, 0)?;
            }
            Ok(())
        })
    }

    /// Takes back what the task has stored, if it has.
    pub fn restore(&self, env: &dyn Environment, task: u32) -> SearchResult<()> {
        let Some((log, offset)) = saved_task(env, task) else { return Ok(()) };
        let mut reader = Reader::in_order();
        let mut block = log.read(offset, &mut reader)?;
        let head = format::decode::<(u64, _)>(&block).ok().filter(|(words, _)| *words == self.word_count);
        *lock(&self.spans) = head.ok_or_else(|| log.damaged(offset, "a block is of another graph"))?.1;
        for words in self.blocks() {
            block = log.read(block.end(), &mut reader)?;
            for (at, bytes) in words.zip(block.as_chunks().0) {
                self.update(at, |_| Some(u64::from_le_bytes(*bytes)))?;
            }
        }
        Ok(())
    }

    fn blocks(&self) -> impl Iterator<Item = Range<u64>> {
        let firsts = (0..self.word_count).step_by(WORDS_PER_BLOCK as usize);
        firsts.map(|first| first..self.word_count.min(first + WORDS_PER_BLOCK))
    }
}

#[inline(never)]
fn update_paged(array: &Mutex<Array<'_>>, at: u64, change: impl Fn(u64) -> Option<u64>) -> SearchResult<u64> {
    let mut array = lock(array);
    let old = word(array.at(at)?);
    if let Some(new) = change(old) {
        array.write(at, &new.to_le_bytes())?;
    }
    Ok(old)
}

/// Sorts ranges and joins those that overlap, and neighbours that together are no longer than `grain`.
fn join(ranges: &mut Vec<Range<u64>>, grain: u64) {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let joins = next.start < last.end || next.end - last.start <= grain;
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
}
