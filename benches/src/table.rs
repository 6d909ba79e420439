//! The timing table: one Markdown row for each model, printed as soon as it is measured.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::Args;

use crate::bench::{Bench, TIMED_ROWS};
use crate::case::Case;
use crate::measure::{self, Measurement, Trawl};

#[derive(Args)]
pub struct Options {
    /// Keep each trawl run's files out of the file cache, and give the bytes read and written for a state
    #[arg(long)]
    uncached: bool,
    /// Also run trawl with this budget, and give the slowdown against it
    #[arg(long, value_name = "MEMORY")]
    baseline_memory: Option<ByteSize>,
    /// Also run trawl with this many workers, and give the speed-up against it
    #[arg(long, value_name = "WORKERS", conflicts_with = "tlc")]
    baseline_workers: Option<usize>,
    /// Also run this other build of trawl, and give the speed-up against it
    #[arg(long, value_name = "BINARY", conflicts_with_all = ["tlc", "baseline_workers"])]
    baseline_trawl: Option<PathBuf>,
    /// Run the two builds in turn so many times, and compare the best time of each
    #[arg(long, default_value = "1", requires = "baseline_trawl")]
    rounds: std::num::NonZeroU32,
    /// Also run TLC, as in 'java -XX:+UseParallelGC -cp tla2tools.jar', and give the speed-up
    #[arg(long, value_name = "COMMAND")]
    tlc: Option<String>,
}

#[derive(Default)]
struct Ratios {
    slowdowns: Vec<f64>,
    speedups: Vec<f64>,
}

pub fn run(bench: &Bench, options: &Options) -> Result<()> {
    let cases = bench.cases(TIMED_ROWS)?;
    let mut header = vec!["Model", "States", "Time", "States/s", "Peak memory", "Peak disk", "Disk B/state"];
    if options.uncached {
        header.extend(["Read B/state", "Written B/state"]);
    }
    if options.baseline_memory.is_some() {
        header.extend(["Baseline time", "Slowdown"]);
    }
    if options.baseline_workers.is_some() {
        header.extend(["Other workers' time", "Speed-up"]);
    }
    if options.baseline_trawl.is_some() {
        header.extend(["Best time", "Other build's best", "Speed-up"]);
        if options.uncached {
            header.extend(["Its read B/state", "Its written B/state"]);
        }
    }
    if options.tlc.is_some() {
        header.extend(["TLC time", "TLC memory", "TLC disk", "Speed-up"]);
    }
    println!("| {} |\n|---|{}", header.join(" | "), "---:|".repeat(header.len() - 1));
    let mut ratios = Ratios::default();
    let mut failed = 0;
    for case in &cases {
        match row(bench, options, case, &mut ratios) {
            Ok(cells) => println!("| {} | {} |", case.id, cells.join(" | ")),
            Err(error) => {
                println!("| {} | failed |", case.id);
                eprintln!("{error:#}");
                failed += 1;
            }
        }
    }
    ensure!(failed == 0, "{failed} of {} rows failed, so there is no mean", cases.len());
    let unanswered: Vec<_> = cases.iter().filter(|case| !case.is_answered()).map(|case| &*case.id).collect();
    if !unanswered.is_empty() {
        println!("\nNo count was known beforehand for: {}", unanswered.join(", "));
    }
    for (name, ratios) in [("slowdown", ratios.slowdowns), ("speed-up", ratios.speedups)] {
        if !ratios.is_empty() {
            let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            println!("\nGeometric mean of the {name}, {} workers: {mean:.2}", bench.workers);
        }
    }
    Ok(())
}

fn row(bench: &Bench, options: &Options, case: &Case, ratios: &mut Ratios) -> Result<Vec<String>> {
    let trawl = bench.trawl()?;
    let ours = time_trawl(bench, options, &trawl, case)?;
    let case = &case.answered_by(&ours.answer)?;
    let time = |trawl: &Trawl| time_trawl(bench, options, trawl, case);
    let states = ours.answer.distinct as f64;
    let mut cells = vec![
        ours.answer.distinct.to_string(),
        seconds(&ours),
        format!("{:.0}", states / ours.seconds),
        size(ours.peak_memory),
        size(ours.peak_disk),
        format!("{:.1}", ours.peak_disk as f64 / states.max(1.0)),
    ];
    if options.uncached {
        cells.extend(traffic(&ours));
    }
    if options.baseline_memory.is_some() {
        let baseline = time(&Trawl { memory: options.baseline_memory, ..trawl.clone() })?;
        let slowdown = ours.seconds / baseline.seconds;
        cells.extend([seconds(&baseline), format!("{slowdown:.2}")]);
        ratios.slowdowns.push(slowdown);
    }
    if let Some(workers) = options.baseline_workers {
        let baseline = time(&Trawl { workers, ..trawl.clone() })?;
        let speedup = baseline.seconds / ours.seconds;
        cells.extend([seconds(&baseline), format!("{speedup:.2}")]);
        ratios.speedups.push(speedup);
    }
    if let Some(program) = &options.baseline_trawl {
        let other = Trawl { program: program.canonicalize()?, ..trawl.clone() };
        let (mut best, mut others_best, mut others_traffic) = (ours.seconds, f64::INFINITY, None);
        for round in 0..options.rounds.get() {
            if round > 0 {
                best = best.min(time(&trawl)?.seconds);
            }
            let run = time(&other)?;
            (others_best, others_traffic) = (others_best.min(run.seconds), Some(traffic(&run)));
        }
        cells.extend([
            format!("{best:.2} s"),
            format!("{others_best:.2} s"),
            format!("{:.2}", others_best / best),
        ]);
        cells.extend(others_traffic.filter(|_| options.uncached).into_iter().flatten());
        ratios.speedups.push(others_best / best);
    }
    if let Some(java) = &options.tlc {
        let tlc = measure::tlc(java, case, bench.scratch()?.path(), bench.workers)?;
        case.judge(&tlc.answer).map_err(|error| error.context("TLC"))?;
        let speedup = tlc.seconds / ours.seconds;
        cells.extend([seconds(&tlc), size(tlc.peak_memory), size(tlc.peak_disk), format!("{speedup:.1}")]);
        ratios.speedups.push(speedup);
    }
    Ok(cells)
}

fn time_trawl(bench: &Bench, options: &Options, trawl: &Trawl, case: &Case) -> Result<Measurement> {
    let dir = bench.scratch()?;
    let measure = if options.uncached { measure::trawl_uncached } else { measure::trawl };
    let run = measure(&mut trawl.check(case, dir.path())?, dir.path())?;
    case.judge(&run.answer)?;
    if let Some(memory) = trawl.memory {
        let peak = size(run.peak_memory);
        ensure!(run.peak_memory <= memory.as_u64(), "{}: used {peak} of a budget of {memory}", case.id);
    }
    Ok(run)
}

/// Bytes read and written for each state.
fn traffic(run: &Measurement) -> [String; 2] {
    let each = |bytes: u64| format!("{:.1}", bytes as f64 / run.answer.distinct.max(1) as f64);
    run.traffic.map(|(read, written)| [each(read), each(written)]).unwrap_or_default()
}

fn seconds(run: &Measurement) -> String {
    format!("{:.2} s", run.seconds)
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).to_string()
}
