//! Running ahead over narrow levels, and settling in the background, held against a plain search.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrand::Rng;
use trawl_explore::{Ending, Hooks, Options, Outcome, Progress, RunDir, Tuning, search};

use crate::fake_disk::{Failing, FakeDisk};
use crate::toy::{Bad, Toy};
use crate::{cramped, options, run, run_in_pieces, scratch};

fn ahead() -> Tuning {
    Tuning { run_ahead: Some(true), candidates: Some(1500), ..cramped(None) }
}

fn hash(state: u64, seed: u64) -> u64 {
    Rng::with_seed(state ^ seed << 20).u64(..)
}

/// A deep and narrow model. Its actions lead on, aside and back: always, now and then, or by turns.
fn narrow(random: &mut Rng) -> Toy {
    let (length, width) = (random.u64(100..300), random.u64(1..12));
    let kinds: Vec<_> = (0..random.usize(1..4)).map(|_| (random.u8(..7), random.u64(..))).collect();
    Toy::new(0..random.u64(1..=width), 1 + kinds.len() as u32, move |state, action| {
        let (at, lane) = (state / (2 * width), state % (2 * width));
        let Some((kind, seed)) = kinds.get(action as usize) else {
            return Some((at + 1) % length * 2 * width + lane % width);
        };
        let dice = hash(state, *seed);
        let (at, lane) = match kind {
            0 => (at, (lane + 1) % width),
            1 => (at / 2, lane % width),
            2 => (dice % (at + 1), dice / 7 % width),
            // Far back, and seldom to a lane that nothing else reaches.
            3 => (at / 3, lane % width + if dice.is_multiple_of(97) { width } else { 0 }),
            // A shortcut, which changes the depth of all that follows.
            4 => (if dice.is_multiple_of(301) { at + 9 } else { at / 2 }, lane % width),
            5 => (if at / 40 % 2 == 0 { at + 1 } else { at / 4 }, dice % width),
            _ => return dice.is_multiple_of(3).then_some(state / 5),
        };
        Some(at.min(length - 1) * 2 * width + lane)
    })
}

/// A narrow model that may have a fault, a constraint or a view.
fn any_model(random: &mut Rng) -> Toy {
    let mut toy = narrow(random);
    let states: Vec<_> = toy.naive().0.into_keys().collect();
    let late = states[random.usize(states.len() / 2..states.len())];
    match random.u8(..10) {
        0 => toy.invariant = Box::new(move |state| state != late),
        1 => toy.evaluates = Box::new(move |state| state != late),
        2 => (toy.step, toy.needs.step_checks) = (Box::new(move |from, _| from != late), true),
        3 => toy.admits = Box::new(|state| !hash(state, 1).is_multiple_of(50)),
        4 => toy.batch = 1,
        5 => toy.next = Box::new(move |state, action| (toy.next)(state, action).filter(|_| state != late)),
        // The members of a class have different successors, and some that the search never keeps are bad.
        6 | 7 => {
            (toy.view, toy.needs.merges_states) = (Box::new(|state| state / 2), true);
            let kept = toy.naive().0;
            toy.invariant = Box::new(move |state| kept.contains_key(&state) || !state.is_multiple_of(101));
        }
        _ => {}
    }
    toy
}

/// One worker decides which member of a class is kept, and which action finds a state first.
fn workers(toy: &Toy, random: &mut Rng) -> usize {
    if toy.needs.merges_states { 1 } else { random.usize(1..4) }
}

fn assert_same(toy: &Toy, found: &Outcome<Bad>, plain: &Outcome<Bad>, seed: u64) {
    let end = |outcome: &Outcome<Bad>| match &outcome.ending {
        Ending::Fault { fault, trace } => Some((Some(*fault), trace.steps.len(), toy.behaviour(trace).pop())),
        Ending::Deadlock { trace } => Some((None, trace.steps.len(), toy.behaviour(trace).pop())),
        ending => {
            assert_eq!(*ending, Ending::Complete);
            None
        }
    };
    assert_eq!(end(found), end(plain), "seed {seed}");
    // A level with a fault that is resumed expands the fault's parent twice.
    if end(plain).is_none() || found.progress.resumed.is_none() {
        let counts = |Progress { totals, widths, actions, .. }: &Progress| {
            let distinct: u64 = actions.iter().map(|counts| counts.distinct).sum();
            (
                *totals,
                widths.clone(),
                distinct,
                actions.iter().map(|counts| counts.generated).collect::<Vec<_>>(),
            )
        };
        assert_eq!(counts(&found.progress), counts(&plain.progress), "seed {seed}");
    }
}

