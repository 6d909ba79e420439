//! ENABLED of an action that constrains a variable and gives it no value, as `UNCHANGED (n \div 2)` or `x' > x` does.
//!
//! Any value may be tried, since one that works proves the action enabled. If none does, that proves nothing, and
//! the result is an error unless another branch is enabled. The exception is a variable that is only compared with
//! integers, for which a few values stand for all.

use trawl_ir::{Binary, NodeId, Op, Slot, Unary};
use trawl_value::{Failed, Failure, Res, Val, ValueKind};

use super::Machine;
use super::generate::{Flow, Rest};

/// Of a set or function, this many parts are looked at.
const MOST_PARTS: usize = 8;
/// Nodes of a conjunct that are searched for values.
const MOST_NODES: usize = 64;
/// No program can spell this model value, so it differs from all their values.
const OTHER: &str = "another value";

impl<'h> Machine<'h> {
    /// Tries likely values for a free variable that the waiting conjuncts read. `failure` is that of the first.
    pub(super) fn guess(&mut self, failure: Box<Failure>, found: Rest<'_, 'h>) -> Flow {
        // Lowering reads each variable of the subscript of `<<A>>_v` as `x' = x'`.
        let reads_subscript = |node| matches!(self.node(node).op, Op::Binary(Binary::Equal, a, b) if a == b);
        if self.env.shared.settings.tlc_refusals && self.waiting().any(|(_, each)| reads_subscript(each.node))
        {
            return Err(self.raise(*failure));
        }
        let (start, end) = self.env.solver.bank;
        let read = self.waiting().flat_map(|(_, each)| self.env.code.footprint(each.node).slots());
        let mut free: Vec<_> = read
            .filter(|&slot| (start..end).contains(&slot) && self.env.slots[slot as usize].is_none())
            .collect();
        free.dedup();
        for &variable in &free {
            if self.is_unsatisfiable(variable)? {
                return Ok(false);
            }
        }
        if let Some(&variable) = free.first() {
            let postpones = self.env.solver.postpones;
            for value in self.likely_values(variable - start)? {
                let Some(left) = self.env.postponed.query.guesses_left.checked_sub(1) else { break };
                self.env.postponed.query.guesses_left = left;
                self.env.slots[variable as usize] = Some(value);
                match self.assigning(variable, |this| this.settle(found)) {
                    Ok(false) => {}
                    Err(Failed) if !self.is_fatal() => self.env.solver.postpones = postpones,
                    flow => return flow,
                }
            }
        }
        self.env.postponed.query.undecided = Some(failure);
        Ok(false)
    }

