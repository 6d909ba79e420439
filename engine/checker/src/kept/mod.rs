//! Kept states: storing them with a run, and checking new invariants on them.
//!
//! They lie in a run directory with their own copy of the model, and outlast later runs there.

pub(crate) mod earlier;
mod reuse;

use trawl_explore::RunDir;

pub(crate) use self::reuse::{Reuse, Reused};
use crate::copy::ModelCopy;
use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::report::{Report, Summary};
use crate::request::{Request, Strategy};
use crate::store::{MODEL, SUMMARY};

/// Refuses to keep the states of a search that cannot.
pub(crate) fn ensure_possible(request: &Request, options: &Options) -> Result<()> {
    let variation = &request.variation;
    let is_plain = variation.strategy == Strategy::Exhaustive && !variation.newest_first;
    if request.keep_states && (!is_plain || options.cluster.is_some()) {
        return Err(Problem::usage("only a breadth-first search on one host can keep its states"));
    }
    Ok(())
}

/// Commits the states that the search has kept. Call it before the result is stored, so that a run that is
/// interrupted here can still be resumed.
pub(crate) fn commit(dir: &RunDir, model: &ModelCopy, report: &Report, options: &Options) -> Result<()> {
    if let Some(staged) = dir.staged_kept()? {
        MODEL.put(&staged, model)?;
        SUMMARY.put(&staged, &Summary::of(report))?;
        dir.commit_kept(&staged)?;
    } else if model.request.keep_states && report.figures.reused_states == 0 {
        options.warn("no states are kept, since the search did not meet them all");
    }
    Ok(())
}
