//! The server through its protocol. `tests/lsp.rs` in the root has it run real checks.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use lsp_server::Message;
use serde_json::{Value, json};
use support::Editor;
use tempfile::TempDir;

const BASE: &str = r"---- MODULE Base ----
EXTENDS Naturals
CONSTANT Size \* How many fit.
VARIABLE level
(* Whether there is
   no room. *)
Full == /\ level = Size
        /\ \/ level > 0
           \/ Size = 0
LOCAL Hidden == 1
====
";

const TOP: &str = r"---- MODULE Top ----
EXTENDS Base, Sequences
B(n) == INSTANCE Base WITH Size <- n
RECURSIVE Sum(_)
Sum(s) == IF s = <<>> THEN 0 ELSE Head(s) + Sum(Tail(s))
Init == level \in {k + 1 : k \in 0..Size} (* é𝕏 *) /\ ~Full
Next == LET d == 1 IN level' = level + d /\ B(2)!Full
====
";

const CONFIG: &str = "INIT Init NEXT Next\nCONSTANT Size = 3\nINVARIANT Full\n";

const ALGORITHM: &str = r"---- MODULE Queue ----
EXTENDS Naturals
(* --algorithm Queue {
  variables count = 0, box = [count |-> {}];
  define { Small(n) == \A i \in {n} : i < 3 }
  macro add(n) { count := count + n }
  process (Worker \in 1..2) variable mine = 0; {
    work: await /\ count < 2 /\ \/ Small(count)
                                \/ box.count = {};
          add(1);
    rest: with (k \in 1..2) { mine := k }; goto work
  }
} *)
Safe == count < 4
====
";

struct Project {
    editor: Editor,
    folder: TempDir,
}

impl Project {
    fn new(settings: Value) -> Self {
        let folder = TempDir::new().unwrap();
        for (file, text) in
            [("Base.tla", BASE), ("Top.tla", TOP), ("Top.cfg", CONFIG), ("Queue.tla", ALGORITHM)]
        {
            fs::write(folder.path().join(file), text).unwrap();
        }
        Self { editor: Editor::new(folder.path(), settings), folder }
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.path().join(file), text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap()
    }

    /// Asks at the end of the first occurrence of `before`.
    fn after(&self, method: &str, file: &str, before: &str, name: &str) -> Result<Value, String> {
        let text = self.read(file);
        let head = &text[..text.find(before).unwrap() + before.len()];
        let position = (head.matches('\n').count(), head.rsplit('\n').next().unwrap().encode_utf16().count());
        self.editor.at(method, file, position, name)
    }

    fn places(&self, method: &str, file: &str, before: &str) -> String {
        let found = self.after(method, file, before, "").unwrap();
        let place = |at: &Value| {
            let (file, start) =
                (at["uri"].as_str().unwrap().rsplit('/').next().unwrap(), &at["range"]["start"]);
            format!("{file}:{}:{}", start["line"], start["character"])
        };
        let all = found.as_array().map_or(std::slice::from_ref(&found), |all| all);
        all.iter().filter(|at| !at.is_null()).map(place).collect::<Vec<_>>().join(" ")
    }

    /// Applies the edits to the disk.
    fn rename(&self, file: &str, before: &str, name: &str) -> Result<(), String> {
        for (uri, edits) in self.after("rename", file, before, name)?["changes"].as_object().unwrap() {
            let file = uri.rsplit('/').next().unwrap();
            let mut text: Vec<_> = self.read(file).encode_utf16().collect();
            for edit in edits.as_array().unwrap().iter().rev() {
                let [start, end] = ["start", "end"].map(|side| {
                    let [line, column] =
                        ["line", "character"].map(|key| edit["range"][side][key].as_u64().unwrap() as usize);
                    text.split_inclusive(|&unit| unit == 10).take(line).map(<[_]>::len).sum::<usize>()
                        + column
                });
                text.splice(start..end, edit["newText"].as_str().unwrap().encode_utf16());
            }
            self.write(file, &String::from_utf16(&text).unwrap());
        }
        self.editor.notify("workspace/didChangeWatchedFiles", json!({}));
        Ok(())
    }

