//! PlusCal to text. Each file in `pluscal/` holds an algorithm and the translation that pcal.trans gives it.

use trawl_syntax::pluscal::{Options, Translation, translate};
use trawl_syntax::{Diagnostic, FileId};

const EXAMPLES: [&str; 3] =
    [include_str!("pluscal/Bank.tla"), include_str!("pluscal/Calls.tla"), include_str!("pluscal/Spin.tla")];

fn translated(text: &str, flags: &[&str]) -> Result<Translation, Diagnostic> {
    let mut options = Options::default();
    for flag in flags {
        options.apply_flag(flag, &mut std::iter::empty()).unwrap();
    }
    translate(text, FileId::default(), &options)
}

fn in_module(algorithm: &str) -> String {
    format!("---- MODULE M ----\n(* --algorithm a {{ variable x = 0; {algorithm} }} *)\n====\n")
}

#[test]
fn translations_are_those_of_pcal_trans_in_the_files_own_line_ends() {
    for example in EXAMPLES {
        let (before, rest) = example.split_once("\\* BEGIN TRANSLATION\n").unwrap();
        let emptied =
            format!("{before}\\* BEGIN TRANSLATION\n{}", &rest[rest.find("\\* END TRANSLATION").unwrap()..]);
        for line_end in ["\n", "\r\n"] {
            assert_eq!(
                translated(&emptied.replace('\n', line_end), &[]).unwrap().text,
                example.replace('\n', line_end)
            );
        }
    }
}

#[test]
fn markers_are_added_once() {
    let once = translated(&in_module("{ x := 1 }"), &[]).unwrap();
    assert_eq!(once.added_labels[0].text, "Lbl_1");
    assert!(once.text.contains("*)\n\\* BEGIN TRANSLATION (chksum(pcal) \\in STRING /\\ chksum(tla) = \""));
    assert_eq!(translated(&once.text, &[]).unwrap().text, once.text);
}

#[test]
fn flags_and_the_files_options_choose_the_fairness() {
    let text = in_module("process (P \\in {1}) { l: x := 1 }");
    let has = |text: &str, flags, wanted| translated(text, flags).unwrap().text.contains(wanted);
    assert!(!has(&text, &[], "F_vars") && has(&text, &["-termination"], "WF_vars(P(self))"));
    assert!(has(&format!("{text}PlusCal options (sf)"), &["-wf"], "SF_vars(P(self))"));
}

#[test]
fn a_configuration_keeps_what_the_user_wrote() {
    let translation =
        translated(&in_module("variable y; { x := 1 }").replace("0; variable", "0,"), &["-termination"])
            .unwrap();
    let config = translation.config(Some("INVARIANT Safe\n"));
    let head = "SPECIFICATION Spec\nPROPERTY Termination\nCONSTANT defaultInitValue = defaultInitValue\n";
    assert_eq!(config, format!("{head}\\* Add statements after this line.\nINVARIANT Safe\n"));
    assert_eq!(translation.config(Some(&config)), config);
}

#[test]
fn faults_are_shown_where_they_are() {
    for (algorithm, message, place) in [
        ("{ l: x := 1 x := 2 }", "expected `;`", "x := 2"),
        ("{ l: x := 1; x := 2 }", "needs a label", "x := 2"),
        ("{ l: x := (1; }", "not closed", "(1"),
        ("{ l: y := 1 }", "not a variable", "y := 1"),
        ("{ l: goto m }", "no label `m`", "m }"),
        ("{ l: skip; l: x := 1 }", "already taken", "l: x"),
        ("{ l: with (e \\in {}) { m: skip } }", "cannot hold a label", "m: skip"),
        ("{ l: return }", "inside a procedure", "return"),
        ("macro set(v) { v := 1 } { l: set(2) }", "must be a variable", "2)"),
        ("procedure P(n) { p: return } { l: call P() }", "wrong number", "P()"),
    ] {
        let text = in_module(algorithm);
        let error = translated(&text, &[]).unwrap_err();
        assert!(error.message.contains(message), "{algorithm}: {error:?}");
        assert!(text[error.span.unwrap().start as usize..].starts_with(place), "{algorithm}: {error:?}");
    }
}

#[test]
fn growth_without_bound_is_refused() {
    let doubling: String = (0..60).map(|n| format!("macro m{}(e) {{ m{n}(e + e) }} ", n + 1)).collect();
    for algorithm in [format!("macro m0(e) {{ x := e }} {doubling} {{ m60(1) }}"), "{".repeat(10_000)] {
        assert!(translated(&in_module(&algorithm), &[]).unwrap_err().message.contains("trawl's limit"));
    }
}
