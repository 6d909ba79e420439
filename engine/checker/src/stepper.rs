//! A walk through a model's states, one chosen step at a time.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

use trawl_explore::{Model, Successor, TraceStep, Worker};
use trawl_model::Level;
use trawl_value::{State, Value};

use crate::conclude::with_trace;
use crate::explain::{self, Namer};
use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::report::{Report, Stop};
use crate::request::Request;
use crate::saved::Saved;
use crate::session::Session;
use crate::stack::on_large_stack;
use crate::tla::{Fault, TlaModel, TlaWorker};
use crate::trace::{Action, Trace};
use crate::why::Reason;

/// Bytes for the worker that takes a step. It borrows more as it needs it.
const MEMORY: usize = 4 << 20;
const MOST_CHOICES: usize = 1000;

/// A state that the walk may go to.
pub struct NextState {
    /// `None` for an initial state.
    pub action: Option<Action>,
    /// The variables there.
    pub state: State,
    /// Whether the constraints let a search go on from it.
    pub is_admitted: bool,
    raw: TraceStep,
}

/// Where a walk may go from its last state.
#[derive(Default)]
pub struct NextStates {
    /// In the order of a search, without repeats.
    pub all: Vec<NextState>,
    /// Whether there are too many to list them all.
    pub has_more: bool,
    /// The error or failed assertion that ended the list.
    pub problem: Option<Box<Problem>>,
}

/// A model, and a behaviour of it that the caller extends and takes back.
pub struct Stepper {
    session: Session,
    model: TlaModel,
    options: Options,
    raw: trawl_explore::Trace,
    trace: Trace,
    choices: NextStates,
    /// What is wrong with each state of the walk.
    violations: Vec<Option<Box<Problem>>>,
    /// The caller's own, as `Name == e`.
    definitions: Vec<String>,
}

impl Stepper {
    /// Loads a model, and gives `walk` an empty behaviour of it, on a stack that is large enough.
    pub fn run<T: Send>(
        request: &Request,
        options: &Options,
        walk: impl FnOnce(&mut Self) -> Result<T> + Send,
    ) -> Result<T> {
        on_large_stack(|| {
            let session = Session::load(request, &[], options)?;
            let model = session
                .compile(trawl_interp::Settings { use_symmetry: false, ..session.settings(options) })?;
            model.check_assumptions().map_err(|fault| session.problem(&fault))?;
            if !model.has_behaviour() {
                return Err(Problem::usage("the configuration names no behaviour to step through"));
            }
            let (raw, trace, choices, violations, definitions) = Default::default();
            let options = options.clone();
            let mut stepper = Self { session, model, options, raw, trace, choices, violations, definitions };
            stepper.list();
            walk(&mut stepper)
        })
    }

    /// The behaviour so far, without any ALIAS.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The initial states, or the successors of the last state.
    pub fn choices(&self) -> &NextStates {
        &self.choices
    }

    /// The variables, and the definitions that the root module can name.
    pub fn names(&self) -> Vec<String> {
        let program = &self.session.program;
        let defs = program.visible.iter().map(|&def| &program[def].name);
        program.variables.iter().map(|each| &each.name).chain(defs).cloned().collect()
    }

    /// Whether some step of the model may have this name.
    pub fn is_action(&self, name: &str) -> bool {
        (0..self.model.actions()).any(|number| self.model.action(number).name == name)
    }

    /// An invariant or action property that the last state or step violates.
    pub fn violation(&self) -> Option<&Problem> {
        self.violations.last()?.as_deref()
    }

    /// Goes to the choice with this index. It panics if there is none.
    pub fn take(&mut self, index: usize) {
        let NextState { action, state, raw, .. } = self.choices.all.swap_remove(index);
        let action = action.map(|action| self.trace.index_of(action));
        self.trace.push(action, state);
        self.raw.steps.push(raw);
        self.violations.push(self.check_last().err().map(|fault| self.session.problem(&fault)));
        self.list();
    }

    /// Keeps the first so many states.
    pub fn truncate(&mut self, states: usize) {
        self.raw.steps.truncate(states);
        self.trace.steps.truncate(states);
        self.violations.truncate(states);
        self.list();
    }

