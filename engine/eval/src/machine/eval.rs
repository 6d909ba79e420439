//! The value of a node.

use std::ops::Range;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::Machine;
use crate::failure::{Failed, Res};
use crate::ir::{Argument, Binary, NativeCode, Node, Op, Ref, Routine, Slot, Unary, Update};
use crate::library::Run;
use crate::ops::Vals;
use crate::word::{Kind, Val};

pub(super) type Frame = SmallVec<[Option<Val>; 16]>;

impl<'c> Machine<'c> {
    #[inline(always)]
    pub fn eval(&mut self, node: &Node) -> Res<Val> {
        match node.op {
            Op::Const(value) => return Ok(value),
            Op::Slot(slot) | Op::Lazy(slot, _) => {
                if let Some(value) = self.slots[slot as usize] {
                    return Ok(value);
                }
            }
            _ => {}
        }
        self.eval_operation(node)
    }

    #[inline(always)]
    pub fn test(&mut self, node: &Node) -> Res<bool> {
        let value = self.eval(node)?;
        self.truth(value).map_err(|_| self.unwind(node.span))
    }

    fn eval_operation(&mut self, node: &Node) -> Res<Val> {
        match self.natively(&node.native_value) {
            Some(value) => Ok(value),
            None => self.compute(node).map_err(|_| self.unwind(node.span)),
        }
    }

    /// [`Self::eval`], without a look at the node's own native code.
    pub fn interpret(&mut self, node: &Node) -> Res<Val> {
        self.compute(node)
    }

    #[inline(always)]
    pub(super) fn natively(&mut self, code: &OnceLock<NativeCode>) -> Option<Val> {
        let value = code.get().filter(|_| self.may_run_native)?(self);
        // Otherwise each level of a nest would do all below it twice.
        self.may_run_native &= value.is_some();
        value
    }

