//! One thread's evaluator, with its pool of states.

mod checks;
mod expand;
mod inspect;
mod lean;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub use expand::{Drain, Expansion, Successor};
pub use inspect::TraceState;
use lean::{Lean, is_handle};
pub use lean::{SKIPPED, Skipping};
use trawl_interp::{Context, Engine, Machine, builtins};
use trawl_value::{During, Failure, Hash, HeapMemory};

use crate::chunk::{LARGE_WRITER, Writer};
use crate::compiled::Compiled;
use crate::packed::FIXED_BYTES;
use crate::profile::Sketch;
use crate::symmetry::Orbits;
use crate::unpack::Unpacker;
use crate::view::commutes;

/// Makes, checks, fingerprints, saves and loads states. A state is named by its index in the pool.
pub struct Worker<'c> {
    machine: Machine<'c>,
    model: &'c Compiled,
    local: Local<'c>,
    /// What the machine borrows, so it is dropped last. A vector, unlike a box, may move while it is borrowed.
    _memory: Vec<HeapMemory>,
}

/// What a worker keeps besides its machine.
struct Local<'c> {
    writers: Vec<Writer>,
    /// The bytes of the largest writer that are paid for.
    writer_paid: usize,
    /// For the profile: by variable, the values in the states that were saved.
    values: Vec<Sketch>,
    orbits: Option<Orbits<'c>>,
    /// Whether the images of a state's view may stand for the views of its images.
    view_commutes: bool,
    seed: u64,
    /// The most successors of one state that it holds at a time, and the most bytes of heap for them.
    batch: (usize, usize),
    /// Actions and predicates that the interpreter has run.
    interpreted: u64,
    lean: Lean<'c>,
    atoms: checks::OpenAtoms,
}

/// What a successor takes outside the heap, in lists that double as they grow.
fn bytes_per_state(variables: usize) -> usize {
    2 * (96 + 8 * variables)
}

impl<'c> Worker<'c> {
    /// For use on the calling thread. The caller has reserved `memory` bytes for it, and it borrows any more.
    #[allow(unsafe_code)]
    pub fn new(model: &'c Compiled, memory: usize) -> Self {
        let (code, shared, width) = (&model.code, &model.shared, model.code.module.variables.len());
        let packed = if model.packing.is_some() { memory / 2 } else { 0 };
        let mut orbits = model
            .group
            .as_ref()
            .map(|group| Orbits::new(group, if packed > 0 { memory / 16 } else { memory / 4 }));
        let view_commutes = shared.settings.engine != Engine::Plain
            && model
                .view
                .zip(orbits.as_mut())
                .is_some_and(|(view, orbits)| commutes(code, view, orbits, &mut Default::default()));
        // An eighth is for the pool's lists. Packed states take half, or else any orbits a quarter.
        let (heap, cache) = match (packed > 0, orbits.is_some()) {
            (true, has_orbits) => (memory / 16 * if has_orbits { 3 } else { 4 }, memory / 8),
            (false, has_orbits) => (memory / 8 * if has_orbits { 3 } else { 5 }, memory / 4),
        };
        let stop = Arc::clone(&shared.settings.interrupt);
        let mut _memory = vec![HeapMemory::borrowing(heap, cache, &shared.budget, stop).keeping(packed / 8)];
        // SAFETY: the memory stays where it is until the machine is gone, and no value leaves a worker.
        let machine = Machine::new(code, shared, builtins(), unsafe { &mut *_memory.as_mut_ptr() }, None);
        let local = Local {
            writers: Vec::new(),
            writer_paid: LARGE_WRITER,
            values: vec![Sketch::default(); model.profile.as_ref().map_or(0, |_| width)],
            orbits,
            view_commutes,
            seed: shared.settings.seed,
            batch: (
                if model.interleaves { 1 } else { (memory / 8 / bytes_per_state(width)).max(256) },
                (heap / 4).max(512 << 10),
            ),
            interpreted: 0,
            lean: Lean::new((packed - packed / 8).saturating_sub(FIXED_BYTES)),
            atoms: checks::OpenAtoms::default(),
        };
        Self { machine, model, local, _memory }
    }

    /// What the spec may ask about the search.
    pub fn context(&mut self) -> &mut Context {
        &mut self.machine.env.context
    }

    /// Varies the random draws.
    pub fn reseed(&mut self, seed: u64) {
        self.local.seed = seed;
    }

    /// Says that the search is between two states. Returns whether the spec has asked it to end.
    pub fn between_states(&mut self) -> bool {
        self.machine.commit_registers();
        self.model.shared.exit.load(Ordering::Relaxed)
    }

    /// How many times it has run an action or predicate in the interpreter, and not as native code.
    pub fn interpreted(&self) -> u64 {
        self.local.interpreted
    }

    /// How many states the pool holds.
    #[inline]
    pub fn pooled(&self) -> u32 {
        self.machine.env.pool.rows.len() as u32
    }

