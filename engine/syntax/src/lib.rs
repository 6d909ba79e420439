//! Text to trees: TLA+, PlusCal and TLC's configuration files. Knows no meaning.

pub mod ast;
pub mod config;
mod grammar;
mod header;
mod nesting;
mod operators;
pub mod pluscal;
mod prepare;
mod scan;
mod source;
mod token;
mod tree;

pub use header::{embedded_config, next_module};
pub use source::{Diagnostic, FileId, Location, Severity, SourceFile, Sources, Span};
pub use tree::{Imports, Tree, parse_definition, parse_module};

/// The largest module or configuration that is read.
pub const MAX_FILE_BYTES: usize = 32 << 20;

/// How deep an expression may nest. In a chain such as `a + b + c`, each operator is a level.
pub const MAX_NESTING: usize = 5000;

/// Runs one step of a recursion whose depth the input decides, on more stack if it is needed.
pub fn deeper<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(4 << 20, 16 << 20, step)
}
