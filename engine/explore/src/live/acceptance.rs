//! Which cycles an automaton accepts.
//!
//! A set of steps has *marks*: the atoms that are true of some step, those that are false of some step, the
//! conjunctions that some step satisfies, and the eventualities that some transition does not put off. Some
//! step satisfies a disjunction if some step satisfies one of its parts, so a fairness condition needs no mark
//! of its own, and nothing is evaluated for it as steps are added.

use super::condition::{Condition, Guard};
use super::normal::{Formulas, Recurrence};

/// "Some step is of this kind", as marks of which one must be present: words and their masks.
struct Fact(Vec<(usize, u64)>);

impl Fact {
    #[inline]
    fn is_in(&self, marks: &[u64]) -> bool {
        self.0.iter().any(|(word, mask)| marks[*word] & mask != 0)
    }
}

pub(super) struct Acceptance {
    /// The length of a set of marks.
    pub words: usize,
    /// What every step of a cycle must satisfy.
    pub allowed: Guard,
    /// Whether the cycle of one step that puts nothing off is accepted.
    pub of_loop: Condition,
    required: Vec<Fact>,
    /// A cycle that has the first must have the second.
    pairs: Vec<(Fact, Fact)>,
    label_words: usize,
    eventuality_words: usize,
    conjunctions: Vec<Condition>,
}

impl Acceptance {
    pub fn new(
        formulas: &Formulas,
        recurrences: impl Iterator<Item = Recurrence>,
        eventualities: usize,
    ) -> Self {
        let (label_words, mut allowed) = (formulas.label_words, Vec::new());
        let mut this = Self {
            words: 0,
            allowed: Guard::default(),
            of_loop: Condition::default(),
            required: (0..eventualities).map(|at| Fact(vec![bit(2 * label_words, at)])).collect(),
            pairs: Vec::new(),
            label_words,
            eventuality_words: eventualities.div_ceil(64),
            conjunctions: Vec::new(),
        };
        for recurrence in recurrences {
            let (first, often) = match recurrence {
                Recurrence::EventuallyAlways(test) => {
                    allowed.push((test, true));
                    continue;
                }
                Recurrence::Often(test) => (None, vec![test]),
                Recurrence::Pair(first, often) => (first, often),
            };
            let either = often.iter().chain(&first).map(|test| (*test, true));
            this.of_loop.parts.push(Condition::any(formulas, either));
            let second = this.fact(Condition::any(formulas, often.iter().map(|test| (*test, true))));
            match first.map(|test| this.fact(Condition::any(formulas, [(test, false)]))) {
                Some(first) => this.pairs.push((first, second)),
                None => this.required.push(second),
            }
        }
        let words = this.first_conjunction() + this.conjunctions.len().div_ceil(64);
        Self { words, allowed: Guard::new(formulas, allowed), ..this }
    }

    fn first_conjunction(&self) -> usize {
        2 * self.label_words + self.eventuality_words
    }

    fn fact(&mut self, any: Condition) -> Fact {
        let literals = any.literals.iter();
        let masks =
            literals.flat_map(|each| [(each.word, each.set), (self.label_words + each.word, each.clear)]);
        let mut masks: Vec<_> = masks.filter(|(_, mask)| *mask != 0).collect();
        for conjunction in any.parts {
            masks.push(bit(self.first_conjunction(), self.conjunctions.len()));
            self.conjunctions.push(conjunction);
        }
        Fact(masks)
    }

    pub fn pair_count(&self) -> usize {
        self.pairs.len()
    }

    /// Adds the marks of a step with this label, on a transition that puts these eventualities off.
    #[inline]
    pub fn mark(&self, label: &[u64], puts_off: &[u64], marks: &mut [u64]) {
        for at in 0..self.label_words {
            marks[at] |= label[at];
            marks[self.label_words + at] |= !label[at];
        }
        for at in 0..self.eventuality_words {
            marks[2 * self.label_words + at] |= !puts_off.get(at).unwrap_or(&0);
        }
        for (at, conjunction) in self.conjunctions.iter().enumerate() {
            marks[self.first_conjunction() + at / 64] |= u64::from(conjunction.holds(label)) << (at % 64);
        }
    }

    /// Whether the marks have every Büchi condition.
    #[inline]
    pub fn has_required(&self, marks: &[u64]) -> bool {
        self.required.iter().all(|fact| fact.is_in(marks))
    }

    #[inline]
    pub fn accepts(&self, marks: &[u64]) -> bool {
        self.has_required(marks) && self.unanswered(marks).next().is_none()
    }

    fn unanswered(&self, marks: &[u64]) -> impl Iterator<Item = &(Fact, Fact)> {
        self.pairs.iter().filter(|(first, second)| first.is_in(marks) && !second.is_in(marks))
    }

    /// The marks that no accepted cycle has among steps that have no more than these.
    pub fn banned(&self, marks: &[u64]) -> Vec<u64> {
        self.union(self.pairs.iter().filter(|(_, second)| !second.is_in(marks)).map(|(first, _)| first))
    }

    /// The marks that would bring a cycle with these nearer to being accepted.
    pub fn missing(&self, marks: &[u64]) -> Vec<u64> {
        let required = self.required.iter().filter(|fact| !fact.is_in(marks));
        self.union(required.chain(self.unanswered(marks).map(|(_, second)| second)))
    }

    fn union<'a>(&self, facts: impl Iterator<Item = &'a Fact>) -> Vec<u64> {
        let mut marks = vec![0; self.words];
        facts.flat_map(|fact| &fact.0).for_each(|(word, mask)| marks[*word] |= mask);
        marks
    }
}

fn bit(first_word: usize, at: usize) -> (usize, u64) {
    (first_word + at / 64, 1 << (at % 64))
}

#[inline]
pub(super) fn intersects(left: &[u64], right: &[u64]) -> bool {
    left.iter().zip(right).any(|(left, right)| left & right != 0)
}
