//! Fits a configuration to the root module: values for constants, replacements, and what to check.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use trawl_syntax::ast::Name;
use trawl_syntax::config::{self, Config, Constant, Role, Value, ValueKind, keyword_advice};
use trawl_syntax::{Diagnostic, Severity, Span, deeper};

use crate::advice::did_you_mean;
use crate::code;
use crate::program::*;
use crate::resolve::Resolver;
use crate::spec::*;

/// For a definition or constant, the definition that is called in its place.
///
/// As in TLC, `A <- B` reaches only the name `A`, while `A <- [M] B` reaches all that shares its body.
#[derive(Default)]
pub(crate) struct Replacements {
    pub by_name: FxHashMap<DefId, DefId>,
    by_body: FxHashMap<ExprId, DefId>,
}

impl Replacements {
    pub fn of(&self, spec: &Spec, def: DefId, by_name: bool) -> Option<DefId> {
        let named = self.by_name.get(&def).filter(|_| by_name);
        named.or_else(|| self.by_body.get(&spec.program[def].body)).copied()
    }
}

pub(crate) struct Binding<'a> {
    pub resolver: &'a mut Resolver,
    pub root: ModuleId,
    pub replacements: Replacements,
    /// The definitions made for the expressions of the configuration, by their places.
    pub expressions: FxHashMap<Span, DefId>,
}

impl<'a> Binding<'a> {
    pub fn new(resolver: &'a mut Resolver, root: ModuleId, expressions: FxHashMap<Span, DefId>) -> Self {
        Self { resolver, root, replacements: Replacements::default(), expressions }
    }

    fn error(&mut self, code: u32, span: Span, message: String, help: Option<String>) {
        self.resolver
            .diagnostics
            .push(Diagnostic { help, ..Diagnostic::error(message, span).with_code(code) });
    }

    fn arity(&self, def: DefId) -> usize {
        self.resolver.spec.program[def].params.len()
    }

    /// `A` or `I!A` in a module.
    pub fn find(&mut self, module: ModuleId, name: &str) -> Option<DefId> {
        let (mut parts, mut through) = (name.split('!'), Vec::new());
        let mut meaning = self.resolver.spec.module(module).symbols.get(parts.next()?)?.meaning.clone();
        for part in parts {
            let Referent::Instance(instances) = meaning else { return None };
            through.extend(instances.iter());
            meaning = self.resolver.provided(self.resolver.spec.instance(*instances.last()?).module, part)?;
        }
        let Referent::Def(def) = meaning else { return None };
        Some(self.resolver.through(&through, def))
    }

    pub fn require(&mut self, module: ModuleId, name: &Name, code: u32) -> Option<DefId> {
        let found = self.expressions.get(&name.span).copied().or_else(|| self.find(module, &name.text));
        if found.is_none() {
            let module = self.resolver.spec.module(module);
            let message = format!("module {} does not define `{}`", module.name, name.text);
            let help = keyword_advice(&name.text)
                .or_else(|| did_you_mean(&name.text, module.symbols.keys().map(String::as_str)));
            self.error(code, name.span, message, help);
        }
        found
    }

    /// Acts as the line `name = name`.
    pub fn model_value(&mut self, name: &str) {
        let Some(def) = self.find(self.root, name) else { return };
        let (text, span) = (name.to_owned(), self.resolver.spec.program[def].span);
        let meaning =
            config::Meaning::Value(Vec::new(), Value { kind: ValueKind::ModelValue(text.clone()), span });
        self.constants(&[Constant { name: Name { text, span }, module: None, meaning, span }]);
    }

    pub fn constants(&mut self, constants: &[Constant]) {
        let mut tables = IndexMap::<_, Vec<_>>::new();
        for constant in constants {
            if let config::Meaning::Value(arguments, value) = &constant.meaning {
                let key = (&constant.name.text, constant.module.as_ref().map(|module| &module.text));
                tables.entry(key).or_default().push((constant, &arguments[..], value));
            }
        }
        tables.values().for_each(|rows| self.assign(rows));
        for constant in constants {
            match &constant.meaning {
                config::Meaning::Replacement(replacement) => self.replace(constant, replacement, constants),
                config::Meaning::Hole => {
                    let Name { text, span } = &constant.name;
                    let help = Some("replace `???` by its value".to_owned());
                    self.error(
                        code::CONSTANT_UNASSIGNED,
                        *span,
                        format!("constant `{text}` has no value yet"),
                        help,
                    );
                    // It has been reported, so it is not also missing.
                    let found = self.find(self.root, text);
                    self.replacements.by_name.extend(found.zip(found));
                }
                config::Meaning::Value(..) => {}
            }
        }
    }

