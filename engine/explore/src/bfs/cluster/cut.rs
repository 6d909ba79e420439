//! A checkpoint that is one cut across all hosts.
//!
//! It is taken right after an exchange, when every candidate is in some host's inbox. Each host first
//! makes its part durable beside its last checkpoint, and replaces that one only once all have done so.
//! So whenever hosts die, there is a cut that all of them hold.

use std::sync::atomic::Ordering::Relaxed;

use trawl_storage::{RunDir, Store};

use super::{Seat, Share, gather};
use crate::bfs::checkpoint::Job;
use crate::bfs::{Saved, Shared, Step};
use crate::{Error, Model, Peers};

/// The cuts of a host's checkpoint, and of the one that it has prepared.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Held {
    committed: Option<u64>,
    prepared: Option<u64>,
}

impl Held {
    pub fn in_dir(dir: &RunDir) -> Result<Self, Error> {
        let cut = |saved: Option<Saved>| saved.map(|saved| saved.share.map_or(0, |share| share.cut));
        Ok(Self { committed: cut(Store::committed(dir)?), prepared: cut(Store::prepared(dir)?) })
    }

    /// Leaves in `dir` the latest cut that all hold, or none if no host has ever committed one.
    pub fn settle(self, dir: &RunDir, all: &[Self]) -> Result<(), Error> {
        let lacks =
            |cut: u64| all.iter().position(|held| ![held.committed, held.prepared].contains(&Some(cut)));
        let cuts =
            all.iter().flat_map(|held| held.prepared).chain(all.iter().flat_map(|held| held.committed));
        let agreed = cuts.into_iter().find(|cut| lacks(*cut).is_none());
        if let Some((holder, cut)) =
            all.iter().enumerate().find_map(|(host, held)| Some((host, held.committed?)))
            && agreed.is_none()
        {
            return Err(Error::Disagreement { holder, other: lacks(cut).unwrap_or_default() });
        }
        Ok(Store::resolve(dir, agreed.is_some() && agreed == self.prepared)?)
    }
}

pub(in crate::bfs) fn agree_on_checkpoint(peers: &mut dyn Peers, dir: &RunDir) -> Result<(), Error> {
    let held = Held::in_dir(dir)?;
    held.settle(dir, &gather(peers, &held)?)
}

/// Whether the directory holds a cluster's run that has been dealt to one host.
pub(crate) fn is_sole_share(dir: &RunDir) -> bool {
    let is_sole = |saved: Saved| saved.kind.seat == Some(Seat { index: 0, hosts: 1 });
    Store::committed(dir).is_ok_and(|saved| saved.is_some_and(is_sole))
}

impl<M: Model> Shared<'_, M> {
    /// `cut` is a number that all hosts have agreed on, and that no other cut has.
    pub(super) fn cut_across(&self, share: &Share<'_>, cut: u64) -> Step<()> {
        share.cut.store(cut, Relaxed);
        let snapshot = self.snapshot()?;
        self.hand_to_keeper(Job::Prepare(snapshot.clone()))?;
        self.await_commit()?;
        share.gather(&())?;
        self.hand_to_keeper(Job::Commit(snapshot))?;
        self.await_commit()
    }
}
