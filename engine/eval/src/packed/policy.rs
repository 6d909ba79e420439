//! Decides whether a search packs its states, by timing both ways. The choice changes no result.
//!
//! Packing pays once the caches are warm, if they ever are. So it may fall behind the plain path by a small part of
//! the time so far. Beyond that it rests, keeping what it has learnt, until the search is several times as old.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::clock::thread_time;

/// A search that ends within so many steps would not repay learning. A window has as many at least, since reading
/// the clock is a system call.
const WARM_UP: u64 = 2048;
/// The least seconds over which a rate is measured.
const WINDOW: f64 = 0.003;
/// Packing may lose so many seconds, and this share of the time so far.
const LEAST_LOSS: f64 = 0.008;
const LOSS_SHARE: f64 = 1.0 / 32.0;
/// A loss counts for this much if, but for its traces, the window would have won.
const PROMISING: f64 = 1.0 / 12.0;
/// A window may trace for so many seconds, and this share of the time so far. It ends only with its chunk, and a
/// chunk of costly traces could take longer than the whole plain search.
const LEAST_TRACING: f64 = 0.03;
const TRACING_SHARE: f64 = 0.25;
/// How much older the search is at the end of a rest, and at the next probe.
const GROWTH: f64 = 5.0;
/// A window counts as no slower than this times the one before. One that is has paid for something else, such as the
/// growth of the seen set, or else the next will show it too.
const SPIKE: f64 = 1.5;
/// A rest ends early if the plain path has become slower than packing was, by this factor.
const CLEARLY: f64 = 1.25;

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Packing,
    /// For so many more windows, to time the plain path. Only the last counts, since its caches start cold.
    Probing(u32),
    /// Until the search is this old.
    Resting(f64),
}

/// Seconds are those of one worker's processor time, on average.
#[derive(Default)]
struct Record {
    mode: Mode,
    workers: f64,
    age: f64,
    /// The plain path's seconds for a step, and when it is next timed.
    plain_rate: Option<f64>,
    next_probe: f64,
    /// Packing's seconds for a step of late.
    packed_rate: Option<f64>,
    loss: f64,
}

/// All workers go the same way, since a chunk of the other kind costs a conversion.
#[derive(Default)]
pub struct Policy(Mutex<Record>);

/// One worker's part in that.
#[derive(Default)]
pub struct Timer {
    pub packs: bool,
    /// States expanded, generated and checked in this window.
    pub steps: u64,
    /// The part of it that went into traces.
    pub tracing: Duration,
    /// The thread's time when it began, without the conversions since.
    start: Option<f64>,
    /// The seconds for a step in the window before it, if that went the same way.
    last_rate: Option<f64>,
    /// Of all the windows before it.
    pub seconds: f64,
}

