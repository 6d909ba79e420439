//! The search on several hosts, which are threads here, with lines that fail on demand.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;
use trawl_explore::{Ending, Error, Hooks, Options, Outcome, Peers, RunDir, Tuning, deal, search_among};

use crate::toy::{Bad, Toy};
use crate::{cramped, options, run, run_in, scratch, tunings};

struct Lines {
    index: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Vec<Receiver<Vec<u8>>>,
    /// Messages that it sends before it dies.
    life: usize,
}

impl Peers for Lines {
    fn index(&self) -> usize {
        self.index
    }

    fn hosts(&self) -> usize {
        self.to.len()
    }

    fn exchange(&mut self, messages: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, Error> {
        let lost = || Error::HostLost { host: String::new(), why: String::new() };
        for (line, message) in self.to.iter().zip(messages) {
            self.life = self.life.checked_sub(1).ok_or_else(lost)?;
            let _ = line.send(message);
        }
        self.from.iter().map(|line| line.recv().map_err(|_| lost())).collect()
    }
}

pub fn dirs(hosts: usize) -> Vec<TempDir> {
    (0..hosts).map(|_| scratch()).collect()
}

/// `death` is a host and the messages that it gets to send.
pub fn run_all(
    toy: &Toy,
    dirs: &[TempDir],
    options: &Options,
    death: (usize, usize),
) -> Vec<Result<Outcome<Bad>, Error>> {
    let life = |index| if index == death.0 { death.1 } else { usize::MAX };
    let mut hosts: Vec<_> = (0..dirs.len())
        .map(|index| Lines { index, to: Vec::new(), from: Vec::new(), life: life(index) })
        .collect();
    for (from, to) in (0..dirs.len()).flat_map(|from| (0..dirs.len()).map(move |to| (from, to))) {
        let (sender, receiver) = channel();
        hosts[from].to.push(sender);
        hosts[to].from.push(receiver);
    }
    thread::scope(|scope| {
        let start = |(mut lines, dir): (Lines, &TempDir)| {
            let dir = RunDir::open(dir.path()).unwrap();
            scope.spawn(move || search_among(toy, Some(&mut lines), &dir, options, Hooks::default()))
        };
        let threads: Vec<_> = hosts.into_iter().zip(dirs).map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

pub const IMMORTAL: (usize, usize) = (0, usize::MAX);

pub fn agreed(toy: &Toy, dirs: &[TempDir], options: &Options) -> Outcome<Bad> {
    let all = run_all(toy, dirs, options, IMMORTAL);
    assert!(
        all.iter().all(Result::is_ok),
        "{:?}",
        all.iter().map(|each| each.as_ref().err()).collect::<Vec<_>>()
    );
    let mut all: Vec<_> = all.into_iter().flatten().collect();
    let first = all.remove(0);
    for other in all {
        assert_eq!((&other.ending, other.progress.totals), (&first.ending, first.progress.totals));
    }
    first
}

pub fn small(toy: &Toy, workers: usize, tuning: Tuning) -> Options {
    Options { memory: 1 << 30, progress_every: Duration::from_secs(9), ..options(toy, workers, tuning) }
}

/// Rounds end after each chunk, and hosts even out any work.
fn hasty(tuning: Tuning) -> Tuning {
    Tuning { round: Some(Duration::ZERO), ..tuning }
}

#[test]
fn counts_and_widths_are_those_of_one_machine() {
    for toy in [Toy::scatter(60), Toy::corridor(30, 50)] {
        let alone = run(&toy, &options(&toy, 1, Tuning::default())).progress;
        for (tuning, hosts) in tunings().into_iter().zip([4, 2, 3, 1]) {
            let Outcome { ending, progress } = agreed(&toy, &dirs(hosts), &small(&toy, 2, tuning));
            assert_eq!(
                (ending, progress.totals, &progress.widths),
                (Ending::Complete, toy.naive().1, &alone.widths)
            );
        }
    }
}

#[test]
fn every_kind_of_fault_has_a_shortest_trace() {
    let faulty: [fn(u64) -> Toy; 4] = [
        |bad| Toy { invariant: Box::new(move |state| state != bad), ..Toy::scatter(50) },
        |bad| Toy { evaluates: Box::new(move |state| state != bad), ..Toy::scatter(50) },
        |bad| Toy { step: Box::new(move |_, to| to != bad), ..Toy::scatter(50) },
        |bad| {
            Toy::new(0..1, 2, move |state, action| (state != bad).then_some((2 * state + action + 1) % 2500))
        },
    ];
    for (toy, tuning) in
        faulty.iter().flat_map(|toy| [0, 7, 1234].map(toy)).zip(tunings().into_iter().cycle())
    {
        let shape = |ending| match ending {
            Ending::Fault { fault, trace } => (Some(fault), toy.behaviour(&trace).len()),
            Ending::Deadlock { trace } => (None, toy.behaviour(&trace).len()),
            _ => (None, 0),
        };
        let alone = run(&toy, &options(&toy, 1, Tuning::default())).ending;
        assert_eq!(shape(agreed(&toy, &dirs(3), &small(&toy, 1, hasty(tuning))).ending), shape(alone));
    }
}

#[test]
fn a_host_may_die_after_any_message() {
    let (toy, mut resumed) = (Toy::scatter(24), 0);
    let options = small(&toy, 1, Tuning { checkpoint_states: Some(30), table_states: None, ..cramped(None) });
    for life in 0..150 {
        let dirs = dirs(3);
        for death in [(life % 3, life), (life % 2, life / 3)] {
            let outcomes = run_all(&toy, &dirs, &options, death);
            assert!(outcomes.iter().all(|outcome| matches!(outcome, Ok(_) | Err(Error::HostLost { .. }))));
        }
        let Outcome { ending, progress } = agreed(&toy, &dirs, &options);
        assert_eq!((ending, progress.totals), (Ending::Complete, toy.naive().1), "after {life} messages");
        resumed += usize::from(progress.resumed_at() > 0);
    }
    assert!(resumed > 30);
}

#[test]
fn a_stopped_run_is_dealt_to_any_number_of_hosts() {
    let open =
        |dirs: &[TempDir]| dirs.iter().map(|dir| RunDir::open(dir.path()).unwrap()).collect::<Vec<_>>();
    let (states, totals) = Toy::scatter(70).naive();
    let (&deepest, &depth) = states.iter().max_by_key(|(_, level)| **level).unwrap();
    for (round, tuning) in tunings().into_iter().cycle().take(8).enumerate() {
        let toy = Toy { invariant: Box::new(move |state| round < 4 || state != deepest), ..Toy::scatter(70) };
        let (options, mut old) = (small(&toy, 1, tuning), dirs(3));
        for hosts in [2, 4, 1] {
            toy.light_fuse(1500 + 397 * round as i64);
            assert_eq!(agreed(&toy, &old, &options).ending, Ending::Stopped);
            toy.light_fuse(0);
            let new = dirs(hosts);
            deal(&toy, &open(&old), &open(&new), &options).unwrap();
            old = new;
        }
        let Outcome { ending, progress } = run_in(&old[0], &toy, &options).unwrap();
        assert!(progress.resumed_at() > 0);
        match ending {
            Ending::Fault { trace, .. } => {
                assert_eq!((round >= 4, toy.behaviour(&trace).len() as u64), (true, depth))
            }
            ending => assert_eq!((round < 4, ending, progress.totals), (true, Ending::Complete, totals)),
        }
    }
}

/// Stops fall while questions are open, answers are given in part, tickets wait and chunks move.
#[test]
fn no_state_is_lost_or_expanded_twice_whenever_hosts_stop() {
    let open =
        |dirs: &[TempDir]| dirs.iter().map(|dir| RunDir::open(dir.path()).unwrap()).collect::<Vec<_>>();
    let (states, totals) = Toy::scatter(50).naive();
    let (&deepest, &depth) = states.iter().max_by_key(|(_, level)| **level).unwrap();
    for (seed, tuning) in (0..16).zip(tunings().into_iter().cycle()) {
        let (mut random, is_faulty) = (fastrand::Rng::with_seed(seed), seed >= 12);
        let toy = Toy {
            invariant: Box::new(move |state| !is_faulty || state != deepest),
            shortages: (seed / 4 == 1).then_some(2000),
            batch: if seed / 4 == 2 { 2 } else { usize::MAX },
            ..Toy::scatter(50)
        };
        let mut hosts = dirs(3);
        let Outcome { ending, progress } = loop {
            let options = small(&toy, random.usize(1..3), hasty(tuning));
            toy.light_fuse(random.i64(100..4000));
            let outcome = agreed(&toy, &hosts, &options);
            toy.light_fuse(0);
            if outcome.ending != Ending::Stopped {
                break outcome;
            } else if toy.shortages.is_none() && random.u8(..3) == 0 {
                let new = dirs(random.usize(1..5));
                deal(&toy, &open(&hosts), &open(&new), &options).unwrap();
                hosts = new;
            }
        };
        match ending {
            Ending::Fault { trace, .. } => {
                assert_eq!((is_faulty, toy.behaviour(&trace).len() as u64), (true, depth), "seed {seed}")
            }
            ending => {
                assert_eq!(
                    (is_faulty, ending, progress.totals),
                    (false, Ending::Complete, totals),
                    "seed {seed}"
                )
            }
        }
    }
}

#[test]
fn every_host_gets_work_though_one_has_the_initial_state() {
    let (expanded, scatter) = (Arc::new(Mutex::new(HashMap::<_, HashSet<_>>::new())), Toy::scatter(60));
    let by_host = expanded.clone();
    let toy = Toy::new(0..1, 3, move |state, action| {
        by_host.lock().unwrap().entry(thread::current().id()).or_default().insert(state);
        (scatter.next)(state, action)
    });
    let totals = agreed(&toy, &dirs(3), &small(&toy, 1, hasty(cramped(Some(true))))).progress.totals;
    let counts: Vec<_> = expanded.lock().unwrap().values().map(|states| states.len() as u64).collect();
    assert_eq!((counts.len(), counts.iter().sum()), (3, totals.distinct));
}

/// The host that finds a state checks it before it knows whether it is new.
#[test]
fn a_bad_state_does_not_count_if_its_class_is_old() {
    let next = |state, action| match (state, action) {
        (1000.., _) => None,
        (_, 0) => (state < 200).then_some(state + 1),
        _ => Some(1000 + state / 2),
    };
    let mut toy = Toy::new(0..1, 2, next);
    (toy.view, toy.invariant) = (Box::new(|state| state % 1000), Box::new(|state| state < 1000));
    toy.needs.merges_states = true;
    let Outcome { ending, progress } = agreed(&toy, &dirs(4), &small(&toy, 1, Tuning::default()));
    assert_eq!((ending, progress.totals), (Ending::Complete, toy.naive().1));
}

#[test]
fn a_run_that_began_on_one_host_ends_on_several() {
    let open =
        |dirs: &[TempDir]| dirs.iter().map(|dir| RunDir::open(dir.path()).unwrap()).collect::<Vec<_>>();
    let (states, totals) = Toy::scatter(70).naive();
    let (&deepest, &depth) = states.iter().max_by_key(|(_, level)| **level).unwrap();
    for (round, tuning) in tunings().into_iter().cycle().take(8).enumerate() {
        let toy = Toy { invariant: Box::new(move |state| round < 4 || state != deepest), ..Toy::scatter(70) };
        let (options, mut old) = (small(&toy, 2, tuning), dirs(1));
        toy.light_fuse(40 + 900 * round as i64);
        assert_eq!(run_in(&old[0], &toy, &options).unwrap().ending, Ending::Stopped);
        for (hosts, calls) in [(3, 1500), (2, 0)] {
            toy.light_fuse(0);
            let new = dirs(hosts);
            deal(&toy, &open(&old), &open(&new), &options).unwrap();
            toy.light_fuse(calls);
            let Outcome { ending, progress } = agreed(&toy, &new, &options);
            match ending {
                Ending::Fault { trace, .. } => {
                    assert_eq!((round >= 4, toy.behaviour(&trace).len() as u64), (true, depth))
                }
                ending if calls > 0 => assert_eq!(ending, Ending::Stopped),
                ending => assert_eq!((round < 4, ending, progress.totals), (true, Ending::Complete, totals)),
            }
            old = new;
        }
    }
}

#[test]
fn a_host_without_the_checkpoint_is_named() {
    let (toy, mut dirs) = (Toy::scatter(70), dirs(2));
    let options = small(&toy, 1, Tuning::default());
    toy.light_fuse(2000);
    agreed(&toy, &dirs, &options);
    toy.light_fuse(0);
    assert!(matches!(run_in(&dirs[1], &toy, &options), Err(Error::OtherHost { index: 1, hosts: 2 })));
    dirs[1] = scratch();
    for outcome in run_all(&toy, &dirs, &options, IMMORTAL) {
        assert!(matches!(outcome, Err(Error::Disagreement { holder: 0, other: 1 })));
    }
}
