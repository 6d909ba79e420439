//! Why an infinite behaviour violates a property, and why it is fair.

use std::collections::HashMap;
use std::ops::Range;

use trawl_eval::Reading;
use trawl_model::{Builtin, ExprKind, Level};
use trawl_value::ConstId;

use super::explainer::{EFFORT, Explainer, Formula};
use super::source::operand;
use crate::why::{Cause, Reason};

/// The most conditions that are suggested, and the most of the spec's own that are gone through.
const MOST_CONDITIONS: usize = 12;

impl<'s> Explainer<'s> {
    /// The indices of the states that recur.
    fn cycle(&self) -> Range<usize> {
        let length = self.trace.steps.len();
        self.after(length - 1)..length
    }

    /// The states that come at or after one.
    fn future(&self, at: usize) -> Range<usize> {
        at.min(self.cycle().start)..self.trace.steps.len()
    }

    /// Of a fairness condition, in each state of the loop: whether its action is enabled, or taken.
    fn in_cycle(&mut self, fair: &Formula<'s>, reading: Reading) -> Option<Vec<bool>> {
        let cycle = self.cycle();
        let holds = |at| {
            let step = self.on_step(fair, at)?;
            Some(self.examiner.value(step.term, reading, &step.values).ok()? == ConstId::TRUE)
        };
        cycle.map(holds).collect()
    }

    /// A temporal formula's truth from each state on.
    fn truths(&mut self, formula: &Formula<'s>) -> Option<Vec<bool>> {
        let (length, cycle) = (self.trace.steps.len(), self.cycle());
        if self.level(formula) < Level::Temporal {
            return (0..length)
                .map(|at| self.on_step(formula, at).and_then(|step| self.truth(&step)))
                .collect();
        } else if let Some(inner) = self.unfold(formula) {
            return self.truths(&inner);
        }
        let not = |all: Vec<bool>| all.into_iter().map(|holds| !holds).collect::<Vec<_>>();
        let or = |a: Vec<bool>, b: Vec<bool>| a.into_iter().zip(b).map(|(a, b)| a || b).collect::<Vec<_>>();
        let and = |a, b| not(or(not(a), not(b)));
        let eventually = |all: Vec<bool>| {
            let last = all.iter().rposition(|&holds| holds);
            (0..length).map(|at| last >= Some(at.min(cycle.start))).collect::<Vec<_>>()
        };
        let always = |all| not(eventually(not(all)));
        let kind = self.kind(formula);
        if let ExprKind::Builtin(strength @ (Builtin::WeakFair | Builtin::StrongFair), _) = kind {
            let enabled = self.in_cycle(formula, Reading::Enabled)?;
            let is_owed = if *strength == Builtin::WeakFair {
                !enabled.contains(&false)
            } else {
                enabled.contains(&true)
            };
            return Some(vec![!is_owed || self.in_cycle(formula, Reading::Taken)?.contains(&true); length]);
        }
        let parts: Vec<_> = match kind {
            ExprKind::Forall(..) | ExprKind::Exists(..) => self
                .constant_instances(formula)?
                .iter()
                .map(|body| self.truths(body))
                .collect::<Option<_>>()?,
            _ => kind
                .children()
                .into_iter()
                .map(|each| self.truths(&formula.with(each)))
                .collect::<Option<_>>()?,
        };
        let mut parts = parts.into_iter();
        Some(match kind {
            ExprKind::Forall(..) | ExprKind::Builtin(Builtin::And, _) => parts.fold(vec![true; length], and),
            ExprKind::Exists(..) | ExprKind::Builtin(Builtin::Or, _) => parts.fold(vec![false; length], or),
            ExprKind::Builtin(Builtin::Not, _) => not(parts.next()?),
            ExprKind::Builtin(Builtin::Implies, _) => or(not(parts.next()?), parts.next()?),
            ExprKind::Builtin(Builtin::Equivalent, _) => {
                parts.next()?.iter().zip(parts.next()?).map(|(a, b)| *a == b).collect()
            }
            ExprKind::Builtin(Builtin::Always, _) => always(parts.next()?),
            ExprKind::Builtin(Builtin::Eventually, _) => eventually(parts.next()?),
            ExprKind::Builtin(Builtin::LeadsTo, _) => {
                always(or(not(parts.next()?), eventually(parts.next()?)))
            }
            ExprKind::If(..) => {
                let condition = parts.next()?;
                or(and(condition.clone(), parts.next()?), and(not(condition), parts.next()?))
            }
            _ => return None,
        })
    }

