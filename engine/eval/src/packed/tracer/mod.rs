//! Evaluates an action or predicate on one state, and adds the cells that it reads to a trie.
//!
//! Every value has an [`Origin`], and a cell is read only once something depends on it. So
//! `pc' = [pc EXCEPT ![p] = "cs"]` reads `pc[p]` alone. A cell that is written is also read, so a step's changes
//! follow from its path. What the tracer does not know goes by its static footprint, and the caller holds each
//! result against the interpreter's.

mod branches;
mod factors;
mod known;
mod loops;
mod nested;
mod values;

use trawl_ir::{Key, NodeId, Selector, Slot};
use trawl_value::{Failed, Hash, Mark, Val};

use self::factors::Site;
use self::known::Known;
use super::dependencies::Branch;
use super::dictionary::cell_of_view;
use super::projection::IDENTITY;
use super::reads::parts_read;
use super::trie::{Reading, Target, Tries};
use crate::layout::Form;

/// The most nodes that one trace evaluates.
const FUEL: u32 = 50_000;
/// The most bytes of values that it builds, since it frees none.
const MOST_BYTES: usize = 2 << 20;
/// A table with this many unread leaves is read in one step, through a view.
const WIDE_TABLE: usize = 4;

/// How a value depends on the cells that have not been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// Not at all.
    Known,
    /// It agrees with this part of the state in each of them.
    Part(u32),
    /// It is the domain of such a map.
    Keys(u32),
    /// It is this projection of a leaf. It must be read or projected further, since it may be an error elsewhere.
    Projection(u16, u32),
    /// It is this variable's next value, which factors decide.
    Factored(u32),
}

type Traced<'h> = (Val<'h>, Origin);

/// Why a trace ends early.
enum Stop {
    /// It met an error, or something that it cannot follow.
    Failed,
    /// It has changed the trie, and must start again.
    Again,
}

impl From<Failed> for Stop {
    fn from(_: Failed) -> Self {
        Self::Failed
    }
}

type Trace<T> = Result<T, Stop>;

/// A solution that was not in the trie.
pub struct Solution {
    /// Of the state that it leads to.
    pub hash: Hash,
    /// The signature of the cells that it depends on.
    pub reads: u64,
    site: Option<Site>,
}

/// What is to be traced.
pub enum Subject<'a, 'h> {
    /// The solutions that it finds are numbered from `first`.
    Action { first: usize },
    /// With these names bound. If it is about a step, `changed` are the cells in which the two states differ.
    Predicate { bindings: &'a [(Slot, Val<'h>)], changed: &'a [u16] },
}

/// The outermost of the branches that are being traced as one.
#[derive(Clone, Copy)]
struct Merged {
    /// Where they began.
    edge: u32,
    count: usize,
}

