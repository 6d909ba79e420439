//! `check`, and the commands that set a model up.

use serde_json::{Value, json};

use crate::support::{FAILS, PASSES, Project, repository};

#[test]
fn a_pass_is_plain_text_on_stdout() {
    let run = Project::counting(PASSES).trawl("check Count --coverage", 0);
    run.prints(&[
        "IncY",
        "12",
        "IncX",
        "12",
        "No error found.",
        "16 distinct states, 25 generated, depth 7",
        "collision",
    ]);
    assert!(!run.stdout.contains('\x1b'));
}

#[test]
fn a_trace_names_actions_and_marks_changes() {
    let run = Project::counting(FAILS).trawl("check Count.tla", 12);
    run.prints(&[
        "Invariant Small is violated.",
        "State 2: IncX(1)  Count.tla:6:",
        "* x = 1\n  y = 0",
        "State 3",
    ]);
    run.prints(&["trawl trace .trawl/Count"]);
}

#[test]
fn failures_are_json_too() {
    let project = Project::counting("SPECIFICATION");
    for (line, status) in [
        ("check Count --workers many", 2),
        ("check Absent", 150),
        ("check Count", 151),
        ("resume nowhere", 2),
    ] {
        let json = project.trawl(&format!("{line} --json"), status).json();
        assert_eq!(
            (&json["ok"], &json["verdict"], &json["trace"]),
            (&json!(false), &json!("error"), &json!([]))
        );
        assert!(json["error"].is_string());
    }
    assert!(!project.path("nowhere").exists());
}

#[test]
fn an_evaluation_error_shows_its_line_and_the_trace() {
    let run = Project::counting("INIT Init NEXT Broken").trawl("check Count", 75);
    run.prints(&["State 1", "State 2: Broken"]).says("Count.tla:10:").says("THEN y[1] ELSE y");
}

#[test]
fn a_budget_that_is_too_small_is_refused_with_one_that_would_do() {
    Project::counting(PASSES).trawl("check Count --memory 1MiB", 2).says("would do");
}

#[test]
fn flags_vary_the_model() {
    let project = Project::counting(PASSES);
    let distinct =
        |flags: &str| project.trawl(&format!("check Count --json {flags}"), 0).json()["distinct"].clone();
    assert_eq!(distinct("--override 'Limit <- 2 + 2'"), 25);
    assert_eq!(distinct("--const Limit=1"), 4);
    assert_eq!(distinct("--constraint 'x + y < 2'"), 3);
    assert_eq!(distinct("--constraint \"y' = y\""), 4);
    let json = project.trawl("check Count --invariant 'x * y < 9' --json", 12).json();
    assert_eq!(
        (&json["violated"], &json["trace"][6]["state"]),
        (&json!("x * y < 9"), &json!({"x": 3, "y": 3}))
    );
}

#[test]
fn going_on_past_violations_does_not_pass() {
    let run = Project::counting(FAILS).trawl("check Count --continue", 12);
    assert_eq!(run.prints(&["8 violations found.", "16 distinct"]).stdout.matches("is violated").count(), 1);
}

#[test]
fn an_action_that_is_never_enabled_gets_a_warning() {
    Project::counting(PASSES)
        .trawl("check Count --const Limit=0", 0)
        .says("the action IncY is never enabled");
}

#[test]
fn progress_streams_as_json_lines() {
    let run = Project::counting(PASSES).trawl("check Count --progress json", 0);
    let lines: Vec<Value> = run.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["event"] == "progress" && line["distinct"].as_u64() > Some(0)),
        "{run}"
    );
}

