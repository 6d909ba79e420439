//! What each unary and binary operation of the IR means.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};
use trawl_ir::{Binary, Unary};
use trawl_value::{Res, Val, ValueKind};

use super::Machine;

impl<'h> Machine<'h> {
    /// The value of a unary operation.
    #[inline(always)]
    pub fn unary(&mut self, op: Unary, a: Val<'h>) -> Res<Val<'h>> {
        match op {
            Unary::Not => Ok(Val::bool(!self.truth(a)?)),
            Unary::Negate => self.arithmetic(Binary::Subtract, Val::int(0), a, i32::checked_sub),
            Unary::Domain => self.domain(a),
            Unary::Subsets if !a.is_set() => Err(self.not_a_set("take the subsets of", a)),
            Unary::Subsets => self.symbolic(ValueKind::Subsets, &[a]),
            Unary::Union => self.union(a),
            Unary::Product => self.symbolic(ValueKind::Product, &[a]),
            Unary::Sequences => self.symbolic(ValueKind::Sequences, &[a]),
            Unary::Len => self.length(a),
            Unary::Head => self.head(a),
            Unary::Tail => self.tail(a),
            Unary::Cardinality => match self.cardinality(a)? {
                size if size.is_object() && self.env.shared.settings.tlc_refusals => {
                    Err(self.expected("Cardinality", "a set of fewer than 2^31 elements, as in TLC", a))
                }
                size => Ok(size),
            },
        }
    }

    /// The value of a binary operation.
    #[inline(always)]
    pub fn binary(&mut self, op: Binary, a: Val<'h>, b: Val<'h>) -> Res<Val<'h>> {
        match op {
            Binary::Equal => self.equal(a, b).map(Val::bool),
            Binary::Equivalent => Ok(Val::bool(self.truth(a)? == self.truth(b)?)),
            Binary::In => self.member(a, b).map(Val::bool),
            Binary::SubsetEq => self.subset(a, b).map(Val::bool),
            Binary::Less => Ok(Val::bool(self.compare_integers("< or >", a, b)?.is_lt())),
            Binary::LessOrEqual => Ok(Val::bool(self.compare_integers("<= or >=", a, b)?.is_le())),
            Binary::Add => self.arithmetic(op, a, b, i32::checked_add),
            Binary::Subtract => self.arithmetic(op, a, b, i32::checked_sub),
            Binary::Multiply => self.arithmetic(op, a, b, i32::checked_mul),
            Binary::Divide => self.arithmetic(op, a, b, |a, b| (b > 0).then(|| a.div_euclid(b))),
            Binary::Modulo => self.arithmetic(op, a, b, |a, b| (b > 0).then(|| a.rem_euclid(b))),
            Binary::Power => {
                self.arithmetic(op, a, b, |a, b| a.checked_pow(u32::try_from(b).ok().filter(|&b| b > 0)?))
            }
            Binary::Interval => self.interval_of(a, b),
            Binary::Cup => self.cup(a, b),
            Binary::Insert => self.insert(a, b),
            Binary::Cap => self.cap(a, b),
            Binary::Minus => self.minus(a, b),
            Binary::Remove => self.remove(a, b),
            Binary::Functions => self.symbolic(ValueKind::Functions, &[a, b]),
            Binary::Apply => self.apply(a, b),
            Binary::InDomain => self.in_domain(a, b).map(Val::bool),
            Binary::Append => self.append(a, b),
            Binary::Concat => self.concat(a, b),
            Binary::Merge => self.merge(a, b),
            Binary::Singleton => self.function(&mut [(a, b)]),
            Binary::Destructure if a.kind() == ValueKind::Tuple && Val::int(a.items().len() as i32) == b => {
                Ok(a)
            }
            Binary::Destructure if a.is_string() && self.length(a)? == b => Ok(a),
            Binary::Destructure => {
                let message =
                    format!("Attempted to match a tuple of {} names with:\n{}", b.payload(), self.show(a));
                Err(self.fail(message))
            }
        }
    }

    /// `small` is the operation on 32 bits, where that is quick and has a value.
    #[inline]
    fn arithmetic(
        &mut self,
        op: Binary,
        a: Val<'h>,
        b: Val<'h>,
        small: impl Fn(i32, i32) -> Option<i32>,
    ) -> Res<Val<'h>> {
        match a.as_int().zip(b.as_int()).and_then(|(a, b)| small(a, b)) {
            Some(result) => Ok(Val::int(result)),
            None => self.exact_arithmetic(op, a, b),
        }
    }

    #[cold]
    fn exact_arithmetic(&mut self, op: Binary, left: Val<'h>, right: Val<'h>) -> Res<Val<'h>> {
        let name = match op {
            Binary::Add => "+",
            Binary::Subtract => "-",
            Binary::Multiply => "*",
            Binary::Divide => "\\div",
            Binary::Modulo => "%",
            _ => "^",
        };
        let (a, b) = (self.big_integer(name, left)?, self.big_integer(name, right)?);
        self.allow_bits(a.bits().max(b.bits()))?;
        let result: BigInt = match op {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide if b.is_zero() => {
                return Err(self.fail_in_library("The second argument of \\div is 0."));
            }
            Binary::Divide => a.div_floor(&b),
            Binary::Modulo if !b.is_positive() => {
                return Err(self.expected(name, "a positive number", right));
            }
            Binary::Modulo => a.mod_floor(&b),
            _ if b.is_negative() => return Err(self.expected(name, "a natural number", right)),
            _ if a.is_zero() && b.is_zero() => return Err(self.fail_in_library("0^0 is undefined.")),
            _ => self.power(&a, &b)?,
        };
        self.big_int(&result)
    }
}
