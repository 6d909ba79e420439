//! Changes between single reads and batches, and fits the table and the filter to each.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::{FIRST_TABLE, Seen};
use crate::key_log::GroupWriter;
use crate::limits::spare_addresses;
use crate::run::Keys;
use crate::table::{Filter, Table};
use crate::{Result, in_parallel};

impl Seen {
    /// Sets [`Plan::defer`](crate::Plan::defer) anew. It counts from the end of the level.
    pub fn set_defer(&mut self, defer: Option<bool>) {
        (self.plan.defer, self.ceiling.defer) = (defer, defer);
    }

    /// Takes keys as candidates from now on. No plain block may be left to spill.
    pub(super) fn defer(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.deferring, true) {
            // A guess that keeps proving wrong is tried less and less often.
            (self.wait, self.next_wait) = (self.next_wait, self.next_wait.saturating_mul(2).max(2));
        }
        self.filter = None;
        // A run that is resumed with far more memory should not take it all for a few keys.
        let bytes =
            Table::bytes_for(4 * (self.logged().saturating_sub(self.plan.origin))).min(self.plan.table);
        if self.table.bytes() > self.table_limit() {
            self.replace_table(bytes)?;
        } else if self.table.bytes() <= bytes.min(spare_addresses()) / 2 {
            self.table.grow(bytes.min(spare_addresses()).max(self.table.bytes()), self.plan.threads)?;
        }
        if self.writer.as_ref().is_none_or(|writer| writer.memory != self.writer_bytes()) {
            self.close_writer()?;
            self.writer = Some(GroupWriter::new(self.keys.clone(), self.writer_bytes())?);
        }
        let first = self.background.as_ref().map_or(self.unspilled, |background| background.end).items;
        self.used = (self.logged() - first).into();
        Ok(())
    }

    pub(super) fn close_writer(&mut self) -> Result<()> {
        self.flush_groups()?;
        self.writer = None;
        Ok(())
    }

    /// Starts the table again with the newest keys, which are the likeliest to come back. All must be in the pages.
    pub(super) fn empty_table(&mut self) -> Result<()> {
        self.close_writer()?;
        self.deferring = false;
        let (end, most) = (self.logged(), Table::capacity(self.table_limit()));
        let keep = (4 * self.width().max(self.last_width)).min(most / 2).min(end - self.kept.items);
        self.replace_table(Table::bytes_for(4 * keep).max(FIRST_TABLE).min(self.table_limit()))?;
        let mut used = 0;
        self.each_logged(self.kept, end - keep, |key| used += u64::from(self.table.insert(key)))?;
        self.used = used.into();
        Ok(())
    }

    /// Builds a filter for single reads, unless there is one of about the right size or it would be useless.
    pub(super) fn fit_filter(&mut self, stop: &AtomicBool) -> Result<()> {
        let (bytes, spilled) = (self.filter_bytes(), self.spilled());
        // Below two bytes a key its errors begin to cost more than building a larger one does.
        let is_cramped = |filter: &Filter| filter.bytes() < bytes.min(2 * spilled as usize);
        self.filter.take_if(|filter| is_cramped(filter) || spilled > bytes as u64 * 8);
        let wanted = !self.deferring && self.filter.is_none() && (1..=bytes as u64 * 8).contains(&spilled);
        let Some(pages) = self.files.pages.get().filter(|_| wanted) else { return Ok(()) };
        let (filter, next) = (Filter::new(bytes)?, AtomicUsize::new(0));
        in_parallel(self.sort_threads(), || {
            while let Some(runs) = self.partitions.get(next.fetch_add(1, Relaxed)) {
                for mut keys in runs.iter().map(|run| Keys::new(pages, *run)) {
                    while let page @ [_, ..] = keys.peek()?
                        && !stop.load(Relaxed)
                    {
                        page.iter().for_each(|key| filter.add(*key));
                        let count = page.len();
                        keys.skip(count);
                    }
                }
            }
            Ok::<_, crate::Error>(())
        })?;
        self.filter = (!stop.load(Relaxed)).then_some(filter);
        Ok(())
    }
}
