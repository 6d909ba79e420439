//! The functions that native code calls. Each returns 0, or `None`, to give up.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use trawl_eval::internal::{
    Binary, Hash, Kind, MODEST, Machine, Mark, Memo, Native, Node, Run, Unary, Val, Worker,
};

type Word = Option<Val>;

/// Loops over an interval in this range walk one shared table.
const SMALL: std::ops::Range<i32> = -64..4096;
static SMALL_INTEGERS: LazyLock<Vec<Val>> = LazyLock::new(|| SMALL.map(Val::int).collect());

/// Words that native code has written, and uses no more.
#[repr(transparent)]
pub struct Words(*mut Val);

impl Words {
    fn take<'w>(self, count: usize) -> &'w mut [Val] {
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
            extern "C" fn run(machine: &mut Machine<'_>, a: Val) -> Word {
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
            extern "C" fn run(machine: &mut Machine<'_>, a: Val, b: Val) -> Word {
                machine.binary(Binary::$variant, a, b).ok()
            }
            run as *const ()
        }};
    }
    specialised!(op, Binary, make,
        Equal Equivalent In SubsetEq Less LessOrEqual Add Subtract Multiply Divide Modulo Power Interval Cup Insert
        Cap Minus Remove Functions Apply InDomain Append Concat Merge Singleton Destructure)
}

pub extern "C" fn interpret(machine: &mut Machine<'_>, node: &Node) -> Word {
    machine.interpret(node).ok()
}

pub extern "C" fn count(machine: &mut Machine<'_>, node: &Node) -> Word {
    machine.count_ways(node).ok().map(|ways| Val::int(ways as i32))
}

pub extern "C" fn poll(machine: &mut Machine<'_>) -> u64 {
    machine.poll().is_ok().into()
}

pub extern "C" fn collect(machine: &mut Machine<'_>, mark: Mark) -> u64 {
    machine.collect(mark);
    1
}

pub extern "C" fn emit(worker: &mut Worker<'_>, assigned: u64, weight: u64) -> u64 {
    worker.emit(assigned, weight as u32).is_ok().into()
}

/// The position, plus one.
pub extern "C" fn position(machine: &mut Machine<'_>, table: Val, key: Val) -> usize {
    let found = table.is_table().then(|| machine.position(table, key).ok()?).flatten();
    found.map_or(0, |at| at + 1)
}

pub extern "C" fn replace(machine: &mut Machine<'_>, table: Val, at: usize, value: Val) -> Word {
    machine.replace(table, at, value).ok()
}

pub extern "C" fn table(machine: &mut Machine<'_>, domain: Word, values: Words, count: usize) -> Word {
    machine.table(domain, values.take(count)).ok()
}

pub extern "C" fn set(machine: &mut Machine<'_>, _: Word, items: Words, count: usize) -> Word {
    machine.check_set_size(count as u64).ok()?;
    machine.set(items.take(count)).ok()
}

pub extern "C" fn native(machine: &mut Machine<'_>, native: &Native, operands: Words, count: usize) -> Word {
    let Run::Values(run) = native.run else { return None };
    run(machine, operands.take(count)).ok()
}

pub extern "C" fn union(machine: &mut Machine<'_>, _: Word, sets: Words, count: usize) -> Word {
    machine.union_of(sets.take(count)).ok()
}

pub extern "C" fn part(machine: &mut Machine<'_>, whole: Val, kept: Words, count: usize) -> Word {
    machine.part_of(whole, kept.take(count)).ok()
}

pub extern "C" fn scratch(machine: &mut Machine<'_>, bytes: usize) -> *mut Val {
    machine.arena.scratch(bytes / size_of::<Val>()).unwrap_or_default()
}

/// A set as a `Set`. One that is not modest is for the interpreter, which need not build it.
pub extern "C" fn listed(machine: &mut Machine<'_>, set: Val) -> Word {
    (set.is_set() && machine.size_bound(set)? <= MODEST).then(|| machine.explicit(set).ok())?
}

fn span(items: &'static [Val], end: &mut *const Val) -> *const Val {
    *end = items.as_ptr_range().end;
    items.as_ptr()
}

/// The first of `low..high`, with the end written to `end`.
pub extern "C" fn interval(
    machine: &mut Machine<'_>,
    low: Val,
    high: Val,
    end: &mut *const Val,
) -> *const Val {
    let (Some(low), Some(high)) = (low.as_int(), high.as_int()) else { return std::ptr::null() };
    if SMALL.contains(&low) && SMALL.contains(&high) {
        let place = |number: i32| (number - SMALL.start) as usize;
        return span(&SMALL_INTEGERS[place(low)..place(low.max(high + 1))], end);
    }
    machine.interval(low, high).map_or(std::ptr::null(), |set| elements(machine, set, end))
}

pub extern "C" fn keys(machine: &mut Machine<'_>, function: Val, end: &mut *const Val) -> *const Val {
    if function.kind() == Kind::Tuple {
        return interval(machine, Val::int(1), Val::int(function.items().len() as i32), end);
    }
    machine.domain(function).map_or(std::ptr::null(), |set| elements(machine, set, end))
}

pub extern "C" fn elements(machine: &mut Machine<'_>, set: Val, end: &mut *const Val) -> *const Val {
    let set = if set.kind() == Kind::Set { Some(set) } else { listed(machine, set) };
    set.map_or(std::ptr::null(), |set| span(set.items(), end))
}

pub extern "C" fn peek(machine: &mut Machine<'_>, function: Word, key: Word) -> Word {
    machine.peek_at(function?, key?)
}

pub extern "C" fn remember(machine: &mut Machine<'_>, memo: &Memo, key: &Hash, value: Val) -> Val {
    machine.remember(memo.site, memo.body.cost, *key, value)
}
