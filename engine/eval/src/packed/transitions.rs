//! The solutions of actions, by the numbers that tries give.

use rustc_hash::FxHashMap;
use trawl_ir::{Module, Role};

use super::diamonds::Tag;
use super::edits::STUTTER;
use super::slots::Slots;

/// Products can have any number of tags. Those beyond so many get no number, so their states skip nothing.
const MOST_TAGS: usize = 1 << 11;
/// A tag's number from this one on is its place among the pending ones.
const PENDING: u32 = 1 << 31;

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
    /// The places of the state in hand's transitions whose edits are transient.
    slots: Slots,
    /// The tags of the group's products. Few lead to a state that is saved, and only those need a number.
    pending_tags: Vec<Tag>,
    pub has_constraints: bool,
    merges_states: bool,
}

fn untraced_tag(edit: u32) -> Tag {
    if edit == STUTTER { Tag::STUTTER } else { Tag::UNKNOWN }
}

impl Transitions {
    pub fn new(module: &Module, merges_states: bool) -> Self {
        let has_constraints =
            [Role::Constraint, Role::ActionConstraint].iter().any(|&role| !module.with_role(role).is_empty());
        let (all, tag_numbers, untraced, slots, pending_tags) = Default::default();
        Self {
            all,
            tags: vec![Tag::UNKNOWN],
            tag_numbers,
            untraced,
            slots,
            pending_tags,
            has_constraints,
            merges_states,
        }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.all.len() * size_of::<Transition>()
            + self.tags.capacity() * 64
            + self.pending_tags.capacity() * size_of::<Tag>()
            + self.untraced.capacity() * 20
    }

    fn guarded(&self, tag: Tag) -> Tag {
        if self.has_constraints { Tag { writes: Tag::UNKNOWN.writes, ..tag } } else { tag }
    }

    /// The number of a transition of which nothing more is known.
    pub fn untraced(&mut self, edit: u32, action: u32, weight: u32) -> u32 {
        let tag = self.guarded(untraced_tag(edit));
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

    /// The lasting number of a transition's tag.
    #[inline(always)]
    pub fn lasting(&mut self, tag_number: u32) -> u32 {
        match tag_number.checked_sub(PENDING).map(|at| self.pending_tags[at as usize]) {
            None => tag_number,
            Some(tag) if self.tags.len() < MOST_TAGS => self.tag_number(tag),
            Some(tag) => self.tag_numbers.get(&tag).copied().unwrap_or(0),
        }
    }

    #[inline(always)]
    pub fn forget_pending_tags(&mut self) {
        self.pending_tags.clear();
    }

    /// The number of a transition that lasts until [`Self::free_transients`].
    #[inline]
    pub fn transient(&mut self, edit: u32, action: u32, weight: u32, tag: Option<Tag>) -> u32 {
        let tag_number = tag.filter(|_| !self.merges_states).map_or(0, |tag| {
            self.pending_tags.push(tag);
            PENDING + self.pending_tags.len() as u32 - 1
        });
        let tag = self.guarded(tag.unwrap_or(untraced_tag(edit)));
        let transition = Transition { edit, action, weight, tag_number, tag };
        let number = self.slots.take().unwrap_or_else(|| {
            self.slots.numbers.push(self.all.len() as u32);
            self.slots.used += 1;
            self.all.push(transition);
            self.all.len() as u32 - 1
        });
        self.all[number as usize] = transition;
        number
    }

    #[inline(always)]
    pub fn free_transients(&mut self) {
        self.slots.used = 0;
    }

    /// An untraced transition, with the kept edit and the tag that a trace has given it.
    pub fn traced(&mut self, untraced: u32, edit: u32, tag: Tag) -> Transition {
        let tag_number = if self.merges_states { 0 } else { self.tag_number(tag) };
        Transition { edit, tag_number, tag: self.guarded(tag), ..self.all[untraced as usize] }
    }
}
