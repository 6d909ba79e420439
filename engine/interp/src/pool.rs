//! The states that one thread holds, each with a hash that is derived from its parent's.

use trawl_value::{Hash, Mark, Val, hash};

/// What is known of a pooled state.
#[derive(Clone, Copy)]
pub struct Row {
    /// Of the state as it is, before any VIEW or SYMMETRY.
    pub hash: Hash,
    /// The heap holds nothing of it above this.
    pub end: Mark,
    /// The variables in which it differs from its parent, a bit each; the last stands for all further
    /// ones. All, if it has no parent.
    pub changed: u64,
    /// 1 for an initial state.
    pub level: u64,
    /// The action instance that made it.
    pub action: u32,
    /// The index of the inner action that made it, if that instance has several.
    pub inner: u32,
    /// How many generated states it counts for.
    pub weight: u32,
}

/// A stack of states, whose values lie in the machine's heap.
pub struct Pool<'h> {
    /// How many variables a state has.
    pub width: usize,
    pub(crate) values: Vec<Val<'h>>,
    /// By state.
    pub rows: Vec<Row>,
    /// By variable: the salt of its term in a state's hash.
    pub salts: Vec<Hash>,
    /// What the successors of the state that is being expanded share, the action at hand included.
    pub parent: Row,
    pub(crate) parent_at: usize,
    first_successor: usize,
    /// That state's variables' terms.
    pub(crate) terms: Vec<Hash>,
    /// It is full at this many states, or once the heap is above this mark.
    limit: (usize, Mark),
}

impl<'h> Pool<'h> {
    pub(crate) fn new(width: usize) -> Self {
        Self {
            width,
            values: Vec::new(),
            rows: Vec::new(),
            salts: (0..width).map(hash::variable_salt).collect(),
            parent: Row {
                hash: Hash(0, 0),
                end: Mark::BOTTOM,
                changed: 0,
                level: 0,
                action: 0,
                inner: 0,
                weight: 0,
            },
            parent_at: 0,
            first_successor: 0,
            limit: (0, Mark::BOTTOM),
            terms: vec![Hash(0, 0); width],
        }
    }

    /// A state's values.
    #[inline]
    pub fn state(&self, state: u32) -> &[Val<'h>] {
        &self.values[state as usize * self.width..][..self.width]
    }

    /// Adds a state that has no parent here.
    #[inline]
    pub fn push(&mut self, state: &[Val<'h>], level: u64, end: Mark) {
        let hash = state
            .iter()
            .zip(&self.salts)
            .fold(Hash(0, 0), |sum, (value, &salt)| sum + hash::mix(salt, value.hash()));
        self.values.extend_from_slice(state);
        self.rows.push(Row { hash, end, changed: u64::MAX, level, action: u32::MAX, inner: 0, weight: 1 });
    }

    /// Chooses the state whose successors are emitted next.
    #[inline]
    pub fn set_parent(&mut self, state: u32) {
        self.parent = self.rows[state as usize];
        self.parent.level += 1;
        (self.parent_at, self.first_successor) = (state as usize * self.width, self.rows.len());
        for at in 0..self.width {
            self.terms[at] = hash::mix(self.salts[at], self.state(state)[at].hash());
        }
    }

    /// The heap holds nothing of a pooled state above this.
    #[inline]
    pub fn end(&self) -> Mark {
        self.rows.last().map_or(Mark::BOTTOM, |row| row.end)
    }

    /// Makes room for so many more states, and for so many more bytes of heap above `top`.
    #[inline]
    pub fn allow(&mut self, states: usize, top: Mark, bytes: usize) {
        self.limit = (self.rows.len() + states, top.plus(bytes));
    }

    /// Whether the room has been used up. Native code then leaves the action to the interpreter.
    #[inline]
    pub fn is_full(&self, top: Mark) -> bool {
        self.rows.len() >= self.limit.0 || top > self.limit.1
    }

    /// The first state that may have a part above the mark.
    pub(crate) fn first_above(&self, mark: Mark) -> usize {
        self.rows.partition_point(|row| row.end <= mark)
    }

    /// Adds the last state's weight to an equal successor by the same action, if there is one, in its place.
    pub(crate) fn merge_last(&mut self) {
        let Some((last, earlier)) = self.rows.split_last_mut() else { return };
        let first = self.first_successor.min(earlier.len());
        let mut siblings = earlier[first..].iter_mut().rev().take_while(|row| row.action == last.action);
        if let Some(same) = siblings.find(|row| row.hash == last.hash) {
            same.weight = same.weight.saturating_add(last.weight);
            self.cut(self.rows.len() - 1);
        }
    }

    /// Frees the lists of an empty pool, if they have grown very long.
    pub(crate) fn shrink(&mut self) {
        if self.rows.capacity() > 1 << 17 {
            (self.rows, self.values) = Default::default();
        }
    }

    /// Keeps so many states.
    #[inline]
    pub fn cut(&mut self, states: usize) {
        self.rows.truncate(states);
        self.values.truncate(self.rows.len() * self.width);
    }
}
