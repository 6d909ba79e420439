//! Formulas of the source at a state of a trace, and the steps from one to its parts.

use trawl_eval::{Assignment, Examiner, Outcome, Reading, Term, Valuation};
use trawl_explore::Trace;
use trawl_model::{Builtin, DefId, DefKind, ExprId, ExprKind, Level, Pattern, Program};
use trawl_syntax::Span;
use trawl_value::ConstId;

use crate::session::Session;
use crate::tla::TlaModel;

/// The evaluations that one explanation may take: a second or two. A count, so that the output is repeatable.
pub const EFFORT: u64 = 500_000;

/// An expression, all that it takes to evaluate it, and how it was reached.
#[derive(Clone)]
pub struct Formula<'s> {
    pub term: Term,
    pub values: Valuation,
    /// The index in the trace of the state in `values`.
    pub state: Option<usize>,
    /// Whether it stands under a prime.
    pub is_primed: bool,
    /// The quantifiers around it, outermost first, each with its element.
    pub witnesses: Vec<(&'s Pattern, ConstId)>,
    /// The definitions that were entered, each with the place of its use.
    pub through: Vec<(DefId, Span)>,
    /// The conditions of the IFs and implications around it.
    pub conditions: Vec<Term>,
}

impl Formula<'_> {
    /// An expression in the same scope.
    pub fn with(&self, expr: ExprId) -> Self {
        Self { term: self.term.with(expr), ..self.clone() }
    }

    /// The same, where it matters only because of the condition's value.
    pub fn given(&self, condition: ExprId, expr: ExprId) -> Self {
        let mut inner = self.with(expr);
        inner.conditions.push(self.term.with(condition));
        inner
    }

    pub fn primed(&self) -> Self {
        Self { is_primed: true, ..self.clone() }
    }

    pub fn before(&self, next: Assignment) -> Self {
        Self { values: Valuation { next, ..self.values.clone() }, ..self.clone() }
    }
}

/// Each binding of a quantifier's names, as its body. The last name varies fastest.
pub struct Instances<'s> {
    body: Formula<'s>,
    binders: Vec<(&'s Pattern, u32, Vec<ConstId>)>,
    pub count: usize,
}

impl<'s> Instances<'s> {
    pub fn iter(&self) -> impl Iterator<Item = Formula<'s>> {
        (0..self.count).map(|number| {
            let (mut body, mut stride) = (self.body.clone(), self.count);
            for (pattern, slot, elements) in &self.binders {
                stride /= elements.len();
                let element = elements[number / stride % elements.len()];
                body.values.bound.push((*slot, element));
                body.witnesses.push((pattern, element));
            }
            body
        })
    }

    /// The index of the first binder whose set is empty.
    pub fn empty_binder(&self) -> Option<usize> {
        self.binders.iter().position(|(_, _, elements)| elements.is_empty())
    }
}

pub struct Explainer<'s> {
    pub session: &'s Session,
    pub program: &'s Program,
    pub examiner: Examiner<'s>,
    pub trace: &'s Trace,
    /// The trace's states, each loaded when it is first needed.
    states: Vec<Option<Assignment>>,
}

impl<'s> Explainer<'s> {
    pub fn new(session: &'s Session, model: &'s TlaModel, trace: &'s Trace) -> Self {
        let mut examiner = Examiner::new(model.compiled(), &session.program);
        examiner.effort = EFFORT;
        Self { session, program: &session.program, examiner, trace, states: vec![None; trace.steps.len()] }
    }

    pub fn is_spent(&self) -> bool {
        self.examiner.effort == 0
    }

    pub fn state(&mut self, at: usize) -> Option<Assignment> {
        if self.states.get(at)?.is_none() {
            self.states[at] = self.examiner.load(&self.trace.steps[at].state).ok();
        }
        self.states[at].clone()
    }

    /// The index of the state that follows one. The last is followed by itself, or by its loop.
    pub fn after(&self, at: usize) -> usize {
        if at + 1 < self.states.len() { at + 1 } else { self.trace.back_to.map_or(at, |(to, _)| to) }
    }

