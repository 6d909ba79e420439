//! Draws whole specs.

use crate::expressions::{Generator, Type};
use crate::forms::PRELUDE;

const IMPORTS: &str = "EXTENDS Integers, SequencesExt, TLCExt, Json";
const CONSTANTS: &str = "CONSTANTS m1 = m1 m2 = m2 m3 = m3";

/// A module that specs instantiate.
const COUNTER: &str = "\
---- MODULE Counter ----
EXTENDS Integers
CONSTANT Limit
VARIABLE count
Up == count < Limit /\\ count' = count + 1
Set(k) == count' = k % (Limit + 1)
Stay == UNCHANGED count
Safe == [][count' \\in 0..Limit]_count
====
";

/// A module and its configuration.
pub struct Files {
    /// The text of the `.tla` file.
    pub module: String,
    /// The text of the `.cfg` file.
    pub config: String,
}

pub fn files(name: &str, body: &str, config: &str) -> Files {
    let module = format!("---- MODULE {name} ----\n{IMPORTS}\n{PRELUDE}{body}====\n{COUNTER}");
    Files { module, config: format!("{CONSTANTS}\n{config}") }
}

/// Prints a numbered line for each expression that has a value.
pub fn constants(name: &str, expressions: &[Constant]) -> Files {
    let line = |(at, text)| format!("ASSUME ~AssertError(\"\", PrintT(\"@{at} \" \\o ToJson({text})))\n");
    files(name, &expressions.iter().map(|each| &each.text).enumerate().map(line).collect::<String>(), "")
}

/// An expression without variables.
pub struct Constant {
    /// It may use the prelude of [`constants`].
    pub text: String,
    /// Whether an operand has the wrong type.
    pub mistyped: bool,
}

impl Constant {
    /// Whether it may need an integer of more than 32 bits, which is an error in TLC.
    pub fn may_overflow(&self) -> bool {
        ["2147483646", "1073741824", "^"].iter().any(|mark| self.text.contains(mark))
    }
}

/// The expression for a seed.
pub fn constant(seed: u64) -> Constant {
    let mut generator = Generator::new(seed);
    (generator.partial, generator.mistyped) = (0.7, generator.pick(&[0.0, 0.0, 0.03]));
    let (wanted, depth) = (generator.any_type(2), generator.random.u32(1..=3));
    Constant { text: generator.expression(&wanted, depth), mistyped: generator.has_mistyped }
}

#[derive(Clone)]
struct Variable {
    name: &'static str,
    of: Type,
    initial: &'static [&'static str],
    /// Forms that give it a value out of a small set.
    updates: &'static [&'static str],
}

