//! Whether a model's states can be packed, and the shapes that its workers have seen.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use trawl_interp::{Engine, Machine, Settings};
use trawl_ir::{Code, NodeId, Op, Role};
use trawl_value::{Res, Val};

use crate::packed::{MOST_CONJUNCTS, Policy, Shape, is_arrangement};
use crate::symmetry::Group;

/// Each permutation costs its own mixes, so for more the cached sums of whole values are faster.
const MOST_LANES: usize = 120;

/// Workers share their shapes, so that each reads the others' chunks without building a state.
pub struct Packing {
    /// By variable.
    shapes: Mutex<Vec<Shape>>,
    version: AtomicU64,
    pub policy: Policy,
}

impl Packing {
    /// `None` if an evaluation may not be skipped, or a fingerprint is no sum over cells.
    pub fn of(code: &Code, settings: &Settings, view: Option<NodeId>, group: Option<&Group>) -> Option<Self> {
        let module = &code.module;
        let can_pack = settings.engine != Engine::Plain
            && !settings.profile
            && !module.variables.is_empty()
            && module.actions.is_some()
            && module.with_role(Role::Possible).is_empty()
            && module.with_role(Role::Invariant).len() + module.with_role(Role::Constraint).len()
                <= MOST_CONJUNCTS
            && module.roots.iter().all(|root| !root.role.is_hot() || code.is_pure(root.node))
            // An intermediate state of `\cdot` is counted with the next successor, which may be another action's.
            && !module.nodes().iter().any(|node| matches!(node.op, Op::Compose(..)))
            && view.is_none_or(|view| is_arrangement(code, view, &mut Vec::new()))
            && group.is_none_or(|group| group.len() <= MOST_LANES);
        let shapes = Mutex::new(vec![Shape::Unseen; module.variables.len()]);
        can_pack.then(|| Self { shapes, version: AtomicU64::new(0), policy: Policy::default() })
    }

    /// It rises whenever a shape widens.
    pub fn version(&self) -> u64 {
        self.version.load(Ordering::Relaxed)
    }

    fn widened(&self, state: &[Val]) -> MutexGuard<'_, Vec<Shape>> {
        let mut shapes = self.shapes.lock().unwrap_or_else(PoisonError::into_inner);
        let has_widened =
            shapes.iter_mut().zip(state).fold(false, |any, (shape, &value)| any | shape.widen(value));
        self.version.fetch_add(has_widened.into(), Ordering::Relaxed);
        shapes
    }

    /// Takes in a state.
    pub fn widen(&self, state: &[Val]) {
        drop(self.widened(state));
    }

    /// The skeleton that fits this state and all others so far, and the version that it is of.
    pub fn skeleton<'h>(&self, machine: &mut Machine<'h>, state: &[Val<'h>]) -> Res<(Vec<Val<'h>>, u64)> {
        // Building may wait for memory, so the lock is not held for it.
        let (shapes, version) = {
            let shapes = self.widened(state);
            (shapes.clone(), self.version())
        };
        let blanks = shapes.iter().zip(state).map(|(shape, &value)| shape.skeleton(machine, value));
        Ok((blanks.collect::<Res<_>>()?, version))
    }
}
