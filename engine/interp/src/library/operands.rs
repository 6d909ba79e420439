//! Reading the operands of built-in operators.

use num_bigint::BigInt;
use num_traits::Signed;
use trawl_ir::Argument;
use trawl_value::{Res, Val};

use crate::machine::Machine;

impl<'h> Machine<'h> {
    /// The values of the first `N`.
    pub(super) fn operands<const N: usize>(&mut self, args: &[Argument]) -> Res<[Val<'h>; N]> {
        let mut values = [Val::FALSE; N];
        for (value, argument) in values.iter_mut().zip(args) {
            *value = self.eval(argument.body)?;
        }
        Ok(values)
    }

    pub(super) fn integers<const N: usize>(&mut self, operator: &str, args: &[Val<'h>]) -> Res<[i32; N]> {
        let mut numbers = [0; N];
        for (number, &value) in numbers.iter_mut().zip(args) {
            *number = self.integer(operator, value)?;
        }
        Ok(numbers)
    }

    pub(super) fn natural(&mut self, operator: &str, value: Val<'h>) -> Res<usize> {
        let number = value.as_int().and_then(|number| number.try_into().ok());
        let kind = if value.clamped() > Some(0) { "a natural number of 31 bits" } else { "a natural number" };
        number.ok_or_else(|| self.expected(operator, kind, value))
    }

    pub(super) fn big_natural(&mut self, operator: &str, value: Val<'h>) -> Res<BigInt> {
        let number = value.as_big_int().filter(|number| !number.is_negative());
        number.ok_or_else(|| self.expected(operator, "a natural number", value))
    }

    pub(super) fn boolean(&mut self, operator: &str, value: Val<'h>) -> Res<bool> {
        self.truth(value).map_err(|_| self.expected(operator, "a Boolean", value))
    }

    /// Applies an operand that is a predicate.
    pub(super) fn satisfies(&mut self, operator: &str, test: &Argument, value: Val<'h>) -> Res<bool> {
        let result = self.invoke(test, &[value])?;
        self.truth(result).map_err(|_| self.expected(operator, "an operator with a Boolean result", result))
    }

    pub(super) fn require_set(&mut self, operator: &str, value: Val<'h>) -> Res<()> {
        match self.size_bound(value) {
            Some(_) => Ok(()),
            None => Err(self.expected(operator, "a finite set", value)),
        }
    }

    pub(super) fn finite_set(&mut self, operator: &str, value: Val<'h>) -> Res<&'h [Val<'h>]> {
        self.require_set(operator, value)?;
        self.elements(value)
    }

    pub(super) fn texts(&mut self, operator: &str, sequence: Val<'h>) -> Res<Vec<String>> {
        // A command that is given as one string would otherwise run the program that its first letter names.
        if sequence.is_string() {
            return Err(self.expected(operator, "a sequence of strings", sequence));
        }
        self.sequence(operator, sequence)?.items().iter().map(|&item| self.text(operator, item)).collect()
    }

    /// The names and values of a record.
    pub(super) fn fields(&mut self, operator: &str, record: Val<'h>) -> Res<Vec<(String, Val<'h>)>> {
        let table = self.tabulated(operator, record)?;
        if !(0..table.items().len()).all(|at| table.key(at).is_string()) {
            return Err(self.expected(operator, "a record", record));
        }
        let named = |(&key, &value)| (self.spelling(key).into_owned(), value);
        Ok(table.keys().iter().zip(table.items()).map(named).collect())
    }

    pub(super) fn field(&mut self, operator: &str, record: Val<'h>, name: &str) -> Res<Val<'h>> {
        let key = self.string(name)?;
        if record.is_function() && self.in_domain(key, record).unwrap_or(false) {
            self.apply(record, key)
        } else {
            Err(self.expected(operator, &format!("a record with the field {name}"), record))
        }
    }

    pub(super) fn text_field(&mut self, operator: &str, record: Val<'h>, name: &str) -> Res<String> {
        self.field(operator, record, name).and_then(|value| self.text(operator, value))
    }

    pub(super) fn integer_field(&mut self, operator: &str, record: Val<'h>, name: &str) -> Res<i32> {
        self.field(operator, record, name).and_then(|value| self.integer(operator, value))
    }
}
