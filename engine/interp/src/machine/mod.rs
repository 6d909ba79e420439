//! One thread's evaluator: a heap, and the state of the interpreter that works on it.

mod builtins;
mod calls;
mod eval;
mod generate;
mod loops;
mod memo;
mod operators;
mod postpone;
mod successors;
mod thunks;
mod witness;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering;

pub use builtins::Builtin;
pub(crate) use builtins::Run;
pub use generate::Solver;
pub use memo::{Site, memo_key};
use postpone::Postponed;
use thunks::Cells;
use trawl_ir::{Code, Node, NodeId, Slot};
use trawl_syntax::Span;
use trawl_value::{
    Arena, ConstId, Evaluator, Failure, Hash, Heap, HeapMemory, HeapOptions, Mark, Res, Val, Value,
};

use crate::pool::Pool;
use crate::settings::{DEEPEST_EVALUATION, Engine, Output};
use crate::shared::{Context, Register, Shared};
use crate::table::{SpareSlots, Table};

/// Machine code for a node. It returns `None` if it gives up, and the interpreter then does the work.
pub type NativeFn = for<'h> extern "C" fn(&mut Machine<'h>) -> Option<Val<'h>>;

/// Machine code for a pure node, where the interpreter runs what is around it.
#[derive(Clone, Copy, Default)]
pub struct Island {
    /// For its value.
    pub value: Option<NativeFn>,
    /// For the number of ways in which it holds.
    pub ways: Option<NativeFn>,
}

/// The interpreter. It dereferences to its heap, which has the operations on values.
#[repr(transparent)]
pub struct Machine<'h>(Heap<'h, Env<'h>>);

/// The interpreter's own state. Native code reaches the public fields by their offsets.
pub struct Env<'h> {
    /// The program.
    pub code: &'h Code,
    /// What all machines of the model share.
    pub shared: &'h Shared,
    nodes: &'h [Node],
    constants: &'h [Val<'h>],
    builtins: &'static [&'static Builtin],
    /// By node. Empty unless there is a current state, which native code takes for granted, and none has given
    /// up on it.
    pub islands: &'h [Island],
    /// The values of variables and bound names.
    pub slots: Table<Option<Val<'h>>>,
    /// How each expression's cache is doing.
    pub sites: Table<Site>,
    /// By probe of the profile.
    pub evaluations: Table<u64>,
    /// How far the action at hand has got.
    pub solver: Solver,
    /// The heap's height when the innermost call that is no tail call began.
    pub call_mark: Mark,
    /// The operands that tail calls have set aside, outermost first.
    pub held: Vec<Val<'h>>,
    /// Why the latest argument that was evaluated ahead of its use failed.
    failed_argument: Option<Box<Failure>>,
    cells: Cells<'h>,
    postponed: Postponed<'h>,
    /// The states that this thread holds.
    pub pool: Pool<'h>,
    /// What the TLC module's operators may ask about the search.
    pub context: Context,
    /// The registers that were set since the search last was between two states, with their earlier values.
    pub(crate) overwritten: BTreeMap<Register, Option<Vec<u8>>>,
    /// Whether it computes a constant, while the code is still being lowered.
    is_folding: bool,
    /// In [`Machine::speculate`]: whether a warning has been held back.
    has_held_warning: Option<bool>,
}

/// What an action in progress needs of its machine, while that checks some of its successors.
pub struct Suspended<'h> {
    slots: Vec<Option<Val<'h>>>,
    islands: &'h [Island],
    solver: Solver,
    context: (u64, Hash, Option<Value>),
    has_pins: bool,
}

impl<'h> Deref for Machine<'h> {
    type Target = Heap<'h, Env<'h>>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Machine<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[allow(unsafe_code)]
// SAFETY: three things outlive the loop or call that made them. Lazy slots are cleared here, pooled states are
// roots, and the values of thunks are pinned. Any other slot is set again before it is next read.
unsafe impl<'h> Evaluator<'h> for Env<'h> {
    fn call_closure(heap: &mut Heap<'h, Self>, closure: Val<'h>, argument: Val<'h>) -> Res<Val<'h>> {
        Machine::of(heap).in_closure(closure, argument, Machine::eval)
    }

    fn is_interrupted(heap: &mut Heap<'h, Self>) -> bool {
        heap.env.shared.settings.interrupt.load(Ordering::Relaxed) && Machine::of(heap).abandon_state()
    }

    fn roots(&mut self, arena: &Arena<'h>, mark: Mark) -> &mut [Val<'h>] {
        for &lazy in self.code.module.lazies.keys() {
            self.slots[lazy as usize].take_if(|value| arena.holds_above(mark, *value));
        }
        let first = self.pool.first_above(mark) * self.pool.width;
        &mut self.pool.values[first..]
    }

    fn collected(&mut self, mark: Mark, top: Mark) {
        let first = self.pool.first_above(mark);
        self.pool.rows[first..].iter_mut().for_each(|row| row.end = top);
    }
}

impl<'h> Machine<'h> {
    /// For use on the calling thread. With `folding`, the code is unfinished and the machine keeps no caches.
    pub fn new(
        code: &'h Code,
        shared: &'h Shared,
        builtins: &'static [&'static Builtin],
        memory: &'h mut HeapMemory,
        folding: Option<SpareSlots>,
    ) -> Self {
        let (module, settings, is_folding) = (&code.module, &shared.settings, folding.is_some());
        let options = HeapOptions {
            max_set_size: settings.max_set_size,
            stack: settings.evaluation_stack(),
            stack_follows_budget: settings.evaluation_stack() < DEEPEST_EVALUATION,
            caches_sets: settings.engine != Engine::Plain && !is_folding && !code.has_latent_effects(),
        };
        let env = Env {
            code,
            shared,
            nodes: module.nodes(),
            constants: module.constants.values(),
            builtins,
            islands: &[],
            slots: folding.unwrap_or_default().resized(module.slots as usize),
            sites: Table::new(vec![Site::default(); module.memo_sites as usize]),
            evaluations: Table::new(vec![0; module.probes.len()]),
            solver: Solver::default(),
            call_mark: Mark::BOTTOM,
            held: Vec::new(),
            failed_argument: None,
            cells: Cells::default(),
            postponed: Postponed::default(),
            pool: Pool::new(if is_folding { 0 } else { module.variables.len() }),
            context: Context::default(),
            overwritten: BTreeMap::new(),
            is_folding,
            has_held_warning: None,
        };
        Self(Heap::new(memory, module.constants.texts(), options, env))
    }

