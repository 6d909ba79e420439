//! What evaluation does when memory is short. The engines are compared in `engine/eval/tests`.

use crate::support::{Project, TRAWL};

fn project(definitions: &str) -> Project {
    let project = Project::new();
    let head =
        "---- MODULE M ----\nEXTENDS Integers, FiniteSets, SequencesExt, TLC, TLCExt, IOUtils\nVARIABLE x\n";
    project.write("M.tla", &format!("{head}{definitions}\n====\n"));
    project.write("M.cfg", "INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE");
    project
}

#[test]
fn a_shortage_is_not_an_error_that_a_spec_can_catch() {
    let huge = r"{[i \in 1..20000 |-> k] : k \in 1..(2000 + x)}";
    let project = project(&format!(
        "Init == x = 0\nNext == x' = x\nInv == ~AssertError(\"\", Cardinality({huge}) < 0)"
    ));
    project.trawl("check M.tla --workers 1 --memory 80MiB", 75).says("raise --memory");
}

#[test]
fn a_state_too_deep_to_load_is_not_called_foreign() {
    let next = r"Next == x = <<>> /\ x' = FoldLeft(LAMBDA rest, i : <<rest>>, x, [i \in 1..100000 |-> i] \o [i \in 1..100000 |-> i])";
    let project = project(&format!("Init == x = <<>>\n{next}\nInv == TRUE \\/ x = x"));
    let run = project.run(&["check", "M.tla", "--workers", "2", "--memory", "100MiB"]);
    assert!(run.status == Some(0) || run.stderr.contains("--memory"), "{run}");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS refuses so low a limit on address space")]
fn workers_fit_a_limit_on_address_space() {
    let project =
        project("Init == x \\in 1..50\nNext == x' = -x\nInv == Cardinality({<<i, x>> : i \\in 1..9000}) > 0");
    let line =
        format!("ulimit -v {} && exec '{TRAWL}' check M.tla --workers 8 --memory 400MiB", 3 * 400 * 1024);
    let run: crate::support::Finished = project.command("sh", &["-c", &line]).output().unwrap().into();
    run.prints(&["No error found", "100 distinct states"]);
}

#[test]
fn registers_and_the_output_of_commands_draw_on_the_budget() {
    for (invariant, complaint) in [
        (r#"IOExec(<<"yes", ToString(x)>>).exitValue = 0"#, "The output of yes is larger"),
        (r"\A i \in 1..5000 : TLCSet(i, [k \in 1..4000 |-> x])", "raise --memory"),
    ] {
        let project = project(&format!("Init == x = 0\nNext == x' = x\nInv == {invariant}"));
        project.trawl("check M.tla --workers 1 --memory 80MiB --allow-exec", 75).says(complaint);
    }
}
