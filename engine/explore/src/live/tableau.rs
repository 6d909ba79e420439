//! The tableau of a set of formulas: a state is what is owed from now on, and a branch one way to meet it for a step.
//!
//! A branch that asks all that another does, and more, is dropped, as by Gastin and Oddoux. Where a test settles a
//! choice, the other branches ask for it to fail. So `<>p`, `p ~> q` and their conjunctions have one branch for each label.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::condition::Condition;
use super::normal::{Formulas, Id, Normal, Test};

/// About what a branch costs once it is a transition, beside its sets.
const BRANCH_BYTES: usize = 256;
/// The most branches that a formula may have for one label.
const MOST_BRANCHES: usize = 1 << 12;

pub(super) struct Branch {
    pub tests: Vec<Test>,
    /// A bit for each eventuality that it leaves for later.
    pub puts_off: Vec<u64>,
    pub to: usize,
}

/// One thing that a branch asks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    Test(Id, bool),
    Next(Id),
    PutOff(Id),
}

/// Alternatives, each of which is sorted. None includes another.
type Ways = Vec<Vec<Demand>>;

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
        let (states, numbers, eventualities) = Default::default();
        let (mut tableau, mut start) =
            (Self { formulas, states, numbers, eventualities, room }, start.to_vec());
        start.sort_unstable();
        start.dedup();
        tableau.number(start);
        tableau
    }

    fn number(&mut self, owed: Vec<Id>) -> usize {
        *self.numbers.entry(owed).or_insert_with_key(|owed| {
            self.states.push(owed.clone());
            self.states.len() - 1
        })
    }

    /// The branches of a state, or only those that a step with this `label` can take. `None` once there is no room.
    pub fn branches(&mut self, state: usize, label: Option<&[u64]>) -> Option<Vec<Branch>> {
        let (formulas, most) = (self.formulas, MOST_BRANCHES.min(self.room / (8 * BRANCH_BYTES)));
        let ways =
            Expansion { formulas, label, most, known: FxHashMap::default() }.all(&self.states[state])?;
        let mut branches = Vec::new();
        for way in ways {
            self.room = self.room.checked_sub(BRANCH_BYTES + 8 * way.len())?;
            let (mut tests, mut next, mut puts_off) = (Vec::new(), Vec::new(), Vec::new());
            for demand in way {
                match demand {
                    Demand::Test(test, holds) => tests.push((test, holds)),
                    Demand::Next(owed) => next.push(owed),
                    Demand::PutOff(eventuality) => {
                        let count = self.eventualities.len();
                        let at = *self.eventualities.entry(eventuality).or_insert(count);
                        puts_off.resize(puts_off.len().max(at / 64 + 1), 0);
                        puts_off[at / 64] |= 1 << (at % 64);
                    }
                }
            }
            // `[]F` implies `F` again in the next state, so leaving `F` out merges equal states.
            let inner =
                |owed: &Id| if let Normal::Always(inner) = formulas[*owed] { Some(inner) } else { None };
            let mut implied: Vec<_> = next.iter().filter_map(inner).collect();
            implied.sort_unstable();
            next.retain(|owed| implied.binary_search(owed).is_err());
            branches.push(Branch { tests, puts_off, to: self.number(next) });
        }
        Some(branches)
    }
}

/// Works out the ways to meet formulas. Each method gives up if there are more than `most`.
struct Expansion<'a> {
    formulas: &'a Formulas,
    label: Option<&'a [u64]>,
    most: usize,
    known: FxHashMap<Id, Rc<Ways>>,
}

impl Expansion<'_> {
    fn of(&mut self, id: Id) -> Option<Rc<Ways>> {
        if let Some(ways) = self.known.get(&id) {
            return Some(ways.clone());
        }
        let formulas = self.formulas;
        let is_test = |id: &Id| !formulas.form(*id).is_temporal;
        let ways = match &formulas[id] {
            _ if is_test(&id) => self.test(id, true),
            Normal::And(parts) => self.all(parts)?,
            Normal::Or(parts) => {
                let mut ways = Vec::new();
                for part in parts.iter().filter(|part| !is_test(part)) {
                    ways.extend(self.of(*part)?.iter().cloned());
                }
                let test = parts.iter().copied().find(is_test);
                let met = test.map_or(Vec::new(), |test| self.test(test, true));
                self.least([met, self.unless(test, ways)?].concat())?
            }
            Normal::Always(inner) => {
                let now = self.of(*inner)?;
                self.both(&now, &[vec![Demand::Next(id)]])?
            }
            Normal::Eventually(inner) => {
                // If only eventualities come with a test, they may as well start once it holds.
                let parts = formulas.parts(*inner, true);
                let can_wait = parts.iter().all(|part| is_test(part) || formulas.form(*part).is_eventual);
                let test =
                    Some(*inner).filter(is_test).or(parts.into_iter().find(is_test).filter(|_| can_wait));
                let later = self.unless(test, vec![vec![Demand::Next(id), Demand::PutOff(id)]])?;
                let now = self.of(*inner)?;
                self.least([&now[..], &later].concat())?
            }
            Normal::Literal(..) => unreachable!("a literal is a test"),
        };
        Some(self.known.entry(id).or_insert(Rc::new(ways)).clone())
    }

    fn test(&self, test: Id, holds: bool) -> Ways {
        match self.label.map(|label| Condition::all(self.formulas, [(test, holds)]).holds(label)) {
            None => vec![vec![Demand::Test(test, holds)]],
            Some(true) => vec![Vec::new()],
            Some(false) => Vec::new(),
        }
    }

    /// The ways, for steps that fail the test if there is one.
    fn unless(&self, test: Option<Id>, ways: Ways) -> Option<Ways> {
        match test {
            Some(test) => self.both(&ways, &self.test(test, false)),
            None => Some(ways),
        }
    }

    fn all(&mut self, parts: &[Id]) -> Option<Ways> {
        let (mut ways, mut certain) = (vec![Vec::new()], Vec::new());
        for part in parts {
            match &self.of(*part)?[..] {
                [only] => certain.extend_from_slice(only),
                several => ways = self.both(&ways, several)?,
            }
        }
        self.both(&ways, &[certain])
    }

    fn both(&self, left: &[Vec<Demand>], right: &[Vec<Demand>]) -> Option<Ways> {
        if left.len() * right.len() > 4 * self.most {
            return None;
        }
        let join = |left: &[Demand], right: &[Demand]| {
            let mut way = [left, right].concat();
            way.sort_unstable();
            way.dedup();
            let clash = |pair: &[Demand]| matches!(pair, [Demand::Test(one, _), Demand::Test(other, _)] if one == other);
            (!way.windows(2).any(clash)).then_some(way)
        };
        self.least(
            left.iter().flat_map(|left| right.iter().filter_map(move |right| join(left, right))).collect(),
        )
    }

    /// Drops each way that includes another.
    fn least(&self, mut ways: Ways) -> Option<Ways> {
        ways.sort_by_key(Vec::len);
        let mut kept: Ways = Vec::new();
        for way in ways {
            if !kept.iter().any(|other| other.iter().all(|demand| way.binary_search(demand).is_ok())) {
                kept.push(way);
            }
        }
        (kept.len() <= self.most).then_some(kept)
    }
}
