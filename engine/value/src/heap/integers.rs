//! Integers beyond 32 bits, and the intervals that end in one.
//!
//! An integer that fits 32 bits is always an immediate, so each integer has one form and one hash.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use num_traits::{One, Pow, Signed, ToPrimitive, Zero};

use super::{Evaluator, Heap, Vals};
use crate::failure::{Failed, Res};
use crate::word::{Val, ValueKind};

/// One operation cannot be interrupted, so this bounds its time. It is over a million digits.
const MOST_BITS: u64 = 1 << 22;
/// An operation on so many bits takes as long as a round of ordinary steps.
const SLOW_BITS: u64 = 1 << 14;

impl Val<'_> {
    /// Whether it is an integer of any size.
    #[inline]
    pub fn is_integer(self) -> bool {
        self.as_int().is_some() || self.kind() == ValueKind::BigInt
    }

    /// The integer that it is, if it is one of any size.
    pub fn as_big_int(self) -> Option<BigInt> {
        let (ValueKind::BigInt, [sign, limbs @ ..]) = (self.kind(), self.items()) else {
            return self.as_int().map(BigInt::from);
        };
        let sign = if *sign == Val::int(1) { Sign::Plus } else { Sign::Minus };
        Some(BigInt::new(sign, limbs.iter().map(|limb| limb.payload()).collect()))
    }

    /// The 32-bit integer that is nearest to it, if it is an integer. That will do for a position or a sign.
    #[inline]
    pub fn clamped(self) -> Option<i32> {
        let extreme = || if self.items()[0] == Val::int(1) { i32::MAX } else { i32::MIN };
        self.as_int().or_else(|| (self.kind() == ValueKind::BigInt).then(extreme))
    }

    /// The first and last element of an `Interval` or a `BigInterval`.
    pub fn ends(self) -> [BigInt; 2] {
        [0, 1].map(|at| self.items()[at].as_big_int().expect("an interval ends in integers"))
    }
}

