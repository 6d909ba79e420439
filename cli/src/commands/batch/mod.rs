//! Many models at once: `trawl test` and `check --sweep`.

mod junit;
mod runner;
mod suite;
mod sweep;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use trawl_checker::runs::{self, RUNS};
use trawl_checker::{Message, Problem, Result, Saved, Verdict};

use self::runner::{Ending, Job, Runner};
use self::suite::Suite;
use crate::args::{Check, Test};
use crate::show::trace::{Detail, Layout};
use crate::show::{self, BAD, BOLD, GOOD, NOTABLE, batch, counted, inert, json, result, shell_word};

/// Where a suite's runs lie, under its folder. They are apart from those of `check`, which they must not
/// discard or push out.
pub fn test_runs() -> PathBuf {
    Path::new(RUNS).join("test")
}

/// How a model of a suite ended, against what was expected of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    AsExpected,
    Failed,
    Undecided,
}

pub fn test(test: &Test, json: bool) -> Result<u8> {
    let Suite { root, jobs, expectations } = Suite::find(test)?;
    let runner =
        Runner { root: &root, resources: &test.resources, fresh: test.fresh, discards_changed: true };
    let (mut runs, mut outcomes) = (Vec::new(), Vec::new());
    for ((job, ending), expected) in jobs.iter().zip(runner.run(&jobs)?).zip(&expectations) {
        let outcome = expected.judge(&ending);
        let more = json!({"expected": expected.to_string(), "as_expected": outcome == Outcome::AsExpected});
        runs.push(json::merge([entry(job, ending), more]));
        outcomes.push(outcome);
    }
    let count = |wanted| outcomes.iter().filter(|&&outcome| outcome == wanted).count();
    let (passed, failed, undecided) =
        (count(Outcome::AsExpected), count(Outcome::Failed), count(Outcome::Undecided));
    let unchanged = runs.iter().filter(|run| run["unchanged"] == true).count();
    let (status, verdict, style) = match (failed, undecided) {
        (0, 0) => (0, "ok", GOOD),
        (0, _) => (3, "stopped", NOTABLE),
        _ => (1, "failed", BAD),
    };
    let parts =
        [(failed, "failed"), (undecided, "undecided"), (unchanged, "unchanged and not searched again")];
    let rest: String =
        parts.iter().filter(|part| part.0 > 0).map(|(count, what)| format!(", {count} {what}")).collect();
    let summary = format!("{passed} of {} as expected{rest}.", counted(runs.len() as u64, "model"));
    let whole = json!({
        "ok": status == 0,
        "verdict": verdict,
        "error": null,
        "summary": summary,
        "root": Path::new(".").join(&root).to_string_lossy(),
        "runs": runs,
    });
    if json {
        json::print(&whole);
    } else {
        show_warnings(&whole);
        batch::runs(&whole).filter(|run| run["as_expected"] == false).for_each(show_finding);
        show::line(format_args!("{}\n\n{style}{summary}{style:#}", batch::table(&whole)));
    }
    if let Some(path) = &test.junit {
        junit::write(path, &whole).map_err(|cause| Problem::io("write", path, cause))?;
    }
    test.html.iter().try_for_each(|path| crate::page::write_batch(path, &whole))?;
    Ok(status)
}

