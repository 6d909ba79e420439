//! From a [`Program`](trawl_model::Program) to the IR: inlining, specialising to the configuration, and folding
//! constants. Init, Next and ENABLED share this one lowering.
//!
//! It runs nothing itself. What to inline and how to split Next depend on the values of constants, so it asks a
//! [`Host`] for those as it goes.
#![warn(missing_docs)]

mod host;
mod lowerer;

pub use host::{Attempt, Host, Query};
pub use lowerer::{Branch, Options, Parts, Reading, Term, Terms, lower};
