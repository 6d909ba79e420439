//! Measures the release binary on tables of models, and tests it against kills, damage and a
//! full disk. Every run's answer is checked against the table before anything is reported.

mod case;
mod cluster;
mod differential;
mod faults;
mod forecast;
mod kept;
mod measure;
mod table;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};

use crate::case::Case;
use crate::measure::Trawl;

#[derive(Parser)]
#[command(about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Time each row, beside TLC, another build, another memory budget or other workers, and print a Markdown table
    Table(table::Options),
    /// Kill runs at random moments, and resume them with other workers and memory
    Kill(faults::KillOptions),
    /// Flip a bit in, cut short and delete each file of a stopped run, and resume it
    Damage(faults::DamageOptions),
    /// Let a run fill a small file system, then make room and resume it
    FullDisk(faults::FullDiskOptions),
    /// Run each row on several processes, and print a Markdown table
    Cluster(cluster::Options),
    /// Hold each row's forecast at half time against its true end
    Forecast(forecast::Options),
    /// Time a scan of kept states for new invariants, beside the search
    Kept(kept::Options),
    /// Compare generated specs and expressions with TLC, under each engine
    Differential(differential::Options),
}

/// Which models to run, and with what.
#[derive(Args)]
struct Selection {
    /// Tab-separated cases: id, module, config, flags, uses, verdict, distinct, depth, trace
    table: PathBuf,
    /// Run only these rows. A word that is no row's id stands for all whose ids start with it
    rows: Vec<String>,
    /// Skip the rows that use any of these tags
    #[arg(long, value_delimiter = ',')]
    without: Vec<String>,
    /// Have each check keep its states
    #[arg(long)]
    keep_states: bool,
    /// The binary to run
    #[arg(long, default_value = "target/release/trawl")]
    trawl: PathBuf,
    /// Where run directories go; keep it off a RAM disk when measuring
    #[arg(long, default_value = "target")]
    scratch: PathBuf,
    #[arg(long, default_value_t = 2)]
    workers: usize,
}

impl Selection {
    fn cases(&self) -> Result<Vec<Case>> {
        let mut cases = case::read_table(&self.table)?;
        let ids: Vec<_> = cases.iter().map(|case| case.id.clone()).collect();
        let names =
            |word: &String, id: &str| if ids.contains(word) { id == word } else { id.starts_with(word) };
        cases.retain(|case| {
            (self.rows.is_empty() || self.rows.iter().any(|word| names(word, &case.id)))
                && !self.without.iter().any(|tag| case.uses(tag))
        });
        cases.iter_mut().filter(|_| self.keep_states).for_each(|case| case.flags += " --keep-states");
        anyhow::ensure!(!cases.is_empty(), "no row of {} is selected", self.table.display());
        Ok(cases)
    }

    fn trawl(&self) -> Result<Trawl> {
        let missing = || format!("cannot find {}; run `cargo build --release`", self.trawl.display());
        Ok(Trawl { program: self.trawl.canonicalize().with_context(missing)?, workers: self.workers })
    }

    fn scratch(&self) -> Result<tempfile::TempDir> {
        let unusable = || format!("cannot make a directory in {}", self.scratch.display());
        let parent = self.scratch.canonicalize().with_context(unusable)?;
        tempfile::Builder::new().prefix("bench-").tempdir_in(parent).with_context(unusable)
    }
}

fn main() -> Result<()> {
    match Cli::parse().command {
        Command::Table(options) => table::run(&options),
        Command::Kill(options) => faults::kill(&options),
        Command::Damage(options) => faults::damage(&options),
        Command::FullDisk(options) => faults::full_disk(&options),
        Command::Cluster(options) => cluster::run(&options),
        Command::Forecast(options) => forecast::run(&options),
        Command::Kept(options) => kept::run(&options),
        Command::Differential(options) => differential::run(&options),
    }
}
