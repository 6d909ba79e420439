//! Traces the branches of actions and of predicates.
//!
//! Branches that share one path of the trie cost one walk, but need a path for each combination of what they read.
//! So they start as one, and get a fork once they have needed many paths. Those over a set's members always do.

use std::ops::Range;

use trawl_ir::{Loop, NodeId, Op, Quantifier, Shape, Slot, Unary};
use trawl_value::{Hash, Val, hash};

use super::{Merged, Origin, Solution, Stop, Trace, Tracer};
use crate::packed::dependencies::{Branch, NO_BRANCHES};
use crate::packed::projection::IDENTITY;
use crate::packed::trie::Target;

/// Branches get a fork once tracing them as one has taken this many steps of fuel, where a trace takes one at least.
const MOST_SPENT: u8 = 96;
const FUEL_STEP: u32 = 256;

/// `true` asks for no more solutions.
type Flow = Trace<bool>;
type Rest<'r, 'a, 'h> = &'r mut dyn FnMut(&mut Tracer<'a, 'h>) -> Flow;

impl<'a, 'h> Tracer<'a, 'h> {
    /// Runs something, and then forgets what it depended on.
    fn scoped(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (reads, lazies) = (self.reads, self.lazies.len());
        let flow = run(self);
        self.lazies.truncate(lazies);
        // ENABLED's answer depends on every branch that it tried.
        self.reads = if self.is_query { self.reads } else { reads };
        flow
    }

    /// Completes the path from an edge.
    pub(super) fn branch(&mut self, edge: u32, run: Rest<'_, 'a, 'h>) -> Flow {
        self.reading.state.fit(self.reading.dictionary);
        let found = (!self.is_predicate).then_some(&mut self.skipped);
        if let Some(has_stopped) = self.tries.walk(&mut self.reading, edge as usize, found) {
            return Ok(has_stopped);
        }
        let (outer, known, first) =
            (std::mem::replace(&mut self.at, edge), self.known.len(), self.solutions.len());
        let assignments = (self.site.take(), self.is_factoring, self.factors.len());
        let has_stopped = self.scoped(run)?;
        (self.site, self.is_factoring) = (assignments.0, assignments.1);
        self.factors.truncate(assignments.2);
        let found = self.first_solution + first..self.first_solution + self.solutions.len();
        match self.tries.edges[self.at as usize].target {
            Target::Missing if found.is_empty() && !has_stopped => {
                _ = self.tries.point(self.at, Target::Nothing, 0..0)
            }
            Target::Missing => _ = self.tries.point(self.at, Target::Found, found),
            // Only a nested trie was incomplete.
            Target::Nothing | Target::Found => self.solutions.truncate(first),
            Target::Fork | Target::Members => {}
            _ => return Err(Stop::Failed),
        }
        (self.at, self.placed) = (outer, self.solutions.len());
        self.known.truncate(known);
        Ok(has_stopped)
    }

    fn make_fork(&mut self, edge: u32, count: usize) {
        let first = self.tries.allocate(count) as usize;
        let branches = if self.is_predicate { self.tries.dependencies.add_fork(count) } else { NO_BRANCHES };
        self.tries.point(edge, Target::Fork, first..first + count).projection = branches;
    }

    /// Runs each of so many branches.
    fn branches(&mut self, count: usize, run: &mut dyn FnMut(&mut Self, usize) -> Flow) -> Flow {
        let (outer, fuel) = (self.merged, self.fuel);
        if count > 1 && outer.is_none() && !self.is_query {
            let edge = self.tries.edges[self.at as usize];
            if edge.spent >= MOST_SPENT && edge.target != Target::Fork {
                self.make_fork(self.at, count);
            }
            let edge = self.tries.edges[self.at as usize];
            if edge.target == Target::Fork && edge.range().len() == count {
                let mut flows = (0..count).map(|at| {
                    self.branch(edge.first + at as u32, &mut |this| {
                        this.begun = Some(Branch::OfFork(edge.projection + at as u32));
                        run(this, at)
                    })
                });
                return flows.find(|flow| !matches!(flow, Ok(false))).unwrap_or(Ok(false));
            }
            self.merged = Some(Merged { edge: self.at, count });
        }
        let mut flows = (0..count).map(|at| self.scoped(|this| run(this, at)));
        let flow = flows.find(|flow| !matches!(flow, Ok(false))).unwrap_or(Ok(false));
        if let (Some(Merged { edge, .. }), None) = (std::mem::replace(&mut self.merged, outer), outer) {
            let (spent, more) =
                (&mut self.tries.edges[edge as usize].spent, 1 + (fuel - self.fuel) / FUEL_STEP);
            *spent = spent.saturating_add(more.try_into().unwrap_or(u8::MAX));
        }
        flow
    }

