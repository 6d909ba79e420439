//! The search's side of liveness and CTL: when the state graph is analysed, and with how much memory.

use std::time::{Duration, Instant};

use trawl_budget::Reservation;
use trawl_storage::lock;

use super::atoms::Atoms;
use super::context::Search;
use super::lasso::{Replay, Route};
use super::setup::Goal;
use super::view::{compare_atoms, compare_steps};
use crate::ctl::query::Query;
use crate::ctl::sets::{Decision, Sets};
use crate::error::{Error, Halt, SearchResult};
use crate::graph::{Analysis, Graph, GraphPosition, Workspace};
use crate::live::{Checks, LivenessResult};
use crate::model::{Model, Trace};
use crate::outcome::{Answer, Notice, Phase};

/// A run shorter than this reports a violation of safety before any of liveness, whatever their depths.
const FIRST_EARLY_CHECK: Duration = Duration::from_secs(1);
/// Early checks may take this share of the time, or else cover a sixteenth of the graph.
const EARLY_SHARE: f64 = 0.05;
/// An analysis has this much even if nothing is free. The workers' shares cover it, since they are idle.
const LEAST_MEMORY: usize = 1 << 20;
/// A graph has one more thread for each time that it has this many edges.
const EDGES_PER_THREAD: u64 = 1 << 14;

/// A property that is violated, and the lasso that shows it.
pub(super) type Violation = (usize, Trace);

pub(super) struct Analyser<'a, 'h, M: Model> {
    search: &'a Search<'h, M>,
    /// The size of the graph at the last early check, and how much of it that check took in.
    recorded: u64,
    checked: u64,
    /// What early checks have cost.
    spent: Duration,
    seconds_per_node: Option<f64>,
    pub answer: Option<Answer>,
}

impl<'a, 'h, M: Model> Analyser<'a, 'h, M> {
    pub fn new(search: &'a Search<'h, M>) -> Self {
        Self { search, recorded: 0, checked: 0, spent: Duration::ZERO, seconds_per_node: None, answer: None }
    }

    /// Between levels: looks for a violation among the first states, each time that the graph has doubled.
    /// A cluster's graph is whole only at the end.
    pub fn check_early(&mut self, worker: &mut M::Worker<'_>) -> SearchResult<Option<Violation>> {
        let Search { setup, states, monitor, shard, .. } = self.search;
        let (Goal::Liveness(checks), None) = (setup.goal, shard) else { return Ok(None) };
        let nodes = states.store.graph.end().items - states.store.plan().origin;
        if !setup.options.early_liveness || nodes <= 2 * self.recorded {
            return Ok(None);
        }
        let elapsed = monitor.began.elapsed();
        if elapsed < setup.options.tuning.early_after.unwrap_or(FIRST_EARLY_CHECK) {
            return Ok(None);
        }
        let time = elapsed.as_secs_f64() * EARLY_SHARE - self.spent.as_secs_f64();
        let affordable = self.seconds_per_node.map_or(1 << 16, |seconds| (time / seconds) as u64);
        let size = affordable.max(nodes / 16).max(2 * self.checked).min(nodes);
        let (began, memory) = (Instant::now(), states.seen().idle_memory());
        monitor.set_phase(Phase::Analysing);
        let violation = self.check_liveness(worker, checks, Some(size), memory)?;
        monitor.set_phase(Phase::Expanding);
        (self.recorded, self.checked, self.spent) = (nodes, size, self.spent + began.elapsed());
        self.seconds_per_node = Some(began.elapsed().as_secs_f64() / size as f64);
        Ok(violation)
    }

    /// Notes that the search is complete, so that a resumed run goes straight to the analysis.
    pub fn begin(&self) {
        let store = &self.search.states.store;
        let (recorded, joined) = (store.graph.end(), GraphPosition::start(store));
        self.search.analysis.get_or_init(|| Analysis { recorded, joined, ..Analysis::default() }.into());
    }

    /// After [`Self::begin`].
    pub fn check_whole(&mut self, worker: &mut M::Worker<'_>) -> SearchResult<Option<Violation>> {
        let (search, store) = (self.search, &self.search.states.store);
        search.states.seen_mut().discard()?;
        // The next chance is far off, and the last checkpoint keeps the seen set on disk. A short run has none.
        if search.monitor.has_checkpoint() && search.shard.is_none() {
            search.checkpoint_alone()?;
        }
        let memory = store.plan().table + store.plan().sort;
        match search.setup.goal {
            Goal::Safety => Ok(None),
            Goal::Liveness(checks) => self.check_liveness(worker, checks, None, memory),
            Goal::Ctl(query) => self.check_ctl(worker, query, memory).map(|()| None),
        }
    }

