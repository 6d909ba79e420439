//! What stops actions: in one state, in all the states of a run that passed, or at an assertion.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::time::Instant;

use trawl_eval::Valuation;
use trawl_explore::{Model, Worker};
use trawl_syntax::Span;

use super::actions::{Attempt, Obstacle, Relation};
use super::explainer::{EFFORT, Explainer, Formula};
use crate::figures::Figures;
use crate::tla::TlaModel;
use crate::why::{Cause, Reason};

/// The most instances of actions that are listed for one guard, and the most guards.
const MOST_INSTANCES: usize = 6;
const MOST_GUARDS: usize = 100;
/// So many states are looked at for an action that was never taken, however long that takes.
const LEAST_SAMPLE: u64 = 20;
/// Bytes for the worker that finds states again.
const MEMORY: usize = 4 << 20;

type DeadEnd<'s> = (Attempt<'s>, Obstacle<'s>);

impl<'s> Explainer<'s> {
    fn dead_ends(
        &mut self,
        relation: &Relation<'s>,
        formula: &Formula<'s>,
        target: Option<Span>,
    ) -> Vec<DeadEnd<'s>> {
        let mut walk = relation.walk(target, true);
        self.solutions(&mut walk, formula, false);
        walk.dead_ends
    }

    /// For each instance of an action that is not enabled in a state, the guard at which it got furthest. Those
    /// that got furthest come first. `target` is the place of the only action to look at.
    pub fn blocked(
        &mut self,
        relation: &Relation<'s>,
        at: usize,
        target: Option<Span>,
    ) -> Option<Vec<Reason>> {
        let (formula, mut walk) = (self.in_state(&relation.formula, at)?, relation.walk(target, true));
        let enabled = self.solutions(&mut walk, &formula, false);
        self.examiner.effort += EFFORT / 4;
        let enabled: HashSet<_> =
            enabled.iter().filter(|each| each.is_sure).map(|each| self.label(&each.name)).collect();
        walk.dead_ends.sort_by_key(|(attempt, _)| std::cmp::Reverse(attempt.passed));
        let (mut seen, mut by_guard, mut groups) = (HashSet::new(), HashMap::new(), Vec::<Vec<_>>::new());
        for (attempt, obstacle) in &walk.dead_ends {
            let subject = self.subject(relation, attempt);
            if enabled.contains(&subject) || !seen.insert((subject.clone(), attempt.disjunct)) {
                continue;
            }
            let Some(culprit) = self.culprit_in(obstacle) else { continue };
            let group =
                *by_guard.entry((attempt.name.def, culprit.formula().term.expr)).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push((subject, culprit));
        }
        let (mut reasons, guards) = (Vec::new(), groups.len());
        for (number, group) in groups.into_iter().enumerate().take(MOST_GUARDS) {
            for (at, (subject, culprit)) in group.iter().enumerate().take(MOST_INSTANCES) {
                let verb = if subject.split('(').next().is_some_and(|names| names.contains(", ")) {
                    "are"
                } else {
                    "is"
                };
                let mut text = format!("{subject} {verb} blocked.");
                if at + 1 == MOST_INSTANCES && group.len() > MOST_INSTANCES {
                    text += &format!(" This guard blocks {} more.", group.len() - MOST_INSTANCES);
                }
                if number + 1 == MOST_GUARDS && at == 0 && guards > MOST_GUARDS {
                    text += &format!(" {} more guards are left out.", guards - MOST_GUARDS);
                }
                reasons.push(self.reason(culprit, Cause::Blocked, subject, text));
            }
        }
        Some(reasons)
    }

    /// The assertion that fails in a step from a state.
    pub fn assertion_in_step(
        &mut self,
        at: usize,
        place: Option<&crate::message::Place>,
    ) -> Option<Vec<Reason>> {
        let relation = self.next_state_relation()?;
        let formula = self.in_state(&relation.formula, at)?;
        let mut first = None;
        for (attempt, obstacle) in self.dead_ends(&relation, &formula, None) {
            let Obstacle::Assertion(formula) = &obstacle else { continue };
            let Some(test) = self.assertion_within(formula) else { continue };
            // Several may fail in one state, and the search has named one.
            let here = self.session.place(self.span(&test));
            let is_named =
                place.is_some_and(|at| at.path == here.path && (at.line..=at.end_line).contains(&here.line));
            if is_named || first.is_none() {
                first = Some((attempt, test));
            }
            if is_named {
                break;
            }
        }
        let (attempt, test) = first?;
        let (culprit, subject) = (self.culprit(&test, false)?, self.label(&attempt.name));
        let text = format!("The assertion is false when {subject} is taken from state {}.", at + 1);
        Some(self.reasons(&culprit, Cause::False, &subject, text))
    }

    /// For each of these actions, which a search never took: the guard at which it got furthest.
    ///
    /// The search's states are gone, so they are found again, depth first, for as long as the effort lasts.
    pub fn idle(
        &mut self,
        model: &TlaModel,
        actions: &[(&str, Span)],
        figures: &Figures,
    ) -> Option<Vec<Reason>> {
        let (distinct, began) = (figures.distinct, Instant::now());
        let relation = self.next_state_relation()?;
        let mut furthest: Vec<Option<DeadEnd>> = actions.iter().map(|_| None).collect();
        let (mut worker, mut seen, mut pending) = (model.worker(0, MEMORY), HashSet::new(), Vec::new());
        let mut room = self.session.budget.reserve_up_to("the explanation", 0);
        let (mut bytes, most) = (0, self.examiner.effort as usize);
        let mut offer =
            |worker: &mut crate::tla::TlaWorker, pending: &mut Vec<_>, fingerprint, state, level: u64| {
                if seen.len() < most && room.resize(bytes).is_ok() && seen.insert(fingerprint) {
                    let mut chunk = Vec::new();
                    worker.save(0, state);
                    worker.finish_chunk(0, &mut chunk);
                    bytes += chunk.capacity() + 128;
                    pending.push((chunk, level));
                }
            };
        let mut met = 0;
        let mut start = |chunk: &[u8]| {
            worker.truncate(0);
            for state in worker.load(chunk, 1).into_iter().flatten() {
                met += 1;
                if let (Ok(true), Ok(fingerprint)) = (worker.admits_initial(state), worker.fingerprint(state))
                {
                    offer(&mut worker, &mut pending, fingerprint, state, 1);
                }
            }
            if met < most / 4 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        model.initial_states(MEMORY, &mut start).ok()?;
        let (mut examined, mut random) = (0, fastrand::Rng::with_seed(0));
        while let Some((chunk, level)) = pending.pop() {
            // The effort does not count what the model's own worker does, which may be slow.
            if examined >= LEAST_SAMPLE
                && began.elapsed().as_secs_f64() > 0.02 + figures.search_seconds / 100.0
            {
                break;
            }
            let Ok(now) = self.examiner.load(&chunk) else { break };
            let formula = Formula {
                values: Valuation { now, level, ..Valuation::default() },
                ..relation.formula.clone()
            };
            for (&(_, place), best) in actions.iter().zip(&mut furthest) {
                for end in self.dead_ends(&relation, &formula, Some(place)) {
                    if end.0.is_sure && best.as_ref().is_none_or(|best| end.0.passed > best.0.passed) {
                        *best = Some(end);
                    }
                }
            }
            examined += u64::from(!self.is_spent());
            let (mut successors, before) = (Vec::new(), pending.len());
            worker.truncate(0);
            let state = worker.load(&chunk, level)?.start;
            worker.expand_in_batches(state, &mut successors, &mut |_, _| ControlFlow::Break(())).ok()?;
            // Finding states is work too.
            self.examiner.effort = self.examiner.effort.saturating_sub(successors.len() as u64 / 4);
            for next in successors.iter().filter(|next| next.admitted) {
                if next.state < worker.pooled() {
                    offer(&mut worker, &mut pending, next.fingerprint, next.state, level + 1);
                }
            }
            random.shuffle(&mut pending[before..]);
        }
        self.examiner.effort = EFFORT / 100;
        let among = match examined {
            _ if examined >= distinct => "In no state does it get past this guard.".to_owned(),
            _ => format!(
                "In a sample of {examined} of the {distinct} states, it gets no further than this guard."
            ),
        };
        let mut reasons = Vec::new();
        for (&(name, _), end) in actions.iter().zip(furthest) {
            if let Some(culprit) = end.and_then(|(_, obstacle)| self.culprit_in(&obstacle)) {
                reasons.push(self.reason(
                    &culprit,
                    Cause::Idle,
                    name,
                    format!("{name} is never taken. {among}"),
                ));
            }
        }
        Some(reasons)
    }
}
