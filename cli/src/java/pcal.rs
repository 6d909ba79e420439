//! `pcal.trans`. Editors parse the layout of its errors.

use trawl_checker::{Message, Problem, Result, Translation, TranslatorOptions};
use trawl_syntax::pluscal;

use super::jvm::Jvm;
use super::{sany, say};

const USAGE: &str = "Usage: java pcal.trans [-nocfg] [-noold] [-wf | -sf | -wfNext | -nof] [-termination] \
    [-noDoneDisjunct] [-label] [-reportLabels] [-labelRoot R] [-lineWidth N] [-unixEOL] File[.tla]";

/// The options that translate by means of a TLA+ spec of the translator.
const UNIMPLEMENTED: [&str; 5] = ["-spec", "-myspec", "-spec2", "-myspec2", "-writeAST"];

/// Editors translate every module, and know by these words that there was nothing to translate.
const NO_ALGORITHM: &str = "Beginning of algorithm string --algorithm not found.";

pub fn run(jvm: &Jvm, words: &[String]) -> u8 {
    let refusal = words
        .iter()
        .find(|word| UNIMPLEMENTED.contains(&word.as_str()))
        .map(|flag| jvm.hand_over(&format!("the option {flag}")));
    say("pcal.trans Version 1.12 of 01 July 2024");
    if words.iter().any(|word| word == "-help") {
        say(USAGE);
        return 0;
    }
    let Some(problem) = refusal.map(Problem::usage).or_else(|| translate(jvm, words).err()) else { return 0 };
    say(format_args!("\nUnrecoverable error:\n -- {}.\n", located(&problem.message)));
    255
}

fn located(message: &Message) -> String {
    let place =
        message.place.as_ref().map(|place| format!("\n    line {}, column {}", place.line, place.column));
    format!("{}{}", sany::text(message).replace('\n', "; "), place.unwrap_or_default())
}

fn translate(jvm: &Jvm, words: &[String]) -> Result<()> {
    let file = words.split_last().filter(|(file, _)| !file.starts_with('-'));
    let (file, flags) = file.ok_or_else(|| Problem::usage("No input file specified").with_help(USAGE))?;
    let (mut options, mut flags) = (TranslatorOptions::default(), flags.iter().map(String::as_str));
    while let Some(flag) = flags.next() {
        options.apply_flag(flag, &mut flags).map_err(Problem::usage)?;
    }
    let spec = jvm.request(file).spec;
    if std::fs::read(&spec).is_ok_and(|bytes| !pluscal::has_algorithm(&String::from_utf8_lossy(&bytes))) {
        return Err(Problem::usage(NO_ALGORITHM));
    }
    let translation = Translation::of(&spec, &options)?;
    translation.warnings.iter().for_each(|warning| say(format_args!("Warning: {}.", located(warning))));
    if translation.options().report_labels && !translation.added_labels.is_empty() {
        say("The following labels were added:");
        for (name, place) in &translation.added_labels {
            say(format_args!("  {name} at line {}, column {}", place.line, place.column));
        }
    } else if !translation.added_labels.is_empty() {
        say("Labels added.");
    }
    say("Parsing completed.\nTranslation completed.");
    translation.write()?.iter().for_each(|path| say(format_args!("New file {} written.", path.display())));
    Ok(())
}
