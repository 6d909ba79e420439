//! Follows pages of the manual, block by block, as a reader would.
//!
//! | A block that starts | Is |
//! |---|---|
//! | `tla FILE` | Written to that file |
//! | `diff FILE` | Applied to that file |
//! | `console` | Run by `sh`. Its stdout must be as shown, bar times and spacing; `...` stands for any text |

use std::path::Path;

use regex::Regex;

use crate::support::{Finished, Project, TRAWL, repository};

/// Gives the number of commands that it ran.
fn follow(page: &str) -> usize {
    let project = Project::new();
    std::os::unix::fs::symlink(repository().join("examples"), project.path("examples")).unwrap();
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let mut commands = 0;
    for block in text.split("\n```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        match info.split_once(' ') {
            Some(("tla", file)) => project.write(file, &format!("{body}\n")),
            Some(("diff", file)) => project.write(file, &patched(&project.read(file), body)),
            None if info == "console" => commands += run_session(&project, body),
            _ => {}
        }
    }
    commands
}

fn patched(text: &str, diff: &str) -> String {
    let without = |sign| {
        let lines = diff.lines().filter(|line| !line.starts_with(sign));
        lines.map(|line| line.get(1..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
    };
    let (old, new) = (without('+'), without('-'));
    assert!(text.contains(&old), "{text}\nlacks\n{old}");
    text.replace(&old, &new)
}

fn run_session(project: &Project, session: &str) -> usize {
    let (commands, shown): (Vec<_>, Vec<_>) = session.lines().partition(|line| line.starts_with("$ "));
    let script: String = commands.iter().map(|line| format!("{}\n", &line[2..])).collect();
    let path = format!("{}:{}", Path::new(TRAWL).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let run = Finished::from(project.command("sh", &["-c", &script]).env("PATH", path).output().unwrap());
    let pattern =
        regex::escape(&steady(&shown.join("\n"))).replace(r"\.\.\. ", ".*").replace(r"\.\.\.", ".*");
    assert!(Regex::new(&format!("^{pattern}$")).unwrap().is_match(&steady(&run.stdout)), "{session}\n{run}");
    commands.len()
}

/// One line, without what differs from run to run: times, and the padding of their columns.
fn steady(output: &str) -> String {
    let timeless = Regex::new(r"\b\d+(\.\d+)?s\b").unwrap().replace_all(output, "TIME");
    timeless.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_tutorial_goes_as_shown() {
    assert!(follow("docs/tutorial.md") >= 10);
}

#[test]
fn the_readme_and_the_explanations_are_as_shown() {
    assert!(follow("README.md") > 0);
    assert!(follow("docs/explain.md") > 0);
}
