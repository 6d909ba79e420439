//! Turns a path of the state graph into a trace, and sees to it that a counterexample is a behaviour.
//!
//! The model takes the path's steps again from a real initial state. Where the graph's nodes are classes of
//! states, one lap of a loop may end in another state of the class that it began in. So the loop is taken
//! again from there, until a state repeats or the effort is spent.

use std::hash::{BuildHasher, RandomState};

use trawl_storage::{Key, StateRef};

use super::atoms::{Atoms, Labels};
use super::context::Search;
use super::trace::{Tracer, Waypoint};
use super::view::Effort;
use crate::error::{Error, FOREIGN, Halt, SearchResult};
use crate::graph::{Graph, Path, identify};
use crate::live::{Checks, Letter, close_loop};
use crate::model::{Model, Trace, TraceStep, Worker};
use crate::outcome::Notice;
use crate::pool::load_one;

/// A lasso is shown unrolled if its states repeat within this many laps.
const MOST_SHOWN_LAPS: usize = 64;

const UNCONFIRMED: &str = "the search took these steps, but they could not be taken again, since the model has \
                           side effects";

/// A node of a path, and the step that leads to it.
struct Visit {
    node: u64,
    key: Key,
    /// Where the links have it, if that was recorded.
    link: Option<StateRef>,
    /// The step's atoms. `None` if it stutters, and for the first node.
    step: Option<Vec<u64>>,
}

/// A path with all that a replay needs, so that the graph's memory can go first.
pub(super) struct Route {
    visits: Vec<Visit>,
    loop_from: Option<usize>,
}

impl Route {
    pub fn new<M: Model>(search: &Search<'_, M>, graph: &mut Graph<'_>, path: &Path) -> SearchResult<Self> {
        let (known, mut visits) = (identify(&search.states.store, graph.layout(), path)?, Vec::new());
        for &(edge, node) in [(None, path.start)].iter().chain(&path.steps) {
            let (&(key, link), mut step) =
                (known.get(&node).ok_or(FOREIGN)?, edge.map(|_| graph.layout().words().1));
            if let Some((edge, step)) = edge.zip(step.as_mut()) {
                graph.follow(edge, step)?;
            }
            // On a cluster, other hosts have most of the links.
            visits.push(Visit { node, key, link: link.filter(|_| search.shard.is_none()), step });
        }
        Ok(Self { visits, loop_from: path.loop_from })
    }
}

pub(super) struct Replay<'a, 'h, M: Model, W> {
    tracer: Tracer<'a, 'h, M, W>,
    labels: Labels,
    route: &'a Route,
    /// The behaviour so far, without stuttering, and the node of each of its states.
    steps: Vec<TraceStep>,
    nodes: Vec<u64>,
    /// The index in `steps` at which the loop begins.
    back: usize,
}

impl<'a, 'h, M: Model, W: Worker<Fault = M::Fault>> Replay<'a, 'h, M, W> {
    pub fn new(search: &'a Search<'h, M>, worker: &'a mut W, atoms: Atoms, route: &'a Route) -> Self {
        let (tracer, labels) = (Tracer::new(search, worker), Labels::new(atoms));
        Self { tracer, labels, route, steps: Vec::new(), nodes: Vec::new(), back: 0 }
    }

    /// The trace of a CTL formula's path.
    pub fn path(mut self) -> SearchResult<Trace> {
        self.first_lap(true)?;
        Ok(self.into_trace())
    }

    /// The trace of a lasso that violates a property, which is checked on it by the formulas themselves.
    pub fn counterexample(mut self, checks: &Checks<'_>, property: usize) -> SearchResult<Trace> {
        let (search, needs) = (self.tracer.search, self.tracer.search.setup.needs);
        let loop_from = self.route.loop_from.expect("a counterexample to liveness is a lasso");
        let letters = self.first_lap(!needs.merges_states)?;
        let letters = letters.filter(|letters| checks.confirms(property, letters, loop_from));
        if needs.merges_states {
            let is_behaviour = letters.map_or(Ok(false), |letters| self.more_laps(&letters[loop_from..]))?;
            if !is_behaviour {
                let name = checks.name(property);
                let why = format!(
                    "the states that it merges make a cycle that violates {name}, but no behaviour goes round it"
                );
                return Err(Error::UnsoundView(why).into());
            }
        } else if letters.is_none() && needs.lockstep {
            search.monitor.notify(Notice::Warning(UNCONFIRMED.into()));
        } else if letters.is_none() {
            return Err(Error::Diverged(self.steps.len() as u64).into());
        }
        Ok(self.into_trace())
    }

