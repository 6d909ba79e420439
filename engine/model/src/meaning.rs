//! What a model means, as a digest for each of its parts.
//!
//! A definition's digest is a Merkle hash of its shape and the digests of what it calls. Definitions
//! that call each other are hashed together, as the components that Tarjan's algorithm finds.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use trawl_syntax::deeper;

use crate::program::*;
use crate::shape::{Digest, Shape, Shaper};

/// Two models with equal meanings have the same answers, and one can go on from the other's checkpoint
/// if it takes over the other's order of [`Program::texts`].
///
/// Comments, layout, spellings, the places of files, the ALIAS and unused definitions do not count.
/// It is not stable across releases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meaning {
    /// Each under the words that a user knows it by.
    parts: Vec<(String, u128)>,
    /// The texts that the model spells, in their order, if an answer can depend on that.
    text_order: Option<Vec<String>>,
    varies_by_run: bool,
}

impl Meaning {
    /// The texts that the model spells, in their order. `None` if no answer can depend on that order.
    pub fn text_order(&self) -> Option<&[String]> {
        self.text_order.as_deref()
    }

    /// Whether it uses random draws, the clock or the settings of the run.
    pub fn varies_by_run(&self) -> bool {
        self.varies_by_run
    }

    /// Names the parts that differ, such as `the invariant Safe`. It is empty only if the two are equal.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let [ours, theirs] = [self, other].map(|meaning| meaning.parts.iter().collect::<FxHashSet<_>>());
        let changed = self.parts.iter().filter(|part| !theirs.contains(part));
        let added = other.parts.iter().filter(|part| !ours.contains(part));
        let mut seen = FxHashSet::default();
        let mut names: Vec<_> =
            changed.chain(added).map(|(name, _)| name).filter(|name| seen.insert(*name)).cloned().collect();
        if names.is_empty() && self.parts != other.parts {
            names.push("the order of the names in the configuration".into());
        } else if names.is_empty() && self.text_order != other.text_order {
            names.push(
                "the order in which strings and model values first appear, which CHOOSE follows".into(),
            );
        }
        names
    }
}

impl Program {
    /// The meaning of the model that [`Program::checks`] describes.
    pub fn meaning(&self) -> Meaning {
        self.meaning_with(&[])
    }

    /// The same, with further definitions that the caller will evaluate, such as the atoms of a CTL formula.
    pub fn meaning_with(&self, others: &[DefId]) -> Meaning {
        self.meaning_of(&self.checks, &self.assumptions, others)
    }

    /// The meaning that the program would have with these checks and assumptions in place of its own.
    pub fn meaning_of(&self, checks: &Checks, assumptions: &[ExprId], others: &[DefId]) -> Meaning {
        let texts = |text| self[text as TextId].as_str();
        let mut hasher = Hasher {
            program: self,
            checks,
            shaper: Shaper::new(self, &texts),
            visits: IndexMap::default(),
            stack: Vec::new(),
            parts: Vec::new(),
        };
        hasher.names("the variables", self.variables.iter().map(|variable| &*variable.name));
        hasher.behaviour();
        hasher.exprs("the assumptions", assumptions);
        for (role, defs) in [
            ("constraint", &checks.constraints[..]),
            ("action constraint", &checks.action_constraints),
            ("VIEW", checks.view.as_slice()),
            ("SYMMETRY", checks.symmetry.as_slice()),
            ("invariant", &checks.invariants),
            ("property", &checks.properties),
            ("postcondition", &checks.postconditions),
            ("_POSSIBLE condition", &checks.possible),
            ("_PERIODIC condition", checks.periodic.as_slice()),
            ("definition", others),
        ] {
            defs.iter().for_each(|&def| hasher.defs(&format!("the {role} {}", self[def].name), &[def]));
        }
        hasher.parts.push(("the deadlock check".into(), checks.check_deadlock.unwrap_or(true).into()));
        hasher.finish()
    }
}

