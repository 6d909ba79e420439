//! A formula as a list of conjuncts, each with the point from which it can be tested.

use rustc_hash::{FxHashMap, FxHashSet};
use trawl_interp::Machine;
use trawl_ir::{Binary, Code, NodeId, Op, Quantifier, Shape, Slot, Unary};
use trawl_syntax::Span;
use trawl_value::{ConstId, ValueKind};

/// A test is cut into this many parts at most.
const MOST_PARTS: usize = 128;
/// How many of its nodes are looked at for that.
const MOST_VISITS: u32 = 4096;
/// Threads divide the first set by which there are about this many candidates, into about as many blocks.
pub const BLOCKS: u64 = 1024;

/// What a conjunct needs of the formula around it.
#[derive(Clone, Copy)]
pub enum Scope {
    /// A `Let` or a `Bind`.
    Enter(NodeId),
    /// One round of `\A`: its slot, its constant set, and the element's position.
    Element(Slot, ConstId, usize),
    /// The left side of an implication.
    Given(NodeId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Gives the slot each element of the node's value.
    Each(Slot),
    /// Gives the slot the node's value.
    Set(Slot),
    /// Goes on if the node has this value.
    Test(bool),
    /// Leaves the node to the interpreter, since it may assign or hold in several ways.
    Solve,
}

#[derive(Clone)]
pub struct Conjunct {
    pub form: Form,
    pub node: NodeId,
    pub span: Span,
    /// Outermost first.
    pub scope: Vec<Scope>,
    reads: Vec<Slot>,
    /// The slots to which it may give a value.
    binds: Vec<Slot>,
    /// How many conjuncts must have run before it can. Only a pure test can run ahead of its place.
    ready: usize,
    /// Whether it does the same without the conjuncts that bind nothing that it reads.
    is_separable: bool,
}

impl Conjunct {
    pub fn can_run_after(&self, at: usize) -> bool {
        self.form == Form::Test(true) && self.is_separable && self.ready <= at + 1
    }

    fn branches(&self) -> bool {
        matches!(self.form, Form::Each(_) | Form::Solve)
    }
}

pub struct Plan {
    pub span: Span,
    pub conjuncts: Vec<Conjunct>,
    /// The last conjunct that may have several solutions. Testing early pays only before it.
    pub last_branch: usize,
    /// The conjunct whose set the threads divide, and a guess of how often it is reached.
    pub split: Option<(usize, u64)>,
}

impl Plan {
    /// The solutions of an initial predicate.
    pub fn of_initial(machine: &Machine<'_>, node: NodeId) -> Self {
        let mut planner = Planner::new(machine.env.code);
        planner.generate(node, &[]);
        Self::new(machine, node, planner.conjuncts)
    }

    /// The witnesses of `\E` if `wanted`, and else the counterexamples of any formula.
    pub fn of_witnesses(machine: &Machine<'_>, root: NodeId, wanted: bool) -> Self {
        let (code, quantifier) =
            (machine.env.code, if wanted { Quantifier::Exists } else { Quantifier::Forall });
        let (mut planner, mut scope, mut node) = (Planner::new(code), Vec::new(), root);
        loop {
            node = match &code[node].op {
                Op::Memo(memo) => memo.body,
                Op::Let(_, body) => {
                    scope.push(Scope::Enter(node));
                    *body
                }
                Op::Loop(each) if each.quantifier == quantifier => {
                    planner.push(Form::Each(each.slot), each.domain, node, &scope);
                    each.body
                }
                _ => break,
            };
        }
        planner.push(Form::Test(wanted), node, node, &scope);
        Self::new(machine, root, planner.conjuncts)
    }

    fn new(machine: &Machine<'_>, root: NodeId, conjuncts: Vec<Conjunct>) -> Self {
        let (code, mut split, mut candidates) = (machine.env.code, None, 1u64);
        for (at, each) in conjuncts.iter().enumerate().filter(|(_, each)| matches!(each.form, Form::Each(_)))
        {
            if candidates < BLOCKS {
                split = Some((at, candidates));
                let size = code.module.constant(each.node).and_then(|set| machine.size_bound(set));
                candidates = candidates.saturating_mul(size.unwrap_or_else(|| guess_size(code, each.node)));
            }
        }
        let last_branch = conjuncts.iter().rposition(Conjunct::branches).unwrap_or(0);
        Self { span: code[root].span, conjuncts, last_branch, split }
    }

    /// Whether a later test could run before this conjunct, if this one were known never to fail.
    pub fn is_in_the_way(&self, at: usize) -> bool {
        let bound = self.conjuncts[at].ready.min(self.last_branch + 1);
        let bound =
            bound + usize::from(at <= self.last_branch && !matches!(self.conjuncts[at].form, Form::Test(_)));
        self.conjuncts.iter().enumerate().skip(at + 1).any(|(own, later)| later.ready < bound.min(own))
    }

