//! What the account needs of the operating system: the resident size, and that freed memory leaves the process.
#![allow(unsafe_code)]

use std::ops::Range;

/// The resident bytes of this process.
#[cfg(not(target_os = "macos"))]
pub fn resident() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

/// The physical footprint of this process, once `malloc` has returned the free blocks that it caches.
///
/// The resident size of macOS counts pages that `malloc` has given back, and leaves out compressed ones.
#[cfg(target_os = "macos")]
pub fn resident() -> u64 {
    unsafe extern "C" {
        fn malloc_zone_pressure_relief(zone: *mut libc::c_void, goal: usize) -> usize;
    }
    // SAFETY: a null zone means all zones, and a goal of 0 all that is free. The usage is a struct of
    // integers, in the version that is asked for, and stays zero if the call fails.
    unsafe {
        malloc_zone_pressure_relief(std::ptr::null_mut(), 0);
        let mut usage: libc::rusage_info_v0 = std::mem::zeroed();
        libc::proc_pid_rusage(libc::getpid(), libc::RUSAGE_INFO_V0, (&raw mut usage).cast());
        usage.ri_phys_footprint
    }
}

/// Gives the pages at these addresses back to the system. They stay mapped, and hold zeroes unless it refuses.
///
/// # Safety
/// They are whole pages of a private, anonymous, writable mapping, and nothing needs what they hold.
pub unsafe fn discard_pages(addresses: Range<usize>) {
    let (start, len) = (addresses.start as *mut libc::c_void, addresses.len());
    // SAFETY: the caller's promise.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::madvise(start, len, libc::MADV_DONTNEED);
    }
    // Elsewhere that advice frees nothing, and `MADV_FREE` frees only under pressure.
    // SAFETY: the caller's promise. The new mapping is of the same kind as the one that it replaces.
    #[cfg(not(target_os = "linux"))]
    unsafe {
        let kind = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
        libc::mmap(start, len, libc::PROT_READ | libc::PROT_WRITE, kind, -1, 0);
    }
}

/// Left alone, glibc raises its thresholds to the largest block that was freed, up to 32 MiB, and each
/// thread's arena then keeps twice that. Fixed ones end this for the whole process.
pub(crate) fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // Just above a log's largest buffer, which is allocated too often to be mapped each time.
        const THRESHOLD: i32 = (1 << 20) + (64 << 10);
        // SAFETY: `mallopt` takes the allocator's lock, and both values are in range.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, THRESHOLD);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * THRESHOLD);
        }
    }
}

/// Gives back the small blocks that have been freed. glibc keeps them for the thread that had them.
pub fn return_free_blocks() {
    // SAFETY: it takes the allocator's locks, and touches only free memory.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discarded_pages_leave_the_process_and_stay_usable() {
        const PAGE: usize = 64 << 10;
        let mut bytes = vec![1u8; 1024 * PAGE];
        let (skipped, before) = (bytes.as_ptr().align_offset(PAGE) + PAGE, resident());
        let pages = skipped..skipped + 1000 * PAGE;
        let addresses = bytes[pages.clone()].as_mut_ptr_range();
        // SAFETY: so large a block is mapped by itself, and these are whole pages inside it.
        unsafe { discard_pages(addresses.start as usize..addresses.end as usize) };
        assert!(resident() + (48 << 20) < before);
        bytes[pages.start + 1] = 2;
        assert_eq!(
            [pages.start - 1, pages.start, pages.start + 1, pages.end].map(|at| bytes[at]),
            [1, 0, 2, 1]
        );
    }
}
