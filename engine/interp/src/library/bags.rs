//! Bags and BagsExt.

use smallvec::SmallVec;
use trawl_ir::{Argument, Binary};
use trawl_value::{Res, Val, Vals};

use super::{Builtin, PURE, folds, on_operands, on_values};
use crate::machine::Machine;

pub const BAGS: &[Builtin] = &[
    on_values("IsABag", 1, PURE, |m, args| {
        Ok(Val::bool(args[0].is_function() && is_bag(m.tabulated("IsABag", args[0])?)))
    }),
    on_values("BagToSet", 1, PURE, |m, args| m.tabulated("BagToSet", args[0]).and_then(|bag| m.domain(bag))),
    on_values("SetToBag", 1, PURE, |m, args| {
        m.require_set("SetToBag", args[0])?;
        let set = m.explicit(args[0])?;
        m.table(Some(set), &Vals::from_elem(Val::int(1), set.items().len()))
    }),
    on_values("BagIn", 2, PURE, |m, args| {
        copies(m, "BagIn", args[0], args[1]).map(|count| Val::bool(count.clamped() > Some(0)))
    }),
    on_values("CopiesIn", 2, PURE, |m, args| copies(m, "CopiesIn", args[0], args[1])),
    on_values("BagCardinality", 1, PURE, |m, args| {
        let counts = m.bag("BagCardinality", args[0])?.items();
        counts.iter().try_fold(Val::int(0), |sum, &count| m.binary(Binary::Add, sum, count))
    }),
    on_values("\\oplus", 2, PURE, |m, args| {
        let (left, right) = (m.bag("(+)", args[0])?, m.bag("(+)", args[1])?);
        sum(m, entries(left).chain(entries(right)).collect())
    }),
    on_values("\\ominus", 2, PURE, |m, args| surplus(m, "(-)", args).and_then(|left| sum(m, left))),
    on_values("\\sqsubseteq", 2, PURE, |m, args| {
        surplus(m, "\\sqsubseteq", args).map(|left| Val::bool(left.is_empty()))
    }),
    on_values("BagUnion", 1, PURE, |m, args| {
        let mut all = Entries::new();
        for &bag in m.finite_set("BagUnion", args[0])? {
            all.extend(entries(m.tabulated("BagUnion", bag)?));
        }
        sum(m, all)
    }),
    on_operands("BagOfAll", 2, PURE, images),
];

pub const EXTENSIONS: &[Builtin] = &[on_operands("FoldBag", 3, PURE, folds::bag)];

/// Elements and their counts.
type Entries<'h> = SmallVec<[(Val<'h>, Val<'h>); 16]>;

impl<'h> Machine<'h> {
    fn bag(&mut self, operator: &str, value: Val<'h>) -> Res<Val<'h>> {
        let table = self.tabulated(operator, value)?;
        if is_bag(table) { Ok(table) } else { Err(self.expected(operator, "a bag", value)) }
    }
}

fn is_bag(table: Val) -> bool {
    table.items().iter().all(|count| count.clamped() > Some(0))
}

fn entries<'h>(table: Val<'h>) -> impl Iterator<Item = (Val<'h>, Val<'h>)> {
    table.items().iter().enumerate().map(move |(at, &count)| (table.key(at), count))
}

fn copies<'h>(m: &mut Machine<'h>, operator: &str, element: Val<'h>, bag: Val<'h>) -> Res<Val<'h>> {
    let bag = m.tabulated(operator, bag)?;
    let count = m.position(bag, element)?.map_or(Val::int(0), |at| bag.items()[at]);
    m.clamped_integer(operator, count).map(|_| count)
}

/// The bag in which the counts of equal elements are added up.
fn sum<'h>(m: &mut Machine<'h>, mut entries: Entries<'h>) -> Res<Val<'h>> {
    m.sort_by_key(&mut entries, |entry| entry.0)?;
    let (mut elements, mut counts) = (Vals::new(), Vals::new());
    for (element, count) in entries {
        match elements.last().zip(counts.last_mut()) {
            Some((last, total)) if last.same(element) => *total = m.binary(Binary::Add, *total, count)?,
            _ => {
                elements.push(element);
                counts.push(count);
            }
        }
    }
    let domain = m.sorted_set(&elements)?;
    m.table(Some(domain), &counts)
}

/// What the first bag has more of than the second.
fn surplus<'h>(m: &mut Machine<'h>, operator: &str, bags: &[Val<'h>]) -> Res<Entries<'h>> {
    let (whole, taken) = (m.tabulated(operator, bags[0])?, m.tabulated(operator, bags[1])?);
    let mut left = Entries::new();
    for (element, count) in entries(whole) {
        let gone = copies(m, operator, element, taken)?;
        if m.compare_integers(operator, count, gone)?.is_gt() {
            left.push((element, m.binary(Binary::Subtract, count, gone)?));
        }
    }
    Ok(left)
}

fn images<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [bag] = m.operands(&args[1..])?;
    let mut all = Entries::new();
    for (element, count) in entries(m.tabulated("BagOfAll", bag)?) {
        let image = m.invoke(&args[0], &[element])?;
        all.push((m.explicit(image)?, count));
    }
    sum(m, all)
}
