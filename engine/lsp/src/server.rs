//! The server's loop: messages in, answers and diagnostics out.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, select_biased};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

use crate::checks::{COMMANDS, Checks, PREFIX};
use crate::client::{Answer, Client, refusal};
use crate::diagnostics::{ERROR, diagnose, diagnostic};
use crate::document::{Document, is_config, is_module};
use crate::job::Event;
use crate::lenses::lenses;
use crate::model::Model;
use crate::navigation::{Cursor, outline};
use crate::text::{path_of, uri_of};
use crate::workspace::Workspace;

/// How long running checks get for their checkpoints when the editor closes.
const GRACE: Duration = Duration::from_secs(30);

const PANICKED: &str = "trawl's language server failed here; please report it";

/// Serves one client until it exits, and says whether it asked for a shutdown first. `program` is the `trawl`
/// binary, which runs the checks.
pub fn serve(connection: Connection, program: &Path) -> bool {
    let Ok((id, params)) = connection.initialize_start() else { return false };
    let can = |path: &str| params["capabilities"].pointer(path) == Some(&Value::Bool(true));
    let client = Client {
        sender: connection.sender.clone(),
        shows_progress: can("/window/workDoneProgress"),
        refreshes_lenses: can("/workspace/codeLens/refreshSupport"),
    };
    let info = json!({"name": "trawl", "version": env!("CARGO_PKG_VERSION")});
    client.respond(id, Ok(json!({"capabilities": capabilities(), "serverInfo": info})));

    let (events, heard) = crossbeam_channel::bounded(64);
    let checks =
        Checks { program: program.to_owned(), client: client.clone(), events, models: BTreeMap::new() };
    let (workspace, stale, errors, published) = Default::default();
    let mut server = Server { client, workspace, checks, stale, errors, published, is_shut_down: false };
    server.workspace.root = path_of(&params["rootUri"]).or(path_of(&params["workspaceFolders"][0]["uri"]));
    server.configure(&params["initializationOptions"]);
    server.run(&connection, &heard);
    server.wind_down(&heard);
    server.is_shut_down
}

fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": {"openClose": true, "change": 1, "save": {"includeText": false}},
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "completionProvider": {"triggerCharacters": ["!"]},
        "documentSymbolProvider": true,
        "renameProvider": {"prepareProvider": true},
        "codeLensProvider": {"resolveProvider": false},
        "executeCommandProvider": {"commands": COMMANDS.map(|name| format!("{PREFIX}{name}"))},
    })
}

struct Server {
    client: Client,
    workspace: Workspace,
    checks: Checks,
    /// The buffers to diagnose anew, the most urgent first.
    stale: VecDeque<PathBuf>,
    /// What the front end says of each buffer.
    errors: BTreeMap<PathBuf, Vec<Value>>,
    /// What the client shows for each file.
    published: BTreeMap<PathBuf, Vec<Value>>,
    is_shut_down: bool,
}

impl Server {
    /// Diagnoses only while no message waits, so a burst of keystrokes costs one pass.
    fn run(&mut self, connection: &Connection, heard: &Receiver<(Model, Event)>) {
        loop {
            let idle = if self.stale.is_empty() {
                crossbeam_channel::never()
            } else {
                crossbeam_channel::after(Duration::ZERO)
            };
            select_biased! {
                recv(connection.receiver) -> message => match message {
                    Ok(Message::Request(request)) => self.request(request),
                    Ok(Message::Notification(note)) if note.method != "exit" => self.notification(note),
                    Ok(Message::Response(response)) if response.response_result.is_ok() => {
                        self.checks.begin_progress(&response.id);
                    }
                    Ok(Message::Response(_)) => {}
                    _ => return,
                },
                recv(idle) -> _ => self.diagnose_next(),
                recv(heard) -> event => {
                    let (model, event) = event.expect("the server holds a sender");
                    let has_ended = matches!(event, Event::Ended(_));
                    self.checks.hear(&self.workspace, &model, event);
                    if has_ended {
                        self.publish(None);
                    }
                }
            }
        }
    }

    fn wind_down(&mut self, heard: &Receiver<(Model, Event)>) {
        self.checks.stop(|_, _| true);
        let deadline = Instant::now() + GRACE;
        while self.checks.is_running()
            && let Ok((model, event)) = heard.recv_deadline(deadline)
        {
            if matches!(event, Event::Ended(_)) {
                self.checks.models.remove(&model);
            }
        }
    }

    /// Settings that are left out or wrong stay as they were, so that a mistake cannot grant trust.
    fn configure(&mut self, settings: &Value) {
        let Some(given) = settings.as_object() else { return };
        for (key, value) in given {
            let mut all = json!(self.workspace.settings);
            all[key] = value.clone();
            match serde_json::from_value(all) {
                Ok(settings) => self.workspace.settings = settings,
                Err(error) => {
                    let message = format!("trawl's setting {key} is ignored: {error}");
                    self.client.notify("window/showMessage", json!({"type": 2, "message": message}));
                }
            }
        }
        if !self.workspace.settings.trusted {
            self.checks.stop(|_, _| true);
        }
    }

