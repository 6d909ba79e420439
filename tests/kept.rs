//! Kept states: `--keep-states`, `query`, and checks that scan them in place of a search.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{FAILS, PASSES, Project};

fn project(body: &str, config: &str) -> Project {
    let project = Project::new();
    write(&project, body, config);
    project
}

fn write(project: &Project, body: &str, config: &str) {
    let head = "---- MODULE M ----\nEXTENDS Integers, Sequences, FiniteSets, TLC, IOUtils";
    project.write("M.tla", &format!("{head}\n{body}\n====\n"));
    project.write("M.cfg", &format!("INIT Init NEXT Next CHECK_DEADLOCK FALSE {config}"));
}

fn steps(json: &Value) -> usize {
    json["trace"].as_array().unwrap().len()
}

/// Checks that a command scans kept states, and ends as a search does.
#[track_caller]
fn reuses(project: &Project, line: &str, status: i32) -> Value {
    let scanned = project.trawl(&format!("{line} --json"), status).json();
    let searched = project.trawl(&format!("{line} --json --dir fresh"), status).json();
    assert!(scanned["reused_states"].as_u64() > Some(0), "{scanned}");
    assert_eq!((&searched["reused_states"], &scanned["violated"]), (&json!(0), &searched["violated"]));
    assert_eq!(steps(&scanned), steps(&searched));
    scanned
}

#[track_caller]
fn searches(project: &Project, line: &str, status: i32, why: &str) {
    let run = project.trawl(&format!("{line} --json"), status);
    assert_eq!(run.says("are not used").says(why).json()["reused_states"], 0);
}

