//! Traces quantifiers, the constructors that bind a name, and guards that may hold in several ways.

use trawl_ir::{Binary, Loop, NodeId, Op, Quantifier, Shape};
use trawl_value::{Val, ValueKind};

use super::nested::Wanted;
use super::{Origin, Stop, Trace, Traced, Tracer};
use crate::layout::Form;
use crate::packed::dictionary::fact_of;
use crate::packed::trie::Reading;
use crate::packed::view::Filter;

/// A loop over more elements than this goes by its static footprint.
const LONGEST_LOOP: u64 = 4096;

impl<'h> Tracer<'_, 'h> {
    /// A set's elements, unless they are too many.
    pub(super) fn list(&mut self, set: Val<'h>) -> Trace<Option<Vec<Val<'h>>>> {
        let machine = &mut *self.reading.machine;
        if !set.is_set() || machine.size_bound(set).is_none_or(|size| size > LONGEST_LOOP) {
            return Ok(None);
        }
        let (mut cursor, mut elements) = (machine.cursor(set)?, Vec::new());
        while let Some(element) = machine.advance(&mut cursor)? {
            elements.push(element);
        }
        Ok(Some(elements))
    }

    /// The part that a node's value is, if it is a path into the state that cannot fail.
    fn path(&self, each: &Loop, node: NodeId) -> Option<u32> {
        let (env, layout) = (&self.reading.machine.env, &self.reading.dictionary.layout);
        match env.code[node].op {
            Op::Slot(slot) => ((slot as usize) < layout.variables).then_some(slot),
            Op::Lazy(_, body) => self.path(each, body),
            Op::Binary(Binary::Apply, table, key) => {
                let key = match env.code[key].op {
                    Op::Slot(slot) if slot == each.slot || self.origins[slot as usize] != Origin::Known => {
                        None
                    }
                    Op::Slot(slot) => env.slots[slot as usize],
                    _ => env.code.module.constant(key),
                };
                layout.child(self.path(each, table)?, key?)
            }
            _ => None,
        }
    }

    /// Reads the leaves that a body's first conjuncts compare an element with. Returns whether to look further.
    fn compared_leaves(
        &mut self,
        each: &Loop,
        node: NodeId,
        found: &mut Vec<(NodeId, Val<'h>)>,
    ) -> Trace<bool> {
        let code = self.reading.machine.env.code;
        let is_open = |this: &Self, node| {
            code.footprint(node)
                .reads_any(|&slot| slot != each.slot && this.origins[slot as usize] != Origin::Known)
        };
        match code[node].op {
            _ if !is_open(self, node) => Ok(true),
            Op::And(ref all) => all
                .iter()
                .try_fold(true, |goes_on, &part| Ok(goes_on && self.compared_leaves(each, part, found)?)),
            Op::If(condition, ..) => self.compared_leaves(each, condition, found).map(|_| false),
            Op::Let(_, body) => self.compared_leaves(each, body, found),
            Op::Memo(ref memo) => self.compared_leaves(each, memo.body, found),
            Op::Binary(Binary::Equal, a, b) if !is_open(self, a) || !is_open(self, b) => {
                let open = if is_open(self, a) { a } else { b };
                let is_leaf = |&part: &u32| self.reading.dictionary.layout[part].form == Form::Leaf;
                let Some(leaf) = self.path(each, open).filter(is_leaf) else { return Ok(false) };
                self.force_origin(Origin::Part(leaf))?;
                found.push((
                    open,
                    self.reading.dictionary.values[fact_of(self.reading.state.words[leaf as u16])],
                ));
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// The elements that a loop must try, with all that decides them read. `neutral` is a value of the body that
    /// makes no difference. `None` if they are too many.
    pub(super) fn elements(
        &mut self,
        each: &Loop,
        domain: Traced<'h>,
        neutral: Option<bool>,
    ) -> Trace<Option<Vec<Val<'h>>>> {
        let Some((part, neutral)) = self.entries_of(domain.1).zip(neutral) else {
            return self.force(domain).and_then(|set| self.list(set));
        };
        let mut operands = Vec::new();
        self.compared_leaves(each, each.body, &mut operands)?;
        let Reading { machine, dictionary, .. } = &mut self.reading;
        let slots = machine.env.code.footprint(each.body).slots().into_iter();
        let bound = slots.filter(|&slot| slot != each.slot && self.origins[slot as usize] == Origin::Known);
        let bindings = bound.filter_map(|slot| Some((slot, machine.env.slots[slot as usize]?))).collect();
        let filter = Filter { slot: each.slot, body: each.body, neutral, bindings, operands };
        let view = dictionary.view(machine, part, Some(filter), false).ok_or(Stop::Failed)?;
        let mut elements = Vec::new();
        for &element in domain.0.items() {
            let cell = dictionary.entry(machine, part, element).ok_or(Stop::Failed)?;
            elements.extend(dictionary.cells[cell as usize].views.contains(&view).then_some(element));
        }
        self.read_view(view).map(|()| Some(elements))
    }

    pub(super) fn run_loop(&mut self, node: NodeId, each: &Loop) -> Trace<Traced<'h>> {
        use Quantifier::{Choose, Count, Exists, Filter, Forall};
        let (kind, domain) = (each.quantifier, self.eval(each.domain)?);
        if let Origin::Keys(map) = domain.1
            && kind == Quantifier::Function
            && self.trace_update(each, map, domain.0)?
        {
            return Ok((self.interpret(node)?, Origin::Part(map)));
        }
        let neutral = matches!(kind, Forall | Exists | Choose | Filter | Count).then_some(kind == Forall);
        let Some(elements) = self.elements(each, domain, neutral)? else {
            return Ok((self.by_footprint(node)?, Origin::Known));
        };
        let is_test = matches!(kind, Forall | Exists);
        for element in elements {
            self.bind(each.slot, (element, Origin::Known));
            if !is_test && kind != Choose {
                self.known(each.body)?;
            } else if self.test(each.body)? != (kind == Forall) {
                return Ok((if is_test { Val::bool(kind == Exists) } else { element }, Origin::Known));
            }
        }
        Ok((if is_test { Val::bool(kind == Forall) } else { self.interpret(node)? }, Origin::Known))
    }

    /// Traces `[m \in DOMAIN f |-> IF m \in S THEN e ELSE f[m]]` and its like, the usual way to change a bag of
    /// messages, by the keys that it changes. Returns whether the loop has that form.
    fn trace_update(&mut self, each: &Loop, map: u32, domain: Val<'h>) -> Trace<bool> {
        let code = self.reading.machine.env.code;
        let is_key = |node: NodeId| matches!(code[node].op, Op::Slot(slot) if slot == each.slot);
        let is_outside = |node: NodeId| !code.footprint(node).reads_any(|&slot| slot == each.slot);
        let body = if let Op::Memo(memo) = &code[each.body].op { memo.body } else { each.body };
        let (changed, usual) = match code[body].op {
            Op::If(condition, _, no)
                if let Op::Binary(op @ (Binary::In | Binary::Equal), key, other) = code[condition].op =>
            {
                if !is_key(key) || !is_outside(other) {
                    return Ok(false);
                }
                (Some((op, other)), no)
            }
            _ => (None, body),
        };
        let Op::Binary(Binary::Apply, function, key) = code[usual].op else { return Ok(false) };
        if !is_key(key) || !is_outside(function) {
            return Ok(false);
        }
        let (value, origin) = self.storable(function)?;
        if origin != Origin::Part(map) || self.is_known(map as u16) {
            return Ok(false);
        }
        let mut keys = match changed {
            Some((Binary::In, set)) => self.known(set).and_then(|set| self.list(set))?.ok_or(Stop::Failed)?,
            Some((_, key)) => vec![self.known(key)?],
            None => Vec::new(),
        };
        for &key in &keys {
            self.read_entry(map, key)?;
        }
        if self.is_known(map as u16) || !value.is_table() || domain.kind() != ValueKind::Set {
            return Err(Stop::Failed);
        }
        keys.retain(|&key| domain.items().iter().any(|&element| element.same(key)));
        for key in keys {
            self.bind(each.slot, (key, Origin::Known));
            self.known(each.body)?;
        }
        Ok(true)
    }

    /// Whether a guard holds. It reads all that decides in how many ways it does.
    pub(super) fn holds_in_some_way(&mut self, node: NodeId) -> Trace<bool> {
        self.spend()?;
        if self.reading.machine.env.code[node].shape == Shape::Test {
            return self.test(node);
        }
        let inline = |this: &mut Self, node| Ok((Val::bool(this.follow_ways(node)?), Origin::Known));
        self.maybe_nested(node, Wanted::Ways, inline).map(|(holds, _)| holds == Val::TRUE)
    }

    fn follow_ways(&mut self, node: NodeId) -> Trace<bool> {
        let code = self.reading.machine.env.code;
        if let Some(body) = self.enter(node)? {
            return self.holds_in_some_way(body);
        }
        match code[node].op {
            Op::Lazy(_, body) => return self.holds_in_some_way(body),
            Op::And(ref all) => {
                return all.iter().try_fold(true, |all, &each| Ok(all && self.holds_in_some_way(each)?));
            }
            Op::Or(ref all) => {
                return all.iter().try_fold(false, |any, &each| Ok(any | self.holds_in_some_way(each)?));
            }
            Op::If(condition, yes, no) => {
                let arm = if self.test(condition)? { yes } else { no };
                return self.holds_in_some_way(arm);
            }
            Op::Loop(ref each) => {
                let (is_all, domain) = (each.quantifier == Quantifier::Forall, self.eval(each.domain)?);
                // Under `\A` a true body is not neutral, since it may hold in several ways.
                if let Some(elements) = self.elements(each, domain, (!is_all).then_some(false))? {
                    return elements.into_iter().try_fold(is_all, |so_far, element| {
                        self.bind(each.slot, (element, Origin::Known));
                        Ok(match is_all {
                            true => so_far && self.holds_in_some_way(each.body)?,
                            false => so_far | self.holds_in_some_way(each.body)?,
                        })
                    });
                }
            }
            _ => {}
        }
        self.by_footprint(node).map(|value| value == Val::TRUE)
    }
}
