//! SequencesExt.

use trawl_ir::Argument;
use trawl_value::{Res, Val, Vals};

use super::{Builtin, PURE, folds, on_operands, on_values, tlc};
use crate::machine::Machine;

pub const EXTENSIONS: &[Builtin] = &[
    on_values("SetToSeq", 1, PURE, |m, args| {
        m.finite_set("SetToSeq", args[0]).and_then(|items| m.tuple(items))
    }),
    on_values("SetToSeqs", 1, PURE, |m, args| {
        m.finite_set("SetToSeqs", args[0]).and_then(|items| tlc::arrangements(m, None, items))
    }),
    on_values("Contains", 2, PURE, |m, args| {
        find(m, "Contains", args).map(|(_, at)| Val::bool(at.is_some()))
    }),
    on_values("RemoveFirst", 2, PURE, |m, args| {
        let (sequence, at) = find(m, "RemoveFirst", args)?;
        without(m, sequence, at).and_then(|rest| m.spelled_like(args[0], rest))
    }),
    on_operands("RemoveFirstMatch", 2, PURE, |m, args| {
        let (sequence, at) = select(m, "RemoveFirstMatch", args, End::First)?;
        without(m, sequence, at)
    }),
    on_operands("SelectInSeq", 2, PURE, |m, args| select(m, "SelectInSeq", args, End::First).map(index)),
    on_operands("SelectInSubSeq", 4, PURE, |m, args| {
        select(m, "SelectInSubSeq", args, End::First).map(index)
    }),
    on_operands("SelectLastInSeq", 2, PURE, |m, args| {
        select(m, "SelectLastInSeq", args, End::Last).map(index)
    }),
    on_operands("SelectLastInSubSeq", 4, PURE, |m, args| {
        select(m, "SelectLastInSubSeq", args, End::Last).map(index)
    }),
    on_values("IsPrefix", 2, PURE, is_prefix),
    on_values("LongestCommonPrefix", 1, PURE, longest_common_prefix),
    on_values("Suffixes", 1, PURE, |m, args| {
        let items = m.sequence("Suffixes", args[0])?.items();
        let mut all = (0..=items.len())
            .rev()
            .map(|start| m.tuple(&items[start..]).and_then(|suffix| m.spelled_like(args[0], suffix)))
            .collect::<Res<Vals>>()?;
        m.set(&mut all)
    }),
    on_values("AllSubSeqs", 1, PURE, all_subsequences),
    on_values("ReplaceFirstSubSeq", 3, PURE, |m, args| replace(m, "ReplaceFirstSubSeq", args, 1)),
    on_values("ReplaceAllSubSeqs", 3, PURE, |m, args| replace(m, "ReplaceAllSubSeqs", args, usize::MAX)),
    on_operands("FoldSeq", 3, PURE, folds::function),
    on_operands("FoldLeft", 3, PURE, folds::left),
    on_operands("FoldRight", 3, PURE, folds::right),
    on_operands("FoldLeftDomain", 3, PURE, folds::left_domain),
    on_operands("FoldRightDomain", 3, PURE, folds::right_domain),
];

/// A sequence, and the position in it of what was sought.
type Found<'h> = (Val<'h>, Option<usize>);

#[derive(PartialEq)]
enum End {
    First,
    Last,
}

fn index<'h>((_, at): Found<'h>) -> Val<'h> {
    Val::int(at.map_or(0, |at| at as i32 + 1))
}

fn find<'h>(m: &mut Machine<'h>, operator: &str, args: &[Val<'h>]) -> Res<Found<'h>> {
    let sequence = m.sequence(operator, args[0])?;
    for (at, &item) in sequence.items().iter().enumerate() {
        if m.equal(item, args[1])? {
            return Ok((sequence, Some(at)));
        }
    }
    Ok((sequence, None))
}

/// The operands are a sequence, perhaps two bounds, and a test.
fn select<'h>(m: &mut Machine<'h>, operator: &str, args: &[Argument], end: End) -> Res<Found<'h>> {
    let [sequence] = m.operands(args)?;
    let sequence = m.sequence(operator, sequence)?;
    let mut range = 0..sequence.items().len();
    if args.len() == 4 {
        let bounds: [Val; 2] = m.operands(&args[1..])?;
        let [first, last] = m.integers(operator, &bounds)?;
        if first <= last && (first < 1 || last as usize > range.end) {
            let kind = format!("a sequence with {first}..{last} in its domain");
            return Err(m.expected(operator, &kind, sequence));
        }
        range = if first > last { 0..0 } else { first as usize - 1..last as usize };
    }
    while let Some(at) = if end == End::First { range.next() } else { range.next_back() } {
        if m.satisfies(operator, &args[args.len() - 1], sequence.items()[at])? {
            return Ok((sequence, Some(at)));
        }
    }
    Ok((sequence, None))
}

