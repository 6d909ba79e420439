//! What can go wrong with stored data.

use std::io;
use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} is in use by another trawl process", dir.display())]
    Locked { dir: PathBuf },
    #[error(
        "{} is in format {found}, but this trawl reads formats up to {}; use a newer trawl",
        path.display(),
        crate::FORMAT
    )]
    NewerFormat { path: PathBuf, found: u32 },
    #[error("{} is damaged: {why}", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("{} is missing", path.display())]
    Missing { path: PathBuf },
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("the fingerprint database {} failed: {cause}", path.display())]
    Database { path: PathBuf, cause: String },
    #[error("cannot get {bytes} bytes of memory: {cause}; lower the memory budget")]
    Memory { bytes: usize, cause: io::Error },
}
