//! The notations for graphs.

use std::path::PathBuf;

use quick_xml::escape::escape;

/// Where and how to write the state graph.
#[derive(Clone, Debug)]
pub struct Dump {
    /// The file.
    pub path: PathBuf,
    /// What to write in it.
    pub format: DumpFormat,
}

/// A notation for graphs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DumpFormat {
    /// Graphviz's.
    Dot(DotStyle),
    /// GraphML.
    GraphMl,
    /// One object a line, with `"type"` being `"state"` or `"edge"`.
    JsonLines,
    /// The states alone, as TLC lists them.
    States,
}

/// What a Graphviz graph shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DotStyle {
    /// Each edge has its action's name.
    pub action_labels: bool,
    /// A colour for each action, and a legend.
    pub colours: bool,
    /// TLC's frame: a strict graph, with the states of one level in one rank.
    pub like_tlc: bool,
    /// The steps that a constraint rejects are drawn too, and their states in yellow.
    pub constrained: bool,
}

/// Text as it must stand between the quotes of a Graphviz label.
pub fn dot_escape(text: &str) -> String {
    let text = without_controls(text);
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n")
}

pub(super) fn xml_escape(text: &str) -> String {
    escape(without_controls(text)).into_owned()
}

/// XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF, and Graphviz passes them on to SVG.
fn without_controls(text: &str) -> String {
    let is_barred =
        |letter: char| letter.is_control() && letter != '\n' || matches!(letter, '\u{fffe}' | '\u{ffff}');
    text.replace(is_barred, "\u{fffd}")
}
