//! Evaluates any expression of the source, with given values for the variables and the bound names.
//!
//! It lowers what it is asked for apart from the search's code, and runs it in the plain interpreter. It repeats no
//! effect: constants have the values that the search gave them, `Print` is silent, and any other operator with an
//! effect is an error. Values are kept as constants, on the budget, until the examiner is dropped.

use std::sync::Arc;

use trawl_interp::{Engine, Machine, Settings, Shared, builtins};
use trawl_ir::{Effects, NodeId, Slot};
use trawl_lower::{Options, Reading, Term, Terms};
use trawl_model::Program;
use trawl_value::{ConstId, Constants, During, Failure, HeapMemory, Res, Texts, Val, Value};

use crate::Outcome;
use crate::compiled::Compiled;
use crate::host::Folder;
use crate::unpack::Unpacker;

/// A value with more parts than this is shown by the start of its text.
const MOST_PARTS: usize = 5000;
/// An evaluation may take about this many thousand steps for each one that the effort allows.
const FUEL_PER_EFFORT: u64 = 4;

/// A value for each variable that has one.
pub type Assignment = Arc<[Option<ConstId>]>;

/// What the names in an expression stand for.
#[derive(Clone, Default)]
pub struct Valuation {
    /// The variables. Empty where there is no state.
    pub now: Assignment,
    /// The primed variables, likewise.
    pub next: Assignment,
    /// The state's position in its behaviour, from 1.
    pub level: u64,
    /// The elements of the quantifiers around the expression.
    pub bound: Vec<(Slot, ConstId)>,
}

/// See the module's comment.
pub struct Examiner<'c> {
    /// The expressions that it can be asked about.
    pub terms: Terms<'c>,
    /// How many more evaluations it makes. A long one counts as many. With none left, each fails.
    pub effort: u64,
    shared: &'c Shared,
    memory: HeapMemory,
}

impl<'c> Examiner<'c> {
    /// `program` is the one that was compiled.
    pub fn new(model: &'c Compiled, program: &'c Program) -> Self {
        let shared = model.silent.get_or_init(|| {
            let (output, budget) = (Settings::default().output, Some(model.shared.budget.clone()));
            Shared::new(Settings { output, budget, engine: Engine::Plain, ..model.settings().clone() })
        });
        let settings = &shared.settings;
        let texts = Texts::new(settings.text_order.as_deref().unwrap_or_default(), &program.texts);
        let options = Options { allow_cdot: settings.allow_cdot, ..Options::default() };
        let host = Box::new(Folder::repeating(shared, &model.code));
        let terms = Terms::new(program, options, Constants::new(Arc::new(texts), &shared.budget), host);
        let memory = HeapMemory::borrowing(1 << 20, 0, &shared.budget, Arc::clone(&settings.interrupt));
        Self { terms, effort: 0, shared, memory }
    }

