//! The life of a run: which directory it takes, when it resumes, and what it leaves there.
//!
//! A directory holds an *unfinished* run if it has a checkpoint and no result. Only such a run
//! has anything to lose, and only [`Start::Fresh`] discards one.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossbeam_channel::RecvTimeoutError;
use trawl_explore::{RunDir, StorageError};

use crate::session::{Session, on_large_stack};
use crate::store::{self, Beacon, MODEL, RESULT, SUMMARY, StoredModel, StoredResult};
use crate::{Event, Kind, Options, Problem, Report, Request, Result, Stop, cluster, runs, search};

/// What to do about an unfinished run in the directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Resume it if it is of the same model, and refuse if it is not.
    #[default]
    ResumeOrBegin,
    /// Discard it.
    Fresh,
    /// Resume it, and refuse if there is none.
    Resume,
}

/// Checks a model, in `dir` or else in its own directory under [`RUNS`](crate::runs::RUNS).
pub fn check(request: &Request, dir: Option<&Path>, start: Start, options: &Options) -> Report {
    supervise(options, |used| {
        let mut session = Session::load(request, &[], options)?;
        let dir = open(used.insert(dir.map_or_else(|| runs::default_dir(request), Path::to_owned)))?;
        claim(&dir, &mut session.stored, start, options)?;
        carry_out(session, &dir, options)
    })
}

/// Goes on with the run in `dir`, from its own copy of the model. Of a finished run, returns the result.
pub fn resume(dir: &Path, options: &Options) -> Report {
    supervise(options, |used| {
        let stored: StoredModel = store::get(dir, MODEL)?.ok_or_else(|| store::no_run(dir))?;
        let dir = open(used.insert(dir.into()))?;
        let outdated = stored.outdated(dir.path());
        for path in &outdated {
            let path = path.display();
            options
                .warn(format!("{path} has changed since this run began; the run is of the text as it was"));
        }
        let report = match store::get::<StoredResult>(dir.path(), RESULT)? {
            Some(result) => {
                dir.remove_bulk()?;
                result.report
            }
            None => carry_out(Session::reload(&stored, &[], options)?, &dir, options)?,
        };
        Ok(Report { outdated, ..report })
    })
}

fn open(path: &Path) -> Result<RunDir> {
    let dir = RunDir::open(path)?;
    runs::keep_out_of_git(path);
    Ok(dir)
}

/// Gives `work` its stack and its time limit, and makes a report of whatever comes of it.
/// `work` names its run directory as soon as it has one.
pub(crate) fn supervise(
    options: &Options,
    work: impl FnOnce(&mut Option<PathBuf>) -> Result<Report> + Send,
) -> Report {
    let (began, timed_out, mut dir) = (Instant::now(), AtomicBool::new(false), None);
    let outcome = std::thread::scope(|scope| {
        let (_working, done) = crossbeam_channel::bounded::<()>(0);
        if let Some(limit) = options.max_time {
            let timed_out = &timed_out;
            scope.spawn(move || {
                if done.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    timed_out.store(!options.stop.swap(true, Ordering::SeqCst), Ordering::SeqCst);
                }
            });
        }
        on_large_stack(|| work(&mut dir))
    });
    let mut report = outcome.unwrap_or_else(Report::from);
    if report.problem.take_if(|problem| problem.kind == Kind::Interrupted).is_some() {
        (report.stop, report.resumable) = (Some(Stop::Signal), dir.is_some());
    }
    if report.stop == Some(Stop::Signal) && timed_out.into_inner() {
        report.stop = Some(Stop::TimeLimit);
    }
    Report { dir, seconds: began.elapsed().as_secs_f64(), ..report }
}

/// Makes `dir` the directory of `model`, which takes over the seed of a run that it resumes.
pub(crate) fn claim(dir: &RunDir, model: &mut StoredModel, start: Start, options: &Options) -> Result<()> {
    let path = dir.path();
    let unfinished = start != Start::Fresh && dir.has_checkpoint()? && !RunDir::holds(path, RESULT);
    if unfinished {
        let earlier: StoredModel = store::get(path, MODEL)?.ok_or_else(|| store::no_run(path))?;
        let differences = earlier.differences(model);
        if !differences.is_empty() {
            let (path, names) = (path.display(), differences.join(", "));
            let text = format!("{path} holds an unfinished run, and the model has changed since: {names}");
            let help = format!("add --fresh to discard that run, or finish it with `trawl resume {path}`");
            return Err(Problem::new(Kind::Changed, text).with_help(help));
        }
        if options.dump.is_some() {
            let text =
                format!("{} holds an unfinished run, of which a dump would miss a part", path.display());
            return Err(Problem::usage(text).with_help("add --fresh to start over"));
        }
        (model.seed, model.texts) = (earlier.seed, earlier.texts);
    } else if start == Start::Resume {
        return Err(Problem::new(Kind::Storage, format!("{} holds no checkpoint", path.display())));
    } else {
        if let (Start::ResumeOrBegin, Err(newer @ StorageError::NewerFormat { .. })) = (start, dir.get(MODEL))
        {
            return Err(newer.into());
        }
        store::clear(dir)?;
    }
    store::put(dir, MODEL, model)
}

fn carry_out(mut session: Session, dir: &RunDir, options: &Options) -> Result<Report> {
    let (began, beacon) = (Instant::now(), Beacon::light(dir));
    options.tell(Event::Started { dir: dir.path() });
    let network = cluster::join(&mut session.stored, dir, options)?;
    let mut result = search::check(&session, network, dir, &beacon, options)?;
    result.report.seed = Some(session.stored.seed);
    if result.report.resumable {
        return Ok(result.report);
    }
    result.report.seconds = began.elapsed().as_secs_f64();
    // The answer is known, so a failure to keep it must not hide it.
    match finish(dir, &result) {
        Ok(()) => beacon.finish(),
        Err(problem) => options.warn(format!("the result is not saved: {problem}")),
    }
    Ok(result.report)
}

/// Stores the result and frees the rest.
pub(crate) fn finish(dir: &RunDir, result: &StoredResult) -> Result<()> {
    store::put(dir, RESULT, result)?;
    dir.remove_bulk()?;
    store::put(dir, SUMMARY, &runs::Summary::of(&result.report))
}
