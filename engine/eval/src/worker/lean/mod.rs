//! A search's lean path: states that are loaded packed, and successors that are built only if something needs them.
//!
//! Such a state has a *handle* in place of an index in the pool. Whatever the packed form cannot do, an error
//! above all, is left to the plain path on the state's values.

mod checks;
mod expand;
mod learn;

use std::ops::Range;

use trawl_interp::Engine;
use trawl_value::{During, Failed, Failure, Hash};

use super::Worker;
use crate::chunk::has_patches;
use crate::packed::{Packed, Phase, Position, STUTTER, Sites, Tag, Thresholds, Timer};
use crate::{Compiled, Outcome};

/// The handle of a loaded state is this plus its index in the batch. That of a successor has the next bit too.
const LOADED: u32 = 1 << 31;
const SUCCESSOR: u32 = 3 << 30;
/// The state of a successor that has been seen, or will be by way of another parent.
pub const SKIPPED: u32 = u32::MAX;

/// One state in so many widens the shapes, which is how a leaf that has become a set of messages is noticed.
const SAMPLED: u64 = 1024;
const UNTRACED_BEFORE_NATIVE: u64 = 4096;
/// Half as much again as compiling takes.
const SECONDS_PER_NODE: f64 = 40e-6;

#[inline(always)]
pub(super) fn is_handle(state: u32) -> bool {
    state >= LOADED
}

/// When a model's assignments are factored. Never if it has predicates on steps, whose tries belong to kept edits.
fn thresholds(model: &Compiled, memory: usize) -> Option<Thresholds> {
    let roles = &model.roles;
    let has_steps = [&roles.action_constraints, &roles.action_properties, &roles.step_atoms]
        .iter()
        .any(|roots| !roots.is_empty());
    (!has_steps).then(|| match model.settings().engine {
        // The tests of this path have small models.
        Engine::NativeAtOnce => Thresholds { solutions: 4, per_site: 2 },
        _ => Thresholds { solutions: (memory >> 12).clamp(256, 1024) as u32, per_site: 12 },
    })
}

/// Which successors a search can do without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Skipping {
    /// It needs every step.
    #[default]
    Never,
    /// Those of earlier action instances. One worker has seen them, if it takes the states in order.
    InOrder,
    /// Also those within an instance. One process must expand the whole level.
    Freely,
}

/// What a worker keeps for the lean path.
pub(super) struct Lean<'c> {
    /// It is lent out while a method uses it beside the machine.
    packed: Option<Box<Packed<'c>>>,
    memory: usize,
    pub timer: Timer,
    /// Misses that taught the tries nothing.
    untraced: u64,
    /// The version of the shapes that the layout was last held against, and the level in which that version was new.
    version: u64,
    widened_in: u64,
    unsampled: u64,
    /// How many batches have been loaded, and the level of the last.
    batches: u64,
    level: u64,
    skipping: Skipping,
    has_failed: bool,
    /// Of the batch's states that have been expanded. They are kept once the search has asked for one.
    fingerprints: Vec<Option<u128>>,
    wants_fingerprints: bool,
    /// By handle: each successor, with the number of its tag.
    successors: Vec<(Position, u32)>,
    /// The states that have been built, with their indices in the pool.
    rows: Vec<(Position, u32)>,
    scratch: expand::Scratch,
}

impl Lean<'_> {
    pub fn new(memory: usize) -> Self {
        Self {
            packed: None,
            memory,
            timer: Timer::default(),
            untraced: 0,
            version: 0,
            widened_in: 0,
            unsampled: 0,
            batches: 0,
            level: 0,
            skipping: Skipping::Never,
            has_failed: false,
            fingerprints: Vec::new(),
            wants_fingerprints: false,
            successors: Vec::new(),
            rows: Vec::new(),
            scratch: expand::Scratch::default(),
        }
    }

    #[inline(always)]
    fn position(&self, handle: u32) -> (Position, u32) {
        match handle.checked_sub(SUCCESSOR) {
            Some(at) => self.successors[at as usize],
            None => (Position { parent: handle - LOADED, edit: STUTTER }, 0),
        }
    }

    /// Call it when the pool is cut to so many states.
    #[inline]
    pub fn forget_rows(&mut self, states: u32) {
        if self.rows.last().is_some_and(|&(_, row)| row >= states) {
            self.rows.retain(|&(_, row)| row < states);
            self.packed.iter_mut().for_each(|packed| packed.builder.forget());
        }
    }

    /// Call it when an expansion fails. That parent does not take the steps that others would leave to it.
    pub fn stop_skipping(&mut self) {
        (self.skipping, self.has_failed) = (Skipping::Never, true);
    }

    /// Call it when a chunk is finished.
    pub fn finish_chunk(&mut self, chunk: usize) {
        self.packed
            .iter_mut()
            .filter_map(|packed| packed.writers.get_mut(chunk))
            .for_each(|writer| writer.clear());
    }
}

