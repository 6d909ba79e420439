//! Calls of definitions and of built-in operators.

use trawl_ir::{Argument, Binary, Deferral, NodeId, Op, Operator, Quantifier};
use trawl_model::{DefId, DefKind, ExprKind, Level};
use trawl_syntax::Span;
use trawl_value::{Val, ValueKind};

use super::scope::{Binding, Env, Name, Term};
use super::{Banks, Lowerer};
use crate::host::Query;

/// Past this many nodes, calls that can be routines are no longer inlined.
const INLINED_NODES: usize = 200_000;
const DEEPEST_INLINING: u32 = 2000;

impl Lowerer<'_> {
    fn operator(&self, def: DefId) -> Option<Operator> {
        let def = &self.program[def];
        (def.kind == DefKind::Module).then(|| self.host.operator(&def.module, &def.name, def.params.len()))?
    }

    pub(super) fn is_builtin(&self, def: DefId) -> bool {
        self.operator(def).is_some()
    }

    pub(super) fn call(
        &mut self,
        def: DefId,
        operands: &[Term],
        home: Env,
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let program = self.program;
        let body = Term { expr: program[def].body, env: home };
        if let Some((bank, defs)) = self.instance_banks.iter().find(|(bank, _)| *bank == banks.now)
            && let Some(at) = defs.iter().position(|&variable| variable == def)
        {
            return self.node(Op::Slot(bank + (program.variables.len() + at) as u32), span);
        }
        if let Some(operator) = self.operator(def) {
            return self.call_builtin(operator, def, operands, banks, span);
        }
        if self.is_recursive(def, home) {
            return match &program[body.expr].kind {
                ExprKind::Function(binders, _) if operands.is_empty() => {
                    self.recursive_function(def, binders, home, banks, span)
                }
                _ => self.call_routine(def, operands, home, banks, span),
            };
        }
        if operands.is_empty() {
            return self.named(home, Name::Def(def), body, banks);
        }
        if self.code.module.nodes().len() > INLINED_NODES
            && home == Env::TOP
            && program[def].params.iter().all(|&each| program[each].arity == 0)
            && program.level(body.expr, &mut |_| Level::Constant) <= Level::State
        {
            return self.call_routine(def, operands, home, banks, span);
        }
        self.inline(def, operands, home, span, |this, body| this.expr(body, banks))
    }

    pub(super) fn inline(
        &mut self,
        def: DefId,
        operands: &[Term],
        home: Env,
        span: Span,
        lower: impl FnOnce(&mut Self, Term) -> NodeId,
    ) -> NodeId {
        let def = &self.program[def];
        let locals = def.params.iter().zip(operands).map(|(&id, &each)| (id, self.argument(each))).collect();
        self.deeper(span, |this| {
            this.within(home, locals, &[], |this, env| lower(this, Term { expr: def.body, env }))
        })
    }

    pub(super) fn deeper(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        if self.depth >= DEEPEST_INLINING
            || self.fatal.is_some()
            || self.code.module.nodes().len() > 20 * INLINED_NODES
        {
            return self.failing(
                "The definitions here are nested too deeply, or expand to too much, to be evaluated.",
                None,
                span,
            );
        }
        self.depth += 1;
        let node = lower(self);
        self.depth -= 1;
        node
    }

    fn call_builtin(
        &mut self,
        operator: Operator,
        def: DefId,
        operands: &[Term],
        banks: Banks,
        span: Span,
    ) -> NodeId {
        let op = match operator {
            Operator::Set(kind) => return self.built(Query::InfiniteSet(kind), span),
            Operator::Unary(op) => Op::Unary(op, self.expr(operands[0], banks)),
            Operator::Binary(op) => {
                Op::Binary(op, self.expr(operands[0], banks), self.expr(operands[1], banks))
            }
            Operator::Flipped(op) => {
                let (second, first) = (self.expr(operands[1], banks), self.expr(operands[0], banks));
                return self.in_order(vec![first, second], span, |this, both| {
                    this.make(Op::Binary(op, both[1], both[0]), span)
                });
            }
            Operator::First => return self.expr(operands[0], banks),
            Operator::Definition => return self.definition_named(operands[0], banks, span),
            Operator::Unsupported(why) => return self.failing(why, None, span),
            Operator::Builtin(builtin) => {
                let program = self.program;
                let operands = program[def].params.iter().zip(operands);
                let arguments: Vec<_> =
                    operands.map(|(&id, &each)| self.operand(each, program[id].arity, banks)).collect();
                let key = arguments.first().and_then(|first| self.constant_text(first.body));
                let is_level = (builtin.name, key) == ("TLCGet", Some("level"));
                let op = Op::Builtin(Box::new(self.host.specialised(builtin, key)), arguments.into());
                if is_level && banks.now != 0 {
                    Op::Binary(Binary::Add, self.make(op, span), self.immediate(Val::int(1), span))
                } else {
                    op
                }
            }
        };
        self.make(op, span)
    }

    /// An operand of a built-in operator.
    fn operand(&mut self, at: Term, arity: u32, banks: Banks) -> Argument {
        if arity == 0 {
            return Argument { parameters: Vec::new(), body: self.expr(at, banks) };
        }
        let parameters: Vec<_> = (0..arity).map(|_| self.code.new_slot()).collect();
        let values = parameters.iter().map(|&slot| self.node(Op::Slot(slot), self.span_of(at))).collect();
        self.loops += 1;
        let body = self.call_with_values(at, values, banks);
        self.loops -= 1;
        Argument { parameters, body }
    }

    /// An operator that is given as an argument, as a value: a function of the tuple of its own arguments.
    pub(super) fn closure_of(&mut self, at: Term, arity: u32, banks: Banks) -> NodeId {
        if let Some(closure) = self.argument(at).node(banks.now) {
            return closure;
        }
        let span = self.span_of(at);
        let domain = self.built(Query::InfiniteSet(ValueKind::Any), span);
        self.looping(Quantifier::Function, domain, Deferral::Always, span, |this, tuple| {
            let values = (1..=arity as i32).map(|index| this.component(tuple, index)).collect();
            this.call_with_values(at, values, banks)
        })
    }

    pub(super) fn call_closure(&mut self, closure: NodeId, values: Vec<NodeId>, span: Span) -> NodeId {
        let tuple = self.make(Op::Table(None, values), span);
        self.make(Op::Binary(Binary::Apply, closure, tuple), span)
    }

    /// Applies an operator that is given as an argument.
    fn call_with_values(&mut self, at: Term, values: Vec<NodeId>, banks: Banks) -> NodeId {
        let (program, span) = (self.program, self.span_of(at));
        let (def, home) = match self.argument(at) {
            Binding::Operator(def, home) => (def, home),
            other if let Some(closure) = other.node(banks.now) => {
                return self.call_closure(closure, values, span);
            }
            _ => return self.expr(at, banks),
        };
        match (self.operator(def), &values[..]) {
            (Some(Operator::Unary(op)), [a]) => self.make(Op::Unary(op, *a), span),
            (Some(Operator::Binary(op)), [a, b]) | (Some(Operator::Flipped(op)), [b, a]) => {
                self.make(Op::Binary(op, *a, *b), span)
            }
            (Some(Operator::Builtin(builtin)), _) => {
                let arguments = values.into_iter().map(|body| Argument { parameters: Vec::new(), body });
                self.make(Op::Builtin(Box::new(builtin), arguments.collect()), span)
            }
            (Some(Operator::First), [first, ..]) => *first,
            _ if self.is_recursive(def, home) => {
                self.call_routine_with_values(def, values, home, banks, span)
            }
            _ => {
                let locals =
                    program[def].params.iter().copied().zip(values.into_iter().map(Binding::Value)).collect();
                self.deeper(span, |this| {
                    this.within(home, locals, &[], |this, env| {
                        this.expr(Term { expr: program[def].body, env }, banks)
                    })
                })
            }
        }
    }

    /// `TLCEvalDefinition(name)`
    fn definition_named(&mut self, name: Term, banks: Banks, span: Span) -> NodeId {
        let (program, name) = (self.program, self.expr(name, banks));
        let wanted = self.constant_text(name);
        match program
            .visible
            .iter()
            .find(|&&def| Some(&*program[def].name) == wanted && program[def].params.is_empty())
        {
            Some(&def) => self.call(def, &[], Env::TOP, banks, span),
            None => self.failing(
                "TLCEvalDefinition needs the name of a definition without parameters, as a constant string.",
                None,
                span,
            ),
        }
    }

    /// The text of a node that is a string which the program spells.
    fn constant_text(&self, node: NodeId) -> Option<&str> {
        let text = self.code.module.constant(node).filter(|text| text.is_string() && !text.is_object())?;
        Some(self.code.module.constants.texts().get(text.payload()))
    }
}
