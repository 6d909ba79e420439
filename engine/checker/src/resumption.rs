//! Whether an unfinished run may go on, and what it takes over from its earlier processes.

use std::collections::HashSet;

use trawl_explore::{Model, RunDir};

use crate::copy::ModelCopy;
use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::session::Session;
use crate::verdict::Kind;
use crate::{runs, store};

/// `options`, with the run's own budget if they give none. A smaller machine gets what it can spare.
pub fn keep_memory(earlier: Option<&ModelCopy>, options: &Options) -> Options {
    let Some(kept) = earlier.and_then(|copy| copy.memory).filter(|_| options.memory.is_none()) else {
        return options.clone();
    };
    let available = crate::resources::available_memory();
    if kept > available {
        let (kept, available) = (kept >> 20, available >> 20);
        options.warn(format!(
            "the run had --memory {kept}MiB, but only {available} MiB is available here, so it takes the default"
        ));
    }
    Options { memory: Some(kept).filter(|_| kept <= available), ..options.clone() }
}

/// The session with which the unfinished run in `dir` goes on, if it is of the model that `wanted` has loaded.
pub fn adopt(dir: &RunDir, mut wanted: Session, options: &Options) -> Result<Session> {
    let (earlier, path) = (store::model_in(dir.path())?, dir.path().display());
    let mut changes = earlier.edited_files(&wanted.copy);
    let mut reloaded = None;
    if !earlier.is_varied_as(&wanted.copy.request.variation) {
        changes = vec!["the options that vary the model".into()];
    } else if !changes.is_empty() {
        let before = reloaded.insert(Session::reload(&earlier, &[], &options.silenced())?);
        let parts = before.meaning().differences(&wanted.meaning());
        changes = if parts.is_empty() {
            parts
        } else {
            vec![format!("{} ({})", parts.join(", "), changes.join(", "))]
        };
    }
    if let Some(changes) = changes.first() {
        let text = format!("{path} holds an unfinished run, and the model has changed since: {changes}");
        let help = format!("add --fresh to discard that run, or finish it with `trawl resume {path}`");
        return Err(Problem::new(Kind::Changed, text).with_help(help));
    }
    if wanted.copy.request.keep_states && !earlier.request.keep_states {
        let text = format!("{path} holds an unfinished run that has not kept its states");
        return Err(Problem::usage(text).with_help("add --fresh to start over, or leave --keep-states out"));
    }
    wanted.copy.request.keep_states = earlier.request.keep_states;
    if options.dump.is_some() {
        let text = format!("{path} holds an unfinished run, of which a dump would miss a part");
        return Err(Problem::usage(text).with_help("add --fresh to start over"));
    }
    // A string that gets a rank gets another fingerprint, and a spec can build any string as it runs.
    // So the edited text takes over only if it brings no new string; the run's copy means the same.
    let known: HashSet<_> = earlier.texts.iter().collect();
    if let Some(mut before) =
        reloaded.filter(|_| !wanted.program.texts.iter().all(|text| known.contains(text)))
    {
        let request = &mut before.copy.request;
        (request.allow_exec, request.max_set_size) =
            (wanted.copy.request.allow_exec, wanted.copy.request.max_set_size);
        options
            .warn("the edits do not change the model; places are those of the text with which the run began");
        drop(wanted);
        return migrate(dir, before, options);
    }
    let copy = &mut wanted.copy;
    (copy.seed, copy.texts, copy.format) = (earlier.seed, earlier.texts, earlier.format);
    copy.start_time = earlier.start_time.or(copy.start_time);
    copy.request.tlc_action_names = earlier.request.tlc_action_names;
    copy.request.variation = earlier.request.variation;
    migrate(dir, wanted, options)
}

/// Starts a run over if its checkpoint cannot give the right answer. Any other goes on as it is.
pub fn migrate(dir: &RunDir, mut session: Session, options: &Options) -> Result<Session> {
    if session.copy.format > 1 {
        return Ok(session);
    }
    if dir.has_checkpoint()? {
        let Some(why) = why_unusable(&session, options)? else { return Ok(session) };
        options.warn(format!("{why}; starting over"));
        runs::clear(dir)?;
    }
    session.copy.format = trawl_storage::FORMAT;
    let copy = session.copy.clone();
    drop(session);
    Session::reload(&copy, &[], &options.silenced())
}

/// Why a checkpoint of format 1 cannot give this model's answer, if it cannot.
pub fn why_unusable(session: &Session, options: &Options) -> Result<Option<String>> {
    if session.copy.format > 1 {
        return Ok(None);
    }
    let meaning = |format| {
        let copy = ModelCopy { format, ..session.copy.clone() };
        Session::reload(&copy, &[], &options.silenced()).map(|session| session.meaning())
    };
    let misread = meaning(1)?.differences(&meaning(trawl_storage::FORMAT)?);
    if !misread.is_empty() {
        return Ok(Some(format!(
            "the checkpoint is of an earlier release, which misread {}",
            misread.join(", ")
        )));
    }
    let (model, variation) =
        (session.compile_for_search(&options.silenced())?, &session.copy.request.variation);
    let has_liveness = model.liveness().is_some() && !variation.no_liveness;
    let had_symmetry = variation.kept_symmetry_with_liveness && session.program.checks.symmetry.is_some();
    let lacks = model
        .missing_from_format_1()
        .or((has_liveness && had_symmetry).then_some("the states that SYMMETRY merged"));
    Ok(lacks.map(|lacks| format!("the checkpoint is of an earlier release, and lacks {lacks}")))
}
