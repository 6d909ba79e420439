//! What TLC prints while it searches.

use std::time::Duration;

use trawl_checker::{Figures, Phase, Strategy};

use super::{Console, Stage, now};
use crate::java::coverage;
use crate::java::wording::plural;
use crate::show::count;

impl Console {
    /// Says that the initial states are done, or the recovery is, if that is news.
    pub(super) fn reach_search(&mut self, figures: &Figures) {
        let Figures { initial, distinct, queued, .. } = *figures;
        let generated = figures.init_coverage.as_ref().map_or(initial, |init| init.generated);
        match self.stage {
            Stage::InitialStates if generated > initial => {
                let states = format!(
                    "{generated} state{} generated, with {initial} of them distinct",
                    plural(generated)
                );
                self.inform(2191, format_args!("Finished computing initial states: {states} at {}.", now()));
            }
            Stage::InitialStates => {
                let states = format!("{initial} distinct state{}", plural(initial));
                self.inform(
                    2190,
                    format_args!("Finished computing initial states: {states} generated at {}.", now()),
                );
            }
            Stage::Recovering => {
                self.inform(
                    2198,
                    format_args!("Recovery completed. {distinct} states examined. {queued} states on queue."),
                );
            }
            _ => return,
        }
        self.stage = Stage::Searching;
        for (problem, trace) in std::mem::take(&mut self.early) {
            self.problem(&problem, &trace);
        }
    }

    pub(super) fn progress(&mut self, figures: &Figures) {
        let elapsed = self.began.elapsed();
        if figures.phase > Phase::InitialStates {
            self.reach_search(figures);
        }
        if elapsed >= self.next_progress {
            self.next_progress = elapsed + self.voice.progress_every;
            match self.stage {
                Stage::Searching => self.progress_line(figures, true),
                _ => self.inform(2269, format_args!("Computed {} initial states...", figures.generated)),
            }
        }
        if self
            .voice
            .coverage_every
            .is_some_and(|every| elapsed >= self.last_coverage + every.max(Duration::from_secs(60)))
        {
            self.last_coverage = elapsed;
            self.coverage(figures);
        }
        if figures.checkpoints > std::mem::replace(&mut self.checkpoints, figures.checkpoints) {
            self.checkpointed();
        }
    }

    fn checkpointed(&self) {
        self.inform(2195, format_args!("Checkpointing of run {}", self.dir.display()));
        self.inform(2196, format_args!("Checkpointing completed at ({})", now()));
    }

    pub(super) fn progress_line(&self, figures: &Figures, with_rates: bool) {
        if let Strategy::Simulation(_) = self.voice.strategy {
            let (generated, walks) = (figures.generated, figures.walks);
            let unknown = "-1 distinct states found, -1 states left on queue.";
            return match self.voice.tool {
                true => self.inform(
                    2209,
                    format_args!("Progress({walks}) at {}: {generated} states generated, {unknown}", now()),
                ),
                false => self.inform(
                    2209,
                    format_args!("Progress: {generated} states checked, {walks} traces generated."),
                ),
            };
        }
        let rate = |each_second: f64, unit| match with_rates {
            true => format!(" ({} {unit}/min)", count((each_second * 60.0) as u64)),
            false => String::new(),
        };
        let generated =
            format!("{} states generated{}", count(figures.generated), rate(figures.generated_rate, "s"));
        let distinct =
            format!("{} distinct states found{}", count(figures.distinct), rate(figures.rate, "ds"));
        let (depth, queued) = (figures.depth, count(figures.queued));
        self.inform(
            2200,
            format_args!(
                "Progress({depth}) at {}: {generated}, {distinct}, {queued} states left on queue.",
                now()
            ),
        );
    }

    pub(super) fn coverage(&self, figures: &Figures) {
        self.inform(2201, format_args!("The coverage statistics at {}", now()));
        coverage::lines(figures).into_iter().for_each(|(code, line)| self.inform(code, line));
        self.inform(2202, "End of statistics.");
    }
}
