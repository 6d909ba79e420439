//! Reading the states that an earlier text of the model has kept.

use std::collections::HashMap;

use trawl_eval::Worker;
use trawl_explore::{Model, Trace};
use trawl_ir::{ActionLabel, Role};
use trawl_value::Failure;

use super::{Fault, TlaModel, foreign_trace};

impl TlaModel {
    /// Whether Init, an action or a check prints, writes, or reads anything but the model.
    pub fn search_has_effects(&self) -> bool {
        let code = self.compiled.code();
        let mut roots = code.module.roots.iter().filter(|root| root.role.is_hot() || root.role == Role::Init);
        roots.any(|root| code.footprint(root.node).effects.are_ordered())
    }

    /// Whether a string that is new in this text has been built or loaded since [`Self::forget_built_texts`].
    pub fn has_built_new_text(&self) -> bool {
        self.compiled.code().module.constants.texts().was_added_text_found()
    }

    /// Call it after compiling, which looks up every text.
    pub fn forget_built_texts(&self) {
        self.compiled.code().module.constants.texts().forget_found();
    }

    /// Call it before a scan loads a chunk. With `earlier`, it gives that model's chunk in this one's terms.
    pub fn prepare_scan(&self, earlier: Option<&Self>, chunk: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        self.accelerator.start_if_hot();
        if self.has_built_new_text() {
            return Err(Fault(Box::new(Failure::error(
                "The kept states hold a string that is new in the spec.",
            ))));
        }
        earlier.map(|earlier| translate(&mut earlier.inspector(), &mut self.inspector(), chunk)).transpose()
    }

    /// A behaviour of the `earlier` model as one of this, whose actions may have other numbers.
    pub fn translate_trace(&self, earlier: &Self, mut trace: Trace) -> Result<Trace, Fault> {
        let (from, to, mut numbers) = (&mut earlier.inspector(), &mut self.inspector(), HashMap::new());
        for step in &mut trace.steps {
            step.state = translate(from, to, &step.state)?;
            step.action = step
                .action
                .map(|action| *numbers.entry(action).or_insert_with(|| self.same_action(earlier, action)));
        }
        Ok(trace)
    }

    /// Instances of an action are numbered in the order of their arguments, which follows that of the strings.
    fn same_action(&self, earlier: &Self, action: u32) -> u32 {
        let wanted = earlier.action(action);
        let is_alike = |label: &ActionLabel| {
            let values = |label: &ActionLabel| {
                label.arguments.iter().map(|(_, value)| value.clone()).collect::<Vec<_>>()
            };
            label.name == wanted.name && values(label) == values(wanted)
        };
        let before = (0..action).filter(|other| is_alike(earlier.action(*other))).count();
        (0..self.actions()).filter(|own| is_alike(self.action(*own))).nth(before).unwrap_or(action)
    }
}

fn translate(from: &mut Worker<'_>, to: &mut Worker<'_>, chunk: &[u8]) -> Result<Vec<u8>, Fault> {
    from.truncate(0);
    for state in from.load(chunk, 1).map_err(|lack| lack.map_or_else(foreign_trace, Fault))? {
        let state = to.adopt(&from.describe(state).map_err(Fault)?).map_err(Fault)?;
        to.save(0, state);
        to.truncate(0);
    }
    let mut translated = Vec::new();
    to.finish_chunk(0, &mut translated);
    Ok(translated)
}