    /// Takes the whole route once, and returns the atoms of its steps unless the model failed to take one.
    /// With `may_jump`, it then goes on from the state that the search had.
    fn first_lap(&mut self, may_jump: bool) -> SearchResult<Option<Vec<Letter>>> {
        let (start, visits) = self.route.visits.split_first().expect("a route has a start");
        self.steps = match start.link {
            Some(link) => self.tracer.by_links(link, None)?.steps,
            None => self.tracer.replay(vec![Waypoint::Key(start.key)], 1, None)?.steps,
        };
        self.nodes.push(start.node);
        let mut letters = Some(Vec::new());
        for (at, visit) in visits.iter().enumerate() {
            let level = self.steps.len();
            if self.route.loop_from == Some(at) {
                self.back = level - 1;
            }
            let letter = self.advance(visit, level)?;
            if letter.is_none() && !may_jump {
                return Ok(None);
            } else if letter.is_none() && visit.step.is_some() {
                let link = visit.link.ok_or(Error::Diverged(level as u64))?;
                let found = self.tracer.by_links(link, None)?.steps.pop().ok_or(FOREIGN)?;
                self.steps.push(TraceStep { action: found.action.or(Some(0)), ..found });
                self.nodes.push(visit.node);
            }
            letters = letters.zip(letter).map(|(mut letters, letter)| {
                letters.push(letter);
                letters
            });
        }
        Ok(letters)
    }

    /// Takes one step from the last state, which is at `level`, and returns its atoms. `None` if it has no such step.
    fn advance(&mut self, visit: &Visit, level: usize) -> SearchResult<Option<Letter>> {
        let Self { tracer, labels, steps, .. } = self;
        let before = steps.last().expect("a behaviour has a state");
        tracer.scoped(|Tracer { worker, .. }| {
            let from = load_one(*worker, &before.state, level as u64)?;
            let labelled =
                labels.label_state(*worker, from).and_then(|()| labels.label_step(*worker, from, from));
            labelled.map_err(|fault| Halt::of(&fault))
        })?;
        if let Some(recorded) = &visit.step {
            let mut failure = None;
            let taken = tracer.step_from(before, level as u64, |(worker, from), to| {
                let is_candidate = to.admitted && Key::of(to.fingerprint) == visit.key;
                if is_candidate {
                    failure = labels.label_step(worker, from, to.state).err();
                }
                is_candidate && (failure.is_some() || labels.step == *recorded)
            })?;
            tracer.scoped(|_| failure.map_or(Ok(()), |fault| Err(Halt::of(&fault))))?;
            let Some(taken) = taken else { return Ok(None) };
            tracer.meter.add_step(&taken)?;
            steps.push(taken);
            self.nodes.push(visit.node);
        }
        Ok(Some((labels.state.clone(), labels.step.clone())))
    }

    /// Goes round the loop again and again, and says whether each lap has the `letters` of the first.
    fn more_laps(&mut self, letters: &[Letter]) -> SearchResult<bool> {
        let (search, visits) = (self.tracer.search, &self.route.visits);
        let lap = &visits[visits.len() - letters.len()..];
        let (first_end, mut effort) = (self.steps.len(), Effort::new(search.monitor.began.elapsed()));
        let length = first_end - 1 - self.back;
        let mut laps = 1;
        loop {
            let last = self.steps.len() - 1;
            let repeats = |at: &usize| self.steps[*at].state == self.steps[last].state;
            if let Some(back) =
                (0..laps.min(MOST_SHOWN_LAPS)).map(|lap| self.back + lap * length).find(repeats)
            {
                if laps <= MOST_SHOWN_LAPS {
                    let hasher = RandomState::new();
                    self.nodes = self.steps.iter().map(|step| hasher.hash_one(&step.state)).collect();
                    self.back = back;
                    return Ok(true);
                }
                break;
            }
            // Each lap runs a model's effects again.
            if laps > 1 && (search.setup.needs.lockstep || !effort.spend(lap.len() as u64)) {
                break;
            }
            let (held, mut level) = (self.tracer.meter.used(), self.back + 1 + laps * length);
            for (visit, letter) in lap.iter().zip(letters) {
                if self.advance(visit, level)?.as_ref() != Some(letter) {
                    return Ok(false);
                }
                level += usize::from(visit.step.is_some());
            }
            laps += 1;
            if laps > MOST_SHOWN_LAPS {
                // Only the newest state is needed from here on.
                let kept = self.back + 1 + MOST_SHOWN_LAPS * length;
                self.steps.drain(kept..self.steps.len() - 1);
                self.nodes.truncate(kept);
                self.tracer.meter.set(held)?;
            }
        }
        self.steps.truncate(first_end);
        search.monitor.notify(Notice::Warning(format!(
            "the loop leads back to a state that is the same only under the VIEW; the spec went round it {laps} times"
        )));
        Ok(true)
    }

    fn into_trace(self) -> Trace {
        match self.route.loop_from {
            Some(_) => close_loop(self.steps, &self.nodes, self.back),
            None => Trace { steps: self.steps, back_to: None },
        }
    }
}
