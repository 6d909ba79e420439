//! `prove` and `apalache`, with shell scripts in the tools' places.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Finished, PASSES, Project, TRAWL};

/// The tool is a link to the shell, which takes its first argument as the script to run.
fn with_script(script: &str, arguments: &[&str], status: i32) -> Value {
    let project = Project::counting(PASSES);
    project.write("Count.tla", script);
    project.write("check", script);
    symlink("/bin/sh", project.path("tool")).unwrap();
    let mut command = project.command(TRAWL, arguments);
    command.arg("--json").env("TLAPM_BIN", project.path("tool")).env("APALACHE_BIN", project.path("tool"));
    let run = Finished::from(command.output().unwrap());
    assert_eq!(run.status, Some(status), "{run}");
    run.json()
}

#[test]
fn a_missing_tool_is_skipped_and_never_a_pass() {
    let project = Project::counting(PASSES);
    for (verb, reason) in [("prove", "tlaps_not_installed"), ("apalache", "apalache_not_installed")] {
        let mut command = project.command(TRAWL, &[verb, "Count.tla", "--json"]);
        let run = Finished::from(
            command.env("TLAPM_BIN", "./none").env("APALACHE_BIN", "./none").output().unwrap(),
        );
        let json = run.json();
        assert_eq!(
            (run.status, &json["ok"], &json["skipped"], &json["reason"]),
            (Some(127), &json!(false), &json!(true), &json!(reason))
        );
    }
}

#[test]
fn failed_obligations_fail_whatever_the_exit_status() {
    assert_eq!(with_script("echo 'All 2 obligations proved.' >&2", &["prove", "Count"], 0)["ok"], true);
    let json = with_script("echo '[ERROR]: 1/2 obligations failed.' >&2", &["prove", "Count"], 13);
    assert_eq!(json["stderr"], "[ERROR]: 1/2 obligations failed.\n");
}

#[test]
fn apalache_gets_its_own_arguments() {
    let json = with_script(
        "echo \"$@\"; exit 12",
        &["apalache", "Count", "--invariant", "Small", "--length", "5"],
        12,
    );
    assert_eq!(json["stdout"], "--config=Count.cfg --inv=Small --length=5 Count.tla\n");
}

#[test]
fn the_time_limit_ends_the_tool() {
    assert_eq!(
        with_script("sleep 600 & wait", &["prove", "Count", "--max-time", "100ms"], 3)["verdict"],
        "stopped"
    );
}
