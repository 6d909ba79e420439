//! Strings as sequences. A character is a string of length one, and positions count UTF-16 units, as in TLC.

use super::{Evaluator, Heap, Vals};
use crate::failure::{Failed, Res};
use crate::word::{Val, ValueKind};

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// A string as the `Tuple` of its characters.
    pub fn characters(&mut self, string: Val<'h>) -> Res<Val<'h>> {
        let (text, mut items) = (self.spelling(string), Vals::new());
        for unit in text.encode_utf16() {
            let character = self.character(string, unit)?;
            self.push(&mut items, character)?;
        }
        self.tuple(&items)
    }

    /// `string[key]`, if the key is in its domain.
    pub(super) fn character_at(&mut self, string: Val<'h>, key: Val<'h>) -> Res<Option<Val<'h>>> {
        let at = key.as_int().and_then(|at| usize::try_from(at).ok()?.checked_sub(1));
        let unit = at.and_then(|at| self.spelling(string).encode_utf16().nth(at));
        unit.map(|unit| self.character(string, unit)).transpose()
    }

    fn character(&mut self, string: Val<'h>, unit: u16) -> Res<Val<'h>> {
        let Some(character) = char::from_u32(unit.into()) else {
            let shown = self.show(string);
            return Err(self.fail_in_library(format!(
                "The string {shown} has a character that counts as two, and half of it is no value. Use SubSeq to take both halves."
            )));
        };
        self.string(character.encode_utf8(&mut [0; 4]))
    }

    /// A `Tuple` that was made from `source`. If that was a string and all its items are characters, it is a string.
    #[inline]
    pub fn spelled_like(&mut self, source: Val<'h>, tuple: Val<'h>) -> Res<Val<'h>> {
        if source.is_string() { self.joined(tuple) } else { Ok(tuple) }
    }

    #[cold]
    pub(super) fn joined(&mut self, tuple: Val<'h>) -> Res<Val<'h>> {
        let character = |&item: &Val<'h>| {
            item.is_string().then(|| self.spelling(item)).filter(|text| text.encode_utf16().count() == 1)
        };
        let text: Option<String> = tuple.items().iter().map(character).collect();
        text.map_or(Ok(tuple), |text| self.string(&text))
    }

    /// `a = b`, where comparing them has failed. They have no order if one has a string where the other has a
    /// tuple, since the two forms of one sequence hash apart, but they are still equal or not.
    #[cold]
    pub(super) fn equal_as_sequences(&mut self, a: Val<'h>, b: Val<'h>) -> Res<bool> {
        let is_sequence = |value: Val| value.is_string() || value.kind() == ValueKind::Tuple;
        if a.kind() == ValueKind::Set && b.kind() == ValueKind::Set && !self.is_fatal() {
            self.check_stack()?;
            return Ok(a.items().len() == b.items().len() && self.subset(a, b)?);
        }
        let domains = [a, b].map(|table| table.header().domain.map(Val::hash));
        let is_alike =
            (is_sequence(a) && is_sequence(b)) || (domains[0].is_some() && domains[0] == domains[1]);
        if !is_alike || self.is_fatal() {
            return Err(Failed);
        }
        self.check_stack()?;
        if is_sequence(a) && self.length(a)? != self.length(b)? {
            return Ok(false);
        }
        let (a, b) = (self.tabulated("=", a)?, self.tabulated("=", b)?);
        for (&a, &b) in a.items().iter().zip(b.items()) {
            if !self.equal(a, b)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Likewise for the position of a value in a sorted list, where searching for it has failed.
    #[cold]
    pub(super) fn find_as_sequence(&mut self, sorted: &[Val<'h>], value: Val<'h>) -> Res<Option<usize>> {
        if self.is_fatal() || !(value.is_string() || value.is_table() || value.kind() == ValueKind::Set) {
            return Err(Failed);
        }
        for (at, &item) in sorted.iter().enumerate() {
            if self.equal(value, item)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// Likewise where no item has the value's hash. A search by order cannot get past an equal item without failing.
    #[inline(never)]
    pub(super) fn find_other_form(&mut self, sorted: &[Val<'h>], value: Val<'h>) -> Res<Option<usize>> {
        if let Ok(found) = self.search(sorted, value) {
            return Ok(found.ok());
        }
        for (at, &item) in sorted.iter().enumerate() {
            if self.is_fatal() {
                break;
            } else if self.equal(value, item) == Ok(true) {
                return Ok(Some(at));
            }
        }
        if self.is_fatal() { Err(Failed) } else { Ok(None) }
    }
}
