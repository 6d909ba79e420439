//! Liveness against a naive checker, and on graphs that are paged, cut short and resumed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use trawl_explore::Formula::{Always, And, Constant, Eventually, Fair, Not, Or, State, Step};
use trawl_explore::{
    Ending, Error, Fairness, Formula, Hooks, Liveness, Notice, Options, Phase, Progress, Property, RunDir,
    Trace, Tuning, Walks, deepen, search, simulate,
};

use crate::fake_disk::{Failing, FakeDisk};
use crate::hosts::{IMMORTAL, dirs, run_all};
use crate::toy::{Bad, Toy};
use crate::{cramped, options, run, run_in, run_in_pieces, scratch};

/// A step: where it starts and ends, the atoms of its first state, and its own.
#[derive(Clone, Copy)]
struct Edge(u64, u64, u64, u64);

fn spell_out(formula: &Formula) -> Formula {
    let often = |inner| Always(Eventually(Box::new(inner)).into());
    match formula {
        Fair(Fairness { strong, enabled, taken }) => match (Not(State(*enabled).into()), Step(*taken)) {
            (disabled, taken) if *strong => {
                Or(vec![Eventually(Always(disabled.into()).into()), often(taken)])
            }
            (disabled, taken) => often(Or(vec![disabled, taken])),
        },
        Not(inner) => Not(spell_out(inner).into()),
        Always(inner) => Always(spell_out(inner).into()),
        Eventually(inner) => Eventually(spell_out(inner).into()),
        And(parts) => And(parts.iter().map(spell_out).collect()),
        Or(parts) => Or(parts.iter().map(spell_out).collect()),
        atom => atom.clone(),
    }
}

/// For each temporal operator in turn: whether it holds now, and whether nothing is owed for it.
#[derive(Default)]
struct Operators {
    count: u32,
    holding: u64,
    settled: u64,
}

/// `later` guesses which temporal operators hold from the next state on.
fn truth(formula: &Formula, edge: Edge, later: u64, operators: &mut Operators) -> bool {
    match formula {
        Constant(truth) => *truth,
        State(atom) => edge.2 >> atom & 1 == 1,
        Step(atom) => edge.3 >> atom & 1 == 1,
        Fair(_) => unreachable!(),
        Not(inner) => !truth(inner, edge, later, operators),
        And(parts) => parts.iter().fold(true, |all, part| truth(part, edge, later, operators) & all),
        Or(parts) => parts.iter().fold(false, |any, part| truth(part, edge, later, operators) | any),
        Always(inner) | Eventually(inner) => {
            let (now, bit) = (truth(inner, edge, later, operators), 1 << operators.count);
            let holds =
                if matches!(formula, Always(_)) { now && later & bit != 0 } else { now || later & bit != 0 };
            operators.count += 1;
            operators.holding |= if holds { bit } else { 0 };
            operators.settled |= if holds == now { bit } else { 0 };
            holds
        }
    }
}

fn operators(formula: &Formula) -> u32 {
    let mut operators = Operators::default();
    truth(&spell_out(formula), Edge(0, 0, 0, 0), 0, &mut operators);
    operators.count
}

