//! The predicates of temporal formulas, and their numbers. A recorded state graph depends on those.

use rustc_hash::FxHashMap;
use trawl_ir::{Argument, Binary, NodeId, Op, Operator, Role, Slot, Temporal, Unary};
use trawl_model::Level;
use trawl_value::{ConstId, Val};

use super::Translation;
use crate::lowerer::scope::Term;
use crate::lowerer::{Banks, Lowerer};

/// An operation without its operands, if it binds nothing.
#[derive(PartialEq, Eq, Hash)]
enum Head {
    Const(ConstId),
    Slot(Slot),
    Unary(Unary),
    Binary(Binary),
    Table(Option<ConstId>),
    And,
    Or,
    If,
    Set,
}

#[derive(Default)]
pub(super) struct Atoms {
    numbers: FxHashMap<(Role, NodeId), u32>,
    /// By number: the state atoms, and the step atoms.
    nodes: [Vec<NodeId>; 2],
    /// Value numbering: each node's first equal, and each operation's on such operands.
    equals: FxHashMap<NodeId, NodeId>,
    operations: FxHashMap<(Head, Vec<NodeId>), NodeId>,
    /// For an atom that is false where it has no value: its form that is true there.
    twins: FxHashMap<(Role, u32), NodeId>,
}

impl Atoms {
    pub fn node(&self, role: Role, atom: u32) -> NodeId {
        self.nodes[usize::from(role == Role::StepAtom)][atom as usize]
    }
}

impl Lowerer<'_> {
    /// A formula without temporal operators.
    pub(super) fn predicate(&mut self, at: Term, level: Level, known: &mut Translation) -> Temporal {
        let (role, banks) = match level {
            Level::Action => (Role::StepAtom, self.step_banks()),
            _ => (Role::StateAtom, Banks::STATE),
        };
        let mut node = self.root(at, banks);
        let is_constant = level == Level::Constant && self.code.module.is_boolean(node);
        if let Some(truth) = self.code.module.constant_id(node).filter(|_| is_constant) {
            return Temporal::Constant(truth == ConstId::TRUE);
        }
        let mut twin = None;
        if !known.members.is_empty() {
            let [no, yes] = [false, true].map(|truth| self.immediate(Val::bool(truth), self.span_of(at)));
            (twin, node) = (Some(self.excused(node, yes, known)), self.excused(node, no, known));
        }
        let atom = self.atom(role, node, known);
        known.atoms.twins.extend(twin.map(|twin| ((role, atom), twin)));
        if role == Role::StepAtom { Temporal::Step(atom) } else { Temporal::State(atom) }
    }

    /// The number of the atom that a node is. Instances of a quantifier often have atoms in common.
    pub(super) fn atom(&mut self, role: Role, node: NodeId, known: &mut Translation) -> u32 {
        let atoms = &mut known.atoms;
        let key = if self.host.has_format_1_atoms() { node } else { self.first_equal(node, atoms) };
        let nodes = &mut atoms.nodes[usize::from(role == Role::StepAtom)];
        *atoms.numbers.entry((role, key)).or_insert_with(|| {
            self.add_root(role, "", node);
            nodes.push(node);
            nodes.len() as u32 - 1
        })
    }

    fn first_equal(&self, node: NodeId, atoms: &mut Atoms) -> NodeId {
        if let Some(first) = atoms.equals.get(&node) {
            return *first;
        }
        let op = &self.code[node].op;
        let head = match *op {
            _ if !self.code.is_pure(node) => return node,
            Op::Let(_, body) | Op::Lazy(_, body) => return self.first_equal(body, atoms),
            Op::Const(value) => Head::Const(value),
            Op::Slot(slot) => Head::Slot(slot),
            Op::Unary(op, _) => Head::Unary(op),
            Op::Binary(op, ..) => Head::Binary(op),
            Op::Table(keys, _) => Head::Table(keys),
            Op::And(_) => Head::And,
            Op::Or(_) => Head::Or,
            Op::If(..) => Head::If,
            Op::Set(_) => Head::Set,
            _ => return node,
        };
        let operands = op.operands().into_iter().map(|operand| self.first_equal(operand, atoms)).collect();
        let first = *atoms.operations.entry((head, operands)).or_insert(node);
        atoms.equals.insert(node, first);
        first
    }

    /// `node`, or `otherwise` where that fails.
    pub(super) fn or_else(&mut self, node: NodeId, otherwise: NodeId) -> NodeId {
        let Some(Operator::Builtin(builtin)) = self.host.operator("TLCExt", "_OrElse", 2) else {
            unreachable!("the library has this operator")
        };
        let arguments = [node, otherwise].map(|body| Argument { parameters: Vec::new(), body });
        self.make(Op::Builtin(Box::new(builtin), arguments.into()), self.code[node].span)
    }

    /// In `\A r \in DOMAIN f : <>(f[r] = 1)`, the predicate is evaluated in states that lack `r` too. Only in such
    /// a state may it fail, and it is then `otherwise`.
    pub(super) fn excused(&mut self, node: NodeId, otherwise: NodeId, known: &Translation) -> NodeId {
        if known.members.is_empty() {
            return node;
        }
        let members = known.members.iter().map(|atom| known.atoms.node(Role::StateAtom, *atom)).collect();
        let span = self.code[node].span;
        let (is_member, lenient) = (self.make(Op::And(members), span), self.or_else(node, otherwise));
        self.make(Op::If(is_member, node, lenient), span)
    }

    /// Makes a predicate without a value count against the check, so that no pass rests on one. The check is
    /// helped by the formula's being true if `helps`, and else by its being false.
    pub(super) fn doubt_undefined(&mut self, formula: &mut Temporal, helps: bool, known: &mut Translation) {
        let (role, atom) = match formula {
            Temporal::State(atom) => (Role::StateAtom, atom),
            Temporal::Step(atom) => (Role::StepAtom, atom),
            Temporal::Constant(_) | Temporal::Fair(_) => return,
            Temporal::Not(inner) => return self.doubt_undefined(inner, !helps, known),
            Temporal::Always(inner) | Temporal::Eventually(inner) => {
                return self.doubt_undefined(inner, helps, known);
            }
            Temporal::And(all) | Temporal::Or(all) => {
                return all.iter_mut().for_each(|each| self.doubt_undefined(each, helps, known));
            }
        };
        if let Some(&twin) = known.atoms.twins.get(&(role, *atom)).filter(|_| !helps) {
            *atom = self.atom(role, twin, known);
        }
    }
}
