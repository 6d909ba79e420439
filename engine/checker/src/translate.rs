//! Writes a PlusCal algorithm's translation into its file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use trawl_model::{Disk, Files};
use trawl_syntax::pluscal::{self, Options};
use trawl_syntax::{MAX_FILE_BYTES, SourceFile, Sources};

use crate::stack::on_large_stack;
use crate::{Kind, Message, Place, Problem, Result};

/// A file's translation, not yet written.
pub struct Translation {
    spec: PathBuf,
    old: String,
    new: pluscal::Translation,
    /// What the user should know of it.
    pub warnings: Vec<Message>,
    /// The labels that the translator had to add.
    pub added_labels: Vec<(String, Place)>,
}

impl Translation {
    /// Reads a spec and translates its algorithm.
    pub fn of(spec: &Path, options: &Options) -> Result<Self> {
        let refuse = |kind, why: String| Problem::new(kind, format!("cannot read {}: {why}", spec.display()));
        let bytes = Disk.read(spec).map_err(|cause| refuse(Kind::MissingModule, cause.to_string()))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(refuse(Kind::Syntax, format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let old = String::from_utf8(bytes)
            .map_err(|cause| refuse(Kind::Syntax, format!("it is not UTF-8: {cause}")))?;
        let (mut sources, module) =
            (Sources::default(), spec.file_stem().unwrap_or_default().display().to_string());
        let file = sources.add(SourceFile { path: spec.into(), module, text: old.clone(), built_in: false });
        let new = on_large_stack(|| {
            pluscal::translate(&old, file, options).map_err(|error| {
                let mut problem = Problem::new(Kind::Syntax, "");
                problem.message = Message::list(&sources, &[error]).remove(0);
                problem
            })
        })?;
        let labels =
            new.added_labels.iter().map(|label| (label.text.to_string(), Place::new(&sources, label.span)));
        let (added_labels, warnings) = (labels.collect(), Message::list(&sources, &new.warnings));
        Ok(Self { spec: spec.into(), old, new, warnings, added_labels })
    }

    /// The whole new file.
    pub fn text(&self) -> &str {
        &self.new.text
    }

    /// Whether the file has a translation that says the same, from whichever translator.
    pub fn is_up_to_date(&self) -> bool {
        self.new.is_equivalent_in(&self.old)
    }

    /// Whether [`Self::write`] replaces the spec, which it also does to renew the form of the translation.
    pub fn changes_file(&self) -> bool {
        !self.new.is_in(&self.old)
    }

    /// The options in force, with those that the file itself gives.
    pub fn options(&self) -> &Options {
        &self.new.options
    }

    /// Writes the spec, and as the options say its backup and its configuration. Each file is replaced
    /// whole or not at all. Returns the spec's path, and then the configuration's if it was written.
    pub fn write(&self) -> Result<Vec<PathBuf>> {
        let mut written = vec![self.spec.clone()];
        // A second run must not replace the backup with a copy of the translation.
        if self.changes_file() {
            if self.options().keep_old {
                replace(&self.spec.with_extension("old"), &self.old)?;
            }
            replace(&self.spec, self.text())?;
        }
        if self.options().write_config {
            let path = self.spec.with_extension("cfg");
            let existing = match fs::read_to_string(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
                read => Some(read.map_err(|cause| Problem::io("read", &path, cause))?),
            };
            replace(&path, &self.new.config(existing.as_deref()))?;
            written.push(path);
        }
        Ok(written)
    }
}

/// Keeps the file's permissions, and writes through a symbolic link.
fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let Ok(target) = fs::canonicalize(path) else { return fs::write(path, text) };
        // Replacing a file needs no right to write it, so that right is tried first.
        let permissions = fs::OpenOptions::new().write(true).open(&target)?.metadata()?.permissions();
        let mut file = tempfile::NamedTempFile::new_in(target.with_file_name(""))?;
        file.write_all(text.as_bytes())?;
        file.as_file().set_permissions(permissions)?;
        trawl_storage::sync_file(file.as_file())?;
        file.persist(target)?;
        Ok(())
    };
    write().map_err(|cause| Problem::io("write", path, cause))
}
