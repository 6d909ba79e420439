//! Compares trawl with TLC, and its engines with each other, on generated specs and expressions.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;
use trawl_specgen as specs;

const ENGINES: [&str; 4] = ["plain", "optimised", "native", "native-at-once"];
/// Expressions in one module, so that Java starts once for them.
const BATCH: u64 = 100;
const REFUSED: &str = "specs that only TLC refuses";
/// About one spec in 250 is beyond TLC. Many more would mean that errors are being lost.
const SPECS_PER_REFUSAL: u64 = 50;

#[derive(Args)]
pub struct Options {
    /// TLC's class path, with the CommunityModules
    class_path: String,
    /// The seed of the first case; the others count up from it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many constant expressions
    #[arg(long, default_value_t = 1500)]
    expressions: u64,
    /// How many specs with safety properties
    #[arg(long, default_value_t = 500)]
    specs: u64,
    /// How many specs with fairness and a temporal property
    #[arg(long, default_value_t = 0)]
    temporal: u64,
    /// How many specs in the style of distributed protocols
    #[arg(long, default_value_t = 100)]
    protocols: u64,
    /// Where each case goes, and TLC's output for it, which a later run reuses
    #[arg(long, default_value = "target/differential")]
    dir: PathBuf,
    /// Write the cases and stop
    #[arg(long)]
    write_only: bool,
    /// The binary to run
    #[arg(long, default_value = "target/release/trawl")]
    trawl: PathBuf,
}

/// What must agree, read from TLC's console format.
#[derive(Debug, PartialEq)]
enum Verdict {
    Passed {
        generated: u64,
        distinct: u64,
        depth: u64,
    },
    /// A lasso has no set length, so `trace` is 0 for one.
    Violated {
        exit: i32,
        trace: usize,
    },
    Failed,
}

pub fn run(options: &Options) -> Result<()> {
    fs::create_dir_all(&options.dir).with_context(|| format!("cannot make {}", options.dir.display()))?;
    let seeds = |count| options.seed..options.seed + count;
    let mut tally = BTreeMap::<String, u64>::new();
    let mut disagreements = 0;
    let mut judge = |case: &str, outcome: &str, expected: String, found: Vec<String>| {
        *tally.entry(outcome.to_owned()).or_default() += 1;
        if found.iter().any(|answer| *answer != expected) {
            disagreements += 1;
            println!("{case}\n  TLC: {expected}");
            let alike = found.iter().all(|answer| *answer == found[0]);
            let engines = if alike { &["trawl"] } else { &ENGINES[..] };
            engines.iter().zip(found).for_each(|(engine, answer)| println!("  {engine}: {answer}"));
        }
    };
    for first in seeds(options.expressions).step_by(BATCH as usize) {
        let batch: Vec<_> =
            (first..seeds(options.expressions).end.min(first + BATCH)).map(specs::constant).collect();
        let name = format!("Constants{first}");
        let Some((tlc, engines)) = options.outputs(&name, &specs::constants(&name, &batch))? else {
            continue;
        };
        ensure!(exit(&tlc) == Some(0), "TLC did not finish {name}; see {name}.tlc");
        for (at, constant) in batch.iter().enumerate() {
            let specs::Constant { text: expression, mistyped } = constant;
            // Both put off some work, but not the same, so only one may come upon an operand of the wrong type.
            let one_sided = *mistyped && value(&tlc, at).is_some() != value(&engines[0], at).is_some();
            let answer =
                |output: &String| value(output, at).map_or("an error".to_owned(), |value| value.to_string());
            let (outcome, oracle) = match value(&tlc, at) {
                Some(_) if one_sided => ("ill-typed expressions that only trawl rejects", &engines[0]),
                None if one_sided => ("ill-typed expressions that only TLC rejects", &engines[0]),
                None if constant.may_overflow() && value(&engines[0], at).is_some() => {
                    ("expressions that overflow in TLC", &engines[0])
                }
                Some(_) => ("expressions with a value", &tlc),
                None => ("expressions that fail", &tlc),
            };
            let case = format!("{name} @{at}: {expression}");
            judge(&case, outcome, answer(oracle), engines.iter().map(answer).collect());
        }
    }
    let kinds = [("Safety", options.specs), ("Temporal", options.temporal), ("Protocol", options.protocols)];
    for (kind, count) in kinds {
        for seed in seeds(count) {
            let name = format!("{kind}{seed}");
            let files = match kind {
                "Protocol" => specs::protocol(&name, seed).files,
                _ => specs::spec(&name, seed, kind == "Temporal"),
            };
            let Some((tlc, engines)) = options.outputs(&name, &files)? else { continue };
            ensure!(!matches!(exit(&tlc), None | Some(150)), "TLC did not check {name}; see {name}.tlc");
            let answer = |output: &String| format!("{:?}", verdict(output));
            let outcome = format!("{kind} specs with exit {}", exit(&tlc).unwrap_or_default());
            // TLC fails on an overflow, and on a disjunct of a guard that does not need it.
            let is_refused = verdict(&tlc) == Some(Verdict::Failed)
                && verdict(&engines[0]).is_some_and(|own| own != Verdict::Failed);
            let (outcome, oracle) = if is_refused { (REFUSED, &engines[0]) } else { (&*outcome, &tlc) };
            judge(&name, outcome, answer(oracle), engines.iter().map(answer).collect());
        }
    }
    tally.iter().for_each(|(outcome, count)| println!("{count:6} {outcome}"));
    ensure!(disagreements == 0, "{disagreements} cases disagree");
    let refused = tally.get(REFUSED).copied().unwrap_or(0);
    ensure!(refused <= 1 + options.specs / SPECS_PER_REFUSAL, "only TLC refuses {refused} specs");
    Ok(())
}

