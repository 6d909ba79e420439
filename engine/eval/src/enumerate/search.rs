//! What the walks of one plan share, and what they do once they prove long: compile it, and prove its conjuncts
//! total. A short walk does neither.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use trawl_interp::{Engine, Island, Machine, builtins};
use trawl_ir::{NodeId, Op, Quantifier};
use trawl_native::NativeCode;
use trawl_value::{Hash, HeapMemory, Res};

use super::plan::{Form, Plan, Scope};
use super::walk::{Facts, Visitor, Walk};
use crate::compiled::Compiled;

/// A walk that ends sooner than this would not repay native code or threads.
const HOT: Duration = Duration::from_millis(15);
/// Nor one that ends sooner than this any trial.
const WARM: Duration = Duration::from_micros(500);
/// The clock is read once for so many elements.
const VISITS_PER_LOOK: u32 = 64;
/// Thousands of steps for the first trial of a conjunct. Each further one gets four times as many.
const FIRST_FUEL: u64 = 16;
const TRIAL_MEMORY: usize = 1 << 20;

/// Runs something on a new machine, which has so many bytes and borrows any more.
pub fn with_machine<T>(model: &Compiled, bytes: usize, run: impl FnOnce(&mut Machine<'_>) -> T) -> T {
    run(&mut machine(model, &mut memory(model, bytes)))
}

pub fn memory(model: &Compiled, bytes: usize) -> HeapMemory {
    HeapMemory::borrowing(
        bytes / 4 * 3,
        bytes / 4,
        &model.shared.budget,
        Arc::clone(&model.settings().interrupt),
    )
}

pub fn machine<'h>(model: &'h Compiled, memory: &'h mut HeapMemory) -> Machine<'h> {
    let mut machine = Machine::new(&model.code, &model.shared, builtins(), memory, None);
    machine.env.context.draws = Hash(model.settings().seed, 0);
    machine
}

/// An attempt to show that a conjunct is total, by running it on all the inputs that it can get.
struct Trial {
    projection: Vec<usize>,
    fuel: u64,
}

#[derive(Default)]
struct Trials {
    /// Those that have run out of fuel so far, in the plan's order. `None` until the first is due.
    open: Option<Vec<Trial>>,
    spent: Duration,
}

pub struct Search<'c> {
    pub model: &'c Compiled,
    pub plan: Plan,
    pub facts: Vec<Facts>,
    started: Instant,
    /// Whether to take every shortcut from the start.
    is_eager: bool,
    native: OnceLock<Option<NativeCode>>,
    trials: Mutex<Trials>,
}

impl<'c> Search<'c> {
    /// With `is_hot`, it is known to take long.
    pub fn new(model: &'c Compiled, plan: Plan, is_hot: bool) -> Self {
        let facts = plan.conjuncts.iter().map(|_| Facts::default()).collect();
        let is_eager = is_hot || model.settings().engine == Engine::NativeAtOnce;
        Self {
            model,
            plan,
            facts,
            started: Instant::now(),
            is_eager,
            native: OnceLock::new(),
            trials: Mutex::default(),
        }
    }

    pub fn is_hot(&self) -> bool {
        self.is_eager || self.started.elapsed() >= HOT
    }

    /// A walk calls this at each element, with a count of its own.
    #[inline]
    pub fn visit<'s>(&'s self, visits: &mut u32, islands: &mut &'s [Island]) {
        if visits.is_multiple_of(VISITS_PER_LOOK) {
            *islands = self.islands();
            self.prove();
        }
        *visits = visits.wrapping_add(1);
    }

    pub fn islands(&self) -> &[Island] {
        let native = if self.is_hot() { self.native.get_or_init(|| self.compile()).as_ref() } else { None };
        native.map_or(&[], |native| &native.islands)
    }

    /// With no memory, or a processor that Cranelift does not know, the interpreter carries on.
    fn compile(&self) -> Option<NativeCode> {
        let (code, engine) = (&self.model.code, self.model.settings().engine);
        // A closure with effects is read through a variable that looks pure.
        if engine < Engine::Native || code.has_latent_effects() {
            return None;
        }
        let (mut values, mut formulas) = (Vec::new(), Vec::new());
        for conjunct in &self.plan.conjuncts {
            let given = conjunct
                .scope
                .iter()
                .filter_map(|part| if let Scope::Given(node) = part { Some(node) } else { None });
            values.extend(given);
            match conjunct.form {
                Form::Solve => formulas.push(conjunct.node),
                Form::Each(_) if let Some(bodies) = self.filter_bodies(conjunct.node) => {
                    values.extend(bodies)
                }
                _ => values.push(conjunct.node),
            }
        }
        trawl_native::compile_parts(
            code,
            &values,
            &formulas,
            &self.model.shared.budget,
            engine == Engine::NativeAtOnce,
        )
        .ok()
    }

    /// What decides an element, if a set is a filter: the body of its loop, and that of its closure.
    fn filter_bodies(&self, set: NodeId) -> Option<[NodeId; 2]> {
        let module = &self.model.code.module;
        match &module[set].op {
            Op::Memo(memo) => self.filter_bodies(memo.body),
            Op::Loop(each) if each.quantifier == Quantifier::Filter => {
                Some([each.body, module.closures[each.closure as usize].1])
            }
            _ => Some([module.closures[module.constant(set)?.closure()?].1; 2]),
        }
    }

    /// Spends up to a third of the time on trials, so those that cannot end in time cost little.
    fn prove(&self) {
        let Ok(mut trials) = self.trials.try_lock() else { return };
        let Trials { open, spent } = &mut *trials;
        let start = if self.is_eager { 100 * HOT } else { Duration::ZERO };
        while self.started.elapsed() + start >= WARM + 3 * *spent {
            let open = open.get_or_insert_with(|| {
                let useful = (0..self.facts.len()).filter(|&at| self.plan.is_in_the_way(at));
                let projections = useful.filter_map(|at| self.plan.projection(at));
                projections.map(|projection| Trial { projection, fuel: FIRST_FUEL }).collect()
            });
            // An early conjunct is in the way of more tests.
            let Some(at) = (0..open.len()).min_by_key(|&at| open[at].fuel * (1 + at as u64)) else { return };
            let began = Instant::now();
            match self.try_out(&open[at]) {
                Some(is_total) => {
                    let target = *open.remove(at).projection.last().expect("it ends in its conjunct");
                    self.facts[target].is_total.store(is_total, Relaxed);
                }
                None => open[at].fuel *= 4,
            }
            *spent += began.elapsed();
        }
    }

    /// `None` if the fuel ran out.
    fn try_out(&self, trial: &Trial) -> Option<bool> {
        let mut memory = memory(self.model, TRIAL_MEMORY);
        let mut machine = machine(self.model, &mut memory);
        machine.limits.fuel = trial.fuel;
        let mut visitor = Ignoring(self.islands());
        let flow = Walk::new(&self.plan, &self.facts, &mut visitor).try_out(&mut machine, &trial.projection);
        (flow.is_ok() || machine.limits.fuel > 0).then_some(flow.is_ok())
    }
}

/// Wants no solution.
struct Ignoring<'h>(&'h [Island]);

impl<'h> Visitor<'h> for Ignoring<'h> {
    fn visit(&mut self, islands: &mut &'h [Island]) -> bool {
        *islands = self.0;
        false
    }

    fn found(&mut self, _: &mut Machine<'h>) -> Res<bool> {
        Ok(false)
    }
}
