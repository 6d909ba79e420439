//! The types of a trace's variables in Apalache's notation, inferred from their values by unification.

use std::collections::BTreeMap;
use std::fmt;

use trawl_checker::{Trace, Value};

#[derive(Clone)]
pub enum Type {
    /// Of the elements of an empty collection.
    Unknown,
    Named(&'static str),
    Set(Box<Type>),
    Sequence(Box<Type>),
    Tuple(Vec<Type>),
    Record(Vec<String>, Vec<Type>),
    Function(Box<[Type; 2]>),
}

/// Leaves out a variable whose values have no one type.
pub fn of_variables(trace: &Trace) -> BTreeMap<String, Type> {
    let mut types = BTreeMap::new();
    for (name, value) in trace.states().flatten() {
        let known = types.entry(name).or_insert(Some(Type::Unknown));
        *known = known.take().and_then(|known| known.unify(Type::of(&value)?));
    }
    types.into_iter().filter_map(|(name, known)| Some((name, known?))).collect()
}

fn common<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<Type> {
    values.into_iter().try_fold(Type::Unknown, |known, value| known.unify(Type::of(value)?))
}

fn pairwise(left: Vec<Type>, right: Vec<Type>) -> Option<Vec<Type>> {
    (left.len() == right.len()).then(|| left.into_iter().zip(right).map(|(a, b)| a.unify(b)).collect())?
}

impl Type {
    fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Bool(_) => Self::Named("Bool"),
            Value::Int(_) | Value::BigInt(_) => Self::Named("Int"),
            Value::Str(_) | Value::ModelValue(_) => Self::Named("Str"),
            Value::Set(items) => Self::Set(common(items)?.into()),
            Value::Tuple(items) => {
                let parts: Vec<_> = items.iter().map(Self::of).collect::<Option<_>>()?;
                let item = parts.iter().cloned().try_fold(Self::Unknown, Self::unify);
                item.map_or(Self::Tuple(parts), |item| Self::Sequence(item.into()))
            }
            Value::Record(fields) => Self::Record(
                fields.iter().map(|(name, _)| name.clone()).collect(),
                fields.iter().map(|(_, each)| Self::of(each)).collect::<Option<_>>()?,
            ),
            Value::Function(entries) => {
                let keys = common(entries.iter().map(|(key, _)| key))?;
                Self::Function([keys, common(entries.iter().map(|(_, each)| each))?].into())
            }
            Value::Symbolic(text) => {
                text.split_once("..")
                    .and_then(|(low, high)| low.parse::<i64>().and(high.parse::<i64>()).ok())?;
                Self::Set(Self::Named("Int").into())
            }
        })
    }

    fn unify(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => known,
            (Self::Named(a), Self::Named(b)) if a == b => Self::Named(a),
            (Self::Set(a), Self::Set(b)) => Self::Set(a.unify(*b)?.into()),
            (Self::Sequence(a), Self::Sequence(b)) => Self::Sequence(a.unify(*b)?.into()),
            (Self::Tuple(a), Self::Tuple(b)) => Self::Tuple(pairwise(a, b)?),
            (Self::Record(names, a), Self::Record(same, b)) if names == same => {
                Self::Record(names, pairwise(a, b)?)
            }
            (Self::Function(a), Self::Function(b)) => {
                Self::Function(pairwise(Vec::from(*a), Vec::from(*b))?.try_into().ok()?)
            }
            // A function is a sequence while its domain is empty or counts from one.
            (Self::Sequence(item), function @ Self::Function(_))
            | (function @ Self::Function(_), Self::Sequence(item)) => {
                let key = if matches!(*item, Self::Unknown) { Self::Unknown } else { Self::Named("Int") };
                function.unify(Self::Function([key, *item].into()))?
            }
            _ => return None,
        })
    }

    /// The type of the element or field at a position. A function has its keys at 0 and its values at 1.
    pub fn part(&self, at: usize) -> &Self {
        match self {
            Self::Unknown | Self::Named(_) => self,
            Self::Set(item) | Self::Sequence(item) => item,
            Self::Tuple(parts) | Self::Record(_, parts) => &parts[at],
            Self::Function(parts) => &parts[at],
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Readers need a concrete type, and any fits an empty collection.
            Self::Unknown => f.write_str("Str"),
            Self::Named(name) => f.write_str(name),
            Self::Set(item) => write!(f, "Set({item})"),
            Self::Sequence(item) => write!(f, "Seq({item})"),
            Self::Tuple(parts) => {
                write!(f, "<<{}>>", Vec::from_iter(parts.iter().map(Self::to_string)).join(", "))
            }
            Self::Record(names, parts) => {
                let fields = names.iter().zip(parts).map(|(name, each)| format!("{name}: {each}"));
                write!(f, "{{ {} }}", Vec::from_iter(fields).join(", "))
            }
            Self::Function(parts) => write!(f, "({} -> {})", parts[0], parts[1]),
        }
    }
}
