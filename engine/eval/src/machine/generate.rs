//! The solutions of an initial predicate or an action, depth first and in TLC's order.

use std::ops::Range;

use super::Machine;
use super::eval::Frame;
use crate::failure::Res;
use crate::ir::{Loop, Node, Op, Quantifier, Ref, Shape, Slot};
use crate::word::Val;

/// `true` asks for no more solutions.
pub type Flow = Res<bool>;

/// What is left to do once a formula holds.
type Rest<'r, 'c> = &'r mut dyn FnMut(&mut Machine<'c>) -> Flow;

impl<'c> Machine<'c> {
    /// Calls `rest` for each solution. Variables are without a value again afterwards.
    pub fn generate(&mut self, node: &Node, rest: Rest<'_, 'c>) -> Flow {
        if self.assigns(node) {
            return self.generate_operation(node, rest).map_err(|_| self.unwind(node.span));
        }
        let outer = self.weight;
        let flow = if self.guard(node)? { rest(self) } else { Ok(false) };
        self.weight = outer;
        flow
    }

    /// Once every variable has a value, TLC takes the rest as plain tests.
    #[inline]
    fn assigns(&self, node: &Node) -> bool {
        node.shape == Shape::Generates && self.unassigned > 0
    }

    /// Whether a formula that assigns nothing holds. The weight takes in the number of ways.
    #[inline]
    fn guard(&mut self, node: &Node) -> Res<bool> {
        if node.shape == Shape::Test || self.unassigned == 0 || self.weight == 0 {
            return self.test(node);
        }
        let ways = self.ways(node)?;
        self.weight = self.weight.saturating_mul(ways.max(1));
        Ok(ways > 0)
    }

