//! Loops. Each walks a run of words: a set's own items, or a shared table of small integers.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use trawl_ir::{Binary, Deferral, Loop, NodeId, Op, Quantifier, Slot, Unary};
use trawl_value::{HEADER_BYTES, Header, Val, ValueKind};

use crate::builder::Builder;
use crate::runtime;

/// A body that costs less than this leaves too little on the heap, and ends too soon, to be watched.
const WATCHED_COST: u32 = 24;

/// The addresses of a run's first word and of its end.
#[derive(Clone, Copy)]
pub struct WordRange(Value, Value);

impl Builder<'_, '_> {
    /// A constant that is still symbolic is too large to list.
    pub fn can_walk(&self, domain: NodeId) -> bool {
        self.constant(domain).is_none_or(|set| set.kind() == ValueKind::Set)
    }

    /// A node's value as a `Set`.
    fn listed(&mut self, domain: NodeId) -> Value {
        let set = self.value(domain);
        if self.constant(domain).is_some_and(|set| set.kind() == ValueKind::Set) {
            return set;
        }
        let (header, done) = (self.header(set), self.junction());
        let is_listed = self.has_kind(header, ValueKind::Set);
        self.deliver_when(is_listed, done, set);
        self.rarely();
        let listed = self.call(runtime::listed as _, &[set]);
        self.deliver(done, listed);
        self.meet(done)
    }

