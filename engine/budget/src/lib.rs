//! One account of memory for the whole process. It only counts: callers allocate what they were granted.
//!
//! | Held as | By | When there is no room |
//! |---|---|---|
//! | [`Reservation`] | Loading, the compiler, buffers, each worker's own share | Fails at once |
//! | [`Loan`] | An evaluation that outgrows its worker's share | Waits for its turn |
//! | [`Reclaimable`] | The seen set, which can spill | Gets less, and shrinks for loans |
//!
//! Invariant: no grant takes the account past its limit.
#![warn(missing_docs)]

mod account;
mod error;
mod loan;
mod reclaimable;
mod reservation;
mod system;

pub use account::Budget;
pub use error::{Denied, Shortage};
pub use loan::{Blocked, Loan};
pub use reclaimable::Reclaimable;
pub use reservation::Reservation;
pub use system::{discard_pages, resident, return_free_blocks};
