//! What the interpreter runs and the native code is made from: a tree with every call inlined,
//! bar recursive ones, and every name a numbered slot.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use trawl_syntax::Span;

use crate::failure::Failure;
use crate::library::Native;
use crate::machine::Machine;
use crate::word::{Hash, Val};

pub type Slot = u32;
pub type Ref = Arc<Node>;

/// "Read" by what prints, writes, or reads a clock, file or register. Never cached or skipped.
pub const EFFECT: Slot = 0;
/// "Read" by what depends on the state's level or on its random draws.
pub const CONTEXT: Slot = 1;
/// "Read", with one of the above, by what has no value before the search starts.
pub const SEARCH: Slot = 2;
/// The current state's variables start here, and the next state's follow them.
pub const VARIABLES: Slot = 3;
/// This plus a routine's number stands for what the routine reads, until that is known.
pub const ROUTINE_READS: Slot = 1 << 30;

pub struct Node {
    pub op: Op,
    pub span: Span,
    /// The slots that are free in it, sorted.
    pub reads: SmallVec<[Slot; 4]>,
    pub shape: Shape,
    /// A rough count of the steps that one evaluation takes.
    pub cost: u32,
    /// Machine code for its value and for its number of ways, where the interpreter runs what is around it.
    pub native_value: OnceLock<NativeCode>,
    pub native_ways: OnceLock<NativeCode>,
}

/// It returns `None` if it gives up.
pub type NativeCode = extern "C" fn(&mut Machine<'_>) -> Option<Val>;

/// How a formula behaves as part of an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// True or false.
    Test,
    /// Assigns nothing, but may be true in several ways, each of which TLC counts as a state generated.
    Branches,
    /// May assign, or has effects that each branch repeats. Such a node has one parent.
    Generates,
}

#[derive(Clone)]
pub enum Op {
    Const(Val),
    /// Empty for a variable with no value yet, or a parameter whose argument failed.
    Slot(Slot),
    /// The body's value, kept in the slot until a [`Op::Let`] clears it.
    Lazy(Slot, Ref),
    Let(Vec<Slot>, Ref),
    /// Sets the slot to the value of the first node, for the second.
    Bind(Slot, Ref, Ref),
    Fail(Box<Failure>),
    And(Vec<Ref>),
    Or(Vec<Ref>),
    If(Ref, Ref, Ref),
    Unary(Unary, Ref),
    Binary(Binary, Ref, Ref),
    Loop(Box<Loop>),
    Set(Vec<Ref>),
    /// A function on the given set, or a tuple.
    Table(Option<Val>, Vec<Ref>),
    Except(Ref, Box<Update>),
    /// Gives the variable the value if it has none, and else compares.
    Assign {
        variable: Slot,
        value: Ref,
        unchanged: bool,
    },
    /// Likewise for each element of the set.
    Pick(Slot, Ref),
    /// Whether the action has a solution in these variables.
    Enabled(Range<Slot>, Ref),
    /// `A \cdot B`, where A assigns these variables and B starts from them.
    Compose(Range<Slot>, Ref, Ref),
    Call(u32, Vec<Ref>),
    Native(&'static Native, Vec<Argument>),
    /// The body's value, looked up by what it reads.
    Memo(Box<Memo>),
    /// The body, after adding one to a counter of the profile.
    Counted(u32, Ref),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    Negate,
    Domain,
    Subsets,
    Union,
    /// Of a tuple or record of sets.
    Product,
    Sequences,
    Len,
    Head,
    Tail,
    Cardinality,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Equal,
    Equivalent,
    In,
    SubsetEq,
    Less,
    LessOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    Interval,
    Cup,
    /// `S \cup {x}`
    Insert,
    Cap,
    Minus,
    /// `S \ {x}`
    Remove,
    Functions,
    Apply,
    /// `x \in DOMAIN f`, as x then f.
    InDomain,
    Append,
    Concat,
    /// `f @@ g`
    Merge,
    /// `k :> v`
    Singleton,
    /// The first, once it is seen to be a tuple whose length is the second.
    Destructure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    Forall,
    Exists,
    Choose,
    Filter,
    /// `Cardinality` of a `Filter`.
    Count,
    Map,
    /// The union of a `Map`'s elements.
    FlatMap,
    Function,
}

/// When a `Filter` or `Function` over a listed set is kept as a closure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deferral {
    Never,
    /// If writing it out fails: TLC evaluates it on demand, and may never reach the error.
    OnError,
    /// It applies itself, so writing it out would not end.
    Always,
}

#[derive(Clone)]
pub struct Loop {
    pub quantifier: Quantifier,
    pub slot: Slot,
    pub domain: Ref,
    pub body: Ref,
    /// The slots that the loop and its body bind.
    pub frame: Range<Slot>,
    /// For a `Filter` or `Function` that cannot be written out: its place in [`Code::closures`].
    pub closure: u32,
    pub deferral: Deferral,
}

