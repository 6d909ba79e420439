//! The checks that an editor has asked for: at most one at a time for each model, and its last result.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::thread;

use crossbeam_channel::Sender;
use lsp_server::{RequestId, ResponseError};
use serde_json::{Value, json};

use crate::client::{Client, refusal, unique};
use crate::diagnostics::inputs;
use crate::job::{Event, Job};
use crate::model::{Mode, Model, ON_SAVE, ask};
use crate::outcome::{self, Outcome, Snapshot};
use crate::text::{path_of, uri_of};
use crate::workspace::Workspace;

pub const PREFIX: &str = "trawl.server.";
pub const COMMANDS: [&str; 7] = ["check", "simulate", "resume", "stop", "writeConfig", "report", "results"];

pub struct Running {
    job: Job,
    mode: Mode,
    snapshot: Snapshot,
    /// Names its progress, and the request that creates that.
    token: String,
    shows_progress: bool,
    /// What to start once it has ended.
    next: Option<Mode>,
    pub progress: String,
}

#[derive(Default)]
pub struct State {
    pub running: Option<Running>,
    pub outcome: Option<Outcome>,
    /// Whether a stopped run holds a checkpoint.
    pub is_resumable: bool,
}

pub struct Checks {
    pub program: PathBuf,
    pub client: Client,
    pub events: Sender<(Model, Event)>,
    pub models: BTreeMap<Model, State>,
}

impl Checks {
    /// Answers `workspace/executeCommand`, from another thread if that takes a process.
    pub fn execute(
        &mut self,
        workspace: &Workspace,
        id: &RequestId,
        params: &Value,
    ) -> Result<(), ResponseError> {
        let name = params["command"].as_str().and_then(|name| name.strip_prefix(PREFIX));
        let name =
            name.filter(|name| COMMANDS.contains(name)).ok_or_else(|| refusal("there is no such command"))?;
        let (file, program) = (&params["arguments"][0], self.program.clone());
        let model = path_of(file).and_then(|path| Model::of(workspace, &path));
        if name == "stop" {
            self.stop(|running, _| file.is_null() || model.as_ref() == Some(running));
            self.client.respond(id.clone(), Ok(Value::Null));
            return Ok(());
        }
        if !workspace.settings.trusted && name != "results" {
            return Err(refusal("trawl runs nothing in a workspace that is not trusted"));
        }
        let model = model.ok_or_else(|| refusal("name a .tla file, or a .cfg file beside its spec"))?;
        let work: Box<dyn FnOnce() -> Result<Value, String> + Send> = match name {
            "writeConfig" => {
                let mut command = model.command(&program, "init");
                command.args(model.arguments(workspace));
                Box::new(move || ask(command).map(|_| uri_of(&model.config).into()))
            }
            "report" => {
                let dir = params["arguments"][1].as_str().map(str::to_owned);
                Box::new(move || model.report(&program, dir.as_deref()))
            }
            "results" => {
                let is_edited = unsaved(workspace, &snapshot(workspace, &model)).is_some();
                Box::new(move || {
                    let result = |run: &Value| outcome::result(&model, mode_of(run), run, is_edited);
                    Ok(model.runs(&program)?.iter().map(result).collect())
                })
            }
            _ => {
                let mode = match name {
                    "simulate" => Mode::Simulate,
                    "resume" => Mode::Resume,
                    _ => Mode::Check,
                };
                self.start(workspace, &model, mode)?;
                self.client.respond(id.clone(), Ok(Value::Null));
                return Ok(());
            }
        };
        let (client, id) = (self.client.clone(), id.clone());
        thread::spawn(move || {
            client.respond(id, work().map_err(refusal));
            client.refresh_lenses();
        });
        Ok(())
    }

    fn start(&mut self, workspace: &Workspace, model: &Model, mode: Mode) -> Result<(), ResponseError> {
        let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        if workspace.document(&model.config).is_none() {
            let data = Some(json!({"missingConfig": uri_of(&model.config)}));
            return Err(ResponseError { data, ..refusal(format!("there is no {}", name(&model.config))) });
        }
        workspace.forget_disk();
        let snapshot = snapshot(workspace, model);
        if let Some(path) = unsaved(workspace, &snapshot) {
            return Err(refusal(format!("save {} first: a check reads the files on disk", name(path))));
        }
        let state = self.models.entry(model.clone()).or_default();
        if let Some(running) = &mut state.running {
            // Saving a file never ends a check that the user asked for.
            if mode != Mode::Save || running.mode == Mode::Save && running.next.is_none() {
                running.next = Some(mode);
                running.job.stop();
            }
            return Ok(());
        }
        let job =
            Job::start(model.search(&self.program, workspace, mode), model.clone(), self.events.clone());
        let job = job.map_err(|error| refusal(format!("cannot start the check: {error}")))?;
        let (token, progress) = (unique("check"), "Starting".to_owned());
        if self.client.shows_progress {
            self.client.request(token.clone(), "window/workDoneProgress/create", json!({"token": token}));
        }
        self.client.notify(
            "trawl/progress",
            model.describe(json!({"mode": mode, "text": progress, "figures": null})),
        );
        state.running =
            Some(Running { job, mode, snapshot, token, shows_progress: false, next: None, progress });
        state.outcome = None;
        self.client.refresh_lenses();
        Ok(())
    }

    /// Stops each check of which `is_meant` holds, given its model and its token.
    pub fn stop(&mut self, is_meant: impl Fn(&Model, &str) -> bool) {
        for (model, state) in &mut self.models {
            if let Some(running) = state.running.as_mut().filter(|running| is_meant(model, &running.token)) {
                running.next = None;
                running.job.stop();
            }
        }
    }