/// Whether a built-in operator gives the same value under every order of strings and model values.
fn ignores_order(Def { module, name, .. }: &Def) -> bool {
    matches!(&**module, "" | "Naturals" | "Integers" | "Sequences" | "FiniteSets" | "Bags" | "Bitwise")
        || matches!(&**name, ":>" | "@@" | "Assert" | "Print" | "PrintT" | "Permutations" | "IsInjective")
        || matches!(&**name, "Range" | "_Range" | "ToSet" | "Max" | "_Max" | "Min" | "_Min")
}

/// Whether an operator may give another value in another run of the same model.
fn varies_by_run(Def { name, .. }: &Def, reads_settings: bool) -> bool {
    let draws =
        ["RandomElement", "RandomSubset", "RandomSetOfSubsets", "RandomSubsetSet", "TestRandomSetOfSubsets"];
    draws.contains(&&**name)
        || name == "JavaTime"
        || (reads_settings && matches!(&**name, "TLCGet" | "TLCGetOrDefault"))
}

enum Visit {
    /// On the stack of Tarjan's algorithm, at this position.
    Open(usize),
    Done(u128),
}

struct Hasher<'a> {
    program: &'a Program,
    checks: &'a Checks,
    shaper: Shaper<'a>,
    /// The definitions that the model uses, in the order in which they were met.
    visits: IndexMap<DefId, Visit, rustc_hash::FxBuildHasher>,
    stack: Vec<(DefId, Shape)>,
    parts: Vec<(String, u128)>,
}