/// Whether some fair behaviour satisfies the formula: every guess is tried at every step, and the
/// steps from which the promises cannot be kept again and again are removed until none is left to remove.
fn satisfiable(edges: &[Edge], initial: &[u64], fairness: &[Fairness], formula: &Formula) -> bool {
    let (count, formula) = (operators(formula), spell_out(formula));
    let (mut steps, mut reached) = (Vec::new(), BTreeSet::new());
    for (edge, later) in edges.iter().flat_map(|edge| (0..1 << count).map(move |later| (*edge, later))) {
        let mut now = Operators::default();
        if truth(&formula, edge, later, &mut now) && initial.contains(&edge.0) {
            reached.insert((edge.1, later));
        }
        steps.push(((edge.0, now.holding), (edge.1, later), edge, now.settled));
    }
    while let more @ [_, ..] = &steps
        .iter()
        .filter(|step| reached.contains(&step.0) && !reached.contains(&step.1))
        .collect::<Vec<_>>()[..]
    {
        reached.extend(more.iter().map(|step| step.1));
    }
    steps.retain(|step| reached.contains(&step.0));
    // A strong condition is met by never being enabled in the end, or else by being taken.
    (0..1 << fairness.len()).any(|avoided: usize| {
        let (mut steps, enabled) =
            (steps.clone(), |edge: Edge, at: usize| edge.2 >> fairness[at].enabled & 1 == 1);
        steps.retain(|step| (0..fairness.len()).all(|at| avoided >> at & 1 == 0 || !enabled(step.2, at)));
        let meets = |edge: Edge, settled: u64, promise: usize| match fairness.get(promise) {
            Some(_) if avoided >> promise & 1 == 1 => true,
            Some(fair) => edge.3 >> fair.taken & 1 == 1 || !(fair.strong || enabled(edge, promise)),
            None => !(!settled << fairness.len() & ((1 << count) - 1) << fairness.len()) >> promise & 1 == 1,
        };
        loop {
            let before = steps.len();
            for promise in 0..=fairness.len() + count as usize {
                let mut leading: BTreeSet<_> =
                    steps.iter().filter(|s| meets(s.2, s.3, promise)).map(|s| s.0).collect();
                while steps.iter().filter(|step| leading.contains(&step.1) && leading.insert(step.0)).count()
                    > 0
                {}
                steps.retain(|step| leading.contains(&step.1));
            }
            if steps.len() == before {
                return before > 0;
            }
        }
    })
}

fn edge(toy: &Toy, from: u64, to: u64) -> Edge {
    Edge(from, to, (toy.state_atoms)(from), (toy.step_atoms)(from, to))
}

/// What a behaviour satisfies that violates the property, or with `None` any behaviour of the specification.
fn violation(liveness: &Liveness, property: Option<usize>) -> Formula {
    let violated = property.map(|at| Not(liveness.properties[at].formula.clone().into()));
    And(violated.into_iter().chain(liveness.assumed.clone()).collect())
}

fn assert_violates(toy: &Toy, property: usize, trace: &Trace) {
    let (states, (back, action), liveness) =
        (toy.behaviour(trace), trace.back_to.unwrap(), toy.liveness.as_ref().unwrap());
    let last = states.len() - 1;
    match action {
        Some(action) => assert_eq!((toy.next)(states[last], action.into()), Some(states[back])),
        None => assert_eq!(back, last),
    }
    let place = |at: usize| {
        let next = if at == last { back } else { at + 1 };
        let Edge(_, _, state, step) = edge(toy, states[at], states[next]);
        Edge(at as u64, next as u64, state, step)
    };
    let edges: Vec<_> = (0..=last).map(place).collect();
    assert!(
        satisfiable(&edges, &[0], &liveness.fairness, &violation(liveness, Some(property))),
        "{states:?} {back}"
    );
}

fn random_fairness(random: &mut Rng) -> Fairness {
    Fairness { strong: random.bool(), enabled: random.u32(..4), taken: random.u32(..3) }
}

fn random_formula(random: &mut Rng, depth: u32) -> Formula {
    let kind = if depth == 0 { 0 } else { random.u32(..13) };
    let (fairness, atom) = (random_fairness(random), State(random.u32(..4)));
    let mut inner = || random_formula(random, depth - 1);
    match kind {
        0 => atom,
        12 => Eventually(Step(fairness.taken).into()),
        1 => Fair(fairness),
        2 => Always(Eventually(Step(fairness.taken).into()).into()),
        3 => Always(Or(vec![Not(atom.into()), Eventually(inner().into())]).into()),
        4 | 5 => Not(inner().into()),
        6 | 7 => Always(inner().into()),
        8 | 9 => Eventually(inner().into()),
        10 => And(vec![inner(), inner()]),
        _ => Or(vec![inner(), inner()]),
    }
}

