//! How far a run is, and a forecast of the rest.

use std::time::SystemTime;

use serde::Serialize;
use trawl_explore::Progress;

use crate::forecast::{self, Beyond, Forecast};
use crate::message::Place;
use crate::profile::Profile;

/// The factor by which the time for a state may still change.
const PACE_DRIFT: f64 = 1.15;

/// The counts of a run at one time.
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// What it is doing.
    pub phase: Phase,
    /// States generated, repeats included.
    pub generated: u64,
    /// Distinct states.
    pub distinct: u64,
    /// About how many more are among the candidates that have yet to be compared with the disk.
    pub unsettled: u64,
    /// Distinct initial states.
    pub initial: u64,
    /// States that wait to be expanded.
    pub queued: u64,
    /// Levels reached, the initial states being the first.
    pub depth: u64,
    /// The walks of a simulation, which counts only its initial states as distinct.
    pub walks: u64,
    /// Bytes that hosts have sent each other.
    pub sent: u64,
    /// Distinct states in the checkpoint that this process began from, else 0.
    pub resumed_at: u64,
    /// Kept states that were scanned in place of a search. The other counts are then of the search that kept them.
    pub reused_states: u64,
    /// Seconds of search, those of earlier processes included.
    pub search_seconds: f64,
    /// Seconds that this process took to number the complete state graph, for liveness.
    pub numbering_seconds: f64,
    /// Seconds that it then took to search that graph for cycles.
    pub cycle_search_seconds: f64,
    /// Distinct states each second, in this process.
    pub rate: f64,
    /// Generated states each second, in this process.
    pub generated_rate: f64,
    /// Threads that search.
    pub workers: usize,
    /// The memory budget in bytes.
    pub budget: u64,
    /// Resident bytes.
    pub memory: u64,
    /// Bytes of bulk data in the run directory.
    pub disk: u64,
    /// The most that `disk` has been.
    pub peak_disk: u64,
    /// Fingerprints that are on disk.
    pub spilled: u64,
    /// Checkpoints that this process has made durable.
    pub checkpoints: u64,
    /// When the latest of those was taken.
    pub last_checkpoint: Option<SystemTime>,
    /// Violations that the search went on past.
    pub violations: u64,
    /// A bound on the chance that two states shared a fingerprint.
    pub collision_probability: f64,
    /// Distinct states by level. Each entry sums `levels_per_width` levels.
    pub widths: Vec<u64>,
    /// See `widths`.
    pub levels_per_width: u64,
    /// One row for each action in the source.
    pub coverage: Vec<Coverage>,
    /// The same for the definition that gives the initial states.
    pub init_coverage: Option<Coverage>,
    /// A few hundred at most, spread over the run.
    pub history: Vec<Sample>,
    /// With [`Options::profile`](crate::Options::profile), at the end.
    pub profile: Option<Profile>,
}

/// What a run is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Constants and assumptions.
    #[default]
    Setup,
    /// Enumerating the initial states.
    InitialStates,
    /// Generating successors.
    Expanding,
    /// Comparing candidates with the fingerprints on disk.
    Settling,
    /// Searching the state graph for cycles.
    Analysing,
}

/// What one action in the source has done, summed over its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    /// The action's name.
    pub name: String,
    /// Where it is written.
    pub place: Place,
    /// The place of the name in its definition.
    pub definition: Option<Place>,
    /// States that this action generated, repeats included.
    pub generated: u64,
    /// Distinct states that this action found first.
    pub distinct: u64,
}

/// Some of the [`Figures`] at an earlier time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// Seconds of search.
    pub seconds: f64,
    /// Levels reached.
    pub depth: u64,
    /// States generated.
    pub generated: u64,
    /// Distinct states.
    pub distinct: u64,
    /// States in the queue.
    pub queued: u64,
    /// Bytes on disk.
    pub disk: u64,
}

impl Figures {
    const SAMPLES: usize = 512;

    /// `rows` gives, for each of the model's actions, its index in `self.coverage`.
    pub(crate) fn update(&mut self, progress: &Progress, rows: &[usize]) {
        let totals = progress.totals;
        self.phase = match progress.phase {
            trawl_explore::Phase::InitialStates => Phase::InitialStates,
            trawl_explore::Phase::Expanding => Phase::Expanding,
            trawl_explore::Phase::Settling => Phase::Settling,
            trawl_explore::Phase::Analysing => Phase::Analysing,
        };
        (self.generated, self.distinct, self.initial) = (totals.generated, totals.distinct, totals.initial);
        (self.queued, self.depth, self.resumed_at) = (totals.queued, totals.depth, progress.resumed_at());
        self.search_seconds = (progress.elapsed + progress.elapsed_before).as_secs_f64();
        self.numbering_seconds = progress.numbering.as_secs_f64();
        self.cycle_search_seconds = progress.cycle_search.as_secs_f64();
        let before = progress.resumed.unwrap_or_default();
        let seconds = progress.elapsed.as_secs_f64().max(1e-6);
        self.rate = totals.distinct.saturating_sub(before.distinct) as f64 / seconds;
        self.generated_rate = totals.generated.saturating_sub(before.generated) as f64 / seconds;
        (self.workers, self.memory, self.unsettled) = (progress.workers, progress.memory, progress.unsettled);
        (self.disk, self.peak_disk, self.spilled) = (progress.disk, progress.peak_disk, progress.spilled);
        (self.checkpoints, self.last_checkpoint) = (progress.checkpoints, progress.last_checkpoint);
        (self.violations, self.walks, self.sent) = (progress.violations, totals.walks, progress.sent);
        self.collision_probability = progress.collision_probability();
        self.widths.clone_from(&progress.widths.states);
        self.levels_per_width = progress.widths.levels_per_entry();
        self.coverage.iter_mut().for_each(|row| (row.generated, row.distinct) = (0, 0));
        for (counts, &row) in progress.actions.iter().zip(rows) {
            self.coverage[row].generated += counts.generated;
            self.coverage[row].distinct += counts.distinct;
        }
        if let Some(init) = &mut self.init_coverage {
            let successors = self.coverage.iter().map(|row| row.generated).sum();
            (init.generated, init.distinct) = (totals.generated.saturating_sub(successors), totals.initial);
        }
        self.sample();
    }

