//! What the names in scope stand for.

use trawl_model::{DefId, DefKind, ExprId, ExprKind, LocalId};

use super::Lowerer;
use crate::ir::{Ref, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Env(u32);

impl Env {
    pub const TOP: Self = Self(0);
}

/// An expression, with the scope in which it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub expr: ExprId,
    pub(super) env: Env,
}

impl Place {
    pub fn top(expr: ExprId) -> Self {
        Self { expr, env: Env::TOP }
    }

    pub(super) fn with(self, expr: ExprId) -> Self {
        Self { expr, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Local(LocalId),
    Def(DefId),
}

#[derive(Clone)]
pub(super) enum Binding {
    /// A node that is cheap enough to repeat.
    Value(Ref),
    /// An argument that was evaluated in the state at this bank, so it cannot be primed.
    Evaluated(Ref, Slot),
    ByName(Place),
    Operator(DefId, Env),
}

#[derive(Default)]
pub(super) struct Scope {
    parent: Option<Env>,
    locals: Vec<(LocalId, Binding)>,
    pub defs: Vec<DefId>,
    /// The slots to clear on entering it. `None` if it lies outside the root, which then clears them.
    pub lazies: Option<Vec<Slot>>,
    /// How many loops are around it.
    pub loops: u32,
}

/// One step of looking through a name.
pub(super) struct Unfolded {
    pub place: Place,
    /// The definition that was entered, and its arguments.
    pub through: Option<(DefId, Vec<Place>)>,
}

impl Lowerer<'_> {
    pub(super) fn scope(&mut self, env: Env) -> &mut Scope {
        &mut self.scopes[env.0 as usize]
    }

    /// A scope outside any root.
    pub(super) fn open(&mut self, parent: Env, locals: Vec<(LocalId, Binding)>, defs: &[DefId]) -> Env {
        self.scopes.push(Scope {
            parent: Some(parent),
            locals,
            defs: defs.to_vec(),
            lazies: None,
            loops: self.loops,
        });
        Env(self.scopes.len() as u32 - 1)
    }

    /// Lowers a body in a new scope.
    pub(super) fn within(
        &mut self,
        parent: Env,
        locals: Vec<(LocalId, Binding)>,
        defs: &[DefId],
        body: impl FnOnce(&mut Self, Env) -> Ref,
    ) -> Ref {
        let env = self.open(parent, locals, defs);
        self.scope(env).lazies = Some(Vec::new());
        let body = body(self, env);
        let lazies = self.scope(env).lazies.take().unwrap_or_default();
        self.clearing(lazies, body)
    }

    fn chain(&self, env: Env) -> impl Iterator<Item = (Env, &Scope)> {
        std::iter::successors(Some(env), |env| self.scopes[env.0 as usize].parent)
            .map(|env| (env, &self.scopes[env.0 as usize]))
    }

    /// What a local stands for, and the scope that says so.
    pub(super) fn lookup(&self, local: LocalId, env: Env) -> Option<(Env, Binding)> {
        self.chain(env).find_map(|(env, scope)| {
            scope.locals.iter().find(|(id, _)| *id == local).map(|(_, binding)| (env, binding.clone()))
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
    pub(super) fn argument(&self, place: Place) -> Binding {
        match &self.program[place.expr].kind {
            ExprKind::Operator(def) => Binding::Operator(*def, self.home(*def, place.env)),
            ExprKind::Local(local, _) if self.program[*local].arity > 0 => {
                match self.lookup(*local, place.env) {
                    Some((_, binding)) if self.operands(place).is_empty() => binding,
                    _ => Binding::ByName(place),
                }
            }
            _ => Binding::ByName(place),
        }
    }

    fn operands(&self, place: Place) -> &[ExprId] {
        match &self.program[place.expr].kind {
            ExprKind::Local(_, operands) | ExprKind::Call(_, operands) => operands,
            _ => &[],
        }
    }

    /// The definition that an expression calls, with the scope of its body.
    pub(super) fn callee(&self, place: Place) -> Option<(DefId, Env)> {
        match &self.program[place.expr].kind {
            ExprKind::Call(def, _) => Some((*def, self.home(*def, place.env))),
            ExprKind::Local(local, _) => match self.lookup(*local, place.env)? {
                (_, Binding::Operator(def, home)) => Some((def, home)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Looks through a LET, a parameter or a call, but not into what is native or recursive.
    pub(super) fn unfold(&mut self, place: Place) -> Option<Unfolded> {
        let program = self.program;
        if let Some((def, home)) = self.callee(place) {
            if self.is_native(def) || self.is_instance_variable(def) || self.is_recursive(def, home) {
                return None;
            }
            let arguments: Vec<Place> = self.operands(place).iter().map(|&each| place.with(each)).collect();
            let locals: Vec<_> = program[def]
                .params
                .iter()
                .zip(&arguments)
                .map(|(&id, &each)| (id, self.argument(each)))
                .collect();
            let env = if locals.is_empty() { home } else { self.open(home, locals, &[]) };
            return Some(Unfolded {
                place: Place { expr: program[def].body, env },
                through: Some((def, arguments)),
            });
        }
        let place = match &program[place.expr].kind {
            ExprKind::Let(defs, body) => Place { expr: *body, env: self.open(place.env, Vec::new(), defs) },
            ExprKind::Local(local, _) => match self.lookup(*local, place.env)? {
                (_, Binding::ByName(argument)) => argument,
                _ => return None,
            },
            _ => return None,
        };
        Some(Unfolded { place, through: None })
    }

    /// Looks through parameters, and definitions that have none. Opens no scope.
    pub(super) fn see_through(&mut self, mut place: Place) -> Place {
        while self.operands(place).is_empty()
            && !matches!(self.program[place.expr].kind, ExprKind::Let(..))
            && let Some(inner) = self.unfold(place)
        {
            place = inner.place;
        }
        place
    }
}
