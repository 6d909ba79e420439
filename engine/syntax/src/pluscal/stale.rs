//! Whether the translation in a file is still that of its algorithm.
//!
//! The algorithm is translated again and the two are compared. If they differ, one of them was
//! edited, and the marker's `chksum(tla)` tells which: it is that of the translation as it was
//! made, so it fits the new one only if the algorithm is unchanged. `chksum(pcal)` is of no use,
//! since it is taken from a dump of pcal.trans's private tree.

use std::sync::LazyLock;

use regex::Regex;

use super::algorithm::ASSERT_MESSAGE;
use super::build::Built;
use super::compare::Normal;
use super::file::{self, Markers};
use super::options::{Dialect, Fairness, Options};
use crate::{Diagnostic, FileId, Span};

/// SANY's number for an algorithm that has changed.
const ALGORITHM_CHANGED: u32 = 4804;

/// How the translation in a file stands to its algorithm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// It says what the algorithm says, or was edited by hand under an unchanged algorithm.
    Current,
    /// Only its fairness differs, which a flag of the translator or an edit of either could explain.
    OtherFairness {
        /// Whether `-termination` explains it.
        fits_termination: bool,
        /// What to report where fairness matters.
        error: Diagnostic,
    },
    /// It is pcal.trans's translation of the algorithm, but wrong. These options give the right one.
    Mistranslated(Options, Diagnostic),
    /// The algorithm has changed, or nothing shows that it has not.
    Stale(Diagnostic),
}

/// The texts of a translation that quote a line and a column.
static PLACES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r#""{ASSERT_MESSAGE} [^"]*"| at line [0-9]+ col [0-9]+ changed"#))
        .expect("the pattern is valid")
});

/// The translation in a file.
struct Stored<'a> {
    text: &'a str,
    file: FileId,
    marker: &'a str,
    span: Span,
    body: &'a str,
    normal: Normal,
}

/// One of the ways in which the algorithm could have been translated.
struct Candidate {
    built: Built,
    normal: Normal,
}

fn render(built: &Built, pc_first: bool) -> Result<String, Diagnostic> {
    Ok(built.block(pc_first)?.render("\n").0)
}

impl Candidate {
    fn of(built: Built) -> Result<Self, Diagnostic> {
        let faulty = || Diagnostic::error("one of its expressions is not TLA+", built.algorithm.name.span);
        Ok(Self { normal: Normal::of(&render(&built, true)?).ok_or_else(faulty)?, built })
    }
}