    #[inline(always)]
    fn compute(&mut self, node: &Node) -> Res<Val> {
        match &node.op {
            Op::Binary(op, a, b) => {
                let (a, b) = (self.eval(a)?, self.eval(b)?);
                match op {
                    Binary::Apply => self.apply(a, b),
                    Binary::Equal => self.equal(a, b).map(Val::bool),
                    _ => self.other_binary(*op, a, b),
                }
            }
            Op::Unary(Unary::Not, a) => Ok(Val::bool(!self.test(a)?)),
            Op::And(all) | Op::Or(all) => {
                let decisive = matches!(node.op, Op::Or(_));
                for each in all {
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
                self.slots[*slot as usize] = Some(value);
                Ok(value)
            }
            Op::Let(_, body) | Op::Bind(_, _, body) | Op::Counted(_, body) => {
                self.enter(node).and_then(|()| self.eval(body))
            }
            _ => self.compute_bulky(node),
        }
    }

    #[inline(never)]
    fn other_binary(&mut self, op: Binary, a: Val, b: Val) -> Res<Val> {
        self.binary(op, a, b)
    }

    /// Apart, so that the frame of the common operations stays small.
    #[inline(never)]
    fn compute_bulky(&mut self, node: &Node) -> Res<Val> {
        match &node.op {
            Op::Memo(memo) => self.memoised(memo, false),
            Op::Unary(op, a) => self.eval(a).and_then(|a| self.unary(*op, a)),
            Op::Loop(each) => self.run_loop(each),
            Op::Set(items) => self.eval_all(items).and_then(|mut items| self.set(&mut items)),
            Op::Table(domain, items) => self.eval_all(items).and_then(|items| self.table(*domain, &items)),
            Op::Except(function, update) => self.eval(function).and_then(|old| self.except(old, update, 0)),
            Op::Assign { variable, value, .. } => {
                let (held, value) = (self.read(*variable)?, self.eval(value)?);
                self.equal(held, value).map(Val::bool)
            }
            Op::Pick(variable, set) => {
                let (held, set) = (self.read(*variable)?, self.eval(set)?);
                self.member(held, set).map(Val::bool)
            }
            Op::Enabled(bank, action) => {
                self.frame(bank).fill(None);
                self.solvable(action, bank.len() as u32).map(Val::bool)
            }
            Op::Compose(..) => self.solvable(node, u32::MAX).map(Val::bool),
            Op::Call(routine, arguments) => {
                self.call(*routine, arguments, |this, routine, _| this.eval(&routine.body))
            }
            Op::Native(native, arguments) => match native.run {
                Run::Values(run) => {
                    let values = arguments.iter().map(|argument| self.eval(&argument.body));
                    let values = values.collect::<Res<SmallVec<[Val; 4]>>>()?;
                    run(self, &values)
                }
                Run::Operands(run) => run(self, arguments),
            },
            Op::Fail(failure) => Err(self.raise((**failure).clone())),
            Op::Slot(slot) => self.read(*slot),
            _ => self.eval(node),
        }
    }

    /// Prepares the slots of a `Let`, `Bind` or `Counted` for its body.
    #[inline(always)]
    pub(super) fn enter(&mut self, node: &Node) -> Res<()> {
        match &node.op {
            Op::Let(lazies, _) => lazies.iter().for_each(|&slot| self.slots[slot as usize] = None),
            Op::Counted(probe, _) => self.evaluations[*probe as usize] += 1,
            Op::Bind(slot, value, _) => self.slots[*slot as usize] = Some(self.eval(value)?),
            _ => {}
        }
        Ok(())
    }

    fn eval_all(&mut self, nodes: &[Ref]) -> Res<Vals> {
        let mut values = Vals::new();
        for node in nodes {
            values.push(self.eval(node)?);
        }
        Ok(values)
    }

    #[inline]
    fn read(&mut self, slot: Slot) -> Res<Val> {
        self.slots[slot as usize].ok_or_else(|| self.unset(slot))
    }

    #[cold]
    fn unset(&mut self, slot: Slot) -> Failed {
        match (self.variable_name(slot), &self.failed_argument) {
            (None, Some(failure)) => self.raise((**failure).clone()),
            (name, _) => self.fail_with_help(
                format!("The variable {} is read before it has a value.", name.unwrap_or("here")),
                "Give it a value in an earlier conjunct, with `=` or `\\in` and the variable alone on the left.",
            ),
        }
    }

    /// Applies an operand that is an operator.
    pub fn invoke(&mut self, operator: &Argument, arguments: &[Val]) -> Res<Val> {
        self.tick()?;
        for (&slot, &value) in operator.parameters.iter().zip(arguments) {
            self.slots[slot as usize] = Some(value);
        }
        self.eval(&operator.body)
    }

    #[inline]
    pub(super) fn frame(&mut self, frame: &Range<Slot>) -> &mut [Option<Val>] {
        &mut self.slots[frame.start as usize..frame.end as usize]
    }

    /// Runs `body` with the routine's parameters set. It is also given the caller's frame.
    #[inline]
    pub(super) fn call<T>(
        &mut self,
        routine: u32,
        arguments: &[Ref],
        body: impl FnOnce(&mut Self, &'c Routine, &[Option<Val>]) -> Res<T>,
    ) -> Res<T> {
        self.check_stack()?;
        self.tick()?;
        let Some(routine) = &self.code.routines[routine as usize] else {
            return Err(self.fail("A recursive definition is used while it is being defined."));
        };
        let mut values = SmallVec::<[Option<Val>; 4]>::new();
        for argument in arguments {
            // TLC passes by name, so an argument's error counts only once the parameter is read.
            values.push(match self.eval(argument) {
                Ok(value) => Some(value),
                Err(Failed) if self.is_fatal() => return Err(Failed),
                Err(Failed) => {
                    self.failed_argument = self.failure.take();
                    None
                }
            });
        }
        let saved = Frame::from_slice(self.frame(&routine.frame));
        self.frame(&routine.frame)[..values.len()].copy_from_slice(&values);
        let result = body(self, routine, &saved);
        self.frame(&routine.frame).copy_from_slice(&saved);
        result
    }

    fn except(&mut self, old: Val, update: &Update, depth: usize) -> Res<Val> {
        let Some(step) = update.path.get(depth) else {
            self.slots[update.old as usize] = Some(old);
            return self.eval(&update.value);
        };
        let key = self.eval(step)?;
        if old.is_table() {
            if let Some(at) = self.position(old, key)? {
                let new = self.except(old.items()[at], update, depth + 1)?;
                return self.replace(old, at, new);
            }
        } else if !old.is_function() {
            let shown = self.show(old);
            return Err(
                self.fail(format!("Attempted to apply EXCEPT to a value that is not a function:\n{shown}"))
            );
        } else if self.in_domain(key, old)? {
            let inner = self.apply(old, key)?;
            let new = self.except(inner, update, depth + 1)?;
            return self.symbolic(Kind::Override, &[old, key, new]);
        }
        self.warn(2144, Some(step.span), |this| {
            format!(
                "The EXCEPT was applied to {}, which is not in the domain, so it changes nothing.",
                this.show(key)
            )
        });
        Ok(old)
    }
}
