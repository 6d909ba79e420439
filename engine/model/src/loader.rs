//! The steps from a request to a program, in order.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexSet;
use trawl_syntax::ast::{Body, Definition, Name};
use trawl_syntax::config::{self, Config, Role};
use trawl_syntax::pluscal::{self, DEFAULT_VALUE, Freshness};
use trawl_syntax::{Diagnostic, FileId, Severity, SourceFile, Span, embedded_config, parse_definition};

use crate::bind::Binding;
use crate::flatten::Flattener;
use crate::meter::Meter;
use crate::program::formula::Levels;
use crate::program::*;
use crate::reader::{Failure, Reader, short_of_memory};
use crate::request::*;
use crate::resolve::Resolver;
use crate::spec::{ModuleId, Origin};
use crate::{code, copies, interning, level, library};

/// A bound on what a configuration takes, for each byte of its text.
const BYTES_PER_CONFIG_BYTE: usize = 64;

/// What an entry in the table of texts takes besides its characters.
const BYTES_PER_TEXT: usize = 96;

pub(crate) struct Loader<'a> {
    request: &'a Request,
    meter: Rc<Meter>,
    reader: Reader<'a>,
    resolver: Resolver,
}

impl<'a> Loader<'a> {
    pub fn run<T>(
        request: &'a Request,
        steps: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, LoadError> {
        let meter = Rc::new(Meter::new(request.budget.clone()));
        let (reader, resolver) = (Reader::new(request, meter.clone()), Resolver::new(meter.clone()));
        let mut loader = Self { request, meter, reader, resolver };
        let result = steps(&mut loader);
        loader.stop_on_shortage().and(result).map_err(|(stage, mut diagnostics)| {
            // What was skipped for want of memory leaves errors that are not the user's.
            loader.resolver.diagnostics.retain(|found| found.severity == Severity::Warning);
            loader.show(&mut diagnostics);
            diagnostics.extend(loader.warnings());
            let (sources, order) = (loader.resolver.spec.program.sources, Box::new(loader.reader.order));
            LoadError { stage, diagnostics, sources, order }
        })
    }

    fn warnings(&mut self) -> Vec<Diagnostic> {
        let mut warnings: Vec<_> =
            self.reader.warnings.drain(..).chain(self.resolver.diagnostics.drain(..)).collect();
        self.show(&mut warnings);
        warnings
    }

    fn show(&self, diagnostics: &mut [Diagnostic]) {
        for span in diagnostics.iter_mut().flat_map(|diagnostic| &mut diagnostic.span) {
            *span = self.resolver.spec.visible(*span);
        }
    }

    fn stop_on_shortage(&self) -> Result<(), Failure> {
        self.meter.shortage().map(short_of_memory).map_or(Ok(()), Err)
    }

    /// Fails at a stage if errors have been reported.
    fn stop_on_error(&mut self, stage: Stage) -> Result<(), Failure> {
        self.stop_on_shortage()?;
        let errors: Vec<_> =
            self.resolver.diagnostics.extract_if(.., |found| found.severity == Severity::Error).collect();
        if errors.is_empty() { Ok(()) } else { Err((stage, errors)) }
    }

    /// Reads the root module and the others, and gives all modules in the order of their analysis.
    fn read(&mut self, others: &[String]) -> Result<(String, IndexSet<String>), Failure> {
        let root = self.reader.root(&mut self.resolver.spec)?;
        for module in others {
            self.reader.extra(module, &mut self.resolver.spec)?;
        }
        let tops = [&root].into_iter().chain(others);
        let sorted = self.reader.graph.sorted(tops).map_err(|error| (Stage::Syntax, vec![error]))?;
        Ok((root, sorted))
    }

    fn resolve(&mut self, root: &str, sorted: IndexSet<String>) -> Result<ModuleId, Failure> {
        let is_built_in = |name: &str| {
            self.resolver.spec.program.sources.files().any(|file| file.built_in && file.module == name)
        };
        self.resolver.lenient_proofs =
            sorted.iter().any(|name| library::is_for_proofs(name) && is_built_in(name));
        let mut found = ModuleId(0);
        for name in sorted {
            // A tree is much larger than its text, so each is dropped as soon as it has been resolved.
            let tree = self.reader.trees.swap_remove(&name).expect("every module in the order was read");
            let id = self.resolver.top_level_module(&tree.root);
            self.stop_on_shortage()?;
            found = if name == root { id } else { found };
            self.reader.order.modules.push(name);
        }
        self.stop_on_error(Stage::Semantic)?;
        Ok(found)
    }

    fn levels(&mut self) -> Result<Levels, Failure> {
        copies::disown_edited(&mut self.resolver.spec, self.request.format_1);
        let levels = Levels::of_spec(&self.resolver.spec, &self.meter);
        self.stop_on_shortage().map(|()| levels)
    }

    fn check_levels(&mut self) -> Result<Levels, Failure> {
        let levels = self.levels()?;
        self.resolver.diagnostics.extend(level::check(&self.resolver.spec, &levels, &self.meter));
        self.stop_on_error(Stage::Semantic)?;
        Ok(levels)
    }

    pub fn library_digests(&mut self) -> Result<Vec<(String, String, u64)>, Failure> {
        let (root_module, sorted) = self.read(&[])?;
        self.resolve(&root_module, sorted)?;
        Ok(copies::digests(&self.resolver.spec))
    }

    /// Refuses a PlusCal translation that could give another answer than its algorithm.
    fn refuse_stale_translations(&mut self, config: &Config) -> Result<(), Failure> {
        let fairness_matters =
            self.request.adds_property || config.names.iter().any(|(role, _)| *role == Role::Property);
        let for_termination = |path: &PathBuf| {
            let mut files = self.resolver.spec.program.sources.files();
            files.any(|file| file.path == *path && pluscal::was_configured_for_termination(&file.text))
        };
        let for_termination = self.request.config.iter().any(for_termination);
        for freshness in self.reader.translations.drain(..) {
            match freshness {
                Freshness::Current => {}
                Freshness::OtherFairness { fits_termination, .. }
                    if !fairness_matters || fits_termination && for_termination => {}
                Freshness::Mistranslated(_, note) => self.reader.warnings.push(note),
                Freshness::OtherFairness { error, .. } | Freshness::Stale(error) => {
                    return Err((Stage::Config, vec![error]));
                }
            }
        }
        Ok(())
    }

    /// The same faults, as warnings: parsing gives no verdict.
    fn stale_translations(&mut self) -> Vec<Diagnostic> {
        let warning = |freshness| match freshness {
            Freshness::Current | Freshness::OtherFairness { .. } => None,
            Freshness::Mistranslated(_, fault) | Freshness::Stale(fault) => {
                Some(Diagnostic { severity: Severity::Warning, ..fault })
            }
        };
        self.reader.translations.drain(..).filter_map(warning).collect()
    }

    pub fn parse(&mut self, depth: Depth) -> Result<Parsed, Failure> {
        let (root_module, sorted) = self.read(&[])?;
        let stale_translations = self.stale_translations();
        self.reader.warnings.extend(stale_translations.iter().cloned());
        let [mut constants, mut variables, mut definitions] = [const { Vec::new() }; 3];
        if depth > Depth::Syntax {
            let root = self.resolve(&root_module, sorted)?;
            let levels = if depth == Depth::Levels { self.check_levels()? } else { self.levels()? };
            let spec = &self.resolver.spec;
            for (name, def) in spec.defs_of(root) {
                let Def { params, span, .. } = &spec.program[def];
                let symbol = Symbol {
                    name: name.to_owned(),
                    arity: params.len() as u32,
                    level: levels.of_def(def),
                    span: spec.visible(*span),
                };
                match spec.origin(spec.unwrap(def).1) {
                    Origin::Constant => constants.push(symbol),
                    Origin::Variable => variables.push(symbol),
                    Origin::Written
                        if params.is_empty() && !spec.program.sources.file(span.file).built_in =>
                    {
                        definitions.push(symbol);
                    }
                    _ => {}
                }
            }
        }
        let (warnings, order) = (self.warnings(), self.reader.order.clone());
        let sources = std::mem::take(&mut self.resolver.spec.program.sources);
        Ok(Parsed {
            sources,
            root_module,
            warnings,
            order,
            constants,
            variables,
            definitions,
            stale_translations,
        })
    }

    fn add_source(&mut self, path: &Path, text: String) -> FileId {
        let module = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.resolver.spec.program.sources.add(SourceFile {
            path: path.to_owned(),
            module,
            text,
            built_in: false,
        })
    }

    fn config(&mut self, path: &Path) -> Result<Config, Diagnostic> {
        let text = self
            .reader
            .read(path)
            .map_err(|message| Diagnostic::error(message, None).with_code(code::CONFIG_UNREADABLE))?;
        let file = self.add_source(path, text);
        let SourceFile { text, module, .. } = self.resolver.spec.program.sources.file(file);
        let embedded = path.extension().is_some_and(|extension| extension == "tla");
        let range = if embedded { embedded_config(text, module).unwrap_or(0..0) } else { 0..text.len() };
        if !self.meter.has_room_for_bytes(range.len() * BYTES_PER_CONFIG_BYTE) {
            return Err(Diagnostic::error("there is no room for the configuration", None));
        }
        let config = config::parse(text, file, range)?;
        interning::config(&config, &mut self.resolver.spec);
        Ok(config)
    }

    /// Parses a text of the request.
    fn text(&mut self, text: &str, stage: Stage) -> Result<Definition, Failure> {
        let file = self.add_source(Path::new("<command line>"), text.to_owned());
        parse_definition(text, file, self.request.grouping()).map_err(|errors| (stage, errors))
    }

    fn definitions(&mut self) -> Result<Vec<DefId>, Failure> {
        let mut defs = Vec::new();
        for text in &self.request.definitions {
            let definition = self.text(text, Stage::Syntax)?;
            defs.extend(self.resolver.requested(&definition));
        }
        self.stop_on_error(Stage::Semantic)?;
        Ok(defs)
    }

    fn overrides(&mut self, root: ModuleId) -> Result<Vec<(DefId, DefId)>, Failure> {
        let mut replaced = Vec::new();
        for Override { name, expression, model_values } in &self.request.overrides {
            let definition = self.text(expression, Stage::Config)?;
            let file = self.add_source(Path::new("<command line>"), name.clone());
            let name = Name { text: name.clone(), span: Span::new(file, 0..name.len()) };
            let mut binding = Binding::new(&mut self.resolver, root, Default::default());
            let Some(old) = binding.require(root, &name, code::REPLACED_UNDEFINED) else { continue };
            match &definition.body {
                Body::Operator(value)
                    if definition.name.text == expression.trim()
                        && self.resolver.spec.origin(old) != Origin::Variable =>
                {
                    replaced.push((old, self.resolver.overriding(old, &name, value, *model_values)));
                }
                _ => {
                    return Err((
                        Stage::Config,
                        vec![Diagnostic::error(
                            "only a constant or a definition can be replaced, and only by an expression",
                            name.span,
                        )],
                    ));
                }
            }
        }
        self.stop_on_error(Stage::Config)?;
        Ok(replaced)
    }

    fn imported(&mut self) -> Result<Vec<DefId>, Failure> {
        let spec = &self.resolver.spec;
        let find = |(module, name): &(String, String)| {
            let defs = self.resolver.find_module(module).into_iter().flat_map(|module| spec.defs_of(module));
            let mut found =
                defs.filter(|&(defined, def)| defined == name && spec.program[def].params.is_empty());
            let message = || format!("module {module} has no definition `{name}` without parameters");
            found
                .next()
                .map(|(_, def)| def)
                .ok_or_else(|| (Stage::Config, vec![Diagnostic::error(message(), None)]))
        };
        self.request.imported.iter().map(find).collect()
    }

    pub fn load(&mut self) -> Result<Loaded, Failure> {
        let config = self.request.config.as_ref().map(|path| self.config(path)).transpose();
        let config = config.map_err(|error| (Stage::ConfigSyntax, vec![error]))?.unwrap_or_default();
        let mut others: Vec<_> = self.request.imported.iter().map(|(module, _)| module.clone()).collect();
        if !config.expressions.is_empty() {
            others.extend(Resolver::FOR_CONFIG.map(str::to_owned));
        }
        let (root_module, sorted) = self.read(&others)?;
        self.reader.refuse_java_overrides(&self.resolver.spec)?;
        self.refuse_stale_translations(&config)?;
        let strings = self.reader.trees.values().flat_map(|tree| &tree.strings);
        self.meter.has_room_for_bytes(strings.map(|string| string.len() + BYTES_PER_TEXT).sum());
        self.stop_on_shortage()?;
        interning::modules(&root_module, &self.reader.trees, &mut self.resolver.spec);
        let root = self.resolve(&root_module, sorted)?;
        self.resolver.reopen(root);
        self.resolver.named_model_values.extend(interning::model_values(&config).cloned());
        let expressions = self.resolver.configured(&config);
        let overrides = self.overrides(root)?;
        let (definitions, imported) = (self.definitions()?, self.imported()?);
        self.check_levels()?;

        let mut binding = Binding::new(&mut self.resolver, root, expressions);
        if self.reader.needs_default_value {
            binding.model_value(DEFAULT_VALUE);
        }
        binding.constants(&config.constants);
        binding.replacements.by_name.extend(overrides);
        binding.require_values();
        let (roles, replacements) = (binding.roles(&config), binding.replacements);
        self.stop_on_error(Stage::Config)?;

        let spec = &self.resolver.spec;
        let (variables, visible): (Vec<_>, Vec<_>) =
            spec.defs_of(root).map(|(_, def)| def).partition(|&def| spec.origin(def) == Origin::Variable);
        let visible: Vec<_> =
            visible.into_iter().filter(|&def| spec.origin(spec.unwrap(def).1) != Origin::Fact).collect();
        self.meter.has_room(2 * visible.len());
        self.stop_on_shortage()?;
        let mut flattener = Flattener::new(spec, &replacements, &variables, &self.meter);
        let mut copy = |defs: &[DefId]| defs.iter().map(|&def| flattener.root(def)).collect::<Vec<_>>();
        let (copies, definitions, imported) = (copy(&visible), copy(&definitions), copy(&imported));
        let mut checks = Checks { check_deadlock: config.check_deadlock, ..Checks::default() };
        roles.into_iter().for_each(|(role, def)| checks.add(role, flattener.root(def)));
        let assumptions =
            spec.module(root).assumptions.iter().map(|&assumption| flattener.expr(assumption)).collect();
        let mut program = Program {
            root_module,
            assumptions,
            checks,
            ..flattener.finish().map_err(|error| (Stage::Config, vec![error]))?
        };
        self.stop_on_shortage()?;
        program.levels = Levels::of_program(&program, &self.meter);
        self.stop_on_shortage()?;

        for (&def, &copy) in visible.iter().zip(&copies) {
            if spec.origin(def) == Origin::Constant
                && program[copy].params.is_empty()
                && program.levels.of_def(copy) > Level::Constant
            {
                let Def { name, span, .. } = &program[copy];
                let error = Diagnostic::error(
                    format!("constant `{name}` is replaced by something that is not constant"),
                    *span,
                );
                return Err((Stage::Config, vec![error.with_code(code::REPLACEMENT_NOT_CONSTANT)]));
            }
        }
        let written = (0..).map(crate::ExprId).zip(program.exprs.iter().map(|expr| expr.span));
        program.translated = written.filter(|(_, span)| spec.translations.contains_key(&span.file)).collect();
        let spans = program
            .exprs
            .iter_mut()
            .map(|expr| &mut expr.span)
            .chain(program.defs.iter_mut().map(|def| &mut def.span));
        for span in spans.chain(program.variables.iter_mut().map(|variable| &mut variable.span)) {
            *span = spec.visible(*span);
        }
        // A run keeps its own copy of the files and the texts, and the evaluator another of the texts.
        let files: usize = self.reader.inputs.iter().map(|input| input.bytes.len()).sum();
        self.meter.has_room_for_bytes(files + 2 * spec.texts.iter().map(String::len).sum::<usize>());
        self.stop_on_shortage()?;
        program.visible = copies;
        program.texts = self.resolver.spec.texts.drain(..).collect();
        program.sources = std::mem::take(&mut self.resolver.spec.program.sources);
        let (warnings, inputs, order) =
            (self.warnings(), std::mem::take(&mut self.reader.inputs), self.reader.order.clone());
        Ok(Loaded { program, warnings, definitions, imported, inputs, order })
    }
}
