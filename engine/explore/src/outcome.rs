//! What a search tells its caller, on the way and at the end.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::model::{Totals, Trace};

/// The end of a search.
#[derive(Clone, Debug)]
pub struct Outcome<F> {
    /// What it found.
    pub ending: Ending<F>,
    /// The figures at the end.
    pub progress: Progress,
}

impl<F> Outcome<F> {
    /// Why the ending's trace is empty, if it could not be built.
    pub fn missing_trace(&self) -> Option<&str> {
        self.progress.notices.iter().rev().find_map(|notice| match notice {
            Notice::TraceMissing { why } => Some(why.as_str()),
            _ => None,
        })
    }
}

/// Why a search ended. A trace is empty if it could not be built: see [`Outcome::missing_trace`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending<F> {
    /// Every reachable state was expanded and nothing is wrong.
    Complete,
    /// The stop flag was set. An exhaustive search has left a checkpoint.
    Stopped,
    /// A search that may leave states out has reached its bound, and found nothing wrong.
    Bounded,
    /// The model asked to end the search.
    EndedByModel,
    /// A check failed. A search that went on past violations ends with the first of them, which its
    /// callback has seen already.
    Fault {
        /// What failed.
        fault: F,
        /// It ends in the state or step that failed, and is empty if there is none.
        trace: Trace,
    },
    /// A state has no successor.
    Deadlock {
        /// It ends in that state.
        trace: Trace,
    },
    /// A fair behaviour violates a temporal property.
    Liveness {
        /// An index into [`Liveness::properties`](crate::Liveness::properties).
        property: usize,
        /// A lasso.
        trace: Trace,
    },
}

impl<F> Ending<F> {
    /// A fault, or with `None` a deadlock.
    pub(crate) fn of(fault: Option<F>, trace: Trace) -> Self {
        match fault {
            Some(fault) => Self::Fault { fault, trace },
            None => Self::Deadlock { trace },
        }
    }
}

/// What a complete search says of a CTL formula.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// In every initial state.
    pub holds: bool,
    /// In at least one initial state.
    pub holds_in_any: bool,
    /// How many reachable states it holds in.
    pub satisfying: u64,
    /// A witness if the formula holds, else a counterexample, where one path can be either.
    pub path: Option<Trace>,
}

/// How far a search is.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// What it is doing.
    pub phase: Phase,
    /// The counts of all hosts.
    pub totals: Totals,
    /// A guess at the distinct states that this host has found and not yet compared with those on disk.
    pub unsettled: u64,
    /// The totals in the checkpoint that this process began from, if it did. Rates start here.
    pub resumed: Option<Totals>,
    /// Time in this process.
    pub elapsed: Duration,
    /// Time in earlier processes, up to the checkpoint that this one began from.
    pub elapsed_before: Duration,
    /// Time that this process took to number and load the complete state graph, for liveness.
    pub numbering: Duration,
    /// Time that it then took to search that graph for cycles.
    pub cycle_search: Duration,
    /// The most workers that this host runs.
    pub workers: usize,
    /// Resident bytes of the process.
    pub memory: u64,
    /// Bytes of bulk data in the run directory.
    pub disk: u64,
    /// The most that `disk` has been.
    pub peak_disk: u64,
    /// Fingerprints in RocksDB.
    pub spilled: u64,
    /// Bytes that hosts have sent each other.
    pub sent: u64,
    /// Checkpoints that this process has made durable.
    pub checkpoints: u64,
    /// When it made the last one durable.
    pub last_checkpoint: Option<SystemTime>,
    /// Distinct states by level.
    pub widths: Widths,
    /// By action number.
    pub actions: Vec<ActionCounts>,
    /// Violations that the search went on past, in earlier processes too.
    pub violations: u64,
    /// All so far, oldest first.
    pub notices: Vec<Notice>,
}

impl Progress {
    /// Distinct states in the checkpoint that this process began from, else 0.
    pub fn resumed_at(&self) -> u64 {
        self.resumed.map_or(0, |totals| totals.distinct)
    }

    /// A bound on the chance that two of the distinct states share a fingerprint.
    pub fn collision_probability(&self) -> f64 {
        ((self.totals.distinct as f64).powi(2) / 2f64.powi(81)).min(1.0)
    }
}

/// What a search is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// Enumerating and checking the initial states.
    #[default]
    InitialStates,
    /// Generating and checking successors.
    Expanding,
    /// Comparing candidates with the fingerprints on disk, or moving fingerprints there.
    Settling,
    /// Searching the state graph, as for liveness.
    Analysing,
}

/// The coverage of one action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActionCounts {
    /// States that it generated, duplicates included.
    pub generated: u64,
    /// Distinct states that this action found first.
    pub distinct: u64,
}

/// Distinct states by level, in bounded room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Widths {
    /// Entry `i` is the sum over the [`Self::levels_per_entry`] levels from `i * levels_per_entry + 1` on.
    pub states: Vec<u64>,
    pub(crate) halvings: u32,
}

impl Widths {
    const ENTRIES: u64 = 1024;

    /// 1 up to a depth of 1,024.
    pub fn levels_per_entry(&self) -> u64 {
        1 << self.halvings
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        while self.halvings < other.halvings {
            self.halve();
        }
        (0..)
            .zip(&other.states)
            .for_each(|(entry, states): (u64, _)| self.add((entry << other.halvings) + 1, *states));
    }

    fn halve(&mut self) {
        self.states = self.states.chunks(2).map(|pair| pair.iter().sum()).collect();
        self.halvings += 1;
    }

    pub(crate) fn add(&mut self, level: u64, states: u64) {
        while (level - 1) >> self.halvings >= Self::ENTRIES {
            self.halve();
        }
        let entry = ((level - 1) >> self.halvings) as usize;
        self.states.resize(self.states.len().max(entry + 1), 0);
        self.states[entry] += states;
    }
}

/// Something that the user should be told, though the search goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The checkpoint could not be read, so the run resumed from its spare copy.
    FellBack {
        /// What was wrong with it.
        why: String,
    },
    /// A fault was found, but the trace that leads to it could not be built.
    TraceMissing {
        /// The obstacle, such as a shortage of memory or a damaged file.
        why: String,
    },
    /// The directory held a search's files but no checkpoint.
    StartedOver,
    /// Anything else, as a sentence.
    Warning(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FellBack { why } => write!(f, "{why}; resuming from the spare copy of the checkpoint"),
            Self::TraceMissing { why } => write!(f, "the trace cannot be shown: {why}"),
            Self::StartedOver => {
                write!(f, "the interrupted run left no checkpoint; starting from the beginning")
            }
            Self::Warning(text) => f.write_str(text),
        }
    }
}