#[derive(Clone)]
pub struct Update {
    pub path: Vec<Ref>,
    /// Holds `@`.
    pub old: Slot,
    pub value: Ref,
}

/// An operand of a native operator. One that is an operator has parameters.
#[derive(Clone)]
pub struct Argument {
    pub parameters: Vec<Slot>,
    pub body: Ref,
}

#[derive(Clone)]
pub struct Memo {
    pub site: u32,
    /// Cheap nodes whose values decide the body's, each with its factors in the cache's key.
    pub keys: Vec<(Ref, Hash)>,
    pub body: Ref,
}

/// A recursive definition.
#[derive(Clone)]
pub struct Routine {
    /// Saved across a call. The parameters come first.
    pub frame: Range<Slot>,
    pub body: Ref,
}

/// The tables that nodes refer to.
#[derive(Clone, Default)]
pub struct Code {
    /// `None` while it is being lowered.
    pub routines: Vec<Option<Routine>>,
    /// A loop's slot and body.
    pub closures: Vec<(Slot, Ref)>,
    pub lazy_slots: Vec<Slot>,
    /// The first slot of each set of variables that ENABLED or `\cdot` assigns.
    pub banks: Vec<Slot>,
    pub slots: u32,
    pub memo_sites: u32,
    pub probes: u32,
}

impl Code {
    /// The reads, with those of each finished routine in place of its stand-in.
    pub fn resolve(&self, reads: &[Slot]) -> SmallVec<[Slot; 4]> {
        let (mut pending, mut seen) = (reads.to_vec(), Vec::new());
        let mut resolved = SmallVec::<[Slot; 4]>::new();
        while let Some(slot) = pending.pop() {
            let routine = slot.checked_sub(ROUTINE_READS).and_then(|id| self.routines[id as usize].as_ref());
            match routine {
                Some(_) if seen.contains(&slot) => {}
                Some(Routine { frame, body }) => {
                    seen.push(slot);
                    pending.extend(body.reads.iter().filter(|read| !frame.contains(read)));
                }
                None => resolved.push(slot),
            }
        }
        resolved.sort_unstable();
        resolved.dedup();
        resolved
    }
}

