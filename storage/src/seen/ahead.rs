//! The set's part in running ahead: the candidates of many levels are settled in one batch, of which the search
//! may then keep only the first part. No checkpoint is taken meanwhile.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::Seen;
use crate::Result;
use crate::deduplicate::{Batch, TagCounts, Test};
use crate::table::Table;

/// Which candidates are new, before the set has taken them in.
pub struct Verdicts {
    first: u64,
    batch: Batch,
}

impl Verdicts {
    /// Whether the candidate of this number is the first logged of a key that the pages lack.
    #[inline]
    pub fn is_new(&self, number: u64) -> bool {
        let (index, words) = (number - self.first, self.words());
        words[index as usize / 64].load(Relaxed) >> (index % 64) & 1 == 1
    }

    /// How many of these candidates are new.
    pub fn count_new(&self, numbers: Range<u64>) -> u64 {
        let (start, end) = (numbers.start - self.first, numbers.end - self.first);
        let below =
            |bit: u64, word: u64| !u64::MAX.unbounded_shl(bit.saturating_sub(64 * word).min(64) as u32);
        let in_word =
            |word| self.words()[word as usize].load(Relaxed) & below(end, word) & !below(start, word);
        (start / 64..end.div_ceil(64)).map(|word| u64::from(in_word(word).count_ones())).sum()
    }

    /// The outcome for each tag, up to the greatest that was logged.
    pub fn by_tag(&self) -> &[TagCounts] {
        &self.batch.by_tag
    }

    fn words(&self) -> &[AtomicU64] {
        self.batch.new.as_deref().unwrap_or_default()
    }
}

impl Seen {
    /// Whether unsettled candidates are expanded as if they were new.
    #[inline]
    pub fn is_ahead(&self) -> bool {
        self.is_ahead
    }

    /// Between two levels: whether it can run ahead over levels of this many states. The table must keep a few
    /// of them, and a batch hold a few.
    pub fn can_run_ahead(&self, width: u64) -> bool {
        self.deferring
            && self.is_spilled()
            && self.unspilled.items == self.logged()
            && 4 * width <= Table::capacity(self.table.bytes()).min(self.largest_batch())
    }

    /// Starts to run ahead, and says how many candidates there is room for. Until [`Self::keep_ahead`] or
    /// [`Self::drop_ahead`], nothing may make room.
    pub fn begin_ahead(&mut self) -> Result<u64> {
        assert!(self.can_run_ahead(0), "all keys are settled");
        self.claim_memory()?;
        (self.is_ahead, self.new_share) = (true, 1.0);
        self.defer()?;
        self.end_change()?;
        Ok(self.limit)
    }

    /// Looks up all candidates. `None` if it was stopped or the disk is nearly full.
    pub fn look_up(&self, stop: &AtomicBool) -> Result<Option<Verdicts>> {
        self.flush_groups()?;
        let batch =
            self.deduplicator(self.keys.clone(), self.unspilled_groups(), Test::Pages { is_final: false });
        Ok(batch.run(None, stop)?.map(|batch| Verdicts { first: self.unspilled.items, batch }))
    }

    /// Takes in the new candidates that are numbered below `end`, which must be the end of a level, and drops
    /// the others. Returns the outcome by tag, or `None` as [`Self::look_up`] does, and is then still ahead.
    pub fn keep_ahead(
        &mut self,
        verdicts: Verdicts,
        end: u64,
        stop: &AtomicBool,
    ) -> Result<Option<Vec<TagCounts>>> {
        let mut batch = verdicts.batch;
        if end < self.logged() {
            self.retire_runs(&batch)?;
            let mut groups = self.unspilled_groups();
            groups.retain(|group| group.start.items < end);
            let mut kept =
                self.deduplicator(self.keys.clone(), groups, batch.new.map_or(Test::None, Test::Bits));
            kept.numbers.end = end;
            let Some(kept) = kept.run(None, stop)? else { return Ok(None) };
            batch = kept;
        }
        let by_tag = std::mem::take(&mut batch.by_tag);
        self.release_is_new()?;
        self.adopt_runs(batch, end)?;
        self.end_ahead(end).map(|()| Some(by_tag))
    }

    /// Drops all candidates since [`Self::begin_ahead`], with their verdicts if they have been looked up.
    pub fn drop_ahead(&mut self, verdicts: Option<Verdicts>) -> Result<()> {
        verdicts.iter().try_for_each(|verdicts| self.retire_runs(&verdicts.batch))?;
        self.end_ahead(self.unspilled.items)
    }

    /// Empties the table, which may have keys that were taken and never logged.
    pub fn forget_recent(&mut self) -> Result<()> {
        assert!(self.deferring, "only a cache may forget");
        self.replace_table(self.table.bytes())
    }

    fn retire_runs(&self, batch: &Batch) -> Result<()> {
        batch.runs.iter().try_for_each(|(.., run)| self.files.retire(run.file()))
    }

    /// The candidates from `dropped` on must be met again, so the table forgets them.
    fn end_ahead(&mut self, dropped: u64) -> Result<()> {
        self.flush_groups()?;
        self.each_logged(self.unspilled, dropped, |key| self.table.forget(key))?;
        self.unspilled = self.keys.end();
        (self.level_first, self.used, self.is_ahead) = (self.unspilled.items, 0.into(), false);
        self.end_change()
    }
}
