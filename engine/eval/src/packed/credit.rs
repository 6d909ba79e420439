//! Decides what is worth learning. A trace costs about twenty plain evaluations, so a trie that does not hit is
//! given few.

/// A trie may trace so many misses before it has shown anything.
const FREE_TRACES: u64 = 2048;
/// After those, it earns one for so many hits, or for so many misses.
const HITS_PER_TRACE: u64 = 12;
const MISSES_PER_TRACE: u64 = 256;

/// The record of one action's or predicate's trie.
#[derive(Clone, Copy, Default)]
pub struct Credit {
    /// The steps that it has given, or the times that it has decided a predicate.
    pub hits: u64,
    misses: u64,
    traces: u64,
    /// It could not be traced, and is not tried again.
    pub is_refused: bool,
    /// It has products, so its whole edits would be too many to keep.
    pub has_products: bool,
}

impl Credit {
    /// Counts a miss, and says whether to trace it.
    pub fn spend(&mut self) -> bool {
        self.misses += 1;
        let earned = FREE_TRACES + self.hits / HITS_PER_TRACE + self.misses / MISSES_PER_TRACE;
        let may_trace = !self.is_refused && self.traces < earned;
        self.traces += u64::from(may_trace);
        may_trace
    }
}
