//! `translate` and `pcal.trans`.

use crate::support::Project;

const SPEC: &str = "---- MODULE Up ----
EXTENDS Naturals
(* --algorithm Up {
variable n = 0;
{ Step: while (n < 3) { n := n + 1 } }
} *)
====
";

fn with(text: &str) -> Project {
    let project = Project::new();
    project.write("Up.tla", text);
    project
}

#[test]
fn translate_keeps_line_ends_a_backup_and_the_configuration() {
    let text = SPEC.replace('\n', "\r\n");
    let project = with(&text);
    project.trawl("translate Up --check", 1);
    let printed = project.trawl("translate Up --stdout", 0).stdout;
    project.trawl("translate Up", 0).prints(&["Wrote Up.tla", "Wrote Up.cfg"]);
    assert_eq!(project.read("Up.tla"), printed);
    assert_eq!(printed.matches('\n').count(), printed.matches("\r\n").count());
    project.trawl("check Up", 0).prints(&["5 distinct states"]);
    project.write("Up.cfg", "mine");
    project.trawl("translate Up", 0).prints(&["up to date"]);
    assert_eq!((project.read("Up.old"), project.read("Up.cfg")), (text, "mine".into()));
}

#[test]
fn an_error_points_at_its_line_and_changes_nothing() {
    let text = SPEC.replace("n := n + 1", "goto Nowhere");
    let project = with(&text);
    project.trawl("translate Up", 150).says("Up.tla:5:");
    project.trawl("java pcal.trans Up", 255).prints(&["Unrecoverable error:\n -- ", "\n    line 5, column "]);
    assert_eq!(project.read("Up.tla"), text);
}

#[test]
fn pcal_trans_takes_its_own_flags() {
    let project = with(SPEC);
    let run = project.trawl("java -cp tla2tools.jar pcal.trans -termination -noold Up.tla", 0);
    run.prints(&["Translation completed.", "New file Up.tla written.", "New file Up.cfg written."]);
    assert!(project.read("Up.cfg").contains("PROPERTY Termination") && !project.path("Up.old").exists());
    project.trawl("java tlc2.TLC Up", 0).prints(&["Checking temporal properties", "No error"]);
    project.trawl("java pcal.trans -writeAST Up", 255).prints(&["-writeAST"]);
}
