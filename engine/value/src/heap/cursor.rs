//! Enumeration of a set in TLC's order, without building it.

use std::ops::RangeInclusive;

use num_bigint::BigInt;

use super::{Evaluator, Heap, Vals};
use crate::failure::{Failure, Res};
use crate::word::{Hash, Val, ValueKind, hash};

const USE_A_FINITE_SET: &str =
    "Use a finite set here, or replace the infinite one in the configuration, as in `Nat <- Small`.";

impl Failure {
    /// Whether a set could not be enumerated.
    pub fn is_unenumerable(&self) -> bool {
        self.help.as_deref() == Some(USE_A_FINITE_SET)
    }
}

/// A position in a set. What it holds is older than any element that it gives.
pub struct Cursor<'h>(Position<'h>);

#[derive(Clone, Copy)]
enum Condition<'h> {
    Closure(Val<'h>),
    /// Membership in the set must be as given.
    Member(Val<'h>, bool),
}

enum Position<'h> {
    Items(std::slice::Iter<'h, Val<'h>>),
    Range(RangeInclusive<i32>),
    /// The next integer and the last.
    BigRange(Box<[BigInt; 2]>),
    /// Those elements of another cursor that meet a condition.
    Selected(Box<Cursor<'h>>, Condition<'h>),
    /// The positions on each axis of the next function, of which the last varies fastest.
    Tables {
        domain: Option<Val<'h>>,
        axes: Vec<&'h [Val<'h>]>,
        next: Option<Vec<usize>>,
    },
    /// The positions of the next subset's elements.
    Subsets {
        base: &'h [Val<'h>],
        /// What each element adds to a subset's hash.
        terms: Vec<Hash>,
        /// The size of the last subset.
        largest: usize,
        next: Option<Vec<usize>>,
    },
    /// The positions in the range of the next function's values.
    Bijections {
        domain: Val<'h>,
        range: &'h [Val<'h>],
        next: Option<Vec<usize>>,
    },
}

/// The number of ways to choose so many of all. It saturates.
pub(super) fn binomial(all: u64, chosen: u64) -> u64 {
    let Some(left_out) = all.checked_sub(chosen) else { return 0 };
    let step = |ways: u64, taken| {
        (u128::from(ways) * u128::from(all - taken) / u128::from(taken + 1)).try_into().ok()
    };
    (0..chosen.min(left_out)).try_fold(1, step).unwrap_or(u64::MAX)
}

/// Moves to the next permutation in lexicographic order. Returns whether there is one.
fn permute(order: &mut [usize]) -> bool {
    let Some(pivot) = (1..order.len()).rfind(|&at| order[at - 1] < order[at]) else { return false };
    let successor = (pivot..order.len()).rfind(|&at| order[at] > order[pivot - 1]).unwrap_or(pivot);
    order.swap(pivot - 1, successor);
    order[pivot..].reverse();
    true
}

/// The subset of `0..all` that comes so many after this one, by the combinatorial number system.
fn later_subset(subset: &[usize], all: usize, largest: usize, mut rank: u64) -> Option<Vec<usize>> {
    // The subsets that have `element` and then so many greater ones.
    let following = |element: usize, more: usize| binomial((all - 1 - element) as u64, more as u64);
    let mut size = subset.len();
    for (place, &element) in subset.iter().enumerate() {
        let least = if place == 0 { 0 } else { subset[place - 1] + 1 };
        rank += (least..element).map(|passed| following(passed, size - 1 - place)).sum::<u64>();
    }
    while let Some(rest) = rank.checked_sub(binomial(all as u64, size as u64)) {
        (rank, size) = (rest, Some(size + 1).filter(|&size| size <= largest)?);
    }
    let mut later = Vec::new();
    for element in 0..all {
        let Some(more) = size.checked_sub(later.len() + 1) else { break };
        match rank.checked_sub(following(element, more)) {
            Some(rest) => rank = rest,
            None => later.push(element),
        }
    }
    Some(later)
}

