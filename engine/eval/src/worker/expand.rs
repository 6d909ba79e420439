//! Successors and their fingerprints.

use std::ops::{ControlFlow, Range};

use trawl_interp::{Machine, Row};
use trawl_ir::NodeId;
use trawl_value::{During, Failed, Failure, FailureKind, Hash, Res, hash};

use super::{Local, Worker, bytes_per_state, is_handle};
use crate::Outcome;
use crate::compiled::Compiled;

/// A pooled state, as one step leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    /// Meaningless unless `admitted`.
    pub fingerprint: u128,
    /// Its index in the pool.
    pub state: u32,
    /// The number of the innermost named action that made it.
    pub action: u32,
    /// How many generated states it counts for.
    pub weight: u32,
    /// Whether the constraints let it into the state graph.
    pub admitted: bool,
}

/// Which successors are wanted.
#[derive(Clone)]
pub struct Expansion {
    /// The parent.
    pub state: u32,
    /// The action instances to try.
    pub actions: Range<usize>,
    /// Whether to stop after the first action that has any.
    pub first_only: bool,
}

/// Takes a batch of successors, with a worker that holds them. It may check, fingerprint and save them, but not
/// expand, load or truncate. It breaks to be given no more.
pub type Drain<'a, 'c> = &'a mut dyn FnMut(&mut Worker<'c>, &[Successor]) -> ControlFlow<()>;

/// What becomes of one state's successors when they outgrow the worker's share.
struct Overflow<'a, 'c> {
    model: &'c Compiled,
    parent: u32,
    /// The index of the first successor.
    first: u32,
    drain: Option<Drain<'a, 'c>>,
    /// The worker itself is borrowed by the action in progress, so its insides are moved to this one for a batch.
    stand_in: Option<Box<Worker<'c>>>,
    /// Set once the drain wants no more, or a batch could not be described.
    ending: Option<Outcome<()>>,
}

impl<'c> Overflow<'_, 'c> {
    /// Drains the pool, or else pays for it to grow. Returns whether to stop.
    #[cold]
    fn make_room(&mut self, machine: &mut Machine<'c>, local: &mut Local<'c>) -> Res<bool> {
        if let Some(drain) = &mut self.drain {
            let (worker, suspended) = (
                self.stand_in.get_or_insert_with(|| Box::new(Worker::new(self.model, 0))),
                machine.suspend(),
            );
            let mut exchange = |worker: &mut Worker<'c>| {
                std::mem::swap(machine, &mut worker.machine);
                std::mem::swap(local, &mut worker.local);
            };
            exchange(worker);
            let mut batch = Vec::new();
            let described =
                worker.describe_successors(self.parent, self.first, |successor| batch.push(successor));
            if drain(worker, &batch).is_break() {
                self.ending = Some(Ok(()));
            } else if described.is_err() {
                self.ending = Some(described);
            }
            exchange(worker);
            machine.resume(suspended);
            // Their values are now dead, and go when a loop next collects.
            machine.env.pool.cut(self.first as usize);
        } else {
            let (held, width) = (machine.env.pool.rows.len() - self.first as usize, machine.env.pool.width);
            machine.allow_bytes(held * bytes_per_state(width))?;
        }
        let top = machine.arena.mark();
        machine.env.pool.allow(local.batch.0, top, local.batch.1);
        Ok(self.ending.is_some())
    }
}

impl<'c> Worker<'c> {
    /// Appends successors to the pool, and tells `out` of each. If they are many, all but the last batch go to
    /// `drain` instead, and leave the pool again. After a failure, those that came before it have been told.
    #[inline]
    pub fn expand(
        &mut self,
        mut wanted: Expansion,
        out: impl FnMut(Successor),
        drain: Option<Drain<'_, 'c>>,
    ) -> Outcome<()> {
        wanted.state = self.row(wanted.state)?;
        let (parent, first) = (wanted.state, self.pooled());
        let mut overflow = Overflow { model: self.model, parent, first, drain, stand_in: None, ending: None };
        let generated = self.generate(wanted, &mut overflow);
        let outcome =
            overflow.ending.unwrap_or_else(|| self.describe_successors(parent, first, out).and(generated));
        outcome.inspect_err(|_| self.local.lean.stop_skipping())
    }

    /// Only pools the successors, unless they overflow.
    pub(super) fn generate_rows(&mut self, wanted: Expansion, drain: Drain<'_, 'c>) -> Outcome<()> {
        let (model, parent, first) = (self.model, wanted.state, self.pooled());
        self.generate(
            wanted,
            &mut Overflow { model, parent, first, drain: Some(drain), stand_in: None, ending: None },
        )
    }

