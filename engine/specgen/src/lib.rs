//! Seeded random specs and expressions, for comparing the engines with each other and with TLC.
#![warn(missing_docs)]

mod exact;
mod expressions;
mod forms;
mod meanings;
mod protocols;
mod specs;
mod temporal;

pub use exact::{EXACT_STATES, exact};
pub use meanings::{actions, inductive, memberships};
pub use protocols::{Protocol, protocol};
pub use specs::{Constant, Files, constant, constants, spec};
pub use temporal::TemporalCase;