    /// Whether the waiting conjuncts that only compare the variable with integers contradict each other. Their truth
    /// changes only at those integers, so these, their neighbours and one value that is no integer cover every case.
    fn is_unsatisfiable(&mut self, variable: Slot) -> Res<bool> {
        let (mut bounds, mut tests) = (vec![0], Vec::new());
        let waiting: Vec<_> = self.waiting().map(|(_, each)| (each.node, each.slots.clone())).collect();
        for (node, slots) in waiting {
            if self.env.code.is_pure(node) {
                match self.with_slots(&slots, |this, _| this.only_compares(node, variable, &mut bounds)) {
                    Ok(true) => tests.push((node, slots)),
                    Err(Failed) if self.is_fatal() => return Err(Failed),
                    _ => {}
                }
            }
        }
        let near = bounds.iter().flat_map(|&at: &i32| [at.checked_sub(1), Some(at), at.checked_add(1)]);
        let Some(mut values) = near.map(|at| at.map(Val::int)).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        values.push(self.model_value(OTHER)?);
        'values: for value in values {
            for (node, slots) in &tests {
                self.env.slots[variable as usize] = Some(value);
                let holds = self.with_slots(slots, |this, _| this.test(*node));
                self.env.slots[variable as usize] = None;
                match holds {
                    Ok(true) => {}
                    Ok(false) => continue 'values,
                    Err(Failed) if self.is_fatal() => return Err(Failed),
                    // Only integers have an order.
                    Err(Failed) if !value.is_integer() => continue 'values,
                    Err(Failed) => return Ok(false),
                }
            }
            return Ok(false);
        }
        Ok(true)
    }

    /// Whether a formula reads the variable only to compare it with integers, which it adds to `bounds`.
    fn only_compares(&mut self, id: NodeId, variable: Slot, bounds: &mut Vec<i32>) -> Res<bool> {
        self.check_stack()?;
        let code = self.env.code;
        let is_variable = |node: NodeId| matches!(code[node].op, Op::Slot(slot) if slot == variable);
        let is_order = |op| matches!(op, Binary::Equal | Binary::Less | Binary::LessOrEqual);
        let (other, is_set) = match code[id].op {
            Op::And(_) | Op::Or(_) | Op::If(..) | Op::Unary(Unary::Not, _) | Op::Counted(..) => {
                for &part in code[id].op.operands().iter() {
                    if !self.only_compares(part, variable, bounds)? {
                        return Ok(false);
                    }
                }
                return Ok(true);
            }
            Op::Memo(ref memo) => return self.only_compares(memo.body, variable, bounds),
            Op::Binary(op, a, b) if is_order(op) && is_variable(a) && is_variable(b) => return Ok(true),
            Op::Binary(op, a, b) if is_order(op) && is_variable(a) => (b, false),
            Op::Binary(op, a, b) if is_order(op) && is_variable(b) => (a, false),
            Op::Binary(Binary::In, a, set) if is_variable(a) => (set, true),
            Op::Assign { variable: slot, value, .. } if slot == variable => (value, false),
            Op::Pick(slot, set) if slot == variable => (set, true),
            // The variable has no value yet, so what has one does not depend on it.
            _ => return self.test(id).map(|_| true),
        };
        let value = self.eval(other)?;
        let mentioned = match value.kind() {
            _ if !is_set => std::slice::from_ref(&value),
            ValueKind::Set | ValueKind::Interval => value.items(),
            kind => return Ok(matches!(kind, ValueKind::Naturals | ValueKind::Integers)),
        };
        bounds.extend(mentioned.iter().filter_map(|each| each.as_int()));
        Ok(mentioned.iter().all(|each| each.as_int().is_some()))
    }

    /// The variable's present value, the values that the waiting conjuncts mention, and their neighbours.
    fn likely_values(&mut self, variable: Slot) -> Res<Vec<Val<'h>>> {
        let present = self.env.slots[..self.env.pool.width].get(variable as usize).copied().flatten();
        let other = self.model_value(OTHER)?;
        let mut values: Vec<_> = present.into_iter().chain([other]).collect();
        let waiting: Vec<_> = self.waiting().map(|(_, each)| (each.node, each.slots.clone())).collect();
        for (node, slots) in waiting {
            self.with_slots(&slots, |this, _| this.mentioned(node, &mut values))?;
        }
        values.extend([Val::int(0), Val::FALSE, Val::TRUE, self.sorted_set(&[])?, self.tuple(&[])?]);
        for value in values.clone() {
            let near =
                value.as_int().into_iter().flat_map(|number| [number.checked_add(1), number.checked_sub(1)]);
            values.extend(near.flatten().map(Val::int));
            if matches!(value.kind(), ValueKind::Set | ValueKind::Interval) || value.is_table() {
                values.extend(value.items().iter().take(MOST_PARTS));
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        values.retain(|value| seen.insert(value.hash()));
        // A conjunct may read one part of the variable, or its size.
        for part in values.clone() {
            match present {
                Some(table) if table.is_table() => {
                    if table.kind() == ValueKind::Tuple {
                        values.push(self.extend(table, &[part])?);
                    }
                    for at in 0..table.items().len().min(MOST_PARTS) {
                        values.push(self.replace(table, at, part)?);
                    }
                }
                Some(set) if set.is_set() => match self.insert(set, part) {
                    Err(Failed) if !self.is_fatal() => {}
                    larger => values.push(larger?),
                },
                _ => break,
            }
        }
        Ok(values)
    }

    /// Adds the values of the largest parts of a conjunct that have one.
    fn mentioned(&mut self, conjunct: NodeId, values: &mut Vec<Val<'h>>) -> Res<()> {
        // With each node, whether it lies under a binder. A slot that is bound there holds nothing that may be read.
        let (code, mut pending) = (self.env.code, vec![(conjunct, false)]);
        for next in 0..MOST_NODES {
            let Some(&(id, is_enclosed)) = pending.get(next).filter(|_| code.is_pure(conjunct)) else {
                break;
            };
            match (!is_enclosed || code.footprint(id).is_closed()).then(|| self.eval(id)) {
                Some(Ok(value)) => values.push(value),
                Some(Err(Failed)) if self.is_fatal() => return Err(Failed),
                _ => {
                    let (op, binds) = (&code[id].op, !code[id].op.bound().is_empty());
                    let is_domain = |part| matches!(op, Op::Loop(each) if each.domain == part);
                    pending.extend(
                        op.operands().iter().map(|&part| (part, is_enclosed || (binds && !is_domain(part)))),
                    );
                }
            }
        }
        Ok(())
    }
}