    fn run<T>(&mut self, given: &Valuation, run: impl FnOnce(&mut Machine<'_>) -> Res<T>) -> Outcome<T> {
        self.effort =
            self.effort.checked_sub(1).ok_or_else(|| Failure::error("It takes too long to work out."))?;
        let code = self.terms.code();
        let mut machine = Machine::new(code, self.shared, builtins(), &mut self.memory, None);
        for (bank, values) in [(0, &given.now), (code.module.next_state().start as usize, &given.next)] {
            for (slot, value) in machine.env.slots[bank..].iter_mut().zip(values.iter()) {
                *slot = value.map(|value| code.module.constants.get(value));
            }
        }
        machine.preset(&given.bound);
        let fuel = self.effort / FUEL_PER_EFFORT + 1;
        (machine.env.context.level, machine.limits.fuel) = (given.level, fuel);
        let result = run(&mut machine).map_err(|_| machine.take_failure(During::Setup));
        self.effort = self.effort.saturating_sub((fuel - machine.limits.fuel) * FUEL_PER_EFFORT);
        machine.limits.give_back();
        result
    }

    /// Runs an operation of the heap on values, and keeps those that it gives.
    pub fn compute(
        &mut self,
        operands: &[ConstId],
        run: impl for<'h> FnOnce(&mut Machine<'h>, &[Val<'h>]) -> Res<Vec<Val<'h>>>,
    ) -> Outcome<Vec<ConstId>> {
        self.keeping(&Valuation::default(), |machine| {
            let constants = &machine.env.code.module.constants;
            run(machine, &operands.iter().map(|&each| constants.get(each)).collect::<Vec<_>>())
        })
    }

    fn keeping(
        &mut self,
        given: &Valuation,
        run: impl for<'h> FnOnce(&mut Machine<'h>) -> Res<Vec<Val<'h>>>,
    ) -> Outcome<Vec<ConstId>> {
        let copies = self.run(given, |machine| {
            let constants = &machine.env.code.module.constants;
            run(machine)?.into_iter().map(|value| constants.copy(machine, value)).collect::<Res<Vec<_>>>()
        })?;
        Ok(copies.into_iter().map(|copy| self.terms.constants().add(copy)).collect())
    }

    /// The registers and totals are no longer what they were when the search read them.
    fn node(&mut self, at: Term, reading: Reading) -> Outcome<NodeId> {
        let node = self.terms.node(at, reading);
        if self.terms.code().footprint(node).effects.has(Effects::REGISTERS) {
            return Err(Box::new(Failure::error("It reads the search's registers or totals.")));
        }
        Ok(node)
    }

    /// The first state of a chunk.
    pub fn load(&mut self, chunk: &[u8]) -> Outcome<Assignment> {
        let values = self.keeping(&Valuation::default(), |machine| {
            let width = machine.env.pool.width;
            let state =
                Unpacker::new(chunk).and_then(|mut reader| Some(reader.state(machine, width)?.to_vec()));
            state.ok_or_else(|| machine.fail("The state cannot be read."))
        })?;
        Ok(values.into_iter().map(Some).collect())
    }

    /// An expression's value.
    pub fn value(&mut self, at: Term, reading: Reading, given: &Valuation) -> Outcome<ConstId> {
        let node = self.node(at, reading)?;
        Ok(self.keeping(given, |machine| Ok(vec![machine.eval(node)?]))?[0])
    }

    /// The elements of a set.
    pub fn elements(&mut self, set: ConstId) -> Outcome<Vec<ConstId>> {
        self.compute(&[set], |machine, set| Ok(machine.elements(set[0])?.to_vec()))
    }

    /// The first few ways in which an action holds, each as the values that the next state has by then.
    pub fn solutions(&mut self, action: Term, given: &Valuation, most: usize) -> Outcome<Vec<Assignment>> {
        let node = self.node(action, Reading::Action)?;
        let found = self.run(given, |machine| {
            let (module, mut found) = (&machine.env.code.module, Vec::new());
            machine.solve(node, &mut |machine| {
                let copy = |slot| {
                    let Some(value) = machine.env.slots[slot as usize] else { return Ok(None) };
                    machine.explicit(value).and_then(|value| module.constants.copy(machine, value)).map(Some)
                };
                found.push(module.next_state().map(copy).collect::<Res<Vec<_>>>()?);
                Ok(found.len() >= most)
            })?;
            Ok(found)
        })?;
        let constants = self.terms.constants();
        let mut add = |copy: Option<_>| Some(constants.add(copy?));
        Ok(found.into_iter().map(|next| next.into_iter().map(&mut add).collect()).collect())
    }

    /// The variables that an expression may read, by index.
    pub fn variables_read(&mut self, at: Term) -> Vec<usize> {
        let (node, code) = (self.terms.node(at, Reading::Value), self.terms.code());
        let slots = code.resolved_footprint(node).slots().into_iter().map(|slot| slot as usize);
        slots.filter(|&slot| slot < code.module.variables.len()).collect()
    }

    /// A value for showing.
    pub fn export(&mut self, value: ConstId) -> Option<Value> {
        // What has been found is shown, however long that took.
        self.effort += 1;
        let exported = self.run(&Valuation::default(), |machine| {
            let value = machine.env.code.module.constants.get(value);
            let (mut pending, mut parts) = (vec![value], 0);
            while let Some(part) = pending.pop().filter(|_| parts <= MOST_PARTS) {
                parts += part.items().len();
                pending.extend(part.keys().iter().chain(part.items()).take(MOST_PARTS));
            }
            Ok(if parts <= MOST_PARTS { machine.export(value) } else { Value::Symbolic(machine.show(value)) })
        });
        exported.ok()
    }
}
