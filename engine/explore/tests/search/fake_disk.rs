//! A disk in memory that knows what has been synced, and can fail, fill up and lose power.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use tempfile::TempDir;
use trawl_storage::{Bytes, Disk, File, Space};

#[derive(Clone, Copy, Debug, Default)]
pub enum Failing {
    #[default]
    Never,
    /// The change with this number fails, and the ones after it work.
    At(u64),
    From(u64),
}

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    synced: Vec<u8>,
}

/// One atomic change to the directory: a name that goes, and a name that comes with its file.
type Naming = (Option<String>, Option<(String, usize)>);

#[derive(Default)]
pub struct State {
    files: Vec<Content>,
    names: BTreeMap<String, usize>,
    synced_names: BTreeMap<String, usize>,
    unsynced_names: Vec<Naming>,
    /// Changes so far: writes, syncs and changes of names.
    pub changes: u64,
    pub failing: Failing,
    pub capacity: u64,
}

fn apply(names: &mut BTreeMap<String, usize>, (gone, come): Naming) {
    gone.map(|name| names.remove(&name));
    names.extend(come);
}

impl State {
    fn change(&mut self) -> io::Result<&mut Self> {
        self.changes += 1;
        match self.failing {
            Failing::At(change) if self.changes == change => Err(io::Error::other("injected")),
            Failing::From(change) if self.changes >= change => Err(io::Error::other("injected")),
            _ => Ok(self),
        }
    }

    fn name(&mut self, naming: Naming) {
        apply(&mut self.names, naming.clone());
        self.unsynced_names.push(naming);
    }

    fn find(&self, name: &str) -> io::Result<usize> {
        self.names.get(name).copied().ok_or(ErrorKind::NotFound.into())
    }

    fn free(&self) -> u64 {
        self.capacity
            .saturating_sub(self.names.values().map(|file| self.files[*file].bytes.len() as u64).sum())
    }

    /// Keeps what was synced, and any part of the rest.
    pub fn lose_power(&mut self, random: &mut fastrand::Rng) {
        for naming in self.unsynced_names.drain(..).filter(|_| random.bool()) {
            apply(&mut self.synced_names, naming);
        }
        self.names = self.synced_names.clone();
        for Content { bytes, synced } in &mut self.files {
            bytes.truncate(random.usize(synced.len()..=bytes.len()));
            synced.resize(bytes.len(), 0);
            for (old, new) in synced.chunks_mut(64).zip(bytes.chunks(64)).filter(|_| random.bool()) {
                old.copy_from_slice(new);
            }
            bytes.clone_from(synced);
        }
    }
}

pub struct FakeDisk {
    state: Arc<Mutex<State>>,
    /// RocksDB does its own I/O, so it gets a real directory, which loses nothing.
    real: TempDir,
}

impl FakeDisk {
    pub fn new() -> Arc<Self> {
        let state = Arc::new(Mutex::new(State { capacity: 1 << 40, ..State::default() }));
        Arc::new(Self { state, real: crate::scratch() })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Disk for FakeDisk {
    fn path(&self) -> &Path {
        self.real.path()
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        let mut state = self.state();
        let index = state.change()?.files.len();
        state.files.push(Content::default());
        state.name((None, Some((name.into(), index))));
        Ok(Arc::new(FakeFile(self.state.clone(), index)))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(FakeFile(self.state.clone(), self.state().find(name)?)))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.state().names.keys().cloned().collect())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut state = self.state();
        let file = state.change()?.find(from)?;
        state.name((Some(from.into()), Some((to.into(), file))));
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.state().change().map(|state| state.name((Some(name.into()), None)))
    }

    fn sync_names(&self) -> io::Result<()> {
        let mut state = self.state();
        state.synced_names = state.change()?.names.clone();
        state.unsynced_names.clear();
        Ok(())
    }

    fn space(&self) -> io::Result<Space> {
        let state = self.state();
        Ok(Space { free: state.free(), total: state.capacity })
    }
}

struct FakeFile(Arc<Mutex<State>>, usize);

impl File for FakeFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.lock().unwrap().files[self.1].bytes.len() as u64)
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let state = self.0.lock().unwrap();
        let held = state.files[self.1].bytes.get(offset as usize..offset as usize + bytes.len());
        held.map(|held| bytes.copy_from_slice(held)).ok_or(ErrorKind::UnexpectedEof.into())
    }

    fn map(&self, offset: u64, len: usize) -> io::Result<Bytes> {
        let mut bytes = vec![0; len];
        self.read_at(offset, &mut bytes)?;
        Ok(Arc::new(bytes))
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.0.lock().unwrap();
        if state.change()?.free() < bytes.len() as u64 {
            return Err(ErrorKind::StorageFull.into());
        }
        let (held, end) = (&mut state.files[self.1].bytes, offset as usize + bytes.len());
        held.resize(held.len().max(end), 0);
        held[offset as usize..end].copy_from_slice(bytes);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.0.lock().unwrap();
        let file = &mut state.change()?.files[self.1];
        file.synced.clone_from(&file.bytes);
        Ok(())
    }
}
