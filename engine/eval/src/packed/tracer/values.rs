//! Traces expressions.

use trawl_ir::{Binary, Deferral, Key, Loop, NodeId, Op, Quantifier, Routine, Selector, Slot, Unary, Update};
use trawl_value::{Val, ValueKind};

use super::nested::Wanted;
use super::{Origin, Stop, Trace, Traced, Tracer};
use crate::layout::Form;
use crate::packed::projection::{IDENTITY, Operation};

/// An operand with more elements than this is not read entry by entry.
const FEW: usize = 64;

impl<'h> Tracer<'_, 'h> {
    /// A node's value, with all that it depends on read.
    pub(super) fn known(&mut self, node: NodeId) -> Trace<Val<'h>> {
        self.eval(node).and_then(|traced| self.force(traced))
    }

    pub(super) fn test(&mut self, node: NodeId) -> Trace<bool> {
        let value = self.known(node)?;
        Ok(self.reading.machine.truth(value)?)
    }

    /// A value that may be put in a slot and never used.
    pub(super) fn storable(&mut self, node: NodeId) -> Trace<Traced<'h>> {
        match self.eval(node)? {
            traced @ (_, Origin::Projection(..)) => Ok((self.force(traced)?, Origin::Known)),
            traced => Ok(traced),
        }
    }

    /// The body of a node that only opens a scope or a cache, once that is done.
    pub(super) fn enter(&mut self, node: NodeId) -> Trace<Option<NodeId>> {
        Ok(match self.reading.machine.env.code[node].op {
            Op::Let(ref lazies, body) => {
                lazies.iter().for_each(|&slot| self.reading.machine.env.slots[slot as usize] = None);
                self.lazies.extend(lazies.iter().map(|&slot| (slot, None)));
                Some(body)
            }
            Op::Bind(slot, value, body) => {
                let value = self.storable(value)?;
                self.bind(slot, value);
                Some(body)
            }
            Op::Memo(ref memo) => Some(memo.body),
            _ => None,
        })
    }

    pub(super) fn eval(&mut self, node: NodeId) -> Trace<Traced<'h>> {
        self.spend()?;
        if self.is_settled(node) {
            return Ok((self.interpret(node)?, Origin::Known));
        }
        self.maybe_nested(node, Wanted::Value, Self::compute)
    }

    fn compute(&mut self, node: NodeId) -> Trace<Traced<'h>> {
        if let Some(body) = self.enter(node)? {
            return self.eval(body);
        }
        let code = self.reading.machine.env.code;
        let value = match code[node].op {
            Op::Slot(slot) => return self.slot(slot),
            Op::Lazy(slot, body) => {
                if let Some((_, Some(traced))) = self.lazies.iter().rfind(|(lazy, _)| *lazy == slot) {
                    return Ok(*traced);
                }
                return self.eval(body).inspect(|&traced| self.lazies.push((slot, Some(traced))));
            }
            Op::If(condition, yes, no) => {
                let arm = if self.test(condition)? { yes } else { no };
                return self.eval(arm);
            }
            Op::And(ref all) | Op::Or(ref all) => {
                let decisive = matches!(code[node].op, Op::Or(_));
                let mut truths = all.iter().map(|&each| self.test(each));
                let end = truths.find(|truth| !matches!(truth, Ok(truth) if *truth != decisive));
                Val::bool(end.unwrap_or(Ok(!decisive))?)
            }
            Op::Unary(op, a) => return self.eval(a).and_then(|a| self.unary(op, a)),
            Op::Binary(Binary::Equal, a, b) if let Some(pairs) = self.items_of_both(a, b) => {
                // Both are built before they are compared, and the first items that differ decide.
                let mut are_equal = true;
                for (&a, &b) in pairs.0.iter().zip(pairs.1) {
                    let (a, b) = (self.storable(a)?, self.storable(b)?);
                    are_equal = are_equal && self.equal(a, b)?;
                }
                Val::bool(are_equal)
            }
            Op::Binary(op, a, b) => {
                let (a, b) = (self.eval(a)?, self.eval(b)?);
                return self.binary(op, a, b);
            }
            Op::Except(function, ref update) => {
                return self.storable(function).and_then(|old| self.except(old, update, 0));
            }
            Op::Assign { variable, value, .. } => {
                let (held, value) = (self.slot(variable)?, self.eval(value)?);
                Val::bool(self.equal(held, value)?)
            }
            Op::Enabled(ref bank, action) => Val::bool(self.is_enabled(bank, action)?),
            Op::Loop(ref each) if each.deferral != Deferral::Always => return self.run_loop(node, each),
            Op::Call { routine, ref arguments, .. }
                if let Some(routine) = &code.module.routines[routine as usize] =>
            {
                return self.call(routine, arguments);
            }
            Op::Builtin(ref builtin, ref operands)
                if let ("Quantify", [set, test]) = (builtin.name, &operands[..])
                    && let [slot] = test.parameters[..] =>
            {
                let (quantifier, deferral) = (Quantifier::Count, Deferral::Never);
                let each = Loop {
                    quantifier,
                    slot,
                    domain: set.body,
                    body: test.body,
                    frame: 0..0,
                    closure: 0,
                    deferral,
                };
                return self.run_loop(node, &each);
            }
            Op::AfterCall { op, held, call, call_is_left } => {
                let (held, call) = (self.eval(held)?, self.eval(call)?);
                return if call_is_left { self.binary(op, call, held) } else { self.binary(op, held, call) };
            }
            Op::Set(ref items) | Op::Table(_, ref items) => {
                items.iter().try_for_each(|&item| self.known(item).map(drop))?;
                self.interpret(node)?
            }
            _ => self.by_footprint(node)?,
        };
        Ok((value, Origin::Known))
    }

    pub(super) fn slot(&mut self, slot: Slot) -> Trace<Traced<'h>> {
        Ok((self.reading.machine.env.slots[slot as usize].ok_or(Stop::Failed)?, self.origins[slot as usize]))
    }

    fn call(&mut self, routine: &Routine, arguments: &[NodeId]) -> Trace<Traced<'h>> {
        let arguments = arguments.iter().map(|&each| self.storable(each)).collect::<Trace<Vec<_>>>()?;
        let (frame, lazies) = (routine.frame.start as usize..routine.frame.end as usize, self.lazies.len());
        let saved =
            (self.reading.machine.env.slots[frame.clone()].to_vec(), self.origins[frame.clone()].to_vec());
        routine.parameters.clone().zip(arguments).for_each(|(slot, argument)| self.bind(slot, argument));
        let result = self.eval(routine.body)?;
        // A recursion may build all its values on the way back.
        self.spend()?;
        self.reading.machine.env.slots[frame.clone()].copy_from_slice(&saved.0);
        self.origins[frame].copy_from_slice(&saved.1);
        self.lazies.truncate(lazies);
        Ok(result)
    }

    /// The items of two tuples of one length, as in `vars' = vars`.
    fn items_of_both(&self, a: NodeId, b: NodeId) -> Option<(&'h [NodeId], &'h [NodeId])> {
        let code = self.reading.machine.env.code;
        let items = |mut node: NodeId| loop {
            match code[node].op {
                Op::Table(None, ref items) => return Some(&items[..]),
                Op::Memo(ref memo) => node = memo.body,
                Op::Lazy(_, body) => node = body,
                _ => return None,
            }
        };
        items(a).zip(items(b)).filter(|(a, b)| a.len() == b.len())
    }

    fn equal(&mut self, a: Traced<'h>, b: Traced<'h>) -> Trace<bool> {
        let traced = self.binary(Binary::Equal, a, b)?;
        Ok(self.force(traced)? == Val::TRUE)
    }

    /// Reads all that the node may read, and leaves its value to the interpreter.
    pub(super) fn by_footprint(&mut self, node: NodeId) -> Trace<Val<'h>> {
        let code = self.reading.machine.env.code;
        for path in &code.footprint(node).reads {
            let mut keys = Vec::new();
            for selector in &path.selectors {
                keys.push(match selector.key() {
                    Some(Key::Const(key)) => Some(code.module.constants.get(key)),
                    Some(Key::Slot(slot)) => self.slot(slot).ok().map(|key| self.force(key)).transpose()?,
                    _ => None,
                });
            }
            let mut origin = self.origins[path.root as usize];
            for (selector, key) in path.selectors.iter().zip(keys) {
                let (table, map) = (self.part_of(origin, Form::Table), self.part_of(origin, Form::Map));
                let entries =
                    if matches!(selector, Selector::Element(_)) { self.entries_of(origin) } else { map };
                let child =
                    table.zip(key).and_then(|(table, key)| self.reading.dictionary.layout.child(table, key));
                origin = match (selector, child, entries.zip(key)) {
                    (Selector::At(_), Some(child), _) => Origin::Part(child),
                    (_, _, Some((part, key))) => self.read_entry(part, key).map(|()| Origin::Known)?,
                    _ => break,
                };
            }
            self.force_origin(origin)?;
        }
        self.interpret(node)
    }

    /// The origin of what an operation makes of a value. For an unread leaf it reads nothing yet.
    fn project(&mut self, origin: Origin, operation: Operation<'h>) -> Trace<Origin> {
        let read = match origin {
            Origin::Projection(cell, projection) => Some((cell, projection)),
            _ => self.part_of(origin, Form::Leaf).map(|leaf| (leaf as u16, IDENTITY)),
        };
        let is_plain = match operation {
            Operation::OnLeft(_, other) | Operation::OnRight(_, other) => !other.is_symbolic(),
            Operation::Unary(_) => true,
        };
        let Some(read) = read.filter(|_| is_plain) else {
            return self.force_origin(origin).map(|()| Origin::Known);
        };
        let projection = self.tries.projections.then(self.reading.machine, read, operation);
        Ok(Origin::Projection(read.0, projection.ok_or(Stop::Failed)?))
    }

    fn count(&mut self, part: u32) -> Trace<Origin> {
        let view =
            self.reading.dictionary.view(self.reading.machine, part, None, true).ok_or(Stop::Failed)?;
        self.read_view(view).map(|()| Origin::Known)
    }

    fn unary(&mut self, op: Unary, (a, origin): Traced<'h>) -> Trace<Traced<'h>> {
        let value = self.reading.machine.unary(op, a)?;
        let origin = match op {
            Unary::Domain | Unary::Len if self.part_of(origin, Form::Table).is_some() => Origin::Known,
            Unary::Domain if let Some(map) = self.part_of(origin, Form::Map) => Origin::Keys(map),
            Unary::Cardinality if let Some(part) = self.entries_of(origin) => self.count(part)?,
            Unary::Domain | Unary::Len | Unary::Head | Unary::Cardinality => {
                self.project(origin, Operation::Unary(op))?
            }
            _ => self.force_origin(origin).map(|()| Origin::Known)?,
        };
        Ok((value, origin))
    }

    /// The origin of a function's value at a key, unless that takes a projection.
    fn select(&mut self, function: Origin, key: Val<'h>) -> Trace<Option<Origin>> {
        if let Some(map) = self.part_of(function, Form::Map) {
            return self.read_entry(map, key).map(|()| Some(Origin::Known));
        }
        let table = self.part_of(function, Form::Table);
        Ok(table.and_then(|table| self.reading.dictionary.layout.child(table, key)).map(Origin::Part))
    }

    /// Reads a set's or map's entries at the elements or keys of another value, or else all of them.
    pub(super) fn read_entries(&mut self, part: u32, other: Traced<'h>) -> Trace<()> {
        let other = self.force(other)?;
        let (count, is_map) = (other.items().len(), self.reading.dictionary.layout[part].form == Form::Map);
        match other.kind() {
            ValueKind::Set if count <= FEW => {
                other.items().iter().try_for_each(|&key| self.read_entry(part, key))
            }
            _ if other.is_table() && is_map && count <= FEW => {
                (0..count).try_for_each(|at| self.read_entry(part, other.key(at)))
            }
            _ => self.force_origin(Origin::Part(part)),
        }
    }

    fn binary(&mut self, op: Binary, a: Traced<'h>, b: Traced<'h>) -> Trace<Traced<'h>> {
        use Binary::{Apply, Cap, Cup, Equal, In, InDomain, Insert, Merge, Minus, Remove, SubsetEq};
        let value = self.reading.machine.binary(op, a.0, b.0)?;
        let is_empty = |(set, origin): Traced<'h>| {
            origin == Origin::Known && set.kind() == ValueKind::Set && set.items().is_empty()
        };
        let keyed = |this: &Self, origin| {
            if op == Merge { this.part_of(origin, Form::Map) } else { this.entries_of(origin) }
        };
        let origin = match op {
            Apply => {
                let key = self.force(b)?;
                match self.select(a.1, key)? {
                    Some(origin) => origin,
                    None => self.project(a.1, Operation::OnLeft(op, key))?,
                }
            }
            In | InDomain => {
                let key = self.force(a)?;
                match if op == In { self.entries_of(b.1) } else { self.part_of(b.1, Form::Map) } {
                    Some(part) => self.read_entry(part, key).map(|()| Origin::Known)?,
                    None if op == InDomain && self.part_of(b.1, Form::Table).is_some() => Origin::Known,
                    None => self.project(b.1, Operation::OnRight(op, key))?,
                }
            }
            Insert | Remove if let Some(set) = self.entries_of(a.1) => {
                self.force(b).and_then(|key| self.read_entry(set, key)).map(|()| a.1)?
            }
            Cup | Minus | Merge if let Some(part) = keyed(self, a.1) => {
                self.read_entries(part, b).map(|()| a.1)?
            }
            Cup | Merge if let Some(part) = keyed(self, b.1) => self.read_entries(part, a).map(|()| b.1)?,
            Cap if let Some(part) = self.entries_of(a.1) => {
                self.read_entries(part, b).map(|()| Origin::Known)?
            }
            SubsetEq | Minus | Cap if let Some(part) = self.entries_of(b.1) => {
                self.read_entries(part, a).map(|()| Origin::Known)?
            }
            // They differ only in cells that have been read.
            Equal if a.1 == b.1 && matches!(a.1, Origin::Part(_)) => Origin::Known,
            Equal if let Some(part) = self.entries_of(a.1).filter(|_| is_empty(b)) => self.count(part)?,
            Equal if b.1 == Origin::Known && b.0.is_object() => {
                self.project(a.1, Operation::OnLeft(op, b.0))?
            }
            _ => self.force(a).and_then(|_| self.force(b)).map(|_| Origin::Known)?,
        };
        Ok((value, origin))
    }

    /// Reads what it takes for one value to stand in another's place.
    pub(super) fn overwrite(&mut self, old: Origin, new: Traced<'h>) -> Trace<Val<'h>> {
        if new.1 == old { Ok(new.0) } else { self.force_origin(old).and_then(|()| self.force(new)) }
    }

    pub(super) fn except(&mut self, old: Traced<'h>, update: &Update, depth: usize) -> Trace<Traced<'h>> {
        let Some(&step) = update.path.get(depth) else {
            self.bind(update.old, old);
            let new = self.eval(update.value)?;
            return Ok((self.overwrite(old.1, new)?, old.1));
        };
        let key = self.known(step)?;
        let inner = match self.select(old.1, key)? {
            Some(inner) => inner,
            None => self.force(old).map(|_| Origin::Known)?,
        };
        if !old.0.is_table() {
            return Err(Stop::Failed);
        }
        let Some(at) = self.reading.machine.position(old.0, key)? else { return Ok(old) };
        let (new, _) = self.except((old.0.items()[at], inner), update, depth + 1)?;
        Ok((self.reading.machine.replace(old.0, at, new)?, old.1))
    }
}
