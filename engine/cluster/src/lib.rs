//! Connects the hosts of one search, and carries their exchanges over timely dataflow.
//! Knows nothing of states: see [`trawl_explore::search_among`].

mod dataflow;
mod handshake;
mod join;
mod roster;
mod wire;

pub use dataflow::Network;
pub use join::{Identity, Warn, join};
pub use roster::Roster;

/// Why the hosts could not be joined.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The files or numbers that describe the cluster are wrong.
    #[error("{0}")]
    Setup(String),
    #[error("{host} refused this host's secret; give every host the same secret file")]
    Refused { host: String },
    #[error("{host} has another {what}")]
    Differs { host: String, what: &'static str },
    #[error("{hosts} did not join within {seconds} seconds")]
    Missing { hosts: String, seconds: u64 },
    #[error("stopped while waiting for the other hosts")]
    Stopped,
}
