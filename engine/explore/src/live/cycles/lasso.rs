//! A short behaviour through an accepting component.

use super::Cycles;
use crate::error::SearchResult;
use crate::graph::{Hop, Path, Stack, shortest_path};
use crate::live::product::{Link, Links, STUTTER};

impl Cycles<'_> {
    /// After a find: the shortest way into the component, and from there the shortest ways from mark to mark and back.
    pub fn lasso(&mut self) -> SearchResult<Path> {
        let (initial_end, shift) = (self.product.graph.initial_end, self.product.shift);
        let (mut starts, mut entry) = (Stack::new(self.space.part(3).part(1), initial_end)?, None);
        for node in 0..initial_end {
            if self.product.graph.is_initial(node)? {
                starts.push(node << shift, [])?;
                if entry.is_none() && self.is_inside(node << shift)? {
                    entry = Some((node << shift, Vec::new()));
                }
            }
        }
        let entry = match entry {
            None => self.way(&mut starts, |_, _| Ok(Some(true)))?,
            entry => entry,
        };
        let (first, mut hops) = entry.expect("an open pair can be reached");
        let (loop_from, home) = (hops.len(), hops.last().map_or(first, |last| last.to));
        let acceptance = &self.product.automaton.acceptance;
        let (banned, mut present, mut at) = (acceptance.banned(&self.marks), vec![0; acceptance.words], home);
        loop {
            let missing = acceptance.missing(&present);
            let lacks_nothing = missing.iter().all(|word| *word == 0);
            if lacks_nothing && at == home && hops.len() > loop_from {
                break;
            }
            starts.len = 0;
            starts.push(at, [])?;
            let way = self.way(&mut starts, |this, link| {
                if !link.cyclic || this.has_any(link.by, &banned)? {
                    return Ok(None);
                }
                Ok(Some(if lacks_nothing { link.to == home } else { this.has_any(link.by, &missing)? }))
            })?;
            for hop in way.expect("an accepting component is strongly connected").1 {
                let link = self.link(std::mem::replace(&mut at, hop.to), hop)?;
                self.product.mark(link.by, &mut present)?;
                hops.push(hop);
            }
        }
        let (mut steps, mut at) = (Vec::new(), first);
        for hop in hops {
            let edge = self.link(std::mem::replace(&mut at, hop.to), hop)?.by.edge;
            steps.push(((edge != STUTTER).then_some(edge), self.product.node(hop.to)));
        }
        Ok(Path { start: self.product.node(first), steps, loop_from: Some(loop_from) })
    }

    fn link(&mut self, from: u64, hop: Hop) -> SearchResult<Link> {
        self.product.links(from, Links::All, &mut self.out)?;
        Ok(self.out[hop.tag as usize])
    }

    fn is_inside(&mut self, pair: u64) -> SearchResult<bool> {
        Ok(self.span.contains(&pair) && self.place(pair)?.is_some_and(|place| place >= self.root.first))
    }

    /// A way that may cut across other pairs, but ends inside the component, where the next can begin.
    /// `judge` says of a link whether it may be taken, and if so whether it may be the last.
    fn way(
        &mut self,
        starts: &mut Stack<0>,
        judge: impl Fn(&mut Self, &Link) -> SearchResult<Option<bool>>,
    ) -> SearchResult<Option<(u64, Vec<Hop>)>> {
        let mut links = Vec::new();
        shortest_path(self.space.part(3).part(15), self.product.pairs(), starts, |pair, hops| {
            self.product.links(pair, Links::All, &mut links)?;
            for (link, tag) in links.iter().zip(0..) {
                if let Some(last) = judge(self, link)? {
                    hops.push(Hop { to: link.to, tag, ends: last && self.is_inside(link.to)? });
                }
            }
            Ok(())
        })
    }
}
