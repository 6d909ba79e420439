//! A stored run, read from its directory, from the one file that it was exported to, or from its JSON.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use trawl_explore::RunDir;
use trawl_value::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::copy::ModelCopy;
use crate::format::{Export, Stores};
use crate::graph::{self, Graph};
use crate::guided::Guided;
use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::report::{Report, RunResult};
use crate::request::{Replay, Request};
use crate::session::Session;
use crate::setup::Setup;
use crate::stack::on_large_stack;
use crate::state::state_json;
use crate::store::{self, ERROR, MODEL, RESULT};
use crate::verdict::Kind;
use crate::{printed, runs, trace_json};

/// An export is the line `trawl-export VERSION CHECKSUM`, and then JSON.
const EXPORT: &str = "trawl-export";
const VERSION: u32 = 2;

/// More than any trace that trawl writes, and little enough for the stack.
const DEEPEST_JSON: usize = 2000;

/// A stored run.
pub struct Saved {
    model: ModelCopy,
    result: Option<RunResult>,
    origin: PathBuf,
}

/// An expression's value, or its error, at each step of a trace.
pub struct Column {
    /// The expression's name, or its text.
    pub name: String,
    /// One for each step.
    pub values: Vec<Result<Value>>,
}

impl Saved {
    /// Opens a run directory, even one in use, an exported file, or what `--json` printed.
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            return if Self::is_at(path) { Self::import(path) } else { Self::printed(path) };
        }
        let (model, finished) = (store::model_in(path)?, RESULT.get(path)?);
        let resumable = finished.is_none();
        let mut result = if resumable { ERROR.get(path)? } else { finished };
        if let Some(RunResult { report, .. }) = &mut result {
            (report.dir, report.outdated, report.resumable) =
                (Some(path.into()), model.outdated(path), resumable);
        }
        Ok(Self::new(model, result, path))
    }

    pub(crate) fn new(model: ModelCopy, mut result: Option<RunResult>, origin: &Path) -> Self {
        if let Some(RunResult { report, .. }) = &mut result {
            report.setup.get_or_insert_with(|| Setup::of(&model));
        }
        Self { model, result, origin: origin.into() }
    }

    fn printed(path: &Path) -> Result<Self> {
        let refuse = |why: String| {
            Problem::usage(format!(
                "{} is neither a run directory, an export nor the JSON of a check: {why}",
                path.display()
            ))
        };
        let json = read_json(path).map_err(refuse)?;
        if let Some(dir) = printed::own_dir(&json) {
            return Self::open(dir);
        }
        let read = on_large_stack(|| Ok(printed::read(&json)))?;
        let (model, result) = read.ok_or_else(|| refuse("it has no verdict and trace".into()))?;
        Ok(Self::new(model, Some(result), path))
    }

    /// Whether the trace is known only from JSON, in which sets look like sequences and model values like strings.
    pub fn is_approximate(&self) -> bool {
        self.result
            .as_ref()
            .is_some_and(|result| result.raw_trace.steps.len() < result.report.trace.steps.len())
    }

    /// Makes the report be about one of its [`Report::groups`], if it has so many.
    pub fn select_group(&mut self, index: usize) {
        if let Some(result) = &mut self.result
            && let Some(group) = result.report.groups.get(index).cloned()
        {
            result.adopt(&group);
        }
    }

    /// Stores the result as a finished run in `dir`, in place of whatever run is there.
    pub fn keep_in(&self, dir: &Path) -> Result<()> {
        let (result, open) = (self.result()?, RunDir::open(dir)?);
        runs::keep_out_of_git(dir);
        runs::clear(&open)?;
        MODEL.put(&open, &self.model)?;
        RESULT.put(&open, result)
    }

    /// What is checked.
    pub fn setup(&self) -> Setup {
        self.report().ok().and_then(|report| report.setup.clone()).unwrap_or_else(|| Setup::of(&self.model))
    }

    /// Whether [`Self::open`] is the way to read `path`.
    fn is_at(path: &Path) -> bool {
        let mut start = [0; EXPORT.len()];
        let read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
        path.is_dir() || (read.is_ok() && start == EXPORT.as_bytes())
    }

    fn import(path: &Path) -> Result<Self> {
        let refuse = |kind, why| Err(Problem::new(kind, format!("{} {why}", path.display())));
        let text = fs::read_to_string(path).map_err(|cause| Problem::io("read", path, cause))?;
        let (head, body) = text.split_once('\n').unwrap_or_default();
        let version = head.split(' ').nth(1).and_then(|word| word.parse().ok()).unwrap_or(VERSION);
        if version > VERSION {
            return refuse(Kind::Storage, "is from a newer trawl; use that to read it");
        }
        if head.trim_end() != Self::head(version, body) {
            return refuse(Kind::Storage, "is damaged: it fails its checksum");
        }
        let Export { model, result } = store::decode(body.as_bytes(), path)?;
        let mut model: ModelCopy = model.open();
        // The permission was given on another machine, by someone else.
        model.request.allow_exec = false;
        Ok(Self::new(model, Some(result.open()), path))
    }

    fn head(version: u32, body: &str) -> String {
        format!("{EXPORT} {version} {:016x}", xxh3_64(body.as_bytes()))
    }

    /// Writes the result and the model's sources as one file.
    pub fn export(&self, path: &Path) -> Result<()> {
        let export = Export { model: Stores::store(&self.model), result: Stores::store(self.result()?) };
        let body = serde_json::to_string(&export).map_err(|cause| Problem::io("write", path, cause))?;
        fs::write(path, format!("{}\n{body}", Self::head(VERSION, &body)))
            .map_err(|cause| Problem::io("write", path, cause))
    }

    /// What was checked.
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

    fn result(&self) -> Result<&RunResult> {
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
            let model = session.compile(session.settings(options))?;
            if model.has_effects() {
                return Ok(None);
            }
            Ok(graph::explore(&model, &Guided::new(&session, &model, options)?, most))
        })
    }

    /// Evaluates expressions at each step of the trace. Each is `Name == e` or bare, and may use
    /// the earlier ones. A prime reads the next state; the last state is followed by itself, or by its loop.
    pub fn evaluate(&self, expressions: &[String], options: &Options) -> Result<Vec<Column>> {
        let trace = &self.result()?.raw_trace;
        if self.is_approximate() {
            let text = format!("nothing can be evaluated on the trace in {}", self.origin.display());
            let help = "its model must be at hand as it was, with no effects; `trawl export` writes a file that stands alone";
            return Err(Problem::usage(text).with_help(help));
        }
        on_large_stack(|| {
            let session = Session::reload(&self.model, expressions, options)?;
            let model = session.compile(session.settings(options))?;
            let column = |&def: &trawl_model::DefId| {
                let at =
                    |step| model.evaluate(def, Some((trace, step))).map_err(|fault| session.problem(&fault));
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
    /// The trace in a run directory, an export, the JSON of a check, ITF, or TLC's `-dumpTrace json`.
    pub fn read(path: &Path) -> Result<Self> {
        if Saved::is_at(path) {
            return Saved::open(path)?.replay();
        }
        let refuse =
            |why: String| Problem::usage(format!("cannot read a trace from {}: {why}", path.display()));
        let json = read_json(path).map_err(refuse)?;
        let states = trace_json::states_in(&json);
        Ok(Self { states: states.ok_or_else(|| refuse("it lists no states".into()))?, open_ended: false })
    }
}

fn read_json(path: &Path) -> std::result::Result<serde_json::Value, String> {
    let text = fs::read_to_string(path).map_err(|cause| cause.to_string())?;
    if nesting(&text) > DEEPEST_JSON {
        return Err(format!("it nests more than {DEEPEST_JSON} deep"));
    }
    let mut reader = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    reader.disable_recursion_limit();
    let json = serde_json::Value::deserialize(&mut reader).and_then(|json| reader.end().map(|()| json));
    json.map_err(|cause| cause.to_string())
}

/// How deeply the arrays and objects of a JSON text nest.
fn nesting(json: &str) -> usize {
    let (mut bytes, mut is_quoted, mut depth, mut deepest) = (json.bytes(), false, 0usize, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !is_quoted => depth += 1,
            b']' | b'}' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
