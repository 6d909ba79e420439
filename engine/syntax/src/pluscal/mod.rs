//! PlusCal to TLA+, in both syntaxes, with the text that pcal.trans gives wherever that is right.
//!
//! An algorithm is parsed with its macros expanded, given the labels that it lacks, rid of clashing
//! names, cut into steps and written out. Its expressions stay tokens throughout.

mod action;
mod algorithm;
mod block;
mod build;
mod compare;
mod cursor;
mod fairness;
mod file;
mod generate;
mod identity;
mod labels;
mod macros;
mod options;
mod parser;
mod rename;
mod size;
mod stale;
mod steps;
mod term;

use std::ops::Range;

pub use algorithm::{ASSERT_MESSAGE, DEFAULT_VALUE};
use build::Built;
pub use options::{Dialect, Fairness, Options};
pub use size::{MAX_WORDS, TOO_MANY_WORDS};
pub use stale::Freshness;

use crate::ast::Name;
use crate::token::Lexer;
use crate::{Diagnostic, FileId, Span};

/// A file with its algorithm translated.
#[derive(Clone, Debug)]
pub struct Translation {
    /// The whole file, with the translation in it.
    pub text: String,
    /// Those given, and then the file's own.
    pub options: Options,
    /// The labels that the algorithm lacked.
    pub added_labels: Vec<Name>,
    /// What the user should know of it.
    pub warnings: Vec<Diagnostic>,
    /// Whether it declares the constant [`DEFAULT_VALUE`].
    pub uses_default_value: bool,
    /// Leads from [`Self::text`] back to the algorithm.
    pub origins: Origins,
}

/// Leads from the translated text back to the text as it was.
#[derive(Clone, Debug)]
pub struct Origins {
    file: FileId,
    /// The part that changed, before and after.
    old: Range<usize>,
    new: Range<usize>,
    /// For each word of the translation, its offset and what it was made from.
    words: Vec<(usize, Span)>,
}

impl Origins {
    /// The place in the original file.
    pub fn of(&self, span: Span) -> Span {
        let of_byte = |at: usize| match at {
            _ if at < self.new.start => at..at + 1,
            _ if at >= self.new.end => at - self.new.end + self.old.end..at - self.new.end + self.old.end + 1,
            _ => {
                self.words[self.words.partition_point(|&(start, _)| start <= at).saturating_sub(1)].1.range()
            }
        };
        let (first, last) = (of_byte(span.start as usize), of_byte(span.end.max(1) as usize - 1));
        Span::new(
            self.file,
            if span.start == span.end {
                first.start..first.start
            } else {
                first.start..last.end.max(first.end)
            },
        )
    }
}

/// What a module holds of PlusCal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// At most a mention of one.
    NoAlgorithm,
    /// An algorithm, and no text between the markers of a translation.
    Untranslated,
    /// An algorithm and a translation, which [`freshness`] compares.
    Translated,
}

/// What concerns the module that is this part of the text.
pub fn status(text: &str, file: FileId, module: Range<usize>) -> Status {
    let Some(start) = file::algorithm_start(text) else { return Status::NoAlgorithm };
    let Ok(markers) = file::markers(text, file) else {
        let is_own = module.contains(&start) && file::certain_algorithm_start(text).is_some();
        return if is_own { Status::Translated } else { Status::NoAlgorithm };
    };
    match markers {
        Some(markers) if !module.contains(&markers.begin.start) => Status::NoAlgorithm,
        // Beside a translation, an algorithm that an edit has garbled is still one.
        Some(markers) if !text[markers.body.clone()].trim().is_empty() => {
            let only_comments = matches!(Lexer::new(&text[markers.body], file, 0).next(), Ok(None));
            if only_comments { Status::NoAlgorithm } else { Status::Translated }
        }
        None if !module.contains(&start) => Status::NoAlgorithm,
        _ if file::certain_algorithm_start(text).is_some() => Status::Untranslated,
        _ => Status::NoAlgorithm,
    }
}

/// How the translation stands to the algorithm, in a text that is [`Status::Translated`].
/// See [`Options::max_words`].
pub fn freshness(text: &str, file: FileId, max_words: usize) -> Freshness {
    match file::markers(text, file) {
        Ok(Some(markers)) => stale::freshness(text, file, markers, max_words),
        Ok(None) => Freshness::Current,
        Err(unfinished) => Freshness::Stale(unfinished),
    }
}

/// The marker of a translation that no longer has the checksum with which it was made.
pub fn edited_translation(text: &str, file: FileId) -> Option<Span> {
    let file::Markers { begin, body } = file::markers(text, file).ok()??;
    let marker = text[begin.clone()].trim_end();
    let recorded = file::recorded_checksum(marker, file::OF_TRANSLATION).filter(|sum| !sum.is_empty())?;
    (recorded != file::checksum(&text[body]))
        .then(|| Span::new(file, begin.start..begin.start + marker.len()))
}

/// From just after the `--` that starts an algorithm to the end of its comment.
pub fn algorithm_range(text: &str) -> Option<Range<usize>> {
    let start = has_algorithm(text).then(|| file::certain_algorithm_start(text))??;
    Some(start..file::closing(text, start).unwrap_or(text.len()))
}

/// Whether the translator would find an algorithm in the text.
pub fn has_algorithm(text: &str) -> bool {
    file::algorithm_start(text).is_some()
}

/// Whether a configuration was written by a translator that was given `-termination`.
pub fn was_configured_for_termination(config: &str) -> bool {
    config.split_once(DIVIDER).is_some_and(|(head, _)| head.lines().any(|line| line.trim() == TERMINATION))
}

/// In a configuration, the translator owns what stands above this line.
const DIVIDER: &str = "\\* Add statements after this line.";
const TERMINATION: &str = "PROPERTY Termination";

