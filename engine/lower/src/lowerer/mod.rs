//! The state of lowering, and the making of roots, nodes and constants.

mod behaviour;
mod binders;
mod by_name;
mod call;
mod environment;
mod expr;
mod inner_actions;
mod recursion;
mod scope;
mod simplify;
mod temporal;
mod terms;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use scope::{Env, Name, Scope, ScopeSlots};
use trawl_ir::{Code, NodeId, Op, Role, Root, Slot};
use trawl_model::{DefId, Program, TextId};
use trawl_syntax::Span;
use trawl_value::{ConstId, Constants, Failure, FailureKind, Val};

pub use self::behaviour::Parts;
pub use self::inner_actions::Branch;
pub use self::scope::Term;
pub use self::terms::{Reading, Terms};
use crate::host::{Attempt, Host, Query};

/// The memory that lowering has taken is counted after this many nodes.
const NODES_PER_COUNT: usize = 4096;

type Fallible<T> = Result<T, Box<Failure>>;

/// What a caller chooses about lowering.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Whether `\cdot` may be used.
    pub allow_cdot: bool,
    /// Whether to refuse the few formulas that TLC's own tests expect it to refuse, though they have a meaning.
    pub tlc_refusals: bool,
    /// Whether the configuration's SYMMETRY applies.
    pub use_symmetry: bool,
    /// Whether steps are named by their innermost action, and not as TLC names them.
    pub inner_actions: bool,
    /// Definitions that may be evaluated on request. Each becomes a root, in this order.
    pub extra: &'a [DefId],
    /// If given, these state predicates are the state atoms, and temporal properties are left out.
    pub atoms: Option<&'a [DefId]>,
}

/// Lowers all that the configuration names. The result has been through no pass.
pub fn lower<'p>(
    program: &'p Program,
    options: Options<'p>,
    constants: Constants,
    host: Box<dyn Host + Send + 'p>,
) -> Fallible<Code> {
    let mut lowerer = Lowerer::new(program, options, constants, host);
    let lowered = lowerer.roots();
    lowerer.fatal.map_or(lowered, Err)?;
    lowerer.code.module.roots.sort_by_key(|root| root.role);
    Ok(lowerer.code)
}

fn unusable(exit: u8, message: impl Into<String>, span: impl Into<Option<Span>>) -> Box<Failure> {
    Box::new(Failure::new(FailureKind::Config(exit), message, span))
}

fn tautology(span: Span) -> Box<Failure> {
    unusable(77, "Temporal formula is a tautology (its negation is unsatisfiable).", span)
}

/// Where variables are read from and assigned to. Each is the first slot of a bank, which has a slot for each variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Banks {
    now: Slot,
    next: Option<Slot>,
    /// The bank in which `=` and `\in` assign.
    target: Option<Slot>,
}

impl Banks {
    const STATE: Self = Self { now: 0, next: None, target: None };
    const INIT: Self = Self { target: Some(0), ..Self::STATE };
}

/// Where a lowered definition or argument can be used again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reuse {
    Anywhere,
    /// It has no primes and assigns nothing.
    InState(Slot),
    Only(Banks),
}

/// What has been lowered before.
#[derive(Default)]
struct Lowered {
    nodes: FxHashMap<(Env, Name, Reuse), NodeId>,
    cells: FxHashMap<(Env, Name, Banks), Slot>,
    routines: FxHashMap<recursion::Signature, u32>,
}

struct Lowerer<'p> {
    program: &'p Program,
    options: Options<'p>,
    host: Box<dyn Host + Send + 'p>,
    code: Code,
    scopes: Vec<Scope>,
    /// For the top level, and for the root that is being lowered.
    everywhere: Lowered,
    in_root: Lowered,
    /// The banks that are being assigned around the expression at hand.
    generating: Vec<Slot>,
    /// For each ENABLED around it that was written in an instance: its bank, and the instance's variables,
    /// which follow the root's in that bank.
    instance_banks: Vec<(Slot, &'p [DefId])>,
    /// Those of the scopes outside the root.
    root_slots: ScopeSlots,
    /// Parameters of routines whose values came from variables.
    stateful: FxHashSet<Slot>,
    /// The inner actions of the action that is being lowered, by number.
    inner_sites: Vec<inner_actions::Site>,
    /// Constant nodes that took too long to fold.
    too_slow: FxHashSet<NodeId>,
    recursive: FxHashMap<DefId, bool>,
    mentions: FxHashMap<DefId, Arc<[DefId]>>,
    /// Each recursive function, with the slot of the point at which it is being evaluated.
    points: Vec<(DefId, Slot)>,
    /// Goes up whenever such a function is applied to that very point.
    circular: u64,
    /// How many loops are around the expression at hand.
    loops: u32,
    /// How many calls are being inlined.
    depth: u32,
    /// How many routines are being lowered.
    open_routines: u32,
    /// Goes up whenever the next state is referred to.
    primes: u64,
    attempts: u64,
    /// A shortage of memory. Once there is one, nothing more is inlined.
    fatal: Option<Box<Failure>>,
}

impl<'p> Lowerer<'p> {
    fn new(
        program: &'p Program,
        options: Options<'p>,
        constants: Constants,
        host: Box<dyn Host + Send + 'p>,
    ) -> Self {
        Self {
            program,
            options,
            host,
            code: Code::new(
                program.variables.iter().map(|variable| variable.name.clone()).collect(),
                constants,
            ),
            scopes: vec![Scope::default()],
            everywhere: Lowered::default(),
            in_root: Lowered::default(),
            generating: Vec::new(),
            instance_banks: Vec::new(),
            root_slots: ScopeSlots::default(),
            stateful: FxHashSet::default(),
            inner_sites: Vec::new(),
            too_slow: FxHashSet::default(),
            recursive: FxHashMap::default(),
            mentions: FxHashMap::default(),
            points: Vec::new(),
            circular: 0,
            loops: 0,
            depth: 0,
            open_routines: 0,
            primes: 0,
            attempts: 0,
            fatal: None,
        }
    }

