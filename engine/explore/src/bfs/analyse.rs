//! The search's side of liveness and CTL: when the state graph is analysed, and how a path in it
//! becomes a trace.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use trawl_storage::{Key, Store, lock};

use super::finding::{FOREIGN, chunk_of};
use super::leader::Leader;
use super::{Goal, Halt, Shared, Step};
use crate::ctl::{Answer, Sets};
use crate::graph::{Analysis, Graph, Host, Layout, Mark, Path, Room, identify};
use crate::live::{Checks, Letter, Verdict};
use crate::{Ending, Error, Model, Notice, Phase, Trace, TraceStep, Worker};

/// A run shorter than this reports a violation of safety before any of liveness, whatever their depths.
const FIRST_EARLY_CHECK: Duration = Duration::from_secs(1);
/// Early checks may take this share of the time, or else cover a sixteenth of the graph.
const EARLY_SHARE: f64 = 0.05;
const VACUOUS: &str = "no behaviour satisfies the specification's fairness, so every liveness property holds \
                       vacuously; a constraint may have cut off the steps that fairness asks for";

const UNCONFIRMED: &str = "this cycle is in the state graph, but a replay did not confirm it as a behaviour; \
                           a symmetry, a view or a side effect may have produced it";

/// What checks of the partial graph have covered and cost.
#[derive(Default)]
pub(super) struct Early {
    /// The size of the graph at the last check, and how much of it that check took in.
    recorded: u64,
    checked: u64,
    spent: Duration,
    seconds_per_node: Option<f64>,
}

impl<M: Model> Host for Shared<'_, M> {
    fn store(&self) -> Option<&Store> {
        Some(&self.store)
    }

    fn analysis(&self) -> Option<&Mutex<Analysis>> {
        self.analysis.get()
    }

    fn go_on(&self) -> Step<()> {
        if self.is_halted() || self.store.is_nearly_full() {
            Err(Halt::Interrupted)
        } else {
            self.unless_stopped()
        }
    }

    fn epoch(&self) -> u64 {
        if self.options.tuning.checkpoint_states.is_some() {
            self.ask_for_checkpoint();
        }
        self.epoch.load(Relaxed)
    }

    fn checkpoint_after(&self, write: &mut dyn FnMut() -> Step<()>) -> Step<()> {
        let _turn = lock(&self.turn);
        write().map_err(|halt| self.halt(halt))?;
        let due = self.checkpoint_due.swap(false, SeqCst) || self.options.tuning.checkpoint_states.is_some();
        if due && self.go_on().is_ok() { self.checkpoint().map_err(|halt| self.halt(halt)) } else { Ok(()) }
    }

    fn round_size(&self) -> u64 {
        self.options.tuning.checkpoint_states.unwrap_or(1 << 16).max(1)
    }
}

