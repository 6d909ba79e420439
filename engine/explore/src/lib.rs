//! Searches over any [`Model`]. Knows no TLA+.

mod model;
mod temporal;

pub use model::{Fault, Model, Needs, Successor, Totals, Trace, TraceStep, Worker};
pub use temporal::{Fairness, Formula, Liveness, Property};
