//! Where a file holds its algorithm and its translation, and the checksums on the marker.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::scan::comment_end;
use crate::{Diagnostic, FileId, Span};

/// The offset just after the `--` of the first `--algorithm` or `--fair`.
pub(super) fn algorithm_start(text: &str) -> Option<usize> {
    ["--algorithm", "--fair"].into_iter().filter_map(|opening| text.find(opening)).min().map(|at| at + 2)
}

/// Where the algorithm's comment closes. It has none if it stands in the prose around the module.
pub(super) fn closing(text: &str, start: usize) -> Option<usize> {
    comment_end(text, start).map(|end| end - "*)".len())
}

/// The whole line around an offset, with its end.
pub(super) fn line_at(text: &str, at: usize) -> Range<usize> {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
        ..text[at..].find('\n').map_or(text.len(), |length| at + length + 1)
}

pub(super) struct Markers {
    /// The line `BEGIN TRANSLATION`.
    pub begin: Range<usize>,
    /// The lines between it and `END TRANSLATION`.
    pub body: Range<usize>,
}

pub(super) fn markers(text: &str, file: FileId) -> Result<Option<Markers>, Diagnostic> {
    let find = |word: &str, from: usize| {
        let is_marker =
            |&at: &usize| text[..at].ends_with(' ') && text[..at].trim_end_matches(' ').ends_with(word);
        text[from..]
            .match_indices("TRANSLATION")
            .map(|(at, _)| from + at)
            .find(is_marker)
            .map(|at| line_at(text, at))
    };
    let Some(begin) = find("BEGIN", 0) else { return Ok(None) };
    let Some(end) = find("END", begin.end) else {
        let span = Span::new(file, begin.start..begin.start + text[begin].trim_end().len());
        return Err(Diagnostic::error("there is no line `\\* END TRANSLATION` after this", span));
    };
    Ok(Some(Markers { body: begin.end..end.start, begin }))
}

static CHECKSUM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)ch(?:ec)?ksum\((p(?:lus)?cal|tla\+?)\) *(= *"([0-9a-f]*)")"#)
        .expect("the pattern is valid")
});

/// Line ends do not count.
pub(super) fn checksum(text: &str) -> String {
    format!("{:x}", crc32fast::hash(text.replace(['\r', '\n'], "").as_bytes()))
}

fn is_of_translation(name: &str) -> bool {
    name.starts_with(['t', 'T'])
}

/// The checksum that a marker gives for its translation.
pub(super) fn recorded_checksum(marker: &str) -> Option<&str> {
    CHECKSUM
        .captures_iter(marker)
        .find(|found| is_of_translation(&found[1]))?
        .get(3)
        .map(|digits| digits.as_str())
}

/// A marker with the checksums that it has brought up to date.
///
/// pcal.trans takes the algorithm's from a dump of its private tree, so that one is switched off here.
/// For a `--fair algorithm` it takes that of the word `fair`.
pub(super) fn refresh(marker: &str, translation: &str, fair: bool) -> String {
    let replace = |found: &regex::Captures| {
        let value = match is_of_translation(&found[1]) {
            true => format!("= \"{}\"", checksum(translation)),
            false if fair => format!("= \"{}\"", checksum("fair")),
            false => "\\in STRING".to_owned(),
        };
        found[0].replace(&found[2], &value)
    };
    CHECKSUM.replace_all(marker, replace).into_owned()
}
