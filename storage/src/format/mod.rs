//! The stored format: file names, the envelope of small files, a log's block header and the manifest.
//!
//! The manifest is bincode, which is positional: the order and types of the fields here are the format, and
//! their names are not. A test pins the bytes. Nothing else derives `Serialize` to be stored, so the structs
//! that the engine works with may change freely.
//!
//! | Format | Change |
//! |---|---|
//! | 1 | The first release |
//! | 2 | Adds [`Search::model_snapshot`], [`Search::pending`] and kept states. Codes pages by Elias–Fano, and logs candidates in groups. A cluster's queue has a [`Selection`] for a chunk, and each host has its own range of links |

mod pending;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub use self::pending::{Bits, OpenKeys, PendingChunk, Selection, Ticket};

/// The format that this release writes.
pub const FORMAT: u32 = 2;

const MAGIC: &[u8; 8] = b"trawlrun";
pub(crate) const BLOB_SUFFIX: &str = ".trawl";
pub(crate) const LOG_SUFFIX: &str = ".trawl-log";
pub(crate) const UNFINISHED: &str = "unfinished.trawl-tmp";
pub(crate) const CHECKPOINT: &str = "checkpoint.trawl-cut";
pub(crate) const SPARE: &str = "spare.trawl-cut";
pub(crate) const PREPARED: &str = "prepared.trawl-cut";
pub(crate) const PAGES: &str = "seen.trawl-db";
/// The directory of kept states, its name until it is committed, its index, and their log.
pub(crate) const KEPT: &str = "kept.trawl-states";
pub(crate) const STAGED: &str = "staged.trawl-states";
pub(crate) const KEPT_INDEX: &str = "index";
pub(crate) const KEPT_LOG: &str = "states";
/// The logs that a checkpoint covers, in the order of [`Manifest::logs`].
pub(crate) const LOGS: [&str; 7] = ["keys", "verdicts", "queue", "links", "graph", "analysis", "lineage"];

pub(crate) fn log_file_name(log: &str, id: u64) -> String {
    format!("{log}-{id:08}{LOG_SUFFIX}")
}

/// RocksDB's key for a page of a run.
pub(crate) fn page_key(run: u64, page: u64) -> [u8; 16] {
    (u128::from(run) << 64 | u128::from(page)).to_be_bytes()
}

/// Puts a small file's body between the version and a checksum.
pub(crate) fn seal(body: &[u8]) -> Vec<u8> {
    let mut sealed = [&MAGIC[..], &FORMAT.to_le_bytes(), body].concat();
    sealed.extend(xxh3_64(&sealed).to_le_bytes());
    sealed
}

/// A small file's version and body, unless it is damaged.
pub(crate) fn unseal(file: &[u8]) -> Option<(u32, &[u8])> {
    let (sealed, checksum) = file.split_last_chunk()?;
    let (version, body) = sealed.strip_prefix(MAGIC)?.split_first_chunk()?;
    (xxh3_64(sealed) == u64::from_le_bytes(*checksum)).then_some((u32::from_le_bytes(*version), body))
}

/// What comes before each block of a log.
#[derive(Clone, Copy)]
pub(crate) struct BlockHeader {
    pub len: u32,
    pub items: u32,
    pub checksum: u64,
}

impl BlockHeader {
    pub const BYTES: usize = 16;

    /// Covers the block's offset and count too, so that a sound block in the wrong place fails.
    pub fn checksum(hash: u64, offset: u64, items: u32) -> u64 {
        hash ^ offset.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ u64::from(items)
    }

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        (u128::from(self.len) | u128::from(self.items) << 32 | u128::from(self.checksum) << 64).to_le_bytes()
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let word = u128::from_le_bytes(*bytes.first_chunk()?);
        Some(Self { len: word as u32, items: (word >> 32) as u32, checksum: (word >> 64) as u64 })
    }

    /// The size of the block with its header.
    pub fn size(self) -> usize {
        Self::BYTES + self.len as usize
    }
}

