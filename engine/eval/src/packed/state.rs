//! One packed state, which is changed in place to become another.

use trawl_value::Hash;

use super::dense::{Dense, LEN};
use super::dictionary::{Change, Dictionary, cell_of_view, fact_of};

/// It starts as the skeleton.
pub struct PackedState {
    /// By cell. That of a view is its code, or 0 until that is looked up.
    pub words: Dense<u32>,
    /// A bit for each cell whose word is not 0.
    present: Box<[u64; LEN / 64]>,
    /// By view.
    pub view_sums: Vec<Hash>,
}

impl Default for PackedState {
    fn default() -> Self {
        Self { words: Dense::default(), present: Box::new([0; _]), view_sums: Vec::new() }
    }
}

/// What a word adds to a view.
#[inline(always)]
fn token(dictionary: &Dictionary<'_>, word: u32, counts: bool) -> Hash {
    if counts { Hash(u64::from(word != 0), 0) } else { dictionary.tokens[fact_of(word)] }
}

impl PackedState {
    /// Takes in the views that the dictionary has gained. Call it before any other method, if there may be some.
    #[inline(always)]
    pub fn fit(&mut self, dictionary: &Dictionary<'_>) {
        if self.view_sums.len() != dictionary.views.len() {
            self.sum_views(dictionary);
        }
    }

    #[cold]
    fn sum_views(&mut self, dictionary: &Dictionary<'_>) {
        self.view_sums = vec![Hash(0, 0); dictionary.views.len()];
        for cell in 0..dictionary.cells.len() as u16 {
            self.update_views(dictionary, cell, 0, self.words[cell]);
        }
    }

    #[inline(never)]
    fn update_views(&mut self, dictionary: &Dictionary<'_>, cell: u16, old: u32, new: u32) {
        for &view in &dictionary.cells[cell as usize].views {
            let (counts, sum) = (dictionary.views[view as usize].counts, &mut self.view_sums[view as usize]);
            *sum = *sum + token(dictionary, new, counts) - token(dictionary, old, counts);
            self.words[cell_of_view(view)] = 0;
        }
    }

    #[inline(always)]
    pub fn set(&mut self, dictionary: &Dictionary<'_>, cell: u16, old: u32, new: u32) {
        self.words[cell] = new;
        self.present[cell as usize % LEN / 64] ^= u64::from((old == 0) != (new == 0)) << (cell % 64);
        if dictionary.is_viewed[cell] != 0 {
            self.update_views(dictionary, cell, old, new);
        }
    }

    #[inline(always)]
    pub fn apply(&mut self, dictionary: &Dictionary<'_>, changes: &[Change]) {
        for change in changes {
            self.set(dictionary, change.cell, change.old, change.new);
        }
    }

    #[inline(always)]
    pub fn undo(&mut self, dictionary: &Dictionary<'_>, changes: &[Change]) {
        for change in changes.iter().rev() {
            self.set(dictionary, change.cell, change.new, change.old);
        }
    }

    /// Adds the present entries of a set or map that are not `dismissed`.
    #[inline(always)]
    pub fn members(&self, dictionary: &Dictionary<'_>, part: u32, dismissed: &[u64], out: &mut Vec<u16>) {
        for (at, (&present, &own)) in
            self.present.iter().zip(&dictionary.entries[part as usize].mask).enumerate()
        {
            let mut rest = present & own & !dismissed.get(at).unwrap_or(&0);
            while rest != 0 {
                out.push((64 * at) as u16 + rest.trailing_zeros() as u16);
                rest &= rest - 1;
            }
        }
    }

    /// All of them, in the order of their keys.
    pub fn sorted_members(&self, dictionary: &Dictionary<'_>, part: u32, out: &mut Vec<u16>) {
        out.clear();
        self.members(dictionary, part, &[], out);
        out.sort_unstable_by_key(|&cell| dictionary.cells[cell as usize].rank);
    }
}
