//! RocksDB, used as a store of immutable pages. A run is one ingested table file, and there are
//! no writes, flushes or compactions besides.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, Cache, DB, DBCompressionType, DBPinnableSlice, DBRawIterator,
    IngestExternalFileOptions, LogLevel, Options, ReadOptions, SstFileWriter,
};

use crate::format::{PAGES, page_key};
use crate::limits::{Limits, ensure_addresses};
use crate::{Error, Result, RunDir, hints};

const INCOMING: &str = "incoming-";

pub(crate) struct Pages {
    db: DB,
    cache: Cache,
    /// For a run with an index in parts, and for one with a whole index.
    options: [Options; 2],
    /// Only parts of an index are worth caching, but RocksDB has one switch for them and for pages.
    lookup: [ReadOptions; 2],
    path: PathBuf,
    dir: RunDir,
}

impl Pages {
    /// Opens the database, or with `fresh` makes an empty one in place of any other.
    pub fn open(dir: &RunDir, cache_bytes: usize, limits: Limits, fresh: bool) -> Result<Self> {
        ensure_addresses()?;
        dir.ensure_held()?;
        let path = dir.path().join(PAGES);
        if fresh {
            dir.remove_tree(PAGES)?;
        } else if !path.is_dir() {
            return Err(Error::Missing { path });
        }
        let mut table = BlockBasedOptions::default();
        // A block holds one page.
        table.set_block_size(256);
        let cache = Cache::new_lru_cache(cache_bytes);
        table.set_block_cache(&cache);
        table.set_index_block_restart_interval(4);
        let mut options = Options::default();
        options.set_block_based_table_factory(&table);
        options.create_if_missing(fresh);
        // If the sync of its manifest fails, RocksDB deletes the files that it was ingesting, though the manifest
        // may name them. It would then never open again. `keep_only` checks the files that matter.
        options.set_paranoid_checks(false);
        options.set_compression_type(DBCompressionType::None);
        options.set_disable_auto_compactions(true);
        options.set_max_open_files(limits.table_files as i32 + 10);
        options.set_max_file_opening_threads(1);
        options.set_table_cache_num_shard_bits(2);
        options.set_advise_random_on_open(false);
        options.set_writable_file_max_buffer_size(128 << 10);
        options.set_write_buffer_size(64 << 10);
        options.set_max_manifest_file_size((limits.file_size / 4).min(4 << 20) as usize);
        options.set_manifest_preallocation_size(0);
        options.set_log_level(LogLevel::Fatal);
        options.set_keep_log_file_num(1);
        options.set_stats_dump_period_sec(0);
        options.set_stats_persist_period_sec(0);
        let whole = options.clone();
        table.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
        options.set_block_based_table_factory(&table);
        let mut lookup = [ReadOptions::default(), ReadOptions::default()];
        lookup[1].fill_cache(false);
        match DB::open(&options, &path) {
            Ok(db) => Ok(Self { db, cache, options: [options, whole], lookup, path, dir: dir.clone() }),
            Err(cause) => Err(Error::Database { path, cause: cause.into_string() }.naming_limit()),
        }
    }

    pub fn set_cache_size(&self, bytes: usize) {
        self.cache.clone().set_capacity(bytes);
    }

    /// Removes the runs that have been begun and not ingested.
    pub fn remove_incoming(&self) -> Result<()> {
        let dir = &self.dir;
        dir.ensure_held()?;
        for entry in fs::read_dir(&self.path).map_err(dir.failed("list", PAGES))? {
            let entry = entry.map_err(dir.failed("list", PAGES))?;
            if entry.file_name().to_string_lossy().starts_with(INCOMING) {
                fs::remove_file(entry.path()).map_err(dir.failed("clean", PAGES))?;
            }
        }
        Ok(())
    }

