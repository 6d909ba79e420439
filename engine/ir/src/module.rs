//! A whole program: its nodes, the tables that they refer to, and the roots that a search evaluates.

use std::collections::BTreeMap;
use std::ops::{Index, Range};
use std::sync::Arc;

use trawl_syntax::Span;
use trawl_value::{ConstId, Constants, Val, Value};

use crate::node::{Binary, Node, NodeId, Op, Quantifier, Shape, Slot, Unary};
use crate::temporal::Temporal;

/// A lowered specification with its configuration.
pub struct Module {
    pub(crate) nodes: Vec<Node>,
    /// The values that nodes name.
    pub constants: Constants,
    /// The values of the constant definitions that were evaluated, by their numbers in the program.
    pub definitions: BTreeMap<u32, ConstId>,
    /// The names of the variables.
    pub variables: Vec<String>,
    /// What is evaluated on its own, sorted by role.
    pub roots: Vec<Root>,
    /// One for each root of the role [`Role::Action`]. `None` if there is no next-state relation.
    pub actions: Option<Vec<ActionInstance>>,
    /// An action with several inner actions binds this slot to the index of the one that it enters. No node reads it.
    pub action_slot: Option<Slot>,
    /// The conjuncts of the specification that are neither its initial predicate nor its next-state relation.
    pub assumed: Vec<Temporal>,
    /// The temporal properties, with their names.
    pub properties: Vec<(String, Temporal)>,
    /// `None` while it is being lowered.
    pub routines: Vec<Option<Routine>>,
    /// The slot and body of each loop whose value may be a closure.
    pub closures: Vec<(Slot, NodeId)>,
    /// The slots of [`Op::Lazy`], each with whether it may be read more than once.
    pub lazies: BTreeMap<Slot, bool>,
    /// The first slot of each set of variables that ENABLED or `\cdot` assigns.
    pub banks: Vec<Slot>,
    /// How many slots there are.
    pub slots: u32,
    /// How many sites of [`Op::Memo`] there are.
    pub memo_sites: u32,
    /// What each [`Op::Counted`] counts.
    pub probes: Vec<Probe>,
}

/// An expression that is evaluated on its own.
#[derive(Clone)]
pub struct Root {
    /// What it is for.
    pub role: Role,
    /// For messages. Empty if it has none.
    pub name: String,
    /// The expression.
    pub node: NodeId,
}

/// What a root is for. An invariant or constraint that is a conjunction has a root for each conjunct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs, reason = "most are keywords of the configuration")]
pub enum Role {
    Init,
    Action,
    Invariant,
    /// A conjunct of a property that is a state predicate.
    InitialProperty,
    /// A conjunct `[][A]_v` of a property.
    ActionProperty,
    Constraint,
    ActionConstraint,
    /// A state predicate in a temporal formula.
    StateAtom,
    /// An action in a temporal formula.
    StepAtom,
    View,
    Possible,
    Symmetry,
    Alias,
    Assumption,
    Postcondition,
    Periodic,
    /// A set that depends on the state, and that a temporal formula quantifies over in the first state.
    InitialRange,
    /// One that it quantifies over under a temporal operator, and so in any state.
    Range,
    /// A definition that the caller may ask for.
    Extra,
}

impl Role {
    /// Whether it is evaluated for state after state.
    pub fn is_hot(self) -> bool {
        (Self::Action..=Self::View).contains(&self)
    }
}

/// One of the actions into which the next-state relation is split.
#[derive(Clone)]
pub struct ActionInstance {
    /// How a trace shows it.
    pub label: ActionLabel,
    /// The bindings that its node is not specialised to.
    pub presets: Vec<(Slot, ConstId)>,
    /// The names that its steps have in place of `label`, if any.
    pub inner: Arc<[InnerAction]>,
}

/// A named action inside an instance, such as `A(m)` in `\E m \in msgs : A(m) \/ B(m)`.
#[derive(Clone)]
pub struct InnerAction {
    /// It lists no arguments, since they may depend on the state.
    pub label: ActionLabel,
    /// Whether there are arguments to work out for a step.
    pub has_parameters: bool,
}

/// The name and place of an action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActionLabel {
    /// The innermost definition that was unfolded, or `Action`.
    pub name: String,
    /// Its parameters and their values.
    pub arguments: Vec<(String, Value)>,
    /// The place of its body.
    pub span: Span,
    /// The place of the definition's name.
    pub definition: Option<Span>,
}

/// A recursive definition.
#[derive(Clone)]
pub struct Routine {
    /// The definition's name.
    pub name: String,
    /// The slots that are saved across a call. The parameters come first.
    pub frame: Range<Slot>,
    /// The slots that a call sets.
    pub parameters: Range<Slot>,
    /// Whether it shares no slot with a scope around it, variables aside.
    pub is_global: bool,
    /// Its value.
    pub body: NodeId,
}

/// An expression with a counter. Each comes after the one around it.
pub struct Probe {
    /// Its place.
    pub span: Span,
    /// What it is a part of.
    pub owner: Owner,
    /// The nearest probe around it.
    pub around: Option<u32>,
    /// The operations of one evaluation, without those under other probes.
    pub operations: u32,
}

/// What a counted expression is a part of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The initial predicate.
    Init,
    /// By the number of the first action that has it.
    Action(u32),
    /// An invariant, property or constraint. The name is empty for a part of a temporal formula.
    Check(String),
    /// A routine.
    Recursive,
}

impl Index<NodeId> for Module {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Module {
    pub(crate) fn new(variables: Vec<String>, constants: Constants) -> Self {
        Self {
            nodes: Vec::new(),
            constants,
            slots: 2 * variables.len() as u32,
            variables,
            definitions: BTreeMap::new(),
            roots: Vec::new(),
            actions: None,
            action_slot: None,
            assumed: Vec::new(),
            properties: Vec::new(),
            routines: Vec::new(),
            closures: Vec::new(),
            lazies: BTreeMap::new(),
            banks: Vec::new(),
            memo_sites: 0,
            probes: Vec::new(),
        }
    }

