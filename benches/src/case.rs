//! A table of models with their known answers, and the comparison of an answer with its row.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Case {
    pub id: String,
    pub module: PathBuf,
    pub config: PathBuf,
    /// In TLC's spelling.
    pub flags: String,
    uses: String,
    verdict: String,
    distinct: Option<u64>,
    depth: Option<u64>,
    trace: Option<usize>,
}

/// What a checker said.
#[derive(Debug, Default)]
pub struct Answer {
    pub verdict: String,
    pub distinct: u64,
    /// `None` if it is not to be judged, as TLC's is not with several workers.
    pub depth: Option<u64>,
    pub trace: Option<usize>,
    pub resumed_at: u64,
    pub reused_states: u64,
    /// Bytes between hosts.
    pub sent: u64,
    pub error: String,
}

pub fn read_table(path: &Path) -> Result<Vec<Case>> {
    let unreadable = || format!("cannot read {}", path.display());
    let path = path.canonicalize().with_context(unreadable)?;
    let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').quoting(false).from_path(&path)?;
    let mut cases: Vec<Case> = reader.deserialize().collect::<Result<_, _>>().with_context(unreadable)?;
    cases.retain(|case| !case.config.as_os_str().is_empty());
    let folder = path.parent().with_context(unreadable)?;
    for case in &mut cases {
        case.module = folder.join(&case.module);
        case.config = folder.join(&case.config);
    }
    Ok(cases)
}

impl Case {
    pub fn uses(&self, tag: &str) -> bool {
        self.uses.split(',').any(|used| used == tag)
    }

    pub fn judge(&self, answer: &Answer) -> Result<()> {
        let Answer { verdict, error, .. } = answer;
        ensure!(*verdict == self.verdict, "{}: expected {}, got {verdict} {error}", self.id, self.verdict);
        let count = |states: Option<usize>| states.map(|states| states as u64);
        for (column, expected, found) in [
            ("distinct", self.distinct, Some(answer.distinct)),
            ("depth", self.depth, answer.depth),
            ("trace", count(self.trace), count(answer.trace)),
        ] {
            if let (Some(expected), Some(found)) = (expected, found) {
                ensure!(expected == found, "{}: expected {column} {expected}, got {found}", self.id);
            }
        }
        Ok(())
    }
}