    fn stand_in(&self, script: &str) {
        self.write("trawl", &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.folder.path().join("trawl"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn check(&self) -> Result<Value, String> {
        let params = json!({"command": "trawl.server.check", "arguments": [self.editor.uri("Top.tla")]});
        self.editor.ask("workspace/executeCommand", params)?;
        Ok(self.editor.next(|message| match message {
            Message::Notification(note) if note.method == "trawl/result" => Some(note.params),
            _ => None,
        }))
    }
}

#[track_caller]
fn holds(value: impl ToString, part: &str) {
    assert!(value.to_string().contains(part), "{} lacks {part}", value.to_string());
}

#[test]
fn errors_are_placed_in_utf16_whatever_the_line_ends() {
    let project = Project::new(json!({}));
    for (mark, end) in [("", "\n"), ("", "\r\n"), ("", "\r"), ("\u{feff}", "\n")] {
        let text = format!("{mark}{}", TOP.replace("~Full", "~Fulll").replace('\n', end));
        let found = project.editor.edit("Top.tla", &text);
        assert_eq!(
            found[0]["range"],
            json!({"start": {"line": 5, "character": 56}, "end": {"line": 5, "character": 61}})
        );
    }
    assert_eq!(project.editor.edit("Top.tla", TOP), json!([]));
}

#[test]
fn an_unsaved_edit_reaches_the_modules_and_configurations_that_depend_on_it() {
    let Project { editor, folder: _folder } = Project::new(json!({}));
    assert_eq!(editor.edit("Top.cfg", CONFIG), json!([]));
    editor.edit("Top.tla", &TOP.replace("Init ==", "Start =="));
    holds(editor.diagnostics("Top.cfg"), "does not define `Init`");
    editor.edit("Base.tla", &BASE.replace("= Size", "= )"));
    let found = editor.diagnostics("Top.tla");
    holds(&found[0]["message"], "in Base, line 7");
    assert_eq!(found[0]["range"]["start"], json!({"line": 1, "character": 8}));
    assert_eq!(editor.edit("setup.cfg", "[metadata]"), json!([]));
    holds(editor.edit("Queue.tla", &ALGORITHM.replace("mine := k", "mine := kk")), "\"line\":10");
}

#[test]
fn names_lead_to_their_declarations() {
    let project = Project::new(json!({}));
    for (file, before, place) in [
        ("Top.tla", "~Full", "Base.tla:6:0"),
        ("Top.tla", "B(2)!Fu", "Base.tla:6:0"),
        ("Top.tla", "WITH Size", "Base.tla:2:9"),
        ("Top.tla", "<- n", "Top.tla:2:2"),
        ("Top.tla", "EXTENDS Ba", "Base.tla:0:12"),
        ("Top.tla", "+ Sum", "Top.tla:4:0"),
        ("Top.tla", "{k", "Top.tla:5:27"),
        ("Top.tla", "+ d", "Top.tla:6:12"),
        ("Top.tla", "Head", ""),
        ("Top.cfg", "Size", "Base.tla:2:9"),
        ("Queue.tla", "Safe == count", "Queue.tla:3:12"),
        ("Queue.tla", "goto work", "Queue.tla:7:4"),
        ("Queue.tla", "   add", "Queue.tla:5:8"),
        ("Queue.tla", "+ n", "Queue.tla:5:12"),
        ("Queue.tla", "/ Small", "Queue.tla:4:11"),
        ("Queue.tla", "{ mine", "Queue.tla:6:37"),
        ("Queue.tla", ":= k", "Queue.tla:10:16"),
        ("Queue.tla", "box.count", ""),
    ] {
        assert_eq!(project.places("definition", file, before), place, "{before}");
    }
    assert_eq!(
        project.places("references", "Base.tla", "Full"),
        "Base.tla:6:0 Top.cfg:2:10 Top.tla:5:56 Top.tla:6:49"
    );
}

#[test]
fn hover_has_the_definition_its_comment_and_its_value() {
    let project = Project::new(json!({}));
    let hover = |before| {
        project.after("hover", "Top.tla", before, "").unwrap()["contents"]["value"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    holds(hover("~Full"), "Full == /\\ level = Size\n        /\\");
    holds(hover("~Full"), "Whether there is\nno room.");
    holds(hover("..Size"), "How many fit.");
    holds(hover("..Size"), "Size = 3  \\* in Top.cfg");
    holds(hover("Head"), "Head(s)\n");
}

#[test]
fn completion_and_the_outline_work_on_half_typed_text() {
    let project = Project::new(json!({}));
    let labels = |typed: &str| {
        project.write("Top.tla", &TOP.replace("====", typed));
        let items = project.after("completion", "Top.tla", typed, "").unwrap();
        items
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["label"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let found = labels("Op(arg) == \\E each \\in arg : (1 + ");
    for (name, is_offered) in
        [("arg", true), ("each", true), ("Full", true), ("Len", true), ("Hidden", false), ("d", false)]
    {
        assert_eq!(found.contains(&name.to_owned()), is_offered, "{name}");
    }
    assert_eq!(labels("Op == B(1)!"), ["Full", "Nat"]);
    let outline = project.after("documentSymbol", "Top.tla", "", "").unwrap();
    let names: Vec<_> = outline[0]["children"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(json!(names), json!(["B", "Sum", "Init", "Next", "Op"]));
    assert!(labels("INSTANCE Qu").contains(&"Queue".to_owned()));
}

#[test]
fn rename_keeps_lists_aligned_and_instances_whole() {
    let project = Project::new(json!({}));
    project.rename("Top.cfg", "Full", "Saturated").unwrap();
    holds(
        project.read("Base.tla"),
        "Saturated == /\\ level = Size\n             /\\ \\/ level > 0\n                \\/ Size",
    );
    assert_eq!(project.read("Top.tla"), TOP.replace("Full", "Saturated"));
    assert_eq!(project.read("Top.cfg"), CONFIG.replace("Full", "Saturated"));

    project
        .write("Other.tla", "---- MODULE Other ----\nVARIABLE level\nINSTANCE Base WITH Size <- 1\n====\n");
    project.rename("Other.tla", "level", "height").unwrap();
    assert!(["Other.tla", "Base.tla", "Top.tla"].iter().all(|file| !project.read(file).contains("level")));

    for (before, name, refusal) in [
        ("..Size", "k", "already has a meaning"),
        ("Sum(s)", "1", "no declared name"),
        ("+ Sum", "d", "would be an error"),
        ("+ Sum", "LET", "cannot be a name"),
        ("Head", "First", "belongs to a library"),
    ] {
        holds(project.rename("Top.tla", before, name).unwrap_err(), refusal);
    }
}

#[test]
fn rename_reaches_text_that_does_not_parse() {
    let (project, broken) = (Project::new(json!({})), TOP.replace("level + d", "level ) Size + d"));
    project.write("Top.tla", &broken);
    project.rename("Base.tla", "Size", "Room").unwrap();
    assert_eq!(project.read("Top.tla"), broken.replace("Size", "Room"));
}

#[test]
fn rename_in_an_algorithm_spares_fields_and_translates_again() {
    let project = Project::new(json!({}));
    let translated = |text: &str| {
        trawl_syntax::pluscal::translate(text, Default::default(), &Default::default()).unwrap().text
    };
    project.write("Queue.tla", &translated(ALGORITHM));
    project.rename("Queue.tla", "Safe == count", "c").unwrap();
    let expected =
        ALGORITHM.replace("count", "c").replace("[c ", "[count ").replace("    \\/ box.c", "\\/ box.count");
    assert_eq!(project.read("Queue.tla"), translated(&expected));
    holds(project.rename("Queue.tla", "goto work", "again").unwrap_err(), "a value of `pc`");
}

#[test]
fn only_a_whole_check_passes_and_only_a_trusted_one_runs() {
    let project = Project::new(json!({"checkOnSave": true, "trusted": false}));
    project.stand_in("touch ran");
    project.editor.edit("Top.tla", TOP);
    project
        .editor
        .notify("textDocument/didSave", json!({"textDocument": {"uri": project.editor.uri("Top.tla")}}));
    holds(project.check().unwrap_err(), "not trusted");
    assert!(!project.folder.path().join("ran").exists());

    project
        .editor
        .notify("workspace/didChangeConfiguration", json!({"settings": {"trawl": {"trusted": true}}}));
    for (script, verdict) in [
        (r#"echo '{"verdict": "ok"}'"#, "ok"),
        (r#"echo '{"verdict": "ok"}'; kill -s KILL $$"#, "error"),
        (r#"echo '{"verdict": "ok"'"#, "error"),
        (r#"echo '{"verdict": "stopped"}'; exit 3"#, "stopped"),
    ] {
        project.stand_in(script);
        assert_eq!(project.check().unwrap()["verdict"], verdict, "{script}");
    }
}

#[test]
fn every_prefix_is_answered() {
    let (project, mut random) = (Project::new(json!({})), fastrand::Rng::with_seed(1));
    for file in ["Base.tla", "Top.tla", "Top.cfg", "Queue.tla"] {
        project.editor.type_out(file, &project.read(file), &mut random);
        project
            .editor
            .notify("textDocument/didClose", json!({"textDocument": {"uri": project.editor.uri(file)}}));
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/explained").canonicalize().unwrap();
    let mut specs: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    specs.retain(|file| file.ends_with(".tla"));
    specs.sort();
    assert!(!specs.is_empty());
    for file in specs {
        Editor::new(&folder, json!({})).type_out(
            &file,
            &fs::read_to_string(folder.join(&file)).unwrap(),
            &mut random,
        );
    }
}
