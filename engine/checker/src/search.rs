//! One process's part of a check: constants, assumptions, the search and postconditions.

use trawl_explore::ctl::Answer;
use trawl_explore::{
    Ending, Hooks, Model, Notice, Observer, OnWalk, Outcome, Peers, Progress, RunDir, Totals, Walks,
};

use crate::conclude::{conclude, conclude_ctl};
use crate::dump::Dumper;
use crate::figures::Figures;
use crate::guided::Guided;
use crate::kept::{Reuse, Reused};
use crate::obligations::{self, Evidence};
use crate::options::{Event, Options};
use crate::problem::{Problem, Result};
use crate::report::{Report, RunResult, Stop};
use crate::request::{Simulation, Strategy};
use crate::session::Session;
use crate::status_file::StatusFile;
use crate::tla::{Fault, TlaModel};
use crate::verdict::Kind;
use crate::violations::ViolationLog;
use crate::{coverage, describe, groups, lints, unchanged};

/// What a check works with.
pub struct Check<'a> {
    pub session: &'a Session,
    pub dir: &'a RunDir,
    pub status: &'a StatusFile,
    pub options: &'a Options,
    /// Whether a scan of kept states may stand for the search.
    pub may_reuse: bool,
}

impl Check<'_> {
    /// Checks the model. Whatever comes of it, the report lists every obligation.
    pub fn run(&self, peers: Option<&mut dyn Peers>) -> RunResult {
        let (mut evidence, violations) =
            (Evidence::default(), ViolationLog::new(self.dir.path(), self.options));
        let mut result = self
            .search(peers, &violations, &mut evidence)
            .unwrap_or_else(|problem| Report::from(problem).into());
        violations.sync();
        evidence.violated = violations.names();
        let report = &mut result.report;
        evidence
            .violated
            .extend(report.groups.iter().filter_map(|group| Some(group.shortest().violated()?.into())));
        // The verdict is that of the first violation, whatever ended the search later.
        if !report.went_on
            && report.problem.as_ref().is_none_or(|problem| problem.kind != Kind::Interrupted)
            && let Some((first, traces)) = violations.first()
        {
            report.afterwards = report.problem.replace(Box::new(first));
            (report.went_on, report.unaliased) = (true, None);
            (report.trace, result.raw_trace) = traces;
            report.why.clear();
            if let Some(group) = report.groups.first().cloned() {
                result.adopt(&group);
            }
        }
        let report = &mut result.report;
        report.set_checked(obligations::list(self.session, &evidence, report));
        result
    }

    fn search(
        &self,
        peers: Option<&mut dyn Peers>,
        violations: &ViolationLog,
        evidence: &mut Evidence,
    ) -> Result<RunResult> {
        let Self { session, dir, options, .. } = *self;
        let variation = &session.copy.request.variation;
        let is_exhaustive = variation.strategy == Strategy::Exhaustive;
        let is_special = variation.keep_going
            || variation.newest_first
            || variation.ctl.is_some()
            || options.dump.is_some();
        if is_special && !is_exhaustive {
            let text = "only a breadth-first search can go on past violations or write the state graph";
            return Err(Problem::usage(text));
        }
        lints::of(&session.program).iter().for_each(|warning| options.tell(Event::Warning(warning)));
        let (resuming, model) = (dir.has_checkpoint()?, session.compile_for_search(options)?);
        let model = crate::ranges::complete(session, model, dir, (options, &plan(session, options)))?;
        evidence.skipped = skipped_properties(session, &model);
        if let Err(fault) = model.check_assumptions() {
            return Ok(crate::conclude::with_trace(
                session,
                &model,
                session.problem(&fault).into(),
                Default::default(),
            ));
        }
        evidence.assumptions = true;

        let mut figures = Figures { budget: session.budget.limit(), ..Figures::default() };
        if !model.has_behaviour() && session.ctl.is_some() {
            let text = "the configuration names no behaviour for the formula to hold in";
            return Err(Problem::new(Kind::Config(151), text));
        } else if !model.has_behaviour() {
            options.tell(Event::Searching { resuming, temporal_properties: 0 });
            let result = conclude(session, &model, (Ending::Complete, &Totals::default()), figures, evidence);
            unchanged::record(session, dir, &model, options);
            return Ok(result);
        }
        let rows;
        (figures.coverage, rows) = coverage::rows(session, &model);
        figures.init_coverage = coverage::init_row(session);
        figures.history = StatusFile::read(dir.path()).map(|shown| shown.history).unwrap_or_default();
        let mut guided = Guided::new(session, &model, options)?;
        (guided.violations, evidence.replay) = (Some(violations), guided.replay.clone());
        let liveness = guided.liveness().filter(|_| is_exhaustive);
        let temporal_properties = liveness.map_or(0, |liveness| liveness.properties.len());
        options.tell(Event::Searching { resuming, temporal_properties });

        if self.may_reuse
            && !resuming
            && let Some(result) = self.reuse(&model, &figures, &rows, evidence)
        {
            return Ok(result);
        }
        let mut watch = Watch {
            check: self,
            model: &model,
            figures,
            rows,
            notices: 0,
            failed: None,
            is_disk_doubted: false,
        };
        let mut dumper =
            options.dump.as_ref().map(|dump| Dumper::create(dump, session, &model)).transpose()?;
        let observer = dumper.as_mut().map(|dumper| dumper as &mut (dyn Observer + Send));
        let mut violation = |fault: &Fault, raw: &trawl_explore::Trace| {
            let trace = describe::trace_during_search(session, &model, raw).unwrap_or_else(|problem| {
                options.warn(Problem::missing_trace(&problem.to_string()).to_string());
                crate::trace::Trace::default()
            });
            violations.add((*session.problem(fault), (trace, raw.clone())));
        };
        let hooks =
            Hooks { progress: Some(&mut |now| watch.tick(now)), violation: Some(&mut violation), observer };
        let (Outcome { mut ending, mut progress }, answer) = match self.explore(&model, &guided, peers, hooks)
        {
            Ok(outcome) => outcome,
            Err(error) => {
                return Ok(Report { figures: watch.figures, ..Box::<Problem>::from(error).into() }.into());
            }
        };
        let missing_trace = progress.notices.pop_if(|notice| matches!(notice, Notice::TraceMissing { .. }));
        watch.absorb(&progress);
        let Watch { mut figures, rows, failed, .. } = watch;
        figures.profile = coverage::profile(session, &model, &rows);
        if let Some(fault) = failed.filter(|_| matches!(ending, Ending::Stopped | Ending::Complete)) {
            ending = Ending::Fault { fault, trace: trawl_explore::Trace::default() };
        }
        // Such a search has no checkpoint, so a stop is its end.
        let was_cut_short = !is_exhaustive && matches!(ending, Ending::Stopped);
        match ending {
            _ if was_cut_short => ending = Ending::Bounded,
            Ending::Complete if options.warn_of_idle_actions && guided.is_plain() => {
                coverage::warn_of_idle_parts(&figures, options)
            }
            _ => self.status.write(&figures),
        }
        let mut result = match answer {
            Some(answer) => conclude_ctl(session, &model, answer, figures, evidence),
            None => conclude(session, &model, (ending, &progress.totals), figures, evidence),
        };
        result.report.groups = groups::of(session, &model, violations, &result, options, evidence);
        unchanged::record(session, dir, &model, options);
        let report = &mut result.report;
        if let Some(Notice::TraceMissing { why }) = missing_trace {
            report.afterwards.get_or_insert(Problem::missing_trace(&why));
        }
        if was_cut_short {
            report.stop = Some(Stop::Signal);
        }
        if let Some(Err(problem)) = dumper.map(|dumper| dumper.finish(options)) {
            if report.problem.is_none() { &mut report.problem } else { &mut report.afterwards }
                .get_or_insert(problem);
        }
        Ok(result)
    }

    /// The result of a scan of kept states, if there are some that answer for a search.
    fn reuse(
        &self,
        model: &TlaModel,
        figures: &Figures,
        rows: &[usize],
        evidence: &mut Evidence,
    ) -> Option<RunResult> {
        let Self { session, dir, status, options, .. } = *self;
        let mut figures = figures.clone();
        let mut tell = |kept: &Progress, states: u64| {
            figures.update_scan(kept, rows, states);
            status.write(&figures);
            options.tell(Event::Progress(&figures));
        };
        let plan = &plan(session, options);
        let Reused { ending, progress, states, source } =
            Reuse { session, model, options, plan }.scan(dir.path(), &mut tell)?;
        figures.update_scan(&progress, rows, states);
        let result = conclude(session, model, (ending, &progress.totals), figures, evidence);
        evidence
            .search
            .iter_mut()
            .for_each(|words| *words += &format!(", kept in {source} and scanned again"));
        Some(result)
    }

    /// Runs the kind of search that was asked for.
    fn explore(
        &self,
        model: &TlaModel,
        guided: &Guided,
        peers: Option<&mut dyn Peers>,
        hooks: Hooks<'_, Fault>,
    ) -> std::result::Result<(Outcome<Fault>, Option<Answer>), trawl_explore::Error> {
        let Self { session, dir, options, .. } = *self;
        let plan = plan(session, options);
        let outcome = match (session.copy.request.variation.strategy, &session.ctl) {
            (Strategy::Exhaustive, Some((query, _))) => {
                return trawl_explore::ctl::check(guided, query, dir, &plan, hooks);
            }
            (Strategy::Exhaustive, None) => trawl_explore::search_among(guided, peers, dir, &plan, hooks),
            (Strategy::DepthFirst(depth), _) => trawl_explore::deepen(guided, depth, &plan, hooks.progress),
            (Strategy::Simulation(Simulation { depth, walks: count, rejection_is_deadlock }), _) => {
                let walks = Walks { seed: session.copy.seed, depth, count, rejection_is_deadlock };
                let tell = |walk, raw: &_| match describe::trace(session, model, raw, true) {
                    Ok(trace) => options.tell(Event::Walk(walk, &trace)),
                    Err(problem) => options.warn(format!("walk {walk} cannot be shown: {problem}")),
                };
                let on_walk = options.tell_walks.then_some(&tell as &OnWalk<'_>);
                trawl_explore::simulate(guided, walks, &plan, hooks.progress, on_walk)
            }
        };
        Ok((outcome?, None))
    }
}

