//! Tests of a step's label, compiled to masks over its words.

use super::normal::{Formulas, Normal, Test};

/// The literals in one word of a label.
#[derive(Clone, Copy)]
pub(super) struct Literals {
    pub word: usize,
    pub set: u64,
    pub clear: u64,
}

/// A conjunction or a disjunction of literals, and of parts that are of the other kind.
#[derive(Clone, Default)]
pub(super) struct Condition {
    is_any: bool,
    pub literals: Vec<Literals>,
    pub parts: Vec<Condition>,
}

impl Condition {
    pub fn all(formulas: &Formulas, tests: impl IntoIterator<Item = Test>) -> Self {
        Self::default().with(formulas, tests)
    }

    pub fn any(formulas: &Formulas, tests: impl IntoIterator<Item = Test>) -> Self {
        Self { is_any: true, ..Self::default() }.with(formulas, tests)
    }

    fn with(mut self, formulas: &Formulas, tests: impl IntoIterator<Item = Test>) -> Self {
        tests.into_iter().for_each(|test| self.add(formulas, test));
        self
    }

    fn add(&mut self, formulas: &Formulas, (id, holds): Test) {
        match &formulas[id] {
            Normal::Literal(bit, value) => {
                let (word, mask) = (bit / 64, 1 << (bit % 64));
                let at = self.literals.iter().position(|each| each.word == word).unwrap_or_else(|| {
                    self.literals.push(Literals { word, set: 0, clear: 0 });
                    self.literals.len() - 1
                });
                let Literals { set, clear, .. } = &mut self.literals[at];
                *if *value == holds { set } else { clear } |= mask;
            }
            junction @ (Normal::And(parts) | Normal::Or(parts)) => {
                let (is_any, tests) =
                    (matches!(junction, Normal::Or(_)) == holds, parts.iter().map(|part| (*part, holds)));
                if is_any == self.is_any {
                    tests.for_each(|test| self.add(formulas, test));
                } else {
                    self.parts.push(Self { is_any, ..Self::default() }.with(formulas, tests));
                }
            }
            Normal::Always(_) | Normal::Eventually(_) => unreachable!("a test is not temporal"),
        }
    }

    #[inline(always)]
    pub fn holds(&self, label: &[u64]) -> bool {
        // A true literal decides a disjunction, and a false one a conjunction.
        let flip = if self.is_any { 0 } else { u64::MAX };
        let decides = |each: &Literals| {
            let word = label[each.word] ^ flip;
            word & each.set | !word & each.clear != 0
        };
        let is_decided =
            self.literals.iter().any(decides) || (!self.parts.is_empty() && self.part_decides(label));
        is_decided == self.is_any
    }

    #[inline(never)]
    fn part_decides(&self, label: &[u64]) -> bool {
        self.parts.iter().any(|part| part.holds(label) == self.is_any)
    }

    fn reads_step(&self, state_words: usize) -> bool {
        self.literals.iter().any(|each| each.word >= state_words)
            || self.parts.iter().any(|part| part.reads_step(state_words))
    }
}

/// A conjunction, divided so that what a state decides is evaluated once for all of its steps.
#[derive(Default)]
pub(super) struct Guard {
    pub state: Condition,
    pub step: Condition,
}

impl Guard {
    /// That a step's own atoms agree with a label, wherever the mask has bits.
    pub fn of_step(label: &[u64], mask: &[u64], state_words: usize) -> Self {
        let words = (state_words..mask.len()).filter(|word| mask[*word] != 0);
        let literals =
            words.map(|word| Literals { word, set: label[word], clear: mask[word] & !label[word] });
        Self { step: Condition { literals: literals.collect(), ..Condition::default() }, ..Self::default() }
    }

    pub fn new(formulas: &Formulas, tests: impl IntoIterator<Item = Test>) -> Self {
        let (mut state, words) = (Condition::all(formulas, tests), formulas.state_words);
        let literals = state.literals.extract_if(.., |each| each.word >= words).collect();
        let parts = state.parts.extract_if(.., |part| part.reads_step(words)).collect();
        Self { state, step: Condition { is_any: false, literals, parts } }
    }
}
