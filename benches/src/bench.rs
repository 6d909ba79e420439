//! The options that all benchmarks share: which models to run, and with what.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::Args;

use crate::case::{self, Case};
use crate::measure::{self, Trawl};

const OWN_MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/models");
/// Of our own models, those that take seconds.
pub const TIMED_ROWS: &str = "medium/";
/// Of our own models, one that spills in the budgets of the trials.
pub const SPILLING_ROW: &str = "medium/wide";

#[derive(Args)]
pub struct Bench {
    /// A folder of models, a .cfg file or a .tsv table (by default benches/models), and then the rows to run.
    /// A word that is no row's id stands for all whose ids start with it
    #[arg(value_name = "MODELS|ROW")]
    words: Vec<String>,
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
    /// The threads of each process
    #[arg(long, default_value_t = 2)]
    pub workers: usize,
    /// The budget of each process; a timed run that exceeds it fails. The trials of faults default to small ones
    #[arg(long)]
    pub memory: Option<ByteSize>,
    /// Seeds the kills and the damage
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Bench {
    /// The selected cases. With no word at all, they are `default_rows` of our own models.
    pub fn cases(&self, default_rows: &str) -> Result<Vec<Case>> {
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let (models, rows) = match &words[..] {
            [] => (OWN_MODELS, &[default_rows][..]),
            [path, rows @ ..] if Path::new(path).exists() => (*path, rows),
            rows => (OWN_MODELS, rows),
        };
        let mut cases = case::read(Path::new(models))?;
        let ids: Vec<_> = cases.iter().map(|case| case.id.clone()).collect();
        let names = |word: &str, id: &str| {
            if ids.iter().any(|id| id == word) { id == word } else { id.starts_with(word) }
        };
        for word in rows {
            let is_row = ids.iter().any(|id| names(word, id));
            ensure!(is_row, "{word} is no file, no folder and no row of {models}");
        }
        cases.retain(|case| {
            (rows.is_empty() || rows.iter().any(|word| names(word, &case.id)))
                && !self.without.iter().any(|tag| case.uses(tag))
        });
        cases.iter_mut().filter(|_| self.keep_states).for_each(|case| case.flags += " --keep-states");
        ensure!(!cases.is_empty(), "no model of {models} is selected");
        Ok(cases)
    }

    /// As [`Self::cases`]. Where no answer is known, a run that nothing disturbs gives it.
    pub fn answered_cases(&self, default_rows: &str) -> Result<Vec<Case>> {
        let answered = |case: Case| {
            if case.is_answered() {
                return Ok(case);
            }
            let dir = tempfile::tempdir()?;
            let run = measure::trawl(&mut self.trawl()?.check(&case, dir.path())?, dir.path())?;
            case.answered_by(&run.answer)
        };
        self.cases(default_rows)?.into_iter().map(answered).collect()
    }

    pub fn trawl(&self) -> Result<Trawl> {
        let missing = || format!("cannot find {}; run `cargo build --release`", self.trawl.display());
        let program = self.trawl.canonicalize().with_context(missing)?;
        Ok(Trawl { program, workers: self.workers, memory: self.memory })
    }

    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        let unusable = || format!("cannot make a directory in {}", self.scratch.display());
        let parent = self.scratch.canonicalize().with_context(unusable)?;
        tempfile::Builder::new().prefix("bench-").tempdir_in(parent).with_context(unusable)
    }
}
