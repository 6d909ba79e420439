//! Finds the cells in which two states differ, eight at a time where the processor can.
#![allow(unsafe_code)]

/// Makes a list equal to another of its length, and tells `differs` of each index and value that it writes.
#[inline(always)]
pub fn differences(old: &mut [u32], new: &[u32], mut differs: impl FnMut(usize, u32)) {
    for (block, (old, new)) in old.chunks_mut(64).zip(new.chunks(64)).enumerate() {
        let mut rest = mask(old, new);
        while rest != 0 {
            let at = rest.trailing_zeros() as usize;
            old[at] = new[at];
            differs(64 * block + at, new[at]);
            rest &= rest - 1;
        }
    }
}

#[inline]
fn mask(a: &[u32], b: &[u32]) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2_mask(a, b) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the processor has NEON.
        return unsafe { neon_mask(a, b) };
    }
    portable_mask(a, b)
}

#[inline]
fn portable_mask(a: &[u32], b: &[u32]) -> u64 {
    a.iter().zip(b).rfold(0, |mask, (a, b)| mask << 1 | u64::from(a != b))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn avx2_mask(a: &[u32], b: &[u32]) -> u64 {
    use std::arch::x86_64::{
        _mm256_castsi256_ps, _mm256_cmpeq_epi32, _mm256_loadu_si256, _mm256_movemask_ps,
    };

    let ((a, last_a), (b, last_b)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    a.iter().zip(b).rfold(portable_mask(last_a, last_b), |mask, (a, b)| {
        // SAFETY: each array has the 32 bytes that an unaligned load reads.
        let (a, b) =
            unsafe { (_mm256_loadu_si256(a.as_ptr().cast()), _mm256_loadu_si256(b.as_ptr().cast())) };
        mask << 8 | u64::from(!_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b))) as u8)
    })
}

/// NEON has no instruction that gathers a bit from each lane, so each lane keeps its own bit and they are summed.
#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
#[inline]
fn neon_mask(a: &[u32], b: &[u32]) -> u64 {
    use std::arch::aarch64::{
        vaddvq_u16, vbicq_u16, vceqq_u32, vcombine_u16, vld1q_u16, vld1q_u32_x2, vmovn_u32,
    };

    let ((a, last_a), (b, last_b)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    a.iter().zip(b).rfold(portable_mask(last_a, last_b), |mask, (a, b)| {
        const BITS: [u16; 8] = [1, 2, 4, 8, 16, 32, 64, 128];
        // SAFETY: each array has the eight lanes that its load reads.
        let (a, b, bits) =
            unsafe { (vld1q_u32_x2(a.as_ptr()), vld1q_u32_x2(b.as_ptr()), vld1q_u16(BITS.as_ptr())) };
        let equal = vcombine_u16(vmovn_u32(vceqq_u32(a.0, b.0)), vmovn_u32(vceqq_u32(a.1, b.1)));
        mask << 8 | u64::from(vaddvq_u16(vbicq_u16(bits, equal)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_and_place_is_compared() {
        for len in 0..140 {
            let (a, mut found) = (vec![7; len], Vec::new());
            let b: Vec<_> =
                (0..len).map(|at| if (at * at + len) % 3 == 0 { 1 << 31 | 7 } else { 7 }).collect();
            let mut copy = a.clone();
            differences(&mut copy, &b, |at, _| found.push(at));
            assert_eq!(copy, b);
            assert_eq!(found, (0..len).filter(|&at| a[at] != b[at]).collect::<Vec<_>>());
            assert_eq!(mask(&a[..len % 65], &b[..len % 65]), portable_mask(&a[..len % 65], &b[..len % 65]));
        }
    }
}
