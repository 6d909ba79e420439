//! What the states so far have in common, which decides how they are cut into cells.
//!
//! A shape only widens, and each part of it a few times at most, so the layout soon settles.

use trawl_interp::Machine;
use trawl_value::{Hash, Res, Val, Vals, ValueKind};

/// Values are cut no deeper than this.
pub const DEEPEST: usize = 3;
/// One variable is cut into no more cells than this, its sets aside.
const MOST_LEAVES: usize = 512;

/// The kinds of keys that functions have had, each wider than the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keys {
    Words,
    Objects,
    /// With these a function may be a sequence, whose hash starts from another constant.
    Integers,
}

/// The values that one path has had.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Unseen,
    /// Functions that all have one domain.
    Table {
        domain: Hash,
        keys: Keys,
        parts: Vec<Shape>,
    },
    /// Functions with several domains.
    Map(Keys),
    Set {
        has_objects: bool,
    },
    Other,
}

fn keys_of(table: Val) -> Keys {
    let kind = |at| match table.key(at) {
        key if key.as_int().is_some() => Keys::Integers,
        key if key.is_object() => Keys::Objects,
        _ => Keys::Words,
    };
    (0..table.items().len()).map(kind).max().unwrap_or(Keys::Words)
}

/// Tells the domains of tables apart.
pub fn domain_of(table: Val) -> Hash {
    table.header().domain.map_or(Hash(table.items().len() as u64, 0), Val::hash)
}

impl Shape {
    /// Takes in a variable's value, and returns whether that changed anything.
    pub fn widen(&mut self, value: Val) -> bool {
        self.widen_at(value, 0, MOST_LEAVES)
    }

    fn widen_at(&mut self, value: Val, depth: usize, room: usize) -> bool {
        let (items, is_new) = (value.items(), *self == Self::Unseen);
        if is_new && depth < DEEPEST {
            *self = match value.kind() {
                ValueKind::Set => Self::Set { has_objects: false },
                _ if value.is_table() && items.len() <= room => {
                    let parts = vec![Self::Unseen; items.len()];
                    Self::Table { domain: domain_of(value), keys: keys_of(value), parts }
                }
                _ => Self::Other,
            };
        }
        let wider = match self {
            Self::Table { domain, parts, .. } if value.is_table() && *domain == domain_of(value) => {
                let widen =
                    |(part, &item): (&mut Self, _)| part.widen_at(item, depth + 1, room / items.len());
                return parts.iter_mut().zip(items).map(widen).fold(is_new, |any, one| any | one);
            }
            Self::Table { keys, .. } | Self::Map(keys) if value.is_table() => {
                Self::Map(keys_of(value).max(*keys))
            }
            Self::Set { has_objects } if value.kind() == ValueKind::Set => {
                Self::Set { has_objects: *has_objects || items.last().is_some_and(|last| last.is_object()) }
            }
            _ => Self::Other,
        };
        is_new | (std::mem::replace(self, wider.clone()) != wider)
    }

    /// A variable's value with every cell blank, given one that the shape has taken in.
    pub fn skeleton<'h>(&self, machine: &mut Machine<'h>, value: Val<'h>) -> Res<Val<'h>> {
        self.skeleton_at(machine, value, 0)
    }

    /// A set of words inside a table, such as one node's votes, has few values, and is cheaper as one cell.
    fn skeleton_at<'h>(&self, machine: &mut Machine<'h>, value: Val<'h>, depth: usize) -> Res<Val<'h>> {
        match self {
            Self::Table { parts, .. } if !parts.is_empty() => {
                let blanks = parts.iter().zip(value.items());
                let blanks = blanks.map(|(part, &item)| part.skeleton_at(machine, item, depth + 1));
                let blanks = blanks.collect::<Res<Vals>>()?;
                machine.table(value.header().domain, &blanks)
            }
            Self::Map(Keys::Objects) => machine.tuple(&[]),
            Self::Map(Keys::Words) if depth == 0 => machine.tuple(&[]),
            Self::Set { has_objects } if *has_objects || depth == 0 => machine.sorted_set(&[]),
            _ => Ok(Val::FALSE),
        }
    }
}
