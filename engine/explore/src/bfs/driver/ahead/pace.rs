//! How far to run ahead, and when to give it a rest. These guesses decide speed, never an answer.

use std::time::{Duration, Instant};

/// A run that keeps being right grows to this many times the cost of its batch.
const LONGEST: u32 = 32;
/// So many runs are judged together. They are poor if less than this share of their time expanded new states.
const TRIAL_RUNS: u32 = 6;
const POOR_SHARE: f64 = 0.1;

/// How a run went.
pub(super) struct RunResult {
    pub began: Instant,
    /// When its batch began.
    pub settling: Instant,
    /// The time that went into new states of the levels that were kept.
    pub useful: Duration,
    /// No new state was held back.
    pub is_whole: bool,
    pub distinct: u64,
}

/// A stretch of the search, in one way or the other.
struct Stretch {
    began: Instant,
    /// The count of distinct states then.
    distinct: u64,
}

impl Stretch {
    fn rate(&self, distinct: u64) -> f64 {
        (distinct - self.distinct) as f64 / self.began.elapsed().as_secs_f64()
    }
}

#[derive(Default)]
pub(super) struct Pace {
    /// The time spent so far on a level that is expanded in the ordinary way.
    pub level_time: Duration,
    /// How long the next run may expand states.
    length: Duration,
    /// The runs that have not been judged, their number and their useful time.
    trial: Option<(Stretch, u32, Duration)>,
    /// The rest under way, its length, and the states a second of the trial before it.
    rest: Option<(Stretch, Duration, f64)>,
    /// States a second in the last rest.
    rate_at_rest: Option<f64>,
    /// The rests since a trial last went well.
    rests: u32,
}

/// Says when one run should end.
pub(super) struct Limit {
    began: Instant,
    length: Duration,
    batch_cost: Duration,
    first_width: u64,
    /// The states queued so far, and those of them that made a level more than twice as wide as the first.
    queued: u64,
    excess: u64,
}

impl Limit {
    /// Levels that widen may be a wave of old states. It goes on until that would have cost as much as a batch,
    /// as in the ski rental problem. A checkpoint waits as long, so that checkpoints cannot crowd out the search.
    pub fn is_reached(&mut self, width: u64, is_checkpoint_due: bool) -> bool {
        self.queued += width;
        self.excess += width.saturating_sub(2 * self.first_width);
        let (time, cost) = (self.began.elapsed().as_secs_f64(), self.batch_cost.as_secs_f64());
        time >= self.length.as_secs_f64()
            || time * self.excess as f64 > cost * self.queued as f64
            || (is_checkpoint_due && time >= cost)
    }
}

impl Pace {
    pub fn limit(&self, batch_cost: Duration, first_width: u64) -> Limit {
        let length = self.length.max(batch_cost);
        Limit { began: Instant::now(), length, batch_cost, first_width, queued: 0, excess: 0 }
    }

    /// `distinct` is the count after the run.
    pub fn learn(&mut self, run: &RunResult, batch_cost: Duration, distinct: u64) {
        // On a slow disk a batch costs more than its estimate.
        let longest = LONGEST * batch_cost.max(run.settling.elapsed() / 8);
        let was_right = run.is_whole && 2 * run.useful > run.settling - run.began;
        self.length = if was_right { 4 * run.useful } else { run.useful }.min(longest);
        let start = || (Stretch { began: run.began, distinct: distinct - run.distinct }, 0, Duration::ZERO);
        let (stretch, runs, useful) = self.trial.take().unwrap_or_else(start);
        let (time, useful) = (stretch.began.elapsed(), useful + run.useful);
        if runs + 1 < TRIAL_RUNS {
            self.trial = Some((stretch, runs + 1, useful));
        } else if useful < time.mul_f64(POOR_SHARE)
            && self.rate_at_rest.is_none_or(|rate| rate > stretch.rate(distinct))
        {
            let length = time * (1 << self.rests.min(10));
            self.rest = Some((Stretch { began: Instant::now(), distinct }, length, stretch.rate(distinct)));
            self.rests += 1;
        } else {
            self.rests = 0;
        }
    }

    /// After poor runs the search tries the other ways for a while, and for longer each time that they are faster.
    pub fn is_resting(&mut self, distinct: u64) -> bool {
        let is_over = |(rest, length, rate_ahead): &mut (Stretch, Duration, f64)| {
            let time = rest.began.elapsed();
            time >= *length || (time >= *length / 4 && rest.rate(distinct) < *rate_ahead)
        };
        if let Some((rest, ..)) = self.rest.take_if(is_over) {
            self.rate_at_rest = Some(rest.rate(distinct));
        }
        self.rest.is_some()
    }
}
