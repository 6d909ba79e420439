//! Gives an expression a trie of its own, and branches on its value.
//!
//! A test for a quorum has thousands of paths and two values. In line, all that follows it would be learnt again
//! under each of those paths. So once an expression has been left by many, it is taken out.

use trawl_ir::{NodeId, Op, Slot};
use trawl_value::{Hash, Val, hash};

use super::{Origin, Stop, Trace, Traced, Tracer};
use crate::packed::trie::Target;

/// A cheaper expression has few paths.
const LEAST_COST: u32 = 8;
/// What a new way out of an expression adds to the count at its start, and the count at which it is taken out.
const PER_EXIT: u8 = 3;
const MOST_SPENT: u8 = 64;

/// What is wanted of an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Value,
    /// The number of ways in which a guard holds.
    Ways,
}

impl<'h> Tracer<'_, 'h> {
    /// Tells apart a node's evaluations with different bindings. `None` if it reads more than those and the state.
    fn name(&self, node: NodeId, wanted: Wanted) -> Option<Hash> {
        let (env, width) = (&self.reading.machine.env, self.reading.dictionary.layout.variables);
        let add = |name: Hash, slot: Slot| match env.slots[slot as usize] {
            _ if (slot as usize) < width => Some(name),
            Some(value) if self.origins[slot as usize] == Origin::Known => {
                Some(hash::mix(name, hash::element(value)))
            }
            _ => None,
        };
        env.code.footprint(node).slots().into_iter().try_fold(Hash(node.index() as u64, wanted as u64), add)
    }

    /// Traces a node with `inline`, or through a trie of its own. For [`Wanted::Ways`], the value says whether
    /// there is any.
    #[inline]
    pub(super) fn maybe_nested(
        &mut self,
        node: NodeId,
        wanted: Wanted,
        inline: fn(&mut Self, NodeId) -> Trace<Traced<'h>>,
    ) -> Trace<Traced<'h>> {
        let own = &self.reading.machine.env.code[node];
        let may_branch = matches!(
            own.op,
            Op::And(_)
                | Op::Or(_)
                | Op::If(..)
                | Op::Loop(_)
                | Op::Call { .. }
                | Op::Builtin(..)
                | Op::Enabled(..)
        );
        if !may_branch || own.cost < LEAST_COST {
            return inline(self, node);
        }
        let start = self.at;
        if let Some(trie) = self.nested_trie(node, wanted) {
            return self.follow_nested(node, wanted, trie, inline);
        }
        let traced = inline(self, node)?;
        let is_new_exit = self.at != start && self.tries.edges[self.at as usize].target == Target::Missing;
        let edge = &mut self.tries.edges[start as usize];
        if is_new_exit && traced.1 == Origin::Known {
            edge.spent = edge.spent.saturating_add(PER_EXIT);
            if edge.spent > MOST_SPENT
                && let Some(name) = self.name(node, wanted)
            {
                let trie = self.tries.nested(node, name);
                self.tries.add_table(start, Target::Call, (0, trie));
                return Err(Stop::Again);
            }
        }
        Ok(traced)
    }

    /// The node's own trie, if the edge at hand calls it or is free to.
    fn nested_trie(&mut self, node: NodeId, wanted: Wanted) -> Option<u32> {
        let edge = self.tries.edges[self.at as usize];
        if !matches!(edge.target, Target::Call | Target::Missing) || !self.tries.is_nested(node) {
            return None;
        }
        let trie = self.tries.find_nested(self.name(node, wanted)?).filter(|&trie| trie != self.at)?;
        (edge.target == Target::Missing || edge.projection == trie).then_some(trie)
    }

    fn follow_nested(
        &mut self,
        node: NodeId,
        wanted: Wanted,
        trie: u32,
        inline: fn(&mut Self, NodeId) -> Trace<Traced<'h>>,
    ) -> Trace<Traced<'h>> {
        self.reading.state.fit(self.reading.dictionary);
        let mut code = self.tries.value(&mut self.reading, trie);
        let value = match wanted {
            Wanted::Value => self.interpret(node)?,
            Wanted::Ways => Val::int(self.reading.machine.ways(node)? as i32),
        };
        if code.is_none() {
            let outer = (std::mem::replace(&mut self.at, trie), self.reads);
            let context = (std::mem::take(&mut self.known), std::mem::take(&mut self.lazies));
            inline(self, node).and_then(|traced| self.force(traced))?;
            code = self.tries.add_value(trie, self.at, value.hash());
            (self.at, self.reads) = outer;
            (self.known, self.lazies) = context;
        }
        // Another path of the inner trie may give the same value, so the branch depends on all that any may read.
        let code = code.ok_or(Stop::Failed)?;
        self.reads |= self.signature_of(node);
        self.at = self.enter_table(Target::Call, (0, trie), code)?;
        Ok((if wanted == Wanted::Ways { Val::bool(value.payload() != 0) } else { value }, Origin::Known))
    }
}