impl<'c> Worker<'c> {
    /// [`Self::load`] for a breadth-first search, with an empty pool. It may give handles, which last until the
    /// next call, and whose successors last until [`Self::end_group`]. The state of one that is skipped is
    /// [`SKIPPED`].
    pub fn load_lean(
        &mut self,
        chunk: &[u8],
        level: u64,
        skipping: Skipping,
    ) -> Result<Range<u32>, Option<Box<Failure>>> {
        let (model, lean) = (self.model, &mut self.local.lean);
        let Some(packing) = model.packing.as_ref().filter(|_| self.machine.env.pool.rows.is_empty()) else {
            return self.load(chunk, level);
        };
        lean.successors.clear();
        lean.batches += 1;
        lean.level = level;
        lean.skipping = match skipping {
            _ if lean.has_failed || !model.roles.action_constraints.is_empty() => Skipping::Never,
            // Part of this level may have been expanded under another layout, before a resume above all.
            Skipping::Freely if level <= lean.widened_in => Skipping::InOrder,
            _ => skipping,
        };
        let engine = model.settings().engine;
        packing.policy.consult(&mut lean.timer, model.native.get().is_some() || engine == Engine::Optimised);
        // The tests of this path want it from the first state, whatever it costs.
        if !lean.timer.packs && engine != Engine::NativeAtOnce {
            let began = has_patches(chunk).then(|| lean.timer.now());
            let rows = self.load(chunk, level)?;
            began.inspect(|&began| self.local.lean.timer.leave_out(began));
            let sampled = rows
                .clone()
                .next_back()
                .filter(|_| self.local.lean.batches.is_power_of_two() || rows.len() >= 64);
            sampled.inspect(|&row| packing.widen(self.machine.env.pool.state(row)));
            return Ok(rows);
        }
        lean.packed.iter_mut().for_each(|packed| packed.rewind());
        let current =
            lean.packed.as_mut().filter(|packed| lean.version == packing.version() && !packed.is_spent());
        if current
            .and_then(|packed| packed.batch.read(&mut self.machine, &mut packed.dictionary, chunk))
            .is_none()
        {
            self.truncate(0);
            // Converting plain states is the price of a probe. A new layout is the price of packing.
            let began = (!has_patches(chunk)).then(|| self.local.lean.timer.now());
            let rows = self.load(chunk, level)?;
            if rows.is_empty() || self.pack(rows.clone()).is_none() {
                packing.policy.rest(&mut self.local.lean.timer);
                return Ok(rows);
            }
            began.inspect(|&began| self.local.lean.timer.leave_out(began));
        }
        self.truncate(0);
        let count = self.with_packed(|_, packed| {
            packed.check_memory();
            packed.batch.len()
        });
        let lean = &mut self.local.lean;
        lean.fingerprints.clear();
        lean.fingerprints.resize(if lean.wants_fingerprints { count as usize } else { 0 }, None);
        lean.unsampled += u64::from(count);
        if lean.unsampled >= SAMPLED && count > 0 {
            lean.unsampled = 0;
            let row = self.row(LOADED).map_err(Some)?;
            packing.widen(self.machine.env.pool.state(row));
            self.truncate(0);
        }
        Ok(LOADED..LOADED + count)
    }

    /// Makes the pooled states the batch, under a new layout if they need one.
    #[allow(unsafe_code)]
    fn pack(&mut self, rows: Range<u32>) -> Option<()> {
        let (model, machine, lean) = (self.model, &mut self.machine, &mut self.local.lean);
        let packing = model.packing.as_ref()?;
        let mut misfit = rows.start;
        loop {
            let state = machine.env.pool.state(misfit).to_vec();
            let (skeleton, version) = packing.skeleton(machine, &state).ok()?;
            if std::mem::replace(&mut lean.version, version) != version {
                lean.widened_in = lean.level;
            }
            let is_new = lean
                .packed
                .as_ref()
                .is_none_or(|old| old.is_spent() || !old.dictionary.layout.has_skeleton(&skeleton));
            if is_new {
                let sites = lean.packed.take().map(|old| old.tries.sites.restarted());
                let sites = sites.unwrap_or_else(|| Sites::new(thresholds(model, lean.memory)));
                // SAFETY: only the old caches held kept values. The pool has just been loaded, and the skeleton
                // is made of its values.
                unsafe { machine.forget_kept() };
                let skeleton =
                    skeleton.into_iter().map(|blank| machine.keep(blank)).collect::<Option<Vec<_>>>()?;
                lean.packed = Packed::new(
                    &model.code,
                    &skeleton,
                    (model.view, model.group.as_ref()),
                    sites,
                    lean.memory,
                )
                .map(Box::new);
            }
            let packed = lean.packed.as_mut()?;
            match packed.batch.pack(machine, &mut packed.dictionary, rows.clone()) {
                Ok(()) => return Some(()),
                // A wider layout is tried for each misfit once.
                Err(row) if (row != misfit && !packed.is_spent()) || (!is_new && packed.is_spent()) => {
                    misfit = row
                }
                Err(_) => return None,
            }
        }
    }

