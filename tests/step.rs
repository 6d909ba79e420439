//! `trawl step`, with its commands from a pipe.

use std::fs::File;

use crate::explain::project;
use crate::support::{Finished, Project, TRAWL};

#[track_caller]
fn step(project: &Project, arguments: &str, script: &str, status: i32) -> Finished {
    project.write("script", script);
    let words: Vec<_> = ["step"].into_iter().chain(arguments.split(' ')).collect();
    let run: Finished = project
        .command(TRAWL, &words)
        .stdin(File::open(project.path("script")).unwrap())
        .output()
        .unwrap()
        .into();
    assert_eq!(run.status, Some(status), "{run}");
    run
}

#[test]
fn it_takes_steps_evaluates_and_goes_back() {
    let script = "\u{feff}take First(2)\r\nMine == holder[2]\r\neval Mine + 40\r\nstage' # stage\r\nback\r\n1\r\nholder\r\nquit\r\nnonsense";
    step(&project("Deadlock"), "Deadlock", script, 0).prints(&[
        "State 1: initial",
        "1  First(1)  holder[1] = 1, stage[1] = 1",
        "State 2: First(2)",
        "\n42\n",
        "\nTRUE\n",
        "State 1: initial",
        "State 2: First(1)",
        "\n<<1, 0>>\n",
    ]);
}

#[test]
fn it_says_why_an_action_is_disabled_and_why_none_is_enabled() {
    let script = "why Second\nFirst(1)\nwhy First(1)\nwhy \\A j \\in Jobs : stage[j] = 0\nFirst";
    step(&project("Deadlock"), "Deadlock", script, 0).prints(&[
        "Second(1) is blocked",
        "stage[j] = 0",
        "> why First(1)\nFirst(1) is blocked",
        "is false in state 2",
        "j = 1",
        "No action is enabled",
        "holder[Other(j)] = 2",
    ]);
}

#[test]
fn it_starts_within_a_saved_trace_and_saves_a_walk_that_can_be_replayed() {
    let project = project("Invariant");
    project.trawl("check Invariant --dir run", 12);
    let run = step(&project, "Invariant --from run:4", "back 2\nsave short\nfrom run:4\n1\nsave walk", 0);
    run.prints(&[
        "State 4: Sell",
        "State 2: Check",
        "State 5: Sell",
        "Invariant Safe is violated",
        "s = ann",
    ]);
    project.trawl("trace short --eval 'Left == 1 - sold'", 0).prints(&["State 2: Check", "Left = 1"]);
    project.trawl("check Invariant --replay walk", 12);
}

#[test]
fn a_failed_assertion_is_shown_and_the_walk_goes_on() {
    let run = step(&project("Assertion"), "Assertion", "look(1)\nlook(2)\ntake(1)\nback\nbalance", 0);
    run.prints(&["The assertion is false when take(2)", "balance' = -1", "\n3\n"]);
}

#[test]
fn a_command_that_fails_ends_the_script() {
    let project = project("Deadlock");
    for (script, status, message) in [
        ("Second(1)", 2, "Second(1) is not enabled"),
        ("First", 2, "take one of 1, 2"),
        ("7", 2, "there is no choice 7"),
        ("back 5", 2, "only 1 state"),
        ("stage' = stage", 2, "no step has been taken"),
        ("save Deadlock.tla", 2, "is no saved trace"),
        ("eval stage[9]", 75, "9"),
    ] {
        let run = step(&project, "Deadlock", &format!("{script}\n6 * 7"), status);
        assert!(!run.says(message).stdout.contains("42"));
    }
}

#[test]
fn json_has_the_walk_and_each_reply() {
    let result = step(&project("Deadlock"), "Deadlock --json", "2\nholder", 0).json();
    assert_eq!(result["trace"][1]["action"], "First(2)");
    assert_eq!(result["replies"][0]["choices"][0]["action"], "First(1)");
    assert_eq!(result["replies"][2]["value"], serde_json::json!([0, 2]));
}
