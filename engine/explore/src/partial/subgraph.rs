//! The part of the state graph that a walk or a depth-first search has met, in memory.
//!
//! Its nodes are states, never classes of them, and its edges are steps. So each of its lassos is a behaviour.

use rustc_hash::FxHashMap;
use trawl_storage::lock;
use xxhash_rust::xxh3::xxh3_128;

use super::run::Run;
use crate::error::SearchResult;
use crate::graph::{Graph, InMemory, Layout, Path, Workspace};
use crate::live::{Checks, LivenessResult, close_loop};
use crate::memory::Meter;
use crate::model::{Model, Trace, TraceStep, Worker};
use crate::outcome::{Ending, Notice};
use crate::pool::{chunk_of, load_one};

/// What a node and an edge take beside their states and labels, here and in a search for cycles.
const NODE_BYTES: usize = 400;
const EDGE_BYTES: usize = 160;

struct Node {
    chunk: Vec<u8>,
    is_initial: bool,
    atoms: Vec<u64>,
    stutter: Vec<u64>,
}

struct Edge {
    from: usize,
    to: usize,
    action: Option<u32>,
    atoms: Vec<u64>,
}

pub(super) struct Subgraph<'a, M> {
    run: &'a Run<'a, M>,
    checks: &'a Checks<'a>,
    layout: Layout,
    numbers: FxHashMap<u128, usize>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    meter: Meter,
}

/// The outer error is a shortage of memory, and the inner one that of an atom.
type Added<T, M> = SearchResult<Result<T, <M as Model>::Fault>>;

impl<'a, M: Model> Subgraph<'a, M> {
    /// `None` if the model has no temporal property.
    pub fn new(run: &'a Run<'a, M>) -> Option<Self> {
        let (checks, liveness) = run.checks.as_ref().zip(run.model.liveness())?;
        let (layout, meter) =
            (Layout::new(liveness.state_atoms, liveness.step_atoms), run.memory.meter("checking liveness"));
        Some(Self {
            run,
            checks,
            layout,
            numbers: FxHashMap::default(),
            nodes: Vec::new(),
            edges: Vec::new(),
            meter,
        })
    }

    pub fn nodes(&self) -> usize {
        self.nodes.len()
    }

    /// Returns the pooled state's number.
    pub fn add_state(&mut self, worker: &mut M::Worker<'_>, state: u32, is_initial: bool) -> Added<usize, M> {
        let key = match self.run.model.needs().merges_states {
            true => Ok(xxh3_128(&chunk_of(worker, state))),
            false => worker.fingerprint(state),
        };
        if let Some(number) = key.as_ref().ok().and_then(|key| self.numbers.get(key)) {
            return Ok(Ok(*number));
        }
        let ((mut atoms, mut stutter), chunk) = (self.layout.words(), chunk_of(worker, state));
        self.meter.add(NODE_BYTES + chunk.capacity() + 16 * (atoms.len() + stutter.len()))?;
        Ok(key.and_then(|key| {
            worker.state_atoms(state, &mut atoms)?;
            worker.step_atoms(state, state, &mut stutter)?;
            self.numbers.insert(key, self.nodes.len());
            self.nodes.push(Node { chunk, is_initial, atoms, stutter });
            Ok(self.nodes.len() - 1)
        }))
    }

    /// Adds a step between two pooled states.
    pub fn add_step(
        &mut self,
        worker: &mut M::Worker<'_>,
        ends: [u32; 2],
        action: Option<u32>,
    ) -> Added<(), M> {
        let (from, to) = (self.add_state(worker, ends[0], false)?, self.add_state(worker, ends[1], false)?);
        let mut atoms = self.layout.words().1;
        self.meter.add(EDGE_BYTES + 16 * atoms.len())?;
        Ok(from.and_then(|from| Ok((from, to?))).and_then(|(from, to)| {
            if from != to {
                worker.step_atoms(ends[0], ends[1], &mut atoms)?;
                self.edges.push(Edge { from, to, action, atoms });
            }
            Ok(())
        }))
    }

    /// Looks for a violation among the states and steps of one behaviour, in any order. It empties the pool.
    pub fn check_walk(
        &mut self,
        worker: &mut M::Worker<'_>,
        walk: &Trace,
    ) -> SearchResult<Option<Ending<M::Fault>>> {
        self.numbers.clear();
        self.nodes.clear();
        self.edges.clear();
        self.meter.set(0)?;
        for (at, step) in walk.steps.iter().enumerate() {
            worker.truncate(0);
            let to = load_one(worker, &step.state, at as u64 + 1)?;
            let added = match at.checked_sub(1) {
                None => self.add_state(worker, to, true)?.map(drop),
                Some(before) => {
                    let from = load_one(worker, &walk.steps[before].state, at as u64)?;
                    self.add_step(worker, [from, to], step.action)?
                }
            };
            if let Err(fault) = added {
                let trace = Trace { steps: walk.steps[..=at].to_vec(), back_to: None };
                return Ok(Some(Ending::Fault { fault, trace }));
            }
        }
        self.check(false)
    }

    /// Looks for a violation. If it `is_whole`, having no fair behaviour earns a warning.
    pub fn check(&mut self, is_whole: bool) -> SearchResult<Option<Ending<M::Fault>>> {
        self.edges.sort_by_key(|edge| edge.from);
        let mut graph = Graph::blank(self.layout, self.nodes.len() as u64, self.edges.len() as u64)?;
        for (number, node) in self.nodes.iter().enumerate() {
            let first_edge = self.edges.partition_point(|edge| edge.from < number) as u64;
            graph.set_node(number as u64, first_edge, node.is_initial, [&node.atoms, &node.stutter])?;
        }
        for (edge, number) in self.edges.iter().zip(0..) {
            graph.set_edge(number, edge.to as u64, &edge.atoms)?;
        }
        let Run { memory, options, status, .. } = self.run;
        let space =
            Workspace { env: &InMemory(&options.stop), memory: memory.storage.table / 4 / memory.workers };
        Ok(match self.checks.run(&mut graph, space, 1, is_whole)? {
            LivenessResult::Holds => None,
            LivenessResult::Vacuous => {
                lock(status).1.push(Notice::Warning(LivenessResult::VACUOUS.into()));
                None
            }
            LivenessResult::Violated(property, path) => {
                Some(Ending::Liveness { property, trace: self.trace(property, &path?) })
            }
        })
    }

    fn trace(&self, property: usize, path: &Path) -> Trace {
        let step = |node: u64, action| TraceStep { state: self.nodes[node as usize].chunk.clone(), action };
        let (mut steps, mut nodes, mut letters) =
            (vec![step(path.start, None)], vec![path.start], Vec::new());
        let (loop_from, mut back) = (path.loop_from.expect("a counterexample to liveness is a lasso"), 0);
        for (at, &(edge, to)) in path.steps.iter().enumerate() {
            if at == loop_from {
                back = steps.len() - 1;
            }
            let from = &self.nodes[nodes[nodes.len() - 1] as usize];
            let edge = edge.map(|edge| &self.edges[edge as usize]);
            letters.push((from.atoms.clone(), edge.map_or(&from.stutter, |edge| &edge.atoms).clone()));
            if let Some(edge) = edge {
                steps.push(step(to, edge.action));
                nodes.push(to);
            }
        }
        assert!(self.checks.confirms(property, &letters, loop_from), "a lasso violates its property");
        close_loop(steps, &nodes, back)
    }
}
