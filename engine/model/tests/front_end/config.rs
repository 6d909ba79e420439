//! The configuration, and what a request adds to it.

use crate::*;

#[test]
fn constants_and_definitions_take_values() {
    for (body, config, tree) in [
        ("CONSTANT D", "CONSTANT D = {1, \"a\\n\", m, {TRUE}}", "(Set 1 \"a\\\\n\" #m (Set true))"),
        ("CONSTANT D", "CONSTANTS D = 1 (* later *) D = 2", "2"),
        ("D == CHOOSE a : TRUE", "CONSTANT D = D", "#D"),
        ("CONSTANT F(_) G(a) == {a} D == F(1)", "CONSTANT F <- G", "(Set 1)"),
        (
            "CONSTANT F(_) D == F(3)",
            "CONSTANT F(1) = a F(2) = b",
            "(Case (And (Equal 3 1)) #a (And (Equal 3 2)) #b)",
        ),
    ] {
        assert_eq!(unfolded(body, config), tree, "{config}");
    }
}

#[test]
fn what_tlc_reads_as_a_value_is_no_expression() {
    for (config, tree) in [
        ("CONSTANT D = {E, INIT, LET} E = 1", "(Set #E #INIT #LET)"),
        ("CONSTANT D = E E = 1", "#E"),
        ("CONSTANT D = SUBSET\nE = 1", "#SUBSET"),
        ("CONSTANT D = IF E = 1", "#IF"),
        ("CONSTANT D = {1}E=2", "(Set 1)"),
        ("CONSTANT E = 2 D = 1 ++ <- Pair", "1"),
        ("CONSTANT ++ <- \\cup D = 1 E <- BOOLEAN", "1"),
    ] {
        assert_eq!(unfolded("CONSTANT D, E a ++ b == a Pair(a, b) == b", config), tree, "{config}");
    }
}

#[test]
fn only_a_replacement_by_module_reaches_local_and_instanced_names() {
    let files = |config: &str| {
        let library = module("L", "LOCAL INSTANCE Naturals CONSTANT c\nAll == Nat\nOwn == c");
        let root = module(
            "M",
            "EXTENDS Naturals I == INSTANCE L WITH c <- 0\nFew == {1}\nD == <<Nat, I!All, I!Own>>",
        );
        request(&[("M.tla", root.as_bytes()), ("L.tla", library.as_bytes()), ("M.cfg", config.as_bytes())])
    };
    for (config, tree) in [
        ("CONSTANT Nat <- Few", "(Tuple (Set 1) Nat 0)"),
        ("CONSTANT Nat <- [L] Few", "(Tuple (Set 1) (Set 1) 0)"),
        ("CONSTANT Own = [L] 5", "(Tuple Nat Nat 5)"),
        ("CONSTANT I!Own <- Few", "(Tuple Nat Nat (Set 1))"),
    ] {
        let program = load(&files(config)).unwrap().program;
        assert_eq!(show::def(&program, visible(&program, "D")), tree, "{config}");
    }
}

#[test]
fn a_configuration_that_does_not_fit_is_refused() {
    for (config, stage, code) in [
        ("", Stage::Config, 2222),
        ("CONSTANT N = ???", Stage::Config, 2222),
        ("CONSTANT N <- A A <- B", Stage::Config, 2223),
        ("CONSTANT N <- Z", Stage::Config, 2224),
        ("CONSTANT N <- F", Stage::Config, 2225),
        ("CONSTANT N = 1 Z <- A", Stage::Config, 2226),
        ("CONSTANT N = 1 SPECIFICATION A INIT B", Stage::Config, 2227),
        ("CONSTANT N = 1 INVARIANT F", Stage::Config, 2228),
        ("CONSTANT N = 1 INVARIANT Z", Stage::Config, 2229),
        ("CONSTANT N <- B", Stage::Config, 2281),
        ("INIT A INIT B", Stage::ConfigSyntax, 5004),
        ("CONSTANT N = 1 +", Stage::ConfigSyntax, 5006),
        ("CONSTANT N = <<1, 2 INIT A", Stage::ConfigSyntax, 5006),
        ("CONSTANT N = x + 1", Stage::Config, 2281),
        ("CONSTANT N = LAMBDA a : a", Stage::Config, 2225),
    ] {
        let error = failure(&spec("CONSTANT N VARIABLE x A == 1 B == x F(a) == a", config));
        assert_eq!((error.stage, error.diagnostics[0].code), (stage, Some(code)), "{config}");
    }
}

#[test]
fn a_keyword_in_lower_case_is_named() {
    for config in ["init A", "INVARIANT A property A", "CONSTANT A = 1 invariant A"] {
        let help = failure(&spec("A == 1", config)).diagnostics.remove(0).help;
        assert!(help.is_some_and(|help| help.starts_with("keywords are in capitals")), "{config}");
    }
}

#[test]
fn a_request_adds_definitions_and_overrides() {
    let replace = |name: &str, expression: &str, model_values| Override {
        name: name.into(),
        expression: expression.into(),
        model_values,
    };
    let request = Request {
        definitions: vec!["Pair(a) == <<a, S>>".into(), "LET b == F(Nil) IN Pair(b)".into()],
        imported: vec![("Integers".into(), "Int".into())],
        overrides: vec![
            replace("S", "{p, q}", true),
            replace("Nil", "Nil", true),
            replace("F", "LAMBDA a : {a}", false),
        ],
        ..spec("CONSTANT S, Nil, F(_)", "CONSTANT S = 1")
    };
    let Loaded { program, definitions, imported, .. } = load(&request).unwrap();
    assert_eq!(show::def(&program, definitions[1]), "(Tuple (Set #Nil) (Set #p #q))");
    assert_eq!(show::def(&program, imported[0]), "Int");
}
