//! The state graph with numbered nodes, in memory or paged, as liveness and CTL read it.

mod environment;
mod join;
mod record;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use trawl_storage::{Array, Key, Log, Reader, StateRef, Store, lock, varint};

pub(crate) use self::environment::{Analysis, Environment, InMemory, save_task, saved_task};
use self::join::{Join, OUTSIDE};
use self::record::{Cursor, Recorded};
pub(crate) use self::record::{GraphPosition, Layout, Recorder};
pub(crate) use self::walk::{Cells, Hop, Numbers, Stack, Workspace, shortest_path};
use crate::error::SearchResult;

/// The records of the numbered graph. A node is the number of its first edge with a flag for being
/// initial, its atoms, and those of its stuttering step. An edge is its target and its atoms.
#[derive(Clone, Copy)]
struct Format {
    layout: Layout,
    /// Bytes in a target. All ones is a target outside the graph.
    target: usize,
}

const HEAD: usize = 6;

#[inline(always)]
pub(crate) fn word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*bytes.first_chunk().expect("records are padded"))
}

#[inline(always)]
fn ones(bytes: usize) -> u64 {
    u64::MAX.checked_shr(64 - 8 * bytes.min(8) as u32).unwrap_or(0)
}

/// Reads `len` bytes of a record into words.
#[inline(always)]
fn read_bits(bytes: &[u8], len: usize, words: &mut [u64]) {
    if let [only] = words {
        *only = word(bytes) & ones(len);
        return;
    }
    for (at, out) in words.iter_mut().enumerate() {
        *out = word(&bytes[8 * at..]) & ones(len - 8 * at);
    }
}

fn write_bits(bytes: &mut [u8], words: &[u64]) {
    bytes
        .iter_mut()
        .zip(words.iter().flat_map(|word| word.to_le_bytes()))
        .for_each(|(out, byte)| *out = byte);
}

impl Format {
    fn new(layout: Layout, nodes: u64) -> Self {
        Self { layout, target: nodes.max(1).ilog2() as usize / 8 + 1 }
    }

    fn node(&self) -> usize {
        HEAD + self.layout.state + self.layout.step
    }

    fn edge(&self) -> usize {
        self.target + self.layout.step
    }

    /// Logs a block's records after their place in the graph, so that blocks may come in any order, or twice.
    fn write(&self, block: &Recorded, targets: &[u64], bytes: &mut Vec<u8>, out: &Log) -> SearchResult<()> {
        bytes.clear();
        let initial = block.nodes().zip(block.first_node + 1..).filter(|(node, _)| node.initial).last();
        for number in
            [block.first_node, block.nodes().len() as u64, block.first_edge, initial.map_or(0, |last| last.1)]
        {
            varint::put(bytes, number);
        }
        let (mut at, mut edge) = (bytes.len(), block.first_edge);
        let end = at + block.nodes().len() * self.node() + block.edge_count * self.edge();
        // Numbers are written as whole words, whose tails the next field overwrites.
        bytes.resize(end + 8, 0);
        let mut put = |number: u64, len: usize, atoms: &[u8]| {
            bytes[at..at + 8].copy_from_slice(&number.to_le_bytes());
            match atoms {
                [only] => bytes[at + len] = *only,
                _ => bytes[at + len..][..atoms.len()].copy_from_slice(atoms),
            }
            at += len + atoms.len();
        };
        for node in block.nodes() {
            put(edge << 1 | u64::from(node.initial), HEAD, node.atoms);
            edge += u64::from(node.edges);
        }
        block.edges().zip(targets).for_each(|((_, atoms), target)| put(*target, self.target, atoms));
        bytes.truncate(end);
        out.append(bytes, 0)?;
        Ok(())
    }
}

pub(crate) struct Graph<'a> {
    pub nodes: u64,
    pub edges: u64,
    /// No node from this one on is initial.
    pub initial_end: u64,
    format: Format,
    heads: Array<'a>,
    targets: Array<'a>,
}