fn small_formula(random: &mut Rng, most: u32) -> Formula {
    std::iter::repeat_with(|| random_formula(random, 4)).find(|formula| operators(formula) <= most).unwrap()
}

/// A graph of up to `most` states with up to three steps from each, and four state atoms.
pub fn random_toy(random: &mut Rng, most: u64) -> Toy {
    let states = random.u64(1..=most);
    let mut steps = BTreeMap::new();
    for key in (0..states).flat_map(|state| (0..3).map(move |action| (state, action))) {
        steps.extend((random.u8(..5) < 3).then(|| (key, random.u64(..states))));
    }
    let (atoms, seed): (Vec<_>, _) = ((0..states).map(|_| random.u64(..16)).collect(), random.u64(..));
    Toy {
        state_atoms: Box::new(move |state| atoms[state as usize]),
        step_atoms: Box::new(
            move |from, to| if from == to { 0 } else { Rng::with_seed(seed ^ from << 20 ^ to).u64(..8) },
        ),
        ..Toy::new(0..random.u64(1..=states.min(2)), 3, move |state, action| {
            steps.get(&(state, action)).copied()
        })
    }
}

fn with_random_liveness(mut toy: Toy, random: &mut Rng) -> Toy {
    let property = |random: &mut Rng| Property { name: "P".into(), formula: small_formula(random, 4) };
    toy.liveness = Some(Liveness {
        state_atoms: 4,
        step_atoms: 3,
        fairness: (0..random.u8(..4)).map(|_| random_fairness(random)).collect(),
        assumed: (0..random.u8(..4) / 3).map(|_| small_formula(random, 2)).collect(),
        properties: (0..random.u8(1..3)).map(|_| property(random)).collect(),
    });
    toy
}

/// Sizes with which a few states are joined through slices, and paged.
pub fn paged() -> Tuning {
    Tuning { analysis_bytes: Some(100), chunk_states: Some(2), buffer_bytes: Some(256), ..Tuning::default() }
}

/// Has a few states searched by all threads.
fn roomy() -> Tuning {
    Tuning { analysis_bytes: Some(1 << 24), ..Tuning::default() }
}

fn lenient(toy: &Toy, workers: usize, tuning: Tuning) -> Options {
    Options { check_deadlock: false, early_liveness: false, ..options(toy, workers, tuning) }
}

