//! Reading, exploring, exporting and removing finished runs.

use serde_json::{Value, json};

use crate::support::{FAILS, PASSES, Project};

fn failed() -> Project {
    let project = Project::counting(FAILS);
    project.trawl("check Count", 12);
    project
}

fn column(json: &Value, name: &str) -> Value {
    json["trace"].as_array().unwrap().iter().map(|step| step["state"][name].clone()).collect()
}

#[test]
fn expressions_use_earlier_ones_primes_and_actions() {
    let line = "trace --json --eval 'sq == x * x' --eval \"sq' > sq\" --eval 'inc == IncX(1)' --hide y";
    let json = failed().trawl(line, 0).json();
    assert_eq!(column(&json, "sq"), json!([0, 1, 4]));
    assert_eq!(column(&json, "sq' > sq"), json!([true, true, false]));
    assert_eq!(column(&json, "inc"), json!([true, true, false]));
    assert_eq!(column(&json, "y"), json!([null, null, null]));
}

#[test]
fn mistakes_are_named() {
    let project = failed();
    project.trawl("trace --eval 'x + nope'", 150).says("nope");
    project.trawl("trace --hide z", 2).says("x, y");
    project.trawl("trace --eval '2 \\div x'", 0).prints(&["error: ", "= 2", "= 1"]);
    project.trawl("check Count --from .trawl/Count:4", 2).says("1 to 3");
    project.trawl("trace Count.tla", 2).says("neither");
}

#[test]
fn a_trace_has_shorter_and_other_forms() {
    let project = failed();
    assert_eq!(project.trawl("trace --changes", 0).stdout.matches("y = ").count(), 1);
    assert!(!project.trawl("trace --actions", 0).prints(&["State 3: IncX(1)"]).stdout.contains(" = "));
    project.trawl("trace --source", 0).prints(&["6 | IncX(d) =="]);
    project.write("Trace.tla", &project.trawl("trace --format tla --eval 'x + 1'", 0).stdout);
    assert_eq!(project.trawl("eval Trace.tla 'Trace[3].x'", 0).stdout, "2\n");
}

#[test]
fn a_search_starts_from_a_state_of_a_trace() {
    let project = failed();
    project.write("Passes.cfg", PASSES);
    assert_eq!(
        project.trawl("check Count --config Passes.cfg --from .trawl/Count:3 --json", 0).json()["distinct"],
        8
    );
}

