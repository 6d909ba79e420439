//! States: making them, checking them, naming them by fingerprint, and writing them out.

mod checks;
mod chunk;
mod inspect;
mod least;
mod pool;
mod symmetry;
mod worker;

pub use inspect::Step;
pub use symmetry::Group;
pub use worker::{Accelerated, Born, Outcome, Worker};
