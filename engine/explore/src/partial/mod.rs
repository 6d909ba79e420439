//! Searches that need no disk and may leave states out: random walks, and depth-first search to a bound.
//!
//! Both look for violations of liveness among the steps that they take. Neither can be resumed.

mod deepening;
mod run;
mod shorten;
mod simulate;
mod subgraph;
mod walker;

pub use self::deepening::deepen;
pub use self::simulate::{OnWalk, Walks, simulate};
