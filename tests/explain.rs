//! Action names and explanations. Each spec in `tests/explained/` has its output beside it, which
//! `TRAWL_UPDATE=1` rewrites.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, repository};

/// A project that holds one of those specs, with its configuration in a file of its own.
pub fn project(name: &str) -> Project {
    let (project, text) = (
        Project::new(),
        fs::read_to_string(repository().join(format!("tests/explained/{name}.tla"))).unwrap(),
    );
    let (spec, config) = text.split_once(&format!("---- CONFIG {name} ----")).unwrap();
    project.write(&format!("{name}.tla"), spec);
    project.write(&format!("{name}.cfg"), config.trim().trim_end_matches('='));
    project
}

fn spec(body: &str, config: &str) -> Project {
    let project = Project::new();
    project.write(
        "M.tla",
        &format!("---- MODULE M ----\nEXTENDS Integers, Sequences, TLC, CSV\n{body}\n====\n"),
    );
    project.write("M.cfg", config);
    project
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|each| each[key].clone()).collect()
}

#[test]
fn snapshots() {
    for entry in fs::read_dir(repository().join("tests/explained")).unwrap() {
        let path = entry.unwrap().path();
        let Some(name) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".tla") else { continue };
        let run = project(name).run(&["check", name, "--workers", "1"]);
        let lines = run.stdout.lines().take_while(|line| !line.contains(" generated, depth "));
        let output: String = lines.map(|line| format!("{}\n", line.trim_end())).collect();
        if std::env::var_os("TRAWL_UPDATE").is_some() {
            fs::write(path.with_extension("out"), &output).unwrap();
        }
        assert_eq!(output, fs::read_to_string(path.with_extension("out")).unwrap(), "{name}\n{run}");
    }
}

#[test]
fn json_gives_the_conjunct_its_range_and_its_witnesses_also_later() {
    let project = project("Invariant");
    let why = project.trawl("check Invariant --json", 12).json()["why"].clone();
    let reason = &why[0];
    assert_eq!(reason["expression"], "~(HasSold(s) /\\ HasSold(t))");
    assert_eq!(
        (&reason["module"], &reason["line"], &reason["step"]),
        (&json!("Invariant"), &json!(11), &json!(5))
    );
    assert_eq!((&reason["location"]["column"], &reason["location"]["end_column"]), (&json!(44), &json!(70)));
    assert_eq!(reason["bindings"], json!({"s": "ann", "t": "bob"}));
    assert_eq!(project.trawl("trace --json", 0).json()["why"], why);
}

#[test]
fn inner_actions_are_counted_alike_by_every_engine_and_search() {
    let project = project("Names");
    for command in [
        "check Names --engine plain",
        "check Names --engine native-at-once",
        "check Names --depth-first 9",
        "simulate Names",
    ] {
        let result = project.trawl(&format!("{command} --json"), 12).json();
        let steps = json!([
            null,
            "OnAsk([kind |-> \"ask\", n |-> 1],2)",
            "OnTell([kind |-> \"tell\", n |-> 2])",
            "Forget(2)"
        ]);
        assert_eq!(column(&result["trace"], "action"), steps, "{command}");
        assert_eq!(column(&result["coverage"], "action"), json!(["OnAsk", "OnTell", "Forget"]));
        assert!(column(&result["coverage"], "generated").as_array().unwrap().iter().all(|count| count != 0));
    }
}

#[test]
fn a_cache_does_not_keep_the_name_of_the_step_before() {
    let project = spec(
        r"VARIABLES x, y
Costly == \A i \in 1..20 : \E j \in 1..20 : i + j > x' + x
Up == x' > x /\ Costly
Down == x' < x /\ Costly
Init == x = 0 /\ y = 0
Next == x' \in 0..4 /\ y' \in 0..9 /\ (Up \/ Down)",
        "INIT Init NEXT Next",
    );
    for engine in ["plain", "optimised", "native-at-once"] {
        let result = project.trawl(&format!("check M --json --fresh --engine {engine}"), 0).json();
        assert_eq!(column(&result["coverage"], "generated"), json!([1000, 1000]), "{engine}");
    }
}