impl<'a> Hasher<'a> {
    fn names<'n>(&mut self, part: &str, names: impl Iterator<Item = &'n str>) {
        let mut digest = Digest::default();
        names.for_each(|name| _ = digest.text(name));
        self.parts.push((part.into(), digest.finish()));
    }

    fn defs(&mut self, part: &str, defs: &[DefId]) {
        let mut digest = Digest::default();
        defs.iter().for_each(|&def| _ = digest.hash(self.digest(def)));
        self.parts.push((part.into(), digest.finish()));
    }

    fn exprs(&mut self, part: &str, exprs: &[ExprId]) {
        let mut digest = Digest::default();
        for &expr in exprs {
            let Shape { hash, callees } = self.shaper.of_expr(expr);
            digest.hash(hash);
            callees.into_iter().for_each(|callee| _ = digest.hash(self.digest(callee)));
        }
        self.parts.push((part.into(), digest.finish()));
    }

    /// Takes a SPECIFICATION apart, so that a difference can be named more closely.
    fn behaviour(&mut self) {
        let program = self.program;
        let Some(specification) = self.checks.specification else {
            self.defs("the initial predicate", self.checks.init.as_slice());
            return self.defs("the next-state relation", self.checks.next.as_slice());
        };
        // These take the place of a part of the specification.
        self.checks.init.into_iter().for_each(|def| self.defs("the initial predicate", &[def]));
        self.checks.next.into_iter().for_each(|def| self.defs("the next-state relation", &[def]));
        let (mut left, mut unfolded) = (vec![program[specification].body], FxHashSet::default());
        let [mut init, mut next, mut rest] = [const { Vec::new() }; 3];
        while let Some(expr) = left.pop() {
            match &program[expr].kind {
                _ if program.level(expr, &mut |_| Level::Constant) <= Level::State => init.push(expr),
                ExprKind::Builtin(Builtin::And, conjuncts) => left.extend(conjuncts.iter().rev()),
                ExprKind::Call(def, args) if args.is_empty() && unfolded.insert(*def) => {
                    left.push(program[*def].body);
                }
                ExprKind::Builtin(Builtin::Always, operand)
                    if matches!(program[operand[0]].kind, ExprKind::Builtin(Builtin::Square, _)) =>
                {
                    next.push(expr);
                }
                _ => rest.push(expr),
            }
        }
        self.exprs("the initial predicate", &init);
        self.exprs("the next-state relation", &next);
        if !rest.is_empty() {
            self.exprs(if next.is_empty() { "the specification" } else { "the fairness conditions" }, &rest);
        }
    }

    fn digest(&mut self, def: DefId) -> u128 {
        self.visit(def);
        match self.visits[&def] {
            Visit::Done(digest) => digest,
            Visit::Open(_) => unreachable!("a search from outside every component closes them all"),
        }
    }

    /// Gives the lowest position on the stack that the definition reaches.
    fn visit(&mut self, def: DefId) -> usize {
        match self.visits.get(&def) {
            Some(Visit::Open(position)) => return *position,
            Some(Visit::Done(_)) => return usize::MAX,
            None => {}
        }
        let (position, shape) = (self.stack.len(), self.shaper.of_def(def));
        let callees = shape.callees.clone();
        self.visits.insert(def, Visit::Open(position));
        self.stack.push((def, shape));
        let lowest = callees.into_iter().fold(position, |low, callee| low.min(deeper(|| self.visit(callee))));
        if lowest == position {
            self.close_component(position);
        }
        lowest
    }

    fn close_component(&mut self, start: usize) {
        let (members, mut digest) = (self.stack.split_off(start), Digest::default());
        for (def, Shape { hash, callees }) in &members {
            // The name tells apart two definitions that each draw a random value once.
            let Def { name, module, .. } = &self.program[*def];
            digest.text(name).text(module).hash(*hash);
            for callee in callees {
                digest.hash(match self.visits[callee] {
                    Visit::Open(position) => (position - start) as u128,
                    Visit::Done(digest) => digest,
                });
            }
        }
        let component = digest.finish();
        for (index, (def, _)) in members.into_iter().enumerate() {
            self.visits[&def] = Visit::Done(Digest::default().hash(component).number(index).finish());
        }
    }

    fn used(&self) -> impl Iterator<Item = &'a Def> {
        let program = self.program;
        self.visits.keys().map(move |&def| &program[def])
    }

    /// Adds the parts that depend on what the others use.
    fn finish(mut self) -> Meaning {
        let (program, checks) = (self.program, self.checks);
        if self.used().any(|def| def.name == "TLCEvalDefinition") {
            self.defs("the definitions that TLCEvalDefinition can name", &program.visible);
        }
        let mut texts = std::mem::take(&mut self.shaper.used_texts);
        texts.sort_unstable();
        texts.dedup();
        if self.used().any(|def| def.name == "TLCGet")
            && texts.iter().any(|&text| matches!(&*program[text], "action" | "spec"))
        {
            let params: Vec<_> = self.used().flat_map(|def| &def.params).collect();
            let names = params.into_iter().map(|&param| &*program[param].name);
            self.names("the names of parameters, which TLCGet shows", names);
        }

        let mut constants = FxHashMap::<_, Digest>::default();
        for (&def, visit) in self.visits.iter().filter(|(def, _)| program[**def].kind == DefKind::Configured)
        {
            if let Visit::Done(digest) = visit {
                constants.entry(format!("the value of {}", program[def].name)).or_default().hash(*digest);
            }
        }
        let mut parts: Vec<_> = constants.into_iter().map(|(name, digest)| (name, digest.finish())).collect();
        parts.sort();

        // Under a VIEW, the order of the search decides which of two states stands for both.
        let sees_order = self.shaper.chooses || checks.view.is_some() || !self.used().all(ignores_order);
        let reads_settings =
            texts.iter().any(|&text| matches!(&*program[text], "config" | "spec" | "revision"));
        let varies_by_run = self.used().any(|def| varies_by_run(def, reads_settings));
        let text_order = sees_order.then(|| texts.into_iter().map(|text| program[text].clone()).collect());
        parts.append(&mut self.parts);
        Meaning { parts, text_order, varies_by_run }
    }
}
