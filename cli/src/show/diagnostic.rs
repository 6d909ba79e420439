//! Errors and warnings, with their source lines.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use trawl_checker::{Kind, Message, Place, Problem};

use super::{inert, note};

pub fn message(message: &Message) {
    note(render(message, &message.text, &[]));
}

/// A problem that is an error, as against a violation.
pub fn problem(problem: &Problem) {
    let mut notes = Vec::new();
    if let Some(name) = &problem.name {
        notes.push(format!("while checking {name}"));
    }
    let mut callers: Vec<_> = problem.stack.iter().rev().collect();
    let line = |place: &Place| (place.path.clone(), place.line);
    callers.retain(|place| Some(line(place)) != problem.message.place.as_ref().map(line));
    callers.dedup_by_key(|place| line(place));
    for place in callers.iter().take(8) {
        let source = place.source.lines().next().unwrap_or_default().trim();
        notes.push(format!("within {place}: {source:.60}"));
    }
    note(render(&problem.message, &text(problem), &notes));
    problem.others.iter().for_each(message);
}

/// What a problem says. That of a failed assertion holds only the assertion's own message.
pub fn text(problem: &Problem) -> String {
    match problem.kind {
        Kind::Assert(_) => format!("an assertion failed: {}", problem.message.text),
        _ => problem.message.text.clone(),
    }
}

fn render(message: &Message, title: &str, notes: &[String]) -> String {
    let level = if message.is_warning { Level::WARNING } else { Level::ERROR };
    // Unlike a primary title, this one may have several lines.
    let mut group = Group::with_title(level.secondary_title(inert(title)));
    if let Some(place) = &message.place {
        let path = place.path.display().to_string();
        group = if place.source.is_empty() {
            group.element(Origin::path(path).line(place.line as usize).char_column(place.column as usize))
        } else {
            let snippet = Snippet::source(&place.source).line_start(place.line as usize).path(path);
            group.element(snippet.annotation(AnnotationKind::Primary.span(range(place))))
        };
    }
    group = group.elements(notes.iter().map(|text| Level::NOTE.message(inert(text))));
    group = group.elements(message.help.iter().map(|text| Level::HELP.message(inert(text))));
    Renderer::styled().render(&[group])
}

/// The place's bytes in its own source lines.
pub fn range(place: &Place) -> std::ops::Range<usize> {
    let offset = |line: u32, characters: u32| {
        let mut lines = place.source.split_inclusive('\n');
        let before: usize = lines.by_ref().take(line as usize).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end_matches('\n');
        before + line.chars().take(characters as usize).map(char::len_utf8).sum::<usize>()
    };
    let start = offset(0, place.column.saturating_sub(1));
    start..offset(place.end_line.saturating_sub(place.line), place.end_column).max(start)
}
