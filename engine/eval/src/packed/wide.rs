//! The terms of eight lanes at once, with AVX-512.
#![allow(unsafe_code)]

use trawl_value::Hash;

pub const WIDTH: usize = 8;

/// It exists only if the processor has the instructions.
#[derive(Clone, Copy)]
pub struct Wide(());

#[cfg(not(target_arch = "x86_64"))]
impl Wide {
    pub fn detect() -> Option<Self> {
        None
    }

    pub fn run<T>(self, run: impl FnOnce() -> T) -> T {
        run()
    }

    pub fn terms(self, salts: [Hash; WIDTH], sums: [Hash; WIDTH]) -> [Hash; WIDTH] {
        std::array::from_fn(|lane| super::sums::term(salts[lane], sums[lane]))
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use trawl_value::hash::ROUNDS;

    use super::{Hash, WIDTH, Wide};
    use crate::packed::sums::{EMPTY_FUNCTION, EMPTY_TUPLE};

    impl Wide {
        pub fn detect() -> Option<Self> {
            is_x86_feature_detected!("avx512f").then_some(Self(()))
        }

        /// Runs code that is compiled for those instructions, as far as it is inlined.
        #[inline(always)]
        pub fn run<T>(self, run: impl FnOnce() -> T) -> T {
            #[target_feature(enable = "avx512f")]
            fn enabled<T>(run: impl FnOnce() -> T) -> T {
                run()
            }
            // SAFETY: `self` shows that the processor has them.
            unsafe { enabled(run) }
        }

        #[inline(always)]
        pub fn terms(self, salts: [Hash; WIDTH], sums: [Hash; WIDTH]) -> [Hash; WIDTH] {
            type Vectors = [__m512i; 2];
            type Hashes = [Hash; WIDTH];
            // SAFETY: `self` shows that the processor has the instructions. Both types are sixteen plain words.
            unsafe {
                transmute::<Vectors, Hashes>(terms(
                    transmute::<Hashes, Vectors>(salts),
                    transmute::<Hashes, Vectors>(sums),
                ))
            }
        }
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn all(word: u64) -> __m512i {
        _mm512_set1_epi64(word as i64)
    }

    /// Puts the hashes' first words in one vector and their second words in another, or puts them back.
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn transpose([a, b]: [__m512i; 2]) -> [__m512i; 2] {
        [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)]
    }

    /// The two halves of a 128-bit product, folded. It is made of four products of 32 bits.
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn round(words: __m512i, (mask, multiplier): (u64, u64)) -> __m512i {
        const LOW: __mmask16 = 0x5555;
        let (low, by_low, by_high) =
            (_mm512_xor_si512(words, all(mask)), all(multiplier), all(multiplier >> 32));
        let (high, least) = (_mm512_srli_epi64::<32>(low), _mm512_mul_epu32(low, by_low));
        let first = _mm512_add_epi64(_mm512_mul_epu32(high, by_low), _mm512_srli_epi64::<32>(least));
        let second = _mm512_add_epi64(_mm512_mul_epu32(low, by_high), _mm512_maskz_mov_epi32(LOW, first));
        let carries = _mm512_add_epi64(_mm512_srli_epi64::<32>(first), _mm512_srli_epi64::<32>(second));
        let upper = _mm512_add_epi64(_mm512_mul_epu32(high, by_high), carries);
        _mm512_xor_si512(upper, _mm512_mask_mov_epi32(_mm512_slli_epi64::<32>(second), LOW, least))
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn terms(salts: [__m512i; 2], sums: [__m512i; 2]) -> [__m512i; 2] {
        let (salts, [left, right]) = (transpose(salts), transpose(sums));
        let is_empty = _mm512_cmpeq_epi64_mask(left, all(EMPTY_FUNCTION.0))
            & _mm512_cmpeq_epi64_mask(right, all(EMPTY_FUNCTION.1));
        let mut left = _mm512_xor_si512(salts[0], _mm512_mask_mov_epi64(left, is_empty, all(EMPTY_TUPLE.0)));
        let mut right =
            _mm512_xor_si512(salts[1], _mm512_mask_mov_epi64(right, is_empty, all(EMPTY_TUPLE.1)));
        right = _mm512_xor_si512(right, round(left, ROUNDS[0]));
        left = _mm512_xor_si512(left, round(right, ROUNDS[1]));
        right = _mm512_xor_si512(right, round(left, ROUNDS[2]));
        transpose([left, right])
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::packed::sums::{EMPTY_FUNCTION, term};

    #[test]
    fn eight_terms_are_those_of_each_lane() {
        let Some(wide) = Wide::detect() else { return };
        let (mut salts, mut sums) = ([Hash(u64::MAX, 0); WIDTH], [Hash(0, u64::MAX); WIDTH]);
        for at in 0..10_000 {
            sums[at % WIDTH] = if at % 3 == 0 { EMPTY_FUNCTION } else { Hash(EMPTY_FUNCTION.0, at as u64) };
            let terms = wide.terms(salts, sums);
            assert_eq!(terms, std::array::from_fn(|lane| term(salts[lane], sums[lane])));
            (salts, sums) = (sums, terms);
        }
    }
}
