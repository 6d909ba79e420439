//! The states that one thread holds, each with a hash that is derived from its parent's.

use crate::failure::{Failed, Failure, FailureKind, Res};
use crate::ir::VARIABLES;
use crate::machine::Machine;
use crate::word::{Hash, Mark, Val, hash};

/// What is known of a pooled state.
#[derive(Clone, Copy)]
pub(super) struct Row {
    /// Of the state as it is, before any VIEW or SYMMETRY.
    pub hash: Hash,
    /// The heap holds nothing of it above this.
    pub end: Mark,
    /// The variables in which it differs from its parent, as in `Test::variables`. All, if it has none.
    pub changed: u64,
    pub level: u64,
    pub action: u32,
    pub weight: u32,
}

pub(super) struct Pool {
    pub width: usize,
    values: Vec<Val>,
    pub rows: Vec<Row>,
    pub salts: Vec<Hash>,
    /// The state that is being expanded, with the action at hand, and its variables' terms.
    pub parent: Row,
    parent_at: usize,
    terms: Vec<Hash>,
}

impl Pool {
    pub fn new(width: usize, floor: Mark) -> Self {
        Self {
            width,
            values: Vec::new(),
            rows: Vec::new(),
            salts: (0..width).map(hash::variable_salt).collect(),
            parent: Row { hash: Hash(0, 0), end: floor, changed: 0, level: 0, action: 0, weight: 0 },
            parent_at: 0,
            terms: vec![Hash(0, 0); width],
        }
    }

    #[inline]
    pub fn state(&self, state: u32) -> &[Val] {
        &self.values[state as usize * self.width..][..self.width]
    }

    pub fn push(&mut self, state: &[Val], level: u64, end: Mark) {
        let hash = state
            .iter()
            .zip(&self.salts)
            .fold(Hash(0, 0), |sum, (value, &salt)| sum + hash::mix(salt, value.hash()));
        self.values.extend_from_slice(state);
        self.rows.push(Row { hash, end, changed: u64::MAX, level, action: u32::MAX, weight: 1 });
    }

    /// Chooses the state whose successors are emitted next.
    #[inline]
    pub fn set_parent(&mut self, state: u32) {
        self.parent = self.rows[state as usize];
        self.parent.level += 1;
        self.parent_at = state as usize * self.width;
        for at in 0..self.width {
            self.terms[at] = hash::mix(self.salts[at], self.state(state)[at].hash());
        }
    }

    /// Adds the state that the machine's next variables hold.
    #[inline]
    pub fn emit(&mut self, machine: &mut Machine<'_>) -> Res<()> {
        let (mut hash, mut changed) = (self.parent.hash, 0);
        let first = VARIABLES as usize;
        self.values.reserve(self.width);
        for at in 0..self.width {
            let (old, new) = (machine.slots[first + at], machine.slots[first + self.width + at]);
            let Some(mut value) = new else { return Err(incomplete(machine, first + self.width)) };
            if new != old {
                value = machine.explicit(value)?;
                let term = hash::mix(self.salts[at], value.hash());
                hash = hash - self.terms[at] + term;
                changed |= u64::from(term != self.terms[at]) << at.min(63);
            }
            self.values.push(value);
        }
        machine.floor = machine.arena.mark();
        let weight = machine.weight.saturating_add(std::mem::take(&mut machine.intermediate));
        self.rows.push(Row { hash, end: machine.floor, changed, weight, ..self.parent });
        Ok(())
    }

    /// The same, if the next variables hold only those in `assigned`, of which the last bit stands for all
    /// further ones. The others are unchanged.
    #[inline]
    pub fn emit_assigned(&mut self, machine: &mut Machine<'_>, assigned: u64, weight: u32) -> Res<()> {
        if self.width > 63 {
            let (now, next) = machine.slots[VARIABLES as usize..].split_at_mut(self.width);
            (0..63).filter(|at| assigned >> at & 1 == 0).for_each(|at| next[at] = now[at]);
            machine.weight = weight;
            return self.emit(machine);
        }
        let (mut hash, mut changed, mut rest, first) = (self.parent.hash, 0, assigned, self.values.len());
        self.values.extend_from_within(self.parent_at..self.parent_at + self.width);
        while rest != 0 {
            let at = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            let value = machine.slots[VARIABLES as usize + self.width + at].ok_or(Failed)?;
            if value != self.values[first + at] {
                let value = machine.explicit(value)?;
                let term = hash::mix(self.salts[at], value.hash());
                hash = hash - self.terms[at] + term;
                changed |= u64::from(term != self.terms[at]) << at;
                self.values[first + at] = value;
            }
        }
        machine.floor = machine.arena.mark();
        self.rows.push(Row { hash, end: machine.floor, changed, weight, ..self.parent });
        Ok(())
    }

    pub fn cut(&mut self, states: usize) {
        self.rows.truncate(states);
        self.values.truncate(self.rows.len() * self.width);
    }
}

#[cold]
pub fn incomplete(machine: &mut Machine<'_>, bank: usize) -> Failed {
    let names =
        machine.shared.variables.iter().zip(&machine.slots[bank..]).filter(|(_, value)| value.is_none());
    let names = names.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let (what, help) = if bank == VARIABLES as usize {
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
    machine.raise(Failure { help: Some(help.to_owned()), ..failure })
}
