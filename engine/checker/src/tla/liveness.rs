//! The model's temporal formulas, in the search's terms.

use trawl_explore::{Fairness, Formula, Liveness, Property};
use trawl_interp::Settings;
use trawl_ir::{Fair, Module, Role, Root, Temporal};
use trawl_value::{Failure, Value};

use super::{Fault, TlaModel, foreign_trace};

fn fairness(&Fair { strong, enabled, taken }: &Fair) -> Fairness {
    Fairness { strong, enabled, taken }
}

fn formula(temporal: &Temporal) -> Formula {
    match temporal {
        Temporal::Constant(truth) => Formula::Constant(*truth),
        Temporal::State(atom) => Formula::State(*atom),
        Temporal::Step(atom) => Formula::Step(*atom),
        Temporal::Fair(fair) => Formula::Fair(fairness(fair)),
        Temporal::Not(inner) => Formula::Not(Box::new(formula(inner))),
        Temporal::And(all) => Formula::And(all.iter().map(formula).collect()),
        Temporal::Or(all) => Formula::Or(all.iter().map(formula).collect()),
        Temporal::Always(inner) => Formula::Always(Box::new(formula(inner))),
        Temporal::Eventually(inner) => Formula::Eventually(Box::new(formula(inner))),
    }
}

pub(super) fn of(module: &Module) -> Option<Liveness> {
    let (assumed, properties) = (&module.assumed, &module.properties);
    let [states, steps] = [Role::StateAtom, Role::StepAtom].map(|role| module.with_role(role).len());
    let mut liveness =
        Liveness { state_atoms: states as u32, step_atoms: steps as u32, ..Liveness::default() };
    for conjunct in assumed {
        match conjunct {
            Temporal::Fair(fair) => liveness.fairness.push(fairness(fair)),
            Temporal::Constant(true) => {}
            other => liveness.assumed.push(formula(other)),
        }
    }
    liveness.properties = properties
        .iter()
        .map(|(name, each)| Property { name: name.clone(), formula: formula(each) })
        .collect();
    (!properties.is_empty()).then_some(liveness)
}

impl TlaModel {
    pub fn settings(&self) -> &Settings {
        self.compiled.settings()
    }

    pub fn without_liveness(self) -> Self {
        Self { liveness: None, ..self }
    }

    fn ranges(&self) -> impl Iterator<Item = &Root> {
        self.compiled.roots(Role::InitialRange).iter().chain(self.compiled.roots(Role::Range))
    }

    /// The place of each set that a temporal formula quantifies over and that depends on the state, and whether
    /// it is read in initial states alone.
    pub fn range_roots(&self) -> impl Iterator<Item = (&str, bool)> {
        self.ranges().map(|root| (root.name.as_str(), root.role == Role::InitialRange))
    }

    /// Gives `keep` the place and each element of those sets, in states that come with their levels.
    pub fn list_ranges(
        &self,
        states: &[(Vec<u8>, u64)],
        mut keep: impl FnMut(&str, Value) -> Result<(), Box<Failure>>,
    ) -> Result<(), Fault> {
        let mut worker = self.inspector();
        for (chunk, level) in states {
            worker.truncate(0);
            let state =
                worker.load(chunk, *level).map_err(|lack| lack.map_or_else(foreign_trace, Fault))?.start;
            for root in self.ranges().filter(|root| *level == 1 || root.role == Role::Range) {
                let elements = worker.range_in(root.node, state).map_err(Fault)?;
                elements.into_iter().try_for_each(|element| keep(&root.name, element)).map_err(Fault)?;
            }
        }
        Ok(())
    }
}
