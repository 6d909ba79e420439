//! Sequences and FiniteSets, bar the operators that the IR has.

use trawl_ir::Argument;
use trawl_value::{Res, Val, Vals, ValueKind};

use super::{Builtin, PURE, on_operands, on_values};
use crate::machine::Machine;

pub const SEQUENCES: &[Builtin] =
    &[on_values("SubSeq", 3, PURE, sub_sequence), on_operands("SelectSeq", 2, PURE, select)];

pub const FINITE_SETS: &[Builtin] =
    &[on_values("IsFiniteSet", 1, PURE, |m, args| is_finite(m, args[0]).map(Val::bool))];

fn sub_sequence<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let whole = if args[0].is_string() { args[0] } else { m.sequence("SubSeq", args[0])? };
    let is_empty = m.compare_integers("SubSeq", args[1], args[2])?.is_gt();
    let (first, last) = (m.clamped_integer("SubSeq", args[1])?, m.clamped_integer("SubSeq", args[2])?);
    let length = m.length(whole)?.payload() as i32;
    if !is_empty && (first < 1 || last > length) {
        let [shown, first, last] = [whole, args[1], args[2]].map(|value| m.show(value));
        return Err(m.fail_in_library(format!(
            "The bounds {first}..{last} of SubSeq are not all in the domain of:\n{shown}"
        )));
    }
    let range = if is_empty { 0..0 } else { first as usize - 1..last as usize };
    if whole.is_string() {
        let units: Vec<u16> = m.spelling(whole).encode_utf16().collect();
        let part = String::from_utf16(&units[range]).map_err(|_| {
            m.fail_in_library(format!(
                "The bounds {first}..{last} of SubSeq cut a character, which counts as two, in half."
            ))
        })?;
        return m.string(&part);
    }
    if range.len() == whole.items().len() { Ok(whole) } else { m.tuple(&whole.items()[range]) }
}

fn select<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let sequence = m.eval(args[0].body)?;
    let (items, mut kept, mark) = (m.sequence("SelectSeq", sequence)?.items(), Vals::new(), m.arena.mark());
    for &item in items {
        let keep = m.invoke(&args[1], &[item])?;
        kept.extend(m.truth(keep)?.then_some(item));
        #[allow(unsafe_code)]
        // SAFETY: the items are older than the mark.
        unsafe {
            m.collect(mark, &mut [])
        };
    }
    m.tuple(&kept).and_then(|kept| m.spelled_like(sequence, kept))
}

fn is_finite<'h>(m: &mut Machine<'h>, set: Val<'h>) -> Res<bool> {
    match set.kind() {
        _ if !set.is_set() => Err(m.expected("IsFiniteSet", "a set", set)),
        _ if m.size_bound(set).is_some() => Ok(true),
        ValueKind::Sequences => Ok(m.size(set.items()[0]) == Some(0)),
        ValueKind::Minus if m.size_bound(set.items()[1]).is_some() => is_finite(m, set.items()[0]),
        ValueKind::Cap | ValueKind::Minus | ValueKind::Filter | ValueKind::Any => {
            Err(m.expected("IsFiniteSet", "a set whose size can be told", set))
        }
        _ => Ok(false),
    }
}
