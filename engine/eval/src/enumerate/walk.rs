//! One thread's depth-first walk over the solutions of a plan.
//!
//! A test runs as soon as what it reads has a value, but ahead of another conjunct only if that one has held
//! already or is known to be total. So a subtree is cut off only if it has neither a solution nor an error.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use trawl_interp::{Island, Machine};
use trawl_value::{Failed, Res, Val};

use super::plan::{BLOCKS, Conjunct, Form, Plan, Scope};

/// Thousands of steps for a test that runs early. Out of its place it may never end.
const EARLY_FUEL: u64 = 1000;
const LARGEST_BLOCK: u64 = 1 << 16;

/// `true` ends the walk.
type Flow = Res<bool>;

/// What has been learnt of a conjunct while the walks go on.
#[derive(Default)]
pub struct Facts {
    /// It fails on no input that it can get.
    pub is_total: AtomicBool,
    /// It took too long out of its place.
    is_too_slow: AtomicBool,
}

/// Who is to walk a block.
pub enum Claim {
    Granted,
    Taken,
    Stop,
}

/// What a walk reports to.
pub trait Visitor<'h> {
    /// Called for each element of each set. It may give the walk native code. Returns whether to stop.
    fn visit(&mut self, islands: &mut &'h [Island]) -> bool;

    /// Asks for a block of the set that threads divide. Blocks are named by paths, and come in their order.
    fn claim(&mut self, _machine: &Machine<'h>, _path: &[u64]) -> Claim {
        Claim::Granted
    }

    /// The block that was granted last is finished.
    fn release(&mut self) {}

    /// Takes the solution in the machine's slots. Returns whether to stop.
    fn found(&mut self, machine: &mut Machine<'h>) -> Flow;
}

pub struct Walk<'a, 'h> {
    plan: &'a Plan,
    facts: &'a [Facts],
    visitor: &'a mut dyn Visitor<'h>,
    islands: &'h [Island],
    /// Whether it looks only for an error of its last conjunct.
    is_trial: bool,
    /// The number of the solution at hand for each conjunct that is no test, down to the split.
    path: Vec<u64>,
}

impl<'a, 'h> Walk<'a, 'h> {
    pub fn new(plan: &'a Plan, facts: &'a [Facts], visitor: &'a mut dyn Visitor<'h>) -> Self {
        Self { plan, facts, visitor, islands: &[], is_trial: false, path: Vec::new() }
    }

    /// Gives the visitor each solution. Returns whether the visitor stopped it.
    pub fn run(mut self, machine: &mut Machine<'h>) -> Flow {
        machine.start_solving();
        self.islands = machine.env.islands;
        let all: Vec<_> = (0..self.plan.conjuncts.len()).collect();
        self.conjoin(machine, &all).map_err(|Failed| machine.unwind(self.plan.span))
    }

    /// Fails if the last conjunct of a [`Plan::projection`] fails on some input.
    pub fn try_out(mut self, machine: &mut Machine<'h>, projection: &[usize]) -> Flow {
        machine.start_solving();
        self.is_trial = true;
        self.conjoin(machine, projection)
    }

    /// Prepares a conjunct's slots. Returns whether it applies.
    fn enter(&self, machine: &mut Machine<'h>, conjunct: &Conjunct) -> Res<bool> {
        // Native code that gives up takes all native code away.
        machine.env.islands = self.islands;
        let code = machine.env.code;
        for part in &conjunct.scope {
            match *part {
                Scope::Enter(node) => machine.enter(&code[node])?,
                Scope::Element(slot, set, at) => {
                    machine.env.slots[slot as usize] = Some(code.module.constants.get(set).items()[at])
                }
                Scope::Given(condition) if !machine.test(condition)? => return Ok(false),
                Scope::Given(_) => {}
            }
        }
        Ok(true)
    }

    fn passes(&self, machine: &mut Machine<'h>, test: &Conjunct) -> Res<bool> {
        Ok(!self.enter(machine, test)? || Form::Test(machine.test(test.node)?) == test.form)
    }

    fn conjoin(&mut self, machine: &mut Machine<'h>, mut pending: &[usize]) -> Flow {
        while let [at, ref rest @ ..] = *pending {
            let conjunct = &self.plan.conjuncts[at];
            if !matches!(conjunct.form, Form::Test(_)) {
                return self.bind(machine, at, rest).map_err(|Failed| machine.unwind(conjunct.span));
            }
            match self.passes(machine, conjunct) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                // In a trial, the other tests only narrow the search.
                Err(Failed) if self.is_trial && !rest.is_empty() && !machine.is_fatal() => {}
                Err(Failed) => return Err(Failed),
            }
            pending = rest;
        }
        self.visitor.found(machine)
    }

    fn bind(&mut self, machine: &mut Machine<'h>, at: usize, rest: &[usize]) -> Flow {
        let conjunct = &self.plan.conjuncts[at];
        machine.check_stack()?;
        self.enter(machine, conjunct)?;
        let (Form::Each(slot) | Form::Set(slot)) = conjunct.form else {
            let mut number = 0;
            return machine.generate(conjunct.node, &mut |machine| {
                number += 1;
                Ok(self.visitor.visit(&mut self.islands) || self.descend(machine, at, number, rest)?)
            });
        };
        let value = machine.eval(conjunct.node)?;
        let mut run = |machine: &mut Machine<'h>| {
            if conjunct.form == Form::Each(slot) {
                return self.each(machine, (at, slot as usize), value, rest);
            }
            machine.env.slots[slot as usize] = Some(value);
            self.descend(machine, at, 0, rest)
        };
        if (slot as usize) < machine.env.pool.width { machine.assigning(slot, run) } else { run(machine) }
    }

    #[allow(unsafe_code)]
    fn each(
        &mut self,
        machine: &mut Machine<'h>,
        (at, slot): (usize, usize),
        set: Val<'h>,
        rest: &[usize],
    ) -> Flow {
        let (mut cursor, mark) = (machine.cursor(set)?, machine.arena.mark());
        if self.is_trial && rest.is_empty() && machine.size(set).is_some() {
            return Ok(false);
        }
        let size = machine.size_bound(set).unwrap_or(1);
        let split = self.plan.split.filter(|(split, _)| *split == at && !self.is_trial);
        let block = split.map(|(_, reached)| (size.saturating_mul(reached) / BLOCKS).clamp(1, LARGEST_BLOCK));
        for number in 0.. {
            if let Some(block) = block {
                self.path.push(number);
                let claim = self.visitor.claim(machine, &self.path);
                self.path.pop();
                match claim {
                    Claim::Granted => {}
                    Claim::Taken if cursor.skip(block) => continue,
                    Claim::Taken => break,
                    Claim::Stop => return Ok(true),
                }
            }
            let mut left = block.unwrap_or(1);
            while left > 0
                && let Some((element, is_member)) = machine.candidate(&mut cursor)?
            {
                machine.env.slots[slot] = Some(element);
                if self.visitor.visit(&mut self.islands)
                    || (is_member && self.descend(machine, at, number, rest)?)
                {
                    return Ok(true);
                }
                machine.env.islands = self.islands;
                // SAFETY: the cursor is older than the mark, and a solution is written down before it returns.
                unsafe { machine.collect(mark, &mut []) };
                left -= 1;
            }
            if block.is_some() {
                self.visitor.release();
            }
            if left > 0 {
                break;
            }
        }
        Ok(false)
    }

    /// Goes on from one solution of a conjunct that is no test.
    fn descend(&mut self, machine: &mut Machine<'h>, at: usize, number: u64, rest: &[usize]) -> Flow {
        if self.is_trial || at >= self.plan.last_branch {
            return self.conjoin(machine, rest);
        }
        let Some(rest) = self.test_early(machine, at, rest) else { return Ok(false) };
        let depth = self.path.len();
        self.path.extend(self.plan.split.filter(|(split, _)| at < *split).map(|_| number));
        let flow = self.conjoin(machine, &rest);
        self.path.truncate(depth);
        flow
    }

    /// Runs the tests that are ready once the conjunct `at` has run. Returns the rest, or `None` if one is false.
    fn test_early(&self, machine: &mut Machine<'h>, at: usize, pending: &[usize]) -> Option<Vec<usize>> {
        let mut left = Vec::with_capacity(pending.len());
        for (done, &next) in pending.iter().enumerate() {
            let (conjunct, facts) = (&self.plan.conjuncts[next], &self.facts[next]);
            if conjunct.can_run_after(at) && !facts.is_too_slow.load(Relaxed) {
                machine.limits.fuel = EARLY_FUEL;
                let passes = self.passes(machine, conjunct);
                machine.limits.fuel = u64::MAX;
                match passes {
                    Ok(true) => continue,
                    Ok(false) => return None,
                    // The test runs again in its place, which may never be reached.
                    Err(Failed) if machine.is_fatal() => facts.is_too_slow.store(true, Relaxed),
                    Err(Failed) => {}
                }
            }
            if !facts.is_total.load(Relaxed) {
                left.extend_from_slice(&pending[done..]);
                break;
            }
            left.push(next);
        }
        Some(left)
    }
}