fn violated(toy: &Toy, ending: &Ending<Bad>) -> Option<usize> {
    match ending {
        Ending::Complete => None,
        Ending::Liveness { property, trace } => {
            Some(*property).inspect(|at| assert_violates(toy, *at, trace))
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn random_graphs_and_formulas_agree_with_a_naive_checker() {
    let (mut verdicts, mut missed) = ([0; 3], 0);
    for seed in 0..2000 {
        let mut random = Rng::with_seed(seed);
        let toy = with_random_liveness(random_toy(&mut random, 7), &mut random);
        let (liveness, initial) = (toy.liveness.as_ref().unwrap(), Vec::from_iter(toy.initial.clone()));
        let from = |state| toy.successors(state).map(|step| step.1).chain([state]).map(move |to| (state, to));
        let edges: Vec<_> =
            toy.naive().0.into_keys().flat_map(from).map(|(from, to)| edge(&toy, from, to)).collect();
        let matches =
            |property| satisfiable(&edges, &initial, &liveness.fairness, &violation(liveness, property));
        let expected = (0..liveness.properties.len()).find(|at| matches(Some(*at)));
        let vacuous = expected.is_none() && !matches(None);
        for tuning in [roomy(), paged()] {
            let outcome = run(&toy, &lenient(&toy, 2, tuning));
            assert_eq!(violated(&toy, &outcome.ending), expected, "seed {seed}");
            assert_eq!(matches!(outcome.progress.notices[..], [Notice::Warning(_)]), vacuous, "seed {seed}");
        }
        let options = lenient(&toy, 2, Tuning::default());
        let deepened = deepen(&toy, 9, &options, None).unwrap();
        assert_eq!(violated(&toy, &deepened.ending), expected, "seed {seed}");
        assert_eq!(deepened.progress.notices.len(), usize::from(vacuous), "seed {seed}");
        let walks = Walks { seed, depth: 40, count: Some(8), rejection_is_deadlock: false };
        match simulate(&toy, walks, &options, None, None).unwrap().ending {
            Ending::Bounded => missed += u32::from(expected.is_some()),
            ending => assert!(violated(&toy, &ending) >= expected && expected.is_some(), "seed {seed}"),
        }
        let early = Tuning { early_after: Some(Duration::ZERO), ..Tuning::default() };
        let outcome = run(&toy, &Options { early_liveness: true, ..lenient(&toy, 1, early) });
        assert_eq!(violated(&toy, &outcome.ending).is_some(), expected.is_some(), "seed {seed}");
        verdicts[usize::from(expected.is_none()) + usize::from(vacuous)] += 1;
    }
    assert!(verdicts.iter().all(|count| *count > 100), "{verdicts:?}");
    assert!(missed < verdicts[0] / 10, "walks missed {missed} of {verdicts:?}");
}

#[test]
fn larger_graphs_give_one_verdict_however_they_are_cut_up() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let toy = with_random_liveness(random_toy(&mut random, 400), &mut random);
        let expected = violated(&toy, &run(&toy, &lenient(&toy, 1, Tuning::default())).ending);
        assert_eq!(violated(&toy, &run(&toy, &lenient(&toy, 4, roomy())).ending), expected, "seed {seed}");
        let tuning = Tuning { analysis_bytes: Some(3000), table_states: Some(100), ..cramped(Some(true)) };
        let (outcome, _) =
            run_in_pieces(&toy, seed, 1500, |random| lenient(&toy, random.usize(1..3), tuning));
        assert_eq!(violated(&toy, &outcome.ending), expected, "seed {seed}");
    }
}

/// Levels of `width` states in rings, with fairness to go forward and the promise to arrive.
fn arriving(length: u64, width: u64, loops: bool) -> Toy {
    let next = move |state: u64, action| match (action, state / width, state % width) {
        (0, at, _) => (at + 1 < length).then_some(state + width),
        (1, at, lane) => Some(at * width + (lane + 1) % width),
        (_, at, lane) => (loops && at == length - 2).then_some(lane),
    };
    let arrives = Property { name: "Arrives".into(), formula: Eventually(State(0).into()) };
    let fairness = vec![Fairness { strong: false, enabled: 1, taken: 0 }];
    Toy {
        state_atoms: Box::new(move |state| if state / width == length - 1 { 1 } else { 2 }),
        step_atoms: Box::new(move |from, to| u64::from(to == from + width)),
        liveness: Some(Liveness {
            state_atoms: 2,
            step_atoms: 1,
            fairness,
            assumed: vec![],
            properties: vec![arrives],
        }),
        ..Toy::new(0..width, 3, next)
    }
}

#[test]
fn a_lasso_is_short() {
    let mut toy = arriving(30, 500, true);
    let Ending::Liveness { trace, .. } = run(&toy, &lenient(&toy, 2, Tuning::default())).ending else {
        panic!()
    };
    assert_eq!((trace.steps.len(), trace.back_to), (29, Some((0, Some(2)))));
    toy.liveness.as_mut().unwrap().fairness.clear();
    let Ending::Liveness { trace, .. } = run(&toy, &lenient(&toy, 2, Tuning::default())).ending else {
        panic!()
    };
    assert_eq!((trace.steps.len(), trace.back_to), (1, Some((0, None))));
}

#[test]
fn properties_are_searched_side_by_side_and_the_first_violated_is_named() {
    let mut toy = arriving(40, 500, false);
    let properties = &mut toy.liveness.as_mut().unwrap().properties;
    let never = Property { name: "Never".into(), formula: Always(Eventually(State(1).into()).into()) };
    *properties = vec![properties[0].clone(), properties[0].clone(), never.clone(), never];
    assert_eq!(violated(&toy, &run(&toy, &lenient(&toy, 3, Tuning::default())).ending), Some(2));
}

#[test]
fn an_early_check_finds_a_violation_in_an_endless_graph() {
    let mut toy = arriving(1 << 40, 3, false);
    toy.liveness.as_mut().unwrap().fairness.clear();
    let tuning = Tuning { early_after: Some(Duration::from_millis(5)), ..Tuning::default() };
    assert_eq!(violated(&toy, &run(&toy, &options(&toy, 2, tuning)).ending), Some(0));
}

#[test]
fn a_crash_in_any_phase_changes_no_verdict() {
    for (loops, workers) in [(false, 1), (true, 1), (false, 2), (true, 2)] {
        let toy = arriving(9, 8, loops);
        let tuning = Tuning { analysis_bytes: Some(1500), checkpoint_states: Some(25), ..paged() };
        let (options, whole) = (lenient(&toy, workers, tuning), FakeDisk::new());
        search(&toy, &RunDir::on(whole.clone()), &options, Hooks::default()).unwrap();
        let (changes, mut in_analysis) = (whole.state().changes, 0);
        for change in (1..changes).step_by(3) {
            let disk = FakeDisk::new();
            disk.state().failing = Failing::From(change);
            search(&toy, &RunDir::on(disk.clone()), &options, Hooks::default()).map(drop).unwrap_or_default();
            disk.state().lose_power(&mut Rng::with_seed(change));
            disk.state().failing = Failing::Never;
            let mut first = None;
            let mut progress = |progress: &Progress| first = first.or(Some(progress.phase));
            let hooks = Hooks { progress: Some(&mut progress), ..Hooks::default() };
            let outcome = search(&toy, &RunDir::on(disk), &options, hooks).unwrap();
            assert_eq!(violated(&toy, &outcome.ending), loops.then_some(0), "change {change}");
            in_analysis += u32::from(first == Some(Phase::Analysing));
        }
        assert!(in_analysis > 5);
    }
}

#[test]
fn a_cluster_resumes_its_analysis() {
    for loops in [false, true] {
        let (toy, dirs) = (arriving(9, 8, loops), dirs(2));
        let options = lenient(&toy, 2, Tuning { checkpoint_states: Some(10), ..roomy() });
        let checkpoints = |host: usize, all: &[Result<trawl_explore::Outcome<Bad>, Error>]| {
            assert_eq!(violated(&toy, &all[host].as_ref().unwrap().ending), loops.then_some(0));
            all[host].as_ref().unwrap().progress.checkpoints
        };
        let first = run_all(&toy, &dirs, &options, IMMORTAL);
        let in_analysis = checkpoints(0, &first) - checkpoints(1, &first);
        // The directories keep host 0's last checkpoint, as if it had been killed at the end.
        let again = run_all(&toy, &dirs, &options, IMMORTAL);
        assert!(in_analysis > 3 && checkpoints(1, &again) == 1);
        assert!(checkpoints(0, &again) - 1 < in_analysis);
    }
}

#[test]
fn a_depth_first_search_under_a_view_gives_no_pass() {
    let toy = counter(4, 4, Eventually(State(0).into()));
    let outcome = deepen(&toy, 9, &lenient(&toy, 1, Tuning::default()), None).unwrap();
    assert_eq!((outcome.ending, outcome.progress.notices.len()), (Ending::Bounded, 1));
}

#[test]
fn the_analysis_of_a_long_run_begins_with_a_checkpoint() {
    let (toy, dir) = (arriving(9, 8, false), scratch());
    let options = Options { checkpoint_every: None, ..lenient(&toy, 1, Tuning::default()) };
    assert_eq!(run(&toy, &options).progress.checkpoints, 0);
    toy.light_fuse(20);
    assert_eq!(run_in(&dir, &toy, &options).unwrap().ending, Ending::Stopped);
    toy.light_fuse(0);
    let outcome = run_in(&dir, &toy, &options).unwrap();
    assert_eq!((outcome.ending, outcome.progress.checkpoints), (Ending::Complete, 1));
}

#[test]
fn thousands_of_fairness_conditions_are_no_tableau() {
    let mut toy = arriving(5, 3, true);
    let idle = (2..3000)
        .flat_map(|atom| [false, true].map(|strong| Fairness { strong, enabled: atom, taken: atom }));
    let liveness = toy.liveness.as_mut().unwrap();
    (liveness.state_atoms, liveness.step_atoms) = (3000, 3000);
    liveness.fairness.extend(idle);
    assert!(matches!(run(&toy, &lenient(&toy, 1, Tuning::default())).ending, Ending::Liveness { .. }));
}

/// Hides a formula among conjuncts that say nothing, but whose whole tableau is huge.
fn padded(toy: Toy) -> Toy {
    let Toy { state_atoms, mut liveness, .. } = toy;
    let all = liveness.as_mut().unwrap();
    all.assumed.extend((4..44).map(|atom| Eventually(State(atom).into())));
    all.state_atoms = 44;
    Toy { state_atoms: Box::new(move |state| state_atoms(state) | ((1 << 40) - 1) << 4), liveness, ..toy }
}

#[test]
fn a_tableau_that_is_built_for_the_graph_gives_the_same_verdicts() {
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let toy = with_random_liveness(random_toy(&mut random, 12), &mut random);
        let expected = violated(&toy, &run(&toy, &lenient(&toy, 1, Tuning::default())).ending);
        let (mut toy, tuning) = (padded(toy), [roomy(), paged()][seed as usize % 2]);
        let ending = run(&toy, &lenient(&toy, 2, tuning)).ending;
        toy.liveness
            .as_mut()
            .unwrap()
            .assumed
            .retain(|each| !matches!(each, Eventually(atom) if **atom >= State(4) && **atom < Step(0)));
        assert_eq!(violated(&toy, &ending), expected, "seed {seed}");
    }
}

