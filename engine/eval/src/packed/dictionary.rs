//! Numbers for the values that cells have had.
//!
//! A *cell* is a leaf, or an *entry*: one possible element of a set or key of a map. A *fact* is a cell with one of
//! its values, and that value's *code* counts within the cell. Fact 0 and code 0 are the skeleton's: `FALSE`, or
//! absent. A cell's *word* has its fact in the high half and its code in the low half.

use rustc_hash::FxHashMap;
use trawl_interp::Machine;
use trawl_value::{EMPTY_RECORD, Hash, Val, hash};

use super::dense::{Dense, LEN};
use super::hashing::Hashing;
use super::view::{Filter, View};
use crate::layout::{Form, Layout};

/// Facts and codes stay below this, which leaves the numbers above for markers.
pub const NUMBERS: usize = 0xfc00;
/// Each costs time whenever one of its cells changes.
const MOST_VIEWS: usize = 512;
/// The views' cells come after these.
pub const MOST_CELLS: usize = LEN - MOST_VIEWS;
/// A new entry costs time for each old one of its part.
const MOST_ENTRIES: usize = 1 << 13;
/// What a cell and a fact take, with their places in the tables.
const CELL_BYTES: usize = 256;
const FACT_BYTES: usize = 128;

/// A cell's word that gives way to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub cell: u16,
    /// The sum that takes the cell's terms.
    pub node: u16,
    pub old: u32,
    pub new: u32,
}

#[inline(always)]
pub fn fact_of(word: u32) -> usize {
    (word >> 16) as usize
}

/// A number for a cell with a word. The skeleton's fact is every cell's, so there the cell tells them apart.
#[inline(always)]
pub fn patch_of(cell: u16, word: u32) -> u32 {
    std::hint::select_unpredictable(word == 0, 2 * u32::from(cell) + 1, word >> 16 << 1)
}

/// The view whose code a cell holds, if it is no real cell.
#[inline(always)]
pub fn view_at(cell: u16) -> Option<usize> {
    usize::from(cell).checked_sub(MOST_CELLS)
}

#[inline(always)]
pub fn cell_of_view(view: u16) -> u16 {
    MOST_CELLS as u16 + view
}

pub struct Cell<'h> {
    pub part: u32,
    /// Of an entry.
    pub key: Option<Val<'h>>,
    /// Its bits in a signature: a set of cells in one word, which may hold more cells than were put in.
    pub signature: u64,
    /// The views that include it.
    pub views: Vec<u16>,
    codes: u16,
    /// An entry's place in the order of its part's keys, and a number within the part that never changes.
    pub rank: u16,
    pub index: u16,
}

/// The entries of a set or map.
#[derive(Default)]
pub struct Entries<'h> {
    /// Sorted, with the cell of each.
    keys: Vec<Val<'h>>,
    cells: Vec<u16>,
    /// A bit for each of those cells.
    pub mask: Vec<u64>,
    views: Vec<u16>,
}

/// Cell `i` is part `i`, whatever its form, and the entries follow.
pub struct Dictionary<'h> {
    pub layout: Layout<'h>,
    pub hashing: Hashing<'h>,
    pub cells: Vec<Cell<'h>>,
    /// By cell: 1 if a view includes it.
    pub is_viewed: Dense<u8>,
    /// By fact: its value, and what it adds to a view.
    pub values: Vec<Val<'h>>,
    pub tokens: Vec<Hash>,
    /// By fact and lane: its term, less that of the skeleton's value.
    pub terms: Vec<Hash>,
    /// By part.
    pub entries: Vec<Entries<'h>>,
    pub views: Vec<View<'h>>,
    /// What their codes and their places in cells take.
    pub view_bytes: usize,
    /// Something could not be given a number.
    pub is_full: bool,
    entry_by_key: FxHashMap<(u32, Hash), u16>,
    word_by_value: FxHashMap<(u16, Hash), u32>,
    view_by_name: FxHashMap<Hash, u16>,
}

