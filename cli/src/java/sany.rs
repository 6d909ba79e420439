//! `tla2sany.SANY`, and its part of TLC's output. Editors key on the starts of these lines.

use std::path::Path;

use trawl_checker::{Depth, Kind, Message, Order, Place, Problem};

use super::jvm::Jvm;
use super::say;

const USAGE: &str = "Usage: java tla2sany.SANY [-s] [-l] [-g] [-error-codes] [-suppressMessages C,..] \
    [-messagesAsErrors C,..] File.tla...";
const FAILED: u8 = 255;
const SEMANTIC_ERROR: u8 = 4;
/// SANY's number for a fault that is a mere warning to trawl. Tools that ask for SANY expect the error.
const LABEL_IN_EXCEPT: u32 = 4335;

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
            "-d" | "-stat" => return refuse(&format!("trawl does not implement the option {word}")),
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
        announce(&analysis.order);
        let is_semantic = match analysis.outcome {
            Ok(mut found) => {
                let among =
                    |codes: &[u32], message: &Message| message.code.is_some_and(|code| codes.contains(&code));
                found.retain(|message| !among(&suppressed, message));
                found.iter_mut().for_each(|message| message.is_warning = !among(&as_errors, message));
                list(found.iter());
                if found.iter().all(|message| message.is_warning) {
                    continue;
                }
                true
            }
            Err(problem) => {
                errors(&problem, &request.spec);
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

pub fn announce(order: &Order) {
    let files = order.files.iter().map(|file| {
        let origin = if file.exists() { "" } else { " (not a file of its own)" };
        format!("Parsing file {}{origin}\n", std::path::absolute(file).as_ref().unwrap_or(file).display())
    });
    let modules = order.modules.iter().map(|module| format!("Semantic processing of module {module}\n"));
    crate::show::raw_out(|out| files.chain(modules).try_for_each(|line| out.write_all(line.as_bytes())));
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

pub fn errors(problem: &Problem, spec: &Path) {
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
            for error in Some(message).into_iter().chain(&problem.others).filter(|other| !other.is_warning) {
                let Some(Place { line, column, .. }) = &error.place else { continue };
                let what = text(error).replace('\n', "; ");
                say(format_args!("***Parse Error***\n{what} at line {line}, column {column}\n"));
                say("Residual stack trace follows:\nModule definition starting at line 1, column 1.\n");
            }
            fatal(&format!("Could not parse module {module} from file {}", path.display()));
        }
        (Kind::MissingModule, Some(place)) if let Some(name) = name_at(place) => {
            fatal(&format!(
                "Cannot find source file for module {name} imported in module {module}.\n{}",
                text(message)
            ));
        }
        (Kind::Syntax | Kind::MissingModule, _) => fatal(&text(message)),
        _ => list(Some(message).into_iter().chain(&problem.others)),
    }
}

fn name_at(place: &Place) -> Option<String> {
    let rest = place.source.chars().skip(place.column.checked_sub(1)? as usize);
    let name: String = rest.take_while(|letter| letter.is_alphanumeric() || *letter == '_').collect();
    Some(name).filter(|name| !name.is_empty())
}

/// Semantic errors, then warnings.
pub fn list<'a>(messages: impl Iterator<Item = &'a Message>) {
    let (warnings, errors): (Vec<_>, Vec<_>) = messages.partition(|message| message.is_warning);
    for (title, messages) in [("Semantic errors:\n\n*** Errors", errors), ("*** Warnings", warnings)] {
        if !messages.is_empty() {
            say(format_args!("{title}: {}\n", messages.len()));
        }
        for message in messages {
            let place = message.place.as_ref().map_or("Unknown location".into(), location);
            say(format_args!("{place}\n\n{}\n\n", text(message)));
        }
    }
}