    pub fn is_running(&self) -> bool {
        self.models.values().any(|state| state.running.is_some())
    }

    /// The client has made a place for this progress.
    pub fn begin_progress(&mut self, id: &RequestId) {
        for (model, state) in &mut self.models {
            if let Some(running) =
                state.running.as_mut().filter(|running| *id == running.token.clone().into())
            {
                running.shows_progress = true;
                let title = format!("Checking {}", model.config.file_stem().unwrap_or_default().display());
                running.show(&self.client, json!({"kind": "begin", "title": title, "cancellable": true}));
            }
        }
    }

    /// Checks each model that a saved file is known to be part of.
    pub fn saved(&mut self, workspace: &Workspace, file: &Path) {
        if !workspace.settings.trusted || !workspace.settings.check_on_save {
            return;
        }
        let own = Model::of(workspace, file);
        let is_other = |model: &&Model| {
            own.as_ref() != Some(model)
                && (model.config == file || inputs(workspace, &model.spec).contains(file))
        };
        let others: Vec<_> = self.models.keys().filter(is_other).cloned().collect();
        for model in own.iter().chain(&others).filter(|model| model.config.is_file()) {
            if let Err(error) = self.start(workspace, model, Mode::Save) {
                self.client.notify("window/logMessage", json!({"type": 2, "message": error.message}));
            }
        }
    }

    /// Learns in the background whether an earlier session left a run to resume. Listing runs evaluates nothing.
    pub fn discover(&mut self, model: Model) {
        if !self.models.contains_key(&model) && model.folder().join(".trawl").is_dir() {
            let (program, events, model) = (self.program.clone(), self.events.clone(), model.clone());
            thread::spawn(move || {
                events.send((model.clone(), Event::Listed(model.runs(&program).unwrap_or_default()))).is_ok()
            });
        }
        self.models.entry(model).or_default();
    }

    pub fn hear(&mut self, workspace: &Workspace, model: &Model, event: Event) -> Option<()> {
        let state = self.models.get_mut(model)?;
        match event {
            Event::Printed(text) => {
                self.client.notify("window/logMessage", json!({"type": 4, "message": text}));
                return None;
            }
            Event::Listed(runs) => {
                state.is_resumable |=
                    runs.iter().any(|run| run["state"] == "stopped" && mode_of(run) == Mode::Check);
            }
            Event::Progress(figures) => {
                let running = state.running.as_mut()?;
                running.progress = outcome::extent(&figures);
                running.show(&self.client, json!({"kind": "report", "message": running.progress}));
                let params = json!({"mode": running.mode, "text": running.progress, "figures": figures});
                self.client.notify("trawl/progress", model.describe(params));
            }
            Event::Ended(output) => {
                let Running { job, mode, snapshot, token, shows_progress, next, .. } =
                    state.running.take()?;
                let (report, is_outdated) = (job.finish(output), outcome::differs(&snapshot, workspace));
                // An error leaves an earlier checkpoint where it was.
                if matches!(mode, Mode::Check | Mode::Resume) {
                    state.is_resumable =
                        report["resumable"] == true || state.is_resumable && report["verdict"] == "error";
                }
                self.client.notify("trawl/result", outcome::result(model, mode, &report, is_outdated));
                let message = state
                    .outcome
                    .insert(Outcome { model: model.clone(), report, snapshot, is_outdated })
                    .headline();
                if shows_progress {
                    self.client.notify(
                        "$/progress",
                        json!({"token": token, "value": {"kind": "end", "message": message}}),
                    );
                } else if !self.client.shows_progress {
                    self.client.notify("window/showMessage", json!({"type": 3, "message": message}));
                }
                if let Some(Err(error)) = next.map(|mode| self.start(workspace, model, mode)) {
                    self.client.notify("window/showMessage", json!({"type": 1, "message": error.message}));
                }
            }
        }
        self.client.refresh_lenses();
        Some(())
    }

    /// Compares each result with the text as it is now.
    pub fn review(&mut self, workspace: &Workspace) {
        for outcome in self.models.values_mut().filter_map(|state| state.outcome.as_mut()) {
            if outcome.is_outdated != outcome::differs(&outcome.snapshot, workspace) {
                outcome.is_outdated ^= true;
                self.client.notify(
                    "trawl/outdated",
                    outcome.model.describe(json!({"outdated": outcome.is_outdated})),
                );
                self.client.refresh_lenses();
            }
        }
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.models.values().filter_map(|state| state.outcome.as_ref())
    }
}

impl Running {
    fn show(&self, client: &Client, value: Value) {
        if self.shows_progress {
            client.notify("$/progress", json!({"token": self.token, "value": value}));
        }
    }
}

fn snapshot(workspace: &Workspace, model: &Model) -> Snapshot {
    let paths = inputs(workspace, &model.spec).into_iter().chain([model.config.clone()]);
    paths.map(|path| (path.clone(), workspace.document(&path))).collect()
}

/// A file whose buffer is not what the disk holds.
fn unsaved<'a>(workspace: &Workspace, snapshot: &'a Snapshot) -> Option<&'a Path> {
    let mut present = snapshot.values().flatten();
    let differs =
        present.find(|it| workspace.on_disk(&it.path).is_none_or(|saved| !saved.text.is_same(&it.text)));
    differs.map(|document| &*document.path)
}

/// How an entry of `trawl runs` came about.
fn mode_of(run: &Value) -> Mode {
    match run["dir"].as_str() {
        Some(dir) if dir.ends_with(ON_SAVE) => Mode::Save,
        _ if run["walks"].as_u64() > Some(0) => Mode::Simulate,
        _ => Mode::Check,
    }
}
