//! Stops each run part of the way, and holds the forecast's range against the time of a whole run.

use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::Value;

use crate::bench::{Bench, TIMED_ROWS};
use crate::case::Case;
use crate::measure;

#[derive(Args)]
pub struct Options {
    /// When to take the forecast, as a share of the whole run's time
    #[arg(long, default_value_t = 0.5)]
    at: f64,
}

pub fn run(bench: &Bench, options: &Options) -> Result<()> {
    let (cases, mut held) = (bench.cases(TIMED_ROWS)?, 0);
    println!("| Model | Taken at | Earliest end | Likely end | Latest end | True end | Holds |");
    println!("|---|{}---|", "---:|".repeat(5));
    for case in &cases {
        let (end, status) = options.measure(bench, case)?;
        let now = status["search_seconds"].as_f64().context("the run has no status")?;
        let ends = ["least_seconds", "seconds", "most_seconds"]
            .map(|key| Some(now + status["forecast"][key].as_f64()?));
        let holds = matches!(ends, [Some(least), _, Some(most)] if (least..=most).contains(&end));
        let cells = ends.map(|end| end.map_or("none".into(), |end| format!("{end:.2} s"))).join(" | ");
        println!(
            "| {} | {now:.2} s | {cells} | {end:.2} s | {} |",
            case.id,
            if holds { "yes" } else { "no" }
        );
        held += usize::from(holds);
    }
    println!("\nThe range holds on {held} of {} rows.", cases.len());
    Ok(())
}

impl Options {
    /// The seconds of a whole search, and the status of one that was stopped.
    fn measure(&self, bench: &Bench, case: &Case) -> Result<(f64, Value)> {
        let (trawl, whole, part) = (bench.trawl()?, bench.scratch()?, bench.scratch()?);
        let status = |dir| -> Result<Value> {
            let output = Command::new(&trawl.program).args(["status", "--json"]).arg(dir).output()?;
            Ok(serde_json::from_slice(&output.stdout)?)
        };
        let run = measure::trawl(&mut trawl.check(case, whole.path())?, whole.path())?;
        case.judge(&run.answer)?;
        let end = status(whole.path())?["search_seconds"].as_f64().context("the run has no status")?;
        let limit = format!("{:.0}ms", 1000.0 * self.at * run.seconds);
        measure::trawl(trawl.check(case, part.path())?.args(["--max-time", &limit]), part.path())?;
        Ok((end, status(part.path())?))
    }
}
