//! The memory and the cores that this process may use: the machine's, within its control groups and rlimits.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};
use sysinfo::{MemoryRefreshKind, System};

/// Address space that a run takes whatever its budget: code, the loader's stack and the allocator's arenas.
const FIXED_ADDRESSES: u64 = 512 << 20;
/// Address space for code and the allocator, without which nothing can be loaded.
const BESIDE_STACK: u64 = 192 << 20;
/// The default has a worker for each such part of the remaining address space.
const WORKER_ADDRESSES: u64 = 512 << 20;
/// Under a tighter limit the default is still this, and what then fails names the limit.
const LEAST_DEFAULT: u64 = 96 << 20;

/// One bound on the process's memory.
#[derive(Debug, PartialEq, Eq)]
struct Limit {
    name: String,
    bytes: u64,
    /// The part that is not taken by what the kernel cannot reclaim.
    free: u64,
}

/// How many workers "all cores" is.
pub fn cores() -> usize {
    // This heeds the affinity mask, and the CPU quota of the control group and of each above it.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let fitting = address_limits().map(|limit| (limit.free / WORKER_ADDRESSES).max(1) as usize).min();
    fitting.map_or(cores, |fitting| cores.min(fitting))
}

/// The most that a run could take now.
pub(crate) fn available_memory() -> u64 {
    let limits = memory_limits().into_iter().chain(address_limits());
    limits.map(|limit| limit.free).min().unwrap_or(trawl_explore::Options::default().memory)
}

/// Three quarters of what is available. The rest is for the page cache.
pub fn default_memory() -> u64 {
    // Heaps, stacks and machine code together map up to about three times the budget.
    let addressable = address_limits().map(|limit| (limit.free / 4).max(LEAST_DEFAULT)).min();
    let resident = memory_limits().iter().map(|limit| limit.free / 4 * 3).min();
    resident.into_iter().chain(addressable).min().unwrap_or(trawl_explore::Options::default().memory)
}

/// The budget that was asked for, or else the default. One above a limit would get the process
/// killed, so `warn` is told which limit, and the default takes its place.
pub fn fitting_memory(asked: Option<u64>, warn: impl FnOnce(String)) -> u64 {
    let Some(asked) = asked else { return default_memory() };
    let least = memory_limits().into_iter().chain(address_limits()).min_by_key(|limit| limit.bytes);
    let Some(Limit { name, bytes, .. }) = least.filter(|limit| asked > limit.bytes) else { return asked };
    let fitting = default_memory();
    let [asked_mib, limit_mib, fitting_mib] = [asked, bytes, fitting].map(|bytes| bytes >> 20);
    warn(format!(
        "a budget of {asked_mib} MiB exceeds {name}, which is {limit_mib} MiB, so the run takes {fitting_mib} MiB"
    ));
    fitting
}

/// Words for a limit that leaves a stack of `bytes` too little room beside it. A failed allocation would abort.
pub(crate) fn limit_on_stack(bytes: usize) -> Option<String> {
    let needed = bytes as u64 + BESIDE_STACK;
    let Limit { name, bytes, .. } = address_limits().find(|limit| limit.bytes < needed)?;
    Some(format!("{name} is {} MiB, and trawl needs at least {} MiB", bytes >> 20, needed >> 20))
}

/// Linux counts every private writable mapping against both, resident or not.
fn address_limits() -> impl Iterator<Item = Limit> {
    [(Resource::As, "`ulimit -v`"), (Resource::Data, "`ulimit -d`")].into_iter().filter_map(
        |(resource, name)| {
            let bytes = getrlimit(resource).current?;
            Some(Limit { name: name.into(), bytes, free: bytes.saturating_sub(FIXED_ADDRESSES) })
        },
    )
}

fn memory_limits() -> Vec<Limit> {
    let machine = System::new().ok().map(|mut system| {
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        Limit {
            name: "the machine's memory".into(),
            bytes: system.total_memory(),
            // On macOS, what is called available includes the pages that other programs are using.
            free: system.total_memory().saturating_sub(system.used_memory()),
        }
    });
    machine.into_iter().chain(cgroup_limits(Path::new("/"))).collect()
}

