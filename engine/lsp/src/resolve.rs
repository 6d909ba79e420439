//! Follows a name to its declaration through EXTENDS, INSTANCE and a configuration, and finds its other mentions.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use crate::document::{Document, is_config};
use crate::index::{Context, Import, Mention, Reach, Sort, Symbol};
use crate::workspace::{Workspace, folder_of};

/// A symbol of a document.
#[derive(Clone)]
pub struct Target {
    pub document: Arc<Document>,
    index: usize,
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.document.path == other.document.path
    }
}

impl Target {
    pub fn symbol(&self) -> &Symbol {
        &self.document.index().symbols[self.index]
    }

    fn is_declared(&self) -> bool {
        matches!(self.symbol().sort, Sort::Constant | Sort::Variable)
    }
}

fn symbols(document: &Arc<Document>, wanted: impl Fn(&Symbol) -> bool) -> Vec<Target> {
    let found = document.index().symbols.iter().enumerate().filter(|(_, symbol)| wanted(symbol));
    found.map(|(index, _)| Target { document: document.clone(), index }).collect()
}

/// A search for one name, or for all. Of two symbols with one name, the first is meant.
pub struct Lookup<'a> {
    pub workspace: &'a Workspace,
    pub name: Option<&'a str>,
}

impl Lookup<'_> {
    fn wants(&self, symbol: &Symbol) -> bool {
        symbol.sort != Sort::Module && self.name.is_none_or(|name| name == symbol.name)
    }

    /// What a name at this offset can mean.
    pub fn find(&self, document: &Arc<Document>, offset: usize, context: &Context) -> Vec<Target> {
        let module = |name: &str| self.workspace.module(document, name);
        let found = match context {
            Context::Scope => Some(self.in_scope(document, offset)),
            Context::Module => self.name.and_then(module).map(|module| vec![module]),
            Context::Within(name) => module(name).map(|module| self.at_end(&module)),
            Context::Spec => self.workspace.root_module(document).map(|module| self.at_end(&module)),
            Context::Member(before) => self.members(document, *before),
        };
        found.unwrap_or_default()
    }

    fn members(&self, document: &Arc<Document>, before: usize) -> Option<Vec<Target>> {
        let owner = document.index().mentions.iter().find(|mention| mention.span.start == before)?;
        let owner = trawl_syntax::deeper(|| self.workspace.resolve(document, owner))?;
        let Sort::Instance(module) = &owner.symbol().sort else {
            // `Op!Inner` names a definition of a LET in `Op`.
            let is_inside = |symbol: &Symbol| owner.symbol().extent.contains(&symbol.span.start);
            return Some(symbols(&owner.document, |symbol| self.wants(symbol) && is_inside(symbol)));
        };
        Some(self.exports(&self.workspace.module(&owner.document, module)?, true, &mut Vec::new()))
    }

    fn at_end(&self, module: &Target) -> Vec<Target> {
        let mut found = self.in_scope(&module.document, module.symbol().scope.end - 1);
        found.retain(|target| target.symbol().reach != Reach::Inner);
        found
    }

    fn in_scope(&self, document: &Arc<Document>, offset: usize) -> Vec<Target> {
        let mut found = symbols(document, |symbol| symbol.scope.contains(&offset) && self.wants(symbol));
        found.sort_by_key(|target| {
            let symbol = target.symbol();
            Reverse((symbol.reach == Reach::Inner).then_some(symbol.scope.start))
        });
        if self.name.is_none() || found.is_empty() {
            let imports = document.index().imports.iter().filter(|import| import.scope.contains(&offset));
            found.extend(self.imported(document, imports, false, &mut Vec::new()));
        }
        found
    }

    fn imported<'i>(
        &self,
        document: &Arc<Document>,
        imports: impl Iterator<Item = &'i Import>,
        instantiated: bool,
        seen: &mut Vec<(Target, bool)>,
    ) -> Vec<Target> {
        let exports = |import: &Import| {
            let module = self.workspace.module(document, &import.module)?;
            Some(trawl_syntax::deeper(|| {
                self.exports(&module, instantiated || import.substituted.is_some(), seen)
            }))
        };
        imports.filter_map(exports).flatten().collect()
    }

    /// What a module gives one that imports it. An instance gives no constants or variables.
    fn exports(&self, module: &Target, instantiated: bool, seen: &mut Vec<(Target, bool)>) -> Vec<Target> {
        if seen.contains(&(module.clone(), instantiated)) {
            return Vec::new();
        }
        seen.push((module.clone(), instantiated));
        let is_exported =
            |reach, scope: &Range<usize>| reach == Reach::Exported && scope.end == module.symbol().scope.end;
        let mut found = symbols(&module.document, |symbol| {
            is_exported(symbol.reach, &symbol.scope) && self.wants(symbol)
        });
        found.retain(|target| !(instantiated && target.is_declared()));
        let imports =
            module.document.index().imports.iter().filter(|import| is_exported(import.reach, &import.scope));
        found.extend(self.imported(&module.document, imports, instantiated, seen));
        found
    }
}

