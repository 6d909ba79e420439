//! The functions that native code calls. Each returns 0, or `None`, to give up.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use trawl_interp::{Builtin, Machine};
use trawl_ir::{Binary, NodeId, Unary};
use trawl_value::{Hash, MODEST, Mark, Val, ValueKind};

/// Loops over an interval in this range walk one shared table.
const SMALL: std::ops::Range<i32> = -64..4096;
static SMALL_INTEGERS: LazyLock<Vec<Val<'static>>> = LazyLock::new(|| SMALL.map(Val::int).collect());

/// A set of up to this many elements is one batch.
const WHOLE_BATCH: u64 = 1024;

/// The address of values that native code has written.
#[repr(transparent)]
pub struct Words<'h>(*mut Val<'h>);

impl<'h> Words<'h> {
    fn take(self, count: usize) -> &'h mut [Val<'h>] {
        if count == 0 {
            return &mut [];
        }
        // SAFETY: only native code makes a `Words`, and it passes the number of values that it wrote there.
        unsafe { std::slice::from_raw_parts_mut(self.0, count) }
    }
}

/// One function for each operator, so that none of them looks at which operator it is.
macro_rules! specialised {
    ($op:expr, $kind:ident, $make:ident, $($variant:ident)*) => {
        match $op {
            $($kind::$variant => $make!($variant),)*
        }
    };
}

pub fn unary(op: Unary) -> *const () {
    macro_rules! make {
        ($variant:ident) => {{
            extern "C" fn run<'h>(machine: &mut Machine<'h>, a: Val<'h>) -> Option<Val<'h>> {
                machine.unary(Unary::$variant, a).ok()
            }
            run as *const ()
        }};
    }
    specialised!(op, Unary, make, Not Negate Domain Subsets Union Product Sequences Len Head Tail Cardinality)
}

pub fn binary(op: Binary) -> *const () {
    macro_rules! make {
        ($variant:ident) => {{
            extern "C" fn run<'h>(machine: &mut Machine<'h>, a: Val<'h>, b: Val<'h>) -> Option<Val<'h>> {
                machine.binary(Binary::$variant, a, b).ok()
            }
            run as *const ()
        }};
    }
    specialised!(op, Binary, make,
        Equal Equivalent In SubsetEq Less LessOrEqual Add Subtract Multiply Divide Modulo Power Interval Cup Insert
        Cap Minus Remove Functions Apply InDomain Append Concat Merge Singleton Destructure)
}

pub extern "C" fn interpret<'h>(machine: &mut Machine<'h>, node: NodeId) -> Option<Val<'h>> {
    machine.interpret(node).ok()
}

pub extern "C" fn count<'h>(machine: &mut Machine<'h>, node: NodeId) -> Option<Val<'h>> {
    machine.count_ways(node).ok().map(|ways| Val::int(ways as i32))
}

pub extern "C" fn poll(machine: &mut Machine<'_>) -> u64 {
    machine.poll().is_ok().into()
}

pub extern "C" fn check_stack(machine: &mut Machine<'_>) -> u64 {
    machine.check_stack().is_ok().into()
}

pub extern "C" fn collect<'h>(machine: &mut Machine<'h>, mark: Mark, roots: Words<'h>, count: usize) -> u64 {
    // SAFETY: native code collects where the interpreter does, and reads its roots again afterwards.
    unsafe { machine.collect(mark, roots.take(count)) };
    1
}

pub extern "C" fn collect_rounds<'h>(
    machine: &mut Machine<'h>,
    _: Mark,
    roots: Words<'h>,
    count: usize,
) -> u64 {
    // SAFETY: likewise.
    unsafe { machine.collect_rounds(roots.take(count)) };
    1
}

pub extern "C" fn hold<'h>(machine: &mut Machine<'h>, value: Val<'h>) -> u64 {
    machine.env.held.push(value);
    1
}

pub extern "C" fn take_held<'h>(machine: &mut Machine<'h>) -> Option<Val<'h>> {
    machine.env.held.pop()
}

pub extern "C" fn emit(machine: &mut Machine<'_>, assigned: u64, weight: u64) -> u64 {
    machine.emit_assigned(assigned, weight as u32).is_ok().into()
}

/// The position, plus one.
pub extern "C" fn position<'h>(machine: &mut Machine<'h>, table: Val<'h>, key: Val<'h>) -> usize {
    let found = table.is_table().then(|| machine.position(table, key).ok()?).flatten();
    found.map_or(0, |at| at + 1)
}

pub extern "C" fn replace<'h>(
    machine: &mut Machine<'h>,
    table: Val<'h>,
    at: usize,
    value: Val<'h>,
) -> Option<Val<'h>> {
    machine.replace(table, at, value).ok()
}

pub extern "C" fn table<'h>(
    machine: &mut Machine<'h>,
    domain: Option<Val<'h>>,
    values: Words<'h>,
    count: usize,
) -> Option<Val<'h>> {
    machine.table(domain, values.take(count)).ok()
}

