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
/// How much older the search is at the end of a rest, and at the next probe.
const GROWTH: f64 = 5.0;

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
            seconds: timer.seconds + seconds.unwrap_or(0.0),
        };
    }

    /// Call it when a chunk cannot be packed.
    pub fn rest(&self, timer: &mut Timer) {
        self.with(|record| record.mode = Mode::Resting(GROWTH * record.age + WINDOW));
        timer.packs = false;
    }
}

impl Timer {
    /// The time, if it is running. Pass it to [`Self::leave_out`] after a chunk has been converted.
    pub fn now(&self) -> Option<f64> {
        self.start.map(|_| thread_time())
    }

    pub fn leave_out(&mut self, since: Option<f64>) {
        self.start = self.start.zip(since).map(|(start, since)| start + thread_time() - since);
    }
}

impl Record {
    fn add(&mut self, timer: &Timer, seconds: f64, is_plain_at_its_best: bool) {
        let rate = seconds / timer.steps as f64;
        self.age += seconds / self.workers;
        match (self.mode, timer.packs) {
            (Mode::Packing, true) => {
                let plain = self.plain_rate.map_or(seconds, |rate| rate * timer.steps as f64);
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
            (Mode::Resting(end), false) => {
                // One window is a noisy measure.
                self.plain_rate = Some(self.plain_rate.map_or(rate, |earlier| 0.75 * earlier + 0.25 * rate));
                self.next_probe = GROWTH * self.age;
                self.mode = if self.age < end { self.mode } else { Mode::Packing };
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
            (timer.packs, timer.steps) = (record.mode == Mode::Packing, 5000);
            let (rate, tracing) = if timer.packs { packed(packed_steps) } else { (1e-6, 0.0) };
            packed_steps += if timer.packs { timer.steps } else { 0 };
            timer.tracing = Duration::from_secs_f64(tracing * 5000.0);
            record.add(&timer, rate * 5000.0, true);
        }
        record.age / 10.0
    }

    #[test]
    fn it_ends_near_the_faster_way() {
        assert!(time(|_| (0.25e-6, 0.0)) < 0.27);
        assert!(time(|_| (3e-6, 0.0)) < 1.07);
        assert!(time(|steps| if steps < 100_000 { (5e-6, 4.7e-6) } else { (0.3e-6, 0.0) }) < 0.6);
    }
}
