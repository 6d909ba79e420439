//! ENABLED of an action that constrains a variable and gives it no value, as `UNCHANGED (n \div 2)` or `x' > x` does.
//!
//! Any value may be tried, since one that works proves the action enabled. If none does, that proves nothing, and
//! the result is an error unless another branch is enabled.

use trawl_ir::{Binary, NodeId, Op, Slot};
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
        let mut read = self.waiting().flat_map(|(_, each)| self.env.code.footprint(each.node).slots());
        let free = read.find(|&slot| (start..end).contains(&slot) && self.env.slots[slot as usize].is_none());
        drop(read);
        if let Some(variable) = free {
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
