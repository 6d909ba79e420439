//! A file's text and name as the protocol counts and spells them.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde_json::{Value, json};

pub struct Text {
    pub string: String,
    line_starts: Vec<usize>,
}

impl Text {
    /// A lone carriage return becomes a line feed and a byte-order mark a space. Neither moves a position, and the
    /// front end then sees these very bytes.
    pub fn new(text: &str) -> Self {
        let mut string =
            text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
        if string.starts_with('\u{feff}') {
            string.replace_range(..'\u{feff}'.len_utf8(), " ");
        }
        let line_starts = [0].into_iter().chain(string.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { string, line_starts }
    }

    /// The line of an offset, from 0.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    /// A line without its end. Past the last there are empty ones.
    pub fn line(&self, line: usize) -> Range<usize> {
        let start_of = |line: usize| self.line_starts.get(line).copied().unwrap_or(self.string.len());
        let (start, next) = (start_of(line), start_of(line.saturating_add(1)));
        start..start + self.string[start..next].trim_end_matches(['\r', '\n']).len()
    }

    /// Columns count UTF-16 code units.
    fn position(&self, offset: usize) -> Value {
        let offset = self.string.floor_char_boundary(offset);
        let line = self.line_of(offset);
        json!({"line": line, "character": self.string[self.line_starts[line]..offset].encode_utf16().count()})
    }

    pub fn range(&self, range: &Range<usize>) -> Value {
        json!({"start": self.position(range.start), "end": self.position(range.end)})
    }

    /// The offset of a position. One past the end of its line means that end.
    pub fn offset(&self, position: &Value) -> usize {
        self.advance(number(&position["line"]), number(&position["character"]), char::len_utf16)
    }

    /// The bytes of a `location` of `--json`, which counts characters from 1 and includes its end.
    pub fn located(&self, location: &Value) -> Range<usize> {
        let before = |key: &str| number(&location[key]).saturating_sub(1);
        let start = self.advance(before("line"), before("column"), |_| 1);
        start..self.advance(before("end_line"), number(&location["end_column"]), |_| 1).max(start)
    }

    fn advance(&self, line: usize, columns: usize, width: fn(char) -> usize) -> usize {
        let (line, mut column) = (self.line(line), 0);
        let mut characters = self.string[line.clone()].char_indices();
        let found = characters.find(|&(_, character)| {
            column += width(character);
            column > columns
        });
        found.map_or(line.end, |(at, _)| line.start + at)
    }

    /// Editors change line ends, and add one at the end, without calling that a change.
    pub fn is_same(&self, other: &Self) -> bool {
        self.string.trim_end().lines().map(str::trim_end).eq(other
            .string
            .trim_end()
            .lines()
            .map(str::trim_end))
    }
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap_or(0) as usize
}

/// The file that a `file:` URI names.
pub fn path_of(uri: &Value) -> Option<PathBuf> {
    let rest = uri.as_str()?.strip_prefix("file:")?;
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    path.starts_with('/').then(|| OsString::from_vec(percent_decode_str(path).collect()).into())
}

pub fn uri_of(path: &Path) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), RESERVED))
}

pub fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
