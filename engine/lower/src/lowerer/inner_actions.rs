//! The innermost named actions of the next-state relation, which TLC's split into actions stops short of.
//!
//! Choices, `\E`, LET and calls are looked through. So is a conjunction of guards and one action, unless it is
//! merely how a named action uses a helper. Where a step has no better name than the relation's own, the other
//! conjuncts may be actions too, as in `(A \/ B) /\ clock' = clock + 1`.

use std::sync::Arc;

use trawl_ir::{ActionLabel, InnerAction, NodeId, Op};
use trawl_model::{Builtin, DefId, DefKind, ExprId, ExprKind, Level};
use trawl_syntax::Span;
use trawl_value::{ConstId, Val};

use super::scope::{Term, terms};
use super::{Banks, Lowerer};

/// The most expressions to look at. A relation that expands to more keeps TLC's names.
const EFFORT: u32 = 50_000;

/// An expression, and the definition that it calls: one that applies a parameter may call several.
pub(super) type Site = (ExprId, Option<DefId>);

/// One way from the next-state relation down to a step's name.
#[derive(Clone)]
pub struct Branch {
    /// The innermost definition on it.
    pub def: Option<DefId>,
    /// The expressions on it, innermost first.
    pub path: Vec<ExprId>,
    /// The place of that definition's body, or of an arm of a choice in it that has no name of its own.
    pub span: Span,
    /// Where it ends: at a call, or at such an arm.
    site: Site,
}

/// What has been passed on the way down.
#[derive(Clone, Copy)]
struct Passed {
    /// The definition at hand stands for every step, so its name says nothing.
    is_whole: bool,
    /// Since that definition began: a disjunction, IF or CASE.
    choice: bool,
    /// Likewise an `\E`.
    exists: bool,
}

