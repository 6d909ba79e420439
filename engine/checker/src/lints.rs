//! Warnings about a model that are found in its text, so that the search pays nothing for them.

use std::collections::{BTreeMap, HashMap, HashSet};

use trawl_model::{Builtin, DefId, ExprId, ExprKind, Level, Program, VariableId};
use trawl_syntax::Span;

use crate::message::{Message, Place};
use crate::reachable;
use crate::tla::TlaModel;

// TLC's numbers for its messages.
const NOT_IN_SUBSCRIPT: u32 = 2140;
const UNCHANGED_WAS_CHANGED: u32 = 2143;
const PROPERTY_IS_ASSUMED: u32 = 2258;
const SYMMETRY_SET_TOO_SMALL: u32 = 2300;

pub fn of(program: &Program) -> Vec<Message> {
    let mut linter = Linter { program, summaries: HashMap::new(), warnings: Vec::new() };
    let checks = &program.checks;
    if let Some(next) = checks.next {
        linter.action(program[next].body);
    } else if let Some(specification) = checks.specification {
        let conjuncts = linter.conjuncts(program[specification].body);
        linter.specification(&conjuncts);
        linter.assumed_properties(&conjuncts);
    }
    linter.warnings
}

/// A symmetry set with fewer than two elements is most often a slip in the configuration.
pub fn of_symmetry(program: &Program, model: &TlaModel) -> Option<Message> {
    let symmetry = &program[program.checks.symmetry?];
    let is_used = model.compiled().settings().use_symmetry;
    (is_used && program.checks.view.is_none() && !model.compiled().merges_states()).then(|| Message {
        code: Some(SYMMETRY_SET_TOO_SMALL),
        place: Some(Place::new(&program.sources, symmetry.span)),
        ..Message::warning(format!("The symmetry {} exchanges no values.", symmetry.name))
    })
}

/// An assignment `x' = e` or `x' \in S` that an action may make.
#[derive(Clone, Copy)]
struct Assignment {
    span: Span,
    /// It is `x' = e`, so it is no mere test where `x'` has a value.
    is_equation: bool,
    /// It is written in the definition at hand.
    is_local: bool,
    /// Every step of the action makes it, and from the old value, as in `x' = x + 1`.
    is_update: bool,
}

/// An UNCHANGED that every step of an action meets.
#[derive(Clone, Copy)]
struct Unchanged {
    span: Span,
    is_local: bool,
}

#[derive(Clone, Default)]
struct Summary {
    assigned: BTreeMap<VariableId, Assignment>,
    unchanged: BTreeMap<VariableId, Unchanged>,
}

struct Linter<'a> {
    program: &'a Program,
    summaries: HashMap<DefId, Summary>,
    warnings: Vec<Message>,
}

impl<'a> Linter<'a> {
    fn warn(&mut self, code: Option<u32>, span: Span, text: String, help: String) {
        let place = Some(Place::new(&self.program.sources, span));
        self.warnings.push(Message { code, place, help: Some(help), ..Message::warning(text) });
    }

    fn level(&self, expr: ExprId) -> Level {
        self.program.level(expr, &mut |_| Level::Constant)
    }

    /// What is left once definitions and LETs are seen through, and operators of this kind taken apart.
    fn leaves(&self, root: ExprId, builtin: Builtin) -> Vec<ExprId> {
        let (mut pending, mut seen, mut leaves) = (vec![root], HashSet::new(), Vec::new());
        while let Some(expr) = pending.pop() {
            match &self.program[expr].kind {
                _ if !seen.insert(expr) => {}
                ExprKind::Call(def, _) => pending.push(self.program[*def].body),
                ExprKind::Let(_, body) => pending.push(*body),
                ExprKind::Builtin(found, parts) if *found == builtin => pending.extend(parts.iter().rev()),
                _ => leaves.push(expr),
            }
        }
        leaves
    }

