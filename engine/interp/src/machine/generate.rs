//! The solutions of an initial predicate or an action, depth first and in TLC's order.

use std::ops::Range;

use trawl_ir::{Loop, NodeId, Op, Quantifier, Shape, Slot};
use trawl_value::{Failed, Res, Val};

use super::Machine;

/// `true` asks for no more solutions.
pub(super) type Flow = Res<bool>;

/// What is left to do once a formula holds.
pub(super) type Rest<'r, 'h> = &'r mut dyn FnMut(&mut Machine<'h>) -> Flow;

/// How far the search for an action's solutions has got.
#[derive(Clone, Copy)]
pub struct Solver {
    /// Variables that have yet to get a value.
    pub(super) unassigned: u32,
    /// The number of ways in which the guards passed so far are true. 0 inside ENABLED, which does not count.
    pub weight: u32,
    /// Intermediate states of `\cdot` that no successor has counted yet.
    pub(super) intermediate: u32,
    /// Formulas of this shape and above are followed one solution at a time. Those below only add to the weight,
    /// which is wrong for `Branches` if effects follow, as TLC runs those once for each way.
    followed: Shape,
    /// Whether this is a further way through a formula that has been followed before.
    pub(super) is_repeat: bool,
    /// Whether a conjunct that reads a variable too early is put off. Not once an error is on its way out.
    pub(super) postpones: bool,
    /// The first of the machine's postponed conjuncts that belongs to this formula.
    pub(super) first_postponed: u32,
    /// The first slot that ENABLED assigns, and the one after its last.
    pub(super) bank: (Slot, Slot),
}

impl Default for Solver {
    fn default() -> Self {
        Self {
            unassigned: 0,
            weight: 1,
            intermediate: 0,
            followed: Shape::Generates,
            is_repeat: false,
            postpones: false,
            first_postponed: 0,
            bank: (0, 0),
        }
    }
}

impl<'h> Machine<'h> {
    /// Calls `found` for each way in which the formula gives values to a state's variables, until that returns true.
    pub fn solve(&mut self, node: NodeId, found: Rest<'_, 'h>) -> Flow {
        self.solve_with(node, (self.env.pool.width as u32, 0..0), 1, found)
    }

    /// Whether there is any solution, with so many variables to assign.
    pub(super) fn solvable(&mut self, node: NodeId, unassigned: u32, bank: Range<Slot>) -> Res<bool> {
        let outer = self.env.postponed.open_query();
        let found = self.solve_with(node, (unassigned, bank), 0, &mut |_| Ok(true));
        match (found, self.env.postponed.close_query(outer)) {
            (Ok(false), Some(undecided)) => Err(self.raise(*undecided)),
            _ => found,
        }
    }

    fn solve_with(
        &mut self,
        node: NodeId,
        (unassigned, bank): (u32, Range<Slot>),
        weight: u32,
        found: Rest<'_, 'h>,
    ) -> Flow {
        let followed = if self.env.code.footprint(node).effects.are_ordered() {
            Shape::Branches
        } else {
            Shape::Generates
        };
        let (outer, first_postponed) = (self.env.solver, self.env.postponed.len());
        let (bank, postpones) = ((bank.start, bank.end), true);
        self.env.solver = Solver {
            unassigned,
            weight,
            followed,
            is_repeat: false,
            postpones,
            first_postponed,
            bank,
            ..outer
        };
        let flow = self.generate(node, &mut |this| {
            let flow =
                if this.env.postponed.len() == first_postponed { found(this) } else { this.settle(found) };
            flow.inspect_err(|Failed| this.env.solver.postpones = false)
        });
        self.env.solver = Solver { intermediate: self.env.solver.intermediate, ..outer };
        flow
    }

    /// For a caller that takes an initial predicate conjunct by conjunct, with [`Self::generate`]. None is put off.
    pub fn start_solving(&mut self) {
        self.env.solver = Solver { unassigned: self.env.pool.width as u32, ..Solver::default() };
    }

