//! Flags in place of a configuration, what a run says that it checked, and its warnings.

use serde_json::{Value, json};

use crate::support::{FAILS, PASSES, Project};

fn with_spec(body: &str, config: &str) -> Project {
    let project = Project::new();
    project.write("M.tla", &format!("---- MODULE M ----\nEXTENDS Naturals, TLC\n{body}\n====\n"));
    project.write("M.cfg", config);
    project
}

#[test]
fn flags_need_no_configuration() {
    let project = Project::counting("");
    std::fs::remove_file(project.path("Count.cfg")).unwrap();
    project.trawl("check Count", 151);
    project.trawl("check Count --invariant Small", 12).prints(&["With no configuration: specification Spec"]);
    project.trawl("check Count --init Init --next IncY --no-deadlock", 0).prints(&["4 distinct"]);
    project.trawl("check Count --property Ends --no-deadlock", 13);
    let fair = "--spec 'Spec /\\ WF_<<x, y>>(Next)' --no-deadlock --property Ends";
    project.trawl(&format!("check Count {fair}"), 0);
    project.trawl(&format!("check Count {fair} --init 'x = 2 /\\ y = 2'"), 0).prints(&["4 distinct"]);
    project.trawl(&format!("check Count {fair} --next IncY"), 13);
    project.trawl("simulate Count --next 'IncX(2)' --invariant Small", 12);
    project.trawl("check Count --config Gone.cfg --spec Spec", 151);
}

#[test]
fn flags_replace_parts_of_a_configuration() {
    for config in [PASSES, "INIT Init NEXT Next CHECK_DEADLOCK FALSE"] {
        let project = Project::counting(config);
        project.trawl("check Count --init 'x = 3 /\\ y = 1'", 0).prints(&["3 distinct"]);
        project.trawl("check Count --next IncY", 0).prints(&["4 distinct"]);
        project.trawl("check Count --spec 'Init /\\ [][IncX(3)]_<<x, y>>'", 0).prints(&["2 distinct"]);
    }
}

#[test]
fn model_values_can_be_named() {
    let body = "CONSTANT Keys\nVARIABLE held\nInit == held = {}\nNext == \\E k \\in Keys : held' = {k}";
    let project = with_spec(body, "INIT Init NEXT Next CONSTANT Keys = {a, b}");
    project.trawl("check M --invariant 'b \\notin held'", 12);
    project.trawl("trace --eval 'held = {b}'", 0).prints(&["held = {b} = TRUE"]);
    project.trawl("check M --const 'Keys={c, d}' --invariant 'd \\notin held'", 12);
    project.trawl("check M --invariant 'typo \\notin held'", 150).says("typo");
    assert_eq!(project.trawl("eval M.tla 'Keys \\ {a}'", 0).stdout, "{b}\n");
}

#[test]
fn a_run_lists_its_settings_and_obligations() {
    let project = Project::counting(&format!("{FAILS} CONSTANT Limit = 2"));
    let json = project.trawl("check Count --const Limit=7 --constraint 'y < 1' --json", 12).json();
    let limits: Vec<_> =
        json["settings"].as_array().unwrap().iter().filter(|each| each["name"] == "Limit").collect();
    assert_eq!(limits, [&json!({"kind": "constant", "name": "Limit", "value": "7", "flag": true})]);
    let listed = &project.trawl("runs --json", 0).json()["runs"][0];
    assert_eq!((&listed["settings"], &listed["checked"]), (&json["settings"], &json["checked"]));
    for command in ["runs", "status"] {
        project.trawl(command, 0).prints(&[
            "Limit = 7; constraint y < 1",
            "violated: invariant Small",
            "unfinished:",
        ]);
    }
}

#[test]
fn a_property_is_violated_if_a_part_of_it_is() {
    let project = Project::counting(PASSES);
    let json = project.trawl("check Count --property 'Both == Init /\\ [][IncY]_<<x, y>>' --json", 13).json();
    let both = json["checked"].as_array().unwrap().iter().find(|each| each["name"] == "Both");
    assert_eq!(both.unwrap()["result"], "violated");
}

