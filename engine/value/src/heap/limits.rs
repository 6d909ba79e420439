//! An evaluation's time, and its memory outside the arena: the stack and long lists.

use std::marker::PhantomData;
use std::mem::offset_of;

use super::{Evaluator, Heap, HeapOptions, Vals};
use crate::failure::{Failure, Res, TOO_DEEP};
use crate::word::Val;

/// Steps between two looks at the interrupt flag.
const TICKS: u32 = 1024;
/// A thread's own share has room for this much stack, and more is borrowed this much at a time.
const STACK_STEP: usize = 512 << 10;
/// And for a list of this many values.
const FREE_LIST: usize = 8 << 10;
/// What a value in a list may cost: the list doubles as it grows, and sorting copies half of it.
const LIST_BYTES: usize = 24;

/// The counters and bounds of one heap.
pub struct Limits {
    ticks: u32,
    /// Rounds of about a thousand steps that are left.
    pub fuel: u64,
    pub(super) options: HeapOptions,
    /// The stack pointer when the heap was made. The stack grows downwards.
    stack_top: usize,
    /// The lowest address of the stack that is paid for.
    stack_limit: usize,
    /// The lowest at which evaluation has been seen.
    stack_seen: usize,
    /// The longest list that is paid for.
    list_limit: usize,
    /// These addresses are one thread's.
    _thread: PhantomData<*const ()>,
}

#[inline(always)]
fn stack_pointer() -> usize {
    let probe = 0u8;
    std::ptr::from_ref(&probe) as usize
}

impl Limits {
    /// For native code: the offset of the steps left until [`Heap::poll`] is due, a `u32`.
    pub const TICKS: usize = offset_of!(Self, ticks);
    /// For native code: the offset of the address below which [`Heap::check_stack`] is due.
    pub const STACK: usize = offset_of!(Self, stack_limit);

    pub(super) fn new(options: HeapOptions) -> Self {
        let (stack_top, list_limit, _thread) = (stack_pointer(), FREE_LIST, PhantomData);
        let stack_limit = stack_top - STACK_STEP;
        Self {
            ticks: TICKS,
            fuel: u64::MAX,
            options,
            stack_top,
            stack_limit,
            stack_seen: stack_top,
            list_limit,
            _thread,
        }
    }

    /// Returns the borrowed pages of the stack to the system.
    #[allow(unsafe_code)]
    pub fn give_back(&mut self) {
        // A multiple of every page size.
        const PAGES: usize = 64 << 10;
        let start = self.stack_seen.next_multiple_of(PAGES);
        let end = (self.stack_top.min(stack_pointer()) - STACK_STEP) / PAGES * PAGES;
        if start < end {
            // SAFETY: this thread has had frames all over the range, and now has none within a step of it.
            unsafe { trawl_budget::discard_pages(start..end) };
        }
        (self.stack_limit, self.stack_seen, self.list_limit) =
            (self.stack_top - STACK_STEP, self.stack_top, FREE_LIST);
    }
}

impl<'h, E: Evaluator<'h>> Heap<'h, E> {
    /// Counts one step of something that may go on for long.
    #[inline]
    pub fn tick(&mut self) -> Res<()> {
        self.limits.ticks -= 1;
        if self.limits.ticks == 0 { self.poll() } else { Ok(()) }
    }

    /// Fails if the evaluation is interrupted or out of fuel.
    #[cold]
    pub fn poll(&mut self) -> Res<()> {
        (self.limits.ticks, self.limits.fuel) = (TICKS, self.limits.fuel.saturating_sub(1));
        if self.limits.fuel == 0 || E::is_interrupted(self) {
            Err(self.raise(Failure::interrupted()))
        } else {
            Ok(())
        }
    }

    /// Fails unless there is stack for one more level of a recursion.
    #[inline(always)]
    pub fn check_stack(&mut self) -> Res<()> {
        if stack_pointer() < self.limits.stack_limit { self.extend_stack() } else { Ok(()) }
    }

    #[cold]
    fn extend_stack(&mut self) -> Res<()> {
        let (limits, here) = (&mut self.limits, stack_pointer());
        if limits.stack_top - here > limits.options.stack {
            let outgrew_budget = limits.options.stack_follows_budget;
            let more = if outgrew_budget { " If it does, raise the memory budget." } else { "" };
            let help = Some(format!("Check that the recursive definition reaches its base case.{more}"));
            let failure = Failure::error(TOO_DEEP);
            return Err(self.raise(Failure { help, outgrew_budget, in_library: true, ..failure }));
        }
        limits.stack_seen = limits.stack_seen.min(here);
        self.charge(self.limits.stack_limit.saturating_sub(here) + STACK_STEP)?;
        self.limits.stack_limit = here - STACK_STEP;
        Ok(())
    }

    /// Pays for so many bytes outside the arena, until the heap is cleared.
    pub fn charge(&mut self, bytes: usize) -> Res<()> {
        self.arena.region.charge(bytes).map_err(|refusal| self.refused(refusal))
    }

    /// Pays for a list of this length, unless one as long has been paid for.
    #[inline(always)]
    pub fn allow_list(&mut self, len: usize) -> Res<()> {
        if len > self.limits.list_limit { self.extend_lists(len + len / 4) } else { Ok(()) }
    }

    #[cold]
    fn extend_lists(&mut self, limit: usize) -> Res<()> {
        self.charge((limit - self.limits.list_limit) * LIST_BYTES).map(|()| self.limits.list_limit = limit)
    }

    /// Likewise for a list or table of so many bytes.
    pub fn allow_bytes(&mut self, bytes: usize) -> Res<()> {
        self.allow_list(bytes / LIST_BYTES)
    }

    /// Adds to a list that may grow long.
    #[inline(always)]
    pub fn push(&mut self, list: &mut Vals<'h>, value: Val<'h>) -> Res<()> {
        self.allow_list(list.len()).map(|()| list.push(value))
    }

    /// The most elements in a set that has to be built.
    pub fn max_set_size(&self) -> usize {
        self.limits.options.max_set_size
    }

    /// Fails if a set of this size may not be built.
    #[inline]
    pub fn check_set_size(&mut self, size: u64) -> Res<()> {
        let limit = self.max_set_size();
        if size <= limit as u64 {
            return Ok(());
        }
        let message = format!("Attempted to construct a set with too many elements (>{limit}).");
        Err(self.fail_with_help(message, "Use smaller constants, or raise the limit on the size of a set."))
    }
}
