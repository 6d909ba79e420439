//! Modules and a configuration to one flat [`Program`]: names, levels, INSTANCE and overrides.
//! Knows no values.

mod program;
mod request;

pub use program::*;
pub use request::*;

/// Reads a spec and its configuration.
pub fn load(request: &Request) -> Result<Loaded, LoadError> {
    unimplemented!("loading {}", request.spec.display())
}

/// Runs the front end alone. The configuration and the texts of the request are not read.
pub fn parse(request: &Request, depth: Depth) -> Result<Parsed, LoadError> {
    unimplemented!("parsing {} to {depth:?}", request.spec.display())
}

impl Program {
    /// The level of an expression, given those of the locals that are free in it.
    pub fn level(&self, expr: ExprId, _local: &mut dyn FnMut(LocalId) -> Level) -> Level {
        unimplemented!("the level of {expr:?}")
    }
}
