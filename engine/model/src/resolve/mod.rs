//! Gives each name its meaning, and checks arities. Goes on after an error, to report several.

mod apply;
mod expr;
mod instance;
mod proof;
mod request;
mod scope;
mod select;
mod unit;

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use trawl_syntax::{Diagnostic, Span, ast};

use crate::library;
use crate::meter::Meter;
use crate::program::*;
use crate::spec::*;

/// A definition or a label: what a label can be directly inside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Def(DefId),
    Label(usize),
}

#[derive(Clone)]
struct Label {
    params: Vec<LocalId>,
    body: ExprId,
}

/// Where in a module the expression being resolved stands.
#[derive(Default)]
struct Surroundings {
    holder: Option<Holder>,
    /// The names bound since the holder began, which a label must list.
    bound: Vec<LocalId>,
    /// What `@` means.
    old_value: Option<LocalId>,
    in_proof: bool,
    /// Inside an inner ASSUME ... PROVE that has declared a name.
    under_inner_new: bool,
    /// How many LETs enclose it.
    lets: usize,
}

/// The module being resolved.
#[derive(Default)]
struct Current {
    name: String,
    /// Its name if the library has a module of that name, and otherwise empty.
    library: String,
    /// Where its own entries begin in the scope.
    start: usize,
    /// What it imports that an enclosing module had in scope already.
    shared: Symbols,
    assumptions: IndexSet<ExprId, FxBuildHasher>,
    /// Whether a constant or variable is in scope.
    open: bool,
    uses_enabled: bool,
    /// Declared RECURSIVE and not yet defined, each with the depth of its LET.
    awaited: FxHashMap<DefId, usize>,
}

pub(crate) struct Resolver {
    meter: Rc<Meter>,
    pub spec: Spec,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether proofs may cite names that nothing defines, because a proof library is known by name only.
    pub lenient_proofs: bool,
    /// Whether an unknown name is a model value.
    model_values: bool,
    /// The model values that a request's definitions may name.
    pub named_model_values: rustc_hash::FxHashSet<String>,
    /// The standard operators, while an expression of the configuration is resolved. The spec's names hide them.
    standard: Symbols,
    /// TLA+ forbids shadowing, so one table serves, and a scope ends by truncating it.
    scope: Symbols,
    top_level: FxHashMap<String, ModuleId>,
    current: Current,
    around: Surroundings,
    labels: Vec<Label>,
    label_names: FxHashMap<(Holder, String), usize>,
    copies: Copies,
    /// How many arguments each function defined as `f[x \in S, ...]` takes.
    functions: FxHashMap<DefId, usize>,
}

impl Resolver {
    pub fn new(meter: Rc<Meter>) -> Self {
        let (spec, diagnostics, lenient_proofs, model_values, scope, top_level) = Default::default();
        let (current, around, labels, label_names, copies, functions) = Default::default();
        Self {
            meter,
            spec,
            diagnostics,
            lenient_proofs,
            model_values,
            named_model_values: Default::default(),
            standard: Symbols::default(),
            scope,
            top_level,
            current,
            around,
            labels,
            label_names,
            copies,
            functions,
        }
    }

    /// Resolves a module that is not nested. Those that it imports must have been resolved.
    pub fn top_level_module(&mut self, module: &ast::Module) -> ModuleId {
        let id = self.module(module);
        self.top_level.insert(module.name.text.clone(), id);
        id
    }

    pub fn find_module(&self, name: &str) -> Option<ModuleId> {
        match self.scope.get(&scope::module_key(name)) {
            Some(Entry { meaning: Referent::Module(id), .. }) => Some(*id),
            _ => self.top_level.get(name).copied(),
        }
    }

    /// Makes a module's names the scope of what is resolved from now on.
    pub fn reopen(&mut self, id: ModuleId) {
        let module = self.spec.module(id);
        self.scope = module.symbols.clone();
        self.current = Current { name: module.name.clone(), open: true, ..Current::default() };
    }

    fn module(&mut self, module: &ast::Module) -> ModuleId {
        let (name, start, open) = (module.name.text.clone(), self.scope.len(), self.current.open);
        let library = if library::has_module(&name) { name.clone() } else { String::new() };
        let outer = std::mem::replace(
            &mut self.current,
            Current { name, library, start, open, ..Current::default() },
        );
        for name in &module.extends {
            self.extend(name);
        }
        self.units(&module.units);
        let Current { name, start, mut shared, assumptions, uses_enabled, .. } =
            std::mem::replace(&mut self.current, outer);
        shared.extend(self.scope.drain(start..));
        self.spec.modules.push(Module { name, symbols: shared, assumptions, uses_enabled });
        ModuleId(self.spec.modules.len() - 1)
    }

    fn error(&mut self, code: u32, span: Span, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(message, span).with_code(code));
    }

    fn add(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.current.uses_enabled |= kind.uses_enabled();
        self.spec.program.add(kind, span)
    }

    /// Stands where there is no expression, or a faulty one.
    fn nothing(&mut self, span: Span) -> ExprId {
        self.add(ExprKind::Unsupported("a name that has no value", Level::Constant), span)
    }

    /// A definition whose body is still to come.
    pub fn new_def(
        &mut self,
        name: &ast::Name,
        kind: DefKind,
        origin: Origin,
        params: Vec<LocalId>,
    ) -> DefId {
        let (module, body) = (self.current.library.clone(), self.nothing(name.span));
        let def = Def { name: name.text.clone(), module, kind, params, body, span: name.span };
        self.spec.add_def(def, About { origin, closed: !self.current.open, recursive: false })
    }

    /// The kind of a definition made here.
    fn kind(&self) -> DefKind {
        if self.around.lets > 0 { DefKind::Let } else { DefKind::Module }
    }

    /// Runs `inside`, then forgets the names that it declared.
    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (names, bound) = (self.scope.len(), self.around.bound.len());
        let result = inside(self);
        self.scope.truncate(names);
        self.around.bound.truncate(bound);
        result
    }

    /// Runs `inside` as the body of a definition or a label.
    fn held<T>(&mut self, holder: Option<Holder>, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer =
            (std::mem::replace(&mut self.around.holder, holder), std::mem::take(&mut self.around.bound));
        let result = inside(self);
        (self.around.holder, self.around.bound) = outer;
        result
    }
}
