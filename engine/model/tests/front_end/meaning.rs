//! What legal text means.

use crate::*;

#[test]
fn operators_group_by_their_ranges_of_precedence() {
    for (text, tree) in [
        ("1 + 2 - 3", "(+ 1 (- 2 3))"),
        ("1 - 2 - 3", "(- (- 1 2) 3)"),
        ("-7 \\div 2", "(-. (\\div 7 2))"),
        ("~ 1 = 2 /\\ TRUE", "(And (Not (Equal 1 2)) true)"),
        ("SUBSET {1} \\cup {2}", "(Cup (PowerSet (Set 1)) (Set 2))"),
        ("Nat \\X Nat \\X Int", "(Product Nat Nat Int)"),
        ("(Nat \\X Nat) \\X Int", "(Product (Product Nat Nat) Int)"),
        ("DOMAIN x'.a[1, 2]", "(Domain (Apply (Apply (Prime x) \"a\") (Tuple 1 2)))"),
        ("1 + IF TRUE THEN 2 ELSE 3 + 4", "(+ 1 (If true 2 (+ 3 4)))"),
        ("WF_x(x' = 1)", "(WeakFair (Equal (Prime x) 1) x)"),
        ("1 ≤ 2 ∧ 3 ∈ ℕ", "(And (\\leq 1 2) (In 3 Nat))"),
        (
            "<<\\b101, \\o17, \\hFF, \"a\\\"(*\\n\", x.IN>>",
            "(Tuple 5 15 255 \"a\\\"(*\\n\" (Apply x \"IN\"))",
        ),
    ] {
        assert_eq!(unfolded(&format!("EXTENDS Integers VARIABLE x D == {text}"), ""), tree, "{text}");
    }
}

#[test]
fn bullets_group_by_column() {
    let tree = "(And (Or 1 2) 3)";
    assert_eq!(unfolded("D == /\\ \\/ 1\n        \\/ 2\n     /\\ 3", ""), tree);
    assert_eq!(unfolded("D == /\\ \\/ 1\n\t\\/ 2\n(*é*)/\\ 3", ""), tree);
    assert_eq!(unfolded("D == /\\ \\/ 1 (* (* ==== *) *)\r\n        \\/ 2\r\n     /\\ 3", ""), tree);
}

#[test]
fn a_case_arm_ends_the_list_in_the_arm_before() {
    assert_eq!(unfolded("D == CASE 1 -> /\\ 2 [] 3 -> 4", ""), "(Case 1 (And 2) 3 4)");
}

#[test]
fn a_long_line_keeps_its_lists() {
    let filler = "0, ".repeat(200);
    let first = format!("D == /\\ {{{filler}0}} = ( ");
    let text = format!("{first}\\/ 1\n{}\\/ 2)\n     /\\ 3", " ".repeat(first.len()));
    assert_eq!(unfolded(&text, ""), format!("(And (Equal (Set {}0) (Or 1 2)) 3)", "0 ".repeat(200)));
}

#[test]
fn instances_substitute() {
    let inner = module(
        "Inner",
        "CONSTANT c, F(_) VARIABLE v\nOp(a) == <<F(a), c, v>>\nTwice(G(_)) == G(G(c))\nBoth == Twice(Op)",
    );
    let outer = module(
        "Outer",
        "CONSTANT d VARIABLE w\nJ(k) == INSTANCE Inner WITH c <- {d, k}, v <- w, F <- LAMBDA z : z",
    );
    for (text, tree) in [
        ("INSTANCE Inner WITH c <- 1, v <- x, F <- ~\nD == Op(2)", "(Tuple (Not 2) 1 x)"),
        ("c == 3 v == x F(a) == {a}\nI == INSTANCE Inner\nD == I!Op(2)", "(Tuple (Set 2) 3 x)"),
        ("I(n) == INSTANCE Outer WITH d <- n, w <- x\nD == I(1)!J(2)!Op(3)", "(Tuple 3 (Set 1 2) x)"),
        (
            "I(n) == INSTANCE Inner WITH c <- n, v <- x, F <- ~\nD == I(1)!Both",
            "(Tuple (Not (Tuple (Not 1) 1 x)) 1 x)",
        ),
        (
            "I(n) == INSTANCE Inner WITH c <- n, v <- x, F <- ~\nAt(G(_)) == G(5)\nD == At(I(1)!Op)",
            "(Tuple (Not 5) 1 x)",
        ),
        (
            "D == \\E e \\in {} : LET I == INSTANCE Outer WITH d <- e, w <- x IN I!J(2)!Op(3)",
            "(Exists (Tuple 3 (Set e 2) x))",
        ),
    ] {
        assert_eq!(unfolded(&format!("VARIABLE x\n{inner}{outer}{text}"), ""), tree, "{text}");
    }
}

