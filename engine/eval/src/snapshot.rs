//! What a checkpoint keeps for the model, beside its states.

use std::ops::ControlFlow;
use std::sync::PoisonError;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use trawl_interp::{Register, SavedInputs};
use trawl_ir::{Effects, NodeId, Op, Role};
use trawl_value::{Failure, FailureKind};

use crate::Outcome;
use crate::compiled::Compiled;

/// Bytes for the caches of the worker that evaluates Init again.
const INIT_MEMORY: usize = 4 << 20;

/// Stored as JSON, so the names of the fields are part of the checkpoint's format.
#[derive(Serialize, Deserialize)]
struct Snapshot {
    inputs: SavedInputs,
    registers: Vec<SavedRegister>,
    possible_counts: Vec<u64>,
    violated: bool,
    exit: bool,
}

#[derive(Serialize, Deserialize)]
struct SavedRegister(Register, #[serde(with = "hex")] Vec<u8>);

impl Snapshot {
    fn read(bytes: &[u8]) -> Outcome<Self> {
        serde_json::from_slice(bytes).map_err(|error| {
            Box::new(Failure::input_changed(format!(
                "The model's part of the checkpoint cannot be read: {error}."
            )))
        })
    }
}

impl Compiled {
    /// The registers, the counts of `_POSSIBLE`, what the spec has read from outside, and whether an
    /// invariant has failed. No worker may be evaluating.
    pub fn snapshot(&self) -> Vec<u8> {
        let registers = self.shared.registers.lock().unwrap_or_else(PoisonError::into_inner);
        let snapshot = Snapshot {
            inputs: self.shared.inputs.save(),
            registers: registers
                .iter()
                .map(|(key, value)| SavedRegister(key.clone(), value.clone()))
                .collect(),
            possible_counts: self.possible_counts.iter().map(|hits| hits.load(Ordering::Relaxed)).collect(),
            violated: self.violated.load(Ordering::Relaxed),
            exit: self.shared.exit.load(Ordering::Relaxed),
        };
        serde_json::to_vec(&snapshot).expect("it has no maps")
    }

    /// What the spec has read from outside so far.
    pub fn inputs(&self) -> SavedInputs {
        self.shared.inputs.save()
    }

    /// Goes on from a snapshot, unless what the spec reads has changed. Call it after the assumptions
    /// are checked, on a thread that may evaluate. The snapshots of several hosts may be restored in turn.
    pub fn restore(&self, bytes: &[u8]) -> Outcome<()> {
        if bytes.is_empty() {
            // Format 1 does not say whether an invariant has failed, so no conjunct may be skipped.
            self.violated.store(true, Ordering::Relaxed);
            return Ok(());
        }
        let snapshot = Snapshot::read(bytes)?;
        if self.shared.inputs.restore(snapshot.inputs).map_err(Failure::input_changed)? {
            self.initial_states(INIT_MEMORY, &mut |_| ControlFlow::Continue(()))?;
        }
        *self.shared.registers.lock().unwrap_or_else(PoisonError::into_inner) =
            snapshot.registers.into_iter().map(|SavedRegister(key, value)| (key, value)).collect();
        for (hits, saved) in self.possible_counts.iter().zip(snapshot.possible_counts) {
            hits.fetch_max(saved, Ordering::Relaxed);
        }
        self.violated.fetch_or(snapshot.violated, Ordering::Relaxed);
        self.shared.exit.fetch_or(snapshot.exit, Ordering::Relaxed);
        Ok(())
    }

    /// Fails if the host whose snapshot this is has read something that is different on this one.
    pub fn compare_with_host(&self, bytes: &[u8]) -> Outcome<()> {
        self.shared.inputs.compare_with_host(&Snapshot::read(bytes)?.inputs).map_err(|message| {
            let help = "Give every host the same environment variables and data files.".to_owned();
            Box::new(Failure { help: Some(help), ..Failure::new(FailureKind::InputChanged, message, None) })
        })
    }

    /// What this model needs that a checkpoint of format 1 does not have, if anything.
    pub fn missing_from_format_1(&self) -> Option<&'static str> {
        let module = &self.code.module;
        let is_searched = |role: Role| role.is_hot() || matches!(role, Role::Init | Role::Periodic);
        let roots = module.roots.iter().filter(|root| is_searched(root.role)).map(|root| root.node);
        let mut roots = roots.chain(module.routines.iter().flatten().map(|routine| routine.body));
        let mut visited = FxHashSet::default();
        if self.view.is_some() && self.group.is_some() {
            Some("the fingerprints that states now have under both VIEW and SYMMETRY")
        } else if !self.possible_counts.is_empty() {
            Some("the counts of _POSSIBLE")
        } else {
            roots
                .any(|root| self.sets_register(root, &mut visited))
                .then_some("the registers that TLCSet writes")
        }
    }

    fn sets_register(&self, node: NodeId, visited: &mut FxHashSet<NodeId>) -> bool {
        let (module, op) = (&self.code.module, &self.code[node].op);
        if !self.code.footprint(node).effects.has(Effects::REGISTERS) || !visited.insert(node) {
            return false;
        }
        let is_exit = |key| {
            module.constant(key).is_some_and(|key| Some(key) == module.constants.texts().string("exit"))
        };
        matches!(op, Op::Builtin(builtin, arguments) if builtin.name == "TLCSet" && !is_exit(arguments[0].body))
            || op.operands().into_iter().any(|operand| self.sets_register(operand, visited))
    }
}
