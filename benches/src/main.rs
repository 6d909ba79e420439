//! Measures the release binary on a folder of models, and tests it against kills, damage and a
//! full disk. Every run's answer is checked before anything is reported.

mod bench;
mod case;
mod cluster;
mod differential;
mod faults;
mod forecast;
mod kept;
mod measure;
mod table;

use anyhow::Result;
use clap::{Args, Parser};

use crate::bench::Bench;

/// The options that all benchmarks share, and those of one.
#[derive(Args)]
struct With<Own: Args> {
    #[command(flatten)]
    bench: Bench,
    #[command(flatten)]
    own: Own,
}

#[derive(Parser)]
#[command(about)]
enum Command {
    /// Time each row, beside TLC, another build, another memory budget or other workers, and print a Markdown table
    Table(With<table::Options>),
    /// Kill runs at random moments, and resume them with other workers and memory
    Kill(With<faults::KillOptions>),
    /// Flip a bit in, cut short and delete each file of a stopped run, and resume it
    Damage(With<faults::DamageOptions>),
    /// Let a run fill a small file system, such as scripts/small-disk makes for --scratch, then make room and resume it
    FullDisk(With<faults::FullDiskOptions>),
    /// Run each row on several processes, and print a Markdown table
    Cluster(With<cluster::Options>),
    /// Hold each row's forecast at half time against its true end
    Forecast(With<forecast::Options>),
    /// Time a scan of kept states for new invariants, beside the search
    Kept(With<kept::Options>),
    /// Compare generated specs and expressions with TLC, under each engine
    Differential(differential::Options),
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Table(With { bench, own }) => table::run(&bench, &own),
        Command::Kill(With { bench, own }) => faults::kill(&bench, &own),
        Command::Damage(With { bench, own }) => faults::damage(&bench, &own),
        Command::FullDisk(With { bench, own }) => faults::full_disk(&bench, &own),
        Command::Cluster(With { bench, own }) => cluster::run(&bench, &own),
        Command::Forecast(With { bench, own }) => forecast::run(&bench, &own),
        Command::Kept(With { bench, own }) => kept::run(&bench, &own),
        Command::Differential(options) => differential::run(&options),
    }
}
