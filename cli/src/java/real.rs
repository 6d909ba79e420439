//! Hands what trawl does not implement over to a real Java, if there is one.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::show;

/// Names the real Java. If it is empty, there is none.
const NAMED: &str = "TRAWL_JAVA";
/// Lists the programs that have been tried, since one may be a script that leads back to trawl.
const TRIED: &str = "TRAWL_JAVA_TRIED";

/// Becomes the real Java, with these arguments. If there is none, returns the words of a refusal.
pub fn hand_over(words: &[String], what: &str) -> String {
    let refusal = format!("trawl does not implement {what}");
    let mut tried = Vec::from_iter(env::var_os(TRIED).iter().flat_map(env::split_paths));
    let real_path = |path: &PathBuf| fs::canonicalize(path).ok();
    // On macOS this is the link by which trawl was started.
    let own = env::current_exe().ok().as_ref().and_then(real_path);
    let is_other = |java: &PathBuf| java.is_file() && !tried.contains(java) && real_path(java) != own;
    let Some(java) = candidates().into_iter().find(is_other) else {
        return format!("{refusal}, and finds no Java to hand it to in {NAMED}, JAVA_HOME or PATH");
    };
    show::note(show::inert(format_args!("{refusal}, so {} runs this command.", java.display())));
    tried.push(java.clone());
    let cause = Command::new(&java)
        .args(arguments(words))
        .env(TRIED, env::join_paths(tried).unwrap_or_default())
        .exec();
    format!("{refusal}, and cannot start {}: {cause}", java.display())
}

fn candidates() -> Vec<PathBuf> {
    if let Some(named) = env::var_os(NAMED) {
        return vec![named.into()];
    }
    let (home, path) =
        (env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin")), env::var_os("PATH"));
    let dirs = home.into_iter().chain(path.iter().flat_map(env::split_paths));
    // A relative one would let a spec's folder supply the program.
    dirs.filter(|dir| dir.is_absolute()).map(|dir| dir.join("java")).collect()
}

/// What trawl wrote under `-dumpTrace tlc` is JSON, and TLC must be told so.
fn arguments(words: &[String]) -> Vec<OsString> {
    let mut arguments = Vec::from_iter(words.iter().map(OsString::from));
    for (at, [flag, format, file]) in words.array_windows().enumerate() {
        if flag.eq_ignore_ascii_case("-loadTrace") && format == "tlc" && is_json(file.as_ref()) {
            arguments[at + 1] = "json".into();
        }
    }
    arguments
}

pub fn is_json(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text.trim_start().starts_with('{'))
}
