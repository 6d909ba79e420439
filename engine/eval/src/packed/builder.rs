//! Builds the values of packed states, sharing what it can with the last state that it built.

use trawl_interp::Machine;
use trawl_value::{Res, Val, Vals};

use super::compare::differences;
use super::dictionary::{Dictionary, fact_of};
use super::state::PackedState;
use crate::layout::Form;

#[derive(Default)]
pub struct Builder<'h> {
    /// By cell: its word in the last state.
    words: Vec<u32>,
    /// By part: its value there, and whether that must be built again.
    values: Vec<Val<'h>>,
    is_stale: Vec<bool>,
    members: Vec<u16>,
}

impl<'h> Builder<'h> {
    /// Call it once the values that it has built are freed.
    pub fn forget(&mut self) {
        self.is_stale.fill(true);
    }

    /// The values of a state's variables.
    pub fn build(
        &mut self,
        machine: &mut Machine<'h>,
        dictionary: &Dictionary<'h>,
        state: &PackedState,
    ) -> Res<&[Val<'h>]> {
        let (layout, words) = (&dictionary.layout, state.words.first(dictionary.cells.len()));
        self.words.resize(words.len(), 0);
        self.values.resize(layout.parts.len(), Val::FALSE);
        self.is_stale.resize(layout.parts.len(), true);
        differences(&mut self.words, words, |cell, word| {
            let mut part = Some(dictionary.cells[cell].part);
            if let Some(leaf) = self.values.get_mut(cell) {
                *leaf = dictionary.values[fact_of(word)];
            }
            while let Some(at) = part {
                self.is_stale[at as usize] = true;
                part = layout[at].holder.map(|(holder, _)| holder);
            }
        });
        for variable in 0..layout.variables {
            if self.is_stale[variable] {
                self.rebuild(machine, dictionary, state, variable as u32).inspect_err(|_| self.forget())?;
            }
        }
        Ok(&self.values[..layout.variables])
    }

    fn rebuild(
        &mut self,
        machine: &mut Machine<'h>,
        dictionary: &Dictionary<'h>,
        state: &PackedState,
        part: u32,
    ) -> Res<()> {
        let own = &dictionary.layout[part];
        self.is_stale[part as usize] = false;
        self.values[part as usize] = match own.form {
            Form::Leaf => return Ok(()),
            Form::Table => {
                for child in own.children.clone() {
                    if self.is_stale[child as usize] && dictionary.layout[child].form != Form::Leaf {
                        self.rebuild(machine, dictionary, state, child)?;
                    }
                }
                machine.table(
                    own.blank.header().domain,
                    &self.values[own.children.start as usize..own.children.end as usize],
                )?
            }
            Form::Set | Form::Map => {
                state.sorted_members(dictionary, part, &mut self.members);
                let keys: Vals =
                    self.members.iter().filter_map(|&cell| dictionary.cells[cell as usize].key).collect();
                let keys = machine.sorted_set(&keys)?;
                let values = self.members.iter().map(|&cell| dictionary.values[fact_of(state.words[cell])]);
                if own.form == Form::Set {
                    keys
                } else {
                    machine.table(Some(keys), &values.collect::<Vals>())?
                }
            }
        };
        Ok(())
    }
}