#[test]
fn java_keeps_the_names_that_tlc_gives() {
    let run = project("Names").trawl("java tlc2.TLC Names", 12);
    run.prints(&["State 2: <Next line", "State 3: <Next line"]);
}

#[test]
fn a_branch_with_no_name_keeps_that_of_the_action_around_it() {
    let body = "VARIABLE x\nInit == x = 0\nUp(n) == x' = x + n\nTurn(n) == IF x = 0 THEN Up(n) ELSE x' = 5\n\
                Next == \\E n \\in {1} : Turn(n)\nInv == x < 5";
    let result = spec(body, "INIT Init NEXT Next INVARIANT Inv").trawl("check M --json", 12).json();
    assert_eq!(column(&result["trace"], "action"), json!([null, "Up(1)", "Turn(1)"]));
}

#[test]
fn explaining_repeats_no_effect() {
    let body = "VARIABLE x\nLimit == IF CSVWrite(\"constant\", <<>>, \"log\") THEN 2 ELSE 0\nInit == x = 0\n\
                Next == x' = x + 1\nInv == /\\ CSVWrite(\"state\", <<>>, \"log\")\n       /\\ Print(\"seen\", x) < Limit";
    let project = spec(body, "INIT Init NEXT Next INVARIANT Inv");
    let run = project.trawl("check M --json", 12);
    assert_eq!(run.json()["why"][0]["expression"], "Print(\"seen\", x) < Limit");
    assert_eq!(project.read("log"), "constant\nstate\nstate\nstate\n");
    assert_eq!(run.stderr.matches("seen").count(), 3);
}

#[test]
fn a_random_constant_keeps_its_value() {
    let body = "VARIABLE x\nPick == RandomElement(1..100000)\nInit == x = Pick\nNext == UNCHANGED x\nInv == x # Pick";
    let result = spec(body, "INIT Init NEXT Next INVARIANT Inv").trawl("check M --json", 12).json();
    let x = &result["trace"][0]["state"]["x"];
    assert_eq!(column(&result["why"][0]["parts"], "value"), json!([x, x]));
}

#[test]
fn what_cannot_be_explained_keeps_its_verdict_and_trace() {
    let body = "VARIABLE x\nInit == x = 0 /\\ TLCSet(1, 2)\nNext == x' = x + 1\nInv == x < TLCGet(1)";
    let result = spec(body, "INIT Init NEXT Next INVARIANT Inv").trawl("check M --json", 12).json();
    assert_eq!((&result["why"], result["trace"].as_array().unwrap().len()), (&json!([]), 3));
}

#[test]
fn a_value_is_dated_along_a_long_trace() {
    let body = "VARIABLES x, mark\nInit == x = 0 /\\ mark = <<0, 0>>\n\
                Next == x' = x + 1 /\\ mark' = <<IF x = 6 THEN 1 ELSE mark[1], x>>\nInv == x = 1000 => mark[1] = 0";
    let result = spec(body, "INIT Init NEXT Next INVARIANT Inv").trawl("check M --json", 12).json();
    let parts = &result["why"][0]["parts"];
    assert_eq!(
        (column(parts, "expression"), column(parts, "since")),
        (json!(["mark[1]", "x"]), json!([8, 1001]))
    );
}

#[test]
fn the_suggested_fairness_makes_the_property_hold() {
    let project = project("StrongFairness");
    let why = project.trawl("check StrongFairness --json", 13).json()["why"].clone();
    let advice = why.as_array().unwrap().iter().find(|reason| reason["cause"] == "unfair").unwrap();
    let fair = format!("/\\ {} /\\ WF_vars(Switch)", advice["expression"].as_str().unwrap());
    project.write(
        "StrongFairness.tla",
        &project.read("StrongFairness.tla").replace("/\\ WF_vars(Switch)", &fair),
    );
    project.trawl("check StrongFairness", 0);
}

#[test]
fn each_invariant_of_a_search_that_goes_on_is_explained() {
    let run = project("Invariant").trawl("check Invariant --continue --invariant 'sold = 0'", 12);
    run.prints(&["sold = 0 is false in state 3", "sold = 1", "Safe is false in state 5"]);
}
