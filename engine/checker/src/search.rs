//! One process's share of a check: constants, assumptions, the search and postconditions.

use trawl_cluster::Network;
use trawl_eval::Settings;
use trawl_explore::{Ending, Hooks, Model, Observer, Outcome, Peers, Progress, RunDir, Totals};

use crate::conclude::{conclude, conclude_ctl, warn_of_idle_parts};
use crate::dump::Dumper;
use crate::guided::Guided;
use crate::partial::{self, Partial};
use crate::session::Session;
use crate::store::{Beacon, StoredResult};
use crate::tla::{Fault, TlaModel};
use crate::{Event, Figures, Kind, Message, Options, Problem, Report, Result, Stop, Strategy, profile};

/// An `Err`, or a report that is `resumable`, leaves the run unfinished.
pub fn check(
    session: &Session,
    mut network: Option<Network>,
    dir: &RunDir,
    beacon: &Beacon,
    options: &Options,
) -> Result<StoredResult> {
    let variation = &session.stored.request.variation;
    let is_special =
        variation.keep_going || variation.newest_first || variation.ctl.is_some() || options.dump.is_some();
    if is_special && variation.strategy != Strategy::Exhaustive {
        return Err(Problem::usage(
            "only a breadth-first search can go on past violations or write the state graph",
        ));
    }
    let (resuming, settings) = (dir.has_checkpoint()?, session.settings(options));
    let model = match prepare(session, &settings, options) {
        Ok(model) => model,
        // The set-up of this model succeeded before, so the cause may pass and must not cost the run.
        Err(problem) if resuming || problem.kind == Kind::Interrupted => return Err(problem),
        Err(problem) => return Ok(StoredResult { report: problem.into(), ..StoredResult::default() }),
    };
    let mut figures = Figures { budget: settings.memory, ..Figures::default() };
    if !model.has_behaviour() && session.ctl.is_some() {
        return Err(Problem::new(
            Kind::Config(151),
            "the configuration names no behaviour for the formula to hold in",
        ));
    } else if !model.has_behaviour() {
        options.tell(Event::Searching { resuming, temporal_properties: 0 });
        return conclude(session, &model, Ending::Complete, &Totals::default(), figures);
    }
    figures.history = Beacon::last_shown(dir.path()).map(|shown| shown.history).unwrap_or_default();
    let rows;
    (figures.coverage, rows) = session.coverage(&model);
    figures.init_coverage = session.init_coverage();
    let guided = Guided::new(session, &model, settings.memory, options)?;
    let strategy = variation.strategy;
    let liveness = guided.liveness().filter(|_| strategy == Strategy::Exhaustive);
    let temporal_properties = liveness.map_or(0, |liveness| liveness.properties.len());
    options.tell(Event::Searching { resuming, temporal_properties });

    let (mut told, mut periodic) = (0, Periodic::default());
    let mut absorb = |progress: &Progress, figures: &mut Figures| {
        progress.notices.iter().skip(told).for_each(|notice| options.warn(notice.to_string()));
        told = progress.notices.len();
        figures.update(progress, &rows);
    };
    let mut progress = |progress: &Progress| {
        absorb(progress, &mut figures);
        if progress.elapsed.as_secs() > 0 {
            beacon.show(&figures);
        }
        options.tell(Event::Progress(&figures));
        periodic.tick(session, &model, progress, options);
    };
    let mut violation = |fault: &Fault, trace: &trawl_explore::Trace| {
        options.tell(Event::Violation(
            &session.problem(fault),
            &session.trace(&model, trace).unwrap_or_default(),
        ));
    };
    let mut dumper = options.dump.as_ref().map(|dump| Dumper::create(dump, &model)).transpose()?;
    let plan = plan(session, &settings, options);
    let observer = dumper.as_mut().map(|dumper| dumper as &mut (dyn Observer + Send));
    let partial = Partial { session, model: &model, guided: &guided, plan: &plan, options };
    let unanswered = |outcome| (outcome, None);
    let outcome = match strategy {
        Strategy::Simulation(simulation) => partial.simulate(simulation, &mut progress).map(unanswered),
        Strategy::DepthFirst(depth) => partial.deepen(depth, &mut progress).map(unanswered),
        Strategy::Exhaustive => {
            let hooks = Hooks { progress: Some(&mut progress), violation: Some(&mut violation), observer };
            let peers = network.as_mut().map(|network| network as &mut dyn Peers);
            match &session.ctl {
                Some((query, _)) => trawl_explore::ctl::check(&guided, query, dir, &plan, hooks),
                None => trawl_explore::search_among(&guided, peers, dir, &plan, hooks).map(unanswered),
            }
        }
    };
    drop(network);
    let (Outcome { mut ending, progress }, answer) = match outcome {
        Ok(outcome) => outcome,
        Err(error) if !dir.has_checkpoint().unwrap_or(false) => return Err(error.into()),
        Err(error) => {
            let report = Report { figures, resumable: true, ..Box::<Problem>::from(error).into() };
            return Ok(StoredResult { report, ..StoredResult::default() });
        }
    };
    absorb(&progress, &mut figures);
    figures.profile = profile::collect(session, &model, &rows);
    if let Some(fault) = periodic.failed.filter(|_| matches!(ending, Ending::Stopped | Ending::Complete)) {
        ending = Ending::Fault { fault, trace: trawl_explore::Trace::default() };
    }
    // Such a search has no checkpoint, so a stop is its end.
    let was_cut_short = strategy != Strategy::Exhaustive && matches!(ending, Ending::Stopped);
    match ending {
        _ if was_cut_short => ending = Ending::Bounded,
        Ending::Stopped => beacon.show(&figures),
        Ending::Complete if options.warn_of_idle_actions && guided.is_plain() => {
            warn_of_idle_parts(&figures, options)
        }
        _ => {}
    }
    // Such an error is the budget's and not the spec's, so it must not cost the run.
    let outgrew_budget = matches!(&ending, Ending::Fault { fault, .. } if fault.0.outgrew_budget);
    let mut result = match answer {
        Some(answer) => conclude_ctl(session, &model, answer, figures)?,
        None => conclude(session, &model, ending, &progress.totals, figures)?,
    };
    result.report.resumable |= outgrew_budget && dir.has_checkpoint()?;
    if was_cut_short {
        result.report.stop = Some(Stop::Signal);
    }
    if strategy != Strategy::Exhaustive {
        result.report.unchecked = partial::unchecked(&model);
    }
    dumper.map_or(Ok(()), Dumper::finish)?;
    Ok(result)
}

