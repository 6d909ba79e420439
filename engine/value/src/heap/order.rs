//! TLC's equality and its order of values. Values of different kinds are an error in both.

use std::cmp::Ordering;

use super::{Evaluator, Heap, integers};
use crate::failure::{Failed, Res};
use crate::texts::type_letter;
use crate::word::{TAG_MODEL, Val, ValueKind};

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// `a = b`
    #[inline]
    pub fn equal(&mut self, a: Val<'h>, b: Val<'h>) -> Res<bool> {
        if a == b {
            Ok(true)
        } else if a.bits() as u32 == b.bits() as u32 && !a.is_object() {
            Ok(false)
        } else {
            self.equal_slowly(a, b)
        }
    }

    fn equal_slowly(&mut self, a: Val<'h>, b: Val<'h>) -> Res<bool> {
        if a.same(b) {
            return Ok(true);
        }
        if a.is_symbolic() && b.is_symbolic() {
            match (a.kind(), b.kind()) {
                (
                    ValueKind::Naturals | ValueKind::Integers | ValueKind::Strings,
                    ValueKind::Naturals | ValueKind::Integers | ValueKind::Strings,
                )
                | (
                    ValueKind::Interval | ValueKind::BigInterval,
                    ValueKind::Interval | ValueKind::BigInterval,
                ) => return Ok(false),
                (ValueKind::Sequences, ValueKind::Sequences) | (ValueKind::Subsets, ValueKind::Subsets) => {
                    return self.equal(a.items()[0], b.items()[0]);
                }
                _ => {}
            }
        }
        self.compare(a, b).map(Ordering::is_eq).or_else(|Failed| self.equal_as_sequences(a, b))
    }

    /// The order in which sets and domains are kept.
    #[inline]
    pub fn compare(&mut self, a: Val<'h>, b: Val<'h>) -> Res<Ordering> {
        if a.bits() as u32 == b.bits() as u32 && !a.is_object() {
            Ok((a.payload() as i32).cmp(&(b.payload() as i32)))
        } else {
            self.compare_slowly(a, b)
        }
    }

    fn compare_slowly(&mut self, a: Val<'h>, b: Val<'h>) -> Res<Ordering> {
        if a.same(b) {
            return Ok(Ordering::Equal);
        }
        match (a.kind(), b.kind()) {
            (ValueKind::Set, ValueKind::Set) | (ValueKind::Tuple, ValueKind::Tuple) => {
                self.compare_lists(a.items(), b.items())
            }
            (ValueKind::Tuple | ValueKind::Function, ValueKind::Tuple | ValueKind::Function) => {
                let (left, right) = (a.items(), b.items());
                if left.len() != right.len() {
                    return Ok(left.len().cmp(&right.len()));
                }
                let keys = match (a.header().domain, b.header().domain) {
                    (Some(a), Some(b)) if a.same(b) => Ordering::Equal,
                    (Some(a), Some(b)) => self.compare_lists(a.items(), b.items())?,
                    _ => self.compare_keys(a, b)?,
                };
                if keys.is_ne() { Ok(keys) } else { self.compare_lists(left, right) }
            }
            _ => self.compare_unlike(a, b),
        }
    }

    /// Of a tuple and a function of the same length.
    #[cold]
    fn compare_keys(&mut self, a: Val<'h>, b: Val<'h>) -> Res<Ordering> {
        let mut orders = (0..a.items().len()).map(|at| self.compare(a.key(at), b.key(at)));
        orders.find(|order| *order != Ok(Ordering::Equal)).unwrap_or(Ok(Ordering::Equal))
    }

    #[inline(always)]
    fn compare_lists(&mut self, left: &[Val<'h>], right: &[Val<'h>]) -> Res<Ordering> {
        if left.len() != right.len() {
            return Ok(left.len().cmp(&right.len()));
        }
        for (&a, &b) in left.iter().zip(right) {
            if a == b {
                continue;
            } else if a.bits() as u32 == b.bits() as u32 && !a.is_object() {
                return Ok((a.payload() as i32).cmp(&(b.payload() as i32)));
            }
            self.check_stack()?;
            let order = self.compare_slowly(a, b)?;
            if order.is_ne() {
                return Ok(order);
            }
        }
        Ok(Ordering::Equal)
    }

    #[inline(never)]
    fn compare_unlike(&mut self, a: Val<'h>, b: Val<'h>) -> Res<Ordering> {
        match (self.model_type(a), self.model_type(b)) {
            (Some(Some(left)), Some(Some(right))) if left != right => Err(self.incomparable(a, b)),
            (Some(_), Some(_)) => Ok(self.compare_spellings(a, b)),
            (Some(None), None) => Ok(Ordering::Less),
            (None, Some(None)) => Ok(Ordering::Greater),
            _ if a.is_string() && b.is_string() => Ok(self.compare_spellings(a, b)),
            _ if a.is_integer() && b.is_integer() => Ok(integers::compare(a, b)),
            _ if (a.is_set() && b.is_set()) || (a.is_function() && b.is_function()) => {
                if let (Some(left), Some(right)) = (self.size(a), self.size(b))
                    && left != right
                {
                    return Ok(left.cmp(&right));
                }
                let (a, b) = (self.explicit(a)?, self.explicit(b)?);
                self.compare(a, b)
            }
            _ => Err(self.incomparable(a, b)),
        }
    }

    /// `None` if it is no model value, else its type letter if it has one.
    #[inline]
    pub(crate) fn model_type(&self, value: Val<'h>) -> Option<Option<char>> {
        if value.tag() == TAG_MODEL {
            Some(char::from_u32(value.bits() as u32 >> 8).filter(|&letter| letter != '\0'))
        } else {
            (value.kind() == ValueKind::Name).then(|| type_letter(&self.spelling(value)))
        }
    }

    /// What the program spells comes first, by rank. What is made at run time follows, by text.
    fn compare_spellings(&self, a: Val<'h>, b: Val<'h>) -> Ordering {
        match (a.is_object(), b.is_object()) {
            (false, false) => a.payload().cmp(&b.payload()),
            (true, true) => self.spelling(a).cmp(&self.spelling(b)),
            (left, right) => left.cmp(&right),
        }
    }

    #[cold]
    fn incomparable(&mut self, a: Val<'h>, b: Val<'h>) -> Failed {
        let (left, right) = (self.show(a), self.show(b));
        let help = if [(a, b), (b, a)].iter().any(|(a, b)| a.is_string() && b.kind() == ValueKind::Tuple) {
            "Strings and tuples have no order, so one set cannot hold both. Use one form, or a model value for the string."
        } else {
            "TLA+ does not say whether values of different kinds are equal. An untyped model value differs from all others."
        };
        self.fail_with_help(
            format!("Attempted to compare {} {left} with {} {right}.", noun(a), noun(b)),
            help,
        )
    }

    /// Where the value is in a sorted list, or else where it would go.
    #[inline]
    pub fn search(&mut self, sorted: &[Val<'h>], value: Val<'h>) -> Res<Result<usize, usize>> {
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = (low + high) / 2;
            match self.compare(value, sorted[middle])? {
                Ordering::Equal => return Ok(Ok(middle)),
                Ordering::Less => high = middle,
                Ordering::Greater => low = middle + 1,
            }
        }
        Ok(Err(low))
    }

    /// Sorts by a comparison that may fail. Equal items keep their order.
    pub fn sort_by_key<T: Copy>(&mut self, items: &mut [T], key: impl Fn(&T) -> Val<'h> + Copy) -> Res<()> {
        if items.len() <= 16 {
            for end in 1..items.len() {
                // The last place is tried first, since many lists come sorted.
                let (item, mut low, mut high, mut middle) = (items[end], 0, end, end - 1);
                while low < high {
                    match self.compare(key(&item), key(&items[middle]))? {
                        Ordering::Less => high = middle,
                        _ => low = middle + 1,
                    }
                    middle = (low + high) / 2;
                }
                (low..end).rev().for_each(|at| items[at + 1] = items[at]);
                items[low] = item;
            }
            return Ok(());
        }
        self.tick()?;
        let middle = items.len() / 2;
        self.sort_by_key(&mut items[..middle], key)?;
        self.sort_by_key(&mut items[middle..], key)?;
        if self.compare(key(&items[middle - 1]), key(&items[middle]))?.is_le() {
            return Ok(());
        }
        let (mut next, mut out) = (middle, 0);
        for item in Vec::from(&items[..middle]) {
            while next < items.len() && self.compare(key(&items[next]), key(&item))?.is_lt() {
                items[out] = items[next];
                (next, out) = (next + 1, out + 1);
            }
            items[out] = item;
            out += 1;
        }
        Ok(())
    }
}

fn noun(value: Val) -> &'static str {
    match value {
        Val::TRUE | Val::FALSE => "the Boolean",
        _ if value.is_integer() => "the integer",
        _ if value.is_string() => "the string",
        _ if value.is_model_value() => "the model value",
        _ if value.is_set() => "the set",
        _ if value.kind() == ValueKind::Tuple => "the tuple",
        _ if value.keys().first().is_some_and(|key| key.is_string()) => "the record",
        _ => "the function",
    }
}