    /// Runs a branch for each element of a loop. With `neutral`, the body's value that ends a branch.
    fn each(&mut self, each: &Loop, neutral: bool, run: Rest<'_, 'a, 'h>) -> Flow {
        let code = self.reading.machine.env.code;
        let mut domain = each.domain;
        while let Op::Lazy(_, body) = code[domain].op {
            domain = body;
        }
        domain = if let Op::Memo(memo) = &code[domain].op { memo.body } else { domain };
        // A predicate may stop before it has tried each element, whose error the filter would have raised.
        let filter = match &code[domain].op {
            Op::Loop(inner) if inner.quantifier == Quantifier::Filter && !self.is_predicate => Some(inner),
            _ => None,
        };
        let source = self.eval(filter.map_or(each.domain, |filter| filter.domain))?;
        let Some(part) =
            self.entries_of(source.1).filter(|&part| !self.is_query && self.is_unchanged(part, source.0))
        else {
            let domain = if filter.is_some() { self.eval(each.domain)? } else { source };
            let elements = self.elements(each, domain, Some(neutral))?.ok_or(Stop::Failed)?;
            return self.branches(elements.len(), &mut |this, at| {
                this.bind(each.slot, (elements[at], Origin::Known));
                run(this)
            });
        };
        if let Some(Merged { edge, count }) = self.merged {
            self.make_fork(edge, count);
            return Err(Stop::Again);
        }
        self.expect_table(Target::Members, (part as u16, IDENTITY))?;
        for &element in source.0.items() {
            let cell =
                self.reading.dictionary.entry(self.reading.machine, part, element).ok_or(Stop::Failed)?;
            let index = self.reading.dictionary.cells[cell as usize].index;
            let branch = Branch::OfMembers(self.tries.edges[self.at as usize].projection, index);
            let edge = self.tries.insert(self.at, index);
            let has_stopped = self.branch(edge, &mut |this| {
                this.begun = Some(branch);
                this.depend_on(cell);
                if let Some(filter) = filter {
                    this.bind(filter.slot, (element, Origin::Known));
                    if !this.test(filter.body)? {
                        return Ok(false);
                    }
                }
                this.bind(each.slot, (element, Origin::Known));
                run(this)
            })?;
            if has_stopped {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a set has the state's own members of a part. It can differ only in entries that have been read.
    fn is_unchanged(&mut self, part: u32, set: Val<'h>) -> bool {
        let mut members = Vec::new();
        self.reading.state.fit(self.reading.dictionary);
        self.reading.state.sorted_members(self.reading.dictionary, part, &mut members);
        let keys = members.iter().filter_map(|&cell| self.reading.dictionary.cells[cell as usize].key);
        members.len() == set.items().len() && keys.zip(set.items()).all(|(key, &item)| key.same(item))
    }

    /// Looks for a branch in which a predicate does not have the expected value.
    pub(super) fn refute(&mut self, node: NodeId, expected: bool) -> Flow {
        let op = &self.reading.machine.env.code[node].op;
        self.spend()?;
        if let Some(branch) = self.begun.take() {
            self.note_dependencies(branch, node);
        }
        if self.is_settled(node) {
            return Ok(self.test(node)? != expected);
        } else if let Some(body) = self.enter(node)? {
            return self.refute(body, expected);
        }
        match op {
            Op::And(all) | Op::Or(all) if matches!(op, Op::And(_)) == expected => {
                self.branches(all.len(), &mut |this, at| this.refute(all[at], expected))
            }
            Op::And(all) | Op::Or(all) if let [earlier @ .., last] = &all[..] => {
                for &each in earlier {
                    if self.test(each)? == expected {
                        return Ok(false);
                    }
                }
                self.refute(*last, expected)
            }
            Op::If(condition, yes, no) => {
                let arm = if self.test(*condition)? { yes } else { no };
                self.refute(*arm, expected)
            }
            Op::Unary(Unary::Not, operand) => self.refute(*operand, !expected),
            Op::Loop(each)
                if each.quantifier == if expected { Quantifier::Forall } else { Quantifier::Exists } =>
            {
                self.each(each, expected, &mut |this| this.refute(each.body, expected))
            }
            _ => Ok(self.test(node)? != expected),
        }
    }

    fn note_dependencies(&mut self, branch: Branch, node: NodeId) {
        let (code, width) = (self.reading.machine.env.code, self.reading.dictionary.layout.variables);
        // The footprint does not say which cells such a name stands for.
        let is_alias = |&slot: &Slot| slot as usize >= width && self.origins[slot as usize] != Origin::Known;
        if !code.footprint(node).slots().iter().any(is_alias) {
            self.tries.dependencies.note(branch, self.reads | self.signature_of(node));
        }
    }

    pub(super) fn is_enabled(&mut self, bank: &Range<Slot>, action: NodeId) -> Flow {
        self.reading.machine.env.slots[bank.start as usize..bank.end as usize].fill(None);
        let outer = (self.unassigned, self.is_query);
        (self.unassigned, self.is_query) = (bank.len() as u32, true);
        let flow = self.generate(action, &mut |_| Ok(true));
        (self.unassigned, self.is_query) = outer;
        flow
    }

    /// Notes the state that the next variables hold.
    pub(super) fn emit(&mut self) -> Flow {
        // Each solution is put together from all of the factors.
        self.fuel = self.fuel.checked_sub(self.factors.len() as u32).ok_or(Stop::Failed)?;
        let (machine, mut sum) = (&mut *self.reading.machine, Hash(0, 0));
        let width = machine.env.pool.width;
        for at in 0..width {
            let value = machine.env.slots[width + at].ok_or(Stop::Failed)?;
            sum = sum + hash::mix(hash::variable_salt(at), machine.explicit(value)?.hash());
        }
        self.solutions.push(Solution { hash: sum, reads: self.reads, site: self.site });
        Ok(false)
    }

    /// Calls `rest` for each solution, in the interpreter's order.
    pub(super) fn generate(&mut self, node: NodeId, rest: Rest<'_, 'a, 'h>) -> Flow {
        let code = self.reading.machine.env.code;
        self.spend()?;
        let is_open = |this: &Self, slot: Slot| this.reading.machine.env.slots[slot as usize].is_none();
        let holds = match code[node].op {
            _ if self.unassigned == 0 => self.test(node)?,
            _ if code[node].shape != Shape::Generates && self.is_query => self.test(node)?,
            _ if code[node].shape != Shape::Generates => self.holds_in_some_way(node)?,
            _ if let Some(body) = self.enter(node)? => return self.generate(body, rest),
            Op::Lazy(_, body) => return self.generate(body, rest),
            Op::And(ref all) => return self.conjoin(all, rest),
            Op::Or(ref all) => return self.branches(all.len(), &mut |this, at| this.generate(all[at], rest)),
            Op::If(condition, yes, no) => {
                let arm = if self.test(condition)? { yes } else { no };
                return self.generate(arm, rest);
            }
            Op::Loop(ref each) if each.quantifier == Quantifier::Exists => {
                return self.each(each, false, &mut |this| this.generate(each.body, rest));
            }
            Op::Assign { variable, value, .. } if is_open(self, variable) => {
                if self.is_factored(node) {
                    let value = self.factored(variable, value)?;
                    return self.give(variable, value, rest);
                }
                let value = self.storable(value)?;
                return self.assign(variable, value, rest);
            }
            Op::Pick(variable, set) if is_open(self, variable) => {
                let set = self.known(set)?;
                let elements = self.list(set)?.ok_or(Stop::Failed)?;
                let pick =
                    &mut |this: &mut Self, at| this.assign(variable, (elements[at], Origin::Known), rest);
                return self.branches(elements.len(), pick);
            }
            Op::Assign { .. } | Op::Pick(..) => self.test(node)?,
            _ => return Err(Stop::Failed),
        };
        if holds { rest(self) } else { Ok(false) }
    }

    fn conjoin(&mut self, all: &[NodeId], rest: Rest<'_, 'a, 'h>) -> Flow {
        let [first, others @ ..] = all else { return rest(self) };
        self.generate(*first, &mut |this| this.conjoin(others, rest))
    }

    fn assign(&mut self, variable: Slot, mut value: (Val<'h>, Origin), rest: Rest<'_, 'a, 'h>) -> Flow {
        if !self.is_query {
            let part = Origin::Part(variable - self.reading.machine.env.pool.width as u32);
            value = (self.overwrite(part, value)?, part);
        }
        self.give(variable, value, rest)
    }

    fn give(&mut self, variable: Slot, value: (Val<'h>, Origin), rest: Rest<'_, 'a, 'h>) -> Flow {
        self.bind(variable, value);
        self.unassigned -= 1;
        let flow = rest(self);
        self.unassigned += 1;
        self.reading.machine.env.slots[variable as usize] = None;
        flow
    }
}
