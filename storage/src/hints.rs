//! Advice to the system. It changes speed alone, so a refusal is no error.

use std::fs::File;
use std::ops::Range;

use memmap2::MmapMut;

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn use_huge_pages(map: &MmapMut) {
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
}

/// Starts to read a part of a file into the system's cache.
pub(crate) fn read_ahead(file: &File, bytes: Range<u64>) {
    // One call reads only so much ahead.
    const STRIDE: u64 = 128 << 10;
    for at in bytes.clone().step_by(STRIDE as usize) {
        let len = STRIDE.min(bytes.end - at);
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(file, at, len.try_into().ok(), rustix::fs::Advice::WillNeed);
        #[cfg(target_os = "macos")]
        let _ = rustix::fs::fcntl_rdadvise(file, at, len);
    }
}