/// Translates the algorithm in a file's text. The translation replaces what lies between the lines
/// `BEGIN TRANSLATION` and `END TRANSLATION`, or else follows the algorithm's comment.
pub fn translate(text: &str, file: FileId, options: &Options) -> Result<Translation, Diagnostic> {
    translate_in(Dialect::Correct, text, file, options)
}

/// The same, in either dialect.
pub fn translate_in(
    dialect: Dialect,
    text: &str,
    file: FileId,
    given: &Options,
) -> Result<Translation, Diagnostic> {
    let built = Built::of(text, file, given, dialect)?;
    let block = built.block(true)?;
    let Built { algorithm, options, added_labels, renamings, start } = built;
    let in_file = Options::default().and_those_in(text, file)?.asked_fairness();
    let flag = options.asked_fairness().filter(|&flag| Some(flag) != in_file);
    let line_end = if text[file::line_at(text, start)].ends_with("\r\n") { "\r\n" } else { "\n" };
    let (translation, offsets) = block.render(line_end);
    let (old, marker, closing) = match file::markers(text, file)? {
        Some(file::Markers { begin, body }) if (begin.start..body.end).contains(&start) => {
            let message = "the algorithm is between BEGIN TRANSLATION and END TRANSLATION, where it would be overwritten";
            return Err(Diagnostic::error(message, Span::new(file, begin)));
        }
        Some(file::Markers { begin, body }) => (begin.start..body.end, text[begin].to_owned(), String::new()),
        None => {
            let outside = || {
                Diagnostic::error(
                    "the algorithm must be inside a comment `(* ... *)`",
                    Span::new(file, start - 2..start),
                )
            };
            let end = file::closing(text, start).ok_or_else(outside)?;
            let after = file::line_at(text, end).end;
            let rest = text[end + 2..after].trim();
            if !(rest.is_empty() || rest.starts_with("\\*")) || !text[..after].ends_with('\n') {
                let error = Diagnostic::error(
                    "the translation cannot be put after this comment",
                    Span::new(file, end..end + 2),
                );
                return Err(error.with_help(
                    "end the line here, or add the lines `\\* BEGIN TRANSLATION` and `\\* END TRANSLATION`",
                ));
            }
            let marker =
                format!("\\* BEGIN TRANSLATION (chksum(pcal) = \"\" /\\ chksum(tla) = \"\"){line_end}");
            (after..after, marker, format!("\\* END TRANSLATION {line_end}"))
        }
    };
    let head = text[..old.start].to_owned() + &file::refresh(&marker, &translation, algorithm.fair, flag);
    let words =
        offsets.iter().zip(&block.words).map(|(offset, word)| (head.len() + offset, word.origin)).collect();
    let new = old.start..head.len() + translation.len() + closing.len();
    let mut text = head + &translation + &closing + &text[old.end..];
    // Only the caller can ask for this, since `origins` does not follow it.
    if given.unix_line_ends {
        text = text.replace("\r\n", "\n");
    }
    let warning = (!renamings.is_empty())
        .then(|| Diagnostic::warning("some names clash and were changed; the translation lists them", None));
    let origins = Origins { file, old, new, words };
    Ok(Translation {
        text,
        options,
        added_labels,
        warnings: Vec::from_iter(warning),
        uses_default_value: algorithm.uses_default_value(),
        origins,
    })
}

/// A file's text before its marker, the marker, the translation, and the rest.
fn parts(text: &str) -> Option<[&str; 4]> {
    let file::Markers { begin, body } = file::markers(text, FileId::default()).ok()??;
    Some([&text[..begin.start], &text[begin], &text[body.clone()], &text[body.end..]])
}

impl Translation {
    /// Whether the text that was translated held this very translation. pcal.trans's checksum of the
    /// algorithm, which trawl cannot compute, does not count.
    pub fn is_in(&self, old: &str) -> bool {
        let Some([mut old, mut new]) = parts(old).zip(parts(&self.text)).map(<[_; 2]>::from) else {
            return false;
        };
        let recorded =
            |marker| (file::recorded_checksum(marker, file::OF_TRANSLATION), file::recorded_fairness(marker));
        recorded(std::mem::take(&mut old[1])) == recorded(std::mem::take(&mut new[1])) && old == new
    }

    /// Whether that text held a translation that says the same, in the form of any translator.
    pub fn is_equivalent_in(&self, old: &str) -> bool {
        self.is_in(old)
            || parts(old)
                .zip(parts(&self.text))
                .is_some_and(|(old, new)| stale::are_equivalent(old[2], new[2]))
    }

    /// The configuration that goes with it. Of an existing one, all is kept but what an earlier translation wrote.
    pub fn config(&self, existing: Option<&str>) -> String {
        let existing = existing.unwrap_or("");
        let existing = existing.strip_prefix('\u{feff}').unwrap_or(existing);
        let line_end = if existing.contains("\r\n") || existing.is_empty() && self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let kept = match existing.find(DIVIDER) {
            Some(at) => existing[file::line_at(existing, at).start..].to_owned(),
            None => format!("{DIVIDER}{line_end}{existing}"),
        };
        let has_specification = kept
            .lines()
            .any(|line| line.split("\\*").next().is_some_and(|code| code.contains("SPECIFICATION")));
        let lines = [
            (!has_specification, "SPECIFICATION Spec"),
            (self.options.termination, TERMINATION),
            (self.uses_default_value, "CONSTANT defaultInitValue = defaultInitValue"),
        ];
        lines
            .into_iter()
            .filter(|(wanted, _)| *wanted)
            .flat_map(|(_, line)| [line, line_end])
            .chain([&*kept])
            .collect()
    }
}
