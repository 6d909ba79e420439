//! `tla2sany.SANY`, and its part of TLC's output. Editors key on the starts of these lines.

use std::path::Path;

use trawl_checker::{Depth, Kind, Message, Order, Place, Problem};
use trawl_syntax::{FileId, pluscal};

use super::jvm::Jvm;
use super::say;

const USAGE: &str = "Usage: java tla2sany.SANY [-s] [-l] [-g] [-error-codes] [-suppressMessages C,..] \
    [-messagesAsErrors C,..] File.tla...";
const FAILED: u8 = 255;
const SEMANTIC_ERROR: u8 = 4;
/// SANY's number for a fault that is a mere warning to trawl. Tools that ask for SANY expect the error.
const LABEL_IN_EXCEPT: u32 = 4335;
// SANY's numbers for a PlusCal algorithm and a translation that have parted.
const BOTH_CHANGED: u32 = 4803;
const ALGORITHM_CHANGED: u32 = 4804;
const TRANSLATION_CHANGED: u32 = 4805;

pub fn run(jvm: &Jvm, words: &[String]) -> u8 {
    let (mut depth, mut error_codes, mut files) = (Depth::Levels, false, Vec::new());
    let (mut suppressed, mut as_errors) = (Vec::new(), vec![LABEL_IN_EXCEPT]);
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.to_lowercase().as_str() {
            "-s" => depth = Depth::Syntax,
            "-l" => depth = depth.min(Depth::Names),
            "-g" => {}
            "-error-codes" => error_codes = true,
            flag @ ("-suppressmessages" | "-messagesaserrors") => {
                let codes = words
                    .next()
                    .map(|list| list.split(',').map(str::parse::<u32>).collect::<Result<Vec<_>, _>>());
                let Some(Ok(codes)) = codes else {
                    return refuse(&format!("{word} needs a list of numbers"));
                };
                if flag == "-suppressmessages" { &mut suppressed } else { &mut as_errors }.extend(codes);
            }
            "-help" | "-h" => {
                say(USAGE);
                return 0;
            }
            "-d" | "-stat" => return refuse(&jvm.hand_over(&format!("the option {word}"))),
            flag if flag.starts_with('-') => return refuse(&format!("Invalid option: {word}")),
            _ => files.push(word),
        }
    }
    if files.is_empty() {
        return refuse("At least one file is required.");
    }
    let mut status = 0;
    for file in files {
        say("\n****** SANY2 Version 2.2 created 08 July 2020\n");
        let request = jvm.request(file);
        let analysis = trawl_checker::parse(&request, depth);
        let order = &analysis.order;
        let is_semantic = match analysis.outcome {
            Ok(mut found) => {
                order.files.iter().for_each(|path| note_edited_translation(path, &mut found));
                let among =
                    |codes: &[u32], message: &Message| message.code.is_some_and(|code| codes.contains(&code));
                found.retain(|message| !among(&suppressed, message));
                found.iter_mut().for_each(|message| message.is_warning = !among(&as_errors, message));
                report(order, None, &found, &request.spec);
                if found.iter().all(|message| message.is_warning) {
                    continue;
                }
                true
            }
            Err(mut problem) => {
                order.files.iter().for_each(|path| note_edited_translation(path, &mut problem.others));
                report(order, Some(&problem), &[], &request.spec);
                !matches!(problem.kind, Kind::Syntax | Kind::MissingModule)
            }
        };
        status = status.max(if !is_semantic {
            FAILED
        } else if error_codes {
            SEMANTIC_ERROR
        } else {
            0
        });
    }
    status
}

fn refuse(why: &str) -> u8 {
    say(format_args!("{why}\n{USAGE}"));
    FAILED
}

/// An editor asks before it translates over a translation that was edited by hand, and knows one by these words.
fn note_edited_translation(path: &Path, messages: &mut Vec<Message>) {
    let text = String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
    let Some(marker) = pluscal::edited_translation(&text, FileId::default()) else { return };
    let module = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let is_stale = |each: &&mut Message| {
        each.code == Some(ALGORITHM_CHANGED) && each.place.as_ref().is_some_and(|place| place.path == path)
    };
    if let Some(stale) = messages.iter_mut().find(is_stale) {
        let both = format!(
            "Both the PlusCal algorithm and its TLA+ translation in module {module} have changed since the last translation"
        );
        (stale.code, stale.text) = (Some(BOTH_CHANGED), format!("{both}: {}", stale.text));
        return;
    }
    let line = text[..marker.range().start].matches('\n').count() as u32 + 1;
    let words = format!("The TLA+ translation in module {module} has changed since its last translation.");
    let (end_column, source) = (marker.range().len() as u32, String::new());
    let place = Place { path: path.into(), module, line, column: 1, end_line: line, end_column, source };
    messages.push(Message { code: Some(TRANSLATION_CHANGED), place: Some(place), ..Message::warning(words) });
}

