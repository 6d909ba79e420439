//! A page: the sorted keys that share their top bits, in Elias–Fano coding.
//!
//! What is left of a key is cut into a bucket, of which there are about as many as keys, and the low bits.
//! The page is the count of keys (32 bits), the low bits of each, and a bit vector in whole 64-bit words: for
//! each bucket a zero, then a one for each of its keys. A set of `n` keys takes `82 − log2(n)` bits for each.
//!
//! Format 1 has an array of equal entries instead, which leave out the whole bytes of the shared bits.

use crate::Key;

/// A key is handled as two halves of this many bits, since shifts of wider numbers are slow.
const HALF: u32 = 4 * Key::BYTES as u32;
const HALF_MASK: u64 = (1 << HALF) - 1;
const COUNT_BYTES: usize = 4;
/// A one in each byte.
const BYTES: u64 = u64::MAX / 255;

#[derive(Clone, Copy)]
struct Layout {
    count: usize,
    bucket_bits: u32,
    /// The low bits are the lower half, and this many of the upper.
    middle_bits: u32,
}

impl Layout {
    fn new(count: usize, shared_bits: u32) -> Option<Self> {
        let free_bits = HALF.checked_sub(shared_bits)?;
        let bucket_bits = count.next_power_of_two().ilog2().min(free_bits);
        Some(Self { count, bucket_bits, middle_bits: free_bits - bucket_bits })
    }

    #[inline(always)]
    fn low_bits(self) -> usize {
        (HALF + self.middle_bits) as usize
    }

    /// A key's bucket, and the two parts of its low bits.
    #[inline(always)]
    fn split(self, key: Key) -> (usize, u64, u64) {
        let (upper, lower) = ((key.0 >> (128 - HALF)) as u64, (key.0 >> Key::SPARE_BITS) as u64 & HALF_MASK);
        let bucket = (upper >> self.middle_bits) as usize & ((1 << self.bucket_bits) - 1);
        (bucket, upper & ((1 << self.middle_bits) - 1), lower)
    }

    fn vector_start(self) -> usize {
        COUNT_BYTES + (self.count * self.low_bits()).div_ceil(8)
    }

    /// Spare words at the end let any field be read with one wide load.
    fn bytes(self) -> usize {
        self.vector_start() + 8 * ((self.count + (1 << self.bucket_bits)).div_ceil(64) + 3)
    }
}

/// Writes ascending keys, which share their top `shared_bits` bits, in place of what `page` held.
pub(crate) fn encode(keys: &[Key], shared_bits: u32, page: &mut Vec<u8>) {
    let layout = Layout::new(keys.len(), shared_bits).expect("a run has fewer than 2^40 pages");
    page.clear();
    page.resize(layout.bytes(), 0);
    page[..COUNT_BYTES].copy_from_slice(&(keys.len() as u32).to_le_bytes());
    let (mut bit, mut pending) = (8 * COUNT_BYTES, 0);
    let mut put = |value: u64, bits: u32| {
        pending |= value << (bit % 8);
        page[bit / 8..][..8].copy_from_slice(&pending.to_le_bytes());
        pending >>= (bit % 8 + bits as usize) & !7;
        bit += bits as usize;
    };
    for (_, middle, lower) in keys.iter().map(|key| layout.split(*key)) {
        put(lower, HALF);
        put(middle, layout.middle_bits);
    }
    let vector = &mut page[layout.vector_start()..];
    for (index, key) in keys.iter().enumerate() {
        let bit = layout.split(*key).0 + index + 1;
        vector[bit / 8] |= 1 << (bit % 8);
    }
}

