//! The text of expressions.

use trawl_model::{ExprId, Program};
use trawl_syntax::{Sources, Span};

/// Where an expression is written as TLA+, which may be in a translation of PlusCal that no file holds.
pub fn written(program: &Program, expr: ExprId) -> Span {
    program.translated.get(&expr).copied().unwrap_or(program[expr].span)
}

/// The text, with its lines still aligned, since bulleted lists depend on that.
pub fn aligned(sources: &Sources, span: Span) -> String {
    let text = sources.text(span);
    if !text.contains('\n') {
        return text.to_owned();
    }
    let padded = format!("{:1$}{text}", "", sources.locate(span).column as usize - 1);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let least = padded.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    padded.lines().map(|line| line.get(least..).unwrap_or_default().trim_end()).collect::<Vec<_>>().join("\n")
}

/// For showing only: a bulleted list may mean something else on one line.
pub fn one_line(text: &str) -> String {
    if !text.contains('\n') {
        return text.to_owned();
    }
    let lines = text.lines().map(|line| line.split_once("\\*").map_or(line, |(code, _)| code).trim());
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The text in parentheses, unless it is a name, a call or an application.
pub fn operand(text: &str) -> String {
    let mut depth = 0;
    let is_primary = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|letter| {
            depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
            depth > 0 || letter.is_alphanumeric() || "_.!')]".contains(letter)
        });
    match () {
        _ if text.contains('\n') => format!("(\n{text}\n)"),
        _ if is_primary => text.to_owned(),
        _ => format!("({text})"),
    }
}
