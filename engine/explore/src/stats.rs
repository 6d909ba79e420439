//! A search's counts, and each worker's part that has yet to be added to them.

use std::time::Duration;

use trawl_storage::Seen;

use crate::model::{Successor, Totals};
use crate::outcome::{ActionCounts, Progress, Widths};

#[derive(Clone, Default)]
pub(crate) struct SearchStats {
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
    /// Time in earlier processes.
    pub elapsed: Duration,
}

impl SearchStats {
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

    /// Takes out the counts of expansions that a resumed search will do again.
    pub fn take_back(&mut self, local: &LocalStats) {
        self.expanded -= local.expanded;
        for (own, generated) in self.actions.iter_mut().zip(&local.generated) {
            own.generated -= generated;
            self.generated -= generated;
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

    /// Counts the candidates that have proved new, while `level` is being expanded.
    pub fn count_settled(&mut self, seen: &mut Seen, level: u64) {
        for (level, new) in (level..).zip(seen.take_new_counts()) {
            self.found(level, new.into_iter().enumerate());
        }
    }

    pub fn absorb(&mut self, local: &mut LocalStats) {
        self.expanded += std::mem::take(&mut local.expanded);
        self.generated += std::mem::take(&mut local.initial);
        self.walks += std::mem::take(&mut local.walks);
        self.depth = self.depth.max(local.longest);
        for action in local.touched.drain(..) {
            let generated = std::mem::take(&mut local.generated[action as usize]);
            self.actions[action as usize].generated += generated;
            self.generated += generated;
        }
    }
}

#[derive(Default)]
pub(crate) struct LocalStats {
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

impl LocalStats {
    pub fn new(actions: u32) -> Self {
        Self { generated: vec![0; actions as usize], ..Self::default() }
    }

    #[inline]
    pub fn count(&mut self, successors: &[Successor]) {
        successors.iter().for_each(|successor| self.count_action(successor.action, successor.weight.into()));
    }

    /// Adds the states that `other` has counted as generated.
    pub fn add_generated(&mut self, other: &Self) {
        other.touched.iter().for_each(|&action| self.count_action(action, other.generated[action as usize]));
    }

    #[inline(always)]
    fn count_action(&mut self, action: u32, states: u64) {
        let generated = &mut self.generated[action as usize];
        if *generated == 0 {
            self.touched.push(action);
        }
        *generated += states;
    }
}
