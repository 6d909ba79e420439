//! The commands over stored runs.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use trawl_checker::runs::{self, RUNS, RunState, Status};
use trawl_checker::{Message, Problem, Result, Saved};

use crate::args::{self, Clean, Export, Report};
use crate::show::{
    self, BOLD, DIM, count, counted, diagnostic, inert, json, progress, result, setup, shell_word,
};

fn status_json(status: &Status) -> Value {
    let head = json!({
        "dir": status.dir.to_string_lossy(),
        "spec": status.request.spec.to_string_lossy(),
        "config": status.request.config.as_ref().map(|path| path.to_string_lossy()),
        "settings": status.settings,
        "checked": json::checked(&status.checked),
        "state": status.state,
        "verdict": status.verdict,
        "violated": status.violated,
        "outdated": json::paths(&status.outdated),
        "modified": json::time(status.modified),
    });
    json::merge([head, json::progress(&status.figures)])
}

fn outcome(status: &Status) -> String {
    match (status.state, status.verdict, &status.violated) {
        (_, Some(verdict), Some(name)) => format!("{} {name}", verdict.name()),
        (_, Some(verdict), None) => verdict.name().into(),
        (RunState::Running, ..) => "running".into(),
        _ => "stopped".into(),
    }
}

pub fn status(arguments: args::Status, json: bool) -> Result<u8> {
    let status = runs::status(&super::named_or_latest(arguments.dir)?)?;
    if json {
        json::print(&json::merge([
            status_json(&status),
            json!({"coverage": json::coverage(&status.figures.coverage)}),
        ]));
        return Ok(0);
    }
    let (spec, dir) = (inert(status.request.spec.display()), shell_word(&status.dir));
    let finished = if status.state == RunState::Finished { "finished, " } else { "" };
    let (outcome, ago) = (inert(outcome(&status)), show::ago(status.modified));
    show::line(format_args!("{spec} in {dir}: {BOLD}{finished}{outcome}{BOLD:#} (as of {ago})"));
    let lines = progress::lines(&status.figures);
    match status.state {
        RunState::Running => show::line(lines.join("\n")),
        RunState::Stopped => {
            show::line(format_args!("{}\nTo go on: trawl resume {dir}", lines[..3].join("\n")))
        }
        RunState::Finished => {
            let time = show::duration(status.figures.search_seconds);
            show::line(format_args!("{} in {time}.", result::totals(&status.figures)));
        }
    }
    setup::summary(&status.settings, &status.checked).iter().for_each(show::line);
    for path in &status.outdated {
        show::line(format_args!("The run is outdated: {} has changed.", inert(path.display())));
    }
    if arguments.coverage {
        show::line(format_args!("\n{}", result::coverage(&status.figures.coverage)));
    }
    Ok(0)
}

pub fn list(json: bool) -> Result<u8> {
    let warn = |problem: Box<_>| diagnostic::message(&Message::warning(format!("{problem}")));
    let all: Vec<_> =
        runs::list(RUNS.as_ref()).iter().filter_map(|dir| runs::status(dir).map_err(warn).ok()).collect();
    if json {
        json::print(&json!({"ok": true, "runs": all.iter().map(status_json).collect::<Value>()}));
    } else if all.is_empty() {
        show::line(format_args!("There are no runs under {RUNS}."));
    } else {
        let row = |status: &Status| {
            let changed: Vec<_> = status.outdated.iter().map(|path| path.display().to_string()).collect();
            let note =
                if changed.is_empty() { String::new() } else { format!("outdated: {}", changed.join(", ")) };
            let (dir, figures) = (status.dir.display().to_string(), &status.figures);
            vec![
                dir,
                outcome(status),
                count(figures.distinct),
                count(figures.depth),
                show::ago(status.modified),
                note,
            ]
        };
        let table =
            show::table(&["Run", "Result", "States", "Depth", "When", ""], &[2, 3], all.iter().map(row));
        for (line, status) in table.lines().zip([None].into_iter().chain(all.iter().map(Some))) {
            show::line(line);
            for line in status.iter().flat_map(|status| setup::summary(&status.settings, &status.checked)) {
                show::line(format_args!("  {DIM}{line}{DIM:#}"));
            }
        }
    }
    Ok(0)
}

pub fn clean(clean: Clean, json: bool) -> Result<u8> {
    let is_idle = |dir: &PathBuf| !runs::status(dir).is_ok_and(|status| status.state == RunState::Running);
    let folders = [RUNS.into(), super::batch::test_runs()];
    let every = || folders.iter().flat_map(|folder| runs::list(folder));
    let removed = if clean.all || !clean.dirs.is_empty() {
        let dirs = if clean.all { every().filter(is_idle).collect() } else { clean.dirs };
        dirs.iter().try_for_each(|dir| runs::remove(dir))?;
        dirs
    } else {
        [runs::prune(&folders[0], clean.keep)?, runs::prune(&folders[1], clean.keep)?].concat()
    };
    let unfinished: Vec<_> = every().filter(|dir| !runs::is_finished(dir)).collect();
    if json {
        json::print(
            &json!({"ok": true, "removed": json::paths(&removed), "unfinished": json::paths(&unfinished)}),
        );
        return Ok(0);
    }
    show::line(format_args!("Removed {}.", counted(removed.len() as u64, "run")));
    for dir in unfinished.iter().map(|dir| shell_word(dir)) {
        show::line(format_args!("Kept {dir}, which is unfinished; `trawl clean {dir}` removes it."));
    }
    Ok(0)
}

pub fn export(export: Export, json: bool) -> Result<u8> {
    let saved = Saved::open(&super::named_or_latest(export.dir)?)?;
    let name = PathBuf::from(saved.request().spec.file_name().unwrap_or_default());
    let path = export.output.unwrap_or_else(|| name.with_extension("trawl-export"));
    saved.export(&path)?;
    Ok(print_path(&path, json))
}

pub fn report(report: Report, json: bool) -> Result<u8> {
    let run = super::named_or_latest(report.run)?;
    let saved = match Saved::open(&run) {
        Err(_) if let Some(batch) = batch_in(&run).filter(|_| report.expressions.is_empty()) => {
            let path = report.output.unwrap_or_else(|| run.with_extension("report.html"));
            return crate::page::write_batch(&path, &batch).map(|()| print_path(&path, json));
        }
        opened => opened?,
    };
    let status = saved.report().is_err().then(|| runs::status(&run)).transpose()?;
    // A run that has just finished has a result after all.
    let saved = if status.as_ref().is_some_and(|status| status.state == RunState::Finished) {
        Saved::open(&run)?
    } else {
        saved
    };
    let name = PathBuf::from(saved.request().spec.file_name().unwrap_or_default());
    let path = report.output.unwrap_or_else(|| name.with_extension("report.html"));
    let page = crate::page::render(saved, status.as_ref(), &report.expressions)?;
    std::fs::write(&path, page).map_err(|cause| Problem::io("write", &path, cause))?;
    Ok(print_path(&path, json))
}

/// What `--json` printed for a suite or a sweep.
fn batch_in(path: &Path) -> Option<Value> {
    let json: Value =
        serde_json::from_str(std::fs::read_to_string(path).ok()?.trim_start_matches('\u{feff}')).ok()?;
    (json["runs"].is_array() && json["summary"].is_string()).then_some(json)
}

fn print_path(path: &Path, json: bool) -> u8 {
    if json {
        json::print(&json!({"ok": true, "file": path.to_string_lossy()}));
    } else {
        show::line(inert(path.display()));
    }
    0
}
