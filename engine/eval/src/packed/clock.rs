//! The processor time that a thread has used.
#![allow(unsafe_code)]

/// The calling thread's, in seconds. Unlike the wall clock, it stands still while the thread waits.
pub(super) fn thread_time() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`, which stays zero if the call fails.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
