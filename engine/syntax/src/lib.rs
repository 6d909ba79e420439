//! Text to trees: TLA+, PlusCal and TLC's configuration files. Knows no meaning.

mod source;

pub use source::{Diagnostic, FileId, Location, Severity, SourceFile, Sources, Span};

/// The largest module or configuration that is read.
pub const MAX_FILE_BYTES: usize = 32 << 20;
