//! Freeing dead values, inside an evaluation and between two.
#![allow(unsafe_code)]

use super::{Evaluator, Heap};
use crate::word::{Mark, Val};

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// If much lies above the mark, frees all of it that neither `roots` nor the evaluator's own roots reach.
    ///
    /// # Safety
    /// The roots must be live, and the caller must use no other value that was made since the mark.
    #[inline]
    pub unsafe fn collect(&mut self, mark: Mark, roots: &mut [Val<'h>]) {
        if self.arena.is_due(mark) {
            // SAFETY: passed on to the caller.
            unsafe { self.collect_now(self.arena.unpinned(mark), roots) }
        }
    }

    #[cold]
    unsafe fn collect_now(&mut self, mark: Mark, roots: &mut [Val<'h>]) {
        if self.arena.is_due(mark) {
            let own = self.env.roots(&self.arena, mark);
            // SAFETY: the caller and the evaluator each vouch for their roots.
            unsafe { self.arena.compact(mark, [roots, own]) };
            self.env.collected(mark, self.arena.mark());
        }
    }

    /// A copy of a value that lasts until [`Self::forget_kept`]. `None` if there is no room for it.
    pub fn keep(&mut self, value: Val<'h>) -> Option<Val<'h>> {
        const RECENT: usize = 1 << 12;
        self.kept.recent.resize(RECENT, None);
        self.kept.copy(value, &|own, part| {
            (!part.is_object() || own.holds_above(Mark::BOTTOM, part)).then_some(part)
        })
    }

    /// Frees all that was kept, and the cache's objects, which may hold some of it.
    ///
    /// # Safety
    /// No value that was kept or that the cache gave may be used again, nor any that holds one.
    pub unsafe fn forget_kept(&mut self) {
        self.kept.recent.fill(None);
        self.cache.expire();
        // SAFETY: passed on to the caller.
        unsafe {
            self.kept.arena.release(Mark::BOTTOM);
            self.cache.tidy();
        }
    }

    /// Frees every value, and repays all that was borrowed.
    ///
    /// # Safety
    /// No value that the heap made or its cache gave may be used again, by the evaluator either.
    pub unsafe fn clear(&mut self) {
        self.limits.give_back();
        // SAFETY: passed on to the caller.
        unsafe {
            self.arena.clear();
            self.cache.tidy();
        }
    }
}
