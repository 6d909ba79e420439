//! Functions of one leaf, such as `Len(log[i])` or `Head(queue).type`, tabulated by the leaf's code.
//!
//! A log has thousands of values but few lengths, so an action that reads only the length needs few entries.

use rustc_hash::FxHashMap;
use trawl_interp::Machine;
use trawl_ir::{Binary, Unary};
use trawl_value::{Hash, Val};

/// A code that has yet to be worked out.
pub const UNKNOWN: u16 = u16::MAX;
/// The projection that changes nothing. It serves every cell.
pub const IDENTITY: u32 = 0;

/// What is done to a value. The other operand does not depend on the state.
#[derive(Clone, Copy)]
pub enum Operation<'h> {
    Unary(Unary),
    OnLeft(Binary, Val<'h>),
    OnRight(Binary, Val<'h>),
}

/// The cell, the projection that comes first, and the operation.
type Name = (u16, u32, Option<Unary>, Option<(Binary, bool, Hash)>);

struct Projection<'h> {
    /// The projection that comes first, and what is then done.
    definition: Option<(u32, Operation<'h>)>,
    results: u16,
}

pub struct Projections<'h> {
    all: Vec<Projection<'h>>,
    /// By projection: where its table starts in `codes`, and its length.
    tables: Vec<(u32, u32)>,
    /// The code of the result, by the code of the leaf.
    codes: Vec<u16>,
    by_name: FxHashMap<Name, u32>,
    by_result: FxHashMap<(u32, Hash), u16>,
}

impl Default for Projections<'_> {
    fn default() -> Self {
        let (all, tables, codes) =
            (vec![Projection { definition: None, results: 0 }], vec![(0, 0)], Vec::new());
        Self { all, tables, codes, by_name: FxHashMap::default(), by_result: FxHashMap::default() }
    }
}

impl<'h> Projections<'h> {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.codes.len() * 2 + self.all.len() * 160 + self.by_result.capacity() * 34
    }

    /// The projection of a cell that does one more thing than another. `None` if there is no room for its operand.
    pub fn then(
        &mut self,
        machine: &mut Machine<'h>,
        (cell, first): (u16, u32),
        mut operation: Operation<'h>,
    ) -> Option<u32> {
        let name = match operation {
            Operation::Unary(op) => (cell, first, Some(op), None),
            Operation::OnLeft(op, other) => (cell, first, None, Some((op, true, other.hash()))),
            Operation::OnRight(op, other) => (cell, first, None, Some((op, false, other.hash()))),
        };
        if let Some(&known) = self.by_name.get(&name) {
            return Some(known);
        }
        if let Operation::OnLeft(_, other) | Operation::OnRight(_, other) = &mut operation {
            *other = machine.keep(*other)?;
        }
        self.by_name.insert(name, self.all.len() as u32);
        self.all.push(Projection { definition: Some((first, operation)), results: 0 });
        self.tables.push((0, 0));
        Some(self.all.len() as u32 - 1)
    }

    /// The code of the result, or [`UNKNOWN`].
    #[inline(always)]
    pub fn code(&self, projection: u32, code: u16) -> u16 {
        if projection == IDENTITY {
            return code;
        }
        let (first, len) = self.tables[projection as usize];
        if u32::from(code) < len { self.codes[first as usize + usize::from(code)] } else { UNKNOWN }
    }

    fn value(&self, machine: &mut Machine<'h>, projection: u32, leaf: Val<'h>) -> Option<Val<'h>> {
        let Some((first, operation)) = self.all[projection as usize].definition else { return Some(leaf) };
        let value = self.value(machine, first, leaf)?;
        match operation {
            Operation::Unary(op) => machine.unary(op, value).ok(),
            Operation::OnLeft(op, other) => machine.binary(op, value, other).ok(),
            Operation::OnRight(op, other) => machine.binary(op, other, value).ok(),
        }
    }

    /// Works out the code of the result for a leaf with this code and value. `None` if that is an error.
    #[cold]
    pub fn learn(
        &mut self,
        machine: &mut Machine<'h>,
        projection: u32,
        code: u16,
        leaf: Val<'h>,
    ) -> Option<u16> {
        let result = self.value(machine, projection, leaf)?.hash();
        let results = &mut self.all[projection as usize].results;
        let found = *self.by_result.entry((projection, result)).or_insert(*results);
        *results += u16::from(found == *results);
        let (first, len) = &mut self.tables[projection as usize];
        if u32::from(code) >= *len {
            let moved = self.codes.len();
            self.codes.extend_from_within(*first as usize..(*first + *len) as usize);
            (*first, *len) = (moved as u32, (u32::from(code) + 8).next_power_of_two());
            self.codes.resize(moved + *len as usize, UNKNOWN);
        }
        self.codes[(*first + u32::from(code)) as usize] = found;
        Some(found)
    }
}
