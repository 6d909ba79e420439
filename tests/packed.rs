//! Packed states and their caches, on the specs in `tests/packed/`. `native-at-once` packs from the first state,
//! and must give what the plain engine gives. `differential.rs` does the same on generated specs.

use serde_json::{Value, json};

use crate::support::{Project, repository};

const BAG: &str = "CONSTANT Nodes = {a, b, c} INIT Init NEXT Next CONSTRAINT Small";

fn project(module: &str, config: &str) -> Project {
    let (project, file) = (Project::new(), repository().join(format!("tests/packed/{module}.tla")));
    project.write(&format!("{module}.tla"), &std::fs::read_to_string(file).unwrap());
    project.write(&format!("{module}.cfg"), &format!("{config} CHECK_DEADLOCK FALSE"));
    project
}

fn check(project: &Project, module: &str, flags: &str) -> Value {
    let line = format!("check {module}.tla --json --coverage --fresh {flags}");
    project.run(&line.split(' ').collect::<Vec<_>>()).json()
}

/// Holds the packed engine to the plain one, and returns the result.
fn agree(module: &str, config: &str, verdict: &str) -> Value {
    let project = project(module, config);
    let plain = check(&project, module, "--engine plain --workers 1");
    assert_eq!(plain["verdict"], verdict, "{config}: {}", plain["error"]);
    // One worker finds the same states in the same order.
    let alone = check(&project, module, "--engine native-at-once --workers 1");
    for key in ["verdict", "violated", "distinct", "generated", "depth", "trace", "coverage"] {
        assert_eq!(alone[key], plain[key], "{key} under {config}");
    }
    // Under a view, the order decides which of the merged states is expanded.
    let is_complete = verdict == "ok" && !config.contains("VIEW");
    let summary = |result: &Value| {
        let counts = ["distinct", "generated", "depth"].map(|key| is_complete.then_some(&result[key]));
        let steps = result["trace"].as_array().filter(|_| verdict == "invariant").map(Vec::len);
        json!([result["verdict"], counts, steps])
    };
    for memory in ["1GiB", "64MiB"] {
        let shared =
            check(&project, module, &format!("--engine native-at-once --workers 2 --memory {memory}"));
        assert_eq!(summary(&shared), summary(&plain), "two workers in {memory} under {config}");
    }
    plain
}

#[test]
fn bags_of_messages() {
    let whole = agree("Bag", &format!("{BAG} INVARIANT Asked Counts"), "ok");
    assert!(whole["distinct"].as_u64() > Some(2000), "{}", whole["distinct"]);
    agree("Bag", &format!("{BAG} INVARIANT Asked Counts SYMMETRY Alike"), "ok");
    agree("Bag", &format!("{BAG} INVARIANT Asked VIEW Seen"), "ok");
    agree("Bag", &format!("{BAG} INVARIANT Asked VIEW Seen SYMMETRY Alike"), "ok");
    agree("Bag", &format!("{BAG} INVARIANT Asked VIEW Padded SYMMETRY Alike"), "ok");
    agree("Bag", &format!("{} INVARIANT FewLeaders", BAG.replace(", c", "")), "invariant");
}

#[test]
fn shapes_widen_in_the_middle_of_a_search() {
    let config = "CONSTANT None = None INIT Init NEXT Next INVARIANT Typed";
    agree("Shapes", config, "ok");
    agree("Shapes", &format!("{config} NotFull"), "invariant");
}

#[test]
fn nested_tries_steps_and_atoms() {
    agree("Quorum", "SPECIFICATION Spec INVARIANT Held", "ok");
    agree("Quorum", "SPECIFICATION Spec INVARIANT Held PROPERTY Grows", "ok");
    agree("Quorum", "SPECIFICATION Spec INVARIANT Held ACTION_CONSTRAINT Level", "ok");
    agree("Quorum", "SPECIFICATION Spec PROPERTY Settles", "ok");
    let project = project("Quorum", "SPECIFICATION Spec PROPERTY Commits");
    assert_eq!(check(&project, "Quorum", "--engine native-at-once")["verdict"], "property");
}

const DRAFTS: &str = "CONSTANTS Editors = {a, b} Lines = {1, 2} INIT Init INVARIANT Typed Clean";

#[test]
fn steps_that_are_products_of_factors() {
    let whole = agree("Drafts", &format!("{DRAFTS} NEXT Next"), "ok");
    assert!(whole["distinct"].as_u64() > Some(10_000), "{}", whole["distinct"]);
    for rest in ["SYMMETRY Alike", "VIEW Seen SYMMETRY Alike", "CONSTRAINT Low", "CONSTRAINT Even"] {
        agree("Drafts", &format!("{DRAFTS} NEXT Next {rest}"), "ok");
    }
    agree("Drafts", &format!("{DRAFTS} Modest NEXT Next"), "invariant");
    agree("Drafts", &format!("{DRAFTS} NEXT Risky"), "error");
}

#[test]
fn an_old_member_is_checked_again_when_what_it_reads_changes() {
    agree("Drafts", &format!("{DRAFTS} Unsigned NEXT Next"), "invariant");
}

#[test]
fn no_step_is_skipped_for_a_state_that_a_constraint_rejects() {
    assert_eq!(agree("Counters", "INIT Init NEXT Next CONSTRAINT Bound", "ok")["distinct"], 1 + 41 + 81);
}

#[test]
fn a_full_dictionary_starts_again() {
    assert_eq!(agree("Counters", "INIT Init NEXT Wide", "ok")["distinct"], 24001);
}

#[test]
fn a_step_atom_is_evaluated_whatever_the_step_changes() {
    agree("Odd", "SPECIFICATION Spelling PROPERTY Rests", "property");
    agree("Odd", "SPECIFICATION Flipping PROPERTY Divides", "error");
}

#[test]
fn a_key_that_is_never_in_a_set_neither_stalls_nor_warns() {
    let config = "INIT Empty NEXT Add INVARIANT Slow Warns";
    assert_eq!(agree("Odd", config, "ok")["distinct"], 4);
    let run = project("Odd", config).trawl("check Odd --engine native-at-once", 0);
    assert!(!format!("{run}").contains("EXCEPT"), "{run}");
}