fn kept_files(project: &Project, dir: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(project.path(dir).join("kept.trawl-states")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_query_counts_lists_and_traces() {
    let project = Project::counting(PASSES);
    project.trawl("check Count --keep-states", 0).prints(&["trawl query .trawl/Count"]);
    let json = project.trawl("query .trawl/Count 'x + y >= 5' --limit 2 --json", 0).json();
    assert_eq!((&json["matches"], &json["reused_states"], steps(&json)), (&json!(3), &json!(16), 6));
    assert_eq!(
        json["states"].as_array().unwrap().iter().map(|each| &each["depth"]).collect::<Vec<_>>(),
        [6, 6]
    );
    assert_eq!(json["trace"][5]["state"], json["states"][0]["state"]);
    let json = project.trawl("query .trawl/Count 'x > Limit' --json", 0).json();
    assert_eq!((&json["matches"], steps(&json)), (&json!(0), 0));
    project.trawl("query .trawl/Count '~Small'", 0).prints(&[
        "Match 1, at depth 3",
        "State 3: IncX",
        "8 of 16",
    ]);
    project.trawl("query .trawl/Count \"x' = 1\"", 2).says("not a state predicate");
    project.trawl("query .trawl/Count 'z = 1'", 150);
    assert_eq!(steps(&project.trawl("query .trawl/Count 'x = 1 => y[1]' --json", 75).json()), 2);
}

#[test]
fn a_new_or_changed_invariant_is_checked_by_a_scan() {
    let project = Project::counting(PASSES);
    project.trawl("check Count --keep-states", 0);
    let json = reuses(&project, "check Count --invariant 'x <= Limit'", 0);
    assert_eq!([&json["reused_states"], &json["distinct"], &json["depth"]], [16, 16, 7]);
    project.write("Count.cfg", FAILS);
    reuses(&project, "check Count", 12);
    project.trawl("trace .trawl/Count --eval 'x + 40'", 0).prints(&["42"]);
    project.write("Count.tla", &project.read("Count.tla").replace("x < 2", "x < 4"));
    project.trawl("check Count", 0).prints(&["Scanned 16 kept states"]);
    reuses(&project, "check Count --invariant 'x = 2 => y[1]'", 75);
    assert_eq!(project.trawl("check Count --fresh --json", 0).json()["reused_states"], 0);
    // The invariant passed in the run that now keeps the states, but under another meaning.
    project.trawl("check Count --fresh --keep-states", 0);
    project.write("Count.tla", &project.read("Count.tla").replace("x < 4", "x < 3"));
    reuses(&project, "check Count", 12);
}

#[test]
fn what_a_scan_cannot_show_is_searched() {
    let project = Project::counting(PASSES);
    project.trawl("check Count --keep-states", 0);
    searches(&project, "check Count --constraint 'x < 2'", 0, "the constraint");
    searches(&project, "check Count --init 'x = 4 /\\ y = 0'", 0, "the initial predicate");
    searches(&project, "check Count --next IncY", 0, "the next-state relation");
    searches(&project, "check Count --override 'Limit <- 4'", 0, "the model has changed");
    searches(&project, "check Count --invariant 'PrintT(x)'", 0, "effects");
    searches(&project, "check Count --invariant 'RandomElement({1, 2}) > 0'", 0, "random");
    searches(&project, "check Count --invariant Small --continue", 12, "every one");
    project.write("Count.cfg", "SPECIFICATION Spec");
    searches(&project, "check Count", 11, "deadlock");
    project.write("Count.cfg", &format!("{PASSES} PROPERTY Ends"));
    searches(&project, "check Count --keep-states", 13, "the property Ends");
    searches(&project, "check Count", 13, "the property Ends");
    project.write("Count.cfg", PASSES);
    reuses(&project, "check Count", 0);
    let text = project.read("Count.tla");
    project.write("Count.tla", &text.replace("y + 1", "y + 2"));
    searches(&project, "check Count --invariant 'y < 4'", 12, "the next-state relation");
    project.trawl("query .trawl/Count TRUE", 0).says("has changed");
    project.trawl("check Count", 0);
    project.trawl("query .trawl/Count TRUE", 151).says("the next-state relation");
    project.write("Count.tla", &text);
    reuses(&project, "check Count", 0);
}

#[test]
fn only_a_complete_search_keeps_states() {
    let project = Project::counting(FAILS);
    project.trawl("check Count --keep-states", 12).says("no states are kept");
    project.trawl("query .trawl/Count TRUE", 2).says("no kept states");
    project.trawl("check Count --keep-states --continue --invariant 'x < 3' --dir all", 12);
    assert_eq!(project.trawl("query all TRUE --json", 0).json()["matches"], 16);
    reuses_in(&project, "all");

    fn reuses_in(project: &Project, dir: &str) {
        project.write("Count.cfg", PASSES);
        let json = project.trawl(&format!("check Count --invariant 'x < 3' --dir {dir} --json"), 12).json();
        assert!(json["reused_states"].as_u64() > Some(0));
    }
}

#[test]
fn invariants_are_checked_on_states_that_a_constraint_rejects() {
    let body = "VARIABLE x\nInit == x \\in {-7, 0}\nNext == x' = x + 1 \\/ x' = 2 * x\nLow == x \\in 0..5";
    let project = project(body, "CONSTRAINT Low");
    project.trawl("check M --keep-states", 0);
    assert_eq!(project.trawl("query .trawl/M TRUE --json", 0).json()["matches"], 6);
    assert_eq!(reuses(&project, "check M --invariant 'x # 10'", 12)["trace"][5]["state"]["x"], 10);
    assert_eq!(project.trawl("check M --invariant 'x >= 0' --json", 12).json()["trace"][0]["state"]["x"], -7);
    reuses(&project, "check M --invariant 'x <= 10'", 0);
}

#[test]
fn new_strings_leave_the_states_as_they_were() {
    let body = r#"VARIABLES names, age
Init == names = {} /\ age = <<>>
Add(name) == name \notin names /\ names' = names \cup {name} /\ age' = age @@ (name :> Cardinality(names))
Next == \E name \in {"old", "older"} \cup {"n" \o digit : digit \in {"1", "2", "3"}} : Add(name)"#;
    let project = project(body, "");
    project.trawl("check M --keep-states", 0);
    for name in ["n1", "n2", "n3", "older", "none"] {
        let query = format!(r#"query .trawl/M '"{name}" \in names /\ age["{name}"] = 4' --json"#);
        assert_eq!(project.trawl(&query, 0).json()["matches"], if name == "none" { 0 } else { 24 });
        let check = format!(r#"check M --invariant '"{name}" \in names => age["{name}"] < 4'"#);
        let json = reuses(&project, &check, if name == "none" { 0 } else { 12 });
        assert!(name == "none" || json["trace"][5]["action"] == format!("Add(\"{name}\")"), "{json}");
    }
    // CHOOSE follows the order in which the text now spells them.
    let first = r#"First == (CHOOSE s \in {"zero", "older"} : TRUE) = "zero" /\ age = age"#;
    write(&project, &format!("Zero == <<\"zero\", \"older\">>\n{body}\n{first}"), "INVARIANT First");
    reuses(&project, "check M", 0);
}

#[test]
fn a_symmetry_keeps_one_state_of_each_orbit() {
    let body = "CONSTANT P\nVARIABLE in\nInit == in = {}\nNext == \\E p \\in P : in' = in \\cup {p}\nAll == Permutations(P)";
    let project = project(body, "CONSTANT P = {a, b, c} SYMMETRY All");
    project.trawl("check M --keep-states", 0);
    project.trawl("query .trawl/M 'in # {}'", 0).prints(&["3 of 4", "SYMMETRY"]);
    reuses(&project, "check M --invariant 'in # P'", 12);
    write(&project, body, "CONSTANT P = {a, b, c}");
    searches(&project, "check M", 0, "the SYMMETRY");
}

#[test]
fn an_input_that_has_changed_is_searched_afresh() {
    let body = "VARIABLE x\nTop == Len(Deserialize(\"top\", [format |-> \"TXT\", charset |-> \"UTF-8\"]).stdout)\n\
                Init == x = 0\nNext == x < Top /\\ x' = x + 1";
    let project = project(body, "");
    project.write("top", "abc");
    project.trawl("check M --keep-states", 0);
    assert_eq!(project.trawl("query .trawl/M TRUE --json", 0).json()["matches"], 4);
    project.write("top", "abcdef");
    searches(&project, "check M --invariant 'x < 5'", 12, "");
    project.trawl("query .trawl/M TRUE", 151).says("the file top");
}

#[test]
fn damage_is_named_and_costs_only_a_search() {
    let project = Project::counting(PASSES);
    project.trawl("check Count --keep-states --dir run", 0);
    for file in kept_files(&project, "run") {
        let whole = fs::read(&file).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        for damaged in [Some(flipped), Some(whole[..whole.len() / 2].to_vec()), None] {
            damaged.map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes)).unwrap();
            let json = project.trawl("check Count --dir run --invariant 'x + y < 6' --json", 12).json();
            assert_eq!(steps(&json), 7);
            let run = project.run(&["query", "run", "x + y = 6", "--json"]);
            assert!(run.status == Some(153) || run.json()["matches"] == 1, "{run}");
        }
        fs::write(&file, whole).unwrap();
    }
}

#[test]
fn states_are_kept_across_stops_and_kills() {
    let body = "VARIABLES a, b\nInit == a = 0 /\\ b = 0\n\
                Next == /\\ PrintT(<<\"a line of some length that fills the pipe\", a + b>>)\n        \
                /\\ (a' = (a + 1) % 100 /\\ b' = b) \\/ (b' = (b + 1) % 100 /\\ a' = a)";
    let project = project(body, "");
    project.start("check M --dir plain", "30>>").signal(Signal::TERM);
    project.trawl("check M --dir plain --keep-states", 2).says("has not kept its states");
    project.start("check M --keep-states", "30>>").signal(Signal::TERM);
    project.trawl("query .trawl/M TRUE", 2);
    project.start("check M --checkpoint-every 1ms", "110>>").signal(Signal::KILL);
    assert!(project.trawl("resume .trawl/M --json", 0).json()["resumed_at"].as_u64() > Some(0));
    let json = project.trawl("query .trawl/M 'a + b > 196' --json", 0).json();
    assert_eq!((&json["matches"], &json["reused_states"], steps(&json)), (&json!(3), &json!(10_000), 198));
}

#[test]
fn kept_states_go_only_on_request() {
    let project = Project::counting(PASSES);
    project.trawl("check Count --keep-states", 0);
    project.trawl("check Count --invariant TRUE --keep 1", 0);
    assert!(!kept_files(&project, ".trawl/Count").is_empty());
    project.trawl("clean", 0);
    assert!(!project.path(".trawl/Count").exists());
}
