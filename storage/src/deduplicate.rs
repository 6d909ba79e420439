//! Moves a batch of logged keys into the pages, and finds out which candidates among them are new.
//!
//! This is delayed duplicate detection (Stern and Dill). Each partition sorts its slices of the key log in turn,
//! drops what its runs hold already, and writes the rest as a new run, merged with its smaller runs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crate::key_log::{Group, SLICES};
use crate::log::{Log, Reader};
use crate::memory::Zeroed;
use crate::pages::Pages;
use crate::registry::FileRegistry;
use crate::run::{Run, RunWriter, Scan};
use crate::table::Filter;
use crate::{Error, Key, Result, in_parallel, prefetch};

/// Below its key, a word has the key's index in the batch and its tag.
const TAG_BITS: u32 = 20;
const INDEX_BITS: u32 = Key::SPARE_BITS - TAG_BITS;
/// The tag of a key that was known to be new when it was logged.
pub(crate) const CERTAIN: u32 = (1 << TAG_BITS) - 1;
/// A model with this many actions cannot have candidates.
pub const MOST_ACTIONS: u32 = CERTAIN;
/// A thread's buffer for writing a run. RocksDB doubles it up to 1 MiB, whatever the database's options say.
const WRITER_BYTES: usize = 3 << 19;
/// Its buffers for each run of its partition, which it may read both to test keys and to merge.
const RUN_BYTES: usize = 192 << 10;
/// Both, for a usual number of runs.
pub(crate) const THREAD_BYTES: usize = WRITER_BYTES + 4 * RUN_BYTES;
/// Its bytes for each key of a slice.
const SORTER_BYTES: usize = 36;
/// Each thread asks the system to read about this much of the key log before it needs it.
const PREFETCH_BYTES: u64 = 4 << 20;

/// The most keys that one batch may have, with `memory` bytes for `threads` threads.
pub(crate) fn batch_limit(memory: usize, threads: usize) -> u64 {
    let memory = memory.saturating_sub(threads * THREAD_BYTES).max(memory / 4);
    // The largest slice is a little larger than the others, and each key has a bit for its verdict.
    ((memory * SLICES / (threads * (SORTER_BYTES + 2) + SLICES / 8)) as u64).min(1 << (INDEX_BITS - 1))
}

/// What became of the candidates that had one tag.
#[derive(Clone, Copy, Debug, Default)]
pub struct TagCounts {
    /// How many there were. It is counted only while the search runs ahead.
    pub logged: u64,
    /// How many proved new.
    pub new: u64,
    /// The least number of one that did.
    pub first_new: Option<u64>,
}

/// How to tell which keys of a batch are new.
pub(crate) enum Test {
    /// They all are.
    None,
    /// By the pages. With `is_final`, the count of distinct states rises as the new ones are found.
    Pages { is_final: bool },
    /// By the bits of an earlier batch that began with the same key.
    Bits(Zeroed<AtomicU64>),
}

/// All that a batch needs, so that it can go on while the set is in use.
pub(crate) struct Deduplicator {
    pub files: Arc<FileRegistry>,
    pub log: Arc<Log>,
    pub groups: Vec<Group>,
    /// The groups' keys that belong to the batch.
    pub numbers: Range<u64>,
    pub test: Test,
    pub partitions: Vec<Vec<Run>>,
    /// It sorts on as many threads as `memory` has room for, up to `threads`.
    pub memory: usize,
    pub threads: usize,
    /// Keys are looked up one by one, so there should be few runs, and in the system's cache.
    pub single_reads: bool,
}

pub(crate) struct Batch {
    /// A bit for each key, set if it is new. `None` if the batch has no candidates.
    pub new: Option<Zeroed<AtomicU64>>,
    pub by_tag: Vec<TagCounts>,
    /// For each partition that changes: how many of its runs stay, and the run that follows them.
    pub runs: Vec<(usize, usize, Run)>,
}