impl Cursor<'_> {
    /// Passes over so many of the elements that [`Heap::candidate`] gives, without building them. The count must be
    /// positive. Returns false only if none is left.
    pub fn skip(&mut self, count: u64) -> bool {
        let last = usize::try_from(count - 1).unwrap_or(usize::MAX);
        let next = match &mut self.0 {
            Position::Items(items) => return items.nth(last).is_some(),
            Position::Range(range) => return range.nth(last).is_some(),
            Position::BigRange(ends) => {
                ends[0] += count;
                return ends[0] <= ends[1];
            }
            Position::Selected(base, _) => return base.skip(count),
            Position::Tables { axes, next, .. } => {
                let mut carry = count;
                for (at, axis) in next.as_deref_mut().unwrap_or_default().iter_mut().zip(&*axes).rev() {
                    let sum = *at as u64 + carry;
                    (*at, carry) = ((sum % axis.len() as u64) as usize, sum / axis.len() as u64);
                }
                next.take_if(|_| carry > 0);
                next
            }
            Position::Subsets { base, largest, next, .. } => {
                *next = next.take().and_then(|subset| later_subset(&subset, base.len(), *largest, count));
                next
            }
            Position::Bijections { next, .. } => {
                next.take_if(|order| !(0..count).all(|_| permute(order)));
                next
            }
        };
        next.is_some()
    }
}

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// A cursor before the first element.
    #[inline]
    pub fn cursor(&mut self, set: Val<'h>) -> Res<Cursor<'h>> {
        if set.kind() == ValueKind::Set {
            Ok(Cursor(Position::Items(set.items().iter())))
        } else {
            self.symbolic_cursor(set).map(Cursor)
        }
    }

    fn symbolic_cursor(&mut self, set: Val<'h>) -> Res<Position<'h>> {
        let items = set.items();
        if set.is_set() && self.size_bound(set).is_none() {
            let message =
                format!("Attempted to enumerate a set that cannot be enumerated:\n{}", self.show(set));
            return Err(self.fail_with_help(message, USE_A_FINITE_SET));
        }
        let (domain, axes) = match set.kind() {
            ValueKind::Interval => {
                return Ok(Position::Range(items[0].payload() as i32..=items[1].payload() as i32));
            }
            ValueKind::BigInterval => return Ok(Position::BigRange(Box::new(set.ends()))),
            ValueKind::Listed => return Ok(Position::Items(items.iter())),
            ValueKind::Cap | ValueKind::Minus | ValueKind::Filter if !self.is_modest(set) => {
                return Ok(self.selecting(set)?.0);
            }
            ValueKind::Bijections => {
                let (domain, range) = (items[0], items[1].items());
                return Ok(Position::Bijections { domain, range, next: Some((0..range.len()).collect()) });
            }
            ValueKind::Subsets | ValueKind::Combinations => {
                let base = self.elements(items[0])?;
                let terms = base.iter().map(|&element| hash::element(element)).collect();
                let size = items.get(1).map(|size| size.payload() as usize);
                let (least, largest) = (size.unwrap_or(0), size.unwrap_or(base.len()));
                let next = (least <= base.len()).then(|| (0..least).collect());
                return Ok(Position::Subsets { base, terms, largest, next });
            }
            ValueKind::Functions | ValueKind::Product if self.size_bound(set) == Some(0) => {
                (None, vec![&[][..]])
            }
            ValueKind::Functions => {
                let domain = self.explicit(items[0])?;
                let range = if domain.items().is_empty() { &[] } else { self.elements(items[1])? };
                (Some(domain), vec![range; domain.items().len()])
            }
            ValueKind::Product => {
                let axes = items[0].items().iter().map(|&axis| self.elements(axis)).collect::<Res<_>>()?;
                (items[0].header().domain, axes)
            }
            _ => return Ok(Position::Items(self.elements(set)?.iter())),
        };
        let next = axes.iter().all(|axis| !axis.is_empty()).then(|| vec![0; axes.len()]);
        Ok(Position::Tables { domain, axes, next })
    }

    /// A cursor over a `Filter`, `Cap` or `Minus` that tests each element as it comes to it.
    pub(super) fn selecting(&mut self, whole: Val<'h>) -> Res<Cursor<'h>> {
        self.check_stack()?;
        let (items, bound) = (whole.items(), |set| self.size_bound(set).unwrap_or(u64::MAX));
        let (base, condition) = match whole.kind() {
            ValueKind::Filter => (items[0], Condition::Closure(whole)),
            ValueKind::Cap if bound(items[0]) > bound(items[1]) => {
                (items[1], Condition::Member(items[0], true))
            }
            kind => (items[0], Condition::Member(items[1], kind == ValueKind::Cap)),
        };
        Ok(Cursor(Position::Selected(Box::new(self.cursor(base)?), condition)))
    }

    #[allow(unsafe_code)]
    fn select_next(&mut self, base: &mut Cursor<'h>, condition: Condition<'h>) -> Res<Option<Val<'h>>> {
        let mark = self.arena.mark();
        while let Some(item) = self.advance(base)? {
            if self.meets(item, condition)? {
                return Ok(Some(item));
            }
            // SAFETY: the cursor is older than the mark.
            unsafe { self.collect(mark, &mut []) };
        }
        Ok(None)
    }

    fn meets(&mut self, item: Val<'h>, condition: Condition<'h>) -> Res<bool> {
        match condition {
            Condition::Closure(filter) => {
                E::call_closure(self, filter, item).and_then(|truth| self.truth(truth))
            }
            Condition::Member(set, wanted) => Ok(self.member(item, set)? == wanted),
        }
    }

    /// The next element of the set from which this one is selected, and whether it is in this one.
    #[inline]
    pub fn candidate(&mut self, cursor: &mut Cursor<'h>) -> Res<Option<(Val<'h>, bool)>> {
        let Position::Selected(base, condition) = &mut cursor.0 else {
            return Ok(self.advance(cursor)?.map(|item| (item, true)));
        };
        let Some((item, is_in_base)) = self.candidate(base)? else { return Ok(None) };
        Ok(Some((item, is_in_base && self.meets(item, *condition)?)))
    }

    /// The next element.
    #[inline(always)]
    pub fn advance(&mut self, cursor: &mut Cursor<'h>) -> Res<Option<Val<'h>>> {
        self.tick()?;
        match &mut cursor.0 {
            Position::Items(items) => Ok(items.next().copied()),
            Position::Range(range) => Ok(range.next().map(Val::int)),
            _ => self.build_next(cursor),
        }
    }

    #[inline(never)]
    fn build_next(&mut self, cursor: &mut Cursor<'h>) -> Res<Option<Val<'h>>> {
        match &mut cursor.0 {
            Position::Tables { domain, axes, next } => {
                let Some(at) = next else { return Ok(None) };
                let values: Vals = axes.iter().zip(&*at).map(|(axis, &at)| axis[at]).collect();
                match (0..at.len()).rfind(|&axis| at[axis] + 1 < axes[axis].len()) {
                    Some(axis) => {
                        at[axis] += 1;
                        at[axis + 1..].fill(0);
                    }
                    None => *next = None,
                }
                self.table(*domain, &values).map(Some)
            }
            Position::Subsets { base, terms, largest, next } => {
                let Some(at) = next else { return Ok(None) };
                let (mut values, mut sum, mut flags) =
                    (Vals::new(), const { hash::empty(ValueKind::Set) }, 0);
                for &at in &*at {
                    values.push(base[at]);
                    (sum, flags) = (sum + terms[at], flags | base[at].flags());
                }
                let size = at.len();
                match (0..size).rfind(|&place| at[place] + size - place < base.len()) {
                    Some(place) => {
                        let first = at[place] + 1;
                        at[place..].iter_mut().zip(first..).for_each(|(at, value)| *at = value);
                    }
                    None => *next = (size < *largest).then(|| (0..=size).collect()),
                }
                self.object((ValueKind::Set, None), sum, flags, [&values]).map(Some)
            }
            Position::BigRange(ends) => {
                let element = (ends[0] <= ends[1]).then(|| self.big_int(&ends[0])).transpose();
                ends[0] += 1;
                element
            }
            Position::Bijections { domain, range, next } => {
                let Some(order) = next else { return Ok(None) };
                let values: Vals = order.iter().map(|&at| range[at]).collect();
                next.take_if(|order| !permute(order));
                self.table(Some(*domain), &values).map(Some)
            }
            Position::Selected(base, condition) => self.select_next(base, *condition),
            Position::Items(_) | Position::Range(_) => Ok(None),
        }
    }
}
