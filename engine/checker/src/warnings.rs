//! Keeps a run's warnings for its report.

use std::sync::{Arc, Mutex, PoisonError};

use crate::message::Message;
use crate::options::{Event, Options};

/// More would not be read.
const KEPT: usize = 100;

#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<Vec<Message>>>);

impl Warnings {
    /// The same options, whose listener hears each warning once.
    pub fn listen_to(&self, options: &Options) -> Options {
        let (warnings, listener) = (self.clone(), options.listener.clone());
        let listener = Arc::new(move |event: Event| match event {
            Event::Warning(message) if !warnings.add(message) => {}
            _ => listener(event),
        });
        Options { listener, ..options.clone() }
    }

    /// Whether it is news. The search may meet what was found in the text, and has less to say of it.
    fn add(&self, message: &Message) -> bool {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let covers = |earlier: &Message| {
            earlier == message
                || earlier.text == message.text
                    && earlier.code == message.code
                    && earlier.help.is_some()
                    && message.help.is_none()
        };
        let is_new = !all.iter().any(covers);
        if is_new && all.len() < KEPT {
            all.push(message.clone());
        }
        is_new
    }

    pub fn list(&self) -> Vec<Message> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
