//! Quantifiers and the constructors that bind a name.

use trawl_ir::{Deferral, Loop, Quantifier, Slot};
use trawl_value::{Failed, Failure, MODEST, Res, Val, Vals, ValueKind};

use super::Machine;

/// The images of a set lose their duplicates once there are this many, and again as they multiply.
const MANY_IMAGES: usize = 1 << 16;
/// A set that an operator could leave as a form is written out if it has no more elements than this.
const FEW: u64 = 64;
/// A constant filter is written out once, which repays going through a set of up to this many elements.
const LARGEST_FILTERED: u64 = 1 << 24;

impl<'h> Machine<'h> {
    /// Calls `round` with the slot set to each element, until it returns true. Returns that element.
    /// Of what a round builds, only what it puts in `kept` or in the pool may be used after it.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(super) fn each<K: AsMut<[Val<'h>]>>(
        &mut self,
        slot: Slot,
        set: Val<'h>,
        kept: &mut K,
        mut round: impl FnMut(&mut Self, Val<'h>, &mut K) -> Res<bool>,
    ) -> Res<Option<Val<'h>>> {
        let (mut cursor, mark) = (self.cursor(set)?, self.arena.mark());
        while let Some(element) = self.advance(&mut cursor)? {
            self.env.slots[slot as usize] = Some(element);
            if round(self, element, kept)? {
                return Ok(Some(element));
            }
            // SAFETY: the cursor is older than the mark, and no round keeps a value elsewhere.
            unsafe { self.collect(mark, kept.as_mut()) };
        }
        Ok(None)
    }

    pub(super) fn run_loop(&mut self, each: &Loop) -> Res<Val<'h>> {
        let (slot, body, domain) = (each.slot, each.body, self.eval(each.domain)?);
        match each.quantifier {
            Quantifier::Forall | Quantifier::Exists => {
                let decisive = each.quantifier == Quantifier::Exists;
                let found =
                    self.each(slot, domain, &mut [], |this, _, _| Ok(this.test(body)? == decisive))?;
                Ok(Val::bool(found.is_some() == decisive))
            }
            Quantifier::Choose => {
                self.each(slot, domain, &mut [], |this, _, _| this.test(body))?.ok_or_else(|| {
                    let shown = self.show(domain);
                    self.fail(format!(
                        "No element satisfies the condition of this CHOOSE. The set is:\n{shown}"
                    ))
                })
            }
            Quantifier::Count => {
                let mut count = 0i32;
                self.each(slot, domain, &mut [], |this, _, _| {
                    count = count.saturating_add(i32::from(this.test(body)?));
                    Ok(false)
                })?;
                Ok(Val::int(count))
            }
            Quantifier::Map => self.images(each, domain).and_then(|mut images| self.set(&mut images)),
            Quantifier::FlatMap => self.union_of_images(each, domain),
            Quantifier::Filter | Quantifier::Function => self.filter_or_function(each, domain),
        }
    }

    fn filter_or_function(&mut self, each: &Loop, domain: Val<'h>) -> Res<Val<'h>> {
        if !domain.is_set() {
            return Err(self.not_a_set("enumerate", domain));
        }
        // TLC writes out these, and defers the others, bar in a constant.
        let is_listed =
            matches!(domain.kind(), ValueKind::Set | ValueKind::Interval) && each.deferral == Deferral::Never;
        let (code, is_modest) = (self.env.code, self.is_modest(domain));
        let has_effects = code.footprint(each.body).effects.are_ordered();
        let is_listed = is_listed && (is_modest || (has_effects && each.quantifier == Quantifier::Filter));
        if each.deferral == Deferral::Always
            || (!is_listed && has_effects && !self.env.is_folding)
            || !(is_modest || is_listed || self.repays_writing_out(each, domain))
        {
            return self.closure(each, domain);
        }
        match self.write_out_loop(each, domain) {
            // The error may be one that is never reached, and the closure needs less memory.
            Err(Failed)
                if !is_listed
                    && (!self.is_fatal() || self.failure.as_deref().is_some_and(Failure::is_shortage)) =>
            {
                self.closure(each, domain)
            }
            result => result,
        }
    }

    /// Whether to write out a filter of a large set, which may be enumerated many times.
    fn repays_writing_out(&self, each: &Loop, domain: Val<'h>) -> bool {
        let code = self.env.code;
        let is_constant = code.footprint(each.domain).is_closed()
            && !code.footprint(each.body).reads_any(|&slot| slot != each.slot);
        let most = if is_constant { LARGEST_FILTERED } else { self.max_set_size() as u64 };
        each.quantifier == Quantifier::Filter
            && matches!(domain.kind(), ValueKind::Interval | ValueKind::Combinations | ValueKind::Bijections)
            && self.size(domain).is_some_and(|size| size <= most)
    }

    /// A set in this form, or written out if that costs little or is done once, for a constant.
    pub(crate) fn listed_if_small(&mut self, kind: ValueKind, items: &[Val<'h>]) -> Res<Val<'h>> {
        let (set, most) = (self.symbolic(kind, items)?, if self.env.is_folding { MODEST } else { FEW });
        let most = most.min(self.max_set_size() as u64);
        if self.size(set).is_some_and(|size| size <= most) { self.explicit(set) } else { Ok(set) }
    }

    fn images(&mut self, each: &Loop, domain: Val<'h>) -> Res<Vals<'h>> {
        let (mut images, most) = (Vals::new(), self.max_set_size());
        let mut limit = if each.quantifier == Quantifier::Map { MANY_IMAGES.min(most) } else { usize::MAX };
        self.each(each.slot, domain, &mut images, |this, _, images| {
            let image = this.eval(each.body)?;
            this.push(images, image)?;
            if images.len() > limit {
                let distinct = this.set(images)?.items();
                this.check_set_size(distinct.len() as u64)?;
                (*images, limit) = (Vals::from_slice(distinct), limit.max(2 * distinct.len()).min(most));
            }
            Ok(false)
        })?;
        Ok(images)
    }

    fn union_of_images(&mut self, each: &Loop, domain: Val<'h>) -> Res<Val<'h>> {
        // The elements in all of them, which have no count once one of them is not written out.
        let (mut sets, mut held, mut limit) = (Vals::new(), Some(0), MANY_IMAGES);
        self.each(each.slot, domain, &mut sets, |this, _, sets| {
            let set = this.eval(each.body)?;
            this.push(sets, set)?;
            held = held.filter(|_| set.kind() == ValueKind::Set).map(|held| held + 1 + set.items().len());
            if held > Some(limit) {
                let union = this.union_of(sets)?;
                (*sets, held) = (Vals::from_slice(&[union]), Some(union.items().len()));
                limit = limit.max(4 * union.items().len());
            }
            Ok(false)
        })?;
        self.union_of(&sets)
    }

    fn write_out_loop(&mut self, each: &Loop, domain: Val<'h>) -> Res<Val<'h>> {
        if each.quantifier == Quantifier::Function {
            let is_sequence = domain.kind() == ValueKind::Interval && domain.items()[0] == Val::int(1);
            let keys = if is_sequence { None } else { Some(self.explicit(domain)?) };
            let values = self.images(each, keys.unwrap_or(domain))?;
            return self.table(keys, &values);
        }
        let mut kept = Vals::new();
        self.each(each.slot, domain, &mut kept, |this, element, kept| {
            if this.test(each.body)? {
                this.push(kept, element)?;
                this.check_set_size(kept.len() as u64)?;
            }
            Ok(false)
        })?;
        self.part_of(domain, &kept)
    }
}
