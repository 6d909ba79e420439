//! The operators of the built-in modules. They attach by module and name, as in TLC.
//!
//! A name that starts with `_` is a local helper of a built-in module. It speeds up an operator that TLC
//! evaluates by its definition, and so leaves alone a user's module of the same name.

mod bags;
mod binary;
mod clocks;
mod disk;
mod drawing;
mod files;
mod folds;
mod graphs;
mod json;
mod numbers;
mod operands;
mod programs;
mod random;
mod sequences;
mod sets;
mod standard;
mod template;
mod tlc;

use std::sync::LazyLock;

use trawl_ir::{Argument, Binary, Effects, Operator, Unary};
use trawl_value::{Res, Val, ValueKind};

use crate::machine::{Builtin, Machine, Run};

pub use tlc::POSSIBLE_REGISTER;

/// Depends on its operands alone.
const PURE: Effects = Effects::NONE;
/// Draws random numbers. In a constant definition it does so once.
const RANDOM: Effects = Effects::RANDOM;
/// Prints, or uses files, programs or the clock. In a constant definition it does so once.
const IO: Effects = Effects::IO;
/// Uses registers or running totals, so the search keeps to one worker.
const LIVE: Effects = Effects::REGISTERS;

const fn on_values(
    name: &'static str,
    arity: usize,
    effects: Effects,
    run: for<'h> fn(&mut Machine<'h>, &[Val<'h>]) -> Res<Val<'h>>,
) -> Builtin {
    Builtin { name, arity, effects, run: Run::Values(run) }
}

const fn on_operands(
    name: &'static str,
    arity: usize,
    effects: Effects,
    run: for<'h> fn(&mut Machine<'h>, &[Argument]) -> Res<Val<'h>>,
) -> Builtin {
    Builtin { name, arity, effects, run: Run::Operands(run) }
}

/// The operators of each module. To add one, add a row to its module's table.
const MODULES: &[(&str, &[Builtin])] = &[
    ("Sequences", standard::SEQUENCES),
    ("FiniteSets", standard::FINITE_SETS),
    ("TLC", tlc::TLC),
    ("_Possible", tlc::POSSIBLE),
    ("TLCExt", tlc::EXTENSIONS),
    ("Bags", bags::BAGS),
    ("BagsExt", bags::EXTENSIONS),
    ("Bitwise", numbers::BITWISE),
    ("Combinatorics", numbers::COMBINATORICS),
    ("DyadicRationals", numbers::DYADIC_RATIONALS),
    ("FiniteSetsExt", sets::FINITE_SETS),
    ("Folds", sets::FOLDS),
    ("Functions", sets::FUNCTIONS),
    ("SequencesExt", sequences::EXTENSIONS),
    ("CSV", files::CSV),
    ("IOUtils", files::IO_UTILS),
    ("Json", json::JSON),
    ("Randomization", random::RANDOMIZATION),
    ("Graphs", graphs::DIRECTED),
    ("UndirectedGraphs", graphs::UNDIRECTED),
    ("Relation", graphs::RELATION),
    ("TransitiveClosure", graphs::TRANSITIVE_CLOSURE),
    ("VectorClocks", clocks::VECTOR_CLOCKS),
    ("Statistics", numbers::STATISTICS),
    ("SVG", drawing::SVG),
    ("GraphViz", drawing::GRAPHVIZ),
];

/// Those that lowering puts in the place of others. They come first in [`builtins`].
static SPECIAL: [Builtin; 4] =
    [tlc::GET_LEVEL, tlc::GET_SETTING, programs::ENVIRONMENT_VALUE, programs::ENVIRONMENT_HAS];

/// Every operator, by the number that the IR knows it by.
pub fn builtins() -> &'static [&'static Builtin] {
    static ALL: LazyLock<Vec<&Builtin>> =
        LazyLock::new(|| SPECIAL.iter().chain(MODULES.iter().flat_map(|(_, table)| *table)).collect());
    &ALL
}

