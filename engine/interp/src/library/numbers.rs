//! Bitwise, Combinatorics, DyadicRationals and Statistics.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};
use trawl_value::{Res, Val};

use super::{Builtin, PURE, on_values};
use crate::machine::Machine;

/// Published copies of the module define each infix operator through a helper with four operands.
pub const BITWISE: &[Builtin] = &[
    on_values("&", 2, PURE, and),
    on_values("And", 4, PURE, and),
    on_values("|", 2, PURE, or),
    on_values("Or", 4, PURE, or),
    on_values("^^", 2, PURE, xor),
    on_values("Xor", 4, PURE, xor),
    on_values("Not", 1, PURE, |m, args| {
        let number = m.big_natural("Not", args[0])?;
        m.big_int(&((BigInt::one() << number.bits()) - 1 - number))
    }),
    on_values("shiftR", 2, PURE, |m, args| {
        // Each place halves the number and rounds down, so all its places leave only its sign.
        if let (Some(number), Some(places @ 0..)) = (args[0].as_int(), args[1].as_int()) {
            return Ok(Val::int(number >> places.min(31)));
        }
        let (number, places) = (m.big_integer("shiftR", args[0])?, m.big_natural("shiftR", args[1])?);
        m.big_int(&(number >> places.to_u32().unwrap_or(u32::MAX)))
    }),
];

pub const COMBINATORICS: &[Builtin] = &[on_values("choose", 2, PURE, choose)];

pub const DYADIC_RATIONALS: &[Builtin] = &[on_values("Reduce", 1, PURE, reduce)];

pub const STATISTICS: &[Builtin] = &[on_values("ChiSquare", 3, PURE, chi_square)];

/// The module defines its operators on natural numbers. With a negative operand, only this one's
/// definition agrees with two's complement, and only if the other operand is natural.
fn and<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    if let (Some(a @ 0..), Some(b)) = (args[0].as_int(), args[1].as_int()) {
        return Ok(Val::int(a & b));
    }
    let (a, b) = (m.big_integer("&", args[0])?, m.big_integer("&", args[1])?);
    m.big_natural("&", args[usize::from(a < b)])?;
    m.big_int(&(a & b))
}

fn or<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    if let (Some(a @ 0..), Some(b @ 0..)) = (args[0].as_int(), args[1].as_int()) {
        return Ok(Val::int(a | b));
    }
    let bits = m.big_natural("|", args[0])? | m.big_natural("|", args[1])?;
    m.big_int(&bits)
}

fn xor<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    if let (Some(a @ 0..), Some(b @ 0..)) = (args[0].as_int(), args[1].as_int()) {
        return Ok(Val::int(a ^ b));
    }
    let bits = m.big_natural("^^", args[0])? ^ m.big_natural("^^", args[1])?;
    m.big_int(&bits)
}

fn choose<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let (n, k) = (m.big_natural("choose", args[0])?, m.big_natural("choose", args[1])?);
    if k > n {
        return Ok(Val::int(0));
    }
    let (fewer, mut ways, mut taken) = ((&n - &k).min(k), BigInt::one(), BigInt::zero());
    while taken < fewer {
        ways = ways * (&n - &taken) / (&taken + 1);
        taken += 1;
        m.allow_bits(ways.bits())?;
    }
    m.big_int(&ways)
}

fn reduce<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let (num, den) = (m.field("Reduce", args[0], "num")?, m.field("Reduce", args[0], "den")?);
    if let (Some(num), Some(den @ 1..)) = (num.as_int(), den.as_int()) {
        let divisor = num.unsigned_abs().gcd(&den.unsigned_abs()) as i32;
        if divisor == 1 && args[0].is_table() && args[0].items().len() == 2 {
            return Ok(args[0]);
        }
        return m.record(&[("num", Val::int(num / divisor)), ("den", Val::int(den / divisor))]);
    }
    let (num, den) = (m.big_integer("Reduce", num)?, m.big_integer("Reduce", den)?);
    let divisor = num.gcd(&den);
    if !divisor.is_positive() {
        return Err(m.expected("Reduce", "a fraction with a positive denominator", args[0]));
    }
    let fields = [("num", m.big_int(&(num / &divisor))?), ("den", m.big_int(&(den / &divisor))?)];
    m.record(&fields)
}

/// Pearson's test, with the expected counts scaled to the actual total.
fn chi_square<'h>(m: &mut Machine<'h>, args: &[Val<'h>]) -> Res<Val<'h>> {
    let name = "ChiSquare";
    let mut counts = |table| -> Res<Vec<f64>> {
        m.tabulated(name, table)?.items().iter().map(|&count| Ok(m.natural(name, count)? as f64)).collect()
    };
    let (expected, actual) = (counts(args[0])?, counts(args[1])?);
    if expected.len() < 2 || expected.len() != actual.len() || expected.contains(&0.0) {
        return Err(m.expected(name, "two or more positive counts, one for each actual count", args[0]));
    }
    let alpha = m.text(name, args[2])?.parse().ok().filter(|&alpha| 0.0 < alpha && alpha <= 0.5);
    let alpha: f64 = alpha.ok_or_else(|| m.expected(name, "a number above 0 and up to 0.5", args[2]))?;
    let scale = actual.iter().sum::<f64>() / expected.iter().sum::<f64>();
    let deviation = |(share, count): (&f64, &f64)| (count - share * scale).powi(2) / (share * scale);
    let statistic = expected.iter().zip(&actual).map(deviation).sum();
    Ok(Val::bool(chi_square_tail(expected.len() - 1, statistic) >= alpha))
}

/// The chance of a statistic at least this large, by the series of the lower incomplete gamma function.
fn chi_square_tail(freedom: usize, statistic: f64) -> f64 {
    let (shape, x) = (freedom as f64 / 2.0, statistic / 2.0);
    let odd_part = if freedom % 2 == 1 { std::f64::consts::PI.ln() / 2.0 } else { 0.0 };
    let log_factorial: f64 = (1..=freedom).rev().step_by(2).map(|twice| (twice as f64 / 2.0).ln()).sum();
    let mut log_term = shape * x.ln() - x - log_factorial - odd_part;
    // So far out, the tail is below any level of significance.
    if x > shape && log_term < -700.0 {
        return 0.0;
    }
    let (mut below, mut divisor) = (0.0, shape);
    while log_term > -40.0 || divisor < x {
        below += log_term.exp();
        divisor += 1.0;
        log_term += (x / divisor).ln();
    }
    1.0 - below
}
