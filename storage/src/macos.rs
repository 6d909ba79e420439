//! The calls that storage needs on macOS alone.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;

/// Takes the place of the C library's `fsync`, which leaves the data in the drive's cache, in any order.
///
/// RocksDB calls `fsync` unless it is compiled with `HAVE_FULLFSYNC`, which the `rocksdb` crate does not set.
/// A power cut could then keep its new `CURRENT` file and lose the manifest that this names.
#[unsafe(no_mangle)]
extern "C" fn fsync(file: c_int) -> c_int {
    unsafe extern "C" {
        /// The same system call under its other name.
        #[link_name = "fsync$NOCANCEL"]
        safe fn plain_fsync(file: c_int) -> c_int;
    }
    // SAFETY: this command takes no argument, and fails on a number that is no open file.
    let status = unsafe { libc::fcntl(file, libc::F_FULLFSYNC) };
    // Network file systems lack the command, and there a plain sync reaches the server.
    let is_unsupported = || {
        matches!(io::Error::last_os_error().raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL))
    };
    if status == -1 && is_unsupported() { plain_fsync(file) } else { status }
}

/// What tells this boot of this machine from every other.
pub(crate) fn boot_id() -> Option<Vec<u8>> {
    let mut id = vec![0; 64];
    let (name, mut len) = (c"kern.bootsessionuuid".as_ptr(), id.len());
    // SAFETY: the call writes at most `len` bytes to the buffer, and sets nothing.
    let status =
        unsafe { libc::sysctlbyname(name, id.as_mut_ptr().cast(), &mut len, std::ptr::null_mut(), 0) };
    (status == 0).then_some(id)
}
