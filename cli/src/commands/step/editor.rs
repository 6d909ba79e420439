//! Reads lines at a terminal, with editing, history and completion.

use rustyline::completion::{Completer, extract_word};
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{Behavior, CompletionType, Config, Context};

pub struct Editor(rustyline::Editor<Words, MemHistory>);

impl Editor {
    /// The Tab key completes these words.
    pub fn new(words: Vec<String>) -> rustyline::Result<Self> {
        let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List);
        // Prompts stay out of a redirected stdout.
        let config = config.behavior(Behavior::PreferTerm).build();
        let mut editor = rustyline::Editor::with_history(config, MemHistory::new())?;
        editor.set_helper(Some(Words(words)));
        Ok(Self(editor))
    }

    /// `None` at the end of input. Ctrl-C gives an empty line.
    pub fn read(&mut self, prompt: &str) -> rustyline::Result<Option<String>> {
        match self.0.readline(prompt) {
            Err(ReadlineError::Eof) => Ok(None),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            line => line.map(Some),
        }
    }
}

struct Words(Vec<String>);

impl Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let (start, word) = extract_word(line, at, None, |letter| !letter.is_alphanumeric() && letter != '_');
        Ok((start, self.0.iter().filter(|each| each.starts_with(word)).cloned().collect()))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::Helper for Words {}