/// A page that is being read.
pub(crate) enum Page<'a> {
    Coded(Coded<'a>),
    Plain { entries: &'a [u8], width: usize },
}

impl<'a> Page<'a> {
    /// `None` if the bytes cannot be a page.
    pub fn new(bytes: &'a [u8], shared_bits: u32, is_coded: bool) -> Option<Self> {
        if !is_coded {
            return Some(Self::Plain { entries: bytes, width: Key::BYTES - shared_bits as usize / 8 });
        }
        let layout = Layout::new(u32::from_le_bytes(*bytes.first_chunk()?) as usize, shared_bits)?;
        (bytes.len() == layout.bytes()).then(|| {
            let (lows, vector) = (&bytes[COUNT_BYTES..], &bytes[layout.vector_start()..]);
            Self::Coded(Coded { layout, lows, vector, word: 0, zeros_before: 0 })
        })
    }

    /// Keys must be asked for in ascending order.
    #[inline(always)]
    pub fn holds(&mut self, key: Key) -> bool {
        match self {
            Self::Coded(page) => page.holds(key),
            Self::Plain { entries, width } => {
                let wanted = plain_entry(&key.to_bytes()[..*width]);
                let entry = |index: usize| plain_entry(&entries[index * *width..][..*width]);
                let (mut start, mut end) = (0, entries.len() / *width);
                while end - start > 1 {
                    let middle = start.midpoint(end);
                    if entry(middle) <= wanted { start = middle } else { end = middle }
                }
                start < end && entry(start) == wanted
            }
        }
    }

    /// Appends its keys. `least` is the least key that it could hold.
    pub fn decode(&self, least: Key, keys: &mut Vec<Key>) {
        let key = |rest: u128| Key(least.0 | rest << Key::SPARE_BITS);
        match self {
            Self::Plain { entries, width } => {
                keys.extend(entries.chunks_exact(*width).map(|entry| key(plain_entry(entry))));
            }
            Self::Coded(page) => {
                let (mut word, mut ones) = (0, page.word(0));
                keys.extend((0..page.layout.count).map(|index| {
                    while ones == 0 {
                        word += 1;
                        ones = page.word(word);
                    }
                    let bucket = 64 * word + ones.trailing_zeros() as usize - index - 1;
                    ones &= ones - 1;
                    let (middle, lower) = page.low(index);
                    let upper = (bucket as u64) << page.layout.middle_bits | middle;
                    key(u128::from(upper) << HALF | u128::from(lower))
                }));
            }
        }
    }
}

fn plain_entry(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |entry, byte| entry << 8 | u128::from(*byte))
}

pub(crate) struct Coded<'a> {
    layout: Layout,
    lows: &'a [u8],
    vector: &'a [u8],
    /// The word of the vector in which the last bucket was found, and the zeros in the words before it.
    word: usize,
    zeros_before: usize,
}

impl Coded<'_> {
    #[inline(always)]
    fn word(&self, word: usize) -> u64 {
        u64::from_le_bytes(load(self.vector, 8 * word))
    }

    #[inline(always)]
    fn low(&self, index: usize) -> (u64, u64) {
        let bit = index * self.layout.low_bits();
        let bytes = &self.lows[bit / 8..bit / 8 + 13];
        let [lower, middle] =
            [0, HALF as usize / 8].map(|at| u64::from_le_bytes(load(bytes, at)) >> (bit % 8));
        (middle & ((1 << self.layout.middle_bits) - 1), lower & HALF_MASK)
    }

    /// The eight bytes of the vector from a bit on, of which 57 bits at least are valid.
    #[inline(always)]
    fn bits_from(&self, bit: usize) -> u64 {
        u64::from_le_bytes(load(self.vector, bit / 8)) >> (bit % 8)
    }

    #[inline(always)]
    fn holds(&mut self, key: Key) -> bool {
        let (bucket, middle, lower) = self.layout.split(key);
        let zero = loop {
            let zeros = !self.word(self.word);
            let sums = sums_by_byte(zeros);
            if bucket < self.zeros_before + (sums >> 56) as usize {
                break 64 * self.word + select(zeros, sums, (bucket - self.zeros_before) as u64);
            }
            (self.word, self.zeros_before) = (self.word + 1, self.zeros_before + (sums >> 56) as usize);
        };
        let (first, ones) = (zero - bucket, self.bits_from(zero + 1));
        let is_at = |index: usize| {
            let found = self.low(index);
            (found.0 ^ middle) | (found.1 ^ lower) == 0
        };
        // Most buckets have two keys at most, and how many cannot be predicted.
        let found =
            ((ones & 1 == 1) & is_at(first)) | ((ones & 3 == 3) & is_at((first + 1).min(self.layout.count)));
        if ones & 7 != 7 {
            return found;
        }
        let mut others = (2..).take_while(|at| self.bits_from(zero + 1 + at) & 1 == 1);
        found || others.any(|at| is_at(first + at))
    }
}

