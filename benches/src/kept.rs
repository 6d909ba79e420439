//! Times a scan of kept states for a new invariant against the search that kept them.

use anyhow::{Result, ensure};
use clap::Args;

use crate::bench::{Bench, TIMED_ROWS};
use crate::measure;

#[derive(Args)]
pub struct Options {
    /// A new invariant; a fresh check must give the same verdict and as long a trace (repeatable)
    #[arg(long = "invariant", value_name = "EXPR", required = true)]
    invariants: Vec<String>,
}

pub fn run(bench: &Bench, options: &Options) -> Result<()> {
    let (cases, trawl) = (bench.cases(TIMED_ROWS)?, bench.trawl()?);
    println!("| Model | Search | Search that keeps | Invariant | Verdict | Trace | Scan | Of the search |");
    println!("|---|---:|---:|---|---|---:|---:|---:|");
    for case in &cases {
        let kept = bench.scratch()?;
        let check = |dir, more: &[&str]| measure::trawl(trawl.check(case, dir)?.args(more), dir);
        let fresh = bench.scratch()?;
        let (plain, keeping) = (check(fresh.path(), &[])?, check(kept.path(), &["--keep-states"])?);
        case.answered_by(&plain.answer)?.judge(&keeping.answer)?;
        for invariant in &options.invariants {
            let more = ["--invariant", invariant];
            let (scan, search) = (check(kept.path(), &more)?, check(fresh.path(), &more)?.answer);
            let (id, answer, share) = (&case.id, &scan.answer, scan.seconds / plain.seconds);
            ensure!(answer.reused_states > 0, "{id}: {invariant} was not checked by a scan");
            ensure!(
                (&answer.verdict, answer.trace) == (&search.verdict, search.trace),
                "{id}: {answer:?} against {search:?}"
            );
            let (verdict, trace) = (&answer.verdict, answer.trace.unwrap_or_default());
            let [plain, keeping, scan] = [&plain, &keeping, &scan].map(|run| format!("{:.2} s", run.seconds));
            println!(
                "| {id} | {plain} | {keeping} | `{invariant}` | {verdict} | {trace} | {scan} | {share:.2} |"
            );
        }
    }
    Ok(())
}
