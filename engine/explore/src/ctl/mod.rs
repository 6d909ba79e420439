//! CTL, over the reachable states of a [`Model`] or over a [`Kripke`] structure.
//!
//! Paths follow the model's steps alone: there is no stuttering and no fairness. A state without
//! a successor steps to itself.

mod kripke;
mod query;
mod sets;

use trawl_storage::RunDir;

pub use self::kripke::{Kripke, KripkeAnswer, KripkeError, NamedPath};
pub use self::query::{Query, SyntaxError};
pub(crate) use self::sets::Sets;
use crate::bfs::Goal;
use crate::{Error, Hooks, Model, Options, Outcome, Trace};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// In every initial state, and in at least one.
    pub holds: bool,
    pub holds_in_any: bool,
    /// How many reachable states it holds in.
    pub satisfying: u64,
    /// A witness if the formula holds, else a counterexample, where one path can be either.
    pub path: Option<Trace>,
}

/// Searches as [`crate::search`] does, and answers the query if the search is complete.
///
/// The model's state atom `i` must be `query.atoms()[i]`. Its liveness properties are not checked.
pub fn check<M: Model>(
    model: &M,
    query: &Query,
    dir: &RunDir,
    options: &Options,
    hooks: Hooks<'_, M::Fault>,
) -> Result<(Outcome<M::Fault>, Option<Answer>), Error> {
    crate::bfs::run(model, Goal::Ctl(query), None, dir, options, hooks)
}
