//! The log of verdicts: one bit for each candidate, which is set if it proved new.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::Seen;
use crate::Result;
use crate::log::{HEADER, Reader};

/// Keys in one block of verdicts.
const VERDICTS: u64 = 1 << 15;

/// The verdicts on the keys numbered `first..end` start at `offset`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Judged {
    first: u64,
    end: u64,
    offset: u64,
}

impl Seen {
    /// `new` has a bit for each unsettled key that is numbered below `end`.
    pub(super) fn record_verdicts(&mut self, new: &[AtomicU64], end: u64) -> Result<()> {
        let offset = self.verdicts.end().offset;
        self.cut.judged.push(Judged { first: self.cut.unsettled.items, end, offset });
        for words in new.chunks(VERDICTS as usize / 64) {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).collect();
            self.verdicts.append(&bytes, 0)?;
        }
        Ok(())
    }

    /// Lets go of the verdicts on the level that has just been expanded.
    pub(super) fn release_verdicts(&mut self) -> Result<()> {
        if self.cut.judged.is_empty() {
            return Ok(());
        }
        self.cut.judged.retain(|judged| judged.end > self.cut.level_first);
        self.verdicts.release(self.cut.judged.first().map_or(u64::MAX, |judged| judged.offset))
    }

    /// Lists each index below `count` for which the candidate numbered `first + index` proved new.
    pub(crate) fn survivors(&self, first: u64, count: u32, indices: &mut Vec<u32>) -> Result<()> {
        let missing = || self.verdicts.damaged(u64::MAX, "a candidate has no verdict");
        let judged = self.cut.judged.iter().find(|judged| (judged.first..judged.end).contains(&first));
        let (judged, mut reader, mut index) = (judged.ok_or_else(missing)?, Reader::default(), 0);
        while index < count {
            let bit = first - judged.first + u64::from(index);
            let offset = judged.offset + bit / VERDICTS * (VERDICTS / 8 + HEADER as u64);
            let block = self.verdicts.read(offset, &mut reader)?;
            let bits: &[u8] = &block;
            for bit in (bit % VERDICTS..VERDICTS).take((count - index) as usize) {
                if bits.get(bit as usize / 8).ok_or_else(missing)? >> (bit % 8) & 1 == 1 {
                    indices.push(index);
                }
                index += 1;
            }
        }
        Ok(())
    }
}
