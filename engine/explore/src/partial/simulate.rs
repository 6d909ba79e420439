//! Random walks. Walk `n` depends only on the seed and `n`, and the least walk that fails is the one
//! reported, so a seed gives the same answer with any number of workers.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{panic, thread};

use fastrand::Rng;
use trawl_storage::lock;

use super::run::Run;
use super::shorten::Shortener;
use super::subgraph::Subgraph;
use super::walker::{Choice, Stepped, Walker};
use crate::error::{Error, Halt, SearchResult};
use crate::memory::MemoryPlan;
use crate::model::{Fault, Model, Trace, Worker};
use crate::options::Options;
use crate::outcome::{Ending, Outcome, Progress};
use crate::stats::LocalStats;

/// Steps between two additions to the shared counts.
const STEPS_PER_COUNT: u64 = 1 << 12;

/// Which walks to take.
#[derive(Clone, Copy, Debug)]
pub struct Walks {
    /// The same seed gives the same walks.
    pub seed: u64,
    /// The most steps in a walk.
    pub depth: u64,
    /// With `None` there is no end to them.
    pub count: Option<u64>,
    /// A state whose successors are all rejected by constraints is a deadlock too, as in TLC's simulation.
    pub rejection_is_deadlock: bool,
}

/// Is given the number and the states of each walk that found nothing wrong, on any worker's thread.
pub type OnWalk<'a> = dyn Fn(u64, &Trace) + Sync + 'a;

struct Simulation<'a, M: Model> {
    run: Run<'a, M>,
    walks: Walks,
    on_walk: Option<&'a OnWalk<'a>>,
    next: AtomicU64,
    /// No walk from this one on is needed.
    end: AtomicU64,
    found: Mutex<Option<Found<M::Fault>>>,
}

struct Found<F> {
    walk: u64,
    start: usize,
    choices: Vec<Choice>,
    ending: Ending<F>,
}

/// Takes random walks until one meets a fault, or has a lasso that violates a temporal property.
/// It ends with [`Ending::Bounded`] after the last.
pub fn simulate<M: Model>(
    model: &M,
    walks: Walks,
    options: &Options,
    progress: Option<&mut dyn FnMut(&Progress)>,
    on_walk: Option<&OnWalk<'_>>,
) -> Result<Outcome<M::Fault>, Error> {
    let simulation = Simulation {
        run: Run::new(model, options, MemoryPlan::new(model, options, false, None)?),
        walks,
        on_walk: on_walk.map(|hook| hook as _),
        next: 0.into(),
        end: walks.count.unwrap_or(u64::MAX).into(),
        found: Mutex::new(None),
    };
    simulation.run.report_on(progress, |report_now| {
        let mut walker = simulation.walker(0);
        let memory = &simulation.run.memory;
        let (mut starts, mut meter, mut met) = (Vec::new(), memory.meter("sampling the initial states"), 0);
        let mut random = Rng::with_seed(walks.seed);
        let sample = |_, state: Vec<u8>| {
            met += 1;
            // Once their part of the memory is used up, reservoir sampling keeps them a uniform sample.
            let has_room = starts.len() + 1 == met && meter.used() < memory.storage.table / 2;
            if (has_room && meter.add(state.capacity() + 64).is_ok()) || starts.is_empty() {
                starts.push(state);
            } else if let Some(place) = starts.get_mut(random.usize(..met)) {
                *place = state;
            }
            Ok(true)
        };
        if let Some(ending) = simulation.run.check_initial_states(&mut walker.worker, sample)? {
            return Ok(ending);
        }
        report_now();
        simulation.take_walks(walker, &starts)
    })
}