    /// The bodies of a quantifier whose sets do not depend on the state.
    fn constant_instances(&mut self, formula: &Formula<'s>) -> Option<Vec<Formula<'s>>> {
        let stateless = formula.before(Default::default());
        let stateless = Formula {
            values: trawl_eval::Valuation { now: Default::default(), ..stateless.values },
            ..stateless
        };
        Some(self.instances(&stateless)?.iter().take(EFFORT as usize / 10).collect())
    }

    pub fn is_false_from(&mut self, formula: &Formula<'s>, at: usize) -> bool {
        self.truths(formula).is_some_and(|truths| !truths[at])
    }

    /// The part of a temporal formula that is false from a state on. `when` says in which states, if not just that one.
    pub fn false_on_lasso(
        &mut self,
        formula: &Formula<'s>,
        at: usize,
        subject: &str,
        when: Option<String>,
    ) -> Option<Vec<Reason>> {
        if self.level(formula) < Level::Temporal {
            let step = self.on_step(formula, at)?;
            let when = when.unwrap_or_else(|| format!("this is false in state {}", at + 1));
            let culprit = self.culprit(&step, false)?;
            return Some(self.reasons(
                &culprit,
                Cause::False,
                subject,
                format!("{subject} is false: {when}."),
            ));
        } else if let Some(inner) = self.unfold(formula) {
            return self.false_on_lasso(&inner, at, subject, when);
        }
        let (last, cycle) = (self.trace.steps.len() - 1, self.cycle());
        let (inner, from) = match self.kind(formula) {
            ExprKind::Builtin(Builtin::And, all) => {
                (all.iter().map(|&each| formula.with(each)).find(|each| self.is_false_from(each, at))?, at)
            }
            ExprKind::Forall(..) => (
                self.constant_instances(formula)?.into_iter().find(|each| self.is_false_from(each, at))?,
                at,
            ),
            ExprKind::Builtin(Builtin::Implies, sides) => (formula.with(sides[1]), at),
            ExprKind::Builtin(Builtin::Always, inner) => {
                let truths = self.truths(&formula.with(inner[0]))?;
                (formula.with(inner[0]), (at..=last).chain(self.future(at)).find(|&each| !truths[each])?)
            }
            ExprKind::Builtin(Builtin::Eventually, inner) => {
                return self.never(&formula.with(inner[0]), self.future(at).start, subject, String::new());
            }
            ExprKind::Builtin(Builtin::LeadsTo, sides) => {
                let (left, right) = (formula.with(sides[0]), formula.with(sides[1]));
                let (causes, effects) = (self.truths(&left)?, self.truths(&right)?);
                let last_effect = effects.iter().rposition(|&holds| holds);
                let from = self
                    .future(at)
                    .find(|&each| causes[each] && last_effect < Some(each.min(cycle.start)))?;
                let cause = format!("`{}` holds in state {}, but ", self.text(&left), from + 1);
                return self.never(&right, from, subject, cause);
            }
            kind => {
                let text = match kind {
                    ExprKind::Builtin(Builtin::WeakFair, _) => {
                        "its action stays enabled in the loop and is never taken"
                    }
                    ExprKind::Builtin(Builtin::StrongFair, _) => {
                        "its action is enabled in the loop and never taken"
                    }
                    _ => "this does not hold of the behaviour",
                };
                let formula = Formula { state: Some(at), ..formula.clone() };
                return Some(vec![self.bare_reason(
                    &formula,
                    Cause::False,
                    subject,
                    format!("{subject} is false: {text}."),
                )]);
            }
        };
        self.false_on_lasso(&inner, from, subject, when)
    }

    /// The formula is false from each state on, beginning with this one.
    fn never(
        &mut self,
        formula: &Formula<'s>,
        from: usize,
        subject: &str,
        lead: String,
    ) -> Option<Vec<Reason>> {
        let (last, start) = (self.trace.steps.len() - 1, self.cycle().start);
        if self.level(formula) == Level::Temporal {
            let when = if start == last { "for ever" } else { "in each round of the loop" };
            return self.false_on_lasso(formula, start, subject, Some(format!("{lead}this is false {when}")));
        }
        let start = if lead.is_empty() { format!("state {}", from + 1) } else { "then".to_owned() };
        let text = format!("{subject} is false: {lead}this never holds from {start} on.");
        let step = self.on_step(formula, last)?;
        // One part is to blame only if it is false all along.
        let is_constant = |this: &mut Self, culprit: &super::reason::Culprit<'s>| {
            let value = this.truth(culprit.formula());
            value.is_some()
                && this
                    .future(from)
                    .all(|at| this.on_step(culprit.formula(), at).and_then(|step| this.truth(&step)) == value)
        };
        let culprit = self.culprit(&step, false).filter(|culprit| is_constant(self, culprit));
        let culprit = culprit.unwrap_or(super::reason::Culprit::False(step));
        Some(vec![self.reason(&culprit, Cause::False, subject, text)])
    }

