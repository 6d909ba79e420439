//! A language server for TLA+, PlusCal and TLC's configurations.
//!
//! Errors come from the checker's own front end. Navigation rests on an index of the resilient syntax tree, so it
//! works on text that does not parse. This crate cannot evaluate a spec: a check is a child process.
#![warn(missing_docs)]

mod checks;
mod client;
mod diagnostics;
mod document;
mod index;
mod job;
mod lenses;
mod model;
mod navigation;
mod outcome;
mod rename;
mod resolve;
mod server;
mod text;
mod workspace;

pub use lsp_server::Connection;
pub use server::serve;
