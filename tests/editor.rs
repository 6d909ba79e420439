//! `trawl java`, as the TLA+ extension for VS Code calls it and reads its output.

use std::os::unix::fs::{PermissionsExt, symlink};

use regex::Regex;

use crate::support::{Finished, PASSES, Project, TRAWL};

fn module(name: &str, body: &str) -> String {
    format!("---- MODULE {name} ----\n{body}\n====\n")
}

#[test]
fn a_module_without_an_algorithm_is_no_error_to_the_editor() {
    let run = Project::counting(PASSES).trawl("java pcal.trans -nocfg Count.tla", 255);
    run.prints(&["\n -- Beginning of algorithm string --algorithm not found"]);
}

#[test]
fn an_error_follows_the_name_of_its_own_module() {
    let project = Project::new();
    project.write("Top.tla", &module("Top", "EXTENDS Part, Naturals\nT == nothing"));
    project.write("Part.tla", &module("Part", "P == unknown"));
    project.trawl("java tla2sany.SANY Top.tla", 0).prints(&[
        "Semantic processing of module Part",
        "unknown",
        "Semantic processing of module Top",
        "nothing",
    ]);
    project.write("Part.tla", &module("Part", "EXTENDS Naturals\nP == (1\nQ == 2"));
    let pattern = Regex::new(r"Part\.tla\n\*\*\*Parse Error\*\*\*\n[^\n]*\bat line 4, column 1 ").unwrap();
    for (tool, status) in [("tla2sany.SANY", 255), ("tlc2.TLC -tool", 150)] {
        project.write("Top.cfg", "");
        let run = project.trawl(&format!("java {tool} Top.tla"), status);
        assert!(pattern.is_match(&run.stdout), "{run}");
    }
}

#[test]
fn sany_tells_an_edited_translation_from_an_edited_algorithm() {
    let project = Project::new();
    project.write(
        "P.tla",
        &module("P", "(* --algorithm P\nvariable v = 10;\nbegin A: v := 11;\nend algorithm *)"),
    );
    project.trawl("java pcal.trans -nocfg P.tla", 0);
    let text = project.read("P.tla");
    let said = |text: String| {
        project.write("P.tla", &text);
        let output = project.trawl("java tla2sany.SANY P.tla", 0).stdout;
        ["TLA+ translation", "PlusCal algorithm", "have changed since the last translation"]
            .map(|words| output.contains(words))
    };
    assert_eq!(said(text.replace('\n', "\r\n")), [false; 3]);
    assert_eq!(said(text.replace("v' = 11", "v' = 12")), [true, false, false]);
    assert_eq!(said(text.replace("v := 11", "v := 13")), [false, true, false]);
    assert_eq!(said(text.replace("v' = 11", "v' = 12").replace("v := 11", "v := 13")), [true; 3]);
}

#[test]
fn what_trawl_lacks_goes_to_a_real_java() {
    let project = Project::counting(PASSES);
    project.write("tla2tools.jar", "");
    project.write("t.tlc", r#"{"trace": [{"state": {"x": 0}}]}"#);
    // On the path come a link to trawl, a script that leads back to it, and a stand-in for Java.
    project.write("link/.keep", "");
    symlink(TRAWL, project.path("link/java")).unwrap();
    for (dir, script) in
        [("script", format!("exec '{TRAWL}' java \"$@\"")), ("real", "echo real \"$@\"; exit 42".into())]
    {
        project.write(&format!("{dir}/java"), &format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(project.path(&format!("{dir}/java")), PermissionsExt::from_mode(0o755))
            .unwrap();
    }
    let java = |dirs: &[&str], line: &str| {
        let mut command = project.command(project.path("link/java"), &["-cp", "tla2tools.jar"]);
        command.args(line.split(' ')).env_remove("JAVA_HOME").env_remove("TRAWL_JAVA");
        let path = std::env::join_paths(dirs.iter().map(|dir| project.path(dir))).unwrap();
        Finished::from(command.env("PATH", path).output().unwrap())
    };
    let goes_over = |line: &str, arrives: &str| {
        let run = java(&["link", "script", "real"], line);
        assert_eq!(
            (run.status, run.stdout.trim_end()),
            (Some(42), &*format!("real -cp tla2tools.jar {arrives}"))
        );
        run.says("real/java runs this command");
    };
    for line in
        ["tla2sany.xml.XMLExporter -o Count.tla", "tlc2.REPL", "tlc2.TLC Count -tool -debugger port=1"]
    {
        goes_over(line, line);
    }
    goes_over(
        "tlc2.TLC -loadtrace tlc t.tlc -debugger Count",
        "tlc2.TLC -loadtrace json t.tlc -debugger Count",
    );
    assert_eq!(java(&["link", "script"], "tla2tex.TLA Count").says("finds no Java").status, Some(1));
    assert_eq!(java(&["real"], "tlc2.TLC Count").status, Some(0));
    project.write("Count.class", "");
    goes_over("tlc2.TLC -tool Count", "tlc2.TLC -tool Count");
    assert_eq!(java(&["link"], "tlc2.TLC Count").prints(&["Java override"]).status, Some(151));
}
