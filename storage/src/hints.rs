//! Advice that only Linux takes. It changes speed alone, so a refusal is no error.
#![cfg_attr(not(target_os = "linux"), allow(unused_variables))]

use std::fs::File;
use std::ops::Range;

use memmap2::MmapMut;

pub(crate) fn use_huge_pages(map: &MmapMut) {
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
}

/// Starts to read a part of a file into the system's cache.
pub(crate) fn read_ahead(file: &File, bytes: Range<u64>) {
    #[cfg(target_os = "linux")]
    {
        // One call reads only so much ahead.
        const STRIDE: u64 = 128 << 10;
        for at in bytes.clone().step_by(STRIDE as usize) {
            let len = STRIDE.min(bytes.end - at).try_into().ok();
            let _ = rustix::fs::fadvise(file, at, len, rustix::fs::Advice::WillNeed);
        }
    }
}