pub extern "C" fn set<'h>(
    machine: &mut Machine<'h>,
    _: Option<Val<'h>>,
    items: Words<'h>,
    count: usize,
) -> Option<Val<'h>> {
    machine.check_set_size(count as u64).ok()?;
    machine.set(items.take(count)).ok()
}

pub extern "C" fn builtin<'h>(
    machine: &mut Machine<'h>,
    builtin: &Builtin,
    operands: Words<'h>,
    count: usize,
) -> Option<Val<'h>> {
    builtin.apply(machine, operands.take(count))?.ok()
}

pub extern "C" fn union<'h>(
    machine: &mut Machine<'h>,
    _: Option<Val<'h>>,
    sets: Words<'h>,
    count: usize,
) -> Option<Val<'h>> {
    machine.union_of(sets.take(count)).ok()
}

pub extern "C" fn part<'h>(
    machine: &mut Machine<'h>,
    whole: Val<'h>,
    kept: Words<'h>,
    count: usize,
) -> Option<Val<'h>> {
    machine.part_of(whole, kept.take(count)).ok()
}

pub extern "C" fn scratch<'h>(machine: &mut Machine<'h>, bytes: usize) -> *mut Val<'h> {
    machine.arena.scratch((bytes / size_of::<Val>()) as u32).unwrap_or_default()
}

/// A set as a `Set`. One that is not modest is for the interpreter, which need not build it.
pub extern "C" fn listed<'h>(machine: &mut Machine<'h>, set: Val<'h>) -> Option<Val<'h>> {
    (set.is_set() && machine.size_bound(set)? <= MODEST).then(|| machine.explicit(set).ok())?
}

fn span<'h>(items: &'h [Val<'h>], end: &mut *const Val<'h>) -> *const Val<'h> {
    *end = items.as_ptr_range().end;
    items.as_ptr()
}

/// The first of `low..high`, with the end written to `end`.
pub extern "C" fn interval<'h>(
    machine: &mut Machine<'h>,
    low: Val<'h>,
    high: Val<'h>,
    end: &mut *const Val<'h>,
) -> *const Val<'h> {
    let (Some(low), Some(high)) = (low.as_int(), high.as_int()) else { return std::ptr::null() };
    if SMALL.contains(&low) && SMALL.contains(&high) {
        let place = |number: i32| (number - SMALL.start) as usize;
        return span(&SMALL_INTEGERS[place(low)..place(low.max(high + 1))], end);
    }
    machine.interval(low, high).map_or(std::ptr::null(), |set| elements(machine, set, end))
}

pub extern "C" fn keys<'h>(
    machine: &mut Machine<'h>,
    function: Val<'h>,
    end: &mut *const Val<'h>,
) -> *const Val<'h> {
    if function.kind() == ValueKind::Tuple {
        return interval(machine, Val::int(1), Val::int(function.items().len() as i32), end);
    }
    machine.domain(function).map_or(std::ptr::null(), |set| elements(machine, set, end))
}

pub extern "C" fn elements<'h>(
    machine: &mut Machine<'h>,
    set: Val<'h>,
    end: &mut *const Val<'h>,
) -> *const Val<'h> {
    let set = if set.kind() == ValueKind::Set { Some(set) } else { listed(machine, set) };
    set.map_or(std::ptr::null(), |set| span(set.items(), end))
}

/// The elements of a set after the first `passed`, or some of them. It frees the batches before, above the mark.
pub extern "C" fn batch<'h>(
    machine: &mut Machine<'h>,
    set: Val<'h>,
    passed: u64,
    mark: Mark,
    end: &mut *const Val<'h>,
) -> *const Val<'h> {
    // A small set is written out once, and then found in the cache.
    if set.kind() == ValueKind::Set || machine.size(set).is_none_or(|size| size <= WHOLE_BATCH) {
        return if passed == 0 { elements(machine, set, end) } else { span(&[], end) };
    }
    // SAFETY: the set is older than the mark, and the loop keeps no object from round to round.
    unsafe { machine.collect(mark, &mut []) };
    let mut build = || {
        let (mut cursor, mut items) = (machine.cursor(set)?, Vec::new());
        if passed == 0 || cursor.skip(passed) {
            // The first batches are short, since a quantifier may end early.
            while (items.len() as u64) < passed.clamp(16, 4 * WHOLE_BATCH)
                && let Some(item) = machine.advance(&mut cursor)?
            {
                items.push(item);
            }
        }
        machine.tuple(&items)
    };
    build().map_or(std::ptr::null(), |batch| span(batch.items(), end))
}

pub extern "C" fn peek<'h>(
    machine: &mut Machine<'h>,
    function: Option<Val<'h>>,
    key: Option<Val<'h>>,
) -> Option<Val<'h>> {
    machine.peek_at(function?, key?)
}

pub extern "C" fn remember<'h>(
    machine: &mut Machine<'h>,
    site: u64,
    cost: u64,
    key: &Hash,
    value: Val<'h>,
) -> Val<'h> {
    machine.remember(site as u32, cost as u32, *key, value)
}
