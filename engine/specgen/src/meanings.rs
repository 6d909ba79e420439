//! Draws formulas that TLC refuses or is slow on, each beside a reading of it that needs only brute force.

use crate::expressions::{Generator, Type};
use crate::specs::{Files, files};

/// An initial predicate in the style of `TypeOK /\ Inv`, some of whose conjuncts fail on some values.
pub fn inductive(name: &str, seed: u64) -> Files {
    let mut draw = Generator::new(seed);
    let mut variables = vec![
        ("n", Type::Int, &["n \\in 0..4", "\\E k \\in 0..2 : n \\in k..3", "(n = 0 \\/ n \\in 2..3)"][..]),
        ("who", Type::Model, &["who \\in Nodes"]),
        (
            "ids",
            Type::Int.within(Type::Set),
            &["ids \\in SUBSET (0..2)", "ids \\subseteq 0..3", "ids \\in kSubset(2, 0..3)"],
        ),
        ("up", Type::Bool.within(Type::Function), &["up \\in [Nodes -> BOOLEAN]"]),
        (
            "log",
            Type::Int.within(Type::Seq),
            &["log \\in UNION {[1..k -> 0..1] : k \\in 0..2}", "log \\in Permutations(1..3)", "log = <<$I>>"],
        ),
    ];
    draw.random.shuffle(&mut variables);
    draw.partial = draw.pick(&[0.0, 0.0, 0.3]);
    let mut conjuncts = Vec::new();
    for (name, of, forms) in &variables {
        let form = draw.pick(forms);
        conjuncts.push(draw.fill(form, of, 1));
        draw.scope.push((name.to_string(), of.clone()));
        if draw.chance(0.15) {
            conjuncts.push(draw.fill("$B \\/ $B", &Type::Bool, 1));
        }
    }
    let tests = [
        "$B \\/ $B",
        "$B \\/ n # 1",
        "n > 0",
        "n \\in ids",
        "up[who] => Len(log) > 0",
        "\\A k \\in Nodes : (k = who => n < 3) /\\ (up[k] \\/ $B) /\\ ids # {}",
        "ids # {} => (n # 3 /\\ Max(ids) > 0)",
        "LET #n == $I IN #n # n /\\ (up[who] \\/ #n > 0)",
        // Each of these is an error unless one of those before it comes first.
        "6 \\div n > 1",
        "Min(ids) < 2",
        "up[who] => log[1] > 0",
    ];
    for _ in 0..draw.random.usize(2..=6) {
        let form = draw.pick(&tests);
        conjuncts.push(draw.fill(form, &Type::Bool, 1));
    }
    let body = format!("VARIABLES n, who, ids, up, log\nInit == {}\n", conjuncts.join(" /\\ "));
    files(name, &body, "INIT Init")
}

/// The action `Action` has its conjuncts in any order, and `Brute` is the same by trying every next state. `Free`
/// gives its variables no sets. The invariants `Enabled` and `EnabledFree` compare ENABLED of each with brute force.
pub fn actions(name: &str, seed: u64, config: &str) -> Files {
    let mut draw = Generator::new(seed);
    let conjuncts: Vec<_> = (0..draw.random.usize(1..=3)).map(|_| relation(&mut draw, 2)).collect();
    let mut bounded = conjuncts.clone();
    bounded.extend(["X \\in 0..2", "Y \\in 0..2"].map(str::to_owned));
    draw.random.shuffle(&mut bounded);
    let primed =
        |all: &[String]| all.join(" /\\ ").replace('X', "x'").replace('Y', "y'").replace("~~", "UNCHANGED ");
    let reading = conjuncts
        .join(" /\\ ")
        .replace("~~((x + y) % 2)", "((X + Y) % 2 = (x + y) % 2)")
        .replace("~~y", "Y = y");
    let body = format!(
        "VARIABLES x, y\nInit == x \\in 0..2 /\\ y \\in 0..2\nAction == {}\nFree == {}\nReading(X, Y) == ({reading}) = TRUE\n\
         Brute == \\E X, Y \\in 0..2 : Reading(X, Y) /\\ x' = X /\\ y' = Y\n\
         Enabled == (ENABLED Action) <=> \\E X, Y \\in 0..2 : Reading(X, Y)\n\
         EnabledFree == (ENABLED Free) <=> \\E X, Y \\in -6..9 : Reading(X, Y)\n",
        primed(&bounded),
        primed(&conjuncts)
    );
    files(name, &body, config)
}

