//! Writes the state graph to a file as the search finds it. Each worker writes down its own part, and adds that to
//! the file a block at a time.

mod file;
mod format;
mod part;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use file::GraphFile;
pub use format::{DotStyle, Dump, DumpFormat, dot_escape};
use part::{MOST_NAMED_EDGES, Part};
use trawl_budget::Reservation;
use trawl_explore::Observer;

use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::tla::TlaModel;

/// What one worker's part may hold, and the share of the budget that all may hold together.
const PART_BYTES: usize = 4 << 20;
const BUDGET_SHARES: u64 = 16;

pub(crate) struct Dumper<'a> {
    dump: &'a Dump,
    session: &'a Session,
    model: &'a TlaModel,
    file: Arc<GraphFile>,
    memory: Reservation,
}

impl<'a> Dumper<'a> {
    pub fn create(dump: &'a Dump, session: &'a Session, model: &'a TlaModel) -> Result<Self> {
        let file = GraphFile::create(dump).map_err(|cause| Problem::io("create", &dump.path, cause))?;
        let (budget, workers) = (model.compiled().budget(), model.compiled().settings().workers);
        let bytes = (workers * PART_BYTES).min((budget.limit() / BUDGET_SHARES) as usize);
        Ok(Self {
            dump,
            session,
            model,
            file: Arc::new(file),
            memory: budget.reserve_up_to("Writing the graph", bytes),
        })
    }

    pub fn finish(self, options: &Options) -> Result<()> {
        if self.file.named_edges.load(Relaxed) > MOST_NAMED_EDGES {
            options.warn(format!(
                "in {}, only {MOST_NAMED_EDGES} edges of actions whose arguments depend on the state show those arguments",
                self.dump.path.display()
            ));
        }
        self.file.finish().map_err(|cause| Problem::io("write", &self.dump.path, cause))
    }

    fn part(&self) -> Part<'a> {
        let bytes = self.memory.bytes() / self.model.compiled().settings().workers.max(1);
        Part::new(self.session, self.model, self.file.clone(), bytes)
    }
}

impl Observer for Dumper<'_> {
    fn state(&mut self, fingerprint: u128, state: &[u8], level: u64) {
        self.part().state(fingerprint, state, level);
    }

    fn edge(&mut self, from: u128, to: u128, action: u32, new: bool) {
        self.part().edge(from, to, action, new);
    }

    fn fork<'a>(&self) -> Option<Box<dyn Observer + 'a>>
    where
        Self: 'a,
    {
        Some(Box::new(self.part()))
    }
}