    /// Its slots, for the machine that folds the next constant.
    pub fn into_slots(mut self) -> SpareSlots {
        self.limits.give_back();
        SpareSlots::of(self.0.env.slots)
    }

    #[allow(unsafe_code)]
    fn of<'a>(heap: &'a mut Heap<'h, Env<'h>>) -> &'a mut Self {
        // SAFETY: a machine is a transparent wrapper of its heap.
        unsafe { &mut *std::ptr::from_mut(heap).cast() }
    }

    #[inline(always)]
    fn node(&self, id: NodeId) -> &'h Node {
        &self.env.nodes[id.index()]
    }

    /// Sets slots to constants.
    #[inline]
    pub fn preset(&mut self, presets: &[(Slot, ConstId)]) {
        let env = &mut self.env;
        presets
            .iter()
            .for_each(|&(slot, value)| env.slots[slot as usize] = Some(env.constants[value.index()]));
    }

    /// Prepares to evaluate a part of a root on its own, with the names around it bound to these values.
    pub fn bind_afresh(&mut self, bindings: &[(Slot, Val<'h>)]) {
        let env = &mut self.env;
        env.code.module.lazies.keys().for_each(|&lazy| env.slots[lazy as usize] = None);
        bindings.iter().for_each(|&(slot, value)| env.slots[slot as usize] = Some(value));
    }

    /// Keeps the first so many pooled states, and frees every other value. With none left, the machine repays
    /// all the memory that it has borrowed.
    ///
    /// # Safety
    /// The caller must hold no value but through the pool, and no evaluation may be under way.
    #[allow(unsafe_code)]
    #[inline]
    pub unsafe fn truncate(&mut self, states: usize) {
        self.env.pool.cut(states);
        // SAFETY: passed on to the caller. Slots are set again before they are next read.
        unsafe {
            if states == 0 {
                self.env.cells.clear();
                self.env.pool.shrink();
                self.clear();
            } else {
                self.free_unpooled();
            }
        }
    }

    /// Frees the values that were made after the last pooled state.
    ///
    /// # Safety
    /// The caller must hold none of them.
    #[allow(unsafe_code)]
    #[inline]
    pub unsafe fn free_unpooled(&mut self) {
        let end = self.env.pool.end();
        // SAFETY: passed on to the caller.
        unsafe { self.arena.release(end) }
    }

    /// Saves what other evaluations would overwrite. Call it just after [`Self::emit`].
    pub fn suspend(&mut self) -> Suspended<'h> {
        let Env { slots, islands, solver, context, .. } = &self.env;
        let context = (context.level, context.draws, context.action.clone());
        Suspended {
            slots: slots.to_vec(),
            islands,
            solver: *solver,
            context,
            has_pins: self.arena.has_pins(),
        }
    }

    /// Goes back to a suspended action.
    pub fn resume(&mut self, saved: Suspended<'h>) {
        let env = &mut self.env;
        env.slots.copy_from_slice(&saved.slots);
        (env.islands, env.solver) = (saved.islands, saved.solver);
        (env.context.level, env.context.draws, env.context.action) = saved.context;
        if saved.has_pins {
            self.arena.pin();
        }
    }

    /// Runs an evaluation that the spec may never ask for. It gives nothing if it would warn, or takes long.
    pub fn speculate<T>(&mut self, run: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        const FUEL: u64 = 16;
        let fuel = std::mem::replace(&mut self.limits.fuel, FUEL);
        self.env.has_held_warning = Some(false);
        let result = run(self);
        self.limits.fuel = fuel;
        let is_quiet = self.env.has_held_warning.take() == Some(false);
        result.filter(|_| is_quiet)
    }

    /// Sends a line to the user.
    pub fn print(&self, line: String) {
        (self.env.shared.settings.output)(Output::Print(line));
    }

    #[cold]
    fn warn(&mut self, code: u32, span: Option<Span>, message: impl FnOnce(&mut Self) -> String) {
        let shared = self.env.shared;
        if let Some(has_held) = &mut self.env.has_held_warning {
            *has_held = true;
        } else if shared.warned.lock().is_ok_and(|mut warned| warned.insert((code, span))) {
            (shared.settings.output)(Output::Warning { code, message: message(self), span });
        }
    }
}
