//! Simulation, depth-first search and the profile.

use serde_json::Value;

use crate::support::{FAILS, PASSES, Project};

/// A walk wanders for long before `x` comes to 6, though six steps are enough.
const WANDERS: &str = r#"---- MODULE Wanders ----
EXTENDS Integers
VARIABLES x, noise
Init == x = 0 /\ noise = 0
Next == \/ x' = x + 1 /\ noise' = noise
        \/ x' = x - 1 /\ noise' = noise
        \/ x' = x /\ noise' \in {noise + 1, noise + 2}
Low == x < 6
====
"#;

fn length(json: &Value) -> usize {
    json["trace"].as_array().unwrap().len()
}

#[test]
fn a_seed_repeats_a_shortened_trace_on_any_workers() {
    let project = Project::new();
    project.write("Wanders.tla", WANDERS);
    project.write("Wanders.cfg", "INIT Init NEXT Next INVARIANT Low");
    for seed in 0..5 {
        let run = |workers| {
            project
                .trawl(&format!("simulate Wanders --depth 900 --seed {seed} --workers {workers} --json"), 12)
                .json()
        };
        let (one, three) = (run(1), run(3));
        assert_eq!((length(&one), &one["trace"]), (7, &three["trace"]));
    }
}

#[test]
fn a_simulation_never_passes() {
    let project = Project::counting(PASSES);
    let json = project.trawl("simulate Count --walks 20 --json", 3).json();
    assert_eq!((json["stopped_by"].as_str(), json["walks"].as_u64()), (Some("bound"), Some(20)));
    assert_eq!(json["generated"], 1 + 20 * 6);
    let json = project.trawl("simulate Count --max-time 50ms --json", 3).json();
    assert_eq!((json["stopped_by"].as_str(), json["resumable"].as_bool()), (Some("time_limit"), Some(false)));
}

#[test]
fn a_simulation_finds_deadlocks_and_errors_but_a_constraint_is_neither() {
    let project = Project::counting("SPECIFICATION Spec");
    assert_eq!(length(&project.trawl("simulate Count --json", 11).json()), 7);
    project.trawl("simulate Count --constraint 'x + y < 3' --walks 9", 3);
    project.write("Count.cfg", "INIT Init NEXT Broken");
    assert_eq!(length(&project.trawl("simulate Count --json", 75).json()), 2);
}

#[test]
fn depth_first_passes_only_when_it_is_complete() {
    let project = Project::counting(PASSES);
    let json = project.trawl("check Count --depth-first 50 --json", 0).json();
    assert_eq!((json["distinct"].as_u64(), json["depth"].as_u64()), (Some(16), Some(7)));
    assert_eq!(project.trawl("check Count --depth-first 3 --json", 3).json()["distinct"], 6);
    project.write("Count.cfg", &format!("{PASSES} PROPERTY Ends"));
    project.trawl("check Count --depth-first 50", 13).prints(&["Ends is violated"]);
    project.write("Count.cfg", FAILS);
    assert_eq!(length(&project.trawl("check Count --depth-first 3 --json", 12).json()), 3);
    project.trawl("check Count --depth-first 2", 3);
}

#[test]
fn no_search_lets_an_error_hide_a_violation_of_the_same_state() {
    let project = Project::new();
    let next = "Next == x' = x + 1 \\/ x' = 1 \\div x";
    project.write(
        "Risky.tla",
        &format!(
            "---- MODULE Risky ----\nEXTENDS Naturals\nVARIABLE x\nInit == x = 0\n{next}\nZero == x = 0\n===="
        ),
    );
    project.write("Risky.cfg", "INIT Init NEXT Next INVARIANT Zero");
    let walks = (0..4).map(|seed| format!("simulate Risky --seed {seed}"));
    for command in walks.chain(["check Risky", "check Risky --depth-first 5"].map(String::from)) {
        assert_eq!(length(&project.trawl(&format!("{command} --json"), 12).json()), 2, "{command}");
    }
}

/// The successors of each state would take about 80 MiB together, though only a few differ.
const FANS: &str = r#"---- MODULE Fans ----
EXTENDS Naturals
VARIABLES x, y
Init == x = 0 /\ y = [i \in 1..100 |-> 0]
Next == x < 2 /\ \E a \in 1..300, b \in 1..300 : x' = x + 1 /\ y' = [y EXCEPT ![1] = 1 + x * (a \div 300)]
Spec == Init /\ [][Next]_<<x, y>> /\ WF_x(x < 2 /\ x' = x + 1)
Low == y[1] < 2
Rises == <>(y[1] = 2)
====
"#;

#[test]
fn every_search_streams_successors_that_outgrow_the_budget() {
    let project = Project::new();
    project.write("Fans.tla", FANS);
    project.write("Fans.cfg", "SPECIFICATION Spec INVARIANT Low CHECK_DEADLOCK FALSE");
    project.write("Live.cfg", "SPECIFICATION Spec PROPERTY Rises CHECK_DEADLOCK FALSE");
    for (command, status) in [
        ("check Fans", 12),
        ("check Fans --continue", 12),
        ("check Fans --depth-first 5", 12),
        ("simulate Fans", 12),
        ("check Fans --config Live.cfg", 13),
    ] {
        let json = project.trawl(&format!("{command} --memory 64MiB --json"), status).json();
        assert_eq!(length(&json), 3, "{command}");
    }
}

#[test]
fn tlcs_flags_select_these_searches() {
    let project = Project::counting(PASSES);
    let run = project.trawl("java tlc2.TLC -simulate num=2,file=walk -depth 3 -seed 5 Count", 0);
    run.prints(&[
        "Random Simulation with seed 5",
        "2 traces generated",
        "Simulation using seed 5 and aril 0",
    ]);
    assert!(!run.stdout.contains("No error has been found"));
    assert_eq!(project.read("walk_0_1").matches("STATE_").count(), 4);
    project.trawl("java tlc2.TLC -dfid 20 Count", 0).prints(&[
        "depth-first",
        "No error",
        "16 distinct states found.",
    ]);
    project.write("Count.cfg", FAILS);
    project.trawl("java tlc2.TLC -generate Count", 12).prints(&["Invariant Small is violated", "State 3"]);
}

#[test]
fn a_profile_counts_values_and_evaluations_on_every_engine() {
    let project = Project::counting(PASSES);
    for engine in ["plain", "native-at-once"] {
        let json = project.trawl(&format!("check Count --profile --engine {engine} --json"), 0).json();
        assert_eq!(
            json["profile"]["variables"][1],
            serde_json::json!({"name": "y", "distinct": 4, "exact": true})
        );
        let counts = json["profile"]["expressions"].as_array().unwrap().iter();
        let of_inc_y = counts
            .filter(|each| each["location"]["line"] == 7)
            .map(|each| each["evaluations"].as_u64().unwrap());
        assert_eq!(of_inc_y.collect::<Vec<_>>()[..3], [16, 16, 12]);
    }
    project.trawl("check Count --profile", 0).prints(&["Distinct values", "Evaluations", "y < Limit"]);
    let run = project.trawl("java tlc2.TLC -coverage 1 Count", 0);
    run.prints(&[
        "<x line 3, col 11 to line 3, col 11 of module Count>: 4",
        "<IncY ",
        "  |line 7, col 9 to line 7, col 17 of module Count: 16",
    ]);
}
