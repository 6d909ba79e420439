//! Searches over any [`Model`]. Knows no TLA+.
//!
//! Start with [`simple`] to check a model that is written in Rust. [`search`] is the disk-backed
//! breadth-first search under it, [`search_among`] the same on several hosts, and [`simulate`] and [`deepen`]
//! need no disk.
#![warn(missing_docs)]

mod bfs;
pub mod ctl;
mod error;
mod graph;
pub mod kept;
mod live;
mod memory;
mod model;
mod options;
mod outcome;
mod partial;
mod pool;
mod search;
pub mod simple;
mod stats;
mod temporal;
mod transport;

pub use bfs::deal;
pub use error::Error;
pub use model::{Fault, Model, Needs, Skipping, Successor, Totals, Trace, TraceStep, Worker};
pub use options::{Edge, Hooks, Observer, OnViolation, Options, Tuning};
pub use outcome::{ActionCounts, Ending, Notice, Outcome, Phase, Progress, Widths};
pub use partial::{OnWalk, Walks, deepen, simulate};
pub use search::{search, search_among};
pub use temporal::{Fairness, Formula, Liveness, Property};
pub use transport::Peers;
pub use trawl_storage::{Error as StorageError, RunDir};