    fn request(&mut self, Request { id, method, params }: Request) {
        let answer = catch_unwind(AssertUnwindSafe(|| match &*method {
            _ if self.is_shut_down => {
                Some(Err(failure(ErrorCode::InvalidRequest, "the server has shut down")))
            }
            "shutdown" => {
                self.is_shut_down = true;
                self.checks.stop(|_, _| true);
                Some(Ok(Value::Null))
            }
            "workspace/executeCommand" => {
                let outcome = self.checks.execute(&self.workspace, &id, &params);
                self.publish(None);
                outcome.err().map(Err)
            }
            _ => Some(self.answer(&method, &params)),
        }));
        if let Some(answer) =
            answer.unwrap_or_else(|_| Some(Err(failure(ErrorCode::InternalError, PANICKED))))
        {
            self.client.respond(id, answer);
        }
    }

    fn answer(&mut self, method: &str, params: &Value) -> Answer {
        let unknown = || failure(ErrorCode::MethodNotFound, &format!("trawl does not answer {method}"));
        let (name, workspace) = (method.strip_prefix("textDocument/").ok_or_else(unknown)?, &self.workspace);
        let Some(document) = file_of(params).and_then(|path| workspace.document(&path)) else {
            return Ok(Value::Null);
        };
        let cursor = Cursor { workspace, offset: document.text.offset(&params["position"]), document };
        Ok(match name {
            "definition" => cursor.definition().into(),
            "references" => cursor.references(params["context"]["includeDeclaration"] == true).into(),
            "hover" => cursor.hover().into(),
            "completion" => cursor.completion(),
            "documentSymbol" => outline(&cursor.document),
            "prepareRename" => cursor.renamable().map_err(refusal)?.0,
            "rename" => cursor.rename(params["newName"].as_str().unwrap_or_default()).map_err(refusal)?,
            "codeLens" => lenses(&mut self.checks, workspace, &cursor.document),
            _ => return Err(unknown()),
        })
    }

    fn notification(&mut self, Notification { method, params }: Notification) {
        let file = file_of(&params);
        match (&*method, &file) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(path)) => {
                let changed = params["contentChanges"].as_array().and_then(|changes| changes.last());
                let Some(text) = changed.unwrap_or(&params["textDocument"])["text"].as_str() else { return };
                let mut document = Document::new(path, text);
                document.uri = params["textDocument"]["uri"].as_str().unwrap_or_default().to_owned();
                self.workspace.buffers.insert(path.clone(), Arc::new(document));
            }
            ("textDocument/didClose", Some(path)) => {
                self.errors.remove(path);
                self.publish(None);
                self.workspace.buffers.remove(path);
            }
            ("textDocument/didSave", Some(path)) => {
                self.workspace.forget_disk();
                if catch_unwind(AssertUnwindSafe(|| self.checks.saved(&self.workspace, path))).is_err() {
                    self.client.notify("window/showMessage", json!({"type": 1, "message": PANICKED}));
                }
            }
            ("workspace/didChangeWatchedFiles", _) => {
                self.workspace.forget_disk();
                self.client.refresh_lenses();
            }
            ("workspace/didChangeConfiguration", _) => {
                self.configure(&params["settings"]["trawl"]);
                self.client.refresh_lenses();
            }
            ("window/workDoneProgress/cancel", _) => {
                return self.checks.stop(|_, token| params["token"] == token);
            }
            _ => return,
        }
        self.checks.review(&self.workspace);
        let others = self.workspace.buffers.keys().filter(|path| file.as_ref() != Some(path));
        self.stale = file.iter().chain(others).cloned().collect();
        if self.stale.is_empty() {
            self.publish(None);
        }
    }

    fn diagnose_next(&mut self) {
        let path = self.stale.pop_front();
        if let Some(document) = path.as_ref().and_then(|path| self.workspace.buffers.get(path)) {
            let found = catch_unwind(AssertUnwindSafe(|| diagnose(&self.workspace, document)));
            let found = found.unwrap_or_else(|_| vec![diagnostic(&document.text, &(0..0), ERROR, PANICKED)]);
            self.errors.insert(document.path.clone(), found);
        }
        self.publish(path.as_deref());
    }

    /// Sends the diagnostics that have changed, and in any case those of `always`.
    fn publish(&mut self, always: Option<&Path>) {
        let mut all = self.errors.clone();
        for (path, found) in self.checks.outcomes().flat_map(|outcome| outcome.diagnostics()) {
            let shown = all.entry(path).or_default();
            if !shown.iter().any(|old| old["range"] == found["range"] && old["message"] == found["message"]) {
                shown.push(found);
            }
        }
        for path in self.published.keys() {
            all.entry(path.clone()).or_default();
        }
        for (path, found) in &all {
            if always == Some(path) || self.published.get(path).map_or(!found.is_empty(), |old| old != found)
            {
                let uri = self
                    .workspace
                    .buffers
                    .get(path)
                    .map_or_else(|| uri_of(path), |buffer| buffer.uri.clone());
                self.client
                    .notify("textDocument/publishDiagnostics", json!({"uri": uri, "diagnostics": found}));
            }
        }
        all.retain(|_, found| !found.is_empty());
        self.published = all;
    }
}

fn file_of(params: &Value) -> Option<PathBuf> {
    path_of(&params["textDocument"]["uri"]).filter(|path| is_module(path) || is_config(path))
}

fn failure(code: ErrorCode, message: &str) -> ResponseError {
    ResponseError { code: code as i32, ..refusal(message) }
}