    /// Starts anew with the first so many states of a result's trace. If the model cannot take those steps, it starts
    /// at the last of them, and returns false.
    pub fn start_from(&mut self, report: &Report, states: usize) -> Result<bool> {
        let length = report.trace.steps.len();
        let last = states.checked_sub(1).and_then(|at| report.variables_at(at));
        let last = last.ok_or_else(|| {
            Problem::usage(format!("the trace has states 1 to {length}, so no state {states}"))
        })?;
        let state = self.model.encode(&last).map_err(|fault| self.session.problem(&fault))?;
        self.truncate(0);
        for at in 0..states {
            let wanted = report.variables_at(at).and_then(|state| self.model.encode(&state).ok());
            let label = report.trace.action(&report.trace.steps[at]).map(Action::label);
            let matches = self
                .choices
                .all
                .iter()
                .enumerate()
                .filter(|(_, each)| Some(&each.raw.state) == wanted.as_ref());
            if let Some((index, _)) =
                matches.min_by_key(|(_, each)| each.action.as_ref().map(Action::label) != label)
            {
                self.take(index);
                continue;
            }
            self.truncate(0);
            let raw = TraceStep { state, action: None };
            self.choices.all = vec![self.choice(&mut Namer::new(&self.session, &self.model), raw, true)?];
            self.take(0);
            return Ok(false);
        }
        Ok(true)
    }

    fn load(&self, worker: &mut TlaWorker, at: usize) -> std::result::Result<u32, Fault> {
        let loaded = worker.load(&self.raw.steps[at].state, at as u64 + 1).map(|states| states.start);
        loaded.ok_or_else(|| {
            worker.load_fault().expect("the chunk is this model's own, so only a shortage fails it")
        })
    }

    fn check_last(&self) -> std::result::Result<(), Fault> {
        let (mut worker, last) = (self.model.worker(0, MEMORY), self.raw.steps.len() - 1);
        let to = self.load(&mut worker, last)?;
        let Some(before) = last.checked_sub(1) else { return worker.check_initial(to) };
        let from = self.load(&mut worker, before)?;
        worker.check_state(to).and_then(|()| worker.check_step(from, to))
    }

