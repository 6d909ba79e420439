//! Finds, reads and parses the modules that a spec imports, in SANY's order.

use std::io;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use trawl_syntax::ast::{Module, Name};
use trawl_syntax::{Diagnostic, FileId, MAX_FILE_BYTES, SourceFile, Span, deeper, next_module, parse_module};

use crate::spec::Spec;
use crate::*;

/// Why reading stopped.
pub(crate) type Failure = (Stage, Vec<Diagnostic>);

pub(crate) struct Unit {
    pub tree: Module,
    /// What it and its nested modules extend, then what they instantiate.
    imports: [Vec<Name>; 2],
}

pub(crate) struct Reader<'a> {
    request: &'a Request,
    pub units: IndexMap<String, Unit>,
    /// The names of modules inside other modules.
    nested: IndexSet<String>,
    pub inputs: Vec<Input>,
    pub order: Order,
    pub warnings: Vec<Diagnostic>,
    /// The root file, and where its first module ends.
    root: Option<(FileId, usize)>,
}

/// Bytes that are not UTF-8 do no harm in comments and prose. Elsewhere the parser names them.
fn decode(path: &Path, bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(format!(
            "{} is larger than {} MiB, which is trawl's limit",
            path.display(),
            MAX_FILE_BYTES >> 20
        ));
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(format!("{} is in UTF-16; save it as UTF-8", path.display()));
    }
    Ok(String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).into_owned())
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn missing(message: String, span: Option<Span>) -> Failure {
    (Stage::Missing, vec![Diagnostic::error(message, span).with_code(code::MODULE_NOT_FOUND)])
}

impl<'a> Reader<'a> {
    pub fn new(request: &'a Request) -> Self {
        let (units, nested, inputs, order, warnings) = Default::default();
        Self { request, units, nested, inputs, order, warnings, root: None }
    }

    /// The text of a user's file, or `None` if there is no such file.
    fn accept(&mut self, path: &Path, read: io::Result<Vec<u8>>) -> Result<Option<String>, String> {
        let bytes = match read {
            Ok(bytes) => bytes,
            Err(error) if is_absent(&error) => return Ok(None),
            Err(error) => return Err(format!("cannot read {}: {error}", path.display())),
        };
        let text = decode(path, &bytes)?;
        if self.inputs.iter().all(|input| input.path != path) {
            self.inputs.push(Input { path: path.to_owned(), bytes });
        }
        Ok(Some(text))
    }

    pub fn read(&mut self, path: &Path) -> Result<String, String> {
        let text = self.accept(path, self.request.files.read(path))?;
        text.ok_or_else(|| format!("cannot read {}: there is no such file", path.display()))
    }

    /// Reads the root module and all that it imports, and gives its name.
    pub fn root(&mut self, spec: &mut Spec) -> Result<String, Failure> {
        let path = self.request.spec.clone();
        let module = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let text = self.read(&path).map_err(|message| missing(message, None))?;
        self.parse(SourceFile { path, module: module.clone(), text, built_in: false }, 0, spec)?;
        self.imports_of(&module, spec)?;
        Ok(module)
    }

    /// Reads a module that the spec need not import.
    pub fn extra(&mut self, module: &str, spec: &mut Spec) -> Result<(), Failure> {
        if !self.units.contains_key(module) {
            self.find(module, None, spec)?;
        }
        self.imports_of(module, spec)
    }

    fn imports_of(&mut self, module: &str, spec: &mut Spec) -> Result<(), Failure> {
        let unread = |this: &Self, kind| this.first_unread(module, kind, &mut IndexSet::new());
        while let Some(name) = unread(self, 0).or_else(|| unread(self, 1)) {
            self.find(&name.text, Some(name.span), spec)?;
        }
        Ok(())
    }