    fn generate(
        &mut self,
        Expansion { state, actions, first_only }: Expansion,
        overflow: &mut Overflow<'_, 'c>,
    ) -> Outcome<()> {
        let model = self.model;
        let Some(instances) = &model.code.module.actions else {
            let message = "The configuration gives initial states but no next-state relation.";
            return Err(Box::new(Failure::new(FailureKind::Error(During::Next), message, None)));
        };
        self.set_current(state);
        let (top, draws) = (self.machine.arena.mark(), self.machine.env.context.draws);
        self.machine.env.pool.set_parent(state);
        self.machine.env.pool.allow(self.local.batch.0, top, self.local.batch.1);
        let native = model.native.get().filter(|_| !model.interleaves).map_or(&[][..], |code| &code.actions);
        for action in actions {
            let before = self.pooled();
            if first_only && (before > overflow.first || overflow.stand_in.is_some()) {
                break;
            }
            self.machine.env.pool.parent.action = action as u32;
            self.machine.preset(&instances[action].presets);
            if let Some(Some(run)) = native.get(action) {
                if run(&mut self.machine, 1) != 0 {
                    continue;
                }
                self.truncate(before);
                self.set_current(state);
            }
            self.machine.env.context.draws = draws + Hash(0, 1 + action as u64);
            if self.interpret_action(action, overflow)? {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether the drain wants no more.
    fn interpret_action(&mut self, action: usize, overflow: &mut Overflow<'_, 'c>) -> Outcome<bool> {
        let model = self.model;
        self.set_next(None);
        if let Some(record) = model.action_records.get(action) {
            self.machine.env.context.action = Some(record.clone());
        }
        self.local.interpreted += 1;
        let flow = self.machine.solve(
            model.code.module.roots[model.roles.actions.start + action].node,
            &mut |machine| {
                machine.emit()?;
                if machine.env.pool.is_full(machine.arena.mark()) {
                    overflow.make_room(machine, &mut self.local)
                } else {
                    Ok(false)
                }
            },
        );
        flow.map_err(|Failed| {
            // Drops the values of a state that was not finished.
            self.machine.env.pool.cut(usize::MAX);
            let mut failure = self.machine.take_failure(During::Next);
            failure.span.get_or_insert(model.actions()[action].label.span);
            failure
        })
    }

    /// Applies the constraints to the pooled states from `first` on, and fingerprints them.
    #[inline]
    fn describe_successors(
        &mut self,
        parent: u32,
        first: u32,
        mut out: impl FnMut(Successor),
    ) -> Outcome<()> {
        let model = self.model;
        let is_plain = !model.merges_states()
            && model.roles.constraints.is_empty()
            && model.roles.action_constraints.is_empty()
            && model.possible_counts.is_empty();
        self.local.lean.timer.steps += u64::from(self.pooled() - first) + 1;
        self.start_orbits(parent);
        for state in first..self.pooled() {
            let Row { hash, action, inner, weight, .. } = self.machine.env.pool.rows[state as usize];
            let action = model.action_number(action, inner);
            let mut successor = Successor { fingerprint: hash.wide(), state, action, weight, admitted: true };
            if !is_plain {
                successor.admitted = self.admits(parent, state)?;
                if successor.admitted {
                    successor.fingerprint = self.fingerprint_from(parent, state)?;
                }
            }
            out(successor);
        }
        Ok(())
    }

    /// A pooled state's fingerprint, under any VIEW and SYMMETRY.
    pub fn fingerprint(&mut self, state: u32) -> Outcome<u128> {
        if is_handle(state) {
            return Ok(self.fingerprint_lean(state));
        }
        self.start_orbits(state);
        self.fingerprint_from(state, state)
    }

    #[inline]
    fn start_orbits(&mut self, parent: u32) {
        if let Some(orbits) = self.local.orbits.as_mut().filter(|_| self.model.view.is_none()) {
            orbits.start(self.machine.env.pool.state(parent));
        }
    }

    /// The orbits must have been started at `parent`.
    fn fingerprint_from(&mut self, parent: u32, state: u32) -> Outcome<u128> {
        let pool = &self.machine.env.pool;
        let hash = match (self.model.view, &mut self.local.orbits) {
            (None, None) => pool.rows[state as usize].hash,
            (None, Some(orbits)) => orbits.fingerprint(pool.state(parent), pool.state(state), &pool.salts),
            (Some(view), _) => {
                self.viewed(view, state).map_err(|Failed| self.machine.take_failure(During::Next))?
            }
        };
        Ok(hash.wide())
    }

    fn viewed(&mut self, view: NodeId, state: u32) -> Res<Hash> {
        self.set_current(state);
        let machine = &mut self.machine;
        let hash = match &self.model.group {
            Some(group) if !self.local.view_commutes => group.least_view(machine, view)?,
            _ => {
                let value = machine.eval(view).and_then(|value| machine.explicit(value))?;
                self.local
                    .orbits
                    .as_mut()
                    .map_or_else(|| hash::element(value), |orbits| orbits.fingerprint_of_value(value))
            }
        };
        self.free_unpooled();
        Ok(hash)
    }
}