/// The first two are in every spec.
fn variables() -> Vec<Variable> {
    let variable = |name, of, initial, updates| Variable { name, of, initial, updates };
    vec![
        variable("who", Type::Model, &["\\in Nodes"], &["who' = $R", "who' \\in Nodes \\ {$R}"]),
        variable(
            "n",
            Type::Int,
            &["= 0", "\\in 0..1"],
            &[
                "n' = $I % 4",
                "n' = (n + 1) % 4",
                "n' \\in {0, $I % 4}",
                "Put(n, $I % 4)",
                "C!Up",
                "C!Set($I)",
                "C!Stay",
            ],
        ),
        variable(
            "flag",
            Type::Bool,
            &["= FALSE", "\\in BOOLEAN"],
            &["flag' = $B", "flag' = ~flag", "flag' \\in BOOLEAN"],
        ),
        variable(
            "ids",
            Type::Int.within(Type::Set),
            &["= {}", "\\in SUBSET {0}"],
            &[
                "ids' = $R \\cap 0..2",
                "ids' = ids \\cup {$I % 3}",
                "ids' \\in SUBSET ids",
                "ids' \\subseteq {$I % 3}",
            ],
        ),
        variable(
            "group",
            Type::Model.within(Type::Set),
            &["= {}", "= Nodes"],
            &["group' = $R", "group' = group \\cup {$M}"],
        ),
        variable(
            "log",
            Type::Bool.within(Type::Seq),
            &["= <<>>"],
            &[
                "log' = LET #n == $R IN IF Len(#n) > 2 THEN <<>> ELSE #n",
                "Len(log) < 2 /\\ log' = Append(log, $B)",
                "log # <<>> /\\ log' = Tail(log)",
            ],
        ),
        variable(
            "up",
            Type::Bool.within(Type::Function),
            &["= [k \\in Nodes |-> FALSE]", "\\in [Nodes -> BOOLEAN]"],
            &["up' = $R", "up' = [up EXCEPT ![$M] = ~@]"],
        ),
        variable(
            "cell",
            Type::Model.within(Type::Record),
            &["\\in [p : {0}, q : Nodes]"],
            &["cell' = [$R EXCEPT !.p = @ % 2]", "cell' = [cell EXCEPT !.q = $M]"],
        ),
        variable("pc", Type::Word, &["= \"zed\""], &["pc' = $R", "pc = $R /\\ pc' = $R", "pc' \\in $S"]),
        variable(
            "sent",
            Type::Model.within(Type::Record).within(Type::Set),
            &["= {}"],
            &[
                "sent' = {[p |-> $I % 2, q |-> $M]}",
                "sent' = {#t \\in sent : ?B} \\cup {[p |-> 0, q |-> $M]}",
                "\\E #t \\in sent : ?B /\\ sent' = sent \\ {#t}",
            ],
        ),
    ]
}

struct Writer {
    draw: Generator,
    variables: Vec<Variable>,
    /// Whether the spec has fairness and a temporal property.
    temporal: bool,
}

/// The spec for a seed. With `temporal` it has fairness and a temporal property.
pub fn spec(name: &str, seed: u64, temporal: bool) -> Files {
    let mut draw = Generator::new(seed);
    let mut variables = variables();
    draw.random.shuffle(&mut variables[2..]);
    variables.truncate(if temporal { 3 } else { draw.random.usize(3..=4) });
    draw.scope = variables.iter().map(|each| (each.name.to_owned(), each.of.clone())).collect();
    draw.temporal = temporal;
    draw.symmetric = !temporal && draw.chance(0.3);
    draw.partial = if temporal { 0.0 } else { draw.pick(&[0.0, 0.0, 0.0, 0.5]) };
    let (body, config) = Writer { draw, variables, temporal }.module();
    files(name, &body, &config)
}

fn names(variables: &[Variable]) -> String {
    variables.iter().map(|each| each.name).collect::<Vec<_>>().join(", ")
}

impl Writer {
    fn form(&mut self, forms: &[&str], result: &Type) -> String {
        let (form, depth) =
            (self.draw.pick(forms), self.draw.random.u32(0..=if self.temporal { 1 } else { 2 }));
        self.draw.fill(form, result, depth)
    }

    fn predicate(&mut self) -> String {
        self.form(&["$B", "$B", "$B \\/ $B", "n = $I % 4", "n < 3", "n > 0", "who # $M"], &Type::Bool)
    }

