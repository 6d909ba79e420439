//! Turns "some behaviour satisfies these conjuncts" into an automaton with acceptance on its transitions.
//!
//! Conjuncts about what happens infinitely often become its [`Acceptance`], so fairness never enlarges it. The
//! rest become a tableau. If that is large, as that of many conjuncts is, only the part that the state graph's
//! quotient reaches is built, and states that never meet the same class of nodes share a number.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::acceptance::Acceptance;
use super::condition::Guard;
use super::normal::{Formulas, Id};
use super::quotient::Quotient;
use super::tableau::{Branch, Tableau};
use crate::error::SearchResult;
use crate::graph::{Graph, Workspace};

/// A tableau is built whole if it has no more states than this, and takes no more bytes.
const SMALL_STATES: usize = 16;
const SMALL_BYTES: usize = 256 << 10;
/// What a tableau and a quotient may each take, however little memory there is.
const LEAST_BYTES: usize = 1 << 20;

pub(super) struct Transition {
    pub guard: Guard,
    pub puts_off: Vec<u64>,
    pub to: u64,
    /// Whether it can be part of an accepting cycle of the automaton.
    pub cyclic: bool,
}

/// Where a state's transitions are.
enum Rows {
    ByState(Vec<Range<usize>>),
    /// By the class of the node too, which is that of its atoms under the mask.
    ByClass {
        mask: Vec<u64>,
        classes: FxHashMap<Vec<u64>, usize>,
        rows: FxHashMap<(usize, u64), Range<usize>>,
    },
}

/// A behaviour matches if the automaton has a run on it, from state 0, whose cycle is accepted.
pub(super) struct Automaton {
    pub states: u64,
    /// Whether state 0 can wait for any length of time, and so is reached in every node.
    pub start_waits: bool,
    pub transitions: Vec<Transition>,
    pub acceptance: Acceptance,
    rows: Rows,
}

impl Automaton {
    /// The automaton for any graph, if that is small.
    pub fn whole(formulas: &Formulas, conjuncts: &[Id]) -> Option<Self> {
        let mut tableau = Tableau::new(formulas, &owed(formulas, conjuncts), SMALL_BYTES);
        let mut states: Vec<Vec<Branch>> = Vec::new();
        while states.len() < tableau.states.len() {
            states.push(tableau.branches(states.len(), None)?);
            if tableau.states.len() > SMALL_STATES {
                return None;
            }
        }
        let (cyclic, mut transitions, mut rows) = (accepting_components(&states), Vec::new(), Vec::new());
        for (from, branches) in states.iter().enumerate() {
            rows.push(transitions.len()..transitions.len() + branches.len());
            transitions.extend(branches.iter().map(|branch| Transition {
                guard: Guard::new(formulas, branch.tests.iter().copied()),
                puts_off: branch.puts_off.clone(),
                to: branch.to as u64,
                cyclic: cyclic[from].contains(&branch.to),
            }));
        }
        Some(Self {
            states: states.len() as u64,
            start_waits: states[0].iter().any(|branch| branch.to == 0 && branch.tests.is_empty()),
            transitions,
            acceptance: acceptance(formulas, conjuncts, &tableau),
            rows: Rows::ByState(rows),
        })
    }

    /// The automaton for one graph. `None` if it does not fit in `space`.
    pub fn for_graph(
        formulas: &Formulas,
        conjuncts: &[Id],
        graph: &mut Graph<'_>,
        space: Workspace<'_>,
    ) -> SearchResult<Option<Self>> {
        let (start, room) = (owed(formulas, conjuncts), (space.memory / 2).max(LEAST_BYTES));
        let mut mask = formulas.bits_read(&start);
        let Some(Quotient { classes, initial, steps }) = Quotient::of(graph, space.env, &mask, room)? else {
            return Ok(None);
        };
        let (mut tableau, mut met) = (Tableau::new(formulas, &start, room), Vec::new());
        let mut open: Vec<_> = initial.into_iter().map(|class| (0, class)).collect();
        let mut reached: BTreeSet<_> = open.iter().copied().collect();
        while let Some((state, class)) = open.pop() {
            space.env.check_stop()?;
            let mut row = Vec::new();
            for (label, targets) in &steps[class] {
                let Some(branches) = tableau.branches(state, Some(label)) else { return Ok(None) };
                let pairs =
                    branches.iter().flat_map(|branch| targets.iter().map(|class| (branch.to, *class)));
                open.extend(pairs.filter(|pair| reached.insert(*pair)));
                row.extend(branches.into_iter().map(|branch| (label, branch)));
            }
            met.push((state, class, row));
        }
        let numbers = colour(&reached, tableau.states.len(), steps.len());
        let (mut transitions, mut rows) = (Vec::new(), FxHashMap::default());
        for (state, class, row) in met {
            rows.insert((class, numbers[state]), transitions.len()..transitions.len() + row.len());
            transitions.extend(row.into_iter().map(|(label, Branch { puts_off, to, .. })| Transition {
                guard: Guard::of_step(label, &mask, formulas.state_words),
                puts_off,
                to: numbers[to],
                cyclic: true,
            }));
        }
        mask.truncate(formulas.state_words);
        Ok(Some(Self {
            states: numbers.iter().max().map_or(1, |most| most + 1),
            start_waits: false,
            transitions,
            acceptance: acceptance(formulas, conjuncts, &tableau),
            rows: Rows::ByClass { mask, classes, rows },
        }))
    }