/// `TRAWL_SEEDS` asks for a longer test.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..std::env::var("TRAWL_SEEDS").map_or(count, |count| count.parse().unwrap())
}

#[test]
fn running_ahead_gives_the_counts_coverage_and_traces_of_a_plain_search() {
    for seed in seeds(40) {
        let mut random = Rng::with_seed(seed);
        let toy = any_model(&mut random);
        let (plain, workers) = (run(&toy, &options(&toy, 1, Tuning::default())), workers(&toy, &mut random));
        let found = run(&toy, &options(&toy, workers, Tuning { table_states: Some(150), ..ahead() }));
        assert_same(&toy, &found, &plain, seed);
        if workers == 1 {
            assert_eq!((found.ending, found.progress.actions), (plain.ending, plain.progress.actions));
        }
    }
}

#[test]
fn stops_and_shortages_of_memory_change_nothing() {
    for seed in seeds(12) {
        let mut random = Rng::with_seed(1000 + seed);
        let mut toy = any_model(&mut random);
        let plain = run(&toy, &options(&toy, 1, Tuning::default()));
        // A shortage while a trace is built costs the trace.
        toy.shortages = (random.bool() && plain.ending == Ending::Complete).then_some(2000);
        let (found, _) = run_in_pieces(&toy, seed, 5000, |random| {
            let tuning = random.choice([ahead(), ahead(), ahead(), cramped(None), cramped(Some(false))]);
            options(&toy, workers(&toy, random), tuning.unwrap())
        });
        assert_same(&toy, &found, &plain, seed);
    }
}

#[test]
fn kills_and_power_cuts_change_nothing() {
    let mut resumed = 0;
    for seed in seeds(12) {
        let mut random = Rng::with_seed(2000 + seed);
        let toy = if seed % 4 == 0 { Toy::scatter(50) } else { any_model(&mut random) };
        let (plain, disk) = (run(&toy, &options(&toy, 1, Tuning::default())), FakeDisk::new());
        let tuning = Tuning { checkpoint_states: Some(150), candidates: Some(250), ..ahead() };
        let tuning = Tuning { table_states: Some(150), run_ahead: Some(seed % 4 > 0), ..tuning };
        let found = (1..).find_map(|kills| {
            let change = disk.state().changes + random.u64(1..60 * kills);
            disk.state().failing = Failing::From(change);
            let options = options(&toy, workers(&toy, &mut random), tuning);
            let outcome = search(&toy, &RunDir::on(disk.clone()), &options, Hooks::default());
            let is_whole = disk.state().changes < change;
            if random.bool() {
                disk.state().lose_power(&mut random);
            }
            is_whole.then(|| outcome.unwrap())
        });
        resumed += u64::from(found.as_ref().is_some_and(|found| found.progress.resumed.is_some()));
        assert_same(&toy, &found.unwrap(), &plain, seed);
    }
    assert!(resumed >= 8, "{resumed}");
}

#[test]
fn steps_back_are_learnt_and_no_report_runs_ahead() {
    let expansions = Arc::new(AtomicU64::new(0));
    let (mut toy, counter) = (Toy::corridor(3000, 10), expansions.clone());
    toy.evaluates = Box::new(move |_| counter.fetch_add(1, Relaxed) < u64::MAX);
    let (totals, mut reports) = (toy.naive().1, Vec::new());
    let mut report = |progress: &Progress| reports.push(progress.totals);
    let options = Options { progress_every: Duration::ZERO, ..options(&toy, 1, ahead()) };
    let (dir, hooks) = (scratch(), Hooks { progress: Some(&mut report), ..Hooks::default() });
    let outcome = search(&toy, &RunDir::open(dir.path()).unwrap(), &options, hooks).unwrap();
    assert_eq!(outcome.progress.totals, totals);
    // A key and a link take about 14 bytes here, and the queue would add 16 if it kept what is done.
    assert!(outcome.progress.disk < 20 * totals.distinct, "{}", outcome.progress.disk);
    // The model asks twice for each expansion.
    assert!(expansions.load(Relaxed) / 2 < totals.distinct * 5 / 4, "{expansions:?}");
    assert!(
        reports.is_sorted_by_key(|totals| totals.distinct)
            && reports.is_sorted_by_key(|totals| totals.generated)
    );
    assert!(reports.iter().all(|totals| totals.generated <= 10 + 3 * totals.distinct));
}
