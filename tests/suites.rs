//! `trawl test` and `check --sweep`.

use std::fs;

use quick_xml::events::Event;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{FAILS, Finished, PASSES, Project, TRAWL};

fn column(json: &Value, key: &str) -> Value {
    json["runs"].as_array().unwrap().iter().map(|run| run[key].clone()).collect()
}

/// A project whose one model holds while `Bound`, which `prelude` defines, is above 2.
fn bounded(extends: &str, prelude: &str) -> Project {
    let project = Project::new();
    let body = "VARIABLE n\nInit == n = 0\nNext == n' = (n + 1) % 3\nInv == n < Bound";
    project.write(
        "Tick.tla",
        &format!("---- MODULE Tick ----\nEXTENDS Naturals, {extends}\n{prelude}\n{body}\n====\n"),
    );
    project.write("Tick.cfg", "INIT Init NEXT Next INVARIANT Inv");
    project
}

#[track_caller]
fn is_skipped(project: &Project, flags: &str, status: i32) -> bool {
    project.trawl(&format!("test --json {flags}"), status).json()["runs"][0]["unchanged"] == true
}

#[test]
fn every_configuration_under_a_folder_is_held_to_what_it_expects() {
    let project = Project::counting(PASSES);
    project.write("CountBug.cfg", &format!("\u{feff}\\* expect: invariant Small\r\n{FAILS}"));
    project.write("deep/Stuck.cfg", "\\* spec: ../Count.tla\n\\* expect: deadlock\nSPECIFICATION Spec");
    project.write(".hidden/Ignored.cfg", "");
    let json = project.trawl("test --json", 0).json();
    assert_eq!(column(&json, "name"), json!(["Count", "CountBug", "deep/Stuck"]));
    assert_eq!(column(&json, "verdict"), json!(["ok", "invariant", "deadlock"]));

    project.write("Count.cfg", FAILS);
    project.write("CountBug.cfg", &format!("\\* expect: invariant Other\n{FAILS}"));
    project.write("deep/Lost.cfg", PASSES);
    project.trawl("test", 1).prints(&[
        "== Count ==\nInvariant Small is violated.",
        "trawl trace .trawl/test/Count",
        "Lost.tla",
        "FAILED: expected invariant Other",
        "1 of 4 models as expected, 3 failed, 1 unchanged",
    ]);
    project.trawl("trace .trawl/test/Count", 0);
    project.trawl("test --only Stuck", 0).prints(&["1 of 1 model"]);
    project.trawl("test --only Nothing", 2).says("no model");
    project.trawl("clean", 0).prints(&["Removed 3 runs"]);
}

#[test]
fn a_manifest_names_models_and_their_verdicts() {
    let project = Project::counting(PASSES);
    let manifest = r#"flags = "--no-deadlock"
        [[model]]
        spec = "../Count.tla"
        constants = { Limit = 1 }
        distinct = 4
        [[model]]
        name = "sum"
        spec = "../Count.tla"
        flags = "--invariant 'Sum == x + y < 2' --sweep Limit=1..2"
        expect = "invariant"
        violated = "Sum""#;
    project.write("suite/trawl.toml", manifest);
    let json = project.trawl("test suite --json", 0).json();
    assert_eq!(column(&json, "name"), json!(["../Count Limit=1", "sum Limit=1", "sum Limit=2"]));
    project.trawl(&format!("trace {}", json["runs"][1]["dir"]), 0);
    for (old, new, status, said) in [
        ("distinct = 4", "distinct = 5", 1, "ok"),
        ("distinct = 4", "distnct = 4", 2, "distnct"),
        ("\"invariant\"", "\"invariants\"", 2, "invariants"),
        ("--no-deadlock", "--allow-exec", 2, "--allow-exec is a flag for `trawl test` itself"),
        ("--no-deadlock", "--bogus", 2, "--bogus"),
    ] {
        project.write("suite/trawl.toml", &manifest.replace(old, new));
        project.trawl("test suite/trawl.toml", status).says(said);
    }
}

#[test]
fn a_changed_module_library_or_setting_is_checked_again() {
    let project = bounded("Limits", "");
    let limits = |bound| format!("---- MODULE Limits ----\nBound == {bound}\n====\n");
    project.write("lib/Limits.tla", &limits(3));
    assert!(!is_skipped(&project, "-I lib", 0));
    assert!(is_skipped(&project, "-I lib", 0));
    assert!(!is_skipped(&project, "-I lib --fresh", 0));
    assert!(!is_skipped(&project, "-I lib --engine optimised", 0));
    project.write("lib/Limits.tla", &limits(2));
    assert!(!is_skipped(&project, "-I lib", 1));
    assert!(is_skipped(&project, "-I lib", 1));
    // A new file hides the library's.
    project.write("Limits.tla", &limits(3));
    assert!(!is_skipped(&project, "-I lib", 0));
    project.write("trawl.toml", "[[model]]\nname = 'Tick'\nspec = 'Tick.tla'\nconstants.Bound = 1");
    assert!(!is_skipped(&project, "-I lib", 1));
}

