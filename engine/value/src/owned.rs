//! Values outside the evaluator: owned, printable and storable.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

/// A value is shown to this many levels of nesting, and a note stands for what lies deeper. So no
/// code that walks a shown value needs a large stack, and common JSON readers accept it.
pub const MAX_SHOWN_NESTING: usize = 500;

/// The words that cannot name a field in some reader of TLA+.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "ACTION", "ASSUME", "ASSUMPTION", "AXIOM", "BOOLEAN", "BY", "CASE", "CHOOSE", "CONSTANT", "CONSTANTS", "COROLLARY",
    "DEF", "DEFINE", "DEFS", "DOMAIN", "ELSE", "ENABLED", "EXCEPT", "EXTENDS", "FALSE", "HAVE", "HIDE", "IF", "IN",
    "INSTANCE", "LAMBDA", "LEMMA", "LET", "LOCAL", "MODULE", "NEW", "OBVIOUS", "OMITTED", "ONLY", "OTHER", "PICK",
    "PROOF", "PROPOSITION", "PROVE", "QED", "RECURSIVE", "STATE", "STRING", "SUBSET", "SUFFICES", "TAKE", "TEMPORAL",
    "THEN", "THEOREM", "TRUE", "UNCHANGED", "UNION", "USE", "VARIABLE", "VARIABLES", "WITH", "WITNESS",
];

/// A TLA+ value. Sets and keys are in TLC's order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value {
    /// `TRUE` or `FALSE`.
    Bool(bool),
    /// An integer that fits 32 bits.
    Int(i32),
    /// A string.
    Str(String),
    /// A model value, by its name.
    ModelValue(String),
    /// A set that is written out.
    Set(Vec<Value>),
    /// A function on `1..n`, the empty one included.
    Tuple(Vec<Value>),
    /// A function on strings of letters, digits and underscores. The empty one stands for JSON's `{}`.
    Record(Vec<(String, Value)>),
    /// Any other function, as keys and values.
    Function(Vec<(Value, Value)>),
    /// An interval, or a value too large to list, as TLA+ text.
    Symbolic(String),
    /// An integer that does not fit 32 bits, in decimal.
    BigInt(String),
}

impl Value {
    /// The text in lines of at most `width` columns where it can be broken, if it starts at column `indent`.
    pub fn pretty(&self, width: usize, indent: usize) -> String {
        let mut out = String::new();
        self.lay_out(width, indent, &mut out);
        out
    }

    /// Whether the text may be written in TLA+ as the name of a field or a constant.
    pub fn is_name(text: &str) -> bool {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && text.bytes().any(|byte| byte.is_ascii_alphabetic())
            && !(text.starts_with("WF_") || text.starts_with("SF_"))
            && RESERVED.binary_search(&text).is_err()
    }

    /// The text that TLC's `ToString` gives. It differs from the displayed one where TLC's is not valid TLA+.
    pub fn to_tlc_string(&self) -> String {
        format!("{self:#}")
    }