fn announce(file: &Path) {
    let origin = if file.exists() { "" } else { " (not a file of its own)" };
    say(format_args!(
        "Parsing file {}{origin}",
        std::path::absolute(file).as_deref().unwrap_or(file).display()
    ));
}

/// All that the front end did and found. An editor lays each message to the file or module that was named last.
pub fn report(order: &Order, problem: Option<&Problem>, warnings: &[Message], spec: &Path) {
    order.files.iter().for_each(|file| announce(file));
    let found = problem.into_iter().flat_map(|problem| [&problem.message].into_iter().chain(&problem.others));
    let mut messages = Vec::from_iter(found.chain(warnings));
    if let Some(problem) =
        problem.filter(|problem| matches!(problem.kind, Kind::Syntax | Kind::MissingModule))
    {
        list(messages.into_iter().filter(|message| message.is_warning).collect(), &mut false);
        return fatal_errors(order, problem, spec);
    }
    let mut lacks_title = messages.iter().any(|message| !message.is_warning);
    for module in &order.modules {
        say(format_args!("Semantic processing of module {module}"));
        let is_here = |place: &Place| {
            is_in_module(place) && place.path.file_stem().is_some_and(|stem| stem == module.as_str())
        };
        list(
            messages.extract_if(.., |message| message.place.as_ref().is_some_and(is_here)).collect(),
            &mut lacks_title,
        );
    }
    list(messages, &mut lacks_title);
}

fn is_in_module(place: &Place) -> bool {
    place.path.extension().is_some_and(|extension| extension == "tla")
}

/// TLC's spelling of a place.
pub fn location(place: &Place) -> String {
    let Place { line, column, end_line, end_column, module, .. } = place;
    format!("line {line}, col {column} to line {end_line}, col {end_column} of module {module}")
}

/// A message's text, and its help on a line of its own.
pub fn text(message: &Message) -> String {
    [Some(&message.text), message.help.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join("\n")
}

fn fatal_errors(order: &Order, problem: &Problem, spec: &Path) {
    let message = &problem.message;
    let stem = spec.file_stem().unwrap_or_default().to_string_lossy();
    let module = message.place.as_ref().map_or(&*stem, |place| &place.module);
    let fatal = |why: &str| {
        let file = spec.display();
        say(format_args!(
            "\nFatal errors while parsing TLA+ spec in file {file}\n\n*** Errors: 1\n\nIn module {module}\n\n{why}\n\n"
        ));
    };
    match (problem.kind, &message.place) {
        (Kind::Syntax, Some(Place { path, .. })) => {
            let mut last = order.files.last();
            for error in Some(message).into_iter().chain(&problem.others).filter(|other| !other.is_warning) {
                let Some(Place { path, line, column, .. }) = &error.place else { continue };
                if last.replace(path) != Some(path) {
                    announce(path);
                }
                // The first place in the line counts, and only if more follows it.
                let what = text(error).replace('\n', "; ");
                say(format_args!(
                    "***Parse Error***\nEncountered an error at line {line}, column {column} of the file: {what}\n"
                ));
                say("Residual stack trace follows:\nModule definition starting at line 1, column 1.\n");
            }
            fatal(&format!("Could not parse module {module} from file {}", path.display()));
        }
        (Kind::MissingModule, Some(place)) if let Some(name) = name_at(place) => {
            if order.files.last() != Some(&place.path) {
                announce(&place.path);
            }
            fatal(&format!(
                "Cannot find source file for module {name} imported in module {module}.\n{}",
                text(message)
            ));
        }
        _ => fatal(&text(message)),
    }
}

fn name_at(place: &Place) -> Option<String> {
    let rest = place.source.chars().skip(place.column.checked_sub(1)? as usize);
    let name: String = rest.take_while(|letter| letter.is_alphanumeric() || *letter == '_').collect();
    Some(name).filter(|name| !name.is_empty())
}

/// Semantic errors, then warnings.
fn list(messages: Vec<&Message>, lacks_title: &mut bool) {
    if !messages.is_empty() && std::mem::take(lacks_title) {
        say("Semantic errors:\n");
    }
    let (warnings, errors): (Vec<_>, Vec<_>) = messages.into_iter().partition(|message| message.is_warning);
    for (title, messages) in [("*** Errors", errors), ("*** Warnings", warnings)] {
        if !messages.is_empty() {
            say(format_args!("{title}: {}\n", messages.len()));
        }
        for message in messages {
            let place = match &message.place {
                Some(place) if is_in_module(place) => location(place),
                Some(place) => format!("In {place}"),
                None => "Unknown location".into(),
            };
            say(format_args!("{place}\n\n{}\n\n", text(message)));
        }
    }
}