struct Tracer<'a, 'h> {
    reading: Reading<'a, 'h>,
    tries: &'a mut Tries<'h>,
    /// The edge that the reads so far have led to.
    at: u32,
    known: Known,
    /// The signature of what the branch at hand depends on.
    reads: u64,
    /// By slot.
    origins: Vec<Origin>,
    /// The lazy slots that the branch at hand has evaluated.
    lazies: Vec<(Slot, Option<Traced<'h>>)>,
    merged: Option<Merged>,
    /// How the branch at hand traces its assignments, and the parts and tries of its factors.
    site: Option<Site>,
    is_factoring: bool,
    factors: Vec<(u32, u32)>,
    /// Variables that have yet to get a value, and whether any solution will do.
    unassigned: u32,
    is_query: bool,
    fuel: u32,
    /// Where its values start.
    mark: Mark,
    first_solution: usize,
    solutions: Vec<Solution>,
    /// How many of those a leaf has.
    placed: usize,
    /// Takes the solutions of branches that need no trace.
    skipped: Vec<u32>,
    /// Whether a false predicate is what it looks for.
    is_predicate: bool,
    /// A predicate's branch that has just begun.
    begun: Option<Branch>,
}

/// Fills in the path that the state takes from `root`, and returns the new solutions. The machine must have the
/// state's values, and a step's next ones. After `None`, the trie is unfit for use.
pub fn trace<'h>(
    reading: &mut Reading<'_, 'h>,
    tries: &mut Tries<'h>,
    (root, node): (u32, NodeId),
    subject: &Subject<'_, 'h>,
) -> Option<Vec<Solution>> {
    let (slots, mut solutions) = (reading.machine.env.slots.len(), Vec::new());
    let (width, mark) = (reading.dictionary.layout.variables, reading.machine.arena.mark());
    loop {
        let Reading { machine, dictionary, state } = reading;
        let mut tracer = Tracer {
            reading: Reading { machine, dictionary, state },
            tries,
            at: root,
            known: Known::default(),
            reads: 0,
            origins: vec![Origin::Known; slots],
            lazies: Vec::new(),
            merged: None,
            site: None,
            is_factoring: false,
            factors: Vec::new(),
            placed: solutions.len(),
            unassigned: width as u32,
            is_query: false,
            fuel: FUEL,
            mark,
            first_solution: 0,
            solutions,
            skipped: Vec::new(),
            is_predicate: matches!(subject, Subject::Predicate { .. }),
            begun: None,
        };
        (0..2 * width).for_each(|slot| tracer.origins[slot] = Origin::Part((slot % width) as u32));
        let traced = match *subject {
            Subject::Action { first } => {
                tracer.first_solution = first;
                tracer.reading.machine.env.slots[width..2 * width].fill(None);
                tracer.branch(root, &mut |this| this.generate(node, &mut Tracer::emit))
            }
            Subject::Predicate { bindings, changed } => {
                tracer.reading.machine.bind_afresh(bindings);
                changed.iter().for_each(|&cell| tracer.known.add(cell, IDENTITY));
                tracer.branch(root, &mut |this| this.refute(node, true))
            }
        };
        solutions = tracer.solutions;
        solutions.truncate(tracer.placed);
        match traced {
            Ok(_) => {
                let sites = solutions.iter().filter_map(|solution| solution.site);
                sites.for_each(|site| tries.sites.count(site.assignment, site.is_new));
                return Some(solutions);
            }
            Err(Stop::Failed) => return None,
            Err(Stop::Again) => {}
        }
    }
}

