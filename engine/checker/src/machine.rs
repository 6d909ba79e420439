//! What this machine offers a run that names no limits.

use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// How many workers "all cores" is.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Three quarters of what is available, within the control group's limit. The rest is for the page cache.
pub fn default_memory() -> u64 {
    let Ok(mut system) = System::new() else { return trawl_explore::Options::default().memory };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own = Pid::from_u32(std::process::id());
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    let _ = system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    let group = system.process(own).and_then(|process| process.cgroup_limits());
    let in_group = group.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_group) / 4 * 3
}