#[inline(always)]
fn load<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().expect("the slice has that length")
}

/// Each byte of the result counts the set bits of that byte and the lower ones.
#[inline(always)]
fn sums_by_byte(word: u64) -> u64 {
    let pairs = word - (word >> 1 & (0x55 * BYTES));
    let nibbles = (pairs & (0x33 * BYTES)) + (pairs >> 2 & (0x33 * BYTES));
    ((nibbles + (nibbles >> 4)) & (0x0f * BYTES)).wrapping_mul(BYTES)
}

/// The place of the set bit that has `rank` others below it, by Vigna's broadword selection.
#[inline(always)]
fn select(word: u64, sums: u64, rank: u64) -> usize {
    static IN_BYTE: [[u8; 8]; 256] = {
        let (mut places, mut at) = ([[0; 8]; 256], 0usize);
        while at < 256 * 8 {
            let (byte, bit) = (at / 8, at % 8);
            places[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
            at += if byte >> bit == 1 { 8 - bit } else { 1 };
        }
        places
    };
    let passed = (((rank * BYTES) | (0x80 * BYTES)) - sums) & (0x80 * BYTES);
    let shift = (!passed & (0x80 * BYTES)).trailing_zeros() & 56;
    let rank = rank - (sums << 8 >> shift & 0xff);
    shift as usize + usize::from(IN_BYTE[(word >> shift) as u8 as usize][rank as usize % 8])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_holds_its_keys_and_no_others() {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(1), Vec::new());
        for count in (0..40).chain([63, 64, 65, 1000, 2049]) {
            // Keys that differ only in their last bits all fall into one bucket.
            for (shared_bits, free_bits) in [(1, 79), (3, 77), (21, 59), (21, 13), (38, 42)] {
                let least = Key::of(random.u128(..) >> (128 - shared_bits) << (128 - shared_bits));
                let mut any = || Key(least.0 | random.u128(..1 << free_bits) << Key::SPARE_BITS);
                let mut asked: Vec<_> = (0..2 * count + 1).map(|_| any()).collect();
                asked.sort();
                asked.dedup();
                let keys: Vec<_> = asked.iter().copied().filter(|_| random.bool()).collect();
                encode(&keys, shared_bits, &mut bytes);
                let (mut page, mut decoded) = (Page::new(&bytes, shared_bits, true).unwrap(), Vec::new());
                page.decode(least, &mut decoded);
                assert_eq!(decoded, keys);
                asked.retain(|key| page.holds(*key));
                assert_eq!(asked, keys);
                assert!(Page::new(&bytes[1..], shared_bits, true).is_none());
            }
        }
    }

    #[test]
    fn a_page_has_these_bytes() {
        let mut bytes = Vec::new();
        let keys = [0x012 << 38, 0x034 << 38 | 1, 0x356 << 38].map(|key| Key(key << Key::SPARE_BITS));
        encode(&keys, 32, &mut bytes);
        let lows = [0, 0, 0, 0, 0x80, 0x44, 0, 0, 0, 0, 0x40, 0x3, 0, 0, 0, 0, 0x58, 0x1];
        assert_eq!(bytes, [&[3, 0, 0, 0][..], &lows, &[0b0100_0110], &[0; 31]].concat());
    }
}
