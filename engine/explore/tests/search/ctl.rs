//! CTL against its definition by fixed points, over models and over Kripke structures.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;
use trawl_explore::ctl::{self, Kripke, NamedPath, Query};
use trawl_explore::{Hooks, Options, RunDir, Tuning};

use crate::fake_disk::{Failing, FakeDisk};
use crate::liveness::{paged, random_toy};
use crate::toy::Toy;
use crate::{options, scratch};

type Set = BTreeSet<u64>;

fn targets(toy: &Toy, state: u64) -> Vec<u64> {
    let targets: Vec<_> = toy.successors(state).map(|step| step.1).collect();
    if targets.is_empty() { vec![state] } else { targets }
}

/// A random formula's text, and the states that satisfy it.
fn random_formula(random: &mut Rng, toy: &Toy, states: &Set, depth: u32) -> (String, Set) {
    let select = |test: &dyn Fn(&u64) -> bool| states.iter().copied().filter(test).collect::<Set>();
    if depth == 0 {
        let atom = random.u32(..4);
        return (format!("p{atom}"), select(&|state| (toy.state_atoms)(*state) >> atom & 1 == 1));
    }
    let mut operand = |least| {
        let depth = random.u32(least..depth);
        random_formula(random, toy, states, depth)
    };
    let ((left, p), (right, q)) = (operand(depth - 1), operand(0));
    let (all, kind) = (random.bool(), random.u32(..10));
    let next = |set: &Set, state: &u64| targets(toy, *state).iter().any(|to| set.contains(to) != all) != all;
    let fixed = |start: Set, step: &dyn Fn(&Set, &u64) -> bool| {
        (0..=states.len()).fold(start, |set, _| select(&|state| step(&set, state)))
    };
    let quantifier = if all { "A" } else { "E" };
    match kind {
        0 => (format!("~{left}"), states - &p),
        1 => (format!("({left} /\\ {right})"), &p & &q),
        2 => (format!("({left} OR {right})"), &p | &q),
        3 => (format!("({left} => {right})"), &(states - &p) | &q),
        4 => (format!("({left} IFF {right})"), states - &(&p ^ &q)),
        5 => (format!("{quantifier}X {left}"), select(&|state| next(&p, state))),
        6 => (format!("{quantifier}F {left}"), fixed(Set::new(), &|set, at| p.contains(at) || next(set, at))),
        7 => (
            format!("{quantifier}G {left}"),
            fixed(states.clone(), &|set, at| p.contains(at) && next(set, at)),
        ),
        _ => (
            if kind == 8 {
                format!("{quantifier}[{left} U {right}]")
            } else {
                format!("{quantifier} {left} U {right}")
            },
            fixed(Set::new(), &|set, at| q.contains(at) || p.contains(at) && next(set, at)),
        ),
    }
}

/// The model with its atoms numbered as the query has them.
fn for_query(mut toy: Toy, query: &Query) -> Toy {
    let atoms: Vec<u32> = query.atoms().iter().map(|name| name[1..].parse().unwrap()).collect();
    let by_name = toy.state_atoms;
    toy.state_atoms = Box::new(move |state| {
        atoms.iter().zip(0..).map(|(atom, at)| (by_name(state) >> atom & 1) << at).sum()
    });
    toy
}

fn as_kripke(toy: &Toy, states: &Set) -> Kripke {
    let names =
        |states: &mut dyn Iterator<Item = u64>| json!(Vec::from_iter(states.map(|state| state.to_string())));
    let each = |value: &dyn Fn(u64) -> _| {
        serde_json::Map::from_iter(states.iter().map(|at| (at.to_string(), value(*at))))
    };
    let atoms =
        |bits: u64| json!(Vec::from_iter((0..4).filter(|at| bits >> at & 1 == 1).map(|at| format!("p{at}"))));
    let text = json!({
        "Atoms": atoms(15),
        "States": each(&|state| atoms((toy.state_atoms)(state))),
        "Starts": names(&mut toy.initial.clone()),
        "Trans": each(&|state| names(&mut toy.successors(state).map(|step| step.1))),
    });
    Kripke::from_json(&text.to_string()).unwrap()
}

#[test]
fn random_formulas_agree_with_their_fixed_points() {
    for seed in 0..2000 {
        let mut random = Rng::with_seed(seed);
        let toy = random_toy(&mut random, 14);
        let (states, initial): (Set, Set) =
            (toy.naive().0.into_keys().collect(), toy.initial.clone().collect());
        let (text, set) = random_formula(&mut random, &toy, &states, 1 + seed as u32 % 4);
        let (query, expected) =
            (Query::parse(&text).unwrap(), (initial.is_subset(&set), !initial.is_disjoint(&set)));
        let answer = as_kripke(&toy, &states).check(&query).unwrap();
        assert_eq!(
            Set::from_iter(answer.satisfying.iter().map(|name| name.parse().unwrap())),
            set,
            "{seed}: {text}"
        );
        assert_eq!((answer.holds, answer.holds_in_any), expected);
        if let Some(NamedPath { states, back_to }) = answer.path {
            let path: Vec<u64> = states
                .iter()
                .chain(back_to.map(|at| &states[at]))
                .map(|name| name.parse().unwrap())
                .collect();
            assert!(path.windows(2).all(|step| targets(&toy, step[0]).contains(&step[1])));
            assert!(initial.contains(&path[0]) && set.contains(&path[0]) == answer.holds);
        }
        let toy = for_query(toy, &query);
        for tuning in [Tuning::default(), paged()] {
            let (dir, options) = (scratch(), Options { check_deadlock: false, ..options(&toy, 2, tuning) });
            let checked =
                ctl::check(&toy, &query, &RunDir::open(dir.path()).unwrap(), &options, Hooks::default());
            let answer = checked.unwrap().1.unwrap();
            assert_eq!(
                ((answer.holds, answer.holds_in_any), answer.satisfying),
                (expected, set.len() as u64)
            );
            answer.path.inspect(|path| assert_eq!(set.contains(&toy.behaviour(path)[0]), answer.holds));
        }
    }
}

