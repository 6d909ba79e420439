//! The breadth-first search, on one host or several. `docs/cluster.md` has the method.
//!
//! | Thread | Does |
//! |---|---|
//! | Worker 0 | Runs the [`driver`], which goes from level to level and decides how the search ends |
//! | Other workers | Join a round when it is worth sharing ([`threads`]) |
//! | The checkpoint [`writer`] | Says when a checkpoint is due, and makes it durable |
//! | The caller's | Reports progress, and nothing waits for it |
//!
//! They share the parts of a [`context::Search`].

// The parts of a search. Each owns its data and its locks.
mod atoms;
mod batch;
mod control;
mod findings;
mod frontier;
mod gate;
mod lineage;
mod mail;
mod monitor;
mod pending;
mod prediction;
mod setup;
mod shard;
mod states;
mod stored;
mod writer;

// The whole, and what one thread does with it.
mod admission;
mod analyse;
mod context;
mod lasso;
mod trace;
mod view;
mod worker;

// From start to end.
mod deal;
mod driver;
mod open;
mod recovery;
mod run;
mod threads;

pub use self::deal::deal;
pub(crate) use self::run::run;
pub(crate) use self::setup::Goal;