/// A structure as compact bytes. Messages between hosts use it too.
pub fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard())
        .expect("our structures have known lengths, and a vector takes any bytes")
}

/// The inverse of [`encode`]. The error says what is wrong.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    // Without a limit, a damaged length would be allocated before it is found to be wrong.
    let config = bincode::config::standard().with_limit::<{ 1 << 30 }>();
    match bincode::serde::decode_from_slice(bytes, config) {
        Ok((value, read)) if read == bytes.len() => Ok(value),
        Ok(_) => Err("it has bytes left over".into()),
        Err(cause) => Err(cause.to_string()),
    }
}

/// The body of a checkpoint file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Files and runs take their numbers from one counter.
    pub next_id: u64,
    pub peak_bytes: u64,
    pub logs: [Log; 7],
    pub seen: Seen,
    pub search: Search,
    /// Runs with lower numbers have the pages of format 1.
    pub first_coded_run: u64,
    /// Empty unless the search keeps its states.
    pub kept: Log,
}

/// The body of the index of kept states.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KeptIndex {
    pub states: Log,
    pub links: Log,
    pub stats: Stats,
    #[serde(with = "serde_bytes")]
    pub model_snapshot: Vec<u8>,
}

impl Manifest {
    /// Reads a body of any version up to [`FORMAT`].
    pub fn read(version: u32, mut body: Vec<u8>) -> Result<Self, String> {
        if version >= 2 {
            return decode(&body);
        }
        // Format 2 adds fields at the end.
        body.extend(encode(&(Vec::<u8>::new(), Vec::<PendingChunk>::new(), 0u64, Log::default())));
        decode(&body).map(|manifest: Self| Self { first_coded_run: manifest.next_id, ..manifest })
    }

    pub fn run_ids(&self) -> BTreeSet<u64> {
        self.seen.partitions.iter().flatten().map(|run| run.id).collect()
    }

    /// The numbers of all files and runs that it names.
    pub fn ids(&self) -> BTreeSet<u64> {
        let segments = self.logs.iter().chain([&self.kept]).flat_map(|log| &log.segments);
        segments.map(|segment| segment.id).chain(self.run_ids()).collect()
    }
}

/// A point between two blocks of a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The bytes before it.
    pub offset: u64,
    /// The items in the blocks before it.
    pub items: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Log {
    pub end: Position,
    pub segments: Vec<Segment>,
}

/// The file that holds the bytes `start..end` of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub id: u64,
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// Runs by partition, from large to small. Empty until the first spill.
    pub partitions: Vec<Vec<Run>>,
    /// Where the keys start that are not in the pages.
    pub unspilled: Position,
    /// The number of the first key of the level that is being found, and the keys in the one before.
    pub level_first: u64,
    pub last_width: u64,
    pub deferring: bool,
    pub bitmaps: Vec<Bitmap>,
}

/// A key's page is its top `bits` bits, and the run has pages `first..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub id: u64,
    pub keys: u64,
    pub bytes: u64,
    pub bits: u32,
    pub first: u64,
    pub end: u64,
}

/// The bits that say which of the keys numbered `first..end` were new start at `offset` in their log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bitmap {
    pub first: u64,
    pub end: u64,
    pub offset: u64,
}

/// The search's part of a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Search {
    /// What must be the same for the checkpoint to be of use.
    pub identity: Identity,
    /// The figures so far.
    pub stats: Stats,
    /// The work that is left in the level.
    pub frontier: Frontier,
    /// Present once the search is complete and its graph is being analysed.
    pub analysis: Option<Analysis>,
    /// Present on a cluster.
    pub shard: Option<Shard>,
    /// The model's own state, such as its registers. Empty in format 1.
    #[serde(with = "serde_bytes")]
    pub model_snapshot: Vec<u8>,
    /// On a cluster: the chunks that have yet to be queued. Empty in format 1.
    pub pending: Vec<PendingChunk>,
}

