//! Keeps a run directory to one process, on a file system whose locks may not reach other hosts.
//!
//! NFS keeps a lock on a directory local, and `nolock`, `local_lock`, `nobrl` and `localflock` mounts keep all
//! locks local without saying so. So each process also makes a file of its own, and then looks for others.
//! Of two that do so at once, at least one sees the other. The file is a lease: its length changes every
//! second, and one that has stood still for [`EXPIRY`] is of a process that has died. No clocks are compared.

use std::convert::Infallible;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use xxhash_rust::xxh3::xxh3_64;

use crate::parallel::lock;

const PREFIX: &str = "owner-";
const SUFFIX: &str = ".trawl-lock";
const RENEWAL: Duration = Duration::from_secs(1);
const EXPIRY: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);

/// The process that a lease names. It is all in the file's name, since SMB does not let a locked file be read.
pub(crate) struct Owner {
    path: PathBuf,
    host: String,
    pid: i32,
    /// A hash that is the same for processes that share their process numbers.
    machine: String,
}

impl Owner {
    fn this_process(dir: &Path) -> io::Result<Self> {
        let mut host = hostname::get()?.to_string_lossy().into_owned();
        host.retain(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        #[cfg(target_os = "macos")]
        let boot = crate::macos::boot_id();
        #[cfg(not(target_os = "macos"))]
        let boot = fs::read("/proc/sys/kernel/random/boot_id").ok();
        let machine = format!("{:?}", (&host, boot, fs::read_link("/proc/self/ns/pid").ok()));
        let (pid, machine) = (std::process::id() as i32, format!("{:016x}", xxh3_64(machine.as_bytes())));
        let path = dir.join(format!("{PREFIX}{host:.64}-{pid}-{machine}-{:08x}{SUFFIX}", fastrand::u32(..)));
        Ok(Self { path, host, pid, machine })
    }

    fn parse(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)?;
        let mut parts = name.rsplitn(4, '-').skip(1);
        let (machine, pid, host) = (parts.next()?.into(), parts.next()?.parse().ok()?, parts.next()?.into());
        Some(Self { path, host, pid, machine })
    }

    /// Those that have a lease in `dir`, live or not.
    pub fn all(dir: &Path) -> io::Result<Vec<Self>> {
        fs::read_dir(dir)?
            .filter_map(|entry| entry.map(|entry| Self::parse(entry.path())).transpose())
            .collect()
    }

    pub fn describe(&self) -> String {
        format!("process {} on {}", self.pid, self.host.escape_debug())
    }

    /// It takes up to [`EXPIRY`] to find that a process on another machine is dead.
    fn is_alive(&self, own: &Self) -> io::Result<bool> {
        let is_gone = self.machine == own.machine
            && Pid::from_raw(self.pid).is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH));
        let (mut first, mut began) = (None, Instant::now());
        loop {
            let expired = first.is_some() && began.elapsed() > EXPIRY;
            // Opening makes NFS ask the server for the length.
            let file = match File::open(&self.path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(false),
                file => file?,
            };
            let (len, is_locked) =
                (file.metadata()?.len(), matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)));
            drop(file);
            if first.is_none() {
                (first, began) = (Some(len), Instant::now());
            }
            if is_locked || first != Some(len) {
                return Ok(true);
            } else if is_gone || expired {
                return Ok(false);
            }
            thread::sleep(POLL);
        }
    }
}

/// This process's hold on a directory, which ends when it is dropped.
pub(crate) struct Lease {
    state: Arc<Mutex<State>>,
    /// Dropping the sender ends the thread.
    renewer: Option<(Sender<Infallible>, JoinHandle<()>)>,
}

struct State {
    owner: Owner,
    file: File,
    len: u64,
    /// When the last renewal began. The first clock stops while the machine sleeps, and the second can be set.
    renewed: (Instant, SystemTime),
}

impl State {
    /// Whether nobody can have seen the lease expire, with half the time to spare.
    fn is_fresh(&self) -> bool {
        self.renewed.0.elapsed().max(self.renewed.1.elapsed().unwrap_or_default()) < EXPIRY / 2
    }

    fn others(&self) -> io::Result<Vec<Owner>> {
        let all = Owner::all(self.owner.path.parent().expect("a lease is in a directory"))?;
        Ok(all.into_iter().filter(|other| other.path != self.owner.path).collect())
    }

