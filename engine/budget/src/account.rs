//! The balances, under one lock.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::ThreadId;

use crate::error::Shortage;
use crate::system::{resident, return_large_blocks};

/// The memory that a process may have resident, and who holds it.
#[derive(Debug)]
pub struct Budget {
    pub(crate) limit: usize,
    balances: Mutex<Balances>,
    /// Signalled when a loan shrinks or its thread blocks.
    pub(crate) turn_changed: Condvar,
    /// Lets a search without loans skip the lock.
    pub(crate) has_lent: AtomicBool,
}

#[derive(Debug, Default)]
pub(crate) struct Balances {
    /// Resident memory that nobody has reserved, when it was last counted.
    pub untracked: usize,
    pub reserved: usize,
    pub reclaimable: usize,
    /// What the seen set must leave for loans. It never falls.
    pub headroom: usize,
    /// The threads that hold loans.
    pub borrowers: Vec<Borrower>,
    /// Set once loans have got in each other's way. From then on each needs the turn.
    pub contended: bool,
}

#[derive(Debug)]
pub(crate) struct Borrower {
    pub thread: ThreadId,
    pub bytes: usize,
    /// How many [`Blocked`](crate::Blocked) guards the thread holds.
    pub blocked: u32,
}

impl Balances {
    /// What nobody can be asked to give back.
    pub fn fixed(&self) -> usize {
        self.untracked + self.reserved
    }

    pub fn lent(&self) -> usize {
        self.borrowers.iter().map(|borrower| borrower.bytes).sum()
    }

    pub fn used(&self) -> usize {
        self.fixed() + self.reclaimable + self.lent()
    }
}

impl Budget {
    /// An empty account of `limit` bytes. It also has glibc give freed blocks of over 1 MiB back to the system.
    pub fn new(limit: u64) -> Arc<Self> {
        return_large_blocks();
        // Half the range, so that sums of balances cannot overflow.
        let limit = usize::try_from(limit).unwrap_or(usize::MAX).min(usize::MAX / 2);
        let (balances, turn_changed, has_lent) = Default::default();
        Arc::new(Self { limit, balances, turn_changed, has_lent })
    }

    /// An account that refuses nothing.
    pub fn unlimited() -> Arc<Self> {
        Self::new(u64::MAX)
    }

    /// The size of the account in bytes.
    pub fn limit(&self) -> u64 {
        self.limit as u64
    }

    /// The bytes that nobody holds.
    pub fn free(&self) -> usize {
        self.limit.saturating_sub(self.balances().used())
    }

    /// Charges whatever is resident beyond what is held, in place of the last such charge, and fails unless
    /// `more` bytes are then free. It takes a system call.
    ///
    /// This accounts for code and for many small allocations. Memory that is held but not yet touched hides as
    /// much of them, so count before reserving.
    pub fn count_resident(&self, purpose: &'static str, more: usize) -> Result<(), Shortage> {
        let resident = resident() as usize;
        let mut balances = self.balances();
        balances.untracked = resident.saturating_sub(balances.used() - balances.untracked);
        self.admit(purpose, balances.used().saturating_add(more))
    }

    /// Has the seen set leave `bytes` for others from now on. If it holds too much, it shrinks when it next can.
    pub fn keep_free(&self, bytes: usize) {
        let mut balances = self.balances();
        balances.headroom = balances.headroom.max(bytes.min(self.limit));
        self.has_lent.store(true, Relaxed);
    }

    pub(crate) fn admit(&self, purpose: &'static str, total: usize) -> Result<(), Shortage> {
        let shortage = Shortage { purpose, limit: self.limit(), needed: total as u64 };
        if total <= self.limit { Ok(()) } else { Err(shortage) }
    }

    pub(crate) fn balances(&self) -> MutexGuard<'_, Balances> {
        self.balances.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
