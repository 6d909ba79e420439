//! Reads any chunk to values, patches included.

use trawl_interp::Machine;
use trawl_value::{Res, Val, Vals};

use crate::chunk::{Item, Patch, Reader};
use crate::layout::{Form, Layout};

/// The last state that was given by patches.
struct Patched<'h> {
    layout: Layout<'h>,
    /// By part: its value, and whether that is a table with a part that has changed since.
    values: Vec<Val<'h>>,
    is_stale: Vec<bool>,
    patches: Vec<Patch<'h>>,
    tags: u64,
}

/// Gives the states of a chunk one at a time.
pub struct Unpacker<'b, 'h> {
    reader: Reader<'b, 'h>,
    patched: Option<Patched<'h>>,
}

impl<'b, 'h> Unpacker<'b, 'h> {
    pub fn new(chunk: &'b [u8]) -> Option<Self> {
        Some(Self { reader: Reader::new(chunk)?, patched: None })
    }

    pub fn is_finished(&self) -> bool {
        self.reader.is_finished()
    }

    pub fn state(&mut self, machine: &mut Machine<'h>, variables: usize) -> Option<&[Val<'h>]> {
        let count = loop {
            match self.reader.item(machine, variables)? {
                Item::State => return Some(self.reader.state()),
                Item::Patches(count) => break count,
                Item::Skeleton(skeleton) => {
                    let layout = Layout::of(&skeleton)?;
                    let values: Vec<_> = layout.parts.iter().map(|part| part.blank).collect();
                    let is_stale = vec![false; values.len()];
                    self.patched = Some(Patched { layout, values, is_stale, patches: Vec::new(), tags: 1 });
                }
            }
        };
        let (reader, patched) = (&mut self.reader, self.patched.as_mut()?);
        if reader.number()? == patched.tags {
            reader.tag()?;
            patched.tags += 1;
        }
        for _ in 0..count {
            let patch = match patched.patches.get(reader.number()? as usize) {
                Some(&known) => known,
                None => reader.patch(machine, &patched.layout).inspect(|&new| patched.patches.push(new))?,
            };
            patched.apply(machine, patch).ok()?;
        }
        (0..variables as u32).try_for_each(|part| patched.rebuild(machine, part)).ok()?;
        Some(&patched.values[..variables])
    }
}

impl<'h> Patched<'h> {
    fn apply(&mut self, machine: &mut Machine<'h>, Patch { mut part, key, value }: Patch<'h>) -> Res<()> {
        let old = self.values[part as usize];
        self.values[part as usize] = match (self.layout[part].form, key, value) {
            (Form::Set, Some(key), Some(_)) => machine.insert(old, key)?,
            (Form::Set, Some(key), None) => machine.remove(old, key)?,
            (_, Some(key), Some(value)) => {
                machine.function(&mut [(key, value)]).and_then(|entry| machine.merge(entry, old))?
            }
            (_, Some(key), None) => {
                let entries = old.items().iter().enumerate().map(|(at, &value)| (old.key(at), value));
                let (keys, values): (Vals, Vals) = entries.filter(|(other, _)| !other.same(key)).unzip();
                machine.sorted_set(&keys).and_then(|keys| machine.table(Some(keys), &values))?
            }
            (_, None, value) => value.unwrap_or(old),
        };
        while let Some((holder, _)) = self.layout[part].holder {
            (self.is_stale[holder as usize], part) = (true, holder);
        }
        Ok(())
    }

    fn rebuild(&mut self, machine: &mut Machine<'h>, part: u32) -> Res<()> {
        if std::mem::take(&mut self.is_stale[part as usize]) {
            let (children, blank) = (self.layout[part].children.clone(), self.layout[part].blank);
            machine.check_stack()?;
            children.clone().try_for_each(|child| self.rebuild(machine, child))?;
            let items = &self.values[children.start as usize..children.end as usize];
            self.values[part as usize] = machine.table(blank.header().domain, items)?;
        }
        Ok(())
    }
}