fn without<'h>(m: &mut Machine<'h>, sequence: Val<'h>, at: Option<usize>) -> Res<Val<'h>> {
    let Some(at) = at else { return Ok(sequence) };
    let mut items = Vals::from_slice(sequence.items());
    items.remove(at);
    m.tuple(&items)
}

/// The items of a sequence, or with `as_text` the characters of a string.
fn spread<'h>(m: &mut Machine<'h>, operator: &str, value: Val<'h>, as_text: bool) -> Res<Vals<'h>> {
    Ok(if as_text {
        m.text(operator, value)?.chars().map(|letter| Val::int(letter as i32)).collect()
    } else {
        Vals::from_slice(m.sequence(operator, value)?.items())
    })
}

fn gather<'h>(m: &mut Machine<'h>, items: &[Val<'h>], as_text: bool) -> Res<Val<'h>> {
    if as_text {
        m.string(&items.iter().filter_map(|letter| char::from_u32(letter.payload())).collect::<String>())
    } else {
        m.tuple(items)
    }
}

fn common_length<'h>(m: &mut Machine<'h>, a: &[Val<'h>], b: &[Val<'h>]) -> Res<usize> {
    let mut length = 0;
    while length < a.len().min(b.len()) && m.equal(a[length], b[length])? {
        length += 1;
    }
    Ok(length)
}

fn starts_with<'h>(m: &mut Machine<'h>, whole: &[Val<'h>], part: &[Val<'h>]) -> Res<bool> {
    Ok(part.len() <= whole.len() && common_length(m, part, whole)? == part.len())
}

fn is_prefix<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    if args.iter().all(|value| value.is_string()) {
        return Ok(Val::bool(m.spelling(args[1]).starts_with(&*m.spelling(args[0]))));
    }
    let (part, whole) = (m.sequence("IsPrefix", args[0])?, m.sequence("IsPrefix", args[1])?);
    starts_with(m, whole.items(), part.items()).map(Val::bool)
}

fn longest_common_prefix<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let operator = "LongestCommonPrefix";
    let [first, others @ ..] = m.finite_set(operator, args[0])? else {
        return Err(m.expected(operator, "a set that is not empty", args[0]));
    };
    let mut prefix = spread(m, operator, *first, first.is_string())?;
    for &other in others {
        let other = spread(m, operator, other, first.is_string())?;
        prefix.truncate(common_length(m, &prefix, &other)?);
    }
    gather(m, &prefix, first.is_string())
}

fn all_subsequences<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let sequence = m.sequence("AllSubSeqs", args[0]).and_then(|sequence| m.explicit(sequence))?;
    let mut all = m.tuple(&[]).and_then(|empty| m.sorted_set(&[empty]))?;
    for &item in sequence.items() {
        let mut grown = all.items().to_vec();
        for &shorter in all.items() {
            grown.push(m.extend(shorter, &[item])?);
        }
        all = m.set(&mut grown)?;
        m.check_set_size(all.items().len() as u64)?;
    }
    Ok(all)
}

/// The operands are the replacement, the pattern and the whole. An empty pattern matches before each item.
fn replace<'h>(m: &mut Machine<'h>, operator: &str, args: &[Val<'h>], mut most: usize) -> Res<Val<'h>> {
    let as_text = args.iter().all(|value| value.is_string());
    let new = spread(m, operator, args[0], as_text)?;
    let (old, whole) = (spread(m, operator, args[1], as_text)?, spread(m, operator, args[2], as_text)?);
    if whole.is_empty() && old.is_empty() {
        return Ok(args[0]);
    }
    let (mut rest, mut result) = (&whole[..], Vals::new());
    while let Some(&first) = rest.first() {
        m.tick()?;
        let matches = most > 0 && starts_with(m, rest, &old)?;
        if matches {
            most -= 1;
            result.extend_from_slice(&new);
            rest = &rest[old.len()..];
        }
        if !matches || old.is_empty() {
            result.push(first);
            rest = &rest[1..];
        }
    }
    let result = gather(m, &result, as_text)?;
    if as_text { Ok(result) } else { m.spelled_like(args[2], result) }
}
