//! Text to trees: TLA+, PlusCal and TLC's configuration files. Knows no meaning.

mod source;

pub use source::{Diagnostic, FileId, Location, Severity, SourceFile, Sources, Span};
