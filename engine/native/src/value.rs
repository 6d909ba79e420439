//! Code for the value of a node, for a branch on it, and for the number of ways in which it holds.

use cranelift_codegen::ir::{Block, InstBuilder, Value};
use trawl_interp::builtins;
use trawl_ir::{Binary, NodeId, Op, Quantifier, Shape, Unary, Update};
use trawl_value::{ConstId, HEADER_BYTES, Val};

use crate::builder::{Builder, FOUND};
use crate::job::{Assignment, Job, MOST_OPERANDS, Rest, is_supported};
use crate::{layout, runtime};

/// A shared node that costs more than this is a function of its own.
const REPEATED_COST: u32 = 4;

impl Builder<'_, '_> {
    fn is_outlined(&self, node: NodeId) -> bool {
        let is_apart = self.unit.is_shared(node) || self.is_full();
        self.code[node].cost > REPEATED_COST && is_apart && !matches!(self.code[node].op, Op::Lazy(..))
    }

    pub fn value(&mut self, node: NodeId) -> Value {
        if self.is_outlined(node) { self.call_job(Job::Value(node), &[]) } else { self.compute(node) }
    }

    pub fn interpreted(&mut self, node: NodeId) -> Value {
        self.unit.compile_within(node, false);
        let node = self.number(node.index() as u64);
        self.call(runtime::interpret as _, &[node])
    }

    /// The number of ways, as an integer word.
    pub fn counted_by_interpreter(&mut self, node: NodeId) -> Value {
        self.unit.compile_within(node, true);
        let node = self.number(node.index() as u64);
        self.call(runtime::count as _, &[node])
    }

    fn is_too_wide(&self, node: NodeId) -> bool {
        matches!(&self.code[node].op, Op::And(all) | Op::Or(all) | Op::Set(all) | Op::Table(_, all) if all.len() > MOST_OPERANDS)
    }

    pub fn is_always_set(&self, slot: u32) -> bool {
        self.bound.contains_key(&slot) || (self.unit.has_state && slot < self.code.module.next_state().start)
    }

    pub fn read(&mut self, slot: u32) -> Value {
        let value = self.load_slot(slot);
        if self.is_always_set(slot) { value } else { self.require(value) }
    }

    /// The value, in this function.
    pub fn compute(&mut self, node: NodeId) -> Value {
        self.unit.nodes += 1;
        match self.code[node].op {
            _ if self.is_too_wide(node) => self.interpreted(node),
            Op::Const(value) => self.word(self.code.module.constants.get(value)),
            Op::Slot(slot) => self.read(slot),
            Op::Lazy(slot, body) => {
                let (held, done) = (self.load_slot(slot), self.junction());
                self.deliver_when(held, done, held);
                let value = if self.code[body].cost > REPEATED_COST {
                    self.call_job(Job::Value(body), &[])
                } else {
                    self.value(body)
                };
                self.store_slot(slot, value);
                self.deliver(done, value);
                self.meet(done)
            }
            Op::Let(..) | Op::Bind(..) | Op::Counted(..) => self.scoped(node, Self::value),
            Op::If(condition, yes, no) => self.choice(condition, [yes, no], Self::value),
            Op::Memo(ref memo) => self.memoised(memo, false),
            Op::Call { routine, ref arguments, is_tail } => self
                .routine(routine, arguments, is_tail, Job::Value)
                .unwrap_or_else(|| self.interpreted(node)),
            Op::Builtin(ref builtin, ref arguments) if builtins()[builtin.index as usize].is_strict() => {
                let operands: Vec<_> = arguments.iter().map(|argument| argument.body).collect();
                self.gather(
                    runtime::builtin as _,
                    std::ptr::from_ref(builtins()[builtin.index as usize]) as u64,
                    &operands,
                )
            }
            Op::AfterCall { op, held, call, call_is_left } => self.after_call(op, held, call, call_is_left),
            Op::Set(ref items) => self.gather(runtime::set as _, 0, items),
            Op::Table(domain, ref items) => {
                let domain = domain.map_or(0, |domain| self.code.module.constants.get(domain).bits());
                self.gather(runtime::table as _, domain, items)
            }
            Op::Except(function, ref update) => {
                let old = self.value(function);
                self.except(old, update, &update.path)
            }
            Op::Loop(ref each) if !matches!(each.quantifier, Quantifier::Forall | Quantifier::Exists) => {
                self.loop_value(node, each)
            }
            _ if self.is_decided_here(node) => {
                let (yes, no, done) = (self.block(), self.block(), self.junction());
                self.decide(node, yes, no);
                for (block, truth) in [(yes, Val::TRUE), (no, Val::FALSE)] {
                    self.enter(block);
                    let truth = self.word(truth);
                    self.deliver(done, truth);
                }
                self.meet(done)
            }
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            _ => self.interpreted(node),
        }
    }

