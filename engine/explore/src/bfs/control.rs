//! The flags by which threads pause and end a search.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use trawl_storage::lock;

use crate::error::{Error, Halt, SearchResult};

#[derive(Default)]
pub(super) struct Control {
    /// The caller's flag.
    pub stop: Arc<AtomicBool>,
    /// Workers leave the round soon after this is set.
    pause: AtomicBool,
    checkpoint_due: AtomicBool,
    /// How many checkpoints have fallen due.
    epoch: AtomicU64,
    halted: Mutex<Option<Halt>>,
}

impl Control {
    pub fn new(stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..Self::default() }
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.pause.load(Relaxed) || self.stop.load(Relaxed)
    }

    pub fn pause(&self) {
        self.pause.store(true, SeqCst);
    }

    /// Ends a pause, and says whether there was one.
    pub fn unpause(&self) -> bool {
        self.pause.load(SeqCst) && self.pause.swap(false, SeqCst)
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(SeqCst)
    }

    /// Once the stop flag is set, a fault may be no more than the model's way to stop.
    pub fn unless_stopped(&self) -> SearchResult<()> {
        if self.is_stopped() { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// Ends the search. A failure counts for more than any other reason, and an interruption for less.
    pub fn halt(&self, halt: Halt) -> Halt {
        let halt = match halt {
            Halt::Retry(_) | Halt::Failed(Error::Load(_)) if self.is_stopped() => Halt::Interrupted,
            Halt::Retry(why) => Error::Load(why).into(),
            halt => halt,
        };
        // A failure of storage forbids a checkpoint, so a shortage of memory must not hide it.
        let weight = |halt: &Halt| match halt {
            Halt::Interrupted => 0,
            Halt::Decided | Halt::EndedByModel => 1,
            Halt::Retry(_) | Halt::Failed(Error::Load(_) | Error::Memory(_)) => 2,
            Halt::Failed(_) => 3,
        };
        let mut halted = lock(&self.halted);
        if halted.as_ref().is_none_or(|earlier| weight(earlier) < weight(&halt)) {
            *halted = Some(halt);
        }
        self.pause();
        Halt::Interrupted
    }

    pub fn is_halted(&self) -> bool {
        lock(&self.halted).is_some()
    }

    /// The weightiest reason since the last call. The search stays halted.
    pub fn take_halt(&self) -> Option<Halt> {
        lock(&self.halted).as_mut().map(|halt| std::mem::replace(halt, Halt::Interrupted))
    }

    pub fn ask_for_checkpoint(&self) {
        self.checkpoint_due.store(true, SeqCst);
        // Whoever sees the new epoch must find the checkpoint due.
        self.epoch.fetch_add(1, Release);
        self.pause();
    }

    pub fn is_checkpoint_due(&self) -> bool {
        self.checkpoint_due.load(SeqCst)
    }

    /// Says whether one was due.
    pub fn clear_checkpoint_due(&self) -> bool {
        self.checkpoint_due.swap(false, SeqCst)
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(Acquire)
    }
}
