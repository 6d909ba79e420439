//! One version of one file.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::index::Index;
use crate::text::{Text, uri_of};

pub struct Document {
    pub path: PathBuf,
    /// As the client spells it, if it is open.
    pub uri: String,
    pub text: Text,
    /// False for a module of trawl's own or in a jar, which an editor cannot open.
    pub is_file: bool,
    index: OnceLock<Index>,
}

pub fn is_config(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "cfg")
}

pub fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tla")
}

impl Document {
    pub fn new(path: &Path, text: &str) -> Self {
        let (uri, text) = (uri_of(path), Text::new(text));
        Self { path: path.to_owned(), uri, text, is_file: true, index: OnceLock::new() }
    }

    /// Editors drop a byte-order mark, so positions do not count it.
    pub fn decode(path: &Path, bytes: &[u8]) -> Self {
        Self::new(path, String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}'))
    }

    pub fn index(&self) -> &Index {
        let index = if is_config(&self.path) { Index::of_config } else { Index::of_modules };
        self.index.get_or_init(|| index(&self.text.string))
    }

    pub fn location(&self, range: &Range<usize>) -> Value {
        json!({"uri": self.uri, "range": self.text.range(range)})
    }

    /// Where to say what concerns the whole file: the module's name, or else the first line.
    pub fn header(&self) -> Range<usize> {
        self.index().modules().next().map_or_else(|| self.text.line(0), |module| module.span.clone())
    }
}
