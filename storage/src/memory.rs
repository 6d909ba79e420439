//! Large zeroed arrays that come straight from the kernel and go straight back, so that the
//! allocator never keeps them resident.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::AtomicU64;
use std::{fs, io, slice};

use memmap2::{Mmap, MmapMut, MmapOptions};

use crate::{Error, Result, hints};

/// A type that may be made of zeroed memory.
///
/// # Safety
/// Every bit pattern is a value of it, it needs no drop, and its alignment is at most a page.
pub unsafe trait Plain: Send + Sync {}

// SAFETY: integers, atomic or not, have no invalid patterns.
unsafe impl Plain for u8 {}
// SAFETY: as above.
unsafe impl Plain for u32 {}
// SAFETY: as above.
unsafe impl Plain for u64 {}
// SAFETY: as above.
unsafe impl Plain for u128 {}
// SAFETY: as above.
unsafe impl Plain for AtomicU64 {}

/// An array whose pages become resident when they are first touched.
pub struct Zeroed<T> {
    map: MmapMut,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Plain> Zeroed<T> {
    /// An array of `len` zeroes.
    pub fn new(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>()).max(1);
        let map = MmapMut::map_anon(bytes).map_err(|cause| Error::Memory { bytes, cause }.naming_limit())?;
        hints::use_huge_pages(&map);
        Ok(Self { map, len, items: PhantomData })
    }

    /// Cuts the array into stripes, each of which gives its pages back when it is dropped.
    /// A stripe's size in bytes must be a multiple of 64 KiB, the largest page size on Arm.
    pub(crate) fn drain_stripes(&mut self, items: usize) -> impl Iterator<Item = Stripe<'_, T>> + Send {
        assert!((items * size_of::<T>()).is_multiple_of(64 << 10), "stripes must not share a page");
        let array = &*self;
        (0..array.len).step_by(items).map(move |at| Stripe { array, range: at..array.len.min(at + items) })
    }
}

impl<T: Plain> Deref for Zeroed<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the map is page-aligned, holds `len` items, and any bytes are a `T`.
        unsafe { slice::from_raw_parts(self.map.as_ptr().cast(), self.len) }
    }
}

impl<T: Plain> DerefMut for Zeroed<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.map.as_mut_ptr().cast(), self.len) }
    }
}

pub(crate) struct Stripe<'a, T: Plain> {
    array: &'a Zeroed<T>,
    range: Range<usize>,
}

impl<T: Plain> Stripe<'_, T> {
    pub fn items(&self) -> &[T] {
        &self.array[self.range.clone()]
    }
}

impl<T: Plain> Drop for Stripe<'_, T> {
    fn drop(&mut self) {
        let items = self.items().as_ptr_range();
        // SAFETY: stripes are disjoint whole pages of an exclusively borrowed array, so nothing refers
        // to these items, and zeroes are valid for them. If it fails, the pages go with the array.
        unsafe { trawl_budget::discard_pages(items.start as usize..items.end as usize) };
    }
}

pub(crate) fn map_file(file: &fs::File, offset: u64, len: usize) -> io::Result<Mmap> {
    // Touching a mapping past the end of its file would kill the process.
    if file.metadata()?.len() < offset + len as u64 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // SAFETY: the run directory is locked, and the bytes of a log never change once they are written.
    unsafe { MmapOptions::new().offset(offset).len(len).populate().map(file) }
}

/// Has threads that start from now on share glibc's arenas once there are this many.
pub(crate) fn limit_malloc_arenas(arenas: usize) {
    // SAFETY: `mallopt` takes the allocator's lock, and any positive count is valid.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, arenas.clamp(1, 1024) as i32);
    }
    let _ = arenas;
}

/// Starts to bring an item into the cache.
#[inline(always)]
pub fn prefetch<T>(item: &T) {
    let address = std::ptr::from_ref(item);
    // SAFETY: a prefetch has no effect that a program can see, and SSE is part of x86-64.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: a prefetch has no effect that a program can see.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Keeps what is written often out of the cache lines of what is read for every state.
#[repr(align(128))]
pub struct CachePadded<T>(pub T);

impl<T> Deref for CachePadded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl From<u64> for CachePadded<AtomicU64> {
    fn from(count: u64) -> Self {
        Self(count.into())
    }
}