/// A formula of `x`, `y` and their next values `X` and `Y`. `~~` stands for UNCHANGED.
fn relation(draw: &mut Generator, depth: u32) -> String {
    let inner = |draw: &mut Generator| relation(draw, depth - 1);
    match draw.random.u32(..if depth == 0 { 1 } else { 10 }) {
        0..=4 => {
            let atoms = [
                "X > x",
                "X # x",
                "X = Y",
                "Y = (X + 1) % 3",
                "y = X",
                "X + Y = 2",
                "<<X, Y>> = <<y, x>>",
                "[a |-> 1, b |-> x] = [a |-> Y, b |-> x]",
                "X \\in Nat",
                "Y \\in X..2",
                "~~((x + y) % 2)",
                "~~y",
                "x < 2",
                "x = 0 \\/ 4 \\div x > Y + 1",
                "X = 0 \\/ X \\in {2 \\div X}",
                "\\E k \\in {0, 1, 2} : 2 \\div (x + 1 - k) > 0",
            ];
            format!("({})", draw.pick(&atoms))
        }
        5 => format!("({} /\\ {})", inner(draw), inner(draw)),
        6 | 7 => format!("({} \\/ {})", inner(draw), inner(draw)),
        8 => format!("(IF {} THEN {} ELSE {})", draw.pick(&["X > 0", "y = 1"]), inner(draw), inner(draw)),
        _ => {
            let (name, quantifier) = (draw.name(), draw.pick(&["\\E", "\\A"]));
            format!(
                "({quantifier} {name} \\in {} : Y # {name} + 1 /\\ {})",
                draw.pick(&["0..1", "0..X"]),
                inner(draw)
            )
        }
    }
}

/// Its invariant says that membership in sets too large to build is what their definitions say.
pub fn memberships(name: &str, seed: u64) -> Files {
    let (mut draw, mut body) =
        (Generator::new(seed), String::from("VARIABLE x\nInit == x \\in -1..5\nInv == TRUE\n"));
    for (of, element) in
        [(Elements::Integers, "x"), (Elements::Sets, "{x, 2, 3}"), (Elements::Pairs, "<<x, 3>>")]
    {
        let (set, reading) = large_set(&mut draw, of, 3);
        let reading = reading.replace('@', element);
        body.truncate(body.len() - 1);
        body += &format!(
            " /\\ (({element} \\in {set}) <=> {reading}) /\\ (({{{element}}} \\subseteq {set}) <=> {reading})\n"
        );
    }
    files(name, &body, "INIT Init INVARIANT Inv")
}

#[derive(Clone, Copy)]
enum Elements {
    Integers,
    Sets,
    Pairs,
}

/// A set, and a formula that says whether `@` is in it.
fn large_set(draw: &mut Generator, of: Elements, depth: u32) -> (String, String) {
    let name = draw.name();
    if depth > 0 && draw.chance(0.6) {
        let ((a, in_a), (b, in_b)) = (large_set(draw, of, depth - 1), large_set(draw, of, depth - 1));
        let test = match of {
            Elements::Integers => draw.pick(&["@ % 2 = 0", "@ > x - 1"]),
            Elements::Sets => draw.pick(&["Cardinality(@) = 3", "x + 1 \\in @"]),
            Elements::Pairs => draw.pick(&["@[1] < 3", "@[2] > x"]),
        };
        return match draw.random.u32(..6) {
            0 => (format!("({a} \\cup {b})"), format!("({in_a} \\/ {in_b})")),
            1 => (format!("({a} \\cap {b})"), format!("({in_a} /\\ {in_b})")),
            2 => (format!("({a} \\ {b})"), format!("({in_a} /\\ ~{in_b})")),
            3 => (format!("(IF x > 2 THEN {a} ELSE {b})"), format!("(IF x > 2 THEN {in_a} ELSE {in_b})")),
            _ => (
                format!("{{{name} \\in {a} : {}}}", test.replace('@', &name)),
                format!("({in_a} /\\ {test})"),
            ),
        };
    }
    if let Elements::Integers = of {
        let sets = [
            ("Nat", "(@ >= 0)"),
            ("(1..2000000000)", "(@ >= 1)"),
            ("(x..2000000000)", "(@ >= x)"),
            ("Int", "TRUE"),
        ];
        let (set, reading) = draw.pick(&sets);
        return (set.to_owned(), reading.to_owned());
    }
    let (base, in_base) = large_set(draw, Elements::Integers, depth.min(1));
    let at = |element: &str| in_base.replace('@', element);
    let (all, both) =
        (format!("(\\A {name} \\in @ : {})", at(&name)), format!("({} /\\ {})", at("@[1]"), at("@[2]")));
    match (of, draw.random.u32(..3)) {
        (Elements::Sets, 0) => (format!("kSubset(3, {base})"), format!("({all} /\\ Cardinality(@) = 3)")),
        (Elements::Sets, _) => (format!("(SUBSET {base})"), all),
        (_, 0) => (format!("[1..2 -> {base}]"), both),
        (_, 1) => (format!("Seq({base})"), both),
        _ => (format!("({base} \\X {base})"), both),
    }
}
