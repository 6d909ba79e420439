//! What a formula means, by its definition, of a behaviour that ends in a loop.

use crate::temporal::{Fairness, Formula};

/// The atoms of a state, and those of the step that leaves it.
pub(crate) type Letter = (Vec<u64>, Vec<u64>);

pub(super) fn fairness_formula(fairness: Fairness) -> Formula {
    let often = |test| Formula::Always(Formula::Eventually(Box::new(test)).into());
    let (enabled, taken) = (Formula::State(fairness.enabled), Formula::Step(fairness.taken));
    if fairness.strong {
        Formula::Or(vec![Formula::Not(often(enabled).into()), often(taken)])
    } else {
        often(Formula::Or(vec![Formula::Not(enabled.into()), taken]))
    }
}

fn bit(words: &[u64], atom: u32) -> bool {
    words[atom as usize / 64] >> (atom % 64) & 1 == 1
}

/// The truth at each place of the behaviour in which `letters[loop_from..]` repeats for ever.
pub(super) fn along_lasso(formula: &Formula, letters: &[Letter], loop_from: usize) -> Vec<bool> {
    let along = |part: &Formula| along_lasso(part, letters, loop_from);
    let and = matches!(formula, Formula::And(_) | Formula::Always(_));
    let join = |left: bool, right: bool| if and { left && right } else { left || right };
    match formula {
        Formula::Fair(fairness) => along(&fairness_formula(*fairness)),
        Formula::Not(inner) => along(inner).into_iter().map(|truth| !truth).collect(),
        Formula::And(parts) | Formula::Or(parts) => {
            parts.iter().fold(vec![and; letters.len()], |all, part| {
                all.into_iter().zip(along(part)).map(|(left, right)| join(left, right)).collect()
            })
        }
        Formula::Always(inner) | Formula::Eventually(inner) => {
            let mut truths = along(inner);
            let mut later = truths[loop_from..].iter().copied().fold(and, join);
            for truth in truths.iter_mut().rev() {
                later = join(*truth, later);
                *truth = later;
            }
            truths
        }
        Formula::Constant(truth) => vec![*truth; letters.len()],
        Formula::State(atom) => letters.iter().map(|(state, _)| bit(state, *atom)).collect(),
        Formula::Step(atom) => letters.iter().map(|(_, step)| bit(step, *atom)).collect(),
    }
}
