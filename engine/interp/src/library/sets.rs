//! Folds, Functions and FiniteSetsExt.

use trawl_ir::{Argument, Binary};
use trawl_value::{Res, Val, Vals, ValueKind};

use super::{Builtin, PURE, folds, on_operands, on_values};
use crate::machine::Machine;

pub const FOLDS: &[Builtin] = &[on_operands("_MapThenFold", 5, PURE, folds::chosen)];

pub const FUNCTIONS: &[Builtin] = &[
    on_values("_Range", 1, PURE, |m, args| {
        let values = m.tabulated("Range", args[0])?.items();
        m.set(&mut Vals::from_slice(values))
    }),
    on_values("IsInjective", 1, PURE, is_injective),
    on_values("AntiFunction", 1, PURE, inverse),
    on_operands("FoldFunction", 3, PURE, folds::function),
    on_operands("FoldFunctionOnSet", 4, PURE, folds::function_on_set),
];

pub const FINITE_SETS: &[Builtin] = &[
    on_operands("FoldSet", 3, PURE, folds::set),
    on_operands("Quantify", 2, PURE, quantify),
    on_values("kSubset", 2, PURE, subsets_of_size),
    on_values("_Min", 1, PURE, |m, args| bounds(m, "Min", args[0]).map(|[least, _]| least)),
    on_values("_Max", 1, PURE, |m, args| bounds(m, "Max", args[0]).map(|[_, greatest]| greatest)),
    on_values("_Sum", 1, PURE, |m, args| {
        m.require_set("SumSet", args[0])?;
        let (mut cursor, mut sum) = (m.cursor(args[0])?, Val::int(0));
        while let Some(term) = m.advance(&mut cursor)? {
            sum = m.binary(Binary::Add, term, sum)?;
        }
        Ok(sum)
    }),
];

fn is_injective<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let values = m.tabulated("IsInjective", args[0])?.items();
    if values.len() > 32 {
        let distinct = m.set(&mut values.to_vec())?;
        return Ok(Val::bool(m.elements(distinct)?.len() == values.len()));
    }
    for (at, &value) in values.iter().enumerate() {
        for &later in &values[at + 1..] {
            if m.equal(value, later)? {
                return Ok(Val::FALSE);
            }
        }
    }
    Ok(Val::TRUE)
}

fn inverse<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let table = m.tabulated("AntiFunction", args[0])?;
    let mut entries: Vec<_> =
        table.items().iter().enumerate().map(|(at, &image)| (image, table.key(at))).collect();
    // Of several keys with one value, the definition's CHOOSE picks the first, and so does this.
    m.function(&mut entries)
}

fn quantify<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [set] = m.operands(args)?;
    m.require_set("Quantify", set)?;
    let (mut cursor, mut count) = (m.cursor(set)?, Val::int(0));
    let mark = m.arena.mark();
    while let Some(element) = m.advance(&mut cursor)? {
        if m.satisfies("Quantify", &args[1], element)? {
            count = m.binary(Binary::Add, count, Val::int(1))?;
        }
        #[allow(unsafe_code)]
        // SAFETY: the cursor is older than the mark.
        unsafe {
            m.collect(mark, &mut [])
        };
    }
    Ok(count)
}

fn subsets_of_size<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    if !args[1].is_set() {
        return Err(m.expected("kSubset", "a finite set", args[1]));
    }
    match m.clamped_integer("kSubset", args[0])? {
        ..0 => m.sorted_set(&[]),
        0 => m.sorted_set(&[]).and_then(|empty| m.sorted_set(&[empty])),
        size => m.listed_if_small(ValueKind::Combinations, &[args[1], Val::int(size)]),
    }
}

/// The least and the greatest of a set of integers.
fn bounds<'h>(m: &mut Machine<'h>, operator: &str, set: Val<'h>) -> Res<[Val<'h>; 2]> {
    let items = if matches!(set.kind(), ValueKind::Interval | ValueKind::BigInterval) {
        set.items()
    } else {
        m.elements(set)?
    };
    let (Some(&least), Some(&greatest)) = (items.first(), items.last()) else {
        return Err(m.fail(format!("Attempted to apply {operator} to the empty set.")));
    };
    m.compare_integers(operator, least, greatest).map(|_| [least, greatest])
}