    /// All nodes, by index.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The indices of the roots that have this role.
    pub fn with_role(&self, role: Role) -> Range<usize> {
        self.roots.partition_point(|root| root.role < role)
            ..self.roots.partition_point(|root| root.role <= role)
    }

    /// The slots of the next state's variables.
    pub fn next_state(&self) -> Range<Slot> {
        self.variables.len() as u32..2 * self.variables.len() as u32
    }

    /// The variable that a slot holds, and the first slot of its bank.
    pub fn variable_at(&self, slot: Slot) -> Option<(&str, Slot)> {
        let mut banks = [0, self.next_state().start].into_iter().chain(self.banks.iter().copied());
        banks.find_map(|bank| Some((self.variables.get(slot.checked_sub(bank)? as usize)?.as_str(), bank)))
    }

    /// The constant that a node is, if it is one.
    pub fn constant_id(&self, node: NodeId) -> Option<ConstId> {
        if let Op::Const(id) = self[node].op { Some(id) } else { None }
    }

    /// That constant's value.
    pub fn constant(&self, node: NodeId) -> Option<Val<'_>> {
        self.constant_id(node).map(|id| self.constants.get(id))
    }

    /// For each node, how many times it is an operand of what the roots and routines reach, or is itself one.
    pub fn uses(&self) -> Vec<u32> {
        let mut uses = vec![0; self.nodes.len()];
        let bodies = self.routines.iter().flatten().map(|routine| routine.body);
        self.roots.iter().map(|root| root.node).chain(bodies).for_each(|node| uses[node.index()] += 1);
        for id in self.ids().rev() {
            if uses[id.index()] > 0 {
                self[id].op.operands().iter().for_each(|operand| uses[operand.index()] += 1);
            }
        }
        uses
    }

    /// Whether a node's value, if it has one, is a Boolean.
    pub fn is_boolean(&self, node: NodeId) -> bool {
        use Binary::{Equal, Equivalent, In, InDomain, Less, LessOrEqual, SubsetEq};
        match &self[node].op {
            Op::Const(id) => matches!(*id, ConstId::TRUE | ConstId::FALSE),
            Op::And(_) | Op::Or(_) | Op::Unary(Unary::Not, _) => true,
            Op::Assign { .. } | Op::Pick(..) | Op::Enabled(..) => true,
            Op::Binary(op, ..) => {
                matches!(op, Equal | Equivalent | In | InDomain | SubsetEq | Less | LessOrEqual)
            }
            Op::Loop(each) => matches!(each.quantifier, Quantifier::Forall | Quantifier::Exists),
            Op::If(_, a, b) => self.is_boolean(*a) && self.is_boolean(*b),
            Op::Let(_, body) | Op::Bind(_, _, body) => self.is_boolean(*body),
            _ => false,
        }
    }

    /// The least shape that an operation has, given its operands'. A call's depends on its routine.
    pub(crate) fn shape_of(&self, op: &Op) -> Shape {
        let most = |all: &[NodeId]| all.iter().map(|&each| self[each].shape).max().unwrap_or(Shape::Test);
        match op {
            Op::Assign { .. } | Op::Pick(..) | Op::Compose(..) => Shape::Generates,
            Op::Cell { .. } | Op::Thunk { .. } | Op::Force(_) => Shape::Generates,
            Op::And(all) => most(all),
            Op::Or(all) => most(all).max(Shape::Branches),
            Op::If(_, a, b) => most(&[*a, *b]),
            Op::Lazy(_, body) | Op::Let(_, body) | Op::Bind(_, _, body) | Op::Counted(_, body) => {
                most(&[*body])
            }
            Op::Memo(memo) => self[memo.body].shape,
            Op::Loop(each) if each.quantifier == Quantifier::Exists => {
                self[each.body].shape.max(Shape::Branches)
            }
            Op::Loop(each) if each.quantifier == Quantifier::Forall => self[each.body].shape,
            _ => Shape::Test,
        }
    }

    pub(crate) fn cost_of(&self, op: &Op) -> u32 {
        let own = match op {
            Op::Const(_) | Op::Slot(_) | Op::Lazy(..) | Op::Let(..) | Op::Bind(..) => 0,
            Op::Loop(each) => {
                let rounds =
                    self.constant(each.domain).map_or(6, |set| set.items().len().clamp(2, 1000) as u32);
                let builds = !matches!(each.quantifier, Quantifier::Forall | Quantifier::Exists);
                self[each.body].cost.saturating_add(if builds { 4 } else { 1 }).saturating_mul(rounds)
            }
            Op::Call { .. } | Op::Builtin(..) | Op::Unary(Unary::Union, _) => 40,
            Op::Binary(Binary::In | Binary::SubsetEq, _, set)
                if self.constant(*set).is_some_and(Val::is_symbolic) =>
            {
                30
            }
            Op::Binary(Binary::Cup | Binary::Cap | Binary::Minus | Binary::SubsetEq | Binary::Merge, ..) => {
                12
            }
            Op::Binary(Binary::Insert | Binary::Remove | Binary::Append | Binary::Concat, ..) => 6,
            Op::Except(..) | Op::Binary(Binary::In, ..) | Op::Unary(Unary::Tail, _) => 4,
            Op::Set(all) | Op::Table(_, all) => 2 + 2 * all.len() as u32,
            _ => 1,
        };
        op.operands().iter().fold(own, |sum, &operand| sum.saturating_add(self[operand].cost))
    }
}
