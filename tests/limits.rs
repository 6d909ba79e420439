//! Runs under the limits of the operating system: they fit, or name the limit and keep their checkpoint.

use rustix::process::Signal;

use crate::support::{Finished, PASSES, Project, TRAWL};

const STATES: u64 = 64 * 8192;

/// Its fingerprints outgrow the least budget. Halfway it prints more than a pipe holds, so it can be stopped there.
const WHEELS: &str = r#"---- MODULE Wheels ----
EXTENDS Naturals, TLC
VARIABLES a, b
Init == a \in 0..63 /\ b = 0
Next == /\ IF b = 2000 THEN PrintT([i \in 1..300 |-> "halfway"]) ELSE TRUE
        /\ b' \in {(2 * b) % 8192, (2 * b + 1) % 8192} /\ a' = a
Spec == Init /\ [][Next]_<<a, b>> /\ WF_b(Next)
Moves == []<>(b > 0)
====
"#;

fn wheels(config: &str) -> Project {
    let project = Project::new();
    project.write("Wheels.tla", WHEELS);
    project.write("Wheels.cfg", &format!("SPECIFICATION Spec {config}"));
    project
}

fn under(project: &Project, ulimit: &str, line: &str) -> Finished {
    let script = format!("ulimit {ulimit} && exec \"$0\" {line} --dir run --json");
    project.command("sh", &["-c", &script, TRAWL]).output().unwrap().into()
}

/// The trace is built after the fingerprints have spilled, in the memory that the search gives up.
#[test]
fn a_long_trace_fits_the_budget_of_its_search() {
    let project = Project::new();
    let spec = "---- MODULE Long ----\nEXTENDS Naturals\nVARIABLES n, lane\nInit == n = 1 /\\ lane \\in 1..20\n\
        Next == n' = n + 1 /\\ lane' = lane\nShort == n < 100000\n====\n";
    project.write("Long.tla", spec);
    project.write("Long.cfg", "INIT Init NEXT Next INVARIANT Short");
    let run = project.trawl("check Long --workers 2 --memory 64MiB --json", 12);
    assert_eq!(run.json()["trace"].as_array().unwrap().len(), 100_000);
}

/// Checks `Wheels` in about the least budget that is not refused.
fn cramped(project: &Project, ulimit: &str) -> Finished {
    let run = |mib| under(project, ulimit, &format!("check Wheels --workers 2 --memory {mib}MiB"));
    let is_refused =
        |run: &Finished| ["would do", "raise --memory"].iter().any(|text| run.stdout.contains(text));
    (20..200).step_by(2).map(run).find(|run| !is_refused(run)).unwrap()
}

#[track_caller]
fn assert_spills_and_passes(run: &Finished) {
    assert_eq!((run.status, run.json()["distinct"].as_u64()), (Some(0), Some(STATES)), "{run}");
    assert!(run.json()["spilled"].as_u64() > Some(0), "{run}");
}

fn stopped_halfway() -> Project {
    let project = wheels("");
    assert_eq!(project.start("check Wheels --dir run", "halfway").signal(Signal::TERM).status, Some(3));
    project
}

#[test]
fn a_soft_limit_on_open_files_is_raised() {
    assert_eq!(under(&Project::counting(PASSES), "-S -n 16", "check Count").status, Some(0));
}

#[test]
fn a_hard_limit_on_open_files_is_named_at_once_with_one_that_does() {
    let project = wheels("PROPERTY Moves");
    let refused = under(&project, "-n 20", "check Wheels --workers 2");
    assert_eq!(refused.says("raise `ulimit -n`").json()["generated"], 0);
    let needed = refused.stderr.split(" open files").next().unwrap().rsplit(' ').next().unwrap();
    assert_spills_and_passes(&cramped(&project, &format!("-n {needed}")));
}

#[test]
fn files_fit_a_limit_on_their_size_or_it_is_named() {
    let project = stopped_halfway();
    let failed = cramped(&project, "-f 8");
    assert_eq!(failed.says("raise `ulimit -f`").status, Some(153));
    let run = cramped(&project, "-f 400");
    assert_spills_and_passes(&run);
    assert!(run.json()["resumed_at"].as_u64() > Some(10_000));
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS refuses so low a limit on address space")]
fn a_limit_on_address_space_is_named_until_the_run_fits() {
    let project = stopped_halfway();
    for mib in (200..4000).step_by(50) {
        let run = under(&project, &format!("-v {}", mib << 10), "check Wheels --workers 2 --memory 4GiB");
        if run.status == Some(0) {
            assert_eq!(run.json()["distinct"], STATES);
            return assert!(run.json()["resumed_at"].as_u64() > Some(10_000));
        }
        assert!(run.status.is_some() && run.stderr.contains("ulimit -v"), "under {mib} MiB: {run}");
    }
    panic!("no limit was enough");
}
