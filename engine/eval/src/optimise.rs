//! Puts a cache around each costly pure expression, keyed by the least that it reads.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Binary, Code, Memo, Node, Op, Ref, Shape, Slot, Unary, VARIABLES};
use crate::machine::Memory;
use crate::word::Val;

/// An expression is cached if it costs this much, and so much more for each key.
const LEAST_COST: u32 = 28;
const COST_PER_KEY: u32 = 6;
/// With more paths into one value than this, the key is what they have in common.
const PATHS_PER_ROOT: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Index {
    Const(Val),
    Slot(Slot),
    /// Not a key, but the length or the domain.
    Part(Unary),
}

/// A slot applied to some indices, as in `x[i].f`.
#[derive(Clone, PartialEq, Eq)]
struct Path {
    root: Slot,
    indices: SmallVec<[Index; 2]>,
}

impl Path {
    fn whole(root: Slot) -> Self {
        Self { root, indices: SmallVec::new() }
    }

    fn covers(&self, other: &Self) -> bool {
        self.root == other.root && other.indices.starts_with(&self.indices)
    }

    fn slots_from(&self, first: usize) -> impl Iterator<Item = Self> {
        self.indices[first..].iter().filter_map(|index| match index {
            Index::Slot(slot) => Some(Self::whole(*slot)),
            Index::Const(_) | Index::Part(_) => None,
        })
    }

    /// Cuts it to `len` indices. The slots among the others are then read in their own right.
    fn cut(mut self, len: usize, out: &mut Vec<Self>) {
        out.extend(self.slots_from(len));
        self.indices.truncate(len);
        out.push(self);
    }
}

fn as_path(node: &Node) -> Option<Path> {
    match &node.op {
        Op::Slot(slot) => Some(Path::whole(*slot)),
        Op::Lazy(_, body) => as_path(body),
        Op::Unary(op @ (Unary::Len | Unary::Domain), whole) => {
            let mut path = as_path(whole)?;
            path.indices.push(Index::Part(*op));
            Some(path)
        }
        Op::Binary(Binary::Apply, function, key) => {
            let mut path = as_path(function)?;
            path.indices.push(match key.op {
                Op::Const(value) => Index::Const(value),
                Op::Slot(slot) => Index::Slot(slot),
                _ => return None,
            });
            Some(path)
        }
        _ => None,
    }
}

/// Without the paths that others cover. The slots that those indexed by stay, as paths of their own.
fn minimal(mut paths: Vec<Path>) -> Vec<Path> {
    paths.sort_by_key(|path| (path.root, path.indices.len()));
    let (mut kept, mut indices): (Vec<Path>, _) = (Vec::new(), Vec::new());
    for path in paths {
        let mut same_root = kept.iter().rev().take_while(|known| known.root == path.root);
        match same_root.find(|known| known.covers(&path)) {
            Some(cover) => indices.extend(path.slots_from(cover.indices.len())),
            None => kept.push(path),
        }
    }
    if indices.is_empty() { kept } else { minimal([kept, indices].concat()) }
}

pub struct Optimiser<'a> {
    code: &'a Code,
    /// Lazy slots that may be read more than once. The others need no slot.
    reused: &'a FxHashSet<Slot>,
    /// Both hold the node that they are keyed by, so that no other takes its address.
    paths: FxHashMap<*const Node, (Ref, Arc<[Path]>)>,
    done: FxHashMap<*const Node, (Ref, Ref)>,
    /// How many parents each node has, counting up to two.
    parents: FxHashMap<*const Node, u32>,
    pub sites: u32,
}

impl<'a> Optimiser<'a> {
    pub fn new(code: &'a Code, reused: &'a FxHashSet<Slot>) -> Self {
        Self {
            code,
            reused,
            paths: FxHashMap::default(),
            done: FxHashMap::default(),
            parents: FxHashMap::default(),
            sites: 0,
        }
    }

    /// Call it on every root before the first is rewritten.
    pub fn survey(&mut self, node: &Ref) {
        let parents = self.parents.entry(Arc::as_ptr(node)).or_default();
        *parents += 1;
        if *parents == 1 {
            node.op.each_child(|child| self.survey(child));
        }
    }