    /// The actions that the loop neglects, and how it meets each of the spec's fairness conditions.
    pub fn fairness(&mut self) -> Option<Vec<Reason>> {
        let (parts, relation) = (self.examiner.terms.behaviour(), self.next_state_relation()?);
        let mut reasons = self.neglected_actions(parts.subscript.map(|term| self.formula(term)))?;
        let mut conditions = Vec::new();
        parts.fairness.iter().for_each(|&term| self.add_conditions(&self.formula(term), &mut conditions));
        let mut met: Vec<_> = conditions.iter().filter_map(|fair| self.how_it_is_met(fair)).collect();
        met.sort_by_key(|(rank, _)| *rank);
        let (more, is_stuck) = (met.len().saturating_sub(MOST_CONDITIONS), reasons.is_empty());
        reasons.extend(met.into_iter().take(MOST_CONDITIONS).map(|(_, reason)| reason));
        if let (Some(last), 1..) = (reasons.last_mut(), more) {
            last.text += &format!(" So are {more} more conditions.");
        }
        let text = match () {
            _ if is_stuck && self.trace.back_to.is_none_or(|(_, action)| action.is_none()) => {
                "No action changes the last state, so no fairness condition rules this behaviour out."
            }
            _ if is_stuck => {
                "Each action that is enabled in the loop is taken in it, so fairness to one does not rule it out."
            }
            _ if parts.fairness.is_empty() => "The specification has no fairness condition.",
            _ => return Some(reasons),
        };
        let subject = self.label(&relation.own_name(&relation.formula));
        reasons.push(self.bare_reason(&relation.formula, Cause::Fair, &subject, text.to_owned()));
        Some(reasons)
    }

    /// Whether a step changes the subscript. With none, any variable counts.
    fn is_change(&mut self, subscript: Option<&Formula<'s>>, step: &Formula<'s>) -> bool {
        match subscript.map(|subscript| Formula { values: step.values.clone(), ..subscript.clone() }) {
            Some(subscript) => {
                self.value(&subscript.primed()).is_some_and(|after| self.value(&subscript) != Some(after))
            }
            None => !step.values.next.contains(&None) && step.values.next != step.values.now,
        }
    }

