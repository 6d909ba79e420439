//! The intermediate representation: its printer, verifier, passes and dependency analysis. It runs nothing.
//!
//! A [`Module`] is a table of nodes that name their operands by index. Every call is inlined, bar recursive
//! ones, and every name is a numbered slot. Nothing in it depends on an address, a cache or an engine.
#![warn(missing_docs)]

mod code;
mod effects;
mod footprint;
mod module;
mod node;
pub mod passes;
mod print;
mod temporal;
mod verify;

pub use code::Code;
pub use effects::Effects;
pub use footprint::{Footprint, Key, Path, Selector};
pub use module::{ActionInstance, ActionLabel, InnerAction, Module, Owner, Probe, Role, Root, Routine};
pub use node::{
    Argument, Binary, Builtin, Deferral, Loop, Memo, Node, NodeId, Op, Operator, Quantifier, Shape, Slot,
    Unary, Update,
};
pub use temporal::{Fair, Temporal};
pub use verify::VerifyError;
