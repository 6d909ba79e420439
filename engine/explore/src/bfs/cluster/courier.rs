//! One worker's part in the traffic: it packs the candidates that other hosts own, and takes theirs in.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use trawl_storage::{Key, lock};

use super::Share;
use super::lineage::add_pair;
use super::parcel::{Note, Packer, Parcel};
use crate::bfs::expand::{GROUP, Site};
use crate::bfs::finding::Check;
use crate::bfs::hand::Hand;
use crate::bfs::{Halt, Step};
use crate::{Model, Successor, Worker};

#[derive(Default)]
pub(in crate::bfs) struct Courier {
    /// By host. Host `i`'s states are in the worker's chunk `i + 1`.
    packers: Vec<Packer>,
    /// Of the states in the worker's chunk 0.
    lineage: Vec<u8>,
    /// The pooled state that is being expanded, and its key.
    pub parent: Option<(u32, Key)>,
}

impl<M: Model> Hand<'_, '_, M> {
    fn key_of_parent(&mut self, parent: u32) -> Step<Key> {
        if let Some((_, key)) = self.courier.parent.filter(|(state, _)| *state == parent) {
            return Ok(key);
        }
        // It had a fingerprint when it was queued, so only a stop can keep it from having one now.
        let key = Key::of(self.worker.fingerprint(parent).map_err(|_| Halt::Interrupted)?);
        self.courier.parent = Some((parent, key));
        Ok(key)
    }

    /// Call it before a state is saved. `parent` is `None` for an initial one.
    pub(in crate::bfs) fn note_lineage(&mut self, key: Key, parent: Option<u32>) -> Step<()> {
        let parent = parent.map_or(Ok(key), |parent| self.key_of_parent(parent))?;
        add_pair(&mut self.courier.lineage, key, parent);
        Ok(())
    }

    pub(in crate::bfs) fn flush_lineage(&mut self, share: &Share<'_>) -> Step<()> {
        Ok(share.lineage.append(&self.shared.store.lineage, self.level, &mut self.courier.lineage)?)
    }

    /// Packs a successor for its owner, unless it has lately been sent.
    pub(in crate::bfs) fn send(&mut self, share: &Share<'_>, parent: u32, to: Successor) -> Step<()> {
        let (key, budget) = (Key::of(to.fingerprint), self.shared.budget);
        if !share.sent.remember(key) {
            return Ok(());
        }
        let (host, parent) = (share.seat.owner(key), self.key_of_parent(parent)?);
        let note = Note { key, parent, action: to.action, changes: self.worker.changes(to.state) };
        self.courier.packers.resize(share.seat.hosts, Packer::default());
        let packer = &mut self.courier.packers[host];
        packer.add(note, self.shared.needs);
        let most = budget.chunk_bytes.min(2 * budget.chunk_bytes / share.seat.hosts);
        if self.worker.save(host + 1, to.state) >= most || packer.count >= budget.chunk_states {
            self.post(share, host);
        }
        Ok(())
    }

    fn post(&mut self, share: &Share<'_>, host: usize) {
        if let Some(parcel) = self.courier.packers[host].finish(&mut self.worker, host + 1)
            && share
                .post(parcel.states.len() + parcel.notes.len(), |outbox| outbox.parcels.push((host, parcel)))
        {
            self.shared.pause.store(true, SeqCst);
        }
    }

    pub(in crate::bfs) fn post_all(&mut self, share: &Share<'_>) {
        (0..self.courier.packers.len()).for_each(|host| self.post(share, host));
    }

    /// Empties the inbox whatever the time, so that what waits there never exceeds one round's worth.
    pub(in crate::bfs) fn receive(&mut self, share: &Share<'_>) -> Step<()> {
        self.level = self.shared.frontier.level() + 1;
        let next = || lock(&share.inbox).pop();
        while let Some(parcel) = next() {
            // To take a candidate in twice does no harm.
            self.unpack(&parcel).inspect_err(|_| lock(&share.inbox).push(parcel))?;
        }
        Ok(())
    }

    fn unpack(&mut self, parcel: &Parcel) -> Step<()> {
        let shared = self.shared;
        let (mut states, notes) = parcel.open(&mut self.worker, shared.needs, self.level)?;
        for group in notes.chunks(GROUP) {
            if shared.crowded.load(Relaxed) {
                self.make_room()?;
            }
            group.iter().for_each(|note| self.seen().prefetch(note.key));
            for (&Note { key, parent, action, changes }, state) in group.iter().zip(&mut states) {
                if !self.take(key)? {
                    continue;
                }
                self.worker.set_changes(state, changes);
                if let Err(fault) = self.worker.check_state(state) {
                    let (last, taken) = (Some((state, Some(action))), Some(key.word()));
                    let site = Site { last, taken, sender: Some(parent), ..Site::of(Check::State) };
                    self.meet(Some(fault), site)?;
                } else {
                    add_pair(&mut self.courier.lineage, key, parent);
                    self.save(state, key.word(), action, None)?;
                }
            }
        }
        Ok(())
    }
}