    /// The transitions of a state at a node with this label. `key` is scratch.
    #[inline(always)]
    pub fn row(&self, state: u64, label: &[u64], key: &mut Vec<u64>) -> Range<usize> {
        match &self.rows {
            Rows::ByState(rows) => rows[state as usize].clone(),
            Rows::ByClass { mask, classes, rows } => {
                key.clear();
                key.extend(label.iter().zip(mask).map(|(word, mask)| word & mask));
                rows[&(classes[key], state)].clone()
            }
        }
    }

    /// The most transitions that a state has at one node.
    pub fn widest_row(&self) -> usize {
        let widest = match &self.rows {
            Rows::ByState(rows) => rows.iter().map(Range::len).max(),
            Rows::ByClass { rows, .. } => rows.values().map(Range::len).max(),
        };
        widest.unwrap_or(0)
    }
}

/// The conjuncts that need states.
fn owed(formulas: &Formulas, conjuncts: &[Id]) -> Vec<Id> {
    conjuncts.iter().copied().filter(|conjunct| formulas.recurrence(*conjunct).is_none()).collect()
}

fn acceptance(formulas: &Formulas, conjuncts: &[Id], tableau: &Tableau<'_>) -> Acceptance {
    let recurrences = conjuncts.iter().filter_map(|conjunct| formulas.recurrence(*conjunct));
    Acceptance::new(formulas, recurrences, tableau.eventualities.len())
}

/// Greedy colouring: each state's number is the least that no earlier state has at any of its classes.
fn colour(reached: &BTreeSet<(usize, usize)>, states: usize, classes: usize) -> Vec<u64> {
    let mut taken = vec![BTreeSet::<u64>::new(); classes];
    let number = |state| {
        let classes = || reached.range((state, 0)..(state + 1, 0)).map(|(_, class)| *class);
        // Starting from the fullest class keeps it linear, at the price of a few more numbers.
        let mut number = classes().map(|class| taken[class].len() as u64).max().unwrap_or(0);
        while classes().any(|class| taken[class].contains(&number)) {
            number += 1;
        }
        classes().for_each(|class| _ = taken[class].insert(number));
        number
    };
    (0..states).map(number).collect()
}

/// For each state: its strongly connected component, or nothing if that puts some eventuality off for ever.
fn accepting_components(states: &[Vec<Branch>]) -> Vec<Vec<usize>> {
    let reach = |from: usize| {
        let (mut reached, mut open) = (vec![false; states.len()], vec![from]);
        while let Some(state) = open.pop() {
            if !std::mem::replace(&mut reached[state], true) {
                open.extend(states[state].iter().map(|branch| branch.to));
            }
        }
        reached
    };
    let reach: Vec<Vec<bool>> = (0..states.len()).map(reach).collect();
    let component = |state: usize| {
        let members: Vec<_> = (0..states.len()).filter(|to| reach[state][*to] && reach[*to][state]).collect();
        let inner =
            members.iter().flat_map(|from| &states[*from]).filter(|branch| members.contains(&branch.to));
        let always_put_off = inner
            .map(|branch| branch.puts_off.clone())
            .reduce(|left, right| left.iter().zip(right).map(|(left, right)| left & right).collect());
        if always_put_off.is_some_and(|bits| bits.iter().all(|word| *word == 0)) {
            members
        } else {
            Vec::new()
        }
    };
    (0..states.len()).map(component).collect()
}