    /// `kept` has the counts of the search whose states are being scanned.
    pub(crate) fn update_scan(&mut self, kept: &Progress, rows: &[usize], scanned: u64) {
        self.update(kept, rows);
        (self.phase, self.reused_states) = (Phase::Expanding, scanned);
        (self.rate, self.generated_rate) = (scanned as f64 / self.search_seconds.max(1e-6), 0.0);
        self.history.clear();
    }

    fn sample(&mut self) {
        let Self { search_seconds: seconds, depth, generated, distinct, queued, disk, .. } = *self;
        // Samples after the checkpoint that a run was resumed from are of work that was lost.
        self.history.retain(|sample| sample.seconds < seconds);
        if let [.., before, last] = self.history[..]
            && last.seconds - before.seconds < seconds / Self::SAMPLES as f64
        {
            self.history.pop();
        }
        if self.history.len() >= Self::SAMPLES {
            self.history = self.history.iter().copied().step_by(2).collect();
        }
        self.history.push(Sample { seconds, depth, generated, distinct, queued, disk });
    }

    /// What is left of a breadth-first search or a scan. `None` in other phases, and until a state is done.
    pub fn forecast(&self) -> Option<Forecast> {
        let is_searching = matches!(self.phase, Phase::Expanding | Phase::Settling) && self.walks == 0;
        let expanded = self.distinct.saturating_sub(self.queued);
        if self.reused_states > 0 {
            let seconds = self.search_seconds * (self.distinct as f64 / self.reused_states as f64 - 1.0);
            return Some(Forecast {
                seconds,
                least_seconds: seconds / 1.5,
                most_seconds: Some(1.5 * seconds),
                disk: 0,
            });
        } else if !is_searching || expanded == 0 {
            return None;
        }
        let widths = self.complete_widths(expanded);
        let (Beyond { least, likely, most }, known) =
            (forecast::beyond(widths), widths.iter().sum::<u64>() as f64);
        let (pace, found) = (self.seconds_per_state(expanded), (self.distinct + self.unsettled) as f64);
        let all = |beyond: f64| (known + beyond).max(found);
        let seconds = |states: f64| (states - expanded as f64) * pace;
        Some(Forecast {
            seconds: seconds(all(likely)),
            least_seconds: seconds(all(least)) / PACE_DRIFT,
            most_seconds: most.map(|most| seconds(all(most)) * PACE_DRIFT),
            disk: (self.disk as f64 * all(likely) / found) as u64,
        })
    }

    /// The entries of `widths` that will not grow any more.
    fn complete_widths(&self, expanded: u64) -> &[u64] {
        let totals =
            self.widths.iter().scan(0, |total, width| Some(std::mem::replace(total, *total + width)));
        // The level that is being expanded is complete, but an entry for several need not be.
        let begun = totals.take_while(|before| *before < expanded).count();
        &self.widths[..begun.saturating_sub(usize::from(self.levels_per_width > 1))]
    }

    /// Over the later half of the run, since caches warm up and the disk slows a search down.
    fn seconds_per_state(&self, expanded: u64) -> f64 {
        let done = |sample: &Sample| sample.distinct.saturating_sub(sample.queued);
        let is_early =
            |sample: &&Sample| sample.seconds <= self.search_seconds / 2.0 && done(sample) < expanded;
        let since = self.history.iter().rfind(is_early).copied().unwrap_or_default();
        (self.search_seconds - since.seconds) / (expanded - done(&since)) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(queues: impl IntoIterator<Item = u64>) -> Figures {
        let mut figures = Figures { phase: Phase::Expanding, ..Figures::default() };
        for (second, queued) in (1..).zip(queues) {
            (figures.search_seconds, figures.depth, figures.queued) = (second as f64, second, queued);
            figures.disk = 10 * second;
            figures.sample();
        }
        figures
    }

    #[test]
    fn a_forecast_goes_by_the_complete_levels_and_the_recent_pace() {
        let widths = vec![1, 8, 28, 56, 70, 56, 28, 3];
        let early = Sample { seconds: 50.0, distinct: 100, queued: 10, ..Sample::default() };
        let figures = Figures {
            phase: Phase::Expanding,
            distinct: 250,
            queued: 10,
            search_seconds: 200.0,
            disk: 2500,
            widths,
            levels_per_width: 1,
            history: vec![early],
            ..Figures::default()
        };
        assert_eq!((figures.complete_widths(240).len(), figures.seconds_per_state(240)), (7, 1.0));
        // These are the levels of eight switches, so 16 states are left.
        let Forecast { seconds, least_seconds, most_seconds, disk } = figures.forecast().unwrap();
        assert!((least_seconds..most_seconds.unwrap()).contains(&16.0) && (12.0..24.0).contains(&seconds));
        assert!((2500..2700).contains(&disk));
        assert_eq!(Figures { phase: Phase::Analysing, ..figures }.forecast(), None);
    }

    #[test]
    fn history_stays_small_and_spans_the_run() {
        let history = after(0..20_000).history;
        assert!((100..=Figures::SAMPLES).contains(&history.len()));
        assert_eq!((history[0].queued, history[history.len() - 1].queued), (0, 19_999));
    }
}
