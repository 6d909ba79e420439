//! A run: the sorted keys of one partition, cut into pages by their top bits.
//!
//! Every page is stored, even an empty one, so a missing page is always damage.

use rocksdb::DBRawIterator;

use crate::format::{self, page_key};
use crate::page::{self, Page};
use crate::pages::{Incoming, Pages};
use crate::registry::BulkFile;
use crate::{Key, Result};

/// A page holds this many keys on average, or up to twice as many: few if pages are read singly, else more.
const PAGE_KEYS: [u64; 2] = [1024, 128];
/// Runs whose pages have at most this many bits keep their whole index in memory: about 3 MiB in all.
const SMALL_INDEX_BITS: u32 = 18;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub id: u64,
    pub keys: u64,
    pub bytes: u64,
    /// A key's page is its top `bits` bits. The run has pages `first..end`.
    bits: u32,
    first: u64,
    end: u64,
    /// False if format 1 wrote it.
    is_coded: bool,
}

impl From<Run> for format::Run {
    fn from(Run { id, keys, bytes, bits, first, end, .. }: Run) -> Self {
        Self { id, keys, bytes, bits, first, end }
    }
}

impl Run {
    /// Runs that are numbered below `first_coded` have the pages of format 1.
    pub fn new(format::Run { id, keys, bytes, bits, first, end }: format::Run, first_coded: u64) -> Self {
        Self { id, keys, bytes, bits, first, end, is_coded: id >= first_coded }
    }

    pub fn file(&self) -> BulkFile {
        BulkFile { id: self.id, bytes: self.bytes, log: None }
    }

    #[inline]
    fn page_of(&self, key: Key) -> u64 {
        (key.0 >> (128 - self.bits)) as u64
    }

    fn open<'a>(&self, pages: &Pages, bytes: &'a [u8]) -> Result<Page<'a>> {
        Page::new(bytes, self.bits, self.is_coded)
            .ok_or_else(|| pages.damaged(self.id, "has a malformed page"))
    }

    pub fn holds(&self, pages: &Pages, key: Key) -> Result<bool> {
        let page = pages.get(self.id, self.page_of(key), self.bits <= SMALL_INDEX_BITS)?;
        Ok(self.open(pages, &page)?.holds(key))
    }
}

/// Goes through a run's pages in order, and seeks past long stretches that are not wanted.
pub(crate) struct Scan<'a> {
    run: Run,
    pages: &'a Pages,
    cursor: DBRawIterator<'a>,
    at: Option<u64>,
}

impl<'a> Scan<'a> {
    pub fn new(pages: &'a Pages, run: Run) -> Self {
        Self { run, pages, cursor: pages.scan(run.id), at: None }
    }

    fn page(&mut self, page: u64) -> Result<Page<'_>> {
        let key = page_key(self.run.id, page);
        match self.at.replace(page).filter(|at| (*at..*at + 16).contains(&page)) {
            Some(at) => (at..page).for_each(|_| self.cursor.next()),
            None => self.cursor.seek(key),
        }
        match self.cursor.item() {
            Some((found, bytes)) if found == key => self.run.open(self.pages, bytes),
            _ => Err(match self.cursor.status() {
                Ok(()) => self.pages.damaged(self.run.id, "lacks a page"),
                Err(cause) => self.pages.failed(cause),
            }),
        }
    }

    /// Moves the sorted words whose keys the run lacks to the front, and says how many they are.
    pub fn keep_absent(&mut self, words: &mut [u128]) -> Result<usize> {
        let (run, mut kept, mut at) = (self.run, 0, 0);
        while at < words.len() {
            let number = run.page_of(Key(words[at]));
            let mut page = self.page(number)?;
            while let Some(&word) = words.get(at).filter(|word| run.page_of(Key(**word)) == number) {
                words[kept] = word;
                kept += usize::from(!page.holds(Key::of(word)));
                at += 1;
            }
        }
        Ok(kept)
    }
}

/// A run's keys in order.
pub(crate) struct Keys<'a> {
    scan: Scan<'a>,
    next_page: u64,
    page: Vec<Key>,
    taken: usize,
}