#[test]
fn dumps_hold_every_state_and_keep_strings_as_text() {
    let project = Project::new();
    project.write(
        "Odd.tla",
        "---- MODULE Odd ----\nVARIABLE s\nInit == s = \"\"\nNext == s' = \"</data>\\\"\\\\\"\n====\n",
    );
    project.write("Odd.cfg", "INIT Init NEXT Next");
    for file in ["g.dot", "g.graphml", "g.jsonl"] {
        project.trawl(&format!("check Odd --dump {file}"), 0);
    }
    assert!(project.read("g.dot").contains(r#"label="s = \"</data>\\\"\\\\\"""#));
    assert!(project.read("g.graphml").contains("&lt;/data&gt;"));
    let lines: Vec<Value> =
        project.read("g.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines.iter().map(|line| line["type"].as_str().unwrap()).collect::<Vec<_>>(),
        ["state", "state", "edge", "edge"]
    );
    assert_eq!(lines[1]["state"]["s"], "</data>\"\\");
}

#[test]
fn init_leaves_holes_that_check_names() {
    let project = Project::new();
    let spec = "CONSTANTS Start, Other\nVARIABLE v\nInit == v = Start\nNext == v' = Other\nTypeOK == v \\in {Start, Other}";
    project.write("my spec/Fill.tla", &format!("---- MODULE Fill ----\n{spec}\n====\n"));
    project.trawl("check 'my spec/Fill.tla'", 151).says("trawl init 'my spec/Fill.tla'");
    project.trawl("init 'my spec/Fill.tla'", 0).prints(&["Start, Other"]);
    project.trawl("init 'my spec/Fill.tla'", 2).says("--force");
    project.trawl("check 'my spec/Fill.tla'", 151).says("Start").says("Other");
    let draft = project.read("my spec/Fill.cfg");
    assert!(draft.contains("\nINVARIANT TypeOK"), "{draft}");
    project.write("my spec/Fill.cfg", &draft.replacen("???", "a", 1).replacen("???", "b", 1));
    project.trawl("check 'my spec/Fill.tla'", 0).prints(&["2 distinct states"]);
}

#[test]
fn a_configuration_in_place_of_the_spec_is_named_as_one() {
    let project = Project::counting(PASSES);
    project.trawl("check Count.cfg", 2).says("add --config Count.cfg");
    project.trawl("check Count.tla", 0).prints(&["Checked only that each step can be evaluated, by"]);
}

#[test]
fn eval_works_with_and_without_a_spec() {
    let project = Project::counting(PASSES);
    assert_eq!(project.trawl("eval 'S == {2, 1}' 'Cardinality(SUBSET S)'", 0).stdout, "{1, 2}\n4\n");
    assert_eq!(project.trawl("eval Count.tla 'Limit * 2' --json", 0).json()["value"], 6);
    project.trawl("eval Count.tla 'x + 1'", 2).says("depends on variables");
    project.trawl("eval '1 \\div 0'", 75);
}

#[test]
fn parse_reports_several_errors() {
    let project = Project::counting(PASSES);
    project.write("Bad.tla", "---- MODULE Bad ----\nA == first\nB == second\n====\n");
    project
        .trawl("parse Count.tla Bad.tla", 150)
        .prints(&["Count.tla: no errors"])
        .says("Bad.tla:2:6")
        .says("Bad.tla:3:6");
}

#[test]
fn the_examples_do_what_they_say() {
    let (project, examples) = (Project::new(), repository().join("examples"));
    let check = |rest: &str, status| {
        let line = format!(
            "check --json {}",
            rest.replace('@', &shlex::try_quote(examples.to_str().unwrap()).unwrap())
        );
        project.trawl(&line, status).json()
    };
    assert_eq!(check("@/CheckboxTree.tla", 0)["initial"], 4);
    assert_eq!(
        check("@/CheckboxTree.tla --config @/CheckboxTreeBug.cfg", 12)["trace"].as_array().unwrap().len(),
        3
    );
    assert_eq!(check("@/Counters.tla", 12)["violated"], "ProductIsSmall");
    assert_eq!(check("@/Odometer.tla --const Wheels=3", 0)["distinct"], 1000);
}

#[test]
fn the_manual_comes_from_the_binary() {
    let project = Project::new();
    project.trawl("completions bash", 0).prints(&["--checkpoint-every"]);
    project.trawl("man pages", 0);
    assert!(project.read("pages/trawl-check.1").contains("memory"));
}
