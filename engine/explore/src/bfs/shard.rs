//! This host's part in a search on several. It owns a range of the keys, and keeps and expands the states
//! that have them (Stern and Dill's hash partitioning). Other states wait in the outbox for the next exchange.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_bytes::ByteBuf;
use trawl_storage::format::{self, ShardId, StateBatch};
use trawl_storage::{Key, KeyCache, lock};

use super::lineage::Lineage;
use crate::error::{Error, GARBLED};

/// How long a host expands states before it exchanges them.
const ROUND: Duration = Duration::from_millis(60);

/// By bits that no table or page is ordered by, so that a host's keys are still spread evenly over those.
#[inline(always)]
pub(super) fn owner(key: Key, hosts: usize) -> usize {
    ((u64::from((key.word() >> 64) as u32) * hosts as u64) >> 32) as usize
}

/// What waits for the next exchange.
#[derive(Default)]
pub(super) struct Outbox {
    /// Each in LZ4, with the host that it is for.
    pub batches: Vec<(usize, ByteBuf)>,
    /// Blocks of the state graph, which host 0 gathers, each with its count of nodes.
    pub graph: Vec<(ByteBuf, u32)>,
    bytes: usize,
}

pub(super) struct Shard {
    pub id: ShardId,
    /// Keys that have been sent to their owners.
    pub sent: KeyCache,
    pub outbox: Mutex<Outbox>,
    pub inbox: Mutex<Vec<StateBatch>>,
    pub lineage: Lineage,
    /// The bytes that a host may send in a round: what the host with the least memory can take.
    allowance: usize,
    /// When the round ends, in microseconds of the search.
    deadline: AtomicU64,
}

impl Shard {
    pub fn new(id: ShardId, stored: format::Shard, allowance: usize, cache: usize) -> Result<Self, Error> {
        Ok(Self {
            id,
            sent: KeyCache::new(cache)?,
            outbox: Mutex::default(),
            inbox: Mutex::new(stored.inbox),
            lineage: Lineage::new(stored.last_lineage),
            allowance,
            deadline: u64::MAX.into(),
        })
    }

    #[inline(always)]
    pub fn owns(&self, key: Key) -> bool {
        owner(key, self.id.hosts) == self.id.index
    }

    pub fn begin_round(&self, elapsed: Duration) {
        self.deadline.store((elapsed + ROUND).as_micros() as u64, Relaxed);
    }

    pub fn round_is_over(&self, elapsed: Duration) -> bool {
        elapsed.as_micros() as u64 >= self.deadline.load(Relaxed)
    }

    /// Whether no state waits to be sent or admitted.
    pub fn is_idle(&self) -> bool {
        lock(&self.outbox).batches.is_empty() && lock(&self.inbox).is_empty()
    }

    pub fn is_outbox_full(&self) -> bool {
        lock(&self.outbox).bytes >= self.allowance
    }

    /// The worker compresses it, so that the exchange has little to do.
    pub fn post(&self, host: usize, batch: StateBatch) {
        let packed = lz4_flex::compress_prepend_size(&format::encode(&batch));
        let mut outbox = lock(&self.outbox);
        outbox.bytes += batch.states.len() + batch.notes.len();
        outbox.batches.push((host, packed.into()));
    }

    /// Takes a batch that another host has posted.
    pub fn deliver(&self, packed: &[u8]) -> Result<(), Error> {
        let bytes = lz4_flex::decompress_size_prepended(packed).map_err(|_| GARBLED)?;
        lock(&self.inbox).push(format::decode(&bytes).map_err(|_| GARBLED)?);
        Ok(())
    }

    /// All hosts' blocks go to one, so each counts that many times.
    pub fn post_graph(&self, block: &[u8], nodes: u32) {
        let mut outbox = lock(&self.outbox);
        outbox.bytes += block.len() * self.id.hosts;
        outbox.graph.push((block.to_vec().into(), nodes));
    }
}