impl<M: Model> Simulation<'_, M> {
    fn walker(&self, index: usize) -> Walker<M::Worker<'_>> {
        let Run { model, memory, .. } = &self.run;
        Walker::new(model.worker(index, memory.worker_memory), model.needs(), memory.meter("keeping a walk"))
    }

    fn take_walks(
        &self,
        mut walker: Walker<M::Worker<'_>>,
        starts: &[Vec<u8>],
    ) -> SearchResult<Ending<M::Fault>> {
        if starts.is_empty() {
            return Ok(Ending::Bounded);
        }
        let walked = thread::scope(|scope| {
            let spawn = |index| {
                let share = self.run.memory.reserve_worker().ok()?;
                let work = move || (self.work(&mut self.walker(index), starts), share).0;
                self.run.thread().spawn_scoped(scope, work).ok()
            };
            let others: Vec<_> = (1..self.run.memory.workers).map_while(spawn).collect();
            let own = self.work(&mut walker, starts);
            let join = |other: thread::ScopedJoinHandle<'_, _>| {
                other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
            };
            others.into_iter().map(join).fold(own, Result::and)
        });
        let Some(Found { walk, start, choices, ending }) = lock(&self.found).take() else {
            walked?;
            return Ok(if self.run.is_stopped() { Ending::Stopped } else { Ending::Bounded });
        };
        let (rank, length) = match &ending {
            // A model with effects is not run again.
            _ if walker.needs.lockstep => return Ok(ending),
            Ending::Fault { fault, trace } => (Some(fault.rank()), trace.steps.len()),
            Ending::Deadlock { trace } => (None, trace.steps.len()),
            _ => return Ok(ending),
        };
        walker.worker.reseed(self.random(walk).u64(..));
        let shortener = Shortener { walker: &mut walker, start: &starts[start], rank, effort: 0 };
        // If shortening runs out of memory, the walk as it was is still a counterexample.
        Ok(shortener.shorten(&choices, length, || self.run.is_stopped()).ok().flatten().unwrap_or(ending))
    }

    fn random(&self, walk: u64) -> Rng {
        Rng::with_seed(Rng::with_seed(self.walks.seed).u64(..) ^ Rng::with_seed(walk).u64(..))
    }

    fn work(&self, walker: &mut Walker<M::Worker<'_>>, starts: &[Vec<u8>]) -> SearchResult<()> {
        let (mut local, mut choices) = (LocalStats::new(self.run.model.actions()), Vec::new());
        let (mut outcome, mut subgraph) = (Ok(()), Subgraph::new(&self.run));
        while let walk = self.next.fetch_add(1, Relaxed)
            && self.is_wanted(walk)
        {
            local.walks += 1;
            let (start, walked) = loop {
                let mut random = self.random(walk);
                walker.worker.reseed(random.u64(..));
                let start = random.usize(..starts.len());
                choices.clear();
                let begun = walker.begin(&starts[start]);
                let walked =
                    begun.and_then(|()| self.walk(walk, walker, &mut random, &mut local, &mut choices));
                // Another walk has the memory. Beginning again gives back this one's, and waits for the turn.
                if !matches!(walked, Err(Halt::Retry(_))) || walker.needs.lockstep {
                    break (start, walked);
                }
            };
            local.longest = local.longest.max(walker.length() as u64);
            let walked = match walked {
                Ok(None) => self.finish(walk, walker, subgraph.as_mut()),
                ended => ended,
            };
            match walked {
                Ok(None) => {}
                Ok(Some(ending)) => {
                    self.end.fetch_min(walk, Relaxed);
                    let mut found = lock(&self.found);
                    if found.as_ref().is_none_or(|found| walk < found.walk) {
                        *found = Some(Found { walk, start, choices: choices.clone(), ending });
                    }
                }
                Err(halt) => {
                    self.end.fetch_min(walk, Relaxed);
                    outcome = Err(halt);
                }
            }
        }
        // Others may be waiting for what it has borrowed.
        walker.worker.truncate(0);
        lock(&self.run.stats).absorb(&mut local);
        outcome
    }

    /// Checks the liveness of a walk that has met no fault, and shows it to the caller if that holds too.
    fn finish(
        &self,
        walk: u64,
        walker: &mut Walker<M::Worker<'_>>,
        subgraph: Option<&mut Subgraph<'_, M>>,
    ) -> SearchResult<Option<Ending<M::Fault>>> {
        if subgraph.is_none() && self.on_walk.is_none() {
            return Ok(None);
        }
        let trace = walker.trace();
        let ending = subgraph.map_or(Ok(None), |subgraph| subgraph.check_walk(&mut walker.worker, &trace))?;
        self.on_walk.filter(|_| ending.is_none()).inspect(|hook| hook(walk, &trace));
        Ok(ending)
    }

    fn is_wanted(&self, walk: u64) -> bool {
        walk < self.end.load(Relaxed) && !self.run.is_stopped()
    }

    fn walk(
        &self,
        walk: u64,
        walker: &mut Walker<M::Worker<'_>>,
        random: &mut Rng,
        local: &mut LocalStats,
        choices: &mut Vec<Choice>,
    ) -> SearchResult<Option<Ending<M::Fault>>> {
        let actions = self.run.model.action_groups();
        while walker.length() as u64 <= self.walks.depth && self.is_wanted(walk) {
            if walker.needs.lockstep || local.expanded >= STEPS_PER_COUNT {
                let mut stats = lock(&self.run.stats);
                stats.absorb(local);
                if walker.worker.observe(&stats.totals()).is_break() {
                    return Ok(Some(Ending::EndedByModel));
                }
            }
            let first = random.u32(..actions.max(1));
            let choose = |count| random.usize(..count);
            let stepped = walker.step([first..actions, 0..first], choose, |batch| local.count(batch))?;
            local.expanded += 1;
            match stepped {
                Stepped::Took(choice) => choices.push(choice),
                Stepped::Failed(fault) => {
                    let fault = walker.prefer_violation(fault, actions);
                    return Ok(Some(Ending::Fault { fault, trace: walker.trace() }));
                }
                Stepped::Stuck { rejected } => {
                    let is_deadlock = !rejected || self.walks.rejection_is_deadlock;
                    return Ok((is_deadlock && self.run.options.check_deadlock)
                        .then(|| Ending::of(None, walker.trace())));
                }
            }
        }
        Ok(None)
    }
}