impl<M: Model> Leader<'_, '_, '_, M> {
    /// Between levels: looks for a violation among the first states, each time that the graph has doubled.
    pub(super) fn check_early(&mut self) -> Step<Option<Ending<M::Fault>>> {
        let (shared, early) = (self.shared, &mut self.early);
        let Goal::Liveness(checks) = shared.goal else { return Ok(None) };
        let nodes = shared.store.graph.end().items - shared.store.plan().origin;
        if !shared.options.early_liveness || nodes <= 2 * early.recorded {
            return Ok(None);
        }
        let elapsed = shared.began.elapsed();
        if elapsed < shared.options.tuning.early_after.unwrap_or(FIRST_EARLY_CHECK) {
            return Ok(None);
        }
        let time = elapsed.as_secs_f64() * EARLY_SHARE - early.spent.as_secs_f64();
        let affordable = early.seconds_per_node.map_or(1 << 16, |seconds| (time / seconds) as u64);
        let size = affordable.max(nodes / 16).max(2 * early.checked).min(nodes);
        let (began, memory) =
            (Instant::now(), shared.seen.read().unwrap_or_else(PoisonError::into_inner).idle_memory());
        lock(&shared.status).phase = Phase::Analysing;
        let ending = self.check_liveness(checks, size, memory)?;
        lock(&shared.status).phase = Phase::Expanding;
        let (spent, seconds_per_node) =
            (self.early.spent + began.elapsed(), Some(began.elapsed().as_secs_f64() / size as f64));
        self.early = Early { recorded: nodes, checked: size, spent, seconds_per_node };
        Ok(ending)
    }

    /// Once the search is complete, or has been resumed after that.
    pub(super) fn analyse(&mut self) -> Step<Ending<M::Fault>> {
        let (shared, plan) = (self.shared, self.shared.store.plan());
        if let Goal::Safety = shared.goal {
            return Ok(Ending::Complete);
        }
        lock(&shared.status).phase = Phase::Analysing;
        let joined = Mark { offset: plan.origin, ..Mark::default() };
        shared.analysis.get_or_init(|| {
            Analysis { recorded: shared.store.graph.end(), joined, ..Analysis::default() }.into()
        });
        shared.seen.write().unwrap_or_else(PoisonError::into_inner).discard()?;
        // The next chance is far off, and the last checkpoint keeps the seen set on disk. A short run has none.
        let status = lock(&shared.status);
        let has_checkpoint = status.checkpoints > 0 || status.resumed.is_some();
        drop(status);
        if has_checkpoint {
            shared.checkpoint()?;
        }
        let memory = plan.table + plan.settle;
        match shared.goal {
            Goal::Safety => {}
            Goal::Liveness(checks) => {
                return Ok(self.check_liveness(checks, u64::MAX, memory)?.unwrap_or(Ending::Complete));
            }
            Goal::Ctl(query) => {
                let (mut graph, room) = shared.load_graph(u64::MAX, memory)?;
                let decision = Sets::new(&mut graph, query, room)?.decide()?;
                let path = decision
                    .path
                    .map(|path| self.replay(&mut graph, &path))
                    .transpose()?
                    .map(|(trace, _)| trace);
                let (holds, holds_in_any, satisfying) =
                    (decision.holds, decision.holds_in_any, decision.satisfying);
                *lock(&shared.answer) = Some(Answer { holds, holds_in_any, satisfying, path });
            }
        }
        Ok(Ending::Complete)
    }

    fn check_liveness(
        &mut self,
        checks: &Checks<'_>,
        nodes: u64,
        memory: usize,
    ) -> Step<Option<Ending<M::Fault>>> {
        let shared = self.shared;
        let (mut graph, room) = shared.load_graph(nodes, memory)?;
        match checks.run(&mut graph, room, shared.budget.workers, nodes == u64::MAX)? {
            Verdict::Holds => {}
            Verdict::Vacuous => lock(&shared.status).notices.push(Notice::Warning(VACUOUS.into())),
            Verdict::Violated(property, path) => {
                let (trace, letters) = self.replay(&mut graph, &path)?;
                let replayed = letters.zip(path.loop_from);
                if !replayed.is_some_and(|(letters, from)| checks.confirms(property, &letters, from)) {
                    if shared.replays_exactly() {
                        return Err(Error::Diverged(trace.steps.len() as u64).into());
                    }
                    lock(&shared.status).notices.push(Notice::Warning(UNCONFIRMED.into()));
                }
                return Ok(Some(Ending::Liveness { property, trace }));
            }
        }
        Ok(None)
    }

    /// Has the model take a path's steps again. Returns them without stuttering, and all steps' atoms
    /// unless the model failed to take one.
    fn replay(&mut self, graph: &mut Graph<'_>, path: &Path) -> Step<(Trace, Option<Vec<Letter>>)> {
        let (shared, worker, layout) = (self.shared, &mut self.hand.worker, graph.layout());
        let known = identify(&shared.store, layout, path)?;
        // Hosts of a cluster keep no links.
        let place = |node, level: usize| {
            let place = known.get(&node).and_then(|(_, place)| *place).filter(|_| shared.share.is_none());
            place.ok_or(Error::Diverged(level as u64))
        };
        let mut trace = match known.get(&path.start).filter(|_| shared.share.is_some()) {
            Some((key, _)) => shared.follow(worker, &[*key])?,
            None => shared.trace_to(worker, place(path.start, 1)?, None)?,
        };
        let (mut nodes, mut letters, mut successors) = (vec![path.start], Vec::new(), Vec::new());
        let (mut back, mut sound) = (0, true);
        for (at, &(edge, to)) in path.steps.iter().enumerate() {
            let level = trace.steps.len();
            if path.loop_from == Some(at) {
                back = level - 1;
            }
            worker.truncate(0);
            let from = worker.load(&trace.steps[level - 1].state, level as u64).ok_or(FOREIGN)?.start;
            let (mut state, mut recorded) = layout.words();
            sound &= layout.state == 0 || worker.state_atoms(from, &mut state).is_ok();
            let step_atoms = |worker: &mut M::Worker<'_>, to| {
                let mut atoms = layout.words().1;
                (layout.step == 0 || worker.step_atoms(from, to, &mut atoms).is_ok()).then_some(atoms)
            };
            let mut step = None;
            if let Some(edge) = edge {
                graph.follow(edge, &mut recorded)?;
                successors.clear();
                // A search that goes on past a failed assertion keeps the successors before it.
                let _ = worker.expand(from, &mut successors);
                let key = known.get(&to).map(|(key, _)| *key);
                successors
                    .retain(|successor| successor.admitted && Some(Key::of(successor.fingerprint)) == key);
                let same =
                    successors.iter().find(|to| step_atoms(worker, to.state).as_ref() == Some(&recorded));
                shared.unless_stopped()?;
                if let Some(taken) = same.or(successors.first()) {
                    step = step_atoms(worker, taken.state);
                    trace
                        .steps
                        .push(TraceStep { state: chunk_of(worker, taken.state), action: Some(taken.action) });
                } else {
                    let found =
                        shared.trace_to(worker, place(to, level)?, None)?.steps.pop().ok_or(FOREIGN)?;
                    trace.steps.push(TraceStep { action: found.action.or(Some(0)), ..found });
                }
                nodes.push(to);
            } else {
                step = step_atoms(worker, from);
            }
            shared.unless_stopped()?;
            sound &= step.is_some();
            letters.extend(step.map(|step| (state, step)));
        }
        if path.loop_from.is_some() {
            close_loop(&mut trace, &nodes, back);
        }
        Ok((trace, sound.then_some(letters)))
    }
}