/// The memory limits of this process's control groups and of all above them, as the tree at `root` has them.
fn cgroup_limits(root: &Path) -> Vec<Limit> {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let (groups, mounts) = (read(&root.join("proc/self/cgroup")), read(&root.join("proc/self/mountinfo")));
    let mut limits = Vec::new();
    for (mount, group) in mounts.lines().filter_map(|mount| own_group(mount, &groups)) {
        for dir in group.ancestors().map(|group| root.join(&mount).join(group)) {
            let stat = read(&dir.join("memory.stat"));
            let figure = |name: &str| {
                stat.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse::<u64>().ok())
            };
            // Version 2 has the first two, and version 1 the others.
            let used = figure("anon").map(|anon| anon + figure("shmem").unwrap_or(0));
            let used =
                used.unwrap_or_else(|| ["total_rss", "total_shmem"].into_iter().filter_map(figure).sum());
            let files = ["memory.max", "memory.high", "memory.limit_in_bytes"]
                .map(|name| (name, read(&dir.join(name)).trim().parse().ok()));
            // Version 1 also tells of ancestors that are not mounted, as in a container.
            let inherited = ("hierarchical_memory_limit", figure("hierarchical_memory_limit"));
            for (name, bytes) in files.into_iter().chain([inherited]) {
                let name = format!("{name} of the control group {}", dir.components().as_path().display());
                limits.extend(bytes.map(|bytes| Limit { name, bytes, free: bytes.saturating_sub(used) }));
            }
        }
    }
    limits
}

/// If a line of `mountinfo` mounts the memory controller: where, and this process's group below that.
fn own_group(mount: &str, groups: &str) -> Option<(PathBuf, PathBuf)> {
    let (places, kind) = mount.split_once(" - ")?;
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let is_version_2 = match Vec::from_iter(kind.split(' '))[..] {
        ["cgroup2", ..] => true,
        ["cgroup", _, options] if has_memory(options) => false,
        _ => return None,
    };
    let group = groups.lines().find_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        if is_version_2 { controllers.is_empty() } else { has_memory(controllers) }
            .then_some(Path::new(group))
    })?;
    let mut paths = places.split(' ').skip(3).map(|path| path.replace("\\040", " ").replace("\\134", "\\"));
    let (mounted_group, mount_point) = (paths.next()?, paths.next()?);
    Some((mount_point.trim_start_matches('/').into(), group.strip_prefix(mounted_group).ok()?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limit that leaves least, in a tree of these files.
    fn tightest(files: &[(&str, &str)]) -> Option<(String, u64, u64)> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let limit = cgroup_limits(root.path()).into_iter().min_by_key(|limit| limit.free)?;
        Some((limit.name.replace(root.path().to_str().unwrap(), ""), limit.bytes, limit.free))
    }

    #[test]
    fn the_least_limit_of_all_ancestors_counts() {
        let mut files = vec![
            ("proc/self/cgroup", "0::/batch/job/step\n"),
            (
                "proc/self/mountinfo",
                "1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:2 / /cg rw shared:4 - cgroup2 none rw\n",
            ),
            ("cg/batch/job/step/memory.max", "max\n"),
            ("cg/batch/job/step/memory.high", "max\n"),
        ];
        assert_eq!(tightest(&files), None);
        files.push(("cg/batch/job/memory.max", "5000\n"));
        assert_eq!(
            tightest(&files),
            Some(("memory.max of the control group /cg/batch/job".into(), 5000, 5000))
        );
        files.push(("cg/batch/memory.high", "9000\n"));
        files.push(("cg/batch/memory.stat", "anon 6000\nfile 2000\nshmem 500\nanon_thp 0\n"));
        assert_eq!(tightest(&files), Some(("memory.high of the control group /cg/batch".into(), 9000, 2500)));
    }

    #[test]
    fn a_container_of_version_1_sees_only_its_own_part_of_the_tree() {
        let mut files = vec![
            ("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/pod/box/task\n0::/\n"),
            ("proc/self/mountinfo", "2 1 0:2 /pod/box /my\\040cg rw - cgroup cgroup rw,memory\n"),
            ("my cg/task/memory.limit_in_bytes", "9223372036854771712\n"),
            ("my cg/memory.limit_in_bytes", "4000\n"),
        ];
        assert_eq!(
            tightest(&files),
            Some(("memory.limit_in_bytes of the control group /my cg".into(), 4000, 4000))
        );
        files.push(("my cg/memory.stat", "rss 1\nhierarchical_memory_limit 3000\ntotal_rss 100\n"));
        assert_eq!(tightest(&files).map(|(_, bytes, free)| (bytes, free)), Some((3000, 2900)));
    }
}
