//! A pass is earned: the result lists each obligation, and what was left out is no pass.

use serde_json::Value;

use crate::support::{FAILS, PASSES, Project};

fn results(json: &Value) -> Vec<String> {
    let row = |each: &Value| ["kind", "name", "result"].map(|key| each[key].as_str().unwrap()).join(" ");
    json["checked"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_pass_lists_each_obligation_and_what_showed_it() {
    let project = Project::counting("SPECIFICATION Spec PROPERTY Stays POSTCONDITION Done CONSTRAINT Small");
    let more = "ASSUME Limit > 0\nStays == <>[](x < 9)\nDone == TLCGet(\"distinct\") > 0\n====";
    project.write("Count.tla", &project.read("Count.tla").replace("====", more));
    let json = project.trawl("check Count --invariant 'y < 9' --json", 0).json();
    let expected = [
        "assumption Count.tla:13:8 holds",
        "behaviour Spec holds",
        "invariant y < 9 holds",
        "property Stays holds",
        "deadlock Spec holds",
        "postcondition Done holds",
    ];
    assert_eq!(results(&json), expected);
    assert_eq!(json["checked"][2]["by"], "a search of all 8 states within the constraints");
    assert_eq!(project.trawl("resume --json", 0).json()["checked"], json["checked"]);
    project.trawl("resume", 0).prints(&["1 invariant, 1 property", "within the constraints"]);
}

#[test]
fn a_violation_leaves_the_rest_undecided() {
    let json = Project::counting(FAILS).trawl("check Count --invariant 'y < 9' --json", 12).json();
    assert_eq!(
        results(&json),
        ["behaviour Spec unfinished", "invariant Small violated", "invariant y < 9 unfinished"]
    );
}

#[test]
fn a_search_past_violations_decides_the_other_invariants() {
    // The search never evaluates the last two where they fail, since `Small` is false there first.
    let flags = "--invariant 'y < 9' --invariant 'x < 3' --invariant '6 % (3 - x) < 9' --property Ends";
    let json = Project::counting(FAILS).trawl(&format!("check Count {flags} --continue --json"), 12).json();
    let expected = [
        "behaviour Spec holds",
        "invariant Small violated",
        "invariant y < 9 holds",
        "invariant x < 3 violated",
        "invariant 6 % (3 - x) < 9 unfinished",
        "property Ends unfinished",
    ];
    assert_eq!(results(&json), expected);
}

#[test]
fn skipped_liveness_is_named_and_is_no_pass() {
    let project = Project::counting(&format!("{PASSES} PROPERTY Ends"));
    let run = project.trawl("java tlc2.TLC -lncheck off Count", 3);
    assert!(!run.prints(&["Not checked: Ends"]).stdout.contains("No error"), "{run}");
    Project::counting(PASSES).trawl("java tlc2.TLC -lncheck off Count", 0).prints(&["No error"]);
}

#[test]
fn tlcs_command_line_claims_no_success_that_it_has_not_earned() {
    let project = Project::counting(FAILS);
    let run = project.trawl("java tlc2.TLC -continue Count", 12);
    assert!(!run.prints(&["Small is violated", "16 distinct"]).stdout.contains("No error"), "{run}");

    let project = Project::counting(PASSES);
    let run = project.trawl("java tlc2.TLC -inv 'x = 1 => TLCSet(\"exit\", TRUE)' Count", 0);
    assert!(!run.prints(&["states were left"]).stdout.contains("No error"), "{run}");
}

#[test]
fn the_first_violation_is_the_verdict_though_a_deadlock_ends_the_search() {
    let json = Project::counting("SPECIFICATION Spec INVARIANT Small")
        .trawl("check Count --continue --json", 12)
        .json();
    assert_eq!(results(&json)[1..], ["invariant Small violated", "deadlock Spec violated"]);
}

#[test]
fn liveness_is_never_checked_under_a_symmetry() {
    let project = Project::new();
    project.write(
        "Pass.tla",
        r"---- MODULE Pass ----
EXTENDS TLC
CONSTANT Players
VARIABLE ball
Next == ball' \in Players \ {ball}
Spec == ball \in Players /\ [][Next]_ball /\ WF_ball(Next)
Rests == \E p \in Players : <>[](ball = p)
Returns == \A p \in Players : []<>(ball = p)
Alike == Permutations(Players)
====",
    );
    for (property, status) in [("Rests", 13), ("Returns", 0)] {
        project.write(
            "Pass.cfg",
            &format!("SPECIFICATION Spec SYMMETRY Alike PROPERTY {property} CONSTANT Players = {{p, q}}"),
        );
        project.trawl("java tlc2.TLC Pass", status).prints(&["2 distinct states found, 0"]);
    }
}

#[test]
fn a_graph_is_xml_whatever_its_strings_hold() {
    let project = Project::new();
    project.write("Text.tla", "---- MODULE Text ----\nEXTENDS Json\nVARIABLE s\nInit == s = JsonDeserialize(\"s.json\")\nNext == s' = s\n====");
    project.write("Text.cfg", "INIT Init NEXT Next");
    project.write("s.json", r#"["<\ufffe\uffff\u0001"]"#);
    project.trawl("check Text --dump graph.graphml", 0);
    let graph = project.read("graph.graphml");
    assert!(graph.contains("&lt;") && !graph.contains(['\u{fffe}', '\u{ffff}', '\u{1}']), "{graph}");
    project.trawl("check Text --dump graph.dot", 0);
    assert!(!project.read("graph.dot").contains(['\u{ffff}', '\u{1}']));
}
