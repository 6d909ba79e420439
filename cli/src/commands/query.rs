//! `trawl query`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueHint};
use serde_json::{Value, json};
use trawl_checker::{Matches, Report, Result, state_json};

use crate::args::ResourceArgs;
use crate::show::trace::{self, Layout};
use crate::show::{self, BOLD, NOTABLE, count, counted, inert, result};

#[derive(Args)]
pub struct Query {
    /// The directory of a run that was checked with --keep-states
    #[arg(value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    /// A state predicate, as in 'x > 3 /\ ~Safe'
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    expression: String,
    /// List this many matches, the nearest to an initial state first
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    #[command(flatten)]
    resources: ResourceArgs,
}

pub fn query(query: &Query, json: bool) -> Result<u8> {
    let Query { dir, expression, limit, resources } = query;
    let (report, matches) =
        resources.apply(|options| trawl_checker::query(dir, expression, *limit, &options));
    let Some(matches) = matches else {
        return Ok(result::report(&Report { dir: None, ..report }, resources, json, false));
    };
    if json {
        let states =
            matches.listed.iter().map(|(depth, state)| json!({"depth": depth, "state": state_json(state)}));
        let more = json!({"matches": matches.count, "states": states.collect::<Value>()});
        show::json::report_with(&report, &report.trace, more);
    } else {
        show::out(|out| write(out, &report, &matches));
    }
    Ok(0)
}

fn write(out: &mut dyn Write, report: &Report, matches: &Matches) -> io::Result<()> {
    for ((depth, state), number) in matches.listed.iter().zip(1u64..) {
        writeln!(out, "{BOLD}Match {number}, at depth {depth}{BOLD:#}")?;
        for (name, value) in state {
            let indent = (name.chars().count() + 5).min(32);
            writeln!(out, "  {}", inert(format_args!("{name} = {}", value.pretty(100, indent))))?;
        }
        writeln!(out)?;
    }
    if !report.trace.steps.is_empty() {
        writeln!(out, "{BOLD}A shortest trace to a match:{BOLD:#}\n")?;
        trace::write(out, &report.trace, Layout::default())?;
    }
    let (found, all) = (count(matches.count), counted(report.figures.distinct, "kept state"));
    writeln!(
        out,
        "{BOLD}{found} of {all} {}.{BOLD:#}",
        if matches.count == 1 { "matches" } else { "match" }
    )?;
    if (1..matches.count).contains(&(matches.listed.len() as u64)) {
        writeln!(out, "The first {} are listed; --limit lists more.", matches.listed.len())?;
    }
    if matches.are_representatives {
        writeln!(
            out,
            "{NOTABLE}Of the states that the VIEW or SYMMETRY merges, only one was kept.{NOTABLE:#}"
        )?;
    }
    Ok(())
}