fn declared(index: usize) -> trawl_ir::Builtin {
    let Builtin { name, effects, .. } = *builtins()[index];
    trawl_ir::Builtin { index: index as u32, name, effects }
}

/// The form of an operator with the fewest effects, given its first operand if that is a constant string.
pub fn specialised(builtin: trawl_ir::Builtin, key: Option<&str>) -> trawl_ir::Builtin {
    match (builtin.name, key) {
        ("TLCGet", Some("level")) => declared(0),
        ("TLCGet", Some("config" | "revision")) => declared(1),
        _ => builtin,
    }
}

/// The operator for `IOEnv[name]`, or else for `name \in DOMAIN IOEnv`.
pub fn environment_lookup(applies: bool) -> trawl_ir::Builtin {
    declared(if applies { 2 } else { 3 })
}

/// What a definition of a built-in module stands for, unless it is to be read as written.
pub fn find_operator(module: &str, name: &str, arity: usize) -> Option<Operator> {
    Some(match (module, name, arity) {
        ("Naturals", "Nat", 0) => Operator::Set(ValueKind::Naturals),
        ("Integers", "Int", 0) => Operator::Set(ValueKind::Integers),
        ("TLC", "Any", 0) => Operator::Set(ValueKind::Any),
        ("Naturals", "+", 2) => Operator::Binary(Binary::Add),
        ("Naturals", "-", 2) => Operator::Binary(Binary::Subtract),
        ("Naturals", "*", 2) => Operator::Binary(Binary::Multiply),
        ("Naturals", "^", 2) => Operator::Binary(Binary::Power),
        ("Naturals", "%", 2) => Operator::Binary(Binary::Modulo),
        ("Naturals", "\\div", 2) => Operator::Binary(Binary::Divide),
        ("Naturals", "..", 2) => Operator::Binary(Binary::Interval),
        ("Naturals", "<", 2) => Operator::Binary(Binary::Less),
        ("Naturals", "\\leq", 2) => Operator::Binary(Binary::LessOrEqual),
        ("Naturals", ">", 2) => Operator::Flipped(Binary::Less),
        ("Naturals", "\\geq", 2) => Operator::Flipped(Binary::LessOrEqual),
        ("Integers", "-.", 1) => Operator::Unary(Unary::Negate),
        ("Reals", "Real" | "/" | "Infinity", _) => Operator::Unsupported(
            "Real numbers cannot be evaluated. Use integers, in a smaller unit, and \\div.",
        ),
        ("Sequences", "Seq", 1) => Operator::Unary(Unary::Sequences),
        ("Sequences", "Len", 1) => Operator::Unary(Unary::Len),
        ("Sequences", "Head", 1) => Operator::Unary(Unary::Head),
        ("Sequences", "Tail", 1) => Operator::Unary(Unary::Tail),
        ("Sequences", "Append", 2) => Operator::Binary(Binary::Append),
        ("Sequences", "\\o", 2) => Operator::Binary(Binary::Concat),
        ("FiniteSets", "Cardinality", 1) => Operator::Unary(Unary::Cardinality),
        ("TLC", ":>", 2) => Operator::Binary(Binary::Singleton),
        ("TLC", "@@", 2) => Operator::Binary(Binary::Merge),
        ("TLCExt", "TLCCache", 2) => Operator::First,
        ("TLCExt", "TLCEvalDefinition", 1) => Operator::Definition,
        ("Toolbox", "_TETrace" | "_TEPosition", 0) => {
            Operator::Unsupported("The Toolbox's trace operators are not supported.")
        }
        _ => {
            let at = MODULES.iter().position(|(known, _)| *known == module)?;
            let row = MODULES[at].1.iter().position(|each| each.name == name && each.arity == arity)?;
            Operator::Builtin(declared(
                SPECIAL.len() + MODULES[..at].iter().map(|(_, table)| table.len()).sum::<usize>() + row,
            ))
        }
    })
}
