//! `trawl check` and `trawl resume`.

use std::path::PathBuf;

use trawl_checker::runs::{self, RUNS};
use trawl_checker::{DotStyle, Dump, DumpFormat, Kind, Options, Problem, Replay, Result, Start};

use crate::args::{Check, Resume};
use crate::show::{result, shell_word};

pub fn check(check: Check, json: bool) -> Result<u8> {
    let mut request = check.model.request(&check.spec);
    check.additions.add_to(&mut request.variation)?;
    request.variation.keep_going = check.keep_going;
    request.variation.replay = check.replay.as_deref().map(Replay::read).transpose()?;
    let dump = check.dump.map(dump).transpose()?;
    let start = if check.fresh { Start::Fresh } else { Start::ResumeOrBegin };
    let mut report = check.means.apply(json, |options| {
        trawl_checker::check(&request, check.dir.as_deref(), start, &Options { dump, ..options })
    });
    if let Some(problem) = report.problem.as_mut().filter(|problem| problem.kind == Kind::ConfigSyntax)
        && check.model.config.is_none()
        && request.config.is_some_and(|config| !config.exists())
    {
        let spec = shell_word(&request.spec);
        problem.message.help = Some(format!("`trawl init {spec}` writes one, and --config names another"));
    }
    let status = result::report(&report, json, check.coverage);
    if check.dir.is_none()
        && let Err(problem) = runs::prune(RUNS.as_ref(), check.keep.get())
    {
        crate::show::diagnostic::message(&trawl_checker::Message::warning(problem.to_string()));
    }
    Ok(status)
}

fn dump(path: PathBuf) -> Result<Dump> {
    let format = match path.extension().and_then(|extension| extension.to_str()) {
        Some("dot" | "gv") => DumpFormat::Dot(DotStyle { action_labels: true, ..DotStyle::default() }),
        Some("graphml") => DumpFormat::GraphMl,
        Some("jsonl" | "ndjson" | "json") => DumpFormat::JsonLines,
        _ => return Err(Problem::usage("--dump takes a file that ends in .dot, .graphml or .jsonl")),
    };
    Ok(Dump { path, format })
}

pub fn resume(resume: Resume, json: bool) -> Result<u8> {
    let unfinished = || runs::list(RUNS.as_ref()).into_iter().find(|dir| !runs::is_finished(dir));
    let dir = super::named_or_latest(resume.dir.or_else(unfinished))?;
    let report = resume.means.apply(json, |options| trawl_checker::resume(&dir, &options));
    Ok(result::report(&report, json, resume.coverage))
}
