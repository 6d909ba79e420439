//! What a caller asks the loader for, and what it gets back.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trawl_budget::{Budget, Shortage};
use trawl_syntax::{Diagnostic, Grouping, MAX_FILE_BYTES, Sources, Span};

use crate::program::{DefId, Level, Program};

/// The code of the error for a module that has a Java override. It is TLC's number for a failed one.
pub const JAVA_OVERRIDE: u32 = 2154;

/// Which files to load, and what to add to them.
#[derive(Clone)]
pub struct Request {
    /// The root module's file, with its extension.
    pub spec: PathBuf,
    /// A path that ends in `.tla` names the `CONFIG` block in that file. `None` is an empty configuration.
    pub config: Option<PathBuf>,
    /// Where to look for modules after the spec's own directory and before the built-in modules.
    pub search: Vec<PathBuf>,
    /// Jars and directories in which to look last, but before the built-in community modules.
    /// One that is missing is skipped.
    pub class_path: Vec<PathBuf>,
    /// Use the TLA+ definitions of a module that has a Java override beside it, instead of refusing it.
    pub ignore_java_overrides: bool,
    /// Each `Name == e` or a bare expression, in the scope of the root module and of the earlier ones. They may
    /// name the model values of the configuration and of the overrides.
    pub definitions: Vec<String>,
    /// Whether one of those is to be checked as a property, so that the fairness of a translation matters.
    pub adds_property: bool,
    /// Definitions without parameters, as (module, name), from modules that the spec need not import.
    pub imported: Vec<(String, String)>,
    /// Replacements for constants or definitions. They win over the configuration.
    pub overrides: Vec<Override>,
    /// Where the files are read from.
    pub files: Arc<dyn Files>,
    /// What loading draws its memory from.
    pub budget: Arc<Budget>,
    /// Read the files as they were read for a run of format 1, so that its states keep their meaning: PlusCal
    /// as pcal.trans translates it, any translation as it stands, built-in operators by name alone, and
    /// `~(a) = b` as `(~a) = b`.
    pub format_1: bool,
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
            adds_property: false,
            imported: Vec::new(),
            overrides: Vec::new(),
            files: Arc::new(Disk),
            budget: Budget::unlimited(),
            format_1: false,
        }
    }

    pub(crate) fn grouping(&self) -> Grouping {
        if self.format_1 { Grouping::Format1 } else { Grouping::ByPrecedence }
    }
}

/// A constant or definition, and the expression that replaces it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    /// As the root module names it.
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

    /// The names of the files in a folder of a directory or a jar. The folder is empty or ends in `/`.
    fn list(&self, _place: &Path, _folder: &str) -> Vec<String> {
        Vec::new()
    }
}

/// The machine's file system.
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        read_up_to_limit(File::open(path)?)
    }

    fn read_in_jar(&self, jar: &Path, name: &str) -> io::Result<Vec<u8>> {
        if !jar.is_file() {
            return self.read(&jar.join(name));
        }
        read_up_to_limit(open_jar(jar)?.by_name(name)?)
    }

    fn list(&self, place: &Path, folder: &str) -> Vec<String> {
        let mut names: Vec<_> = if place.is_file() {
            let Ok(jar) = open_jar(place) else { return Vec::new() };
            let inside =
                jar.file_names().filter_map(|name| Some(name.ok()?.strip_prefix(folder)?.to_owned()));
            inside.filter(|name| !name.contains('/')).collect()
        } else {
            let entries = Path::new(".").join(place).join(folder).read_dir().into_iter().flatten().flatten();
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
        };
        names.sort();
        names
    }
}

fn open_jar(jar: &Path) -> io::Result<zip::ZipArchive<io::BufReader<File>>> {
    Ok(zip::ZipArchive::new(io::BufReader::new(File::open(jar)?))?)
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

    fn list(&self, place: &Path, folder: &str) -> Vec<String> {
        let inside = self.0.keys().filter(|path| path.parent() == Some(&place.join(folder)));
        inside.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
    }
}

/// A file of the user's, under the path by which the loader asked for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// As the loader asked for it.
    pub path: PathBuf,
    /// As they were read.
    pub bytes: Vec<u8>,
}

/// A model that is ready to be checked.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The model.
    pub program: Program,
    /// What the user should know, though it stops nothing.
    pub warnings: Vec<Diagnostic>,
    /// One for each of [`Request::definitions`]. A bare expression is named by its text.
    pub definitions: Vec<DefId>,
    /// One for each of [`Request::imported`].
    pub imported: Vec<DefId>,
    /// Every file of the user's that was read, the configuration included.
    pub inputs: Vec<Input>,
    /// The order in which the modules were read.
    pub order: Order,
}

/// What the front end alone finds out about a spec.
#[derive(Clone, Debug)]
pub struct Parsed {
    /// The texts that spans point into.
    pub sources: Sources,
    /// The name of the spec's own module.
    pub root_module: String,
    /// What the user should know, though it stops nothing.
    pub warnings: Vec<Diagnostic>,
    /// The order in which the modules were read.
    pub order: Order,
    /// The constants of the root module, its own and those that it extends.
    pub constants: Vec<Symbol>,
    /// Its variables, likewise.
    pub variables: Vec<Symbol>,
    /// The definitions without parameters that the root module can name, bar those of built-in modules.
    pub definitions: Vec<Symbol>,
    /// Why the PlusCal translation in a file is not that of its algorithm, for a tool that reads the files
    /// itself. Each is among the warnings too.
    pub stale_translations: Vec<Diagnostic>,
}

/// A name that the root module can use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Of an operator's several spellings, the canonical one.
    pub name: String,
    /// How many arguments it takes.
    pub arity: u32,
    /// Its level when its arguments are constant.
    pub level: Level,
    /// Where it is declared or defined.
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
    /// Parse the modules.
    Syntax,
    /// Resolve their names too.
    Names,
    /// Check their levels too.
    Levels,
}

/// Where loading failed.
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
    /// Loading needs more memory than the budget has.
    Memory(Shortage),
}

/// Why a model does not load.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .diagnostics.first().map_or("the model does not load", |first| &first.message))]
pub struct LoadError {
    /// Where it failed.
    pub stage: Stage,
    /// At least one error, then any warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// The texts that the diagnostics point into.
    pub sources: Sources,
    /// How far it got.
    pub order: Box<Order>,
}