    /// A list of conjuncts that ends in this one, and meets every input that this one can get in the whole plan.
    /// `None` if there is no shorter search than the whole.
    pub fn projection(&self, target: usize) -> Option<Vec<usize>> {
        let all = &self.conjuncts;
        let (mut needed, mut order) = (FxHashSet::from_iter(&all[target].reads), vec![target]);
        for at in (0..target).rev() {
            if all[at].binds.iter().any(|slot| needed.contains(slot)) {
                needed.extend(&all[at].reads);
                order.push(at);
            }
        }
        let leaves_out = (0..=self.last_branch).any(|at| all[at].branches() && !order.contains(&at));
        if !order.iter().all(|&at| all[at].is_separable) || !(leaves_out || all[target].branches()) {
            return None;
        }
        // Earlier tests hold wherever the target is reached, so those that can be run narrow the search.
        let is_bound =
            |slot: &Slot| needed.contains(slot) || !all.iter().any(|each| each.binds.contains(slot));
        let narrows = |&at: &usize| {
            matches!(all[at].form, Form::Test(_))
                && all[at].is_separable
                && all[at].reads.iter().all(is_bound)
        };
        order.extend((0..target).filter(narrows));
        order.sort_by_key(|&at| {
            (if at == target { usize::MAX } else { all[at].ready }, all[at].ready == at, at)
        });
        Some(order)
    }
}

fn guess_size(code: &Code, set: NodeId) -> u64 {
    match &code[set].op {
        Op::Memo(memo) => guess_size(code, memo.body),
        Op::Unary(Unary::Subsets | Unary::Product, _) | Op::Binary(Binary::Functions, ..) | Op::Loop(_) => {
            BLOCKS
        }
        _ => 8,
    }
}

struct Planner<'c> {
    code: &'c Code,
    conjuncts: Vec<Conjunct>,
    /// For each slot that is sure to have a value by now: how many conjuncts it takes to give it one.
    settled: FxHashMap<Slot, usize>,
    /// The variables that may have a value by now.
    touched: FxHashSet<Slot>,
    visits: u32,
}

impl<'c> Planner<'c> {
    fn new(code: &'c Code) -> Self {
        Self {
            code,
            conjuncts: Vec::new(),
            settled: FxHashMap::default(),
            touched: FxHashSet::default(),
            visits: 0,
        }
    }

    fn variables(&self) -> std::ops::Range<Slot> {
        0..self.code.module.next_state().start
    }

    fn is_complete(&self) -> bool {
        self.variables().all(|variable| self.settled.contains_key(&variable))
    }

    /// Follows a formula as the interpreter would.
    fn generate(&mut self, node: NodeId, scope: &[Scope]) {
        let code = self.code;
        let has_open_variable = self.touched.len() < self.variables().len();
        match code[node].op {
            _ if code[node].shape == Shape::Test || self.is_complete() => {
                self.visits = 0;
                for (part, inner) in self.parts(node) {
                    self.push(Form::Test(true), part, part, &[scope, &inner].concat());
                }
            }
            _ if code[node].shape == Shape::Branches => self.push(Form::Solve, node, node, scope),
            Op::And(ref all) => all.iter().for_each(|&each| self.generate(each, scope)),
            Op::Let(_, body) => self.generate(body, &[scope, &[Scope::Enter(node)]].concat()),
            Op::Bind(slot, value, body) => {
                self.push(Form::Set(slot), value, node, scope);
                self.generate(body, scope);
            }
            Op::Loop(ref each) if each.quantifier == Quantifier::Exists && has_open_variable => {
                self.push(Form::Each(each.slot), each.domain, node, scope);
                self.generate(each.body, scope);
            }
            Op::Assign { variable, .. } | Op::Pick(variable, _) if self.settled.contains_key(&variable) => {
                self.push(Form::Test(true), node, node, scope)
            }
            Op::Assign { variable, value, .. } if !self.touched.contains(&variable) => {
                self.push(Form::Set(variable), value, node, scope)
            }
            Op::Pick(variable, set) if !self.touched.contains(&variable) => {
                self.push(Form::Each(variable), set, node, scope)
            }
            _ => self.push(Form::Solve, node, node, scope),
        }
    }