    /// Values that between them decide the node's.
    fn paths(&mut self, node: &Ref) -> Arc<[Path]> {
        if let Some((_, known)) = self.paths.get(&Arc::as_ptr(node)) {
            return known.clone();
        }
        let mut inner = Vec::new();
        match (as_path(node), &node.op) {
            (Some(path), _) => inner.push(path),
            (None, Op::Call(..)) => inner.extend(self.code.resolve(&node.reads).into_iter().map(Path::whole)),
            (None, op) => {
                if let Op::Assign { variable, .. } | Op::Pick(variable, _) = op {
                    inner.push(Path::whole(*variable));
                }
                op.each_child(|child| inner.extend_from_slice(&self.paths(child)));
            }
        }
        let mut free = Vec::new();
        for path in inner {
            let bound = path
                .indices
                .iter()
                .position(|index| matches!(index, Index::Slot(slot) if node.op.binds(*slot)));
            let len = if node.op.binds(path.root) { 0 } else { bound.unwrap_or(path.indices.len()) };
            path.cut(len, &mut free);
        }
        free.retain(|path| !node.op.binds(path.root));
        let paths: Arc<[Path]> = minimal(free).into();
        self.paths.insert(Arc::as_ptr(node), (node.clone(), paths.clone()));
        paths
    }

    fn keys(&mut self, node: &Ref) -> Vec<Path> {
        let mut keys = Vec::new();
        for group in self.paths(node).chunk_by(|a, b| a.root == b.root) {
            let shared = |len: &usize| {
                group.iter().all(|path| path.indices.get(..*len) == group[0].indices.get(..*len))
            };
            let common = (0..=group[0].indices.len()).rfind(shared).unwrap_or(0);
            for path in group {
                path.clone()
                    .cut(if group.len() > PATHS_PER_ROOT { common } else { path.indices.len() }, &mut keys);
            }
        }
        minimal(keys)
    }

    /// `around` are the keys of the nearest cache around the node.
    fn rewrite_within(&mut self, node: &Ref, around: Option<&[Path]>) -> Ref {
        if let Some((_, done)) = self.done.get(&Arc::as_ptr(node)) {
            return done.clone();
        }
        let reads = self.code.resolve(&node.reads);
        let around =
            around.filter(|_| self.parents.get(&Arc::as_ptr(node)).is_none_or(|&parents| parents < 2));
        let cacheable = node.cost >= LEAST_COST
            && node.shape != Shape::Generates
            && reads.first().is_none_or(|&slot| slot >= VARIABLES)
            && !matches!(node.op, Op::Lazy(..));
        let keys = cacheable.then(|| self.keys(node)).filter(|keys| {
            // If it reads all that the cache around it does, it misses whenever that one does.
            let futile = around
                .is_some_and(|around| around.iter().all(|outer| keys.iter().any(|key| key.covers(outer))));
            !futile && node.cost >= LEAST_COST + COST_PER_KEY * keys.len() as u32
        });
        let op = node.op.map_children(|child| self.rewrite_within(child, keys.as_deref().or(around)));
        let like = |op| Arc::new(Node { reads: reads.clone(), ..node.with_op(op) });
        let mut new = match op {
            Op::Lazy(slot, body) if !self.reused.contains(&slot) => body,
            Op::Let(mut lazies, body) => {
                lazies.retain(|slot| self.reused.contains(slot));
                if lazies.is_empty() { body } else { like(Op::Let(lazies, body)) }
            }
            op => like(op),
        };
        if let Some(keys) = keys {
            let make = |op| Arc::new(Node::new(op, node.span));
            let key = |path: &Path| {
                path.indices.iter().fold(make(Op::Slot(path.root)), |function, index| {
                    let index = make(match *index {
                        Index::Const(value) => Op::Const(value),
                        Index::Slot(slot) => Op::Slot(slot),
                        Index::Part(op) => return make(Op::Unary(op, function)),
                    });
                    make(Op::Binary(Binary::Apply, function, index))
                })
            };
            new = like(Op::Memo(Box::new(Memo {
                site: self.sites,
                keys: keys.iter().map(key).zip((0..).map(Memory::factors)).collect(),
                body: new,
            })));
            self.sites += 1;
        }
        self.done.insert(Arc::as_ptr(node), (node.clone(), new.clone()));
        new
    }

    pub fn rewrite(&mut self, node: &Ref) -> Ref {
        self.rewrite_within(node, None)
    }
}
