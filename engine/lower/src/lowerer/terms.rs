//! Lowering on demand, for a caller that walks the source itself and wants the values of expressions in it.

use rustc_hash::FxHashMap;
use trawl_ir::{Code, NodeId, Op, Slot};
use trawl_model::{Builtin, DefId, ExprKind, Level, Program};
use trawl_value::Constants;

use super::behaviour::Parts;
use super::inner_actions::Branch;
use super::scope::Term;
use super::{Banks, Lowerer, Options};
use crate::host::Host;

/// What to make of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    /// Its value, given a state and the next.
    Value,
    /// Its value under a prime.
    Primed,
    /// As an action, which assigns the next state's variables that have no value yet.
    Action,
    /// Of `WF_v(A)` or `SF_v(A)`: `ENABLED <<A>>_v`.
    Enabled,
    /// Of the same: `<<A>>_v`.
    Taken,
}

/// A program's expressions with their scopes. Asking twice gives the same answer and adds nothing, so the code
/// grows with the source that is visited and not with the number of visits.
pub struct Terms<'p> {
    lowerer: Lowerer<'p>,
    unfolded: FxHashMap<Term, Option<Term>>,
    bound: FxHashMap<Term, (Term, Vec<Slot>)>,
    nodes: FxHashMap<(Term, Reading), NodeId>,
}

impl<'p> Terms<'p> {
    /// Lowers nothing yet.
    pub fn new(
        program: &'p Program,
        options: Options<'p>,
        constants: Constants,
        host: Box<dyn Host + Send + 'p>,
    ) -> Self {
        let (unfolded, bound, nodes) = Default::default();
        Self { lowerer: Lowerer::new(program, options, constants, host), unfolded, bound, nodes }
    }

    /// What has been lowered so far. It has been through no pass.
    pub fn code(&self) -> &Code {
        &self.lowerer.code
    }

    /// Its constants, to add values to.
    pub fn constants(&mut self) -> &mut Constants {
        &mut self.lowerer.code.module.constants
    }

    /// The parts of the behaviour that the configuration names.
    pub fn behaviour(&mut self) -> Parts {
        self.lowerer.parts().unwrap_or_default()
    }

    /// Every way from a next-state relation, which `def` may name, down to the name of a step.
    pub fn branches(&mut self, next: Term, def: Option<DefId>) -> Vec<Branch> {
        self.lowerer.branches(next, def)
    }

    /// Bound names count as constants.
    pub fn level(&self, at: Term) -> Level {
        self.lowerer.level(at)
    }

    /// The definition that an expression calls.
    pub fn callee(&self, at: Term) -> Option<DefId> {
        self.lowerer.callee(at).map(|(def, _)| def)
    }

    /// Looks through a LET, a parameter or a call, but not into what is built in or recursive.
    pub fn unfold(&mut self, at: Term) -> Option<Term> {
        *self.unfolded.entry(at).or_insert_with(|| self.lowerer.unfold(at).map(|inner| inner.term))
    }

    /// The body of an expression that binds names, and the slot from which it reads each binder's element.
    pub fn bind(&mut self, at: Term) -> Option<(Term, Vec<Slot>)> {
        let lowerer = &mut self.lowerer;
        let ((binders, body), span) = (lowerer.program[at.expr].kind.binding()?, lowerer.span_of(at));
        let open = || {
            let slots: Vec<_> = binders.iter().map(|_| lowerer.code.new_slot()).collect();
            let nodes = slots.iter().map(|&slot| lowerer.node(Op::Slot(slot), span)).collect();
            (Term { expr: body, env: lowerer.bound_to(binders, nodes, at.env) }, slots)
        };
        Some(self.bound.entry(at).or_insert_with(open).clone())
    }

    /// A node that reads only variables and the slots that [`Self::bind`] gave.
    pub fn node(&mut self, at: Term, reading: Reading) -> NodeId {
        let lowerer = &mut self.lowerer;
        let (step, span) = (lowerer.step_banks(), lowerer.span_of(at));
        let angle = |this: &mut Lowerer, banks| match &this.program[at.expr].kind {
            ExprKind::Builtin(Builtin::WeakFair | Builtin::StrongFair, operands) => {
                this.angle(at.with(operands[0]), at.with(operands[1]), banks, span)
            }
            _ => this.failing("This is no fairness condition.", None, span),
        };
        *self.nodes.entry((at, reading)).or_insert_with(|| match reading {
            Reading::Value => lowerer.root(at, step),
            Reading::Primed => lowerer.root(at, Banks { now: lowerer.bank(0).end, ..Banks::STATE }),
            Reading::Action => lowerer.root(at, lowerer.action_banks()),
            Reading::Enabled => lowerer.root_with(Banks::STATE, |this| this.enabled(at, Banks::STATE, angle)),
            Reading::Taken => lowerer.root_with(step, |this| angle(this, step)),
        })
    }
}
