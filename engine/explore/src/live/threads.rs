//! Runs the parts of a search side by side.

use std::sync::Mutex;

use trawl_storage::{in_parallel, lock};

use crate::error::{Halt, SearchResult};

/// Gives each item to `work`, on a thread of its own if there is one. Of several halts, a failure is returned.
pub(super) fn on_each<I: Send, T: Send>(
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
    work: impl Fn(I) -> SearchResult<T> + Sync,
) -> SearchResult<Vec<T>> {
    let items = items.into_iter();
    let (threads, items) = (items.len(), Mutex::new(items));
    let next = || lock(&items).next();
    let done = in_parallel(threads, || Ok::<Vec<_>, Halt>(std::iter::from_fn(next).map(&work).collect()))?;
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_by_key(|result| !matches!(result, Err(Halt::Failed(_))));
    done.into_iter().collect()
}