    /// Calls `rest` for each solution. Variables are without a value again afterwards.
    #[inline(always)]
    pub fn generate(&mut self, node: NodeId, rest: Rest<'_, 'h>) -> Flow {
        if self.is_followed(node) {
            let flow = self.generate_operation(node, rest).map_err(|_| self.unwind_at(node));
            return flow.or_else(|Failed| self.postpone(node, rest));
        }
        let outer = self.env.solver.weight;
        let flow = match self.guard(node) {
            Ok(true) => rest(self),
            Ok(false) => Ok(false),
            Err(Failed) => self.postpone(node, rest),
        };
        self.env.solver.weight = outer;
        flow
    }

    /// Once every variable has a value, TLC takes the rest as plain tests.
    #[inline]
    pub(super) fn is_followed(&self, node: NodeId) -> bool {
        self.node(node).shape >= self.env.solver.followed && self.env.solver.unassigned > 0
    }

    /// Whether a formula that assigns nothing holds. The weight takes in the number of ways.
    #[inline(always)]
    fn guard(&mut self, node: NodeId) -> Res<bool> {
        let Solver { unassigned, weight, .. } = self.env.solver;
        if self.node(node).shape == Shape::Test || unassigned == 0 || weight == 0 {
            return self.test(node);
        }
        let ways = self.ways(node).or_else(|Failed| self.as_plain_test(node))?;
        self.env.solver.weight = weight.saturating_mul(ways.max(1));
        Ok(ways > 0)
    }

    /// Counting the ways of a guard has failed. That is no error if an earlier disjunct or witness decides it.
    #[cold]
    fn as_plain_test(&mut self, node: NodeId) -> Res<u32> {
        if self.is_undefined() { self.test(node).map(u32::from) } else { Err(Failed) }
    }

    /// Generates one disjunct, or the body of `\E` for one element. Once one has held without assigning, the whole
    /// is true, so a later one need have no value.
    #[inline]
    fn alternative(&mut self, [whole, node]: [NodeId; 2], holds: &mut bool, rest: Rest<'_, 'h>) -> Flow {
        let progress = |this: &Self| (this.env.solver.unassigned, this.env.postponed.len());
        let (before, postpones, mut may_fail) = (progress(self), self.env.solver.postpones, *holds);
        let flow = self.generate(node, &mut |this| {
            *holds |= progress(this) == before;
            this.env.postponed.conjuncts[before.1 as usize..]
                .iter_mut()
                .for_each(|each| each.choice = Some(whole));
            rest(this).inspect_err(|Failed| may_fail = false)
        });
        if flow.is_err() && may_fail && self.is_undefined() {
            self.env.solver.postpones = postpones;
            return Ok(false);
        }
        flow
    }

    fn generate_operation(&mut self, id: NodeId, rest: Rest<'_, 'h>) -> Flow {
        if self.node(id).shape == Shape::Branches {
            self.follow_branches(id, rest)
        } else {
            self.generate_parts(id, rest)
        }
    }