impl Graph<'_> {
    /// Numbers and loads the log's first `nodes` nodes, or a few more. Returns the memory that is left, too.
    pub fn load(
        env: &dyn Environment,
        layout: Layout,
        nodes: u64,
        memory: usize,
        threads: usize,
    ) -> SearchResult<(Self, usize)> {
        let store = env.store().expect("a recorded graph has a store");
        let (origin, scratch) = (store.plan().origin, store.scratch(memory / 8));
        let start = GraphPosition::start(store);
        let analysis = env.analysis().map(|analysis| lock(analysis).clone());
        let recorded = analysis.as_ref().map_or(store.graph.end(), |analysis| analysis.recorded);
        let (out, mut offset, at) = match &analysis {
            Some(analysis) => (&store.graph, recorded.offset, analysis.joined),
            None => (&scratch, 0, start),
        };
        let format = Format::new(layout, recorded.items - origin);
        let nodes = nodes.min(recorded.items - origin);
        let threads = threads.min(1 + (nodes >> 13) as usize).min(1 + (memory >> 22));
        let join =
            Join { env, store, layout, format, start, nodes, out, memory: memory - memory / 8, threads };
        let end = join.run(at, &|joined| {
            env.analysis().inspect(|analysis| lock(analysis).joined = joined);
            env.checkpoint_after(&mut || Ok(()))
        })?;
        let (heads, targets) = ((end.nodes + 1) as usize * format.node(), end.edges as usize * format.edge());
        let (allowed, bytes) = (memory / 2, heads + targets);
        let share = |part: usize| {
            if bytes <= allowed { part } else { (allowed as u128 * part as u128 / bytes as u128) as usize }
        };
        let mut graph =
            Self::empty(Some(store), format, end.nodes, end.edges, (share(heads), share(targets)))?;
        let mut reader = Reader::in_order();
        while offset < out.end().offset {
            env.check_stop()?;
            let block = out.read(offset, &mut reader)?;
            graph.place(&block)?.ok_or_else(|| out.damaged(offset, "a block lies outside the graph"))?;
            offset = block.end();
        }
        Ok((graph, memory - bytes.min(allowed)))
    }

    /// A graph in memory, whose nodes and edges must all be set.
    pub fn blank(layout: Layout, nodes: u64, edges: u64) -> SearchResult<Self> {
        Self::empty(None, Format::new(layout, nodes), nodes, edges, (0, 0))
    }

    /// A node's edges are those from `first_edge` up to the next node's first. `atoms` are its own and those of
    /// its stuttering step.
    pub fn set_node(
        &mut self,
        node: u64,
        first_edge: u64,
        initial: bool,
        atoms: [&[u64]; 2],
    ) -> SearchResult<()> {
        let (layout, head) = (self.format.layout, self.heads.at_mut(node)?);
        write_bits(&mut head[..HEAD], &[first_edge << 1 | u64::from(initial)]);
        write_bits(&mut head[HEAD..][..layout.state], atoms[0]);
        write_bits(&mut head[HEAD + layout.state..][..layout.step], atoms[1]);
        self.initial_end = self.initial_end.max(if initial { node + 1 } else { 0 });
        Ok(())
    }

    pub fn set_edge(&mut self, edge: u64, to: u64, atoms: &[u64]) -> SearchResult<()> {
        let (format, record) = (self.format, self.targets.at_mut(edge)?);
        write_bits(&mut record[..format.target], &[to]);
        write_bits(&mut record[format.target..][..format.layout.step], atoms);
        Ok(())
    }

    /// A graph in memory, of nodes that are given with their atoms and targets.
    pub fn of(
        state_atoms: u32,
        nodes: &[(Vec<u32>, Vec<u64>)],
        initial: &BTreeSet<u64>,
    ) -> SearchResult<Self> {
        let (layout, edges) =
            (Layout::new(state_atoms, 0), nodes.iter().map(|(_, targets)| targets.len() as u64));
        let (mut graph, mut edge) = (Self::blank(layout, nodes.len() as u64, edges.sum())?, 0);
        for ((atoms, targets), number) in nodes.iter().zip(0..) {
            let mut state = layout.words().0;
            atoms.iter().for_each(|atom| state[*atom as usize / 64] |= 1 << (atom % 64));
            graph.set_node(number, edge, initial.contains(&number), [&state, &[]])?;
            for target in targets {
                graph.set_edge(edge, *target, &[])?;
                edge += 1;
            }
        }
        Ok(graph)
    }

    fn empty(
        store: Option<&Store>,
        format: Format,
        nodes: u64,
        edges: u64,
        memory: (usize, usize),
    ) -> SearchResult<Self> {
        let mut heads = Array::new(store, nodes + 1, format.node(), memory.0)?;
        heads.at_mut(nodes)?[..HEAD].copy_from_slice(&(edges << 1).to_le_bytes()[..HEAD]);
        let targets = Array::new(store, edges, format.edge(), memory.1)?;
        Ok(Self { nodes, edges, initial_end: 0, format, heads, targets })
    }

    fn place(&mut self, mut bytes: &[u8]) -> SearchResult<Option<()>> {
        let mut next = || varint::take(&mut bytes);
        let (Some(node), Some(nodes), Some(edge), Some(initial_end)) = (next(), next(), next(), next())
        else {
            return Ok(None);
        };
        let Some((heads, targets)) = bytes.split_at_checked(nodes as usize * self.format.node()) else {
            return Ok(None);
        };
        if node + nodes > self.nodes || edge + (targets.len() / self.format.edge()) as u64 > self.edges {
            return Ok(None);
        }
        self.heads.write(node, heads)?;
        self.targets.write(edge, targets)?;
        self.initial_end = self.initial_end.max(initial_end);
        Ok(Some(()))
    }

    pub fn is_in_memory(&self) -> bool {
        self.heads.is_in_memory() && self.targets.is_in_memory()
    }

    /// Views for so many threads, which together take no more memory than it does.
    pub fn views(&mut self, count: usize) -> SearchResult<Vec<Graph<'_>>> {
        let Self { nodes, edges, initial_end, format, .. } = *self;
        let arrays = self.heads.views(count)?.into_iter().zip(self.targets.views(count)?);
        Ok(arrays
            .map(|(heads, targets)| Graph { nodes, edges, initial_end, format, heads, targets })
            .collect())
    }

    pub fn layout(&self) -> Layout {
        self.format.layout
    }

    #[inline]
    pub fn is_initial(&mut self, node: u64) -> SearchResult<bool> {
        Ok(self.heads.at(node)?[0] & 1 == 1)
    }

    #[inline(always)]
    pub fn edges_of(&mut self, node: u64) -> SearchResult<Range<u64>> {
        let mut start = |node| self.heads.at(node).map(|head| (word(head) & ones(HEAD)) >> 1);
        Ok(start(node)?..start(node + 1)?)
    }

    /// Reads a node's atoms and those of its stuttering step, into words as [`Layout::words`] makes them.
    #[inline(always)]
    pub fn atoms(&mut self, node: u64, state: &mut [u64], stutter: &mut [u64]) -> SearchResult<()> {
        let (layout, head) = (self.format.layout, self.heads.at(node)?);
        read_bits(&head[HEAD..], layout.state, state);
        read_bits(&head[HEAD + layout.state..], layout.step, stutter);
        Ok(())
    }

    /// Reads an edge's atoms, and returns its target unless that is outside the graph.
    #[inline(always)]
    pub fn follow(&mut self, edge: u64, atoms: &mut [u64]) -> SearchResult<Option<u64>> {
        let (format, record) = (self.format, self.targets.at(edge)?);
        read_bits(&record[format.target..], format.layout.step, atoms);
        let target = word(record) & ones(format.target);
        Ok((target != OUTSIDE & ones(format.target)).then_some(target))
    }
}

