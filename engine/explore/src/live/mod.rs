//! Liveness: the search for a fair behaviour that violates a property. `docs/liveness.md` has the method.

mod acceptance;
mod automaton;
mod condition;
mod cycles;
mod findings;
mod meaning;
mod normal;
mod product;
mod quotient;
mod spans;
mod sweep;
mod tableau;
mod threads;
mod trace;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use trawl_storage::lock;

use self::automaton::Automaton;
use self::findings::Findings;
pub(crate) use self::meaning::Letter;
use self::normal::{Formulas, Id};
use self::product::shift_of;
use self::spans::Lasso;
use self::sweep::Task;
use self::threads::on_each;
pub(crate) use self::trace::close_loop;
use crate::error::{Error, Halt, SearchResult};
use crate::graph::{Graph, Layout, Workspace};
use crate::temporal::{Formula, Liveness};

/// Checkpoints number the searches from here. Lower numbers are those of format 1, whose searches were others.
const FIRST_TASK: u32 = 1 << 31;
/// Automata are kept between runs for this many conjuncts in all.
const KEPT_CONJUNCTS: usize = 1 << 12;

/// One way in which a property can be violated. Without a property, one kind of fair behaviour.
struct Case {
    property: Option<usize>,
    /// Beside those that all cases have.
    conjuncts: Vec<Id>,
    automaton: Option<Automaton>,
}

/// The searches that decide a model's properties.
pub(crate) struct Checks<'a> {
    liveness: &'a Liveness,
    formulas: Formulas,
    /// The conjuncts of the specification that need no states.
    recurrences: Vec<Id>,
    /// In the order of their properties. Those without one come last.
    cases: Vec<Case>,
}

pub(crate) enum LivenessResult {
    Holds,
    /// Every property holds, for want of any fair behaviour.
    Vacuous,
    Violated(usize, Lasso),
}

impl LivenessResult {
    pub const VACUOUS: &'static str = "no behaviour satisfies the specification's fairness, so every liveness property \
        holds vacuously; a constraint may have cut off the steps that fairness asks for";
}

impl<'a> Checks<'a> {
    pub fn new(liveness: &'a Liveness) -> Self {
        let (state, step) = Layout::new(liveness.state_atoms, liveness.step_atoms).words();
        let mut formulas = Formulas::new(state.len(), step.len());
        let assumed = formulas.add(&specification(liveness), true);
        let (recurrences, rest): (Vec<_>, Vec<_>) =
            formulas.parts(assumed, true).into_iter().partition(|each| formulas.recurrence(*each).is_some());
        let mut checks = Self { liveness, formulas, recurrences, cases: Vec::new() };
        let (fairness, mut kept) = (checks.assumes().then_some(None), 0);
        for property in (0..liveness.properties.len()).map(Some).chain(fairness) {
            let violated = property.map(|at| checks.formulas.add(&liveness.properties[at].formula, false));
            let both = checks.formulas.junction(true, rest.iter().copied().chain(violated).collect());
            for case in checks.formulas.cases(both) {
                let conjuncts = case.iter().flat_map(|each| checks.formulas.parts(*each, true)).collect();
                let mut case = Case { property, conjuncts, automaton: None };
                kept += 1 + case.conjuncts.len() + checks.recurrences.len();
                if kept <= KEPT_CONJUNCTS {
                    case.automaton = Automaton::whole(&checks.formulas, &checks.conjuncts(&case));
                }
                checks.cases.push(case);
            }
        }
        checks
    }

    pub fn name(&self, property: usize) -> &str {
        &self.liveness.properties[property].name
    }

    fn assumes(&self) -> bool {
        !(self.liveness.fairness.is_empty() && self.liveness.assumed.is_empty())
    }

    fn conjuncts(&self, case: &Case) -> Vec<Id> {
        [&case.conjuncts[..], &self.recurrences].concat()
    }

    /// Whether a behaviour is fair and violates the property, by the formulas themselves.
    pub fn confirms(&self, property: usize, letters: &[Letter], loop_from: usize) -> bool {
        let holds = |formula| meaning::along_lasso(formula, letters, loop_from)[0];
        !holds(&self.liveness.properties[property].formula) && holds(&specification(self.liveness))
    }

