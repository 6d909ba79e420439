//! Compiles a model's roots, and every function that they call, into executable memory.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex};

use cranelift_codegen::ir::{AbiParam, Signature, types::I64};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};
use rustc_hash::{FxHashMap, FxHashSet};
use trawl_eval::internal::{Accelerated, Compiled, NativeCode, Node, Op, Ref, Shape, VARIABLES, Worker};

use crate::action::{Progress, Rest, is_supported};
use crate::builder::Builder;
use crate::shapes::Shapes;

/// Roots past this many nodes are left to the interpreter, which bounds the time and memory of compiling.
const MOST_NODES: usize = 60_000;

/// A part of an interpreted node that costs less than this is not worth a function.
const LEAST_ISLAND: u32 = 2;

/// What a function computes. Each takes the worker, and returns 0 if it gives up.
#[derive(Clone)]
pub enum Job {
    Value(Ref),
    /// As an integer word.
    Ways(Ref),
    /// The solutions of what is left of an action. It also takes the weight so far.
    Generate(Rest, Progress),
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Value(*const Node),
    Ways(*const Node),
    Generate(usize, Progress),
}

/// What the functions of one model share while they are compiled.
pub struct Unit<'m> {
    pub model: &'m Compiled,
    pub module: JITModule,
    pub shapes: Shapes,
    /// Each holds its job, so that no other takes the address.
    declared: FxHashMap<Identity, (FuncId, Job)>,
    pending: Vec<(FuncId, Job)>,
    /// Functions that the interpreter is to call, and the nodes that have been searched for such.
    islands: Vec<(FuncId, Job)>,
    searched: FxHashSet<(*const Node, bool)>,
    /// Nodes compiled so far.
    pub nodes: usize,
}

impl Unit<'_> {
    pub fn signature(&self, parameters: usize) -> Signature {
        let mut signature = self.module.make_signature();
        signature.params = vec![AbiParam::new(I64); parameters];
        signature.returns.push(AbiParam::new(I64));
        signature
    }

    pub fn declare(&mut self, job: Job) -> FuncId {
        let (identity, parameters) = match &job {
            Job::Value(node) => (Identity::Value(Arc::as_ptr(node)), 1),
            Job::Ways(node) => (Identity::Ways(Arc::as_ptr(node)), 1),
            Job::Generate(rest, progress) => (Identity::Generate(rest.address(), progress.clone()), 2),
        };
        if let Some((id, _)) = self.declared.get(&identity) {
            return *id;
        }
        let id = self
            .module
            .declare_anonymous_function(&self.signature(parameters))
            .expect("it has no name to clash");
        self.declared.insert(identity, (id, job.clone()));
        self.pending.push((id, job));
        id
    }

    /// Work with effects or random draws must not be done twice, so it cannot be given up on.
    fn is_pure(&self, node: &Ref) -> bool {
        self.model.code().resolve(&node.reads).first().is_none_or(|&slot| slot >= VARIABLES)
    }

    /// Of a node that the interpreter runs, compiles the largest parts that native code can take.
    /// With `counts`, the interpreter may ask in how many ways they hold.
    pub fn compile_within(&mut self, node: &Ref, counts: bool) {
        if !self.searched.insert((Arc::as_ptr(node), counts)) {
            return;
        }
        let counts_parts = counts && node.shape != Shape::Test;
        node.op.each_child(|part| self.compile_part(part, counts_parts));
        if let Op::Call(routine, _) = node.op {
            let routine = &self.model.code().routines[routine as usize];
            routine.iter().for_each(|routine| self.compile_part(&routine.body, counts_parts));
        }
    }

    fn compile_part(&mut self, part: &Ref, counts: bool) {
        if part.shape == Shape::Generates || !self.is_pure(part) {
            self.compile_within(part, counts);
        } else if part.cost >= LEAST_ISLAND && self.nodes < MOST_NODES {
            let ways = (counts && part.shape == Shape::Branches).then(|| Job::Ways(part.clone()));
            for job in ways.into_iter().chain([Job::Value(part.clone())]) {
                let id = self.declare(job.clone());
                self.islands.push((id, job));
            }
        }
    }

    /// Compiles a root as `job`, and all that it calls. With no job, only its parts.
    fn root(&mut self, node: &Ref, job: Option<Job>, scratch: &mut Scratch) -> Option<FuncId> {
        let root = job.filter(|_| self.nodes < MOST_NODES && self.is_pure(node)).map(|job| self.declare(job));
        if root.is_none() {
            self.compile_within(node, true);
        }
        while let Some((id, job)) = self.pending.pop() {
            scratch.0.func.signature = self.module.declarations().get_function_decl(id).signature.clone();
            Builder::build(self, &mut scratch.0.func, &mut scratch.1, &job);
            self.module.define_function(id, &mut scratch.0).expect("the generated code is well formed");
            self.module.clear_context(&mut scratch.0);
        }
        root
    }
}

