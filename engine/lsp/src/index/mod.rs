//! What one file declares, imports and names, however broken its text is. Knows no other file.

mod algorithm;
mod config;
mod tree;

use std::ops::Range;

use trawl_syntax::{embedded_config, pluscal};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sort {
    Module,
    Constant,
    Variable,
    Operator,
    /// A parameter or a bound name.
    Parameter,
    /// A named instance of this module.
    Instance(String),
    /// A theorem, an assumption or a step of a proof.
    Fact,
    /// A label of an algorithm.
    Label,
}

/// Who can name a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A part of a module, such as a LET.
    Inner,
    /// Its module alone.
    Local,
    Exported,
}

pub struct Symbol {
    pub name: String,
    pub sort: Sort,
    pub reach: Reach,
    /// Its name, where it is declared.
    pub span: Range<usize>,
    /// Its whole declaration.
    pub extent: Range<usize>,
    pub scope: Range<usize>,
}

/// Where to look for the meaning of a name.
pub enum Context {
    Scope,
    /// It names a module.
    Module,
    /// After the `!` that follows the name at this offset.
    Member(usize),
    /// Among the names of this module.
    Within(String),
    /// Among the names of a configuration's spec.
    Spec,
}

/// A name as it is written anywhere, its declaration included.
pub struct Mention {
    pub name: String,
    pub span: Range<usize>,
    pub context: Context,
}

/// One module after EXTENDS or INSTANCE.
pub struct Import {
    pub module: String,
    pub span: Range<usize>,
    /// Where the module's names can be used bare. It is empty for a named instance.
    pub scope: Range<usize>,
    pub reach: Reach,
    /// For an INSTANCE, the names after WITH.
    pub substituted: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Index {
    /// An algorithm's come before those of its translation.
    pub symbols: Vec<Symbol>,
    pub mentions: Vec<Mention>,
    pub imports: Vec<Import>,
    /// The text of a PlusCal algorithm.
    pub algorithm: Range<usize>,
}

impl Index {
    pub fn of_modules(text: &str) -> Self {
        let mut index = Self::default();
        tree::add(&mut index, text);
        if let Some(range) = pluscal::algorithm_range(text) {
            let module = index.modules().filter(|module| module.extent.contains(&range.start)).last();
            let (end, later) =
                (module.map_or(range.end, |module| module.scope.end), index.symbols.split_off(0));
            algorithm::add(&mut index, text, range, end);
            index.symbols.extend(later);
        }
        let embedded = index.modules().next().and_then(|module| embedded_config(text, &module.name));
        embedded.into_iter().for_each(|range| config::add(&mut index, text, range));
        index
    }

    pub fn of_config(text: &str) -> Self {
        let mut index = Self::default();
        config::add(&mut index, text, 0..text.len());
        index
    }

    pub fn modules(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| symbol.sort == Sort::Module)
    }

    /// The name under the cursor or just before it. A word wins over a symbol that touches it.
    pub fn mention_at(&self, offset: usize) -> Option<&Mention> {
        let touching =
            self.mentions.iter().filter(|name| name.span.start <= offset && offset <= name.span.end);
        touching.max_by_key(|mention| (mention.name.starts_with(crate::text::is_word), mention.span.start))
    }

    fn mention(&mut self, name: &str, span: Range<usize>, context: Context) {
        self.mentions.push(Mention { name: name.to_owned(), span, context });
    }
}
