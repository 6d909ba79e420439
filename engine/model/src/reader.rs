//! Finds, reads and parses the modules that a spec imports, in SANY's order.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexMap;
use trawl_budget::Shortage;
use trawl_syntax::ast::Unit;
use trawl_syntax::pluscal::{self, Dialect, Freshness, Status, Translation};
use trawl_syntax::{
    Diagnostic, FileId, MAX_FILE_BYTES, ParseError, SourceFile, Span, Tree, next_module, parse_module_within,
};

use crate::graph::Graph;
use crate::java::Overrides;
use crate::meter::Meter;
use crate::request::{Input, Order, Request, Stage};
use crate::spec::Spec;
use crate::{advice, code, library};

/// What translating PlusCal takes for each byte of the file, and for each token that it makes.
const BYTES_PER_ALGORITHM_BYTE: usize = 32;
const BYTES_PER_WORD: usize = 600;

/// The entry by which the community modules' jar is known.
const COMMUNITY_CLASS: &str = "tlc2/overrides/SequencesExt.class";

/// Why reading stopped.
pub(crate) type Failure = (Stage, Vec<Diagnostic>);

pub(crate) struct Reader<'a> {
    request: &'a Request,
    meter: Rc<Meter>,
    pub trees: IndexMap<String, Tree>,
    pub graph: Graph,
    pub inputs: Vec<Input>,
    pub order: Order,
    pub warnings: Vec<Diagnostic>,
    /// Whether a translation made here declares the constant that pcal.trans would have configured.
    pub needs_default_value: bool,
    /// The translations that are not those of their algorithms, or may not be.
    pub translations: Vec<Freshness>,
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
    let mut bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).to_vec();
    // A carriage return alone ends a line too.
    for at in 0..bytes.len() {
        if bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n') {
            bytes[at] = b'\n';
        }
    }
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub(crate) fn short_of_memory(shortage: Shortage) -> Failure {
    (Stage::Memory(shortage), vec![Diagnostic::error(shortage.to_string(), None)])
}

fn missing(message: String, span: Option<Span>) -> Failure {
    (Stage::Missing, vec![Diagnostic::error(message, span).with_code(code::MODULE_NOT_FOUND)])
}

/// Parses the first module at or after `from`, which must be named as the source is.
fn first_module(
    SourceFile { path, module, text, .. }: &SourceFile,
    file: FileId,
    from: usize,
    request: &Request,
) -> Result<Tree, Failure> {
    let Some((start, _)) = next_module(text, from) else {
        let error = Diagnostic::error(format!("{} holds no module", path.display()), Span::new(file, 0..0));
        return Err((
            Stage::Syntax,
            vec![error.with_help(format!("a module starts with `---- MODULE {module} ----`"))],
        ));
    };
    let tree =
        parse_module_within(text, file, start, request.grouping(), &request.budget).map_err(|error| {
            match error {
                ParseError::Syntax(errors) => (Stage::Syntax, errors),
                ParseError::Memory(shortage) => short_of_memory(shortage),
            }
        })?;
    let name = &tree.root.name;
    if name.text != *module {
        let error =
            Diagnostic::error(format!("module {} is in a file named {module}.tla", name.text), name.span);
        let help = format!("rename the module to {module}, or the file to {}.tla", name.text);
        return Err((Stage::Syntax, vec![error.with_code(code::MODULE_MISNAMED).with_help(help)]));
    }
    Ok(tree)
}

impl<'a> Reader<'a> {
    pub fn new(request: &'a Request, meter: Rc<Meter>) -> Self {
        let (trees, graph, inputs, order, warnings, translations) = Default::default();
        Self {
            request,
            meter,
            trees,
            graph,
            inputs,
            order,
            warnings,
            translations,
            needs_default_value: false,
            root: None,
        }
    }

    /// The text of a user's file, or `None` if there is no such file.
    fn accept(&mut self, path: &Path, read: io::Result<Vec<u8>>) -> Result<Option<String>, String> {
        let bytes = match read {
            Ok(bytes) => bytes,
            Err(error) if is_absent(&error) => return Ok(None),
            Err(error) => return Err(format!("cannot read {}: {error}", path.display())),
        };
        if !self.meter.has_room_for_bytes(2 * bytes.len()) {
            return Err(format!("there is no room for {}", path.display()));
        }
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
        if !self.trees.contains_key(module) {
            self.find(module, None, spec)?;
        }
        self.imports_of(module, spec)
    }

    fn imports_of(&mut self, module: &str, spec: &mut Spec) -> Result<(), Failure> {
        while let Some(name) = self.graph.next_unread(module) {
            self.find(&name.text, Some(name.span), spec)?;
        }
        Ok(())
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
        // The built-in modules stand for TLC's own, which it finds first, and for the community's jar.
        let built_in = library::text(module);
        let is_users = |jar: &&PathBuf| {
            built_in.is_none()
                || !library::is_standard(module) && request.files.read_in_jar(jar, COMMUNITY_CLASS).is_err()
        };
        for jar in request.class_path.iter().take_while(is_users) {
            let path = jar.join(&file);
            if let Some(text) =
                self.accept(&path, request.files.read_in_jar(jar, &file)).map_err(unreadable)?
            {
                return self.parse(source(path, text, false), 0, spec);
            }
        }
        let may_be_own = built_in.is_none() || !library::is_standard(module) && !request.format_1;
        if let Some((root, mut from)) = self.root.filter(|_| may_be_own) {
            let SourceFile { path, text, .. } = spec.program.sources.file(root);
            while let Some((start, name)) = next_module(text, from) {
                if name == module {
                    return self.parse(source(path.clone(), text.clone(), false), start, spec);
                }
                from = start + text[start..].find("MODULE").unwrap_or(1);
            }
        }
        if let Some(text) = built_in {
            return self.parse(source(file.into(), text.to_owned(), true), 0, spec);
        }
        let (stage, mut errors) = unreadable(format!("cannot find module {module}"));
        let advice = format!("put {file} beside the spec, or add its directory to the search path");
        errors[0].help = Some(advice::did_you_mean(module, library::names()).unwrap_or(advice));
        Err((stage, errors))
    }

