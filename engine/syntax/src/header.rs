//! Finds the modules and configurations in a file, among whatever else it holds.

use std::ops::Range;

use crate::scan::is_word;

/// If the text starts with `---- KEYWORD Name`, the name.
pub(crate) fn header<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let after = text.strip_prefix("----")?.trim_start_matches('-').trim_start_matches([' ', '\t']);
    let name = after.strip_prefix(keyword)?.trim_start();
    Some(&name[..name.find(|c| !is_word(c)).unwrap_or(name.len())])
}

/// The offset and name of each header with this keyword.
fn headers<'a>(text: &'a str, keyword: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    text.match_indices(keyword).filter_map(move |(at, _)| {
        let start = text[..at].trim_end_matches([' ', '\t']).trim_end_matches('-').len();
        Some((start, header(&text[start..], keyword)?))
    })
}

/// The offset and name of the first module that starts at or after `from`.
pub fn next_module(text: &str, from: usize) -> Option<(usize, &str)> {
    headers(&text[from..], "MODULE").next().map(|(at, name)| (from + at, name))
}

/// What lies between the line `---- CONFIG name ----` and the next line that starts with `====`.
pub fn embedded_config(text: &str, name: &str) -> Option<Range<usize>> {
    let (header, _) = headers(text, "CONFIG").find(|(_, found)| *found == name)?;
    let start = header + text[header..].find('\n')?;
    Some(start..text[start..].find("\n====").map_or(text.len(), |length| start + length))
}