#[test]
fn a_crash_changes_no_answer() {
    let toy = Toy {
        state_atoms: Box::new(|state| u64::from(state % 5 != 0) | u64::from(state == 77) << 1),
        ..Toy::scatter(10)
    };
    let query = Query::parse("EG p AND EX E p U q").unwrap();
    let options =
        options(&toy, 1, Tuning { analysis_bytes: Some(4000), checkpoint_states: Some(40), ..paged() });
    let check = |disk: &std::sync::Arc<FakeDisk>| {
        ctl::check(&toy, &query, &RunDir::on(disk.clone()), &options, Hooks::default())
    };
    let whole = FakeDisk::new();
    let (expected, changes) = (check(&whole).unwrap().1.unwrap(), whole.state().changes);
    assert!((10..90).contains(&expected.satisfying));
    for change in (1..changes).step_by(3) {
        let disk = FakeDisk::new();
        disk.state().failing = Failing::From(change);
        check(&disk).map(drop).unwrap_or_default();
        disk.state().lose_power(&mut Rng::with_seed(change));
        disk.state().failing = Failing::Never;
        assert_eq!(check(&disk).unwrap().1.as_ref(), Some(&expected));
    }
}

const SEVEN: &str = r#"{"Atoms": ["a", "b", "c", "d"], "Starts": ["s1"],
    "States": {"s1": ["a"], "s2": ["a", "b"], "s3": ["b", "c"], "s4": ["b", "c", "d"], "s5": ["b"], "s6": ["c"], "s7": ["d"]},
    "Trans": {"s1": ["s2"], "s2": ["s3", "s4"], "s3": ["s4"], "s4": ["s7"], "s5": ["s6"], "s6": ["s5", "s7"], "s7": ["s5"]}}"#;

#[test]
fn seven_states_have_the_expected_sets_and_paths() {
    for (formula, satisfying, path) in [
        ("EX a", "s1", Some(("s1 s2", None))),
        ("E a U b", "s1 s2 s3 s4 s5", Some(("s1 s2", None))),
        ("E (a) ∧ TRUE U b", "s1 s2 s3 s4 s5", Some(("s1 s2", None))),
        ("EG a", "", None),
        ("AG NOT d", "", Some(("s1 s2 s4", None))),
        ("AG (d => AF a)", "", Some(("s1 s2 s4 s7 s5 s6", Some(4)))),
        ("AG EF \"d\"", "s1 s2 s3 s4 s5 s6 s7", None),
        ("a => b => FALSE \\/ c", "s1 s3 s4 s5 s6 s7", Some(("s1", None))),
    ] {
        let answer = Kripke::from_json(SEVEN).unwrap().check(&Query::parse(formula).unwrap()).unwrap();
        assert_eq!(answer.satisfying.join(" "), satisfying, "{formula}");
        let found = answer.path.map(|path| (path.states.join(" "), path.back_to));
        assert_eq!(found, path.map(|(states, back)| (states.into(), back)), "{formula}");
    }
}

#[test]
fn mistakes_are_named() {
    for (formula, message) in [
        ("", "column 1 of the formula: expected a formula, found the end"),
        ("E a b", "column 5 of the formula: expected U, found the name \"b\""),
        ("(a]", "column 3 of the formula: expected ), found ]"),
        ("a = 1", "column 3 of the formula: '=' is not part of CTL, whose atoms are names"),
        (&"~".repeat(500), "column 101 of the formula: a formula may be nested at most 100 deep"),
    ] {
        assert_eq!(Query::parse(formula).unwrap_err().to_string(), message);
    }
    for (from, to, message) in [
        (
            r#""s7": ["s5"]"#,
            r#""s7": ["s9"]"#,
            r#"the entry of Trans for "s7" has the state "s9", which is not in States"#,
        ),
        (r#""s7": ["d"]"#, r#""s7": ["e"]"#, r#"the state "s7" has the atom "e", which is not in Atoms"#),
        (r#""s7": ["d"]"#, r#""s6": ["d"]"#, r#"States has the state "s6" twice"#),
        (r#"["s1"],"#, "[],", "Starts is empty, so every formula would hold"),
    ] {
        assert_eq!(Kripke::from_json(&SEVEN.replace(from, to)).unwrap_err().to_string(), message);
    }
    let unknown = Kripke::from_json(SEVEN).unwrap().check(&Query::parse("EF z").unwrap()).unwrap_err();
    assert_eq!(unknown.to_string(), r#"the formula has the atom "z", which is not in Atoms"#);
}
