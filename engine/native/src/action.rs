//! Code for the solutions of an action. Which variables have values is known at each point of it.

use std::ops::Range;
use std::rc::Rc;

use cranelift_codegen::ir::{Block, InstBuilder, Value};
use trawl_eval::internal::{Kind, Op, Quantifier, Ref, Shape, Slot, VARIABLES};

use crate::builder::{Builder, FOUND};
use crate::jit::Job;
use crate::runtime;

/// What is left of an action is repeated in each branch if it costs no more than this.
const REPEATED_COST: u32 = 8;

/// Whether native code can generate the node's solutions.
pub fn is_supported(node: &Ref) -> bool {
    let is_listed = |set: &Ref| set.constant().is_none_or(|set| set.kind() == Kind::Set);
    node.shape != Shape::Generates
        || match &node.op {
            Op::Assign { .. } => true,
            Op::Pick(_, set) => is_listed(set),
            Op::And(all) | Op::Or(all) => all.iter().all(is_supported),
            Op::If(_, yes, no) => is_supported(yes) && is_supported(no),
            Op::Let(_, body) | Op::Bind(_, _, body) | Op::Counted(_, body) => is_supported(body),
            Op::Loop(each) => {
                each.quantifier == Quantifier::Exists && is_listed(&each.domain) && is_supported(&each.body)
            }
            _ => false,
        }
}

/// The conjuncts that are still to come.
#[derive(Clone)]
pub enum Rest {
    Nothing,
    Then(Rc<(Ref, Rest)>),
    /// Several branches lead to these, so they are a function of their own.
    Shared(Rc<(Ref, Rest)>),
}

impl Rest {
    pub fn of(node: &Ref) -> Self {
        Self::Nothing.after(node)
    }

    fn after(&self, node: &Ref) -> Self {
        Self::Then(Rc::new((node.clone(), self.clone())))
    }

    /// For use in several branches.
    fn shared(self) -> Self {
        match self {
            Self::Then(link) if Self::Then(link.clone()).cost() > REPEATED_COST => Self::Shared(link),
            cheap => cheap,
        }
    }

    pub fn address(&self) -> usize {
        if let Self::Then(link) | Self::Shared(link) = self { Rc::as_ptr(link) as usize } else { 0 }
    }

    fn cost(&self) -> u32 {
        let Self::Then(link) = self else { return 0 };
        let own = if matches!(link.0.op, Op::Assign { unchanged: true, .. }) { 0 } else { link.0.cost };
        own.saturating_add(link.1.cost())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Held {
    Nothing,
    /// The value of this slot, which has not been copied.
    Copy(Slot),
    Value,
}

/// How far the assignment has got.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Progress {
    bank: Slot,
    held: Vec<Held>,
    /// Inside ENABLED, which stops at the first solution.
    is_query: bool,
}

impl Progress {
    pub fn of_step(variables: usize) -> Self {
        Self { bank: VARIABLES + variables as u32, held: vec![Held::Nothing; variables], is_query: false }
    }

    pub fn of_enabled(bank: Range<Slot>) -> Self {
        Self { bank: bank.start, held: vec![Held::Nothing; bank.len()], is_query: true }
    }

    fn of(&mut self, slot: Slot) -> Option<&mut Held> {
        self.held.get_mut(slot.checked_sub(self.bank)? as usize)
    }

    fn is_complete(&self) -> bool {
        !self.held.contains(&Held::Nothing)
    }
}

impl Builder<'_, '_> {
    /// Makes the slots that a node reads say what the progress does.
    fn settle(&mut self, node: &Ref, progress: &mut Progress) {
        for &slot in &node.reads {
            match progress.of(slot).copied() {
                Some(Held::Nothing) => self.clear_slot(slot),
                Some(Held::Copy(source)) => {
                    let value = self.load_slot(source);
                    self.store_slot(slot, value);
                }
                _ => {}
            }
        }
    }

    /// Builds the search for the solutions of what is left, and goes on after it.
    pub fn resume(&mut self, rest: &Rest, progress: Progress, weight: Value) {
        let done = self.block();
        self.proceed(rest.clone(), progress, weight, done);
        self.enter(done);
    }

