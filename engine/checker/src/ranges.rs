//! Gathers the elements of the sets that temporal formulas quantify over, where those depend on the state.
//!
//! That takes a search of its own, without liveness, before the one that checks the model. It covers what that
//! one will, and ends at the initial states if no such quantifier is under a temporal operator.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use trawl_explore::{Hooks, Observer, RunDir, Trace, Walks};
use trawl_interp::Settings;
use trawl_storage::lock;
use trawl_value::{Failure, FailureKind, Value};

use crate::guided::Guided;
use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::request::Strategy;
use crate::session::Session;
use crate::tla::{Fault, TlaModel};
use crate::verdict::Kind;

/// The most elements in one range.
const MOST_VALUES: usize = 20_000;
/// A simulation takes its ranges from this many of its walks.
const SAMPLED_WALKS: u64 = 1000;
/// States wait to be evaluated until they take this many bytes.
const WAITING_BYTES: usize = 256 << 10;

/// Each range by the place of its set, and its elements by their text, which orders them.
type Ranges = BTreeMap<String, BTreeMap<String, Value>>;

/// What the check is asked for, and what its search is.
type Asked<'a> = (&'a Options, &'a trawl_explore::Options);

/// The model, compiled again with its ranges if it has any.
pub fn complete(
    session: &Session,
    mut model: TlaModel,
    dir: &RunDir,
    (options, plan): Asked<'_>,
) -> Result<TlaModel> {
    let (mut settings, mut ranges, mut gathered) = (model.settings().clone(), Ranges::new(), 0);
    // A quantifier within another appears only once the outer one has instances.
    while session.why_no_liveness().is_none()
        && (model.range_roots().count() != gathered
            || model.range_roots().any(|(place, _)| !ranges.contains_key(place)))
    {
        gathered = model.range_roots().count();
        drop(model);
        let silent = session.compile(Settings { output: Arc::new(|_| {}), ..settings.clone() })?;
        if silent.check_assumptions().is_err() || !silent.has_behaviour() {
            return session.compile(settings);
        }
        ranges = gather(session, &silent.without_liveness(), ranges, dir, (options, plan))?;
        let listed = ranges.iter().map(|(place, values)| (place.clone(), values.values().cloned().collect()));
        settings.ranges = listed.collect();
        model = session.compile(settings.clone())?;
    }
    Ok(model)
}

fn gather(
    session: &Session,
    model: &TlaModel,
    known: Ranges,
    dir: &RunDir,
    (options, plan): Asked<'_>,
) -> Result<Ranges> {
    let (strategy, stop) = (session.copy.request.variation.strategy, Arc::new(AtomicBool::new(false)));
    let is_initial = model.range_roots().all(|(_, is_initial)| is_initial);
    let depth = match strategy {
        Strategy::Exhaustive if !is_initial => u64::MAX,
        Strategy::DepthFirst(depth) if !is_initial => depth.into(),
        _ => 1,
    };
    let mut gatherer =
        Gatherer { model, depth, stop: &stop, ranges: known, waiting: Vec::new(), bytes: 0, fault: None };
    for (place, _) in model.range_roots() {
        gatherer.ranges.entry(place.to_owned()).or_default();
    }
    let guided = Guided::new(session, model, &options.silenced())?;
    let plan =
        trawl_explore::Options { checkpoint_every: None, lifo: false, keep_states: false, ..plan.clone() };
    let scratch = dir.path().join("ranges");
    // What an interrupted search left there has not been gathered from.
    let _ = fs::remove_dir_all(&scratch);
    let searched = RunDir::open(&scratch).map_err(Into::into).and_then(|scratch| {
        let mut relay = |_: &_| _ = stop.fetch_or(options.stop.load(SeqCst), SeqCst);
        let hooks = Hooks { progress: Some(&mut relay), violation: None, observer: Some(&mut gatherer) };
        trawl_explore::search(
            &guided,
            &scratch,
            &trawl_explore::Options { stop: stop.clone(), ..plan.clone() },
            hooks,
        )
    });
    let _ = fs::remove_dir_all(&scratch);
    // A fault that has ended this search will end the next one too.
    searched?;
    if let (Strategy::Simulation(simulation), false) = (strategy, is_initial) {
        let count = Some(simulation.walks.map_or(SAMPLED_WALKS, |walks| walks.min(SAMPLED_WALKS)));
        let walks =
            Walks { seed: session.copy.seed, depth: simulation.depth, count, rejection_is_deadlock: false };
        let shared = Mutex::new(&mut gatherer);
        let take = |_, walk: &Trace| {
            (1..).zip(&walk.steps).for_each(|(level, step)| lock(&shared).add(&step.state, level))
        };
        let plan = trawl_explore::Options { workers: 1, ..plan };
        trawl_explore::simulate(&guided, walks, &plan, None, Some(&take))?;
    }
    gatherer.evaluate();
    match gatherer.fault {
        _ if options.stop.load(SeqCst) => Err(Problem::new(Kind::Interrupted, "stopped")),
        Some(fault) => Err(session.problem(&fault)),
        None => Ok(gatherer.ranges),
    }
}

struct Gatherer<'a> {
    model: &'a TlaModel,
    /// The last level that it wants, and the flag that ends the search.
    depth: u64,
    stop: &'a AtomicBool,
    ranges: Ranges,
    /// States with their levels.
    waiting: Vec<(Vec<u8>, u64)>,
    bytes: usize,
    fault: Option<Fault>,
}

impl Gatherer<'_> {
    fn add(&mut self, state: &[u8], level: u64) {
        self.waiting.push((state.to_vec(), level));
        self.bytes += state.len() + size_of::<(Vec<u8>, u64)>();
        if self.bytes > WAITING_BYTES {
            self.evaluate();
        }
    }

    fn evaluate(&mut self) {
        let (states, ranges) = (std::mem::take(&mut self.waiting), &mut self.ranges);
        self.bytes = 0;
        let mut keep = |place: &str, value: Value| {
            let range = ranges.get_mut(place).expect("every set has a range");
            range.insert(value.to_string(), value);
            if range.len() <= MOST_VALUES {
                return Ok(());
            }
            let message = format!(
                "A temporal formula quantifies over the set at {place}, which has more than {MOST_VALUES} elements \
                 over all states."
            );
            Err(Box::new(Failure::new(FailureKind::Config(255), message, None)))
        };
        if self.fault.is_none() {
            self.fault = self.model.list_ranges(&states, &mut keep).err();
        }
        self.stop.fetch_or(self.fault.is_some(), SeqCst);
    }
}

impl Observer for Gatherer<'_> {
    fn state(&mut self, _: u128, state: &[u8], level: u64) {
        if level <= self.depth { self.add(state, level) } else { self.stop.store(true, SeqCst) }
    }

    fn edge(&mut self, _: u128, _: u128, _: u32, _: bool) {}
}