/// Leaves get a bit each while there is room, and sets share what is left. Equal layouts give equal signatures.
fn signatures(layout: &Layout<'_>) -> Vec<u64> {
    let count = |wanted: fn(Form) -> bool| layout.parts.iter().filter(|part| wanted(part.form)).count();
    let sets = count(|form| matches!(form, Form::Set | Form::Map)).min(8);
    let leaves = count(|form| form == Form::Leaf).clamp(1, 64 - 8 * sets.min(4));
    let width = (64 - leaves) / sets.max(1);
    let (mut leaf, mut set) = ((0..leaves).cycle(), (0..sets).cycle());
    let signature = |form| match form {
        Form::Table => None,
        Form::Leaf => leaf.next().map(|at| 1 << at),
        Form::Set | Form::Map => set.next().map(|at| ((1 << width) - 1) << (leaves + at * width)),
    };
    layout.parts.iter().map(|part| part.form).map(signature).map(Option::unwrap_or_default).collect()
}

impl<'h> Dictionary<'h> {
    pub fn new(layout: Layout<'h>, hashing: Hashing<'h>) -> Self {
        let cell = |(part, signature)| Cell {
            part,
            key: None,
            signature,
            views: Vec::new(),
            codes: 1,
            rank: 0,
            index: 0,
        };
        Self {
            cells: (0..).zip(signatures(&layout)).map(cell).collect(),
            is_viewed: Dense::default(),
            values: vec![Val::FALSE],
            tokens: vec![Hash(0, 0)],
            terms: vec![Hash(0, 0); hashing.lanes],
            entries: layout.parts.iter().map(|_| Entries::default()).collect(),
            views: Vec::new(),
            view_bytes: 0,
            is_full: false,
            entry_by_key: FxHashMap::default(),
            word_by_value: FxHashMap::default(),
            view_by_name: FxHashMap::default(),
            layout,
            hashing,
        }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.cells.len() * CELL_BYTES
            + self.values.len() * FACT_BYTES
            + self.terms.len() * 16
            + self.view_bytes
    }

    /// A word's term in each lane.
    #[inline(always)]
    pub fn terms_of(&self, word: u32, lanes: usize) -> &[Hash] {
        &self.terms[fact_of(word) * lanes..][..lanes]
    }

    /// The part that a cell or view is of, and its signature.
    pub fn extent(&self, cell: u16) -> (u32, u64) {
        match view_at(cell) {
            Some(view) => (self.views[view].part, self.views[view].signature),
            None => (self.cells[cell as usize].part, self.cells[cell as usize].signature),
        }
    }

    /// The signature of the cells that these change.
    pub fn signature_of(&self, changes: &[Change]) -> u64 {
        changes.iter().fold(0, |all, change| all | self.cells[change.cell as usize].signature)
    }

    pub fn change(&self, cell: u16, old: u32, new: u32) -> Change {
        Change { cell, node: self.hashing.target(self.cells[cell as usize].part), old, new }
    }