    /// The first module not yet read that is extended (kind 0) or instantiated (kind 1).
    fn first_unread<'s>(
        &'s self,
        module: &'s str,
        kind: usize,
        seen: &mut IndexSet<&'s str>,
    ) -> Option<Name> {
        let unit = self.units.get(module).filter(|_| seen.insert(module))?;
        let is_unread =
            |name: &&Name| !self.units.contains_key(&name.text) && !self.nested.contains(&name.text);
        let direct = unit.imports[kind].iter().find(is_unread).cloned();
        direct.or_else(|| {
            unit.imports
                .iter()
                .flatten()
                .find_map(|name| deeper(|| self.first_unread(&name.text, kind, seen)))
        })
    }

    fn find(&mut self, module: &str, span: Option<Span>, spec: &mut Spec) -> Result<(), Failure> {
        let (request, file) = (self.request, format!("{module}.tla"));
        let unreadable = |message| missing(message, span);
        let source = |path, text, built_in| SourceFile { path, module: module.to_owned(), text, built_in };
        let own = request.spec.parent().unwrap_or(Path::new(""));
        for directory in [own].into_iter().chain(request.search.iter().map(PathBuf::as_path)) {
            let path = directory.join(&file);
            if let Some(text) = self.accept(&path, request.files.read(&path)).map_err(unreadable)? {
                return self.parse(source(path, text, false), 0, spec);
            }
        }
        if let Some(text) = library::text(module) {
            return self.parse(source(file.into(), text.to_owned(), true), 0, spec);
        }
        for jar in &request.class_path {
            let path = jar.join(&file);
            if let Some(text) =
                self.accept(&path, request.files.read_in_jar(jar, &file)).map_err(unreadable)?
            {
                return self.parse(source(path, text, false), 0, spec);
            }
        }
        if let Some((root, mut from)) = self.root {
            let SourceFile { path, text, .. } = spec.program.sources.file(root);
            while let Some((start, name)) = next_module(text, from) {
                if name == module {
                    return self.parse(source(path.clone(), text.clone(), false), start, spec);
                }
                from = start + text[start..].find("MODULE").unwrap_or(1);
            }
        }
        let (stage, mut errors) = unreadable(format!("cannot find module {module}"));
        let advice = format!("put {file} beside the spec, or add its directory to the search path");
        errors[0].help = Some(advice::did_you_mean(module, library::names()).unwrap_or(advice));
        Err((stage, errors))
    }

    /// Parses the first module at or after `from`.
    fn parse(&mut self, source: SourceFile, from: usize, spec: &mut Spec) -> Result<(), Failure> {
        self.order.files.push(source.path.clone());
        self.refuse_java_override(&source)?;
        let file = spec.program.sources.add(source);
        let SourceFile { path, module, text, .. } = spec.program.sources.file(file);
        let Some((start, _)) = next_module(text, from) else {
            let error =
                Diagnostic::error(format!("{} holds no module", path.display()), Span::new(file, 0..0));
            return Err((
                Stage::Syntax,
                vec![error.with_help(format!("a module starts with `---- MODULE {module} ----`"))],
            ));
        };
        let tree = parse_module(text, file, start).map_err(|error| (Stage::Syntax, vec![error]))?;
        let name = &tree.root.name;
        if name.text != *module {
            let error =
                Diagnostic::error(format!("module {} is in a file named {module}.tla", name.text), name.span);
            let help = format!("rename the module to {module}, or the file to {}.tla", name.text);
            return Err((Stage::Syntax, vec![error.with_code(code::MODULE_MISNAMED).with_help(help)]));
        }
        for word in tree.words.iter().map(|word| &text[word.range()]) {
            if !spec.texts.contains(word) {
                spec.texts.insert(word.to_owned());
            }
        }
        self.root.get_or_insert((file, tree.end));
        let imports = tree.imports;
        self.nested.extend(imports.nested);
        self.units.insert(
            module.clone(),
            Unit { tree: tree.root, imports: [imports.extended, imports.instantiated] },
        );
        Ok(())
    }

    /// TLC would run the class in place of the module's definitions, which may be mere placeholders.
    fn refuse_java_override(
        &self,
        SourceFile { path, module, built_in, .. }: &SourceFile,
    ) -> Result<(), Failure> {
        if *built_in || self.request.ignore_java_overrides || library::text(module).is_some() {
            return Ok(());
        }
        let (class, files) = (format!("{module}.class"), &self.request.files);
        let beside = Some(path.with_file_name(&class)).filter(|path| files.read(path).is_ok());
        let jars = self
            .request
            .class_path
            .iter()
            .flat_map(|jar| [(jar, class.clone()), (jar, format!("tlc2/module/{class}"))]);
        let mut in_jars =
            jars.filter(|(jar, name)| files.read_in_jar(jar, name).is_ok()).map(|(jar, name)| jar.join(name));
        let Some(found) = beside.or_else(|| in_jars.next()) else { return Ok(()) };
        let message =
            format!("module {module} has a Java override, {}, which trawl cannot run", found.display());
        let help = "if the module's TLA+ definitions are complete, pass --ignore-java-overrides to use them";
        Err((Stage::Config, vec![Diagnostic::error(message, None).with_help(help)]))
    }

    /// Adds to `done` the modules that one imports and then itself, each after its own imports.
    pub fn sort(
        &self,
        module: &str,
        path: &mut IndexSet<String>,
        done: &mut IndexSet<String>,
    ) -> Result<(), Failure> {
        let Some(unit) = self.units.get(module).filter(|_| !done.contains(module)) else { return Ok(()) };
        path.insert(module.to_owned());
        for name in unit.imports.iter().flatten() {
            if let Some(start) = path.get_index_of(&name.text) {
                let cycle: Vec<_> = path[start..].iter().chain([&name.text]).map(String::as_str).collect();
                let error = Diagnostic::error(
                    format!("modules import each other: {}", cycle.join(" -> ")),
                    name.span,
                );
                return Err((Stage::Syntax, vec![error.with_code(code::MODULE_CYCLE)]));
            }
            deeper(|| self.sort(&name.text, path, done))?;
        }
        done.extend(path.pop());
        Ok(())
    }
}
