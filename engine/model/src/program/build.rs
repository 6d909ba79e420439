//! Adding to a program's tables, and walking its expressions.

use trawl_syntax::Span;

use super::*;

impl Program {
    pub(crate) fn add(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.exprs.push(Expr { kind, span });
        ExprId(self.exprs.len() as u32 - 1)
    }

    pub(crate) fn add_def(&mut self, def: Def) -> DefId {
        self.defs.push(def);
        DefId(self.defs.len() as u32 - 1)
    }

    pub(crate) fn add_local(&mut self, name: &str, arity: u32) -> LocalId {
        self.locals.push(Local { name: name.to_owned(), arity });
        LocalId(self.locals.len() as u32 - 1)
    }

    /// Parameters for an operator whose own have no names.
    pub(crate) fn add_params(&mut self, count: usize) -> Vec<LocalId> {
        (1..=count).map(|position| self.add_local(&format!("argument{position}"), 0)).collect()
    }

    pub(crate) fn add_uses(&mut self, locals: &[LocalId], span: Span) -> Vec<ExprId> {
        locals.iter().map(|&local| self.add(ExprKind::Local(local, Vec::new()), span)).collect()
    }

    pub(crate) fn def_mut(&mut self, def: DefId) -> &mut Def {
        &mut self.defs[def.0 as usize]
    }
}

impl Binder {
    pub(crate) fn locals(&self) -> &[LocalId] {
        match &self.pattern {
            Pattern::Name(local) => std::slice::from_ref(local),
            Pattern::Tuple(locals) => locals,
        }
    }
}

impl ExprKind {
    /// The binders of an expression that binds names, and its body.
    pub fn binding(&self) -> Option<(&[Binder], ExprId)> {
        match self {
            Self::Forall(binders, body)
            | Self::Exists(binders, body)
            | Self::Map(binders, body)
            | Self::Function(binders, body) => Some((binders, *body)),
            Self::Choose(binder, body) | Self::Filter(binder, body) => {
                Some((std::slice::from_ref(binder), *body))
            }
            _ => None,
        }
    }

    pub(crate) fn uses_enabled(&self) -> bool {
        matches!(self, Self::Builtin(Builtin::Enabled | Builtin::WeakFair | Builtin::StrongFair, _))
    }

    /// The expressions directly inside this one. The bodies of definitions are not among them.
    pub fn children(&self) -> Vec<ExprId> {
        if let Some((binders, body)) = self.binding() {
            let mut children: Vec<_> = binders.iter().filter_map(|binder| binder.domain).collect();
            children.dedup();
            children.push(body);
            return children;
        }
        match self {
            Self::Local(_, args) | Self::Call(_, args) | Self::Builtin(_, args) => args.clone(),
            Self::Let(_, body) => vec![*body],
            Self::If(condition, then, otherwise) => vec![*condition, *then, *otherwise],
            Self::Case(arms, other) => {
                arms.iter().flat_map(|&(guard, value)| [guard, value]).chain(*other).collect()
            }
            Self::Record(fields) | Self::RecordSet(fields) => {
                fields.iter().map(|&(_, value)| value).collect()
            }
            Self::Except(function, updates) => {
                let clauses = updates.iter().flat_map(|update| update.path.iter().chain([&update.value]));
                [function].into_iter().chain(clauses).copied().collect()
            }
            _ => Vec::new(),
        }
    }
}
