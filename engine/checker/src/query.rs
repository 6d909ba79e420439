//! Which kept states satisfy an expression.

use std::path::Path;

use trawl_explore::Model;
use trawl_explore::kept::Question;
use trawl_model::Level;
use trawl_value::State;

use crate::figures::Figures;
use crate::kept::earlier::{Earlier, Scanning, candidates};
use crate::options::{Event, Options};
use crate::problem::{Problem, Result};
use crate::report::Report;
use crate::session::Session;
use crate::verdict::{Claim, Discharge, Kind, Obligation};
use crate::{describe, run, search, store};

/// The bytes for the caches of the worker that reads the listed states.
const LISTING_MEMORY: usize = 4 << 20;

/// The answer to a [`query`].
#[derive(Clone, Debug, Default)]
pub struct Matches {
    /// How many distinct states satisfy the expression.
    pub count: u64,
    /// Those of them that are nearest to an initial state, each with the length of its shortest trace.
    pub listed: Vec<(u64, State)>,
    /// Whether each state stands for all that a VIEW or SYMMETRY merges with it.
    pub are_representatives: bool,
}

/// Evaluates a state predicate in each state that the run in `dir` has [kept](crate::Request::keep_states), and lists
/// up to `listed` matches. The report's trace is a shortest one to a match. There are no [`Matches`] if the
/// report has a problem or a stop.
pub fn query(dir: &Path, expression: &str, listed: usize, options: &Options) -> (Report, Option<Matches>) {
    let mut matches = None;
    let report = run::supervise(options, |_| {
        let copy = store::model_in(dir)?;
        let outdated = copy.outdated(dir);
        for path in outdated.iter().map(|path| path.display()) {
            options.warn(format!("{path} has changed since this run; the query is of the text as it was"));
        }
        let mut session = Session::reload(&copy, &[expression.into()], options)?;
        session.copy.texts = session.program.texts.clone();
        let earlier = find(dir, &session, options)?;
        session.copy.start_time = earlier.session.copy.start_time;
        Ok(Report { outdated, ..answer(&session, &earlier, listed, options, &mut matches)? })
    });
    (Report { dir: Some(dir.into()), ..report }, matches)
}

/// The kept states of the model that the run in `dir` checked.
fn find(dir: &Path, session: &Session, options: &Options) -> Result<Earlier> {
    let mut refusal = None;
    for dir in candidates(dir, &session.copy.request.spec) {
        let problem = match Earlier::open(&dir, session, options) {
            Ok(earlier) => match earlier.change(session) {
                None => return Ok(earlier),
                Some(why) => Problem::new(
                    Kind::Changed,
                    format!("since the states in {} were kept, {why}", dir.display()),
                ),
            },
            Err(problem) => problem,
        };
        refusal.get_or_insert(problem);
    }
    let problem =
        refusal.unwrap_or_else(|| Problem::usage(format!("the run in {} has no kept states", dir.display())));
    Err(problem.with_help("`trawl check --keep-states` keeps them, once its search is complete"))
}

fn answer(
    session: &Session,
    earlier: &Earlier,
    listed: usize,
    options: &Options,
    matches: &mut Option<Matches>,
) -> Result<Report> {
    let (program, atom) = (&session.program, session.expressions[0]);
    if !program[atom].params.is_empty()
        || program.level(program[atom].body, &mut |_| Level::Constant) > Level::State
    {
        let problem = Problem::usage(format!("`{}` is not a state predicate", program[atom].name));
        return Err(problem.with_help("a query has no parameters, primes or temporal operators"));
    }
    let (began, mut progress) = (std::time::Instant::now(), earlier.states.progress());
    progress.elapsed_before = Default::default();
    let mut figures = Figures { budget: session.budget.limit(), ..Figures::default() };
    let mut update = |states| {
        (progress.elapsed, progress.memory) = (began.elapsed(), trawl_budget::resident());
        figures.update_scan(&progress, &[], states);
        figures.clone()
    };
    let question = Question::Atom { listed: listed.max(1) };
    let plan = &search::plan(session, options);
    let scanning = Scanning { session, invariants: &[], atom: Some(atom), question, plan };
    let scan =
        earlier.scan(&scanning, options, &mut |states| options.tell(Event::Progress(&update(states))))?;
    let mut report =
        Report { figures: Figures { workers: scan.workers, ..update(scan.states) }, ..Report::default() };
    if scan.is_stopped {
        return Ok(Report { problem: Some(Problem::new(Kind::Interrupted, "stopped")), ..report });
    }
    let mut found = Matches { count: scan.matches, ..Matches::default() };
    let searched = earlier.compile(options)?;
    found.are_representatives = searched.needs().merges_states;
    if let Some(end) = scan.fault.as_ref().map(|(_, state)| state).or(scan.listed.first()) {
        let trace = earlier.states.trace(&searched, plan, *end)?;
        report.trace = describe::trace(&earlier.session, &searched, &trace, true)?;
        if program.checks.alias.is_some() {
            report.unaliased = Some(describe::trace(&earlier.session, &searched, &trace, false)?.steps);
        }
    }
    if let Some((fault, _)) = &scan.fault {
        return Ok(Report { problem: Some(session.problem(fault)), ..report });
    }
    let (mut worker, mut room) =
        (searched.worker(0, LISTING_MEMORY), session.budget.reserve_up_to("the list of states", 0));
    let mut bytes = 0;
    for &state in scan.listed.iter().take(listed) {
        let steps =
            vec![trawl_explore::TraceStep { state: earlier.states.state(&mut worker, state)?, action: None }];
        let values = searched.describe(&trawl_explore::Trace { steps, back_to: None }, false);
        let values = values.map_err(|fault| earlier.session.problem(&fault))?.remove(0);
        // Whoever shows the list makes a copy of it.
        bytes += 4 * values.iter().map(|(name, value)| name.len() + describe::size(value)).sum::<usize>();
        room.resize(bytes).map_err(trawl_explore::Error::from)?;
        found.listed.push((state.level, values));
    }
    let result =
        Discharge::Holds(format!("a scan of all {} states kept in {}", scan.states, earlier.dir.display()));
    report.set_checked(vec![Obligation { kind: Claim::Behaviour, name: program[atom].name.clone(), result }]);
    *matches = Some(found);
    Ok(report)
}