    fn items(&mut self, set: Value) -> WordRange {
        let (first, len) =
            (self.add(set, HEADER_BYTES as i64), self.load_count(set, offset_of!(Header<'_>, len)));
        let bytes = self.b.ins().ishl_imm_u(len, 3);
        WordRange(first, self.b.ins().iadd(first, bytes))
    }

    pub fn run(&mut self, domain: NodeId) -> WordRange {
        let (find, mut operands) = match self.code[domain].op {
            Op::Binary(Binary::Interval, low, high) => {
                (runtime::interval as _, vec![self.value(low), self.value(high)])
            }
            Op::Unary(Unary::Domain, function) => (runtime::keys as _, vec![self.value(function)]),
            _ => {
                let set = self.listed(domain);
                return self.items(set);
            }
        };
        let end = self.buffer(1);
        operands.push(self.at(end));
        WordRange(self.call(find, &operands), self.get(end, 0))
    }

    /// Builds `round` with the slot bound to each word. It is given a running total and a junction to deliver
    /// the next total to; the last is returned. What costly rounds leave on the heap is freed. With `kept`, the
    /// total is the end of a list of live values that starts there.
    pub fn walk(
        &mut self,
        run: WordRange,
        slot: Slot,
        (cost, kept): (u32, Option<Value>),
        total: Value,
        round: impl FnOnce(&mut Self, Value, Block),
    ) -> Value {
        let mark = (cost >= WATCHED_COST).then(|| self.heap_top());
        let (head, next, done) = (self.junction(), self.junction(), self.junction());
        let cursor = self.b.append_block_param(head, I64);
        self.b.ins().jump(head, &[total.into(), run.0.into()]);
        let total = self.meet(head);
        let finished = self.b.ins().icmp(IntCC::Equal, cursor, run.1);
        self.deliver_when(finished, done, total);
        let element = self.load(cursor, 0);
        self.binding(slot, element, |this| round(this, total, next));
        let total = self.meet(next);
        if let Some(mark) = mark {
            self.tick();
            let (after, first) = (self.block(), kept.unwrap_or(total));
            self.if_collection_is_due(mark, after, &[]);
            let bytes = self.b.ins().isub(total, first);
            let count = self.b.ins().ushr_imm_u(bytes, 3);
            self.try_call(runtime::collect as _, &[mark, first, count]);
            self.jump(after);
            self.enter(after);
        }
        let cursor = self.add(cursor, 8);
        self.b.ins().jump(head, &[total.into(), cursor.into()]);
        self.meet(done)
    }

    /// Whether a set has a form that may give it very many elements.
    fn may_be_huge(&self, set: NodeId) -> bool {
        match &self.code[set].op {
            Op::Lazy(_, body) | Op::Counted(_, body) => self.may_be_huge(*body),
            Op::Memo(memo) => self.may_be_huge(memo.body),
            Op::Builtin(builtin, _) => builtin.name == "kSubset",
            op => matches!(op, Op::Unary(Unary::Subsets, _) | Op::Binary(Binary::Functions, ..)),
        }
    }

    /// [`Self::walk`] over a set, with a total that is no object. One that may be huge is built a batch at a time.
    fn walk_set(
        &mut self,
        domain: NodeId,
        (slot, cost): (Slot, u32),
        total: Value,
        round: impl FnOnce(&mut Self, Value, Block),
    ) -> Value {
        if !self.may_be_huge(domain) {
            let run = self.run(domain);
            return self.walk(run, slot, (cost, None), total, round);
        }
        let (set, mark, zero) = (self.value(domain), self.heap_top(), self.number(0));
        let (head, done, end) = (self.junction(), self.junction(), self.buffer(1));
        let passed = self.b.append_block_param(head, I64);
        self.b.ins().jump(head, &[total.into(), zero.into()]);
        let (total, place) = (self.meet(head), self.at(end));
        let run = WordRange(self.call(runtime::batch as _, &[set, passed, mark, place]), self.get(end, 0));
        let bytes = self.b.ins().isub(run.1, run.0);
        let is_last = self.is(bytes, 0);
        self.deliver_when(is_last, done, total);
        let total = self.walk(run, slot, (cost, None), total, round);
        let count = self.b.ins().ushr_imm_u(bytes, 3);
        let passed = self.b.ins().iadd(passed, count);
        self.b.ins().jump(head, &[total.into(), passed.into()]);
        self.meet(done)
    }

    /// A loop with no total. `round` ends in a jump to the block that it is given, or leaves the loop.
    pub fn for_each(&mut self, domain: NodeId, slot: Slot, cost: u32, round: impl FnOnce(&mut Self, Block)) {
        let zero = self.number(0);
        self.walk_set(domain, (slot, cost), zero, |this, _, next| {
            let after = this.block();
            round(this, after);
            this.enter(after);
            let zero = this.number(0);
            this.deliver(next, zero);
        });
    }

    pub fn quantify(&mut self, each: &Loop, yes: Block, no: Block) {
        let all = each.quantifier == Quantifier::Forall;
        self.for_each(each.domain, each.slot, self.code[each.body].cost, |this, next| {
            if all { this.branch(each.body, next, no) } else { this.branch(each.body, yes, next) }
        });
        self.jump(if all { yes } else { no });
    }

    pub fn loop_ways(&mut self, each: &Loop) -> Value {
        let all = each.quantifier == Quantifier::Forall;
        let (start, done) = (self.number(all.into()), self.junction());
        let total =
            self.walk_set(each.domain, (each.slot, self.code[each.body].cost), start, |this, total, next| {
                let none = this.block();
                let more = if all {
                    this.weigh(each.body, total, none)
                } else {
                    let one = this.number(1);
                    let ways = this.weigh(each.body, one, none);
                    this.b.ins().iadd(total, ways)
                };
                this.deliver(next, more);
                this.enter(none);
                let zero = this.number(0);
                if all { this.deliver(done, zero) } else { this.deliver(next, total) }
            });
        self.deliver(done, total);
        let total = self.meet(done);
        self.bounded(total)
    }

    pub fn loop_value(&mut self, node: NodeId, each: &Loop) -> Value {
        if each.deferral == Deferral::Always || !self.can_walk(each.domain) {
            return self.interpreted(node);
        }
        match each.quantifier {
            Quantifier::Choose => {
                let done = self.junction();
                self.for_each(each.domain, each.slot, self.code[each.body].cost, |this, next| {
                    this.assume(each.body, next);
                    let element = this.load_slot(each.slot);
                    this.deliver(done, element);
                });
                self.jump(self.give_up);
                self.meet(done)
            }
            Quantifier::Count => {
                let zero = self.word(Val::int(0));
                self.walk_set(
                    each.domain,
                    (each.slot, self.code[each.body].cost),
                    zero,
                    |this, count, next| {
                        this.counting(each.body, count, next, |this| this.add(count, 1 << 32));
                    },
                )
            }
            _ => self.collecting(each),
        }
    }

    /// Delivers the total as it is, or as `more` makes it if the condition holds.
    fn counting(
        &mut self,
        condition: NodeId,
        total: Value,
        next: Block,
        more: impl FnOnce(&mut Self) -> Value,
    ) {
        let skip = self.block();
        self.assume(condition, skip);
        let more = more(self);
        self.deliver(next, more);
        self.enter(skip);
        self.deliver(next, total);
    }

    /// A loop that gathers up to one word in each round, and then makes a value of them.
    fn collecting(&mut self, each: &Loop) -> Value {
        let from_one = matches!(self.code[each.domain].op, Op::Binary(Binary::Interval, low, _) if self.constant(low) == Some(Val::int(1)));
        let (make, needs_set) = match each.quantifier {
            Quantifier::Filter => (runtime::part as _, true),
            Quantifier::Function => (runtime::table as _, !from_one),
            Quantifier::Map => (runtime::set as _, false),
            _ => (runtime::union as _, false),
        };
        let set = if needs_set { self.listed(each.domain) } else { self.number(0) };
        let run = if needs_set { self.items(set) } else { self.run(each.domain) };
        let bytes = self.b.ins().isub(run.1, run.0);
        let first = self.call(runtime::scratch as _, &[bytes]);
        let is_filter = each.quantifier == Quantifier::Filter;
        let end = self.walk(
            run,
            each.slot,
            (self.code[each.body].cost, Some(first)),
            first,
            |this, place, next| {
                let keep = |this: &mut Self, value| {
                    this.store(place, 0, value);
                    this.add(place, 8)
                };
                if is_filter {
                    let element = this.load_slot(each.slot);
                    this.counting(each.body, place, next, |this| keep(this, element));
                } else {
                    let value = this.value(each.body);
                    let place = keep(this, value);
                    this.deliver(next, place);
                }
            },
        );
        let bytes = self.b.ins().isub(end, first);
        let count = self.b.ins().ushr_imm_u(bytes, 3);
        self.call(make, &[set, first, count])
    }
}
