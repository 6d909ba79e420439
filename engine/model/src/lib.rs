//! Modules and a configuration to one flat [`Program`]: names, levels, INSTANCE and overrides.
//! Knows no values.
#![warn(missing_docs)]

mod advice;
mod bind;
mod code;
mod copies;
mod flatten;
mod graph;
mod interning;
mod java;
mod level;
mod library;
mod loader;
mod meaning;
mod meter;
mod program;
mod reader;
mod request;
mod resolve;
mod shape;
mod spec;

pub use library::{names as library_names, text as library_text};
use loader::Loader;
pub use meaning::Meaning;
pub use program::*;
pub use request::*;
use trawl_syntax::deeper;

/// Reads a spec and its configuration.
pub fn load(request: &Request) -> Result<Loaded, LoadError> {
    deeper(|| Loader::run(request, Loader::load))
}

/// Runs the front end alone. The configuration and the texts of the request are not read.
pub fn parse(request: &Request, depth: Depth) -> Result<Parsed, LoadError> {
    deeper(|| Loader::run(request, |loader| loader.parse(depth)))
}

/// The module, name and digest of each definition in the user's copies of library modules that a spec is or
/// imports. The example `library_digests` makes `library/digests.txt` from them.
pub fn library_digests(request: &Request) -> Result<Vec<(String, String, u64)>, LoadError> {
    deeper(|| Loader::run(request, Loader::library_digests))
}