#[test]
fn many_conjuncts_do_not_multiply() {
    // Nothing but the assumptions makes the counter go on, so each of them is needed.
    let leads_to = |at| Always(Or(vec![Not(State(at).into()), Eventually(State(at + 1).into())]).into());
    for left_out in [None, Some(37)] {
        let mut toy = Toy { state_atoms: Box::new(|state| 1 << state), ..arriving(60, 1, false) };
        let liveness = toy.liveness.as_mut().unwrap();
        (liveness.state_atoms, liveness.fairness) = (60, Vec::new());
        liveness.assumed = (0..59).filter(|at| Some(*at) != left_out).map(leads_to).collect();
        liveness.properties[0].formula = Eventually(State(59).into());
        let stuck_at = match run(&toy, &lenient(&toy, 1, Tuning::default())).ending {
            Ending::Liveness { trace, .. } => toy.behaviour(&trace).pop(),
            _ => None,
        };
        assert_eq!(stuck_at, left_out.map(u64::from));
    }
}

#[test]
fn an_automaton_that_outgrows_the_memory_is_refused() {
    // The atoms can be met in any order, so any subset of them may be owed.
    let next = Box::new(|state, action| Some((3 * state + action) % 729));
    let mut toy = Toy { next, state_atoms: Box::new(|state| 1 << (state % 40)), ..arriving(1, 1, false) };
    let liveness = toy.liveness.as_mut().unwrap();
    (liveness.state_atoms, liveness.assumed) =
        (40, (1..40).map(|atom| Eventually(State(atom).into())).collect());
    liveness.properties[0].formula = Constant(false);
    assert!(matches!(run_in(&scratch(), &toy, &lenient(&toy, 1, roomy())), Err(Error::FormulaTooLarge(_))));
}

