//! Compiles a model's roots, and every function that they call, into executable memory.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex};

use cranelift_codegen::ir::{AbiParam, Signature, types::I64};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};
use rustc_hash::FxHashMap;
use trawl_eval::internal::{Accelerated, Compiled, Node, Ref, Worker};

use crate::action::{Progress, Rest, is_supported};
use crate::builder::Builder;

use crate::shapes::Shapes;

/// Roots past this many nodes are left to the interpreter, which bounds the time and memory of compiling.
const MOST_NODES: usize = 60_000;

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

    /// Compiles a root and all that it calls. `None` leaves it to the interpreter.
    fn root(&mut self, job: Option<Job>, scratch: &mut Scratch) -> Option<FuncId> {
        let job = job.filter(|_| self.nodes < MOST_NODES)?;
        let root = self.declare(job);
        while let Some((id, job)) = self.pending.pop() {
            scratch.0.func.signature = self.module.declarations().get_function_decl(id).signature.clone();
            Builder::build(self, &mut scratch.0.func, &mut scratch.1, &job);
            self.module.define_function(id, &mut scratch.0).expect("the generated code is well formed");
            self.module.clear_context(&mut scratch.0);
        }
        Some(root)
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

        nodes: 0,
    };

    // Work with effects or random draws must not be done twice.
    let is_pure = |node: &Ref| {
        model.code().resolve(&node.reads).first().is_none_or(|&slot| slot >= trawl_eval::internal::VARIABLES)
    };
    let mut starts = FxHashMap::default();
    let moves = model.moves().iter().map(|each| {
        let start = starts.entry(Arc::as_ptr(&each.node)).or_insert_with(|| {
            (is_pure(&each.node) && is_supported(&each.node))
                .then(|| Job::Generate(Rest::of(&each.node), Progress::of_step(model.variables())))
        });
        unit.root(start.clone(), &mut scratch)
    });
    let moves = moves.collect::<Vec<_>>();
    let tests = model
        .tests()
        .iter()
        .map(|test| unit.root(is_pure(&test.node).then(|| Job::Value(test.node.clone())), &mut scratch));
    let tests = tests.collect::<Vec<_>>();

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
    Some(Accelerated {
        moves: moves.into_iter().map(|id| id.map(action)).collect(),
        tests: tests.into_iter().map(|id| id.map(test)).collect(),
        owner: Box::new(Executable(Mutex::new(Some(module)))),
    })
}