#[test]
fn variables_of_an_instance_stay_apart_under_enabled() {
    let inner = module("Inner", "VARIABLE a, b\nCan == ENABLED (a' # b')");
    let program = program(&format!("{inner}VARIABLE x INSTANCE Inner WITH a <- x, b <- x"), "");
    let substitutes = &program.instance_variables[&program[visible(&program, "Can")].body];
    assert_eq!(substitutes.iter().map(|&def| &*program[def].name).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn parts_of_a_definition_have_names() {
    let whole = "Op(a) == \\E b \\in {a} : LET c ++ d == <<a, c, d>> IN here(b):: {b, 7 ++ 8}";
    for (path, tree) in [
        ("Op(1)!1", "(Set 1)"),
        ("Op(1)!here(2)", "(Set 2 (Tuple 1 7 8))"),
        ("Op(1)!here(2)!>>!<<", "7"),
        ("Op(1)!(2)!++(3, 4)", "(Tuple 1 3 4)"),
        ("LET Use(F(_, _, _, _)) == F(1, 2, 3, 4) IN Use(Op!@!++)", "(Tuple 1 3 4)"),
    ] {
        assert_eq!(unfolded(&format!("{whole}\nD == {path}"), ""), tree, "{path}");
    }
}

#[test]
fn levels_pass_through_calls_natives_and_recursion() {
    for (text, level) in [
        ("D == 1 + 2", Level::Constant),
        ("D == x < 2", Level::State),
        ("First(a, b) == a D == First(1, x')", Level::Constant),
        ("D == ENABLED (x' = 1)", Level::State),
        ("RECURSIVE A(_), B(_) A(n) == B(n) B(n) == IF n = 0 THEN x' ELSE A(n - 1) D == A(3)", Level::Action),
        ("At(F(_)) == F(1) D == At(LAMBDA a : a + x)", Level::State),
        ("D == \\EE y : y = x", Level::Temporal),
    ] {
        let program = program(&format!("EXTENDS Naturals VARIABLE x {text}"), "");
        assert_eq!(
            program.level(program[visible(&program, "D")].body, &mut |_| Level::Constant),
            level,
            "{text}"
        );
    }
}

#[test]
fn texts_are_in_the_order_of_tlc() {
    let program = program(
        "EXTENDS Naturals CONSTANT S\nzebra == {\"mango\", \"b\", \"a\"}\nD == [apple |-> {\"ant\" : e \\in {\"zed\"}}]",
        "CONSTANT S = {m2, m1}",
    );
    let wanted = ["m2", "m1", "zebra", "apple", "a", "b", "mango", "zed", "ant"];
    assert_eq!(
        program.texts.iter().filter(|text| wanted.contains(&text.as_str())).collect::<Vec<_>>(),
        wanted
    );
}

#[test]
fn proofs_are_read_and_may_cite_their_libraries() {
    let proof = "THEOREM T == ASSUME NEW n \\in Nat PROVE n >= 0\n<+> USE NatInduction\n<0>a. PICK m \\in Nat : m = n BY SMT\n<0> QED BY <0>a";
    assert_eq!(unfolded(&format!("EXTENDS TLAPS, NaturalsInduction\n{proof}\nD == 1"), ""), "1");
}
