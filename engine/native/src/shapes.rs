//! What can be told of values before they exist: which records there are, and which nodes are shared.
//!
//! A shape is only ever a guess that the code checks, so a value of another shape is slower, not wrong.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use trawl_eval::internal::{Compiled, Header, Node, Op, Quantifier, Ref, Val};

/// Larger domains are not searched for a key at compile time.
const LARGEST_DOMAIN: usize = 64;

#[derive(Default)]
pub struct Shapes {
    /// For a key: the `Header::index` of each known domain that has it, and its position there.
    places: FxHashMap<Val, Vec<(u64, usize)>>,
    parents: FxHashMap<*const Node, u32>,
    seen: FxHashSet<Val>,
}

impl Shapes {
    pub fn of(model: &Compiled) -> Self {
        let mut shapes = Self::default();
        let roots =
            model.moves().iter().map(|each| &each.node).chain(model.tests().iter().map(|test| &test.node));
        roots
            .chain(model.code().routines.iter().flatten().map(|routine| &routine.body))
            .for_each(|root| shapes.visit(root));
        model.init().into_iter().for_each(|init| shapes.visit(init));
        shapes
    }

    fn visit(&mut self, node: &Ref) {
        let parents = self.parents.entry(Arc::as_ptr(node)).or_default();
        *parents += 1;
        if *parents > 1 {
            return;
        }
        match &node.op {
            Op::Const(value) => self.constant(*value),
            Op::Table(Some(domain), _) => self.domain(*domain),
            Op::Loop(each) if each.quantifier == Quantifier::Function => {
                each.domain
                    .constant()
                    .filter(|set| !set.is_symbolic())
                    .into_iter()
                    .for_each(|set| self.domain(set));
            }
            _ => {}
        }
        node.op.each_child(|child| self.visit(child));
    }

    fn constant(&mut self, value: Val) {
        if value.is_object() && self.seen.insert(value) {
            value.header().domain.into_iter().for_each(|domain| self.domain(domain));
            value.items().iter().take(LARGEST_DOMAIN).for_each(|&item| self.constant(item));
        }
    }

    fn domain(&mut self, domain: Val) {
        let (index, keys) = (Header::index_of(domain), domain.items());
        if keys.len() > LARGEST_DOMAIN || keys.first().is_none_or(|first| first.bits() == index) {
            return;
        }
        for (at, &key) in keys.iter().enumerate() {
            let places = self.places.entry(key).or_default();
            if !places.contains(&(index, at)) {
                places.push((index, at));
            }
        }
    }

    pub fn places(&self, key: Val) -> &[(u64, usize)] {
        self.places.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn is_shared(&self, node: &Ref) -> bool {
        self.parents.get(&Arc::as_ptr(node)).is_some_and(|&parents| parents > 1)
    }
}
