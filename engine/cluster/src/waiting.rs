//! Says for whom a host waits, at growing intervals.

use std::sync::Arc;
use std::time::{Duration, Instant};

/// Receives warnings, from any thread.
pub type Warn = Arc<dyn Fn(String) + Send + Sync>;

const FIRST_NOTICE: Duration = Duration::from_secs(5);
const LONGEST_INTERVAL: Duration = Duration::from_secs(3600);
/// The most hosts that a notice names.
const NAMED: usize = 8;

/// One wait for other hosts.
pub struct Waiting<'a> {
    warn: &'a Warn,
    began: Instant,
    due: Duration,
}

impl<'a> Waiting<'a> {
    pub fn begin(warn: &'a Warn) -> Self {
        Self { warn, began: Instant::now(), due: FIRST_NOTICE }
    }

    /// Call it now and then. `hosts` describes each host that is awaited, and `purpose` follows them.
    pub fn remind(&mut self, hosts: impl Iterator<Item = String>, purpose: &str) {
        let waited = self.began.elapsed();
        if waited < self.due {
            return;
        }
        self.due = waited + (3 * waited).min(LONGEST_INTERVAL);
        let mut hosts: Vec<_> = hosts.collect();
        if hosts.len() > NAMED {
            let more = hosts.drain(NAMED..).count();
            hosts.push(format!("{more} more"));
        }
        if !hosts.is_empty() {
            let (warn, text) = (
                self.warn.clone(),
                format!("waiting for {}{purpose}, for {} s now", hosts.join(", "), waited.as_secs()),
            );
            // A full pipe must not hold up the wait itself.
            drop(std::thread::Builder::new().spawn(move || warn(text)));
        }
    }
}