    /// Likewise, but ends in a jump to `done`.
    fn proceed(&mut self, mut rest: Rest, mut progress: Progress, mut weight: Value, done: Block) {
        while let Rest::Then(link) = rest {
            self.unit.nodes += 1;
            let node = link.0.clone();
            rest = link.1.clone();
            let is_open =
                |progress: &mut Progress, slot| progress.of(slot).is_some_and(|held| *held == Held::Nothing);
            match &node.op {
                _ if progress.is_complete() || (progress.is_query && node.shape != Shape::Generates) => {
                    self.settle(&node, &mut progress);
                    self.holding(&node, done);
                }
                _ if node.shape != Shape::Generates => {
                    self.settle(&node, &mut progress);
                    weight = self.weighed(&node, weight, done);
                }
                Op::And(all) => rest = all.iter().rfold(rest, |rest, each| rest.after(each)),
                Op::Let(..) | Op::Counted(..) => rest = self.scoped(&node, |_, body| rest.after(body)),
                Op::Bind(slot, value, body) => {
                    self.settle(value, &mut progress);
                    let value = self.value(value);
                    self.store_slot(*slot, value);
                    rest = rest.after(body);
                }
                Op::Assign { variable, value, .. } if is_open(&mut progress, *variable) => {
                    let held = self.assign(*variable, value, &mut progress);
                    progress.of(*variable).into_iter().for_each(|place| *place = held);
                }
                Op::Assign { unchanged: true, .. } if !progress.is_query => {
                    // The interpreter has a warning to give if this fails.
                    self.settle(&node, &mut progress);
                    self.holding(&node, self.give_up);
                }
                Op::Pick(variable, set) if is_open(&mut progress, *variable) => {
                    self.settle(set, &mut progress);
                    progress.of(*variable).into_iter().for_each(|place| *place = Held::Value);
                    self.for_each(set, *variable, u32::MAX, |this, next| {
                        this.proceed(rest, progress, weight, next)
                    });
                    return self.jump(done);
                }
                Op::Loop(each) => {
                    self.settle(&each.domain, &mut progress);
                    let (rest, cost) = (rest.after(&each.body), each.body.cost.saturating_add(rest.cost()));
                    self.for_each(&each.domain, each.slot, cost, |this, next| {
                        this.proceed(rest, progress, weight, next)
                    });
                    return self.jump(done);
                }
                Op::Or(all) => {
                    let rest = rest.shared();
                    all.iter().for_each(|each| self.resume(&rest.after(each), progress.clone(), weight));
                    return self.jump(done);
                }
                Op::If(condition, yes, no) => {
                    self.settle(condition, &mut progress);
                    let (blocks, rest) = ([self.block(), self.block()], rest.shared());
                    self.branch(condition, blocks[0], blocks[1]);
                    for (block, arm) in blocks.into_iter().zip([yes, no]) {
                        self.enter(block);
                        self.proceed(rest.after(arm), progress.clone(), weight, done);
                    }
                    return;
                }
                _ => {
                    self.settle(&node, &mut progress);
                    self.holding(&node, done);
                }
            }
        }
        self.finish(&rest, progress, weight, done);
    }

    fn assign(&mut self, variable: Slot, value: &Ref, progress: &mut Progress) -> Held {
        let (variables, place) = (self.unit.model.variables() as u32, variable - progress.bank);
        match value.op {
            Op::Slot(source) if source == VARIABLES + place && place < variables.min(63) => {
                Held::Copy(source)
            }
            _ => {
                self.settle(value, progress);
                let value = self.value(value);
                self.store_slot(variable, value);
                Held::Value
            }
        }
    }

    /// Past the last conjunct that is built in this function.
    fn finish(&mut self, rest: &Rest, progress: Progress, weight: Value, done: Block) {
        let found = self.block();
        if let Rest::Shared(link) = rest {
            let flow = self.call_job(Job::Generate(Rest::Then(link.clone()), progress), &[weight]);
            let is_found = self.is(flow, FOUND);
            self.fork(is_found, found, done);
        } else if progress.is_query {
            self.jump(found);
        } else if progress.is_complete() {
            let assigned =
                progress.held.iter().zip(0..).map(|(held, at)| u64::from(*held == Held::Value) << at.min(63));
            let assigned = self.number(assigned.fold(0, |all, bit| all | bit));
            let emitted = self.try_call(runtime::emit as _, &[assigned, weight]);
            return self.fork(emitted, done, self.give_up);
        } else {
            return self.jump(self.give_up);
        }
        self.enter(found);
        let flow = self.number(FOUND);
        self.b.ins().return_(&[flow]);
    }
}
