//! `trawl java`: the command lines, words and exit codes of the TLA+ tools, for scripts and editors
//! that call them. As with those tools, everything goes to stdout.

mod console;
mod coverage;
mod flags;
mod frame;
mod jvm;
mod pcal;
mod properties;
mod real;
mod sany;
mod tlc;
mod trace_files;
mod wording;

use std::ffi::OsString;

use crate::show;

/// A refusal before any tool runs, with the status that Java gives it.
const BAD_COMMAND: u8 = 1;

/// The packages of tla2tools.jar.
const TOOLS: [&str; 4] = ["tlc2.", "tla2sany.", "tla2tex.", "pcal."];

pub fn run(words: &[OsString]) -> u8 {
    let words: Option<Vec<String>> = words.iter().map(|word| word.to_str().map(Into::into)).collect();
    let launch = words.ok_or("an argument is not UTF-8".into()).and_then(jvm::parse);
    match launch {
        Ok(jvm::Launch::Version { to_stdout }) => {
            // Wrappers look for a Java of at least 11 in this line.
            let text =
                format!("openjdk version \"17.0.0\" (trawl {} in its place)", env!("CARGO_PKG_VERSION"));
            if to_stdout {
                show::line(text)
            } else {
                show::note(text)
            }
            0
        }
        Ok(jvm::Launch::Help) => {
            show::line(USAGE);
            0
        }
        Ok(jvm::Launch::Class { jvm, class, arguments }) => match class.replace('/', ".").as_str() {
            "tlc2.TLC" => tlc::run(&jvm, &arguments),
            "pcal.trans" => pcal::run(&jvm, &arguments),
            "tla2sany.SANY" => sany::run(&jvm, &arguments),
            name if TOOLS.iter().any(|package| name.starts_with(package)) => {
                refuse(&jvm.hand_over(&format!("the class {class}")))
            }
            _ => refuse(&real::hand_over(&jvm.words, &format!("the class {class}"))),
        },
        Err(why) => refuse(&why),
    }
}

const USAGE: &str =
    "Usage: trawl java [JVM options] tlc2.TLC | tla2sany.SANY | pcal.trans [the tool's arguments]
       trawl java [JVM options] -jar tla2tools.jar [TLC's arguments]";

fn refuse(why: &str) -> u8 {
    show::note(format_args!("Error: {why}\n{USAGE}"));
    BAD_COMMAND
}

/// Writes lines to stdout as they are.
fn say(text: impl std::fmt::Display) {
    show::raw_out(|out| writeln!(out, "{text}"));
}
