//! What an analysis of the state graph needs of the search that it is part of.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use trawl_storage::{Log, Position, Store, lock};

use super::record::GraphPosition;
use crate::error::{Halt, SearchResult};

/// How far the analysis of a complete graph is. A checkpoint holds it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Analysis {
    /// Where the recorded blocks end and the numbered ones begin.
    pub recorded: Position,
    /// The recorded blocks before this have been numbered.
    pub joined: GraphPosition,
    /// The tasks that are done with and found nothing.
    pub passed: BTreeSet<u32>,
    /// For other tasks: where the analysis log has their cells.
    pub cells: BTreeMap<u32, u64>,
}

/// The disk, the checkpoints and the stop flag of a run.
pub(crate) trait Environment: Sync {
    fn store(&self) -> Option<&Store>;

    /// `None` unless checkpoints cover the analysis.
    fn analysis(&self) -> Option<&Mutex<Analysis>>;

    /// Fails once the run is to end.
    fn check_stop(&self) -> SearchResult<()>;

    /// Changes whenever a checkpoint falls due.
    fn epoch(&self) -> u64;

    /// Runs `write`, and then takes a checkpoint if one is due. Logs are written by no one else meanwhile.
    fn checkpoint_after(&self, write: &mut dyn FnMut() -> SearchResult<()>) -> SearchResult<()>;

    /// How many steps to take between two looks at the above.
    fn round_size(&self) -> u64;
}

/// For a graph that has no run directory. It has a stop flag.
pub(crate) struct InMemory<'a>(pub &'a AtomicBool);

impl Environment for InMemory<'_> {
    fn store(&self) -> Option<&Store> {
        None
    }

    fn analysis(&self) -> Option<&Mutex<Analysis>> {
        None
    }

    fn check_stop(&self) -> SearchResult<()> {
        if self.0.load(Relaxed) { Err(Halt::Interrupted) } else { Ok(()) }
    }

    fn epoch(&self) -> u64 {
        0
    }

    fn checkpoint_after(&self, write: &mut dyn FnMut() -> SearchResult<()>) -> SearchResult<()> {
        write()
    }

    fn round_size(&self) -> u64 {
        1 << 16
    }
}

/// Has `write` append a task's blocks, in place of its earlier ones, and takes a checkpoint if one is due.
pub(crate) fn save_task(
    env: &dyn Environment,
    task: u32,
    mut write: impl FnMut(&Log) -> SearchResult<()>,
) -> SearchResult<()> {
    env.checkpoint_after(&mut || {
        let Some((store, analysis)) = env.store().zip(env.analysis()) else { return Ok(()) };
        let offset = store.analysis.end().offset;
        write(&store.analysis)?;
        let cells = &mut lock(analysis).cells;
        cells.insert(task, offset);
        Ok(store.analysis.release(cells.values().copied().fold(offset, u64::min))?)
    })
}

/// Where the blocks start that a task has stored, if it has.
pub(crate) fn saved_task(env: &dyn Environment, task: u32) -> Option<(&Log, u64)> {
    let offset = lock(env.analysis()?).cells.get(&task).copied()?;
    Some((&env.store()?.analysis, offset))
}
