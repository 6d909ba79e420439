//! Inline code for the common cases of the common operators. The rest call the runtime.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value};
use trawl_ir::{Binary, Code, NodeId, Op, Unary};
use trawl_value::{HEADER_BYTES, Header, TAG_INT, TAG_MASK, TAG_MODEL, Val, ValueKind};

use crate::builder::Builder;
use crate::runtime;

/// The most domains that a constant key is looked for in. With more, it is looked for at so many positions.
const GUESSES: usize = 3;
/// Membership in a constant set of up to this many immediates is a chain of comparisons.
const CHAINED: usize = 4;

/// Whether a node's value is always an integer of 32 bits.
fn is_small_integer(code: &Code, node: NodeId) -> bool {
    match code[node].op {
        Op::Const(value) => code.module.constants.get(value).as_int().is_some(),
        Op::Unary(op, _) => op == Unary::Len,
        _ => false,
    }
}

impl<'m> Builder<'_, 'm> {
    fn is_int(&mut self, word: Value) -> Value {
        let tag = self.number(TAG_INT);
        self.same_tag(word, tag)
    }

    /// Goes on only if the words are integers of 32 bits. Each comes with its node, if that is known.
    fn small_integers(&mut self, words: &[(Value, Option<NodeId>)], otherwise: Block) {
        for &(word, node) in words {
            if !node.is_some_and(|node| is_small_integer(self.code, node)) {
                let is_int = self.is_int(word);
                self.unless(is_int, otherwise);
            }
        }
    }

    pub fn has_kind(&mut self, header: Value, kind: ValueKind) -> Value {
        let found =
            self.b.ins().uload8(I64, MemFlagsData::trusted(), header, offset_of!(Header<'_>, kind) as i32);
        self.is(found, kind as u64)
    }

    pub fn unary(&mut self, op: Unary, a: NodeId) -> Value {
        let a = self.value(a);
        let kind = match op {
            Unary::Len => ValueKind::Tuple,
            Unary::Cardinality => ValueKind::Set,
            _ => return self.call(runtime::unary(op), &[a]),
        };
        let (header, done) = (self.header(a), self.junction());
        let (fits, len) = (self.has_kind(header, kind), self.load_count(header, offset_of!(Header<'_>, len)));
        let len = self.int_word(len);
        self.deliver_when(fits, done, len);
        self.rarely();
        let value = self.call(runtime::unary(op), &[a]);
        self.deliver(done, value);
        self.meet(done)
    }

    pub fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> Value {
        let operands = [self.value(a), self.value(b)];
        if let Binary::Add | Binary::Subtract | Binary::Multiply = op {
            return self.arithmetic(op, operands, [Some(a), Some(b)]);
        }
        let slowly = |this: &mut Self| this.binary_on(op, operands);
        if op == Binary::Apply {
            self.lookup(operands[0], operands[1], self.constant(b), slowly)
        } else {
            slowly(self)
        }
    }

    /// On words of which nothing is known.
    pub fn binary_on(&mut self, op: Binary, operands: [Value; 2]) -> Value {
        if !matches!(op, Binary::Add | Binary::Subtract | Binary::Multiply) {
            return self.call(runtime::binary(op), &operands);
        }
        self.arithmetic(op, operands, [None; 2])
    }

    /// The payload is the high half, so a word overflows exactly when its integer does.
    fn arithmetic(&mut self, op: Binary, [a, b]: [Value; 2], nodes: [Option<NodeId>; 2]) -> Value {
        let (other, done) = (self.block(), self.junction());
        self.small_integers(&[(a, nodes[0]), (b, nodes[1])], other);
        let high = self.add(b, -(TAG_INT as i64));
        let (result, overflow) = match op {
            Binary::Add => self.b.ins().sadd_overflow(a, high),
            Binary::Subtract => self.b.ins().ssub_overflow(a, high),
            _ => {
                let factor = self.b.ins().sshr_imm_u(a, 32);
                let (product, overflow) = self.b.ins().smul_overflow(factor, high);
                (self.add(product, TAG_INT as i64), overflow)
            }
        };
        self.when(overflow, other);
        self.deliver(done, result);
        self.enter(other);
        self.rarely();
        let exact = self.call(runtime::binary(op), &[a, b]);
        self.deliver(done, exact);
        self.meet(done)
    }

    /// Builds `found` for each way in which a key's position is known at once, and goes on if there is none.
    fn direct(
        &mut self,
        table: Value,
        key: Value,
        constant: Option<Val<'m>>,
        mut found: impl FnMut(&mut Self, Value),
    ) {
        let header = self.header(table);
        let index = self.load(header, offset_of!(Header<'_>, index));
        let places = constant.map_or(&[][..], |key| self.unit.domains.places(key)).to_vec();
        let mut attempt = |this: &mut Self, fits, at| {
            let next = this.block();
            this.unless(fits, next);
            found(this, at);
            this.enter(next);
        };
        if places.len() <= GUESSES {
            for &(known, at) in &places {
                let (fits, at) = (self.is(index, known), self.number(at as u64));
                attempt(self, fits, at);
            }
        } else {
            let mut positions: Vec<_> = places.iter().map(|(_, at)| *at).collect();
            positions.sort_unstable();
            positions.dedup();
            let (domain, len) = (
                self.load(header, offset_of!(Header<'_>, domain)),
                self.load_count(header, offset_of!(Header<'_>, len)),
            );
            let otherwise = self.block();
            self.unless(domain, otherwise);
            for at in positions.into_iter().take(GUESSES) {
                let exists = self.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, len, at as i64);
                self.unless(exists, otherwise);
                let held = self.load(domain, HEADER_BYTES + 8 * at);
                let (fits, at) = (self.b.ins().icmp(IntCC::Equal, held, key), self.number(at as u64));
                attempt(self, fits, at);
            }
            self.jump(otherwise);
            self.enter(otherwise);
        }
        if places.is_empty() {
            let distance = self.b.ins().isub(key, index);
            let (at, len) =
                (self.b.ins().rotr_imm_u(distance, 32), self.load_count(header, offset_of!(Header<'_>, len)));
            let fits = self.b.ins().icmp(IntCC::UnsignedLessThan, at, len);
            attempt(self, fits, at);
        }
    }

    pub fn lookup(
        &mut self,
        table: Value,
        key: Value,
        constant: Option<Val<'m>>,
        slowly: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let done = self.junction();
        self.direct(table, key, constant, |this, at| {
            let offset = this.b.ins().ishl_imm_u(at, 3);
            let address = this.b.ins().iadd(table, offset);
            let item = this.load(address, HEADER_BYTES);
            this.deliver(done, item);
        });
        self.rarely();
        let value = slowly(self);
        self.deliver(done, value);
        self.meet(done)
    }

    /// Gives up if the key is not in the table's domain.
    pub fn position(&mut self, table: Value, key: Value, constant: Option<Val<'m>>) -> Value {
        let done = self.junction();
        self.direct(table, key, constant, |this, at| this.deliver(done, at));
        self.rarely();
        let after = self.call(runtime::position as _, &[table, key]);
        let at = self.add(after, -1);
        self.deliver(done, at);
        self.meet(done)
    }

    fn ask(&mut self, op: Binary, a: Value, b: Value, yes: Block, no: Block) {
        let truth = self.call(runtime::binary(op), &[a, b]);
        let is_true = self.is(truth, Val::TRUE.bits());
        self.fork(is_true, yes, no);
    }

    /// `constant` is the value of `b`, if it is known.
    pub fn equal(&mut self, a: Value, b: Value, constant: Option<Val<'m>>, yes: Block, no: Block) {
        let same = self.b.ins().icmp(IntCC::Equal, a, b);
        match constant {
            // An untyped model value differs from all else without error.
            Some(value) if value.bits() as u32 == TAG_MODEL as u32 => return self.fork(same, yes, no),
            Some(value) if !value.is_object() => {
                self.when(same, yes);
                let alike = self.same_tag(a, b);
                self.when(alike, no);
                self.rarely();
            }
            Some(value) if value.items().is_empty() && !value.is_symbolic() => {
                let (header, other) = (self.header(a), self.block());
                let alike = self.has_kind(header, value.kind());
                self.unless(alike, other);
                let len = self.load_count(header, offset_of!(Header<'_>, len));
                self.fork(len, no, yes);
                self.enter(other);
                self.rarely();
            }
            Some(_) => {}
            None => {
                self.when(same, yes);
                let (tag, other) = (self.b.ins().band_imm_u(a, TAG_MASK as i64), self.block());
                self.unless(tag, other);
                let alike = self.same_tag(a, b);
                self.fork(alike, no, other);
                self.enter(other);
            }
        }
        self.ask(Binary::Equal, a, b, yes, no);
    }

    pub fn relation(&mut self, op: Binary, a: NodeId, b: NodeId, yes: Block, no: Block) {
        match op {
            Binary::Equal => {
                let (a, b) = if self.constant(a).is_some() { (b, a) } else { (a, b) };
                let (left, right) = (self.value(a), self.value(b));
                self.equal(left, right, self.constant(b), yes, no);
            }
            Binary::In => self.member(a, b, yes, no),
            _ => {
                let (left, right, other) = (self.value(a), self.value(b), self.block());
                self.small_integers(&[(left, Some(a)), (right, Some(b))], other);
                let order =
                    if op == Binary::Less { IntCC::SignedLessThan } else { IntCC::SignedLessThanOrEqual };
                let holds = self.b.ins().icmp(order, left, right);
                self.fork(holds, yes, no);
                self.enter(other);
                self.rarely();
                self.ask(op, left, right, yes, no);
            }
        }
    }

    fn between(&mut self, word: Value, [low, high]: [Value; 2], yes: Block, no: Block) {
        let above = self.b.ins().icmp(IntCC::SignedLessThanOrEqual, low, word);
        self.unless(above, no);
        let below = self.b.ins().icmp(IntCC::SignedLessThanOrEqual, word, high);
        self.fork(below, yes, no);
    }

    fn member(&mut self, element: NodeId, set: NodeId, yes: Block, no: Block) {
        let (word, other) = (self.value(element), self.block());
        if let Op::Binary(Binary::Interval, low, high) = self.code[set].op {
            let bounds = [self.value(low), self.value(high)];
            self.small_integers(
                &[(bounds[0], Some(low)), (bounds[1], Some(high)), (word, Some(element))],
                other,
            );
            self.between(word, bounds, yes, no);
            self.enter(other);
            self.rarely();
            let set = self.call(runtime::binary(Binary::Interval), &bounds);
            return self.ask(Binary::In, word, set, yes, no);
        }
        let whole = self.value(set);
        let (kind, items) =
            self.constant(set).map_or((ValueKind::Immediate, &[][..]), |set| (set.kind(), set.items()));
        let alike =
            items.iter().all(|item| !item.is_object() && item.bits() as u32 == items[0].bits() as u32);
        let bounds = match (kind, items) {
            (ValueKind::Naturals, _) => Some([Val::int(0), Val::int(i32::MAX)]),
            (ValueKind::Interval, &[low, high]) => Some([low, high]),
            (ValueKind::Set, &[low, .., high])
                if alike && high.payload().wrapping_sub(low.payload()) as usize == items.len() - 1 =>
            {
                Some([low, high])
            }
            _ => None,
        };
        let chained = kind == ValueKind::Set && alike && (1..=CHAINED).contains(&items.len());
        if let Some(first) = bounds.map(|[low, _]| low).or(items.first().copied().filter(|_| chained)) {
            let first = self.word(first);
            let comparable = self.same_tag(word, first);
            self.unless(comparable, other);
            if let Some(bounds) = bounds {
                let bounds = bounds.map(|bound| self.word(bound));
                self.between(word, bounds, yes, no);
            } else {
                for item in items {
                    let same = self.is(word, item.bits());
                    self.when(same, yes);
                }
                self.jump(no);
            }
            self.enter(other);
            self.rarely();
        }
        self.ask(Binary::In, word, whole, yes, no);
    }
}