    fn neglected_actions(&mut self, subscript: Option<Formula<'s>>) -> Option<Vec<Reason>> {
        let (relation, cycle, subscript) = (self.next_state_relation()?, self.cycle(), subscript.as_ref());
        let (mut known, mut actions) = (HashMap::new(), Vec::<(String, _, Vec<usize>)>::new());
        for at in cycle.clone() {
            let formula = self.in_state(&relation.formula, at)?;
            for attempt in self.solutions(&mut relation.walk(None, false), &formula, false) {
                let label = self.label(&attempt.name);
                let is_known =
                    known.get(&label).is_some_and(|&index: &usize| actions[index].2.last() == Some(&at));
                if !is_known && attempt.is_sure && self.is_change(subscript, &formula.before(attempt.next)) {
                    let index = *known.entry(label.clone()).or_insert(actions.len());
                    actions.extend((index == actions.len()).then(|| (label, attempt.name, Vec::new())));
                    actions[index].2.push(at);
                }
            }
        }
        actions.sort_by_key(|(_, _, states)| states.len() < cycle.len());
        let variables: Vec<_> = self.program.variables.iter().map(|each| each.name.as_str()).collect();
        let vars = subscript
            .map_or_else(|| format!("<<{}>>", variables.join(", ")), |subscript| self.text(subscript));
        let vars = if vars.starts_with("<<") { vars } else { operand(&vars) };
        let mut reasons = Vec::new();
        for (label, name, states) in actions {
            // The call's arguments may depend on the state, where the suggestion has their values.
            let is_taken = cycle.clone().any(|at| {
                self.on_step(&name.call, at).is_none_or(|step| {
                    let is_same = self.label(&super::actions::Name { call: step.clone(), ..name }) == label;
                    is_same && self.truth(&step) != Some(false) && self.is_change(subscript, &step)
                })
            });
            if is_taken || reasons.len() >= MOST_CONDITIONS {
                continue;
            }
            let (strength, when) = match states[..] {
                _ if states.len() == cycle.len() => ("WF", "stays enabled".to_owned()),
                [only] => ("SF", format!("is enabled in state {} of each round", only + 1)),
                _ => ("SF", format!("is enabled in {} of the loop's {} states", states.len(), cycle.len())),
            };
            let expression = format!("{strength}_{vars}({label})");
            let text =
                format!("{label} {when} and is never taken. {expression} would rule this behaviour out.");
            let body = self.unfold(&name.call).unwrap_or(name.call);
            let reason = self.bare_reason(&body, Cause::Unfair, &label, text);
            reasons.push(Reason { expression, bindings: Vec::new(), ..reason });
        }
        (!self.is_spent()).then_some(reasons)
    }

    fn add_conditions(&mut self, formula: &Formula<'s>, all: &mut Vec<Formula<'s>>) {
        let parts = match (self.unfold(formula), self.kind(formula)) {
            (Some(inner), _) => vec![inner],
            (_, ExprKind::Builtin(Builtin::And, all)) => all.iter().map(|&each| formula.with(each)).collect(),
            (_, ExprKind::Forall(..)) => self.constant_instances(formula).unwrap_or_default(),
            (_, ExprKind::Builtin(Builtin::WeakFair | Builtin::StrongFair, _)) => {
                return all.push(formula.clone());
            }
            _ => Vec::new(),
        };
        parts.iter().for_each(|part| self.add_conditions(part, all));
    }

    /// With a rank that puts the conditions that came nearest to ruling the loop out first.
    fn how_it_is_met(&mut self, fair: &Formula<'s>) -> Option<(u8, Reason)> {
        let (start, enabled) = (self.cycle().start, self.in_cycle(fair, Reading::Enabled)?);
        let (rank, how) = match self.in_cycle(fair, Reading::Taken)?.iter().position(|&is_taken| is_taken) {
            Some(at) => (1, format!("taken in the step from state {}", start + at + 1)),
            None if !enabled.contains(&true) => (2, "never enabled in the loop".to_owned()),
            None => (0, format!("not enabled in state {}", start + enabled.iter().position(|&is| !is)? + 1)),
        };
        let subject = self.closed_text(fair).unwrap_or_else(|| self.text(fair));
        let text = format!("{subject} is met: its action is {how}.");
        Some((rank, self.bare_reason(fair, Cause::Fair, &subject, text)))
    }
}
