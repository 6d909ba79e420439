//! What lowering asks of an evaluator.

use trawl_ir::{Builtin, Code, NodeId, Operator, Slot};
use trawl_model::DefId;
use trawl_syntax::Span;
use trawl_value::{ConstId, Failure, NewConstant, Val, Value, ValueKind};

/// A value that lowering wants. Its nodes read no slot.
#[derive(Clone, Copy)]
pub enum Query<'a> {
    /// A node's value.
    Value(NodeId),
    /// Likewise, but an error if it is true in several ways, since an action counts those.
    UnlessBranching(NodeId),
    /// A node's value, which must be a set, written out.
    Elements(NodeId),
    /// A constant, written out if it is small.
    Listed {
        /// A symbolic constant.
        set: ConstId,
        /// The most elements to write out.
        most: u64,
    },
    /// The set of these sorted immediates.
    SortedSet(&'a [Val<'static>]),
    /// `Nat` or the like.
    InfiniteSet(ValueKind),
    /// A value that was found in a state.
    Import(&'a Value),
    /// The model value with this name.
    ModelValue(&'a str),
    /// The integer with these digits, in this radix.
    Numeral(&'a str, u32),
}

/// One evaluation during lowering.
#[derive(Clone, Copy)]
pub struct Attempt {
    /// Bounds its time, in thousands of steps.
    pub fuel: u64,
    /// Counts up from 1. It seeds the random draws of a constant, so a stored run depends on the count.
    pub number: u64,
}

/// The evaluator and its library, as lowering sees them.
pub trait Host {
    /// What a definition of a built-in module stands for, unless it is to be read as written.
    fn operator(&self, module: &str, name: &str, arity: usize) -> Option<Operator>;

    /// The form of an operator with the fewest effects, given its first operand if that is a constant string.
    fn specialised(&self, builtin: Builtin, key: Option<&str>) -> Builtin;

    /// The operator for `IOEnv[name]`, or else for `name \in DOMAIN IOEnv`.
    fn environment_lookup(&self, applies: bool) -> Builtin;

    /// Computes a constant for this code.
    fn fold(&mut self, code: &Code, query: Query<'_>, attempt: Attempt) -> Result<NewConstant, Box<Failure>>;

    /// The value that an earlier lowering of the program gave a constant definition, as a constant for this code.
    fn known_value(&mut self, code: &Code, def: DefId) -> Option<NewConstant>;

    /// The value of a node that reads these slots, if it has one.
    fn export(
        &mut self,
        code: &Code,
        node: NodeId,
        slots: &[(Slot, ConstId)],
        attempt: Attempt,
    ) -> Option<Value>;

    /// The elements that a search has found in the root of a range with this name, if there has been one.
    fn range(&self, name: &str) -> Option<Vec<Value>>;

    /// Whether a range may lack some, so that behaviours which have others are not to be judged.
    fn ranges_are_samples(&self) -> bool;

    /// Whether every predicate of a temporal formula must be an atom of its own, as in the graphs of format 1.
    fn has_format_1_atoms(&self) -> bool;

    /// Tells the user of something doubtful. The code is TLC's.
    fn warn(&mut self, code: u32, message: String, span: Span);

    /// Fails if the code has outgrown the memory that there is for it.
    fn count_memory(&mut self, code: &Code) -> Result<(), Box<Failure>>;
}
