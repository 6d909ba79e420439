//! Follows a next-state relation through its source, conjunct by conjunct, as the generator does through its code.

use std::collections::{HashMap, HashSet};

use trawl_eval::{Assignment, Term};
use trawl_model::{Builtin, DefId, DefKind, ExprId, ExprKind, Level};
use trawl_syntax::Span;
use trawl_value::{FailureKind, State};

use super::explainer::{Explainer, Formula};
use super::reason::Culprit;
use crate::trace::label;

/// The most solutions of one conjunct that are followed further.
const MOST_SOLUTIONS: usize = 256;
/// The most dead ends that are kept.
const MOST_DEAD_ENDS: usize = 5000;

/// A next-state relation, and where the names of its steps are in it.
pub struct Relation<'s> {
    pub formula: Formula<'s>,
    def: Option<DefId>,
    /// For each expression on the way to a name: the names under it, and the places of their bodies.
    ways: HashMap<ExprId, Vec<(Option<DefId>, Span)>>,
}

/// The innermost named action that has been entered.
#[derive(Clone)]
pub struct Name<'s> {
    pub def: Option<DefId>,
    /// The call, or the whole relation.
    pub call: Formula<'s>,
}

/// How far one way through an action has got.
#[derive(Clone)]
pub struct Attempt<'s> {
    pub name: Name<'s>,
    /// The values that the next state has so far.
    pub next: Assignment,
    /// The conjuncts that held.
    pub passed: u32,
    /// False once it has passed over a conjunct that could not be evaluated.
    pub is_sure: bool,
    /// The innermost disjunct that it is in.
    pub disjunct: Option<ExprId>,
    /// The conjunction or quantifier whose named actions it has yet to enter.
    ahead: Option<ExprId>,
}

