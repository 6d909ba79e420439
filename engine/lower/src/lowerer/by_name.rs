//! Arguments and definitions, which TLA+ passes by name, and the order of effects.
//!
//! A pure one is evaluated at most once each time that its scope is entered. One with ordered effects becomes
//! a thunk, which runs them as often as TLC does.

use trawl_ir::{Deferral, NodeId, Op, Quantifier, Shape};
use trawl_model::Level;
use trawl_syntax::Span;

use super::scope::{Env, Name, ScopeSlots, Term};
use super::{Banks, Lowerer, Reuse};
use crate::host::Query;

impl Lowerer<'_> {
    /// The value of an argument, or of a definition without parameters. Its uses share one node.
    pub(super) fn named(&mut self, owner: Env, name: Name, body: Term, banks: Banks) -> NodeId {
        let in_state = (banks.target != Some(banks.now)).then_some(Reuse::InState(banks.now));
        let lowered = if owner == Env::TOP { &self.everywhere } else { &self.in_root };
        for reuse in [Some(Reuse::Anywhere), in_state, Some(Reuse::Only(banks))].into_iter().flatten() {
            if let Some(&node) = lowered.nodes.get(&(owner, name, reuse)) {
                self.primes += u64::from(matches!(reuse, Reuse::Only(_)));
                if let Op::Lazy(slot, _) = self.code[node].op {
                    self.code.module.lazies.insert(slot, true);
                }
                return node;
            }
        }
        if let (Env::TOP, Name::Def(def)) = (owner, name)
            && let Some(value) = self.host.known_value(&self.code, def)
        {
            let value = self.code.module.constants.add(value);
            let node = self.constant(value, self.span_of(body));
            self.everywhere.nodes.insert((owner, name, Reuse::Anywhere), node);
            return node;
        }
        // It is evaluated once for its scope, however many loops are around its first use.
        let (primes, outside) = (self.primes, self.scope(owner).loops);
        let loops = std::mem::replace(&mut self.loops, outside);
        let mut node = self.deeper(self.span_of(body), |this| this.expr(body, banks));
        self.loops = loops;
        let mut reuse = in_state.filter(|_| primes == self.primes).unwrap_or(Reuse::Only(banks));
        let mut is_shareable = self.code[node].shape != Shape::Generates;
        if owner != Env::TOP && self.has_ordered_effects(node) {
            (node, reuse) = (self.thunk(owner, name, node, banks), Reuse::Only(banks));
        } else if owner != Env::TOP {
            node = self.lazily(owner, node, loops > outside);
        } else if self.is_constant_definition(node, body) && !self.is_environment(node) {
            // TLC evaluates these once, effects and random draws included.
            match self.fold(Query::Value(node), u64::MAX) {
                Ok(value) => {
                    if let Name::Def(def) = name {
                        self.code.module.definitions.insert(def.0, value);
                    }
                    (node, reuse, is_shareable) =
                        (self.constant(value, self.code[node].span), Reuse::Anywhere, true)
                }
                Err(failure) if failure.is_shortage() && !self.code.is_pure(node) => {
                    self.fatal = Some(failure)
                }
                Err(_) => {}
            }
        }
        if is_shareable {
            let lowered = if owner == Env::TOP { &mut self.everywhere } else { &mut self.in_root };
            lowered.nodes.insert((owner, name, reuse), node);
        }
        node
    }

    fn is_constant_definition(&self, node: NodeId, body: Term) -> bool {
        let footprint = self.code.resolved_footprint(node);
        footprint.is_closed()
            && !footprint.effects.need_search()
            && self.program.level(body.expr, &mut |_| Level::Constant) == Level::Constant
    }

    pub(super) fn has_ordered_effects(&self, node: NodeId) -> bool {
        self.code.footprint(node).effects.are_ordered()
    }

    fn slots_of(&mut self, owner: Env) -> &mut ScopeSlots {
        self.scopes[owner.index()].slots.as_mut().unwrap_or(&mut self.root_slots)
    }

    /// Whether the node reads a variable that is being assigned around it.
    pub(super) fn is_volatile(&self, node: NodeId) -> bool {
        let footprint = self.code.footprint(node);
        self.generating
            .iter()
            .map(|&first| self.bank(first))
            .any(|bank| footprint.reads_any(|slot| bank.contains(slot)))
    }

    /// The node, evaluated at most once each time that the scope is entered.
    pub(super) fn lazily(&mut self, owner: Env, node: NodeId, is_reused: bool) -> NodeId {
        if let Op::Lazy(slot, _) = self.code[node].op {
            self.code.module.lazies.insert(slot, true);
            return node;
        }
        // A constant that was not folded is costly or fails; its cache is a memo.
        let is_needless = self.code[node].cost == 0 || self.code.footprint(node).is_constant();
        if is_needless || self.is_volatile(node) || self.code[node].shape == Shape::Generates {
            return node;
        }
        let slot = self.code.new_slot();
        self.slots_of(owner).lazies.push(slot);
        self.code.module.lazies.insert(slot, is_reused || !self.code.is_pure(node));
        self.node(Op::Lazy(slot, node), self.code[node].span)
    }

    fn thunk(&mut self, owner: Env, name: Name, body: NodeId, banks: Banks) -> NodeId {
        // Under a prime, TLC keeps no value.
        if banks.next.is_none() && banks.now != 0 {
            return body;
        }
        let cell = self.in_root.cells.get(&(owner, name, banks)).copied().unwrap_or_else(|| {
            let cell = self.code.new_slot();
            self.slots_of(owner).cells.push((cell, matches!(name, Name::Def(_))));
            self.in_root.cells.insert((owner, name, banks), cell);
            cell
        });
        let bank = banks.target.map_or(0..0, |first| self.bank(first));
        self.node(Op::Thunk { cell, bank, body }, self.code[body].span)
    }

    /// A closure that a routine evaluates with [`Op::Force`], if it needs the argument at all.
    pub(super) fn delayed(&mut self, argument: NodeId) -> NodeId {
        let span = self.code[argument].span;
        if let Op::Force(slot) = self.code[argument].op {
            return self.node(Op::Slot(slot), span);
        }
        let (cell, domain) = (self.code.new_slot(), self.node(Op::Set(Vec::new()), span));
        let body = self.looping(Quantifier::Function, domain, Deferral::Always, span, |this, _| {
            this.node(Op::Thunk { cell, bank: 0..0, body: argument }, span)
        });
        self.node(Op::Cell { slot: cell, is_let: false, body }, span)
    }

    /// The body of a scope, after what gets the scope's slots ready.
    pub(super) fn preparing(&mut self, slots: ScopeSlots, mut body: NodeId) -> NodeId {
        let span = self.code[body].span;
        for (slot, is_let) in slots.cells {
            if self.code.resolved_footprint(body).reads_any(|&read| read == slot) {
                body = self.node(Op::Cell { slot, is_let, body }, span);
            }
        }
        if slots.lazies.is_empty() || self.code.module.constant_id(body).is_some() {
            return body;
        }
        self.make(Op::Let(slots.lazies, body), span)
    }

    /// Lets `build` use the operands in any order, while their effects keep the given one.
    pub(super) fn in_order(
        &mut self,
        operands: Vec<NodeId>,
        span: Span,
        build: impl FnOnce(&mut Self, Vec<NodeId>) -> NodeId,
    ) -> NodeId {
        let is_needed = operands.iter().filter(|&&each| self.has_ordered_effects(each)).count() > 1;
        self.binding_effects(operands, is_needed, span, build)
    }

    /// If `is_needed`, evaluates each operand with ordered effects once, ahead of what `build` makes.
    pub(super) fn binding_effects(
        &mut self,
        mut operands: Vec<NodeId>,
        is_needed: bool,
        span: Span,
        build: impl FnOnce(&mut Self, Vec<NodeId>) -> NodeId,
    ) -> NodeId {
        let mut bound = Vec::new();
        for operand in &mut operands {
            if is_needed && self.has_ordered_effects(*operand) {
                let slot = self.code.new_slot();
                bound.push((slot, std::mem::replace(operand, self.node(Op::Slot(slot), span))));
            }
        }
        let body = build(self, operands);
        bound.into_iter().rfold(body, |body, (slot, value)| self.node(Op::Bind(slot, value, body), span))
    }
}