/// What the threads of a batch share.
struct Pass<'a> {
    pages: &'a Pages,
    filter: Option<&'a Filter>,
    new: Option<&'a [AtomicU64]>,
    /// The keys of large runs that may still be merged. It bounds the room that second copies take.
    merge_allowance: AtomicU64,
    stop: &'a AtomicBool,
}

impl Deduplicator {
    /// `None` if it was stopped or the disk has no room for it. Nothing has changed then.
    pub fn run(self, filter: Option<&Filter>, stop: &AtomicBool) -> Result<Option<Batch>> {
        let keys = self.numbers.end - self.numbers.start;
        assert!(keys <= 1 << INDEX_BITS, "a word has room for a key's index");
        if !self.files.has_room(keys * 11)? {
            return Ok(None);
        }
        let is_tested = matches!(self.test, Test::Pages { .. });
        let new = is_tested.then(|| Zeroed::new(keys.div_ceil(64) as usize)).transpose()?;
        let pages = self.files.pages.get().expect("the pages are opened for the first batch");
        let merge_allowance = (self.spilled() / 6).max(1 << 24).into();
        let pass = Pass { pages, filter, new: new.as_deref(), merge_allowance, stop };
        let (next, largest) =
            (AtomicUsize::new(0), (0..SLICES).map(|slice| self.count(slice)).max().unwrap_or(0));
        let runs = self.partitions.iter().map(Vec::len).max().unwrap_or(0);
        let thread_bytes = WRITER_BYTES + RUN_BYTES * runs + SORTER_BYTES * largest;
        let threads = self.memory.saturating_sub(keys as usize / 8) / thread_bytes;
        let done = in_parallel(threads.min(self.threads).min(self.partitions.len()).max(1), || {
            let (mut sorter, mut runs) = (Sorter::new(largest)?, Vec::new());
            while let Some(index) = Some(next.fetch_add(1, Relaxed)).filter(|at| *at < self.partitions.len())
            {
                runs.extend(self.partition(index, &pass, &mut sorter)?);
            }
            Ok::<_, Error>((runs, sorter.by_tag))
        })?;
        let mut batch = Batch { new, by_tag: Vec::new(), runs: Vec::new() };
        for (runs, by_tag) in done {
            batch.runs.extend(runs);
            batch.by_tag.resize(batch.by_tag.len().max(by_tag.len()), TagCounts::default());
            for (sum, [logged, new, first_new]) in batch.by_tag.iter_mut().zip(by_tag) {
                let first_new = (new > 0).then(|| self.numbers.start + first_new);
                let first_new = sum.first_new.into_iter().chain(first_new).min();
                *sum = TagCounts { logged: sum.logged + logged, new: sum.new + new, first_new };
            }
        }
        if self.must_stop(stop) {
            self.files.bytes.fetch_sub(batch.runs.iter().map(|(.., run)| run.bytes).sum(), Relaxed);
            return pages.remove_incoming().map(|()| None);
        }
        pages.ingest(batch.runs.iter().map(|(.., run)| run.id))?;
        if let Test::Bits(new) = self.test {
            batch.new = Some(new);
        }
        Ok(Some(batch))
    }

    /// The last of the disk is for a checkpoint, and the workers may be filling it too.
    fn must_stop(&self, stop: &AtomicBool) -> bool {
        stop.load(Relaxed) || self.files.nearly_full.load(Relaxed)
    }

    fn spilled(&self) -> u64 {
        self.partitions.iter().flatten().map(|run| run.keys).sum()
    }

    fn count(&self, slice: usize) -> usize {
        self.groups.iter().map(|group| group.count(slice)).sum()
    }

