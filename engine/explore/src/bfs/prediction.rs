//! Guesses which candidates are old, so that a search that runs ahead does not expand them.
//!
//! As a processor predicts a branch by its address, a step is predicted by its *tag*: its action and its place
//! among the parent's successors. A wrong guess costs time, never an answer.

use trawl_storage::TagCounts;

use crate::memory::MOST_TAGS;

const PLACE_BITS: u32 = 5;

/// The guesses for one run ahead.
pub(super) struct Prediction {
    place_bits: u32,
    is_held: Vec<bool>,
}

impl Prediction {
    #[inline]
    pub fn tag(&self, action: u32, ordinal: u32) -> u32 {
        action << self.place_bits | ordinal & ((1 << self.place_bits) - 1)
    }

    pub fn action(&self, tag: usize) -> usize {
        tag >> self.place_bits
    }

    /// Whether candidates with this tag are held back: logged, but neither checked nor queued.
    #[inline]
    pub fn holds_back(&self, tag: u32) -> bool {
        self.is_held[tag as usize]
    }
}

#[derive(Clone, Copy, Default)]
struct History {
    /// The candidates that have proved old since the last batch in which one proved new.
    streak: u64,
    /// They are held back once the streak is longer than this.
    patience: u64,
}

pub(super) struct Predictor {
    place_bits: u32,
    by_tag: Vec<History>,
}

impl Predictor {
    pub fn new(actions: u32) -> Self {
        let place_bits = (MOST_TAGS / actions.max(1)).max(1).ilog2().min(PLACE_BITS);
        Self { place_bits, by_tag: vec![History::default(); (actions as usize) << place_bits] }
    }

    /// A tag without a history is held back if all the others of its action are that have one.
    pub fn predict(&self) -> Prediction {
        let is_held = |history: &History| history.streak > history.patience;
        let is_known = |history: &&History| history.streak + history.patience > 0;
        let of_action = self.by_tag.chunks(1 << self.place_bits).flat_map(|tags| {
            let by_default = tags.iter().filter(is_known).map(is_held).min().unwrap_or(false);
            tags.iter().map(move |tag| if is_known(&tag) { is_held(tag) } else { by_default })
        });
        Prediction { place_bits: self.place_bits, is_held: of_action.collect() }
    }

    /// To hold back a new state costs about as much as to expand `miss_cost` old ones. So a tag whose new
    /// states come less often than that is held back all the same.
    pub fn learn(&mut self, prediction: &Prediction, outcome: &[TagCounts], miss_cost: u64) {
        for (tag, (history, counts)) in (0..).zip(self.by_tag.iter_mut().zip(outcome)) {
            if counts.new == 0 {
                history.streak += counts.logged;
                continue;
            }
            let gap =
                history.streak + if prediction.holds_back(tag) { counts.logged - counts.new } else { 0 };
            *history = History { streak: 0, patience: history.patience.max(4 * gap).min(miss_cost).max(1) };
        }
    }
}
