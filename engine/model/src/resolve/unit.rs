//! Declarations and definitions, in a module, a LET or a proof.

use trawl_syntax::ast::{Body, Declaration, Definition, Unit};
use trawl_syntax::deeper;

use super::*;
use crate::code;

impl Resolver {
    /// Gives the definitions made, which a LET lists.
    pub(super) fn units<'u>(&mut self, units: &'u [Unit]) -> Vec<DefId> {
        let mut made = Vec::new();
        let takes_operators = |unit: &'u Unit| match unit {
            Unit::Definition(Definition { name, params, .. })
                if params.iter().any(|param| param.arity > 0) =>
            {
                Some((&name.text, params))
            }
            _ => None,
        };
        let higher_order: FxHashMap<_, _> = units.iter().filter_map(takes_operators).collect();
        for unit in units {
            if !self.meter.has_room(2) {
                break;
            }
            let earlier = made.len();
            self.unit(unit, &mut made);
            // RECURSIVE cannot say which parameters are operators, and a call may come before the definition.
            for &def in made[earlier..].iter().filter(|_| matches!(unit, Unit::Recursive(_))) {
                let Program { defs, locals, .. } = &mut self.spec.program;
                let Def { name, params, .. } = &defs[def.0 as usize];
                for (param, written) in
                    params.iter().zip(higher_order.get(name).copied().into_iter().flatten())
                {
                    locals[param.0 as usize].arity = written.arity;
                }
            }
        }
        for &def in &made {
            if self.current.awaited.remove(&def).is_some() {
                let Def { name, span, .. } = &self.spec.program[def];
                self.error(
                    code::RECURSIVE_UNDEFINED,
                    *span,
                    format!("`{name}` is declared RECURSIVE but not defined"),
                );
            }
        }
        made
    }

    fn unit(&mut self, unit: &Unit, made: &mut Vec<DefId>) {
        match unit {
            Unit::Variables(names) => names.iter().for_each(|name| self.parameter(name, 0, Origin::Variable)),
            Unit::Constants(constants) => {
                constants
                    .iter()
                    .for_each(|constant| self.parameter(&constant.name, constant.arity, Origin::Constant));
            }
            Unit::Recursive(declarations) => {
                for declaration in declarations {
                    let def = self.declared(declaration, self.kind(), Origin::Written);
                    self.spec.about[def.0 as usize].recursive = true;
                    self.current.awaited.insert(def, self.around.lets);
                    made.push(def);
                }
            }
            Unit::Definition(definition) => self.definition(definition, made),
            Unit::Instance { local, instance } => self.unnamed_instance(instance, *local),
            Unit::Assumption { name, axiom, body } => {
                let expr = self.fact(name.as_ref(), |this| this.expr(body)).1;
                self.spec
                    .statements
                    .push(Statement { expr, rule: if *axiom { Rule::None } else { Rule::Assumption } });
                if !axiom {
                    self.current.assumptions.insert(expr);
                }
            }
            Unit::Theorem { name, statement, proof } => {
                self.outside_recursion(statement.span, "a theorem");
                self.theorem(name.as_ref(), statement, proof);
            }
            Unit::Use(facts) => {
                if let Some(first) = facts.facts.iter().chain(&facts.definitions).next() {
                    self.outside_recursion(first.span, "USE or HIDE");
                }
                self.proving(|this| this.cite(facts));
            }
            Unit::Module(module) => {
                self.outside_recursion(module.name.span, "a module");
                let meaning = Referent::Module(deeper(|| self.module(module)));
                let (key, span) = (scope::module_key(&module.name.text), module.name.span);
                if self.scope.insert(key, Entry { meaning, local: false, span }).is_some() {
                    self.error(
                        code::MODULE_REDEFINED,
                        span,
                        format!("two modules are named {}", module.name.text),
                    );
                }
            }
        }
    }

    fn outside_recursion(&mut self, span: Span, what: &str) {
        if !self.current.awaited.is_empty() {
            let message =
                format!("{what} cannot stand between RECURSIVE and the definitions that it declares");
            self.error(code::RECURSIVE_INTERRUPTED, span, message);
        }
    }

    /// A constant or variable.
    fn parameter(&mut self, name: &ast::Name, arity: u32, origin: Origin) {
        self.outside_recursion(name.span, "a declaration");
        self.current.open = true;
        if let Some(Entry { meaning: Referent::Def(def), span, .. }) = self.scope.get(&name.text)
            && self.spec.origin(*def) == origin
            && self.spec.program[*def].params.len() == arity as usize
        {
            let warning = Diagnostic::warning(format!("`{}` is declared twice", name.text), name.span);
            self.diagnostics
                .push(warning.with_code(code::DEFINITION_AMBIGUITY).with_help(self.first_at(*span)));
        } else {
            self.declared(&Declaration { name: name.clone(), arity }, DefKind::Module, origin);
        }
    }

    pub(super) fn declared(&mut self, declaration: &Declaration, kind: DefKind, origin: Origin) -> DefId {
        let params = self.spec.program.add_params(declaration.arity as usize);
        let def = self.new_def(&declaration.name, kind, origin, params);
        self.declare(&declaration.name, Referent::Def(def), false);
        def
    }

    pub(super) fn params(&mut self, params: &[Declaration]) -> Vec<LocalId> {
        params.iter().map(|param| self.declare_local(&param.name, param.arity)).collect()
    }

    /// Resolves a definition and brings its name into scope.
    pub fn definition(&mut self, definition: &Definition, made: &mut Vec<DefId>) {
        let Definition { local, name, params, body, span } = definition;
        if let Body::Instance(instance) = body {
            return self.named_instance(definition, instance, made);
        }
        let awaited = self.take_awaited(definition);
        let def = awaited.unwrap_or_else(|| self.new_def(name, self.kind(), Origin::Written, Vec::new()));
        let is_function = matches!(body, Body::Function(..));
        if awaited.is_none() && is_function {
            self.declare(name, Referent::Def(def), *local);
        }
        let body = self.scoped(|this| {
            this.spec.program.def_mut(def).params = this.params(params);
            this.held(Some(Holder::Def(def)), |this| match body {
                Body::Function(bounds, value) => {
                    let arity =
                        bounds.iter().map(|bound| if bound.tuple { 1 } else { bound.names.len() }).sum();
                    this.functions.insert(def, arity);
                    let binders = this.bind(bounds);
                    let value = this.expr(value);
                    this.add(ExprKind::Function(binders, value), *span)
                }
                Body::Operator(value) => this.expr(value),
                Body::Instance(_) => this.nothing(*span),
            })
        });
        let defined = self.spec.program.def_mut(def);
        (defined.body, defined.span) = (body, name.span);
        match awaited {
            Some(_) => self.scope[&name.text].local = *local,
            None if is_function => made.push(def),
            None => {
                self.declare(name, Referent::Def(def), *local);
                made.push(def);
            }
        }
    }

    /// The RECURSIVE declaration that a definition completes.
    fn take_awaited(&mut self, Definition { name, params, .. }: &Definition) -> Option<DefId> {
        let Some(Referent::Def(def)) = self.lookup(&name.text) else { return None };
        if self.current.awaited.remove(&def)? != self.around.lets {
            let message =
                format!("`{}` must be defined in the same LET as its RECURSIVE declaration", name.text);
            self.error(code::RECURSIVE_WRONG_LET, name.span, message);
        }
        let declared = self.spec.program[def].params.len();
        if declared != params.len() {
            let message = format!("RECURSIVE declares `{}` with {}", name.text, apply::arguments(declared));
            self.error(code::RECURSIVE_ARITY, name.span, message);
        }
        Some(def)
    }

    /// A statement whose name, if it has one, comes into scope after it.
    pub(super) fn fact(
        &mut self,
        name: Option<&ast::Name>,
        statement: impl FnOnce(&mut Self) -> ExprId,
    ) -> (Option<DefId>, ExprId) {
        let def = name.map(|name| self.new_def(name, DefKind::Module, Origin::Fact, Vec::new()));
        let expr = self.held(def.map(Holder::Def), statement);
        if let Some((def, name)) = def.zip(name) {
            self.spec.program.def_mut(def).body = expr;
            self.declare(name, Referent::Def(def), false);
        }
        (def, expr)
    }
}
