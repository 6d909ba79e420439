//! Models with what is known of their answers, and the comparison of an answer with that.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use walkdir::WalkDir;

#[derive(Clone, Default, Deserialize)]
pub struct Case {
    pub id: String,
    pub module: PathBuf,
    pub config: PathBuf,
    /// In TLC's spelling.
    pub flags: String,
    uses: String,
    verdict: Option<String>,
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

/// The rows of a table or of a folder's `models.tsv`, or else the configurations at or under `path`.
pub fn read(path: &Path) -> Result<Vec<Case>> {
    let path = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
    if path.join("models.tsv").exists() {
        read_table(&path.join("models.tsv"))
    } else if path.is_dir() || has_extension(&path, "cfg") {
        find_configurations(&path)
    } else {
        read_table(&path)
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}

fn find_configurations(root: &Path) -> Result<Vec<Case>> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let base = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
    let mut cases = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let config = entry?.into_path();
        if has_extension(&config, "cfg") {
            let id = config.strip_prefix(base)?.with_extension("").display().to_string();
            match module_of(&config) {
                Some(module) => cases.push(Case { id, module, config, ..Case::default() }),
                None => eprintln!("{id} is left out: no spec beside it has a name that starts its own"),
            }
        }
    }
    Ok(cases)
}

/// The spec whose name is the longest start of the configuration's.
fn module_of(config: &Path) -> Option<PathBuf> {
    let name = config.file_stem()?.to_str()?;
    let starts = (1..=name.len()).rev().filter_map(|length| name.get(..length));
    starts.map(|start| config.with_file_name(format!("{start}.tla"))).find(|module| module.exists())
}

fn read_table(path: &Path) -> Result<Vec<Case>> {
    let unreadable = || format!("cannot read {} as a table of models", path.display());
    let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').quoting(false).from_path(path)?;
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

    /// Whether a run that lost states could be told from a right one.
    pub fn is_answered(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict != "ok" || self.distinct.is_some())
    }

    /// The case that other runs must answer as this one did.
    pub fn answered_by(&self, answer: &Answer) -> Result<Self> {
        self.judge(answer)?;
        if self.is_answered() {
            return Ok(self.clone());
        }
        // The counts at a violation vary from run to run, and so does the length of a lasso.
        let is_complete = answer.verdict == "ok";
        Ok(Self {
            verdict: Some(answer.verdict.clone()),
            distinct: Some(answer.distinct).filter(|_| is_complete),
            trace: answer.trace.filter(|_| answer.verdict != "property"),
            ..self.clone()
        })
    }

    pub fn judge(&self, answer: &Answer) -> Result<()> {
        let Answer { verdict, error, .. } = answer;
        let (is_right, expected) = match &self.verdict {
            Some(expected) => (verdict == expected, expected.as_str()),
            None => (!["error", "stopped"].contains(&verdict.as_str()), "a verdict"),
        };
        ensure!(is_right, "{}: expected {expected}, got {verdict} {error}", self.id);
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