/// The kind of search that took a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// How many actions the model has.
    pub actions: u32,
    /// The model has effects, so its links name actions and keep their states.
    pub lockstep: bool,
    /// The newest state is expanded first.
    pub lifo: bool,
    /// The counts of state and step atoms, if the state graph is recorded.
    pub atoms: Option<(u32, u32)>,
    /// The text of a CTL formula.
    pub query: Option<String>,
    /// Present on a cluster.
    pub shard: Option<ShardId>,
}

/// Which host of how many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardId {
    /// Counted from 0.
    pub index: usize,
    /// All hosts.
    pub hosts: usize,
}

/// One host's counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    /// States generated, duplicates included.
    pub generated: u64,
    /// Distinct states.
    pub distinct: u64,
    /// States whose successors have all been generated.
    pub expanded: u64,
    /// Distinct initial states.
    pub initial: u64,
    /// The last level that has a state.
    pub depth: u64,
    /// Distinct states by level. Each entry is the sum of `1 << width_halvings` levels.
    pub widths: Vec<u64>,
    /// See `widths`.
    pub width_halvings: u32,
    /// For each action: the states that it generated, and the distinct ones that it found first.
    pub actions: Vec<(u64, u64)>,
    /// Violations that the search went on past.
    pub violations: u64,
    /// Random walks begun.
    pub walks: u64,
    /// Bytes sent to other hosts.
    pub sent: u64,
    /// Enough to meet the first of those violations again.
    pub first_violation: Option<(Check, Trace)>,
    /// Time in all processes so far.
    pub elapsed: Duration,
}

/// The evaluation that met a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Check {
    /// The checks of an initial state.
    Initial,
    /// Generating a state's successors.
    Expand,
    /// The checks of a new state.
    State,
    /// The checks of a step.
    Step,
    /// An atom of the state graph.
    Atom,
}

/// A behaviour.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// Each state as a chunk that holds it alone, and the action that led to it unless it is the first.
    pub steps: Vec<(Vec<u8>, Option<u32>)>,
    /// For a lasso: the index that follows the last state, and the action that leads there unless it stutters.
    pub back_to: Option<(usize, Option<u32>)>,
}

/// What is left of the level that is being expanded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frontier {
    /// 0 while the initial states are enumerated.
    pub level: u64,
    /// The offsets in the queue of the level's untouched chunks.
    pub chunks: Range<u64>,
    /// The states in those chunks.
    pub states: u64,
    /// The queue's count of states at the end of those chunks.
    pub queued: u64,
    /// Parts of other chunks, by offset.
    pub parts: Vec<(u64, Range<u32>)>,
    /// When the newest state goes first: the top chunk, and how many of its states are left.
    pub top: (u64, u32),
    /// A fault was met in this level, so the search must not go beyond it.
    pub faulty: bool,
}

/// How far the analysis of a complete state graph is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Analysis {
    /// Where the graph log's recorded blocks end and its numbered ones begin.
    pub recorded: Position,
    /// The recorded blocks before this have been numbered.
    pub joined: GraphPosition,
    /// The tasks that are done and found nothing.
    pub passed: BTreeSet<u32>,
    /// For other tasks: where the analysis log has their cells.
    pub cells: BTreeMap<u32, u64>,
}

/// A point between two recorded blocks of the graph log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GraphPosition {
    /// The bytes before it.
    pub offset: u64,
    /// The nodes before it.
    pub nodes: u64,
    /// The edges before it.
    pub edges: u64,
}

/// What one host of a cluster keeps beside its search.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// The same number in all hosts' parts of one checkpoint.
    pub checkpoint: u64,
    /// Whole states that have arrived and have yet to be admitted.
    pub inbox: Vec<StateBatch>,
    /// The offset of the last block in the lineage log, which only a run that began in format 1 has.
    pub last_lineage: Option<u64>,
}

/// Whole states for one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateBatch {
    /// A chunk.
    #[serde(with = "serde_bytes")]
    pub states: Vec<u8>,
    /// For each state: its key, its parent's, and how it was reached.
    #[serde(with = "serde_bytes")]
    pub notes: Vec<u8>,
}

#[cfg(test)]
mod tests;
