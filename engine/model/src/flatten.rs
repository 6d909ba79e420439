//! Copies what the root module can reach into a [`Program`], once for each chain of instances
//! through which it is reached.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use trawl_syntax::{Diagnostic, Span, deeper};

use crate::bind::Replacements;
use crate::meter::Meter;
use crate::program::*;
use crate::spec::{InstanceId, Origin, Spec};

/// Instances that nest can multiply a short text without bound.
const MAX_EXPRESSIONS: usize = 4_000_000;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct ContextId(usize);

const ROOT: ContextId = ContextId(0);

/// A chain of instances.
#[derive(Default)]
struct Context {
    /// The chain without its last instance, and that instance.
    last: Option<(ContextId, InstanceId)>,
    /// The parameters of all its instances, which each copy takes first.
    params: Vec<LocalId>,
    /// The LET that lists the copies, if an instance of the chain was made in one.
    host: Option<ExprId>,
    /// If the last instance was made in a LET, its substitutes as copied there.
    substitutes: FxHashMap<DefId, DefId>,
}

/// The names in scope while one top-level definition is copied.
#[derive(Default)]
struct Frame {
    context: ContextId,
    leading: Vec<LocalId>,
    locals: FxHashMap<LocalId, LocalId>,
    defs: FxHashMap<DefId, DefId>,
    instances: FxHashMap<InstanceId, ContextId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Source {
    def: DefId,
    context: ContextId,
    /// What takes its place, by the configuration.
    replacement: Option<DefId>,
}

enum Callee {
    Variable(VariableId),
    Def(DefId),
}

pub(crate) struct Flattener<'a> {
    spec: &'a Spec,
    replacements: &'a Replacements,
    meter: &'a Meter,
    pub out: Program,
    variables: FxHashMap<DefId, VariableId>,
    contexts: Vec<Context>,
    children: FxHashMap<(ContextId, InstanceId), ContextId>,
    copies: FxHashMap<Source, DefId>,
    unfinished: VecDeque<(Source, DefId)>,
    frame: Frame,
}

impl<'a> Flattener<'a> {
    pub fn new(
        spec: &'a Spec,
        replacements: &'a Replacements,
        variables: &[DefId],
        meter: &'a Meter,
    ) -> Self {
        let declared =
            |&def: &DefId| Variable { name: spec.program[def].name.clone(), span: spec.program[def].span };
        Self {
            spec,
            replacements,
            meter,
            out: Program { variables: variables.iter().map(declared).collect(), ..Program::default() },
            variables: variables.iter().copied().zip((0..).map(VariableId)).collect(),
            contexts: vec![Context::default()],
            children: FxHashMap::default(),
            copies: FxHashMap::default(),
            unfinished: VecDeque::new(),
            frame: Frame::default(),
        }
    }

    /// The copy of something that the root module can name. Its body is filled in by [`Self::finish`].
    pub fn root(&mut self, def: DefId) -> DefId {
        let Def { name, module, params, span, .. } = &self.spec.program[def];
        let params: Vec<_> = params.iter().map(|&param| self.fresh(param)).collect();
        let mut args = self.out.add_uses(&params, *span);
        let callee = self.callee(def, ROOT, &mut args);
        match callee {
            Callee::Def(copy) if args.len() == params.len() => copy,
            _ => {
                let body = self.out.add(callee.applied_to(args), *span);
                let (name, module) = (name.clone(), module.clone());
                self.out.add_def(Def { name, module, kind: DefKind::Configured, params, body, span: *span })
            }
        }
    }

    pub fn finish(mut self) -> Result<Program, Diagnostic> {
        while let Some((source, copy)) = self.unfinished.pop_front() {
            let Def { params, body, span, .. } = &self.spec.program[source.def];
            if !self.meter.has_room(2) {
                break;
            } else if self.out.exprs.len() > MAX_EXPRESSIONS {
                let message =
                    format!("the model's instances come to more than {MAX_EXPRESSIONS} expressions");
                return Err(Diagnostic::error(format!("{message}, which is trawl's limit"), *span));
            }
            let mut leading = self.out[copy].params.clone();
            let own = leading.split_off(self.contexts[source.context.0].params.len());
            let locals = params.iter().copied().zip(own.iter().copied()).collect();
            self.frame = Frame { context: source.context, leading, locals, ..Frame::default() };
            self.out.def_mut(copy).body = match source.replacement {
                None => self.expr(*body),
                Some(replacement) => {
                    let args = self.out.add_uses(&own, *span);
                    let call = self.call(replacement, args, *span);
                    self.out.add(call, *span)
                }
            };
        }
        Ok(self.out)
    }

