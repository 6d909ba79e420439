//! Evens out the hosts' work. A state stays where it was found, so a host that has more of a level left than the
//! others gives them chunks. That decides speed, never an answer.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Driver;
use crate::bfs::shard::Shard;
use crate::error::SearchResult;
use crate::model::Model;

const SHORTEST_ROUND: Duration = Duration::from_millis(2);
const LONGEST_ROUND: Duration = Duration::from_millis(40);
/// The rounds that the host with the least work should have left. Chunks take two to reach it.
const ROUNDS_IN_HAND: f64 = 4.0;
/// A surplus stays if it is less than one part in so many of what the host has left.
const LEAST_SHARE: u64 = 16;

/// What a host knows of the work that all have left in the level.
pub(super) struct Loads {
    /// By host: the states that it had left at the last exchange.
    left: Vec<u64>,
    /// The states that this host has expanded: so far, and when those were counted.
    pub expanded: u64,
    counted_at: u64,
    /// The seconds of this host's recent rounds, and the states that they expanded.
    recent: (f64, f64),
    shortest_round: Duration,
}

impl Loads {
    pub fn new(shortest_round: Option<Duration>) -> Self {
        Self {
            left: Vec::new(),
            expanded: 0,
            counted_at: 0,
            recent: (0.0, 0.0),
            shortest_round: shortest_round.unwrap_or(SHORTEST_ROUND),
        }
    }

    pub fn note_counts(&mut self, left: Vec<u64>, counted_at: u64) {
        (self.left, self.counted_at) = (left, counted_at);
    }

    pub fn note_round(&mut self, time: Duration, states: u64) {
        self.expanded += states;
        if states > 0 {
            self.recent = (self.recent.0 / 2.0 + time.as_secs_f64(), self.recent.1 / 2.0 + states as f64);
        }
    }

    fn seconds_for(&self, states: u64) -> f64 {
        states as f64 * self.recent.0 / self.recent.1.max(1.0)
    }

    /// Rounds get shorter as a host runs out of work, so that it is soon given more.
    pub fn round_length(&self) -> Duration {
        // The counts are a round old, and the others have gone on about as far as this host.
        let least =
            self.left.iter().copied().min().unwrap_or(0).saturating_sub(self.expanded - self.counted_at);
        let seconds = self.seconds_for(least) / ROUNDS_IN_HAND;
        Duration::from_secs_f64(seconds.min(LONGEST_ROUND.as_secs_f64())).max(self.shortest_round)
    }

    /// How many states a host should give to each other, and the share of the allowance that they may take.
    ///
    /// The surpluses are laid end to end, as are the deficits, and a host gives to those that its own overlaps.
    fn plan(&self, giver: usize) -> Vec<(usize, u64, f64)> {
        let mean = self.left.iter().sum::<u64>().div_ceil(self.left.len() as u64);
        let start: u64 = self.left[..giver].iter().map(|left| left.saturating_sub(mean)).sum();
        let surplus = self.left[giver].saturating_sub(mean);
        let is_brief = self.seconds_for(surplus) < self.shortest_round.as_secs_f64() / 4.0;
        if is_brief || surplus < self.left[giver] / LEAST_SHARE {
            return Vec::new();
        }
        let mut deficit: Range<u64> = 0..0;
        let gift = |(host, &left): (usize, &u64)| {
            deficit = deficit.end..deficit.end + mean.saturating_sub(left);
            let states = deficit.end.min(start + surplus).saturating_sub(deficit.start.max(start));
            let share = states as f64 / surplus.max(deficit.end - deficit.start) as f64;
            (states > 0).then_some((host, states, share))
        };
        self.left.iter().enumerate().filter_map(gift).collect()
    }
}

impl<M: Model> Driver<'_, '_, '_, M> {
    /// Posts chunks to the hosts that had less left at the last exchange. No worker may be running.
    pub(super) fn give_away(&mut self, shard: &Shard) -> SearchResult<()> {
        let states = &self.search.states;
        // The counts do not hold for a new level, nor if chunks were on their way.
        if self.all.gives || self.all.level != states.frontier.level() {
            return Ok(());
        }
        // A host that was told that a forgotten key is old would drop it, if it expanded that key's parent.
        if shard.retried_in.load(Relaxed) == self.all.level {
            return Ok(());
        }
        let (queue, mut unpacked, mut live) = (&states.store.queue, Vec::new(), Vec::new());
        let plan = self.loads.plan(shard.id.index);
        // It has gone on since it counted, and the others may have been idle.
        let fair = states.frontier.left() / (plan.len() as u64 + 1);
        let most = (fair * plan.len() as u64) as f64 / plan.iter().map(|gift| gift.1).sum::<u64>() as f64;
        for (host, wanted, share) in plan {
            let (mut wanted, mut bytes) = ((wanted as f64 * most.min(1.0)) as u64, 0);
            while wanted > 0
                && bytes as f64 <= share * shard.allowance as f64
                && let Some((block, part)) = states.frontier.take(queue.chunks(), wanted)?
            {
                wanted -= part.len() as u64;
                let mut chunk = queue.open(&states.seen(), &block, &mut unpacked, &mut live)?;
                shard.lineage.anchor(queue, &mut chunk)?;
                shard.post_chunk(host, &chunk.part(&live, part));
                (bytes, self.own.gives) = (bytes + chunk.states.len(), true);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plans_of_all_hosts_even_them_out() {
        let loads = Loads { left: vec![700, 0, 400, 100, 300], recent: (1.0, 1.0), ..Loads::new(None) };
        let mut left = loads.left.clone();
        for giver in 0..left.len() {
            for (host, states, _) in loads.plan(giver) {
                left[giver] -= states;
                left[host] += states;
            }
        }
        assert_eq!(left, [300; 5]);
    }
}
