//! The life of a run: which directory it takes, when it resumes, and what it leaves there.
//!
//! A directory holds an *unfinished* run if it has a checkpoint and no result. Only such a run
//! has anything to lose. Only an answer finishes it, and only [`Start::Fresh`] discards it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossbeam_channel::RecvTimeoutError;
use trawl_explore::{Peers, RunDir};

use crate::copy::ModelCopy;
use crate::options::{Event, Options};
use crate::problem::{Problem, Result};
use crate::report::{Report, RunResult, Stop, Summary};
use crate::request::Request;
use crate::search::Check;
use crate::session::Session;
use crate::setup::Setup;
use crate::stack::on_large_stack;
use crate::status_file::StatusFile;
use crate::store::{self, ERROR, MODEL, RESULT, SUMMARY};
use crate::verdict::{Kind, Verdict};
use crate::violations::ViolationLog;
use crate::warnings::Warnings;
use crate::{cluster, kept, resumption, runs, unchanged};

/// What to do about an unfinished run in the directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Resume it if it is of the same model, and refuse if it is not.
    #[default]
    ResumeOrBegin,
    /// Discard it, and search even where kept states would do.
    Fresh,
    /// Resume it, and refuse if there is none.
    Resume,
}

/// Checks a model, in `dir` or else in its own directory under [`RUNS`](crate::runs::RUNS).
pub fn check(request: &Request, dir: Option<&Path>, start: Start, options: &Options) -> Report {
    supervise(options, |used| {
        let path = dir.map_or_else(|| runs::default_dir(request), Path::to_owned);
        // Loading draws on the budget too. A copy that cannot be read is reported once the directory is open.
        let goes_on = start != Start::Fresh && RunDir::holds_checkpoint(&path) && !RESULT.is_in(&path);
        let earlier = MODEL.get(&path).ok().flatten().filter(|_| goes_on);
        let warnings = Warnings::default();
        let options = &resumption::keep_memory(earlier.as_ref(), &warnings.listen_to(options));
        kept::ensure_possible(request, options)?;
        let session = Session::load(request, &[], options)?;
        let dir = open(used.insert(path))?;
        if options.skip_unchanged
            && (!request.keep_states || runs::has_kept_states(dir.path()))
            && start == Start::ResumeOrBegin
            && let Some(report) = unchanged::result(&session, &dir, options)
        {
            return Ok(report);
        }
        let session = if start != Start::Fresh && store::is_unfinished(&dir)? {
            resumption::adopt(&dir, session, options)?
        } else if start == Start::Resume {
            return Err(Problem::new(Kind::Storage, format!("{} holds no checkpoint", dir.path().display())));
        } else {
            MODEL.is_from_newer_release(&dir).filter(|_| start != Start::Fresh).map_or(Ok(()), Err)?;
            runs::clear(&dir)?;
            session
        };
        carry_out(session, &dir, start, &warnings, options)
    })
}

/// Goes on with the run in `dir`, from its own copy of the model. Of a finished run, returns the result.
pub fn resume(dir: &Path, options: &Options) -> Report {
    supervise(options, |used| {
        let mut copy: ModelCopy = store::model_in(dir)?;
        let dir = open(used.insert(dir.into()))?;
        let outdated = copy.outdated(dir.path());
        for path in outdated.iter().map(|path| path.display()) {
            options
                .warn(format!("{path} has changed since this run began; the run is of the text as it was"));
        }
        if let Some(result) = RESULT.get(dir.path())? {
            dir.remove_bulk()?;
            ViolationLog::new(dir.path(), options).repeat_all();
            return Ok(Report { outdated, setup: Some(Setup::of(&copy)), ..result.report });
        }
        let warnings = Warnings::default();
        let options = &resumption::keep_memory(Some(&copy), &warnings.listen_to(options));
        copy.request.max_set_size = options.max_set_size.or(copy.request.max_set_size);
        let session = resumption::migrate(&dir, Session::reload(&copy, &[], options)?, options)?;
        Ok(Report { outdated, ..carry_out(session, &dir, Start::Resume, &warnings, options)? })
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
            let timer = std::thread::Builder::new().spawn_scoped(scope, move || {
                if done.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    timed_out.store(!options.stop.swap(true, Ordering::SeqCst), Ordering::SeqCst);
                }
            });
            timer.map_err(trawl_explore::Error::Thread)?;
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

fn carry_out(
    mut session: Session,
    dir: &RunDir,
    start: Start,
    warnings: &Warnings,
    options: &Options,
) -> Result<Report> {
    MODEL.put(dir, &session.copy)?;
    ERROR.discard(dir)?;
    let (began, status) = (Instant::now(), StatusFile::open(dir));
    options.tell(Event::Started { dir: dir.path() });
    let mut network = cluster::join(&mut session.copy, dir, options)?;
    let check = Check { session: &session, dir, status: &status, options, may_reuse: start != Start::Fresh };
    let mut result = check.run(network.as_mut().map(|network| &mut **network as &mut dyn Peers));
    drop(network);
    (result.report.seed, result.report.seconds) = (Some(session.copy.seed), began.elapsed().as_secs_f64());
    (result.report.setup, result.report.warnings) = (Some(Setup::of(&session.copy)), warnings.list());

    let met = |verdict| {
        let mut problems = result.report.problem.iter().chain(&result.report.afterwards);
        problems.any(|problem| problem.kind.verdict() == verdict)
    };
    // The cause of an error may pass, so it must not cost the checkpoint.
    let keeps_checkpoint = met(Verdict::Error) && RunDir::holds_checkpoint(dir.path());
    let (is_stopped, is_of_spec) = (met(Verdict::Stopped), result.report.is_of_spec());
    result.report.resumable = is_stopped || keeps_checkpoint;
    let saved = match () {
        _ if is_stopped || !is_of_spec => Ok(()),
        _ if keeps_checkpoint => ERROR.put(dir, &result),
        _ => kept::commit(dir, &session.copy, &result.report, options).and_then(|()| finish(dir, &result)),
    };
    // The answer is known, so a failure to keep it must not hide it.
    if let Err(problem) = saved {
        options.warn(format!("the result is not saved: {problem}"));
    }
    Ok(result.report)
}

/// Stores the result and frees the rest.
fn finish(dir: &RunDir, result: &RunResult) -> Result<()> {
    RESULT.put(dir, result)?;
    dir.remove_bulk()?;
    StatusFile::remove_figures(dir.path());
    SUMMARY.put(dir, &Summary::of(&result.report))
}
