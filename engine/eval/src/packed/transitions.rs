//! The solutions of actions, by the numbers that tries give.

use rustc_hash::FxHashMap;
use trawl_ir::{Module, Role};

use super::diamonds::Tag;
use super::edits::STUTTER;

/// One solution of an action.
#[derive(Clone, Copy)]
pub struct Transition {
    pub edit: u32,
    pub action: u32,
    pub weight: u32,
    /// The number of its tag, or 0.
    pub tag_number: u32,
    /// It is taken to write every cell, and so is not skipped, until the constraints are known always to admit it.
    pub tag: Tag,
}

pub struct Transitions {
    pub all: Vec<Transition>,
    pub tags: Vec<Tag>,
    tag_numbers: FxHashMap<Tag, u32>,
    /// The numbers of those that no trie gives, by edit, action and weight.
    untraced: FxHashMap<[u32; 3], u32>,
    pub has_constraints: bool,
    merges_states: bool,
}

impl Transitions {
    pub fn new(module: &Module, merges_states: bool) -> Self {
        let has_constraints =
            [Role::Constraint, Role::ActionConstraint].iter().any(|&role| !module.with_role(role).is_empty());
        let (all, tag_numbers, untraced) = Default::default();
        Self { all, tags: vec![Tag::UNKNOWN], tag_numbers, untraced, has_constraints, merges_states }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.all.len() * size_of::<Transition>() + self.tags.capacity() * 64 + self.untraced.capacity() * 20
    }

    fn guarded(&self, tag: Tag) -> Tag {
        if self.has_constraints { Tag { writes: Tag::UNKNOWN.writes, ..tag } } else { tag }
    }

    /// The number of a transition of which nothing more is known.
    pub fn untraced(&mut self, edit: u32, action: u32, weight: u32) -> u32 {
        let tag = self.guarded(if edit == STUTTER { Tag::STUTTER } else { Tag::UNKNOWN });
        *self.untraced.entry([edit, action, weight]).or_insert_with(|| {
            self.all.push(Transition { edit, action, weight, tag_number: 0, tag });
            self.all.len() as u32 - 1
        })
    }

    pub fn tag_number(&mut self, tag: Tag) -> u32 {
        *self.tag_numbers.entry(tag).or_insert_with(|| {
            self.tags.push(tag);
            self.tags.len() as u32 - 1
        })
    }

    /// An untraced transition, with the tag that a trace has given it.
    pub fn traced(&mut self, untraced: u32, tag: Tag) -> Transition {
        let tag_number = if self.merges_states { 0 } else { self.tag_number(tag) };
        Transition { tag_number, tag: self.guarded(tag), ..self.all[untraced as usize] }
    }
}