impl Stored<'_> {
    fn candidate(&self, options: &Options, dialect: Dialect) -> Result<Candidate, Diagnostic> {
        Candidate::of(Built::of(self.text, self.file, options, dialect)?)
    }

    fn has_steps_of(&self, Candidate { built, normal }: &Candidate) -> bool {
        normal.first_difference(&self.normal).is_none()
            && !(built.options.no_done_disjunct && self.normal.stutters)
    }

    /// Whether the translation was this one when it was made, but for the places that it quotes.
    fn was_made_as(&self, built: &Built) -> bool {
        let Some(recorded) = file::recorded_checksum(self.marker, file::OF_TRANSLATION) else { return false };
        [true, false].into_iter().filter_map(|pc_first| render(built, pc_first).ok()).any(|new| {
            let mut places = PLACES.find_iter(self.body);
            let moved =
                PLACES.replace_all(&new, |_: &regex::Captures| places.next().map_or("", |old| old.as_str()));
            recorded == file::checksum(&new) || recorded == file::checksum(&moved)
        })
    }

    /// The options with the flag for fairness under which the translation fits.
    fn with_flag(
        &self,
        options: &Options,
        dialect: Dialect,
        fits: impl Fn(&Candidate) -> bool,
    ) -> Option<Options> {
        let mut flagged =
            Fairness::ALL.into_iter().map(|flag| Options { fairness: Some(flag), ..options.clone() });
        flagged.find(|options| self.candidate(options, dialect).is_ok_and(|candidate| fits(&candidate)))
    }

    /// Whether pcal.trans recorded that there was no `--fair`, which then cannot explain a `WF_vars(Next)`.
    fn flag_is_certain(&self, options: &Options, built: &Built) -> bool {
        let of_next = match options.fairness {
            Some(Fairness::WeakNext) => true,
            Some(Fairness::Weak | Fairness::Strong) => !built.algorithm.is_multiprocess(),
            _ => false,
        };
        of_next && file::recorded_checksum(self.marker, file::OF_ALGORITHM).is_some_and(|sum| !sum.is_empty())
    }

    fn error(&self, message: String, help: String) -> Diagnostic {
        Diagnostic::error(message, self.span).with_code(ALGORITHM_CHANGED).with_help(help)
    }

    fn stale(&self, correct: &Candidate) -> Result<Freshness, Diagnostic> {
        let name = correct.normal.first_difference(&self.normal).map_or("Spec", |name| name);
        let recorded = file::recorded_checksum(self.marker, file::OF_TRANSLATION);
        let keep = self.how_to_keep(correct)?;
        Ok(Freshness::Stale(if recorded == Some(&file::checksum(self.body)) {
            let message =
                format!("the PlusCal algorithm has changed since it was translated: `{name}` differs");
            self.error(message, "run `trawl translate`".into())
        } else {
            let message = format!("the PlusCal algorithm and its translation differ in `{name}`");
            self.error(message, format!("run `trawl translate`; {keep}"))
        }))
    }

    fn how_to_keep(&self, correct: &Candidate) -> Result<String, Diagnostic> {
        let checksum = file::checksum(&render(&correct.built, true)?);
        Ok(format!(
            "to keep a translation that you edited by hand, write `chksum(tla) = \"{checksum}\"` on this line"
        ))
    }

    fn mistranslated(&self, options: Options) -> Freshness {
        let message = "this translation is wrong, as pcal.trans's is; trawl checks the algorithm itself";
        let help = "`trawl translate` corrects the file, for the tools that read the translation";
        let no_done_disjunct = !self.normal.stutters;
        let note = Diagnostic::warning(message, self.span).with_help(help);
        Freshness::Mistranslated(Options { no_done_disjunct, ..options }, note)
    }

    fn freshness(&self, mut options: Options) -> Result<Freshness, Diagnostic> {
        let mut correct = self.candidate(&options, Dialect::Correct)?;
        // The labels that were added may have been named by `-labelRoot`.
        let root = self.normal.names_not_in(&correct.normal).find_map(|name| name.strip_suffix('1'));
        if let Some(root) = root.filter(|_| !correct.built.added_labels.is_empty()) {
            options.label_root = root.to_owned();
            correct = self.candidate(&options, Dialect::Correct)?;
        }
        let same_steps = self.has_steps_of(&correct);
        if same_steps && correct.normal.spec == self.normal.spec {
            return Ok(Freshness::Current);
        }
        let was_fair =
            file::recorded_checksum(self.marker, file::OF_ALGORITHM) == Some(&file::checksum("fair"));
        if self.was_made_as(&correct.built) {
            return Ok(Freshness::Current);
        } else if was_fair && !correct.built.algorithm.fair {
            return Ok(match self.stale(&correct)? {
                Freshness::Stale(error) if same_steps => {
                    Freshness::OtherFairness { fits_termination: false, error }
                }
                stale => stale,
            });
        }

        let theirs = self.candidate(&options, Dialect::PcalTrans).ok();
        let is_wrong = |theirs: &Candidate| {
            theirs.normal.first_difference(&correct.normal).is_some()
                || theirs.normal.spec != correct.normal.spec
        };
        let same_spec = |candidate: &Candidate| candidate.normal.spec == self.normal.spec;
        let before_edit = || self.with_flag(&options, Dialect::Correct, |made| self.was_made_as(&made.built));
        let (dialect, flagged) = match &theirs {
            Some(theirs) if !is_wrong(theirs) && self.was_made_as(&theirs.built) => {
                return Ok(Freshness::Current);
            }
            Some(theirs) if self.has_steps_of(theirs) && same_spec(theirs) => {
                return Ok(self.mistranslated(options));
            }
            _ if let Some(flagged) = before_edit() => (Dialect::Correct, Some(flagged)),
            _ if same_steps => (Dialect::Correct, self.with_flag(&options, Dialect::Correct, same_spec)),
            Some(theirs) if self.has_steps_of(theirs) => {
                (Dialect::PcalTrans, self.with_flag(&options, Dialect::PcalTrans, same_spec))
            }
            _ => return self.stale(&correct),
        };
        let is_certain =
            flagged.as_ref().is_some_and(|flagged| self.flag_is_certain(flagged, &correct.built));
        let message = "the PlusCal algorithm and its translation differ in their fairness".to_owned();
        let help = match flagged.as_ref().and_then(|flagged| flagged.fairness) {
            Some(flag) => format!(
                "run `trawl translate`; if the translator was given {0}, write `PlusCal options ({0})` in a comment",
                flag.flag()
            ),
            None => format!("run `trawl translate`; {}", self.how_to_keep(&correct)?),
        };
        let error = self.error(message, help);
        Ok(match (dialect, flagged) {
            (Dialect::Correct, _) if is_certain => Freshness::Current,
            (Dialect::Correct, flagged) => {
                let fits_termination =
                    flagged.is_some_and(|flagged| flagged.fairness == Some(Fairness::Weak));
                Freshness::OtherFairness { fits_termination, error }
            }
            (Dialect::PcalTrans, Some(flagged)) if is_certain => self.mistranslated(flagged),
            (Dialect::PcalTrans, _) => Freshness::Stale(error),
        })
    }
}

