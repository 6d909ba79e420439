//! Decides whether a worker packs its states, by timing both ways. The choice changes no result.
//!
//! Packing pays once the caches are warm, if they ever are. So it may fall behind the plain path by a small part of
//! the time so far. Beyond that it rests, keeping what it has learnt, until that time has doubled.

use std::time::Duration;

use super::clock::thread_time;
use super::credit::knob;

/// A search that ends within so many states would not repay learning.
const WARM_UP: u64 = 1024;
/// The shortest time over which a rate is measured.
const WINDOW: Duration = Duration::from_millis(4);
/// Packing may lose this much, and one part in [`LOSS_SHARE`] of the time so far.
const LEAST_LOSS: Duration = Duration::from_millis(15);
const LOSS_SHARE: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    WarmingUp,
    Packing,
    /// For one window, to time the plain path.
    Probing,
    /// Until this much time has passed in all.
    Resting(Duration),
}

pub struct Policy {
    mode: Mode,
    /// It packs whatever that costs, as the tests want.
    is_forced: bool,
    /// States expanded and successors generated in this window.
    pub steps: u64,
    /// The thread's processor time at the first call, and from there to the start of this window.
    origin: Option<Duration>,
    window: Duration,
    /// The plain path's seconds for a step, and when it is next timed.
    plain_rate: Option<f64>,
    next_probe: Duration,
    loss: f64,
}

impl Policy {
    pub fn new(is_forced: bool) -> Self {
        let (mode, window) = (if is_forced { Mode::Packing } else { Mode::WarmingUp }, Duration::ZERO);
        Self {
            mode,
            is_forced,
            steps: 0,
            origin: None,
            window,
            plain_rate: None,
            next_probe: window,
            loss: 0.0,
        }
    }

    /// Whether to pack the next chunk. `is_plain_at_its_best` says that it has any native code that it will get.
    pub fn packs(&mut self, is_plain_at_its_best: bool) -> bool {
        // Reading the clock is a system call, which a chunk of a few states would not repay.
        if self.steps >= WARM_UP && !self.is_forced {
            let now = thread_time();
            let elapsed = now - *self.origin.get_or_insert(now);
            if self.mode == Mode::WarmingUp || elapsed - self.window >= WINDOW {
                self.end_window(elapsed, is_plain_at_its_best);
            }
        }
        self.mode == Mode::Packing
    }

    fn end_window(&mut self, elapsed: Duration, is_plain_at_its_best: bool) {
        let seconds = (elapsed - std::mem::replace(&mut self.window, elapsed)).as_secs_f64();
        let steps = std::mem::take(&mut self.steps) as f64;
        let before = self.mode;
        self.mode = match self.mode {
            Mode::WarmingUp => Mode::Packing,
            Mode::Packing => {
                self.loss = self.plain_rate.map_or(0.0, |rate| (self.loss + seconds - rate * steps).max(0.0));
                match () {
                    () if self.loss
                        > (LEAST_LOSS + elapsed / knob("SHARE", LOSS_SHARE.into()) as u32).as_secs_f64()
                        && knob("NOREST", 0) == 0 =>
                    {
                        Mode::Resting(2 * elapsed)
                    }
                    () if is_plain_at_its_best && elapsed >= self.next_probe => Mode::Probing,
                    () => Mode::Packing,
                }
            }
            Mode::Probing | Mode::Resting(_) => {
                (self.plain_rate, self.next_probe) = (Some(seconds / steps), 4 * elapsed);
                match self.mode {
                    Mode::Resting(end) if elapsed < end => self.mode,
                    Mode::Resting(_) => {
                        self.loss = 0.0;
                        Mode::Packing
                    }
                    _ => Mode::Packing,
                }
            }
        };
        if knob("LOG", 0) > 1 && before != self.mode {
            eprintln!(
                "window {elapsed:?} rate {:.0} plain {:?} loss {:.3} packs {}",
                seconds / steps * 1e9,
                self.plain_rate.map(|r| (r * 1e9) as u64),
                self.loss,
                self.mode == Mode::Packing
            );
        }
    }

    /// Call it when a chunk cannot be packed.
    pub fn rest(&mut self) {
        if !self.is_forced {
            self.mode = Mode::Resting(2 * self.window + WINDOW);
        }
    }
}
