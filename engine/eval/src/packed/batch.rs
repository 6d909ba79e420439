//! The states of one chunk, each as its changes from the one before, and their way into and out of chunks.

use std::ops::Range;

use trawl_interp::Machine;
use trawl_value::Val;

use super::compare::differences;
use super::dense::Dense;
use super::diamonds::Tag;
use super::dictionary::{Change, Dictionary, fact_of, patch_of};
use super::state::PackedState;
use crate::chunk::{Item, Patch, Reader, Writer};

/// The tag of a state whose step is not known. It skips only the steps that change nothing.
const UNTAGGED: Tag = Tag { order: 1, ..Tag::UNKNOWN };

#[derive(Default)]
pub struct Batch {
    changes: Vec<Change>,
    /// Where each state's changes start, and where the last one's end.
    starts: Vec<u32>,
    /// By state: its index in `distinct_tags`.
    tags: Vec<u32>,
    distinct_tags: Vec<Tag>,
    /// While a chunk is read: its patches by its own numbers, and each cell's word in the last state.
    patches: Vec<Change>,
    current: Dense<u32>,
    pub most_changes: usize,
}

impl Batch {
    pub fn len(&self) -> u32 {
        self.tags.len() as u32
    }

    /// The changes that lead from the state before the first of these to the last. The skeleton precedes all.
    #[inline(always)]
    pub fn changes(&self, states: Range<u32>) -> &[Change] {
        &self.changes[self.starts[states.start as usize] as usize..self.starts[states.end as usize] as usize]
    }

    #[inline(always)]
    pub fn tag(&self, state: u32) -> Tag {
        self.distinct_tags[self.tags[state as usize] as usize]
    }

    fn clear(&mut self) {
        self.changes.clear();
        self.tags.clear();
        self.starts.splice(.., [0]);
        self.distinct_tags.splice(.., [UNTAGGED]);
    }

    #[inline]
    fn end_state(&mut self, tag: u32) {
        self.starts.push(self.changes.len() as u32);
        self.tags.push(tag);
    }

    /// Takes the pooled states. The error is the first that does not fit.
    pub fn pack<'h>(
        &mut self,
        machine: &mut Machine<'h>,
        dictionary: &mut Dictionary<'h>,
        rows: Range<u32>,
    ) -> Result<(), u32> {
        self.clear();
        let variables = &dictionary.layout.parts[..dictionary.layout.variables];
        let mut last: Vec<_> = variables.iter().map(|part| part.blank).collect();
        for row in rows {
            for (old, part) in last.iter_mut().zip(0..) {
                let new = machine.env.pool.state(row)[part as usize];
                dictionary
                    .difference(machine, part, (std::mem::replace(old, new), new), &mut self.changes)
                    .ok_or(row)?;
            }
            dictionary.is_full |= self.changes.len() > self.most_changes;
            if dictionary.is_full {
                return Err(row);
            }
            self.end_state(0);
        }
        Ok(())
    }

    /// Takes a chunk whose states are all patches on this layout. `None` for any other.
    pub fn read<'h>(
        &mut self,
        machine: &mut Machine<'h>,
        dictionary: &mut Dictionary<'h>,
        chunk: &[u8],
    ) -> Option<()> {
        let (mut reader, width) = (Reader::new(chunk)?, dictionary.layout.variables);
        if !reader.is_at_skeleton()
            || chunk.len() > self.most_changes
            || !matches!(reader.item(machine, width)?, Item::Skeleton(skeleton) if dictionary.layout.has_skeleton(&skeleton))
        {
            return None;
        }
        self.clear();
        self.patches.clear();
        self.current.first_mut(dictionary.cells.len()).fill(0);
        while !reader.is_finished() {
            let Item::Patches(count) = reader.item(machine, width)? else { return None };
            let tag = reader.number()? as usize;
            if tag == self.distinct_tags.len() {
                let [order, reads, writes] = reader.tag()?;
                self.distinct_tags.push(Tag { order, reads, writes });
            }
            for _ in 0..count {
                let patch = match self.patches.get(reader.number()? as usize) {
                    Some(&known) => known,
                    None => self.define(machine, dictionary, &mut reader)?,
                };
                self.changes.push(Change {
                    old: std::mem::replace(&mut self.current[patch.cell], patch.new),
                    ..patch
                });
            }
            self.end_state((tag < self.distinct_tags.len()).then_some(tag as u32)?);
        }
        Some(())
    }

    #[inline(never)]
    fn define<'h>(
        &mut self,
        machine: &mut Machine<'h>,
        dictionary: &mut Dictionary<'h>,
        reader: &mut Reader<'_, 'h>,
    ) -> Option<Change> {
        let patch = reader.patch(machine, &dictionary.layout)?;
        let cell =
            patch.key.map_or(Some(patch.part as u16), |key| dictionary.entry(machine, patch.part, key))?;
        let word = dictionary.word(machine, cell, patch.value)?;
        self.patches.push(dictionary.change(cell, 0, word));
        self.patches.last().copied()
    }
}