#[test]
fn a_changed_input_or_program_is_checked_again() {
    let project = bounded("Json, IOUtils", "Bound == JsonDeserialize(IOEnv.DATA).bound");
    let test = |program: &str, data: &str| {
        let output = project.command(program, &["test", "--json"]).env("DATA", data).output().unwrap();
        let run = Finished::from(output).json()["runs"][0].take();
        format!("{} {}", run["verdict"].as_str().unwrap(), run["unchanged"])
    };
    project.write("a.json", r#"{"bound": 3}"#);
    project.write("b.json", r#"{"bound": 2}"#);
    assert_eq!([test(TRAWL, "a.json"), test(TRAWL, "a.json")], ["ok false", "ok true"]);
    assert_eq!(test(TRAWL, "b.json"), "invariant false");
    project.write("b.json", r#"{"bound": 4}"#);
    assert_eq!(test(TRAWL, "b.json"), "ok false");
    // A shell makes the copy, since a file that this process has open for writing cannot be run.
    let copy = ["-c", "cp \"$0\" other && echo >> other", TRAWL];
    assert!(project.command("sh", &copy).status().unwrap().success());
    assert_eq!(test(project.path("other").to_str().unwrap(), "b.json"), "ok false");
}

#[test]
fn what_cannot_be_repeated_is_never_skipped() {
    for bound in ["RandomElement(3..9)", "3 + (JavaTime % 2)", "3 + IOExec(<<\"true\">>).exitValue"] {
        let project = bounded("TLC, IOUtils", &format!("Bound == {bound}"));
        project.trawl("test --allow-exec", 0);
        assert!(!is_skipped(&project, "--allow-exec", 0), "{bound}");
    }
}

#[test]
fn junit_keeps_text_as_text() {
    let project = Project::counting(PASSES);
    let manifest = r#"[[model]]
        name = "a\"><b>&\u0001\uFFFF"
        spec = "Count.tla"
        flags = """--invariant 'x < 1 \\/ "]]></failure>" = ""'"""
        [[model]]
        spec = "Count.tla""#;
    project.write("trawl.toml", manifest);
    project.trawl("test --junit out.xml --html out.html", 1);
    let xml = project.read("out.xml");
    let (mut reader, mut tags) = (quick_xml::Reader::from_str(&xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) => tags.push(format!("{:?}", tag.name())),
            Event::Eof => break,
            _ => {}
        }
    }
    assert_eq!(tags.len(), 7, "{xml}");
    assert!(xml.contains(r#"tests="2" failures="1" errors="0""#), "{xml}");
    assert!(xml.contains("name=\"a&quot;&gt;&lt;b&gt;&amp;\u{fffd}\u{fffd}\""), "{xml}");
    assert!(!project.read("out.html").contains("<b>"));
}

#[test]
fn an_interrupted_suite_is_undecided_and_goes_on() {
    let project = Project::counting(PASSES);
    project.write("CountFar.cfg", "SPECIFICATION Spec CONSTANT Limit = 1000000000");
    let running = project.start("test --workers 2 --memory 512MiB --junit out.xml", "Count: ok");
    let run = running.signal(Signal::TERM);
    assert_eq!(run.prints(&["interrupted", "1 undecided"]).status, Some(3));
    assert!(project.read("out.xml").contains(r#"errors="1""#));
    project.trawl("test --only Far --max-time 1s", 3);
    let json = project.trawl("test --only Far --max-time 1s --json", 3).json();
    assert!(json["runs"][0]["resumed_at"].as_u64() > Some(0), "{json}");
    // The unfinished run of a model that has changed is of no use to a suite.
    project.write("CountFar.cfg", PASSES);
    project.trawl("test", 0);
}

#[test]
fn a_sweep_gives_one_table() {
    let project = Project::counting(FAILS);
    let json = project.trawl("check Count --sweep Limit=0..1,3 --json", 12).json();
    assert_eq!(column(&json, "verdict"), json!(["ok", "ok", "invariant"]));
    assert_eq!(
        (&json["runs"][1]["distinct"], &json["runs"][1]["constants"]),
        (&json!(4), &json!({"Limit": "1"}))
    );
    project.trawl("check Count --sweep Limit=1..2 --html sweep.html", 12).prints(&[
        "== Limit=2 ==",
        "Limit=1  ok",
        "unchanged",
        "Limit=2  invariant Small",
        "1 of 2 models passed.",
    ]);
    assert!(fs::exists(project.path("sweep.html")).unwrap());
    project.write("sweep.json", &json.to_string());
    project.trawl("report sweep.json", 0).prints(&["sweep.report.html"]);
    assert!(project.read("sweep.report.html").contains("2 of 3 models passed."));
    project
        .trawl("check Count --sweep Limit=0", 0)
        .says("Limit=0: Count.tla:7: the action IncY is never enabled");
    project.trawl("runs", 0).prints(&["Limit = 2"]);
    let json = project.trawl("check --sweep Limit=0..1 --sweep Small=TRUE,1=1 --json -- Count", 0).json();
    assert_eq!(json["runs"][2]["name"], "Limit=1 Small=TRUE");
    project.trawl("check Count --sweep Limit=3..1", 2).says("empty range");
    project.trawl("check Count --sweep Limit=0..999999999999", 2).says("more than");
    project.trawl("check Count --sweep Limt=1", 151).prints(&["Limt"]);
}
