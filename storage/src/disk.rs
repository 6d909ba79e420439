//! The one way to the files of a run directory, so that tests can put a fake disk in its place.

use std::fs;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::lease::Lease;

/// One flat directory. Changes to its names are durable only after [`Disk::sync_names`].
pub trait Disk: Send + Sync {
    /// Where the directory is: for messages, and for the parts that do their own I/O.
    fn path(&self) -> &Path;

    /// Makes an empty file, in place of any other of that name.
    fn create(&self, name: &str) -> io::Result<Arc<dyn File>>;

    /// Opens a file for reading.
    fn open(&self, name: &str) -> io::Result<Arc<dyn File>>;

    /// The names of the files.
    fn list(&self) -> io::Result<Vec<String>>;

    /// Replaces `to` atomically.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;

    /// Removes a file.
    fn remove(&self, name: &str) -> io::Result<()>;

    /// Makes the names durable.
    fn sync_names(&self) -> io::Result<()>;

    /// The room on the file system.
    fn space(&self) -> io::Result<Space>;

    /// Fails if another process has taken the directory over.
    fn ensure_held(&self) -> io::Result<()> {
        Ok(())
    }
}

/// Shared bytes, in memory or mapped.
pub type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// Bytes and length are durable only after [`File::sync`].
pub trait File: Send + Sync {
    /// The length in bytes.
    fn size(&self) -> io::Result<u64>;

    /// Fills `bytes`, or fails.
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()>;

    /// Maps bytes that will never be written again.
    fn map(&self, offset: u64, len: usize) -> io::Result<Bytes>;

    /// Advises that these bytes will soon be read.
    fn prefetch(&self, _bytes: Range<u64>) {}

    /// Writes all of `bytes`, or fails.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Makes the bytes and the length durable.
    fn sync(&self) -> io::Result<()>;
}

/// The room on a file system, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// What this user may still write.
    pub free: u64,
    /// The size of the file system.
    pub total: u64,
}

/// Makes a file or a directory durable. On macOS this is the `fsync` of `macos.rs`, since `sync_all` fails on
/// network file systems there.
pub fn sync_file(file: &fs::File) -> io::Result<()> {
    if cfg!(target_os = "macos") {
        Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?)
    } else {
        file.sync_all()
    }
}

pub(crate) struct RealDisk {
    path: PathBuf,
    lease: Option<Lease>,
    /// Locked for as long as it is open. The kernel lets go when the process dies.
    directory: fs::File,
    path_is_durable: AtomicBool,
}

impl RealDisk {
    pub fn new(path: &Path, directory: fs::File, lease: Option<Lease>) -> Self {
        Self { path: path.into(), lease, directory, path_is_durable: false.into() }
    }

    /// A directory's own name is durable only once its parent has been synced, and the run may have made several.
    fn sync_path(&self) -> io::Result<()> {
        let (path, device) = (self.path.canonicalize()?, self.directory.metadata()?.dev());
        // The run made none that it cannot read, or that is on another file system.
        for parent in path.ancestors().skip(1).map_while(|parent| fs::File::open(parent).ok()) {
            if parent.metadata()?.dev() != device {
                break;
            }
            sync_file(&parent)?;
        }
        Ok(())
    }
}

impl Disk for RealDisk {
    fn path(&self) -> &Path {
        &self.path
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        self.ensure_held()?;
        let file =
            fs::File::options().read(true).write(true).create(true).truncate(true).open(self.path.join(name));
        Ok(Arc::new(file?))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(fs::File::open(self.path.join(name))?))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.ensure_held()?;
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.ensure_held()?;
        fs::remove_file(self.path.join(name))
    }

    fn sync_names(&self) -> io::Result<()> {
        if !self.path_is_durable.load(Relaxed) {
            self.sync_path()?;
            self.path_is_durable.store(true, Relaxed);
        }
        sync_file(&self.directory)
    }

    /// The `fstatvfs` of macOS counts blocks in 32 bits.
    #[cfg(target_os = "macos")]
    fn space(&self) -> io::Result<Space> {
        let stats = rustix::fs::fstatfs(&self.directory)?;
        let block = u64::from(stats.f_bsize);
        Ok(Space { free: stats.f_bavail * block, total: stats.f_blocks * block })
    }

    #[cfg(not(target_os = "macos"))]
    fn space(&self) -> io::Result<Space> {
        let stats = rustix::fs::fstatvfs(&self.directory)?;
        Ok(Space { free: stats.f_bavail * stats.f_frsize, total: stats.f_blocks * stats.f_frsize })
    }

    fn ensure_held(&self) -> io::Result<()> {
        self.lease.as_ref().map_or(Ok(()), Lease::ensure_held)
    }
}

impl File for fs::File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(bytes, offset)
    }

    fn map(&self, offset: u64, len: usize) -> io::Result<Bytes> {
        Ok(Arc::new(crate::memory::map_file(self, offset, len)?))
    }

    fn prefetch(&self, bytes: Range<u64>) {
        crate::hints::read_ahead(self, bytes);
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn sync(&self) -> io::Result<()> {
        if cfg!(target_os = "macos") { sync_file(self) } else { self.sync_data() }
    }
}