/// Numbers things in the order of their first use in a chunk.
#[derive(Default)]
struct Numbering {
    /// Each number plus one, or 0.
    numbers: Vec<u32>,
    used: Vec<u32>,
}

impl Numbering {
    /// A thing's number, and whether it is new.
    #[inline(always)]
    fn number(&mut self, thing: u32) -> (u64, bool) {
        match self.numbers.get(thing as usize) {
            Some(&number) if number > 0 => (u64::from(number - 1), false),
            _ => (self.add(thing), true),
        }
    }

    #[inline(never)]
    fn add(&mut self, thing: u32) -> u64 {
        self.numbers.resize(self.numbers.len().max(thing as usize + 1), 0);
        self.used.push(thing);
        self.numbers[thing as usize] = self.used.len() as u32;
        self.used.len() as u64 - 1
    }

    fn clear(&mut self) {
        self.used.drain(..).for_each(|thing| self.numbers[thing as usize] = 0);
    }
}

/// What one chunk under way knows of packed states.
#[derive(Default)]
pub struct PatchWriter {
    /// By cell: its word in the last state. It is empty until the skeleton has been written.
    written: Vec<u32>,
    changed: Vec<u16>,
    patches: Numbering,
    tags: Numbering,
}

impl PatchWriter {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        4 * (self.written.capacity() + self.patches.numbers.capacity() + self.tags.numbers.capacity())
    }

    /// Call it when the chunk is finished.
    pub fn clear(&mut self) {
        self.written.clear();
        self.patches.clear();
        self.tags.clear();
    }

    /// Adds a state, with the number and the value of its tag. Number 0 is no tag.
    #[inline]
    pub fn add<'h>(
        &mut self,
        (machine, writer): (&Machine<'h>, &mut Writer),
        dictionary: &Dictionary<'h>,
        state: &PackedState,
        (tag, Tag { order, reads, writes }): (u32, Tag),
    ) {
        let words = state.words.first(dictionary.cells.len());
        if self.written.len() < words.len() {
            self.begin(machine, writer, dictionary);
        }
        let (changed, mut count) = (&mut self.changed[..], 0);
        differences(&mut self.written, words, |cell, _| {
            changed[count] = cell as u16;
            count += 1;
        });
        writer.patches(count);
        let (number, is_new) = self.tags.number(tag);
        writer.number(number);
        if is_new {
            [order, reads, writes].into_iter().for_each(|number| writer.number(number));
        }
        for &cell in &changed[..count] {
            let word = state.words[cell];
            let (number, is_new) = self.patches.number(patch_of(cell, word));
            writer.number(number);
            if is_new {
                define(machine, writer, dictionary, cell, word);
            }
        }
    }

    #[cold]
    fn begin<'h>(&mut self, machine: &Machine<'h>, writer: &mut Writer, dictionary: &Dictionary<'h>) {
        if self.written.is_empty() {
            let variables = &dictionary.layout.parts[..dictionary.layout.variables];
            writer.skeleton(machine, &variables.iter().map(|part| part.blank).collect::<Vec<Val>>());
            self.tags.add(0);
        }
        self.written.resize(dictionary.cells.len(), 0);
        self.changed.resize(dictionary.cells.len(), 0);
    }
}

#[inline(never)]
fn define<'h>(machine: &Machine<'h>, writer: &mut Writer, dictionary: &Dictionary<'h>, cell: u16, word: u32) {
    let cell = &dictionary.cells[cell as usize];
    let value = (word != 0 || cell.key.is_none()).then_some(dictionary.values[fact_of(word)]);
    writer.patch(machine, Patch { part: cell.part, key: cell.key, value }, dictionary.layout[cell.part].form);
}
