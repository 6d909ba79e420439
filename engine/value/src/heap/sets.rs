//! The operators on sets.

use std::cmp::Ordering;

use super::{Evaluator, Heap, MODEST, Vals};
use crate::failure::{Failed, Res};
use crate::word::{SHORT_TEXT, Val, ValueKind, hash};

/// Up to this many elements, a scan of words and hashes beats a search by order.
const SCANNED: usize = 32;
/// Above this many, the position at which the value was last found is tried first.
const GUESSED: usize = 6;

/// Whether it shows in how two sets are made that the first is a subset of the second.
fn is_part_by_form<'h>(part: Val<'h>, whole: Val<'h>) -> bool {
    use ValueKind::{
        Bijections, Cap, Combinations, Cup, Filter, Functions, Integers, Minus, Naturals, Sequences, Subsets,
    };
    let within = |part, whole| trawl_syntax::deeper(|| is_part_by_form(part, whole));
    match (part.kind(), whole.kind(), part.items(), whole.items()) {
        _ if part.is_set() && part.same(whole) => true,
        (Naturals, Integers, ..) => true,
        (Filter | Minus, _, [base, ..], _) => within(*base, whole),
        (Cap, _, parts, _) => parts.iter().any(|&part| within(part, whole)),
        (Cup, _, parts, _) => parts.iter().all(|&part| within(part, whole)),
        (_, Cup, _, wholes) => wholes.iter().any(|&whole| within(part, whole)),
        (Subsets | Combinations, Subsets, [a, ..], [b]) | (Sequences, Sequences, [a], [b]) => within(*a, *b),
        (Functions | Bijections, Functions, [from, a], [same, b]) => from.same(*same) && within(*a, *b),
        _ => false,
    }
}

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// The set of these items, which come in any order.
    pub fn set(&mut self, items: &mut [Val<'h>]) -> Res<Val<'h>> {
        for at in 0..items.len() {
            if items[at].is_symbolic() {
                if !self.is_modest(items[at]) {
                    let is_first =
                        |&(at, item): &(usize, &Val)| !items[..at].iter().any(|other| other.same(*item));
                    let distinct: Vals =
                        items.iter().enumerate().filter(is_first).map(|(_, &item)| item).collect();
                    return self.symbolic(ValueKind::Listed, &distinct);
                }
                items[at] = self.explicit(items[at])?;
            }
        }
        self.explicit_set(items)
    }

    /// Likewise for items that are written out.
    pub fn explicit_set(&mut self, items: &mut [Val<'h>]) -> Res<Val<'h>> {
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
    pub(crate) fn locate(&mut self, set: Val<'h>, value: Val<'h>) -> Res<Option<usize>> {
        let sorted = set.items();
        if sorted.len() <= GUESSED {
            return self.find_in_any_form(set, value);
        }
        let mixed = (set.hash().0 ^ value.hash().0).wrapping_mul(hash::KEY_MULTIPLIER);
        let place = (mixed >> 32) as usize % self.guesses.len();
        let guess = usize::from(self.guesses[place]);
        if sorted.get(guess).is_some_and(|item| item.same(value)) {
            return Ok(Some(guess));
        }
        let found = self.find_in_any_form(set, value)?;
        self.guesses[place] = found.unwrap_or(guess) as u16;
        Ok(found)
    }

    /// A string and the tuple of its characters are equal but hash apart, so a scan of hashes can miss. One of
    /// the two then is or holds a string of at most one character.
    #[inline]
    fn find_in_any_form(&mut self, set: Val<'h>, value: Val<'h>) -> Res<Option<usize>> {
        match self.find(set.items(), value) {
            Ok(None)
                if value.is_object()
                    && ((set.flags() | value.flags()) & SHORT_TEXT != 0 || self.texts.may_respell(value)) =>
            {
                self.find_other_form(set.items(), value)
            }
            Err(Failed) => self.find_as_sequence(set.items(), value),
            found => found,
        }
    }

    /// The position of a value in a sorted list.
    #[inline]
    pub fn find(&mut self, sorted: &[Val<'h>], value: Val<'h>) -> Res<Option<usize>> {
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

    /// `value \in set`
    #[inline(always)]
    pub fn member(&mut self, value: Val<'h>, set: Val<'h>) -> Res<bool> {
        if set.kind() == ValueKind::Set {
            Ok(self.locate(set, value)?.is_some())
        } else {
            self.member_of_symbolic(value, set)
        }
    }

    /// `part \subseteq whole`
    pub fn subset(&mut self, part: Val<'h>, whole: Val<'h>) -> Res<bool> {
        match (part.kind(), whole.kind()) {
            (ValueKind::Set, _) => {
                let mut rest = if whole.kind() == ValueKind::Set { whole.items() } else { &[] };
                for &item in part.items() {
                    if rest.first().is_some_and(|first| first.same(item)) {
                        rest = &rest[1..];
                    } else if !self.member(item, whole)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (
                ValueKind::Interval | ValueKind::BigInterval,
                ValueKind::Interval | ValueKind::BigInterval | ValueKind::Naturals | ValueKind::Integers,
            ) => Ok(self.member(part.items()[0], whole)? && self.member(part.items()[1], whole)?),
            (ValueKind::Subsets, ValueKind::Subsets) => self.subset(part.items()[0], whole.items()[0]),
            _ if self.size_bound(part).is_none_or(|size| size > MODEST) && is_part_by_form(part, whole) => {
                Ok(true)
            }
            _ => {
                let (mut cursor, mark) = (self.cursor(part)?, self.arena.mark());
                while let Some(item) = self.advance(&mut cursor)? {
                    if !self.member(item, whole)? {
                        return Ok(false);
                    }
                    #[allow(unsafe_code)]
                    // SAFETY: the sets and the cursor are older than the mark.
                    unsafe {
                        self.collect(mark, &mut [])
                    };
                }
                Ok(true)
            }
        }
    }

    /// Raises the error that an operand is no set.
    #[cold]
    pub fn not_a_set(&mut self, what: &str, value: Val<'h>) -> Failed {
        let shown = self.show(value);
        self.fail(format!("Attempted to {what} a value that is not a set:\n{shown}"))
    }

    /// A `Set` for a set that is one, or is a short interval.
    fn listed(&mut self, what: &str, set: Val<'h>) -> Res<Option<Val<'h>>> {
        match set.kind() {
            ValueKind::Set => Ok(Some(set)),
            ValueKind::Interval if self.size(set).is_some_and(|size| size <= MODEST) => {
                self.explicit(set).map(Some)
            }
            _ if set.is_set() => Ok(None),
            _ => Err(self.not_a_set(what, set)),
        }
    }

    /// `set \cup {value}`
    pub fn insert(&mut self, set: Val<'h>, value: Val<'h>) -> Res<Val<'h>> {
        if set.kind() != ValueKind::Set || value.is_symbolic() {
            let single = self.set(&mut [value])?;
            return self.cup(set, single);
        }
        let items = set.items();
        if value.is_object() && items.len() <= SCANNED && items.iter().any(|item| item.same(value)) {
            return Ok(set);
        }
        let Err(at) = self.search(items, value)? else { return Ok(set) };
        let (sum, flags) = (set.hash() + hash::element(value), set.flags() | value.flags());
        self.object((ValueKind::Set, None), sum, flags, [&items[..at], &[value], &items[at..]])
    }

    /// `set \ {value}`
    pub fn remove(&mut self, set: Val<'h>, value: Val<'h>) -> Res<Val<'h>> {
        if set.kind() != ValueKind::Set || value.is_symbolic() {
            let single = self.set(&mut [value])?;
            return self.minus(set, single);
        }
        let items = set.items();
        let Some(at) = self.find_in_any_form(set, value)? else { return Ok(set) };
        let sum = set.hash() - hash::element(items[at]);
        self.object((ValueKind::Set, None), sum, set.flags(), [&items[..at], &items[at + 1..]])
    }

    /// `a \cup b`
    pub fn cup(&mut self, a: Val<'h>, b: Val<'h>) -> Res<Val<'h>> {
        let what = "take the union of";
        let (a, b) = match (self.listed(what, a)?, self.listed(what, b)?) {
            (Some(a), Some(b)) => (a, b),
            // As in TLC, a listed operand is looked at first.
            (None, Some(_)) => return self.symbolic(ValueKind::Cup, &[b, a]),
            _ => return self.symbolic(ValueKind::Cup, &[a, b]),
        };
        let (large, small) = if a.items().len() < b.items().len() { (b, a) } else { (a, b) };
        let (mut rest, mut sum, mut merged) = (large.items(), large.hash(), Vals::new());
        match small.items() {
            [] => return Ok(large),
            &[only] => return self.insert(large, only),
            _ => {}
        }
        self.allow_list(rest.len() + small.items().len())?;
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
        self.object((ValueKind::Set, None), sum, a.flags() | b.flags(), [&merged, rest])
    }

    /// The elements of a `Set` whose membership in `other` is as wanted.
    fn select(&mut self, set: Val<'h>, other: Val<'h>, wanted: bool) -> Res<Val<'h>> {
        let mut kept = Vals::new();
        for &item in set.items() {
            if self.member(item, other)? == wanted {
                self.push(&mut kept, item)?;
            }
        }
        self.part_of(set, &kept)
    }

    /// The set of some of a set's elements, in its order.
    pub fn part_of(&mut self, set: Val<'h>, kept: &[Val<'h>]) -> Res<Val<'h>> {
        if set.kind() == ValueKind::Set && kept.len() == set.items().len() {
            Ok(set)
        } else {
            self.sorted_set(kept)
        }
    }

    /// `a \cap b`
    pub fn cap(&mut self, a: Val<'h>, b: Val<'h>) -> Res<Val<'h>> {
        let what = "take the intersection of";
        match (self.listed(what, a)?, self.listed(what, b)?) {
            (Some(a), _) => self.select(a, b, true),
            (None, Some(b)) => self.select(b, a, true),
            (None, None) => self.symbolic(ValueKind::Cap, &[a, b]),
        }
    }

    /// `a \ b`
    pub fn minus(&mut self, a: Val<'h>, b: Val<'h>) -> Res<Val<'h>> {
        if !b.is_set() {
            return Err(self.not_a_set("subtract", b));
        }
        match self.listed("subtract from", a)? {
            Some(a) => self.select(a, b, false),
            None => self.symbolic(ValueKind::Minus, &[a, b]),
        }
    }

    /// The union of the given sets.
    pub fn union_of(&mut self, sets: &[Val<'h>]) -> Res<Val<'h>> {
        let mut all = Vals::new();
        for &set in sets {
            match self.listed("take the UNION over", set)? {
                Some(set) => {
                    self.allow_list(all.len() + set.items().len())?;
                    all.extend_from_slice(set.items());
                }
                None => return self.symbolic(ValueKind::Union, sets),
            }
        }
        self.explicit_set(&mut all)
    }

    /// `UNION sets`
    pub fn union(&mut self, sets: Val<'h>) -> Res<Val<'h>> {
        match sets.kind() {
            ValueKind::Listed => self.union_of(sets.items()),
            ValueKind::Subsets => Ok(sets.items()[0]),
            _ => {
                let sets = self.elements(sets)?;
                self.union_of(sets)
            }
        }
    }

    /// `low..high`
    pub fn interval(&mut self, low: i32, high: i32) -> Res<Val<'h>> {
        if low > high {
            self.sorted_set(&[])
        } else {
            self.symbolic(ValueKind::Interval, &[Val::int(low), Val::int(high)])
        }
    }

    /// The number of elements of a finite set whose form does not tell it.
    #[allow(unsafe_code)]
    fn count(&mut self, set: Val<'h>) -> Res<u64> {
        if !matches!(set.kind(), ValueKind::Cap | ValueKind::Minus | ValueKind::Filter) {
            return Ok(self.elements(set)?.len() as u64);
        }
        let (mut cursor, mark, mut count) = (self.selecting(set)?, self.arena.mark(), 0);
        while self.advance(&mut cursor)?.is_some() {
            count += 1;
            self.check_set_size(count)?;
            // SAFETY: the cursor is older than the mark.
            unsafe { self.collect(mark, &mut []) };
        }
        Ok(count)
    }

    /// `Cardinality(set)`
    pub fn cardinality(&mut self, set: Val<'h>) -> Res<Val<'h>> {
        if !set.is_set() {
            return Err(self.expected("Cardinality", "a finite set", set));
        }
        let size = match self.size(set) {
            Some(size) => size,
            None if self.size_bound(set).is_none() => {
                return Err(self.expected("Cardinality", "a finite set", set));
            }
            None => self.count(set)?,
        };
        match i32::try_from(size) {
            Ok(size) => Ok(Val::int(size)),
            Err(_) if size < u64::MAX => self.big_int(&size.into()),
            Err(_) => self.exact_size(set).and_then(|size| self.big_int(&size)),
        }
    }
}
