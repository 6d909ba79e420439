//! Places in a list of kept things that are lent to transient ones, again and again.

use std::ops::Range;

/// Single places, of which the first so many are in use.
#[derive(Default)]
pub struct Slots {
    pub numbers: Vec<u32>,
    pub used: usize,
}

impl Slots {
    #[inline(always)]
    pub fn take(&mut self) -> Option<u32> {
        self.numbers.get(self.used).copied().inspect(|_| self.used += 1)
    }
}

/// Adjacent places, of which those before `next` are in use.
#[derive(Default)]
pub struct Stretch {
    pub all: Range<u32>,
    pub next: u32,
}
