//! Random walks. Walk `n` depends only on the seed and `n`, and the least walk that fails is the one
//! reported, so a seed gives the same answer with any number of workers.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{panic, thread};

use fastrand::Rng;
use trawl_storage::lock;

use super::Watch;
use super::shorten::Shortener;
use super::walker::{Choice, Stepped, Walker};
use crate::bfs::Tally;
use crate::budget::Budget;
use crate::{Ending, Error, Fault, Model, Options, Outcome, Progress, Trace, Worker};

/// Steps between two additions to the shared counts.
const STEPS_PER_COUNT: u64 = 1 << 12;

#[derive(Clone, Copy, Debug)]
pub struct Walks {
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
    watch: Watch<'a, M>,
    walks: Walks,
    memory: usize,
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

/// Takes random walks until one meets a fault. It ends with [`Ending::Bounded`] after the last.
pub fn simulate<M: Model>(
    model: &M,
    walks: Walks,
    options: &Options,
    progress: Option<&mut dyn FnMut(&Progress)>,
    on_walk: Option<&OnWalk<'_>>,
) -> Result<Outcome<M::Fault>, Error> {
    let budget = Budget::new(model, options, false)?;
    let simulation = Simulation {
        watch: Watch::new(model, options, budget.workers),
        walks,
        memory: budget.worker_memory,
        on_walk: on_walk.map(|hook| hook as _),
        next: 0.into(),
        end: walks.count.unwrap_or(u64::MAX).into(),
        found: Mutex::new(None),
    };
    simulation.watch.run(progress, |nudge| {
        let mut walker = simulation.walker(0);
        let (mut starts, mut room, mut met) = (Vec::new(), budget.plan.table, 0);
        let mut random = Rng::with_seed(walks.seed);
        let sample = |_, state: Vec<u8>| {
            met += 1;
            // Once the memory is used up, they are a uniform sample.
            room = room.saturating_sub(state.capacity() + 64);
            if room > 0 || starts.is_empty() {
                starts.push(state);
            } else if let Some(place) = starts.get_mut(random.usize(..met)) {
                *place = state;
            }
            Ok(true)
        };
        if let Some(ending) = simulation.watch.start(&mut walker.worker, simulation.memory, sample)? {
            return Ok(ending);
        }
        let _ = nudge.send(());
        simulation.run(walker, &starts)
    })
}

impl<M: Model> Simulation<'_, M> {
    fn walker(&self, index: usize) -> Walker<M::Worker<'_>> {
        Walker::new(self.watch.model.worker(index, self.memory), self.watch.model.needs())
    }

    fn run(&self, mut walker: Walker<M::Worker<'_>>, starts: &[Vec<u8>]) -> Result<Ending<M::Fault>, Error> {
        if starts.is_empty() {
            return Ok(Ending::Bounded);
        }
        thread::scope(|scope| {
            let spawn = |index| {
                self.watch
                    .thread()
                    .spawn_scoped(scope, move || self.work(&mut self.walker(index), starts))
                    .ok()
            };
            let others: Vec<_> = (1..self.watch.workers).map_while(spawn).collect();
            let own = self.work(&mut walker, starts);
            let join = |other: thread::ScopedJoinHandle<'_, _>| {
                other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
            };
            others.into_iter().map(join).fold(own, Result::and)
        })?;
        let Some(Found { walk, start, choices, ending }) = lock(&self.found).take() else {
            return Ok(if self.watch.is_stopped() { Ending::Stopped } else { Ending::Bounded });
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
        Ok(shortener.shorten(&choices, length, || self.watch.is_stopped())?.unwrap_or(ending))
    }

    fn random(&self, walk: u64) -> Rng {
        Rng::with_seed(Rng::with_seed(self.walks.seed).u64(..) ^ Rng::with_seed(walk).u64(..))
    }

    fn work(&self, walker: &mut Walker<M::Worker<'_>>, starts: &[Vec<u8>]) -> Result<(), Error> {
        let (mut tally, mut choices) = (Tally::new(self.watch.model.actions()), Vec::new());
        let mut outcome = Ok(());
        while let walk = self.next.fetch_add(1, Relaxed)
            && self.is_wanted(walk)
        {
            let mut random = self.random(walk);
            walker.worker.reseed(random.u64(..));
            let start = random.usize(..starts.len());
            choices.clear();
            tally.walks += 1;
            let walked = walker
                .begin(&starts[start])
                .and_then(|()| self.walk(walk, walker, &mut random, &mut tally, &mut choices));
            tally.longest = tally.longest.max(walker.length() as u64);
            match walked {
                Ok(None) => self.on_walk.iter().for_each(|hook| hook(walk, &walker.trace())),
                Ok(Some(ending)) => {
                    self.end.fetch_min(walk, Relaxed);
                    let mut found = lock(&self.found);
                    if found.as_ref().is_none_or(|found| walk < found.walk) {
                        *found = Some(Found { walk, start, choices: choices.clone(), ending });
                    }
                }
                Err(error) => {
                    self.end.store(0, Relaxed);
                    outcome = Err(error);
                }
            }
        }
        lock(&self.watch.ledger).absorb(&mut tally);
        outcome
    }

    fn is_wanted(&self, walk: u64) -> bool {
        walk < self.end.load(Relaxed) && !self.watch.is_stopped()
    }

    fn walk(
        &self,
        walk: u64,
        walker: &mut Walker<M::Worker<'_>>,
        random: &mut Rng,
        tally: &mut Tally,
        choices: &mut Vec<Choice>,
    ) -> Result<Option<Ending<M::Fault>>, Error> {
        let actions = self.watch.model.actions();
        while walker.length() as u64 <= self.walks.depth && self.is_wanted(walk) {
            if walker.needs.lockstep || tally.expanded >= STEPS_PER_COUNT {
                let mut ledger = lock(&self.watch.ledger);
                ledger.absorb(tally);
                if walker.worker.observe(&ledger.totals()).is_break() {
                    return Ok(Some(Ending::EndedByModel));
                }
            }
            let first = random.u32(..actions.max(1));
            let stepped = walker.step([first..actions, 0..first], |count| random.usize(..count))?;
            tally.count(&walker.successors);
            tally.expanded += 1;
            match stepped {
                Stepped::Took(choice) => choices.push(choice),
                Stepped::Failed(fault) => return Ok(Some(walker.ending(Some(fault)))),
                Stepped::Stuck { rejected } => {
                    let is_deadlock = !rejected || self.walks.rejection_is_deadlock;
                    return Ok(
                        (is_deadlock && self.watch.options.check_deadlock).then(|| walker.ending(None))
                    );
                }
            }
        }
        Ok(None)
    }
}
