//! What the passes that rebuild nodes share.

use crate::code::Code;
use crate::node::{NodeId, Op};

impl Code {
    /// Replaces each root, and then each routine's body. `map` is given the root's index.
    /// Closures keep their bodies, which run seldom and with every other slot clear.
    pub(super) fn map_entries(&mut self, mut map: impl FnMut(&mut Self, NodeId, Option<usize>) -> NodeId) {
        for at in 0..self.module.roots.len() {
            self.module.roots[at].node = map(self, self.module.roots[at].node, Some(at));
        }
        for at in 0..self.module.routines.len() {
            let body = self.module.routines[at].as_ref().map(|routine| routine.body);
            let body = body.map(|body| map(self, body, None));
            self.module.routines[at].iter_mut().zip(body).for_each(|(routine, body)| routine.body = body);
        }
    }

    /// Replaces each node that is in use, after its operands.
    pub(super) fn map_nodes(&mut self, mut map: impl FnMut(&mut Self, NodeId) -> NodeId) {
        // Operands come first, so one sweep by index sees each of them replaced.
        let mut replaced: Vec<NodeId> = Vec::new();
        for (id, uses) in self.module.ids().zip(self.module.uses()) {
            let node = (uses > 0).then(|| self.map_operands(id, |_, operand| replaced[operand.index()]));
            replaced.push(node.map_or(id, |node| map(self, node)));
        }
        self.map_entries(|_, node, _| replaced[node.index()]);
    }

    /// The node with each operand mapped, which is the node itself if none changes.
    pub(super) fn map_operands(
        &mut self,
        node: NodeId,
        mut map: impl FnMut(&mut Self, NodeId) -> NodeId,
    ) -> NodeId {
        let old = self[node].op.operands();
        let new: Vec<_> = old.iter().map(|&operand| map(self, operand)).collect();
        if *old == *new {
            return node;
        }
        let mut new = new.into_iter();
        let op: Op = self[node].op.clone().map_operands(|operand| new.next().unwrap_or(operand));
        self.add_like(node, op)
    }
}
