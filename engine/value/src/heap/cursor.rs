//! Enumeration of a set in TLC's order, without building it.

use std::ops::RangeInclusive;

use num_bigint::BigInt;

use super::{Evaluator, Heap, Vals};
use crate::failure::Res;
use crate::word::{Hash, Val, ValueKind, hash};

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
        next: Option<Vec<usize>>,
    },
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
            let help = "Use a finite set here, or replace the infinite one in the configuration, as in `Nat <- Small`.";
            return Err(self.fail_with_help(message, help));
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
            ValueKind::Subsets => {
                let base = self.elements(items[0])?;
                let terms = base.iter().map(|&element| hash::element(element)).collect();
                return Ok(Position::Subsets { base, terms, next: Some(Vec::new()) });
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
            if match condition {
                Condition::Closure(filter) => {
                    E::call_closure(self, filter, item).and_then(|truth| self.truth(truth))?
                }
                Condition::Member(set, wanted) => self.member(item, set)? == wanted,
            } {
                return Ok(Some(item));
            }
            // SAFETY: the cursor is older than the mark.
            unsafe { self.collect(mark, &mut []) };
        }
        Ok(None)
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
            Position::Subsets { base, terms, next } => {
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
                    None => *next = (size < base.len()).then(|| (0..=size).collect()),
                }
                self.object((ValueKind::Set, None), sum, flags, [&values]).map(Some)
            }
            Position::BigRange(ends) => {
                let element = (ends[0] <= ends[1]).then(|| self.big_int(&ends[0])).transpose();
                ends[0] += 1;
                element
            }
            Position::Selected(base, condition) => self.select_next(base, *condition),
            Position::Items(_) | Position::Range(_) => Ok(None),
        }
    }
}
