//! Connects the hosts of one search, and carries their exchanges over timely dataflow, encrypted and
//! authenticated. Knows nothing of states: see [`trawl_explore::search_among`].
#![warn(missing_docs)]

mod address;
mod channel;
mod connection;
mod dataflow;
mod error;
mod handshake;
mod join;
mod roster;
mod secret;
mod waiting;

pub use dataflow::Network;
pub use error::Error;
pub use join::{Identity, join};
pub use roster::Roster;
pub use waiting::Warn;