    /// The variables that have a value after every solution of a formula.
    fn surely_assigned(&self, node: NodeId) -> Vec<Slot> {
        let in_all = |arms: &[NodeId]| {
            let each = arms.iter().map(|&arm| self.surely_assigned(arm));
            each.reduce(|a, b| a.into_iter().filter(|slot| b.contains(slot)).collect()).unwrap_or_default()
        };
        match self.code[node].op {
            _ if self.code[node].shape != Shape::Generates => Vec::new(),
            Op::Assign { variable, .. } | Op::Pick(variable, _) => vec![variable],
            Op::And(ref all) => all.iter().flat_map(|&each| self.surely_assigned(each)).collect(),
            Op::Or(ref all) => in_all(all),
            Op::If(_, yes, no) => in_all(&[yes, no]),
            Op::Let(_, body) | Op::Bind(_, _, body) => self.surely_assigned(body),
            Op::Loop(ref each) if each.quantifier == Quantifier::Exists => self.surely_assigned(each.body),
            _ => Vec::new(),
        }
    }

    fn reads(&self, node: NodeId, scope: &[Scope]) -> Vec<Slot> {
        let read_by = |part: &Scope| match *part {
            Scope::Enter(node) if let Op::Bind(_, value, _) = self.code[node].op => Some(value),
            Scope::Given(condition) => Some(condition),
            _ => None,
        };
        scope
            .iter()
            .filter_map(read_by)
            .chain([node])
            .flat_map(|each| self.code.footprint(each).slots())
            .collect()
    }

    /// How many conjuncts it takes to give these slots their values.
    fn ready(&self, reads: &[Slot]) -> usize {
        let unsettled = |slot| if self.variables().contains(slot) { self.conjuncts.len() } else { 0 };
        reads
            .iter()
            .map(|slot| self.settled.get(slot).copied().unwrap_or_else(|| unsettled(slot)))
            .max()
            .unwrap_or(0)
    }

    /// `whole` is the node that an error's stack names.
    fn push(&mut self, form: Form, node: NodeId, whole: NodeId, scope: &[Scope]) {
        let (code, at, reads) = (self.code, self.conjuncts.len(), self.reads(node, scope));
        let (binds, settled) = match form {
            Form::Each(slot) | Form::Set(slot) => (vec![slot], vec![slot]),
            Form::Test(_) => Default::default(),
            Form::Solve => {
                let written = code.footprint(node).writes.iter().map(|path| path.root);
                (
                    written.filter(|slot| !self.settled.contains_key(slot)).collect(),
                    self.surely_assigned(node),
                )
            }
        };
        let ready = if form == Form::Test(true) && code.is_pure(node) { self.ready(&reads) } else { at };
        let variables = self.variables();
        self.touched.extend(binds.iter().filter(|slot| variables.contains(slot)));
        for slot in settled {
            self.settled.entry(slot).or_insert(at + 1);
        }
        // The interpreter treats a formula differently once it has given the last variable a value.
        let is_separable =
            code.is_pure(node) && (form != Form::Solve || self.touched.len() < variables.len());
        let (span, scope) = (code[whole].span, scope.to_vec());
        self.conjuncts.push(Conjunct { form, node, span, scope, reads, binds, ready, is_separable });
    }

    /// Cuts a test into the parts that are evaluated one after another, if some of them are ready sooner than it.
    fn parts(&mut self, node: NodeId) -> Vec<(NodeId, Vec<Scope>)> {
        let code = self.code;
        let within = |scope: Scope, parts: &[(NodeId, Vec<Scope>)]| -> Vec<_> {
            parts.iter().map(|(part, inner)| (*part, [&[scope][..], inner].concat())).collect()
        };
        self.visits += 1;
        let parts = match code[node].op {
            _ if self.visits > MOST_VISITS || !code.is_pure(node) => Vec::new(),
            Op::And(ref all) => all.iter().flat_map(|&each| self.parts(each)).collect(),
            Op::Memo(ref memo) => self.parts(memo.body),
            Op::Let(_, body) | Op::Bind(_, _, body) => within(Scope::Enter(node), &self.parts(body)),
            Op::If(condition, yes, no) if code.module.constant_id(no) == Some(ConstId::TRUE) => {
                within(Scope::Given(condition), &self.parts(yes))
            }
            Op::Loop(ref each)
                if each.quantifier == Quantifier::Forall
                    && let Some(set) = code.module.constant_id(each.domain)
                    && code.module.constants.get(set).kind() == ValueKind::Set =>
            {
                let (body, rounds) = (self.parts(each.body), code.module.constants.get(set).items().len());
                let rounds = if rounds * body.len() <= MOST_PARTS { rounds } else { 0 };
                (0..rounds).flat_map(|at| within(Scope::Element(each.slot, set, at), &body)).collect()
            }
            _ => Vec::new(),
        };
        let whole = self.ready(&self.reads(node, &[]));
        let gains = parts.iter().any(|(part, scope)| self.ready(&self.reads(*part, scope)) < whole);
        if gains && parts.len() <= MOST_PARTS { parts } else { vec![(node, Vec::new())] }
    }
}
