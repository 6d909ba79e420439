//! Counts how often parts of a spec are evaluated, and how many values each variable takes.
//!
//! The counters sit in the code that really runs, native code included, so work that a cache spares is
//! not counted.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use trawl_syntax::Span;

use crate::ir::{Node, Op, Ref};
use crate::word::{Val, hash};

/// A variable's values are counted exactly up to this many, and from a sample of this size beyond.
const SAMPLE: usize = 1 << 12;

/// What a counted expression is a part of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Init,
    /// By the number of the first action that has it.
    Action(u32),
    /// An invariant, property or constraint. The name is empty for a part of a temporal formula.
    Check(String),
    Recursive,
}

/// An expression with a counter. Each comes after the one around it.
pub struct Probe {
    pub span: Span,
    pub owner: Owner,
    pub around: Option<u32>,
    /// The operations of one evaluation, without those under other probes.
    pub operations: u32,
}

/// Puts counters on roots, on the operands of what branches, and on the bodies of loops and caches.
#[derive(Default)]
pub struct Prober {
    pub probes: Vec<Probe>,
    /// Holds the node that it is keyed by, so that no other takes its address.
    done: FxHashMap<*const Node, (Ref, Ref)>,
}

impl Prober {
    pub fn root(&mut self, node: &Ref, owner: Owner) -> Ref {
        self.visit(node, &owner, None, true)
    }

    fn visit(&mut self, node: &Ref, owner: &Owner, mut around: Option<u32>, is_counted: bool) -> Ref {
        if matches!(node.op, Op::Const(_) | Op::Slot(_) | Op::Assign { unchanged: true, .. }) {
            return node.clone();
        } else if let Some((_, done)) = self.done.get(&Arc::as_ptr(node)) {
            return done.clone();
        }
        let own = is_counted.then(|| {
            self.probes.push(Probe { span: node.span, owner: owner.clone(), around, operations: 0 });
            self.probes.len() as u32 - 1
        });
        around = own.or(around);
        around.into_iter().for_each(|probe| self.probes[probe as usize].operations += 1);
        let op = node.op.map_children(|child| {
            let is_counted = match &node.op {
                Op::And(_) | Op::Or(_) | Op::If(..) | Op::Lazy(..) | Op::Memo(_) | Op::Native(..) => true,
                Op::Loop(each) => Arc::ptr_eq(child, &each.body),
                _ => false,
            };
            self.visit(child, owner, around, is_counted)
        });
        let like = |op| Arc::new(node.with_op(op));
        let new = own.into_iter().fold(like(op), |body, probe| like(Op::Counted(probe, body)));
        self.done.insert(Arc::as_ptr(node), (node.clone(), new.clone()));
        new
    }
}

/// The distinct hashes that start with enough zeros.
#[derive(Clone, Default)]
pub struct Sketch {
    hashes: FxHashSet<u64>,
    zeros: u32,
}

impl Sketch {
    #[inline]
    pub fn add(&mut self, value: Val) {
        self.insert(hash::element(value).0);
    }

    #[inline]
    fn insert(&mut self, hash: u64) {
        if hash.leading_zeros() >= self.zeros && self.hashes.insert(hash) && self.hashes.len() > SAMPLE {
            self.thin(self.zeros + 1);
        }
    }

    fn thin(&mut self, zeros: u32) {
        self.zeros = zeros;
        self.hashes.retain(|hash| hash.leading_zeros() >= zeros);
    }

    fn absorb(&mut self, other: &mut Self) {
        other.hashes.drain().for_each(|hash| self.insert(hash));
        self.thin(self.zeros.max(other.zeros));
        other.zeros = self.zeros;
    }

    pub fn estimate(&self) -> u64 {
        (self.hashes.len() as u64) << self.zeros
    }

    pub fn is_exact(&self) -> bool {
        self.zeros == 0
    }
}

/// What has been counted, by probe and by variable.
#[derive(Clone, Default)]
pub struct Tallies {
    pub evaluations: Vec<u64>,
    pub values: Vec<Sketch>,
}

/// All workers' counts.
pub struct Profile {
    pub probes: Vec<Probe>,
    tallies: Mutex<Tallies>,
}

impl Profile {
    pub fn new(probes: Vec<Probe>, variables: usize) -> Self {
        let tallies =
            Tallies { evaluations: vec![0; probes.len()], values: vec![Sketch::default(); variables] };
        Self { probes, tallies: Mutex::new(tallies) }
    }

    pub fn tallies(&self) -> MutexGuard<'_, Tallies> {
        self.tallies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes over a worker's counts.
    pub fn absorb(&self, evaluations: &mut [u64], values: &mut [Sketch]) {
        let all = &mut *self.tallies();
        all.evaluations.iter_mut().zip(evaluations).for_each(|(all, own)| *all += std::mem::take(own));
        all.values.iter_mut().zip(values).for_each(|(all, own)| all.absorb(own));
    }
}
