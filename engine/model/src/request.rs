//! What a caller asks the loader for, and what it gets back.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trawl_syntax::{Diagnostic, MAX_FILE_BYTES, Sources, Span};

use crate::{DefId, Level, Program};

#[derive(Clone)]
pub struct Request {
    /// The root module's file, with its extension.
    pub spec: PathBuf,
    /// A path that ends in `.tla` names the `CONFIG` block in that file. `None` is an empty configuration.
    pub config: Option<PathBuf>,
    /// Where to look for modules after the spec's own directory and before the built-in modules.
    pub search: Vec<PathBuf>,
    /// Jars and directories in which to look after the built-in modules. One that is missing is skipped.
    pub class_path: Vec<PathBuf>,
    /// Use the TLA+ definitions of a module that has a Java override beside it, instead of refusing it.
    pub ignore_java_overrides: bool,
    /// Each `Name == e` or a bare expression, in the scope of the root module and of the earlier ones.
    pub definitions: Vec<String>,
    /// Definitions without parameters, as (module, name), from modules that the spec need not import.
    pub imported: Vec<(String, String)>,
    /// Replacements for constants or definitions. They win over the configuration.
    pub overrides: Vec<Override>,
    pub files: Arc<dyn Files>,
}

impl Request {
    /// The spec alone, from disk, with an empty configuration.
    pub fn new(spec: impl Into<PathBuf>) -> Self {
        Self {
            spec: spec.into(),
            config: None,
            search: Vec::new(),
            class_path: Vec::new(),
            ignore_java_overrides: false,
            definitions: Vec::new(),
            imported: Vec::new(),
            overrides: Vec::new(),
            files: Arc::new(Disk),
        }
    }
}

/// A constant or definition, and the expression that replaces it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    pub name: String,
    /// In the scope of the root module. For a name with parameters, an operator's name or a LAMBDA.
    pub expression: String,
    /// Whether a name that the spec does not define, or the replaced name itself, is a model value.
    pub model_values: bool,
}

/// Where the loader reads from.
pub trait Files: Send + Sync {
    /// The bytes of a file, or [`io::ErrorKind::NotFound`].
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The bytes of one entry of a jar. [`Loaded::inputs`] lists it as the jar's path joined with its name.
    fn read_in_jar(&self, jar: &Path, name: &str) -> io::Result<Vec<u8>> {
        self.read(&jar.join(name))
    }
}

/// The machine's file system.
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        read_up_to_limit(File::open(path)?)
    }

    fn read_in_jar(&self, jar: &Path, name: &str) -> io::Result<Vec<u8>> {
        if jar.is_dir() {
            return self.read(&jar.join(name));
        }
        read_up_to_limit(zip::ZipArchive::new(io::BufReader::new(File::open(jar)?))?.by_name(name)?)
    }
}

/// Reads one byte past the limit, which is enough to refuse the file.
fn read_up_to_limit(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Files held in memory. The same request over an earlier [`Loaded::inputs`] gives the same program.
#[derive(Clone, Debug, Default)]
pub struct Snapshot(HashMap<PathBuf, Vec<u8>>);

impl FromIterator<Input> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Input>>(inputs: I) -> Self {
        Self(inputs.into_iter().map(|input| (input.path, input.bytes)).collect())
    }
}

impl Files for Snapshot {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

/// A file of the user's, under the path by which the loader asked for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Loaded {
    pub program: Program,
    pub warnings: Vec<Diagnostic>,
    /// One for each of [`Request::definitions`]. A bare expression is named by its text.
    pub definitions: Vec<DefId>,
    /// One for each of [`Request::imported`].
    pub imported: Vec<DefId>,
    /// Every file of the user's that was read, the configuration included.
    pub inputs: Vec<Input>,
    pub order: Order,
}

/// What the front end alone finds out about a spec.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub sources: Sources,
    pub root_module: String,
    pub warnings: Vec<Diagnostic>,
    pub order: Order,
    /// The constants of the root module, its own and those that it extends.
    pub constants: Vec<Symbol>,
    pub variables: Vec<Symbol>,
    /// The definitions without parameters that the root module can name, bar those of built-in modules.
    pub definitions: Vec<Symbol>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub arity: u32,
    pub level: Level,
    pub span: Span,
}

/// The order in which SANY reports its work. After an error, as far as it got.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Order {
    /// As they were parsed.
    pub files: Vec<PathBuf>,
    /// As they were analysed: each after those that it imports.
    pub modules: Vec<String>,
}

/// How much of the front end [`parse`](crate::parse) runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Syntax,
    Names,
    Levels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// A module is not TLA+.
    Syntax,
    /// A module cannot be found or read.
    Missing,
    /// A name, arity or level error.
    Semantic,
    /// The configuration cannot be found, read or parsed.
    ConfigSyntax,
    /// The configuration does not fit the spec, or the spec cannot be checked.
    Config,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .diagnostics.first().map_or("the model does not load", |first| &first.message))]
pub struct LoadError {
    pub stage: Stage,
    /// At least one error, then any warnings.
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    pub order: Box<Order>,
}
