//! The tableau of a set of formulas: a state is what is owed from now on, and a branch one way to meet it for a step.
//!
//! Where a test settles a choice, the other branches ask for the test to fail. So `<>p`, `p ~> q` and their
//! conjunctions have one branch for each label.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::condition::Condition;
use super::normal::{Formulas, Id, Normal, Test};

/// About what a branch costs once it is a transition, beside its sets.
const BRANCH_BYTES: usize = 256;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Branch {
    pub tests: Vec<Test>,
    /// A bit for each eventuality that it leaves for later.
    pub puts_off: Vec<u64>,
    pub to: usize,
}

/// A branch that is being worked out.
#[derive(Clone, Default)]
struct Partial {
    open: Vec<Id>,
    done: BTreeSet<Id>,
    tests: BTreeMap<Id, bool>,
    next: BTreeSet<Id>,
    put_off: Vec<Id>,
}

pub(super) struct Tableau<'a> {
    formulas: &'a Formulas,
    /// State 0 is the start.
    pub states: Vec<Vec<Id>>,
    numbers: FxHashMap<Vec<Id>, usize>,
    pub eventualities: FxHashMap<Id, usize>,
    /// The bytes that it may still take.
    room: usize,
}

impl<'a> Tableau<'a> {
    pub fn new(formulas: &'a Formulas, start: &[Id], room: usize) -> Self {
        let mut tableau = Self {
            formulas,
            states: Vec::new(),
            numbers: FxHashMap::default(),
            eventualities: FxHashMap::default(),
            room,
        };
        tableau.number(start.iter().copied().collect());
        tableau
    }

    fn number(&mut self, owed: BTreeSet<Id>) -> usize {
        *self.numbers.entry(owed.into_iter().collect()).or_insert_with_key(|owed| {
            self.states.push(owed.clone());
            self.states.len() - 1
        })
    }

    /// The branches of a state, or only those that a step with this `label` can take. `None` once there is no room.
    pub fn branches(&mut self, state: usize, label: Option<&[u64]>) -> Option<Vec<Branch>> {
        let mut finished = Vec::new();
        let mut partials = vec![Partial { open: self.states[state].clone(), ..Partial::default() }];
        while let Some(partial) = partials.pop() {
            let (waiting, bytes) = (partials.len(), BRANCH_BYTES + 16 * self.states[state].len());
            self.room = self.room.checked_sub(bytes).filter(|room| *room > waiting * bytes)?;
            let Some(Partial { tests, mut next, put_off, .. }) = self.expand(partial, label, &mut partials)
            else {
                continue;
            };
            // `[]F` implies `F` again in the next state, so leaving `F` out merges equal states.
            for owed in next.clone() {
                if let Normal::Always(inner) = self.formulas[owed] {
                    next.remove(&inner);
                }
            }
            let mut puts_off = Vec::new();
            for eventuality in put_off {
                let count = self.eventualities.len();
                let at = *self.eventualities.entry(eventuality).or_insert(count);
                puts_off.resize(puts_off.len().max(at / 64 + 1), 0);
                puts_off[at / 64] |= 1 << (at % 64);
            }
            finished.push(Branch { tests: tests.into_iter().collect(), puts_off, to: self.number(next) });
        }
        Some(finished)
    }

    /// Works a branch out, unless it is contradictory, and adds its alternatives to `others`.
    fn expand(
        &self,
        mut branch: Partial,
        label: Option<&[u64]>,
        others: &mut Vec<Partial>,
    ) -> Option<Partial> {
        let formulas = self.formulas;
        let is_test = |id: &Id| !formulas.form(*id).is_temporal;
        let truth = |branch: &Partial, test: Id| {
            let by_label = |label| Condition::all(formulas, [(test, true)]).holds(label);
            branch.tests.get(&test).copied().or_else(|| label.map(by_label))
        };
        while let Some(id) = branch.open.pop() {
            if !branch.done.insert(id) {
                continue;
            }
            // The test that settles this formula's choice, if one does.
            let settling = match &formulas[id] {
                _ if is_test(&id) => Some(id),
                Normal::Or(parts) if parts.iter().any(|part| branch.done.contains(part)) => continue,
                Normal::Or(parts) => parts.iter().copied().find(is_test),
                Normal::Eventually(inner) if is_test(inner) => Some(*inner),
                // What must come after the test may as well start now.
                Normal::Eventually(inner) => {
                    let parts = formulas.parts(*inner, true);
                    let can_wait = parts.iter().all(|part| is_test(part) || formulas.form(*part).is_eventual);
                    parts.into_iter().find(is_test).filter(|_| can_wait)
                }
                _ => None,
            };
            let holds = settling.map(|test| {
                let holds = truth(&branch, test).unwrap_or_else(|| {
                    if test != id {
                        let mut other = branch.clone();
                        other.tests.insert(test, false);
                        other.done.remove(&id);
                        other.open.push(id);
                        others.push(other);
                    }
                    true
                });
                branch.tests.insert(test, holds);
                holds
            });
            let later = |branch: &mut Partial| {
                branch.next.insert(id);
                branch.put_off.push(id);
            };
            match (&formulas[id], holds) {
                (_, Some(false)) if is_test(&id) => return None,
                (Normal::Eventually(inner), Some(true)) => branch.open.push(*inner),
                (_, Some(true)) => {}
                (Normal::Eventually(_), Some(false)) => later(&mut branch),
                (Normal::Eventually(inner), None) => {
                    let mut other = branch.clone();
                    later(&mut other);
                    others.push(other);
                    branch.open.push(*inner);
                }
                (Normal::Or(parts), _) => {
                    let mut parts = parts.iter().filter(|part| !is_test(part));
                    let first = *parts.next().expect("a temporal disjunction has a temporal part");
                    let with =
                        |part: &Id| Partial { open: [&branch.open[..], &[*part]].concat(), ..branch.clone() };
                    others.extend(parts.map(with));
                    branch.open.push(first);
                }
                // Tests go first, since they end a branch before it divides.
                (Normal::And(parts), _) => {
                    branch.open.extend(parts.iter().filter(|part| !is_test(part)));
                    branch.open.extend(parts.iter().copied().filter(is_test));
                }
                (Normal::Always(inner), _) => {
                    branch.next.insert(id);
                    branch.open.push(*inner);
                }
                (Normal::Literal(..), _) => unreachable!("a literal is a test"),
            }
        }
        Some(branch)
    }
}