#[test]
fn threads_share_the_spans_of_a_paged_graph() {
    for loops in [false, true] {
        let toy = arriving(200, 100, loops);
        let tuning = Tuning { analysis_bytes: Some(60_000), ..Tuning::default() };
        let ending = run(&toy, &lenient(&toy, 3, tuning)).ending;
        assert_eq!(matches!(ending, Ending::Liveness { .. }), loops);
    }
}

/// A fair counter up to `end`, of which the view keeps the parity. State atom 0 says that it is at `goal`.
fn counter(end: u64, goal: u64, formula: Formula) -> Toy {
    let mut toy = Toy {
        next: Box::new(move |state, action| (action == 0 && state < end).then_some(state + 1)),
        view: Box::new(|state| state % 2),
        state_atoms: Box::new(move |state| u64::from(state == goal) | u64::from(state < end) << 1),
        ..arriving(9, 1, false)
    };
    (toy.liveness.as_mut().unwrap().properties[0].formula, toy.needs.merges_states) = (formula, true);
    toy
}

fn is_refused(toy: &Toy) -> bool {
    let options = lenient(toy, 1, Tuning::default());
    let is_refusal = |outcome: &_| matches!(outcome, Err(Error::UnsoundView(_)));
    let refused = is_refusal(&run_in(&scratch(), toy, &options));
    assert!(run_all(toy, &dirs(2), &options, IMMORTAL).iter().all(|outcome| is_refusal(outcome) == refused));
    refused
}

