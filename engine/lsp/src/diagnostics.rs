//! A file's errors, from the checker's own front end over the open buffers. The front end evaluates nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use trawl_budget::Budget;
use trawl_model::{Depth, Disk, Files, Request, Stage};
use trawl_syntax::{Diagnostic, Severity, Sources};

use crate::document::{Document, is_config};
use crate::text::Text;
use crate::workspace::Workspace;

/// The protocol's severities.
pub const ERROR: u8 = 1;
pub const WARNING: u8 = 2;
pub const INFORMATION: u8 = 3;

/// The most memory that the server may come to hold while it loads a spec.
const MEMORY: u64 = 2 << 30;

struct Overlay {
    buffers: BTreeMap<PathBuf, Arc<Document>>,
    asked: Mutex<BTreeSet<PathBuf>>,
}

impl Files for Overlay {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.asked.lock().expect("nothing panics under the lock").insert(path.to_owned());
        match self.buffers.get(path) {
            Some(buffer) => Ok(buffer.text.string.clone().into()),
            // Reading a pipe or a device may never end.
            None if path.exists() && !path.is_file() => Err(io::Error::other("it is not a regular file")),
            None => Disk.read(path),
        }
    }

    fn read_in_jar(&self, jar: &Path, name: &str) -> io::Result<Vec<u8>> {
        Disk.read_in_jar(jar, name)
    }
}

fn request(workspace: &Workspace, spec: &Path) -> (Request, Arc<Overlay>) {
    let files = Arc::new(Overlay { buffers: workspace.buffers.clone(), asked: Mutex::default() });
    let ((class_path, search), budget) = (workspace.includes(), Budget::new(MEMORY));
    let request = Request::new(spec);
    (
        Request { search, class_path, files: files.clone(), budget, ignore_java_overrides: true, ..request },
        files,
    )
}

/// Every path at which the modules of a spec are looked for, whether or not a file is there.
pub fn inputs(workspace: &Workspace, spec: &Path) -> BTreeSet<PathBuf> {
    let (request, files) = request(workspace, spec);
    let _ = trawl_model::parse(&request, Depth::Syntax);
    files.asked.lock().expect("nothing panics under the lock").clone()
}

pub fn diagnose(workspace: &Workspace, document: &Arc<Document>) -> Vec<Value> {
    let (found, sources) = if !is_config(&document.path) {
        match trawl_model::parse(&request(workspace, &document.path).0, Depth::Levels) {
            Ok(parsed) => (parsed.warnings, parsed.sources),
            Err(error) => (error.diagnostics, error.sources),
        }
    } else {
        // Other tools have files that end in `.cfg` too.
        let Some(spec) = workspace.spec_of(&document.path) else { return Vec::new() };
        let config = Some(document.path.clone());
        match trawl_model::load(&Request { config, ..request(workspace, &spec).0 }) {
            Ok(loaded) => (loaded.warnings, loaded.program.sources),
            Err(error) if matches!(error.stage, Stage::Config | Stage::ConfigSyntax) => {
                (error.diagnostics, error.sources)
            }
            // These are the spec's to show.
            Err(_) => return Vec::new(),
        }
    };
    let mut shown: Vec<_> =
        found.iter().filter_map(|found| show(workspace, document, found, &sources)).collect();
    shown.dedup();
    shown
}

fn show(
    workspace: &Workspace,
    document: &Arc<Document>,
    found: &Diagnostic,
    sources: &Sources,
) -> Option<Value> {
    let severity = if found.severity == Severity::Error { ERROR } else { WARNING };
    let message = with_help(&found.message, found.help.as_deref());
    let Some(span) = found.span else {
        return Some(diagnostic(&document.text, &document.header(), severity, &message));
    };
    let file = sources.file(span.file);
    if file.path == document.path {
        return Some(diagnostic(&document.text, &span.range(), severity, &message));
    }
    // An error in another file is shown where that file comes in, since it keeps this one from being checked.
    let imports = &document.index().imports;
    let leads_there = |module: &str| {
        workspace
            .module_file(document, module)
            .is_some_and(|through| inputs(workspace, &through.path).contains(&file.path))
    };
    (severity == ERROR).then_some(())?;
    let import = (imports.iter().find(|import| import.module == file.module))
        .or_else(|| imports.iter().find(|import| leads_there(&import.module)));
    let range = import.map_or_else(|| document.header(), |import| import.span.clone());
    let line = sources.locate(span).line;
    let mut shown =
        diagnostic(&document.text, &range, ERROR, &format!("in {}, line {line}: {message}", file.module));
    if let Some(other) = workspace.document(&file.path).filter(|_| !file.built_in) {
        shown["relatedInformation"] =
            json!([{"location": other.location(&span.range()), "message": found.message}]);
    }
    Some(shown)
}

pub fn with_help(message: &str, help: Option<&str>) -> String {
    help.map_or_else(|| message.to_owned(), |help| format!("{message}\nhelp: {help}"))
}

pub fn diagnostic(text: &Text, range: &std::ops::Range<usize>, severity: u8, message: &str) -> Value {
    json!({"range": text.range(range), "severity": severity, "source": "trawl", "message": message})
}
