//! Arrays of equal records that keep to a memory allowance: what does not fit goes to a scratch file.

use std::sync::Arc;

use crate::format::log_file_name;
use crate::memory::Zeroed;
use crate::registry::{BulkFile, FileRegistry};
use crate::{File, Result, Store};

const PAGE: usize = 4096;
const WAYS: usize = 4;
/// A word can be read at any byte of a record.
const PADDING: usize = 8;
const NAME: &str = "array";
/// An array of up to this many bytes is not worth a mapping of its own.
const SMALL: usize = 32 << 10;

/// Records start zeroed. One is handed out with whatever follows it: at least eight bytes more.
pub struct Array<'a> {
    stride: usize,
    body: Body<'a>,
}

enum Body<'a> {
    Small(Vec<u8>),
    Whole(Zeroed<u8>),
    Shared(&'a [u8]),
    Paged(Box<Pager>),
}

impl Array<'_> {
    /// Without a store, the array is all in memory whatever its size.
    pub fn new(store: Option<&Store>, records: u64, stride: usize, memory: usize) -> Result<Self> {
        let bytes = usize::try_from(records).unwrap_or(usize::MAX).saturating_mul(stride);
        let body = match store.filter(|_| bytes > memory) {
            Some(store) => Body::Paged(Box::new(Pager::new(store.files.clone(), stride, memory)?)),
            None if bytes <= SMALL => Body::Small(vec![0; bytes + PADDING]),
            None => Body::Whole(Zeroed::new(bytes.saturating_add(PADDING))?),
        };
        Ok(Self { stride, body })
    }

    /// Whether none of it is on disk.
    pub fn is_in_memory(&self) -> bool {
        !matches!(self.body, Body::Paged(_))
    }

    /// Read-only views for so many threads. Those of a paged array divide its cache among them.
    pub fn views(&mut self, count: usize) -> Result<Vec<Array<'_>>> {
        if let Body::Paged(pager) = &mut self.body {
            pager.empty()?;
        }
        let body = |_| match &self.body {
            Body::Small(bytes) => Ok(Body::Shared(bytes)),
            Body::Whole(bytes) => Ok(Body::Shared(bytes)),
            Body::Shared(bytes) => Ok(Body::Shared(bytes)),
            Body::Paged(pager) => pager.view(count).map(|view| Body::Paged(Box::new(view))),
        };
        (0..count).map(body).map(|body| Ok(Array { stride: self.stride, body: body? })).collect()
    }

    /// Reads a record.
    #[inline(always)]
    pub fn at(&mut self, index: u64) -> Result<&[u8]> {
        match &mut self.body {
            Body::Small(bytes) => Ok(&bytes[index as usize * self.stride..]),
            Body::Whole(bytes) => Ok(&bytes[index as usize * self.stride..]),
            Body::Shared(bytes) => Ok(&bytes[index as usize * self.stride..]),
            Body::Paged(pager) => Ok(pager.at(index, self.stride, false)?),
        }
    }

    /// A record to change.
    #[inline(always)]
    pub fn at_mut(&mut self, index: u64) -> Result<&mut [u8]> {
        match &mut self.body {
            Body::Small(bytes) => Ok(&mut bytes[index as usize * self.stride..]),
            Body::Whole(bytes) => Ok(&mut bytes[index as usize * self.stride..]),
            Body::Shared(_) => unreachable!("a shared array is only read"),
            Body::Paged(pager) => pager.at(index, self.stride, true),
        }
    }

    /// How many bytes from the record `index` on lie together.
    fn together(&self, index: u64) -> usize {
        match &self.body {
            Body::Paged(pager) => {
                ((1 << pager.shift) - (index as usize & ((1 << pager.shift) - 1))) * self.stride
            }
            _ => usize::MAX,
        }
    }

    /// Overwrites whole records from `index` on.
    pub fn write(&mut self, mut index: u64, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(self.together(index).min(bytes.len()));
            self.at_mut(index)?[..part.len()].copy_from_slice(part);
            (index, bytes) = (index + (part.len() / self.stride) as u64, rest);
        }
        Ok(())
    }

    /// Reads whole records from `index` on.
    pub fn read(&mut self, mut index: u64, mut bytes: &mut [u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at_mut(self.together(index).min(bytes.len()));
            part.copy_from_slice(&self.at(index)?[..part.len()]);
            (index, bytes) = (index + (part.len() / self.stride) as u64, rest);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Frame {
    /// One more than its page's number, or 0 if it has not been used.
    tag: u64,
    start: usize,
    dirty: bool,
}

/// A set-associative cache of a file's pages. Each set is in order of last use.
struct Pager {
    files: Arc<FileRegistry>,
    /// A page has `1 << shift` records, in `page` bytes.
    shift: u32,
    page: usize,
    sets: Vec<[Frame; WAYS]>,
    last_set: usize,
    memory: Zeroed<u8>,
    used: usize,
    /// Made when the first changed page is evicted.
    file: Option<(u64, Arc<dyn File>)>,
    file_bytes: u64,
    /// The bytes that it was given, and whether its file is another pager's.
    allowance: usize,
    is_view: bool,
}

impl Pager {
    fn new(files: Arc<FileRegistry>, stride: usize, allowance: usize) -> Result<Self> {
        let shift = (PAGE.min(allowance / WAYS) / stride).max(1).ilog2();
        Self::with_pages(files, shift, stride << shift, allowance)
    }

    fn with_pages(files: Arc<FileRegistry>, shift: u32, page: usize, allowance: usize) -> Result<Self> {
        // An odd count spreads pages that are a power of two apart.
        let sets = (allowance / WAYS / (page + size_of::<Frame>())).saturating_sub(1) | 1;
        let (memory, sets) = (Zeroed::new(sets * WAYS * page + PADDING)?, vec![Default::default(); sets]);
        let (last_set, used, file, file_bytes) = Default::default();
        Ok(Self {
            files,
            shift,
            page,
            sets,
            last_set,
            memory,
            used,
            file,
            file_bytes,
            allowance,
            is_view: false,
        })
    }

    /// Writes every changed page to the file, and gives the cache's memory back.
    fn empty(&mut self) -> Result<()> {
        for (set, way) in (0..self.sets.len()).flat_map(|set| (0..WAYS).map(move |way| (set, way))) {
            if self.sets[set][way].dirty {
                self.evict(self.sets[set][way])?;
                self.sets[set][way].dirty = false;
            }
        }
        (self.memory, self.used) = (Zeroed::new(self.memory.len())?, 0);
        self.sets.fill(Default::default());
        Ok(())
    }

    /// Another cache of the same file, with one of so many shares of the memory.
    fn view(&self, shares: usize) -> Result<Self> {
        let mut view = Self::with_pages(self.files.clone(), self.shift, self.page, self.allowance / shares)?;
        (view.file, view.file_bytes, view.is_view) = (self.file.clone(), self.file_bytes, true);
        Ok(view)
    }

    #[inline(always)]
    fn at(&mut self, index: u64, stride: usize, change: bool) -> Result<&mut [u8]> {
        let tag = (index >> self.shift) + 1;
        if self.sets[self.last_set][0].tag != tag {
            self.fetch(tag)?;
        }
        let frame = &mut self.sets[self.last_set][0];
        frame.dirty |= change;
        Ok(&mut self.memory[frame.start + (index as usize & ((1 << self.shift) - 1)) * stride..])
    }

    #[inline(never)]
    fn fetch(&mut self, tag: u64) -> Result<()> {
        self.last_set = (tag % self.sets.len() as u64) as usize;
        let set = &mut self.sets[self.last_set];
        let way = set.iter().position(|frame| frame.tag == tag);
        (0..way.unwrap_or(WAYS - 1)).rev().for_each(|at| set.swap(at, at + 1));
        if way.is_some() {
            return Ok(());
        }
        let mut frame = set[0];
        if frame.tag == 0 {
            frame.start = self.used;
            self.used += self.page;
        } else if frame.dirty {
            self.evict(frame)?;
        }
        let (bytes, offset) = (&mut self.memory[frame.start..][..self.page], (tag - 1) * self.page as u64);
        match self.file.as_ref().filter(|_| offset < self.file_bytes) {
            Some((id, file)) => file
                .read_at(offset, bytes)
                .map_err(|cause| self.files.dir.failed("read", &log_file_name(NAME, *id))(cause))?,
            None => bytes.fill(0),
        }
        self.sets[self.last_set][0] = Frame { tag, start: frame.start, dirty: false };
        Ok(())
    }

    fn evict(&mut self, frame: Frame) -> Result<()> {
        assert!(!self.is_view, "a view is only read");
        let dir = &self.files.dir;
        let (id, file) = match &mut self.file {
            Some(open) => open,
            none => {
                let id = self.files.new_id();
                let name = log_file_name(NAME, id);
                none.insert((id, dir.disk.create(&name).map_err(dir.failed("create", &name))?))
            }
        };
        let end = frame.tag * self.page as u64;
        file.write_at(end - self.page as u64, &self.memory[frame.start..][..self.page])
            .map_err(|cause| dir.failed("write", &log_file_name(NAME, *id))(cause))?;
        let grown = end.saturating_sub(self.file_bytes);
        self.file_bytes += grown;
        self.files.grow(grown)
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        if let (Some((id, _)), false) = (&self.file, self.is_view) {
            // What stays behind is removed with the rest of the bulk data.
            let _ = self.files.retire(BulkFile { id: *id, bytes: self.file_bytes, log: Some(NAME) });
        }
    }
}
