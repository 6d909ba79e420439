//! Modules and a configuration to one flat [`Program`]: names, levels, INSTANCE and overrides.
//! Knows no values.

mod program;

pub use program::*;