    /// Parses the first module at or after `from`.
    fn parse(&mut self, source: SourceFile, from: usize, spec: &mut Spec) -> Result<(), Failure> {
        self.order.files.push(source.path.clone());
        let mut file = spec.program.sources.add(source);
        let mut tree = first_module(spec.program.sources.file(file), file, from, self.request)?;
        self.refuse_undecoded(&tree, spec)?;
        if let Some(translated) = self.translate(file, &tree, spec)? {
            file = translated;
            tree = first_module(spec.program.sources.file(file), file, from, self.request)?;
        }
        let module = &spec.program.sources.file(file).module;
        self.root.get_or_insert((file, tree.end));
        self.warnings.extend(tree.warnings.iter().cloned());
        self.graph.add(module, tree.imports.clone());
        self.trees.insert(module.clone(), tree);
        Ok(())
    }

    /// A string may hold U+FFFD, but not where that stands for bytes that are not UTF-8.
    fn refuse_undecoded(&self, tree: &Tree, spec: &Spec) -> Result<(), Failure> {
        let Some(span) = tree.replacement_character else { return Ok(()) };
        let path = &spec.program.sources.file(span.file).path;
        match self.inputs.iter().any(|input| input.path == *path && str::from_utf8(&input.bytes).is_err()) {
            true => Err((Stage::Syntax, vec![Diagnostic::error("these bytes are not UTF-8", span)])),
            false => Ok(()),
        }
    }

    /// Adds the file's text with its algorithm translated, if the module needs that.
    fn translate(&mut self, file: FileId, tree: &Tree, spec: &mut Spec) -> Result<Option<FileId>, Failure> {
        let source = spec.program.sources.file(file);
        let is_spec = |unit: &Unit| matches!(unit, Unit::Definition(own) if matches!(&*own.name.text, "Init" | "Next" | "Spec"));
        let (format_1, module) = (self.request.format_1, tree.root.name.span.start as usize..tree.end);
        let is_first = match pluscal::status(&source.text, file, module) {
            Status::Untranslated if !tree.root.units.iter().any(is_spec) => true,
            Status::Translated if !format_1 => false,
            _ => return Ok(None),
        };
        if !self.meter.has_room_for_bytes(source.text.len() * BYTES_PER_ALGORITHM_BYTE) {
            return Ok(None);
        }
        let max_words = pluscal::MAX_WORDS.min(self.meter.budget.free() / BYTES_PER_WORD);
        let refuse = |stage, error: Diagnostic| {
            if error.code == Some(pluscal::TOO_MANY_WORDS) && max_words < pluscal::MAX_WORDS {
                self.meter.has_room_for_bytes(2 * max_words * BYTES_PER_WORD);
            }
            (stage, vec![error])
        };
        let mut options = pluscal::Options { max_words, ..pluscal::Options::default() };
        if !is_first {
            let freshness = pluscal::freshness(&source.text, file, max_words);
            self.translations.push(freshness.clone());
            match freshness {
                Freshness::Mistranslated(corrected, _) => options = corrected,
                Freshness::Stale(error) if error.code == Some(pluscal::TOO_MANY_WORDS) => {
                    return Err(refuse(Stage::Config, error));
                }
                _ => return Ok(None),
            }
        }
        let dialect = if format_1 { Dialect::PcalTrans } else { Dialect::Correct };
        let translation = pluscal::translate_in(dialect, &source.text, file, &options);
        let Translation { text, origins, uses_default_value, .. } =
            translation.map_err(|error| refuse(Stage::Syntax, error))?;
        let translated = spec.program.sources.add(SourceFile { text, ..source.clone() });
        spec.translations.insert(translated, origins);
        self.needs_default_value |= uses_default_value && is_first;
        Ok(Some(translated))
    }

    /// TLC would run the class in place of the module's definitions, which may be mere placeholders.
    pub fn refuse_java_overrides(&self, spec: &Spec) -> Result<(), Failure> {
        if self.request.ignore_java_overrides {
            return Ok(());
        }
        let overrides = Overrides::of(self.request);
        let mut found = self.trees.iter().filter_map(|(module, tree)| {
            let built_in = spec.program.sources.file(tree.root.name.span.file).built_in;
            Some((module, overrides.of_module(module, built_in)?))
        });
        let Some((module, path)) = found.next() else { return Ok(()) };
        let message =
            format!("module {module} has a Java override, {}, which trawl cannot run", path.display());
        let help = "if the module's TLA+ definitions are complete, pass --ignore-java-overrides to use them";
        Err((
            Stage::Config,
            vec![Diagnostic::error(message, None).with_code(crate::request::JAVA_OVERRIDE).with_help(help)],
        ))
    }
}
