//! A search's counts, and each worker's share that has yet to be added to them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::finding::Check;
use crate::{ActionCounts, Totals, Trace, Widths};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub generated: u64,
    pub distinct: u64,
    pub expanded: u64,
    pub initial: u64,
    pub depth: u64,
    pub widths: Widths,
    pub actions: Vec<ActionCounts>,
    pub violations: u64,
    /// Enough to meet the first violation again, since a fault cannot be stored.
    pub first_violation: Option<(Check, Trace)>,
    /// Time in earlier processes.
    pub elapsed: Duration,
}

impl Ledger {
    pub fn new(actions: u32, origin: u64) -> Self {
        let actions = vec![ActionCounts::default(); actions as usize];
        Self { generated: origin, distinct: origin, expanded: origin, actions, ..Self::default() }
    }

    pub fn totals(&self) -> Totals {
        let Self { generated, distinct, initial, depth, .. } = *self;
        Totals {
            generated,
            distinct,
            initial,
            queued: distinct.saturating_sub(self.expanded),
            depth,
            walks: 0,
        }
    }

    /// Counts new states by the action that found them. That of an initial state is out of range.
    pub fn found(&mut self, level: u64, by_action: impl Iterator<Item = (usize, u64)>) {
        let mut states = 0;
        for (action, count) in by_action {
            states += count;
            if let Some(counts) = self.actions.get_mut(action) {
                counts.distinct += count;
            }
        }
        if states > 0 {
            self.distinct += states;
            self.initial += if level == 1 { states } else { 0 };
            self.depth = self.depth.max(level);
            self.widths.add(level, states);
        }
    }

    pub fn absorb(&mut self, tally: &mut Tally) {
        self.expanded += std::mem::take(&mut tally.expanded);
        self.generated += std::mem::take(&mut tally.initial);
        for action in tally.touched.drain(..) {
            let generated = std::mem::take(&mut tally.generated[action as usize]);
            self.actions[action as usize].generated += generated;
            self.generated += generated;
        }
    }
}

pub(super) struct Tally {
    pub expanded: u64,
    /// Initial states generated.
    pub initial: u64,
    generated: Vec<u64>,
    /// The actions with a count, so that a narrow level does not pay for all the others.
    touched: Vec<u32>,
}

impl Tally {
    pub fn new(actions: u32) -> Self {
        Self { expanded: 0, initial: 0, generated: vec![0; actions as usize], touched: Vec::new() }
    }

    #[inline]
    pub fn count(&mut self, successors: &[crate::Successor]) {
        for successor in successors {
            let generated = &mut self.generated[successor.action as usize];
            if *generated == 0 {
                self.touched.push(successor.action);
            }
            *generated += u64::from(successor.weight);
        }
    }
}
