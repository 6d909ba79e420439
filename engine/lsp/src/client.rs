//! The way back to the editor.

use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::Sender;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response, ResponseError};
use serde_json::Value;

pub type Answer = Result<Value, ResponseError>;

/// An error whose message is meant for the user.
pub fn refusal(message: impl ToString) -> ResponseError {
    ResponseError { code: ErrorCode::RequestFailed as i32, message: message.to_string(), data: None }
}

/// What cannot be sent is dropped: the editor has gone, and the server's loop is about to learn that.
#[derive(Clone)]
pub struct Client {
    pub sender: Sender<Message>,
    pub shows_progress: bool,
    pub refreshes_lenses: bool,
}

impl Client {
    pub fn notify(&self, method: &str, params: Value) {
        let _ = self.sender.send(Notification { method: method.to_owned(), params }.into());
    }

    pub fn request(&self, id: String, method: &str, params: Value) {
        let _ = self.sender.send(Request { id: id.into(), method: method.to_owned(), params }.into());
    }

    pub fn respond(&self, id: RequestId, answer: Answer) {
        let _ = self.sender.send(Response { id, response_result: answer }.into());
    }

    pub fn refresh_lenses(&self) {
        if self.refreshes_lenses {
            self.request(unique("lenses"), "workspace/codeLens/refresh", Value::Null);
        }
    }
}

/// A name that no earlier call gave.
pub fn unique(prefix: &str) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("trawl-{prefix}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}
