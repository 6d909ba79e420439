//! Checks a model by a scan of kept states, where that gives the answer that a search would.

use std::path::Path;

use trawl_explore::kept::Question;
use trawl_explore::{Ending, Model, Progress, Trace};
use trawl_model::{Checks, DefId};

use super::earlier::{Earlier, Scanning, behaviour, candidates, meaning};
use crate::options::Options;
use crate::problem::Problem;
use crate::request::Strategy;
use crate::session::Session;
use crate::store::SUMMARY;
use crate::tla::{Fault, TlaModel};
use crate::verdict::{Kind, Verdict};

/// A check that has not begun its search.
pub(crate) struct Reuse<'a> {
    pub session: &'a Session,
    pub model: &'a TlaModel,
    pub options: &'a Options,
    pub plan: &'a trawl_explore::Options,
}

/// What stands for the end of a search.
pub(crate) struct Reused {
    pub ending: Ending<Fault>,
    /// The counts are those of the search that kept the states.
    pub progress: Progress,
    /// The states that were scanned.
    pub states: u64,
    /// The run directory that has them.
    pub source: String,
}

/// Why a search is needed.
type Refusal = String;

impl Reuse<'_> {
    /// `None` if the run in `dir` must search. `tell` hears the kept search's figures, and the states scanned.
    pub fn scan(&self, dir: &Path, tell: &mut dyn FnMut(&Progress, u64)) -> Option<Reused> {
        let (request, options) = (&self.session.copy.request, self.options);
        let variation = &request.variation;
        let is_plain =
            variation.strategy == Strategy::Exhaustive && !variation.newest_first && variation.ctl.is_none();
        if !is_plain || options.cluster.is_some() || options.dump.is_some() || options.profile {
            return None;
        }
        let mut refusal = None;
        for dir in candidates(dir, &request.spec) {
            match self.scan_one(&dir, tell) {
                Ok(reused) => return Some(reused),
                Err(why) => {
                    refusal.get_or_insert(format!("the states kept in {} are not used: {why}", dir.display()))
                }
            };
        }
        refusal.into_iter().for_each(|text| options.warn(text));
        None
    }

    fn scan_one(&self, dir: &Path, tell: &mut dyn FnMut(&Progress, u64)) -> Result<Reused, Refusal> {
        let Self { session, model, options, plan } = *self;
        let in_words = |problem: Box<Problem>| problem.message.text;
        let earlier = Earlier::open(dir, session, options).map_err(in_words)?;
        let invariants = &self.undecided(&earlier)?;
        let mut progress =
            Progress { elapsed_before: Default::default(), violations: 0, ..earlier.states.progress() };
        let (began, source) = (std::time::Instant::now(), earlier.dir.display().to_string());
        let mut tell = |states| {
            let now =
                Progress { elapsed: began.elapsed(), memory: trawl_budget::resident(), ..progress.clone() };
            tell(&now, states);
        };
        let scanning = Scanning { session, invariants, atom: None, question: Question::Invariants, plan };
        let scan = match earlier.scan(&scanning, options, &mut tell) {
            Err(problem) if problem.kind == Kind::Interrupted => {
                return Ok(Reused { ending: Ending::Stopped, progress, states: 0, source });
            }
            scan => scan.map_err(in_words)?,
        };
        let ending = match scan.fault {
            _ if scan.is_stopped => Ending::Stopped,
            None => Ending::Complete,
            Some(_) if session.copy.request.variation.keep_going => {
                return Err("they hold a violation, and only a search shows every one".into());
            }
            Some((fault, state)) => {
                let build = || -> crate::problem::Result<Trace> {
                    let searched = earlier.compile(options)?;
                    let trace = earlier.states.trace(&searched, plan, state)?;
                    model.translate_trace(&searched, trace).map_err(|fault| session.problem(&fault))
                };
                match build() {
                    Ok(trace) => Ending::Fault { fault, trace },
                    Err(_) if options.stop.load(std::sync::atomic::Ordering::SeqCst) => Ending::Stopped,
                    Err(problem) => return Err(in_words(problem)),
                }
            }
        };
        (progress.elapsed, progress.workers) = (began.elapsed(), scan.workers);
        progress.memory = trawl_budget::resident();
        Ok(Reused { ending, progress, states: scan.states, source })
    }

    /// The invariants that the earlier run has not shown. It must have shown all else that a search would.
    fn undecided(&self, earlier: &Earlier) -> Result<Vec<DefId>, Refusal> {
        let (before, now) = (&earlier.session, self.session);
        let (old, new) = (&before.program.checks, &now.program.checks);
        earlier.change(now).map_or(Ok(()), Err)?;
        let with = |session: &Session, invariants: &[DefId], properties: &[DefId]| {
            let (invariants, properties) = (invariants.to_vec(), properties.to_vec());
            meaning(
                &session.program,
                &Checks { invariants, properties, ..behaviour(&session.program.checks) },
            )
        };
        let counts = earlier.states.progress();
        let summary = SUMMARY.get(&earlier.place).map_err(|problem| problem.message.text)?;
        let has_passed = summary.is_some_and(|summary| summary.verdict == Verdict::Ok);
        let shown: Vec<_> =
            old.properties.iter().filter(|_| has_passed).map(|&def| with(before, &[], &[def])).collect();
        if let Some(&def) = new.properties.iter().find(|&&def| !shown.contains(&with(now, &[], &[def]))) {
            return Err(format!("the property {} needs a search", now.program[def].name));
        }
        let skips_liveness = |session: &Session| session.copy.request.variation.no_liveness;
        // Liveness turns a symmetry off.
        let is_symmetry_alike = new.symmetry.is_none()
            || (skips_liveness(before) == skips_liveness(now)
                && shown.len() == old.properties.len()
                && shown
                    .iter()
                    .all(|each| new.properties.iter().any(|&def| with(now, &[], &[def]) == *each)));
        let obstacles = [
            (now.checks_deadlock() && !before.checks_deadlock(), "their search did not check for deadlock"),
            (!is_symmetry_alike, "other properties may change whether the SYMMETRY applies"),
            (!new.possible.is_empty() || new.periodic.is_some(), "_POSSIBLE and _PERIODIC need a search"),
            (
                self.model.needs().lockstep || self.model.search_has_effects(),
                "the model has effects, such as Print or TLCSet",
            ),
            (
                with(now, &new.invariants, &new.properties).varies_by_run(),
                "the model depends on random draws, the time or its settings",
            ),
            (now.copy.request.allow_exec && !new.properties.is_empty(), "a property may depend on a command"),
            (counts.actions.len() != self.model.actions() as usize, "they are of another release"),
        ];
        if let Some((_, why)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            return Err(why.into());
        }
        // One violation hides others in its state. A command's result is compared only if it is run again.
        let is_trusted = counts.violations == 0 && !now.copy.request.allow_exec;

        let shown: Vec<_> =
            old.invariants.iter().filter(|_| is_trusted).map(|&def| with(before, &[def], &[])).collect();
        Ok(new.invariants.iter().copied().filter(|&def| !shown.contains(&with(now, &[def], &[]))).collect())
    }
}
