//! A stored run, read from its directory or from the one file that it was exported to.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trawl_eval::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::guided::Guided;
use crate::session::{Session, on_large_stack};
use crate::store::{self, MODEL, RESULT, StoredModel, StoredResult};
use crate::{Graph, Kind, Options, Problem, Replay, Report, Request, Result, graph, state_json};

/// An export is the line `trawl-export VERSION CHECKSUM`, and then JSON.
const EXPORT: &str = "trawl-export";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Saved {
    model: StoredModel,
    result: Option<StoredResult>,
    #[serde(skip)]
    origin: PathBuf,
}

/// An expression's value, or its error, at each step of a trace.
pub struct Column {
    pub name: String,
    pub values: Vec<Result<Value>>,
}

impl Saved {
    /// Opens a run directory, even one in use, or an exported file.
    pub fn open(path: &Path) -> Result<Self> {
        let origin = path.into();
        if path.is_file() {
            return Ok(Self { origin, ..Self::import(path)? });
        }
        let model: StoredModel = store::get(path, MODEL)?.ok_or_else(|| store::no_run(path))?;
        let mut result: Option<StoredResult> = store::get(path, RESULT)?;
        if let Some(StoredResult { report, .. }) = &mut result {
            (report.dir, report.outdated) = (Some(path.into()), model.outdated(path));
        }
        Ok(Self { model, result, origin })
    }

    /// Whether [`Self::open`] is the way to read `path`.
    fn is_at(path: &Path) -> bool {
        let mut start = [0; EXPORT.len()];
        let read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
        path.is_dir() || (read.is_ok() && start == EXPORT.as_bytes())
    }

    fn import(path: &Path) -> Result<Self> {
        let refuse = |kind, why| Err(Problem::new(kind, format!("{} {why}", path.display())));
        if !Self::is_at(path) {
            return refuse(Kind::Usage, "is neither a run directory nor a file from `trawl export`");
        }
        let text = fs::read_to_string(path).map_err(|cause| Problem::io("read", path, cause))?;
        let (head, body) = text.split_once('\n').unwrap_or_default();
        if head.split(' ').nth(1).and_then(|word| word.parse::<u32>().ok()) > Some(VERSION) {
            return refuse(Kind::Storage, "is from a newer trawl; use that to read it");
        }
        if head.trim_end() != Self::head(body) {
            return refuse(Kind::Storage, "is damaged: it fails its checksum");
        }
        let mut saved: Self = store::decode(body.as_bytes(), path)?;
        // The permission was given on another machine, by someone else.
        saved.model.request.allow_exec = false;
        Ok(saved)
    }

    fn head(body: &str) -> String {
        format!("{EXPORT} {VERSION} {:016x}", xxh3_64(body.as_bytes()))
    }

    /// Writes the result and the model's sources as one file.
    pub fn export(&self, path: &Path) -> Result<()> {
        self.report()?;
        let body = serde_json::to_string(self).map_err(|cause| Problem::io("write", path, cause))?;
        fs::write(path, format!("{}\n{body}", Self::head(&body)))
            .map_err(|cause| Problem::io("write", path, cause))
    }

    pub fn request(&self) -> &Request {
        &self.model.request
    }

    /// The model's files, as they were checked.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.model.files.iter().map(|file| (file.path.as_path(), file.bytes.as_slice()))
    }

    /// The result, or an error if the run has none yet.
    pub fn report(&self) -> Result<&Report> {
        Ok(&self.result()?.report)
    }

    fn result(&self) -> Result<&StoredResult> {
        self.result.as_ref().ok_or_else(|| {
            let dir = self.origin.display();
            Problem::usage(format!("the run in {dir} has not finished"))
                .with_help(format!("see `trawl status {dir}`"))
        })
    }

    /// The result, or an error if it has no trace.
    pub fn counterexample(&self) -> Result<&Report> {
        let report = self.report()?;
        if report.trace.steps.is_empty() {
            let (dir, verdict) = (self.origin.display(), report.verdict().name());
            return Err(Problem::usage(format!("the run in {dir} has no trace; its verdict is `{verdict}`")));
        }
        Ok(report)
    }

    /// The trace, as a path for another check to follow.
    fn replay(&self) -> Result<Replay> {
        let report = self.counterexample()?;
        let states =
            (0..).map_while(|step| report.variables_at(step)).map(|state| state_json(&state)).collect();
        Ok(Replay { states, open_ended: false })
    }

    /// The state graph, found anew, unless it has more than `most` states or the search has effects.
    pub fn graph(&self, most: usize, options: &Options) -> Result<Option<Graph>> {
        on_large_stack(|| {
            let session = Session::reload(&self.model, &[], options)?;
            let settings = session.settings(options);
            let model = session.compile(settings.clone())?;
            if model.has_effects() {
                return Ok(None);
            }
            Ok(graph::explore(&model, &Guided::new(&session, &model, settings.memory, options)?, most))
        })
    }

    /// Evaluates expressions at each step of the trace. Each is `Name == e` or bare, and may use
    /// the earlier ones. A prime reads the next state; the last state is followed by itself, or by its loop.
    pub fn evaluate(&self, expressions: &[String], options: &Options) -> Result<Vec<Column>> {
        let trace = trawl_explore::Trace::from(&self.result()?.trace);
        on_large_stack(|| {
            let session = Session::reload(&self.model, expressions, options)?;
            let model = session.compile(session.settings(options))?;
            let column = |&def: &trawl_model::DefId| {
                let at =
                    |step| model.evaluate(def, Some((&trace, step))).map_err(|fault| session.problem(&fault));
                Column {
                    name: session.program[def].name.clone(),
                    values: (0..trace.steps.len()).map(at).collect(),
                }
            };
            Ok(session.expressions.iter().map(column).collect())
        })
    }
}

impl Replay {
    /// The trace in a run directory, an export, the JSON of a check, or TLC's `-dumpTrace json`.
    pub fn read(path: &Path) -> Result<Self> {
        if Saved::is_at(path) {
            return Saved::open(path)?.replay();
        }
        let refuse =
            |why: String| Problem::usage(format!("cannot read a trace from {}: {why}", path.display()));
        let text = fs::read_to_string(path).map_err(|cause| refuse(cause.to_string()))?;
        let json: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| refuse(cause.to_string()))?;
        let ours = json["trace"].as_array().map(|steps| steps.iter().map(|step| &step["state"]).collect());
        let tlcs = json["counterexample"]["state"].as_array().map(|pairs| {
            let mut pairs: Vec<_> = pairs.iter().collect();
            pairs.sort_by_key(|pair| pair[0].as_u64());
            pairs.into_iter().map(|pair| &pair[1]).collect::<Vec<_>>()
        });
        let states =
            ours.or(tlcs).and_then(|states| states.iter().map(|state| state.as_object().cloned()).collect());
        let states = states.filter(|states: &Vec<_>| !states.is_empty());
        Ok(Self { states: states.ok_or_else(|| refuse("it lists no states".into()))?, open_ended: false })
    }
}
