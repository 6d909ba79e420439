//! The seen set's holding in the budget. Between changes it holds only what it uses, so evaluation can have
//! the rest. A change takes what it may need first, and returns what is left over at its end.

use super::{FIRST_TABLE, Seen};
use crate::Result;
use crate::limits::spare_addresses;
use crate::table::{Filter, Table};

impl Seen {
    /// Whether evaluation needs memory that the set holds. [`Self::forget_unlogged`] gives it back.
    pub fn must_shrink(&self) -> bool {
        self.memory.must_shrink()
    }

    /// Memory that the plan has for the set, and that it does not need between two levels.
    pub fn idle_memory(&self) -> usize {
        self.ceiling.sort + self.ceiling.table.saturating_sub(self.table_and_filter())
    }

    /// Gives up the table and the filter. Until it is restored, the set can only be checkpointed.
    pub fn release_memory(&mut self) -> Result<()> {
        self.cancel();
        self.close_writer()?;
        self.release_table()?;
        (self.filter, self.plan) = (None, self.ceiling.floor());
        self.fit_cache();
        self.return_spare_memory();
        Ok(())
    }

    pub(super) fn release_table(&mut self) -> Result<()> {
        (self.used, self.limit, self.is_restored) = (0.into(), 0, false);
        self.replace_table(FIRST_TABLE.min(self.plan.table))
    }

    /// The old table goes first, so that the two never take address space together.
    pub(super) fn replace_table(&mut self, bytes: usize) -> Result<()> {
        self.table = Table::new(0)?;
        self.table = Table::new(bytes)?;
        Ok(())
    }

    /// False if the table is as large as it may be.
    pub(super) fn grow_table(&mut self) -> Result<bool> {
        self.plan.table = self.ceiling.scaled(self.room()).table;
        let (bytes, limit) = (self.table.bytes(), self.table_limit());
        let next = bytes * if bytes < 4 << 20 { 4 } else { 2 };
        let next = if next + next / 4 > limit { limit } else { next };
        let (floor, least_to_spill) = (self.ceiling.floor().table, self.ceiling.least_to_spill());
        let can_spill = self.spill_memory.bytes() > 0;
        if next > floor
            && !can_spill
            && self.memory.allowed() > least_to_spill
            && self.spill_memory.resize(least_to_spill).is_ok()
        {
            return self.grow_table();
        }
        // Both tables have addresses while one is copied to the other.
        let next = next.min(if can_spill { spare_addresses().max(floor) } else { floor });
        let rest = self.in_use() - bytes;
        let next = Table::round(self.hold(rest + next.max(bytes)).saturating_sub(rest));
        if next > bytes {
            self.table.grow(next, self.plan.threads)?;
        }
        Ok(next > bytes)
    }

    /// Takes all of the plan that there is room for, and fits the plan to that.
    pub(super) fn claim_memory(&mut self) -> Result<()> {
        assert!(self.background.is_none(), "a batch keeps the memory that it began with");
        self.spill_memory.resize(self.ceiling.least_to_spill())?;
        let floor = self.ceiling.floor();
        let room = self.room().min(self.ceiling.seen() - floor.seen());
        let held = self.memory.resize(room.max(self.in_use().saturating_sub(floor.table)));
        self.plan = self.ceiling.scaled(held.min(room));
        self.fit_cache();
        if self.filter.as_ref().is_some_and(|filter| filter.bytes() > self.filter_bytes()) {
            self.filter = None;
        }
        // A table that has to shrink keeps its memory until its keys are sorted.
        self.plan.sort = self
            .plan
            .sort
            .min((floor.seen() + held).saturating_sub(self.table_and_filter() + self.plan.database()))
            .max(floor.sort);
        if self.writer.as_ref().is_some_and(|writer| writer.memory > self.writer_bytes()) {
            self.close_writer()?;
        }
        Ok(())
    }

    pub(super) fn return_spare_memory(&mut self) {
        self.hold(self.in_use());
    }

    /// What it may hold above the floor.
    fn room(&self) -> usize {
        self.memory.allowed().min(spare_addresses().saturating_add(self.table_and_filter()))
    }

    /// Holds `bytes` beside the floor's memory for sorting, or as many as it can get, and says how many.
    fn hold(&mut self, bytes: usize) -> usize {
        let floor = self.ceiling.floor().table;
        bytes.min(floor + self.memory.resize(bytes.saturating_sub(floor)))
    }

    /// The table, the filter, and what sorting and RocksDB have above their floor.
    fn in_use(&self) -> usize {
        let writer = self.writer.as_ref().map_or(0, |writer| writer.memory);
        let sort =
            if self.background.is_some() || self.is_ahead { self.plan.sort.max(writer) } else { writer };
        self.table_and_filter()
            + sort.saturating_sub(self.ceiling.floor().sort)
            + if self.is_spilled() { self.plan.database() - self.ceiling.floor().database() } else { 0 }
    }

    fn table_and_filter(&self) -> usize {
        self.table.bytes() + self.filter.as_ref().map_or(0, Filter::bytes)
    }

    fn fit_cache(&self) {
        self.files.pages.get().inspect(|pages| pages.set_cache_size(self.plan.cache));
    }
}
