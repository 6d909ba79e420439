//! A check on several hosts: joining them, and dealing a stopped run out anew.

use std::path::PathBuf;
use std::sync::Arc;

use trawl_explore::{Peers, RunDir};
use xxhash_rust::xxh3::xxh3_64;

use crate::copy::ModelCopy;
use crate::format::{Stores, model};
use crate::guided::Guided;
use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::request::{Strategy, Variation};
use crate::search;
use crate::session::Session;
use crate::stack::on_large_stack;
use crate::store::{self, MODEL, RESULT};
use crate::transport::{self, Joining};
use crate::verdict::Kind;

/// Joins the other hosts, if there are any, and takes over host 0's seed and time.
pub(crate) fn join(model: &mut ModelCopy, dir: &RunDir, options: &Options) -> Result<Option<Box<dyn Peers>>> {
    let Some(roster) = &options.cluster else { return Ok(None) };
    let variation = Variation { seed: None, ..model.request.variation.clone() };
    if variation.strategy != Strategy::Exhaustive || variation.ctl.is_some() {
        return Err(Problem::usage("only a breadth-first check can run on several hosts"));
    }
    let files: Vec<_> = model.files.iter().map(|file| xxh3_64(&file.bytes)).collect();
    let listener = options.clone();
    let joining = Joining {
        model: xxh3_64(
            &serde_json::to_vec(&(files, model::Variation::store(&variation), &model.texts))
                .unwrap_or_default(),
        ),
        seed: model.seed,
        seed_is_fixed: model.request.variation.seed.is_some() || dir.has_checkpoint()?,
        stop: &options.stop,
        warn: Arc::new(move |text| listener.warn(text)),
    };
    let (mut network, seed) = transport::connect(roster, joining)?;
    let letters = vec![model.start_time.unwrap_or_default().to_le_bytes().to_vec(); network.hosts()];
    let times = network.exchange(letters)?;
    (model.seed, model.start_time) = (seed, times[0].first_chunk().copied().map(u64::from_le_bytes));
    MODEL.put(dir, model)?;
    Ok(Some(network))
}

/// Deals the stopped run that `from` hold, one directory for each of its hosts or just one, into the new directories
/// `to`. Host `i` then resumes from `to[i]`. The old directories can still be resumed, or removed.
pub fn deal(from: &[PathBuf], to: &[PathBuf], options: &Options) -> Result<()> {
    let models = from.iter().map(|dir| store::model_in(dir)).collect::<Result<Vec<_>>>()?;
    let (Some(stored), false) = (models.first(), to.is_empty()) else {
        return Err(Problem::usage("name the old directories and the new ones"));
    };
    if let Some(dir) = to.iter().find(|dir| store::holds_files(dir)) {
        let problem = Problem::usage(format!("{} holds a run already", dir.display()));
        return Err(problem.with_help("name a new directory, or remove that run with `trawl clean`"));
    }
    let variation = &stored.request.variation;
    if let Some(dir) = from.iter().find(|dir| RESULT.is_in(dir)) {
        return Err(Problem::usage(format!("the run in {} has finished", dir.display())));
    } else if variation.keep_going || variation.ctl.is_some() {
        return Err(Problem::usage("a run with --continue or a CTL formula cannot go on on several hosts"));
    }
    let mut stored = stored.clone();
    if std::mem::take(&mut stored.request.keep_states) {
        options.warn("several hosts do not keep their states, so the dealt run will not");
    }
    let stored = &stored;
    let open = |dirs: &[PathBuf]| dirs.iter().map(|dir| Ok(RunDir::open(dir)?)).collect::<Result<Vec<_>>>();
    let (from, to) = (open(from)?, open(to)?);
    let dealt = on_large_stack(|| {
        let session = Session::reload(stored, &[], options)?;
        if let Some(why) = crate::resumption::why_unusable(&session, options)? {
            return Err(Problem::new(Kind::Changed, why).with_help("begin the run again on the new hosts"));
        }
        let model = session.compile_for_search(options)?;
        model.check_assumptions().map_err(|fault| session.problem(&fault))?;
        let guided = Guided::new(&session, &model, options)?;
        to.iter().try_for_each(|dir| MODEL.put(dir, stored))?;
        Ok(trawl_explore::deal(&guided, &from, &to, &search::plan(&session, options))?)
    });
    dealt.inspect_err(|_| to.iter().for_each(|dir| drop(dir.clear())))
}
