//! Infers the level of every expression.

mod check;

use trawl_syntax::deeper;

pub(crate) use check::check;

use crate::meter::Meter;
use crate::program::formula::{Formula, Levels, Unknown};
use crate::program::*;
use crate::spec::{Origin, Spec};

/// The level of a built-in operator's result, if that does not depend on its operands.
fn fixed_level(builtin: Builtin) -> Option<Level> {
    use Builtin::*;
    match builtin {
        Enabled => Some(Level::State),
        Prime | Unchanged | Compose | Square | Angle => Some(Level::Action),
        Always | Eventually | LeadsTo | WhilePlus | WeakFair | StrongFair => Some(Level::Temporal),
        _ => None,
    }
}

/// The parameters that can raise the level of a library operator in a module's text, if not all. The published
/// definitions of operators with effects ignore the others, so `ASSUME PrintT(e)` is legal whatever `e` is.
fn parameters_counted_by_sany(module: &str, name: &str) -> Option<&'static [usize]> {
    match (module, name) {
        ("TLC", "Print") => Some(&[1]),
        ("TLC", "Assert") | ("TLCExt", "TLCCache") => Some(&[0]),
        ("TLC", "PrintT" | "TLCGet" | "TLCSet")
        | ("TLCExt", "TLCDefer" | "TLCFP" | "TLCModelValue" | "TLCEvalDefinition" | "AssertError")
        | ("IOUtils" | "Json" | "CSV" | "GraphViz", _) => Some(&[]),
        _ => None,
    }
}

impl Levels {
    pub fn of_program(program: &Program, meter: &Meter) -> Self {
        Self::infer(program, None, meter)
    }

    pub fn of_spec(spec: &Spec, meter: &Meter) -> Self {
        Self::infer(&spec.program, Some(spec), meter)
    }

    /// Recursive definitions start at the bottom and rise, pass by pass, until nothing changes.
    fn infer(program: &Program, spec: Option<&Spec>, meter: &Meter) -> Self {
        if !meter.has_room_for_bytes((program.exprs.len() + program.defs.len()) * size_of::<Formula>()) {
            return Self::default();
        }
        let (exprs, defs) =
            (vec![Formula::default(); program.exprs.len()], vec![Formula::default(); program.defs.len()]);
        let mut pass =
            Pass { program, spec, meter, levels: Self { exprs, defs }, visits: Vec::new(), settled: false };
        while !pass.settled {
            (pass.visits, pass.settled) = (vec![Visit::None; program.defs.len()], true);
            for def in 0..program.defs.len() {
                pass.def(DefId(def as u32));
            }
        }
        for statement in spec.iter().flat_map(|spec| &spec.statements) {
            pass.expr(statement.expr);
        }
        for &assumption in &program.assumptions {
            pass.expr(assumption);
        }
        pass.levels
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    None,
    Started,
    /// Its last result was used while it was being worked out again.
    Reentered,
    Done,
}

struct Pass<'a> {
    program: &'a Program,
    spec: Option<&'a Spec>,
    meter: &'a Meter,
    levels: Levels,
    visits: Vec<Visit>,
    settled: bool,
}

impl Pass<'_> {
    fn def(&mut self, def: DefId) -> Formula {
        let index = def.0 as usize;
        match self.visits[index] {
            Visit::None => {
                self.visits[index] = Visit::Started;
                let formula = deeper(|| self.meaning(def));
                self.settled &= self.visits[index] == Visit::Started || formula == self.levels.defs[index];
                (self.levels.defs[index], self.visits[index]) = (formula, Visit::Done);
            }
            Visit::Started => self.visits[index] = Visit::Reentered,
            Visit::Reentered | Visit::Done => {}
        }
        self.levels.defs[index].clone()
    }

    fn meaning(&mut self, def: DefId) -> Formula {
        let Def { name, module, kind, params, body, .. } = &self.program[def];
        let with_params = |mut formula: Formula| {
            params.iter().for_each(|&param| formula.raise(&Unknown::Local(param).into()));
            formula
        };
        let Some(spec) = self.spec.filter(|spec| spec.origin(def) != Origin::Written) else {
            // The body of a native operator need not mention the parameters on which its value depends.
            let may_be_native = *kind == DefKind::Module && !module.is_empty();
            let mut formula = self.expr(*body);
            let counted = self.spec.and_then(|_| parameters_counted_by_sany(module, name));
            for (at, &param) in params.iter().enumerate().filter(|_| may_be_native) {
                if counted.is_none_or(|counted| counted.contains(&at)) {
                    formula.raise(&Unknown::Local(param).into());
                }
            }
            return formula;
        };
        match spec.origin(def) {
            Origin::Constant => with_params(Unknown::Constant(def).into()),
            Origin::New(level) => with_params(level.into()),
            Origin::Variable => Level::State.into(),
            Origin::Instanced(instance, source) => {
                let (instance, source) = (spec.instance(instance), self.def(source));
                let mut formula = Formula::from(source.floor);
                for unknown in source.unknowns {
                    formula.raise(&match unknown {
                        Unknown::Constant(constant)
                            if let Some(&substitute) = instance.substitutes.get(&constant) =>
                        {
                            self.def(substitute)
                                .without(&self.program[substitute].params[instance.params.len()..])
                        }
                        _ => unknown.into(),
                    });
                }
                formula
            }
            _ => self.expr(*body),
        }
    }

    fn expr(&mut self, expr: ExprId) -> Formula {
        let kind = &self.program[expr].kind;
        let children = kind.children();
        let operands: Vec<_> = children.iter().map(|&child| deeper(|| self.expr(child))).collect();
        let highest = |start: Formula| {
            operands.iter().fold(start, |mut formula, operand| {
                formula.raise(operand);
                formula
            })
        };
        let formula = match kind {
            _ if self.spec.is_some_and(|spec| spec.temporal_quantifiers.contains(&expr)) => {
                Level::Temporal.into()
            }
            ExprKind::Variable(_) => Level::State.into(),
            ExprKind::Unsupported(_, level) => (*level).into(),
            ExprKind::Builtin(builtin, _) if let Some(level) = fixed_level(*builtin) => level.into(),
            ExprKind::Local(local, _) => highest(Unknown::Local(*local).into()),
            ExprKind::Operator(def) => self.def(*def).without(&self.program[*def].params),
            ExprKind::Call(def, _) => {
                let mut formula = self.def(*def);
                let params = self.program[*def].params.iter().zip(&operands);
                let used: Vec<_> = params.filter(|&(&param, _)| formula.remove(param)).collect();
                used.into_iter().for_each(|(_, operand)| formula.raise(operand));
                formula
            }
            ExprKind::Except(_, updates) => updates
                .iter()
                .fold(highest(Formula::default()), |formula, update| formula.without(&[update.old])),
            _ => {
                let binders = kind.binding().map_or(&[][..], |(binders, _)| binders);
                binders
                    .iter()
                    .fold(highest(Formula::default()), |formula, binder| formula.without(binder.locals()))
            }
        };
        if !self.meter.has_room_for_bytes(size_of_val(&*formula.unknowns)) {
            return Formula::default();
        }
        self.levels.exprs[expr.0 as usize] = formula.clone();
        formula
    }
}
