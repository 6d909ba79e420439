//! Adding the state that an action has assigned to the pool.

use trawl_value::{Failed, Failure, FailureKind, Res, Val, hash};

use super::Machine;
use crate::pool::Row;

impl<'h> Machine<'h> {
    /// Adds the state that the next variables hold.
    #[inline]
    pub fn emit(&mut self) -> Res<()> {
        let solver = &mut self.env.solver;
        let (weight, is_repeat) =
            (solver.weight.saturating_add(std::mem::take(&mut solver.intermediate)), solver.is_repeat);
        let width = self.env.pool.width;
        let (mut row, first) = self.start_successor(weight);
        for at in 0..width {
            let value = self.env.slots[width + at].ok_or_else(|| self.incomplete(width))?;
            self.change(&mut row, first, at, value)?;
        }
        self.finish_successor(row);
        if is_repeat {
            self.env.pool.merge_last();
        }
        Ok(())
    }

    /// For native code: the same, if the next variables hold only those in `assigned`, of which the last bit
    /// stands for all further ones. The others are unchanged. It gives up if the pool is full.
    #[inline]
    pub fn emit_assigned(&mut self, mut assigned: u64, weight: u32) -> Res<()> {
        let width = self.env.pool.width;
        if self.env.pool.is_full(self.arena.mark()) {
            return Err(Failed);
        } else if width > 63 {
            let (now, next) = self.env.slots.split_at_mut(width);
            (0..63).filter(|at| assigned >> at & 1 == 0).for_each(|at| next[at] = now[at]);
            self.env.solver.weight = weight;
            return self.emit();
        }
        let (mut row, first) = self.start_successor(weight);
        while assigned != 0 {
            let at = assigned.trailing_zeros() as usize;
            assigned &= assigned - 1;
            let value = self.env.slots[width + at].ok_or(Failed)?;
            self.change(&mut row, first, at, value)?;
        }
        self.finish_successor(row);
        Ok(())
    }

    /// Copies the parent. Returns the row so far, and the index of its first value.
    #[inline(always)]
    fn start_successor(&mut self, weight: u32) -> (Row, usize) {
        let inner = self.env.code.module.action_slot.and_then(|slot| self.env.slots[slot as usize]);
        let pool = &mut self.env.pool;
        let first = pool.values.len();
        pool.values.extend_from_within(pool.parent_at..pool.parent_at + pool.width);
        (Row { changed: 0, weight, inner: inner.map_or(0, Val::payload), ..pool.parent }, first)
    }

    #[inline(always)]
    fn change(&mut self, row: &mut Row, first: usize, at: usize, value: Val<'h>) -> Res<()> {
        if value != self.env.pool.values[first + at] {
            let (value, pool) = (self.explicit(value)?, &mut self.env.pool);
            let term = hash::mix(pool.salts[at], value.hash());
            row.hash = row.hash - pool.terms[at] + term;
            row.changed |= u64::from(term != pool.terms[at]) << at.min(63);
            pool.values[first + at] = value;
        }
        Ok(())
    }

    #[inline(always)]
    fn finish_successor(&mut self, row: Row) {
        let end = self.arena.mark();
        self.env.pool.rows.push(Row { end, ..row });
    }

    /// Raises the failure that some variables of the bank that starts at this slot have no value.
    #[cold]
    pub fn incomplete(&mut self, bank: usize) -> Failed {
        let names = self
            .env
            .code
            .module
            .variables
            .iter()
            .zip(&self.env.slots[bank..])
            .filter(|(_, value)| value.is_none());
        let names = names.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let (what, help) = if bank == 0 {
            (
                "The initial state is not completely specified by the initial predicate",
                "Give each variable a value, as in `x = 0`.",
            )
        } else {
            (
                "Successor state is not completely specified by the next-state action",
                "Give each a value, as in `x' = 0`, or list it under UNCHANGED.",
            )
        };
        let failure = Failure::new(
            FailureKind::Incomplete,
            format!("{what}. The following variables are not assigned: {names}."),
            None,
        );
        self.raise(Failure { help: Some(help.to_owned()), ..failure })
    }
}
