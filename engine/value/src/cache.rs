//! Results that outlive the states that they came from, looked up by 128-bit keys.

use std::mem::offset_of;

use crate::word::{Arena, Hash, Mark, Region, Store, Val};

/// One line of a [`Cache`].
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub struct CacheEntry<'h> {
    /// What it was stored under.
    pub key: Hash,
    /// `None` for an empty line.
    pub value: Option<Val<'h>>,
}

/// A direct-mapped table, indexed by the top bits of a key's second lane.
pub struct Cache<'h> {
    /// The length is a power of two.
    entries: Vec<CacheEntry<'h>>,
    entries_address: usize,
    shift: u64,
    store: Store<'h>,
    most_entries: usize,
    stored: usize,
    /// Objects stop being kept until the next [`Self::tidy`].
    is_full: bool,
}

impl<'h> Cache<'h> {
    /// For native code: the offset of the address of the entries.
    pub const ENTRIES: usize = offset_of!(Self, entries_address);
    /// For native code: the offset of the shift that makes an index of a key's second lane.
    pub const SHIFT: usize = offset_of!(Self, shift);

    /// The table takes no more bytes than the region.
    pub(crate) fn new(region: &'h mut Region) -> Self {
        let most_entries = 1 << (region.share() / size_of::<CacheEntry<'_>>()).clamp(2, 1 << 15).ilog2();
        let store = Store { arena: Arena::new(region), recent: vec![None; most_entries.min(1 << 12)] };
        let mut cache = Self {
            entries: Vec::new(),
            entries_address: 0,
            shift: 0,
            store,
            most_entries,
            stored: 0,
            is_full: false,
        };
        cache.resize(most_entries.min(1 << 10));
        cache
    }

    fn resize(&mut self, len: usize) {
        let old = std::mem::replace(&mut self.entries, vec![CacheEntry::default(); len]);
        (self.entries_address, self.shift) =
            (self.entries.as_mut_ptr() as usize, u64::from(64 - len.ilog2()));
        old.into_iter()
            .filter(|entry| entry.value.is_some())
            .for_each(|entry| *self.entry(entry.key) = entry);
    }

    /// Has the next [`Self::tidy`] forget the objects.
    pub(crate) fn expire(&mut self) {
        self.is_full = true;
    }

    /// Forgets the objects if there is no room for more, and grows a table that is in heavy use.
    ///
    /// # Safety
    /// No value that came from the cache may be used again.
    #[allow(unsafe_code)]
    pub(crate) unsafe fn tidy(&mut self) {
        if std::mem::take(&mut self.is_full) {
            self.store.recent.fill(None);
            self.entries.iter_mut().for_each(|entry| _ = entry.value.take_if(|value| value.is_object()));
            // SAFETY: the cache has forgotten its objects, and so has the caller.
            unsafe { self.store.arena.release(Mark::BOTTOM) };
        }
        if self.stored > self.entries.len() / 2 && self.entries.len() < self.most_entries {
            self.resize((self.entries.len() * 4).min(self.most_entries));
        }
    }

    #[inline]
    fn entry(&mut self, key: Hash) -> &mut CacheEntry<'h> {
        &mut self.entries[(key.1 >> self.shift) as usize]
    }

    /// What was last stored under the key, if it is still there.
    #[inline]
    pub fn get(&mut self, key: Hash) -> Option<Val<'h>> {
        let entry = self.entry(key);
        entry.value.filter(|_| entry.key == key)
    }

    /// Stores a result with a copy of its parts in `source`, and returns the word to use for it.
    pub(crate) fn store(&mut self, source: &Arena<'h>, key: Hash, value: Val<'h>) -> Val<'h> {
        if self.is_full && value.is_object() {
            return value;
        }
        let outlives = |_: &Arena<'h>, part| (!source.holds_above(Mark::BOTTOM, part)).then_some(part);
        let Some(kept) = self.store.copy(value, &outlives) else {
            self.is_full = true;
            return value;
        };
        *self.entry(key) = CacheEntry { key, value: Some(kept) };
        self.stored += 1;
        kept
    }
}
