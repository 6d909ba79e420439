//! The faults and deadlocks that a search has met: which one it reports, and what a checkpoint must do again.
//!
//! A state that fails its check is not logged. A checkpoint names what led to it as not yet done, so a
//! resumed search meets the same fault, or goes on unharmed if the cause of an error has been removed.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use serde::{Deserialize, Serialize};
use trawl_storage::format::StateBatch;
use trawl_storage::{StateRef, lock};

use super::frontier::Remaining;
use crate::model::{Trace, TraceStep};
use crate::options::OnViolation;
use crate::stats::{LocalStats, SearchStats};

/// The most that a checkpoint lists of the work that has met errors.
const MOST_REDO_BYTES: usize = 1 << 20;

/// The call that failed, on the last state or step of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Check {
    Initial,
    Expand,
    State,
    Step,
    /// An atom of the state graph, which no search can go on without.
    Atom,
}

/// A state that is being expanded.
#[derive(Clone, Copy, Default)]
pub(super) struct Parent {
    pub link: StateRef,
    /// Its chunk's offset in the queue.
    pub offset: u64,
    /// Its index in the pool.
    pub state: u32,
}

impl Parent {
    /// The state at `index` in the chunk that starts with this one.
    #[inline]
    pub fn sibling(self, index: u32) -> Self {
        Self { link: StateRef { index, ..self.link }, state: self.state + index, ..self }
    }
}

/// Of the findings of a level, the least is reported. It depends on no worker, host or timing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Precedence {
    /// First, so that an error never hides a violation.
    pub is_error: bool,
    /// The level of what went wrong. A step that fails is as deep as its target would have been, so it
    /// hides no violation by the steps beside it.
    pub level: u64,
    pub rank: u32,
    /// The states in the trace.
    pub length: u64,
    /// The keys of the state after the parent and of the parent, or 0.
    pub last: u128,
    pub parent: u128,
}

/// Enough for any host to build a finding's trace and to meet its fault.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub precedence: Precedence,
    pub check: Check,
    /// The fault in words. `None` for a deadlock.
    pub message: Option<String>,
    /// The parts of the parent's [`StateRef`], if it has one.
    pub link: Option<(u64, u32)>,
    /// The parent as a chunk, unless another host has it or there is none.
    pub parent: Option<Vec<u8>>,
    /// The state after the parent, if the trace goes on to one.
    pub last: Option<TraceStep>,
}

impl Evidence {
    /// The last states of the trace, which are one or two.
    pub fn tail(&self) -> Vec<&[u8]> {
        self.parent.iter().chain(self.last.iter().map(|last| &last.state)).map(Vec::as_slice).collect()
    }
}

pub(super) struct Finding<F> {
    pub evidence: Evidence,
    /// `None` for a deadlock.
    pub fault: Option<F>,
    pub parent: Option<Parent>,
    /// The last state alone, if it came from another host.
    pub received: Option<StateBatch>,
    /// The last state is new, and so counts as distinct.
    pub is_new: bool,
}

/// The work of this level that has met an error.
struct Redo {
    parents: Vec<(u64, Range<u32>)>,
    received: Vec<StateBatch>,
    /// What those parents have added to the counts.
    counted: LocalStats,
    bytes: usize,
}

/// The violations that the search goes on past.
pub(super) struct Continued<'h, F> {
    pub hook: Option<&'h mut OnViolation<'h, F>>,
    /// Enough to meet the first again, since a fault cannot be stored. If its trace could not be built, this is
    /// only the end of it, as an action before its first state shows.
    pub first: Option<(Check, Trace)>,
    pub first_fault: Option<F>,
}

pub(super) struct Findings<'h, F> {
    pub best: Mutex<Option<Finding<F>>>,
    redo: Mutex<Redo>,
    /// The least offset of a chunk in which a fault was met. The queue must keep it.
    pub oldest_chunk: AtomicU64,
    pub continued: Mutex<Continued<'h, F>>,
    /// How many initial states an earlier enumeration has reported the violations of.
    pub initial_reported: AtomicU64,
}