    /// A formula with no state.
    pub fn formula(&self, term: Term) -> Formula<'s> {
        let (values, witnesses, through, conditions) = Default::default();
        Formula { term, values, state: None, is_primed: false, witnesses, through, conditions }
    }

    pub fn definition(&self, def: DefId) -> Formula<'s> {
        self.formula(Term::top(self.program[def].body))
    }

    /// The formula in a state of the trace, with no next state.
    pub fn in_state(&mut self, formula: &Formula<'s>, at: usize) -> Option<Formula<'s>> {
        let (now, bound) = (self.state(at)?, formula.values.bound.clone());
        let values = Valuation { now, next: Assignment::default(), level: at as u64 + 1, bound };
        Some(Formula { values, state: Some(at), ..formula.clone() })
    }

    /// The formula on the step from a state of the trace.
    pub fn on_step(&mut self, formula: &Formula<'s>, at: usize) -> Option<Formula<'s>> {
        let mut formula = self.in_state(formula, at)?;
        formula.values.next = self.state(self.after(at))?;
        Some(formula)
    }

    pub fn kind(&self, formula: &Formula) -> &'s ExprKind {
        &self.program[formula.term.expr].kind
    }

    pub fn span(&self, formula: &Formula) -> Span {
        self.program[formula.term.expr].span
    }

    pub fn level(&self, formula: &Formula) -> Level {
        self.examiner.terms.level(formula.term)
    }

    /// The operands, if the formula is this operator.
    pub fn operands(&self, formula: &Formula, builtin: Builtin) -> Option<&'s [ExprId]> {
        match self.kind(formula) {
            ExprKind::Builtin(found, operands) if *found == builtin => Some(operands),
            _ => None,
        }
    }

    /// The operands, if the formula is a call of this operator of the library.
    pub fn library_call(&self, formula: &Formula, name: &str) -> Option<&'s [ExprId]> {
        let ExprKind::Call(def, operands) = self.kind(formula) else { return None };
        (self.program[*def].name == name && !self.program[*def].module.is_empty()).then_some(operands)
    }

    pub fn evaluate(&mut self, formula: &Formula) -> Outcome<ConstId> {
        let reading = if formula.is_primed { Reading::Primed } else { Reading::Value };
        self.examiner.value(formula.term, reading, &formula.values)
    }

    pub fn value(&mut self, formula: &Formula) -> Option<ConstId> {
        self.evaluate(formula).ok()
    }

    /// `None` if it has an error or an effect, or if the effort is spent.
    pub fn truth(&mut self, formula: &Formula) -> Option<bool> {
        self.value(formula).filter(|value| [ConstId::TRUE, ConstId::FALSE].contains(value)).map(is_true)
    }

    /// Looks through a LET, a parameter or a call. The library's operators are not looked into.
    pub fn unfold(&mut self, formula: &Formula<'s>) -> Option<Formula<'s>> {
        let callee = self.examiner.terms.callee(formula.term);
        if callee.is_some_and(|def| !self.program[def].module.is_empty()) {
            return None;
        }
        let mut inner = Formula { term: self.examiner.terms.unfold(formula.term)?, ..formula.clone() };
        let callee = callee.filter(|&def| self.program[def].kind != DefKind::Lambda);
        inner.through.extend(callee.map(|def| (def, self.span(formula))));
        Some(inner)
    }

    /// `None` if the formula binds no names, or one of its sets cannot be listed.
    pub fn instances(&mut self, formula: &Formula<'s>) -> Option<Instances<'s>> {
        let (binders, _) = self.kind(formula).binding()?;
        let (term, slots) = self.examiner.terms.bind(formula.term)?;
        let listed = binders.iter().zip(slots).map(|(binder, slot)| {
            let set = self.value(&formula.with(binder.domain?))?;
            Some((&binder.pattern, slot, self.examiner.elements(set).ok()?))
        });
        let binders = listed.collect::<Option<Vec<_>>>()?;
        let count = binders.iter().try_fold(1usize, |count, binder| count.checked_mul(binder.2.len()))?;
        Some(Instances { body: Formula { term, ..formula.clone() }, binders, count })
    }

    /// The arm of an IF or a CASE that applies.
    pub fn arm(&mut self, formula: &Formula<'s>) -> Option<Formula<'s>> {
        let (arms, other) = self.arms(formula)?;
        let mut passed = formula.clone();
        for (condition, arm) in arms {
            if self.truth(&formula.with(condition))? {
                return Some(formula.given(condition, arm));
            }
            passed.conditions.push(formula.term.with(condition));
        }
        Some(passed.with(other?))
    }

    /// The conditions and arms of an IF or a CASE, and the arm that has no condition.
    #[expect(clippy::type_complexity, reason = "it is the shape of a CASE")]
    pub fn arms(&self, formula: &Formula) -> Option<(Vec<(ExprId, ExprId)>, Option<ExprId>)> {
        match self.kind(formula) {
            ExprKind::If(condition, yes, no) => Some((vec![(*condition, *yes)], Some(*no))),
            ExprKind::Case(arms, other) => Some((arms.clone(), *other)),
            _ => None,
        }
    }

    /// The components of a tuple of variables such as `vars`, through any tuples in it.
    pub fn components(&mut self, formula: &Formula<'s>) -> Vec<Formula<'s>> {
        let mut inner = formula.clone();
        // What an instance substitutes for a variable is in another module, and stays one component.
        let module = |formula: &Formula| self.session.place(self.program[formula.term.expr].span).module;
        let (home, mut way) = (module(formula), Vec::new());
        while let Some(term) = self.examiner.terms.unfold(inner.term) {
            way.extend(self.examiner.terms.callee(inner.term));
            inner.term = term;
        }
        let is_substitute = |def: &DefId| {
            !self.program.visible.contains(def) && self.session.place(self.program[*def].span).module != home
        };
        match self.operands(&inner, Builtin::Tuple).filter(|_| !way.iter().any(is_substitute)) {
            Some(all) => all.iter().flat_map(|&each| self.components(&inner.with(each))).collect(),
            None => vec![formula.clone()],
        }
    }
}

fn is_true(value: ConstId) -> bool {
    value == ConstId::TRUE
}
