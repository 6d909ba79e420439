//! Modules that hold an algorithm.

use trawl_syntax::pluscal::{Options, translate};

use crate::*;

const ALGORITHM: &str =
    "EXTENDS Naturals\n(* --algorithm count { variables x = 0, y; {\n  up: x := x + 1;\n} } *)";

fn warnings(text: &str) -> Vec<Option<u32>> {
    let request = request(&[("M.tla", text.as_bytes()), ("M.cfg", b"CONSTANT defaultInitValue = none")]);
    load(&request).unwrap().warnings.iter().map(|warning| warning.code).collect()
}

#[test]
fn an_algorithm_without_a_translation_is_translated() {
    let program = program(&format!("{ALGORITHM}\nD == Init"), "SPECIFICATION Spec");
    let init = "(And (Equal x 0) (Equal y #defaultInitValue) (Equal pc \"up\"))";
    assert_eq!(show::def(&program, visible(&program, "D")), init);
    let line = |name| program.sources.locate(program[visible(&program, name)].span).line;
    assert_eq!((line("up"), line("D")), (4, 6));
}

#[test]
fn errors_point_into_the_algorithm() {
    for (wrong, text) in [("x + typo", "typo"), ("x = 1 = 2", "="), ("x + ", ";")] {
        let error = failure(&spec(&ALGORITHM.replace("x + 1", wrong), ""));
        let span = error.diagnostics[0].span.unwrap();
        assert_eq!(error.sources.locate(span).line, 4, "{wrong}");
        assert!(text == ";" || error.sources.text(span) == text, "{wrong}");
    }
}

#[test]
fn a_stale_translation_is_warned_of() {
    let text = translate(&module("M", ALGORITHM), Default::default(), &Options::default()).unwrap().text;
    assert_eq!(warnings(&text), []);
    assert_eq!(warnings(&text.replace("x := x + 1", "\n x := x  (* more *) + 1")), []);
    assert_eq!(warnings(&text.replace("x := x + 1", "x := x + 2")), [Some(4804)]);
    assert_eq!(warnings(&text.replace("x' = x + 1", "x' = x + 2")), [Some(4805)]);
}

#[test]
fn a_mention_of_an_algorithm_is_only_a_comment() {
    assert_eq!(unfolded("(* Write --algorithm to start one. *) D == 1", ""), "1");
}