    /// Whether [`Self::decide`] has code of its own for the node.
    fn is_decided_here(&self, node: NodeId) -> bool {
        match self.code[node].op {
            _ if self.is_too_wide(node) => false,
            Op::And(_) | Op::Or(_) | Op::Unary(Unary::Not, _) | Op::Assign { .. } => true,
            Op::Binary(op, ..) => {
                matches!(op, Binary::Equal | Binary::Less | Binary::LessOrEqual | Binary::In)
            }
            Op::Loop(ref each) => {
                matches!(each.quantifier, Quantifier::Forall | Quantifier::Exists)
                    && self.can_walk(each.domain)
            }
            Op::Enabled(_, action) => is_supported(self.code, action),
            _ => false,
        }
    }

    /// Builds the body of a `Let`, `Bind` or `Counted`.
    pub fn scoped<T>(&mut self, node: NodeId, build: impl FnOnce(&mut Self, NodeId) -> T) -> T {
        match self.code[node].op {
            Op::Let(ref lazies, body) => {
                lazies.iter().for_each(|&slot| self.clear_slot(slot));
                build(self, body)
            }
            Op::Bind(slot, value, body) => {
                let value = self.value(value);
                self.binding(slot, value, |this| build(this, body))
            }
            Op::Counted(probe, body) => {
                let counters = self.load(self.machine, layout::EVALUATIONS);
                let count = self.load(counters, 8 * probe as usize);
                let count = self.add(count, 1);
                self.store(counters, 8 * probe as usize, count);
                build(self, body)
            }
            _ => build(self, node),
        }
    }

    fn choice(
        &mut self,
        condition: NodeId,
        arms: [NodeId; 2],
        build: fn(&mut Self, NodeId) -> Value,
    ) -> Value {
        let (blocks, done) = ([self.block(), self.block()], self.junction());
        self.branch(condition, blocks[0], blocks[1]);
        for (block, arm) in blocks.into_iter().zip(arms) {
            self.enter(block);
            let value = build(self, arm);
            self.deliver(done, value);
        }
        self.meet(done)
    }

    /// Ends the block at hand with a branch on a Boolean.
    pub fn branch(&mut self, node: NodeId, yes: Block, no: Block) {
        match self.code[node].op {
            _ if self.is_outlined(node) => {}
            Op::Const(ConstId::TRUE) => return self.jump(yes),
            Op::Const(ConstId::FALSE) => return self.jump(no),
            Op::Let(..) | Op::Bind(..) | Op::Counted(..) => {
                return self.scoped(node, |this, body| this.branch(body, yes, no));
            }
            Op::If(condition, a, b) => {
                let blocks = [self.block(), self.block()];
                self.branch(condition, blocks[0], blocks[1]);
                for (block, arm) in blocks.into_iter().zip([a, b]) {
                    self.enter(block);
                    self.branch(arm, yes, no);
                }
                return;
            }
            _ if self.is_decided_here(node) => return self.decide(node, yes, no),
            _ => {}
        }
        let value = self.value(node);
        self.branch_on(value, yes, no);
    }

    pub fn branch_on(&mut self, truth: Value, yes: Block, no: Block) {
        let is_true = self.is(truth, Val::TRUE.bits());
        self.when(is_true, yes);
        let is_false = self.is(truth, Val::FALSE.bits());
        self.fork(is_false, no, self.give_up);
    }

    /// Goes on only if the formula holds.
    pub fn assume(&mut self, node: NodeId, otherwise: Block) {
        let next = self.block();
        self.branch(node, next, otherwise);
        self.enter(next);
    }

    fn decide(&mut self, node: NodeId, yes: Block, no: Block) {
        self.unit.nodes += 1;
        match self.code[node].op {
            Op::And(ref all) => {
                all.iter().for_each(|&each| self.assume(each, no));
                self.jump(yes);
            }
            Op::Or(ref all) => {
                for &each in all {
                    let next = self.block();
                    self.branch(each, yes, next);
                    self.enter(next);
                }
                self.jump(no);
            }
            Op::Unary(_, a) => self.branch(a, no, yes),
            Op::Assign { variable, value, .. } => {
                let (held, given) = (self.read(variable), self.value(value));
                self.equal(held, given, self.constant(value), yes, no);
            }
            Op::Binary(op, a, b) => self.relation(op, a, b, yes, no),
            Op::Loop(ref each) => self.quantify(each, yes, no),
            Op::Enabled(ref bank, action) => {
                let weight = self.number(1);
                let flow = self.call_job(
                    Job::Generate(Rest::of(action), Assignment::of_enabled(bank.clone())),
                    &[weight],
                );
                let found = self.is(flow, FOUND);
                self.fork(found, yes, no);
            }
            _ => self.jump(self.give_up),
        }
    }

