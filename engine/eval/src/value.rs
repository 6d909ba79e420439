//! Values outside the evaluator: owned, printable and storable.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

/// A TLA+ value. Sets and keys are in TLC's order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value {
    Bool(bool),
    Int(i32),
    Str(String),
    ModelValue(String),
    Set(Vec<Value>),
    /// A function on `1..n`, the empty one included.
    Tuple(Vec<Value>),
    /// A function on strings that are spelled like identifiers.
    Record(Vec<(String, Value)>),
    Function(Vec<(Value, Value)>),
    /// An interval, or a value too large to list, as TLA+ text.
    Symbolic(String),
}

impl Value {
    /// The text in lines of at most `width` columns where it can be broken, if it starts at column `indent`.
    pub fn pretty(&self, width: usize, indent: usize) -> String {
        let mut out = String::new();
        self.lay_out(width, indent, &mut out);
        out
    }

    fn lay_out(&self, width: usize, indent: usize, out: &mut String) {
        let line = self.to_string();
        let (open, separator, close, count) = match self {
            _ if indent + line.chars().count() <= width => return out.push_str(&line),
            Self::Set(items) if !items.is_empty() => ("{ ", ",", " }", items.len()),
            Self::Tuple(items) if !items.is_empty() => ("<< ", ",", " >>", items.len()),
            Self::Record(fields) => ("[ ", ",", " ]", fields.len()),
            Self::Function(entries) => ("( ", " @@", " )", entries.len()),
            _ => return out.push_str(&line),
        };
        let inner = indent + open.len();
        let entry = |head: String, value: &Self, out: &mut String| {
            out.push_str(&head);
            if inner + head.chars().count() + 1 + value.to_string().chars().count() <= width {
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
                Self::Record(fields) => entry(format!("{} |->", fields[at].0), &fields[at].1, out),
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
            other => other.to_string(),
        };
        match self {
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::Str(text) | Self::ModelValue(text) | Self::Symbolic(text) => text.as_str().into(),
            Self::Set(items) | Self::Tuple(items) => items.iter().map(Self::to_json).collect(),
            Self::Record(fields) => fields.iter().map(|(name, value)| (name, value.to_json())).collect(),
            Self::Function(entries) => entries.iter().map(|(k, value)| (key(k), value.to_json())).collect(),
        }
    }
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

/// TLA+ on one line.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(truth) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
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
            Self::ModelValue(text) | Self::Symbolic(text) => f.write_str(text),
            Self::Set(items) => list(f, ["{", ", ", "}"], items, |f, item| item.fmt(f)),
            Self::Tuple(items) => list(f, ["<<", ", ", ">>"], items, |f, item| item.fmt(f)),
            Self::Record(fields) => list(f, ["[", ", ", "]"], fields, |f, (k, v)| write!(f, "{k} |-> {v}")),
            Self::Function(pairs) => list(f, ["(", " @@ ", ")"], pairs, |f, (k, v)| write!(f, "{k} :> {v}")),
        }
    }
}

/// Variables and their values, or the fields of an ALIAS.
pub type State = Vec<(String, Value)>;

/// One of the actions into which the next-state relation is split.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    /// The innermost definition that was unfolded, or `Action`.
    pub name: String,
    /// Its parameters and their values.
    pub arguments: Vec<(String, Value)>,
    pub span: trawl_syntax::Span,
    /// The place of the definition's name.
    pub definition: Option<trawl_syntax::Span>,
}