/// The trace's last state is the one at `back` again. Starts the loop as early as it can.
fn close_loop(trace: &mut Trace, nodes: &[u64], mut back: usize) {
    let mut last = trace.steps.len() - 1;
    if back == last {
        trace.back_to = Some((back, None));
        return;
    }
    while back > 0
        && nodes[back - 1] == nodes[last - 1]
        && trace.steps[back].action == trace.steps[last].action
    {
        (back, last) = (back - 1, last - 1);
    }
    trace.back_to = Some((back, trace.steps[last].action));
    trace.steps.truncate(last);
}

impl<M: Model> Shared<'_, M> {
    /// Whether a node of the graph stands for one state, which always has the same successors.
    pub(super) fn replays_exactly(&self) -> bool {
        !self.needs.merges_states && !self.needs.lockstep
    }

    pub(super) fn layout(&self) -> Option<Layout> {
        self.kind.atoms.map(|(state, step)| Layout::new(state, step))
    }

    fn load_graph(&self, nodes: u64, memory: usize) -> Step<(Graph<'static>, Room<'_>)> {
        let (layout, memory) =
            (self.layout().ok_or(FOREIGN)?, self.options.tuning.analysis_bytes.unwrap_or(memory));
        let (graph, memory) = Graph::load(self, layout, nodes, memory, self.budget.workers)?;
        Ok((graph, Room { host: self, memory }))
    }
}