    fn module_of(&self, constant: &Constant) -> Option<ModuleId> {
        constant.module.as_ref().map_or(Some(self.root), |name| self.resolver.find_module(&name.text))
    }

    fn put(&mut self, constant: &Constant, replaced: DefId, replacement: DefId) {
        let spec = &self.resolver.spec;
        if spec.origin(replaced) == Origin::Variable {
            let message = format!("`{}` is a variable, which a configuration cannot set", constant.name.text);
            self.error(code::REPLACED_UNDEFINED, constant.name.span, message, None);
        } else if constant.module.is_some() {
            self.replacements.by_body.insert(spec.program[replaced].body, replacement);
        } else {
            self.replacements.by_name.insert(replaced, replacement);
        }
    }

    /// All the lines `A = v` or `A(x) = v` for one name.
    fn assign(&mut self, rows: &[(&Constant, &[Value], &Value)]) {
        let (constant, arguments, value) = rows[rows.len() - 1];
        let name = &constant.name;
        let found = self.module_of(constant).and_then(|module| self.find(module, &name.text));
        let Some(replaced) = found.filter(|&def| self.resolver.spec.origin(def) != Origin::Variable) else {
            // `m = m` is the usual way to introduce a model value.
            if !matches!(&value.kind, ValueKind::ModelValue(text) if *text == name.text) {
                let message = format!(
                    "`{}` is not a constant or definition of the spec, so this has no effect",
                    name.text
                );
                let known = self.resolver.spec.defs_of(self.root).map(|(name, _)| name);
                let help = did_you_mean(&name.text, known.filter(|known| *known != name.text));
                self.resolver
                    .diagnostics
                    .push(Diagnostic { help, ..Diagnostic::warning(message, name.span) });
            }
            return;
        };
        if let Some(&lambda) = self.expressions.get(&value.span).filter(|&&def| self.arity(def) > 0) {
            let written = Name { text: "LAMBDA".to_owned(), span: value.span };
            return self.put_operator(constant, replaced, lambda, &written);
        }
        let arity = self.arity(replaced);
        if let Some((row, ..)) =
            rows.iter().find(|row| row.1.len() != arguments.len() || ![0, arity].contains(&row.1.len()))
        {
            let message =
                format!("the number of arguments here does not fit `{}`, which takes {arity}", name.text);
            return self.error(code::TABLE_ARITY, row.name.span, message, None);
        }
        let params = self.resolver.spec.program.add_params(arity);
        let body = if arguments.is_empty() {
            self.value(value)
        } else {
            let arms = rows.iter().map(|(row, arguments, value)| {
                (self.guard(&params, arguments, row.name.span), self.value(value))
            });
            let table = ExprKind::Case(arms.collect(), None);
            self.resolver.spec.program.add(table, name.span)
        };
        let def = self.resolver.new_def(name, DefKind::Configured, Origin::Written, params);
        self.resolver.spec.program.def_mut(def).body = body;
        self.put(constant, replaced, def);
    }

    fn guard(&mut self, params: &[LocalId], arguments: &[Value], span: Span) -> ExprId {
        let uses = self.resolver.spec.program.add_uses(params, span);
        let equal = |(used, argument): (ExprId, &Value)| {
            let test = ExprKind::Builtin(Builtin::Equal, vec![used, self.value(argument)]);
            self.resolver.spec.program.add(test, argument.span)
        };
        let tests = uses.into_iter().zip(arguments).map(equal).collect();
        self.resolver.spec.program.add(ExprKind::Builtin(Builtin::And, tests), span)
    }

    fn value(&mut self, value: &Value) -> ExprId {
        let kind = match &value.kind {
            ValueKind::Bool(value) => ExprKind::Bool(*value),
            ValueKind::Int(value) => ExprKind::Int(*value),
            ValueKind::Str(text) => ExprKind::Str(self.resolver.spec.text(text)),
            ValueKind::ModelValue(text) => ExprKind::ModelValue(self.resolver.spec.text(text)),
            ValueKind::Expression => {
                let def = self.expressions[&value.span];
                if self.arity(def) > 0 {
                    self.error(
                        code::TABLE_ARITY,
                        value.span,
                        "expected a value, found a LAMBDA".to_owned(),
                        None,
                    );
                }
                return self.resolver.spec.program[def].body;
            }
            ValueKind::Set(elements) => ExprKind::Builtin(
                Builtin::Set,
                elements.iter().map(|element| deeper(|| self.value(element))).collect(),
            ),
        };
        self.resolver.spec.program.add(kind, value.span)
    }

