//! `trawl-bench` as its users run it, on the `trawl` that the workspace has built beside it.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const HEADER: &str = "id\tmodule\tconfig\tflags\tuses\tverdict\tdistinct\tdepth\ttrace\n";

/// Runs a command line in `folder`, checks whether it succeeds, and gives all that it printed.
#[track_caller]
fn bench(folder: &TempDir, line: &str, succeeds: bool) -> String {
    let program = std::env::var_os("CARGO_BIN_EXE_trawl-bench").unwrap();
    let mut command = Command::new(&program);
    command.current_dir(folder).args(shlex::split(line).unwrap()).args(["--scratch", ".", "--trawl"]);
    let output = command.arg(Path::new(&program).with_file_name("trawl")).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), succeeds, "trawl-bench {line}\n{text}");
    text
}

/// `specs/clock` has a model of three states, one with a violation, and a configuration without a spec.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let clock = folder.path().join("specs/clock");
    fs::create_dir_all(&clock).unwrap();
    let spec = "---- MODULE Clock ----\nEXTENDS Naturals\nVARIABLE x\nEarly == x < 2\n\
                Spec == x = 0 /\\ [][x' = (x + 1) % 3]_x\n====";
    for (name, text) in [
        ("Clock.tla", spec),
        ("Clock.cfg", "SPECIFICATION Spec"),
        ("ClockBug.cfg", "SPECIFICATION Spec INVARIANT Early"),
        ("Orphan.cfg", ""),
    ] {
        fs::write(clock.join(name), text).unwrap();
    }
    folder
}

#[test]
fn our_small_models_have_their_known_answers() {
    let table = bench(&folder(), "table small/", true);
    assert_eq!(table.matches("| small/").count(), 8, "{table}");
    assert!(!table.contains("No count"), "{table}");
}

#[test]
fn the_other_benchmarks_run_on_our_models() {
    let folder = folder();
    assert!(bench(&folder, "kept small/wide --invariant 'x < 50'", true).contains("| invariant |"));
    assert!(bench(&folder, "cluster small/commit --workers 1", true).contains("| 6898 |"));
    assert!(bench(&folder, "kill small/commit --kills 0", true).contains("right after 0 kills"));
}

#[test]
fn a_folder_gives_a_row_for_each_configuration() {
    let folder = folder();
    let table = bench(&folder, "table specs --baseline-workers 1", true);
    for text in ["| clock/Clock | 3 |", "| clock/ClockBug |", "clock/Orphan is left out", "No count"] {
        assert!(table.contains(text), "{table}");
    }
    assert!(!bench(&folder, "table specs clock/Clock", true).contains("ClockBug"));
    assert!(bench(&folder, "table specs/clock/ClockBug.cfg", true).contains("| ClockBug |"));

    fs::write(folder.path().join("specs/clock/Clock.cfg"), "SPECIFICATION Missing").unwrap();
    assert!(bench(&folder, "table specs", false).contains("expected a verdict, got error"));
}

#[test]
fn a_table_is_held_against_the_runs() {
    let folder = folder();
    let row = |id, distinct| format!("{id}\tclock/Clock.tla\tclock/Clock.cfg\t\t\tok\t{distinct}\t3\t\n");
    fs::write(folder.path().join("specs/own.tsv"), [HEADER, &row("right", 3), &row("wrong", 4)].concat())
        .unwrap();
    bench(&folder, "table specs/own.tsv right", true);
    assert!(bench(&folder, "table specs/own.tsv wrong", false).contains("expected distinct 4, got 3"));
    assert!(bench(&folder, "table specs/own.tsv right rite", false).contains("rite is no file"));
}
