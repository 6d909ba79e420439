//! Whether the translation in a file is still that of its algorithm.

use rustc_hash::FxHashMap;

use super::file::{self, Markers};
use super::{Options, build};
use crate::token::Lexer;
use crate::{Diagnostic, FileId, Span};

// SANY's numbers for its warnings.
const ALGORITHM_CHANGED: u32 = 4804;
const TRANSLATION_CHANGED: u32 = 4805;

/// These depend on the translator's version or flags, and say nothing that the others do not.
const SKIPPED: &[&str] = &["CONSTANT", "VARIABLE", "VARIABLES", "vars", "Terminating", "Termination"];

/// The tokens of each definition, without what versions of the translator differ in.
fn definitions(text: &str) -> FxHashMap<&str, Vec<&str>> {
    let (mut lexer, mut definitions, mut name) =
        (Lexer::new(text, FileId::default(), 0), FxHashMap::<_, Vec<_>>::default(), "");
    let mut unchanged = None;
    while let Ok(Some(token)) = lexer.next() {
        name = if token.column == 0 { token.text } else { name };
        let tokens = definitions.entry(name).or_default();
        match token.text {
            "(" | ")" => {}
            text if text.starts_with("\"Failure of assertion") => {}
            "<<" if tokens.last() == Some(&"UNCHANGED") => unchanged = Some(tokens.len()),
            text if tokens.pop_if(|last| *last == "UNCHANGED").is_some() => {
                tokens.extend([text, "'", "=", text])
            }
            ">>" if let Some(start) = unchanged.take() => tokens[start..].sort_unstable(),
            text => tokens.push(text),
        }
    }
    definitions
}

/// Translates again and compares, which needs no checksum and is blind to comments and layout.
pub(super) fn check(text: &str, file: FileId, Markers { begin, body }: Markers) -> Option<Diagnostic> {
    let (marker, old) = (text[begin.clone()].trim_end(), &text[body]);
    let span = Span::new(file, begin.start..begin.start + marker.len());
    let used = "the translation is checked as it stands; `trawl translate` renews it";
    if file::recorded_checksum(marker).is_some_and(|recorded| recorded != file::checksum(old)) {
        let warning = Diagnostic::warning("the PlusCal translation has been edited since it was made", span);
        return Some(warning.with_code(TRANSLATION_CHANGED).with_help(used));
    }
    let new = match build(text, file, &Options { add_labels: true, ..Options::default() }) {
        Ok(built) => built.block.render("\n").0,
        Err(error) => {
            let warning = Diagnostic::warning(
                format!("the PlusCal algorithm no longer translates: {}", error.message),
                error.span,
            );
            return Some(
                warning.with_code(ALGORITHM_CHANGED).with_help("the translation is checked as it stands"),
            );
        }
    };
    let (old, new) = (definitions(old), definitions(&new));
    let has_fairness = |tokens: &[&str]| tokens.iter().any(|token| matches!(*token, "WF_" | "SF_"));
    let differs = |(name, tokens): (&&str, &Vec<&str>)| match *name {
        _ if SKIPPED.contains(name) => false,
        "Next" if new.contains_key("Terminating") => false,
        // Fairness may have come from a flag.
        "Spec" if !has_fairness(tokens) => false,
        _ => old.get(name) != Some(tokens),
    };
    let warning = || Diagnostic::warning("the PlusCal algorithm has changed since it was translated", span);
    new.iter().any(differs).then(|| warning().with_code(ALGORITHM_CHANGED).with_help(used))
}
