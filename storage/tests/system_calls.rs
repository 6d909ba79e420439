//! Faults in the system calls that change files, RocksDB's included.
//!
//! RocksDB is linked into this program, so the definitions in `libc_calls` take the place of the C library's
//! for it as they do for Rust's. They count each change under one directory, and can fail it. They also note
//! what has been synced, from which they make the directory that a power cut would leave.
#![cfg(target_os = "linux")]

mod support;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use support::{RUNNING, add_all};
use tempfile::TempDir;
use trawl_budget::Budget;
use trawl_storage::{Error, Key, Opened, Plan, Result, RunDir, Seen, Store, format, lock};

static WATCH: Mutex<Option<Watch>> = Mutex::new(None);
const ROUND: u64 = 120;
const KEYS: u64 = 2 * ROUND;

struct Watch {
    root: PathBuf,
    /// Has a link to each file that has been seen, named by its inode, and the images.
    shadow: PathBuf,
    changes: u64,
    database_changes: u64,
    last_path: PathBuf,
    failing: Range<u64>,
    synced_bytes: BTreeMap<PathBuf, Vec<u8>>,
    synced_names: BTreeMap<PathBuf, Listing>,
    /// The keys in the last checkpoint whose commit has returned.
    committed: u64,
    /// What a power cut before each change leaves, with `committed` at that time.
    images: Option<Vec<(PathBuf, u64)>>,
}

/// Each path with its shadow, unless it is a directory.
type Listing = Vec<(PathBuf, Option<PathBuf>)>;

impl Watch {
    fn shadow_of(&self, file: &Path) -> PathBuf {
        let shadow = self.shadow.join(file.metadata().unwrap().ino().to_string());
        assert!(shadow.exists() || fs::hard_link(file, &shadow).is_ok());
        shadow
    }

    fn list(&self, dir: &Path) -> Listing {
        let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
        // This process is alive, so its lease would have to expire in each image.
        let paths = paths.filter(|path| !path.to_string_lossy().ends_with(".trawl-lock"));
        paths.map(|path| (path.clone(), path.is_file().then(|| self.shadow_of(&path)))).collect()
    }

    /// Keeps what was synced. Of the rest it keeps a directory's names or not, and any start of a file.
    fn write_image(&self, dir: &Path, image: &Path, random: &mut fastrand::Rng) {
        fs::create_dir(image).unwrap();
        let synced = self.synced_names.get(dir).cloned().unwrap_or_default();
        for (path, shadow) in if dir.exists() && random.bool() { self.list(dir) } else { synced } {
            let copy = image.join(path.file_name().unwrap());
            let Some(shadow) = shadow else {
                self.write_image(&path, &copy, random);
                continue;
            };
            let (now, synced) = (fs::read(&shadow).unwrap(), self.synced_bytes.get(&shadow));
            let synced = synced.map_or(&[][..], Vec::as_slice);
            let keeps_more = now.starts_with(synced) && random.bool();
            fs::write(copy, if keeps_more { &now[..random.usize(synced.len()..=now.len())] } else { synced })
                .unwrap();
        }
    }

    /// Whether the change may be made.
    fn change(&mut self, path: &Path, is_sync: bool) -> bool {
        // RocksDB writes its options a line at a time.
        if std::mem::replace(&mut self.last_path, path.into()) == path && !is_sync {
            return !self.failing.contains(&self.changes);
        }
        self.changes += 1;
        self.database_changes += u64::from(path.starts_with(self.root.join("seen.trawl-db")));
        if let Some(mut images) = self.images.take() {
            let image = self.shadow.join(format!("image-{}", self.changes));
            self.write_image(&self.root, &image, &mut fastrand::Rng::with_seed(self.changes));
            images.push((image, self.committed));
            self.images = Some(images);
        }
        if self.failing.contains(&self.changes) {
            return false;
        } else if is_sync && path.is_dir() {
            self.synced_names.insert(path.into(), self.list(path));
        } else if is_sync && path.exists() {
            self.synced_bytes.insert(self.shadow_of(path), fs::read(path).unwrap());
        }
        true
    }
}

#[allow(unsafe_code)]
mod libc_calls {
    use std::cell::Cell;
    use std::ffi::{CStr, c_char, c_int, c_long, c_void};
    use std::path::PathBuf;

    use libc::{AT_FDCWD, syscall};

    use super::{WATCH, lock};

    thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });

    fn intercept(path: impl FnOnce() -> PathBuf, is_sync: bool, call: impl FnOnce() -> c_long) -> c_long {
        if IS_INSIDE.replace(true) {
            return call();
        }
        let mut watch = lock(&WATCH);
        let watched =
            watch.as_mut().map(|watch| (path(), watch)).filter(|(path, watch)| path.starts_with(&watch.root));
        let allowed = watched.is_none_or(|(path, watch)| watch.change(&path, is_sync));
        IS_INSIDE.set(false);
        if allowed {
            return call();
        }
        // SAFETY: the pointer is to this thread's `errno`.
        unsafe { *libc::__errno_location() = libc::EIO };
        -1
    }

    fn path_of(file: c_int) -> PathBuf {
        std::fs::read_link(format!("/proc/self/fd/{file}")).unwrap_or_default()
    }

    macro_rules! interpose {
        ($name:ident($($argument:ident: $type:ty),*), $path:expr, $call:expr) => {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> c_long {
                // SAFETY: the arguments are valid for the C function, so they are for its system call.
                unsafe { intercept(|| $path, false, || $call) }
            }
        };
    }

    interpose!(write(file: c_int, bytes: *const c_void, len: usize), path_of(file), syscall(libc::SYS_write, file, bytes, len));
    interpose!(pwrite64(file: c_int, bytes: *const c_void, len: usize, at: i64), path_of(file), syscall(libc::SYS_pwrite64, file, bytes, len, at));
    interpose!(rename(from: *const c_char, to: *const c_char), name(CStr::from_ptr(to)), syscall(libc::SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
    interpose!(link(from: *const c_char, to: *const c_char), name(CStr::from_ptr(to)), syscall(libc::SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0));
    interpose!(unlink(path: *const c_char), name(CStr::from_ptr(path)), syscall(libc::SYS_unlinkat, AT_FDCWD, path, 0));

    /// A lease is always removed, since one of a live process takes long to expire.
    fn name(path: &CStr) -> PathBuf {
        path.to_str().ok().filter(|path| !path.ends_with(".trawl-lock")).unwrap_or_default().into()
    }

    /// The real disk need not be synced, since the power is never really cut.
    #[unsafe(no_mangle)]
    extern "C" fn fsync(file: c_int) -> c_int {
        intercept(|| path_of(file), true, || 0) as c_int
    }

    #[unsafe(no_mangle)]
    extern "C" fn fdatasync(file: c_int) -> c_int {
        fsync(file)
    }
}

fn key(number: u64) -> Key {
    Key::of(xxhash_rust::xxh3::xxh3_128(&number.to_le_bytes()))
}

/// Returns how many keys the checkpoint has, too.
fn open(path: &Path) -> Result<(Store, Seen, u64)> {
    let mut plan = Plan { partitions: 2, defer: Some(false), ..Plan::within(Plan::least(1), 1) };
    plan.limit_table(100);
    let (store, mut seen, opened) = Store::open_within(&RunDir::open(path)?, plan, &Budget::unlimited())?;
    assert!(seen.restore(&RUNNING)?);
    Ok((store, seen, if let Opened::Checkpoint(search, _) = opened { search.stats.distinct } else { 0 }))
}

/// Spills and takes a checkpoint. Then it resumes, spills with a merge, and takes another.
fn fill(path: &Path) -> Result<()> {
    for end in [ROUND, KEYS] {
        let (store, mut seen, first) = open(path)?;
        add_all(&mut seen, (first..end).map(key))?;
        let stats = format::Stats { distinct: end, ..Default::default() };
        store.commit(&store.checkpoint(&seen, format::Search { stats, ..Default::default() })?)?;
        lock(&WATCH).iter_mut().for_each(|watch| watch.committed = end);
    }
    Ok(())
}

fn watch_fill(failing: Range<u64>, images: bool) -> (TempDir, Watch, Result<()>) {
    // In memory, since the cases make thousands of files and the disk's journal would set the pace.
    let scratch = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
    let [root, shadow] = ["run", "shadow"].map(|name| scratch.path().canonicalize().unwrap().join(name));
    fs::create_dir(&shadow).unwrap();
    let (changes, database_changes, last_path, synced_bytes, synced_names, committed) = Default::default();
    let images = images.then(Vec::new);
    *lock(&WATCH) = Some(Watch {
        root: root.clone(),
        shadow,
        changes,
        database_changes,
        last_path,
        failing,
        synced_bytes,
        synced_names,
        committed,
        images,
    });
    let filled = fill(&root);
    (scratch, lock(&WATCH).take().unwrap(), filled)
}

/// The set has exactly the keys of a checkpoint that is no older than the last one announced.
fn assert_resumes(path: &Path, committed: u64, case: &str) {
    let (_store, seen, keys) = open(path).unwrap_or_else(|error| panic!("{case}: {error}"));
    assert!(keys == committed || keys == committed + ROUND, "{case}: {keys} keys after {committed}");
    for number in (0..KEYS).step_by(5) {
        assert_eq!(seen.has_recorded(key(number)).unwrap(), number < keys, "{case}: key {number}");
    }
}

/// One test, since the calls are replaced for the whole process.
#[test]
fn a_power_cut_or_a_failure_at_any_change_keeps_the_checkpoint() {
    let (_scratch, whole, filled) = watch_fill(0..0, true);
    filled.unwrap();
    assert!(whole.database_changes > 30, "RocksDB's calls are seen: {}", whole.database_changes);
    for (image, committed) in whole.images.unwrap() {
        assert_resumes(&image, committed, &image.to_string_lossy());
    }
    let mut database_errors = 0;
    // A failure that lasts is also a process that is killed.
    let lasting = (1..=whole.changes).step_by(3).map(|change| change..u64::MAX);
    for failing in (1..=whole.changes).map(|change| change..change + 1).chain(lasting) {
        let case = format!("changes {failing:?}");
        let (_scratch, watch, filled) = watch_fill(failing, false);
        assert!(matches!(filled, Ok(()) | Err(Error::Io { .. } | Error::Database { .. })), "{filled:?}");
        database_errors += usize::from(matches!(filled, Err(Error::Database { .. })));
        assert_resumes(&watch.root, watch.committed, &case);
    }
    assert!(database_errors > 15, "{database_errors}");
}
