//! Decides what is worth learning. A trace costs about twenty plain evaluations, so a trie that does not hit is
//! given few.

pub fn knob(name: &'static str, default: u64) -> u64 {
    static KNOBS: std::sync::LazyLock<Vec<(String, u64)>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?)))
            .collect()
    });
    KNOBS.iter().find(|k| k.0 == name).map_or(default, |k| k.1)
}

/// The record of one action's or predicate's trie.
#[derive(Clone, Copy, Default)]
pub struct Credit {
    /// The steps that it has given, or the times that it has decided a predicate.
    pub hits: u64,
    pub misses: u64,
    pub traces: u64,
    /// It could not be traced, and is not tried again.
    pub is_refused: bool,
}

impl Credit {
    /// Counts a miss, and says whether to trace it.
    pub fn spend(&mut self) -> bool {
        self.misses += 1;
        let earned = knob("FIRST", 32)
            + (self.misses / knob("EARLY", 1)).min(knob("EARLYMOST", 2048))
            + self.hits / knob("HITS", 12)
            + self.misses / knob("MISSES", 256);
        let may_trace = !self.is_refused && self.traces < earned;
        self.traces += u64::from(may_trace);
        may_trace
    }
}