pub fn sweep(check: &Check, json: bool) -> Result<u8> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let (request, cases) = (check.request()?, sweep::cases(&check.sweeps)?);
    let job = |case: &sweep::Case| {
        let mut request = request.clone();
        request.variation.constants.extend(case.iter().cloned());
        let (name, own) = (sweep::name(case), runs::default_dir(&request));
        let dir = check
            .keeping
            .dir
            .as_ref()
            .zip(own.file_name())
            .map_or(own.clone(), |(folder, name)| folder.join(name));
        Job { name, dir, arguments: sweep::arguments(&arguments, case), max_time: check.resources.max_time }
    };
    let jobs: Vec<_> = cases.iter().map(job).collect();
    let runner = Runner {
        root: Path::new(""),
        resources: &check.resources,
        fresh: check.fresh,
        discards_changed: false,
    };
    let endings = runner.run(&jobs)?;
    // What is known to be wrong comes before what is unknown.
    let gravity = |ending: &&Ending| match ending.verdict() {
        Verdict::Ok => 3,
        Verdict::Stopped => 2,
        Verdict::Error => 1,
        _ => 0,
    };
    let gravest = endings.iter().min_by_key(gravity).expect("a sweep has a value");
    let (status, verdict) = (gravest.status.unwrap_or(1), gravest.verdict());
    let (violated, error) = (gravest.result["violated"].clone(), gravest.result["error"].clone());
    let passed = endings.iter().filter(|ending| ending.verdict() == Verdict::Ok).count();
    let summary = format!("{passed} of {} passed.", counted(endings.len() as u64, "model"));
    let entry = |((job, ending), case): ((_, _), &sweep::Case)| {
        json::merge([json!({"constants": case.iter().cloned().collect::<Value>()}), entry(job, ending)])
    };
    let whole = json!({
        "ok": status == 0,
        "verdict": verdict,
        "violated": violated,
        "error": error,
        "summary": summary,
        "spec": request.spec.to_string_lossy(),
        "runs": jobs.iter().zip(endings).zip(&cases).map(entry).collect::<Value>(),
    });
    if json {
        json::print(&whole);
    } else {
        show_warnings(&whole);
        batch::runs(&whole)
            .filter(|run| status != 0 && run["verdict"] == whole["verdict"])
            .take(1)
            .for_each(show_finding);
        let style = if status == 0 { GOOD } else { BAD };
        show::line(format_args!("{}\n\n{style}{summary}{style:#}", batch::table(&whole)));
    }
    check.keeping.prune_but(jobs.len());
    check.html.iter().try_for_each(|path| crate::page::write_batch(path, &whole))?;
    Ok(status)
}

/// A model's own result, with its name and what it found as text.
fn entry(job: &Job, ending: Ending) -> Value {
    let finding = match ending.result["dir"].as_str().map(Path::new) {
        Some(dir) if ending.verdict().is_violation() => violation(dir),
        _ => (ending.verdict() == Verdict::Error).then(|| ending.stderr.clone()),
    };
    let finding = finding.filter(|text| !text.is_empty()).or(ending.result["error"].as_str().map(Into::into));
    let more = json!({"seconds": ending.elapsed.as_secs_f64(), "finding": finding});
    json::merge([json!({"name": job.name}), ending.result, more])
}

fn violation(dir: &Path) -> Option<String> {
    let (saved, mut text) = (Saved::open(dir).ok()?, Vec::new());
    let report = saved.report().ok()?;
    result::outcome(
        &mut text,
        report,
        &report.trace,
        Layout { detail: Detail::Changes, ..Layout::default() },
    )
    .ok()?;
    let mut text = anstream::adapter::strip_str(&String::from_utf8(text).ok()?).to_string();
    text.extend(
        (!report.trace.steps.is_empty()).then(|| format!("To explore: trawl trace {}\n", shell_word(dir))),
    );
    Some(text)
}

fn show_finding(run: &Value) {
    if let Some(finding) = run["finding"].as_str() {
        show::line(format_args!(
            "{BOLD}== {} =={BOLD:#}\n{}\n",
            inert(batch::name(run)),
            inert(finding.trim_end())
        ));
    }
}

/// Models of one spec share most of their warnings, so each is shown once.
fn show_warnings(whole: &Value) {
    let mut shown = HashSet::new();
    for run in batch::runs(whole) {
        for warning in batch::warnings(run).into_iter().filter(|warning| shown.insert(warning.clone())) {
            show::diagnostic::message(&Message::warning(format!("{}: {warning}", batch::name(run))));
        }
    }
}
