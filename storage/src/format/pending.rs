//! What a host of a cluster stores of chunks whose keys other hosts own.

use serde::{Deserialize, Serialize};

/// One bit for each state of a chunk, or for each key of a question.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bits {
    count: u32,
    words: Vec<u64>,
}

impl Bits {
    /// So many bits, of which those at these indices are set.
    pub fn new(count: u32, set: impl IntoIterator<Item = u32>) -> Self {
        let mut bits = Self { count, words: vec![0; count.div_ceil(64) as usize] };
        set.into_iter().for_each(|index| bits.words[index as usize / 64] |= 1 << (index % 64));
        bits
    }

    /// So many bits, all set.
    pub fn all(count: u32) -> Self {
        let words = (0..count).step_by(64).map(|first| u64::MAX >> 64u32.saturating_sub(count - first));
        Self { count, words: words.collect() }
    }

    /// How many there are, set or not.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// How many are set.
    pub fn ones(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// Clears one.
    #[inline]
    pub fn clear(&mut self, index: u32) {
        self.words[index as usize / 64] &= !(1 << (index % 64));
    }

    /// Clears the bit at each of `indices` for which `kept` has none set, in the same place.
    pub fn retain(&mut self, indices: &[u32], kept: &Self) {
        let mut dropped = Self::all(kept.count);
        dropped.words.iter_mut().zip(&kept.words).for_each(|(word, kept)| *word &= !kept);
        dropped.indices().for_each(|at| self.clear(indices[at as usize]));
    }

    /// The indices of those that are set, in order.
    #[inline]
    pub fn indices(&self) -> impl Iterator<Item = u32> {
        (0..).step_by(64).zip(self.words.iter().copied()).flat_map(|(first, mut word): (u32, _)| {
            (0..word.count_ones()).map(move |_| {
                let index = first + word.trailing_zeros();
                word &= word - 1;
                index
            })
        })
    }
}

/// Names states whose keys their owner has taken as candidates, and can settle only with the level.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// The owner.
    pub host: usize,
    /// Its number for the first of the candidates. The others follow.
    pub first: u64,
    /// Each state's index in its chunk, less that of the one before.
    gaps: Vec<u32>,
}

impl Ticket {
    /// The indices must ascend.
    pub fn new(host: usize, first: u64, states: impl IntoIterator<Item = u32>) -> Self {
        let mut last = 0;
        let gaps = states.into_iter().map(|state| state - std::mem::replace(&mut last, state)).collect();
        Self { host, first, gaps }
    }

    /// The indices of its states.
    pub fn states(&self) -> Vec<u32> {
        let mut state = 0;
        let next = |gap| {
            state += gap;
            state
        };
        self.gaps.iter().map(next).collect()
    }
}

/// Which states of a chunk are to be expanded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// Those that have not proved old.
    pub live: Bits,
    /// For those of them that still may.
    pub tickets: Vec<Ticket>,
}

/// States of a chunk whose keys one host owns, and has yet to take or refuse.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenKeys {
    /// Their indices, in order.
    pub states: Vec<u32>,
    /// Their keys.
    #[serde(with = "serde_bytes")]
    pub keys: Vec<u8>,
    /// The action that found each.
    pub actions: Vec<u32>,
}

/// A chunk that has yet to be queued, since it waits for answers or is on its way to another host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingChunk {
    /// The level of its states.
    pub level: u64,
    /// Where the links have them.
    pub links: u64,
    /// The model's bytes.
    #[serde(with = "serde_bytes")]
    pub states: Vec<u8>,
    /// What is known of them so far.
    pub selection: Selection,
    /// The keys that their owners have yet to answer for.
    pub open: Vec<OpenKeys>,
}