    /// Reports the first property that is violated. A graph that is not `complete` is never found vacuous.
    pub fn run(
        &self,
        graph: &mut Graph<'_>,
        space: Workspace<'_>,
        threads: usize,
        complete: bool,
    ) -> SearchResult<LivenessResult> {
        if graph.nodes == 0 {
            return Ok(LivenessResult::Holds);
        }
        space.env.analysis().inspect(|analysis| lock(analysis).cells.retain(|task, _| *task >= FIRST_TASK));
        let count = self.cases.partition_point(|case| complete || case.property.is_some());
        let (next, first) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
        // Where there are searches enough, a thread for each wastes nothing. None of them should have to page.
        let has_room = graph.is_in_memory() && space.memory / threads > 64 * graph.nodes as usize;
        let (abreast, threads) = if has_room && count > 2 * threads { (threads, 1) } else { (1, threads) };
        let space = Workspace { memory: space.memory / abreast, ..space };
        let work = |graph: &mut Graph<'_>| {
            while let Some(at) =
                Some(next.fetch_add(1, Relaxed)).filter(|at| *at < count.min(first.load(Relaxed)))
            {
                match self.search(at, graph, space, threads, &|| at < first.load(Relaxed)) {
                    Ok(Some(lasso)) => {
                        first.fetch_min(at, Relaxed);
                        return Ok(Some((at, lasso)));
                    }
                    Ok(None) => {}
                    Err(Halt::Decided) => break,
                    Err(halt) => return Err(halt),
                }
            }
            Ok(None)
        };
        let found = match abreast {
            1 => work(graph)?,
            _ => {
                let found = on_each(graph.views(abreast)?, |mut view| work(&mut view))?;
                found.into_iter().flatten().min_by_key(|(at, _)| *at)
            }
        };
        Ok(match found.map(|(at, lasso)| (self.cases[at].property, lasso)) {
            Some((Some(property), lasso)) => LivenessResult::Violated(property, lasso),
            None if complete && self.assumes() => LivenessResult::Vacuous,
            _ => LivenessResult::Holds,
        })
    }

    fn search(
        &self,
        at: usize,
        graph: &mut Graph<'_>,
        mut space: Workspace<'_>,
        threads: usize,
        wanted: &(dyn Fn() -> bool + Sync),
    ) -> SearchResult<Option<Lasso>> {
        let (case, env, number) = (&self.cases[at], space.env, FIRST_TASK + at as u32);
        if env.analysis().is_some_and(|analysis| lock(analysis).passed.contains(&number)) {
            return Ok(None);
        }
        let mut built = None;
        if case.automaton.is_none() {
            built = Automaton::whole(&self.formulas, &self.conjuncts(case));
            if built.is_none() {
                space = space.part(8);
                built = Automaton::for_graph(&self.formulas, &self.conjuncts(case), graph, space)?;
            }
        }
        let Some(automaton) = case.automaton.as_ref().or(built.as_ref()) else {
            // A warning is not worth failing for, so a fair behaviour is taken to exist.
            let too_large = Error::FormulaTooLarge(case.property.map_or("", |at| self.name(at)).to_owned());
            return if case.property.is_some() { Err(too_large.into()) } else { Ok(Some(Err(too_large))) };
        };
        let findings = &Findings::new(space.part(8), graph.nodes, graph.nodes << shift_of(automaton))?;
        findings.restore(env, number)?;
        space.memory -= findings.bytes;
        let threads = if findings.is_in_memory() { threads } else { 1 };
        let task = Task { number, automaton, findings, space, threads, wanted };
        let found = spans::find(task, graph, case.property.is_some());
        match (&found, env.analysis()) {
            (Err(Halt::Interrupted), _) => task.save()?,
            (Ok(None), Some(analysis)) => {
                let mut analysis = lock(analysis);
                analysis.passed.insert(number);
                analysis.cells.remove(&number);
            }
            _ => {}
        }
        found
    }
}

/// What a fair behaviour satisfies.
fn specification(liveness: &Liveness) -> Formula {
    let fairness = liveness.fairness.iter().copied().map(Formula::Fair);
    Formula::And(liveness.assumed.iter().cloned().chain(fairness).collect())
}