    /// A lasting copy of a value, if there is room for it and one more of what it is for.
    fn keep(&mut self, machine: &mut Machine<'h>, value: Val<'h>, has_room: bool) -> Option<Val<'h>> {
        let kept = (has_room && !self.is_full).then(|| machine.keep(value)).flatten();
        self.is_full = kept.is_none();
        kept
    }

    /// The word of a cell that has a value, or is absent. An element of a set has the value `TRUE`.
    #[inline]
    pub fn word(&mut self, machine: &mut Machine<'h>, cell: u16, value: Option<Val<'h>>) -> Option<u32> {
        match value {
            None => Some(0),
            Some(Val::FALSE) if usize::from(cell) < self.layout.parts.len() => Some(0),
            // Its hash does not tell it from the empty tuple.
            Some(value) if value.flags() & EMPTY_RECORD != 0 => None,
            Some(value) => self
                .word_by_value
                .get(&(cell, value.hash()))
                .copied()
                .or_else(|| self.add_fact(machine, cell, value)),
        }
    }

    fn add_fact(&mut self, machine: &mut Machine<'h>, cell: u16, value: Val<'h>) -> Option<u32> {
        let fact = self.values.len();
        let (value, own) = (self.keep(machine, value, fact < NUMBERS)?, &mut self.cells[cell as usize]);
        let word = (fact as u32) << 16 | u32::from(own.codes);
        own.codes += 1;
        self.values.push(value);
        self.tokens.push(hash::element(Val::int(fact as i32)));
        self.hashing.add_terms((own.part, self.layout[own.part].form), own.key, value, &mut self.terms);
        self.word_by_value.insert((cell, value.hash()), word);
        Some(word)
    }

    /// The cell for a key of a set or map. All of a part's keys can be compared with one another, so no operation
    /// on it raises an error that depends on the entries that it did not read.
    #[inline]
    pub fn entry(&mut self, machine: &mut Machine<'h>, part: u32, key: Val<'h>) -> Option<u16> {
        if key.flags() & EMPTY_RECORD != 0 || key.is_symbolic() {
            return None;
        }
        self.entry_by_key.get(&(part, key.hash())).copied().or_else(|| self.add_entry(machine, part, key))
    }

    fn add_entry(&mut self, machine: &mut Machine<'h>, part: u32, key: Val<'h>) -> Option<u16> {
        if self.layout[part].form == Form::Map && key.as_int().is_some() {
            return None;
        }
        let (keys, cell) = (&self.entries[part as usize].keys, self.cells.len());
        let (rank, index) = (machine.search(keys, key).ok()?.err()?, keys.len());
        let key = self.keep(machine, key, index < MOST_ENTRIES && cell < MOST_CELLS)?;
        let (all, entries) = (self.cells[part as usize].signature, &mut self.entries[part as usize]);
        entries.cells[rank..].iter().for_each(|&later| self.cells[later as usize].rank += 1);
        entries.keys.insert(rank, key);
        entries.cells.insert(rank, cell as u16);
        entries.mask.resize(cell / 64 + 1, 0);
        entries.mask[cell / 64] |= 1 << (cell % 64);
        let includes = |&view: &u16| self.views[view as usize].includes(machine, key);
        let views: Vec<_> = entries.views.iter().copied().filter(includes).collect();
        self.view_bytes += 4 * views.len();
        self.is_viewed[cell as u16] = u8::from(!views.is_empty());
        let signature =
            1 << (all.trailing_zeros() + (hash::element(key).0 % u64::from(all.count_ones())) as u32);
        self.cells.push(Cell {
            part,
            key: Some(key),
            signature,
            views,
            codes: 1,
            rank: rank as u16,
            index: index as u16,
        });
        self.entry_by_key.insert((part, key.hash()), cell as u16);
        Some(cell as u16)
    }

    /// The number of a view of a set or map, or of a table whose parts end in leaves.
    pub fn view(
        &mut self,
        machine: &mut Machine<'h>,
        part: u32,
        mut filter: Option<Filter<'h>>,
        counts: bool,
    ) -> Option<u16> {
        let name =
            hash::mix(filter.as_ref().map_or(Hash(0, 0), Filter::name), Hash(part.into(), counts.into()));
        if let Some(&view) = self.view_by_name.get(&name) {
            return Some(view);
        } else if self.views.len() == MOST_VIEWS {
            return None;
        }
        for value in filter.iter_mut().flat_map(Filter::values) {
            *value = self.keep(machine, *value, true)?;
        }
        let (mut ends, number) = (Vec::new(), self.views.len() as u16);
        self.layout.ends(part, &mut ends);
        let signature = ends.iter().fold(0, |all, &end| all | self.cells[end as usize].signature);
        let (view, entries) = (View::new(part, signature, filter, counts), &mut self.entries[part as usize]);
        let leaves = ends.iter().filter(|&&end| end != part).map(|&leaf| leaf as u16);
        let included =
            entries.keys.iter().zip(&entries.cells).filter(|(key, _)| view.includes(machine, **key));
        for cell in leaves.chain(included.map(|(_, &cell)| cell)) {
            self.cells[cell as usize].views.push(number);
            self.is_viewed[cell] = 1;
            self.view_bytes += 4;
        }
        entries.views.push(number);
        self.views.push(view);
        self.view_by_name.insert(name, number);
        Some(number)
    }
}