    fn partition(
        &self,
        index: usize,
        pass: &Pass,
        sorter: &mut Sorter,
    ) -> Result<Option<(usize, usize, Run)>> {
        let (runs, count) = (&self.partitions[index], self.partitions.len());
        let slices = index * SLICES / count..(index + 1) * SLICES / count;
        let mut waiting: u64 = slices.clone().map(|slice| self.count(slice) as u64).sum();
        let stride = (PREFETCH_BYTES * slices.len() as u64 / (12 * waiting).max(1)).clamp(1, 256) as usize;
        let mut scans: Vec<_> =
            runs.iter().filter(|_| pass.new.is_some()).map(|run| Scan::new(pass.pages, *run)).collect();
        let (mut writer, mut prefetched) = (None, slices.start);
        for slice in slices.clone() {
            if self.must_stop(pass.stop) {
                return Ok(None);
            }
            while prefetched < slices.end.min(slice + 2) {
                let next = prefetched..slices.end.min(prefetched + stride);
                self.log.prefetch(self.groups.iter().map(|group| group.span(next.clone())));
                prefetched = next.end;
            }
            let mut kept = sorter.sort(self, slice)?;
            for scan in &mut scans {
                kept = scan.keep_absent(&mut sorter.sorted[..kept])?;
            }
            let offered = self.count(slice) as u64;
            if writer.is_none() && kept > 0 {
                let expected = waiting * kept as u64 / offered;
                let stay = self.runs_that_stay(index, expected, &pass.merge_allowance)?;
                let (id, place) = (self.files.new_id(), (index as u64, count.ilog2()));
                let run = RunWriter::new(pass.pages, id, place, expected, &runs[stay..], self.single_reads)?;
                writer = Some((stay, run));
            }
            waiting -= offered;
            let Some((_, writer)) = &mut writer else { continue };
            let candidates = sorter.note_new(kept, pass.new);
            if matches!(self.test, Test::Pages { is_final: true }) {
                self.files.proved_new.fetch_add(candidates, Relaxed);
            }
            for key in sorter.sorted[..kept].iter().map(|word| Key::of(*word)) {
                writer.push(key)?;
                pass.filter.inspect(|filter| filter.add(key));
            }
        }
        let Some((stay, writer)) = writer else { return Ok(None) };
        let run = writer.finish()?;
        self.files.grow(run.bytes)?;
        if self.single_reads {
            pass.pages.warm(run.id, run.bytes);
        }
        Ok(Some((index, stay, run)))
    }

    fn runs_that_stay(&self, index: usize, mut keys: u64, allowance: &AtomicU64) -> Result<usize> {
        let (runs, count) = (&self.partitions[index], self.partitions.len() as u64);
        // Merging can wait when the disk is short of room for a second copy.
        let room = self.files.dir.space()?.free.saturating_sub(self.files.reserve) / (2 * count);
        let (room, small) = (room.min(self.files.limits.file_size / 8 * 7), self.spilled() / count / 32);
        // Partitions differ in their ratio, so that their large merges fall in different batches.
        let ratio = if self.single_reads { 4 } else { 1 };
        let is_allowed = |run: &Run| {
            let take = |left: u64| left.checked_sub(run.keys);
            self.single_reads || run.keys <= small || allowance.try_update(Relaxed, Relaxed, take).is_ok()
        };
        let due = |run: &Run, keys: u64| {
            run.keys * count <= keys * ratio * (count + index as u64)
                && (run.keys + keys) * 11 < room
                && is_allowed(run)
        };
        let mut stay = runs.len();
        while stay > 0 && due(&runs[stay - 1], keys) {
            stay -= 1;
            keys += runs[stay].keys;
        }
        Ok(stay)
    }
}

/// Sorts uniform keys: a counting pass puts each close to its place, and insertion does the rest.
struct Sorter {
    gathered: Zeroed<u128>,
    sorted: Zeroed<u128>,
    starts: Zeroed<u32>,
    /// The keys logged, those that are new, and the least index of one that is.
    by_tag: Vec<[u64; 3]>,
    reader: Reader,
}

#[inline(always)]
fn counts_of(by_tag: &mut Vec<[u64; 3]>, tag: u32) -> &mut [u64; 3] {
    if by_tag.len() <= tag as usize {
        by_tag.resize(tag as usize + 1, [0, 0, u64::MAX]);
    }
    &mut by_tag[tag as usize]
}