impl Op {
    /// Calls `visit` on each operand.
    pub fn each_child(&self, mut visit: impl FnMut(&Ref)) {
        match self {
            Self::Const(_) | Self::Slot(_) | Self::Fail(_) => {}
            Self::Lazy(_, a) | Self::Let(_, a) | Self::Unary(_, a) | Self::Pick(_, a) => visit(a),
            Self::Enabled(_, a) | Self::Assign { value: a, .. } | Self::Counted(_, a) => visit(a),
            Self::Bind(_, a, b) | Self::Binary(_, a, b) | Self::Compose(_, a, b) => {
                [a, b].into_iter().for_each(visit);
            }
            Self::If(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Self::And(all) | Self::Or(all) | Self::Set(all) | Self::Table(_, all) | Self::Call(_, all) => {
                all.iter().for_each(visit);
            }
            Self::Loop(each) => [&each.domain, &each.body].into_iter().for_each(visit),
            Self::Except(a, update) => {
                [a].into_iter().chain(&update.path).chain([&update.value]).for_each(visit)
            }
            Self::Native(_, arguments) => arguments.iter().for_each(|argument| visit(&argument.body)),
            Self::Memo(memo) => visit(&memo.body),
        }
    }

    /// The same operation on other operands.
    pub fn map_children(&self, mut map: impl FnMut(&Ref) -> Ref) -> Self {
        let mut op = self.clone();
        let mut visit = |child: &mut Ref| *child = map(child);
        match &mut op {
            Self::Const(_) | Self::Slot(_) | Self::Fail(_) => {}
            Self::Lazy(_, a) | Self::Let(_, a) | Self::Unary(_, a) | Self::Pick(_, a) => visit(a),
            Self::Enabled(_, a) | Self::Assign { value: a, .. } | Self::Counted(_, a) => visit(a),
            Self::Bind(_, a, b) | Self::Binary(_, a, b) | Self::Compose(_, a, b) => {
                [a, b].into_iter().for_each(visit);
            }
            Self::If(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Self::And(all) | Self::Or(all) | Self::Set(all) | Self::Table(_, all) | Self::Call(_, all) => {
                all.iter_mut().for_each(visit);
            }
            Self::Loop(each) => [&mut each.domain, &mut each.body].into_iter().for_each(visit),
            Self::Except(a, update) => {
                [a].into_iter().chain(&mut update.path).chain([&mut update.value]).for_each(visit);
            }
            Self::Native(_, arguments) => arguments.iter_mut().for_each(|argument| visit(&mut argument.body)),
            Self::Memo(memo) => visit(&mut memo.body),
        }
        op
    }

    /// Whether the operation gives the slot its value for its operands.
    pub fn binds(&self, slot: Slot) -> bool {
        match self {
            Self::Bind(bound, ..) => *bound == slot,
            Self::Loop(each) => each.slot == slot,
            Self::Except(_, update) => update.old == slot,
            Self::Enabled(bank, _) | Self::Compose(bank, ..) => bank.contains(&slot),
            Self::Native(_, arguments) => arguments.iter().any(|each| each.parameters.contains(&slot)),
            _ => false,
        }
    }

    fn shape(&self) -> Shape {
        let most = |all: &[Ref]| all.iter().map(|each| each.shape).max().unwrap_or(Shape::Test);
        match self {
            Self::Assign { .. } | Self::Pick(..) | Self::Compose(..) => Shape::Generates,
            Self::And(all) => most(all),
            Self::Or(all) => most(all).max(Shape::Branches),
            Self::If(_, a, b) => a.shape.max(b.shape),
            Self::Lazy(_, body) | Self::Let(_, body) | Self::Bind(_, _, body) => body.shape,
            Self::Memo(memo) => memo.body.shape,
            Self::Loop(each) if each.quantifier == Quantifier::Exists => each.body.shape.max(Shape::Branches),
            Self::Loop(each) if each.quantifier == Quantifier::Forall => each.body.shape,
            _ => Shape::Test,
        }
    }

    fn cost(&self) -> u32 {
        let mut operands = 0u32;
        self.each_child(|child| operands = operands.saturating_add(child.cost));
        let own = match self {
            Self::Const(_) | Self::Slot(_) | Self::Lazy(..) | Self::Let(..) | Self::Bind(..) => 0,
            Self::Loop(each) => {
                let rounds = each.domain.constant().map_or(6, |set| set.items().len().clamp(2, 1000) as u32);
                let builds = !matches!(each.quantifier, Quantifier::Forall | Quantifier::Exists);
                each.body.cost.saturating_add(if builds { 4 } else { 1 }).saturating_mul(rounds)
            }
            Self::Call(..) | Self::Native(..) | Self::Unary(Unary::Union, _) => 40,
            Self::Binary(Binary::In | Binary::SubsetEq, _, set)
                if set.constant().is_some_and(Val::is_symbolic) =>
            {
                30
            }
            Self::Binary(
                Binary::Cup | Binary::Cap | Binary::Minus | Binary::SubsetEq | Binary::Merge,
                ..,
            ) => 12,
            Self::Binary(Binary::Insert | Binary::Remove | Binary::Append | Binary::Concat, ..) => 6,
            Self::Except(..) | Self::Binary(Binary::In, ..) | Self::Unary(Unary::Tail, _) => 4,
            Self::Set(all) | Self::Table(_, all) => 2 + 2 * all.len() as u32,
            _ => 1,
        };
        operands.saturating_add(own)
    }
}

impl Node {
    /// Works out what follows from the operands. A call needs [`Self::reading`] and its shape as well.
    pub fn new(op: Op, span: Span) -> Self {
        let mut reads = SmallVec::<[Slot; 4]>::new();
        op.each_child(|child| reads.extend(child.reads.iter().copied().filter(|&slot| !op.binds(slot))));
        match &op {
            Op::Slot(slot) | Op::Pick(slot, _) | Op::Assign { variable: slot, .. } => reads.push(*slot),
            Op::Native(native, _) => reads.extend_from_slice(native.reads),
            _ => {}
        }
        let (native_value, native_ways) = Default::default();
        Self { span, reads, shape: op.shape(), cost: op.cost(), op, native_value, native_ways }.reading(&[])
    }

    /// A node that means the same as this one.
    pub fn with_op(&self, op: Op) -> Self {
        let (native_value, native_ways) = Default::default();
        Self { op, reads: self.reads.clone(), native_value, native_ways, ..*self }
    }

    pub fn reading(mut self, slots: &[Slot]) -> Self {
        self.reads.extend_from_slice(slots);
        self.reads.sort_unstable();
        self.reads.dedup();
        if self.shape == Shape::Branches && !self.is_pure() {
            self.shape = Shape::Generates;
        }
        self
    }

    pub fn constant(&self) -> Option<Val> {
        if let Op::Const(value) = self.op { Some(value) } else { None }
    }

    /// Whether its value depends on its slots alone, and evaluating it changes nothing.
    pub fn is_pure(&self) -> bool {
        self.reads.first().is_none_or(|&slot| slot >= VARIABLES)
    }

    pub fn reads_any(&self, slots: &Range<Slot>) -> bool {
        self.reads.iter().any(|slot| slots.contains(slot))
    }
}
