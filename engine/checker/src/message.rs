//! Errors and warnings that carry their own source lines, so that they outlive the model.

use std::fmt;
use std::path::PathBuf;

use trawl_syntax::{Diagnostic, Severity, Sources, Span};

/// A range in a source file: from 1, in characters, the end included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file, as the loader was given it.
    pub path: PathBuf,
    /// The module that the range lies in.
    pub module: String,
    /// Its first line.
    pub line: u32,
    /// Its first character in that line.
    pub column: u32,
    /// Its last line.
    pub end_line: u32,
    /// Its last character in that line.
    pub end_column: u32,
    /// The first few lines of the range, whole. Empty if they are very long.
    pub source: String,
}

impl Place {
    pub(crate) const LINES: usize = 6;
    const BYTES: usize = 8 << 10;

    pub(crate) fn new(sources: &Sources, span: Span) -> Self {
        let at = sources.locate(span);
        let text = &sources.file(span.file).text;
        let start = text[..span.start as usize].rfind('\n').map_or(0, |end| end + 1);
        let count = Self::LINES.min((at.end_line - at.line) as usize + 1);
        let lines: Vec<_> = text[start..].lines().take(count).collect();
        let fits = lines.iter().map(|line| line.len()).sum::<usize>() <= Self::BYTES;
        Self {
            path: at.path,
            module: at.module,
            line: at.line,
            column: at.column,
            end_line: at.end_line,
            end_column: at.end_column,
            source: if fits { lines.join("\n") } else { String::new() },
        }
    }
}

/// `file:line:column`, which terminals and editors follow.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path.display(), self.line, self.column)
    }
}

/// An error or a warning.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// If not, it is an error.
    pub is_warning: bool,
    /// What is wrong.
    pub text: String,
    /// What the user can do about it.
    pub help: Option<String>,
    /// Where.
    pub place: Option<Place>,
    /// The number that SANY or TLC gives this message, where it has one.
    pub code: Option<u32>,
}

impl Message {
    /// An error with no place.
    pub fn error(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A warning with no place.
    pub fn warning(text: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::error(text) }
    }

    pub(crate) fn list(sources: &Sources, diagnostics: &[Diagnostic]) -> Vec<Self> {
        let message = |diagnostic: &Diagnostic| Self {
            is_warning: diagnostic.severity == Severity::Warning,
            text: diagnostic.message.clone(),
            help: diagnostic.help.clone(),
            place: diagnostic.span.map(|span| Place::new(sources, span)),
            code: diagnostic.code,
        };
        diagnostics.iter().map(message).collect()
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.text)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}
