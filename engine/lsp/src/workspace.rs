//! The files as the user sees them: open buffers over the disk, and the settings by which modules are found.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use trawl_model::{Disk, Files};
use walkdir::WalkDir;

use crate::document::{Document, is_config, is_module};

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub trusted: bool,
    pub check_on_save: bool,
    pub check_on_save_seconds: f64,
    pub include: Vec<PathBuf>,
    pub check_arguments: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let (include, check_arguments) = Default::default();
        Self { trusted: true, check_on_save: false, check_on_save_seconds: 5.0, include, check_arguments }
    }
}

/// A file's time of change and its length.
type Stamp = Option<(SystemTime, u64)>;

#[derive(Clone, Default)]
pub struct Workspace {
    pub root: Option<PathBuf>,
    pub settings: Settings,
    pub buffers: BTreeMap<PathBuf, Arc<Document>>,
    read: RefCell<HashMap<PathBuf, (Stamp, Arc<Document>)>>,
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

impl Workspace {
    pub fn document(&self, path: &Path) -> Option<Arc<Document>> {
        self.buffers.get(path).cloned().or_else(|| self.on_disk(path))
    }

    pub fn on_disk(&self, path: &Path) -> Option<Arc<Document>> {
        let about = path.metadata().ok().filter(|about| about.is_file())?;
        let stamp = Some((about.modified().ok()?, about.len()));
        self.cached(path, stamp, || Some(Document::decode(path, &Disk.read(path).ok()?)))
    }

    /// A file can change twice within a tick of its clock, so a known change drops what was read.
    pub fn forget_disk(&self) {
        self.read.borrow_mut().clear();
    }

    fn cached(
        &self,
        path: &Path,
        stamp: Stamp,
        read: impl FnOnce() -> Option<Document>,
    ) -> Option<Arc<Document>> {
        let mut all = self.read.borrow_mut();
        if all.get(path).is_none_or(|(old, _)| *old != stamp) {
            all.insert(path.to_owned(), (stamp, Arc::new(read()?)));
        }
        Some(all[path].1.clone())
    }

    /// The jars and the directories of the setting `include`.
    pub fn includes(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let root = self.root.as_deref().unwrap_or(Path::new(""));
        let paths = self.settings.include.iter().map(|path| root.join(path));
        let paths = paths.map(|path| path.canonicalize().unwrap_or(path));
        paths.partition(|path| path.extension().is_some_and(|extension| extension == "jar"))
    }

    /// The file of a module that the file `from` imports.
    pub fn module_file(&self, from: &Document, module: &str) -> Option<Arc<Document>> {
        let (file, (jars, folders)) = (format!("{module}.tla"), self.includes());
        let own = from.is_file.then(|| folder_of(&from.path).to_owned());
        let packed = |path: PathBuf, bytes: &dyn Fn() -> Option<Vec<u8>>| {
            self.cached(&path, None, || {
                let mut document = Document::decode(&path, &bytes()?);
                document.is_file = false;
                Some(document)
            })
        };
        (own.iter().chain(&folders).find_map(|folder| self.document(&folder.join(&file))))
            .or_else(|| packed(file.clone().into(), &|| Some(trawl_model::library_text(module)?.into())))
            .or_else(|| {
                jars.iter().find_map(|jar| packed(jar.join(&file), &|| Disk.read_in_jar(jar, &file).ok()))
            })
    }

    /// The modules and configurations in a folder, to this depth, unsaved ones included.
    pub fn files_in(&self, folder: &Path, depth: usize) -> BTreeSet<PathBuf> {
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let saved = WalkDir::new(folder).max_depth(depth).into_iter().filter_entry(is_shown).flatten();
        let open = self.buffers.keys().filter(|path| folder_of(path) == folder).cloned();
        saved
            .map(|entry| entry.into_path())
            .chain(open)
            .filter(|path| is_module(path) || is_config(path))
            .collect()
    }

    /// The files that may import those in a folder, or be imported by them.
    pub fn neighbours(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let (mut files, included) = (self.files_in(folder, 1), self.includes().1);
        files.extend(included.iter().flat_map(|folder| self.files_in(folder, 1)));
        if included.iter().any(|included| included == folder) {
            files.extend(self.root.iter().flat_map(|root| self.files_in(root, usize::MAX)));
            files.extend(self.buffers.keys().cloned());
        }
        files
    }

    /// The module beside a configuration whose name is the longest start of the configuration's.
    pub fn spec_of(&self, config: &Path) -> Option<PathBuf> {
        let name = config.file_stem()?.to_str()?;
        let starts = (1..=name.len()).rev().filter_map(|length| name.get(..length));
        let mut specs = starts.map(|start| config.with_file_name(format!("{start}.tla")));
        specs.find(|spec| self.buffers.contains_key(spec) || spec.is_file())
    }
}
