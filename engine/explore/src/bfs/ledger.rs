//! A search's counts, and each worker's share that has yet to be added to them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::finding::Check;
use crate::{ActionCounts, Progress, Totals, Trace, Widths};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub generated: u64,
    pub distinct: u64,
    pub expanded: u64,
    pub initial: u64,
    pub depth: u64,
    pub widths: Widths,
    pub actions: Vec<ActionCounts>,
    pub violations: u64,
    pub walks: u64,
    /// Bytes sent to other hosts.
    pub sent: u64,
    /// Enough to meet the first violation again, since a fault cannot be stored.
    pub(super) first_violation: Option<(Check, Trace)>,
    /// Time in earlier processes.
    pub elapsed: Duration,
}

impl Ledger {
    pub fn new(actions: u32, origin: u64) -> Self {
        let actions = vec![ActionCounts::default(); actions as usize];
        Self { generated: origin, distinct: origin, expanded: origin, actions, ..Self::default() }
    }

    pub fn totals(&self) -> Totals {
        let Self { generated, distinct, initial, depth, walks, .. } = *self;
        Totals { generated, distinct, initial, queued: distinct.saturating_sub(self.expanded), depth, walks }
    }

    /// The part of a report that is counted here.
    pub fn progress(&self) -> Progress {
        Progress {
            totals: self.totals(),
            elapsed_before: self.elapsed,
            widths: self.widths.clone(),
            actions: self.actions.clone(),
            violations: self.violations,
            sent: self.sent,
            ..Progress::default()
        }
    }

    /// Takes in another host's counts.
    pub fn add(&mut self, other: &Self) {
        self.generated += other.generated;
        self.distinct += other.distinct;
        self.expanded += other.expanded;
        self.initial += other.initial;
        self.sent += other.sent;
        self.depth = self.depth.max(other.depth);
        self.widths.add_all(&other.widths);
        for (own, other) in self.actions.iter_mut().zip(&other.actions) {
            own.generated += other.generated;
            own.distinct += other.distinct;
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
        self.walks += std::mem::take(&mut tally.walks);
        self.depth = self.depth.max(tally.longest);
        for action in tally.touched.drain(..) {
            let generated = std::mem::take(&mut tally.generated[action as usize]);
            self.actions[action as usize].generated += generated;
            self.generated += generated;
        }
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    pub expanded: u64,
    /// Initial states generated.
    pub initial: u64,
    /// In a simulation: the walks begun, and the most states in one.
    pub walks: u64,
    pub longest: u64,
    generated: Vec<u64>,
    /// The actions with a count, so that a narrow level does not pay for all the others.
    touched: Vec<u32>,
}

impl Tally {
    pub fn new(actions: u32) -> Self {
        Self { generated: vec![0; actions as usize], ..Self::default() }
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