    fn fresh(&mut self, local: LocalId) -> LocalId {
        let Local { name, arity } = &self.spec.program[local];
        self.out.add_local(name, *arity)
    }

    /// A copy whose body is still to come.
    fn header(&mut self, def: DefId, kind: DefKind, leading: &[LocalId]) -> DefId {
        let written = &self.spec.program[def];
        let params = leading.iter().chain(&written.params).map(|&param| self.fresh(param)).collect();
        self.out.add_def(Def { kind, params, ..written.clone() })
    }

    fn enter(&mut self, parent: ContextId, instance: InstanceId) -> ContextId {
        let params = self.contexts[parent.0]
            .params
            .iter()
            .chain(&self.spec.instance(instance).params)
            .copied()
            .collect();
        let host = self.contexts[parent.0].host;
        self.contexts.push(Context { last: Some((parent, instance)), params, host, ..Context::default() });
        ContextId(self.contexts.len() - 1)
    }

    /// The chain before an instance, if it is in the chain. Only a replacement can lead back into one.
    fn before(&self, context: ContextId, instance: InstanceId) -> Option<ContextId> {
        let links =
            std::iter::successors(self.contexts[context.0].last, |(parent, _)| self.contexts[parent.0].last);
        links.filter(|&(_, last)| last == instance).map(|(parent, _)| parent).next()
    }

    /// Follows instances and substitutions from a name to what is called.
    /// The arguments start with those of the context, and are changed to fit the callee.
    fn callee(&mut self, mut def: DefId, mut context: ContextId, args: &mut Vec<ExprId>) -> Callee {
        let mut by_name = true;
        loop {
            let leading = self.contexts[context.0].params.len();
            let replacement = self.replacements.of(self.spec, def, by_name);
            match (self.spec.origin(def), self.contexts[context.0].last) {
                (Origin::Constant | Origin::Variable, Some((parent, instance))) => {
                    let outer = self.contexts[parent.0].params.len();
                    match self.spec.instance(instance).substitutes.get(&def) {
                        Some(substitute)
                            if let Some(&copy) = self.contexts[context.0].substitutes.get(substitute) =>
                        {
                            args.drain(..outer);
                            return Callee::Def(copy);
                        }
                        Some(&substitute) if self.stays_variable(def, instance) => def = substitute,
                        Some(&substitute) => def = self.alias(substitute).unwrap_or(substitute),
                        None => drop(args.drain(outer..leading)),
                    }
                    (context, by_name) = (parent, true);
                }
                (Origin::Variable, None) if let Some(&variable) = self.variables.get(&def) => {
                    return Callee::Variable(variable);
                }
                (Origin::Instanced(instance, source), _) if replacement.is_none() => {
                    if let Some(earlier) = self.before(context, instance) {
                        args.drain(self.contexts[earlier.0].params.len()..leading);
                        context = earlier;
                    }
                    context =
                        match self.frame.instances.get(&instance).or(self.children.get(&(context, instance)))
                        {
                            Some(&inner) => inner,
                            None => {
                                let inner = self.enter(context, instance);
                                *self.children.entry((context, instance)).or_insert(inner)
                            }
                        };
                    (def, by_name) = (source, false);
                }
                _ => {
                    if self.spec.is_closed(def) {
                        args.drain(..leading);
                        context = ROOT;
                    }
                    return Callee::Def(self.copy(Source { def, context, replacement }));
                }
            }
        }
    }

    fn stays_variable(&self, def: DefId, instance: InstanceId) -> bool {
        self.spec.origin(def) == Origin::Variable
            && self.spec.module(self.spec.instance(instance).module).uses_enabled
    }

    fn note_instance_variables(&mut self, enabled: ExprId, span: Span) {
        let (spec, Some((_, instance))) = (self.spec, self.contexts[self.frame.context.0].last) else {
            return;
        };
        let variables =
            spec.instance(instance).substitutes.keys().filter(|&&def| spec.origin(def) == Origin::Variable);
        let substitutes = variables.filter_map(|&variable| match self.call(variable, Vec::new(), span) {
            ExprKind::Call(substitute, _) => Some(substitute),
            _ => None,
        });
        let substitutes = substitutes.collect();
        self.out.instance_variables.insert(enabled, substitutes);
    }

    /// The name that a substitute merely repeats.
    fn alias(&self, substitute: DefId) -> Option<DefId> {
        let Def { params, body, .. } = &self.spec.program[substitute];
        match &self.spec.program[*body].kind {
            ExprKind::Call(def, args) if args.is_empty() && params.is_empty() => Some(*def),
            _ => None,
        }
    }

