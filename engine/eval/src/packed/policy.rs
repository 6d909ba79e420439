//! Decides whether a search packs its states, by timing both ways. The choice changes no result.
//!
//! Packing pays once the caches are warm, if they ever are. So it may fall behind the plain path by a small part of
//! the time so far. Beyond that it rests, keeping what it has learnt, until the search is several times as old.

use std::sync::{Mutex, PoisonError};

use super::clock::thread_time;
use super::credit::knob;

/// A search that ends within so many steps would not repay learning. A window has as many at least, since reading
/// the clock is a system call.
const WARM_UP: u64 = 2048;
/// The least seconds over which a rate is measured.
const WINDOW: f64 = 0.003;
/// Packing may lose so many seconds, and this share of the time so far.
const LEAST_LOSS: f64 = 0.008;
const LOSS_SHARE: f64 = 1.0 / 24.0;
/// How much older the search is at the end of a rest, and at the next probe.
const GROWTH: f64 = 4.0;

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
                Some(seconds) => record.add(timer.packs, seconds, timer.steps as f64, is_plain_at_its_best),
                None => record.workers += 1.0,
            }
            record.mode == Mode::Packing && knob("OFF", 0) == 0
        });
        *timer = Timer { packs, steps: 0, start: Some(now), seconds: timer.seconds + seconds.unwrap_or(0.0) };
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
    fn add(&mut self, was_packed: bool, seconds: f64, steps: f64, is_plain_at_its_best: bool) {
        self.age += seconds / self.workers;
        let before = self.mode;
        match (self.mode, was_packed) {
            (Mode::Packing, true) => {
                let lost = self.plain_rate.map_or(0.0, |rate| (seconds - rate * steps) / self.workers);
                self.loss = (self.loss + lost).max(0.0);
                if self.loss > LEAST_LOSS + LOSS_SHARE * self.age && knob("NOREST", 0) == 0 {
                    (self.mode, self.loss) = (Mode::Resting(GROWTH * self.age), 0.0);
                } else if is_plain_at_its_best && self.age >= self.next_probe {
                    self.mode = Mode::Probing(self.workers as u32 + 1);
                }
            }
            (Mode::Probing(windows @ 2..), false) => self.mode = Mode::Probing(windows - 1),
            (Mode::Probing(_), false) => {
                (self.mode, self.plain_rate, self.next_probe) =
                    (Mode::Packing, Some(seconds / steps), GROWTH * self.age);
            }
            (Mode::Resting(end), false) => {
                // One window is a noisy measure.
                self.plain_rate = Some(
                    self.plain_rate.map_or(seconds / steps, |rate| 0.75 * rate + 0.25 * seconds / steps),
                );
                self.next_probe = GROWTH * self.age;
                self.mode = if self.age < end { self.mode } else { Mode::Packing };
            }
            _ => {}
        }
        if knob("LOG", 0) > 1 && (before == Mode::Packing) != (self.mode == Mode::Packing) {
            eprintln!(
                "window {:.3} rate {:.0} plain {:?} {}",
                self.age,
                seconds / steps * 1e9,
                self.plain_rate.map(|r| (r * 1e9) as u64),
                match self.mode {
                    Mode::Packing => "pack",
                    Mode::Probing(_) => "probe",
                    _ => "REST",
                }
            );
        }
    }
}
