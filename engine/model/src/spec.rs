//! The modules after name resolution, each once, before any instance is copied out.
//!
//! They use the tables of a [`Program`]. A declared constant or variable is a definition without a
//! meaningful body, and what an instance provides is a definition that points at its source.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use trawl_syntax::pluscal::Origins;
use trawl_syntax::{FileId, Span};

use crate::program::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InstanceId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ModuleId(pub usize);

#[derive(Default)]
pub(crate) struct Spec {
    pub program: Program,
    pub texts: IndexSet<String, FxBuildHasher>,
    /// One for each of `program.defs`.
    pub about: Vec<About>,
    pub instances: Vec<Instance>,
    pub modules: Vec<Module>,
    /// The expressions that stand for an ASSUME ... PROVE.
    pub sequents: FxHashSet<ExprId>,
    /// The quantifiers that were written `\AA` or `\EE`.
    pub temporal_quantifiers: FxHashSet<ExprId>,
    /// Expressions outside any definition, to be level-checked.
    pub statements: Vec<Statement>,
    /// The files that were translated from PlusCal in memory.
    pub translations: FxHashMap<FileId, Origins>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct About {
    pub origin: Origin,
    /// Written where no constant or variable is in scope, so the same in every instance.
    pub closed: bool,
    /// Declared by RECURSIVE.
    pub recursive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Written,
    /// A named theorem, assumption or proof step.
    Fact,
    /// A proof step that states nothing.
    Step,
    Constant,
    Variable,
    /// Declared by NEW.
    New(Level),
    /// Its parameters are the instance's, then the source's.
    Instanced(InstanceId, DefId),
    /// Marks, among the definitions of a LET, where an instance is made.
    Opens(InstanceId),
}

pub(crate) struct Instance {
    pub module: ModuleId,
    pub params: Vec<LocalId>,
    /// For each constant and variable, a definition that takes `params` and then its own arguments.
    pub substitutes: IndexMap<DefId, DefId, FxBuildHasher>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Referent {
    Def(DefId),
    Local(LocalId),
    /// A named instance, which is the last of the list, as seen through the instances before it.
    Instance(Rc<[InstanceId]>),
    Module(ModuleId),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub meaning: Referent,
    pub local: bool,
    pub span: Span,
}

pub(crate) type Symbols = IndexMap<String, Entry, FxBuildHasher>;

#[derive(Default)]
pub(crate) struct Module {
    pub name: String,
    pub symbols: Symbols,
    /// Its own and those of the modules that it extends.
    pub assumptions: IndexSet<ExprId, FxBuildHasher>,
    /// Whether it, or a module that it extends, holds an ENABLED, WF or SF.
    pub uses_enabled: bool,
}

pub(crate) struct Statement {
    pub expr: ExprId,
    pub rule: Rule,
}

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    None,
    Assumption,
    /// The domain of a NEW.
    NotTemporal,
    /// It must be constant if this other expression is temporal. The number is SANY's for the fault.
    ConstantUnder(ExprId, u32),
}

impl Spec {
    pub fn text(&mut self, text: &str) -> TextId {
        let index =
            self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.to_owned()).0);
        TextId(index as u32)
    }

    /// The place as the user sees it: in the algorithm, if it is in a translation that no file holds.
    pub fn visible(&self, span: Span) -> Span {
        self.translations.get(&span.file).map_or(span, |origins| origins.of(span))
    }

    pub fn add_def(&mut self, def: Def, about: About) -> DefId {
        self.about.push(about);
        self.program.add_def(def)
    }

    pub fn origin(&self, def: DefId) -> Origin {
        self.about[def.0 as usize].origin
    }

    pub fn is_closed(&self, def: DefId) -> bool {
        self.about[def.0 as usize].closed
    }

    pub fn is_declared(&self, def: DefId) -> bool {
        matches!(self.origin(def), Origin::Constant | Origin::Variable)
    }

    pub fn module(&self, id: ModuleId) -> &Module {
        &self.modules[id.0]
    }

    pub fn instance(&self, id: InstanceId) -> &Instance {
        &self.instances[id.0]
    }

    /// The definitions, constants and variables that a module can name directly.
    pub fn defs_of(&self, module: ModuleId) -> impl Iterator<Item = (&str, DefId)> {
        self.module(module).symbols.iter().filter_map(|(name, entry)| match entry.meaning {
            Referent::Def(def) => Some((name.as_str(), def)),
            _ => None,
        })
    }

    /// The instances through which a definition is seen, outermost first, and the one that was written.
    pub fn unwrap(&self, mut def: DefId) -> (Vec<InstanceId>, DefId) {
        let mut through = Vec::new();
        while let Origin::Instanced(instance, source) = self.origin(def) {
            through.push(instance);
            def = source;
        }
        (through, def)
    }
}

pub(crate) type Copies = FxHashMap<(InstanceId, DefId), DefId>;
