//! This host's part in a search on several. It owns a range of the keys (Stern and Dill's hash partitioning), but
//! a state stays with the host that found it, which asks the owner only whether the key is new.
//!
//! Invariant: a key that its owner has logged belongs to a state that some host has expanded, or has as live in a
//! queued or pending chunk. So each answer must have arrived before a checkpoint. A question need not: it changes
//! nothing until it is answered, and a resumed host asks it again.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use serde_bytes::ByteBuf;
use trawl_storage::format::{self, Bits, PendingChunk, ShardId, StateBatch};
use trawl_storage::{Key, KeyCache, lock};

use super::lineage::Lineage;
use super::mail::{Answer, Mail, Question, owner};
use super::pending::{Inquiry, Pending};
use crate::error::{Error, GARBLED};

/// The cache of sent keys starts this small. It grows by this factor whenever it has been filled, if more than one
/// in so many of those keys was old.
const FIRST_CACHE: usize = 2 << 20;
const CACHE_GROWTH: usize = 4;
const RARELY: u64 = 5;

/// What waits for the next exchange.
pub(super) struct Outbox {
    /// By host.
    pub mail: Vec<Mail>,
    /// Blocks of the state graph, which host 0 gathers, each with its count of nodes.
    pub graph: Vec<(ByteBuf, u32)>,
    /// With the chunks that the questions are about.
    bytes: usize,
}

impl Outbox {
    fn new(hosts: usize) -> Self {
        Self { mail: vec![Mail::default(); hosts], graph: Vec::new(), bytes: 0 }
    }
}

pub(super) struct Shard {
    pub id: ShardId,
    /// Keys that their owners have been asked about, or will be in this level.
    pub sent: KeyCache,
    /// How many of them have had answers since its size was last judged, and how many were old.
    answered: Mutex<(u64, u64)>,
    outbox: Mutex<Outbox>,
    /// Whole states to admit, and the questions to answer, each with its host.
    pub inbox: Mutex<Vec<StateBatch>>,
    pub questions: Mutex<VecDeque<(usize, Question)>>,
    pub pending: Mutex<Pending>,
    /// How many chunks have been pending.
    numbered: AtomicU64,
    pub lineage: Lineage,
    /// The bytes that a host may add to its outbox in a round: what the host with the least memory can take.
    pub allowance: usize,
    /// When the round ends, in microseconds of the search.
    deadline: AtomicU64,
    /// The round goes on past that, since the workers would only wait.
    pub is_exchanging: AtomicBool,
    /// The last level in which this host has dropped an expansion, and forgotten the keys that it had taken.
    pub retried_in: AtomicU64,
}

impl Shard {
    pub fn new(id: ShardId, stored: format::Shard, allowance: usize, cache: usize) -> Result<Self, Error> {
        Ok(Self {
            id,
            sent: KeyCache::new(FIRST_CACHE, cache)?,
            answered: Mutex::default(),
            outbox: Mutex::new(Outbox::new(id.hosts)),
            inbox: Mutex::new(stored.inbox),
            questions: Mutex::default(),
            pending: Mutex::default(),
            numbered: 0.into(),
            lineage: Lineage::new(stored.last_lineage),
            allowance,
            deadline: u64::MAX.into(),
            is_exchanging: false.into(),
            retried_in: u64::MAX.into(),
        })
    }

    #[inline(always)]
    pub fn owns(&self, key: Key) -> bool {
        owner(key, self.id.hosts) == self.id.index
    }

    pub fn end_round_at(&self, elapsed: Duration) {
        self.deadline.store(elapsed.as_micros() as u64, Relaxed);
    }

    pub fn round_is_over(&self, elapsed: Duration) -> bool {
        elapsed.as_micros() as u64 >= self.deadline.load(Relaxed) && !self.is_exchanging.load(Relaxed)
    }

    /// How many things the workers have to do before they expand.
    pub fn errands(&self) -> usize {
        let (batches, questions) = (lock(&self.inbox).len(), lock(&self.questions).len());
        batches + questions + lock(&self.pending).ready.len()
    }

    /// How many states of the level that is being expanded are in pending chunks.
    pub fn due_states(&self, level: u64) -> u64 {
        let pending = lock(&self.pending);
        let due = pending.chunks().filter(|chunk| chunk.level == level);
        due.map(|chunk| u64::from(chunk.selection.live.ones())).sum()
    }