impl Policy {
    fn with<T>(&self, run: impl FnOnce(&mut Record) -> T) -> T {
        run(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Call it between two chunks. `is_plain_at_its_best` says that it has any native code that it will get.
    pub fn consult(&self, timer: &mut Timer, is_plain_at_its_best: bool) {
        if timer.steps < WARM_UP {
            return;
        }
        let now = thread_time();
        let seconds = timer.start.map(|start| now - start);
        if seconds.is_some_and(|seconds| seconds < WINDOW) {
            return;
        }
        let packs = self.with(|record| {
            match seconds {
                Some(seconds) => record.add(timer, seconds, is_plain_at_its_best),
                None => record.workers += 1.0,
            }
            record.mode == Mode::Packing
        });
        *timer = Timer {
            packs,
            steps: 0,
            tracing: Duration::ZERO,
            start: Some(now),
            last_rate: seconds.filter(|_| packs == timer.packs).map(|seconds| seconds / timer.steps as f64),
            seconds: timer.seconds + seconds.unwrap_or(0.0),
        };
    }

    /// Call it when a chunk cannot be packed.
    pub fn rest(&self, timer: &mut Timer) {
        self.with(|record| {
            (record.mode, record.packed_rate) = (Mode::Resting(GROWTH * record.age + WINDOW), None)
        });
        (timer.packs, timer.last_rate) = (false, None);
    }
}

impl Timer {
    /// Whether this window has time for another trace.
    pub fn may_trace(&self) -> bool {
        self.start.is_none() || self.tracing.as_secs_f64() < LEAST_TRACING + TRACING_SHARE * self.seconds
    }

    /// The time, if it is running. Pass it to [`Self::leave_out`] after a chunk has been converted.
    pub fn now(&self) -> Option<f64> {
        self.start.map(|_| thread_time())
    }

    pub fn leave_out(&mut self, since: Option<f64>) {
        self.start = self.start.zip(since).map(|(start, since)| start + thread_time() - since);
    }
}

/// Adds a window's rate to a running mean, since one window is a noisy measure.
fn smooth(mean: &mut Option<f64>, rate: f64) -> f64 {
    *mean.insert(mean.map_or(rate, |earlier| 0.75 * earlier + 0.25 * rate))
}

impl Record {
    fn add(&mut self, timer: &Timer, seconds: f64, is_plain_at_its_best: bool) {
        let steps = timer.steps as f64;
        let rate = timer.last_rate.map_or(seconds / steps, |last| (SPIKE * last).min(seconds / steps));
        self.age += seconds / self.workers;
        match (self.mode, timer.packs) {
            (Mode::Packing, true) => {
                smooth(&mut self.packed_rate, rate);
                let (seconds, plain) = (rate * steps, self.plain_rate.unwrap_or(rate) * steps);
                let is_promising = seconds - timer.tracing.as_secs_f64() < plain;
                let lost = (seconds - plain) * if is_promising && seconds > plain { PROMISING } else { 1.0 };
                self.loss = (self.loss + lost / self.workers).max(0.0);
                if self.loss > LEAST_LOSS + LOSS_SHARE * self.age {
                    (self.mode, self.loss) = (Mode::Resting(GROWTH * self.age), 0.0);
                } else if is_plain_at_its_best && self.age >= self.next_probe {
                    self.mode = Mode::Probing(self.workers as u32 + 1);
                }
            }
            (Mode::Probing(windows @ 2..), false) => self.mode = Mode::Probing(windows - 1),
            (Mode::Probing(_), false) => {
                (self.mode, self.plain_rate, self.next_probe) =
                    (Mode::Packing, Some(rate), GROWTH * self.age);
            }
            // The first window of a rest starts with cold caches.
            (Mode::Resting(end), false) if timer.last_rate.is_some() => {
                let plain = smooth(&mut self.plain_rate, rate);
                self.next_probe = GROWTH * self.age;
                if self.age >= end || self.packed_rate.is_some_and(|packed| plain > CLEARLY * packed) {
                    self.mode = Mode::Packing;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The policy's time over the plain path's, which takes a microsecond a step. `packed` gives the seconds of a
    /// packed step after so many, and how many of those are tracing.
    fn time(packed: impl Fn(u64) -> (f64, f64)) -> f64 {
        let (mut record, mut timer) = (Record { workers: 1.0, ..Record::default() }, Timer::default());
        let mut packed_steps = 0;
        for _ in 0..2000 {
            let packs = record.mode == Mode::Packing;
            timer.last_rate = timer.last_rate.filter(|_| packs == timer.packs);
            (timer.packs, timer.steps) = (packs, 5000);
            let (rate, tracing) = if timer.packs { packed(packed_steps) } else { (1e-6, 0.0) };
            packed_steps += if timer.packs { timer.steps } else { 0 };
            timer.tracing = Duration::from_secs_f64(tracing * 5000.0);
            record.add(&timer, rate * 5000.0, true);
            timer.last_rate = Some(rate);
        }
        record.age / 10.0
    }

    #[test]
    fn it_ends_near_the_faster_way() {
        assert!(time(|_| (0.25e-6, 0.0)) < 0.27);
        assert!(time(|_| (3e-6, 0.0)) < 1.07);
        assert!(time(|steps| if steps < 100_000 { (5e-6, 4.7e-6) } else { (0.3e-6, 0.0) }) < 0.6);
    }

    #[test]
    fn a_pause_for_other_work_does_not_count_against_packing() {
        let is_paused = |steps: u64| steps % 1_000_000 == 500_000;
        assert!(time(|steps| (if is_paused(steps) { 20e-6 } else { 0.25e-6 }, 0.0)) < 0.37);
    }
}