/// Translates the algorithm again, and compares.
pub(super) fn freshness(
    text: &str,
    file: FileId,
    Markers { begin, body }: Markers,
    max_words: usize,
) -> Freshness {
    let (marker, body) = (text[begin.clone()].trim_end(), &text[body]);
    let span = Span::new(file, begin.start..begin.start + marker.len());
    let options = Options {
        add_labels: true,
        max_words,
        fairness: file::recorded_fairness(marker),
        ..Options::default()
    };
    let compare = || {
        // Most translations are word for word the same, and need not be parsed again.
        let fresh = render(&Built::of(text, file, &options, Dialect::Correct)?, true)?;
        if fresh.lines().map(str::trim_end).eq(body.lines().map(str::trim_end)) {
            return Ok(Freshness::Current);
        }
        let partial = || Diagnostic::error("the text between the markers is not a list of definitions", span);
        let normal = Normal::of(body).ok_or_else(partial)?;
        Stored { text, file, marker, span, body, normal }.freshness(options.clone())
    };
    compare().unwrap_or_else(|Diagnostic { message, span: at, code, .. }| {
        let message = format!("the PlusCal algorithm cannot be compared with its translation: {message}");
        let help = "correct it and run `trawl translate`; to check the translation alone, delete its two marker lines";
        Freshness::Stale(Diagnostic::error(message, at.or(Some(span))).with_code(code.unwrap_or(ALGORITHM_CHANGED)).with_help(help))
    })
}

/// Whether two translations say the same, down to the places that their `assert` messages quote.
pub(super) fn are_equivalent(old: &str, new: &str) -> bool {
    let messages =
        |text| PLACES.find_iter(text).map(|found| found.as_str()).filter(|text| text.starts_with('"'));
    Normal::of(old).zip(Normal::of(new)).is_some_and(|(old, new)| {
        old.first_difference(&new).is_none() && old.spec == new.spec && old.stutters == new.stutters
    }) && messages(old).eq(messages(new))
}
