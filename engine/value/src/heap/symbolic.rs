//! Values that are not written out: their size, their members, and writing them out.

use trawl_syntax::deeper;

use super::build::counts_from_one;
use super::cursor::binomial;
use super::{Evaluator, Heap, MODEST, Vals, integers};
use crate::failure::{Failed, FailureKind, Res};
use crate::word::{Hash, Val, ValueKind};

/// TLC builds `SUBSET S` whatever its limit on the size of sets.
const LARGEST_POWER_SET: u64 = 1 << 22;

/// A set of such a size is cached once it has been written out, under its hash plus this.
const KEPT: std::ops::RangeInclusive<u64> = 4..=1024;
const WRITTEN_OUT: Hash = Hash(0x8e79_dcb0_603a_180e, 0x6c9e_0e8b_b01e_8a3e);

fn power(base: u64, exponent: u64) -> u64 {
    base.saturating_pow(exponent.min(64) as u32)
}

/// Whether a value is of the kind that a set holds, as far as that shows at once.
fn fits(value: Val, set: Val) -> bool {
    match set.kind() {
        ValueKind::Interval | ValueKind::BigInterval | ValueKind::Naturals | ValueKind::Integers => {
            value.is_integer()
        }
        ValueKind::Strings => value.is_string(),
        ValueKind::Sequences | ValueKind::Functions | ValueKind::Product | ValueKind::Bijections => {
            value.is_function() || value.is_string()
        }
        ValueKind::Subsets | ValueKind::Combinations => value.is_set(),
        ValueKind::Set => set
            .items()
            .last()
            .is_some_and(|last| (last.tag(), last.is_set()) == (value.tag(), value.is_set())),
        _ => set.is_set(),
    }
}

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// The number of elements of a set, if that follows from its form. It saturates.
    pub fn size(&self, set: Val<'h>) -> Option<u64> {
        self.measure(set, true)
    }

    /// A bound on the number of elements, or `None` for a set that cannot be enumerated.
    pub fn size_bound(&self, set: Val<'h>) -> Option<u64> {
        self.measure(set, false)
    }

    fn measure(&self, set: Val<'h>, exact: bool) -> Option<u64> {
        let items = set.items();
        let of = |at: usize| deeper(|| self.measure(items[at], exact));
        match set.kind() {
            ValueKind::Set => Some(items.len() as u64),
            ValueKind::Interval => Some(u64::from(items[1].as_int()?.abs_diff(items[0].as_int()?)) + 1),
            ValueKind::BigInterval => {
                let [low, high] = set.ends();
                Some(u64::try_from(high - low + 1).unwrap_or(u64::MAX))
            }
            ValueKind::Subsets => Some(power(2, of(0)?)),
            ValueKind::Combinations => {
                // A size that has saturated stays so.
                of(0).map(|all| if all == u64::MAX { all } else { binomial(all, items[1].payload().into()) })
            }
            ValueKind::Bijections => Some((1..=of(0)?.min(32)).fold(1, u64::saturating_mul)),
            ValueKind::Functions => {
                of(0).and_then(|keys| Some(if keys == 0 { 1 } else { power(of(1)?, keys) }))
            }
            ValueKind::Product => {
                let axes = items[0].items().iter().map(|&axis| self.measure(axis, exact));
                axes.reduce(|a, b| match (a, b) {
                    (Some(0), _) | (_, Some(0)) => Some(0),
                    _ => Some(a?.saturating_mul(b?)),
                })?
            }
            _ if exact => None,
            ValueKind::Cup | ValueKind::Union => {
                (0..items.len()).try_fold(0u64, |sum, at| Some(sum.saturating_add(of(at)?)))
            }
            ValueKind::Cap => of(0).into_iter().chain(of(1)).min(),
            ValueKind::Minus | ValueKind::Filter => of(0),
            ValueKind::Listed => Some(items.len() as u64),
            _ => None,
        }
    }

    /// Whether a value is small enough to write out without being asked to.
    pub fn is_modest(&self, value: Val<'h>) -> bool {
        match value.kind() {
            _ if !value.is_symbolic() => true,
            ValueKind::Tuple | ValueKind::Function | ValueKind::Listed => {
                deeper(|| value.items().iter().all(|&item| self.is_modest(item)))
            }
            ValueKind::Lambda | ValueKind::Override => deeper(|| self.is_modest(value.items()[0])),
            _ => self.size_bound(value).is_some_and(|size| size <= MODEST),
        }
    }

    /// The same value, written out through and through.
    #[inline]
    pub fn explicit(&mut self, value: Val<'h>) -> Res<Val<'h>> {
        if value.is_symbolic() { self.write_out(value) } else { Ok(value) }
    }

    /// The elements of a set, in order.
    pub fn elements(&mut self, set: Val<'h>) -> Res<&'h [Val<'h>]> {
        if set.is_set() { Ok(self.explicit(set)?.items()) } else { Err(self.not_a_set("enumerate", set)) }
    }

    #[allow(unsafe_code)]
    fn write_out(&mut self, value: Val<'h>) -> Res<Val<'h>> {
        self.check_stack()?;
        let items = value.items();
        let mut out = Vals::new();
        match value.kind() {
            ValueKind::Tuple | ValueKind::Function | ValueKind::Listed => {
                for &item in items {
                    out.push(self.explicit(item)?);
                }
                if value.is_table() {
                    self.table(value.header().domain, &out)
                } else {
                    self.explicit_set(&mut out)
                }
            }
            ValueKind::Lambda | ValueKind::Override => {
                let domain = self.domain(value)?;
                let (domain, mark) = (self.explicit(domain)?, self.arena.mark());
                self.allow_list(domain.items().len())?;
                for &key in domain.items() {
                    let image = self.apply(value, key)?;
                    out.push(self.explicit(image)?);
                    // SAFETY: the function and its domain are older than the mark.
                    unsafe { self.collect(mark, &mut out) };
                }
                self.table(Some(domain), &out)
            }
            ValueKind::Cup | ValueKind::Union => {
                for &part in items {
                    let elements = self.elements(part)?;
                    self.check_set_size((out.len() + elements.len()) as u64)?;
                    self.allow_list(out.len() + elements.len())?;
                    out.extend_from_slice(elements);
                }
                self.explicit_set(&mut out)
            }
            ValueKind::Cap | ValueKind::Minus | ValueKind::Filter => {
                let (mut cursor, mark) = (self.selecting(value)?, self.arena.mark());
                while let Some(item) = self.advance(&mut cursor)? {
                    self.push(&mut out, item)?;
                    self.check_set_size(out.len() as u64)?;
                    // SAFETY: the set and the cursor are older than the mark.
                    unsafe { self.collect(mark, &mut out) };
                }
                self.sorted_set(&out)
            }
            _ => {
                let size = self.size(value).unwrap_or(0);
                if value.kind() != ValueKind::Subsets || size > LARGEST_POWER_SET {
                    self.check_set_size(size)?;
                }
                // A set whose size is known holds no closure, so its hash decides its elements.
                let key =
                    (KEPT.contains(&size) && !self.members.is_empty()).then(|| value.hash() + WRITTEN_OUT);
                if let Some(known) = key.and_then(|key| self.cache.get(key)) {
                    return Ok(known);
                }
                let mut cursor = self.cursor(value)?;
                while let Some(item) = self.advance(&mut cursor)? {
                    self.push(&mut out, item)?;
                }
                self.sorted_set(&out).map(|set| key.map_or(set, |key| self.store(key, set)))
            }
        }
    }

    /// Type invariants ask the same of the same parts of state after state, so each yes is remembered.
    #[inline]
    pub(super) fn member_of_symbolic(&mut self, value: Val<'h>, set: Val<'h>) -> Res<bool> {
        if !value.is_object() || self.members.is_empty() {
            return self.test_membership(value, set);
        }
        let (of_value, of_set) = (value.hash(), set.hash());
        let key = Hash(of_value.0 ^ of_set.1, of_value.1 ^ of_set.0);
        let place = key.0 as usize & (self.members.len() - 1);
        if self.members[place] == key {
            return Ok(true);
        }
        let is_member = self.test_membership(value, set)?;
        if is_member {
            self.members[place] = key;
        }
        Ok(is_member)
    }

    fn test_membership(&mut self, value: Val<'h>, set: Val<'h>) -> Res<bool> {
        let items = set.items();
        if !fits(value, set) {
            let may_spell = set.kind() == ValueKind::Strings && value.kind() == ValueKind::Tuple;
            if may_spell && self.joined(value)?.is_string() {
                return Ok(true);
            }
            let foreign = self.model_type(value) == Some(None) && set.is_set();
            return if foreign { Ok(false) } else { Err(self.cannot_test(value, set)) };
        }
        self.check_stack()?;
        match set.kind() {
            ValueKind::Interval => Ok((items[0].as_int()..=items[1].as_int()).contains(&value.as_int())),
            ValueKind::BigInterval => {
                Ok(integers::compare(items[0], value).is_le() && integers::compare(value, items[1]).is_le())
            }
            ValueKind::Naturals => Ok(value.clamped() >= Some(0)),
            ValueKind::Subsets => self.subset(value, items[0]),
            ValueKind::Sequences | ValueKind::Functions | ValueKind::Product => {
                let function = self.tabulated("\\in", value)?;
                self.member_of_functions(function, set)
            }
            ValueKind::Combinations => {
                Ok(self.subset(value, items[0])? && self.cardinality(value)? == items[1])
            }
            ValueKind::Bijections => {
                let function = self.tabulated("\\in", value)?;
                Ok(self.member_of_functions(function, set)?
                    && self.set(&mut Vals::from_slice(function.items()))?.items().len()
                        == function.items().len())
            }
            ValueKind::Cup | ValueKind::Union => self.member_of_union(value, items),
            ValueKind::Listed => items
                .iter()
                .map(|&item| self.equal(value, item))
                .find(|same| *same != Ok(false))
                .unwrap_or(Ok(false)),
            ValueKind::Cap => Ok(self.member(value, items[0])? && self.member(value, items[1])?),
            ValueKind::Minus => Ok(self.member(value, items[0])? && !self.member(value, items[1])?),
            ValueKind::Filter => Ok(self.member(value, items[0])?
                && E::call_closure(self, set, value).and_then(|is| self.truth(is))?),
            _ => Ok(true),
        }
    }

    /// What is in one of the sets is in their union, though it may not be comparable with the elements of another.
    fn member_of_union(&mut self, value: Val<'h>, sets: &[Val<'h>]) -> Res<bool> {
        let mut failure = None;
        // An error costs its message, so the sets that would raise one come last.
        for is_likely in [true, false] {
            for &set in sets.iter().filter(|&&set| fits(value, set) == is_likely) {
                match self.member(value, set) {
                    Ok(false) => {}
                    Err(Failed) if self.is_undefined() => failure = failure.or(self.failure.take()),
                    answer => return answer,
                }
            }
        }
        failure.map_or(Ok(false), |failure| Err(self.raise(*failure)))
    }

    /// Whether the pending failure says only that an expression has no value, which may not matter.
    pub fn is_undefined(&self) -> bool {
        !self.is_fatal()
            && self.failure.as_ref().is_some_and(|failure| matches!(failure.kind, FailureKind::Error(_)))
    }

    fn member_of_functions(&mut self, function: Val<'h>, set: Val<'h>) -> Res<bool> {
        let (items, values) = (set.items(), function.items());
        let same_domain = match (set.kind(), function.header().domain) {
            (ValueKind::Sequences, domain) => domain.is_none(),
            (ValueKind::Product, domain) => {
                values.len() == items[0].items().len()
                    && domain.map(Val::hash) == items[0].header().domain.map(Val::hash)
            }
            (_, Some(domain)) => self.equal(domain, items[0])?,
            (_, None) if items[0].kind() == ValueKind::Interval => {
                items[0].items() == [Val::int(1), Val::int(values.len() as i32)]
            }
            (_, None) => {
                let keys = self.elements(items[0])?;
                keys.len() == values.len() && counts_from_one(keys)
            }
        };
        if !same_domain {
            return Ok(false);
        }
        for (at, &value) in values.iter().enumerate() {
            let range =
                if set.kind() == ValueKind::Product { items[0].items()[at] } else { items[items.len() - 1] };
            if !self.member(value, range)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[cold]
    fn cannot_test(&mut self, value: Val<'h>, set: Val<'h>) -> Failed {
        let (value, shown) = (self.show(value), self.show(set));
        let what = if set.is_set() { "" } else { ", which is not a set" };
        self.fail(format!("Attempted to check if the value:\n{value}\nis an element of:\n{shown}{what}."))
    }
}
