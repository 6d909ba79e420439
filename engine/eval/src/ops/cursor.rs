//! Enumeration of a set in TLC's order, without building it.

use std::ops::RangeInclusive;

use super::Vals;
use crate::failure::Res;
use crate::machine::Machine;
use crate::word::{Hash, Kind, Val, hash};

pub enum Cursor {
    Items(std::slice::Iter<'static, Val>),
    Range(RangeInclusive<i32>),
    /// The positions on each axis of the next function, of which the last varies fastest.
    Tables {
        domain: Option<Val>,
        axes: Vec<&'static [Val]>,
        next: Option<Vec<usize>>,
    },
    /// The positions of the next subset's elements.
    Subsets {
        base: &'static [Val],
        /// What each element adds to a subset's hash.
        terms: Vec<Hash>,
        next: Option<Vec<usize>>,
    },
}

impl Machine<'_> {
    #[inline]
    pub fn cursor(&mut self, set: Val) -> Res<Cursor> {
        if set.kind() == Kind::Set {
            Ok(Cursor::Items(set.items().iter()))
        } else {
            self.symbolic_cursor(set)
        }
    }

    fn symbolic_cursor(&mut self, set: Val) -> Res<Cursor> {
        let items = set.items();
        if set.is_set() && self.size_bound(set).is_none() {
            let message =
                format!("Attempted to enumerate a set that cannot be enumerated:\n{}", self.show(set));
            let help = "Use a finite set here, or replace the infinite one in the configuration, as in `Nat <- Small`.";
            return Err(self.fail_with_help(message, help));
        }
        let (domain, axes) = match set.kind() {
            Kind::Interval => {
                return Ok(Cursor::Range(items[0].payload() as i32..=items[1].payload() as i32));
            }
            Kind::Listed => return Ok(Cursor::Items(items.iter())),
            Kind::Subsets => {
                let base = self.elements(items[0])?;
                let terms = base.iter().map(|&element| hash::element(element)).collect();
                return Ok(Cursor::Subsets { base, terms, next: Some(Vec::new()) });
            }
            Kind::Functions | Kind::Product if self.size_bound(set) == Some(0) => (None, vec![&[][..]]),
            Kind::Functions => {
                let domain = self.explicit(items[0])?;
                let range = if domain.items().is_empty() { &[] } else { self.elements(items[1])? };
                (Some(domain), vec![range; domain.items().len()])
            }
            Kind::Product => {
                let axes = items[0].items().iter().map(|&axis| self.elements(axis)).collect::<Res<_>>()?;
                (items[0].header().domain, axes)
            }
            _ => return Ok(Cursor::Items(self.elements(set)?.iter())),
        };
        let next = axes.iter().all(|axis| !axis.is_empty()).then(|| vec![0; axes.len()]);
        Ok(Cursor::Tables { domain, axes, next })
    }

    #[inline]
    pub fn advance(&mut self, cursor: &mut Cursor) -> Res<Option<Val>> {
        self.tick()?;
        match cursor {
            Cursor::Items(items) => Ok(items.next().copied()),
            Cursor::Range(range) => Ok(range.next().map(Val::int)),
            _ => self.build_next(cursor),
        }
    }

    fn build_next(&mut self, cursor: &mut Cursor) -> Res<Option<Val>> {
        match cursor {
            Cursor::Tables { domain, axes, next } => {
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
            Cursor::Subsets { base, terms, next } => {
                let Some(at) = next else { return Ok(None) };
                let (mut values, mut sum, mut flags) = (Vals::new(), const { hash::empty(Kind::Set) }, 0);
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
                self.object((Kind::Set, None), sum, flags, [&values]).map(Some)
            }
            _ => Ok(None),
        }
    }
}
