//! What walks over a graph keep for each node, within a memory allowance, and the shortest path.

use trawl_storage::{Array, Reader};

use super::environment::{Environment, save_task, saved_task};
use super::word;
use crate::error::SearchResult;

/// Some memory, and the run whose disk takes the rest.
#[derive(Clone, Copy)]
pub(crate) struct Workspace<'a> {
    pub env: &'a dyn Environment,
    pub memory: usize,
}

impl Workspace<'_> {
    pub fn part(self, sixteenths: usize) -> Self {
        Self { memory: self.memory / 16 * sixteenths, ..self }
    }

    fn array(self, records: u64, stride: usize) -> SearchResult<Array<'static>> {
        Ok(Array::new(self.env.store(), records, stride, self.memory)?)
    }
}

/// Two bits for each node.
pub(crate) struct Cells {
    array: Array<'static>,
    bytes: u64,
}

impl Cells {
    const BLOCK: u64 = 1 << 16;

    pub fn new(space: Workspace<'_>, nodes: u64) -> SearchResult<Self> {
        Ok(Self { array: space.array(nodes.div_ceil(4), 1)?, bytes: nodes.div_ceil(4) })
    }

    #[inline(always)]
    pub fn get(&mut self, node: u64) -> SearchResult<u8> {
        Ok(self.array.at(node / 4)?[0] >> (node % 4 * 2) & 3)
    }

    #[inline(always)]
    pub fn set(&mut self, node: u64, value: u8) -> SearchResult<()> {
        let (byte, shift) = (&mut self.array.at_mut(node / 4)?[0], node % 4 * 2);
        *byte = *byte & !(3 << shift) | value << shift;
        Ok(())
    }

    /// Stores the cells for the next checkpoint, in place of the task's earlier ones, and takes it if it is due.
    pub fn save(&mut self, env: &dyn Environment, task: u32) -> SearchResult<()> {
        save_task(env, task, |log| {
            let mut block = Vec::new();
            for at in (0..self.bytes).step_by(Self::BLOCK as usize) {
                block.resize(Self::BLOCK.min(self.bytes - at) as usize, 0);
                self.array.read(at, &mut block)?;
                log.append(if block.iter().any(|byte| *byte != 0) { &block } else { &[] }, 0)?;
            }
            Ok(())
        })
    }

    /// Fills fresh cells with those that the task has stored, if it has.
    pub fn restore(&mut self, env: &dyn Environment, task: u32) -> SearchResult<bool> {
        let Some((log, mut offset)) = saved_task(env, task) else { return Ok(false) };
        let mut reader = Reader::in_order();
        for at in (0..self.bytes).step_by(Self::BLOCK as usize) {
            let block = log.read(offset, &mut reader)?;
            if !block.is_empty() && block.len() as u64 != Self::BLOCK.min(self.bytes - at) {
                return Err(log.damaged(offset, "a block is of another graph").into());
            }
            self.array.write(at, &block)?;
            offset = block.end();
        }
        Ok(true)
    }
}

/// A number below the count of nodes, for each node.
pub(crate) struct Numbers {
    array: Array<'static>,
    wide: bool,
}

impl Numbers {
    /// No number is above `most`.
    pub fn new(space: Workspace<'_>, nodes: u64, most: u64) -> SearchResult<Self> {
        let wide = most > u32::MAX.into();
        Ok(Self { array: space.array(nodes, if wide { 8 } else { 4 })?, wide })
    }

    #[inline(always)]
    pub fn get(&mut self, node: u64) -> SearchResult<u64> {
        let word = word(self.array.at(node)?);
        Ok(if self.wide { word } else { word & u64::from(u32::MAX) })
    }

    #[inline(always)]
    pub fn set(&mut self, node: u64, number: u64) -> SearchResult<()> {
        let (record, bytes) = (self.array.at_mut(node)?, number.to_le_bytes());
        if self.wide {
            record[..8].copy_from_slice(&bytes)
        } else {
            record[..4].copy_from_slice(&bytes[..4])
        }
        Ok(())
    }
}

/// A stack of entries that are a number and `N` more words.
pub(crate) struct Stack<const N: usize> {
    array: Array<'static>,
    pub len: u64,
}

impl<const N: usize> Stack<N> {
    pub fn new(space: Workspace<'_>, most: u64) -> SearchResult<Self> {
        Ok(Self { array: space.array(most, 8 + 8 * N)?, len: 0 })
    }

    #[inline(always)]
    pub fn get(&mut self, index: u64) -> SearchResult<(u64, [u64; N])> {
        let record = &self.array.at(index)?[..8 + 8 * N];
        Ok((word(record), std::array::from_fn(|at| word(&record[8 + 8 * at..]))))
    }

    #[inline(always)]
    pub fn push(&mut self, number: u64, words: [u64; N]) -> SearchResult<()> {
        let record = &mut self.array.at_mut(self.len)?[..8 + 8 * N];
        record[..8].copy_from_slice(&number.to_le_bytes());
        record[8..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(words)
            .for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        self.len += 1;
        Ok(())
    }

    /// The stack must not be empty.
    #[inline(always)]
    pub fn pop(&mut self) -> SearchResult<(u64, [u64; N])> {
        self.len -= 1;
        self.get(self.len)
    }
}

/// A step that a path may take.
#[derive(Clone, Copy)]
pub(crate) struct Hop {
    pub to: u64,
    /// The caller's name for it.
    pub tag: u64,
    /// Whether the path ends with it.
    pub ends: bool,
}

/// Breadth-first search for a shortest path, of at least one move, from one of `starts`: its start and its moves.
pub(crate) fn shortest_path(
    space: Workspace<'_>,
    nodes: u64,
    starts: &mut Stack<0>,
    mut moves: impl FnMut(u64, &mut Vec<Hop>) -> SearchResult<()>,
) -> SearchResult<Option<(u64, Vec<Hop>)>> {
    const START: u64 = u64::MAX;
    // An entry is a node, the entry before it and the tag of the move between them.
    let (mut queue, mut seen) = (Stack::<2>::new(space.part(8), nodes)?, Cells::new(space.part(8), nodes)?);
    for index in 0..starts.len {
        let start = starts.get(index)?.0;
        seen.set(start, 1)?;
        queue.push(start, [START, 0])?;
    }
    let (mut next, mut out) = (0, Vec::new());
    while next < queue.len {
        if next % 4096 == 0 {
            space.env.check_stop()?;
        }
        out.clear();
        moves(queue.get(next)?.0, &mut out)?;
        if let Some(last) = out.iter().find(|step| step.ends) {
            let (mut path, mut entry) = (vec![*last], queue.get(next)?);
            while let (to, [before, tag]) = entry
                && before != START
            {
                path.push(Hop { to, tag, ends: false });
                entry = queue.get(before)?;
            }
            path.reverse();
            return Ok(Some((entry.0, path)));
        }
        for step in &out {
            if seen.get(step.to)? == 0 {
                seen.set(step.to, 1)?;
                queue.push(step.to, [next, step.tag])?;
            }
        }
        next += 1;
    }
    Ok(None)
}