    /// Gives a value to each of the variables.
    fn action(&mut self, free: &[Variable], depth: u32) -> String {
        let inner = |this: &mut Self| this.action(free, depth - 1);
        match self.draw.random.u32(..if depth == 0 { 1 } else { 16 }) {
            0..=2 => self.updates(free),
            3 | 4 => format!("({} /\\ {})", self.predicate(), inner(self)),
            5 => format!("({} \\/ {})", inner(self), inner(self)),
            6 => format!("(IF {} THEN {} ELSE {})", self.predicate(), inner(self), inner(self)),
            7 => format!("(CASE {} -> {} [] OTHER -> {})", self.predicate(), inner(self), inner(self)),
            8 | 9 => {
                let (name, of) = (self.draw.name(), self.draw.any_type(1));
                let binder = if self.draw.chance(0.7) {
                    format!("\\E {name} \\in {} :", self.draw.expression(&of.within(Type::Set), 1))
                } else {
                    format!("LET {name} == {} IN", self.draw.expression(&of, 2))
                };
                self.draw.scope.push((name, of));
                let body = inner(self);
                self.draw.scope.pop();
                format!("({binder} {body})")
            }
            10 => {
                let (negation, probe) = (self.draw.pick(&["", "~"]), self.action(&free[..1], 1));
                format!("(({negation}ENABLED {probe}) /\\ {})", inner(self))
            }
            11 => {
                let (action, subscript) = (inner(self), free[0].name);
                let forms = [format!("<<{action}>>_{subscript}"), format!("[{action}]_<<{}>>", names(free))];
                self.draw.pick(&forms)
            }
            12 => {
                let forms = [
                    "$B'",
                    "UNCHANGED $I",
                    "$I' > n",
                    "Changes($I)",
                    "Level' >= Level",
                    "\\A #u \\in $V : ?B'",
                ];
                let action = inner(self);
                // Only once every variable has a value may anything be primed.
                let whole = free.len() == self.variables.len();
                let forms = if whole { &forms[..] } else { &["\\A #u \\in $V : ?B \\/ ?B"] };
                format!("({action} /\\ {})", self.form(forms, &Type::Bool))
            }
            13 => {
                let name = self.draw.name();
                let wrapper = self.draw.pick(&["\\A # \\in {1} : %", "n \\in Nat => %", "LET # == % IN #"]);
                let (before, after) = wrapper.split_once('%').unwrap_or_default();
                format!("({}{}{})", before.replace('#', &name), inner(self), after.replace('#', &name))
            }
            14 => {
                let (name, action) = (self.draw.name(), inner(self));
                let step = format!("IF {name}k = 0 THEN {action} ELSE ({name}({name}k - 1) \\/ {name}(0))");
                format!("(LET RECURSIVE {name}(_) {name}({name}k) == {step} IN {name}(n % 2))")
            }
            _ if free.len() > 1 => {
                format!("({} /\\ {})", self.action(&free[1..], depth - 1), self.action(&free[..1], depth - 1))
            }
            _ => format!("Either({}, {})", inner(self), inner(self)),
        }
    }

    fn updates(&mut self, free: &[Variable]) -> String {
        let mut free = free.to_vec();
        self.draw.random.shuffle(&mut free);
        let kept = free.split_off(self.draw.random.usize(1..=free.len().min(2)));
        let (outer, mut parts) = (self.draw.scope.len(), Vec::new());
        for variable in &free {
            parts.push(self.form(variable.updates, &variable.of));
            self.draw.scope.push((format!("{}'", variable.name), variable.of.clone()));
            if self.draw.chance(0.15) {
                parts.push(self.predicate());
            }
        }
        self.draw.scope.truncate(outer);
        if !kept.is_empty() {
            parts.insert(self.draw.random.usize(..=parts.len()), format!("UNCHANGED <<{}>>", names(&kept)));
        }
        format!("({})", parts.join(" /\\ "))
    }

