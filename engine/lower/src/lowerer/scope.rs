//! What the names in scope stand for.

use trawl_ir::{NodeId, Slot};
use trawl_model::{DefId, DefKind, ExprId, ExprKind, LocalId};

use super::Lowerer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Env(u32);

impl Env {
    pub const TOP: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An expression, with the scope in which it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// The expression.
    pub expr: ExprId,
    pub(super) env: Env,
}

impl Term {
    /// An expression that mentions no name but those of the top level.
    pub fn top(expr: ExprId) -> Self {
        Self { expr, env: Env::TOP }
    }

    /// Another expression in the same scope.
    pub fn with(self, expr: ExprId) -> Self {
        Self { expr, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Local(LocalId),
    Def(DefId),
}

#[derive(Clone, Copy)]
pub(super) enum Binding {
    /// A node that is cheap enough to repeat. For an operator, a function of the tuple of its arguments.
    Value(NodeId),
    /// An argument that was evaluated in the state at this bank, so it cannot be primed.
    Evaluated(NodeId, Slot),
    ByName(Term),
    Operator(DefId, Env),
}

impl Binding {
    /// The node that it is in the state at this bank, if it has been lowered for that.
    pub fn node(self, now: Slot) -> Option<NodeId> {
        match self {
            Self::Value(node) => Some(node),
            Self::Evaluated(node, bank) if bank == now => Some(node),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Scope {
    parent: Option<Env>,
    locals: Vec<(LocalId, Binding)>,
    pub defs: Vec<DefId>,
    /// `None` if it lies outside the root, which then prepares its slots.
    pub slots: Option<ScopeSlots>,
    /// How many loops are around it.
    pub loops: u32,
    /// The definition whose parameters it binds, if it is the scope of a routine.
    pub routine: Option<DefId>,
}

/// The slots that hold a scope's arguments and definitions, which must be prepared on entering it.
#[derive(Default)]
pub(super) struct ScopeSlots {
    pub lazies: Vec<Slot>,
    /// Each with whether it is a LET's.
    pub cells: Vec<(Slot, bool)>,
}

/// One step of looking through a name.
pub(super) struct Unfolded {
    pub term: Term,
    /// The definition that was entered, and its arguments.
    pub through: Option<(DefId, Vec<Term>)>,
}

pub(super) fn terms(at: Term, operands: &[ExprId]) -> Vec<Term> {
    operands.iter().map(|&each| at.with(each)).collect()
}

impl Lowerer<'_> {
    pub(super) fn scope(&mut self, env: Env) -> &mut Scope {
        &mut self.scopes[env.index()]
    }

    /// A scope outside any root.
    pub(super) fn open(&mut self, parent: Env, locals: Vec<(LocalId, Binding)>, defs: &[DefId]) -> Env {
        self.scopes.push(Scope {
            parent: Some(parent),
            locals,
            defs: defs.to_vec(),
            slots: None,
            loops: self.loops,
            routine: None,
        });
        Env(self.scopes.len() as u32 - 1)
    }

    /// Lowers a body in a new scope.
    pub(super) fn within(
        &mut self,
        parent: Env,
        locals: Vec<(LocalId, Binding)>,
        defs: &[DefId],
        body: impl FnOnce(&mut Self, Env) -> NodeId,
    ) -> NodeId {
        let env = self.open(parent, locals, defs);
        self.scope(env).slots = Some(ScopeSlots::default());
        let body = body(self, env);
        let slots = self.scope(env).slots.take().unwrap_or_default();
        self.preparing(slots, body)
    }

    fn chain(&self, env: Env) -> impl Iterator<Item = (Env, &Scope)> {
        std::iter::successors(Some(env), |env| self.scopes[env.index()].parent)
            .map(|env| (env, &self.scopes[env.index()]))
    }

    /// The routines in whose text a scope lies.
    pub(super) fn routines_around(&self, env: Env) -> Vec<DefId> {
        self.chain(env).filter_map(|(_, scope)| scope.routine).collect()
    }

    /// What a local stands for, and the scope that says so.
    pub(super) fn lookup(&self, local: LocalId, env: Env) -> Option<(Env, Binding)> {
        self.chain(env).find_map(|(env, scope)| {
            scope.locals.iter().find(|(id, _)| *id == local).map(|(_, binding)| (env, *binding))
        })
    }

    /// The scope in which a definition's body is read.
    pub(super) fn home(&self, def: DefId, env: Env) -> Env {
        match self.program[def].kind {
            DefKind::Module | DefKind::Configured => Env::TOP,
            DefKind::Lambda => env,
            DefKind::Let => {
                self.chain(env).find(|(_, scope)| scope.defs.contains(&def)).map_or(env, |(env, _)| env)
            }
        }
    }

    /// What a parameter stands for, given its argument.
    pub(super) fn argument(&self, term: Term) -> Binding {
        match &self.program[term.expr].kind {
            ExprKind::Operator(def) => Binding::Operator(*def, self.home(*def, term.env)),
            ExprKind::Local(local, _) if self.program[*local].arity > 0 => {
                match self.lookup(*local, term.env) {
                    Some((_, binding)) if self.operands(term).is_empty() => binding,
                    _ => Binding::ByName(term),
                }
            }
            _ => Binding::ByName(term),
        }
    }

    fn operands(&self, term: Term) -> &[ExprId] {
        match &self.program[term.expr].kind {
            ExprKind::Local(_, operands) | ExprKind::Call(_, operands) => operands,
            _ => &[],
        }
    }

    /// The definition that an expression calls, with the scope of its body.
    pub(super) fn callee(&self, term: Term) -> Option<(DefId, Env)> {
        match &self.program[term.expr].kind {
            ExprKind::Call(def, _) => Some((*def, self.home(*def, term.env))),
            ExprKind::Local(local, _) => match self.lookup(*local, term.env)? {
                (_, Binding::Operator(def, home)) => Some((def, home)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Looks through a LET, a parameter or a call, but not into what is built in or recursive.
    pub(super) fn unfold(&mut self, term: Term) -> Option<Unfolded> {
        let program = self.program;
        if let Some((def, home)) = self.callee(term) {
            if self.is_builtin(def) || self.is_instance_variable(def) || self.is_recursive(def, home) {
                return None;
            }
            let arguments: Vec<Term> = self.operands(term).iter().map(|&each| term.with(each)).collect();
            let locals: Vec<_> = program[def]
                .params
                .iter()
                .zip(&arguments)
                .map(|(&id, &each)| (id, self.argument(each)))
                .collect();
            let env = if locals.is_empty() { home } else { self.open(home, locals, &[]) };
            return Some(Unfolded {
                term: Term { expr: program[def].body, env },
                through: Some((def, arguments)),
            });
        }
        let term = match &program[term.expr].kind {
            ExprKind::Let(defs, body) => Term { expr: *body, env: self.open(term.env, Vec::new(), defs) },
            ExprKind::Local(local, _) => match self.lookup(*local, term.env)? {
                (_, Binding::ByName(argument)) => argument,
                _ => return None,
            },
            _ => return None,
        };
        Some(Unfolded { term, through: None })
    }

    /// Looks through parameters, and definitions that have none. Opens no scope.
    pub(super) fn see_through(&mut self, mut term: Term) -> Term {
        while self.operands(term).is_empty()
            && !matches!(self.program[term.expr].kind, ExprKind::Let(..))
            && let Some(inner) = self.unfold(term)
        {
            term = inner.term;
        }
        term
    }
}
