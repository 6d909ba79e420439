//! Shares the spans of a product out among threads.
//!
//! A span that is too long for one thread's share is searched by all, from different nodes and in different
//! orders, and each leaves out what another has cleared (Renault, Duret-Lutz, Kordon and Poitrenaud's swarm).

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::cycles::Cycles;
use super::findings::{EXPANDED, UNREACHED};
use super::product::{Product, shift_of};
use super::sweep::{Task, sweep};
use super::threads::on_each;
use crate::error::{Error, Halt, SearchResult};
use crate::graph::{Graph, Path, Workspace};

/// A way round an accepting cycle, or why none could be worked out, though there is one.
pub(crate) type Lasso = Result<Path, Error>;

/// A behaviour that matches the task's automaton. Without `wants_lasso`, an empty path says only that there is one.
pub(super) fn find(task: Task<'_>, graph: &mut Graph<'_>, wants_lasso: bool) -> SearchResult<Option<Lasso>> {
    let (env, automaton) = (task.space.env, task.automaton);
    let epoch = AtomicU64::new(env.epoch());
    let pause = || {
        task.check_stop()?;
        let now = env.epoch();
        if epoch.fetch_max(now, Relaxed) < now { task.save() } else { Ok(()) }
    };
    let some_path = || Ok(Path { start: 0, steps: Vec::new(), loop_from: None });
    if !wants_lasso && automaton.states == 1 && automaton.start_waits {
        // Every pair is reachable and any cycle will do. Behaviours end up among the last nodes.
        let (all, product) = (0..graph.nodes, Product::new(graph.views(1)?.remove(0), automaton));
        let mut cycles = Cycles::new(product, task.findings, task.space, all.end, &pause)?;
        return Ok(cycles.search(&all, all.clone().rev(), UNREACHED, false)?.then(some_path));
    }
    sweep(task, graph)?;
    let spans = task.findings.spans();
    let length = |span: &Range<u64>| span.end - span.start;
    let Some(longest) = spans.iter().map(length).max() else { return Ok(None) };
    // Threads split the memory, which is worth it only while none of them has to page its walk.
    let room = task.space.memory as u64 / (Cycles::BYTES_PER_PAIR * (longest << shift_of(automaton)));
    let threads = (task.threads as u64).min(room).max(1);
    let share = spans.iter().map(length).sum::<u64>() / threads;
    let copies = |span| if length(span) > share { threads } else { 1 };
    let jobs: Vec<_> =
        spans.iter().flat_map(|span| (0..copies(span)).map(move |copy| (span, copy))).collect();

    // The first span with a cycle is nearest to the initial states, so only the jobs before a find go on.
    let (next, needed) = (AtomicUsize::new(0), AtomicUsize::new(jobs.len()));
    let space = Workspace { memory: task.space.memory / threads as usize, ..task.space };
    let found = on_each(graph.views(jobs.len().min(threads as usize))?, |view| {
        let job = AtomicUsize::new(0);
        let is_needed = || job.load(Relaxed) < needed.load(Relaxed);
        let pause = || if is_needed() { pause() } else { Err(Halt::Decided) };
        let mut cycles = Cycles::new(Product::new(view, automaton), task.findings, space, longest, &pause)?;
        loop {
            let at = next.fetch_add(1, Relaxed);
            job.store(at, Relaxed);
            let Some(&(span, copy)) = jobs.get(at).filter(|_| is_needed()) else { return Ok(None) };
            let first = span.start + length(span) / threads * copy;
            match cycles.search(span, (first..span.end).chain(span.start..first), EXPANDED, copy % 2 == 1) {
                Ok(false) => continue,
                Err(Halt::Decided) if !is_needed() => return Ok(None),
                found => found?,
            };
            // The span's first copy will find a cycle too, and one with a shorter way to it.
            if needed.fetch_min(at + 1, Relaxed) <= at || copy > 0 {
                return Ok(None);
            }
            let lasso = if wants_lasso { cycles.lasso() } else { some_path().map_err(Halt::from) };
            return match lasso {
                Err(Halt::Failed(error)) => Ok(Some((at, Err(error)))),
                lasso => Ok(Some((at, Ok(lasso?)))),
            };
        }
    })?;
    let first = found.into_iter().flatten().min_by_key(|(at, _)| *at);
    assert!(
        first.is_some() || needed.into_inner() == jobs.len(),
        "a cycle that one copy finds, the first does"
    );
    Ok(first.map(|(_, lasso)| lasso))
}
