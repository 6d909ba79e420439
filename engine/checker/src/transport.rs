//! The network between the hosts of a check. Only this file names the crate that provides it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use trawl_explore::Peers;

use crate::problem::{Problem, Result};

#[cfg(feature = "cluster")]
pub use trawl_cluster::Roster;

/// What a host brings to the others.
#[cfg_attr(not(feature = "cluster"), expect(dead_code))]
pub struct Joining<'a> {
    /// A hash of the model, which must be every host's.
    pub model: u64,
    pub seed: u64,
    pub seed_is_fixed: bool,
    pub stop: &'a Arc<AtomicBool>,
    pub warn: Arc<dyn Fn(String) + Send + Sync>,
}

/// Returns the line to all hosts, and the seed that they have agreed on.
#[cfg(feature = "cluster")]
pub fn connect(roster: &Roster, joining: Joining) -> Result<(Box<dyn Peers>, u64)> {
    let Joining { model, seed, seed_is_fixed, stop, warn } = joining;
    let identity = trawl_cluster::Identity { model, seed, seed_is_fixed };
    let (network, seed) = trawl_cluster::join(roster, identity, stop, warn)?;
    Ok((Box::new(network), seed))
}

#[cfg(feature = "cluster")]
impl From<trawl_cluster::Error> for Box<Problem> {
    fn from(error: trawl_cluster::Error) -> Self {
        use trawl_cluster::Error;

        use crate::verdict::Kind;
        let kind = match error {
            Error::Setup(_) | Error::Refused { .. } => Kind::Usage,
            Error::Differs { .. } => Kind::Changed,
            Error::Missing { .. } => Kind::HostLost,
            Error::Stopped => Kind::Interrupted,
        };
        Problem::new(kind, error.to_string())
    }
}

/// The hosts that search together. Without the feature `cluster` there can be none.
#[cfg(not(feature = "cluster"))]
#[derive(Clone)]
pub enum Roster {}

#[cfg(not(feature = "cluster"))]
impl Roster {
    /// Says that this build has no network.
    pub fn read(_: &std::path::Path, _: usize, _: &std::path::Path, _: std::time::Duration) -> Result<Self> {
        Err(Problem::usage("this trawl was built without the Cargo feature `cluster`"))
    }

    /// There is no such value to call it on.
    pub fn listening_at(self, _: &str) -> Self {
        self
    }
}

#[cfg(not(feature = "cluster"))]
pub fn connect(roster: &Roster, _: Joining) -> Result<(Box<dyn Peers>, u64)> {
    match *roster {}
}
