//! Bitwise, Combinatorics and DyadicRationals.

use super::{Native, PURE, on_values};
use crate::failure::Res;
use crate::machine::Machine;
use crate::word::Val;

/// Published copies of the module define each infix operator through a helper with four operands.
pub const BITWISE: &[Native] = &[
    on_values("&", 2, PURE, and),
    on_values("And", 4, PURE, and),
    on_values("|", 2, PURE, or),
    on_values("Or", 4, PURE, or),
    on_values("^^", 2, PURE, xor),
    on_values("Xor", 4, PURE, xor),
    on_values("Not", 1, PURE, |m, args| {
        let bits = m.integer("Not", args[0])?;
        Ok(Val::int(if bits > 0 { !bits & (u32::MAX >> bits.leading_zeros()) as i32 } else { 0 }))
    }),
    on_values("shiftR", 2, PURE, |m, args| {
        m.integers("shiftR", args).map(|[bits, by]| Val::int((bits as u32).wrapping_shr(by as u32) as i32))
    }),
];

pub const COMBINATORICS: &[Native] = &[on_values("choose", 2, PURE, |m, args| {
    let (n, k) = (m.natural("choose", args[0])?, m.natural("choose", args[1])?);
    binomial(n, k)
        .map(Val::int)
        .ok_or_else(|| m.fail_in_library(format!("Overflow when computing choose({n}, {k})")))
})];

pub const DYADIC_RATIONALS: &[Native] = &[on_values("Reduce", 1, PURE, reduce)];

fn and(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    m.integers("&", args).map(|[a, b]| Val::int(a & b))
}

fn or(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    m.integers("|", args).map(|[a, b]| Val::int(a | b))
}

fn xor(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    m.integers("^^", args).map(|[a, b]| Val::int(a ^ b))
}

/// The number of ways to pick `k` out of `n`, if it fits.
pub fn binomial(n: usize, k: usize) -> Option<i32> {
    let Some(left_out) = n.checked_sub(k) else { return Some(0) };
    (0..k.min(left_out))
        .try_fold(1, |ways: i32, taken| (ways as usize * (n - taken) / (taken + 1)).try_into().ok())
}

fn reduce(m: &mut Machine<'_>, args: &[Val]) -> Res<Val> {
    let (num, den) = (m.integer_field("Reduce", args[0], "num")?, m.integer_field("Reduce", args[0], "den")?);
    let (mut divisor, mut rest) = (num.unsigned_abs(), den.unsigned_abs());
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    match i32::try_from(divisor) {
        Ok(divisor @ 1..) => m.record(&[("num", Val::int(num / divisor)), ("den", Val::int(den / divisor))]),
        _ => Err(m.expected("Reduce", "a fraction with a positive denominator", args[0])),
    }
}
