//! The value of a node.

use trawl_ir::{Binary, Node, NodeId, Op, Slot, Unary, Update};
use trawl_value::{Failed, Res, Val, Vals, ValueKind};

use super::postpone::ASSIGN_FIRST;
use super::{Island, Machine, NativeFn};

impl<'h> Machine<'h> {
    /// A node's value.
    #[inline(always)]
    pub fn eval(&mut self, id: NodeId) -> Res<Val<'h>> {
        let node = self.node(id);
        match node.op {
            Op::Const(value) => return Ok(self.env.constants[value.index()]),
            Op::Slot(slot) | Op::Lazy(slot, _) => {
                if let Some(value) = self.env.slots[slot as usize] {
                    return Ok(value);
                }
            }
            _ => {}
        }
        self.eval_operation(id, node)
    }

    /// The value of a node that must be a Boolean.
    #[inline(always)]
    pub fn test(&mut self, id: NodeId) -> Res<bool> {
        let value = self.eval(id)?;
        self.truth(value).map_err(|_| self.unwind_at(id))
    }

    #[cold]
    pub(super) fn unwind_at(&mut self, id: NodeId) -> Failed {
        let span = self.node(id).span;
        self.unwind(span)
    }

    fn eval_operation(&mut self, id: NodeId, node: &'h Node) -> Res<Val<'h>> {
        match self.natively(id, |island| island.value) {
            Some(value) => Ok(value),
            None => self.compute(id, node).map_err(|_| self.unwind(node.span)),
        }
    }

    /// [`Self::eval`], without a look at the node's own native code.
    pub fn interpret(&mut self, id: NodeId) -> Res<Val<'h>> {
        self.compute(id, self.node(id))
    }

    #[inline(always)]
    pub(super) fn natively(&mut self, id: NodeId, entry: fn(&Island) -> Option<NativeFn>) -> Option<Val<'h>> {
        let value = entry(self.env.islands.get(id.index())?)?(self);
        if value.is_none() {
            // Otherwise each level of a nest would do all below it twice.
            self.env.islands = &[];
        }
        value
    }

    #[inline(always)]
    fn compute(&mut self, id: NodeId, node: &'h Node) -> Res<Val<'h>> {
        match node.op {
            Op::Binary(op, a, b) => {
                let (a, b) = (self.eval(a)?, self.eval(b)?);
                match op {
                    Binary::Apply => self.apply(a, b),
                    Binary::Equal => self.equal(a, b).map(Val::bool),
                    _ => self.other_binary(op, a, b),
                }
            }
            Op::Unary(Unary::Not, a) => Ok(Val::bool(!self.test(a)?)),
            Op::And(ref all) | Op::Or(ref all) => {
                let decisive = matches!(node.op, Op::Or(_));
                for &each in all {
                    if self.test(each)? == decisive {
                        return Ok(Val::bool(decisive));
                    }
                }
                Ok(Val::bool(!decisive))
            }
            Op::If(condition, yes, no) => {
                let arm = if self.test(condition)? { yes } else { no };
                self.eval(arm)
            }
            Op::Lazy(slot, body) => {
                let value = self.eval(body)?;
                self.env.slots[slot as usize] = Some(value);
                if !self.env.code.is_pure(body) {
                    self.pin_if_object(value);
                }
                Ok(value)
            }
            Op::Let(_, body) | Op::Bind(_, _, body) | Op::Counted(_, body) => {
                self.enter(node).and_then(|()| self.eval(body))
            }
            _ => self.compute_bulky(id, node),
        }
    }

    #[inline(never)]
    pub(super) fn other_binary(&mut self, op: Binary, a: Val<'h>, b: Val<'h>) -> Res<Val<'h>> {
        self.binary(op, a, b)
    }

    /// Apart, so that the frame of the common operations stays small.
    #[inline(never)]
    fn compute_bulky(&mut self, id: NodeId, node: &'h Node) -> Res<Val<'h>> {
        match node.op {
            Op::Memo(ref memo) => self.memoised(memo, false),
            Op::Unary(op, a) => self.eval(a).and_then(|a| self.unary(op, a)),
            Op::Loop(ref each) => self.run_loop(each),
            Op::Set(ref items) => self.eval_all(items).and_then(|mut items| self.set(&mut items)),
            Op::Table(domain, ref items) => {
                let domain = domain.map(|domain| self.env.constants[domain.index()]);
                self.eval_all(items).and_then(|items| self.table(domain, &items))
            }
            Op::Except(function, ref update) => {
                self.eval(function).and_then(|old| self.except(old, update, 0))
            }
            Op::Assign { variable, value, .. } => {
                let (held, value) = (self.read(variable)?, self.eval(value)?);
                self.equal(held, value).map(Val::bool)
            }
            Op::Pick(variable, set) => {
                let (held, set) = (self.read(variable)?, self.eval(set)?);
                self.member(held, set).map(Val::bool)
            }
            Op::Enabled(ref bank, action) => {
                self.frame(bank).fill(None);
                self.solvable(action, bank.len() as u32, bank.clone()).map(Val::bool)
            }
            Op::Compose(..) => self.solvable(id, u32::MAX, 0..0).map(Val::bool),
            Op::Call { routine, ref arguments, is_tail } => {
                self.call_for_value(routine, arguments, is_tail, Self::eval)
            }
            Op::AfterCall { op, held, call, call_is_left } => self.after_call(op, held, call, call_is_left),
            Op::Builtin(ref builtin, ref arguments) => self.call_builtin(builtin.index, arguments),
            Op::Cell { slot, body, .. } => {
                self.with_cell(slot, true, |this| this.eval(body), |value| value.is_symbolic())
            }
            Op::Thunk { cell, ref bank, body } => self.force(cell, bank, body),
            Op::Force(slot) => {
                self.read(slot).and_then(|thunk| self.in_closure(thunk, Val::TRUE, Self::eval))
            }
            Op::Fail(ref failure) => Err(self.raise((**failure).clone())),
            Op::Slot(slot) => self.read(slot),
            _ => self.eval(id),
        }
    }

    /// Prepares the slots of a `Let`, `Bind` or `Counted` for its body.
    #[inline(always)]
    pub fn enter(&mut self, node: &Node) -> Res<()> {
        match node.op {
            Op::Let(ref lazies, _) => lazies.iter().for_each(|&slot| self.env.slots[slot as usize] = None),
            Op::Counted(probe, _) => self.env.evaluations[probe as usize] += 1,
            Op::Bind(slot, value, _) => self.env.slots[slot as usize] = Some(self.eval(value)?),
            _ => {}
        }
        Ok(())
    }

    fn eval_all(&mut self, nodes: &[NodeId]) -> Res<Vals<'h>> {
        let mut values = Vals::new();
        for &node in nodes {
            values.push(self.eval(node)?);
        }
        Ok(values)
    }

    #[inline]
    pub(super) fn read(&mut self, slot: Slot) -> Res<Val<'h>> {
        self.env.slots[slot as usize].ok_or_else(|| self.unset(slot))
    }

    #[cold]
    fn unset(&mut self, slot: Slot) -> Failed {
        match (self.env.code.module.variable_at(slot), self.env.failed_argument.clone()) {
            (None, Some(failure)) => self.raise(*failure),
            (variable, _) => self.fail_with_help(
                format!(
                    "The variable {} is read before it has a value.",
                    variable.map_or("here", |(name, _)| name)
                ),
                ASSIGN_FIRST,
            ),
        }
    }

    fn except(&mut self, old: Val<'h>, update: &Update, depth: usize) -> Res<Val<'h>> {
        let Some(&step) = update.path.get(depth) else {
            self.env.slots[update.old as usize] = Some(old);
            return self.eval(update.value);
        };
        let key = self.eval(step)?;
        if old.is_table() {
            if let Some(at) = self.position(old, key)? {
                let new = self.except(old.items()[at], update, depth + 1)?;
                return self.replace(old, at, new);
            }
        } else if old.is_string() && key.is_integer() {
            let characters = self.characters(old)?;
            if let Some(at) = self.position(characters, key)? {
                let new = self.except(characters.items()[at], update, depth + 1)?;
                return self.replace(characters, at, new).and_then(|tuple| self.spelled_like(old, tuple));
            }
        } else if !old.is_function() {
            let shown = self.show(old);
            return Err(
                self.fail(format!("Attempted to apply EXCEPT to a value that is not a function:\n{shown}"))
            );
        } else if self.in_domain(key, old)? {
            let inner = self.apply(old, key)?;
            let new = self.except(inner, update, depth + 1)?;
            return self.symbolic(ValueKind::Override, &[old, key, new]);
        }
        self.warn(2144, Some(self.node(step).span), |this| {
            format!(
                "The EXCEPT was applied to {}, which is not in the domain, so it changes nothing.",
                this.show(key)
            )
        });
        Ok(old)
    }
}