/// A path from an initial node, which may end in a loop.
#[derive(Debug)]
pub(crate) struct Path {
    pub start: u64,
    /// Each step's edge, or `None` if it stutters, and its target.
    pub steps: Vec<(Option<u64>, u64)>,
    /// The steps from this one on repeat for ever.
    pub loop_from: Option<usize>,
}

/// The keys of a path's nodes, and where the links have them, if that was recorded.
pub(crate) fn identify(
    store: &Store,
    layout: Layout,
    path: &Path,
) -> SearchResult<BTreeMap<u64, (Key, Option<StateRef>)>> {
    let wanted: BTreeSet<_> = path.steps.iter().map(|step| step.1).chain([path.start]).collect();
    let mut cursor = Cursor::new(&store.graph, layout, GraphPosition::start(store));
    let mut keys = BTreeMap::new();
    while let Some(block) = cursor.next(wanted.last().map_or(0, |last| last + 1), u64::MAX)? {
        for &number in wanted.range(block.first_node..cursor.at.nodes) {
            let index = (number - block.first_node) as usize;
            keys.extend(block.nodes().nth(index).map(|node| (number, (node.key, block.place(index)))));
        }
    }
    Ok(keys)
}

/// Shows `visit` all steps of the log's first nodes, up to about `nodes` nodes and `edges` edges: the source,
/// the atoms of that state, the target, and the atoms of the step. Each node has a stuttering step.
pub(crate) fn recorded_steps(
    store: &Store,
    layout: Layout,
    (nodes, edges): (u64, u64),
    mut visit: impl FnMut(Key, &[u8], Key, &[u8]),
) -> SearchResult<()> {
    let mut cursor = Cursor::new(&store.graph, layout, GraphPosition::start(store));
    while let Some(block) = cursor.next(nodes, edges)? {
        let mut edges = block.edges();
        for node in block.nodes() {
            let (state, stutter) = node.atoms.split_at(layout.state);
            let steps = edges.by_ref().take(node.edges as usize).chain([(node.key, stutter)]);
            steps.for_each(|(to, step)| visit(node.key, state, to, step));
        }
    }
    Ok(())
}