#[test]
fn a_trace_replays_against_a_changed_spec() {
    let project = failed();
    project.write("trace.json", &project.trawl("trace --json", 0).stdout);
    assert_eq!(project.trawl("check Count --replay trace.json --json", 12).json()["distinct"], 3);
    project.write("Count.tla", &project.read("Count.tla").replace("Limit == 3", "Limit == 1"));
    project
        .trawl("check Count --replay .trawl/Count", 3)
        .prints(&["cannot follow the trace to state 3 of 3"]);
    project.trawl("java tlc2.TLC -loadTrace json trace.json Count", 3).prints(&["cannot follow"]);
    project.write("other.json", r#"{"trace": [{"state": {"z": 1}}]}"#);
    assert_eq!(
        project.trawl("check Count --replay other.json --json", 3).json()["unchecked"],
        json!(["the trace"])
    );
}

#[test]
fn a_trace_replays_through_an_alias_and_a_symmetry() {
    let project = Project::new();
    project.write(
        "Vote.tla",
        r"---- MODULE Vote ----
EXTENDS Naturals, FiniteSets, TLC
CONSTANT Voters
VARIABLES yes, range
Init == yes = {} /\ range = 1..2
Next == \E v \in Voters : yes' = yes \cup {v} /\ UNCHANGED range
Few == Cardinality(yes) < 2
Shown == [yes |-> Cardinality(yes)]
Alike == Permutations(Voters)
====",
    );
    project.write(
        "Vote.cfg",
        "INIT Init NEXT Next INVARIANT Few ALIAS Shown SYMMETRY Alike CONSTANT Voters = {a, b, c}",
    );
    project.write("bug.json", &project.trawl("check Vote --json", 12).stdout);
    project.trawl("check Vote --replay bug.json", 12);
    let states = r#"[[1, {"yes": [], "range": [1, 2]}], [2, {"yes": ["c"]}], [3, {"yes": ["c", "b"]}]]"#;
    project.write("tlc.json", &format!(r#"{{"counterexample": {{"state": {states}}}}}"#));
    project.trawl("check Vote --replay tlc.json", 12);
}

#[test]
fn a_trace_module_reads_back_whatever_its_values_are_called() {
    let project = Project::new();
    project.write(
        "Odd.tla",
        r#"---- MODULE Odd ----
EXTENDS Naturals
CONSTANT Names
VARIABLE v
Init == v = <<Names, [k \in {"ELSE", "WF_x", "12"} |-> 0]>>
Next == v' = <<{}, 0>>
Full == v[1] # {}
===="#,
    );
    project.write("Odd.cfg", "INIT Init NEXT Next INVARIANT Full CONSTANT Names = {a, Trace, Print}");
    project.trawl("check Odd", 12);
    project.write("Trace.tla", &project.trawl("trace --format tla --eval 7", 0).stdout);
    let questions = r#"'a \in Trace[1].v[1]' 'Trace[1].v[2]["ELSE"]' 'Trace[2].expression2'"#;
    assert_eq!(project.trawl(&format!("eval Trace.tla {questions}"), 0).stdout, "TRUE\n0\n7\n");
    for (format, name) in [("tla", "A"), ("tlcplain", "B"), ("tlcTESpec", "C"), ("tlcaction", "D")] {
        project.trawl(&format!("java tlc2.TLC -dumpTrace {format} {name}.tla Odd"), 12);
        project.trawl(&format!("parse {name}.tla"), 0);
    }
}

#[test]
fn a_result_is_outdated_once_its_spec_changes() {
    let project = failed();
    assert!(
        !project.trawl("runs", 0).prints(&[".trawl/Count", "invariant Small"]).stdout.contains("outdated")
    );
    project.write("Count.cfg", PASSES);
    project.trawl("runs", 0).prints(&["outdated: Count.cfg"]);
    project.trawl("status", 0).prints(&["finished, invariant Small", "Count.cfg has changed"]);
}

#[test]
fn an_export_opens_elsewhere() {
    let (project, elsewhere) = (failed(), Project::new());
    project.trawl("export", 0).prints(&["Count.trawl-export"]);
    let text = project.read("Count.trawl-export");
    drop(project);
    elsewhere.write("bug", &text);
    elsewhere.trawl("trace bug --eval 'Limit - x'", 0).prints(&["State 3", "Limit - x = 1"]);
    elsewhere.write("bug", &text[..text.len() - 9]);
    elsewhere.trawl("trace bug", 153).says("damaged");
    elsewhere.write("bug", &text.replacen("trawl-export 2", "trawl-export 3", 1));
    elsewhere.trawl("trace bug", 153).says("newer");
}

#[test]
fn only_so_many_results_are_kept() {
    let project = Project::counting(PASSES);
    for limit in 1..=4 {
        project.trawl(&format!("check Count --const Limit={limit} --keep 2"), 0);
    }
    assert_eq!(project.trawl("runs --json", 0).json()["runs"].as_array().unwrap().len(), 2);
    project.trawl("clean", 0).prints(&["Removed 2 runs"]);
    project.trawl("status", 2).says("no run");
}

#[test]
fn a_trace_of_deeply_nested_values_is_followed_and_an_absurd_one_is_refused() {
    let project = Project::new();
    let spec = "EXTENDS Naturals\nVARIABLES list, n\nInit == list = <<>> /\\ n = 0\n\
        Next == list' = <<n, list>> /\\ n' = n + 1\nInv == n < 150";
    project.write("List.tla", &format!("---- MODULE List ----\n{spec}\n====\n"));
    project.write("List.cfg", "INIT Init NEXT Next INVARIANT Inv");
    project.write("t.json", &project.trawl("check List --json", 12).stdout);
    project.trawl("check List --replay t.json", 12).prints(&["State 151"]);
    project.write("t.json", &"[".repeat(1 << 20));
    project.trawl("check List --replay t.json", 2).says("nests more than");
}

#[test]
fn a_trace_whose_states_are_too_large_to_show_leaves_the_verdict() {
    let project = Project::new();
    // The state shares its parts, and its text does not.
    let spec = "EXTENDS Naturals\nVARIABLE x\nInit == x = <<>>\n\
        Next == LET row == [j \\in 1..800 |-> j] IN x' = [i \\in 1..800 |-> row]\nInv == x = <<>>";
    project.write("Wide.tla", &format!("---- MODULE Wide ----\n{spec}\n====\n"));
    project.write("Wide.cfg", "INIT Init NEXT Next INVARIANT Inv");
    let run = project.trawl("check Wide --workers 1 --memory 72MiB", 12);
    run.says("the trace cannot be shown").says("raise --memory");
}

/// A lasso of two states, in which each kind of value occurs.
fn with_every_kind_of_value() -> Project {
    let project = Project::new();
    let spec = r#"EXTENDS Naturals, TLC
CONSTANT K
VARIABLES on, v
Init == on = FALSE /\ v = <<{K}, [a |-> "s"], (<<1>> :> 2), 1..2>>
Flip == on' = ~on /\ UNCHANGED v
Spec == Init /\ [][Flip]_<<on, v>> /\ WF_on(Flip)
Rests == <>[]on"#;
    project.write("Kinds.tla", &format!("---- MODULE Kinds ----\n{spec}\n====\n"));
    project.write("Kinds.cfg", "SPECIFICATION Spec PROPERTY Rests");
    project.write("result.json", &project.trawl("check Kinds --const K=k --json", 13).stdout);
    project
}

#[test]
fn a_trace_is_written_as_itf_and_replays() {
    let project = with_every_kind_of_value();
    let run = project.trawl("trace --format itf", 0);
    let (itf, int) = (run.json(), |number: &str| json!({"#bigint": number}));
    assert_eq!((&itf["vars"], &itf["loop"]), (&json!(["on", "v"]), &json!(0)));
    let v = json!([{"#set": ["k"]}, {"a": "s"}, {"#map": [[[int("1")], int("2")]]}, {"#set": [int("1"), int("2")]}]);
    let types = json!({"on": "Bool", "v": "<<Set(Str), { a: Str }, (Seq(Int) -> Int), Set(Int)>>"});
    assert_eq!(itf["#meta"]["varTypes"], types);
    let v = json!({"#tup": v});
    assert_eq!(itf["states"][1], json!({"#meta": {"index": 1, "action": "Flip"}, "on": true, "v": v}));
    project.write("t.itf.json", &run.stdout);
    project.trawl("check Kinds --const K=k --replay t.itf.json", 13);
    project.trawl("check Kinds --const K=other --replay t.itf.json", 3);
}

#[test]
fn itf_gives_a_variable_one_type_for_the_whole_trace() {
    let project = Project::new();
    let body = "VARIABLES f, m\nInit == f = <<>> /\\ m = 0\nNext == f' = [k \\in {5} |-> TRUE] /\\ m' = {}";
    project.write("M.tla", &format!("---- MODULE M ----\n{body}\n====\n"));
    project.trawl("check M --invariant 'DOMAIN f = {}'", 12);
    let run = project.trawl("trace --format itf", 0);
    assert_eq!(run.json()["#meta"]["varTypes"], json!({"f": "(Int -> Bool)"}));
    assert_eq!(run.json()["states"][0]["f"], json!({"#map": []}));
    project.write("t.itf.json", &run.stdout);
    project.trawl("check M --invariant 'DOMAIN f = {}' --replay t.itf.json", 12);
}

#[test]
fn walks_are_written_as_itf() {
    let project = Project::counting(PASSES);
    project.trawl("simulate Count --walks 3 --depth 4 --itf walks", 3);
    assert_eq!(std::fs::read_dir(project.path("walks")).unwrap().count(), 3);
    project.trawl("check Count --replay walks/walk-2.itf.json", 0).prints(&["5 distinct"]);
}

#[test]
fn saved_json_opens_with_or_without_its_run_and_its_model() {
    let project = with_every_kind_of_value();
    let states = |run: crate::support::Finished| column(&run.json(), "v");
    let exact = states(project.trawl("trace --json", 0));
    for step in ["runs", "clean"] {
        project.trawl(step, 0);
        project.trawl("trace result.json --eval \"<<on', K>>\"", 0).prints(&[
            "{k}",
            "<<TRUE, k>>",
            "<<FALSE, k>>",
            "Back to state 1: Flip",
        ]);
    }
    project.write("Kinds.cfg", "SPECIFICATION Spec");
    assert_eq!(states(project.trawl("trace result.json --json", 0)), exact);
    project
        .trawl("trace result.json", 0)
        .prints(&["Rests is violated", "Back to state 1"])
        .says("as its JSON has it");
    project.trawl("trace result.json --eval on", 2).says("trawl export");
    project.trawl("report result.json", 0);
    assert!(project.read("Kinds.report.html").contains("K = k"));
    project.write("other.json", r#"{"verdict": "ok"}"#);
    project.trawl("report other.json", 2).says("neither");
}

#[test]
fn a_run_of_trawl_java_opens() {
    let project = Project::counting(FAILS);
    project.trawl("java tlc2.TLC Count", 12);
    project.trawl("trace --eval 'x + 40'", 0).prints(&["x + 40 = 42"]);
    project.trawl("clean", 0);
    project.trawl("java tlc2.TLC -metadir meta Count", 12);
    project.trawl("report meta", 0);
    project.trawl("trace", 2);
}
