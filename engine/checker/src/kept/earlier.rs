//! The run that kept the states, and how a later text of its model reads them.
//!
//! Stored states name strings by their ranks in the earlier text. A later one gives the same strings the same ranks
//! and numbers its new ones after them, so it loads the states as they are. That fails if a state holds a string
//! that was built during the search and that the later text spells: it now has a rank, and another place in its
//! set. Such states are translated, value by value. Traces are always replayed by the earlier text.

use std::path::{Path, PathBuf};

use trawl_explore::Model;
use trawl_explore::kept::{KeptStates, Question, Scan, ScanHooks};
use trawl_interp::Settings;
use trawl_model::{Checks, DefId, Meaning, Program};
use trawl_storage::Kept;

use crate::guided::Guided;
use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::request::{RUNS, Variation};
use crate::session::Session;
use crate::tla::{Fault, TlaModel};
use crate::verdict::Kind;
use crate::{runs, store};

pub(crate) struct Earlier {
    /// The run directory, and the directory of the states in it.
    pub dir: PathBuf,
    pub place: PathBuf,
    pub session: Session,
    pub states: KeptStates,
}

/// What a scan evaluates.
pub(crate) struct Scanning<'a> {
    pub session: &'a Session,
    /// They replace the session's invariants.
    pub invariants: &'a [DefId],
    pub atom: Option<DefId>,
    pub question: Question,
    pub plan: &'a trawl_explore::Options,
}

/// The directories whose kept states a run in `dir` may use: its own, and among the default directories those of
/// the same spec, since flags and configurations each have their own.
pub(crate) fn candidates(dir: &Path, spec: &Path) -> Vec<PathBuf> {
    let folder = dir.parent().filter(|folder| folder.ends_with(RUNS));
    let others = folder.map(runs::list).unwrap_or_default().into_iter().filter(|other| {
        let model = Kept::place_in(other).and_then(|place| store::model_in(&place).ok());
        other != dir && model.is_some_and(|model| model.request.spec.file_name() == spec.file_name())
    });
    Kept::place_in(dir).map(|_| dir.to_owned()).into_iter().chain(others).collect()
}

/// The checks that decide which states there are.
pub(crate) fn behaviour(checks: &Checks) -> Checks {
    Checks {
        invariants: Vec::new(),
        properties: Vec::new(),
        postconditions: Vec::new(),
        possible: Vec::new(),
        periodic: None,
        alias: None,
        check_deadlock: None,
        ..checks.clone()
    }
}

/// The meaning of a program with these checks and no assumptions.
pub(crate) fn meaning(program: &Program, checks: &Checks) -> Meaning {
    program.meaning_of(checks, &[], &[])
}

impl Earlier {
    /// `later` is the session that is to read the states.
    pub fn open(dir: &Path, later: &Session, options: &Options) -> Result<Self> {
        let place = Kept::place_in(dir).ok_or_else(|| store::no_run(dir))?;
        let (mut copy, states) = (store::model_in(&place)?, KeptStates::open(&place)?);
        copy.request.allow_exec = later.copy.request.allow_exec;
        let session =
            Session { budget: later.budget.clone(), ..Session::reload(&copy, &[], &options.silenced())? };
        Ok(Self { dir: dir.into(), place, session, states })
    }

    /// What gives a later model other states, if anything does.
    pub fn change(&self, later: &Session) -> Option<String> {
        let [before, now] = [&self.session, later].map(|each| {
            let Variation { from, replay, no_cdot, properties, .. } = &each.copy.request.variation;
            (meaning(&each.program, &behaviour(&each.program.checks)), (from, replay, no_cdot, properties))
        });
        let mut parts = before.0.differences(&now.0);
        parts.extend((before.1 != now.1).then(|| "the options that vary the model".into()));
        (!parts.is_empty()).then(|| format!("the model has changed: {}", parts.join(", ")))
    }

    /// The earlier model, which prints nothing.
    pub fn compile(&self, options: &Options) -> Result<TlaModel> {
        self.session.compile_for_search(&Options { profile: false, ..options.silenced() })
    }

    /// Fails with [`Kind::Changed`] if the spec now reads something else from outside.
    pub fn scan(
        &self,
        scanning: &Scanning,
        options: &Options,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Scan<Fault>> {
        let Scanning { session, invariants, atom, question, plan } = *scanning;
        let mut program = Program::clone(&session.program);
        program.checks = Checks { invariants: invariants.to_vec(), ..behaviour(&program.checks) };
        let (program, earlier_texts) = (program, &self.session.copy.texts);
        let mut scan_with = |earlier: Option<&TlaModel>| {
            let settings = Settings {
                text_order: earlier.is_none().then(|| earlier_texts.clone()),
                seed: self.session.copy.seed,
                ..session.settings(options)
            };
            let atoms = atom.is_some().then_some(atom.as_slice());
            let model =
                TlaModel::compile(&program, settings, &[], atoms).map_err(|fault| session.problem(&fault))?;
            Guided::new(session, &model, options)?
                .restore(self.states.snapshot())
                .map_err(|fault| session.problem(&fault))?;
            model.forget_built_texts();
            let translate = |chunk: &[u8]| model.prepare_scan(earlier, chunk);
            let hooks = ScanHooks { translate: &translate, progress: &mut *progress };
            let scan = self.states.scan(&model, question, plan, hooks);
            Ok::<_, Box<Problem>>(if model.has_built_new_text() { None } else { Some(scan?) })
        };
        if self.order_serves(&program, atom) {
            if let Some(scan) = scan_with(None)? {
                return Ok(scan);
            }
            let follows_order = meaning(&program, &behaviour(&program.checks)).text_order().is_some();
            if follows_order && question == Question::Invariants {
                return Err(Problem::new(
                    Kind::Changed,
                    "the model now spells a string that it builds, which CHOOSE may show",
                ));
            }
        }
        scan_with(Some(&self.compile(options)?))?
            .ok_or_else(|| unreachable!("with its own order, no text is new"))
    }

    /// Whether the predicates of a scan have the same values under the earlier order of strings.
    fn order_serves(&self, program: &Program, atom: Option<DefId>) -> bool {
        let invariants = [&program.checks.invariants, atom.as_slice()].concat();
        let predicates = Checks { invariants, ..Checks::default() };
        if meaning(program, &predicates).text_order().is_none() {
            return true;
        }
        let whole = meaning(program, &Checks { invariants: predicates.invariants, ..program.checks.clone() });
        let texts = trawl_value::Texts::new(&self.session.copy.texts, &program.texts);
        let rank = |text: &String| texts.string(text).map(|value| value.payload());
        whole.text_order().is_some_and(|order| order.iter().map(rank).is_sorted())
    }
}
