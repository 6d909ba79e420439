//! Temporal formulas in negation normal form, each stored once, and their division into separate searches.

use rustc_hash::FxHashMap;

use super::meaning::fairness_formula;
use crate::temporal::Formula;

/// Two disjunctions are multiplied out while that gives at most this many searches.
const MOST_CASES: usize = 256;
/// A formula is split on the truth of its fairness conditions and the like if it has no more than this many.
const MOST_DECIDED: usize = 5;

/// A formula's index among the [`Formulas`].
pub(super) type Id = u32;
/// A formula about one step and the state that it leaves, and the truth that is asked of it.
pub(super) type Test = (Id, bool);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Normal {
    /// A bit of a step's label, and its value.
    Literal(usize, bool),
    /// In a temporal conjunction or disjunction, at most one part is not temporal.
    And(Vec<Id>),
    Or(Vec<Id>),
    Always(Id),
    Eventually(Id),
}

/// What a formula's form says of it. The last two are Etessami and Holzmann's classes.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub is_temporal: bool,
    /// `<>F` is `F`.
    pub is_eventual: bool,
    /// `[]F` is `F`.
    is_universal: bool,
}

/// A conjunct that speaks only of what happens infinitely often, and so needs no state of an automaton.
pub(super) enum Recurrence {
    /// `[]<>test`: a generalised Büchi condition.
    Often(Id),
    /// `<>[]test`: a co-Büchi condition.
    EventuallyAlways(Id),
    /// `<>[]first \/ []<>one \/ []<>another ...`: a Streett pair.
    Pair(Option<Id>, Vec<Id>),
}

pub(super) struct Formulas {
    nodes: Vec<(Normal, Form)>,
    ids: FxHashMap<Normal, Id>,
    /// A label is this many words of state atoms, and then step atoms, up to `label_words`.
    pub state_words: usize,
    pub label_words: usize,
}

impl std::ops::Index<Id> for Formulas {
    type Output = Normal;

    fn index(&self, id: Id) -> &Normal {
        &self.nodes[id as usize].0
    }
}

impl Formulas {
    pub fn new(state_words: usize, step_words: usize) -> Self {
        let label_words = state_words + step_words;
        Self { nodes: Vec::new(), ids: FxHashMap::default(), state_words, label_words }
    }

    pub fn form(&self, id: Id) -> Form {
        self.nodes[id as usize].1
    }

    /// Adds a formula, or unless `holds` its negation.
    pub fn add(&mut self, formula: &Formula, holds: bool) -> Id {
        match formula {
            Formula::Constant(truth) => self.junction(*truth == holds, Vec::new()),
            Formula::State(atom) => self.intern(Normal::Literal(*atom as usize, holds)),
            Formula::Step(atom) => {
                self.intern(Normal::Literal(64 * self.state_words + *atom as usize, holds))
            }
            Formula::Fair(fairness) => self.add(&fairness_formula(*fairness), holds),
            Formula::Not(inner) => self.add(inner, !holds),
            Formula::And(parts) | Formula::Or(parts) => {
                let parts = parts.iter().map(|part| self.add(part, holds)).collect();
                self.junction(matches!(formula, Formula::And(_)) == holds, parts)
            }
            Formula::Always(inner) | Formula::Eventually(inner) => {
                let inner = self.add(inner, holds);
                self.modal(matches!(formula, Formula::Always(_)) == holds, inner)
            }
        }
    }

    fn intern(&mut self, node: Normal) -> Id {
        if let Some(id) = self.ids.get(&node) {
            return *id;
        }
        let form = match &node {
            Normal::Literal(..) => Form { is_temporal: false, is_eventual: false, is_universal: false },
            Normal::And(parts) | Normal::Or(parts) => Form {
                is_temporal: parts.iter().any(|part| self.form(*part).is_temporal),
                is_eventual: parts.iter().all(|part| self.form(*part).is_eventual),
                is_universal: parts.iter().all(|part| self.form(*part).is_universal),
            },
            Normal::Always(inner) => Form { is_temporal: true, is_universal: true, ..self.form(*inner) },
            Normal::Eventually(inner) => Form { is_temporal: true, is_eventual: true, ..self.form(*inner) },
        };
        self.ids.insert(node.clone(), self.nodes.len() as Id);
        self.nodes.push((node, form));
        self.nodes.len() as Id - 1
    }

    /// Its conjuncts, or its disjuncts.
    pub fn parts(&self, id: Id, and: bool) -> Vec<Id> {
        match (&self[id], and) {
            (Normal::And(parts), true) | (Normal::Or(parts), false) => parts.clone(),
            _ => vec![id],
        }
    }

    pub fn junction(&mut self, and: bool, parts: Vec<Id>) -> Id {
        let flat = parts.into_iter().flat_map(|part| self.parts(part, and));
        let (mut flat, tests): (Vec<_>, Vec<_>) = flat.partition(|part| self.form(*part).is_temporal);
        if let Some(deciding) = tests.iter().find(|test| self.parts(**test, !and).is_empty()) {
            return *deciding;
        } else if flat.is_empty() {
            flat = tests;
        } else if !tests.is_empty() {
            flat.push(self.junction(and, tests));
        }
        flat.sort_unstable();
        flat.dedup();
        match flat[..] {
            [only] => only,
            _ => self.intern(if and { Normal::And(flat) } else { Normal::Or(flat) }),
        }
    }

