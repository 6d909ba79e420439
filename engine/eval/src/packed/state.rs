//! One packed state, which is changed in place to become another.

use trawl_value::Hash;

use super::dense::{Dense, LEN};
use super::dictionary::{Change, Dictionary, cell_of_view, fact_of};

const CALLS: usize = 256;

/// For 64 entries, by class from 1: those that are of no interest. An entry of a bag has few codes, such as a count of
/// one and then of none.
pub type Dismissed = [u64; LAST_CLASS];
pub const LAST_CLASS: usize = 3;

/// A word's code, except that the later ones are not told apart. It is 0 for an absent entry.
#[inline(always)]
pub fn class(word: u32) -> usize {
    usize::from(word as u16).min(LAST_CLASS)
}

/// It starts as the skeleton.
pub struct PackedState {
    /// By cell. That of a view is its code, or 0 until that is looked up.
    pub words: Dense<u32>,
    /// The low and the high bit of each cell's [`class`].
    classes: Box<[[u64; 2]; LEN / 64]>,
    /// It changes whenever a cell does.
    serial: u64,
    /// Nested tries that have been walked, since many actions may call one: each with the serial and its value.
    calls: Box<[(u32, u64, u16); CALLS]>,
    /// By view.
    pub view_sums: Vec<Hash>,
}

impl Default for PackedState {
    fn default() -> Self {
        let (classes, calls) = (Box::new([[0; 2]; _]), Box::new([(0, 0, 0); _]));
        Self { words: Dense::default(), classes, serial: 1, calls, view_sums: Vec::new() }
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
        let (flips, [low, high]) =
            ((class(old) ^ class(new)) as u64, &mut self.classes[cell as usize % LEN / 64]);
        *low ^= (flips & 1) << (cell % 64);
        *high ^= (flips >> 1) << (cell % 64);
        self.serial += 1;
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

    #[inline(always)]
    fn call_slot(trie: u32) -> usize {
        (trie.wrapping_mul(0x9e37_79b9) >> (u32::BITS - CALLS.ilog2())) as usize
    }

    /// The value of a nested trie, if it has been noted since the state last changed.
    #[inline(always)]
    pub fn called(&self, trie: u32) -> Option<u16> {
        let (known, serial, code) = self.calls[Self::call_slot(trie)];
        ((known, serial) == (trie, self.serial)).then_some(code)
    }

    #[inline(always)]
    pub fn note_call(&mut self, trie: u32, code: u16) {
        self.calls[Self::call_slot(trie)] = (trie, self.serial, code);
    }

    /// Adds the present entries of a set or map that are not `dismissed`.
    #[inline(always)]
    pub fn members(
        &self,
        dictionary: &Dictionary<'_>,
        part: u32,
        dismissed: &[Dismissed],
        out: &mut Vec<u16>,
    ) {
        for (at, (&[low, high], &own)) in
            self.classes.iter().zip(&dictionary.entries[part as usize].mask).enumerate()
        {
            let [first, second, later] = dismissed.get(at).unwrap_or(&[0; _]);
            let mut rest = own & ((low & !high & !first) | (high & !low & !second) | (low & high & !later));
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