    /// `first` limits it to that many nodes.
    fn check_liveness(
        &self,
        worker: &mut M::Worker<'_>,
        checks: &Checks<'_>,
        first: Option<u64>,
        memory: usize,
    ) -> SearchResult<Option<Violation>> {
        let (search, setup, atoms) = (self.search, &self.search.setup, self.atoms());
        let began = Instant::now();
        let (mut graph, space, reservation) = self.load_graph(first.unwrap_or(u64::MAX), memory)?;
        let (loaded, is_tuned) = (Instant::now(), setup.options.tuning.analysis_bytes.is_some());
        let useful = if is_tuned { usize::MAX } else { 1 + (graph.edges / EDGES_PER_THREAD) as usize };
        let result = checks.run(&mut graph, space, setup.memory.workers.min(useful), first.is_none())?;
        if first.is_none() {
            let status = &mut *lock(&search.monitor.status);
            (status.numbering, status.cycle_search) = (loaded - began, loaded.elapsed());
        }
        if let LivenessResult::Violated(property, path) = result {
            let route = path.map_err(Halt::Failed).and_then(|path| Route::new(search, &mut graph, &path));
            drop((graph, reservation));
            search.states.seen_mut().release_memory()?;
            let trace = route.and_then(|route| {
                Replay::new(search, worker, atoms, &route).counterexample(checks, property)
            });
            // A cycle of classes is no violation until the model has gone round it.
            let trace = if setup.needs.merges_states { Some(trace?) } else { self.unless_missing(trace)? };
            return Ok(Some((property, trace.unwrap_or_default())));
        }
        if first.is_none() && setup.needs.merges_states {
            compare_atoms(search, &mut graph, atoms)?;
            let (nodes, memory) = (graph.nodes, reservation.bytes());
            drop((graph, reservation));
            // It would run a model's effects again.
            if !setup.needs.lockstep {
                compare_steps(search, worker, atoms, nodes, memory)?;
            }
        }
        if let LivenessResult::Vacuous = result {
            search.monitor.notify(Notice::Warning(LivenessResult::VACUOUS.into()));
        }
        Ok(None)
    }

    fn check_ctl(&mut self, worker: &mut M::Worker<'_>, query: &Query, memory: usize) -> SearchResult<()> {
        let (mut graph, space, reservation) = self.load_graph(u64::MAX, memory)?;
        let Decision { holds, holds_in_any, satisfying, path } =
            Sets::new(&mut graph, query, space)?.decide()?;
        let route = path.map(|path| Route::new(self.search, &mut graph, &path));
        drop((graph, reservation));
        let replay = |route: Route| Replay::new(self.search, worker, self.atoms(), &route).path();
        let path = route.map(|route| self.unless_missing(route.and_then(replay))).transpose()?.flatten();
        self.answer = Some(Answer { holds, holds_in_any, satisfying, path });
        Ok(())
    }

    /// The graph's answer stands without a trace.
    fn unless_missing(&self, trace: SearchResult<Trace>) -> SearchResult<Option<Trace>> {
        let why: Error = match trace {
            Ok(trace) => return Ok(Some(trace)),
            Err(halt) => halt.into_error().ok_or(Halt::Interrupted)?,
        };
        self.search.monitor.notify(Notice::TraceMissing { why: why.to_string() });
        Ok(None)
    }

    fn atoms(&self) -> Atoms {
        self.search.setup.atoms.expect("a search with a temporal goal records its graph")
    }

    /// Takes `memory`, or as much of it as is free, for the graph and the walks over it.
    fn load_graph(
        &self,
        nodes: u64,
        memory: usize,
    ) -> SearchResult<(Graph<'static>, Workspace<'a>, Reservation)> {
        let (env, setup) = (self.search, &self.search.setup);
        let reservation = setup.memory.budget.reserve_up_to("analysing the state graph", memory);
        let memory = setup.options.tuning.analysis_bytes.unwrap_or(reservation.bytes().max(LEAST_MEMORY));
        let (graph, memory) = Graph::load(env, self.atoms().layout(), nodes, memory, setup.memory.workers)?;
        Ok((graph, Workspace { env, memory }, reservation))
    }
}