impl<'h> Tracer<'_, 'h> {
    #[inline]
    fn spend(&mut self) -> Trace<()> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Stop::Failed)?;
        if self.reading.machine.arena.above(self.mark) > MOST_BYTES {
            return Err(Stop::Failed);
        }
        Ok(self.reading.machine.check_stack()?)
    }

    fn bind(&mut self, slot: Slot, (value, origin): Traced<'h>) {
        (self.reading.machine.env.slots[slot as usize], self.origins[slot as usize]) = (Some(value), origin);
    }

    /// Whether a leaf or entry has been read, or a set or map has been read whole.
    fn is_known(&self, cell: u16) -> bool {
        self.known.has_whole(cell) || self.known.has_whole(self.reading.dictionary.extent(cell).0 as u16)
    }

    fn depend_on(&mut self, cell: u16) {
        self.reads |= self.reading.dictionary.extent(cell).1;
    }

    /// Takes one step down the trie, unless the reads so far have told the answer.
    fn read(&mut self, cell: u16, projection: u32) -> Trace<()> {
        self.depend_on(cell);
        if self.known.has(cell, projection) || self.is_known(cell) {
            return Ok(());
        }
        self.reading.state.fit(self.reading.dictionary);
        let code = self.tries.code(&mut self.reading, (cell, projection), true).ok_or(Stop::Failed)?;
        self.at = self.enter_table(Target::Read, (cell, projection), code)?;
        self.known.add(cell, projection);
        Ok(())
    }

    /// The edge for a code in the table that the edge at hand leads to, or is now made to lead to.
    fn enter_table(&mut self, target: Target, read: (u16, u32), code: u16) -> Trace<u32> {
        self.expect_table(target, read)?;
        Ok(self.tries.insert(self.at, code))
    }

    fn expect_table(&mut self, target: Target, read: (u16, u32)) -> Trace<()> {
        if self.tries.edges[self.at as usize].target == Target::Missing {
            self.tries.add_table(self.at, target, read);
        }
        let edge = self.tries.edges[self.at as usize];
        let is_same = (edge.target, edge.cell) == (target, read.0)
            && (target == Target::Members || edge.projection == read.1);
        if is_same { Ok(()) } else { Err(Stop::Failed) }
    }

    /// Reads whether a set or map has a key, and its value there.
    fn read_entry(&mut self, part: u32, key: Val<'h>) -> Trace<()> {
        let Reading { machine, dictionary, .. } = &mut self.reading;
        match dictionary.entry(machine, part, key) {
            Some(cell) => self.read(cell, IDENTITY),
            // An operation with this key may not fail, but then the whole decides.
            None => self.force_origin(Origin::Part(part)),
        }
    }

    /// Reads all that a value depends on.
    fn force(&mut self, (value, origin): Traced<'h>) -> Trace<Val<'h>> {
        self.force_origin(origin).map(|()| value)
    }

    fn force_origin(&mut self, origin: Origin) -> Trace<()> {
        let part = match origin {
            Origin::Known => return Ok(()),
            Origin::Projection(cell, projection) => return self.read(cell, projection),
            Origin::Factored(part) => self.call_factors(part).map(|()| part)?,
            Origin::Part(part) | Origin::Keys(part) => part,
        };
        let Reading { machine, dictionary, .. } = &mut self.reading;
        match dictionary.layout[part].form {
            Form::Leaf => self.read(part as u16, IDENTITY),
            Form::Table => {
                let (mut children, mut ends) = (dictionary.layout[part].children.clone(), Vec::new());
                dictionary.layout.ends(part, &mut ends);
                let has_only_leaves = ends.iter().all(|&end| dictionary.layout[end].form == Form::Leaf);
                if !has_only_leaves
                    || ends.iter().filter(|&&leaf| !self.is_known(leaf as u16)).count() < WIDE_TABLE
                {
                    return children.try_for_each(|child| self.force_origin(Origin::Part(child)));
                }
                let view = self
                    .reading
                    .dictionary
                    .view(self.reading.machine, part, None, false)
                    .ok_or(Stop::Failed)?;
                self.read_view(view)
                    .map(|()| ends.iter().for_each(|&leaf| self.known.add(leaf as u16, IDENTITY)))
            }
            Form::Set | Form::Map => {
                let view = dictionary.view(machine, part, None, false).ok_or(Stop::Failed)?;
                self.read_view(view).map(|()| self.known.add(part as u16, IDENTITY))
            }
        }
    }

    fn read_view(&mut self, view: u16) -> Trace<()> {
        self.read(cell_of_view(view), IDENTITY)
    }

    /// The set or map whose entries are a value's elements, unless it has been read whole.
    fn entries_of(&self, origin: Origin) -> Option<u32> {
        match origin {
            Origin::Part(part) if self.reading.dictionary.layout[part].form == Form::Set => Some(part),
            Origin::Keys(part) => Some(part),
            _ => None,
        }
        .filter(|&part| !self.is_known(part as u16))
    }

    /// The part that a value stands for, if it has this form and has not been read whole.
    #[inline]
    fn part_of(&self, origin: Origin, form: Form) -> Option<u32> {
        let Origin::Part(part) = origin else { return None };
        (self.reading.dictionary.layout[part].form == form && !self.is_known(part as u16)).then_some(part)
    }

    /// Whether a node reads no slot whose value depends on an unread cell.
    #[inline]
    fn is_settled(&self, node: NodeId) -> bool {
        let code = self.reading.machine.env.code;
        let is_open = |slot: Slot| self.origins[slot as usize] != Origin::Known;
        let is_open_key =
            |selector: &Selector| matches!(selector.key(), Some(Key::Slot(slot)) if is_open(slot));
        !code
            .footprint(node)
            .reads
            .iter()
            .any(|path| is_open(path.root) || path.selectors.iter().any(is_open_key))
    }

    /// The signature of all the cells that a node may read through the variables.
    fn signature_of(&self, node: NodeId) -> u64 {
        let (dictionary, env) = (&*self.reading.dictionary, &self.reading.machine.env);
        let bound =
            |slot: Slot| env.slots[slot as usize].filter(|_| slot as usize >= dictionary.layout.variables);
        let parts = parts_read(env.code, &dictionary.layout, env.code.footprint(node), bound);
        parts.into_iter().fold(0, |all, part| all | dictionary.cells[part as usize].signature)
    }

    /// Leaves a node to the interpreter.
    fn interpret(&mut self, node: NodeId) -> Trace<Val<'h>> {
        // A tail call frees what is above this mark, which must not be the tracer's values.
        self.reading.machine.env.call_mark = self.reading.machine.arena.mark();
        Ok(self.reading.machine.eval(node)?)
    }
}
