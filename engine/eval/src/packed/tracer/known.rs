//! The reads that a trace has made on its way to the branch at hand.

use crate::packed::dictionary::view_at;
use crate::packed::projection::IDENTITY;

#[derive(Default)]
pub struct Known {
    /// Each cell and projection, in order. A set or map that was read whole is listed by its part.
    reads: Vec<(u16, u32)>,
    /// By real cell: whether it is among them with the identity.
    is_whole: Vec<bool>,
}

impl Known {
    pub fn len(&self) -> usize {
        self.reads.len()
    }

    #[inline]
    pub fn has_whole(&self, cell: u16) -> bool {
        self.is_whole.get(cell as usize) == Some(&true)
    }

    pub fn has(&self, cell: u16, projection: u32) -> bool {
        self.has_whole(cell)
            || ((projection != IDENTITY || view_at(cell).is_some())
                && self.reads.contains(&(cell, projection)))
    }

    pub fn add(&mut self, cell: u16, projection: u32) {
        if self.has_whole(cell) {
            return;
        } else if projection == IDENTITY && view_at(cell).is_none() {
            self.is_whole.resize(self.is_whole.len().max((cell as usize + 1).next_multiple_of(128)), false);
            self.is_whole[cell as usize] = true;
        }
        self.reads.push((cell, projection));
    }

    /// Forgets all but the first so many.
    pub fn truncate(&mut self, len: usize) {
        for (cell, _) in self.reads.drain(len..).filter(|read| read.1 == IDENTITY) {
            self.is_whole.get_mut(cell as usize).map(std::mem::take);
        }
    }
}
