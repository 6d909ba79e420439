//! Draws specs in the style of distributed protocols: many small actions that mostly commute, over a few hundred to
//! a few thousand states. They invite a search to cache and skip steps, and hold what makes that unsound.
//!
//! In a form, `$p` and `$q` are the action's nodes and `$i` its index in `1..2`. `$B` is a guard, `$N` a number in
//! `0..1` and `$M` a node, each read from any variable.

use fastrand::Rng;

use crate::specs::Files;

/// Variables are added until they can take so many values together, and never past the upper bound.
const STATES: (u32, u32) = (1500, 9000);

struct Variable {
    name: &'static str,
    initial: &'static str,
    /// How many values it can take.
    size: u32,
    /// The first two reach most of those values between them.
    updates: &'static [&'static str],
    guards: &'static [&'static str],
    numbers: &'static [&'static str],
    /// A guard that is an error on some values.
    partial: &'static str,
    /// A closed predicate that is false in some states far from the initial one.
    rare: &'static str,
}

const VARIABLES: &[Variable] = &[
    Variable {
        name: "pc",
        initial: r#"[k \in Nodes |-> "a"]"#,
        size: 27,
        updates: &[
            r#"pc[$p] = "a" /\ pc' = [pc EXCEPT ![$p] = "b"]"#,
            r#"pc[$p] = "b" /\ pc' = [pc EXCEPT ![$p] = "c"]"#,
            r#"pc' = [pc EXCEPT ![$p] = "a"]"#,
            r#"pc' = [pc EXCEPT ![$M] = IF $B THEN "b" ELSE @]"#,
            r#"pc' = [pc EXCEPT ![$p] = pc[$q], ![$q] = pc[$p]]"#,
            r#"pc' = [k \in Nodes |-> IF pc[k] = "c" THEN "b" ELSE pc[k]]"#,
        ],
        guards: &[r#"pc[$p] # "c""#, r#"pc[$M] # "b""#, r#"\E k \in Nodes : pc[k] = "a""#],
        numbers: &[r#"(IF pc[$p] = "a" THEN 0 ELSE 1)"#],
        partial: r#"[a |-> TRUE, b |-> TRUE][pc[$p]]"#,
        rare: r#"\E k \in Nodes : pc[k] # "c""#,
    },
    Variable {
        name: "count",
        initial: "<<0, 0>>",
        size: 9,
        updates: &[
            r"count[$i] < 2 /\ count' = [count EXCEPT ![$i] = @ + 1]",
            r"count' = [count EXCEPT ![$i] = $N]",
            r"count' = [count EXCEPT ![$N + 1] = (@ + 1) % 3]",
            r"count' = [count EXCEPT ![$i] = count[3 - $i]]",
            r"count' = [count EXCEPT ![1 + (count[1] % 2)] = 2]",
        ],
        guards: &["count[$i] < 2", "count[1] <= count[2]", "count[$N + 1] # 1"],
        numbers: &["(count[$i] % 2)"],
        partial: r"4 \div (4 - count[1] - count[2]) > 0",
        rare: "count # <<2, 2>>",
    },
    Variable {
        name: "lock",
        initial: "[held |-> FALSE, turns |-> 0]",
        size: 6,
        updates: &[
            "lock' = [lock EXCEPT !.held = ~@]",
            r"lock.turns < 2 /\ lock' = [lock EXCEPT !.turns = @ + 1]",
            "lock' = [held |-> $B, turns |-> lock.turns]",
            "lock' = [lock EXCEPT !.turns = $N, !.held = FALSE]",
        ],
        guards: &["~lock.held", "lock.turns # 1", r"lock.held \/ lock.turns < 2"],
        numbers: &["(lock.turns % 2)"],
        partial: r"lock.held => <<1, 2>>[lock.turns + 1] > 0",
        rare: r"~lock.held \/ lock.turns < 2",
    },
    Variable {
        name: "node",
        initial: r"[k \in Nodes |-> [term |-> 0, up |-> TRUE]]",
        size: 64,
        updates: &[
            r"node[$p].term = 0 /\ node' = [node EXCEPT ![$p].term = 1]",
            "node' = [node EXCEPT ![$p].up = ~@]",
            "node' = [node EXCEPT ![$p].term = node[$q].term]",
            "node' = [node EXCEPT ![$M] = [term |-> $N, up |-> TRUE]]",
            "node' = [node EXCEPT ![$p] = [@ EXCEPT !.up = $B]]",
        ],
        guards: &["node[$p].up", "node[$p].term <= node[$q].term", "node[$p] # [term |-> 1, up |-> FALSE]"],
        numbers: &["node[$p].term", "node[$M].term"],
        partial: r"(CHOOSE t \in 0..1 : \E k \in Nodes : node[k].up /\ node[k].term = t) >= 0",
        rare: r"\E k \in Nodes : node[k].up \/ node[k].term = 0",
    },
    Variable {
        name: "msgs",
        initial: "{}",
        size: 64,
        updates: &[
            r#"msgs' = msgs \cup {[type |-> "req", from |-> $p]}"#,
            r#"\E m \in msgs : m.type = "req" /\ msgs' = (msgs \ {m}) \cup {[m EXCEPT !.type = "ack"]}"#,
            r#"[type |-> "req", from |-> $p] \in msgs /\ msgs' = msgs \cup {[type |-> "ack", from |-> $q]}"#,
            r#"msgs' = msgs \ {[type |-> "ack", from |-> $p]}"#,
            r#"\E m \in msgs : msgs' = msgs \ {m}"#,
            r#"msgs' = {m \in msgs : m.from # $M}"#,
            r#"msgs' = msgs \cup {[type |-> "ack", from |-> k] : k \in Nodes \ {$p}}"#,
        ],
        guards: &[
            r#"[type |-> "ack", from |-> $p] \notin msgs"#,
            r#"[type |-> "req", from |-> $p] \in msgs"#,
            r"\E g \in msgs : g.from = $p",
            "Cardinality(msgs) < 4",
        ],
        numbers: &["(Cardinality(msgs) % 2)"],
        partial: r"Cardinality(msgs) > 4 => \A m \in msgs : m.to = $p",
        rare: "Cardinality(msgs) < 5",
    },
    Variable {
        name: "votes",
        initial: "{}",
        size: 8,
        updates: &[
            r"votes' = votes \cup {$p}",
            r"$p \in votes /\ votes' = votes \ {$p}",
            r"votes' = votes \cup {$M}",
            r"votes = Nodes /\ votes' = {}",
            r"votes' \in SUBSET votes",
        ],
        guards: &[r"$p \notin votes", r"$M \in votes", "votes # Nodes", r"votes \subseteq {$p, $q}"],
        numbers: &[r"(IF $p \in votes THEN 1 ELSE 0)"],
        partial: r"3 \div (3 - Cardinality(votes)) > 0",
        rare: "votes # Nodes",
    },
    Variable {
        name: "log",
        initial: "<<>>",
        size: 7,
        updates: &[
            r"Len(log) < 2 /\ log' = Append(log, $i - 1)",
            r"log # <<>> /\ log' = Tail(log)",
            r"$i \in DOMAIN log /\ log' = [log EXCEPT ![$i] = $N]",
            r"Len(log) < 2 /\ log' = <<$N>> \o log",
        ],
        guards: &[
            "Len(log) < 2",
            r"$i \in DOMAIN log => log[$i] = 0",
            r"\A k \in DOMAIN log : log[k] = log[1]",
        ],
        numbers: &["(Len(log) % 2)"],
        partial: "Len(log) = 2 => log[log[1] + 2] >= 0",
        rare: "log # <<1, 1>>",
    },
    Variable {
        name: "store",
        initial: "<<>>",
        size: 27,
        updates: &[
            r"$p \notin DOMAIN store /\ store' = store @@ ($p :> 0)",
            r"$p \in DOMAIN store /\ store' = [store EXCEPT ![$p] = 1]",
            "store' = ($p :> $N) @@ store",
            r"store' = [k \in DOMAIN store \ {$p} |-> store[k]]",
        ],
        guards: &[r"$p \notin DOMAIN store", r"$p \in DOMAIN store => store[$p] = 1", "DOMAIN store # Nodes"],
        numbers: &[r"(IF $p \in DOMAIN store THEN store[$p] ELSE 0)"],
        partial: r"Cardinality(DOMAIN store) = 2 => store[$p] >= 0",
        rare: r"store # [k \in Nodes |-> 1]",
    },
    Variable {
        name: "inbox",
        initial: r"[k \in 1..2 |-> [seen |-> {}]]",
        size: 16,
        updates: &[
            r"inbox' = [inbox EXCEPT ![$i].seen = @ \cup {0}]",
            r"inbox' = [inbox EXCEPT ![$i].seen = @ \cup {1}]",
            r"inbox' = [inbox EXCEPT ![$i].seen = @ \ {$N}]",
            r"\E v \in inbox[$i].seen : inbox' = [inbox EXCEPT ![$i].seen = @ \ {v}, ![3 - $i].seen = @ \cup {v}]",
        ],
        guards: &[r"$N \notin inbox[$i].seen", r"inbox[1].seen \subseteq inbox[2].seen"],
        numbers: &["(Cardinality(inbox[$i].seen) % 2)"],
        partial: r"(CHOOSE v \in 0..1 : v \notin inbox[1].seen \cap inbox[2].seen) >= 0",
        rare: r"inbox[1].seen \cap inbox[2].seen # {0, 1}",
    },
    Variable {
        name: "leader",
        initial: "nil",
        size: 4,
        updates: &[r"leader = nil /\ leader' = $p", "leader' = nil", r"leader' \in Nodes \ {$p}"],
        guards: &["leader # $p", r"leader \in {nil, $p}"],
        numbers: &["(IF leader = $p THEN 1 ELSE 0)"],
        partial: r"[k \in {nil, $p, $q} |-> TRUE][leader]",
        rare: "leader = nil",
    },
];

/// A spec, and how to check it.
pub struct Protocol {
    /// Its module and configuration.
    pub files: Files,
    /// Whether to go on past violations.
    pub keeps_going: bool,
    /// Whether its counts depend on the order of the search, as under a view that hides what the actions read.
    pub depends_on_order: bool,
}

/// The protocol for a seed.
pub fn protocol(name: &str, seed: u64) -> Protocol {
    let mut random = Rng::with_seed(Rng::with_seed(seed).u64(..));
    let mut all: Vec<_> = VARIABLES.iter().collect();
    random.shuffle(&mut all);
    let mut states = 1;
    all.retain(|variable| {
        let fits = states < STATES.0 && states * variable.size <= STATES.1;
        states *= if fits { variable.size } else { 1 };
        fits
    });
    let is_symmetric = random.f32() < 0.15;
    Writer { random, variables: all, is_symmetric }.protocol(name)
}

struct Writer {
    random: Rng,
    variables: Vec<&'static Variable>,
    is_symmetric: bool,
}

impl Writer {
    fn chance(&mut self, chance: f32) -> bool {
        self.random.f32() < chance
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn variable(&mut self) -> &'static Variable {
        self.variables[self.random.usize(..self.variables.len())]
    }

    fn guard(&mut self) -> String {
        let variable = self.variable();
        format!("({})", self.pick(variable.guards))
    }

    fn rare(&mut self) -> String {
        format!("({})", self.variable().rare)
    }

    /// Replaces `$B`, `$N` and `$M`.
    fn fill(&mut self, mut text: String) -> String {
        while let Some(at) = ["$B", "$N", "$M"].iter().find_map(|mark| text.find(mark)) {
            let variable = self.variable();
            let part = match &text[at..at + 2] {
                "$B" => self.guard(),
                "$N" => self.pick(variable.numbers).to_owned(),
                _ if self.chance(0.3) => "(IF $B THEN $p ELSE $q)".to_owned(),
                _ if !self.is_symmetric && self.chance(0.3) => "m1".to_owned(),
                _ => "$p".to_owned(),
            };
            text.replace_range(at..at + 2, &part);
        }
        text
    }

    /// The conjuncts of an action that makes this update, and perhaps another.
    fn step(&mut self, first: &Variable, update: &str, is_plain: bool) -> Vec<String> {
        let (mut parts, mut written) = (vec![format!("({update})")], vec![first.name]);
        if !is_plain {
            let second = self.variable();
            if second.name != first.name && self.chance(0.5) {
                let update = self.pick(second.updates);
                // The first variable is read in the next state, by a guard or by the second update.
                parts.push(match self.random.u32(..4) {
                    0 => format!(
                        "({})' /\\ ({update})",
                        self.pick(first.guards).replace("$N", "0").replace("$M", "$p")
                    ),
                    1 => format!("(IF {0}' = {0} THEN UNCHANGED {1} ELSE {update})", first.name, second.name),
                    _ => format!("({update})"),
                });
                written.push(second.name);
            }
        }
        if self.chance(if is_plain { 0.15 } else { 0.7 }) {
            parts.insert(0, self.pick(&["$B", "$B", "$B", "$B /\\ $B", "($B \\/ $B)"]).to_owned());
        }
        let kept = self.variables.iter().map(|each| each.name).filter(|name| !written.contains(name));
        parts.push(format!("UNCHANGED <<{}>>", kept.collect::<Vec<_>>().join(", ")));
        parts
    }

    fn actions(&mut self) -> Vec<Vec<String>> {
        let mut actions = Vec::new();
        for variable in self.variables.clone() {
            actions.extend(variable.updates[..2].iter().map(|update| self.step(variable, update, true)));
        }
        for _ in 0..self.random.usize(..5) {
            let variable = self.variable();
            let update = self.pick(variable.updates);
            actions.push(self.step(variable, update, false));
        }
        self.random.shuffle(&mut actions);
        actions
    }

    /// The definition of an action, and its disjunct of Next.
    fn define(&mut self, number: usize, parts: &[String]) -> (String, String) {
        let body = self.fill(parts.join(" /\\ "));
        let has = |name| self.variables.iter().any(|each| each.name == name);
        let (mut has_messages, has_votes) = (has("msgs"), has("votes"));
        let (mut names, mut arguments, mut binders) = (Vec::new(), Vec::new(), String::new());
        for name in ["p", "q", "i"].into_iter().filter(|name| body.contains(&format!("${name}"))) {
            let (binder, argument) = match name {
                "i" => ("i \\in 1..2".to_owned(), name),
                _ if std::mem::take(&mut has_messages) && self.chance(0.15) => {
                    ("w \\in msgs".to_owned(), "w.from")
                }
                _ if has_votes && self.chance(0.1) => (format!("{name} \\in votes"), name),
                _ => (format!("{name} \\in Nodes"), name),
            };
            binders += &format!("\\E {binder} : ");
            names.push(name);
            arguments.push(argument);
        }
        let call = |all: Vec<&str>| match all[..] {
            [] => format!("A{number}"),
            _ => format!("A{number}({})", all.join(", ")),
        };
        (format!("{} == {}\n", call(names), body.replace('$', "")), format!("({binders}{})", call(arguments)))
    }

    /// A formula with no parameters.
    fn closed(&mut self, form: String) -> String {
        format!("\\A p, q \\in Nodes, i \\in 1..2 : {}", self.fill(form).replace('$', ""))
    }

    fn checks(&mut self, keeps_going: bool) -> Vec<(&'static str, String)> {
        let (mut checks, changed) = (Vec::new(), self.variable().name);
        let (a, b, c) = (self.rare(), self.rare(), self.rare());
        let optional = [
            (0.5, "INVARIANT", format!("({a} \\/ ~{a}) /\\ ({})", self.closed("$N \\in 0..1".to_owned()))),
            (if keeps_going { 1.0 } else { 0.2 }, "INVARIANT", format!("{a} \\/ {b} \\/ {c}")),
            (0.2, "CONSTRAINT", format!("{} \\/ {}", self.rare(), self.rare())),
            // It cuts one side of a diamond, and leaves the corner beyond it in the graph.
            (0.15, "CONSTRAINT", self.closed(format!("{b} \\/ $B \\/ $B"))),
            (0.2, "ACTION_CONSTRAINT", format!("{changed}' # {changed} => {}", self.rare())),
            (0.1, "PROPERTY", format!("[][{changed}' # {changed} => {a} \\/ {b} \\/ {c}']_vars")),
            (0.1, "PROPERTY", format!("[][{changed}' = {changed} \\/ vars' # vars]_vars")),
        ];
        for (chance, keyword, formula) in optional {
            checks.extend(self.chance(chance).then_some((keyword, formula)));
        }
        checks
    }

    fn protocol(mut self, name: &str) -> Protocol {
        let keeps_going = self.chance(0.15);
        let (mut actions, mut checks) = (self.actions(), self.checks(keeps_going));
        let names: Vec<_> = self.variables.iter().map(|each| each.name).collect();
        let initial = self.variables.iter().map(|each| format!("{} = {}", each.name, each.initial));
        let (mut declared, mut initial) = (names.join(", "), initial.collect::<Vec<_>>().join(" /\\ "));
        let (mut assumptions, mut depends_on_order) = ("", false);
        let some = self.random.usize(..actions.len());
        match self.random.u32(..20) {
            0 | 1 => actions[some].insert(0, format!("({})", self.variable().partial)),
            2 => actions[some].insert(0, format!("({} => ({}))", self.guard(), self.variable().partial)),
            3 => actions[some].insert(0, format!("TLCGet(\"level\") % 3 # {}", self.random.u32(..3))),
            4 => checks.push(("CONSTRAINT", "TLCGet(\"level\") < 8".to_owned())),
            5 => {
                (assumptions, depends_on_order) = ("ASSUME TLCSet(1, 0)\n", true);
                actions[some].push("TLCSet(1, TLCGet(1) + 1) /\\ TLCGet(1) % 5 # 0".to_owned());
            }
            6 | 7 => {
                // Nothing reads `last`, so the view is sound.
                (declared, initial) = (declared + ", last", initial + " /\\ last = 0");
                actions.iter_mut().zip(1..).for_each(|(parts, at)| parts.push(format!("last' = {at}")));
                checks.push(("VIEW", "vars".to_owned()));
            }
            8 if !self.is_symmetric => {
                depends_on_order = true;
                checks.push(("VIEW", format!("<<{}, {}>>", names[1..].join(", "), self.variables[0].rare)));
            }
            _ => {}
        }
        // Every action stops in some states, which are deadlocks.
        let has_deadlocks = self.chance(0.15);
        if has_deadlocks {
            let running = format!("({} => {})", self.rare().replacen('(', "~(", 1), self.rare());
            actions.iter_mut().for_each(|parts| parts.insert(0, running.clone()));
        }
        checks.extend(self.is_symmetric.then(|| ("SYMMETRY", "Permutations(Nodes)".to_owned())));

        let (definitions, disjuncts): (String, Vec<_>) =
            actions.iter().enumerate().map(|(number, parts)| self.define(number, parts)).unzip();
        let mut module = format!(
            "---- MODULE {name} ----\nEXTENDS Integers, Sequences, FiniteSets, TLC\nCONSTANTS m1, m2, m3, nil\n\
             VARIABLES {declared}\n{assumptions}Nodes == {{m1, m2, m3}}\nvars == <<{}>>\nInit == {initial}\n\
             {definitions}Next == {}\n",
            names.join(", "),
            disjuncts.join(" \\/ ")
        );
        let mut config = String::from("CONSTANTS m1 = m1 m2 = m2 m3 = m3 nil = nil\nINIT Init\nNEXT Next\n");
        if !(has_deadlocks || self.chance(0.5)) {
            config += "CHECK_DEADLOCK FALSE\n";
        }
        for (at, (keyword, formula)) in checks.into_iter().enumerate() {
            module += &format!("Check{at} == {formula}\n");
            config += &format!("{keyword} Check{at}\n");
        }
        Protocol { files: Files { module: module + "====\n", config }, keeps_going, depends_on_order }
    }
}
