//! The operators on functions, records and sequences.

use smallvec::SmallVec;

use super::build::counts_from_one;
use super::{Evaluator, Heap, Vals};
use crate::failure::{Failed, Res};
use crate::word::{Header, Val, ValueKind, hash};

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// The position of a key in a `Tuple` or `Function`.
    #[inline]
    pub fn position(&mut self, table: Val<'h>, key: Val<'h>) -> Res<Option<usize>> {
        let header = table.header();
        match (header.direct(key), header.domain) {
            (Some(at), _) => Ok(Some(at)),
            (None, Some(domain)) => self.locate(domain, key),
            (None, None) if header.len == 0 => Ok(None),
            (None, None) => self.compare(key, Val::int(1)).map(|_| None),
        }
    }

    /// `function[key]`
    #[inline]
    pub fn apply(&mut self, function: Val<'h>, key: Val<'h>) -> Res<Val<'h>> {
        if let Some(at) = function.header().direct(key) {
            return Ok(function.items()[at]);
        }
        if let Some(domain) = function.header().domain
            && let Some(at) = self.locate(domain, key)?
        {
            return Ok(function.items()[at]);
        }
        self.apply_slowly(function, key)
    }

    fn apply_slowly(&mut self, function: Val<'h>, key: Val<'h>) -> Res<Val<'h>> {
        let items = function.items();
        match function.kind() {
            ValueKind::Lambda if self.member(key, items[0])? => E::call_closure(self, function, key),
            ValueKind::Override if self.equal(key, items[1])? => Ok(items[2]),
            ValueKind::Override => self.check_stack().and_then(|()| self.apply(items[0], key)),
            _ if function.is_string()
                && let Some(character) = self.character_at(function, key)? =>
            {
                Ok(character)
            }
            _ => Err(self.outside_domain(function, key)),
        }
    }

    #[cold]
    fn outside_domain(&mut self, function: Val<'h>, key: Val<'h>) -> Failed {
        let (shown, argument) = (self.show(function), self.show(key));
        let message = if !(function.is_function() || (function.is_string() && key.is_integer())) {
            format!(
                "Attempted to apply a value that is not a function:\n{shown}\nto the argument {argument}."
            )
        } else if key.is_string() && function.keys().first().is_some_and(|key| key.is_string()) {
            // A long record may be `IOEnv`, whose values do not belong in a log.
            match function.header().domain.filter(|fields| fields.items().len() > 12) {
                Some(fields) => {
                    let fields = self.show(fields);
                    format!(
                        "Attempted to select nonexistent field {argument} from a record with the fields\n{fields}"
                    )
                }
                None => format!("Attempted to select nonexistent field {argument} from the record\n{shown}"),
            }
        } else {
            format!(
                "Attempted to apply the function:\n{shown}\nto the argument {argument}, which is not in its domain."
            )
        };
        self.fail(message)
    }

    /// `DOMAIN function`
    pub fn domain(&mut self, function: Val<'h>) -> Res<Val<'h>> {
        match (function.kind(), function.header().domain) {
            (_, Some(domain)) => Ok(domain),
            (ValueKind::Tuple, _) => self.interval(1, function.items().len() as i32),
            (ValueKind::Lambda, _) => Ok(function.items()[0]),
            (ValueKind::Override, _) => self.check_stack().and_then(|()| self.domain(function.items()[0])),
            _ if function.is_string() => {
                self.length(function).and_then(|last| self.interval_of(Val::int(1), last))
            }
            _ => {
                let shown = self.show(function);
                Err(self
                    .fail(format!("Attempted to apply DOMAIN to a value that is not a function:\n{shown}")))
            }
        }
    }

    /// `key \in DOMAIN function`
    pub fn in_domain(&mut self, key: Val<'h>, function: Val<'h>) -> Res<bool> {
        if function.is_table() {
            return Ok(self.position(function, key)?.is_some());
        }
        let domain = self.domain(function)?;
        self.member(key, domain)
    }

    /// A `Tuple` or `Function` with one value replaced.
    #[inline]
    pub fn replace(&mut self, table: Val<'h>, at: usize, value: Val<'h>) -> Res<Val<'h>> {
        let (header, items) = (table.header(), table.items());
        if items[at].same(value) {
            return Ok(table);
        }
        let salt = hash::key_salt(table.key(at));
        let sum = header.hash - hash::mix(salt, items[at].hash()) + hash::mix(salt, value.hash());
        let header = Header { hash: sum, flags: header.flags | value.flags(), ..*header };
        self.arena.patched(header, items, at, value).ok_or_else(|| self.out_of_memory())
    }

    /// The function with these entries, of which the first for a key wins.
    pub fn function(&mut self, entries: &mut [(Val<'h>, Val<'h>)]) -> Res<Val<'h>> {
        for entry in &mut *entries {
            entry.0 = self.explicit(entry.0)?;
        }
        self.sort_by_key(entries, |entry| entry.0)?;
        let (mut keys, mut values) = (Vals::new(), Vals::new());
        for &(key, value) in &*entries {
            if !keys.last().is_some_and(|last| last.same(key)) {
                keys.push(key);
                values.push(value);
            }
        }
        let domain = self.sorted_set(&keys)?;
        self.table(Some(domain), &values)
    }

    /// The record with these fields.
    pub fn record(&mut self, fields: &[(&str, Val<'h>)]) -> Res<Val<'h>> {
        let entries = fields.iter().map(|&(name, value)| Ok((self.string(name)?, value)));
        let mut entries = entries.collect::<Res<Vec<_>>>()?;
        self.function(&mut entries)
    }

    /// A function as a `Tuple` or `Function`.
    pub fn tabulated(&mut self, operator: &str, function: Val<'h>) -> Res<Val<'h>> {
        match function.kind() {
            ValueKind::Tuple | ValueKind::Function => Ok(function),
            ValueKind::Lambda | ValueKind::Override => self.explicit(function),
            _ if function.is_string() => self.characters(function),
            _ => Err(self.expected(operator, "a function", function)),
        }
    }

    /// `left @@ right`
    pub fn merge(&mut self, left: Val<'h>, right: Val<'h>) -> Res<Val<'h>> {
        let (left, right) = (self.tabulated("@@", left)?, self.tabulated("@@", right)?);
        let single = [(left, right, false), (right, left, true)]
            .into_iter()
            .find(|(_, one, _)| one.items().len() == 1);
        if let Some((many, one, wins)) = single
            && let Some(domain) = many.header().domain
        {
            let (key, value, values) = (one.key(0), one.items()[0], many.items());
            let at = match self.search(domain.items(), key)? {
                Ok(at) => return if wins { self.replace(many, at, value) } else { Ok(many) },
                Err(at) => at,
            };
            let keys = [&domain.items()[..at], &[key], &domain.items()[at..]];
            let sum = domain.hash() + hash::element(key);
            let domain = self.object((ValueKind::Set, None), sum, domain.flags() | key.flags(), keys)?;
            if !counts_from_one(domain.items()) {
                let (sum, flags) = (many.hash() + hash::entry(key, value), many.flags() | one.flags());
                return self.object(
                    (ValueKind::Function, Some(domain)),
                    sum,
                    flags,
                    [&values[..at], &[value], &values[at..]],
                );
            }
        }
        let entries = [left, right]
            .into_iter()
            .flat_map(|f| (0..f.items().len()).map(move |at| (f.key(at), f.items()[at])));
        self.function(&mut entries.collect::<SmallVec<[_; 8]>>())
    }

    /// A sequence as a `Tuple`.
    #[inline]
    pub fn sequence(&mut self, operator: &str, value: Val<'h>) -> Res<Val<'h>> {
        match value.kind() {
            ValueKind::Tuple => Ok(value),
            ValueKind::Lambda | ValueKind::Override => {
                self.explicit(value).and_then(|table| self.sequence(operator, table))
            }
            _ if value.is_string() => self.characters(value),
            _ => Err(self.expected(operator, "a sequence", value)),
        }
    }

    /// `Len(sequence)`
    pub fn length(&mut self, sequence: Val<'h>) -> Res<Val<'h>> {
        Ok(Val::int(if sequence.is_string() {
            self.spelling(sequence).encode_utf16().count()
        } else {
            self.sequence("Len", sequence)?.items().len()
        } as i32))
    }

    /// `Head(sequence)`
    pub fn head(&mut self, sequence: Val<'h>) -> Res<Val<'h>> {
        let first = if sequence.is_string() {
            self.character_at(sequence, Val::int(1))?
        } else {
            self.sequence("Head", sequence)?.items().first().copied()
        };
        first.ok_or_else(|| self.fail_in_library("Attempted to apply Head to the empty sequence."))
    }

    /// `Tail(sequence)`
    pub fn tail(&mut self, sequence: Val<'h>) -> Res<Val<'h>> {
        if sequence.is_string() {
            let text = self.spelling(sequence).into_owned();
            if let Some(first) = text.chars().next() {
                return self.string(&text[first.len_utf8()..]);
            }
        } else if let [_, rest @ ..] = self.sequence("Tail", sequence)?.items() {
            return self.tuple(rest);
        }
        Err(self.fail_in_library("Attempted to apply Tail to the empty sequence."))
    }

    /// A `Tuple` with more items at its end.
    pub fn extend(&mut self, tuple: Val<'h>, more: &[Val<'h>]) -> Res<Val<'h>> {
        let (mut sum, mut flags) = (tuple.hash(), tuple.flags());
        for (&item, index) in more.iter().zip(tuple.items().len() as i32 + 1..) {
            sum = sum + hash::entry(Val::int(index), item);
            flags |= item.flags();
        }
        self.object((ValueKind::Tuple, None), sum, flags, [tuple.items(), more])
    }

    /// `Append(sequence, item)`
    #[inline]
    pub fn append(&mut self, sequence: Val<'h>, item: Val<'h>) -> Res<Val<'h>> {
        if sequence.is_string() && item.is_string() && self.length(item)? == Val::int(1) {
            return self.concat(sequence, item);
        }
        self.sequence("Append", sequence).and_then(|tuple| self.extend(tuple, &[item]))
    }

    /// `left \o right`
    pub fn concat(&mut self, left: Val<'h>, right: Val<'h>) -> Res<Val<'h>> {
        if left.is_string() && right.is_string() {
            self.allow_list(left.items().len() + right.items().len())?;
            let text = format!("{}{}", self.spelling(left), self.spelling(right));
            return self.string(&text);
        }
        let (first, second) = (self.sequence("\\o", left)?, self.sequence("\\o", right)?);
        let both = self.extend(first, second.items())?;
        self.spelled_like(if left.is_string() { left } else { right }, both)
    }
}