/// Follows a search's progress, and runs the configuration's `_PERIODIC` check.
struct Watch<'a> {
    check: &'a Check<'a>,
    model: &'a TlaModel,
    figures: Figures,
    /// Each action's row of the coverage.
    rows: Vec<usize>,
    /// How many notices the listener has heard.
    notices: usize,
    /// The failure of the periodic check, which stops the run.
    failed: Option<Fault>,
    /// It has warned that the disk will not last.
    is_disk_doubted: bool,
}

impl Watch<'_> {
    fn absorb(&mut self, progress: &Progress) {
        progress
            .notices
            .iter()
            .skip(self.notices)
            .for_each(|notice| self.check.options.warn(notice.to_string()));
        self.notices = progress.notices.len();
        self.figures.update(progress, &self.rows);
    }

    fn warn_of_disk(&mut self) {
        let (forecast, space) =
            (self.figures.forecast().filter(|_| !self.is_disk_doubted), self.check.dir.space().ok());
        if let Some(text) =
            forecast.zip(space).and_then(|(rest, space)| rest.disk_warning(self.figures.disk, space.free))
        {
            self.is_disk_doubted = true;
            self.check.options.warn(text);
        }
    }

    fn tick(&mut self, progress: &Progress) {
        let Check { session, status, options, .. } = self.check;
        let is_under_way = progress.elapsed.as_secs() > 0;
        self.absorb(progress);
        if is_under_way {
            status.write(&self.figures);
            self.warn_of_disk();
        }
        options.tell(Event::Progress(&self.figures));
        if is_under_way && session.program.checks.periodic.is_some() && self.failed.is_none() {
            self.failed = self.model.check_periodic(&progress.totals).err();
            options.stop.fetch_or(self.failed.is_some(), std::sync::atomic::Ordering::SeqCst);
        }
    }
}

fn skipped_properties(session: &Session, model: &TlaModel) -> Vec<(String, String)> {
    let properties = model.liveness().into_iter().flat_map(|liveness| &liveness.properties);
    properties.filter_map(|each| Some((each.name.clone(), session.why_no_liveness()?.into()))).collect()
}

/// What the search is asked for.
pub fn plan(session: &Session, options: &Options) -> trawl_explore::Options {
    let variation = &session.copy.request.variation;
    trawl_explore::Options {
        workers: session.settings(options).workers,
        memory: session.budget.limit(),
        budget: Some(session.budget.clone()),
        checkpoint_every: options.checkpoint_every,
        check_deadlock: session.checks_deadlock(),
        keep_going: variation.keep_going,
        first_found: options.first_found,
        lifo: variation.newest_first,
        early_liveness: options.early_liveness,
        keep_states: session.copy.request.keep_states,
        stop: options.stop.clone(),
        ..trawl_explore::Options::default()
    }
}