    /// Drops all runs but `live`, and returns the highest number that any run had.
    pub fn keep_only(&self, live: &BTreeSet<u64>) -> Result<u64> {
        let dir = &self.dir;
        self.remove_incoming()?;
        let files = self.db.live_files().map_err(|cause| self.failed(cause))?;
        let mut held = BTreeSet::new();
        for file in files {
            let Some(run) = file.start_key.and_then(|key| key.first_chunk().copied()).map(u64::from_be_bytes)
            else {
                continue;
            };
            let name = format!("{PAGES}{}", file.name);
            if live.contains(&run)
                && fs::metadata(dir.path().join(&name)).map_err(dir.failed("open", &name))?.len()
                    != file.size as u64
            {
                return Err(dir.damaged(&name, "its size has changed"));
            }
            held.insert(run);
        }
        if let Some(run) = live.difference(&held).next() {
            return Err(self.damaged(*run, "is missing"));
        }
        held.difference(live).try_for_each(|run| self.remove(*run))?;
        Ok(held.last().copied().unwrap_or(0))
    }

    pub fn remove(&self, run: u64) -> Result<()> {
        self.dir.ensure_held()?;
        // This spares files of level 0, but an ingested file that overlaps no other goes to the last level.
        self.db
            .delete_file_in_range(page_key(run, 0), page_key(run, u64::MAX))
            .map_err(|cause| self.failed(cause))
    }

    pub fn get(&self, run: u64, page: u64, whole_index: bool) -> Result<DBPinnableSlice<'_>> {
        let found = self.db.get_pinned_opt(page_key(run, page), &self.lookup[usize::from(whole_index)]);
        found.map_err(|cause| self.failed(cause))?.ok_or_else(|| self.damaged(run, "lacks a page"))
    }

    pub fn scan(&self, run: u64) -> DBRawIterator<'_> {
        let mut options = ReadOptions::default();
        options.fill_cache(false);
        options.set_readahead_size(64 << 10);
        options.set_iterate_upper_bound(page_key(run + 1, 0));
        self.db.raw_iterator_opt(options)
    }

    pub fn begin(&self, run: u64, whole_index: bool) -> Result<Incoming<'_>> {
        self.dir.ensure_held()?;
        let path = self.incoming(run);
        let incoming = Incoming {
            pages: self,
            writer: SstFileWriter::create(&self.options[usize::from(whole_index)]),
            run,
            path,
        };
        incoming.writer.open(&incoming.path).map_err(|cause| self.failed(cause))?;
        Ok(incoming)
    }

    /// Asks the system to read a finished run back: RocksDB has it drop a file from its cache once written.
    pub fn warm(&self, run: u64, bytes: u64) {
        if let Ok(file) = fs::File::open(self.incoming(run)) {
            hints::read_ahead(&file, 0..bytes);
        }
    }

    fn incoming(&self, run: u64) -> PathBuf {
        self.path.join(format!("{INCOMING}{run}"))
    }

    /// Adds finished runs. RocksDB syncs them and its own manifest before it returns.
    pub fn ingest(&self, runs: impl Iterator<Item = u64>) -> Result<()> {
        let paths: Vec<_> = runs.map(|run| self.incoming(run)).collect();
        if paths.is_empty() {
            return Ok(());
        }
        self.dir.ensure_held()?;
        let mut options = IngestExternalFileOptions::default();
        options.set_move_files(true);
        options.set_snapshot_consistency(false);
        self.db.ingest_external_file_opts(&options, paths).map_err(|cause| self.failed(cause))
    }

    pub fn failed(&self, cause: rocksdb::Error) -> Error {
        Error::Database { path: self.path.clone(), cause: cause.into_string() }.naming_limit()
    }

    pub fn damaged(&self, run: u64, why: &str) -> Error {
        Error::Damaged { path: self.path.clone(), why: format!("run {run} {why}") }
    }
}

/// A run's file while it is written. Pages go in in order.
pub(crate) struct Incoming<'a> {
    pages: &'a Pages,
    writer: SstFileWriter<'a>,
    run: u64,
    path: PathBuf,
}

impl Incoming<'_> {
    pub fn put(&mut self, page: u64, bytes: &[u8]) -> Result<()> {
        self.writer.put(page_key(self.run, page), bytes).map_err(|cause| self.pages.failed(cause))
    }

    /// Returns the file's size.
    pub fn finish(&mut self) -> Result<u64> {
        self.writer.finish().map_err(|cause| self.pages.failed(cause))?;
        Ok(self.writer.file_size())
    }
}