impl<'h, F> Findings<'h, F> {
    pub fn new(actions: u32, continued: Continued<'h, F>) -> Self {
        let redo =
            Redo { parents: Vec::new(), received: Vec::new(), counted: LocalStats::new(actions), bytes: 0 };
        Self {
            best: Mutex::new(None),
            redo: Mutex::new(redo),
            oldest_chunk: u64::MAX.into(),
            continued: Mutex::new(continued),
            initial_reported: 0.into(),
        }
    }

    pub fn evidence(&self) -> Option<Evidence> {
        lock(&self.best).as_ref().map(|best| best.evidence.clone())
    }

    /// With `first_found`, only what is no error takes the place of an earlier finding, and only of an error.
    pub fn would_take(&self, precedence: Precedence, first_found: bool) -> bool {
        beats(precedence, &lock(&self.best), first_found)
    }

    pub fn offer(&self, finding: Finding<F>, first_found: bool) {
        let mut best = lock(&self.best);
        if beats(finding.evidence.precedence, &best, first_found) {
            *best = Some(finding);
        }
    }

    /// `count` adds what the parent has generated.
    pub fn redo_parent(&self, parent: Parent, count: impl FnOnce(&mut LocalStats)) {
        let (redo, index) = (&mut *lock(&self.redo), parent.link.index);
        match redo.parents.last_mut() {
            _ if redo.bytes > MOST_REDO_BYTES => return,
            Some((offset, states)) if (*offset, states.end) == (parent.offset, index) => states.end += 1,
            _ => {
                redo.parents.push((parent.offset, index..index + 1));
                redo.bytes += size_of::<(u64, Range<u32>)>();
            }
        }
        count(&mut redo.counted);
    }

    /// The work that has met errors cannot be done again to the same effect.
    pub fn forbid_redo(&self) {
        lock(&self.redo).bytes = usize::MAX;
    }

    pub fn redo_received(&self, batch: StateBatch) {
        let mut redo = lock(&self.redo);
        if redo.bytes <= MOST_REDO_BYTES {
            redo.bytes += size_of::<StateBatch>() + batch.states.len() + batch.notes.len();
            redo.received.push(batch);
        }
    }

    /// Whether a checkpoint can say what is left to do. If not, the last one must stay. A model in `lockstep`
    /// has had the effects of the work that would be done again.
    pub fn can_checkpoint(&self, lockstep: bool) -> bool {
        let is_error = lock(&self.best).as_ref().map(|best| best.evidence.precedence.is_error);
        is_error.is_none_or(|is_error| !lockstep && (!is_error || lock(&self.redo).bytes <= MOST_REDO_BYTES))
    }

    /// Puts the work that met faults back into a checkpoint.
    pub fn amend(&self, remaining: &mut Remaining, stats: &mut SearchStats, inbox: &mut Vec<StateBatch>) {
        match &*lock(&self.best) {
            None => {}
            Some(best) if best.evidence.precedence.is_error => {
                let redo = lock(&self.redo);
                remaining.parts.extend(redo.parents.iter().rev().cloned());
                inbox.extend(redo.received.iter().cloned());
                stats.take_back(&redo.counted);
            }
            // The search will end in this level, so the finding that it is to report is enough.
            Some(best) => {
                let part = |parent: Parent| (parent.offset, parent.link.index..parent.link.index + 1);
                remaining.parts.extend(best.parent.map(part));
                inbox.extend(best.received.clone());
                remaining.faulty |= remaining.level > 0;
            }
        }
    }
}

fn beats<F>(new: Precedence, best: &Option<Finding<F>>, first_found: bool) -> bool {
    let best = best.as_ref().map(|best| best.evidence.precedence);
    best.is_none_or(|best| if first_found { best.is_error && !new.is_error } else { new < best })
}
