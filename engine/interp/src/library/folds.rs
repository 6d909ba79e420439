//! Folds, in the order in which TLC feeds them.

use trawl_ir::Argument;
use trawl_value::{Failed, Mark, Res, Val, ValueKind};

use crate::machine::Machine;

/// The running result of a fold. What earlier rounds built is freed, or a long fold would keep every version.
struct Running<'h> {
    value: Val<'h>,
    mark: Mark,
}

impl<'h> Running<'h> {
    fn new(m: &Machine<'h>, value: Val<'h>) -> Self {
        Self { value, mark: m.arena.mark() }
    }

    /// The operands are dead afterwards, unless they are older than the fold.
    #[allow(unsafe_code)]
    fn step(&mut self, m: &mut Machine<'h>, op: &Argument, operands: [Val<'h>; 2]) -> Res<()> {
        self.value = m.invoke(op, &operands)?;
        // SAFETY: each fold here makes what it goes through before its running result.
        unsafe { m.collect(self.mark, std::slice::from_mut(&mut self.value)) };
        Ok(())
    }
}

/// `op(op(base, first), second)` and so on.
fn result_first<'h>(
    m: &mut Machine<'h>,
    op: &Argument,
    base: Val<'h>,
    items: impl Iterator<Item = Val<'h>>,
) -> Res<Val<'h>> {
    let mut running = Running::new(m, base);
    for item in items {
        running.step(m, op, [running.value, item])?;
    }
    Ok(running.value)
}

/// `op(second, op(first, base))` and so on.
fn result_last<'h>(
    m: &mut Machine<'h>,
    op: &Argument,
    base: Val<'h>,
    items: impl Iterator<Item = Val<'h>>,
) -> Res<Val<'h>> {
    let mut running = Running::new(m, base);
    for item in items {
        running.step(m, op, [item, running.value])?;
    }
    Ok(running.value)
}

/// Over the elements of a set, or their images under a function.
fn over_set<'h>(
    m: &mut Machine<'h>,
    op: &Argument,
    base: Val<'h>,
    set: Val<'h>,
    function: Option<Val<'h>>,
) -> Res<Val<'h>> {
    let mut cursor = m.cursor(set)?;
    let mut running = Running::new(m, base);
    while let Some(element) = m.advance(&mut cursor)? {
        let item = function.map_or(Ok(element), |function| m.apply(function, element))?;
        running.step(m, op, [item, running.value])?;
    }
    Ok(running.value)
}

/// Specs match these messages with `AssertError`.
fn misplaced<'h>(m: &mut Machine<'h>, place: &str, operator: &str, kind: &str, found: Val<'h>) -> Failed {
    let found = m.show(found);
    m.fail_in_library(format!(
        "The {place} argument of {operator} should be a {kind}, but instead it is:\n{found}"
    ))
}

fn table<'h>(m: &mut Machine<'h>, operator: &str, kind: &str, value: Val<'h>) -> Res<Val<'h>> {
    if value.is_function() || value.is_string() {
        m.tabulated(operator, value)
    } else {
        Err(misplaced(m, "third", operator, kind, value))
    }
}

fn items<'h>(m: &mut Machine<'h>, place: &str, operator: &str, value: Val<'h>) -> Res<&'h [Val<'h>]> {
    let value = if value.is_function() || value.is_string() { m.tabulated(operator, value)? } else { value };
    if value.kind() == ValueKind::Tuple {
        Ok(value.items())
    } else {
        Err(misplaced(m, place, operator, "sequence", value))
    }
}

pub fn set<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [base, set] = m.operands(&args[1..])?;
    m.require_set("FoldSet", set)?;
    over_set(m, &args[0], base, set, None)
}

pub fn function<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [base, function] = m.operands(&args[1..])?;
    let values = table(m, "FoldFunction", "function", function)?.items();
    result_last(m, &args[0], base, values.iter().copied())
}

pub fn function_on_set<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [base, function, keys] = m.operands(&args[1..])?;
    if !function.is_function() && !function.is_string() {
        return Err(m.expected("FoldFunctionOnSet", "a function", function));
    }
    m.require_set("FoldFunctionOnSet", keys)?;
    over_set(m, &args[0], base, keys, Some(function))
}

pub fn left<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [base, sequence] = m.operands(&args[1..])?;
    let items = items(m, "third", "FoldLeft", sequence)?;
    result_first(m, &args[0], base, items.iter().copied())
}

pub fn right<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [sequence, base] = m.operands(&args[1..])?;
    let items = items(m, "second", "FoldRight", sequence)?;
    result_last(m, &args[0], base, items.iter().rev().copied())
}

pub fn left_domain<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [base, sequence] = m.operands(&args[1..])?;
    let length = items(m, "third", "FoldLeftDomain", sequence)?.len() as i32;
    result_first(m, &args[0], base, (1..=length).map(Val::int))
}

pub fn right_domain<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [sequence, base] = m.operands(&args[1..])?;
    let length = items(m, "second", "FoldRightDomain", sequence)?.len() as i32;
    result_last(m, &args[0], base, (1..=length).rev().map(Val::int))
}

pub fn bag<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let [base, bag] = m.operands(&args[1..])?;
    let bag = table(m, "FoldBag", "bag", bag)?;
    if let Some(at) = bag.items().iter().position(|count| count.as_int().is_none_or(|count| count < 1)) {
        let (element, count) = (m.show(bag.key(at)), m.show(bag.items()[at]));
        return Err(m.fail_in_library(format!(
            "Applying FoldBag to the following value,\nwhich is not an element of Nat:\n{count} (in: {element}:>{count})"
        )));
    }
    let copies = |(at, count): (usize, &Val)| std::iter::repeat_n(bag.key(at), count.payload() as usize);
    result_first(m, &args[0], base, bag.items().iter().enumerate().flat_map(copies))
}

/// `MapThenFoldSet(op, base, f, choose, S)`
pub fn chosen<'h>(m: &mut Machine<'h>, args: &[Argument]) -> Res<Val<'h>> {
    let (base, set) = (m.eval(args[1].body)?, m.eval(args[4].body)?);
    let (mut rest, mut order) = (m.elements(set)?.to_vec(), Vec::new());
    let mark = m.arena.mark();
    while !rest.is_empty() {
        let offered = m.sorted_set(&rest)?;
        let pick = m.invoke(&args[3], &[offered])?;
        let Some(at) = m.find(&rest, pick)? else {
            return Err(m.expected("MapThenFoldSet", "an operator that picks an element of its set", pick));
        };
        order.push(rest.remove(at));
        #[allow(unsafe_code)]
        // SAFETY: both lists hold the set's own elements, which are older than the mark.
        unsafe {
            m.collect(mark, &mut [])
        };
    }
    let mut running = Running::new(m, base);
    for element in order.into_iter().rev() {
        let image = m.invoke(&args[2], &[element])?;
        running.step(m, &args[0], [image, running.value])?;
    }
    Ok(running.value)
}
