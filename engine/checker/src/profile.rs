//! Where a search's evaluation went, and which variables make its state space large.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use trawl_eval::internal::Owner;

use crate::Place;
use crate::session::Session;
use crate::tla::TlaModel;

/// Of one process: a resumed run counts from its checkpoint on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub variables: Vec<VariableValues>,
    /// Each is followed by its parts.
    pub expressions: Vec<ExpressionCost>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VariableValues {
    pub name: String,
    pub place: Place,
    pub distinct: u64,
    /// If not, it is an estimate within a few per cent.
    pub is_exact: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExpressionCost {
    pub part_of: PartOf,
    pub place: Place,
    /// How many listed expressions are around it.
    pub depth: u32,
    pub evaluations: u64,
    /// Operations in all its evaluations, with those of its listed parts and without.
    pub cost: u64,
    pub own_cost: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartOf {
    Init,
    /// An index into [`Figures::coverage`](crate::Figures::coverage).
    Action(usize),
    /// An invariant, property or constraint.
    Check(String),
    TemporalFormula,
    RecursiveDefinition,
}

/// `rows` gives each action's row of the coverage. Copies of one expression in one place count together.
pub(crate) fn collect(session: &Session, model: &TlaModel, rows: &[usize]) -> Option<Profile> {
    let profile = model.profile()?;
    let tallies = profile.tallies().clone();
    // Each entry has its parts, and each probe its entry.
    let (mut entries, mut roots) = (Vec::<(ExpressionCost, Vec<usize>)>::new(), Vec::new());
    let (mut entry_of, mut known) = (Vec::<usize>::new(), HashMap::new());
    for (probe, &evaluations) in profile.probes.iter().zip(&tallies.evaluations) {
        let part_of = match &probe.owner {
            Owner::Init => PartOf::Init,
            Owner::Action(action) => PartOf::Action(rows[*action as usize]),
            Owner::Check(name) if name.is_empty() => PartOf::TemporalFormula,
            Owner::Check(name) => PartOf::Check(name.clone()),
            Owner::Recursive => PartOf::RecursiveDefinition,
        };
        let around = probe.around.map(|around| entry_of[around as usize]);
        let is_repeat = probe.around.is_some_and(|around| profile.probes[around as usize].span == probe.span);
        let at = around.filter(|_| is_repeat).unwrap_or_else(|| {
            *known.entry((part_of.clone(), around, probe.span)).or_insert_with(|| {
                let (at, depth) = (entries.len(), around.map_or(0, |around| entries[around].0.depth + 1));
                let place = session.place(probe.span);
                entries.push((
                    ExpressionCost { part_of, place, depth, evaluations: 0, cost: 0, own_cost: 0 },
                    Vec::new(),
                ));
                around.map_or(&mut roots, |around| &mut entries[around].1).push(at);
                at
            })
        });
        entries[at].0.evaluations += if is_repeat { 0 } else { evaluations };
        entries[at].0.own_cost += evaluations * u64::from(probe.operations);
        entry_of.push(at);
    }
    for at in (0..entries.len()).rev() {
        entries[at].0.cost =
            entries[at].1.iter().fold(entries[at].0.own_cost, |sum, part| sum + entries[*part].0.cost);
    }
    let mut expressions = Vec::new();
    roots.reverse();
    while let Some(at) = roots.pop() {
        expressions.push(entries[at].0.clone());
        roots.extend(entries[at].1.iter().rev());
    }
    let variables =
        session.program.variables.iter().zip(&tallies.values).map(|(variable, values)| VariableValues {
            name: variable.name.clone(),
            place: session.place(variable.span),
            distinct: values.estimate(),
            is_exact: values.is_exact(),
        });
    Some(Profile { variables: variables.collect(), expressions })
}