impl Lowerer<'_> {
    /// Every way to a name. `def` is the relation's own definition.
    pub(super) fn branches(&mut self, next: Term, def: Option<DefId>) -> Vec<Branch> {
        let (passed, mut effort) = (Passed { is_whole: true, choice: false, exists: false }, EFFORT);
        let mut all = self.branches_in(next, passed, &mut effort);
        all.iter_mut().for_each(|branch| branch.def = branch.def.or(def));
        if effort == 0 { Vec::new() } else { all }
    }

    /// Empty if the expression names no action.
    fn branches_in(&mut self, at: Term, passed: Passed, effort: &mut u32) -> Vec<Branch> {
        *effort = effort.saturating_sub(1);
        if *effort == 0 || self.level(at) != Level::Action {
            return Vec::new();
        }
        let (program, site) = (self.program, self.site(at));
        let mut found = match (self.unfold(at), &program[at.expr].kind) {
            (Some(inner), _) => match site.1.filter(|&def| program[def].kind != DefKind::Lambda) {
                None => self.branches_in(inner.term, passed, effort),
                Some(def) => {
                    let is_whole = passed.is_whole && !passed.choice && !passed.exists;
                    let passed = Passed { is_whole, choice: false, exists: false };
                    let mut below = self.branches_in(inner.term, passed, effort);
                    if below.is_empty() {
                        below.push(Branch {
                            def: None,
                            path: Vec::new(),
                            site,
                            span: self.span_of(inner.term),
                        });
                    }
                    below.iter_mut().for_each(|branch| branch.def = branch.def.or(Some(def)));
                    below
                }
            },
            (_, ExprKind::Exists(_, body)) => {
                self.branches_in(at.with(*body), Passed { exists: true, ..passed }, effort)
            }
            (_, ExprKind::Builtin(Builtin::Or, arms)) => self.arms(terms(at, arms), passed, effort),
            (_, ExprKind::If(_, yes, no)) => self.arms(terms(at, &[*yes, *no]), passed, effort),
            (_, ExprKind::Case(arms, other)) => {
                let arms = arms.iter().map(|arm| arm.1).chain(*other).map(|arm| at.with(arm));
                self.arms(arms.collect(), passed, effort)
            }
            (_, ExprKind::Builtin(Builtin::And, all)) => self.conjuncts(terms(at, all), passed, effort),
            _ => Vec::new(),
        };
        found.iter_mut().for_each(|branch| branch.path.push(at.expr));
        found
    }

    fn arms(&mut self, arms: Vec<Term>, passed: Passed, effort: &mut u32) -> Vec<Branch> {
        let passed = Passed { choice: true, ..passed };
        let mut found: Vec<_> = arms.iter().map(|&arm| self.branches_in(arm, passed, effort)).collect();
        if found.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        for (branches, arm) in found.iter_mut().zip(arms).filter(|(branches, _)| branches.is_empty()) {
            // `OTHER -> Assert(FALSE, ...)` and `ELSE FALSE` are no steps.
            let is_step = self.level(arm) == Level::Action
                || matches!(self.program[arm.expr].kind, ExprKind::Bool(true));
            let (site, span) = (self.site(arm), self.span_of(arm));
            branches.extend(is_step.then(|| Branch { def: None, path: vec![arm.expr], site, span }));
        }
        found.concat()
    }

    fn conjuncts(&mut self, mut all: Vec<Term>, passed: Passed, effort: &mut u32) -> Vec<Branch> {
        all.retain(|&each| self.level(each) == Level::Action);
        if all.len() > 1 && !passed.is_whole {
            return Vec::new();
        }
        let mut found: Vec<_> = all.iter().map(|&each| self.branches_in(each, passed, effort)).collect();
        let one_name_will_do = passed.choice || passed.is_whole && (passed.exists || all.len() == 1);
        let least = if one_name_will_do && found.iter().all(|each| each.len() < 2) { 1 } else { 2 };
        found.retain(|each| each.len() >= least);
        if found.len() == 1 { found.remove(0) } else { Vec::new() }
    }

    fn site(&self, at: Term) -> Site {
        (at.expr, self.callee(at).map(|(def, _)| def))
    }

    /// Lowers one of TLC's actions, and lists the names that its steps may have. Empty if TLC's name is the only one.
    pub(super) fn action(&mut self, at: Term, branches: &[Branch]) -> (NodeId, Arc<[InnerAction]>) {
        let (program, mut sites, mut names) = (self.program, Vec::new(), Vec::new());
        for branch in branches.iter().filter(|branch| branch.path.contains(&at.expr)) {
            if !sites.contains(&branch.site) && branch.span != self.span_of(at) {
                let def = branch.def.map(|def| &program[def]);
                let label = ActionLabel {
                    name: def.map_or("Action", |def| &def.name).to_owned(),
                    arguments: Vec::new(),
                    span: branch.span,
                    definition: def.map(|def| def.span),
                };
                names.push(InnerAction {
                    label,
                    has_parameters: def.is_some_and(|def| !def.params.is_empty()),
                });
                sites.push(branch.site);
            }
        }
        if sites.len() > 1 {
            self.code.module.action_slot =
                self.code.module.action_slot.or_else(|| Some(self.code.new_slot()));
            self.inner_sites = sites;
        }
        let node = self.root(at, self.action_banks());
        self.inner_sites.clear();
        (node, names.into())
    }

    /// If the expression is an inner action: its node, after one that stores its number.
    pub(super) fn numbered_action(&mut self, at: Term, banks: Banks) -> Option<NodeId> {
        let number = self.inner_sites.iter().position(|site| site.0 == at.expr && *site == self.site(at))?;
        let (slot, span) =
            (self.code.module.action_slot.filter(|_| banks == self.action_banks())?, self.span_of(at));
        let sites = std::mem::take(&mut self.inner_sites);
        let body = self.expr(at, banks);
        self.inner_sites = sites;
        if self.is(body, ConstId::FALSE) {
            return Some(body);
        }
        let number = self.immediate(Val::int(number as i32), span);
        Some(self.node(Op::Bind(slot, number, body), span))
    }
}