    pub fn has_mail(&self) -> bool {
        !lock(&self.outbox).mail.iter().all(Mail::is_empty)
    }

    /// Whether nothing waits to be sent, answered or queued.
    pub fn is_idle(&self) -> bool {
        !self.has_mail() && self.errands() == 0 && lock(&self.pending).chunks().next().is_none()
    }

    pub fn is_outbox_full(&self) -> bool {
        lock(&self.outbox).bytes >= self.allowance
    }

    /// Whether the round cannot even wait for the end of the parent in hand.
    pub fn is_outbox_overfull(&self) -> bool {
        lock(&self.outbox).bytes >= 2 * self.allowance
    }

    pub fn take_outbox(&self) -> Outbox {
        std::mem::replace(&mut lock(&self.outbox), Outbox::new(self.id.hosts))
    }

    /// Holds a chunk until it can be queued, and asks what that takes. `level` is the one that is being expanded.
    pub fn inquire(&self, chunk: PendingChunk, level: u64) {
        let number = self.numbered.fetch_add(1, Relaxed);
        let (inquiry, questions) = Inquiry::new(chunk, number, level, self.id.hosts);
        let mut outbox = lock(&self.outbox);
        outbox.bytes += if questions.is_empty() { 0 } else { inquiry.bytes() };
        questions.into_iter().for_each(|(host, question)| outbox.mail[host].questions.push(question));
        drop(outbox);
        lock(&self.pending).add(number, inquiry);
    }

    pub fn post_answer(&self, host: usize, answer: Answer) {
        lock(&self.outbox).mail[host].answers.push(answer);
    }

    pub fn post_suspect(&self, key: Key, batch: StateBatch) {
        let mut outbox = lock(&self.outbox);
        outbox.bytes += size_of::<StateBatch>() + batch.states.len() + batch.notes.len();
        outbox.mail[owner(key, self.id.hosts)].suspects.push(batch);
    }

    pub fn post_chunk(&self, host: usize, chunk: &PendingChunk) {
        let packed = lz4_flex::compress_prepend_size(&format::encode(chunk));
        lock(&self.outbox).mail[host].chunks.push(packed.into());
    }

    /// All hosts' blocks go to one, so each counts that many times.
    pub fn post_graph(&self, block: &[u8], nodes: u32) {
        let mut outbox = lock(&self.outbox);
        outbox.bytes += block.len() * self.id.hosts;
        outbox.graph.push((block.to_vec().into(), nodes));
    }

    /// Takes what a host has posted. `level` is the one that is being expanded.
    pub fn deliver(&self, host: usize, mail: Mail, level: u64) -> Result<(), Error> {
        lock(&self.questions).extend(mail.questions.into_iter().map(|question| (host, question)));
        lock(&self.inbox).extend(mail.suspects);
        for answer in mail.answers {
            self.fit_cache(&answer.new);
            lock(&self.pending).hear(host, answer).ok_or(GARBLED)?;
        }
        for packed in mail.chunks {
            let bytes = lz4_flex::decompress_size_prepended(&packed).map_err(|_| GARBLED)?;
            let chunk: PendingChunk = format::decode(&bytes).map_err(|_| GARBLED)?;
            assert_eq!(chunk.level, level, "chunks move between hosts that expand the same level");
            self.inquire(chunk, level);
        }
        Ok(())
    }

    fn fit_cache(&self, new: &Bits) {
        let (answered, old) = &mut *lock(&self.answered);
        *answered += u64::from(new.count());
        *old += u64::from(new.count() - new.ones());
        if *answered >= self.sent.capacity() {
            if *old * RARELY > *answered {
                self.sent.grow(CACHE_GROWTH);
            }
            (*answered, *old) = (0, 0);
        }
    }

    /// The pending chunks, for a checkpoint.
    pub fn stored_chunks(&self) -> Vec<PendingChunk> {
        let is_sent =
            |mail: &Mail| mail.answers.is_empty() && mail.suspects.is_empty() && mail.chunks.is_empty();
        assert!(lock(&self.outbox).mail.iter().all(is_sent), "a checkpoint follows an exchange");
        lock(&self.pending).chunks().cloned().collect()
    }
}
