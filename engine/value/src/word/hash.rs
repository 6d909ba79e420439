//! Content hashes. An object's hash is a constant for its kind plus one term for each entry, so a
//! change costs what it changes. Stored fingerprints depend on every constant here.

use std::ops::{Add, Sub};

use super::{Val, ValueKind};

/// Two lanes, summed apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(C)]
pub struct Hash(pub u64, pub u64);

/// For each round of [`mix`]: a mask, then a multiplier.
pub const ROUNDS: [(u64, u64); 3] = [
    (0x243f_6a88_85a3_08d3, 0x9e37_79b9_7f4a_7c15),
    (0x1319_8a2e_0370_7344, 0xd1b5_4a32_d192_ed03),
    (0xa409_3822_299f_31d0, 0xaef1_7502_108e_f2d9),
];
/// An odd constant that spreads the bits of a word.
pub const KEY_MULTIPLIER: u64 = 0xf135_7aea_2e62_a9c5;
/// The salt of a set's terms.
pub const ELEMENT: Hash = Hash(0x4528_21e6_38d0_1377, 0xbe54_66cf_34e9_0c6c);
const OBJECT_KEY: Hash = Hash(0xc0ac_29b7_c97c_50dd, 0x3f84_d5b5_b547_0917);
const KIND: Hash = Hash(0x9216_d5d9_8979_fb1b, 0xd131_0ba6_98df_b5ac);
const VARIABLE: Hash = Hash(0x2ffd_72db_d01a_dfb7, 0xb8e1_afed_6a26_7e96);

#[inline(always)]
const fn round(lane: u64, (mask, multiplier): (u64, u64)) -> u64 {
    let product = (lane ^ mask) as u128 * multiplier as u128;
    product as u64 ^ (product >> 64) as u64
}

/// A Feistel network, so for one salt no two hashes give the same term.
#[inline(always)]
pub const fn mix(salt: Hash, hash: Hash) -> Hash {
    let (mut left, mut right) = (salt.0 ^ hash.0, salt.1 ^ hash.1);
    right ^= round(left, ROUNDS[0]);
    left ^= round(right, ROUNDS[1]);
    right ^= round(left, ROUNDS[2]);
    Hash(left, right)
}

/// The hash of an object with no entries.
#[inline(always)]
pub const fn empty(kind: ValueKind) -> Hash {
    mix(KIND, Hash(kind as u64, 0))
}

/// The salt of a function's term at this key.
#[inline(always)]
pub fn key_salt(key: Val) -> Hash {
    if key.is_object() {
        object_key_salt(key.hash())
    } else {
        Hash(key.bits().wrapping_mul(KEY_MULTIPLIER), key.bits())
    }
}

/// Mixed, or a key and its value could trade places.
#[inline(always)]
pub fn object_key_salt(key: Hash) -> Hash {
    mix(OBJECT_KEY, key)
}

/// A function's term for one key and value.
#[inline(always)]
pub fn entry(key: Val, value: Val) -> Hash {
    mix(key_salt(key), value.hash())
}

/// A set's term for one element.
#[inline(always)]
pub fn element(value: Val) -> Hash {
    mix(ELEMENT, value.hash())
}

/// The salt of a state's term for one variable.
#[inline]
pub const fn variable_salt(index: usize) -> Hash {
    mix(VARIABLE, Hash(index as u64, 0))
}

impl Hash {
    /// Both lanes as one number.
    #[inline]
    pub fn wide(self) -> u128 {
        u128::from(self.0) << 64 | u128::from(self.1)
    }
}

impl Add for Hash {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0), self.1.wrapping_add(other.1))
    }
}

impl Sub for Hash {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0), self.1.wrapping_sub(other.1))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// Sums over small keys and values are the most regular input there is. Forty bits of each lane
    /// of 2^18 of them collide about 0.03 times if the terms are as good as random.
    #[test]
    fn sums_over_small_entries_collide_no_more_than_chance() {
        let sum = |code: i32| {
            (0..9).fold(Hash(0, 0), |sum, at| sum + entry(Val::int(at + 1), Val::int(code >> (2 * at) & 3)))
        };
        let parts: [fn(Hash) -> u64; 4] = [|h| h.0 >> 24, |h| h.0 << 24, |h| h.1 >> 24, |h| h.1 << 24];
        for part in parts {
            assert_eq!((0..1 << 18).map(|code| part(sum(code))).collect::<HashSet<_>>().len(), 1 << 18);
        }
    }
}
