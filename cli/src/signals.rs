//! What signals mean to a run.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

/// A flag that Ctrl-C and SIGTERM set. A repeated signal does no more, since `timeout` and its
/// kin send two, and SIGKILL is always safe.
pub fn stop_flag() -> Arc<AtomicBool> {
    let stop = Arc::<AtomicBool>::default();
    // With SIGXFSZ caught, a write past the limit on file size fails like one to a full disk.
    for (signal, flag) in [(SIGINT, stop.clone()), (SIGTERM, stop.clone()), (SIGXFSZ, Arc::default())] {
        signal_hook::flag::register(signal, flag).expect("these signals can be caught");
    }
    stop
}
