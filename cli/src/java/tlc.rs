//! `tlc2.TLC`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use trawl_checker::{Event, JAVA_OVERRIDE, Options, Request, Saved, Start, Strategy, runs};

use super::console::Console;
use super::flags::{self, Flags, USAGE};
use super::frame::{Class, frame};
use super::jvm::Jvm;
use super::wording::{GENERAL, plural};
use super::{BAD_COMMAND, say};

/// The release of TLC whose behaviour this follows, and then what this really is.
const VERSION: &str = concat!("TLC2 Version 2026.04.01.000000 (rev: trawl-", env!("CARGO_PKG_VERSION"), ")");

/// How many finished runs stay in a `-metadir`.
const KEPT_RESULTS: usize = 50;

pub fn run(jvm: &Jvm, words: &[String]) -> u8 {
    let tool = words.iter().any(|word| word == "-tool");
    let version = frame(tool, 2262, Class::Information, VERSION);
    if words.iter().any(|word| word == "-help" || word == "-h") {
        say(format_args!("{version}\n{USAGE}"));
        return BAD_COMMAND;
    }
    flags::parse(jvm, words).and_then(|flags| check(jvm, flags, &version)).unwrap_or_else(|why| {
        say(&version);
        let usage = USAGE.lines().next().unwrap_or_default();
        say(frame(tool, 1102, Class::Error, format_args!("{why}\n{usage}")));
        BAD_COMMAND
    })
}

fn check(jvm: &Jvm, flags: Flags, version: &str) -> Result<u8, String> {
    let create = |path: &PathBuf| {
        File::create(path).map_err(|cause| format!("cannot create {}: {cause}", path.display()))
    };
    let (user_file, stop) = (flags.user_file.as_ref().map(create).transpose()?, crate::signals::stop_flag());
    let (code, mode) = mode(&flags);
    let opening = vec![version.into(), frame(flags.voice.tool, code, Class::Information, mode)];
    let console =
        Console::new(flags.voice.clone(), opening, flags.request.spec.clone(), user_file, stop.clone());

    let states = flags.states();
    if flags.cleanup && flags.recover.is_none() {
        // Those that are in use stay.
        runs::list(&states).iter().for_each(|dir| drop(runs::remove(dir)));
    }
    let (dir, start) = match &flags.recover {
        Some(dir) => (recovered(dir), Start::Resume),
        None => {
            let time = chrono::Local::now().format("%y-%m-%d-%H-%M-%S%.3f");
            (states.join(format!("{time}-{}", std::process::id())), Start::Fresh)
        }
    };
    let (console, had_states) = (Arc::new(Mutex::new(console)), states.exists());
    let (listener, walk_files) = (console.clone(), flags.walk_files.clone());
    let listener = Arc::new(move |event: Event| {
        let mut console = listener.lock().unwrap_or_else(PoisonError::into_inner);
        match (event, &walk_files) {
            (Event::Walk(number, trace), Some(start)) => {
                console.write_walk(&format!("{start}_0_{number}"), trace)
            }
            _ => console.hear(event),
        }
    });
    let mut report =
        trawl_checker::check(&flags.request, Some(&dir), start, &Options { stop, listener, ..flags.options });

    if let Some(problem) =
        report.problem.as_mut().filter(|problem| problem.message.code == Some(JAVA_OVERRIDE))
    {
        problem.message.text += &format!("\n{}", jvm.hand_over("Java overrides"));
        problem.message.help = Some(
            "if the module's TLA+ definitions are complete, -Dtrawl.ignoreJavaOverrides=true uses them"
                .into(),
        );
    }

    let mut console = console.lock().unwrap_or_else(PoisonError::into_inner);
    let mut status = console.verdict(&report);
    for (format, path) in flags.trace_files.iter().filter(|_| !report.trace.steps.is_empty()) {
        match format.write(&report.trace, path, &flags.request.spec) {
            Ok(()) => say(format_args!("\"CounterExample written: {}\"", path.display())),
            Err(cause) => {
                console.send(GENERAL, Class::Error, format_args!("cannot write {}: {cause}", path.display()));
                status = if status == 0 { 255 } else { status };
            }
        }
    }
    console.finish(&report.figures);
    // The result is for `trawl trace` and `trawl report`. Where it cannot be kept, the check is none the worse.
    if runs::is_finished(&dir) && flags.metadir.is_none() {
        let _ = Saved::open(&dir).and_then(|saved| saved.keep_in(&result_dir(flags.request)));
        if runs::remove(&dir).is_ok() && !had_states {
            let _ = fs::remove_dir(states);
        }
    } else if runs::is_finished(&dir) {
        let _ = runs::prune(&states, KEPT_RESULTS);
    }
    Ok(status)
}

/// Where `trawl trace` and `trawl report` find the result. It is not that of a `trawl check`, which may be unfinished.
fn result_dir(mut request: Request) -> PathBuf {
    request.variation.seed = None;
    let mut dir = runs::default_dir(&request).into_os_string();
    dir.push("-java");
    dir.into()
}

/// `-recover` names a run, or the `-metadir` that holds it.
fn recovered(dir: &Path) -> PathBuf {
    runs::list(dir).into_iter().find(|run| !runs::is_finished(run)).unwrap_or_else(|| dir.into())
}

fn mode(flags: &Flags) -> (u32, String) {
    let (cores, seed) = (trawl_checker::cores(), flags.voice.seed.0);
    let workers = if flags.options.workers == 0 { cores } else { flags.options.workers } as u64;
    let search = |order| format!("{order}-first search Model-Checking with fp {} and seed {seed}", flags.fp);
    let (code, what) = match flags.voice.strategy {
        Strategy::Exhaustive => (2187, search("breadth")),
        Strategy::DepthFirst(_) => (2271, search("depth")),
        Strategy::Simulation(_) => (2188, format!("Random Simulation with seed {seed}")),
    };
    let text = format!(
        "Running {what} with {workers} worker{} on {cores} cores \
         with {}MB heap and 0MB offheap memory [pid: {}] ({} {}, trawl {}).",
        plural(workers),
        flags.options.memory.unwrap_or_else(trawl_checker::default_memory) >> 20,
        std::process::id(),
        std::env::consts::OS,
        std::env::consts::ARCH,
        env!("CARGO_PKG_VERSION"),
    );
    (code, text)
}
