//! How a state is cut into parts. A layout is given by its *skeleton*: a state whose leaves are all `FALSE` and
//! whose sets and maps are empty.

use std::ops::Range;

use trawl_value::{Val, ValueKind};

/// A damaged skeleton may share its parts, and so stand for any number of them.
const MOST_PARTS: usize = 1 << 15;

/// How one path's value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Whole.
    Leaf,
    /// A function on a fixed domain: one part for each key.
    Table,
    /// Element by element.
    Set,
    /// A function whose domain varies: key by key.
    Map,
}

/// A variable, or a path into one.
pub struct Part<'h> {
    pub form: Form,
    /// Its value in the skeleton.
    pub blank: Val<'h>,
    /// The table that holds it, and its key there.
    pub holder: Option<(u32, Val<'h>)>,
    pub variable: u32,
    pub children: Range<u32>,
}

/// The variables come first, and a table comes before its parts.
pub struct Layout<'h> {
    pub parts: Vec<Part<'h>>,
    pub variables: usize,
}

impl<'h> Layout<'h> {
    /// `None` if it has too many parts.
    pub fn of(skeleton: &[Val<'h>]) -> Option<Self> {
        let part = |blank: Val<'h>, holder, variable| {
            let form = match blank.kind() {
                ValueKind::Set => Form::Set,
                _ if !blank.is_table() => Form::Leaf,
                _ if blank.items().is_empty() => Form::Map,
                _ => Form::Table,
            };
            Part { form, blank, holder, variable, children: 0..0 }
        };
        let mut parts: Vec<_> = skeleton.iter().zip(0..).map(|(&blank, at)| part(blank, None, at)).collect();
        let mut next = 0;
        while let Some(&Part { form, blank, variable, .. }) = parts.get(next) {
            if form == Form::Table {
                let (first, items) = (parts.len() as u32, blank.items().iter().enumerate());
                parts.extend(
                    items.map(|(at, &item)| part(item, Some((next as u32, blank.key(at))), variable)),
                );
                parts[next].children = first..parts.len() as u32;
            }
            next += 1;
            if parts.len() > MOST_PARTS {
                return None;
            }
        }
        Some(Self { parts, variables: skeleton.len() })
    }

    /// Whether this is its skeleton.
    pub fn has_skeleton(&self, skeleton: &[Val]) -> bool {
        self.parts.iter().zip(skeleton).all(|(part, blank)| part.blank.hash() == blank.hash())
    }

    /// Adds the leaves, sets and maps that a part consists of.
    pub fn ends(&self, part: u32, out: &mut Vec<u32>) {
        match &self[part] {
            Part { form: Form::Table, children, .. } => {
                children.clone().for_each(|child| self.ends(child, out))
            }
            _ => out.push(part),
        }
    }

    /// A part, and the tables that it lies in.
    pub fn outwards(&self, part: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(part), |&part| Some(self[part].holder?.0))
    }

    /// The part at a key of a table.
    pub fn child(&self, table: u32, key: Val<'h>) -> Option<u32> {
        let Part { blank, children, .. } = &self[table];
        children.clone().zip(0..).find(|&(_, at)| blank.key(at).same(key)).map(|(child, _)| child)
    }
}

impl<'h> std::ops::Index<u32> for Layout<'h> {
    type Output = Part<'h>;

    #[inline]
    fn index(&self, part: u32) -> &Part<'h> {
        &self.parts[part as usize]
    }
}
