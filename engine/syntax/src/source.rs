//! Source texts, places in them, and messages about those places.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Self {
        Self { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// From the start of this span to the end of a later one.
    pub fn to(self, last: Span) -> Self {
        Self { end: last.end, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    /// The module that TLC names for a place in this file.
    pub module: String,
    pub text: String,
    /// Whether the text is part of trawl, not a file of the user's.
    pub built_in: bool,
}

/// Every file that a model was read from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<(SourceFile, Vec<u32>)>,
}

impl Sources {
    pub fn add(&mut self, file: SourceFile) -> FileId {
        let breaks = file.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        self.files.push((file, line_starts));
        FileId(self.files.len() as u32 - 1)
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize].0
    }

    pub fn files(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter().map(|(file, _)| file)
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.start as usize..span.end as usize]
    }

    pub fn locate(&self, span: Span) -> Location {
        let (file, line_starts) = &self.files[span.file.0 as usize];
        let position = |offset: u32| {
            let line = line_starts.partition_point(|&start| start <= offset);
            let before = &file.text[line_starts[line - 1] as usize..offset as usize];
            (line as u32, before.chars().count() as u32)
        };
        let (line, before) = position(span.start);
        let (end_line, end_column) = position(span.end);
        Location {
            path: file.path.clone(),
            module: file.module.clone(),
            line,
            column: before + 1,
            end_line,
            end_column,
        }
    }
}

/// A span as people count it: from 1, in characters, the end included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub path: PathBuf,
    pub module: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}

/// TLC's spelling of a place.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "line {}, col {} to line {}, col {} of module {}",
            self.line, self.column, self.end_line, self.end_column, self.module
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Option<Span>,
    /// What the user can do about it.
    pub help: Option<String>,
    /// The number that SANY or TLC gives this message, where it has one.
    pub code: Option<u32>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>, span: impl Into<Option<Span>>) -> Self {
        Self { severity: Severity::Error, message: message.into(), span: span.into(), help: None, code: None }
    }

    pub fn warning(message: impl Into<String>, span: impl Into<Option<Span>>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message, span) }
    }

    pub(crate) fn too_deep(span: Span) -> Self {
        Self::error(
            format!("this is nested more than {} deep, which is trawl's limit", crate::MAX_NESTING),
            span,
        )
        .with_help("give parts of it names of their own")
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn with_code(self, code: u32) -> Self {
        Self { code: Some(code), ..self }
    }
}
