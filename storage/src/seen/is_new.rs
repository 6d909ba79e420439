//! The log that has one bit for each candidate, which is set if it proved new.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Seen;
use crate::Result;
use crate::format::{Bitmap, BlockHeader};
use crate::log::Reader;

/// Bits in one block. It is part of the format.
const BITS: u64 = 1 << 15;

impl Seen {
    /// `new` has a bit for each unspilled key that is numbered below `end`.
    pub(super) fn record_is_new(&mut self, new: &[AtomicU64], end: u64) -> Result<()> {
        let offset = self.is_new.end().offset;
        self.bitmaps.push(Bitmap { first: self.unspilled.items, end, offset });
        for words in new.chunks(BITS as usize / 64) {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).collect();
            self.is_new.append(&bytes, 0)?;
        }
        Ok(())
    }

    /// Lets go of the bits of the level that has just been expanded.
    pub(super) fn release_is_new(&mut self) -> Result<()> {
        if self.bitmaps.is_empty() {
            return Ok(());
        }
        self.bitmaps.retain(|bitmap| bitmap.end > self.level_first);
        self.is_new.release(self.bitmaps.first().map_or(u64::MAX, |bitmap| bitmap.offset))
    }

    /// Lists each index below `count` for which the candidate numbered `first + index` proved new.
    pub fn survivors(&self, first: u64, count: u32, indices: &mut Vec<u32>) -> Result<()> {
        let missing = || self.is_new.damaged(u64::MAX, "a candidate was never deduplicated");
        let (mut reader, mut index) = (Reader::default(), 0);
        while index < count {
            let number = first + u64::from(index);
            let bitmap = self.bitmaps.iter().find(|bitmap| (bitmap.first..bitmap.end).contains(&number));
            let bitmap = bitmap.ok_or_else(missing)?;
            let bit = number - bitmap.first;
            let offset = bitmap.offset + bit / BITS * (BITS / 8 + BlockHeader::BYTES as u64);
            let (block, start) = (self.is_new.read(offset, &mut reader)?, bit % BITS);
            let end = BITS.min(start + u64::from(count - index).min(bitmap.end - number));
            for word in start / 64..end.div_ceil(64) {
                let bits = block.as_chunks().0.get(word as usize).ok_or_else(missing)?;
                let mut bits = u64::from_le_bytes(*bits) & u64::MAX << start.saturating_sub(64 * word);
                while let bit = 64 * word + u64::from(bits.trailing_zeros())
                    && bits != 0
                    && bit < end
                {
                    indices.push(index + (bit - start) as u32);
                    bits &= bits - 1;
                }
            }
            index += (end - start) as u32;
        }
        Ok(())
    }
}
