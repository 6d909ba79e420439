//! What earlier releases stored. The fixtures are never written again: a new format gets a new folder.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Project, repository};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

pub fn format_1() -> Project {
    let project = Project::new();
    copy(&repository().join("tests/fixtures/format-1"), &project.path(""));
    project
}

/// The counts are TLC's. They grow if any value's fingerprint changes, as old states then look new.
#[test]
fn stopped_runs_go_on_to_the_right_counts() {
    for (run, counts) in [("symmetry", json!([669, 2640, 40])), ("liveness", json!([2128, 9344, 39]))] {
        for line in [format!("resume {run}"), format!("check Ring --config {run}.cfg --dir {run}")] {
            let json = format_1().trawl(&format!("{line} --json"), 0).json();
            assert_eq!(json!([json["resumed_at"], json["distinct"], json["depth"]]), counts, "{line}");
        }
    }
}

#[test]
fn a_result_and_its_export_can_be_explored() {
    let project = format_1();
    assert_eq!(project.trawl("resume violated --json", 12).json()["violated"], "Quiet");
    for run in ["violated", "violated.trawl-export"] {
        let steps = ["logged = 0", "Note(a)", "logged = 1", "Note(b)", "seen = {{a}, {b}}", "logged = 2"];
        project.trawl(&format!("trace {run} --eval 'logged == Len(log)'"), 0).prints(&steps);
    }
}
