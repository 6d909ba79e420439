//! The exhaustive search.

use trawl_storage::RunDir;

use crate::bfs::{Goal, run};
use crate::live::Checks;
use crate::{Error, Hooks, Model, Options, Outcome};

/// Searches the whole state space, from the checkpoint in `dir` if it has one.
///
/// The caller sees to it that such a checkpoint is of the same model. Bulk data stays in `dir` whatever
/// the ending: store the result, then call [`RunDir::remove_bulk`].
pub fn search<M: Model>(
    model: &M,
    dir: &RunDir,
    options: &Options,
    hooks: Hooks<'_, M::Fault>,
) -> Result<Outcome<M::Fault>, Error> {
    let checks = model.liveness().map(Checks::new).transpose()?;
    let goal = checks.as_ref().map_or(Goal::Safety, Goal::Liveness);
    Ok(run(model, goal, dir, options, hooks)?.0)
}