    fn copy(&mut self, source: Source) -> DefId {
        if let Some(&copy) = self.copies.get(&source) {
            return copy;
        }
        let Context { params, host, .. } = &self.contexts[source.context.0];
        let (params, host) = (params.clone(), *host);
        let kind = match (host, source.replacement) {
            (Some(_), _) => DefKind::Let,
            (None, Some(_)) => DefKind::Configured,
            (None, None) => DefKind::Module,
        };
        let copy = self.header(source.def, kind, &params);
        if let Some(ExprKind::Let(defs, _)) = host.map(|host| &mut self.out.exprs[host.0 as usize].kind) {
            defs.push(copy);
        }
        // A value from the configuration is the body itself, with no call between.
        let source_of_body = match source.replacement {
            Some(value) if self.spec.program[value].kind == DefKind::Configured => {
                Source { def: value, replacement: None, ..source }
            }
            _ => source,
        };
        self.copies.insert(source, copy);
        self.unfinished.push_back((source_of_body, copy));
        copy
    }

    fn call(&mut self, def: DefId, args: Vec<ExprId>, span: Span) -> ExprKind {
        if let Some(&copy) = self.frame.defs.get(&def) {
            return ExprKind::Call(copy, args);
        }
        let mut all = self.out.add_uses(&self.frame.leading, span);
        all.extend(args);
        self.callee(def, self.frame.context, &mut all).applied_to(all)
    }

    fn operator(&mut self, def: DefId, span: Span) -> DefId {
        if self.spec.program[def].kind == DefKind::Lambda {
            let copy = self.header(def, DefKind::Lambda, &[]);
            self.fill(def, copy);
            return copy;
        }
        let Def { name, module, params, .. } = &self.spec.program[def];
        let params: Vec<_> = params.iter().map(|&param| self.fresh(param)).collect();
        let uses = self.out.add_uses(&params, span);
        match self.call(def, uses.clone(), span) {
            ExprKind::Call(copy, args) if args == uses => copy,
            call => {
                let (name, module, body) = (name.clone(), module.clone(), self.out.add(call, span));
                self.out.add_def(Def { name, module, kind: DefKind::Lambda, params, body, span })
            }
        }
    }

    /// Copies the body of a definition that sees the current frame.
    fn fill(&mut self, def: DefId, copy: DefId) {
        let Def { params, body, .. } = &self.spec.program[def];
        let renamed = params.iter().copied().zip(self.out[copy].params.clone()).collect();
        self.out.def_mut(copy).body = self.with(renamed, *body);
    }

    /// Copies an expression with some locals renamed. A selected subexpression can bind one local twice.
    fn with(&mut self, renamed: Vec<(LocalId, LocalId)>, body: ExprId) -> ExprId {
        let hidden: Vec<_> = renamed
            .into_iter()
            .filter_map(|(old, new)| Some((old, self.frame.locals.insert(old, new)?)))
            .collect();
        let body = self.expr(body);
        self.frame.locals.extend(hidden);
        body
    }

    fn binding(&mut self, binders: &[Binder], body: ExprId) -> (Vec<Binder>, ExprId) {
        let (mut renamed, mut copies) = (Vec::new(), Vec::<Binder>::new());
        for (index, binder) in binders.iter().enumerate() {
            let domain = match copies.last() {
                Some(last) if binders[index - 1].domain == binder.domain => last.domain,
                _ => binder.domain.map(|domain| self.expr(domain)),
            };
            let locals: Vec<_> = binder.locals().iter().map(|&local| self.fresh(local)).collect();
            renamed.extend(binder.locals().iter().copied().zip(locals.iter().copied()));
            let pattern = match binder.pattern {
                Pattern::Name(_) => Pattern::Name(locals[0]),
                Pattern::Tuple(_) => Pattern::Tuple(locals),
            };
            copies.push(Binder { pattern, domain });
        }
        (copies, self.with(renamed, body))
    }

