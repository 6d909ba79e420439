//! Compiles a model's roots, and every function that they call, into executable memory.
#![allow(unsafe_code)]

use std::error::Error;
use std::sync::{Arc, Mutex};

use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};
use rustc_hash::FxHashMap;
use trawl_budget::{Budget, Reservation};
use trawl_interp::{Island, Machine, NativeFn};
use trawl_ir::{Code, NodeId, Role};

use crate::builder::Builder;
use crate::job::{Assignment, Job, Rest, is_supported};
use crate::unit::Unit;

/// Cranelift's tables and its thread's stack.
const COMPILER_BYTES: usize = 1 << 20;
/// What Cranelift takes for each instruction of the function that it is compiling.
const BYTES_PER_INSTRUCTION: usize = 1 << 10;
/// What it keeps for each function besides the code.
const BYTES_PER_FUNCTION: usize = 512;

/// Why there is no native code.
pub type CompileError = Box<dyn Error + Send + Sync>;

/// Machine code for an action. It takes the weight 1, adds each solution to the pool, and returns 0 if it gives up.
pub type ActionFn = extern "C" fn(&mut Machine<'_>, u64) -> u64;

/// The machine code of one module. Run it only on machines of that module.
pub struct NativeCode {
    /// By action.
    pub actions: Vec<Option<ActionFn>>,
    /// By root, for the predicates that a search checks.
    pub predicates: Vec<Option<NativeFn>>,
    /// By node.
    pub islands: Vec<Island>,
    executable: Mutex<Option<JITModule>>,
    memory: Reservation,
}

impl Drop for NativeCode {
    fn drop(&mut self) {
        if let Some(module) = self.executable.get_mut().ok().and_then(Option::take) {
            // SAFETY: it is dropped with the model, which every worker that calls the code borrows.
            unsafe { module.free_memory() };
        }
    }
}

/// Compiles what a search evaluates, within the budget. With `verify`, Cranelift checks each function.
pub fn compile(code: &Code, budget: &Arc<Budget>, verify: bool) -> Result<NativeCode, CompileError> {
    compile_with(code, budget, verify, None)
}

/// Compiles only islands, which take no variable's value for granted: for the values of some nodes, and within
/// some formulas that the interpreter solves.
pub fn compile_parts(
    code: &Code,
    values: &[NodeId],
    formulas: &[NodeId],
    budget: &Arc<Budget>,
    verify: bool,
) -> Result<NativeCode, CompileError> {
    compile_with(code, budget, verify, Some([values, formulas]))
}

/// The values and formulas of [`compile_parts`].
type Parts<'a> = Option<[&'a [NodeId]; 2]>;

fn compile_with(
    code: &Code,
    budget: &Arc<Budget>,
    verify: bool,
    parts: Parts<'_>,
) -> Result<NativeCode, CompileError> {
    let mut flags = settings::builder();
    for (name, value) in
        [("opt_level", "none"), ("enable_verifier", &verify.to_string()), ("unwind_info", "false")]
    {
        flags.set(name, value)?;
    }
    let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags))?;
    let tables = code.module.nodes().len() * (size_of::<Island>() + size_of::<u32>());
    let memory = budget.reserve("Compiling the model", COMPILER_BYTES + tables)?;
    // A call between two functions reaches 128 MiB on Arm, so all lie in one range of addresses. Calls into
    // the runtime go by its whole address, and reach any distance.
    let range = ArenaMemoryProvider::new_with_size((budget.limit() / 4).clamp(8 << 20, 128 << 20) as usize)?;
    let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
    builder.memory_provider(Box::new(range));
    let (actions, predicates, islands) = Default::default();
    let mut native = NativeCode { actions, predicates, islands, executable: Mutex::new(None), memory };
    let mut module = JITModule::new(builder);
    let full = (budget.limit() as usize / 16 / BYTES_PER_INSTRUCTION).clamp(2000, 30_000);
    let built = native.build(code, &mut module, full, parts);
    native.executable = Mutex::new(Some(module));
    built.map(|()| native)
}

impl NativeCode {
    fn build(
        &mut self,
        code: &Code,
        module: &mut JITModule,
        full: usize,
        parts: Parts<'_>,
    ) -> Result<(), CompileError> {
        let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
        let (mut unit, mut starts) = (Unit::new(code, module, full), FxHashMap::default());
        let (mut kept, mut largest) = (self.memory.bytes(), 0);
        let (roots, actions) = (&code.module.roots, code.module.with_role(Role::Action));
        let mut entries: Vec<Option<FuncId>> = vec![None; roots.len()];
        let mut define_pending = |unit: &mut Unit<'_>| -> Result<(), CompileError> {
            while let Some((id, job)) = unit.pending.pop() {
                context.func.signature = unit.module.declarations().get_function_decl(id).signature.clone();
                Builder::build(unit, &mut context.func, &mut scratch, &job);
                largest = largest.max(context.func.dfg.num_insts());
                self.memory.resize(kept + largest * BYTES_PER_INSTRUCTION)?;
                unit.module.define_function(id, &mut context).map_err(|error| format!("{error:?}"))?;
                kept +=
                    BYTES_PER_FUNCTION + context.compiled_code().map_or(0, |code| code.code_buffer().len());
                unit.module.clear_context(&mut context);
            }
            Ok(())
        };
        if let Some([values, formulas]) = parts {
            unit.has_state = false;
            values.iter().for_each(|&node| unit.compile_value(node));
            formulas.iter().for_each(|&node| unit.compile_part(node, true));
            define_pending(&mut unit)?;
        }
        // Predicates go first, in case not everything is compiled.
        let hot = (actions.end..roots.len()).filter(|&at| roots[at].role.is_hot()).chain(actions.clone());
        for at in hot.filter(|_| parts.is_none()) {
            let node = roots[at].node;
            let start = || Job::Generate(Rest::of(node), Assignment::of_step(code.module.variables.len()));
            let job = match roots[at].role {
                Role::Action => {
                    starts.entry(node).or_insert_with(|| is_supported(code, node).then(start)).clone()
                }
                _ => Some(Job::Value(node)),
            };
            entries[at] = unit.root(node, job);
            if roots[at].role == Role::View {
                unit.islands.extend(entries[at].map(|id| (id, Job::Value(node))));
            }
            define_pending(&mut unit)?;
        }

        drop((context, scratch));
        self.memory.resize(kept)?;
        unit.module.finalize_definitions()?;
        let address = |id| unit.module.get_finalized_function(id);
        // SAFETY: each function was built with this signature, in the platform's calling convention.
        let action = |id| unsafe { std::mem::transmute::<*const u8, ActionFn>(address(id)) };
        // SAFETY: likewise.
        let value = |id| unsafe { std::mem::transmute::<*const u8, NativeFn>(address(id)) };
        self.actions = entries[actions.clone()].iter().map(|id| id.map(action)).collect();
        entries[actions].fill(None);
        self.predicates = entries.iter().map(|id| id.map(value)).collect();
        self.islands =
            vec![Island::default(); if unit.islands.is_empty() { 0 } else { code.module.nodes().len() }];
        for (id, job) in &unit.islands {
            match job {
                Job::Value(node) => self.islands[node.index()].value = Some(value(*id)),
                Job::Ways(node) => self.islands[node.index()].ways = Some(value(*id)),
                Job::Generate(..) => {}
            }
        }
        Ok(())
    }
}
