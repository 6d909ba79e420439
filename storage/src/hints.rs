//! Advice that only Linux takes. It changes speed alone, so a refusal is no error.
#![cfg_attr(not(target_os = "linux"), allow(unused_variables))]

use std::path::Path;

use memmap2::MmapMut;

pub(crate) fn use_huge_pages(map: &MmapMut) {
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
}

/// Starts to read a file into the system's cache.
pub(crate) fn read_ahead(path: &Path, bytes: u64) {
    #[cfg(target_os = "linux")]
    if let Ok(file) = std::fs::File::open(path) {
        // One call reads only so much ahead.
        const STRIDE: u64 = 128 << 10;
        for at in (0..bytes).step_by(STRIDE as usize) {
            let _ = rustix::fs::fadvise(&file, at, STRIDE.try_into().ok(), rustix::fs::Advice::WillNeed);
        }
    }
}