    fn let_in(&mut self, defs: &[DefId], body: ExprId, span: Span) -> ExprId {
        let host = self.out.add(ExprKind::Let(Vec::new(), body), span);
        let (mut copies, mut hidden_defs, mut hidden_instances) = (Vec::new(), Vec::new(), Vec::new());
        for &def in defs {
            if let Origin::Opens(instance) = self.spec.origin(def) {
                let context = self.enter(self.frame.context, instance);
                let substitutes = self.spec.instance(instance).substitutes.values();
                self.contexts[context.0].substitutes =
                    substitutes.map(|def| (*def, self.frame.defs[def])).collect();
                self.contexts[context.0].host = Some(host);
                hidden_instances
                    .extend(self.frame.instances.insert(instance, context).map(|hidden| (instance, hidden)));
            } else {
                let copy = self.header(def, DefKind::Let, &[]);
                hidden_defs.extend(self.frame.defs.insert(def, copy).map(|hidden| (def, hidden)));
                copies.push((def, copy));
            }
        }
        copies.iter().for_each(|&(def, copy)| self.fill(def, copy));
        let copied = self.expr(body);
        if let ExprKind::Let(defs, body) = &mut self.out.exprs[host.0 as usize].kind {
            defs.splice(0..0, copies.iter().map(|&(_, copy)| copy));
            *body = copied;
        }
        self.frame.defs.extend(hidden_defs);
        self.frame.instances.extend(hidden_instances);
        host
    }

    fn exprs(&mut self, exprs: &[ExprId]) -> Vec<ExprId> {
        exprs.iter().map(|&expr| self.expr(expr)).collect()
    }

    fn fields(&mut self, fields: &[(TextId, ExprId)]) -> Vec<(TextId, ExprId)> {
        fields.iter().map(|&(name, value)| (name, self.expr(value))).collect()
    }

    pub fn expr(&mut self, expr: ExprId) -> ExprId {
        if !self.meter.has_room(1) {
            return self.out.add(ExprKind::Bool(false), self.spec.program[expr].span);
        }
        deeper(|| self.copy_expr(expr))
    }

    fn copy_expr(&mut self, expr: ExprId) -> ExprId {
        use ExprKind::*;
        let &Expr { ref kind, span } = &self.spec.program[expr];
        let kind = match kind {
            Forall(..) | Exists(..) if self.spec.temporal_quantifiers.contains(&expr) => {
                Unsupported(if matches!(kind, Forall(..)) { "\\AA" } else { "\\EE" }, Level::Temporal)
            }
            Bool(_) | Int(_) | BigInt(..) | Str(_) | ModelValue(_) | Variable(_) | Unsupported(..) => {
                kind.clone()
            }
            Local(local, args) => match self.frame.locals.get(local) {
                Some(&local) => Local(local, self.exprs(args)),
                None => Unsupported("a name that a proof declares", Level::Constant),
            },
            Call(def, args) => {
                let args = self.exprs(args);
                self.call(*def, args, span)
            }
            Operator(def) => Operator(self.operator(*def, span)),
            Builtin(builtin, args) => Builtin(*builtin, self.exprs(args)),
            Let(defs, body) => return self.let_in(defs, *body, span),
            If(condition, then, otherwise) => {
                If(self.expr(*condition), self.expr(*then), self.expr(*otherwise))
            }
            Case(arms, other) => Case(
                arms.iter().map(|&(guard, value)| (self.expr(guard), self.expr(value))).collect(),
                other.map(|value| self.expr(value)),
            ),
            Forall(binders, body) | Exists(binders, body) | Map(binders, body) | Function(binders, body) => {
                let (binders, body) = self.binding(binders, *body);
                match kind {
                    Forall(..) => Forall(binders, body),
                    Exists(..) => Exists(binders, body),
                    Map(..) => Map(binders, body),
                    _ => Function(binders, body),
                }
            }
            Choose(binder, body) | Filter(binder, body) => {
                let (mut binders, body) = self.binding(std::slice::from_ref(binder), *body);
                if matches!(kind, Choose(..)) {
                    Choose(binders.remove(0), body)
                } else {
                    Filter(binders.remove(0), body)
                }
            }
            Record(fields) => Record(self.fields(fields)),
            RecordSet(fields) => RecordSet(self.fields(fields)),
            Except(function, updates) => {
                Except(self.expr(*function), updates.iter().map(|update| self.update(update)).collect())
            }
        };
        let (uses_enabled, copy) = (kind.uses_enabled(), self.out.add(kind, span));
        if uses_enabled {
            self.note_instance_variables(copy, span);
        }
        copy
    }

    fn update(&mut self, update: &Update) -> Update {
        let (path, old) = (self.exprs(&update.path), self.fresh(update.old));
        Update { path, old, value: self.with(vec![(update.old, old)], update.value) }
    }
}

impl Callee {
    fn applied_to(self, args: Vec<ExprId>) -> ExprKind {
        match self {
            Self::Variable(variable) => ExprKind::Variable(variable),
            Self::Def(def) => ExprKind::Call(def, args),
        }
    }
}
