//! Without arguments, times the diagnostics after keystrokes in a spec of 2,000 lines.
//! With specs, types each of them out, and fails if any prefix makes the server panic.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::Instant;

use serde_json::json;
use support::Editor;

const ACTIONS: usize = 285;

fn main() {
    let specs: Vec<_> = std::env::args_os().skip(1).collect();
    if specs.is_empty() {
        return benchmark();
    }
    for spec in specs {
        let spec = Path::new(&spec).canonicalize().unwrap();
        let (editor, text) =
            (Editor::new(spec.parent().unwrap(), json!({})), std::fs::read_to_string(&spec).unwrap());
        let file = spec.file_name().unwrap().to_str().unwrap();
        println!(
            "{file}: {} prefixes answered",
            editor.type_out(file, &text, &mut fastrand::Rng::with_seed(1))
        );
    }
}

fn benchmark() {
    let action = |n| {
        format!(
            r"\* Sends message {n}.
Send{n}(p) ==
  /\ pc[p] = {n} /\ Len(queue) < Cardinality(Procs)
  /\ \E q \in Procs \ {{p}} : queue' = Append(queue, [from |-> p, to |-> q, kind |-> {n}])
  /\ pc' = [pc EXCEPT ![p] = IF @ < {ACTIONS} THEN @ + 1 ELSE 0]

"
        )
    };
    let (actions, next): (String, String) =
        (0..ACTIONS).map(|n| (action(n), format!("  \\/ Send{n}(p)\n"))).unzip();
    let head = "---- MODULE Long ----\nEXTENDS Integers, Sequences, FiniteSets, TLC\nCONSTANT Procs\nVARIABLES pc, queue";
    let spec =
        |typed: &str| format!("{head}\n{actions}Next == \\E p \\in Procs :\n{next}Safe == {typed}\n====\n");
    let (folder, typed) =
        (tempfile::tempdir().unwrap(), r"\A p \in Procs : pc[p] \in Nat /\ Len(queue) <= Cardinality(Procs)");
    let editor = Editor::new(folder.path(), json!({}));
    let time = |end| {
        let (text, began) = (spec(&typed[..end]), Instant::now());
        let found = editor.edit("Long.tla", &text);
        assert!(end < typed.len() || found == json!([]), "{found}");
        began.elapsed()
    };
    let mut times: Vec<_> = (0..=typed.len()).map(time).collect();
    times.sort();
    let (lines, count) = (spec("").lines().count(), times.len());
    println!(
        "{lines} lines, {count} keystrokes: median {:.1?}, slowest {:.1?}",
        times[count / 2],
        times[count - 1]
    );
}
