//! The breadth-first search on several hosts. `docs/cluster.md` has the method.
//!
//! Each host owns a share of the fingerprints, and keeps and expands the states that have them. Hosts
//! work in short rounds. Between two they exchange candidates and their standings, from which each
//! makes the same decision, so none leads.

mod courier;
mod cut;
mod deal;
mod lineage;
mod parcel;
mod rounds;
mod verdict;

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trawl_storage::{Key, Recent, codec, lock};

pub(super) use self::courier::Courier;
pub(super) use self::cut::agree_on_checkpoint;
pub(crate) use self::cut::is_sole_share;
pub use self::deal::deal;
use self::lineage::Lineage;
use self::parcel::Parcel;
use super::ledger::Ledger;
use crate::{Error, Peers};

/// How long a host expands states before it exchanges them.
const SLICE: Duration = Duration::from_millis(60);

/// Which host of how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seat {
    pub index: usize,
    pub hosts: usize,
}

impl Seat {
    /// By bits that no table or page is ordered by, so that a host's keys are still spread evenly over those.
    #[inline(always)]
    pub fn owner(self, key: Key) -> usize {
        ((u64::from((key.word() >> 64) as u32) * self.hosts as u64) >> 32) as usize
    }

    #[inline(always)]
    pub fn owns(self, key: Key) -> bool {
        self.owner(key) == self.index
    }
}

/// What a checkpoint holds of a share, beside the search.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SavedShare {
    /// The same in all hosts' checkpoints of one cut.
    cut: u64,
    inbox: Vec<Parcel>,
    last_lineage: Option<u64>,
}

/// What waits for the next exchange.
#[derive(Default)]
struct Outbox {
    parcels: Vec<(usize, Parcel)>,
    /// Blocks of the state graph, which host 0 gathers, each with its count of nodes.
    graph: Vec<(serde_bytes::ByteBuf, u32)>,
    bytes: usize,
}

/// This host's part in the search.
pub(super) struct Share<'h> {
    pub seat: Seat,
    /// Keys that have been sent to their owners.
    pub sent: Recent,
    peers: Mutex<&'h mut dyn Peers>,
    outbox: Mutex<Outbox>,
    inbox: Mutex<Vec<Parcel>>,
    /// The bytes that a host may send in a round: what the host with the least memory can take.
    allowance: usize,
    /// When the round ends, in microseconds of the search.
    deadline: AtomicU64,
    cut: AtomicU64,
    lineage: Lineage,
    /// The other hosts' counts, as last heard.
    ledgers: Mutex<Vec<Option<Ledger>>>,
}

const GARBLED: Error = Error::Mismatch("another host sent a message that cannot be read");

/// Tells all hosts one thing, and returns what each has told.
fn gather<T: Serialize + DeserializeOwned>(peers: &mut dyn Peers, own: &T) -> Result<Vec<T>, Error> {
    let letters = peers.exchange(vec![codec::encode(own); peers.hosts()])?;
    letters.iter().map(|letter| codec::decode(letter).map_err(|_| GARBLED)).collect()
}

impl<'h> Share<'h> {
    pub fn new(
        peers: &'h mut dyn Peers,
        saved: SavedShare,
        allowance: usize,
        cache: usize,
    ) -> Result<Self, Error> {
        let seat = Seat { index: peers.index(), hosts: peers.hosts() };
        Ok(Self {
            seat,
            sent: Recent::new(cache)?,
            allowance: gather(peers, &allowance)?.into_iter().fold(allowance, usize::min),
            peers: Mutex::new(peers),
            outbox: Mutex::default(),
            inbox: Mutex::new(saved.inbox),
            deadline: u64::MAX.into(),
            cut: saved.cut.into(),
            lineage: Lineage::new(saved.last_lineage),
            ledgers: Mutex::new(vec![None; seat.hosts]),
        })
    }

    /// No worker may be running, and the outbox must be empty.
    pub fn saved(&self) -> SavedShare {
        let (cut, inbox) = (self.cut.load(Relaxed), lock(&self.inbox).clone());
        SavedShare { cut, inbox, last_lineage: self.lineage.last() }
    }

    /// The counts of the whole search, given this host's.
    pub fn total(&self, mut own: Ledger) -> Ledger {
        lock(&self.ledgers).iter().flatten().for_each(|other| own.add(other));
        own
    }

    /// Whether enough waits in the inbox to share among workers.
    pub fn has_mail(&self) -> bool {
        lock(&self.inbox).len() > 1
    }

    pub fn round_is_over(&self, elapsed: Duration) -> bool {
        elapsed.as_micros() as u64 >= self.deadline.load(Relaxed)
    }

    /// Adds to the outbox, and says whether it is full.
    fn post(&self, bytes: usize, add: impl FnOnce(&mut Outbox)) -> bool {
        let mut outbox = lock(&self.outbox);
        add(&mut outbox);
        outbox.bytes += bytes;
        outbox.bytes >= self.allowance
    }

    /// Says whether the outbox is full. All hosts' blocks go to one, so each counts that many times.
    pub fn post_graph(&self, block: &[u8], nodes: u32) -> bool {
        self.post(block.len() * self.seat.hosts, |outbox| outbox.graph.push((block.to_vec().into(), nodes)))
    }

    fn gather<T: Serialize + DeserializeOwned>(&self, own: &T) -> Result<Vec<T>, Error> {
        gather(&mut **lock(&self.peers), own)
    }
}
