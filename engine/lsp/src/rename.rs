//! Renames a symbol without changing what the spec means.
//!
//! Columns have meaning in TLA+, so the lines that hang from a bullet move with it. The edited files are then read
//! again, and a rename that changes their structure or adds an error is refused.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};
use trawl_syntax::{FileId, KEYWORDS, NodeKind, config, parse_file, pluscal};

use crate::diagnostics::{ERROR, diagnose};
use crate::document::Document;
use crate::index::Sort;
use crate::navigation::Cursor;
use crate::resolve::Target;
use crate::text::{Text, is_word};

type Edit = (Range<usize>, String);

impl Cursor<'_> {
    /// The range of the name under the cursor and what it means, if that can be renamed.
    pub fn renamable(&self) -> Result<(Value, Target), String> {
        let (mention, target) = self.target().ok_or("there is no declared name here")?;
        let refusal = match target.symbol().sort {
            _ if !target.document.is_file => "it belongs to a library",
            _ if !mention.name.starts_with(is_word) => "it is not an identifier",
            Sort::Module => "a module has the name of its file",
            Sort::Label => "a label is also a value of `pc`, which any string may stand for",
            _ => return Ok((self.document.text.range(&mention.span), target)),
        };
        Err(format!("`{}` cannot be renamed: {refusal}", mention.name))
    }

    pub fn rename(&self, name: &str) -> Result<Value, String> {
        let (_, target) = self.renamable()?;
        let is_reserved = KEYWORDS.contains(&name)
            || ["TRUE", "FALSE", "BOOLEAN", "STRING"].contains(&name)
            || name.starts_with("WF_")
            || name.starts_with("SF_")
            || config::keyword_advice(name).is_some() && name == name.to_uppercase();
        if is_reserved || !name.chars().all(is_word) || !name.contains(|c: char| c.is_ascii_alphabetic()) {
            return Err(format!("`{name}` cannot be a name"));
        }
        let (mut changes, mut after, mut edited) =
            (serde_json::Map::new(), self.workspace.clone(), Vec::new());
        for (document, mentions) in self.workspace.mentions(&self.document, &target) {
            let (file, old) =
                (document.path.file_name().unwrap_or_default().display(), &document.text.string);
            let mentions: Vec<_> = mentions.into_iter().map(|at| &document.index().mentions[at]).collect();
            let other = mentions
                .iter()
                .find_map(|at| self.workspace.lookup(&document, name, at.span.start, &at.context));
            if other.is_some_and(|other| other.symbol().name != target.symbol().name) {
                return Err(format!("`{name}` already has a meaning in {file}"));
            }
            let spans: Vec<_> = mentions.iter().map(|mention| mention.span.clone()).collect();
            let mut edits = aligned(&document.text, &spans, name);
            let mut new = apply(old, &edits);
            if structure(old) != structure(&new) {
                return Err(format!("a name of this length would change how the lists in {file} nest"));
            }
            if let Some(translated) = translate_again(old, &new) {
                (edits, new) = (vec![(0..old.len(), translated.clone())], translated);
            }
            let edit = |(range, text): &Edit| json!({"range": document.text.range(range), "newText": text});
            changes.insert(document.uri.clone(), edits.iter().map(edit).collect());
            after.buffers.insert(document.path.clone(), Arc::new(Document::new(&document.path, &new)));
            edited.push(document.clone());
        }
        for document in edited {
            let errors =
                |all: Vec<Value>| Vec::from_iter(all.into_iter().filter(|found| found["severity"] == ERROR));
            let new = errors(diagnose(&after, &after.buffers[&document.path]));
            if let Some(added) = new.get(errors(diagnose(self.workspace, &document)).len()) {
                return Err(format!(
                    "that would be an error: {}",
                    added["message"].as_str().unwrap_or_default()
                ));
            }
        }
        Ok(json!({"changes": changes}))
    }
}

/// The edits, in order, that put `name` in each span and keep bulleted lists aligned.
fn aligned(text: &Text, spans: &[Range<usize>], name: &str) -> Vec<Edit> {
    // The column of each bullet that later lines may hang from, and how far it moves.
    let (mut edits, mut bullets, mut spans) =
        (Vec::new(), Vec::<(usize, isize)>::new(), spans.iter().peekable());
    for range in (0..=text.line_of(text.string.len())).map(|line| text.line(line)) {
        let line = &text.string[range.clone()];
        let (content, indent) = (line.trim_start(), line.len() - line.trim_start_matches(' ').len());
        let is_comment = content.is_empty() || content.starts_with("\\*") || content.starts_with("(*");
        while !is_comment && bullets.pop_if(|(column, _)| *column > indent).is_some() {}
        let bullet = bullets.iter().rfind(|&&(column, _)| column <= indent && !content.is_empty());
        let mut shift = bullet.map_or(0, |&(_, shift)| shift);
        if shift != 0 {
            edits.push((range.start..range.start + indent, " ".repeat(indent.saturating_add_signed(shift))));
        }
        for (column, (at, _)) in line.char_indices().enumerate() {
            if let Some(span) = spans.next_if(|span| span.start == range.start + at) {
                shift += name.len() as isize - span.len() as isize;
                edits.push((span.clone(), name.to_owned()));
            } else if !is_comment
                && ["/\\", "\\/", "∧", "∨"].iter().any(|bullet| line[at..].starts_with(bullet))
            {
                bullets.push((column, shift));
            }
        }
    }
    edits
}

fn apply(text: &str, edits: &[Edit]) -> String {
    let (mut new, mut end) = (String::new(), 0);
    for (range, replacement) in edits {
        new.extend([&text[end..range.start], replacement]);
        end = range.end;
    }
    new + &text[end..]
}

/// The shape of the syntax tree, with any algorithm translated.
fn structure(text: &str) -> Vec<(NodeKind, usize)> {
    let translation = pluscal::translate(text, FileId::default(), &Default::default());
    let tree = parse_file(translation.as_ref().map_or(text, |it| &it.text), FileId::default());
    let (mut shape, mut pending) = (Vec::new(), vec![tree.root()]);
    while let Some(node) = pending.pop() {
        shape.push((node.kind(), node.children().count()));
        pending.extend(node.children());
    }
    shape
}

/// The new text with its translation made anew, if the old one held a plain translation that the edits touch.
fn translate_again(old: &str, new: &str) -> Option<String> {
    let translate = |text| pluscal::translate(text, FileId::default(), &Default::default()).ok();
    let translation = translate(new).filter(|translation| !translation.is_in(new))?;
    translate(old)?.is_equivalent_in(old).then_some(translation.text)
}
