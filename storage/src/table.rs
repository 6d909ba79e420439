//! The fingerprints in memory: a concurrent table of cache-line buckets, in the order of their keys.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use crate::memory::{Zeroed, prefetch};
use crate::{Result, in_parallel};

/// The top 80 bits of a fingerprint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub(crate) u128);

impl Key {
    pub const BYTES: usize = 10;
    /// How many low bits of a word a key leaves free.
    pub const SPARE_BITS: u32 = 48;

    #[inline]
    pub fn of(fingerprint: u128) -> Self {
        Self(fingerprint >> Self::SPARE_BITS << Self::SPARE_BITS)
    }

    /// The key at the top of a word whose spare bits are zero.
    #[inline]
    pub fn word(self) -> u128 {
        self.0
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let bytes = self.0.to_le_bytes();
        std::array::from_fn(|at| bytes[at + 6])
    }

    #[inline]
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let [a, b, high @ ..] = *bytes;
        Self::join(u64::from_le_bytes(high), u16::from_le_bytes([a, b]))
    }

    /// Its place among `places` that cover all keys in order.
    #[inline]
    pub fn place(self, places: usize) -> usize {
        (((self.0 >> 64) * places as u128) >> 64) as usize
    }

    #[inline]
    fn join(high: u64, low: u16) -> Self {
        Self(u128::from(high) << 64 | u128::from(low) << Self::SPARE_BITS)
    }

    #[inline]
    fn split(self) -> (u64, u16) {
        ((self.0 >> 64) as u64, (self.0 >> Self::SPARE_BITS) as u16)
    }
}

const SLOTS: u32 = 6;
const WRITING: u32 = 1 << 31;

#[repr(C, align(64))]
pub(crate) struct Bucket {
    high: [AtomicU64; SLOTS as usize],
    low: [AtomicU16; SLOTS as usize],
    /// The slots in use. In a cache it goes on to cycle through 6..12, to name the oldest slot.
    filled: AtomicU32,
}

impl Bucket {
    #[inline(always)]
    fn holds(&self, key: Key, filled: u32) -> bool {
        let (high, low) = key.split();
        // No branch per slot: which slot matches cannot be predicted.
        let mut matches = 0u32;
        for (slot, held) in self.high.iter().enumerate() {
            matches |= u32::from(held.load(Relaxed) == high) << slot;
        }
        while matches != 0 {
            let slot = matches.trailing_zeros();
            if slot < filled & !WRITING && self.low[slot as usize].load(Relaxed) == low {
                return true;
            }
            matches &= matches - 1;
        }
        false
    }

    /// Fails if the bucket has changed since it was `filled`.
    #[inline(always)]
    fn write(&self, key: Key, filled: u32) -> bool {
        if filled & WRITING != 0 {
            std::thread::yield_now();
            return false;
        }
        if self.filled.compare_exchange_weak(filled, filled | WRITING, Acquire, Relaxed).is_err() {
            return false;
        }
        let ((high, low), slot) = (key.split(), (filled % SLOTS) as usize);
        self.high[slot].store(high, Relaxed);
        self.low[slot].store(low, Relaxed);
        self.filled.store(if filled + 1 == 2 * SLOTS { SLOTS } else { filled + 1 }, Release);
        true
    }
}

pub(crate) struct Table {
    buckets: Zeroed<Bucket>,
}

impl Table {
    pub fn new(bytes: usize) -> Result<Self> {
        Ok(Self { buckets: Zeroed::new((bytes / size_of::<Bucket>()).max(1))? })
    }

    /// The size of the table that [`Self::new`] makes of `bytes`.
    pub fn round(bytes: usize) -> usize {
        (bytes / size_of::<Bucket>()).max(1) * size_of::<Bucket>()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buckets)
    }

    /// How many keys [`Self::insert`] may add to a table of this size. Beyond it, probes get long.
    pub fn capacity(bytes: usize) -> u64 {
        (bytes / size_of::<Bucket>()).max(1) as u64 * 9 / 2
    }

    pub fn bytes_for(keys: u64) -> usize {
        (keys * 2).div_ceil(9).max(1) as usize * size_of::<Bucket>()
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        prefetch(&self.buckets[key.place(self.buckets.len())]);
    }

    /// Whether the key is in its first bucket, as most keys are that are here at all.
    #[inline(always)]
    pub fn is_at_home(&self, key: Key) -> bool {
        let at = key.place(self.buckets.len());
        let bucket = &self.buckets[at];
        let filled = bucket.filled.load(Acquire);
        let found = bucket.holds(key, filled);
        if !found && filled == SLOTS && at + 1 < self.buckets.len() {
            prefetch(&self.buckets[at + 1]);
        }
        found
    }

    /// Adds a key, and says whether it was absent. Of several threads with one key, one is told so.
    #[inline]
    pub fn insert(&self, key: Key) -> bool {
        let mut at = key.place(self.buckets.len());
        loop {
            let bucket = &self.buckets[at];
            let filled = bucket.filled.load(Acquire);
            if bucket.holds(key, filled) {
                return false;
            }
            if filled == SLOTS {
                at = if at + 1 == self.buckets.len() { 0 } else { at + 1 };
            } else if bucket.write(key, filled) {
                return true;
            }
        }
    }

    /// Like [`Self::insert`], but puts out the bucket's oldest key. The table is only a cache from then on.
    #[inline]
    pub fn remember(&self, key: Key) -> bool {
        let bucket = &self.buckets[key.place(self.buckets.len())];
        loop {
            let filled = bucket.filled.load(Acquire);
            if bucket.holds(key, filled) {
                return false;
            }
            if bucket.write(key, filled) {
                return true;
            }
        }
    }

    /// Both tables are walked in order and the old one is given back on the way, so the two
    /// together are hardly ever larger than the new one.
    pub fn grow(&mut self, bytes: usize, threads: usize) -> Result<()> {
        const STRIPE: usize = 1 << 12;
        let mut old = std::mem::replace(self, Self::new(bytes)?);
        let threads = threads.min(old.buckets.len().div_ceil(2 * STRIPE));
        let stripes = Mutex::new(old.buckets.drain_stripes(STRIPE));
        let next = || crate::lock(&stripes).next();
        in_parallel(threads, || {
            while let Some(stripe) = next() {
                for bucket in stripe.items() {
                    for slot in 0..bucket.filled.load(Relaxed).min(SLOTS) as usize {
                        self.insert(Key::join(
                            bucket.high[slot].load(Relaxed),
                            bucket.low[slot].load(Relaxed),
                        ));
                    }
                }
            }
            Ok::<_, crate::Error>(())
        })?;
        Ok(())
    }
}

/// A Bloom filter over the fingerprints on disk, in the order of their keys so that it fills sequentially.
pub(crate) struct Filter {
    words: Zeroed<AtomicU64>,
}

impl Filter {
    pub fn new(bytes: usize) -> Result<Self> {
        Ok(Self { words: Zeroed::new((bytes / 8).max(1))? })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.words)
    }

    /// Two bits a key suit the few bits of room that each one has.
    #[inline]
    fn bits(&self, key: Key) -> (&AtomicU64, u64) {
        let low = key.split().1;
        (&self.words[key.place(self.words.len())], 1 << (low & 63) | 1 << (low >> 6 & 63))
    }

    #[inline]
    pub fn add(&self, key: Key) {
        let (word, bits) = self.bits(key);
        word.fetch_or(bits, Relaxed);
    }

    #[inline]
    pub fn may_hold(&self, key: Key) -> bool {
        let (word, bits) = self.bits(key);
        word.load(Relaxed) & bits == bits
    }
}
