//! Puts a formula into words: its text, the names that it needs, the values of its parts and their age.

use trawl_model::{Builtin, DefKind, ExprId, ExprKind, Level, Pattern};
use trawl_value::{ConstId, State, Value};

use super::explainer::{Explainer, Formula};
use super::membership::{Misfit, Selection};
use super::source::{aligned, one_line, operand, written};
use crate::state::changes;
use crate::why::{Cause, Part, Reason};

const MOST_PARTS: usize = 10;
/// The most characters in the text of a part, and in a value that is put in a sentence or in the place of a name.
const LONGEST_PART: usize = 70;
const LONGEST_VALUE: usize = 40;
/// Parts are looked for through so many definitions.
const DEEPEST_PART: u32 = 2;

/// A formula that does not have the value that it should.
#[derive(Clone)]
pub enum Culprit<'s> {
    False(Formula<'s>),
    /// It stands under a negation.
    True(Formula<'s>),
    /// It is the set of an `\E`.
    Empty(Formula<'s>),
}

impl<'s> Culprit<'s> {
    pub fn formula(&self) -> &Formula<'s> {
        let (Self::False(formula) | Self::True(formula) | Self::Empty(formula)) = self;
        formula
    }
}

/// An inner name hides an outer one.
fn bind(bindings: &mut State, name: &str, value: Value) {
    match bindings.iter_mut().find(|(other, _)| other == name) {
        Some((_, hidden)) => *hidden = value,
        None => bindings.push((name.to_owned(), value)),
    }
}

impl<'s> Explainer<'s> {
    pub fn text(&self, formula: &Formula) -> String {
        one_line(self.program.sources.text(written(self.program, formula.term.expr)))
    }

    /// A reason that only points at a formula.
    pub fn bare_reason(
        &mut self,
        formula: &Formula<'s>,
        cause: Cause,
        subject: &str,
        text: String,
    ) -> Reason {
        let (program, through) = (self.program, formula.through.iter());
        let mut expression = aligned(&program.sources, written(program, formula.term.expr));
        // An operator that was passed as an argument is called by its own name.
        if let (ExprKind::Local(local, _), Some(def)) =
            (self.kind(formula), self.examiner.terms.callee(formula.term))
            && let Some(arguments) = expression.strip_prefix(&program[*local].name)
            && program[def].kind != DefKind::Lambda
        {
            expression = format!("{}{arguments}", program[def].name);
        }
        Reason {
            cause,
            subject: subject.to_owned(),
            text,
            expression,
            place: self.session.place(self.span(formula)),
            state: formula.state,
            bindings: self.witnesses(formula),
            parts: Vec::new(),
            through: through
                .map(|&(def, at)| (self.program[def].name.clone(), self.session.place(at)))
                .collect(),
            depth: 0,
        }
    }

    /// A reason whose expression is FALSE.
    pub fn reason(&mut self, culprit: &Culprit<'s>, cause: Cause, subject: &str, text: String) -> Reason {
        let formula = culprit.formula();
        let mut reason = self.bare_reason(formula, cause, subject, text);
        self.add_foreign_names(formula, &mut reason.bindings);
        if formula.is_primed {
            reason.expression = format!("{}'", operand(&reason.expression));
        }
        match culprit {
            Culprit::True(_) => reason.expression = format!("~{}", operand(&reason.expression)),
            Culprit::Empty(_) => reason.expression = format!("{} # {{}}", operand(&reason.expression)),
            Culprit::False(_) => {
                let detail = self.detail(formula, &mut reason.parts);
                reason.text.extend(detail.map(|detail| format!(" {detail}")));
            }
        }
        self.add_parts(formula, true, 0, &mut reason.parts);
        let home = formula.through.last().map(|&(def, _)| self.program[self.program[def].body].span);
        for &term in formula.conditions.iter().rev() {
            let at = self.program[term.expr].span;
            let is_near =
                home.is_none_or(|home| home.file == at.file && home.range().contains(&at.range().start));
            let condition = Formula { term, is_primed: false, ..formula.clone() };
            self.add_parts(&condition, false, u32::from(!is_near), &mut reason.parts);
        }
        reason
    }

    fn witnesses(&mut self, formula: &Formula<'s>) -> State {
        let mut all = State::new();
        for &(pattern, element) in &formula.witnesses {
            let named = match (pattern, self.examiner.export(element)) {
                (Pattern::Name(name), Some(value)) => vec![(name, value)],
                (Pattern::Tuple(names), Some(Value::Tuple(values))) => names.iter().zip(values).collect(),
                _ => Vec::new(),
            };
            named.into_iter().for_each(|(&name, value)| bind(&mut all, &self.program[name].name, value));
        }
        all
    }

    /// Binds each name in the formula that would not mean the same in the root module.
    fn add_foreign_names(&mut self, formula: &Formula<'s>, all: &mut State) {
        let program = self.program;
        let (mut pending, mut inside, mut seen) = (vec![formula.term.expr], Vec::new(), Vec::new());
        while let Some(expr) = pending.pop() {
            let (kind, name) = (&program[expr].kind, program.sources.text(written(program, expr)));
            let is_foreign = match kind {
                ExprKind::Local(_, operands) => operands.is_empty(),
                ExprKind::Call(def, operands) if operands.is_empty() && !inside.contains(def) => {
                    let is_visible = program.visible.contains(def) && program[*def].name == name;
                    !is_visible && program[*def].module.is_empty()
                }
                ExprKind::Variable(variable) => program[*variable].name != name,
                ExprKind::Let(defs, _) => {
                    inside.extend(defs);
                    pending.extend(defs.iter().map(|&def| program[def].body));
                    false
                }
                ExprKind::Operator(def) if program[*def].kind == DefKind::Lambda => {
                    pending.push(program[*def].body);
                    false
                }
                _ => false,
            };
            if is_foreign && Value::is_name(name) && !seen.contains(&name) {
                seen.push(name);
                let value = self.value(&formula.with(expr)).and_then(|value| self.examiner.export(value));
                value.into_iter().for_each(|value| bind(all, name, value));
            }
            pending.extend(kind.children().into_iter().rev());
        }
    }

    /// A sentence on where a large value goes wrong.
    fn detail(&mut self, formula: &Formula<'s>, parts: &mut Vec<Part>) -> Option<String> {
        let ExprKind::Builtin(builtin @ (Builtin::In | Builtin::SubsetEq | Builtin::Equal), sides) =
            self.kind(formula)
        else {
            return None;
        };
        let left = formula.with(sides[0]);
        let (value, other) = (self.value(&left)?, self.value(&formula.with(sides[1]))?);
        let name = operand(&self.text(&left));
        let Misfit { way, set } = match builtin {
            Builtin::In => Some(self.misfit(value, other)).filter(|misfit| !misfit.way.is_empty())?,
            Builtin::SubsetEq => self.misfit_element(value, other)?,
            _ => {
                let (value, other) = (self.examiner.export(value)?, self.examiner.export(other)?);
                let places: Vec<_> =
                    changes(&name, &value, &other).into_iter().map(|each| each.path).collect();
                let is_worth_it =
                    (1..=3).contains(&places.len()) && places[0] != name && name.len() <= LONGEST_VALUE;
                return is_worth_it.then(|| format!("The two sides differ at {}.", places.join(", ")));
            }
        };
        let part = way.iter().try_fold(value, |value, &selection| self.select(value, selection))?;
        let (expression, set) = (self.selection_text(&name, &way)?, self.examiner.export(set)?.to_string());
        let set = if set.len() <= LONGEST_PART { set } else { "the set that is asked for".to_owned() };
        let verb = if matches!(way.last(), Some(Selection::Domain)) { "is not" } else { "is not in" };
        let sentence = format!("The value of {expression} {verb} {set}.");
        let since = self.since(&left, &way, part);
        parts.push(Part { expression, value: self.examiner.export(part)?, since });
        Some(sentence)
    }

    /// Whether it names a variable or a part of one, such as `log[i].term`, perhaps through a definition.
    fn is_path(&self, expr: ExprId) -> bool {
        match &self.program[expr].kind {
            ExprKind::Variable(_) => true,
            ExprKind::Local(_, operands) => operands.is_empty(),
            ExprKind::Call(def, _) => self.program[*def].module.is_empty(),
            ExprKind::Builtin(Builtin::Apply | Builtin::Prime, operands) => self.is_path(operands[0]),
            _ => false,
        }
    }

    /// Adds the operands of comparisons, and the paths and calls in them. `depth` counts the definitions entered.
    fn add_parts(&mut self, formula: &Formula<'s>, is_operand: bool, depth: u32, parts: &mut Vec<Part>) {
        let (kind, is_path) = (self.kind(formula), self.is_path(formula.term.expr));
        let is_constant = self.level(formula) == Level::Constant;
        if parts.len() >= MOST_PARTS || matches!(kind, ExprKind::Local(..)) && is_constant {
            return;
        }
        if let Some(operands) = self.operands(formula, Builtin::Unchanged) {
            for component in self.components(&formula.with(operands[0])) {
                if self.value(&component) != self.value(&component.primed()) {
                    parts.extend(self.before_and_after(&component).into_iter().flatten());
                }
            }
            return;
        }
        let value = (is_path || is_operand).then(|| self.value(formula)).flatten();
        let is_truth = value.is_some_and(|value| [ConstId::TRUE, ConstId::FALSE].contains(&value));
        let is_helper = matches!(kind, ExprKind::Call(_, operands) if !operands.is_empty());
        let is_wanted = if depth == 0 { is_path || !is_truth } else { is_path && !is_constant && !is_helper };
        let mut is_shown = false;
        if let Some(part) = value.filter(|_| is_wanted).and_then(|value| self.part(formula, value, depth > 0))
        {
            let shown = part.value.to_string();
            let is_plain = shown.replace(' ', "") == part.expression.replace(' ', "");
            let is_repeat = parts.iter().any(|other| other.expression == part.expression);
            // A large constant is the same in every state, and would bury the rest.
            if !(is_plain || is_repeat || is_constant && shown.len() > LONGEST_PART) {
                parts.push(part);
            }
            is_shown = true;
        }
        if is_path && (is_shown || is_helper && value.is_some()) {
            return self.add_parts_of_path(formula, depth, parts);
        }
        if is_shown && is_constant {
            return;
        }
        if let ExprKind::Let(..) = kind
            && let Some(body) = self.unfold(formula)
        {
            return self.add_parts(&body, is_operand, depth, parts);
        }
        // A formula that cannot be evaluated has a name that is bound further out, and its other operands may not.
        let outer =
            if self.operands(formula, Builtin::Prime).is_some() { formula.primed() } else { formula.clone() };
        for each in kind.children() {
            self.add_parts(
                &outer.with(each),
                is_truth || is_operand && value.is_none() && !is_path,
                depth,
                parts,
            );
        }
    }

    /// What a path's keys and a call's arguments and body read of the state.
    fn add_parts_of_path(&mut self, formula: &Formula<'s>, depth: u32, parts: &mut Vec<Part>) {
        match self.kind(formula) {
            _ if self.level(formula) == Level::Constant => {}
            ExprKind::Builtin(Builtin::Apply, operands) => {
                self.add_parts(&formula.with(operands[1]), false, depth, parts);
                if self.operands(&formula.with(operands[0]), Builtin::Apply).is_some() {
                    self.add_parts_of_path(&formula.with(operands[0]), depth, parts);
                }
            }
            ExprKind::Call(_, operands) => {
                operands.iter().for_each(|&each| self.add_parts(&formula.with(each), false, depth, parts));
                if let Some(body) = self.unfold(formula).filter(|_| depth < DEEPEST_PART) {
                    self.add_parts(&body, false, depth + 1, parts);
                }
            }
            _ => {}
        }
    }

    /// With `is_closed`, bound names and parameters are written as their values, as they mean nothing to the reader.
    fn part(&mut self, formula: &Formula<'s>, value: ConstId, is_closed: bool) -> Option<Part> {
        let mut expression = if is_closed { self.closed_text(formula)? } else { self.text(formula) };
        if formula.is_primed {
            expression = format!("{}'", operand(&expression));
        }
        (expression.chars().count() <= LONGEST_PART).then_some(())?;
        Some(Part { expression, value: self.examiner.export(value)?, since: self.since(formula, &[], value) })
    }

    /// An expression's value in a state, and in the next.
    pub fn before_and_after(&mut self, formula: &Formula<'s>) -> Option<[Part; 2]> {
        let mut part =
            |formula: &Formula<'s>| self.value(formula).and_then(|value| self.part(formula, value, false));
        Some([part(formula)?, part(&formula.primed())?])
    }

    /// The text with values in the place of bound names and parameters, unless one of them is long.
    pub fn closed_text(&mut self, formula: &Formula<'s>) -> Option<String> {
        let (program, whole) = (self.program, written(self.program, formula.term.expr));
        let (mut pending, mut names) = (vec![formula.term.expr], Vec::new());
        while let Some(expr) = pending.pop() {
            let (kind, span) = (&program[expr].kind, written(program, expr));
            let is_written = whole.range().contains(&span.range().start) && span.end <= whole.end;
            if matches!(kind, ExprKind::Local(local, _) if is_written && program[*local].name == program.sources.text(span))
                && let Some(value) = self.value(&formula.with(expr))
            {
                let value = self.examiner.export(value)?.to_string();
                names.push((span, (value.len() <= LONGEST_VALUE).then_some(value)?));
            }
            pending.extend(kind.children());
        }
        names.sort();
        names.dedup();
        let mut text = program.sources.text(whole).to_owned();
        for (span, value) in names.into_iter().rev() {
            text.replace_range(
                (span.start - whole.start) as usize..(span.end - whole.start) as usize,
                &value,
            );
        }
        Some(one_line(&text))
    }

    /// The first state of the trace from which a part of a state function has had this value.
    fn since(&mut self, formula: &Formula<'s>, way: &[Selection], value: ConstId) -> Option<usize> {
        let mut at = formula.state.filter(|_| !formula.is_primed && self.level(formula) == Level::State)?;
        let read = self.examiner.variables_read(formula.term);
        while at > 0 {
            let (earlier, later) = (self.state(at - 1)?, self.state(at)?);
            if read.iter().any(|&variable| earlier[variable] != later[variable]) {
                let whole = self.in_state(formula, at - 1).and_then(|before| self.value(&before));
                if way.iter().fold(whole, |part, &selection| self.select(part?, selection)) != Some(value) {
                    break;
                }
            }
            at -= 1;
        }
        (!self.is_spent()).then_some(at)
    }
}
