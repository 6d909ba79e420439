//! Declaring and importing names, and the names of the language itself.

use trawl_syntax::ast::Name;

use super::*;
use crate::advice::did_you_mean;
use crate::code;

/// Nested modules have names of their own, kept apart by a prefix that no other name can have.
pub(super) fn module_key(name: &str) -> String {
    format!("MODULE {name}")
}

/// A built-in name's arity, and the expression that it makes of its operands.
pub(super) fn built_in(name: &str) -> Option<(usize, ExprKind)> {
    let (arity, builtin) = match name {
        "TRUE" | "FALSE" => return Some((0, ExprKind::Bool(name == "TRUE"))),
        "BOOLEAN" => (0, Builtin::Booleans),
        "STRING" => (0, Builtin::Strings),
        "~" => (1, Builtin::Not),
        "SUBSET" => (1, Builtin::PowerSet),
        "UNION" => (1, Builtin::Union),
        "DOMAIN" => (1, Builtin::Domain),
        "'" => (1, Builtin::Prime),
        "UNCHANGED" => (1, Builtin::Unchanged),
        "ENABLED" => (1, Builtin::Enabled),
        "[]" => (1, Builtin::Always),
        "<>" => (1, Builtin::Eventually),
        "/\\" => (2, Builtin::And),
        "\\/" => (2, Builtin::Or),
        "=>" => (2, Builtin::Implies),
        "<=>" => (2, Builtin::Equivalent),
        "=" => (2, Builtin::Equal),
        "#" => (2, Builtin::NotEqual),
        "\\in" => (2, Builtin::In),
        "\\notin" => (2, Builtin::NotIn),
        "\\subseteq" => (2, Builtin::SubsetEq),
        "\\cup" => (2, Builtin::Cup),
        "\\cap" => (2, Builtin::Cap),
        "\\" => (2, Builtin::SetMinus),
        "\\X" => (2, Builtin::Product),
        "\\cdot" => (2, Builtin::Compose),
        "~>" => (2, Builtin::LeadsTo),
        "-+->" => (2, Builtin::WhilePlus),
        _ => return None,
    };
    Some((arity, ExprKind::Builtin(builtin, Vec::new())))
}

impl Resolver {
    pub(super) fn lookup(&self, name: &str) -> Option<Referent> {
        self.scope.get(name).or_else(|| self.standard.get(name)).map(|entry| entry.meaning.clone())
    }

    pub(super) fn declare(&mut self, name: &Name, meaning: Referent, local: bool) {
        if built_in(&name.text).is_some() {
            let message = format!("`{}` is built in, and cannot be defined again", name.text);
            self.error(code::BUILT_IN_REDEFINED, name.span, message);
        } else if let Some(earlier) = self.scope.get(&name.text) {
            let error = Diagnostic::error(format!("`{}` is already defined", name.text), name.span);
            let error = error.with_code(code::REDEFINED).with_help(self.first_at(earlier.span));
            self.diagnostics.push(error);
        } else {
            self.scope.insert(name.text.clone(), Entry { meaning, local, span: name.span });
        }
    }

    pub(super) fn first_at(&self, span: Span) -> String {
        let place = self.spec.program.sources.locate(self.spec.visible(span));
        format!("the first is on line {} of module {}", place.line, place.module)
    }

    pub(super) fn declare_local(&mut self, name: &Name, arity: u32) -> LocalId {
        let local = self.spec.program.add_local(&name.text, arity);
        self.declare(name, Referent::Local(local), true);
        local
    }

    pub(super) fn imported_module(&mut self, name: &Name) -> Option<ModuleId> {
        let found = self.find_module(&name.text);
        if found.is_none() {
            self.error(
                code::MODULE_NOT_FOUND,
                name.span,
                format!("module {} is not in scope here", name.text),
            );
        } else if found.is_some_and(|id| !self.meter.has_room(self.spec.module(id).symbols.len())) {
            return None;
        } else if self.top_level.get(&name.text).is_some_and(|other| Some(*other) != found) {
            self.error(code::MODULE_REDEFINED, name.span, format!("two modules are named {}", name.text));
        }
        found
    }

    pub(super) fn extend(&mut self, name: &Name) {
        let Some(id) = self.imported_module(name) else { return };
        let module = self.spec.module(id);
        self.current.assumptions.extend(&module.assumptions);
        self.current.uses_enabled |= module.uses_enabled;
        for (text, entry) in module.symbols.clone().into_iter().filter(|(_, entry)| !entry.local) {
            self.current.open |= matches!(entry.meaning, Referent::Def(def) if self.spec.is_declared(def));
            self.import(text, entry, name.span, (code::EXTENDS_CONFLICT, code::EXTENDS_AMBIGUITY));
        }
    }

    /// Of two meanings for one name the first stays. The codes are for a clash of two kinds, and of one.
    pub(super) fn import(&mut self, name: String, entry: Entry, span: Span, codes: (u32, u32)) {
        let Some((index, _, earlier)) = self.scope.get_full(&name) else {
            self.scope.insert(name, entry);
            return;
        };
        let (first, second) = (self.identity(&earlier.meaning), self.identity(&entry.meaning));
        if earlier.meaning != entry.meaning && (first.is_none() || first != second) {
            let message = format!("this brings in a second `{name}`");
            let diagnostic = if self.sort(&earlier.meaning) == self.sort(&entry.meaning) {
                Diagnostic::warning(format!("{message}, which is ignored"), span).with_code(codes.1)
            } else {
                Diagnostic::error(message, span).with_code(codes.0)
            };
            self.diagnostics.push(diagnostic.with_help(self.first_at(earlier.span)));
        }
        if index < self.current.start {
            self.current.shared.entry(name).or_insert(entry);
        } else {
            self.scope[index].local &= entry.local;
        }
    }

    /// What copies of one definition have in common, if they must mean the same.
    fn identity(&self, meaning: &Referent) -> Option<Span> {
        match meaning {
            Referent::Def(def) => Some(self.spec.unwrap(*def).1).filter(|&def| self.spec.is_closed(def)),
            Referent::Instance(through) => return through.last().map(|&last| self.spec.instance(last).span),
            _ => None,
        }
        .map(|def| self.spec.program[def].span)
    }

    /// Whether it is declared, not defined, and its arity.
    fn sort(&self, meaning: &Referent) -> (bool, usize) {
        match meaning {
            Referent::Def(def) => (self.spec.is_declared(*def), self.spec.program[*def].params.len()),
            _ => (false, 0),
        }
    }

    pub(super) fn unknown(&mut self, name: &str, span: Span, module: Option<ModuleId>) {
        if self.around.in_proof && self.lenient_proofs {
            return;
        }
        let symbols = module.map_or(&self.scope, |module| &self.spec.module(module).symbols);
        // Advice costs a pass over the scope, and only the first few errors are read.
        let help = (self.diagnostics.len() < 50).then(|| {
            let known = symbols.keys().map(String::as_str).chain(["TRUE", "FALSE", "BOOLEAN", "STRING"]);
            let provider = crate::library::provider(name).filter(|_| module.is_none());
            provider.map(|module| format!("add {module} to EXTENDS")).or_else(|| did_you_mean(name, known))
        });
        let name = if name == "-." { "-" } else { name };
        let message = match module {
            Some(module) => format!("module {} does not provide `{name}`", self.spec.module(module).name),
            None => format!("`{name}` is not defined"),
        };
        let error = Diagnostic::error(message, span).with_code(code::UNDEFINED);
        self.diagnostics.push(Diagnostic { help: help.flatten(), ..error });
    }
}
