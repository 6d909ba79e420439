//! What progress reports are made from.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant, SystemTime};

use trawl_storage::{CachePadded, Store, lock};

use crate::model::Totals;
use crate::outcome::{Notice, Phase, Progress};
use crate::stats::SearchStats;

/// What reports say beside the counts.
#[derive(Default)]
pub(super) struct Status {
    pub phase: Phase,
    pub workers: usize,
    pub resumed: Option<Totals>,
    pub spilled: u64,
    pub checkpoints: u64,
    pub last_checkpoint: Option<SystemTime>,
    pub numbering: Duration,
    pub cycle_search: Duration,
    pub notices: Vec<Notice>,
    /// The other hosts' counts, by host, as last heard.
    pub other_hosts: Vec<Option<SearchStats>>,
}

pub(super) struct Monitor {
    pub began: Instant,
    /// Counts up now and then, to have workers add their counts to `stats`.
    pub tick: AtomicU64,
    /// This host's counts.
    pub stats: CachePadded<Mutex<SearchStats>>,
    /// While the search runs ahead: the counts that are settled.
    settled: Mutex<Option<SearchStats>>,
    pub status: Mutex<Status>,
}

impl Monitor {
    pub fn new(stats: SearchStats, status: Status) -> Self {
        let (stats, status) = (CachePadded(Mutex::new(stats)), Mutex::new(status));
        Self { began: Instant::now(), tick: 0.into(), stats, settled: Mutex::new(None), status }
    }

    /// Has reports give these counts in place of the search's own, or with `None` no longer.
    pub fn show_only(&self, settled: Option<SearchStats>) {
        *lock(&self.settled) = settled;
    }

    /// Returns the phase before.
    pub fn set_phase(&self, phase: Phase) -> Phase {
        std::mem::replace(&mut lock(&self.status).phase, phase)
    }

    pub fn notify(&self, notice: Notice) {
        lock(&self.status).notices.push(notice);
    }

    pub fn has_checkpoint(&self) -> bool {
        let status = lock(&self.status);
        status.checkpoints > 0 || status.resumed.is_some()
    }

    pub fn progress(&self, store: &Store) -> Progress {
        let (memory, (disk, peak_disk)) = (trawl_budget::resident(), store.disk_bytes());
        let (mut stats, (proved, unsettled)) = {
            let (settled, own) = (lock(&self.settled), lock(&self.stats));
            (settled.as_ref().unwrap_or(&own).clone(), store.unsettled())
        };
        stats.distinct += proved;
        let status = lock(&self.status);
        status.other_hosts.iter().flatten().for_each(|other| stats.add(other));
        Progress {
            phase: status.phase,
            resumed: status.resumed,
            elapsed: self.began.elapsed(),
            workers: status.workers,
            memory,
            disk,
            peak_disk,
            unsettled,
            spilled: status.spilled,
            checkpoints: status.checkpoints,
            last_checkpoint: status.last_checkpoint,
            numbering: status.numbering,
            cycle_search: status.cycle_search,
            notices: status.notices.clone(),
            ..stats.progress()
        }
    }
}
