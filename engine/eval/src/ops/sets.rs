//! The operators on sets.

use std::cmp::Ordering;

use super::{MODEST, Vals};
use crate::failure::{Failed, Res};
use crate::machine::Machine;
use crate::word::{Kind, Val, hash};

/// Up to this many elements, a scan of words and hashes beats a search by order.
const SCANNED: usize = 32;
/// Above this many, the position at which the value was last found is tried first.
const GUESSED: usize = 6;

impl Machine<'_> {
    /// The set of these items, which come in any order.
    pub fn set(&mut self, items: &mut [Val]) -> Res<Val> {
        for at in 0..items.len() {
            if items[at].is_symbolic() {
                if !self.is_modest(items[at]) {
                    let is_first =
                        |&(at, item): &(usize, &Val)| !items[..at].iter().any(|other| other.same(*item));
                    let distinct: Vals =
                        items.iter().enumerate().filter(is_first).map(|(_, &item)| item).collect();
                    return self.symbolic(Kind::Listed, &distinct);
                }
                items[at] = self.explicit(items[at])?;
            }
        }
        self.explicit_set(items)
    }

    /// Likewise for items that are written out.
    pub(crate) fn explicit_set(&mut self, items: &mut [Val]) -> Res<Val> {
        self.sort_by_key(items, |&item| item)?;
        let mut kept = items.len().min(1);
        for at in 1..items.len() {
            if !items[at].same(items[kept - 1]) {
                items[kept] = items[at];
                kept += 1;
            }
        }
        self.sorted_set(&items[..kept])
    }

    /// The position of a value in a `Set`.
    #[inline]
    pub(crate) fn locate(&mut self, set: Val, value: Val) -> Res<Option<usize>> {
        let sorted = set.items();
        if sorted.len() <= GUESSED {
            return self.find(sorted, value);
        }
        let mixed = (set.hash().0 ^ value.hash().0).wrapping_mul(hash::KEY_MULTIPLIER);
        let place = (mixed >> 32) as usize % self.guesses.len();
        let guess = usize::from(self.guesses[place]);
        if sorted.get(guess).is_some_and(|item| item.same(value)) {
            return Ok(Some(guess));
        }
        let found = self.find(sorted, value)?;
        self.guesses[place] = found.unwrap_or(guess) as u16;
        Ok(found)
    }

    #[inline]
    pub(crate) fn find(&mut self, sorted: &[Val], value: Val) -> Res<Option<usize>> {
        if sorted.len() > SCANNED || value.is_symbolic() {
            return Ok(self.search(sorted, value)?.ok());
        }
        let found = if value.is_object() {
            let wanted = value.header().hash;
            sorted.iter().position(|item| item.header().hash == wanted)
        } else {
            sorted.iter().position(|&item| item == value)
        };
        if let (None, Some(&last)) = (found, sorted.last()) {
            // A value of another kind than the elements is an error, not a miss.
            if !(value.is_table() && last.is_table() && value.items().len() != last.items().len()) {
                self.compare(value, last)?;
            }
        }
        Ok(found)
    }

    #[inline]
    pub fn member(&mut self, value: Val, set: Val) -> Res<bool> {
        if set.kind() == Kind::Set {
            Ok(self.locate(set, value)?.is_some())
        } else {
            self.member_of_symbolic(value, set)
        }
    }

    pub fn subset(&mut self, part: Val, whole: Val) -> Res<bool> {
        match (part.kind(), whole.kind()) {
            (Kind::Set, _) => {
                let mut rest = if whole.kind() == Kind::Set { whole.items() } else { &[] };
                for &item in part.items() {
                    if rest.first().is_some_and(|first| first.same(item)) {
                        rest = &rest[1..];
                    } else if !self.member(item, whole)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Kind::Interval, Kind::Interval | Kind::Naturals | Kind::Integers) => {
                Ok(self.member(part.items()[0], whole)? && self.member(part.items()[1], whole)?)
            }
            (Kind::Subsets, Kind::Subsets) => self.subset(part.items()[0], whole.items()[0]),
            _ => {
                let mut cursor = self.cursor(part)?;
                while let Some(item) = self.advance(&mut cursor)? {
                    if !self.member(item, whole)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
        }
    }

    #[cold]
    pub(crate) fn not_a_set(&mut self, what: &str, value: Val) -> Failed {
        let shown = self.show(value);
        self.fail(format!("Attempted to {what} a value that is not a set:\n{shown}"))
    }

    /// A `Set` for a set that is one, or is a short interval.
    fn listed(&mut self, what: &str, set: Val) -> Res<Option<Val>> {
        match set.kind() {
            Kind::Set => Ok(Some(set)),
            Kind::Interval if self.size(set).is_some_and(|size| size <= MODEST) => {
                self.explicit(set).map(Some)
            }
            _ if set.is_set() => Ok(None),
            _ => Err(self.not_a_set(what, set)),
        }
    }

    pub fn insert(&mut self, set: Val, value: Val) -> Res<Val> {
        if set.kind() != Kind::Set || value.is_symbolic() {
            let single = self.set(&mut [value])?;
            return self.cup(set, single);
        }
        let items = set.items();
        if value.is_object() && items.len() <= SCANNED && items.iter().any(|item| item.same(value)) {
            return Ok(set);
        }
        let Err(at) = self.search(items, value)? else { return Ok(set) };
        let (sum, flags) = (set.hash() + hash::element(value), set.flags() | value.flags());
        self.object((Kind::Set, None), sum, flags, [&items[..at], &[value], &items[at..]])
    }

    pub fn remove(&mut self, set: Val, value: Val) -> Res<Val> {
        if set.kind() != Kind::Set || value.is_symbolic() {
            let single = self.set(&mut [value])?;
            return self.minus(set, single);
        }
        let items = set.items();
        let Some(at) = self.find(items, value)? else { return Ok(set) };
        let sum = set.hash() - hash::element(value);
        self.object((Kind::Set, None), sum, set.flags(), [&items[..at], &items[at + 1..]])
    }

    pub fn cup(&mut self, a: Val, b: Val) -> Res<Val> {
        let what = "take the union of";
        let (Some(a), Some(b)) = (self.listed(what, a)?, self.listed(what, b)?) else {
            return self.symbolic(Kind::Cup, &[a, b]);
        };
        let (large, small) = if a.items().len() < b.items().len() { (b, a) } else { (a, b) };
        let (mut rest, mut sum, mut merged) = (large.items(), large.hash(), Vals::new());
        match small.items() {
            [] => return Ok(large),
            &[only] => return self.insert(large, only),
            _ => {}
        }
        for &item in small.items() {
            let mut order = Ordering::Less;
            while let Some(&first) = rest.first() {
                order = self.compare(item, first)?;
                if order.is_lt() {
                    break;
                }
                merged.push(first);
                rest = &rest[1..];
                if order.is_eq() {
                    break;
                }
            }
            if order.is_ne() {
                merged.push(item);
                sum = sum + hash::element(item);
            }
        }
        if sum == large.hash() {
            return Ok(large);
        }
        self.object((Kind::Set, None), sum, a.flags() | b.flags(), [&merged, rest])
    }

    /// The elements of a `Set` whose membership in `other` is as wanted.
    fn select(&mut self, set: Val, other: Val, wanted: bool) -> Res<Val> {
        let mut kept = Vals::new();
        for &item in set.items() {
            if self.member(item, other)? == wanted {
                kept.push(item);
            }
        }
        self.part_of(set, &kept)
    }

    /// The set of some of a set's elements, in its order.
    pub fn part_of(&mut self, set: Val, kept: &[Val]) -> Res<Val> {
        if set.kind() == Kind::Set && kept.len() == set.items().len() {
            Ok(set)
        } else {
            self.sorted_set(kept)
        }
    }

    pub fn cap(&mut self, a: Val, b: Val) -> Res<Val> {
        let what = "take the intersection of";
        match (self.listed(what, a)?, self.listed(what, b)?) {
            (Some(a), _) => self.select(a, b, true),
            (None, Some(b)) => self.select(b, a, true),
            (None, None) => self.symbolic(Kind::Cap, &[a, b]),
        }
    }

    pub fn minus(&mut self, a: Val, b: Val) -> Res<Val> {
        if !b.is_set() {
            return Err(self.not_a_set("subtract", b));
        }
        match self.listed("subtract from", a)? {
            Some(a) => self.select(a, b, false),
            None => self.symbolic(Kind::Minus, &[a, b]),
        }
    }

    /// The union of the given sets.
    pub fn union_of(&mut self, sets: &[Val]) -> Res<Val> {
        let mut all = Vals::new();
        for &set in sets {
            match self.listed("take the UNION over", set)? {
                Some(set) => all.extend_from_slice(set.items()),
                None => return self.symbolic(Kind::Union, sets),
            }
        }
        self.explicit_set(&mut all)
    }

    pub fn union(&mut self, sets: Val) -> Res<Val> {
        match sets.kind() {
            Kind::Listed => self.union_of(sets.items()),
            Kind::Subsets => Ok(sets.items()[0]),
            _ => {
                let sets = self.elements(sets)?;
                self.union_of(sets)
            }
        }
    }

    pub fn interval(&mut self, low: i32, high: i32) -> Res<Val> {
        if low > high {
            self.sorted_set(&[])
        } else {
            self.symbolic(Kind::Interval, &[Val::int(low), Val::int(high)])
        }
    }

    pub fn cardinality(&mut self, set: Val) -> Res<Val> {
        if !set.is_set() {
            return Err(self.expected("Cardinality", "a finite set", set));
        }
        let size = match self.size(set) {
            Some(size) => size,
            None if self.size_bound(set).is_none() => {
                return Err(self.expected("Cardinality", "a finite set", set));
            }
            None => self.elements(set)?.len() as u64,
        };
        i32::try_from(size).map(Val::int).map_err(|_| {
            let shown = self.show(set);
            self.fail_in_library(format!("Overflow when computing the number of elements in:\n{shown}"))
        })
    }
}