    /// Whether it takes at most so many columns on one line. It looks no further than that.
    fn fits(&self, columns: usize) -> bool {
        struct Room(usize);
        impl Write for Room {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.0 = self.0.checked_sub(text.chars().count()).ok_or(fmt::Error)?;
                Ok(())
            }
        }
        write!(Room(columns), "{self}").is_ok()
    }

    fn lay_out(&self, width: usize, indent: usize, out: &mut String) {
        // Past the last column, breaking lines gains nothing, and the indentation would grow without bound.
        let breaks = indent < width && !self.fits(width - indent);
        let (open, separator, close, count) = match self {
            Self::Set(items) if breaks => ("{ ", ",", " }", items.len()),
            Self::Tuple(items) if breaks => ("<< ", ",", " >>", items.len()),
            Self::Record(fields) if breaks && are_names(fields) => ("[ ", ",", " ]", fields.len()),
            Self::Record(fields) if breaks => ("( ", " @@", " )", fields.len()),
            Self::Function(entries) if breaks => ("( ", " @@", " )", entries.len()),
            _ => ("", "", "", 0),
        };
        if count == 0 {
            return out.push_str(&self.to_string());
        }
        let inner = indent + open.len();
        let entry = |head: String, value: &Self, out: &mut String| {
            out.push_str(&head);
            if value.fits(width.saturating_sub(inner + head.chars().count() + 1)) {
                let _ = write!(out, " {value}");
            } else {
                let _ = write!(out, "\n{:1$}", "", inner + 4);
                value.lay_out(width, inner + 4, out);
            }
        };
        out.push_str(open);
        for at in 0..count {
            if at > 0 {
                let _ = write!(out, "{separator}\n{:inner$}", "");
            }
            match self {
                Self::Set(items) | Self::Tuple(items) => items[at].lay_out(width, inner, out),
                Self::Record(fields) if open == "[ " => {
                    entry(format!("{} |->", fields[at].0), &fields[at].1, out)
                }
                Self::Record(fields) => entry(format!("\"{}\" :>", fields[at].0), &fields[at].1, out),
                Self::Function(entries) => entry(format!("{} :>", entries[at].0), &entries[at].1, out),
                _ => {}
            }
        }
        out.push_str(close);
    }

    /// As TLC's Json module writes it: sets become arrays, and model values strings.
    pub fn to_json(&self) -> serde_json::Value {
        let key = |key: &Self| match key {
            Self::Str(text) => text.clone(),
            other => other.to_tlc_string(),
        };
        match self {
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::BigInt(digits) => {
                digits.parse().map_or_else(|_| digits.as_str().into(), serde_json::Value::Number)
            }
            Self::Str(text) | Self::ModelValue(text) | Self::Symbolic(text) => text.as_str().into(),
            Self::Set(items) | Self::Tuple(items) => items.iter().map(Self::to_json).collect(),
            Self::Record(fields) => fields.iter().map(|(name, value)| (name, value.to_json())).collect(),
            Self::Function(entries) => entries.iter().map(|(k, value)| (key(k), value.to_json())).collect(),
        }
    }
}

fn are_names(fields: &[(String, Value)]) -> bool {
    fields.iter().all(|(name, _)| Value::is_name(name))
}

fn list<T>(
    f: &mut fmt::Formatter<'_>,
    [open, separator, close]: [&str; 3],
    items: &[T],
    item: impl Fn(&mut fmt::Formatter<'_>, &T) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (at, each) in items.iter().enumerate() {
        f.write_str(if at > 0 { separator } else { "" })?;
        item(f, each)?;
    }
    f.write_str(close)
}

/// TLA+ on one line, which can be read back. The alternate form is TLC's, which sometimes cannot.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
            // Its magnitude is too large for a numeral.
            Self::Int(i32::MIN) if !f.alternate() => write!(f, "({} - 1)", -i32::MAX),
            Self::Int(number) => write!(f, "{number}"),
            Self::Str(text) => {
                f.write_char('"')?;
                text.chars().try_for_each(|letter| match letter {
                    '"' | '\\' => write!(f, "\\{letter}"),
                    '\n' => f.write_str("\\n"),
                    '\t' => f.write_str("\\t"),
                    '\r' => f.write_str("\\r"),
                    '\x0c' => f.write_str("\\f"),
                    _ => f.write_char(letter),
                })?;
                f.write_char('"')
            }
            Self::ModelValue(text) | Self::Symbolic(text) | Self::BigInt(text) => f.write_str(text),
            Self::Set(items) => list(f, ["{", ", ", "}"], items, |f, item| item.fmt(f)),
            Self::Tuple(items) => list(f, ["<<", ", ", ">>"], items, |f, item| item.fmt(f)),
            Self::Record(fields) if fields.is_empty() => f.write_str("<<>>"),
            Self::Function(pairs) if pairs.is_empty() => f.write_str("<<>>"),
            Self::Record(fields) if f.alternate() || are_names(fields) => {
                list(f, ["[", ", ", "]"], fields, |f, (name, item)| {
                    write!(f, "{name} |-> ").and_then(|()| item.fmt(f))
                })
            }
            Self::Record(fields) => {
                list(f, ["(", " @@ ", ")"], fields, |f, (name, item)| write!(f, "\"{name}\" :> {item}"))
            }
            Self::Function(pairs) => list(f, ["(", " @@ ", ")"], pairs, |f, (key, item)| {
                key.fmt(f)?;
                f.write_str(" :> ")?;
                item.fmt(f)
            }),
        }
    }
}

/// Variables and their values, or the fields of an ALIAS.
pub type State = Vec<(String, Value)>;
