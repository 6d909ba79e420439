//! Finds the pairs that can be reached, and the spans in which their cycles lie, on all threads.
//!
//! Threads take the nodes in order, a stretch at a time, and expand the pairs that have been reached. Nodes are
//! numbered breadth-first, so most links lead to a stretch that is still to come and the graph is read in order.
//! A thread that reaches a pair in a stretch that has been taken expands it itself.
//!
//! A cycle comes back over every gap between its nodes. So it lies within a union of overlapping ranges, each
//! from the target of a link that leads back to that link's source.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use trawl_storage::CachePadded;

use super::automaton::Automaton;
use super::findings::{EXPANDED, Findings, REACHED, UNREACHED};
use super::product::{Link, Links, Product};
use super::threads::on_each;
use crate::error::{Halt, SearchResult};
use crate::graph::{Graph, Stack, Workspace};

const MOST_STRETCH: u64 = 1 << 12;
/// A thread hands over its ranges once it has this many.
const MOST_RANGES: usize = 256;

/// One search, as all of its threads see it.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    /// Its name in checkpoints.
    pub number: u32,
    pub automaton: &'a Automaton,
    pub findings: &'a Findings,
    pub space: Workspace<'a>,
    pub threads: usize,
    /// Says whether its answer is still wanted.
    pub wanted: &'a (dyn Fn() -> bool + Sync),
}

impl Task<'_> {
    /// Fails if the search is to end.
    pub fn check_stop(&self) -> SearchResult<()> {
        self.space.env.check_stop()?;
        if (self.wanted)() { Ok(()) } else { Err(Halt::Decided) }
    }

    pub fn save(&self) -> SearchResult<()> {
        self.findings.save(self.space.env, self.number)
    }
}

#[repr(align(128))]
struct Sweeper<'a> {
    task: Task<'a>,
    product: Product<'a>,
    /// The first node that no thread has taken, and how many are taken at a time.
    cursor: &'a AtomicU64,
    stretch: u64,
    /// The pairs of its stretch that it has yet to look at, and those that it has reached behind the cursor.
    rest: Range<u64>,
    behind: Stack<0>,
    ranges: Vec<Range<u64>>,
    links: Vec<Link>,
}

pub(super) fn sweep(task: Task<'_>, graph: &mut Graph<'_>) -> SearchResult<()> {
    let (cursor, threads) = (CachePadded::from(0), task.threads);
    let stretch = (graph.nodes / (16 * threads as u64)).clamp(1, MOST_STRETCH);
    let space = Workspace { memory: task.space.memory / threads, ..task.space };
    let mut sweepers = Vec::new();
    for view in graph.views(threads)? {
        let product = Product::new(view, task.automaton);
        let (behind, ranges, links) = (Stack::new(space, product.pairs())?, Vec::new(), Vec::new());
        sweepers.push(Sweeper { task, product, cursor: &cursor, stretch, rest: 0..0, behind, ranges, links });
    }
    let Product { graph, shift, .. } = &mut sweepers[0].product;
    for node in 0..graph.initial_end {
        if graph.is_initial(node)? {
            task.findings.raise(node << *shift, REACHED)?;
        }
    }
    loop {
        let epoch = space.env.epoch();
        let finished = on_each(&mut sweepers, |sweeper| {
            let finished = sweeper.round(epoch);
            task.findings.cover(&mut sweeper.ranges);
            finished
        })?;
        if !finished.contains(&false) {
            return Ok(());
        }
        task.save()?;
    }
}

impl Sweeper<'_> {
    /// Goes on until it is finished, or until a checkpoint falls due. Says which.
    fn round(&mut self, epoch: u64) -> SearchResult<bool> {
        let Task { findings, space, automaton, .. } = self.task;
        let shift = self.product.shift;
        let (state_mask, nodes) = ((1 << shift) - 1, self.product.graph.nodes);
        loop {
            self.task.check_stop()?;
            for _ in 0..space.env.round_size() {
                let pair = if self.behind.len > 0 {
                    self.behind.pop()?.0
                } else if let Some(pair) = self.rest.next() {
                    pair
                } else {
                    let first = self.cursor.fetch_add(self.stretch, SeqCst);
                    if first >= nodes {
                        return Ok(true);
                    }
                    self.rest = first << shift..nodes.min(first + self.stretch) << shift;
                    continue;
                };
                // Every node is reachable, so a start state that can wait is reached in each.
                let is_reached =
                    (automaton.start_waits && pair & state_mask == 0) || findings.status(pair)? != UNREACHED;
                if is_reached && findings.raise(pair, EXPANDED)? {
                    self.expand(pair)?;
                }
            }
            if space.env.epoch() != epoch {
                return Ok(false);
            }
        }
    }

    #[inline(always)]
    fn expand(&mut self, pair: u64) -> SearchResult<()> {
        let Self { task, product, links, .. } = self;
        product.links(pair, Links::Informative, links)?;
        let (node, mut lowest, mut loops) = (product.node(pair), u64::MAX, 0);
        for link in links.iter() {
            if link.to == pair {
                loops += u32::from(link.cyclic);
                if link.cyclic && (loops > 1 || product.accepts_loop(link.by)?) {
                    lowest = lowest.min(node);
                }
                continue;
            }
            let to = product.node(link.to);
            lowest = lowest.min(if link.cyclic { to } else { u64::MAX });
            let is_given = task.automaton.start_waits && link.to == to << product.shift;
            // Whoever takes the stretch after the cursor has been read will see the new status.
            if !is_given && task.findings.raise(link.to, REACHED)? && to < self.cursor.load(SeqCst) {
                self.behind.push(link.to, [])?;
            }
        }
        if lowest <= node {
            self.cover(lowest..node + 1);
        }
        Ok(())
    }

    #[inline]
    fn cover(&mut self, mut range: Range<u64>) {
        while let Some(last) = self.ranges.pop_if(|last| last.start < range.end && range.start < last.end) {
            range = range.start.min(last.start)..range.end.max(last.end);
        }
        self.ranges.push(range);
        if self.ranges.len() >= MOST_RANGES {
            self.task.findings.cover(&mut self.ranges);
        }
    }
}