impl Options {
    /// TLC's output for a case and each engine's, unless cases are only written.
    fn outputs(&self, name: &str, files: &specs::Files) -> Result<Option<(String, Vec<String>)>> {
        let (file, kept) = (self.dir.join(format!("{name}.tla")), self.dir.join(format!("{name}.tlc")));
        for (path, text) in [(&file, &files.module), (&file.with_extension("cfg"), &files.config)] {
            if kept.exists() && fs::read_to_string(path).ok().as_ref() != Some(text) {
                fs::remove_file(&kept)?;
            }
            fs::write(path, text)?;
        }
        if self.write_only {
            return Ok(None);
        }
        if !kept.exists() {
            fs::write(
                &kept,
                check(Command::new("java").args(["-XX:+UseParallelGC", "-cp", &self.class_path]), &file)?,
            )?;
        }
        let trawl = |engine| check(Command::new(&self.trawl).env("TRAWL_ENGINE", engine).arg("java"), &file);
        Ok(Some((fs::read_to_string(kept)?, ENGINES.into_iter().map(trawl).collect::<Result<_>>()?)))
    }
}

/// The console output, and then a line with the exit status.
fn check(java: &mut Command, file: &Path) -> Result<String> {
    let states = tempfile::tempdir()?;
    java.args(["tlc2.TLC", "-noGenerateSpecTE", "-metadir"]).arg(states.path()).arg(file);
    let output = java.output().with_context(|| format!("cannot start {}", java.get_program().display()))?;
    Ok(format!("{}\nexit {}\n", String::from_utf8_lossy(&output.stdout), output.status.code().unwrap_or(-1)))
}

fn exit(output: &str) -> Option<i32> {
    output.lines().next_back()?.strip_prefix("exit ")?.parse().ok().filter(|&status| status >= 0)
}

/// The fields are sorted, as TLC writes them in the order of the source.
fn value(output: &str, at: usize) -> Option<Value> {
    let prefix = format!("\"@{at} ");
    let line: String = serde_json::from_str(output.lines().find(|line| line.starts_with(&prefix))?).ok()?;
    let mut value: Value = serde_json::from_str(line.split_once(' ')?.1).ok()?;
    value.sort_all_objects();
    Some(value)
}

/// `None` for a crash.
fn verdict(output: &str) -> Option<Verdict> {
    let numbers = |phrase: &str| -> Option<Vec<u64>> {
        let line = output.lines().rfind(|line| line.contains(phrase) && !line.starts_with("Progress"))?;
        Some(line.split([' ', '.']).filter_map(|word| word.parse().ok()).collect())
    };
    Some(match exit(output)? {
        0 => {
            let (counts, depth) = (numbers(" states generated, ")?, numbers("The depth of the complete")?);
            Verdict::Passed { generated: *counts.first()?, distinct: *counts.get(1)?, depth: *depth.first()? }
        }
        exit @ 11..=13 if output.contains("constitutes a counter-example") => {
            Verdict::Violated { exit, trace: 0 }
        }
        exit @ 11..=13 => Verdict::Violated {
            exit,
            trace: output.lines().filter(|line| line.starts_with("State ")).count(),
        },
        14 | 75..=77 | 151 | 255 => Verdict::Failed,
        _ => return None,
    })
}