/// What ended an attempt.
pub enum Obstacle<'s> {
    /// A formula that should have had this value.
    Guard(Formula<'s>, bool),
    EmptySet(Formula<'s>),
    /// An `Assert` fails in this formula.
    Assertion(Formula<'s>),
}

/// One pass over a relation.
pub struct Walk<'r, 's> {
    relation: &'r Relation<'s>,
    /// Follow only the way to the action or disjunct at this place.
    pub target: Option<Span>,
    /// Go through named actions conjunct by conjunct too, and keep what ends each attempt.
    pub finds_obstacles: bool,
    pub dead_ends: Vec<(Attempt<'s>, Obstacle<'s>)>,
}

impl<'s> Relation<'s> {
    pub fn walk(&self, target: Option<Span>, finds_obstacles: bool) -> Walk<'_, 's> {
        Walk { relation: self, target, finds_obstacles, dead_ends: Vec::new() }
    }

    /// The name of a step that is in no named action.
    pub fn own_name(&self, call: &Formula<'s>) -> Name<'s> {
        Name { def: self.def, call: call.clone() }
    }

    pub fn leads_to_name(&self, formula: &Formula) -> bool {
        self.ways.contains_key(&formula.term.expr)
    }
}

impl<'s> Walk<'_, 's> {
    fn end(&mut self, attempt: Attempt<'s>, obstacle: Obstacle<'s>) -> Vec<Attempt<'s>> {
        let is_rare = matches!(obstacle, Obstacle::Assertion(_));
        if self.finds_obstacles && (is_rare || self.dead_ends.len() < MOST_DEAD_ENDS) {
            self.dead_ends.push((attempt, obstacle));
        }
        Vec::new()
    }
}

/// What a walk asks of the formula at hand.
#[derive(Clone, Copy)]
struct Goal {
    target: Option<Span>,
    /// One sure solution is enough.
    is_any: bool,
}

pub fn contains(outer: Span, inner: Span) -> bool {
    outer.file == inner.file && outer.start <= inner.start && inner.end <= outer.end
}

impl<'s> Explainer<'s> {
    /// The model's own next-state relation.
    pub fn next_state_relation(&mut self) -> Option<Relation<'s>> {
        let (term, def) = self.examiner.terms.behaviour().next?;
        Some(self.relation(self.formula(term), def))
    }

    pub fn relation(&mut self, formula: Formula<'s>, def: Option<DefId>) -> Relation<'s> {
        let mut ways = HashMap::<_, Vec<_>>::new();
        for branch in self.examiner.terms.branches(formula.term, def) {
            branch
                .path
                .iter()
                .for_each(|&expr| ways.entry(expr).or_default().push((branch.def, branch.span)));
        }
        Relation { formula, def, ways }
    }

    /// The solutions of the relation, which `formula` is in some state. With `is_any` it stops at the first.
    pub fn solutions(
        &mut self,
        walk: &mut Walk<'_, 's>,
        formula: &Formula<'s>,
        is_any: bool,
    ) -> Vec<Attempt<'s>> {
        let (name, next) = (walk.relation.own_name(formula), formula.values.next.clone());
        let attempt = Attempt { name, next, passed: 0, is_sure: true, disjunct: None, ahead: None };
        self.follow(walk, formula, attempt, Goal { target: walk.target, is_any })
    }

    fn is_on_way(&self, walk: &Walk, formula: &Formula, target: Span) -> bool {
        let mut names = walk.relation.ways.get(&formula.term.expr).into_iter().flatten();
        contains(self.span(formula), target) || names.any(|&(_, body)| contains(body, target))
    }

    fn follow(
        &mut self,
        walk: &mut Walk<'_, 's>,
        formula: &Formula<'s>,
        mut attempt: Attempt<'s>,
        goal: Goal,
    ) -> Vec<Attempt<'s>> {
        let (formula, leads_to_name) =
            (&formula.before(attempt.next.clone()), walk.relation.leads_to_name(formula));
        let goal =
            Goal { target: goal.target.filter(|&target| !contains(target, self.span(formula))), ..goal };
        if self.is_spent() || goal.target.is_some_and(|target| !self.is_on_way(walk, formula, target)) {
            return Vec::new();
        } else if self.level(formula) != Level::Action || !(leads_to_name || walk.finds_obstacles) {
            return self.solve(walk, formula, attempt);
        }
        if let Some(inner) = self.unfold(formula) {
            let callee = self.examiner.terms.callee(formula.term);
            if leads_to_name && callee.is_some_and(|def| self.program[def].kind != DefKind::Lambda) {
                (attempt.name, attempt.ahead) = (Name { def: callee, call: formula.clone() }, None);
            }
            return self.follow(walk, &inner, attempt, goal);
        }
        if leads_to_name {
            attempt.ahead = Some(formula.term.expr);
        }
        match self.kind(formula) {
            ExprKind::Builtin(Builtin::And, all) => {
                let mut attempts = vec![attempt];
                for (at, conjunct) in all.iter().map(|&each| formula.with(each)).enumerate() {
                    let target = goal.target.filter(|&target| self.is_on_way(walk, &conjunct, target));
                    let goal = Goal { target, is_any: goal.is_any && at + 1 == all.len() };
                    let earlier = std::mem::take(&mut attempts).into_iter().take(MOST_SOLUTIONS);
                    attempts.extend(earlier.flat_map(|each| self.follow(walk, &conjunct, each, goal)));
                }
                attempts
            }
            ExprKind::Builtin(Builtin::Or, all) => {
                let cases = all.iter().map(|&each| (formula.with(each), Some(each)));
                self.follow_each(walk, cases, attempt, goal)
            }
            ExprKind::Exists(binders, _) if let Some(instances) = self.instances(formula) => {
                if let Some(set) = instances.empty_binder().and_then(|at| binders[at].domain) {
                    return walk.end(attempt, Obstacle::EmptySet(formula.with(set)));
                }
                // Among the attempts at one action, a set that has an element is a guard that held.
                attempt.passed += u32::from(walk.target.is_some());
                let disjunct = attempt.disjunct;
                self.follow_each(walk, instances.iter().map(|body| (body, disjunct)), attempt, goal)
            }
            ExprKind::If(..) | ExprKind::Case(..) if let Some(arm) = self.arm(formula) => {
                let is_elsewhere = goal.target.is_some_and(|target| !self.is_on_way(walk, &arm, target));
                if !is_elsewhere && !matches!(self.kind(&arm), ExprKind::Bool(false)) {
                    return self.follow(walk, &arm, Attempt { passed: attempt.passed + 1, ..attempt }, goal);
                }
                // The guard is the condition of the wanted arm, or else the one that led away from it.
                let is_wanted =
                    |arm| goal.target.is_some_and(|target| self.is_on_way(walk, &formula.with(arm), target));
                let mut arms = self.arms(formula).into_iter().flat_map(|(arms, _)| arms);
                let wanted =
                    arms.find(|(_, arm)| is_wanted(*arm)).map(|(condition, _)| formula.with(condition));
                let wanted = wanted.filter(|condition| self.truth(condition) == Some(false));
                let last = arm.conditions.last().map(|&term: &Term| Formula { term, ..formula.clone() });
                let Some(guard) = wanted.or(last) else { return Vec::new() };
                let value = self.truth(&guard) == Some(false);
                walk.end(attempt, Obstacle::Guard(guard, value))
            }
            _ => self.solve(walk, formula, attempt),
        }
    }

    fn follow_each(
        &mut self,
        walk: &mut Walk<'_, 's>,
        cases: impl Iterator<Item = (Formula<'s>, Option<ExprId>)>,
        attempt: Attempt<'s>,
        goal: Goal,
    ) -> Vec<Attempt<'s>> {
        let mut found = Vec::new();
        for (case, disjunct) in cases {
            found.extend(self.follow(walk, &case, Attempt { disjunct, ..attempt.clone() }, goal));
            if self.is_spent() || goal.is_any && found.iter().any(|each| each.is_sure) {
                break;
            }
        }
        found
    }

    /// Leaves the whole formula to the evaluator.
    fn solve(
        &mut self,
        walk: &mut Walk<'_, 's>,
        formula: &Formula<'s>,
        attempt: Attempt<'s>,
    ) -> Vec<Attempt<'s>> {
        let most = if self.level(formula) == Level::Action { MOST_SOLUTIONS } else { 1 };
        match self.examiner.solutions(formula.term, &formula.values, most) {
            Ok(none) if none.is_empty() => walk.end(attempt, Obstacle::Guard(formula.clone(), true)),
            Ok(mut all) => {
                let mut seen = HashSet::new();
                all.retain(|next| seen.insert(next.clone()));
                all.into_iter()
                    .map(|next| Attempt { next, passed: attempt.passed + 1, ..attempt.clone() })
                    .collect()
            }
            Err(failure) if matches!(failure.kind, FailureKind::Assert(_)) => {
                walk.end(attempt, Obstacle::Assertion(formula.clone()))
            }
            Err(_) => vec![Attempt { is_sure: false, ..attempt }],
        }
    }

    /// The part of an obstacle that is to blame.
    pub fn culprit_in(&mut self, obstacle: &Obstacle<'s>) -> Option<Culprit<'s>> {
        match obstacle {
            Obstacle::Guard(guard, true) => {
                self.culprit(guard, false).or_else(|| Some(Culprit::False(guard.clone())))
            }
            Obstacle::Guard(guard, false) => self.culprit(guard, true),
            Obstacle::EmptySet(set) => Some(Culprit::Empty(set.clone())),
            Obstacle::Assertion(formula) => {
                self.assertion_within(formula).and_then(|test| self.culprit(&test, false))
            }
        }
    }

    /// The parameters of a named action with their values. One that is an operator or an action has none.
    pub fn arguments(&mut self, name: &Name<'s>) -> State {
        let (program, call) = (self.program, &name.call);
        let (Some(def), ExprKind::Call(_, operands) | ExprKind::Local(_, operands)) =
            (name.def, self.kind(call))
        else {
            return State::new();
        };
        let argument = |(&parameter, &operand): (&trawl_model::LocalId, &ExprId)| {
            let value = self.value(&call.with(operand))?;
            Some((program[parameter].name.clone(), self.examiner.export(value)?))
        };
        program[def].params.iter().zip(operands).filter_map(argument).collect()
    }

    /// A name with its arguments.
    pub fn label(&mut self, name: &Name<'s>) -> String {
        let arguments = self.arguments(name);
        label(name.def.map_or("Action", |def| &self.program[def].name), &arguments)
    }

    /// The action that an attempt is in, or those that it had yet to enter.
    pub fn subject(&mut self, relation: &Relation<'s>, attempt: &Attempt<'s>) -> String {
        let mut seen = HashSet::from([attempt.name.def]);
        let ahead = attempt.ahead.and_then(|expr| relation.ways.get(&expr)).into_iter().flatten();
        let ahead = ahead.filter_map(|&(def, _)| def.filter(|_| seen.insert(def)));
        let ahead: Vec<_> = ahead.map(|def| self.program[def].name.as_str()).collect();
        let (own, has_arguments) = (self.label(&attempt.name), !self.arguments(&attempt.name).is_empty());
        match () {
            _ if ahead.is_empty() => own,
            _ if has_arguments => format!("{} in {own}", ahead.join(", ")),
            _ => ahead.join(", "),
        }
    }
}
