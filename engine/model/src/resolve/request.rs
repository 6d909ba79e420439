//! Texts that a caller adds to the root module.

use trawl_syntax::ast::{Body, Definition, ExprKind as Written, Name};
use trawl_syntax::config::{Config, Expression, Meaning};

use super::*;
use crate::code;

impl Resolver {
    /// The modules whose operators a configuration may use, whether or not the spec extends them.
    pub const FOR_CONFIG: [&str; 4] = ["Integers", "Sequences", "FiniteSets", "TLC"];

    /// A definition for each expression of a configuration, by its place. Names such as `BOOLEAN` count as those.
    pub fn configured(&mut self, config: &Config) -> FxHashMap<Span, DefId> {
        let modules = Self::FOR_CONFIG.iter().filter_map(|&name| self.top_level.get(name));
        let symbols =
            modules.flat_map(|&module| &self.spec.module(module).symbols).filter(|(_, entry)| !entry.local);
        self.standard = symbols.map(|(name, entry)| (name.clone(), entry.clone())).collect();

        // Values come first, since they introduce the model values that the rest may name.
        let (values, others): (Vec<_>, Vec<_>) =
            config.expressions.iter().partition(|each| each.sets.is_some());
        let mut defs = FxHashMap::default();
        for Expression { name, value, sets } in values.into_iter().chain(others) {
            let arity = if let Written::Lambda(params, _) = &value.kind { params.len() } else { 0 };
            defs.insert(name.span, self.replacing(sets.as_deref(), name, arity, value));
        }
        let replacements = config.constants.iter().filter_map(|constant| match &constant.meaning {
            Meaning::Replacement(name) => Some(name),
            _ => None,
        });
        for name in replacements.chain(config.names.iter().map(|(_, name)| name)) {
            let arity = match (self.lookup(&name.text), scope::built_in(&name.text)) {
                _ if self.scope.contains_key(&name.text) || defs.contains_key(&name.span) => continue,
                (Some(Referent::Def(standard)), _) => self.spec.program[standard].params.len(),
                (_, Some((arity, _))) => arity,
                _ if self.named_model_values.contains(&name.text) => 0,
                _ => continue,
            };
            let value = ast::Expr { kind: Written::Apply(name.clone(), Vec::new()), span: name.span };
            defs.insert(name.span, self.replacing(None, name, arity, &value));
        }
        self.standard.clear();
        defs
    }

    /// `None` after an error.
    pub fn requested(&mut self, definition: &Definition) -> Option<DefId> {
        match &definition.body {
            // A bare expression, named by its text, declares nothing.
            Body::Operator(value) if definition.name.span == definition.span => {
                Some(self.stand_in(&definition.name, 0, value))
            }
            Body::Instance(instance) => {
                self.error(code::GENERAL, instance.span, "expected an expression, found an INSTANCE");
                None
            }
            _ => {
                let mut made = Vec::new();
                self.definition(definition, &mut made);
                made.pop()
            }
        }
    }

    /// The definition that takes the place of `old`.
    pub fn overriding(&mut self, old: DefId, name: &Name, value: &ast::Expr, model_values: bool) -> DefId {
        let def = self.replacing(
            model_values.then_some(&name.text),
            name,
            self.spec.program[old].params.len(),
            value,
        );
        self.spec.program.def_mut(def).kind = DefKind::Configured;
        def
    }

    /// If a name is being set, then it, and any that the spec does not define, is a model value in the expression.
    fn replacing(&mut self, set: Option<&str>, name: &Name, arity: usize, value: &ast::Expr) -> DefId {
        let hidden = set.and_then(|set| self.scope.swap_remove_entry(set));
        self.model_values = set.is_some();
        let def = self.stand_in(name, arity, value);
        self.model_values = false;
        self.scope.extend(hidden);
        def
    }
}
