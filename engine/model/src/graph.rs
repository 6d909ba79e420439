//! Which module imports which, and the orders in which SANY parses and analyses them.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;
use trawl_syntax::ast::Name;
use trawl_syntax::{Diagnostic, Imports, deeper};

use crate::code;

#[derive(Default)]
pub(crate) struct Graph {
    imports: IndexMap<String, Imports>,
    /// The names of modules inside other modules.
    nested: FxHashSet<String>,
}

impl Graph {
    pub fn add(&mut self, module: &str, imports: Imports) {
        self.nested.extend(imports.nested.iter().cloned());
        self.imports.insert(module.to_owned(), imports);
    }

    /// The next module to parse. Any that is extended comes before any that is instantiated.
    pub fn next_unread(&self, root: &str) -> Option<Name> {
        let first = |kind| self.first_unread(root, kind, &mut FxHashSet::default());
        first(|imports| &imports.extended).or_else(|| first(|imports| &imports.instantiated)).cloned()
    }

    fn first_unread<'a>(
        &'a self,
        module: &str,
        kind: fn(&Imports) -> &[Name],
        seen: &mut FxHashSet<usize>,
    ) -> Option<&'a Name> {
        let (_, _, imports) = self.imports.get_full(module).filter(|&(index, ..)| seen.insert(index))?;
        let is_unread =
            |name: &&Name| !self.imports.contains_key(&name.text) && !self.nested.contains(&name.text);
        let mut all = imports.extended.iter().chain(&imports.instantiated);
        kind(imports)
            .iter()
            .find(is_unread)
            .or_else(|| all.find_map(|name| deeper(|| self.first_unread(&name.text, kind, seen))))
    }

    /// These modules and all that they import, each after its own imports.
    pub fn sorted<'a>(
        &self,
        modules: impl IntoIterator<Item = &'a String>,
    ) -> Result<IndexSet<String>, Diagnostic> {
        let mut done = IndexSet::new();
        modules.into_iter().try_for_each(|module| self.sort(module, &mut IndexSet::new(), &mut done))?;
        Ok(done)
    }

    fn sort(
        &self,
        module: &str,
        path: &mut IndexSet<String>,
        done: &mut IndexSet<String>,
    ) -> Result<(), Diagnostic> {
        let Some(imports) = self.imports.get(module).filter(|_| !done.contains(module)) else {
            return Ok(());
        };
        path.insert(module.to_owned());
        for name in imports.extended.iter().chain(&imports.instantiated) {
            if let Some(start) = path.get_index_of(&name.text) {
                // The name means the module inside this one.
                if imports.nested.contains(&name.text) {
                    continue;
                }
                let cycle: Vec<_> = path[start..].iter().chain([&name.text]).map(String::as_str).collect();
                let message = format!("modules import each other: {}", cycle.join(" -> "));
                return Err(Diagnostic::error(message, name.span).with_code(code::MODULE_CYCLE));
            }
            deeper(|| self.sort(&name.text, path, done))?;
        }
        done.extend(path.pop());
        Ok(())
    }
}
