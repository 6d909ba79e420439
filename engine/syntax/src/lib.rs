//! Text to trees: TLA+, PlusCal and TLC's configuration files. Knows no meaning.
//!
//! A module is read in two steps. A resilient recursive-descent parser makes a lossless [`SyntaxTree`] of any
//! text, with a list of errors. If there are none, that tree is lowered to the [`ast`].
#![warn(missing_docs)]

pub mod ast;
pub mod config;
mod header;
mod lower;
mod meter;
mod nesting;
mod operators;
mod parse;
mod parser;
pub mod pluscal;
mod scan;
mod source;
mod symbols;
mod syntax_tree;
mod token;

pub use header::{embedded_config, next_module};
pub use lower::Imports;
pub use nesting::{MAX_NESTING, deeper};
pub use operators::canonical;
pub use parse::{ParseError, Tree, parse_definition, parse_file, parse_module, parse_module_within};
pub use parser::Grouping;
pub use source::{Diagnostic, FileId, Location, MAX_FILE_BYTES, Severity, SourceFile, Sources, Span};
pub use symbols::KEYWORDS;
pub use syntax_tree::{Children, NodeKind, SyntaxNode, SyntaxToken, SyntaxTree};
pub use token::{TokenKind, tokens};
