//! The ways into the exhaustive search.

use trawl_storage::RunDir;

use crate::bfs::{Goal, run};
use crate::ctl::query::Query;
use crate::error::Error;
use crate::live::Checks;
use crate::model::Model;
use crate::options::{Hooks, Options};
use crate::outcome::{Answer, Outcome};
use crate::transport::Peers;

/// Searches the whole state space, from the checkpoint in `dir` if it has one.
///
/// The caller sees to it that such a checkpoint is of the same model. Bulk data stays in `dir` whatever
/// the ending: store the result, then call [`RunDir::remove_bulk`]. After an error of the model or a missing
/// trace, the checkpoint is still good, so a run whose obstacle has been removed can go on.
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
    let checks = model.liveness().map(Checks::new);
    let goal = checks.as_ref().map_or(Goal::Safety, Goal::Liveness);
    Ok(run(model, goal, peers, dir, options, hooks)?.0)
}

/// Searches as [`search`] does, and answers the query if the search is complete.
///
/// The model's state atom `i` must be `query.atoms()[i]`. Its liveness properties are not checked.
pub fn check<M: Model>(
    model: &M,
    query: &Query,
    dir: &RunDir,
    options: &Options,
    hooks: Hooks<'_, M::Fault>,
) -> Result<(Outcome<M::Fault>, Option<Answer>), Error> {
    run(model, Goal::Ctl(query), None, dir, options, hooks)
}