impl Sorter {
    fn new(words: usize) -> Result<Self> {
        Ok(Self {
            gathered: Zeroed::new(words)?,
            sorted: Zeroed::new(words)?,
            starts: Zeroed::new(words + 1)?,
            by_tag: Vec::new(),
            reader: Reader::default(),
        })
    }

    /// Puts a slice's words in order, with only the first logged of each key, and says how many they are.
    fn sort(&mut self, batch: &Deduplicator, slice: usize) -> Result<usize> {
        let (gathered, mut count): (&mut [u128], _) = (&mut self.gathered, 0);
        for group in &batch.groups {
            group.read(&batch.log, slice, &mut self.reader, |key, number, tag| {
                gathered[count] =
                    key.0 | u128::from((number - batch.numbers.start) << TAG_BITS | u64::from(tag));
                count += usize::from(number < batch.numbers.end);
            })?;
        }
        match &batch.test {
            Test::Pages { is_final: false } => {
                gathered[..count].iter().for_each(|word| counts_of(&mut self.by_tag, tag_of(*word))[0] += 1);
            }
            Test::Bits(new) => {
                let new: &[AtomicU64] = new;
                for at in 0..std::mem::take(&mut count) {
                    let index = index_of(gathered[at]);
                    gathered[count] = gathered[at];
                    count += (new[index / 64].load(Relaxed) >> (index % 64) & 1) as usize;
                }
            }
            Test::None | Test::Pages { .. } => {}
        }
        let (gathered, sorted) = (&gathered[..count], &mut self.sorted[..count]);
        let starts = &mut self.starts[..=count];
        let bin = |word: u128| Key(word << SLICES.ilog2()).place(count);
        starts.fill(0);
        gathered.iter().for_each(|word| starts[bin(*word) + 1] += 1);
        let mut sum = 0;
        for start in starts.iter_mut() {
            sum += *start;
            *start = sum;
        }
        for word in gathered {
            let start = &mut starts[bin(*word)];
            sorted[*start as usize] = *word;
            *start += 1;
        }
        Ok(finish_sorting(sorted))
    }

    /// Records that the first `count` sorted words are new, and says how many of them were candidates.
    fn note_new(&mut self, count: usize, new: Option<&[AtomicU64]>) -> u64 {
        let mut candidates = 0;
        let words = &self.sorted[..count];
        for (at, word) in words.iter().enumerate() {
            let (index, tag) = (index_of(*word), tag_of(*word));
            if let Some(new) = new {
                prefetch(&new[index_of(words[(at + 16).min(count - 1)]) / 64]);
                new[index / 64].fetch_or(1 << (index % 64), Relaxed);
            }
            if tag != CERTAIN {
                let [_, new, first_new] = counts_of(&mut self.by_tag, tag);
                (*new, *first_new, candidates) = (*new + 1, (*first_new).min(index as u64), candidates + 1);
            }
        }
        candidates
    }
}

/// Insertion sort of words that are close to their places. Then it keeps the least word of each key.
fn finish_sorting(words: &mut [u128]) -> usize {
    let Some(mut greatest) = words.first().copied() else { return 0 };
    // A word often belongs one place down and seldom further, so the first step takes no branch.
    for next in 1..words.len() {
        let is_in_order = greatest < words[next];
        let least = std::hint::select_unpredictable(is_in_order, greatest, words[next]);
        greatest = std::hint::select_unpredictable(is_in_order, words[next], greatest);
        let mut at = next - 1;
        while at > 0 && words[at - 1] > least {
            words[at] = words[at - 1];
            at -= 1;
        }
        (words[at], words[next]) = (least, greatest);
    }
    let (mut kept, mut last) = (1, Key::of(words[0]));
    for next in 1..words.len() {
        let word = words[next];
        words[kept] = word;
        kept += usize::from(std::mem::replace(&mut last, Key::of(word)) != Key::of(word));
    }
    kept
}

#[inline(always)]
fn index_of(word: u128) -> usize {
    (word as u64 >> TAG_BITS) as usize & ((1 << INDEX_BITS) - 1)
}

#[inline(always)]
fn tag_of(word: u128) -> u32 {
    word as u32 & CERTAIN
}
