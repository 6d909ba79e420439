//! Between words and the owned values and text of the world outside.

use std::borrow::Cow;

use super::{Evaluator, Heap, Vals};
use crate::failure::Res;
use crate::owned::{MAX_SHOWN_NESTING, Value};
use crate::word::{EMPTY_RECORD, Hash, MODEL_VALUES, SHORT_TEXT, TAG_BOOL, TAG_INT, Val, ValueKind, hash};

/// Larger symbolic sets print as their form, as in TLC.
const PRINTED_ELEMENTS: u64 = 2000;
/// The most characters of a value in a message.
const SHOWN: usize = 2000;
/// The deepest value that is converted whole, as for `ToString` or `ToJson`.
const MAX_CONVERTED_NESTING: usize = 10_000;
/// Stands for the part of a value that is not shown.
const TOO_DEEP: &str = "<nested too deeply to show>";

/// What one part of an owned value takes, with its text.
const BYTES_PER_PART: usize = 100;

/// How a conversion to an owned value is going.
struct Export {
    /// How many more parts are wanted.
    parts: usize,
    is_cut: bool,
}

impl Export {
    fn whole() -> Self {
        Self { parts: usize::MAX, is_cut: false }
    }
}

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// The string with this text.
    pub fn string(&mut self, text: &str) -> Res<Val<'h>> {
        self.texts.string(text).map_or_else(|| self.spelled(ValueKind::Text, text), Ok)
    }

    /// The model value with this name.
    pub fn model_value(&mut self, name: &str) -> Res<Val<'h>> {
        self.texts.model_value(name).map_or_else(|| self.spelled(ValueKind::Name, name), Ok)
    }

    fn spelled(&mut self, kind: ValueKind, text: &str) -> Res<Val<'h>> {
        self.allow_list(text.len() / 3)?;
        let digest = xxhash_rust::xxh3::xxh3_128(text.as_bytes());
        let sum = hash::mix(hash::empty(kind), Hash((digest >> 64) as u64, digest as u64));
        let words = text
            .as_bytes()
            .chunks(3)
            .map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | i32::from(byte)));
        let items: Vals = [text.len() as i32].into_iter().chain(words).map(Val::int).collect();
        let flags = match kind {
            ValueKind::Name => MODEL_VALUES,
            _ if text.chars().nth(1).is_none() => SHORT_TEXT,
            _ => 0,
        };
        self.object((kind, None), sum, flags, [&items])
    }

    /// The text of a string or the name of a model value.
    pub fn spelling(&self, value: Val<'h>) -> Cow<'h, str> {
        let [length, words @ ..] = value.items() else {
            return self.texts.get(value.payload()).into();
        };
        let bytes = words.iter().flat_map(|word| word.payload().to_le_bytes().into_iter().take(3));
        String::from_utf8_lossy(&bytes.take(length.payload() as usize).collect::<Vec<_>>())
            .into_owned()
            .into()
    }

    /// The text of an operand that must be a string.
    pub fn text(&mut self, operator: &str, value: Val<'h>) -> Res<String> {
        if value.is_string() {
            Ok(self.spelling(value).into_owned())
        } else {
            Err(self.expected(operator, "a string", value))
        }
    }

    /// For a message.
    pub fn show(&mut self, value: Val<'h>) -> String {
        // Each part takes a character at least, so what is left out lies past the end.
        let mut text = self
            .export_levels(value, MAX_SHOWN_NESTING, &mut Export { parts: SHOWN + 100, is_cut: false })
            .pretty(80, 0);
        if text.len() > SHOWN {
            text.truncate(text.floor_char_boundary(SHOWN));
            text.push_str(" ...");
        }
        text
    }

    /// The empty function, marked so that it is written to JSON as an object.
    pub fn empty_record(&mut self) -> Res<Val<'h>> {
        self.object((ValueKind::Tuple, None), hash::empty(ValueKind::Tuple), EMPTY_RECORD, [])
    }

    /// Pays for these values as owned ones, which share nothing and so may be exponentially larger.
    pub fn allow_export(&mut self, values: &[Val<'h>]) -> Res<()> {
        let (mut pending, mut parts) = (values.to_vec(), 0);
        while let Some(value) = pending.pop() {
            parts += value.keys().len() + value.items().len();
            self.allow_bytes(parts * BYTES_PER_PART)?;
            pending.extend(value.keys().iter().chain(value.items()).filter(|part| part.is_object()));
        }
        Ok(())
    }

    /// For showing: what is nested too deeply is left out, and says so.
    pub fn export(&mut self, value: Val<'h>) -> Value {
        self.export_levels(value, MAX_SHOWN_NESTING, &mut Export::whole())
    }

    /// For computing with: nothing is left out.
    pub fn export_whole(&mut self, value: Val<'h>) -> Res<Value> {
        self.allow_export(&[value])?;
        let mut export = Export::whole();
        let exported = self.export_levels(value, MAX_CONVERTED_NESTING, &mut export);
        if export.is_cut {
            return Err(self.fail_in_library(format!(
                "The value is nested too deeply to be converted. The limit is {MAX_CONVERTED_NESTING} levels, or the stack that the memory budget allows."
            )));
        }
        Ok(exported)
    }

    /// The text that TLC's `ToString` gives.
    pub fn tlc_string(&mut self, value: Val<'h>) -> Res<String> {
        self.export_whole(value).map(|value| value.to_tlc_string())
    }

    /// [`Self::check_stack`], but it leaves the pending failure alone.
    fn has_stack(&mut self) -> bool {
        let pending = self.failure.take();
        let has_stack = self.check_stack().is_ok();
        self.failure = pending;
        has_stack
    }

    fn export_levels(&mut self, value: Val<'h>, levels: usize, export: &mut Export) -> Value {
        let items = &value.items()[..value.items().len().min(export.parts.max(1))];
        export.parts = export.parts.saturating_sub(1);
        match value.kind() {
            _ if value.tag() == TAG_INT => Value::Int(value.payload() as i32),
            _ if value.tag() == TAG_BOOL => Value::Bool(value == Val::TRUE),
            _ if let Some(number) = value.as_big_int() => Value::BigInt(number.to_string()),
            _ if value.is_string() => Value::Str(self.spelling(value).into_owned()),
            _ if value.is_model_value() => Value::ModelValue(self.spelling(value).into_owned()),
            _ if levels == 0 || !self.has_stack() => {
                export.is_cut = true;
                Value::Symbolic(TOO_DEEP.to_owned())
            }
            ValueKind::Tuple if items.is_empty() && value.flags() & EMPTY_RECORD != 0 => {
                Value::Record(Vec::new())
            }
            ValueKind::Set => {
                Value::Set(items.iter().map(|&item| self.export_levels(item, levels - 1, export)).collect())
            }
            ValueKind::Tuple => {
                Value::Tuple(items.iter().map(|&item| self.export_levels(item, levels - 1, export)).collect())
            }
            ValueKind::Function => {
                let pairs = value.keys().iter().zip(items);
                let entries: Vec<_> = pairs
                    .map(|(&key, &item)| {
                        (
                            self.export_levels(key, levels - 1, export),
                            self.export_levels(item, levels - 1, export),
                        )
                    })
                    .collect();
                if entries.iter().all(|(key, _)| matches!(key, Value::Str(name) if is_word(name))) {
                    let name = |key| if let Value::Str(name) = key { name } else { String::new() };
                    Value::Record(entries.into_iter().map(|(key, item)| (name(key), item)).collect())
                } else {
                    Value::Function(entries)
                }
            }
            _ => self.export_symbolic(value, levels, export),
        }
    }

    fn export_symbolic(&mut self, value: Val<'h>, levels: usize, export: &mut Export) -> Value {
        let small = match value.kind() {
            ValueKind::Interval | ValueKind::BigInterval => false,
            ValueKind::Lambda | ValueKind::Override | ValueKind::Listed | ValueKind::Bijections => {
                self.is_modest(value)
            }
            _ => self.size_bound(value).is_some_and(|size| size < PRINTED_ELEMENTS),
        };
        // Writing out may fail, and that failure's message must not try it again.
        if small && !std::mem::replace(&mut self.exporting, true) {
            let pending = self.failure.take();
            let written = self.explicit(value);
            (self.failure, self.exporting) = (pending, false);
            if let Ok(written) = written {
                return self.export_levels(written, levels, export);
            }
        }
        let shown = if matches!(value.kind(), ValueKind::Filter | ValueKind::Lambda) {
            &value.items()[..1]
        } else {
            value.items()
        };
        let parts: Vec<Value> =
            shown.iter().map(|&item| self.export_levels(item, levels - 1, export)).collect();
        let join = |parts: &[Value], with| parts.iter().map(Value::to_string).collect::<Vec<_>>().join(with);
        Value::Symbolic(match (value.kind(), &parts[..]) {
            (ValueKind::Naturals, _) => "Nat".to_owned(),
            (ValueKind::Integers, _) => "Int".to_owned(),
            (ValueKind::Strings, _) => "STRING".to_owned(),
            (ValueKind::Any, _) => "ANY".to_owned(),
            (ValueKind::Interval | ValueKind::BigInterval, _) => join(&parts, ".."),
            (ValueKind::Sequences, [base]) => format!("Seq({base})"),
            (ValueKind::Subsets, [base]) => format!("SUBSET ({base})"),
            (ValueKind::Combinations, [base, size]) => format!("kSubset({size}, {base})"),
            (ValueKind::Bijections, [domain, range]) if domain == range => format!("Permutations({range})"),
            (ValueKind::Bijections, [_, range]) => format!("SetToSeqs({range})"),
            (ValueKind::Functions, _) => format!("[{}]", join(&parts, " -> ")),
            (ValueKind::Product, [Value::Tuple(axes)]) => format!("({})", join(axes, " \\X ")),
            (ValueKind::Product, [Value::Record(fields)]) => {
                let fields: Vec<_> = fields.iter().map(|(name, set)| format!("{name}: {set}")).collect();
                format!("[{}]", fields.join(", "))
            }
            (ValueKind::Cup | ValueKind::Union, _) => format!("({})", join(&parts, " \\cup ")),
            (ValueKind::Cap, _) => format!("({})", join(&parts, " \\cap ")),
            (ValueKind::Minus, _) => format!("({})", join(&parts, " \\ ")),
            (ValueKind::Filter, [domain]) => format!("{{x \\in {domain} : <expression>}}"),
            (ValueKind::Lambda, [domain]) => format!("[x \\in {domain} |-> <expression>]"),
            (ValueKind::Override, [function, key, image]) => {
                format!("[{function} EXCEPT ![{key}] = {image}]")
            }
            _ => format!("{{{}}}", join(&parts, ", ")),
        })
    }

    /// An owned value as a word.
    pub fn import(&mut self, value: &Value) -> Res<Val<'h>> {
        self.check_stack()?;
        match value {
            Value::Bool(truth) => Ok(Val::bool(*truth)),
            Value::Int(number) => Ok(Val::int(*number)),
            Value::BigInt(digits) => {
                self.numeral(digits, 10)?.ok_or_else(|| self.fail(format!("{digits} is not an integer.")))
            }
            Value::Str(text) => self.string(text),
            Value::ModelValue(name) => self.model_value(name),
            Value::Set(items) | Value::Tuple(items) => {
                let mut items = items.iter().map(|item| self.import(item)).collect::<Res<Vals>>()?;
                if matches!(value, Value::Set(_)) { self.set(&mut items) } else { self.tuple(&items) }
            }
            Value::Record(fields) if fields.is_empty() => self.empty_record(),
            Value::Record(fields) => {
                let entries = fields.iter().map(|(name, item)| Ok((self.string(name)?, self.import(item)?)));
                let mut entries = entries.collect::<Res<Vec<_>>>()?;
                self.function(&mut entries)
            }
            Value::Function(pairs) => {
                let entries = pairs.iter().map(|(key, item)| Ok((self.import(key)?, self.import(item)?)));
                let mut entries = entries.collect::<Res<Vec<_>>>()?;
                self.function(&mut entries)
            }
            Value::Symbolic(text) => {
                Err(self.fail(format!("The value {text} is not written out, so it cannot be read.")))
            }
        }
    }
}

fn is_word(text: &str) -> bool {
    text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        && text.chars().any(char::is_alphabetic)
}
