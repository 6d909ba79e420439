//! Searches over any [`Model`]. Knows no TLA+.

mod bfs;
mod budget;
pub mod ctl;
mod graph;
mod live;
mod model;
mod options;
mod outcome;
mod partial;
mod peers;
mod search;
mod temporal;

pub use bfs::deal;
pub use model::{Fault, Model, Needs, Successor, Totals, Trace, TraceStep, Worker};
pub use options::{Hooks, Observer, OnViolation, Options, Tuning};
pub use outcome::{ActionCounts, Ending, Error, Notice, Outcome, Phase, Progress, Widths};
pub use partial::{OnWalk, Walks, deepen, simulate};
pub use peers::Peers;
pub use search::{search, search_among};
pub use temporal::{Fairness, Formula, Liveness, Property};
pub use trawl_storage::{Error as StorageError, RunDir};