    fn list(&mut self) {
        let (mut found, mut seen, mut choices) = (Vec::new(), HashSet::new(), NextStates::default());
        let mut offer = |worker: &mut TlaWorker, state, action, is_admitted| {
            let mut chunk = Vec::new();
            worker.save(0, state);
            worker.finish_chunk(0, &mut chunk);
            if seen.insert((action, chunk.clone())) {
                found.push((TraceStep { state: chunk, action }, is_admitted));
            }
            if found.len() > MOST_CHOICES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut worker = self.model.worker(0, MEMORY);
        let listed = match self.raw.steps.len().checked_sub(1) {
            None => self.model.initial_states(MEMORY, &mut |chunk| {
                worker.truncate(0);
                worker.load(chunk, 1).into_iter().flatten().try_for_each(|state| {
                    let is_admitted = worker.admits_initial(state).unwrap_or(true);
                    offer(&mut worker, state, None, is_admitted)
                })
            }),
            Some(last) => self.load(&mut worker, last).and_then(|state| {
                if self.model.needs().history {
                    worker.recall(&self.raw);
                }
                let mut offer = |worker: &mut TlaWorker, batch: &[Successor]| {
                    batch
                        .iter()
                        .try_for_each(|next| offer(worker, next.state, Some(next.action), next.admitted))
                };
                let mut rest = Vec::new();
                let expanded = worker.expand_in_batches(state, &mut rest, &mut offer);
                let _ = offer(&mut worker, &rest);
                expanded
            }),
        };
        drop(worker);
        (choices.has_more, choices.problem) =
            (found.len() > MOST_CHOICES, listed.err().map(|fault| self.session.problem(&fault)));
        let mut namer = Namer::new(&self.session, &self.model);
        for (raw, is_admitted) in found.into_iter().take(MOST_CHOICES) {
            match self.choice(&mut namer, raw, is_admitted) {
                Ok(choice) => choices.all.push(choice),
                Err(problem) => choices.problem = Some(problem),
            }
        }
        drop(namer);
        self.choices = choices;
    }

    fn choice(&self, namer: &mut Namer, raw: TraceStep, is_admitted: bool) -> Result<NextState> {
        let alone = trawl_explore::Trace { steps: vec![raw.clone()], back_to: None };
        let state =
            self.model.describe(&alone, false).map_err(|fault| self.session.problem(&fault))?.concat();
        let from = raw.action.zip(self.raw.steps.last());
        let action = from.map(|(number, from)| {
            namer.action(number, (&from.state, &raw.state), self.raw.steps.len() as u64)
        });
        Ok(NextState { action, state, is_admitted, raw })
    }

    /// The model again, with the caller's definitions and then this expression.
    fn with_expression(&self, text: &str) -> Result<(Session, TlaModel)> {
        let (quiet, expressions) =
            (self.options.silenced(), [&self.definitions[..], &[text.to_owned()]].concat());
        let session = Session::reload(&self.session.copy, &expressions, &quiet)?;
        let model =
            session.compile(trawl_interp::Settings { use_symmetry: false, ..session.settings(&quiet) })?;
        Ok((session, model))
    }

    /// An expression's value in the last state or, if it has primes, on the last step. `Name == e` may be used later.
    pub fn evaluate(&mut self, text: &str) -> Result<Value> {
        let (session, model) = self.with_expression(text)?;
        let (program, def) = (&session.program, session.expressions[self.definitions.len()]);
        let at = match program.level(program[def].body, &mut |_| Level::Constant) {
            Level::Constant => self.raw.steps.len().checked_sub(1),
            Level::Action => Some(
                self.raw
                    .steps
                    .len()
                    .checked_sub(2)
                    .ok_or_else(|| Problem::usage("it has primes, and no step has been taken"))?,
            ),
            _ => Some(self.last()?),
        };
        let value =
            model.evaluate(def, at.map(|at| (&self.raw, at))).map_err(|fault| session.problem(&fault))?;
        if text.split_once("==").is_some_and(|(name, _)| name.trim() == program[def].name) {
            self.definitions.push(text.to_owned());
        }
        Ok(value)
    }

    fn last(&self) -> Result<usize> {
        self.raw
            .steps
            .len()
            .checked_sub(1)
            .ok_or_else(|| Problem::usage("there is no state yet; choose an initial one"))
    }

    /// Why there is a [`Self::violation`], or a [`NextStates::problem`].
    pub fn explain(&self, problem: &Problem) -> Vec<Reason> {
        explain::problem(&self.session, &self.model, problem, &self.raw)
    }

    /// Why an action is not enabled in the last state, or a predicate is false there. The text is the name of an
    /// action, or any expression. With `None`, it is asked of every action. Empty if there is nothing to explain.
    pub fn why(&self, text: Option<&str>) -> Result<Vec<Reason>> {
        self.last()?;
        let Some(text) = text.filter(|text| !self.is_action(text)) else {
            return Ok(explain::disabled(&self.session, &self.model, &self.raw, text));
        };
        let (session, model) = self.with_expression(text)?;
        let def = session.expressions[self.definitions.len()];
        let reasons = explain::expression(&session, &model, &self.raw, def);
        if reasons.is_empty()
            && session.program.level(session.program[def].body, &mut |_| Level::Constant) != Level::Action
        {
            let value = model
                .evaluate(def, Some((&self.raw, self.last()?)))
                .map_err(|fault| session.problem(&fault))?;
            if !matches!(value, Value::Bool(_)) {
                return Err(Problem::usage(format!("`{text}` is neither an action nor a predicate")));
            }
        }
        Ok(reasons)
    }

    /// The walk as the result of a search that has decided nothing, unless its end is a violation.
    pub fn report(&self) -> Report {
        self.result().report
    }

    fn result(&self) -> crate::report::RunResult {
        let problem = self.violations.last().cloned().flatten();
        let report = Report { stop: problem.is_none().then_some(Stop::Bound), problem, ..Report::default() };
        with_trace(&self.session, &self.model, report, self.raw.clone())
    }

    /// Writes the walk and the model's sources as one file, as [`Saved::export`] does.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.last()?;
        Saved::new(self.session.copy.clone(), Some(self.result()), path).export(path)
    }
}
