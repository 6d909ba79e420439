//! One thread's values and the operations on them, with TLC's errors.

mod build;
mod collect;
mod convert;
mod cursor;
mod errors;
mod functions;
mod integers;
mod limits;
mod order;
mod sets;
mod strings;
mod symbolic;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use smallvec::SmallVec;
use trawl_budget::Budget;

pub use cursor::Cursor;
pub use limits::Limits;

use crate::cache::Cache;
use crate::failure::{Failure, Res};
use crate::texts::Texts;
use crate::word::{Arena, Funds, Hash, Mark, Region, Store, Val};

/// A list of values that is usually short.
pub type Vals<'h> = SmallVec<[Val<'h>; 16]>;

/// Sets up to this size are written out when in doubt.
pub const MODEST: u64 = 100_000;

/// What a heap needs of the evaluator that owns it. Values are lazy, so an operation on one may have to run code.
///
/// # Safety
/// Once [`Self::roots`] has been called, the evaluator must use no object above the mark but through those roots.
#[allow(unsafe_code)]
pub unsafe trait Evaluator<'h>: Sized {
    /// The body of a lazy set or function, at one element.
    fn call_closure(heap: &mut Heap<'h, Self>, closure: Val<'h>, argument: Val<'h>) -> Res<Val<'h>>;

    /// Asked now and then during long operations.
    fn is_interrupted(_heap: &mut Heap<'h, Self>) -> bool {
        false
    }

    /// What lies above the mark is about to be collected. Returns the values that the evaluator still needs.
    fn roots(&mut self, _arena: &Arena<'h>, _mark: Mark) -> &mut [Val<'h>] {
        &mut []
    }

    /// The survivors now lie between the two marks.
    fn collected(&mut self, _mark: Mark, _top: Mark) {}
}

/// No evaluator: a closure is an error.
#[allow(unsafe_code)]
// SAFETY: it holds no value.
unsafe impl<'h> Evaluator<'h> for () {
    fn call_closure(heap: &mut Heap<'h, Self>, _: Val<'h>, _: Val<'h>) -> Res<Val<'h>> {
        Err(heap.fail("A lazy set or function cannot be evaluated here."))
    }
}

/// The memory that a heap and its values borrow. Nothing is mapped until it is used.
pub struct HeapMemory {
    values: Region,
    cache: Region,
    kept: Region,
}

impl HeapMemory {
    /// So many bytes for values, and no cache.
    pub fn fixed(bytes: usize) -> Self {
        Self {
            values: Region::new(bytes, Funds::None),
            cache: Region::new(0, Funds::None),
            kept: Region::new(0, Funds::None),
        }
    }

    /// The caller has paid for `values` and `cache` bytes. Whatever an evaluation needs beyond those is borrowed
    /// from the budget, for which it may wait until `stop` is set.
    pub fn borrowing(values: usize, cache: usize, budget: &Arc<Budget>, stop: Arc<AtomicBool>) -> Self {
        let funds = Funds::Loan(budget.loan("Evaluating this expression"), stop);
        Self { values: Region::new(values, funds), cache: Region::new(cache, Funds::None), ..Self::fixed(0) }
    }

    /// With so many more bytes, which the caller has paid for, for [`Heap::keep`].
    pub fn keeping(self, bytes: usize) -> Self {
        Self { kept: Region::new(bytes, Funds::None), ..self }
    }
}

/// What the maker of a heap chooses.
#[derive(Clone, Copy)]
pub struct HeapOptions {
    /// The most elements in a set that has to be built.
    pub max_set_size: usize,
    /// The bytes of the calling thread's stack that evaluation may use.
    pub stack: usize,
    /// Whether a larger budget would give more stack.
    pub stack_follows_budget: bool,
    /// Whether to remember facts about lazy sets by their hashes. That is wrong if a closure has effects.
    pub caches_sets: bool,
}

impl Default for HeapOptions {
    fn default() -> Self {
        Self { max_set_size: 1_000_000, stack: 1 << 20, stack_follows_budget: false, caches_sets: false }
    }
}

/// An arena with the operations that build values in it. It stays on the thread that made it.
pub struct Heap<'h, E> {
    /// Where new objects go.
    pub arena: Arena<'h>,
    /// Results that outlive them.
    pub cache: Cache<'h>,
    kept: Store<'h>,
    /// What ends an evaluation that goes on for too long or too deep.
    pub limits: Limits,
    /// The program's strings and model values.
    pub texts: &'h Texts,
    /// What the last `Err` stands for.
    pub failure: Option<Box<Failure>>,
    /// The evaluator's own state.
    pub env: E,
    /// Where values were last found in sets. A guess is always checked.
    guesses: [u16; 4096],
    /// Direct-mapped: hashes of objects, each with a symbolic set that it was found to be in. It may be empty.
    members: Vec<Hash>,
    exporting: bool,
}

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// An empty heap, over whatever the memory held.
    pub fn new(memory: &'h mut HeapMemory, texts: &'h Texts, options: HeapOptions, env: E) -> Self {
        let members =
            vec![Hash(0, 0); if options.caches_sets && memory.cache.share() > 0 { 1 << 12 } else { 0 }];
        Self {
            arena: Arena::new(&mut memory.values),
            cache: Cache::new(&mut memory.cache),
            kept: Store { arena: Arena::new(&mut memory.kept), recent: Vec::new() },
            limits: Limits::new(options),
            texts,
            failure: None,
            env,
            guesses: [0; _],
            members,
            exporting: false,
        }
    }

    /// Stores a result in the cache, and returns the word to use for it.
    pub fn store(&mut self, key: Hash, value: Val<'h>) -> Val<'h> {
        self.cache.store(&self.arena, key, value)
    }
}