    #[inline(always)]
    pub(super) fn generate_parts(&mut self, id: NodeId, rest: Rest<'_, 'h>) -> Flow {
        let (node, is_query) = (self.node(id), self.env.solver.weight == 0);
        match node.op {
            Op::And(ref all) => self.conjoin(all, rest),
            Op::Or(ref all) => {
                let mut holds = false;
                for &each in all {
                    if self.alternative([id, each], &mut holds, rest)? {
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
            Op::Cell { slot, is_let, body } => {
                self.with_cell(slot, is_query || !is_let, |this| this.generate(body, rest), |_| false)
            }
            Op::Thunk { cell, ref bank, body } if is_query || self.kept(cell, bank).is_none() => {
                self.generate(body, rest)
            }
            Op::Force(slot) => {
                let (thunk, mut ways) = (self.read(slot)?, 0);
                let mut count = |_: &mut Self| {
                    ways += 1;
                    Ok(is_query)
                };
                self.in_closure(thunk, Val::TRUE, |this, body| this.generate(body, &mut count))?;
                self.repeat(0..ways, rest)
            }
            Op::Loop(ref each) => {
                let domain = self.eval(each.domain)?;
                if each.quantifier == Quantifier::Exists {
                    let mut holds = false;
                    let found = self.each(each.slot, domain, &mut [], |this, _, _| {
                        this.alternative([id, each.body], &mut holds, rest)
                    })?;
                    return Ok(found.is_some());
                }
                let mut elements = self.elements(domain)?.to_vec();
                if let Some(others) = elements.get_mut(1..) {
                    others.reverse();
                }
                self.for_all(each, &elements, rest)
            }
            Op::Assign { variable, value, unchanged } if self.env.slots[variable as usize].is_some() => {
                let holds = self.test(id)?;
                if !holds && unchanged && !is_query {
                    let (name, _) = self.env.code.module.variable_at(variable).unwrap_or_default();
                    self.warn(2143, Some(self.node(value).span), |_| {
                        format!("The variable {name} was changed while it is specified as UNCHANGED.")
                    });
                }
                if holds { rest(self) } else { Ok(false) }
            }
            Op::Assign { variable, value, .. } => {
                self.env.slots[variable as usize] = Some(self.eval(value)?);
                self.assigning(variable, rest)
            }
            Op::Pick(variable, set) if self.env.slots[variable as usize].is_none() => {
                let set = self.eval(set)?;
                self.assigning(variable, |this| {
                    Ok(this.each(variable, set, &mut [], |this, _, _| rest(this))?.is_some())
                })
            }
            Op::Compose(ref middle, first, second) => self.compose(middle, first, second, rest),
            Op::Call { routine, ref arguments, .. } => {
                self.call(routine, arguments, false, |this, routine, callers| {
                    this.generate(routine.body, &mut |this| {
                        this.preserving(&routine.frame, |this| {
                            this.frame(&routine.frame).copy_from_slice(callers);
                            rest(this)
                        })
                    })
                })
            }
            _ => {
                if self.test(id)? {
                    rest(self)
                } else {
                    Ok(false)
                }
            }
        }
    }

    /// Runs something while the variable counts as assigned, and then takes its value away.
    #[inline]
    pub fn assigning(&mut self, variable: Slot, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.env.solver.unassigned -= 1;
        let flow = run(self);
        self.env.solver.unassigned += 1;
        self.env.slots[variable as usize] = None;
        flow
    }

    /// Runs the rest once for each way in which a formula that assigns nothing holds.
    #[inline(never)]
    fn follow_branches(&mut self, node: NodeId, rest: Rest<'_, 'h>) -> Flow {
        // ENABLED stops at the first solution, before it meets an error in a later branch.
        let is_query = self.env.solver.weight == 0;
        if is_query {
            if !self.test(node)? {
                return Ok(false);
            } else if rest(self)? {
                return Ok(true);
            } else if !self.env.code.is_pure(node) {
                return Ok(false);
            }
        }
        let ways = self.ways(node).or_else(|Failed| self.as_plain_test(node))?;
        self.repeat(u32::from(is_query)..ways, rest)
    }

    #[inline(never)]
    fn repeat(&mut self, ways: Range<u32>, rest: Rest<'_, 'h>) -> Flow {
        let outer = self.env.solver.is_repeat;
        for way in ways {
            self.tick()?;
            self.env.solver.is_repeat = outer || way > 0;
            let flow = rest(self);
            self.env.solver.is_repeat = outer;
            if flow? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn conjoin(&mut self, mut all: &[NodeId], rest: Rest<'_, 'h>) -> Flow {
        let outer = self.env.solver.weight;
        let flow = loop {
            let [first, ref others @ ..] = *all else { break rest(self) };
            if self.is_followed(first) {
                break if others.is_empty() {
                    self.generate(first, rest)
                } else {
                    self.generate(first, &mut |this| this.conjoin(others, rest))
                };
            }
            match self.guard(first) {
                Ok(true) => all = others,
                Ok(false) => break Ok(false),
                Err(Failed) => break self.postpone(first, &mut |this| this.conjoin(others, rest)),
            }
        };
        self.env.solver.weight = outer;
        flow
    }

    /// Later rounds run inside this one's solutions, so they must leave its slots as they were.
    fn for_all(&mut self, each: &Loop, elements: &[Val<'h>], rest: Rest<'_, 'h>) -> Flow {
        let [first, others @ ..] = elements else { return rest(self) };
        self.check_stack()?;
        self.env.slots[each.slot as usize] = Some(*first);
        self.generate(each.body, &mut |this| {
            this.preserving(&each.frame, |this| this.for_all(each, others, rest))
        })
    }

    fn compose(&mut self, middle: &Range<Slot>, first: NodeId, second: NodeId, rest: Rest<'_, 'h>) -> Flow {
        let outer = std::mem::replace(&mut self.env.solver.unassigned, middle.len() as u32);
        // The second action starts from what the first has assigned, so the first can put nothing off.
        let mut postpones = std::mem::take(&mut self.env.solver.postpones);
        self.frame(middle).fill(None);
        let flow = self.generate(first, &mut |this| {
            let solver = &mut this.env.solver;
            solver.intermediate = solver.intermediate.saturating_add(solver.weight);
            let inner = std::mem::replace(&mut solver.unassigned, outer);
            solver.postpones = postpones;
            let flow = this.generate(second, rest);
            postpones = std::mem::take(&mut this.env.solver.postpones);
            this.env.solver.unassigned = inner;
            flow
        });
        (self.env.solver.unassigned, self.env.solver.postpones) = (outer, postpones);
        flow
    }

    /// The number of solutions that TLC finds for a formula that assigns nothing.
    pub fn ways(&mut self, node: NodeId) -> Res<u32> {
        if self.node(node).shape == Shape::Test {
            return self.test(node).map(u32::from);
        }
        if let Some(ways) = self.natively(node, |island| island.ways) {
            return Ok(ways.payload());
        }
        self.count_ways(node).map_err(|_| self.unwind_at(node))
    }

    /// As an integer word.
    pub(super) fn ways_as_value(&mut self, node: NodeId) -> Res<Val<'h>> {
        self.ways(node).map(|ways| Val::int(ways as i32))
    }

    /// [`Self::ways`], without a look at the node's own native code.
    pub fn count_ways(&mut self, id: NodeId) -> Res<u32> {
        let node = self.node(id);
        match node.op {
            Op::And(ref all) => {
                let mut product = 1u32;
                for &each in all {
                    product = product.saturating_mul(self.ways(each)?);
                    if product == 0 {
                        break;
                    }
                }
                Ok(product)
            }
            Op::Or(ref all) => {
                all.iter().try_fold(0u32, |sum, &each| Ok(sum.saturating_add(self.ways(each)?)))
            }
            Op::If(condition, yes, no) => {
                let arm = if self.test(condition)? { yes } else { no };
                self.ways(arm)
            }
            Op::Let(_, body) | Op::Bind(_, _, body) | Op::Lazy(_, body) | Op::Counted(_, body) => {
                self.enter(node).and_then(|()| self.ways(body))
            }
            Op::Cell { slot, is_let, body } => {
                self.with_cell(slot, !is_let, |this| this.ways(body), |_| false)
            }
            Op::Thunk { cell, ref bank, body } if self.kept(cell, bank).is_none() => self.ways(body),
            Op::Memo(ref memo) => self.memoised(memo, true).map(Val::payload),
            Op::Loop(ref each) => {
                let (domain, all) = (self.eval(each.domain)?, each.quantifier == Quantifier::Forall);
                let mut total = u32::from(all);
                self.each(each.slot, domain, &mut [], |this, _, _| {
                    let ways = this.ways(each.body)?;
                    total = if all { total.saturating_mul(ways) } else { total.saturating_add(ways) };
                    Ok(all && total == 0)
                })?;
                Ok(total)
            }
            Op::Call { routine, ref arguments, is_tail } => {
                self.call_for_value(routine, arguments, is_tail, Self::ways_as_value).map(Val::payload)
            }
            _ => self.test(id).map(u32::from),
        }
    }
}
