//! Runs a simulation or a depth-first search, and says what it leaves unchecked.

use trawl_explore::{Ending, Error, Model, OnWalk, Outcome, Progress, Walks};

use crate::guided::Guided;
use crate::session::Session;
use crate::tla::{Fault, TlaModel};
use crate::{Event, Options, Simulation};

pub(crate) struct Partial<'a> {
    pub session: &'a Session,
    pub model: &'a TlaModel,
    pub guided: &'a Guided<'a>,
    pub plan: &'a trawl_explore::Options,
    pub options: &'a Options,
}

/// The temporal properties, which neither search checks.
pub(crate) fn unchecked(model: &TlaModel) -> Vec<String> {
    model.liveness().iter().flat_map(|liveness| &liveness.properties).map(|each| each.name.clone()).collect()
}

impl Partial<'_> {
    fn warn_of_unchecked(&self, search: &str) {
        let names = unchecked(self.model).join(", ");
        if !names.is_empty() {
            self.options.warn(format!("{search} does not check liveness, so not these properties: {names}"));
        }
    }

    pub fn simulate(
        &self,
        simulation: Simulation,
        progress: &mut dyn FnMut(&Progress),
    ) -> Result<Outcome<Fault>, Error> {
        let Self { session, model, options, .. } = *self;
        let Simulation { depth, walks: count, rejection_is_deadlock } = simulation;
        let walks = Walks { seed: session.stored.seed, depth, count, rejection_is_deadlock };
        let tell = |walk, trace: &_| {
            options.tell(Event::Walk(walk, &session.trace(model, trace).unwrap_or_default()))
        };
        let on_walk = options.tell_walks.then_some(&tell as &OnWalk<'_>);
        self.warn_of_unchecked("a simulation");
        trawl_explore::simulate(self.guided, walks, self.plan, Some(progress), on_walk)
    }

    pub fn deepen(&self, depth: u32, progress: &mut dyn FnMut(&Progress)) -> Result<Outcome<Fault>, Error> {
        self.warn_of_unchecked("a depth-first search");
        let mut outcome = trawl_explore::deepen(self.guided, depth, self.plan, Some(progress))?;
        // To have met every state is not to have checked every property.
        if matches!(outcome.ending, Ending::Complete) && self.guided.liveness().is_some() {
            outcome.ending = Ending::Bounded;
        }
        Ok(outcome)
    }
}