#[test]
fn a_cycle_that_only_a_view_makes_is_refused() {
    for end in [3, 4, 1000] {
        assert!(is_refused(&counter(end, end, Eventually(State(0).into()))), "{end}");
    }
}

#[test]
fn a_pass_that_only_a_view_gives_is_refused() {
    for goal in [2, 3, 1000] {
        assert!(is_refused(&counter(u64::MAX, goal, Always(Not(State(0).into()).into()))), "{goal}");
    }
    // The atoms agree. Only a merged state has the step to the class in which the property fails.
    let toy = Toy {
        next: Box::new(|state, action| {
            [Some(state + 1), (state == 700).then_some(1 << 40), None][action as usize]
        }),
        view: Box::new(|state| state % 2 + (state >> 40 << 1)),
        ..counter(u64::MAX, 1 << 40, Always(Not(State(0).into()).into()))
    };
    assert!(is_refused(&toy));
}

#[test]
fn a_view_may_hide_a_clock() {
    let never = counter(u64::MAX, u64::MAX, Always(Not(State(0).into()).into()));
    assert_eq!(run(&never, &lenient(&never, 1, Tuning::default())).ending, Ending::Complete);
    let toy = counter(u64::MAX, u64::MAX, Eventually(State(0).into()));
    let Ending::Liveness { trace, .. } = run(&toy, &lenient(&toy, 1, Tuning::default())).ending else {
        panic!()
    };
    assert_eq!((toy.behaviour(&trace), trace.back_to), (vec![0, 1], Some((0, Some(0)))));
}

#[test]
fn a_lasso_under_a_view_is_unrolled_until_a_state_repeats() {
    let toy = Toy {
        next: Box::new(|state, action| (action == 0).then_some(if state == 8 { 3 } else { state + 1 })),
        step_atoms: Box::new(|from, to| u64::from(from != to)),
        ..counter(u64::MAX, u64::MAX, Eventually(State(0).into()))
    };
    let outcome = run(&toy, &lenient(&toy, 1, Tuning::default()));
    assert_eq!(violated(&toy, &outcome.ending), Some(0));
    let Ending::Liveness { trace, .. } = outcome.ending else { panic!() };
    assert_eq!((trace.steps.len(), trace.back_to), (9, Some((3, Some(0)))));
}

#[test]
fn streamed_successors_and_shortages_change_no_verdict() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut toy = with_random_liveness(random_toy(&mut random, 30), &mut random);
        let expected = violated(&toy, &run(&toy, &lenient(&toy, 1, Tuning::default())).ending);
        (toy.batch, toy.shortages) = (1, expected.is_none().then_some(60));
        assert_eq!(violated(&toy, &run(&toy, &lenient(&toy, 2, Tuning::default())).ending), expected);
    }
}