    fn renew(&mut self) -> io::Result<()> {
        let began = (Instant::now(), SystemTime::now());
        // A new length needs no room on a full disk, and reaches a file server before the call returns.
        self.len = (self.len + 1) % 256;
        let changed = self.file.set_len(self.len);
        if changed.is_err() || !self.is_fresh() {
            // A process that was watching either sees the change and leaves, or removes this lease.
            let is_held = || self.owner.path.exists();
            while is_held() && !self.others()?.is_empty() && began.0.elapsed() < EXPIRY {
                thread::sleep(POLL);
            }
            if let Some(other) = self.others()?.first() {
                return Err(io::Error::other(format!("{} has taken the run over", other.describe())));
            } else if !is_held() {
                return Err(io::Error::other("another process has taken the run over"));
            }
        }
        changed.map(|()| self.renewed = began)
    }
}

impl Lease {
    /// The lease, or the live process that has one.
    pub fn take(dir: &Path) -> io::Result<Result<Self, Owner>> {
        let (owner, renewed) = (Owner::this_process(dir)?, (Instant::now(), SystemTime::now()));
        let file = File::create_new(&owner.path)?;
        // Where locks do reach other hosts, this one also holds while the process is suspended.
        let _ = file.try_lock();
        let mut lease =
            Self { state: Arc::new(Mutex::new(State { owner, file, len: 0, renewed })), renewer: None };
        let state = lock(&lease.state);
        for other in state.others()? {
            if other.is_alive(&state.owner)? {
                return Ok(Err(other));
            }
            fs::remove_file(&other.path)
                .or_else(|cause| if other.path.exists() { Err(cause) } else { Ok(()) })?;
        }
        drop(state);
        let (state, (sender, dropped)) = (lease.state.clone(), mpsc::channel());
        let thread = thread::Builder::new().name("lease".into()).stack_size(256 << 10).spawn(move || {
            while dropped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                // A lease that is not renewed grows stale, and then `ensure_held` meets the error.
                let _ = lock(&state).renew();
            }
        })?;
        lease.renewer = Some((sender, thread));
        Ok(Ok(lease))
    }

    /// Fails if another process has taken over, as it may while this one is suspended.
    pub fn ensure_held(&self) -> io::Result<()> {
        let mut state = lock(&self.state);
        if state.is_fresh() { Ok(()) } else { state.renew() }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.renewer.take() {
            drop(sender);
            let _ = thread.join();
        }
        // One that stays behind expires.
        let _ = fs::remove_file(&lock(&self.state).owner.path);
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::{Error, RunDir};

    /// The lease of a process on another host, whose lock does not reach this one.
    fn foreign_lease(dir: &TempDir) -> File {
        File::create(dir.path().join("owner-node-7-4242-0-0.trawl-lock")).unwrap()
    }

    fn refusal(dir: &TempDir) -> String {
        RunDir::open(dir.path())
            .err()
            .filter(|error| matches!(error, Error::Locked { .. }))
            .unwrap()
            .to_string()
    }

    #[test]
    fn a_live_owner_is_named_even_where_locks_are_local() {
        let dir = TempDir::new().unwrap();
        let held = RunDir::open(dir.path()).unwrap();
        assert!(refusal(&dir).contains(&format!("(process {} on ", std::process::id())));
        drop(held);

        let lease = Lease::take(dir.path()).unwrap().ok().unwrap();
        lock(&lease.state).file.unlock().unwrap();
        assert!(refusal(&dir).contains(&format!("(process {} on ", std::process::id())));
        drop(lease);

        let suspended = foreign_lease(&dir);
        suspended.lock().unwrap();
        assert!(refusal(&dir).ends_with("in use by another trawl process (process 4242 on node-7)"));
        assert_eq!(Owner::all(dir.path()).unwrap().len(), 1);
    }

    #[test]
    fn the_lease_of_a_dead_host_expires() {
        let dir = TempDir::new().unwrap();
        foreign_lease(&dir);
        RunDir::open(dir.path()).unwrap().put("model", b"").unwrap();
        assert!(Owner::all(dir.path()).unwrap().is_empty());
    }

    #[test]
    fn a_process_that_wakes_goes_on_only_if_nobody_took_over() {
        let dir = TempDir::new().unwrap();
        let lease = Lease::take(dir.path()).unwrap().ok().unwrap();
        lock(&lease.state).renewed.1 -= 2 * EXPIRY;
        lease.ensure_held().unwrap();
        let mut state = lock(&lease.state);
        state.renewed.1 -= 2 * EXPIRY;
        foreign_lease(&dir);
        fs::remove_file(&state.owner.path).unwrap();
        drop(state);
        assert_eq!(
            lease.ensure_held().unwrap_err().to_string(),
            "process 4242 on node-7 has taken the run over"
        );
    }
}
