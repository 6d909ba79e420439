//! Finds the way to a state in the links of all hosts.
//!
//! All hosts take each step together. An inner error, such as a damaged log, is the same on all and leaves them in step.

use serde::Serialize;
use serde::de::DeserializeOwned;
use trawl_storage::{Key, Reader, StateRef};

use super::Driver;
use crate::bfs::lineage::Ancestry;
use crate::bfs::shard::Shard;
use crate::bfs::trace::{Tracer, Waypoint};
use crate::error::{Error, Halt, SearchResult};
use crate::model::{Model, Worker};
use crate::pool::load_one;

/// From the end backwards, or why there is none.
type Way = Result<Vec<Waypoint>, String>;
/// The parts of a [`StateRef`], unless there is none.
type Next = Option<(u64, u32)>;

pub(super) fn in_words(halt: Halt) -> String {
    halt.into_error().map_or("the search was stopped".into(), |error| error.to_string())
}

impl<M: Model> Driver<'_, '_, '_, M> {
    /// The way to a state of the level that is being expanded, which has this link and this key.
    pub(super) fn way_to(&mut self, shard: &Shard, mut next: Next, key: Key) -> Result<Way, Error> {
        let (mut way, mut level) = (Vec::new(), self.all.level);
        while next.is_some() && level > 0 {
            let own = self.follow_links(next, level);
            match self.first_answer(own, level)? {
                Ok((part, rest)) => {
                    (level, next) = (level - part.len() as u64, rest);
                    way.extend(part);
                }
                Err(why) => return Ok(Err(why)),
            }
        }
        if level == 0 {
            return Ok(Ok(way));
        }
        // Lineage leads only to some state of a class, whose successors have other places. So all go by their keys.
        let first = (level + 1).min(self.all.level);
        let own = if way.is_empty() { Ok(vec![key.word()]) } else { self.keys_along(way, first) };
        let mut keys = match self.first_answer(own.map(Some), first)? {
            Ok(keys) => keys,
            Err(why) => return Ok(Err(why)),
        };
        let mut ancestry = Ancestry::new(&self.search.states.store.lineage, &shard.lineage);
        for level in (2..=first).rev() {
            let own = ancestry.parent(Key::of(keys[keys.len() - 1]), level).map_err(Halt::from);
            match self.first_answer(own.map(|parent| parent.map(Key::word)), level)? {
                Ok(parent) => keys.push(parent),
                Err(why) => return Ok(Err(why)),
            }
        }
        Ok(Ok(keys.into_iter().map(|key| Waypoint::Key(Key::of(key))).collect()))
    }

    /// What the first host says that knows something of the trace's state at `level`.
    fn first_answer<T: Clone + Serialize + DeserializeOwned>(
        &mut self,
        own: SearchResult<Option<T>>,
        level: u64,
    ) -> Result<Result<T, String>, Error> {
        let answers = self.hosts.gather(own.map_err(in_words).transpose())?.into_iter().flatten();
        let unknown = || Err(format!("no host has the parent of its state {level}"));
        Ok(answers.min_by_key(Result::is_err).unwrap_or_else(unknown))
    }

    /// Goes back from a state at `level` for as long as this host has the links. `None` if it lacks the first.
    fn follow_links(&self, mut next: Next, level: u64) -> SearchResult<Option<(Vec<Waypoint>, Next)>> {
        let (queue, mut way, mut reader) = (&self.search.states.store.queue, Vec::new(), Reader::default());
        while let Some((chunk, index)) = next.filter(|(chunk, _)| queue.links().holds(*chunk))
            && (way.len() as u64) < level
        {
            let link = queue.link(StateRef { chunk, index }, &mut reader)?;
            way.push(
                link.states.map_or(Waypoint::Ordinal(link.step), |states| Waypoint::Initial(states, index)),
            );
            next = link.parent.map(|parent| (parent.chunk, parent.index));
        }
        Ok((!way.is_empty()).then_some((way, next)))
    }

    /// The keys of the states on a way that begins in the `first` level, from the end backwards.
    fn keys_along(&mut self, way: Vec<Waypoint>, first: u64) -> SearchResult<Vec<u128>> {
        let mut tracer = Tracer::new(self.search, &mut self.worker.evaluator);
        let steps = tracer.replay(way, first, None)?.steps;
        let key_of = |at: usize| {
            tracer.scoped(|Tracer { worker, .. }| {
                let state = load_one(*worker, &steps[at].state, first + at as u64)?;
                worker.fingerprint(state).map_err(|fault| Halt::of(&fault))
            })
        };
        (0..steps.len()).rev().map(key_of).collect()
    }
}
