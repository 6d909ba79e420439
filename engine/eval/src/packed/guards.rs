//! Rules out actions and conjuncts by the first cell that they read, 63 at a time.
//!
//! Most have nothing to say in most states, and their first test shows it: `pc[self] = "cs"`.

use std::ops::Range;

use super::dictionary::view_at;
use super::trie::{Reading, Target, Tries};

/// Tries are numbered within words of this many bits.
pub const PER_WORD: usize = 63;
/// The last bit of a word says that it has been worked out.
const KNOWN: u64 = 1 << PER_WORD;

/// The tries of one word that start by reading one cell.
struct Guard {
    cell: u16,
    tries: u64,
    /// By the cell's code: those of them in which nothing is found.
    closed: Vec<u64>,
}

/// For some tries that start at consecutive edges.
pub struct Guards {
    pub roots: Range<usize>,
    /// By word.
    guards: Vec<Vec<Guard>>,
    bytes: usize,
}

impl Guards {
    pub fn new(roots: Range<usize>) -> Self {
        Self { guards: roots.clone().step_by(PER_WORD).map(|_| Vec::new()).collect(), roots, bytes: 0 }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        self.guards.len()
    }

    /// Call it when one of the tries has been traced in a state with these words.
    pub fn note_trace(&mut self, tries: &Tries<'_>, reading: &Reading<'_, '_>, number: usize) {
        let (root, guards) = (tries.edges[self.roots.start + number], &mut self.guards[number / PER_WORD]);
        if root.target != Target::Read || view_at(root.cell).is_some() {
            return;
        }
        let at = guards.iter().position(|guard| guard.cell == root.cell).unwrap_or_else(|| {
            guards.push(Guard { cell: root.cell, tries: 0, closed: Vec::new() });
            guards.len() - 1
        });
        let (guard, bit) = (&mut guards[at], 1 << (number % PER_WORD));
        if guard.tries & bit == 0 {
            guard.tries |= bit;
            guard.closed.fill(0);
        }
        guard.closed.get_mut(usize::from(reading.state.words[root.cell] as u16)).map(std::mem::take);
    }

    /// The tries of a word in which something may be found.
    #[inline(always)]
    pub fn open<'h>(&mut self, tries: &mut Tries<'h>, reading: &mut Reading<'_, 'h>, word: usize) -> u64 {
        let (first, mut closed) = (self.roots.start + word * PER_WORD, KNOWN);
        for guard in &mut self.guards[word] {
            let code = usize::from(reading.state.words[guard.cell] as u16);
            closed |= match guard.closed.get(code) {
                Some(&known) if known != 0 => known,
                _ => guard.work_out(tries, reading, first, &mut self.bytes),
            };
        }
        !closed & ((1 << (self.roots.end - first).min(PER_WORD)) - 1)
    }
}

impl Guard {
    #[cold]
    fn work_out<'h>(
        &mut self,
        tries: &mut Tries<'h>,
        reading: &mut Reading<'_, 'h>,
        first: usize,
        bytes: &mut usize,
    ) -> u64 {
        let code = usize::from(reading.state.words[self.cell] as u16);
        let bits = (0..PER_WORD).filter(|bit| self.tries >> bit & 1 == 1);
        let bits = bits.filter(|bit| tries.is_refuted(reading, tries.edges[first + bit], self.cell));
        let closed = bits.fold(KNOWN, |all, bit| all | 1 << bit);
        *bytes += 16 * (code + 1).saturating_sub(self.closed.len());
        self.closed.resize(self.closed.len().max(code + 1), 0);
        self.closed[code] = closed;
        closed
    }
}

/// The numbers of the set bits of a word of tries.
#[inline(always)]
pub fn numbers(word: usize, mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = std::num::NonZeroU64::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(word * PER_WORD + bit as usize)
    })
}