    fn conjuncts(&self, expr: ExprId) -> Vec<ExprId> {
        self.leaves(expr, Builtin::And)
    }

    fn operands(&self, expr: ExprId, builtin: Builtin) -> Option<&'a [ExprId]> {
        match &self.program[expr].kind {
            ExprKind::Builtin(found, operands) if *found == builtin => Some(operands),
            _ => None,
        }
    }

    /// The variable that an expression is, perhaps by way of an instance's substitution.
    fn variable(&self, expr: ExprId) -> Option<VariableId> {
        let [only] = self.conjuncts(expr)[..] else { return None };
        if let ExprKind::Variable(variable) = self.program[only].kind { Some(variable) } else { None }
    }

    fn mentioned(&self, expr: ExprId) -> HashSet<VariableId> {
        let variable = |kind: &ExprKind| if let ExprKind::Variable(id) = kind { Some(*id) } else { None };
        reachable::from(self.program, [expr]).filter_map(variable).collect()
    }

    fn specification(&mut self, conjuncts: &[ExprId]) {
        let boxed = conjuncts.iter().filter_map(|&conjunct| self.operands(conjunct, Builtin::Always));
        let mut squares = boxed.flat_map(|inner| self.conjuncts(inner[0]));
        let Some(&[next, subscript]) = squares.find_map(|each| self.operands(each, Builtin::Square)) else {
            return;
        };
        let mut has_parameter = false;
        self.program.level(subscript, &mut |_| {
            has_parameter = true;
            Level::Constant
        });
        let (program, mentioned) = (self.program, self.mentioned(subscript));
        let missing =
            program.variables.iter().zip(0..).filter(|(_, id)| !mentioned.contains(&VariableId(*id)));
        for name in missing.map(|(variable, _)| &variable.name).filter(|_| !has_parameter) {
            self.warn(
                Some(NOT_IN_SUBSCRIPT),
                program[subscript].span,
                format!("The subscript of the next-state relation does not contain the variable {name}."),
                format!("the spec allows any step that changes only {name}, and no such step is searched"),
            );
        }
        self.action(next);
    }

    /// A property that is just the specification's fairness cannot fail.
    fn assumed_properties(&mut self, specification: &[ExprId]) {
        let program = self.program;
        for property in program.checks.properties.iter().map(|&def| &program[def]) {
            let is_fairness = |conjunct: &ExprId| {
                specification.contains(conjunct)
                    && self.level(*conjunct) == Level::Temporal
                    && self.operands(*conjunct, Builtin::Always).is_none()
            };
            let takes_no_arguments = |kind: &ExprKind| match kind {
                ExprKind::Call(def, given) => {
                    given.is_empty() || self.level(program[*def].body) < Level::Temporal
                }
                _ => true,
            };
            if self.conjuncts(property.body).iter().all(is_fairness)
                && reachable::from(program, [property.body]).all(takes_no_arguments)
            {
                let text = format!("The property {} is a part of the specification.", property.name);
                self.warn(
                    Some(PROPERTY_IS_ASSUMED),
                    property.span,
                    text,
                    "it is assumed, so it cannot fail".into(),
                );
            }
        }
    }

    fn action(&mut self, expr: ExprId) -> Summary {
        let (program, span) = (self.program, self.program[expr].span);
        match &program[expr].kind {
            _ if self.level(expr) != Level::Action => Summary::default(),
            ExprKind::Call(def, _) => self.call(*def),
            ExprKind::Let(_, body) | ExprKind::Exists(_, body) => self.action(*body),
            ExprKind::If(_, yes, no) => self.choice(&[*yes, *no]),
            ExprKind::Case(arms, other) => {
                self.choice(&Vec::from_iter(arms.iter().map(|arm| arm.1).chain(*other)))
            }
            ExprKind::Builtin(Builtin::Or, arms) => self.choice(arms),
            ExprKind::Builtin(Builtin::And, parts) => self.conjunction(parts),
            ExprKind::Builtin(Builtin::Unchanged, operands) => {
                let variables = self
                    .leaves(operands[0], Builtin::Tuple)
                    .into_iter()
                    .filter_map(|leaf| self.variable(leaf));
                let unchanged = variables.map(|variable| (variable, Unchanged { span, is_local: true }));
                Summary { unchanged: unchanged.collect(), ..Summary::default() }
            }
            ExprKind::Builtin(builtin @ (Builtin::Equal | Builtin::In), sides) => {
                let primed =
                    self.operands(sides[0], Builtin::Prime).and_then(|inner| self.variable(inner[0]));
                let assigned =
                    primed.filter(|&variable| self.variable(sides[1]) != Some(variable)).map(|variable| {
                        let is_equation = *builtin == Builtin::Equal;
                        let is_update = is_equation && self.mentioned(sides[1]).contains(&variable);
                        (variable, Assignment { span, is_equation, is_local: true, is_update })
                    });
                Summary { assigned: assigned.into_iter().collect(), ..Summary::default() }
            }
            _ => Summary::default(),
        }
    }

    fn call(&mut self, def: DefId) -> Summary {
        if let Some(known) = self.summaries.get(&def) {
            return known.clone();
        }
        // A recursive call finds this.
        self.summaries.insert(def, Summary::default());
        let mut summary = self.action(self.program[def].body);
        summary.assigned.values_mut().for_each(|each| each.is_local = false);
        summary.unchanged.values_mut().for_each(|each| each.is_local = false);
        self.summaries.insert(def, summary.clone());
        summary
    }

    fn choice(&mut self, arms: &[ExprId]) -> Summary {
        let join = |mut all: Summary, mut arm: Summary| {
            all.unchanged.retain(|variable, _| arm.unchanged.contains_key(variable));
            for (variable, each) in &mut all.assigned {
                each.is_update &= arm.assigned.remove(variable).is_some_and(|other| other.is_update);
            }
            let others = arm.assigned.into_iter();
            all.assigned
                .extend(others.map(|(variable, each)| (variable, Assignment { is_update: false, ..each })));
            all
        };
        arms.iter().map(|&arm| self.action(arm)).reduce(join).unwrap_or_default()
    }

    fn conjunction(&mut self, parts: &[ExprId]) -> Summary {
        let mut all = Summary::default();
        for &part in parts {
            let mut summary = self.action(part);
            // Each clash is reported once, so the assignment is then forgotten.
            for (variable, unchanged) in &summary.unchanged {
                all.assigned.retain(|id, each| id != variable || !self.clash(*id, each, unchanged, true));
            }
            summary.assigned.retain(|id, each| {
                !all.unchanged
                    .get(id)
                    .is_some_and(|unchanged| each.is_equation && self.clash(*id, each, unchanged, false))
            });
            all.assigned.extend(summary.assigned);
            all.unchanged.extend(summary.unchanged);
        }
        all
    }

    /// Warns if the two cannot both be meant. One definition may well pin down a value that another leaves
    /// unchanged, as in trace validation; the search warns if they ever disagree.
    fn clash(
        &mut self,
        variable: VariableId,
        assignment: &Assignment,
        unchanged: &Unchanged,
        is_assigned_first: bool,
    ) -> bool {
        let is_mistake = assignment.is_update || assignment.is_local && unchanged.is_local;
        if is_mistake {
            let (name, place) =
                (&self.program[variable].name, Place::new(&self.program.sources, assignment.span));
            self.warn(
                // TLC says nothing of the other order.
                is_assigned_first.then_some(UNCHANGED_WAS_CHANGED),
                unchanged.span,
                format!("The variable {name} was changed while it is specified as UNCHANGED."),
                format!(
                    "the same action assigns it at {place}, so no step in which that changes it is taken"
                ),
            );
        }
        is_mistake
    }
}
