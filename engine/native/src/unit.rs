//! What the functions of one model share while they are compiled.

use cranelift_codegen::ir::{AbiParam, Signature, types::I64};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use trawl_ir::{Code, NodeId, Op, Shape};

use crate::domains::Domains;
use crate::job::Job;

/// Past this many nodes, the rest is left to the interpreter, which bounds the time of compiling.
const MOST_NODES: usize = 60_000;
/// A part of an interpreted node that costs less than this is not worth a function.
const LEAST_ISLAND: u32 = 2;

pub struct Unit<'m> {
    pub code: &'m Code,
    pub module: &'m mut JITModule,
    pub domains: Domains<'m>,
    uses: Vec<u32>,
    declared: FxHashMap<Job, FuncId>,
    /// Functions that are declared and not yet built.
    pub pending: Vec<(FuncId, Job)>,
    /// Functions that the interpreter is to call.
    pub islands: Vec<(FuncId, Job)>,
    /// The nodes that have been searched for those.
    searched: FxHashSet<(NodeId, bool)>,
    /// Whether every variable has a value in the current state.
    pub has_state: bool,
    /// Nodes compiled so far.
    pub nodes: usize,
    /// The instructions at which a function is full. Cranelift's memory grows with the size of a function.
    pub full: usize,
}

impl<'m> Unit<'m> {
    pub fn new(code: &'m Code, module: &'m mut JITModule, full: usize) -> Self {
        let (uses, (declared, pending, islands, searched)) = (code.module.uses(), Default::default());
        Self {
            code,
            module,
            domains: Domains::of(code, &uses),
            uses,
            declared,
            pending,
            islands,
            searched,
            has_state: true,
            nodes: 0,
            full,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.nodes >= MOST_NODES
    }

    pub fn is_shared(&self, node: NodeId) -> bool {
        self.uses[node.index()] > 1
    }

    pub fn signature(&self, parameters: usize) -> Signature {
        let mut signature = self.module.make_signature();
        signature.params = vec![AbiParam::new(I64); parameters];
        signature.returns.push(AbiParam::new(I64));
        signature
    }

    pub fn declare(&mut self, job: Job) -> FuncId {
        if let Some(id) = self.declared.get(&job) {
            return *id;
        }
        let signature = self.signature(if matches!(job, Job::Generate(..)) { 2 } else { 1 });
        let id = self.module.declare_anonymous_function(&signature).expect("it has no name to clash");
        self.declared.insert(job.clone(), id);
        self.pending.push((id, job));
        id
    }

    /// Declares a root as `job`, or else its parts. Work with effects must not be done twice, so it cannot be
    /// given up on, and stays with the interpreter.
    pub fn root(&mut self, node: NodeId, job: Option<Job>) -> Option<FuncId> {
        let root = job.filter(|_| !self.is_spent() && self.code.is_pure(node)).map(|job| self.declare(job));
        if root.is_none() {
            self.compile_within(node, true);
        }
        root
    }

    /// Of a node that the interpreter runs, declares the largest parts that native code can take.
    /// With `counts`, the interpreter may ask in how many ways they hold.
    pub fn compile_within(&mut self, node: NodeId, counts: bool) {
        if self.is_spent() || !self.searched.insert((node, counts)) {
            return;
        }
        let (code, counts) = (self.code, counts && self.code[node].shape != Shape::Test);
        code[node].op.operands().into_iter().for_each(|part| self.compile_part(part, counts));
        if let Op::Call { routine, .. } = code[node].op {
            code.module.routines[routine as usize]
                .iter()
                .for_each(|routine| self.compile_part(routine.body, counts));
        }
    }

    /// Declares a node that the interpreter evaluates whole, whatever its shape.
    pub fn compile_value(&mut self, node: NodeId) {
        if self.code.is_pure(node) && self.code[node].cost >= LEAST_ISLAND {
            let id = self.declare(Job::Value(node));
            self.islands.push((id, Job::Value(node)));
        } else {
            self.compile_within(node, false);
        }
    }

    /// Declares a part of what the interpreter runs, or else the largest parts of that.
    pub fn compile_part(&mut self, part: NodeId, counts: bool) {
        let node = &self.code[part];
        if node.shape == Shape::Generates || !self.code.is_pure(part) {
            self.compile_within(part, counts);
        } else if node.cost >= LEAST_ISLAND {
            let ways = (counts && node.shape == Shape::Branches).then_some(Job::Ways(part));
            for job in ways.into_iter().chain([Job::Value(part)]) {
                let id = self.declare(job.clone());
                self.islands.push((id, job));
            }
        }
    }
}