    fn replace(&mut self, constant: &Constant, replacement: &Name, all: &[Constant]) {
        let module_name = |constant: &Constant| constant.module.as_ref().map(|module| module.text.clone());
        let Some(module) = self.module_of(constant) else {
            let message = format!("the spec has no module {}", module_name(constant).unwrap_or_default());
            return self.error(code::CONFIG_MODULE_UNKNOWN, constant.name.span, message, None);
        };
        let is_replaced = |other: &Constant| {
            matches!(other.meaning, config::Meaning::Replacement(_))
                && other.name.text == replacement.text
                && module_name(other) == module_name(constant)
        };
        if all.iter().any(is_replaced) {
            let message = format!("`{}` is itself on the left of a `<-`", replacement.text);
            return self.error(code::REPLACEMENT_REPLACED, replacement.span, message, None);
        }
        let old = self.require(module, &constant.name, code::REPLACED_UNDEFINED);
        let Some((old, new)) = old.zip(self.require(self.root, replacement, code::REPLACEMENT_UNDEFINED))
        else {
            return;
        };
        if self.arity(new) == 0 && self.expressions.contains_key(&replacement.span) {
            // As with `=`, an operator may be given one value for all arguments.
            return self.assign(&[(
                constant,
                &[],
                &Value { kind: ValueKind::Expression, span: replacement.span },
            )]);
        }
        self.put_operator(constant, old, new, replacement);
    }

    fn put_operator(&mut self, constant: &Constant, old: DefId, new: DefId, replacement: &Name) {
        if self.arity(old) != self.arity(new) {
            let message = format!(
                "`{}` and `{}` take different numbers of arguments",
                constant.name.text, replacement.text
            );
            return self.error(code::REPLACEMENT_ARITY, replacement.span, message, None);
        }
        self.put(constant, old, new);
    }

    pub fn require_values(&mut self) {
        let spec = &self.resolver.spec;
        let constants = spec.defs_of(self.root).filter(|&(_, def)| spec.origin(def) == Origin::Constant);
        let unset = constants.filter(|&(_, def)| self.replacements.of(spec, def, true).is_none());
        for (name, span) in
            unset.map(|(name, def)| (name.to_owned(), spec.program[def].span)).collect::<Vec<_>>()
        {
            let help =
                format!("add `CONSTANT {name} = ...` or `CONSTANT {name} <- ...` to the configuration");
            self.error(
                code::CONSTANT_UNASSIGNED,
                span,
                format!("constant `{name}` has no value"),
                Some(help),
            );
        }
    }

    /// The definition that each name of the configuration stands for.
    pub fn roles(&mut self, config: &Config) -> Vec<(Role, DefId)> {
        let has = |wanted| config.names.iter().any(|(role, _)| *role == wanted);
        let mut roles = Vec::new();
        for (role, name) in &config.names {
            if *role == Role::Specification && (has(Role::Init) || has(Role::Next)) {
                let message = "a configuration has either SPECIFICATION, or INIT and NEXT".to_owned();
                self.error(code::SPECIFICATION_AND_INIT, name.span, message, None);
            }
            let Some(def) = self.require(self.root, name, code::CONFIG_NAME_UNDEFINED) else {
                // TLC looks for it only once there is a trace to print, and no verdict depends on it.
                if let (Role::Alias, Some(missing)) = (role, self.resolver.diagnostics.last_mut()) {
                    missing.severity = Severity::Warning;
                    missing.message += ", so traces show the variables";
                    missing.help.take_if(|_| keyword_advice(&name.text).is_some());
                }
                continue;
            };
            if self.arity(def) > 0 {
                let message = format!("`{}` takes arguments, so it cannot be named here", name.text);
                self.error(code::TAKES_ARGUMENTS, name.span, message, None);
            }
            roles.push((*role, def));
        }
        roles
    }
}

impl Checks {
    pub(crate) fn add(&mut self, role: Role, def: DefId) {
        match role {
            Role::Specification => self.specification = Some(def),
            Role::Init => self.init = Some(def),
            Role::Next => self.next = Some(def),
            Role::Symmetry => self.symmetry = Some(def),
            Role::View => self.view = Some(def),
            Role::Alias => self.alias = Some(def),
            Role::Periodic => self.periodic = Some(def),
            Role::Invariant => self.invariants.push(def),
            Role::Property => self.properties.push(def),
            Role::Constraint => self.constraints.push(def),
            Role::ActionConstraint => self.action_constraints.push(def),
            Role::Postcondition => self.postconditions.push(def),
            Role::Possible => self.possible.push(def),
            // It steers one of TLC's simulators, and has no bearing on any verdict.
            Role::Reward => {}
        }
    }
}
