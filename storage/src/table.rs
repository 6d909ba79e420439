//! The fingerprints in memory: a concurrent table of cache-line buckets, in the order of their keys.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::memory::{Plain, Zeroed, prefetch};
use crate::{Result, in_parallel};

/// The top 80 bits of a fingerprint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub(crate) u128);

impl Key {
    /// The size of a stored key.
    pub const BYTES: usize = 10;
    /// How many low bits of a word a key leaves free.
    pub const SPARE_BITS: u32 = 48;

    /// The key of a fingerprint.
    #[inline]
    pub fn of(fingerprint: u128) -> Self {
        Self(fingerprint >> Self::SPARE_BITS << Self::SPARE_BITS)
    }

    /// The key at the top of a word whose spare bits are zero.
    #[inline]
    pub fn word(self) -> u128 {
        self.0
    }

    /// The key as it is stored.
    #[inline]
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let ((high, low), mut bytes) = (self.split(), [0; Self::BYTES]);
        bytes[..2].copy_from_slice(&low.to_le_bytes());
        bytes[2..].copy_from_slice(&high.to_le_bytes());
        bytes
    }

    /// The inverse of [`Self::to_bytes`].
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
/// In a bucket's second word of tags: where its count is, and the bit that a writer holds.
const FILLED: u32 = 32;
const WRITING: u64 = 1 << 63;
const LANES: u64 = 0x0001_0001_0001_0001;

#[repr(C, align(64))]
pub(crate) struct Bucket {
    high: [AtomicU64; SLOTS as usize],
    /// The low 16 bits of each key, four in one word and two in the other. Above those two is the
    /// count of slots in use. In a cache it goes on to cycle through 6..12, to name the oldest slot.
    tags: [AtomicU64; 2],
}

// SAFETY: a bucket is made of atomic integers alone, and is aligned to a cache line.
#[allow(unsafe_code)]
unsafe impl Plain for Bucket {}

#[inline(always)]
fn filled(state: u64) -> u32 {
    (state >> FILLED) as u8 as u32
}

impl Bucket {
    #[inline(always)]
    fn state(&self) -> u64 {
        self.tags[1].load(Acquire)
    }

    /// Looks at the first slot whose tag matches, and has no branch, since none could be predicted.
    /// Says whether that slot has the key, and whether there is such a slot.
    #[inline(always)]
    fn holds_first(&self, key: Key, state: u64) -> (bool, bool) {
        let (high, low) = key.split();
        let zero_lanes = |word: u64| {
            let differs = word ^ (u64::from(low) * LANES);
            differs.wrapping_sub(LANES) & !differs & LANES << 15
        };
        let lanes = u128::from(zero_lanes(self.tags[0].load(Relaxed))) | u128::from(zero_lanes(state)) << 64;
        let slot = lanes.trailing_zeros() / 16;
        let tagged = slot < filled(state).min(SLOTS);
        (tagged & (self.high[slot.min(SLOTS - 1) as usize].load(Relaxed) == high), tagged)
    }

    #[inline(always)]
    fn holds(&self, key: Key, state: u64) -> bool {
        let (found, tagged) = self.holds_first(key, state);
        found || (tagged && self.keys(state).any(|held| held == key))
    }

    #[inline]
    fn keys(&self, state: u64) -> impl Iterator<Item = Key> {
        let tags = u128::from(self.tags[0].load(Relaxed)) | u128::from(state) << 64;
        let slots = self.high.iter().zip(0..filled(state));
        slots.map(move |(high, slot)| Key::join(high.load(Relaxed), (tags >> (16 * slot)) as u16))
    }

    /// Fails if the bucket has changed since it had this state.
    #[inline(always)]
    fn write(&self, key: Key, state: u64) -> bool {
        if state & WRITING != 0 {
            std::thread::yield_now();
            return false;
        }
        if self.tags[1].compare_exchange_weak(state, state | WRITING, Acquire, Relaxed).is_err() {
            return false;
        }
        self.put(key, state);
        true
    }

    /// Adds a key, if need be in place of the oldest, and says whether it was absent.
    #[inline(always)]
    fn remember(&self, key: Key) -> bool {
        loop {
            let state = self.state();
            if self.holds(key, state) {
                return false;
            }
            if self.write(key, state) {
                return true;
            }
        }
    }

    /// No other thread may be writing to the bucket.
    #[inline(always)]
    fn put(&self, key: Key, state: u64) {
        let ((high, low), filled) = (key.split(), filled(state));
        let slot = if filled < SLOTS { filled } else { filled - SLOTS };
        let tags = u128::from(self.tags[0].load(Relaxed)) | u128::from(state as u32) << 64;
        let tags = tags & !(0xffff << (16 * slot)) | u128::from(low) << (16 * slot);
        let filled = if filled + 1 == 2 * SLOTS { SLOTS } else { filled + 1 };
        self.high[slot as usize].store(high, Relaxed);
        self.tags[0].store(tags as u64, Relaxed);
        self.tags[1].store((tags >> 64) as u64 | u64::from(filled) << FILLED, Release);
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
    pub fn recent(&self) -> Recent<'_> {
        Recent(&self.buckets)
    }