    fn roots(&mut self) -> Fallible<()> {
        let (program, checks, options, step) =
            (self.program, &self.program.checks, self.options, self.step_banks());
        for &assumption in &program.assumptions {
            let node = self.root(Term::top(assumption), Banks::STATE);
            self.add_root(
                Role::Assumption,
                &program.sources.locate(program[assumption].span).to_string(),
                node,
            );
        }
        self.behaviour(options.atoms.is_none())?;
        let symmetry = checks.symmetry.filter(|_| options.use_symmetry);
        for (role, defs, banks) in [
            (Role::StateAtom, options.atoms.unwrap_or_default(), Banks::STATE),
            (Role::Postcondition, &checks.postconditions[..], Banks::STATE),
            (Role::Periodic, checks.periodic.as_slice(), Banks::STATE),
            (Role::Extra, options.extra, step),
            (Role::Alias, checks.alias.as_slice(), step),
            (Role::Symmetry, symmetry.as_slice(), Banks::STATE),
        ] {
            defs.iter().for_each(|&def| self.add_definition(role, def, banks));
        }
        Ok(())
    }

    /// An invariant or constraint gets a root for each conjunct, so that a search can skip some.
    fn add_root(&mut self, role: Role, name: &str, node: NodeId) {
        let nodes = match &self.code[node].op {
            Op::And(all) if matches!(role, Role::Invariant | Role::Constraint) => all.clone(),
            _ => vec![node],
        };
        self.code.module.roots.extend(nodes.into_iter().map(|node| Root {
            role,
            name: name.to_owned(),
            node,
        }));
    }

    fn add_definition(&mut self, role: Role, def: DefId, banks: Banks) {
        let node = self.definition(def, banks);
        self.add_root(role, &self.program[def].name, node);
    }

    fn bank(&self, first: Slot) -> Range<Slot> {
        let further =
            self.instance_banks.iter().find(|(bank, _)| *bank == first).map_or(0, |(_, defs)| defs.len());
        first..first + (self.program.variables.len() + further) as u32
    }

    /// Whether the definition is what an instance's variable stands for, which must not be looked through here.
    fn is_instance_variable(&self, def: DefId) -> bool {
        self.instance_banks.iter().any(|(_, defs)| defs.contains(&def))
    }

    /// For a formula about two whole states.
    fn step_banks(&self) -> Banks {
        Banks { next: Some(self.bank(0).end), ..Banks::STATE }
    }

    fn action_banks(&self) -> Banks {
        Banks { target: self.step_banks().next, ..self.step_banks() }
    }

    /// Lowers something that is evaluated on its own.
    fn root_with(&mut self, banks: Banks, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        self.generating = banks.target.into_iter().collect();
        let node = lower(self);
        self.in_root = Lowered::default();
        let slots = std::mem::take(&mut self.root_slots);
        self.preparing(slots, node)
    }

    fn root(&mut self, term: Term, banks: Banks) -> NodeId {
        self.root_with(banks, |this| this.expr(term, banks))
    }

    /// A definition of the top level that has no parameters.
    fn definition(&mut self, def: DefId, banks: Banks) -> NodeId {
        self.root_with(banks, |this| this.call(def, &[], Env::TOP, banks, this.program[def].span))
    }

    /// The value of a state predicate, if it folds to one.
    fn constant_root(&mut self, term: Term) -> Option<ConstId> {
        let node = self.root(term, Banks::STATE);
        self.code.module.constant_id(node)
    }

    fn attempt(&mut self, fuel: u64) -> Attempt {
        self.attempts += 1;
        Attempt { fuel, number: self.attempts }
    }

    /// Has the host evaluate something now.
    fn fold(&mut self, query: Query<'_>, fuel: u64) -> Fallible<ConstId> {
        let attempt = self.attempt(fuel);
        self.host.fold(&self.code, query, attempt).map(|value| self.code.module.constants.add(value))
    }

    fn built(&mut self, query: Query<'_>, span: Span) -> NodeId {
        match self.fold(query, u64::MAX) {
            Ok(value) => self.constant(value, span),
            Err(failure) => self.node(Op::Fail(failure), span),
        }
    }

    /// A node as it is, where [`Self::make`] would simplify it.
    fn node(&mut self, op: Op, span: Span) -> NodeId {
        if self.code.module.nodes().len() % NODES_PER_COUNT == NODES_PER_COUNT - 1 && self.fatal.is_none() {
            self.fatal = self.host.count_memory(&self.code).err();
        }
        self.code.add(op, span)
    }

    fn constant(&mut self, value: ConstId, span: Span) -> NodeId {
        self.node(Op::Const(value), span)
    }

    fn immediate(&mut self, value: Val<'_>, span: Span) -> NodeId {
        let value = self.code.module.constants.add_immediate(value);
        self.constant(value, span)
    }

    fn is(&self, node: NodeId, value: ConstId) -> bool {
        self.code.module.constant_id(node) == Some(value)
    }

    fn string(&self, text: TextId) -> Val<'static> {
        self.code
            .module
            .constants
            .texts()
            .string(&self.program[text])
            .expect("every text of the program has a rank")
    }

    /// A node that is an error once it is reached.
    fn failing(&mut self, message: impl Into<String>, help: Option<&str>, span: Span) -> NodeId {
        let failure = Failure { help: help.map(str::to_owned), span: Some(span), ..Failure::error(message) };
        self.node(Op::Fail(Box::new(failure)), span)
    }
}