    /// Puts a box or a diamond before a formula, and lifts out the parts that it makes no difference to.
    fn modal(&mut self, always: bool, inner: Id) -> Id {
        let (form, and) = (self.form(inner), matches!(self[inner], Normal::And(_)));
        if if always { form.is_universal } else { form.is_eventual } {
            return inner;
        }
        if form.is_temporal
            && let parts @ [_, _, ..] = &self.parts(inner, and)[..]
        {
            if and == always {
                let parts = parts.iter().map(|part| self.modal(always, *part)).collect();
                return self.junction(and, parts);
            }
            let (mut lifted, rest): (Vec<_>, Vec<_>) =
                parts.iter().copied().partition(|part| self.ignores_prefix(*part));
            if !lifted.is_empty() {
                let rest = self.junction(and, rest);
                lifted.push(self.modal(always, rest));
                return self.junction(and, lifted);
            }
            // Such a part is true everywhere or nowhere, so it can be decided once, outside the tableau.
            let mut deeper = Vec::new();
            self.find_prefix_free(inner, &mut deeper);
            if let (Some(&part), ..=MOST_DECIDED) = (deeper.first(), deeper.len()) {
                let [with, without] = [true, false].map(|truth| {
                    let decided = self.decided(inner, part, truth);
                    self.modal(always, decided)
                });
                let with = self.junction(true, vec![part, with]);
                return self.junction(false, vec![with, without]);
            }
        }
        self.intern(if always { Normal::Always(inner) } else { Normal::Eventually(inner) })
    }

    /// Whether it is true of a behaviour just when it is true of any of its tails.
    fn ignores_prefix(&self, id: Id) -> bool {
        self.form(id).is_eventual && self.form(id).is_universal
    }

    /// Lists the formulas that ignore any prefix, of those that a formula joins with `/\` and `\/`.
    fn find_prefix_free(&self, id: Id, found: &mut Vec<Id>) {
        match &self[id] {
            _ if !self.form(id).is_temporal || found.len() > MOST_DECIDED => {}
            Normal::And(parts) | Normal::Or(parts) => {
                parts.iter().for_each(|part| self.find_prefix_free(*part, found))
            }
            _ if self.ignores_prefix(id) && !found.contains(&id) => found.push(id),
            _ => {}
        }
    }

    /// The formula, with a truth in the place of one of those.
    fn decided(&mut self, id: Id, part: Id, truth: bool) -> Id {
        match self[id].clone() {
            _ if id == part => self.junction(truth, Vec::new()),
            Normal::And(parts) | Normal::Or(parts) if self.form(id).is_temporal => {
                let parts = parts.into_iter().map(|each| self.decided(each, part, truth)).collect();
                self.junction(matches!(self[id], Normal::And(_)), parts)
            }
            _ => id,
        }
    }

    pub fn recurrence(&self, id: Id) -> Option<Recurrence> {
        let is_test = |test: Id| !self.form(test).is_temporal;
        match &self[id] {
            Normal::Always(inner) | Normal::Eventually(inner) => match self[*inner] {
                Normal::Eventually(test) if is_test(test) => Some(Recurrence::Often(test)),
                Normal::Always(test) if is_test(test) => Some(Recurrence::EventuallyAlways(test)),
                _ => None,
            },
            Normal::Or(parts) => {
                let (mut first, mut often) = (None, Vec::new());
                for part in parts {
                    match self.recurrence(*part)? {
                        Recurrence::Often(test) => often.push(test),
                        Recurrence::EventuallyAlways(test) if first.is_none() => first = Some(test),
                        _ => return None,
                    }
                }
                Some(Recurrence::Pair(first, often))
            }
            _ => None,
        }
    }

    /// Disjunctive normal form. A disjunction of any length is split, but several only while their product is small.
    pub fn cases(&self, id: Id) -> Vec<Vec<Id>> {
        match &self[id] {
            _ if !self.form(id).is_temporal || self.recurrence(id).is_some() => vec![vec![id]],
            Normal::Or(parts) => parts.iter().flat_map(|part| self.cases(*part)).collect(),
            Normal::And(parts) => {
                let mut splits: Vec<_> = parts.iter().map(|part| (*part, self.cases(*part))).collect();
                splits.sort_by_key(|(_, split)| std::cmp::Reverse(split.len()));
                splits.into_iter().fold(vec![Vec::new()], |mut cases, (part, split)| {
                    if split.len() == 1 || (cases.len() > 1 && split.len() * cases.len() > MOST_CASES) {
                        cases.iter_mut().for_each(|case| case.push(part));
                        return cases;
                    }
                    let both = |case: &Vec<Id>| split.iter().map(|more| [&case[..], more].concat()).collect();
                    cases.iter().flat_map(|case| -> Vec<_> { both(case) }).collect()
                })
            }
            _ => vec![vec![id]],
        }
    }

    /// The bits of a label that these formulas read.
    pub fn bits_read(&self, roots: &[Id]) -> Vec<u64> {
        let (mut bits, mut open) = (vec![0; self.label_words], roots.to_vec());
        let mut is_met = vec![false; self.nodes.len()];
        while let Some(id) = open.pop() {
            match &self[id] {
                _ if std::mem::replace(&mut is_met[id as usize], true) => {}
                Normal::Literal(bit, _) => bits[bit / 64] |= 1 << (bit % 64),
                Normal::And(parts) | Normal::Or(parts) => open.extend(parts),
                Normal::Always(inner) | Normal::Eventually(inner) => open.push(*inner),
            }
        }
        bits
    }
}