type Scratch = (cranelift_codegen::Context, FunctionBuilderContext);

struct Executable(Mutex<Option<JITModule>>);

impl Drop for Executable {
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().ok().and_then(Option::take) {
            // SAFETY: it is dropped with the model, which every worker that calls the code borrows.
            unsafe { module.free_memory() };
        }
    }
}

pub fn compile(model: &Compiled) -> Option<Accelerated> {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [("opt_level", "none"), ("enable_verifier", verify), ("unwind_info", "false")] {
        flags.set(name, value).ok()?;
    }
    let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
    let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
    let mut scratch = (module.make_context(), FunctionBuilderContext::new());
    let mut unit = Unit {
        model,
        module,
        shapes: Shapes::of(model),
        declared: FxHashMap::default(),
        pending: Vec::new(),
        islands: Vec::new(),
        searched: FxHashSet::default(),
        nodes: 0,
    };

    let tests = model
        .tests()
        .iter()
        .map(|test| unit.root(&test.node, Some(Job::Value(test.node.clone())), &mut scratch));
    let tests = tests.collect::<Vec<_>>();
    if let Some(view) = model.view() {
        let id = unit.root(view, Some(Job::Value(view.clone())), &mut scratch);
        unit.islands.extend(id.map(|id| (id, Job::Value(view.clone()))));
    }
    let mut starts = FxHashMap::default();
    let moves = model.moves().iter().map(|each| {
        let start = starts.entry(Arc::as_ptr(&each.node)).or_insert_with(|| {
            is_supported(&each.node)
                .then(|| Job::Generate(Rest::of(&each.node), Progress::of_step(model.variables())))
        });
        unit.root(&each.node, start.clone(), &mut scratch)
    });
    let moves = moves.collect::<Vec<_>>();

    let mut module = unit.module;
    module.finalize_definitions().ok()?;
    let address = |id| module.get_finalized_function(id);
    // SAFETY: each function was built with this signature, in the platform's calling convention.
    let action = |id| unsafe {
        std::mem::transmute::<*const u8, extern "C" fn(&mut Worker<'_>, u64) -> u64>(address(id))
    };
    // SAFETY: likewise.
    let test =
        |id| unsafe { std::mem::transmute::<*const u8, extern "C" fn(&mut Worker<'_>) -> u64>(address(id)) };
    for (id, job) in unit.islands {
        // SAFETY: likewise. These use only the machine, which is a worker's first field.
        let code = unsafe { std::mem::transmute::<*const u8, NativeCode>(address(id)) };
        match job {
            Job::Value(node) => node.native_value.set(code).unwrap_or(()),
            Job::Ways(node) => node.native_ways.set(code).unwrap_or(()),
            Job::Generate(..) => {}
        }
    }
    Some(Accelerated {
        moves: moves.into_iter().map(|id| id.map(action)).collect(),
        tests: tests.into_iter().map(|id| id.map(test)).collect(),
        owner: Box::new(Executable(Mutex::new(Some(module)))),
    })
}
