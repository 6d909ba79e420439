//! A client in the server's own process, for the tests and the example `keystrokes`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lsp_server::{Connection, Message, Notification, Request};
use serde_json::{Value, json};

pub struct Editor {
    pub folder: PathBuf,
    connection: Connection,
}

impl Editor {
    /// Checks run `trawl` in the folder, where a test can put a script.
    pub fn new(folder: &Path, settings: Value) -> Self {
        let ((connection, server), program) = (Connection::memory(), folder.join("trawl"));
        let thread = std::thread::Builder::new().stack_size(256 << 20);
        thread.spawn(move || trawl_lsp::serve(server, &program)).unwrap();
        let editor = Self { folder: folder.to_owned(), connection };
        editor
            .ask("initialize", json!({"initializationOptions": settings, "rootUri": editor.uri("")}))
            .unwrap();
        editor
    }

    pub fn uri(&self, file: &str) -> String {
        format!("file://{}/{file}", self.folder.display())
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.connection.sender.send(Notification { method: method.into(), params }.into()).unwrap();
    }

    /// Drops the messages before the first that `pick` takes.
    pub fn next<T>(&self, pick: impl Fn(Message) -> Option<T>) -> T {
        let next = || self.connection.receiver.recv_timeout(Duration::from_secs(120)).unwrap();
        std::iter::repeat_with(next).find_map(pick).unwrap()
    }

    pub fn ask(&self, method: &str, params: Value) -> Result<Value, String> {
        self.connection.sender.send(Request { id: 1.into(), method: method.into(), params }.into()).unwrap();
        let answer = self.next(|message| match message {
            Message::Response(response) => Some(response.response_result),
            _ => None,
        });
        answer.map_err(|error| error.message)
    }

    pub fn at(
        &self,
        method: &str,
        file: &str,
        (line, character): (usize, usize),
        name: &str,
    ) -> Result<Value, String> {
        let params = json!({
            "textDocument": {"uri": self.uri(file)},
            "position": {"line": line, "character": character},
            "context": {"includeDeclaration": true},
            "newName": name,
        });
        self.ask(&format!("textDocument/{method}"), params)
    }

    pub fn diagnostics(&self, file: &str) -> Value {
        self.next(|message| match message {
            Message::Notification(mut note) if note.params["uri"] == self.uri(file) => {
                Some(note.params["diagnostics"].take())
            }
            _ => None,
        })
    }

    /// Puts a text in a buffer, and gives its diagnostics.
    pub fn edit(&self, file: &str, text: &str) -> Value {
        self.notify("textDocument/didOpen", json!({"textDocument": {"uri": self.uri(file), "text": text}}));
        self.diagnostics(file)
    }

    /// Types a file one character at a time. After each it waits for the diagnostics and makes one request, near
    /// the cursor or anywhere. Gives the number of prefixes.
    pub fn type_out(&self, file: &str, text: &str, random: &mut fastrand::Rng) -> usize {
        let methods =
            ["definition", "references", "hover", "completion", "documentSymbol", "rename", "codeLens"];
        let type_prefix = |end: &usize| {
            let (prefix, method) = (&text[..*end], random.choice(methods).unwrap());
            let last = prefix.matches('\n').count();
            let position = (if random.bool() { last } else { random.usize(..=last) }, random.usize(..40));
            let answers =
                format!("{} {:?}", self.edit(file, prefix), self.at(method, file, position, "renamed"));
            assert!(
                !answers.contains("language server failed"),
                "{method} at {position:?} panics on\n{prefix}"
            );
        };
        (0..=text.len()).filter(|&end| text.is_char_boundary(end)).inspect(type_prefix).count()
    }
}