    /// Keeps the first so many states. With none left, it repays all that it has borrowed.
    #[inline]
    #[allow(unsafe_code)]
    pub fn truncate(&mut self, states: u32) {
        // SAFETY: between its calls a worker holds values only in the pool.
        unsafe { self.machine.truncate(states as usize) };
        self.local.lean.forget_rows(states);
        if states == 0 {
            self.local.writer_paid = LARGE_WRITER;
        }
    }

    #[inline]
    #[allow(unsafe_code)]
    fn free_unpooled(&mut self) {
        // SAFETY: as in `truncate`. An action that is suspended has just pooled a state above all that it holds.
        unsafe { self.machine.free_unpooled() };
    }

    /// Pools a chunk's states. The error is `None` if the bytes are no chunk of this model, and else says what
    /// was lacking.
    pub fn load(&mut self, chunk: &[u8], level: u64) -> Result<Range<u32>, Option<Box<Failure>>> {
        let (first, mut reader) = (self.pooled(), Unpacker::new(chunk).ok_or(None)?);
        self.machine.failure = None;
        while !reader.is_finished() {
            let width = self.machine.env.pool.width;
            let Some(state) = reader.state(&mut self.machine, width) else {
                let failure =
                    self.machine.failure.is_some().then(|| self.machine.take_failure(During::Setup));
                self.truncate(first);
                return Err(failure.map(explained));
            };
            let end = self.machine.arena.mark();
            self.machine.env.pool.push(state, level, end);
        }
        Ok(first..self.pooled())
    }

    /// Adds a state to the numbered chunk under way, and returns the bytes in it so far.
    #[inline]
    pub fn save(&mut self, chunk: usize, state: u32) -> usize {
        let local = &mut self.local;
        if chunk >= local.writers.len() {
            local.writers.resize_with(chunk + 1, Writer::default);
        }
        if is_handle(state) {
            self.save_lean(chunk, state);
        } else {
            let state = self.machine.env.pool.state(state);
            local.values.iter_mut().zip(state).for_each(|(values, &value)| values.add(value));
            local.writers[chunk].add(&self.machine, state);
        }
        let local = &mut self.local;
        let (writer, bytes) = (&local.writers[chunk], local.writers[chunk].len());
        if bytes > LARGE_WRITER / 64 && writer.memory() > local.writer_paid {
            // Saving cannot fail. The charge only keeps others from taking the same memory.
            let _ = self.machine.charge(writer.memory() - local.writer_paid);
            local.writer_paid = writer.memory();
        }
        bytes
    }

    /// Appends that chunk to `out`, and starts it anew.
    pub fn finish_chunk(&mut self, chunk: usize, out: &mut Vec<u8>) {
        self.local.writers.get_mut(chunk).unwrap_or(&mut Writer::default()).finish(out);
        self.local.lean.finish_chunk(chunk);
    }

    /// The variables in which a successor differs from its parent.
    pub fn changes(&self, state: u32) -> u64 {
        if is_handle(state) {
            self.changes_lean(state)
        } else {
            self.machine.env.pool.rows[state as usize].changed
        }
    }

    /// Sets those for a state that another worker made.
    pub fn set_changes(&mut self, state: u32, changed: u64) {
        if !is_handle(state) {
            self.machine.env.pool.rows[state as usize].changed = changed;
        }
    }

    /// Makes a pooled state the current one.
    #[inline]
    fn set_current(&mut self, state: u32) {
        let env = &mut self.machine.env;
        env.slots.iter_mut().zip(env.pool.state(state)).for_each(|(slot, &value)| *slot = Some(value));
        let row = &env.pool.rows[state as usize];
        env.islands = self.model.native.get().map_or(&[], |native| &native.islands);
        (env.context.level, env.context.draws) = (row.level, row.hash + Hash(self.local.seed, 0));
        if let Some(record) = self.model.action_records.get(row.action as usize) {
            env.context.action = Some(record.clone());
        }
    }

    #[inline]
    fn set_next(&mut self, state: Option<u32>) {
        let env = &mut self.machine.env;
        let slots = &mut env.slots[env.pool.width..][..env.pool.width];
        match state {
            Some(state) => {
                slots.iter_mut().zip(env.pool.state(state)).for_each(|(slot, &value)| *slot = Some(value))
            }
            None => slots.fill(None),
        }
    }
}

/// Loading evaluates nothing, so where it runs out of stack no definition is to blame.
fn explained(mut failure: Box<Failure>) -> Box<Failure> {
    if failure.in_library {
        failure.message =
            "A state is nested too deeply to be read with the stack that the memory budget allows."
                .to_owned();
        failure.help = failure.outgrew_budget.then(|| "Raise --memory.".to_owned());
    }
    failure
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if let Some(profile) = &self.model.profile {
            profile.absorb(&mut self.machine.env.evaluations, &mut self.local.values);
        }
    }
}