/// The order of two integers of any size.
pub(super) fn compare(a: Val, b: Val) -> Ordering {
    match (a.items(), b.items()) {
        ([], []) => a.as_int().cmp(&b.as_int()),
        ([sign, ..], []) => sign.as_int().cmp(&Some(0)),
        ([], _) => compare(b, a).reverse(),
        ([sign, ..], [other, ..]) if sign != other => sign.as_int().cmp(&other.as_int()),
        ([sign, left @ ..], [_, right @ ..]) => {
            let [high, other] = [left, right].map(|limbs| limbs.iter().rev().map(|limb| limb.payload()));
            let magnitude = left.len().cmp(&right.len()).then_with(|| high.cmp(other));
            if *sign == Val::int(1) { magnitude } else { magnitude.reverse() }
        }
    }
}

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// The value of an integer of any size.
    pub fn big_int(&mut self, number: &BigInt) -> Res<Val<'h>> {
        if let Some(small) = number.to_i32() {
            return Ok(Val::int(small));
        }
        self.allow_bits(number.bits())?;
        let sign = Val::int(if number.is_negative() { -1 } else { 1 });
        let limbs = number.iter_u32_digits().map(|limb| Val::int(limb as i32));
        self.positional(ValueKind::BigInt, 0, &[sign].into_iter().chain(limbs).collect::<Vals>())
    }

    /// The integer with these digits, which may have a sign, or `None` if they are no numeral.
    pub fn numeral(&mut self, text: &str, radix: u32) -> Res<Option<Val<'h>>> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Ok(None);
        }
        let places = digits.trim_start_matches('0').len().saturating_sub(1);
        self.allow_bits((places as f64 * f64::from(radix).log2()) as u64)?;
        BigInt::parse_bytes(text.as_bytes(), radix).map(|number| self.big_int(&number)).transpose()
    }

    /// An operand that must be an integer, of any size.
    pub fn big_integer(&mut self, operator: &str, value: Val<'h>) -> Res<BigInt> {
        value.as_big_int().ok_or_else(|| self.expected(operator, "an integer", value))
    }

    /// An operand that must be an integer, as [`Val::clamped`] gives it.
    pub fn clamped_integer(&mut self, operator: &str, value: Val<'h>) -> Res<i32> {
        value.clamped().ok_or_else(|| self.expected(operator, "an integer", value))
    }

    /// The order of two operands that must be integers.
    #[inline]
    pub fn compare_integers(&mut self, operator: &str, a: Val<'h>, b: Val<'h>) -> Res<Ordering> {
        match (a.as_int(), b.as_int()) {
            (Some(a), Some(b)) => Ok(a.cmp(&b)),
            _ => self.compare_big(operator, a, b),
        }
    }

    #[cold]
    fn compare_big(&mut self, operator: &str, a: Val<'h>, b: Val<'h>) -> Res<Ordering> {
        self.clamped_integer(operator, a)?;
        self.clamped_integer(operator, b).map(|_| compare(a, b))
    }

    /// Pays for computing an integer of so many bits, unless that is past the limit.
    pub fn allow_bits(&mut self, bits: u64) -> Res<()> {
        if bits > MOST_BITS {
            return Err(self.too_many_bits());
        } else if bits > SLOW_BITS {
            self.poll()?;
        }
        // A word for each limb, and as much again for the operands and the scratch of the operation.
        self.allow_list((bits / 32) as usize)
    }

    #[cold]
    fn too_many_bits(&mut self) -> Failed {
        self.fail_in_library(format!(
            "This integer has more than {MOST_BITS} bits, which is trawl's limit. To compute modulo a number, apply % after each step."
        ))
    }

    /// `base ^ exponent`, for an exponent that is not negative.
    pub fn power(&mut self, base: &BigInt, exponent: &BigInt) -> Res<BigInt> {
        if base.bits() > 1 {
            let least_bits = exponent.to_u64().unwrap_or(u64::MAX).saturating_mul(base.bits() - 1);
            self.allow_bits(least_bits)?;
        }
        Ok(match () {
            _ if exponent.is_zero() => BigInt::one(),
            _ if base.bits() > 1 => Pow::pow(base, exponent.magnitude()),
            _ if exponent.bit(0) => base.clone(),
            _ => base.abs(),
        })
    }

    /// `low..high`, for any operands.
    #[inline]
    pub fn interval_of(&mut self, low: Val<'h>, high: Val<'h>) -> Res<Val<'h>> {
        match (low.as_int(), high.as_int()) {
            (Some(low), Some(high)) => self.interval(low, high),
            _ if self.compare_big("..", low, high)?.is_gt() => self.sorted_set(&[]),
            _ => self.symbolic(ValueKind::BigInterval, &[low, high]),
        }
    }

    /// The number of elements of a set for which [`Self::size`] gives one, without saturating.
    pub(super) fn exact_size(&mut self, set: Val<'h>) -> Res<BigInt> {
        self.check_stack()?;
        let items = set.items();
        match (self.size(set), set.kind()) {
            (Some(size), _) if size < u64::MAX => Ok(size.into()),
            (_, ValueKind::BigInterval) => {
                let [low, high] = set.ends();
                Ok(high - low + 1)
            }
            (_, ValueKind::Subsets) => {
                self.exact_size(items[0]).and_then(|size| self.power(&2.into(), &size))
            }
            (_, ValueKind::Functions) => {
                let (keys, values) = (self.exact_size(items[0])?, self.exact_size(items[1])?);
                self.power(&values, &keys)
            }
            (_, ValueKind::Product) => items[0].items().iter().try_fold(BigInt::one(), |product, &axis| {
                let product = product * self.exact_size(axis)?;
                self.allow_bits(product.bits()).map(|()| product)
            }),
            (_, ValueKind::Combinations | ValueKind::Bijections) => {
                let (all, is_ordered) = (self.exact_size(items[0])?, set.kind() == ValueKind::Bijections);
                let chosen = if is_ordered { items[0].items().len() as u32 } else { items[1].payload() };
                (0..chosen).try_fold(BigInt::one(), |ways, taken| {
                    let ways = ways * (&all - taken) / if is_ordered { 1 } else { taken + 1 };
                    self.tick().and_then(|()| self.allow_bits(ways.bits())).map(|()| ways)
                })
            }
            _ => Err(self.expected("Cardinality", "a set that is small enough to count", set)),
        }
    }
}