impl Workspace {
    pub fn module(&self, from: &Arc<Document>, name: &str) -> Option<Target> {
        let inside = |document: &Arc<Document>| {
            symbols(document, |symbol| symbol.sort == Sort::Module && symbol.name == name).into_iter().next()
        };
        inside(from).or_else(|| inside(&self.module_file(from, name)?))
    }

    /// The first module of a file, or of a configuration's spec.
    fn root_module(&self, document: &Arc<Document>) -> Option<Target> {
        let spec = match is_config(&document.path) {
            true => self.document(&self.spec_of(&document.path)?)?,
            false => document.clone(),
        };
        symbols(&spec, |symbol| symbol.sort == Sort::Module).into_iter().next()
    }

    pub fn lookup(
        &self,
        document: &Arc<Document>,
        name: &str,
        offset: usize,
        context: &Context,
    ) -> Option<Target> {
        Lookup { workspace: self, name: Some(name) }.find(document, offset, context).into_iter().next()
    }

    pub fn resolve(&self, document: &Arc<Document>, mention: &Mention) -> Option<Target> {
        self.lookup(document, &mention.name, mention.span.start, &mention.context)
    }

    /// Each document that mentions the target, with the indices of those mentions.
    ///
    /// An INSTANCE without a WITH for some name ties two symbols by their spelling, so they count as one.
    pub fn mentions(&self, from: &Document, target: &Target) -> Vec<(Arc<Document>, Vec<usize>)> {
        let name = &target.symbol().name;
        let mut files = self.neighbours(folder_of(&from.path));
        if target.document.is_file {
            files.extend(self.neighbours(folder_of(&target.document.path)));
        }
        let documents: Vec<_> = files.iter().filter_map(|path| self.document(path)).collect();

        let mut ties = Vec::new();
        for document in &documents {
            let imports = document.index().imports.iter();
            for import in
                imports.filter(|import| import.substituted.as_ref().is_some_and(|all| !all.contains(name)))
            {
                let find = |context| self.lookup(document, name, import.span.start, &context);
                let replaced = find(Context::Within(import.module.clone())).filter(Target::is_declared);
                ties.extend(replaced.and_then(|replaced| Some([replaced, find(Context::Scope)?])));
            }
        }
        let mut targets = vec![target.clone()];
        while let Some(at) = ties.iter().position(|tie| tie.iter().any(|end| targets.contains(end))) {
            targets.extend(ties.swap_remove(at));
        }

        let in_document = |document: Arc<Document>| {
            let is_meant = |mention: &Mention| {
                mention.name == *name
                    && self.resolve(&document, mention).is_some_and(|it| targets.contains(&it))
            };
            let all = &document.index().mentions;
            let mut found: Vec<_> = (0..all.len()).filter(|&at| is_meant(&all[at])).collect();
            found.sort_by_key(|&at| all[at].span.start);
            (!found.is_empty()).then_some((document, found))
        };
        documents.into_iter().filter_map(in_document).collect()
    }
}