    fn generate_operation(&mut self, node: &Node, rest: Rest<'_, 'c>) -> Flow {
        match &node.op {
            Op::And(all) => self.conjoin(all, rest),
            Op::Or(all) => {
                for each in all {
                    if self.generate(each, rest)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Op::If(condition, yes, no) => {
                let arm = if self.test(condition)? { yes } else { no };
                self.generate(arm, rest)
            }
            Op::Let(_, body) | Op::Bind(_, _, body) | Op::Lazy(_, body) | Op::Counted(_, body) => {
                self.enter(node)?;
                self.generate(body, rest)
            }
            Op::Memo(memo) => self.generate(&memo.body, rest),
            Op::Loop(each) => {
                let domain = self.eval(&each.domain)?;
                if each.quantifier == Quantifier::Exists {
                    let found =
                        self.each(each.slot, domain, true, |this, _| this.generate(&each.body, rest))?;
                    return Ok(found.is_some());
                }
                let mut elements = self.elements(domain)?.to_vec();
                if let Some(others) = elements.get_mut(1..) {
                    others.reverse();
                }
                self.for_all(each, &elements, rest)
            }
            Op::Assign { variable, value, unchanged } if self.slots[*variable as usize].is_some() => {
                let holds = self.test(node)?;
                if !holds && *unchanged && self.weight > 0 {
                    let name = self.variable_name(*variable).unwrap_or_default();
                    self.warn(2143, Some(value.span), |_| {
                        format!("The variable {name} was changed while it is specified as UNCHANGED.")
                    });
                }
                if holds { rest(self) } else { Ok(false) }
            }
            Op::Assign { variable, value, .. } => {
                let value = self.eval(value)?;
                self.assign(*variable, value, rest)
            }
            Op::Pick(variable, set) if self.slots[*variable as usize].is_none() => {
                let set = self.eval(set)?;
                self.unassigned -= 1;
                let found = self.each(*variable, set, true, |this, _| rest(this));
                self.unassigned += 1;
                self.slots[*variable as usize] = None;
                Ok(found?.is_some())
            }
            Op::Compose(middle, first, second) => self.compose(middle, first, second, rest),
            Op::Call(routine, arguments) => self.call(*routine, arguments, |this, routine, callers| {
                this.generate(&routine.body, &mut |this| {
                    this.preserving(&routine.frame, |this| {
                        this.frame(&routine.frame).copy_from_slice(callers);
                        rest(this)
                    })
                })
            }),
            _ => {
                if self.test(node)? {
                    rest(self)
                } else {
                    Ok(false)
                }
            }
        }
    }

    fn assign(&mut self, variable: Slot, value: Val, rest: Rest<'_, 'c>) -> Flow {
        self.slots[variable as usize] = Some(value);
        self.unassigned -= 1;
        let flow = rest(self);
        self.unassigned += 1;
        self.slots[variable as usize] = None;
        flow
    }

    fn conjoin(&mut self, mut all: &[Ref], rest: Rest<'_, 'c>) -> Flow {
        let outer = self.weight;
        let flow = loop {
            let [first, others @ ..] = all else { break rest(self) };
            if self.assigns(first) {
                break if others.is_empty() {
                    self.generate(first, rest)
                } else {
                    self.generate(first, &mut |this| this.conjoin(others, rest))
                };
            }
            if !self.guard(first)? {
                break Ok(false);
            }
            all = others;
        };
        self.weight = outer;
        flow
    }

    /// Later rounds run inside this one's solutions, so they must leave its slots as they were.
    fn for_all(&mut self, each: &Loop, elements: &[Val], rest: Rest<'_, 'c>) -> Flow {
        let [first, others @ ..] = elements else { return rest(self) };
        self.check_stack()?;
        self.slots[each.slot as usize] = Some(*first);
        self.generate(&each.body, &mut |this| {
            this.preserving(&each.frame, |this| this.for_all(each, others, rest))
        })
    }

    fn preserving(&mut self, frame: &Range<Slot>, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let saved = Frame::from_slice(self.frame(frame));
        let flow = run(self);
        self.frame(frame).copy_from_slice(&saved);
        flow
    }

    fn compose(&mut self, middle: &Range<Slot>, first: &Node, second: &Node, rest: Rest<'_, 'c>) -> Flow {
        let outer = std::mem::replace(&mut self.unassigned, middle.len() as u32);
        self.frame(middle).fill(None);
        let flow = self.generate(first, &mut |this| {
            this.intermediate = this.intermediate.saturating_add(this.weight);
            let inner = std::mem::replace(&mut this.unassigned, outer);
            let flow = this.generate(second, rest);
            this.unassigned = inner;
            flow
        });
        self.unassigned = outer;
        flow
    }

    /// Whether there is any solution, with so many variables to assign.
    pub(super) fn solvable(&mut self, node: &Node, unassigned: u32) -> Res<bool> {
        let outer = (self.unassigned, self.weight);
        (self.unassigned, self.weight) = (unassigned, 0);
        let found = self.generate(node, &mut |_| Ok(true));
        (self.unassigned, self.weight) = outer;
        found
    }

    /// The number of solutions that TLC finds for a formula that assigns nothing.
    pub fn ways(&mut self, node: &Node) -> Res<u32> {
        if node.shape == Shape::Test {
            return self.test(node).map(u32::from);
        }
        if let Some(ways) = self.natively(&node.native_ways) {
            return Ok(ways.payload());
        }
        self.count_ways(node).map_err(|_| self.unwind(node.span))
    }

    /// [`Self::ways`], without a look at the node's own native code.
    pub fn count_ways(&mut self, node: &Node) -> Res<u32> {
        match &node.op {
            Op::And(all) => {
                let mut product = 1u32;
                for each in all {
                    product = product.saturating_mul(self.ways(each)?);
                    if product == 0 {
                        break;
                    }
                }
                Ok(product)
            }
            Op::Or(all) => all.iter().try_fold(0u32, |sum, each| Ok(sum.saturating_add(self.ways(each)?))),
            Op::If(condition, yes, no) => {
                let arm = if self.test(condition)? { yes } else { no };
                self.ways(arm)
            }
            Op::Let(_, body) | Op::Bind(_, _, body) | Op::Lazy(_, body) | Op::Counted(_, body) => {
                self.enter(node).and_then(|()| self.ways(body))
            }
            Op::Memo(memo) => self.memoised(memo, true).map(Val::payload),
            Op::Loop(each) => {
                let domain = self.eval(&each.domain)?;
                self.count_ways_over(each, domain)
            }
            Op::Call(routine, arguments) => {
                self.call(*routine, arguments, |this, routine, _| this.ways(&routine.body))
            }
            _ => self.test(node).map(u32::from),
        }
    }

    pub fn count_ways_over(&mut self, each: &Loop, domain: Val) -> Res<u32> {
        let all = each.quantifier == Quantifier::Forall;
        let mut total = u32::from(all);
        self.each(each.slot, domain, true, |this, _| {
            let ways = this.ways(&each.body)?;
            total = if all { total.saturating_mul(ways) } else { total.saturating_add(ways) };
            Ok(all && total == 0)
        })?;
        Ok(total)
    }
}
