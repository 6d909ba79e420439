//! The exhaustive search.

use trawl_storage::RunDir;

use crate::{Error, Hooks, Model, Options, Outcome};

/// Searches the whole state space, from the checkpoint in `dir` if it has one.
///
/// The caller sees to it that such a checkpoint is of the same model. Bulk data stays in `dir` whatever
/// the ending: store the result, then call [`RunDir::remove_bulk`].
pub fn search<M: Model>(
    _model: &M,
    _dir: &RunDir,
    _options: &Options,
    _hooks: Hooks<'_, M::Fault>,
) -> Result<Outcome<M::Fault>, Error> {
    Err(Error::Mismatch("the search is not built yet"))
}
