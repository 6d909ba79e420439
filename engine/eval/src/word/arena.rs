//! A stack of objects in reserved address space. Only the pages in use are resident.

use std::num::NonZeroU64;

use memmap2::{MmapMut, MmapOptions, UncheckedAdvice};

use super::{HEADER_BYTES, Header, Val};

/// The most items in a short object.
const SHORT: usize = 10;

/// A height of an arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Mark(pub(crate) usize);

pub struct Arena {
    top: usize,
    limit: usize,
    base: usize,
    /// The greatest height since pages were last given back.
    peak: usize,
    map: Option<MmapMut>,
}

impl Arena {
    /// The offset of the address at which the next object goes.
    pub const TOP: usize = std::mem::offset_of!(Self, top);

    /// If the address space cannot be had, every allocation fails.
    pub fn new(bytes: usize) -> Self {
        let mut map = MmapOptions::new().len(bytes).no_reserve_swap().map_anon().ok();
        let (base, len) = map.as_mut().map_or((0, 0), |map| (map.as_mut_ptr() as usize, map.len()));
        Self { top: base, limit: base + len, base, peak: base, map }
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark(self.top)
    }

    pub fn bottom(&self) -> Mark {
        Mark(self.base)
    }

    #[inline]
    pub fn above(&self, mark: Mark) -> usize {
        self.top.saturating_sub(mark.0)
    }

    pub fn used(&self) -> usize {
        self.top - self.base
    }

    /// Whether the value is an object of this arena at or above the mark.
    #[inline]
    pub fn holds_above(&self, mark: Mark, value: Val) -> bool {
        value.is_object() && (mark.0..self.limit).contains(&(value.bits() as usize))
    }

    #[inline]
    pub fn release(&mut self, mark: Mark) {
        assert!((self.base..=self.top).contains(&mark.0), "the mark is of this arena and still stands");
        self.peak = self.peak.max(self.top);
        self.top = mark.0;
    }

    /// Gives the pages that lie `keep` bytes or more above the top back to the system.
    pub fn trim(&mut self, keep: usize) {
        let from = (self.used() + keep).next_multiple_of(1 << 16);
        if let Some(map) = &self.map
            && self.peak - self.base > from
        {
            // SAFETY: the range is above the top, so nothing names it.
            let _ = unsafe {
                map.unchecked_advise_range(UncheckedAdvice::DontNeed, from, self.peak - self.base - from)
            };
            self.peak = self.top;
        }
    }

    #[inline]
    fn holds(&self, address: usize) -> bool {
        (self.base..self.top).contains(&address)
    }

    /// An object with these items, but for one.
    #[inline(always)]
    pub fn patched(&mut self, header: Header, items: &[Val], at: usize, value: Val) -> Option<Val> {
        let (address, end) = (self.top, self.top + HEADER_BYTES + 8 * items.len());
        if end > self.limit || at >= items.len() || items.len() != header.len as usize {
            return None;
        }
        self.top = end;
        // SAFETY: as in `object`; `at` was checked to be among the items.
        unsafe {
            (address as *mut Header).write(header);
            let first = (address + HEADER_BYTES) as *mut Val;
            if items.len() <= SHORT && end + 8 * SHORT <= self.limit && self.holds(items.as_ptr() as usize) {
                // A fixed size is a few vector moves. Both runs are followed by that much of this arena.
                first.copy_from(items.as_ptr(), SHORT);
            } else {
                first.copy_from_nonoverlapping(items.as_ptr(), items.len());
            }
            first.add(at).write(value);
        }
        NonZeroU64::new(address as u64).map(Val)
    }

    /// Room for so many words, which are no object and hold anything.
    #[inline]
    pub fn scratch(&mut self, words: usize) -> Option<*mut Val> {
        let address = self.top;
        self.top = Some(address + 8 * words).filter(|&end| end <= self.limit)?;
        Some(address as *mut Val)
    }

    /// An object whose items are the parts, one after another. `header.len` is set here.
    #[inline(always)]
    pub fn object<const N: usize>(&mut self, mut header: Header, parts: [&[Val]; N]) -> Option<Val> {
        let len: usize = parts.iter().map(|part| part.len()).sum();
        let (address, end) = (self.top, self.top + HEADER_BYTES + 8 * len);
        if end > self.limit {
            return None;
        }
        header.len = u32::try_from(len).ok()?;
        self.top = end;
        // SAFETY: `address..end` is mapped, aligned to 8 and above every live object, the parts included.
        unsafe {
            (address as *mut Header).write(header);
            let mut next = (address + HEADER_BYTES) as *mut Val;
            for part in parts {
                // Most parts are a few words long, which a loop copies faster than a call.
                for &item in part {
                    next.write_volatile(item);
                    next = next.add(1);
                }
            }
        }
        NonZeroU64::new(address as u64).map(Val)
    }
}