    #[inline(always)]
    fn with_packed<T>(&mut self, run: impl FnOnce(&mut Self, &mut Packed<'c>) -> T) -> T {
        let mut packed = self.local.lean.packed.take().expect("a handle is of the present batch");
        let result = run(self, &mut packed);
        self.local.lean.packed = Some(packed);
        result
    }

    /// Whether the lean path has come to lean on the plain one, or has gone on so long that compiling costs little.
    #[inline]
    pub fn wants_native_code(&self) -> bool {
        self.local.lean.untraced > UNTRACED_BEFORE_NATIVE
            || self.local.lean.timer.seconds > SECONDS_PER_NODE * self.model.code.module.nodes().len() as f64
    }

    /// Drops the successors of the states that have been expanded, and all but so many pooled states.
    #[inline]
    pub fn end_group(&mut self, states: u32) {
        self.local.lean.successors.clear();
        self.local.lean.packed.iter_mut().for_each(|packed| packed.end_group());
        if self.pooled() > states || states > 0 {
            self.truncate(states);
        }
    }

    /// A state's index in the pool. One that has a handle is built.
    #[inline]
    pub(super) fn row(&mut self, state: u32) -> Outcome<u32> {
        if !is_handle(state) {
            return Ok(state);
        }
        let (position, _) = self.local.lean.position(state);
        self.with_packed(|this, packed| this.row_at(packed, Phase::Admitting, position))
    }

    /// It may move the cursor there.
    fn row_at(&mut self, packed: &mut Packed<'c>, phase: Phase, position: Position) -> Outcome<u32> {
        let lean = &mut self.local.lean;
        if let Some(&(_, row)) = lean.rows.iter().rfind(|(built, _)| *built == position) {
            return Ok(row);
        }
        packed.visit(phase, position);
        let values = packed
            .build(&mut self.machine, phase)
            .map_err(|Failed| self.machine.take_failure(During::Next))?;
        let (row, end) = (self.machine.env.pool.rows.len() as u32, self.machine.arena.mark());
        self.machine.env.pool.push(values, lean.level + u64::from(position.edit != STUTTER), end);
        // A parent may be asked for again at any time, but a successor only until the next one is.
        lean.rows.pop_if(|(last, _)| last.edit != STUTTER);
        lean.rows.push((position, row));
        Ok(row)
    }

    /// [`Self::save`] for a handle.
    #[inline]
    pub(super) fn save_lean(&mut self, chunk: usize, state: u32) {
        let (position, tag) = self.local.lean.position(state);
        let packed = self.local.lean.packed.as_deref_mut().expect("a handle is of the present batch");
        packed.visit(Phase::Admitting, position);
        // A state from another host goes on with the tag that it came with.
        let tag = if state < SUCCESSOR {
            packed.transitions.tag_number(packed.batch.tag(position.parent))
        } else {
            packed.transitions.lasting(tag)
        };
        if chunk >= packed.writers.len() {
            packed.writers.resize_with(chunk + 1, Default::default);
        }
        let (state, tag): (_, (u32, Tag)) =
            (&packed.cursors[Phase::Admitting as usize].state, (tag, packed.transitions.tags[tag as usize]));
        packed.writers[chunk].add(
            (&self.machine, &mut self.local.writers[chunk]),
            &packed.dictionary,
            state,
            tag,
        );
    }

    /// [`Self::fingerprint`] for a handle.
    pub(super) fn fingerprint_lean(&mut self, state: u32) -> u128 {
        let (position, _) = self.local.lean.position(state);
        self.local.lean.wants_fingerprints = true;
        let known =
            self.local.lean.fingerprints.get(position.parent as usize).filter(|_| position.edit == STUTTER);
        known.copied().flatten().unwrap_or_else(|| {
            self.with_packed(|_, packed| {
                packed.visit(Phase::Expanding, Position { edit: STUTTER, ..position });
                packed.fingerprint(position.edit)
            })
        })
    }

    /// Tells a handle from those of other states and batches, and from the hash of any state.
    pub(super) fn identity_lean(&self, state: u32) -> Hash {
        let (Position { parent, edit }, _) = self.local.lean.position(state);
        Hash(self.local.lean.batches, u64::from(parent) << 32 | u64::from(edit))
    }

    /// [`Self::changes`] for a handle. The step to a loaded state is not known, so it may have changed anything.
    pub(super) fn changes_lean(&self, state: u32) -> u64 {
        let Some(packed) = self.local.lean.packed.as_ref().filter(|_| state >= SUCCESSOR) else {
            return u64::MAX;
        };
        let ((position, _), dictionary) = (self.local.lean.position(state), &packed.dictionary);
        let cells = packed.edits.changes(position.edit).iter().map(|change| change.cell);
        cells.fold(0, |all, cell| {
            all | 1 << dictionary.layout[dictionary.cells[cell as usize].part].variable.min(63)
        })
    }
}