#[test]
fn violations_are_grouped_though_one_invariant_hides_another() {
    let project = Project::counting("SPECIFICATION Spec INVARIANT Small");
    let line = "check Count --continue --invariant 'Far == x < 3'";
    let json = project.trawl(&format!("{line} --json"), 12).json();
    let brief = |group: &Value| {
        json!([group["verdict"], group["violated"], group["count"], group["trace"].as_array().unwrap().len()])
    };
    let groups: Value = json["groups"].as_array().unwrap().iter().map(brief).collect();
    assert_eq!(
        groups,
        json!([["invariant", "Small", 8, 3], ["invariant", "Far", 4, 4], ["deadlock", null, 1, 7]])
    );
    let run = project.trawl(line, 12);
    run.prints(&["Invariant Small is", "Invariant Far is", "Deadlock", "Shortest trace", "--violation NAME"]);
    project.trawl("trace --violation Far --eval 'x * 10'", 0).prints(&["x * 10 = 30"]);
    project.trawl("trace --violation Near", 2).says("Small, Far, deadlock");
}

#[test]
fn init_says_when_it_had_to_choose() {
    let body = "VARIABLE v\nInit == v = 0\nInitWarm == v = 1\nNextOld == v' = 0\nNextNew == v' = 1";
    let project = with_spec(body, "");
    let run = project.trawl("init M.tla --force", 0);
    run.prints(&[
        "Chose INIT Init; it could also be: InitWarm",
        "Chose NEXT NextNew; it could also be: NextOld",
    ]);
    project.trawl("check M", 0);
    let project = with_spec("VARIABLE v\nInit == v = 0\nUp == v' = 1", "");
    let json = project.trawl("init M.tla --force --json", 0).json();
    assert_eq!(json["choices"], json!([{"keyword": "NEXT", "chosen": null, "others": ["Up"]}]));
    project.trawl("check M", 151);
}

fn warnings(body: &str, config: &str) -> Vec<String> {
    let project =
        with_spec(&format!("VARIABLES x, y\nvars == <<x, y>>\nInit == x = 0 /\\ y = 0\n{body}"), config);
    let json = project.trawl("check M --no-deadlock --json", 0).json();
    let all = json["diagnostics"].as_array().unwrap().iter();
    let all = all.map(|each| format!("{}: {}", each["location"]["line"], each["message"].as_str().unwrap()));
    all.filter(|text| !text.contains("never enabled")).collect()
}

#[test]
fn a_variable_that_the_subscript_lacks_is_named() {
    let spec = |rest: &str| warnings(&format!("Next == x' = 1 - x /\\ y' = x\n{rest}"), "SPECIFICATION Spec");
    let lacks = ["7: The subscript of the next-state relation does not contain the variable y."];
    assert_eq!(spec("Spec == Init /\\ [][Next]_x"), lacks);
    assert_eq!(spec("some == <<x>> Safe == Init /\\ [][Next]_some\nSpec == Safe /\\ WF_vars(Next)"), lacks);
    assert_eq!(spec("Spec == Init /\\ [][Next]_<<vars, x>>"), [""; 0]);
    assert_eq!(spec("Of(v) == Init /\\ [][Next]_v\nSpec == Of(vars)"), [""; 0]);
}

#[test]
fn unchanged_of_an_assigned_variable_is_named_once() {
    let next = |body: &str| warnings(body, "INIT Init NEXT Next");
    let changed = |line| [format!("{line}: The variable x was changed while it is specified as UNCHANGED.")];
    assert_eq!(next("Next == x' = 1 /\\ UNCHANGED vars"), changed(6));
    assert_eq!(next("Next == UNCHANGED vars /\\ x' = 1"), changed(6));
    assert_eq!(next("Up == x' = x + 1\nNext == y > 5 /\\ Up /\\ UNCHANGED vars"), changed(7));
    assert_eq!(next("Next == (IF y > 5 THEN x' = 1 ELSE TRUE) /\\ UNCHANGED vars"), changed(6));
    assert_eq!(next("Next == y' = y /\\ IF y = 0 THEN x' = 1 ELSE UNCHANGED x"), [""; 0]);
    assert_eq!(next("Idle == UNCHANGED vars\nNext == x' = 0 /\\ Idle"), [""; 0]);
}

#[test]
fn a_property_that_is_assumed_and_a_symmetry_of_nothing_are_named() {
    let body =
        "Next == x' = 1 - x /\\ y' = y\nFair == WF_vars(Next)\nSpec == Init /\\ [][Next]_vars /\\ Fair";
    assert_eq!(
        warnings(body, "SPECIFICATION Spec PROPERTY Fair"),
        ["7: The property Fair is a part of the specification."]
    );
    let body = "Next == UNCHANGED vars\nCONSTANT S\nAlike == Permutations(S)";
    let found = warnings(body, "INIT Init NEXT Next CONSTANT S = {a} SYMMETRY Alike");
    assert_eq!(found, ["8: The symmetry Alike exchanges no values."]);
}
