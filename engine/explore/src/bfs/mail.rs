//! What one host sends another about states.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use trawl_storage::Key;
use trawl_storage::format::{Bits, OpenKeys, StateBatch};

/// The host that owns a key. It goes by bits that no table or page is ordered by, so that a host's keys are still
/// spread evenly over those.
#[inline(always)]
pub(super) fn owner(key: Key, hosts: usize) -> usize {
    ((u64::from((key.word() >> 64) as u32) * hosts as u64) >> 32) as usize
}

/// Adds a state of a chunk to the keys that its owner is to be asked about.
#[inline(always)]
pub(super) fn add_key(by_owner: &mut [OpenKeys], state: u32, key: Key, action: u32) {
    let open = &mut by_owner[owner(key, by_owner.len())];
    open.states.push(state);
    open.keys.extend_from_slice(&key.to_bytes());
    open.actions.push(action);
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Mail {
    pub questions: Vec<Question>,
    pub answers: Vec<Answer>,
    /// States that have failed a check. Only the owner knows whether that counts.
    pub suspects: Vec<StateBatch>,
    /// Pending chunks that the other host is to expand, in LZ4.
    pub chunks: Vec<ByteBuf>,
}

impl Mail {
    pub fn is_empty(&self) -> bool {
        self.questions.is_empty()
            && self.answers.is_empty()
            && self.suspects.is_empty()
            && self.chunks.is_empty()
    }
}

/// Tells the asker which states are meant: those of one question about a pending chunk.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Reference {
    pub chunk: u64,
    pub question: u32,
}

/// Asks the owner which of some states are new.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Question {
    pub reference: Reference,
    /// The level of the states.
    pub level: u64,
    pub subject: Subject,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Subject {
    /// Keys to take, and the action that found each.
    Keys(ByteBuf, Vec<u32>),
    /// Candidates that it has taken in the level before, by their numbers.
    Ticket { first: u64, count: u32 },
}

/// It is for the first states of its question that have had none.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Answer {
    pub reference: Reference,
    pub new: Bits,
    /// If those are only candidates: the number of the first.
    pub ticket: Option<u64>,
}
