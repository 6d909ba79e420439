//! Modules that hold an algorithm.

use trawl_syntax::pluscal::{Dialect, Options, translate_in};

use crate::*;

const ALGORITHM: &str =
    "EXTENDS Naturals\n(* --algorithm count { variables x = 0, y; {\n  up: x := x + 1;\n} } *)";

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

const FAIR: &str = "EXTENDS Naturals, TLC
(* --algorithm a { variable x = 0;
  define { Twice == 2 * x }
  fair process (P \\in {1}) { l: x := 2 * (x + 1); assert x > 0 } } *)";
const LIVE: &str = "SPECIFICATION Spec PROPERTY Termination";

fn translated(dialect: Dialect, body: &str, options: &Options) -> String {
    translate_in(dialect, &module("M", body), Default::default(), options).unwrap().text
}

fn on(text: &str, config: &str) -> Request {
    request(&[("M.tla", text.as_bytes()), ("M.cfg", config.as_bytes())])
}

fn without_checksums(text: &str) -> String {
    let (before, rest) = text.split_once(" (chksum").unwrap();
    format!("{before}\n{}", rest.split_once('\n').unwrap().1)
}

#[test]
fn an_algorithm_that_was_edited_after_its_translation_is_refused() {
    let fresh = translated(Dialect::Correct, FAIR, &Options::default());
    for text in [without_checksums(&fresh), fresh] {
        for (old, new) in [
            (":= 2 * (x + 1)", ":= 2 * x + 1"),
            ("fair process", "process"),
            ("fair process", "fair+ process"),
            ("l: x", "l:- x"),
            ("variable x = 0;", "variables x = 0, y = 0;"),
            ("variable x", "varaible x"),
            ("define { Twice == 2 * x }", ""),
            ("; assert x > 0 }", " }"),
            ("{ l: x", "{ l: goto nowhere; x"),
        ] {
            let edited = text.replacen(old, new, 1);
            let error = failure(&on(&edited, LIVE));
            assert_eq!((error.stage, error.diagnostics[0].code), (Stage::Config, Some(4804)), "{new}");
            assert!(load(&Request { format_1: true, ..on(&edited, LIVE) }).is_ok());
        }
        assert!(failure(&on(&text.replace("END TRANSLATION", ""), LIVE)).to_string().contains("END"));
        let reformatted = text.replace("l: x := 2 * (x + 1)", "l:\n x := (2 * (x  (* more *) + 1))");
        let mentioned = text.replace("EXTENDS", "\\* Not a --fair algorithm, this.\nEXTENDS");
        let added = text.replace("\\* END", "Mine == x > 0\n\\* END");
        for text in [reformatted, mentioned, added] {
            assert_eq!(load(&on(&text, LIVE)).unwrap().warnings, []);
        }
    }
}

#[test]
fn a_translation_that_was_edited_by_hand_stands_while_its_algorithm_does() {
    let text = translated(Dialect::Correct, FAIR, &Options::default()).replace("x' = 2 *", "x' = 3 *");
    assert!(load(&on(&text, LIVE)).is_ok() && load(&on(&format!("A new line.\n{text}"), LIVE)).is_ok());
    failure(&on(&text.replace("x := 2 *", "x := 4 *"), LIVE));

    let bare = without_checksums(&text);
    let help = failure(&on(&bare, LIVE)).diagnostics[0].help.clone().unwrap();
    let vouched = format!("BEGIN TRANSLATION {}", help.split('`').nth(3).unwrap());
    assert!(load(&on(&bare.replace("BEGIN TRANSLATION", &vouched), LIVE)).is_ok());
}

#[test]
fn fairness_that_was_deleted_matters_only_to_a_property() {
    let fair =
        translated(Dialect::PcalTrans, &FAIR.replace("--algorithm", "--fair algorithm"), &Options::default());
    let edited = fair.replace("--fair algorithm", "--algorithm");
    assert!(load(&on(&edited, "SPECIFICATION Spec")).is_ok());
    assert_eq!(failure(&on(&edited, LIVE)).diagnostics[0].code, Some(4804));
}

#[test]
fn fairness_from_a_flag_needs_a_record_where_it_matters() {
    let options = Options { termination: true, ..Options::default() };
    let ours = translated(Dialect::Correct, &FAIR.replace("fair ", ""), &options);
    let theirs = ours.replace(" translated with -wf", "");
    assert!(load(&on(&ours, LIVE)).is_ok() && load(&on(&theirs, "SPECIFICATION Spec")).is_ok());
    assert!(failure(&on(&theirs, LIVE)).to_string().contains("fairness"));
    assert!(load(&on(&theirs.replace("x' = 2 *", "x' = 3 *"), "SPECIFICATION Spec")).is_ok());
    let generated = "SPECIFICATION Spec\nPROPERTY Termination\n\\* Add statements after this line.\n";
    assert!(load(&on(&theirs, generated)).is_ok());
    assert!(load(&on(&format!("{theirs}PlusCal options (-wf)"), LIVE)).is_ok());
}

#[test]
fn a_wrong_translation_by_pcal_trans_gives_way_to_the_algorithm() {
    let capture = "macro In() { with (n \\in {1, 2}) { x := n } } macro Out(n) { In() } { l: Out(3) }";
    let unfair = "macro M() { call Q() } procedure Q() { q: return } fair process (P = 1) { l: M() }";
    for (rest, part) in [(capture, "the next-state relation"), (unfair, "the fairness conditions")] {
        let body = format!("EXTENDS Sequences (* --algorithm a {{ variable x = 0; {rest} }} *)");
        let meaning = |request| load(&request).unwrap().program.meaning();
        let right = meaning(spec(&body, LIVE));
        for text in [translated(Dialect::PcalTrans, &body, &Options::default()), module("M", &body)] {
            assert_eq!(meaning(on(&text, LIVE)), right);
            assert_eq!(meaning(Request { format_1: true, ..on(&text, LIVE) }).differences(&right), [part]);
        }
    }
}

#[test]
fn a_mention_of_an_algorithm_is_only_a_comment() {
    assert_eq!(unfolded("(* Write --algorithm to start one. *) D == 1", ""), "1");
}
