//! Temporal formulas of every form, in every kind of search.

use serde_json::Value;
use trawl_specgen::TemporalCase;

use crate::support::Project;

/// Checks one generated case, and says whether its claim holds. A lasso must be a counterexample by the
/// definitions, and after a pass no short lasso may be one.
fn agrees(project: &Project, seed: u64, command: &[&str]) -> Option<bool> {
    let case = TemporalCase::new(seed);
    let files = case.files("M");
    project.write("M.tla", &files.module);
    project.write("M.cfg", &files.config);
    let run = project.run(&[command, &["M.tla", "--json", "--workers", "1", "--memory", "256MiB"]].concat());
    let json = run.json();
    let states = json["trace"].as_array().into_iter().flatten();
    let states: Vec<_> = states.map(|step| step["state"]["x"].as_u64().unwrap() as u8).collect();
    let (holds, is_right) = match (json["verdict"].as_str().unwrap(), json["loop"]["to"].as_u64()) {
        ("stopped", _) if command[0] == "simulate" => return None,
        ("ok", _) => (true, !case.has_short_counterexample()),
        ("property", Some(to)) => (false, case.is_counterexample(&states, to as usize - 1)),
        // A conjunct that is a safety property has a finite trace.
        ("property" | "invariant", None) => (false, case.has_short_counterexample()),
        _ => (false, false),
    };
    assert!(
        is_right,
        "seed {seed}: {} {} {states:?} {}\n{}",
        json["verdict"], json["error"], json["loop"], files.module
    );
    Some(holds)
}

/// How many of the claims hold, and how many do not.
fn verdicts(seeds: std::ops::Range<u64>, command: &[&str]) -> [usize; 2] {
    let project = Project::new();
    let all: Vec<_> = seeds.filter_map(|seed| agrees(&project, seed, command)).collect();
    [true, false].map(|holds| all.iter().filter(|each| **each == holds).count())
}

#[test]
fn two_thousand_formulas_mean_what_their_definitions_say() {
    let check = |seeds| verdicts(seeds, &["check", "--fresh"]);
    let counts = std::thread::scope(|scope| {
        let other = scope.spawn(|| check(0..1000));
        [check(1000..2000), other.join().unwrap()].concat()
    });
    assert!(counts.iter().all(|count| *count > 300), "{counts:?}");
}

#[test]
fn a_depth_first_search_decides_them_too() {
    let counts = verdicts(0..150, &["check", "--fresh", "--depth-first", "9"]);
    assert!(counts.iter().all(|count| *count > 40), "{counts:?}");
}

#[test]
fn walks_find_true_counterexamples() {
    let [holding, violated] =
        verdicts(0..150, &["simulate", "--seed", "1", "--walks", "20", "--depth", "20"]);
    assert!(holding == 0 && violated > 40, "{violated}");
}

/// Tickets are drawn one after another, and each is served in turn.
const DESK: &str = r"---- MODULE Desk ----
EXTENDS Naturals, Sequences
VARIABLE served
Draw == Len(served) < 3 /\ served' = Append(served, FALSE)
Serve(i) == i \in DOMAIN served /\ ~served[i] /\ served' = [served EXCEPT ![i] = TRUE]
Spec == served = <<>> /\ [][Draw \/ \E i \in 1..3 : Serve(i)]_served /\ \A i \in 1..3 : WF_served(Serve(i))
RECURSIVE Forever(_)
Forever(n) == <>(Len(served) # n /\ Forever(n + 1))
Claim == CLAIM
====";

fn claim(formula: &str, section: &str, status: i32) -> Value {
    let project = Project::new();
    project.write("Desk.tla", &DESK.replace("CLAIM", formula));
    project.write("Desk.cfg", &format!("SPECIFICATION Spec CHECK_DEADLOCK FALSE {section} Claim"));
    project.trawl("check Desk --json --memory 256MiB", status).json()
}

#[test]
fn a_predicate_needs_a_value_only_while_its_element_is_in_the_set() {
    claim(r"[](\A i \in DOMAIN served : <>served[i])", "PROPERTY", 0);
    claim(r"[](\A i \in DOMAIN served : served[i] => []served[i])", "PROPERTY", 0);
    claim(r"[](\A i \in DOMAIN served : \A j \in 1..i : <>served[j])", "PROPERTY", 0);
    claim(r"[](served # <<>> => \E first \in {Head(served)} : <>(first => served[1]))", "PROPERTY", 0);
    claim(r"[](\A i \in DOMAIN served : []served[i])", "PROPERTY", 13);
    claim(r"[](\A i \in DOMAIN served : <>served[i + 1])", "PROPERTY", 75);
    claim(r"\A first \in {Head(served)} : <>(served = <<first>>)", "PROPERTY", 75);
}

#[test]
fn no_pass_rests_on_a_predicate_without_a_value() {
    for undefined in ["served[5]", "~served[5]"] {
        let is_first_or = format!(r"Len(served) = n \/ {undefined}");
        claim(&format!(r"\A n \in {{Len(served)}} : []({is_first_or})"), "PROPERTY", 13);
        claim(&format!(r"\A n \in {{Len(served)}} : ~<>~({is_first_or})"), "PROPERTY", 13);
    }
}

#[test]
fn a_case_without_a_true_arm_is_an_error_where_it_is_reached() {
    let case = "CASE Len(served) = 0 -> <>TRUE [] Len(served) = 1 -> <>(Len(served) > 0)";
    claim(case, "PROPERTY", 0);
    claim(&format!("[](Len(served) < 2 => {case})"), "PROPERTY", 0);
    for formula in [&format!("[]({case})"), "CASE Len(served) = 1 -> <>(served = <<>>)"] {
        assert!(claim(formula, "PROPERTY", 75)["error"].as_str().unwrap().contains("CASE"));
    }
}

#[test]
fn a_boxed_predicate_is_an_invariant() {
    claim(r"[](Len(served) < 4) /\ \A n \in 4..5 : [][](Len(served) # n)", "INVARIANT", 0);
    let json = claim(r"\A n \in 2..5 : [](Len(served) # n)", "INVARIANT", 12);
    assert_eq!((&json["violated"], json["trace"].as_array().unwrap().len()), (&"Claim".into(), 3));
    assert!(claim("[]<>(served = <<>>)", "INVARIANT", 151)["error"].as_str().unwrap().contains("PROPERTY"));
}

#[test]
fn what_has_no_finite_expansion_is_refused() {
    for formula in ["Forever(0)", r"\A n \in Nat : <>(Len(served) # n)", r"\EE h : [](h = served)"] {
        let json = claim(formula, "PROPERTY", 151);
        assert!(
            json["error"].as_str().unwrap().contains("cannot be checked as a temporal formula"),
            "{json}"
        );
    }
}

#[test]
fn the_search_for_cycles_reports_its_time() {
    let json = claim("[]<>(Len(served) < 4)", "PROPERTY", 0);
    assert!(
        ["numbering_seconds", "cycle_search_seconds"].iter().all(|key| json[key].as_f64().unwrap() > 0.0)
    );
}