    fn module(mut self) -> (String, String) {
        let all = self.variables.clone();
        // Nothing reads `ghost`, so a view may leave it out.
        let ghost = !self.temporal && !self.draw.symmetric && self.draw.chance(0.25);
        let (declared, start, step) = match ghost {
            true => (", ghost", " /\\ ghost = 0", " /\\ ghost' = n"),
            false => ("", "", ""),
        };
        let initial: Vec<_> =
            all.iter().map(|each| format!("{} {}", each.name, self.draw.pick(each.initial))).collect();
        let mut body = format!(
            "VARIABLES {0}{declared}\nvars == <<{0}>>\nC == INSTANCE Counter WITH Limit <- 3, count <- n\n\
             Put(target, value) == target' = value\nEither(A, B) == A \\/ B\nChanges(e) == e' # e\n\
             Level == IF n > 1 THEN 1 ELSE 0\nInit == {1}{start}\n",
            names(&all),
            initial.join(" /\\ ")
        );
        body += &format!("A == {}\nB == {}\n", self.action(&all, 2), self.action(&all, 2));
        self.draw.scope.push(("self".to_owned(), Type::Model));
        body += &format!("D(self) == {}\n", self.action(&all, 2));
        self.draw.scope.pop();
        body += &format!("Next == (A \\/ B \\/ \\E k \\in Nodes : D(k)){step}\n");
        let mut config = String::from(if self.draw.chance(0.2) { "" } else { "CHECK_DEADLOCK FALSE\n" });
        let mut clauses = if self.temporal { self.liveness() } else { self.safety() };
        clauses.extend(ghost.then(|| ("VIEW", "vars".to_owned())));
        clauses.extend(self.draw.symmetric.then(|| ("SYMMETRY", "Permutations(Nodes)".to_owned())));
        for (at, (keyword, formula)) in clauses.into_iter().enumerate() {
            body += &format!("Clause{at} == {formula}\n");
            config += &format!("{keyword} Clause{at}\n");
        }
        (body, config)
    }

    fn safety(&mut self) -> Vec<(&'static str, String)> {
        let mut clauses = vec![("INIT", "Init".to_owned()), ("NEXT", "Next".to_owned())];
        let optional = [
            (0.5, "INVARIANT", "n < 2 \\/ $B \\/ $B"),
            (0.5, "INVARIANT", "$U \\in $V \\/ n < 4"),
            (0.25, "CONSTRAINT", "n < 2 \\/ $B"),
            (0.15, "ACTION_CONSTRAINT", "n' >= n \\/ $B'"),
            (0.15, "PROPERTY", "[][n' >= n \\/ $B' \\/ $B]_vars"),
            (0.1, "PROPERTY", "C!Safe"),
            (0.1, "INVARIANT", "n < 2 \\/ ENABLED A \\/ ENABLED B \\/ ENABLED C!Up"),
        ];
        for (chance, keyword, form) in optional {
            if self.draw.chance(chance) {
                clauses.push((keyword, self.form(&[form], &Type::Bool)));
            }
        }
        clauses
    }

    fn liveness(&mut self) -> Vec<(&'static str, String)> {
        let mut spec = "Init /\\ [][Next]_vars".to_owned();
        for (prefix, action) in [("", "Next"), ("", "A"), ("", "B"), ("\\A k \\in Nodes : ", "D(k)")] {
            if self.draw.chance(0.6) {
                let (strength, subscript) =
                    (self.draw.pick(&["WF", "SF"]), self.draw.pick(&["vars", "vars", "n"]));
                spec += &format!(" /\\ ({prefix}{strength}_{subscript}({action}))");
            }
        }
        let mut clauses = vec![("SPECIFICATION", spec), ("PROPERTY", self.property(2))];
        clauses.extend(self.draw.chance(0.1).then(|| ("CONSTRAINT", "n < 3".to_owned())));
        clauses
    }

    fn property(&mut self, depth: u32) -> String {
        // A predicate that mentions a variable is never folded away.
        let mut state = || format!("(n \\in Nat /\\ {})", self.predicate());
        let (p, q) = (state(), state());
        match self.draw.random.u32(..if depth == 0 { 9 } else { 13 }) {
            0 => format!("<>{p}"),
            1 => format!("[]<>{p}"),
            2 => format!("<>[]{p}"),
            3 | 4 => format!("({p} ~> {q})"),
            5 => format!("[]({p} => <>[]{q})"),
            6 => format!("<>({p} /\\ []{q})"),
            7 => self.draw.pick(&["[]<><<A>>_vars", "<>[][B]_n", "WF_vars(B)", "SF_vars(A)"]).to_owned(),
            8 => format!("(\\A k \\in Nodes : (who = k) ~> (who # k \\/ {p}))"),
            _ => {
                let connective = self.draw.pick(&["/\\", "\\/", "\\/", "=>"]);
                format!("(({}) {connective} ({}))", self.property(depth - 1), self.property(depth - 1))
            }
        }
    }
}