    /// Adds a key, and says whether it was absent. Of several threads with one key, one is told so.
    #[inline]
    pub fn insert(&self, key: Key) -> bool {
        let mut at = key.place(self.buckets.len());
        loop {
            let bucket = &self.buckets[at];
            let state = bucket.state();
            if bucket.holds(key, state) {
                return false;
            }
            if filled(state) == SLOTS {
                at = if at + 1 == self.buckets.len() { 0 } else { at + 1 };
            } else if bucket.write(key, state) {
                return true;
            }
        }
    }

    /// Adds a key that is known to be absent.
    #[inline]
    fn place(&self, key: Key) {
        let mut at = key.place(self.buckets.len());
        loop {
            let state = self.buckets[at].state();
            if filled(state) == SLOTS {
                at = if at + 1 == self.buckets.len() { 0 } else { at + 1 };
            } else if self.buckets[at].write(key, state) {
                return;
            }
        }
    }

    /// Like [`Self::insert`], but evicts the bucket's oldest key. The table is only a cache from then on.
    #[inline]
    pub fn remember(&self, key: Key) -> bool {
        self.buckets[key.place(self.buckets.len())].remember(key)
    }

    /// Takes a key out of a cache. No other thread may be using the table.
    pub fn forget(&self, key: Key) {
        let bucket = &self.buckets[key.place(self.buckets.len())];
        if bucket.holds(key, bucket.state()) {
            let mut held = bucket.keys(bucket.state());
            let others = [(); SLOTS as usize].map(|()| held.find(|held| *held != key));
            bucket.tags[1].store(0, Relaxed);
            others.into_iter().flatten().for_each(|other| bucket.put(other, bucket.state()));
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
                    bucket.keys(bucket.state()).for_each(|key| self.place(key));
                }
            }
            Ok::<_, crate::Error>(())
        })?;
        Ok(())
    }
}

/// A quick test that catches most duplicates, and never a key that is new.
#[derive(Clone, Copy)]
pub struct Recent<'a>(&'a [Bucket]);

impl Recent<'_> {
    /// Starts to load the memory that a lookup of the key reads.
    #[inline(always)]
    pub fn prefetch(self, key: Key) {
        prefetch(&self.0[key.place(self.0.len())]);
    }

    /// Whether the key is in its first bucket, as most keys are that are here at all.
    #[inline(always)]
    pub fn holds(self, key: Key) -> bool {
        let at = key.place(self.0.len());
        let bucket = &self.0[at];
        let state = bucket.state();
        let found = bucket.holds_first(key, state).0;
        let overflows = !found & (filled(state) == SLOTS) & (at + 1 < self.0.len());
        prefetch(&self.0[at + usize::from(overflows)]);
        found
    }
}

/// A cache of keys, which any thread may use. It forgets, but never claims a key that it was not given.
pub struct KeyCache {
    buckets: Zeroed<Bucket>,
    /// How many of them are in use. A small cache is the faster, since the processor's own can hold it.
    used: AtomicUsize,
}

impl KeyCache {
    /// An empty cache that may grow to `most` bytes.
    pub fn new(bytes: usize, most: usize) -> Result<Self> {
        let Table { buckets } = Table::new(most)?;
        Ok(Self { used: (bytes / size_of::<Bucket>()).clamp(1, buckets.len()).into(), buckets })
    }

    /// How many keys it has room for now.
    pub fn capacity(&self) -> u64 {
        self.used.load(Relaxed) as u64 * u64::from(SLOTS)
    }

    /// Grows by a factor, if it may. It then forgets its keys, as they lie in the wrong buckets.
    pub fn grow(&self, factor: usize) {
        self.used.store((factor * self.used.load(Relaxed)).min(self.buckets.len()), Relaxed);
    }

    /// The keys that it has.
    #[inline(always)]
    pub fn recent(&self) -> Recent<'_> {
        Recent(&self.buckets[..self.used.load(Relaxed)])
    }

    /// Adds a key, and says whether it was absent.
    #[inline]
    pub fn remember(&self, key: Key) -> bool {
        self.buckets[key.place(self.used.load(Relaxed))].remember(key)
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

    /// About how many of the keys that it lacks a filter lets through.
    pub fn error_rate(bytes: usize, keys: u64) -> f64 {
        (1.0 - (-2.0 * keys as f64 / (8 * bytes.max(1)) as f64).exp()).powi(2)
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