impl<'a> Keys<'a> {
    pub fn new(pages: &'a Pages, run: Run) -> Self {
        Self { scan: Scan::new(pages, run), next_page: run.first, page: Vec::new(), taken: 0 }
    }

    /// Some of the next keys. Empty only at the end.
    pub fn peek(&mut self) -> Result<&[Key]> {
        let run = self.scan.run;
        while self.taken == self.page.len() && self.next_page < run.end {
            let least = Key(u128::from(self.next_page) << (128 - run.bits));
            self.page.clear();
            self.scan.page(self.next_page)?.decode(least, &mut self.page);
            (self.taken, self.next_page) = (0, self.next_page + 1);
        }
        Ok(&self.page[self.taken..])
    }

    pub fn skip(&mut self, keys: usize) {
        self.taken += keys;
    }
}

/// Writes a run from ascending keys and from older runs, which share no key with them or each other.
pub(crate) struct RunWriter<'a> {
    run: Run,
    file: Incoming<'a>,
    older: Vec<Keys<'a>>,
    number: u64,
    page: Vec<Key>,
    merged: Vec<Key>,
    bytes: Vec<u8>,
}

impl<'a> RunWriter<'a> {
    /// `expected` is about how many new keys will come. `older` goes from large to small.
    pub fn new(
        pages: &'a Pages,
        id: u64,
        partition: (u64, u32),
        expected: u64,
        older: &[Run],
        single_reads: bool,
    ) -> Result<Self> {
        let (index, partition_bits) = partition;
        let keys = expected + older.iter().map(|run| run.keys).sum::<u64>();
        let page_bits = (keys / PAGE_KEYS[usize::from(single_reads)]).max(1).ilog2();
        let (first, end) = (index << page_bits, (index + 1) << page_bits);
        Ok(Self {
            run: Run { id, keys: 0, bytes: 0, bits: partition_bits + page_bits, first, end, is_coded: true },
            file: pages.begin(id, partition_bits + page_bits <= SMALL_INDEX_BITS)?,
            older: older.iter().rev().map(|run| Keys::new(pages, *run)).collect(),
            number: first,
            page: Vec::new(),
            merged: Vec::new(),
            bytes: Vec::new(),
        })
    }

    #[inline]
    pub fn push(&mut self, key: Key) -> Result<()> {
        while self.number < self.run.page_of(key) {
            self.finish_page()?;
        }
        self.page.push(key);
        Ok(())
    }

    fn finish_page(&mut self) -> Result<()> {
        let run = self.run;
        for older in &mut self.older {
            let own = self.page.len();
            loop {
                let keys = older.peek()?;
                let due = keys.partition_point(|key| run.page_of(*key) <= self.number);
                let done = due == 0 || due < keys.len();
                self.page.extend_from_slice(&keys[..due]);
                older.skip(due);
                if done {
                    break;
                }
            }
            merge(&self.page[..own], &self.page[own..], &mut self.merged);
            std::mem::swap(&mut self.page, &mut self.merged);
        }
        page::encode(&self.page, run.bits, &mut self.bytes);
        self.file.put(self.number, &self.bytes)?;
        self.run.keys += self.page.len() as u64;
        self.number += 1;
        self.page.clear();
        Ok(())
    }

    /// The run, which is yet to be ingested.
    pub fn finish(mut self) -> Result<Run> {
        while self.number < self.run.end {
            self.finish_page()?;
        }
        Ok(Run { bytes: self.file.finish()?, ..self.run })
    }
}

fn merge(left: &[Key], right: &[Key], out: &mut Vec<Key>) {
    out.clear();
    let (mut l, mut r) = (0, 0);
    while l < left.len() && r < right.len() {
        let from_left = left[l] < right[r];
        out.push(*std::hint::select_unpredictable(from_left, &left[l], &right[r]));
        l += usize::from(from_left);
        r += usize::from(!from_left);
    }
    out.extend_from_slice(&left[l..]);
    out.extend_from_slice(&right[r..]);
}
