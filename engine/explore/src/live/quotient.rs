//! The state graph as a formula sees it: nodes that agree on the formula's atoms are one class.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::error::SearchResult;
use crate::graph::{Environment, Graph};

/// Every path of the graph is a path of its quotient, with the same labels.
#[derive(Default)]
pub(super) struct Quotient {
    /// Each class's number, by its state atoms.
    pub classes: FxHashMap<Vec<u64>, usize>,
    pub initial: BTreeSet<usize>,
    /// By class: the labels of its steps, and the classes that they lead to.
    pub steps: Vec<BTreeMap<Vec<u64>, BTreeSet<usize>>>,
}

impl Quotient {
    /// `mask` has the bits of a label that count. `None` if it would take more than `room` bytes.
    pub fn of(
        graph: &mut Graph<'_>,
        env: &dyn Environment,
        mask: &[u64],
        room: usize,
    ) -> SearchResult<Option<Self>> {
        let ((mut state, mut step), mut quotient) = (graph.layout().words(), Self::default());
        let (mut target, mut unused, mut key) = (state.clone(), step.clone(), Vec::new());
        let mut entries = room / (256 + 32 * mask.len());
        for node in 0..graph.nodes {
            if node % 4096 == 0 {
                env.check_stop()?;
            }
            graph.atoms(node, &mut state, &mut step)?;
            let from = quotient.class(&mut state, mask);
            if graph.is_initial(node)? {
                quotient.initial.insert(from);
            }
            for edge in [None].into_iter().chain(graph.edges_of(node)?.map(Some)) {
                let Some(to) = edge.map_or(Ok(Some(node)), |edge| graph.follow(edge, &mut step))? else {
                    continue;
                };
                graph.atoms(to, &mut target, &mut unused)?;
                key.clear();
                key.extend(state.iter().chain(&step).zip(mask).map(|(word, mask)| word & mask));
                let to = quotient.class(&mut target, mask);
                if !quotient.steps[from].get(&key).is_some_and(|targets| targets.contains(&to)) {
                    quotient.steps[from].entry(key.clone()).or_default().insert(to);
                    let Some(left) = entries.checked_sub(1) else { return Ok(None) };
                    entries = left;
                }
            }
        }
        Ok(Some(quotient))
    }

    fn class(&mut self, state: &mut [u64], mask: &[u64]) -> usize {
        state.iter_mut().zip(mask).for_each(|(word, mask)| *word &= mask);
        self.classes.get(&*state).copied().unwrap_or_else(|| {
            self.classes.insert(state.to_vec(), self.steps.len());
            self.steps.push(BTreeMap::new());
            self.steps.len() - 1
        })
    }
}
