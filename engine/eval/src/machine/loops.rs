//! Quantifiers and the constructors that bind a name.

use super::Machine;
use crate::failure::{Failed, Res};
use crate::ir::{Deferral, Loop, Quantifier, Slot, VARIABLES};
use crate::ops::Vals;
use crate::word::{Kind, Val};

impl Machine<'_> {
    /// Calls `round` with the slot set to each element, until it returns true. Returns that element.
    /// With `frees`, nothing that a round allocates may be used after it.
    #[inline(always)]
    pub(super) fn each(
        &mut self,
        slot: Slot,
        set: Val,
        frees: bool,
        mut round: impl FnMut(&mut Self, Val) -> Res<bool>,
    ) -> Res<Option<Val>> {
        let mut cursor = self.cursor(set)?;
        let mark = self.arena.mark();
        while let Some(element) = self.advance(&mut cursor)? {
            self.slots[slot as usize] = Some(element);
            if round(self, element)? {
                return Ok(Some(element));
            }
            if frees {
                self.collect(mark);
            }
        }
        Ok(None)
    }

    pub(super) fn run_loop(&mut self, each: &Loop) -> Res<Val> {
        let domain = self.eval(&each.domain)?;
        self.run_loop_over(each, domain)
    }

    pub fn run_loop_over(&mut self, each: &Loop, domain: Val) -> Res<Val> {
        let (slot, body) = (each.slot, &*each.body);
        match each.quantifier {
            Quantifier::Forall | Quantifier::Exists => {
                let decisive = each.quantifier == Quantifier::Exists;
                let found = self.each(slot, domain, true, |this, _| Ok(this.test(body)? == decisive))?;
                Ok(Val::bool(found.is_some() == decisive))
            }
            Quantifier::Choose => {
                self.each(slot, domain, true, |this, _| this.test(body))?.ok_or_else(|| {
                    let shown = self.show(domain);
                    self.fail(format!(
                        "No element satisfies the condition of this CHOOSE. The set is:\n{shown}"
                    ))
                })
            }
            Quantifier::Count => {
                let mut count = 0i32;
                self.each(slot, domain, true, |this, _| {
                    count = count.saturating_add(i32::from(this.test(body)?));
                    Ok(false)
                })?;
                Ok(Val::int(count))
            }
            Quantifier::Map | Quantifier::FlatMap => {
                let mut images = self.images(each, domain)?;
                if each.quantifier == Quantifier::Map {
                    self.set(&mut images)
                } else {
                    self.union_of(&images)
                }
            }
            Quantifier::Filter | Quantifier::Function => {
                let listed =
                    matches!(domain.kind(), Kind::Set | Kind::Interval) && each.deferral == Deferral::Never;
                if !domain.is_set() {
                    return Err(self.not_a_set("enumerate", domain));
                }
                if each.deferral == Deferral::Always
                    || !(self.is_modest(domain) || (listed && each.quantifier == Quantifier::Filter))
                {
                    return self.closure(each, domain);
                }
                // TLC defers these, so an error here may be one that is never reached.
                match self.write_out_loop(each, domain) {
                    Err(Failed) if !listed && !self.is_fatal() => self.closure(each, domain),
                    result => result,
                }
            }
        }
    }

    fn images(&mut self, each: &Loop, domain: Val) -> Res<Vals> {
        let mut images = Vals::new();
        self.each(each.slot, domain, false, |this, _| {
            images.push(this.eval(&each.body)?);
            if images.len() > this.shared.settings.max_set_size && each.quantifier == Quantifier::Map {
                let distinct = this.set(&mut images)?.items();
                this.check_set_size(distinct.len() as u64)?;
                images = Vals::from_slice(distinct);
            }
            Ok(false)
        })?;
        Ok(images)
    }

    fn write_out_loop(&mut self, each: &Loop, domain: Val) -> Res<Val> {
        if each.quantifier == Quantifier::Function {
            let keys = if domain.kind() == Kind::Interval && domain.items()[0] == Val::int(1) {
                None
            } else {
                Some(self.explicit(domain)?)
            };
            let values = self.images(each, keys.unwrap_or(domain))?;
            return self.table(keys, &values);
        }
        let mut kept = Vals::new();
        self.each(
            each.slot,
            domain,
            matches!(domain.kind(), Kind::Set | Kind::Interval),
            |this, element| {
                if this.test(&each.body)? {
                    kept.push(element);
                    this.check_set_size(kept.len() as u64)?;
                }
                Ok(false)
            },
        )?;
        self.part_of(domain, &kept)
    }

    /// The loop as a value that evaluates its body on demand. It holds a slot and a value for each read.
    fn closure(&mut self, each: &Loop, domain: Val) -> Res<Val> {
        let mut items = vec![domain, Val::int(each.closure as i32)];
        for slot in self.code.resolve(&each.body.reads) {
            if let Some(Some(value)) =
                self.slots.get(slot as usize).filter(|_| slot >= VARIABLES && slot != each.slot)
            {
                items.extend([Val::int(slot as i32), *value]);
            }
        }
        self.symbolic(if each.quantifier == Quantifier::Filter { Kind::Filter } else { Kind::Lambda }, &items)
    }

    pub(crate) fn call_closure(&mut self, closure: Val, argument: Val) -> Res<Val> {
        self.check_stack()?;
        let items = closure.items();
        let (slot, body) = &self.code.closures[items[1].payload() as usize];
        // Copied, not replaced, as native code holds the address of the slots.
        let saved = self.slots.clone();
        self.slots.fill(None);
        for pair in items[2..].chunks_exact(2) {
            self.slots[pair[0].payload() as usize] = Some(pair[1]);
        }
        self.slots[*slot as usize] = Some(argument);
        let result = self.eval(body);
        self.slots.copy_from_slice(&saved);
        result
    }
}
