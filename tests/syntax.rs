//! Syntax, as users see it.

use crate::support::Project;

fn project(body: &str) -> Project {
    let project = Project::new();
    project.write("M.tla", &format!("---- MODULE M ----\nEXTENDS Integers\n{body}\n====\n"));
    project.write("M.cfg", "");
    project
}

const THREE_SLIPS: &str = "A == (1 + 2\nB == {1,}\nC == 3\nD == /\\ C != 2\n     /\\ TRUE";

#[test]
fn one_run_lists_each_error_at_its_line() {
    let run = project(THREE_SLIPS).trawl("parse M.tla", 150);
    run.says("`(1 + 2` is not closed").says("expected an expression, found `}`").says("`#` or `/=`");
    run.says("M.tla:4:1").says("M.tla:4:9").says("M.tla:6:11");
}

#[test]
fn sany_names_the_place_of_each_error() {
    let run = project(THREE_SLIPS).run(&["java", "tla2sany.SANY", "M.tla"]);
    run.prints(&["***Parse Error***", "at line 4, column 1", "expected `)`", "at line 6, column 11"]);
    assert_ne!(run.status, Some(0));
}

#[test]
fn a_prefix_operator_reaches_past_the_parentheses_after_it() {
    let body = "f == <<<<5, 6>>, <<7>>, <<>>>>\nASSUME DOMAIN (f)[1] = 1..2\nASSUME ~(TRUE) \\in {}";
    project(body).trawl("check M.tla", 0);
}

#[test]
fn nesting_far_past_the_limit_is_refused() {
    project(&format!("A == {}", "{(".repeat(100_000))).trawl("parse M.tla", 150).says("trawl's limit");
}