    /// As `Machine::ways`, as a plain number.
    pub fn ways(&mut self, node: NodeId) -> Value {
        if self.code[node].shape == Shape::Test || !self.is_outlined(node) {
            return self.count(node);
        }
        let word = self.call_job(Job::Ways(node), &[]);
        self.b.ins().ushr_imm_u(word, 32)
    }

    /// Counts are kept to 32 bits; the interpreter sees to any that would not fit.
    pub fn bounded(&mut self, count: Value) -> Value {
        let high = self.b.ins().ushr_imm_u(count, 32);
        self.when(high, self.give_up);
        count
    }

    /// The number of ways, in this function.
    pub fn count(&mut self, node: NodeId) -> Value {
        let word = match self.code[node].op {
            _ if self.code[node].shape == Shape::Test => None,
            _ if self.is_too_wide(node) => Some(self.counted_by_interpreter(node)),
            Op::And(ref all) => {
                let (none, done) = (self.block(), self.junction());
                let product =
                    all.iter().fold(self.number(1), |product, &each| self.weigh(each, product, none));
                self.deliver(done, product);
                self.enter(none);
                let zero = self.number(0);
                self.deliver(done, zero);
                return self.meet(done);
            }
            Op::Or(ref all) => {
                let sum = all.iter().fold(self.number(0), |sum, &each| {
                    let ways = self.ways(each);
                    self.b.ins().iadd(sum, ways)
                });
                return self.bounded(sum);
            }
            Op::If(condition, yes, no) => return self.choice(condition, [yes, no], Self::ways),
            Op::Let(..) | Op::Bind(..) | Op::Counted(..) => return self.scoped(node, Self::ways),
            Op::Lazy(_, body) => Some(self.call_job(Job::Ways(body), &[])),
            Op::Loop(ref each) if self.can_walk(each.domain) => return self.loop_ways(each),
            Op::Memo(ref memo) => Some(self.memoised(memo, true)),
            Op::Call { routine, ref arguments, is_tail }
                if let Some(word) = self.routine(routine, arguments, is_tail, Job::Ways) =>
            {
                Some(word)
            }
            _ => Some(self.counted_by_interpreter(node)),
        };
        if let Some(word) = word {
            return self.b.ins().ushr_imm_u(word, 32);
        }
        let (blocks, done) = ([self.block(), self.block()], self.junction());
        self.branch(node, blocks[1], blocks[0]);
        for (block, ways) in blocks.into_iter().zip(0..) {
            self.enter(block);
            let ways = self.number(ways);
            self.deliver(done, ways);
        }
        self.meet(done)
    }

    /// Goes on only if the formula holds, and returns the weight times its number of ways.
    pub fn weigh(&mut self, node: NodeId, weight: Value, otherwise: Block) -> Value {
        if self.code[node].shape == Shape::Test {
            self.assume(node, otherwise);
            return weight;
        }
        let ways = self.ways(node);
        self.unless(ways, otherwise);
        let product = self.b.ins().imul(weight, ways);
        self.bounded(product)
    }

    fn gather(&mut self, make: *const (), first: u64, items: &[NodeId]) -> Value {
        let buffer = self.buffer(items.len());
        for (place, &item) in items.iter().enumerate() {
            let value = self.value(item);
            self.put(buffer, place, value);
        }
        let operands = [self.number(first), self.at(buffer), self.number(items.len() as u64)];
        self.call(make, &operands)
    }

    fn except(&mut self, old: Value, update: &Update, path: &[NodeId]) -> Value {
        let [step, ref rest @ ..] = *path else {
            return self.binding(update.old, old, |this| this.value(update.value));
        };
        let key = self.value(step);
        let at = self.position(old, key, self.constant(step));
        let offset = self.b.ins().ishl_imm_u(at, 3);
        let address = self.b.ins().iadd(old, offset);
        let inner = self.load(address, HEADER_BYTES);
        let new = self.except(inner, update, rest);
        self.call(runtime::replace as _, &[old, at, new])
    }
}
