//! The exhaustive search.

use trawl_storage::RunDir;

use crate::bfs::{Goal, is_sole_share, run};
use crate::live::Checks;
use crate::peers::Alone;
use crate::{Error, Hooks, Model, Options, Outcome, Peers};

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
    search_among(model, None, dir, options, hooks)
}

/// [`search`] as one of several hosts, each of which makes this call with the same model. All return the
/// same ending and counts, unless one is lost.
pub fn search_among<M: Model>(
    model: &M,
    peers: Option<&mut dyn Peers>,
    dir: &RunDir,
    options: &Options,
    hooks: Hooks<'_, M::Fault>,
) -> Result<Outcome<M::Fault>, Error> {
    let checks = model.liveness().map(Checks::new).transpose()?;
    let goal = checks.as_ref().map_or(Goal::Safety, Goal::Liveness);
    let mut alone = is_sole_share(dir).then_some(Alone);
    let peers = peers.map(|peers| peers as _).or(alone.as_mut().map(|alone| alone as &mut dyn Peers));
    Ok(run(model, goal, peers, dir, options, hooks)?.0)
}
