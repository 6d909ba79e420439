//! The product of the state graph and an automaton, which is walked but never stored.
//!
//! A *pair* is a node and a state of the automaton. Pairs are numbered in the order of their nodes.

use super::automaton::Automaton;
use crate::error::SearchResult;
use crate::graph::Graph;

/// In place of an edge's number.
pub(super) const STUTTER: u64 = u64::MAX;

/// A step of the product, without its target.
#[derive(Clone, Copy, Default)]
pub(super) struct Move {
    /// The node that it leaves.
    pub from: u64,
    pub edge: u64,
    pub transition: usize,
}

/// A step of the product.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub by: Move,
    pub to: u64,
    /// Whether a cycle may take it.
    pub cyclic: bool,
}

/// Which of a pair's links are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Links {
    All,
    /// Those that a cycle may take.
    Cyclic,
    /// Those, and the others unless they lead to a start state that is reached in every node anyway.
    Informative,
}

/// One thread's view of it.
pub(super) struct Product<'a> {
    pub graph: Graph<'a>,
    pub automaton: &'a Automaton,
    /// A pair's node is above this many bits.
    pub shift: u32,
    /// The atoms of a state, and then those of a step.
    label: Vec<u64>,
    state_words: usize,
    /// The transitions that a node's atoms allow, and whether they allow a cycle to take each.
    enabled: Vec<(usize, bool)>,
    key: Vec<u64>,
}

pub(super) fn shift_of(automaton: &Automaton) -> u32 {
    automaton.states.next_power_of_two().ilog2()
}

impl<'a> Product<'a> {
    pub fn new(graph: Graph<'a>, automaton: &'a Automaton) -> Self {
        let (state, step) = graph.layout().words();
        // The slack keeps other threads' data out of the cache lines that this one writes.
        let mut label = Vec::with_capacity(state.len() + step.len() + 16);
        label.extend(state.iter().chain(&step));
        let (enabled, key) = (Vec::with_capacity(16), Vec::new());
        Self { graph, automaton, shift: shift_of(automaton), label, state_words: state.len(), enabled, key }
    }

    #[inline(always)]
    pub fn node(&self, pair: u64) -> u64 {
        pair >> self.shift
    }

    pub fn pairs(&self) -> u64 {
        self.graph.nodes << self.shift
    }

    /// Puts a pair's links in `out`, the stuttering ones first.
    #[inline(always)]
    pub fn links(&mut self, pair: u64, wanted: Links, out: &mut Vec<Link>) -> SearchResult<()> {
        let (automaton, from) = (self.automaton, self.node(pair));
        out.clear();
        self.enabled.clear();
        self.read_node(from)?;
        let may_cycle = automaton.acceptance.allowed.state.holds(&self.label);
        for at in automaton.row(pair - (from << self.shift), &self.label, &mut self.key) {
            let transition = &automaton.transitions[at];
            let is_wanted = match wanted {
                Links::All => true,
                Links::Cyclic => false,
                Links::Informative => transition.to != 0 || !automaton.start_waits,
            };
            let cyclic = transition.cyclic && may_cycle;
            if (cyclic || is_wanted) && transition.guard.state.holds(&self.label) {
                self.enabled.push((at, cyclic));
            }
        }
        if self.enabled.is_empty() {
            return Ok(());
        }
        self.add_links(from, STUTTER, from, out);
        for edge in self.graph.edges_of(from)? {
            if let Some(to) = self.graph.follow(edge, &mut self.label[self.state_words..])? {
                self.add_links(from, edge, to, out);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_links(&self, from: u64, edge: u64, to: u64, out: &mut Vec<Link>) {
        let is_allowed = self.automaton.acceptance.allowed.step.holds(&self.label);
        for &(transition, cyclic) in &self.enabled {
            let taken = &self.automaton.transitions[transition];
            if taken.guard.step.holds(&self.label) {
                let by = Move { from, edge, transition };
                out.push(Link { by, to: to << self.shift | taken.to, cyclic: cyclic && is_allowed });
            }
        }
    }

    #[inline(always)]
    fn read_node(&mut self, node: u64) -> SearchResult<()> {
        let (atoms, stutter) = self.label.split_at_mut(self.state_words);
        self.graph.atoms(node, atoms, stutter)
    }

    #[inline(always)]
    fn read_label(&mut self, by: Move) -> SearchResult<()> {
        self.read_node(by.from)?;
        if by.edge != STUTTER {
            self.graph.follow(by.edge, &mut self.label[self.state_words..])?;
        }
        Ok(())
    }

    /// Adds a step's marks to `marks`.
    #[inline(always)]
    pub fn mark(&mut self, by: Move, marks: &mut [u64]) -> SearchResult<()> {
        self.read_label(by)?;
        let puts_off = &self.automaton.transitions[by.transition].puts_off;
        self.automaton.acceptance.mark(&self.label, puts_off, marks);
        Ok(())
    }

    /// Whether a cyclic link from a pair to itself is an accepting cycle.
    #[inline(always)]
    pub fn accepts_loop(&mut self, by: Move) -> SearchResult<bool> {
        self.read_label(by)?;
        let Automaton { transitions, acceptance, .. } = self.automaton;
        Ok(transitions[by.transition].puts_off.is_empty() && acceptance.of_loop.holds(&self.label))
    }
}