/// Compiles the model and checks its assumptions.
pub(crate) fn prepare(session: &Session, settings: &Settings, options: &Options) -> Result<TlaModel> {
    let (checks, variation) = (&session.program.checks, &session.stored.request.variation);
    let mut model = session.compile(settings.clone())?;
    if model.liveness().is_some() && !variation.no_liveness && variation.strategy == Strategy::Exhaustive {
        let warn = |code, text| options.tell(Event::Warning(&Message { code, ..Message::warning(text) }));
        if checks.symmetry.is_some() && variation.symmetry_with_liveness {
            warn(
                Some(2279),
                "Declaring symmetry during liveness checking is dangerous: it can hide violations.",
            );
        } else if checks.symmetry.is_some() {
            warn(None, "SYMMETRY can hide violations of liveness properties, so this run does not use it");
            drop(model);
            model = session.compile(Settings { use_symmetry: false, ..settings.clone() })?;
        }
        if !(checks.constraints.is_empty() && checks.action_constraints.is_empty()) {
            warn(Some(2284), "a constraint can hide violations of liveness properties");
        }
        if checks.view.is_some() {
            warn(None, "a VIEW can hide violations of liveness properties");
        }
    }
    model.check_assumptions().map_err(|fault| session.problem(&fault))?;
    Ok(model)
}

pub(crate) fn plan(session: &Session, settings: &Settings, options: &Options) -> trawl_explore::Options {
    let variation = &session.stored.request.variation;
    trawl_explore::Options {
        workers: settings.workers,
        memory: settings.memory,
        checkpoint_every: options.checkpoint_every,
        check_deadlock: settings.check_deadlock,
        keep_going: variation.keep_going,
        first_found: options.first_found,
        lifo: variation.newest_first,
        early_liveness: options.early_liveness,
        stop: options.stop.clone(),
        ..trawl_explore::Options::default()
    }
}

/// The configuration's `_PERIODIC` check, which stops the run when it fails.
#[derive(Default)]
struct Periodic {
    failed: Option<Fault>,
}

impl Periodic {
    fn tick(&mut self, session: &Session, model: &TlaModel, progress: &Progress, options: &Options) {
        if session.program.checks.periodic.is_some()
            && self.failed.is_none()
            && progress.elapsed.as_secs() > 0
        {
            self.failed = model.check_periodic(&progress.totals).err();
            options.stop.fetch_or(self.failed.is_some(), std::sync::atomic::Ordering::SeqCst);
        }
    }
}
