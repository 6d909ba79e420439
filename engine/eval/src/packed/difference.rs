//! The changes that turn one state into another.

use trawl_interp::Machine;
use trawl_value::{Val, ValueKind};

use super::dictionary::{Change, Dictionary};
use super::shape::domain_of;
use crate::layout::Form;

impl<'h> Dictionary<'h> {
    /// Adds the changes from a part's old value, which fits the layout, to its new one. `None` if that does not
    /// fit, or the dictionary is full.
    pub fn difference(
        &mut self,
        machine: &mut Machine<'h>,
        part: u32,
        (old, new): (Val<'h>, Val<'h>),
        out: &mut Vec<Change>,
    ) -> Option<()> {
        if old.same(new) && old.flags() == new.flags() {
            return Some(());
        }
        match self.layout[part].form {
            Form::Leaf => self.add_change(machine, part as u16, (Some(old), Some(new)), out),
            Form::Table if new.is_table() && domain_of(new) == domain_of(old) => {
                let mut pairs = self.layout[part].children.clone().zip(old.items().iter().zip(new.items()));
                pairs.try_for_each(|(child, (&old, &new))| match old == new {
                    true => Some(()),
                    false => self.difference(machine, child, (old, new), out),
                })
            }
            Form::Set if new.kind() == ValueKind::Set => self.merge(machine, part, (old, new), out),
            // JSON's `{}` is no map.
            Form::Map if new.is_table() && (!new.items().is_empty() || new.flags() == 0) => {
                self.merge(machine, part, (old, new), out)
            }
            _ => None,
        }
    }

    fn add_change(
        &mut self,
        machine: &mut Machine<'h>,
        cell: u16,
        (old, new): (Option<Val<'h>>, Option<Val<'h>>),
        out: &mut Vec<Change>,
    ) -> Option<()> {
        let (old, new) = (self.word(machine, cell, old)?, self.word(machine, cell, new)?);
        out.extend((old != new).then(|| self.change(cell, old, new)));
        Some(())
    }

    /// Goes through two sets, or the keys of two maps, in order.
    fn merge(
        &mut self,
        machine: &mut Machine<'h>,
        part: u32,
        (old, new): (Val<'h>, Val<'h>),
        out: &mut Vec<Change>,
    ) -> Option<()> {
        let entry = |whole: Val<'h>, at: usize| {
            let item = *whole.items().get(at)?;
            Some(if whole.is_table() { (whole.key(at), item) } else { (item, Val::TRUE) })
        };
        let (mut left, mut right) = (0, 0);
        loop {
            let (key, values) = match (entry(old, left), entry(new, right)) {
                (None, None) => return Some(()),
                (Some((a, old)), Some((b, new))) if a.same(b) => (b, (Some(old), Some(new))),
                (Some((a, old)), Some((b, _))) if machine.compare(a, b).ok()?.is_lt() => {
                    (a, (Some(old), None))
                }
                (Some((a, old)), None) => (a, (Some(old), None)),
                (_, Some((b, new))) => (b, (None, Some(new))),
            };
            (left, right) = (left + usize::from(values.0.is_some()), right + usize::from(values.1.is_some()));
            if values.0 != values.1 || key.flags() & trawl_value::EMPTY_RECORD != 0 {
                let cell = self.entry(machine, part, key)?;
                self.add_change(machine, cell, values, out)?;
            }
        }
    }
}
