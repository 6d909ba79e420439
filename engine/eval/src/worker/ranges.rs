//! The sets that temporal formulas quantify over, where they depend on the state.

use trawl_ir::NodeId;
use trawl_value::{During, Failed, Res, Value};

use super::Worker;
use crate::Outcome;

impl Worker<'_> {
    /// The elements that the node of a range's root has in a pooled state.
    pub fn range_in(&mut self, node: NodeId, state: u32) -> Outcome<Vec<Value>> {
        self.set_current(state);
        let machine = &mut self.machine;
        let mut list = || -> Res<Vec<Value>> {
            let set = machine.eval(node)?;
            let elements = machine.elements(set)?.to_vec();
            elements.into_iter().map(|each| machine.explicit(each).map(|each| machine.export(each))).collect()
        };
        list().map_err(|Failed| self.machine.take_failure(During::Temporal))
    }
}
