//! How far a run is, and a forecast of the rest.

use std::time::SystemTime;

use serde::Serialize;
use trawl_explore::Progress;

use crate::message::Place;
use crate::profile::Profile;

/// The counts of a run at one time.
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// What it is doing.
    pub phase: Phase,
    /// States generated, repeats included.
    pub generated: u64,
    /// Distinct states.
    pub distinct: u64,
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

/// What is left, if the queue goes on shrinking as it has lately.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Forecast {
    /// Until the search ends.
    pub seconds: f64,
    /// Bytes in the run directory at the end.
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
        let before = progress.resumed.unwrap_or_default();
        let seconds = progress.elapsed.as_secs_f64().max(1e-6);
        self.rate = totals.distinct.saturating_sub(before.distinct) as f64 / seconds;
        self.generated_rate = totals.generated.saturating_sub(before.generated) as f64 / seconds;
        (self.workers, self.memory) = (progress.workers, progress.memory);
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

    /// `None` unless the queue has shrunk through the last fifth of the run: until then any size is possible.
    pub fn forecast(&self) -> Option<Forecast> {
        let last =
            self.history.last().filter(|_| matches!(self.phase, Phase::Expanding | Phase::Settling))?;
        // Beyond memory, a level's states join the queue all at once, so only the starts of levels compare.
        let starts: Vec<_> = self
            .history
            .windows(2)
            .filter(|pair| pair[0].depth < pair[1].depth)
            .map(|pair| pair[1])
            .collect();
        let lately = starts.iter().rposition(|at| at.seconds <= last.seconds * 0.8)?;
        let window = &starts[lately.min(starts.len().checked_sub(3)?)..];
        let (first, middle, end) = (window[0], window[window.len() / 2], window[window.len() - 1]);
        if !(first.queued > middle.queued && middle.queued > end.queued) {
            return None;
        }
        let windows_left = end.queued as f64 / (first.queued - end.queued) as f64;
        let seconds = windows_left * (end.seconds - first.seconds) - (last.seconds - end.seconds);
        let disk = end.disk + (windows_left * end.disk.saturating_sub(first.disk) as f64) as u64;
        (seconds >= 0.0).then_some(Forecast { seconds, disk: disk.max(last.disk) })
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
    fn only_a_shrinking_queue_gives_a_forecast() {
        assert_eq!(after(1..50).forecast(), None);
        assert_eq!(after([7; 50]).forecast(), None);
        assert_eq!(after((30..80).rev()).forecast(), Some(Forecast { seconds: 30.0, disk: 800 }));
    }

    #[test]
    fn a_queue_that_empties_in_each_level_is_judged_by_its_peaks() {
        let in_levels = |widths: &[u64]| {
            let mut figures = after(widths.iter().flat_map(|&width| [width, width / 2, 0]));
            figures.history.iter_mut().for_each(|sample| sample.depth = (sample.depth - 1) / 3);
            figures.forecast().map(|rest| rest.seconds)
        };
        assert_eq!(in_levels(&[10, 20, 30, 40, 50]), None);
        assert_eq!(in_levels(&[10, 90, 80, 60, 40]), Some(4.0));
    }

    #[test]
    fn history_stays_small_and_spans_the_run() {
        let history = after(0..20_000).history;
        assert!((100..=Figures::SAMPLES).contains(&history.len()));
        assert_eq!((history[0].queued, history[history.len() - 1].queued), (0, 19_999));
    }
}
