//! Gathers what each action and each expression did, by its place in the source.

use std::collections::HashMap;

use trawl_ir::Owner;

use crate::figures::{Coverage, Figures};
use crate::message::Message;
use crate::options::{Event, Options};
use crate::profile::{ExpressionCost, PartOf, Profile, VariableValues};
use crate::session::Session;
use crate::tla::TlaModel;

pub fn init_row(session: &Session) -> Option<Coverage> {
    let def = &session.program[session.program.checks.init.or(session.program.checks.specification)?];
    let (name, place) = (def.name.clone(), session.place(def.span));
    Some(Coverage { name, definition: Some(place.clone()), place, generated: 0, distinct: 0 })
}

/// An empty row for each action in the source, and the row of each of the model's actions.
pub fn rows(session: &Session, model: &TlaModel) -> (Vec<Coverage>, Vec<usize>) {
    let (mut rows, mut known) = (Vec::new(), HashMap::new());
    let row_of = |number| {
        let action = model.action(number);
        *known.entry((&action.name, action.span)).or_insert_with(|| {
            rows.push(Coverage {
                name: action.name.clone(),
                place: session.place(action.span),
                definition: action.definition.map(|span| session.place(span)),
                generated: 0,
                distinct: 0,
            });
            rows.len() - 1
        })
    };
    let by_action = (0..trawl_explore::Model::actions(model)).map(row_of).collect();
    (rows, by_action)
}

/// `rows` gives each action's row of the coverage. Copies of one expression in one place count together.
pub fn profile(session: &Session, model: &TlaModel, rows: &[usize]) -> Option<Profile> {
    let profile = model.profile()?;
    let tallies = profile.tallies().clone();
    // Each entry has its parts, and each probe its entry.
    let (mut entries, mut roots) = (Vec::<(ExpressionCost, Vec<usize>)>::new(), Vec::new());
    let (mut entry_of, mut known) = (Vec::<usize>::new(), HashMap::new());
    for (probe, &evaluations) in model.probes().iter().zip(&tallies.evaluations) {
        let part_of = match &probe.owner {
            Owner::Init => PartOf::Init,
            Owner::Action(action) => {
                PartOf::Action(rows[model.compiled().action_number(*action, 0) as usize])
            }
            Owner::Check(name) if name.is_empty() => PartOf::TemporalFormula,
            Owner::Check(name) => PartOf::Check(name.clone()),
            Owner::Recursive => PartOf::RecursiveDefinition,
        };
        let around = probe.around.map(|around| entry_of[around as usize]);
        let is_repeat = probe.around.is_some_and(|around| model.probes()[around as usize].span == probe.span);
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

const MOST_WARNINGS: usize = 20;

/// A pass means little if there was nothing to check, or if a part of the spec never ran.
pub fn warn_of_idle_parts(figures: &Figures, options: &Options) {
    if figures.distinct == 0 {
        return options.warn("the model has no initial state, so its properties hold vacuously");
    }
    let mut parts = HashMap::<_, usize>::new();
    figures.coverage.iter().for_each(|row| *parts.entry(&row.name).or_default() += 1);
    let mut idle = figures.coverage.iter().filter(|row| row.generated == 0);
    for row in idle.by_ref().take(MOST_WARNINGS) {
        let text = match &row.definition {
            Some(_) if parts[&row.name] == 1 => {
                format!("the action {} is never enabled", row.name)
            }
            _ => format!("this part of {} is never enabled", row.name),
        };
        options.tell(Event::Warning(&Message { place: Some(row.place.clone()), ..Message::warning(text) }));
    }
    if let more @ 1.. = idle.count() {
        options.warn(format!("{more} more actions are never enabled; --coverage lists them"));
    }
}
